"""A named graph is its maker's, and takes grants as a directory does."""

import io
import json

import pytest

from kglake import ConflictError, InvalidInputError, Lake, NotFoundError, RefusedError
from tests.access.answers import attempt
from tests.harness import Server, delete, dumped, holds, insert, run, triples

GRAPH, TURTLE = "urn:x:g", {"Content-Type": "text/turtle"}
EVERYTHING = """SELECT * {
    { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } FILTER(?g != <urn:kglake:ontology> && ?p != kgl:reasonedWith) } }"""


def store(team, name, method, body=""):
    return team.http(name, method, "/store", TURTLE, params={"graph": GRAPH}, content=body).status_code


def writes(team, name, tmp_path):
    """One through each door that can name a graph."""
    lake, quad = team[name], f"<urn:x:new> <urn:x:p> <urn:x:{name}> <{GRAPH}> .\n"
    (patch := tmp_path / f"{name}.rdfp").write_text(f"A {quad}")
    insert(lake, f"GRAPH :{name} {{ :own :p :{name} }}")
    return [
        lambda: insert(lake, "GRAPH :g { :new :p 1 }"),
        lambda: lake.load(io.BytesIO(b"<urn:x:new> <urn:x:p> 2 ."), graph=GRAPH),
        lambda: lake.load(io.BytesIO(quad.replace("new", "quad").encode()), format="nquads"),
        lambda: lake.changesets.apply(patch),
        *(lambda verb=verb: lake.update(f"{verb} <urn:x:{name}> TO <{GRAPH}>") for verb in ("ADD", "COPY", "MOVE")),
    ]


def test_a_new_graph_is_closed_at_every_door(team, tmp_path):
    made = insert(team.ann, "GRAPH :g { :secret :p [ :q 'secret' ] }").commit
    before = triples(team.ann, GRAPH)
    for name in ("bob", "admin"):
        lake = team[name]
        assert not lake.query(EVERYTHING).rows and not lake.history() and not dumped(lake)
        for action in (lambda: lake.access.ls(GRAPH), lambda: lake.revert(made)):  # noqa: B023
            with pytest.raises(NotFoundError):
                action()
        assert not lake.update("DROP ALL").commit and not delete(lake, "GRAPH :g { :secret :p 1 }").commit
        assert [store(team, name, method, "<a> <b> 1 .") for method in ("GET", "DELETE", "PUT")] == [404, 404, 409]
        for action in writes(team, name, tmp_path):
            with pytest.raises(ConflictError, match="is taken"):
                action()
    with pytest.raises(ConflictError, match="is taken"):
        team.admin.reasoning.enable(GRAPH)
    assert triples(team.ann, GRAPH) == before and team.ann.access.ls(GRAPH).owner == "ann"


def test_each_right_on_a_graph_holds_alone(team, tmp_path):
    made = insert(team.ann, "GRAPH :g { :a :p 1, 2 }").commit
    team.ann.access.grant(GRAPH, "bob", "r")
    assert len(triples(team.bob, GRAPH)) == 2 and store(team, "bob", "GET") == 200
    emptying = [
        lambda text=text: team.bob.update(text) for text in ("DROP ALL", "CLEAR NAMED", f"MOVE <{GRAPH}> TO <urn:x:h>")
    ]
    emptying.append(lambda: team.bob.revert(made, force=True))
    for action in (*writes(team, "bob", tmp_path), *emptying, lambda: team.bob.access.grant(GRAPH, "cy", "r")):
        with pytest.raises(RefusedError):
            action()
    assert [store(team, "bob", method, "<a> <b> 1 .") for method in ("POST", "PUT", "DELETE")] == [403] * 3
    team.ann.access.grant(GRAPH, "bob", "rw")
    assert delete(team.bob, "GRAPH :g { :a :p 1 }").commit
    for action in emptying[:3]:
        with pytest.raises(RefusedError, match="may not delete the graph"):
            action()
    for action in writes(team, "bob", tmp_path)[:5]:
        before = triples(team.ann, GRAPH)
        action()
        assert triples(team.ann, GRAPH) > before
    team.ann.access.grant(GRAPH, "cy", "w")
    assert insert(team.cy, "GRAPH :g { :dropped :p 1 }").commit and not triples(team.cy, GRAPH)
    why = team.cy.access.why("cy", GRAPH)
    assert (why.can_read, why.can_write, why.guard) == (False, True, GRAPH) and holds(
        team.ann, "GRAPH :g { :dropped :p 1 }"
    )
    team.ann.access.grant(GRAPH, "bob", "rd")
    then = team.bob.history()[0].time
    assert store(team, "bob", "DELETE") == 204 and triples(team.bob, GRAPH, at=then)
    team.ann.access.revoke(GRAPH, "bob")
    assert not triples(team.bob, GRAPH, at=then) and "dropped" not in json.dumps(attempt(team.bob.feed))
    with pytest.raises(ConflictError, match="is taken"):  # or its past would come with the name
        insert(team.bob, "GRAPH :g { :a :p 1 }")
    assert insert(team.ann, "GRAPH :g { :a :p 1 }").commit and team.operator.check().ok


