"""REST, its description, and the remote client that is derived from it."""

import dataclasses
import io

import pytest
from openapi_spec_validator import validate

from kglake import IRI, KglakeError, Lake, ReadOptions, UnavailableError
from tests.harness import Server, dumped, run


def story(lake, folder):
    """Every operation, with failures. Gives what each returned or raised."""
    table = "lake/sales/2024.csv"
    tags = folder.path.parent / "tags.csv"
    steps = [
        lambda: lake.ingest(
            folder.path, name="lake", tags=tags, exclude=["*.tmp"], options=ReadOptions(null_values=("?",))
        ),
        lambda: lake.ingest(folder.path),
        lambda: lake.tags.add(f"{table}#email", "e-mail", "ü/+ &"),
        lambda: lake.tags.remove(table, "b", "absent"),
        lambda: lake.tags.nest("e-mail", "pii"),
        lambda: lake.tags.unnest("e-mail", "other"),
        lambda: lake.tags.ls(),
        lambda: lake.owners.add(table, "Ada", "Bo"),
        lambda: lake.owners.remove(table, "Bo"),
        lambda: lake.properties.set(table, {"a": 1, "b": 1.0, "c": True, "d": "1", "e": ""}),
        lambda: lake.properties.remove(table, "e"),
        lambda: lake.describe(table, title="T"),
        lambda: lake.annotate(tags),
        lambda: lake.rename("lake/notes.md", "read me.md"),
        lambda: lake.ls("lake", recursive=True),
        lambda: repr(lake.show(table).properties),
        lambda: lake.show(table),
        lambda: lake.show("lake/none"),
        lambda: lake.load(io.BytesIO(b"<urn:a> <urn:b> 1 ."), graph="urn:g"),
        lambda: lake.load(io.BytesIO(b"<urn:a> oops")),
        lambda: lake.update("INSERT DATA { <urn:t> a kgl:Table }"),
        lambda: lake.update("INSERT DATA { <urn:a> <urn:b> 2 }", dry_run=True),
        lambda: lake.query("SELECT ?o { GRAPH ?g { ?s ?p ?o } }", parameters={"s": IRI("urn:a")}),
        lambda: lake.query(name="tagged", parameters={"tag": "pii"}),
        lambda: lake.query("ASK { SERVICE <urn:x> {} }"),
        lambda: lake.queries.ls(),
        lambda: [(commit.actor, commit.message, commit.changes) for commit in lake.history(table)],
        lambda: dumped(lake),
        lambda: lake.reasoning.enable("urn:g"),
        lambda: lake.reasoning.ls(),
        lambda: lake.reasoning.disable("urn:g"),
        lambda: [
            (step.text, step.premises) for step in lake.explain(f"{table}#email", "kgl:effectiveTag", "pii").steps
        ],
        lambda: lake.diff(lake.history()[6].id, inferred=True),
        lambda: lake.show(table, at=lake.history()[-1].time),
        lambda: lake.revert(lake.history()[0].id),
        lambda: [event.changed for event in lake.feed(table).events],
        lambda: lake.purge("e-mail", dry_run=True),
        lambda: lake.check(),
        lambda: lake.forget("lake"),
    ]
    for step in steps:
        try:
            result = step()
        except KglakeError as error:
            result = type(error), str(error)
        yield dataclasses.replace(result, commit=bool(result.commit)) if hasattr(result, "commit") else result


def test_a_remote_lake_behaves_as_a_local_one(serve, folder):
    folder.write("../tags.csv", "path,title,tags\nsales/2024.csv,Sales,a|b\n")
    with Lake.temporary(actor="ada") as local, Lake.connect(serve().url, actor="ada") as remote:
        for here, there in zip(story(local, folder), story(remote, folder), strict=True):
            assert here == there


