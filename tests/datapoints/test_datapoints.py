"""Data points made by hand: from Python, the shell and REST."""

import json

import pytest

from kglake import ConflictError, InvalidInputError, Lake, NotFoundError
from tests.harness import holds, insert, run


@pytest.fixture
def points(lake):
    points = lake.datapoints
    points.add("repository", "Acme")
    points.add("catalog", "Finance", parent="Acme", metadata={"publisher": "Acme Ltd"})
    points.add(
        "dataset",
        "Sales",
        parent="Finance",
        metadata={"identifier": "s-1", "description": "Orders in Zürich", "keyword": ["money", "orders"]},
        properties={"cost centre": 42, "audited": True},
    )
    points.add("distribution", "CSV", parent="s-1", metadata={"download_url": "https://x.org/a b.csv", "byte_size": 9})
    points.add("dataset", "Staff", parent="Acme", metadata={"license": "https://x.org/cc", "theme": "People"})
    return points


def titles(entries):
    return [each.title for each in entries]


def test_the_four_levels_are_dcat(lake, points):
    assert holds(
        lake,
        """?r a kgl:Repository, dcat:Catalog ; dcat:catalog ?c . ?c a dcat:Catalog ; dcat:dataset ?d .
        ?d a dcat:Dataset ; dcat:distribution [ dcat:downloadURL <https://x.org/a%20b.csv> ; dcat:byteSize 9 ]""",
    )
    sales = points.show("Sales")
    assert sales.iri.startswith("urn:kglake:datapoint:")
    assert (sales.kind, sales.description, sales.metadata["keyword"]) == (
        "dataset",
        "Orders in Zürich",
        ("money", "orders"),
    )
    assert sales.properties == {"audited": True, "cost centre": 42}
    assert (titles(sales.parents), titles(sales.members)) == (["Finance"], ["CSV"])
    assert points.show(sales.iri) == points.show("s-1") == points.show("sales") == sales
    assert lake.check().ok


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("publisher", "Ada"), ("contact", "ada@x.org"), ("temporal", "2020-01-01/2021-06-30"), ("language", "de"),
        ("frequency", "annual"), ("media_type", "text/csv"), ("theme", "Health & care"), ("issued", "2024-03"),
        ("license", "Ours <b>only</b>"), ("version", "1.10"),
    ],
)  # fmt: skip
def test_a_value_is_shown_as_it_was_given_and_giving_it_again_changes_nothing(lake, key, text):
    lake.datapoints.add("dataset", "A", metadata={key: text})
    assert lake.datapoints.show("A").metadata[key] == (text,)
    assert lake.datapoints.update("A", metadata={key: text}).commit is None
    lake.datapoints.update("A", metadata={key: None})
    assert len(lake.query("SELECT * { ?s ?p ?o }").rows) == 2


def test_update_replaces_moves_and_keeps_the_iri(lake, points):
    before = points.show("Sales")
    first = lake.history()[0].id
    points.update("Sales", parent="Acme", metadata={"title": "Revenue", "keyword": "x"}, properties={"audited": None})
    after = points.show("Revenue")
    assert (after.iri, titles(after.parents), after.metadata["keyword"]) == (before.iri, ["Acme"], ("x",))
    assert after.properties == {"cost centre": 42}
    assert points.show("Sales", at=first) == before


def test_search(lake, scanned, points):
    lake.tags.add(points.show("Staff").iri, "PII")
    assert titles(points.ls()) == ["Acme", "Finance", "Sales", "Staff", "CSV"]
    assert titles(points.ls("ZÜRICH money")) == ["Sales"]
    assert titles(points.ls("zürich pii")) == []
    assert titles(points.ls("pii")) == titles(points.ls(metadata={"theme": "people"})) == ["Staff"]
    assert titles(points.ls(kind="dataset", limit=1)) == ["Sales"]
    assert titles(points.ls(parent="Acme")) == ["Finance", "Staff"]
    assert titles(points.ls(parent="Finance", recursive=True)) == ["Sales", "CSV"]
    assert titles(points.ls(metadata={"cost centre": 42, "audited": True, "keyword": "money"})) == ["Sales"]
    assert titles(points.ls(metadata={"publisher": "Acme Ltd"})) == ["Finance"]
    assert titles(points.ls(metadata={"publisher": "Acme"})) == []


def test_mistakes_are_refused_and_change_nothing(lake, points):
    points.add("catalog", "Tax", parent="Finance")
    points.add("dataset", "Staff")
    commits = len(lake.history())
    for error, message, attempt in [
        (InvalidInputError, "not a kind", lambda: points.add("table", "A")),
        (InvalidInputError, "needs a title", lambda: points.add("dataset", " ")),
        (InvalidInputError, "belongs to a dataset", lambda: points.add("distribution", "A")),
        (InvalidInputError, "'Acme' is a repository", lambda: points.add("distribution", "A", parent="Acme")),
        (InvalidInputError, "top level", lambda: points.add("repository", "A", parent="Acme")),
        (InvalidInputError, "--property", lambda: points.update("Sales", metadata={"colour": "red"})),
        (InvalidInputError, "a date such as", lambda: points.update("Sales", metadata={"issued": "03/04/2024"})),
        (InvalidInputError, "a URL such as", lambda: points.update("CSV", metadata={"access_url": "ask Bob"})),
        (InvalidInputError, "one license", lambda: points.update("Sales", metadata={"license": ["a", "b"]})),
        (InvalidInputError, "ambiguous.*urn:kglake:datapoint:", lambda: points.show("Staff")),
        (ConflictError, "has the identifier", lambda: points.add("dataset", "A", metadata={"identifier": "s-1"})),
        (ConflictError, "under itself", lambda: points.update("Finance", parent="Tax")),
        (ConflictError, "--recursive", lambda: points.remove("Finance")),
        (NotFoundError, "datapoint ls", lambda: points.remove("Nothing")),
    ]:
        with pytest.raises(error, match=message):
            attempt()
    assert len(lake.history()) == commits


