"""History, past states, differences and the feed."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from kglake import Change, InvalidInputError, Lake, NotFoundError, Statement
from tests.harness import delete, holds, insert, run, triples

TABLE = "lake/sales/2024.csv"


def test_history_gives_old_and_new_values_by_resource_and_by_actor(scanned, folder, home):
    folder.write("sales/2024.csv", "id,amount,email\n1,9.5,a@example.org\n")
    scanned.ingest(folder.path)
    with Lake.open(home, actor="bo") as other:
        insert(other, ":a :n 1 . GRAPH :g { :a :m 1 }")
        other.update("DELETE DATA { <urn:x:a> <urn:x:n> 1 } ; INSERT DATA { <urn:x:a> <urn:x:n> 2 }")
        other.tags.add(TABLE, "t")
    assert Change(TABLE, "rows", ("2",), ("1",)) in scanned.history(TABLE, by="ada")[0].changes
    assert [commit.changes for commit in scanned.history(by="bo")] == [
        (Change(TABLE, "tag", (), ("t",)),),
        (Change("urn:x:a", "<urn:x:n>", ("1",), ("2",)),),
        (Change("urn:x:a", "<urn:x:m>", (), ("1",), graph="urn:x:g"), Change("urn:x:a", "<urn:x:n>", (), ("1",))),
    ]
    assert scanned.history("urn:x:a") == scanned.history(by="bo")[1:]
    assert scanned.history(by="nobody") == ()


def test_a_past_state_has_its_inferences(lake, home, serve):
    insert(lake, ":A rdfs:subClassOf :B . :a a :A")
    delete(lake, ":A rdfs:subClassOf :B")
    second, first = lake.history()
    for at in (first.id, first.id[:8], f"{second.id}^", first.time, second.time - timedelta(microseconds=1)):
        assert holds(lake, ":a a :B", at=at)
    for at in (None, second.id, f"{first.id}^", "2001-01-01", "2999-01-01T00:00:00Z"):
        assert not holds(lake, ":a a :B", at=at)
    assert run(home, "query", "ASK { ?a a <urn:x:B> }", "--at", first.time.isoformat()).stdout == "true\n"
    server = serve()
    assert server.http.get("/sparql", params={"query": "ASK { ?a a <urn:x:B> }", "at": first.id}).json()["boolean"]
    assert server.http.post("/sparql", data={"update": "CLEAR ALL", "at": first.id}).status_code == 400
    assert not server.query("ASK { ?a a <urn:x:B> }").json()["boolean"]
    for at, error in (("abcdef12", NotFoundError), ("2024-13-01", InvalidInputError), ("", InvalidInputError)):
        with pytest.raises(error):
            lake.query("ASK {}", at=at)


def test_states_on_both_sides_of_a_bulk_commit(lake, folder):
    before = insert(lake, ":p rdfs:domain :A . :a :p 1").commit
    states = {before: triples(lake)}
    big = folder.write("big.nt", "".join(f'<urn:x:{hash(str(n))}> <urn:x:p> "{n}" .\n' for n in range(15_000)))
    for change in (lambda: lake.load(big), lambda: delete(lake, ":p rdfs:domain :A")):
        commit = change().commit
        states[commit] = triples(lake)
    assert {commit: triples(lake, at=commit) for commit in states} == states


def test_show_at_knows_a_resource_by_its_name_then(scanned, home):
    then = scanned.tags.add(TABLE, "old").commit
    before = scanned.show(TABLE)
    scanned.rename(TABLE, "new.csv")
    scanned.forget("lake")
    assert scanned.show(TABLE, at=then) == before
    assert json.loads(run(home, "show", TABLE, "--at", then, "--json").stdout)["tags"] == ["old"]
    assert len(scanned.query(name="fields", parameters={"table": TABLE}, at=then)) == 3


def test_diff_compares_two_states_in_either_direction(lake, home):
    old = insert(lake, ":p rdfs:subPropertyOf :q . :a :p :b").commit
    insert(lake, ":passing :r :by . :c :p :d")
    new = delete(lake, ":passing :r :by . :a :p :b").commit
    came, went = (Statement(f"<urn:x:{s}>", "<urn:x:p>", f"<urn:x:{o}>") for s, o in ("cd", "ab"))
    forwards, backwards = lake.diff(old, new, inferred=True), lake.diff(new, old)
    assert (forwards.added, forwards.removed, backwards.added, backwards.removed) == (
        (came,),
        (went,),
        (went,),
        (came,),
    )
    assert (forwards.inferred_added, backwards.inferred_added) == (
        (Statement("<urn:x:c>", "<urn:x:q>", "<urn:x:d>"),),
        (),
    )
    assert run(home, "diff", old).stdout == "- <urn:x:a> <urn:x:p> <urn:x:b> .\n+ <urn:x:c> <urn:x:p> <urn:x:d> .\n"


def test_the_feed_tells_a_job_whether_its_source_changed(scanned, folder, home):
    cursor = scanned.feed("lake/sales", cursor="now").cursor

    def news():
        nonlocal cursor
        found = scanned.feed("lake/sales", cursor=cursor)
        cursor = found.cursor
        return [event.changed for event in found.events]

    scanned.tags.add("lake/notes.md", "elsewhere")
    assert (
        "Nothing has changed"
        in run(home, "feed", "lake/sales", "--cursor", cursor, "--require-change", status=1).stderr
    )
    assert (news(), cursor) == ([], scanned.history()[0].id)
    scanned.tags.add(f"{TABLE}#email", "email")
    scanned.tags.nest("email", "pii")
    assert (news(), news()) == ([(TABLE,), (TABLE,)], [])
    folder.move("sales/2023.csv", "old.csv")
    scanned.ingest(folder.path)
    assert news() == [("lake/old.csv",)]
    scanned.tags.add("lake/old.csv", "no longer here")
    assert news() == []
    scanned.forget("lake")
    assert [TABLE in changed for changed in news()] == [True]
    assert [event.id for event in scanned.feed().events] == [commit.id for commit in reversed(scanned.history())]


@pytest.mark.parametrize("is_served", [False, True])
def test_a_wait_on_the_feed_ends_with_the_next_change_and_blocks_no_writer(scanned, home, serve, is_served):
    server = is_served and serve()
    cursor = scanned.feed(cursor="now").cursor
    assert scanned.feed(cursor=cursor, wait=0.1).events == ()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(scanned.feed, "lake/sales", cursor=cursor, wait=100)
        time.sleep(0.1)
        run(home, "tag", "add", "lake/notes.md", "elsewhere")
        run(home, "tag", "add", TABLE, "here")
        assert [event.message for event in waiting.result().events] == [f"Tag {TABLE}: here"]
    if server:
        page = server.http.get("/api/v1/feed", params={"limit": 1}).json()
        assert (len(page["events"]), page["more"], page["cursor"]) == (1, True, cursor)
        assert server.http.get("/api/v1/feed?wait=nan").status_code == 400


def test_the_feed_and_history_know_a_resource_by_a_former_path(scanned):
    cursor = scanned.feed(cursor="now").cursor
    renamed = scanned.rename("lake/sales", "revenue").commit
    assert [event.id for event in scanned.feed("lake/sales", cursor=cursor).events] == [renamed]
    assert scanned.history(TABLE) == scanned.history("lake/revenue/2024.csv")


def test_a_triple_that_names_a_system_graph_is_not_taken_for_a_part_of_it(lake):
    before = lake.update("INSERT DATA { <urn:a> <urn:b> 1 }").commit
    commit = lake.update("INSERT DATA { <urn:a> <urn:b> 2, <urn:kglake:history>, <urn:kglake:samples> }").commit
    assert lake.changes(commit).commit.changes[0].added == ("2", "urn:kglake:history", "urn:kglake:samples")
    assert lake.query("SELECT ?o { <urn:a> ?p ?o }", at=before).rows == ((1,),)
