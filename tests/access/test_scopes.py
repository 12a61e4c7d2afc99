"""Service accounts, tokens with a scope, and tokens as HTTP Basic passwords."""

import http.client
import urllib.request
from contextlib import closing

import pytest

from kglake import InvalidInputError, RefusedError
from kglake.kernel.features import load
from kglake.kernel.operation import ROUTES, Caller, Session
from kglake.kernel.service import Service
from kglake.settings import Settings
from tests.harness import run
from tests.pages.visitor import Visitor, text

EVENT = {"eventTime": "2025-01-01T00:00:00Z", "job": {"namespace": "spark", "name": "nightly"}}
UPDATE, ASK = "INSERT DATA { GRAPH <urn:x:g> { <urn:x:a> <urn:x:p> 1 } }", {"query": "ASK {}"}
ANY_SCOPE = {"sign-out", "writes/cancel"}
LINEAGE = {"whoami", "runs/record", "runs/input", "runs/preview", "import/sql", "import/dbt", "import/openlineage"}
LINEAGE |= {"rows/place"}


def test_a_scope_holds_at_every_door(team, folder):
    team.admin.ingest(folder.path, name="lake")
    file = team.admin.files.upload(("a.csv", b"a\n1\n"))[0].path
    for scope in ("read", "lineage"):
        team.tokens[scope] = team.admin.tokens.add(scope=scope).token
    head = team.admin.history()[0].id

    def is_refused(scope, method, path, **options):
        answer = team.http(scope, method, path, **options)
        return answer.status_code == 403 and "Use one without a scope" in answer.text

    load("calls")
    for route in ROUTES.values():
        name = route.path.removeprefix("/api/v1/")
        if route.role in ("user", "admin") and name not in ANY_SCOPE:
            assert not route.writes or is_refused("read", route.method, route.path), name
            assert name in LINEAGE or is_refused("lineage", route.method, route.path), name
    for scope in ("read", "lineage"):
        assert is_refused(scope, "POST", "/sparql", data={"update": UPDATE})
        assert is_refused(scope, "POST", "/api/v1/tokens/add/", json={})
        for method in ("PUT", "POST", "DELETE"):
            assert is_refused(scope, method, "/store?graph=urn:x:g", content="<urn:x:a> <urn:x:p> 1 .")
        visitor = Visitor.of(team, scope)
        visitor.http.cookies.set("kglake_form", "t")
        assert "without a scope" in text(visitor.http.post("/admin", data={"do": "token", "form_token": "t"}))
    assert is_refused("read", "POST", "/api/v1/lineage", json=EVENT)
    for path in ("/sparql?query=ASK{}", "/store", "/", "/id/resource/lake"):
        assert is_refused("lineage", "GET", path)
    assert team.admin.history()[0].id == head and len(team.admin.tokens.ls()) == 3

    team.tokens["scraper"] = team.operator.tokens.add(scope="read").token
    assert team.http("scraper", "GET", "/metrics").is_success and is_refused("scraper", "POST", "/api/v1/purge")
    assert team.read.query("ASK {}") and team.http("read", "POST", "/sparql", data=ASK).is_success
    assert team.read.files.read(file) == b"a\n1\n" and team.admin.files.history(file)[0].action == "download"
    assert team.http("lineage", "POST", "/api/v1/lineage", json=EVENT).is_success
    with team.lineage.run("export") as job:
        job.write("s3://out/emails", job.read("lake/sales/2024.csv", ["email"]))
    assert [each.pipeline for each in team.read.runs.ls()] == ["export"]
    assert team.lineage.accounts.sign_out()


def test_a_lineage_token_does_a_whole_job(team, folder, tmp_path):
    part = "lake/visits/day=1/part-0.csv"
    folder.write(part.removeprefix("lake/"), "id,email\n1,a@example.org\n")
    team.admin.ingest(folder.path, name="lake")
    team.admin.tags.add("lake/visits#email", "pii")
    team.admin.properties.set(part, {"publisher": "Shop"})
    team.tokens["job"] = team.admin.users.add("job", service=True, scope="lineage").token
    with team.job.run("export") as job:
        rows = job.stamp(team.job.read("lake/visits", columns=["id", "email"], mask="pii"), part)
        assert rows.to_pylist() == [{"id": 1, "email": None, "publisher": "Shop", "source_file": part}]
        assert job.metadata(job.read("lake/visits")["email"]).tags == ("pii",)
        job.write("s3://out/visits", job.fields("lake/visits"))
        job.made("model://churn", sources=[part])
        job.annotate("model://churn", tags=["gold"])
        job.measure("s3://out/visits", rows=len(rows))
    assert team.admin.show("s3://out/visits#email").properties == {"anonymized": True}
    (sql := tmp_path / "mart.sql").write_text("CREATE TABLE mart.list AS SELECT email FROM visits")
    run(team.server.home, "import", "sql", sql, env={"KGLAKE_TOKEN": team.tokens["job"]})
    assert team.admin.show("sql://mart.list#email").effective_tags == ("pii",)
    upload = team.admin.files.upload(("a.csv", b"a\n1\n"))[0].path
    team.admin.files.share(upload, "job")
    with pytest.raises(RefusedError, match="only send lineage"):
        team.job.read(upload)