def test_the_openapi_description_is_valid_and_each_route_answers(server):
    description = server.http.get("/openapi.json").json()
    validate(description)
    assert {"/api/v1/ls", "/api/v1/tags/add", "/api/v1/ingest", "/api/v1/load"} <= description["paths"].keys()
    for path, methods in description["paths"].items():
        for method in methods:
            body = {"json": {}} if method == "post" and path.startswith("/api/v1/lineage") else {}
            assert server.http.request(method, path, **body).status_code in (200, 400, 409), path
    event = description["paths"]["/api/v1/lineage"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert description["components"]["schemas"][event["$ref"].rpartition("/")[2]]["required"] == ["eventTime"]


def test_long_lists_come_in_pages(serve, lake, folder):
    server = serve()
    lake.ingest(folder.path, name="lake")
    for tag in "abcd":
        lake.tags.add("lake", tag)
    for route, given in [("ls", {"recursive": True}), ("tags", {}), ("history", {}), ("history", {"ref": "lake"})]:
        whole = server.http.get(f"/api/v1/{route}", params=given).json()["items"]
        paged, cursor = [], {}
        while cursor is not None:
            page = server.http.get(f"/api/v1/{route}", params=given | cursor | {"limit": 2}).json()
            paged += page["items"]
            cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
        assert paged == whole and len(whole) >= 4


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/api/v1/tags/add", {"json": {"ref": "x", "tags": "pii"}}, 400, "tags"),
        ("POST", "/api/v1/tags/add", {"json": {"ref": "x", "tags": ["a"], "other": 1}}, 400, "other"),
        ("POST", "/api/v1/tags/add", {"json": {"ref": "x", "tags": ["a"]}}, 404, "There is no 'x'"),
        ("POST", "/api/v1/tags/add", {"data": {"ref": "x"}}, 415, "application/json"),
        (
            "POST",
            "/api/v1/update",
            {"content": "[" * 20_000, "headers": {"Content-Type": "application/json"}},
            400,
            "JSON",
        ),
        (
            "POST",
            "/editor",
            {"data": {"a": [""] * 10_001}, "headers": {"Cookie": "kglake_form=x"}},
            413,
            "10,000 fields",
        ),
        ("GET", "/api/v1/ls?limit=0", {}, 400, "limit"),
        ("GET", "/api/v1/history?cursor=x", {}, 400, "cursor"),
        ("DELETE", "/api/v1/ls", {}, 405, "not allowed"),
        ("GET", "/nothing", {}, 404, "not found"),
    ],
)
def test_a_bad_request_gets_a_problem(server, method, path, body, status, words):
    response = server.http.request(method, path, **body)
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")
    assert words in response.json()["detail"]


def test_the_server_scans_only_where_the_operator_allows(server, serve, folder):
    request = {"location": str(folder.path / "sales")}
    assert server.http.post("/api/v1/ingest", json=request).status_code == 403
    (folder.path / "sales/link.json").symlink_to(folder.path / "people.json")
    allowing = serve("--allow-location", folder.path / "sales")
    assert allowing.http.post("/api/v1/ingest", json={"location": f"{folder.path}/sales/.."}).status_code == 403
    assert allowing.http.post("/api/v1/ingest", json=request).json()["added"] == ["sales/2023.csv", "sales/2024.csv"]


def test_the_shell_can_be_pointed_at_a_server(tmp_path, home, folder):
    with Server(tmp_path / "served") as server:
        remote = {"KGLAKE_URL": server.url}
        run(home, "ingest", folder.path, env=remote)
        assert "files/notes.md" in run(home, "ls", "files", env=remote).stdout
        (tmp_path / "saved.log").write_bytes(server.http.get("/api/v1/backup").content)
    assert (server.process.returncode, home.exists()) == (0, False)
    with Lake.connect(server.url) as lake, pytest.raises(UnavailableError, match="No server answers"):
        lake.ls()
    run(home, "restore", tmp_path / "saved.log")
    assert "files/notes.md" in run(home, "ls", "files").stdout


def test_a_load_takes_its_arguments_from_the_form_too(server):
    form = {"files": {"files": ("a.nt", "<urn:a> <urn:b> <urn:c> .")}, "data": {"dry_run": "true"}}
    outcome = server.http.post("/api/v1/load", **form).json()
    assert (outcome["commit"], outcome["added"]) == (None, 1)