def test_a_graph_takes_nothing_from_the_thing_that_it_is_named_after(team, folder):
    team.admin.ingest(folder.path, name="lake")
    team.admin.directories.add("d")
    team.admin.access.grant("d", "everyone", "r")
    insert(team.bob, ":point a dcat:Dataset; dct:title 'Sales'")
    point, seen = "urn:x:point", triples(team.cy)
    table, directory = (team.ann.show(each).iri for each in ("lake/notes.md", "d"))
    insert(team.ann, f"GRAPH :point {{ :point dct:title 'Mine'; dcat:dataset <{table}> . <{directory}> :p 1 }}")
    assert team.ann.access.grant(point, "admin", "rwd").ref == f"graph:{point}"
    assert triples(team.cy) == seen and not holds(team.bob, "GRAPH ?g { ?s dct:title 'Mine' }")
    assert [team.ann.access.ls(ref).owner for ref in (point, f"graph:{point}")] == ["bob", "ann"]
    with pytest.raises(InvalidInputError, match="ambiguous"):
        team.admin.access.grant(point, "cy", "r")
    assert team.admin.access.grant(f"datapoint:{point}", "cy", "rw").owner == "bob"
    guard = "<urn:kglake:named-graph:urn%3Ax%3Alater>"
    with pytest.raises(ConflictError, match="is taken"):
        insert(team.bob, f"{guard} a dcat:Dataset")


def test_admins_above_the_maker_keep_a_graph_and_its_inferences_are_hidden_with_it(new_team):
    team = new_team("bob")
    team.operator.positions.add("acme")
    team.add("boss", by="operator", admin=True, position="acme").add("ann", by="boss", position="acme")
    insert(team.ann, "GRAPH :g { :a a :Secret . :Secret rdfs:subClassOf :Wide }")
    assert team.boss.reasoning.enable(GRAPH).commit and holds(team.ann, "GRAPH :g { :a a :Wide }")
    assert not team.bob.reasoning.ls() and not team.bob.query(EVERYTHING).rows
    team.boss.access.grant(GRAPH, "everyone", "r")
    assert team.bob.reasoning.ls() == (GRAPH,) and holds(team.bob, "GRAPH :g { :a a :Wide }")
    with pytest.raises(RefusedError, match="may not write to the graph"):
        team.admin.reasoning.disable(GRAPH)
    team.ann.access.revoke(GRAPH, "everyone")
    assert not team.bob.query(EVERYTHING).rows
    insert(team.operator, "GRAPH :loaded { :a :p 1 }")
    assert triples(team.admin, "urn:x:loaded") and not triples(team.bob, "urn:x:loaded")


def test_a_graph_stays_closed_when_a_part_of_its_name_is_purged(team):
    insert(team.ann, "GRAPH <http://example.org/people/jo@example.org> { :a :p 'kept' }")
    team.operator.purge("jo@example.org")
    assert [holds(team[name], "GRAPH ?g { :a :p 'kept' }") for name in ("ann", "bob")] == [True, False]


def test_graphs_from_before_accounts_are_the_default_admin_s_and_stay_readable(home, lake):
    insert(lake, "GRAPH :g { :a :p 1 } GRAPH :gone { :a :p 2 }")
    lake.update("DROP GRAPH <urn:x:gone>")
    admin = {"KGLAKE_TOKEN": lake.accounts.enable().admin.token}
    token = lake.users.add("ann").token
    with Server(home) as server, Lake.connect(server.url, token=token) as ann:
        assert holds(ann, "GRAPH :g { :a :p 1 }") and ann.access.ls(GRAPH).owner == "admin"
        for text in ("INSERT DATA { GRAPH <urn:x:gone> { <urn:x:a> <urn:x:p> 3 } }", "DROP ALL"):
            with pytest.raises(RefusedError, match="the graph"):
                ann.update(text)
        then = ann.history()[0].time
        run(home, "access", "revoke", GRAPH, "everyone", env=admin)
        assert not triples(ann, GRAPH) and not triples(ann, GRAPH, at=then)
        assert "nothing" in run(home, "access", "why", "ann", GRAPH, env=admin).stdout