def test_a_large_body_outside_a_token_s_scope_is_refused_before_it_is_sent(team):
    team.tokens |= {scope: team.admin.tokens.add(scope=scope).token for scope in ("read", "lineage")}
    for scope, path in (("read", "/api/v1/files/upload"), ("lineage", "/api/v1/files/upload"), ("read", "/store")):
        headers = {"Authorization": f"Bearer {team.tokens[scope]}", "Content-Length": "1000000"}
        with closing(http.client.HTTPConnection(team.server.url.removeprefix("http://"), timeout=60)) as connection:
            connection.request("POST", path, headers=headers)
            assert connection.getresponse().status == 403
    with pytest.raises(RefusedError, match="read-only"):
        team.read.files.upload(("large.bin", bytes(1_000_000)))
    padding = " " * 100_000
    assert team.read.query(f"ASK {{}}{padding}")
    assert team.http("lineage", "POST", "/api/v1/lineage/", json=EVENT | {"producer": padding}).is_success


def test_a_scope_holds_without_a_server(lake, home):
    lake.accounts.enable()
    token = lake.users.add("dashboard", service=True, scope="read").token
    with type(lake).open(home, token=token) as limited:
        assert limited.ls() == ()
        with pytest.raises(RefusedError, match="read-only"):
            limited.tokens.add()
    lake.close()
    session = Session.open(service := Service(home, Settings()), Caller("", token), "user")
    for edit in (session.edit, session.edit_whole):  # whichever way in a feature adds
        with pytest.raises(RefusedError, match="read-only"), edit():
            pass
    service.close()


def test_a_service_account_has_no_password_and_gets_its_tokens_from_the_admin_who_added_it(team):
    team.add("boss", "peer", admin=True).add("etl", service=True, by="boss")
    made = team.boss.tokens.add(user="etl", scope="lineage")
    assert [(it.scope, it.is_provisional) for it in team.etl.tokens.ls()] == [(None, False), ("lineage", False)]
    for action in (lambda: team.peer.tokens.add(user="etl"), lambda: team.etl.users.password("long enough")):
        with pytest.raises(RefusedError):
            action()
    with pytest.raises(InvalidInputError):
        team.boss.users.add("job", service=True, password="long enough")
    team.admin.directories.add("d")
    team.admin.access.grant("d", "boss", "none")
    with pytest.raises(RefusedError, match="can make tokens for etl"):
        team.admin.access.grant("d", "etl", "r")
    assert team.admin.tokens.revoke(made.id).scope == "lineage"
    visitor = Visitor.of(team, "boss")
    visitor.submit(visitor.get("/admin", user="etl"), "token", {"scope": "read"})
    assert team.etl.tokens.ls()[-1].scope == "read"


def test_a_tool_that_knows_only_http_basic_gives_a_token_as_the_password(team):
    url, http, token = f"{team.server.url}/sparql", team.server.http, team.tokens["ann"]
    passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    passwords.add_password(None, url, "anyone", token)
    # It sends the password only after a challenge.
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPBasicAuthHandler(passwords)
    )
    assert b"true" in opener.open(f"{url}?query=ASK%7B%7D").read()
    large = {"update": UPDATE + " " * 100_000}
    assert http.post("/sparql", data=large, auth=("", token)).is_success
    team.ann.users.password("long enough")
    for header in ("Basic", "Basic !!!", "Basic /w==", "Basic YW5uOmxvbmcgZW5vdWdo"):  # the last is ann's password
        assert http.get("/sparql", params=ASK, headers={"Authorization": header}).status_code == 401
    assert "Basic" not in http.get("/sparql", headers={"Sec-Fetch-Mode": "navigate"}).headers["WWW-Authenticate"]
    by_cookie = {"Cookie": f"kglake_session={team.tokens['bob']}"}
    assert http.get("/api/v1/whoami", headers=by_cookie, auth=("proxy", "its own password")).json()["name"] == "bob"