def test_remove_takes_what_only_it_holds_and_leaves_nothing_behind(lake, points):
    other = points.add("catalog", "Other").iri
    insert(lake, f"<{other}> dcat:dataset <{points.show('Sales').iri}>")
    assert points.remove("Acme", recursive=True, dry_run=True).commit is None
    points.remove("Acme", recursive=True)
    assert titles(points.ls()) == ["Other", "Sales", "CSV"]
    removal = points.remove("Other", recursive=True)
    assert not holds(lake, "?s ?p ?o")
    lake.revert(removal.commit)
    assert titles(points.ls()) == ["Other", "Sales", "CSV"]


def test_provenance_has_the_commits_and_the_stated_origins(home, scanned, points):
    with Lake.open(home, actor="bob") as other:
        origins = {"derived_from": ["lake/sales/2024.csv", "Sales"], "attributed_to": "Bob"}
        other.datapoints.update("Staff", metadata=origins)
    found = points.provenance("Staff")
    assert [(each.actor, each.action) for each in found.records] == [("bob", "updated"), ("ada", "added")]
    assert [(each.relation, each.value) for each in found.statements] == [
        ("attributed_to", "Bob"),
        ("derived_from", "Sales"),
        ("derived_from", "lake/sales/2024.csv"),
    ]
    assert [(each.relation, each.value) for each in points.provenance("Sales").statements] == [("source_of", "Staff")]
    points.remove("Staff")
    assert points.provenance(found.iri).records[0].action == "removed"


def test_a_data_point_and_its_table_find_each_other_also_after_a_rename(scanned):
    points, first, second = scanned.datapoints, "lake/sales/2023.csv", "lake/sales/2024.csv"
    points.add("dataset", "Sales", metadata={"derived_from": first})
    points.add("distribution", "As CSV", parent="Sales", metadata={"download_url": scanned.show(second).location})
    assert points.show("Sales").tables == (first, second) and points.show("As CSV").tables == (second,)
    assert [each.title for each in points.ls(table=second)] == ["Sales", "As CSV"]
    scanned.rename("lake", "shop")
    assert [each.title for each in points.ls(table="shop/sales/2023.csv")] == ["Sales"]
    assert not points.ls(table="shop/notes.md") and not points.ls(table="shop/sales/2023.csv", parent="Sales")


def test_the_shell(home, lake):
    lake.datapoints.add("catalog", "Finance")
    flags = ["--parent", "Finance", "--set", "keyword=a", "--set", "keyword=b", "--property", "team=x=y"]
    iri = run(home, "datapoint", "add", "dataset", "Sales \x1b[31m", *flags).stdout.strip()
    run(home, "datapoint", "update", iri, "--identifier", "s-1")
    shown = run(home, "datapoint", "show", "s-1").stdout
    assert "\x1b" not in shown and "x=y" in shown and shown.count("keyword") == 2
    found = json.loads(run(home, "datapoint", "ls", "sales", "--where", "team=x=y", "--json").stdout)
    assert [each["iri"] for each in found] == [iri]
    run(home, "datapoint", "remove", "Finance", "--recursive")
    assert "removed" in run(home, "datapoint", "provenance", iri).stdout


def test_rest_and_the_remote_client(points, serve):
    expected = points.show("Sales"), points.provenance("Sales"), points.ls(metadata={"audited": True})
    server = serve()
    with Lake.connect(server.url) as remote:
        points = remote.datapoints
        assert (points.show("Sales"), points.provenance("Sales"), points.ls(metadata={"audited": True})) == expected
        points.update("Sales", metadata={"keyword": None, "theme": ["a", "b"]}, properties={"audited": None})
        sales = points.show("Sales")
        assert ("keyword" in sales.metadata, sales.metadata["theme"], len(sales.properties)) == (False, ("a", "b"), 1)
    added = server.http.post("/api/v1/datapoints/add", json={"kind": "dataset", "title": "Zoo"}).json()
    seen, page = [], {"next_cursor": None}
    while not seen or page["next_cursor"]:
        page = server.http.post("/api/v1/datapoints/ls", json={"limit": 2, "cursor": page["next_cursor"]}).json()
        seen += [each["title"] for each in page["items"]]
    assert seen == ["Acme", "Finance", "Sales", "Staff", "Zoo", "CSV"]
    assert server.http.post("/api/v1/datapoints/remove", json={"name": added["iri"]}).json()["removed"] == 2
    assert server.http.get("/api/v1/datapoints/show", params={"name": "Zoo"}).status_code == 404
