"""Certified and deprecated tables: what shows, who is warned, and who may say so."""

from datetime import date

import pytest

from kglake import ConflictError, InvalidInputError, KglakeError, TableStatus
from tests.pages.visitor import Visitor, text

OLD, NEW, MID, OUT = (f"lake/{name}.csv" for name in ("old", "new", "mid", "out"))
ENDED = TableStatus(OLD, "deprecated", date(2031, 6, 30), NEW, "Has no refunds")
SENTENCE = f"{OLD} is deprecated as of 2031-06-30: Has no refunds. Use {NEW} instead."


def fill(lake, tmp_path):
    (tmp_path / "lake").mkdir()
    for ref in (OLD, NEW, MID, OUT):
        (tmp_path / ref).write_text("amount,town\n1,a\n")
    lake.ingest(tmp_path / "lake")
    return lake


def copy(lake, source, target):
    with lake.run(f"to {target}") as run:
        run.write(target, {"amount": run.read(source)["amount"]})
    return run.outcome


def deprecate(lake):
    return lake.status.deprecate(OLD, on="2031-06-30", successor=NEW, note="Has no refunds")


@pytest.fixture
def tables(lake, tmp_path):
    fill(lake, tmp_path)
    copy(lake, OLD, MID), copy(lake, MID, OUT)
    return lake


def test_a_deprecated_table_warns_all_that_is_downstream_until_that_is_cleared(tables, tmp_path):
    assert deprecate(tables).warnings == (f"These depend on it, and now show a warning: {MID}, {OUT}.",)
    tables.ingest(tmp_path / "lake")
    assert tables.show(OLD).status == ENDED and tables.status.ls() == (ENDED,) and str(ENDED) == SENTENCE
    for ref in (MID, OUT, f"{OUT}#amount", f"{OLD}#town"):
        assert (tables.show(ref).status, tables.show(ref).deprecated_sources) == (None, (ENDED,))
    assert tables.show(NEW).deprecated_sources == tables.show(OLD).deprecated_sources == ()
    assert [each.status for each in tables.ls("lake")] == [None, None, "deprecated", None]
    warning = f"This reads a deprecated table. {SENTENCE}"
    with pytest.warns(FutureWarning, match=SENTENCE):
        assert copy(tables, OLD, MID).warnings == (warning,)
    assert copy(tables, MID, OUT).warnings == ()
    (tmp_path / "q.sql").write_text(f"CREATE TABLE towns AS SELECT town FROM '{tmp_path / OLD}'")
    assert warning in tables.imports.sql(tmp_path / "q.sql").warnings
    assert tables.status.certify(OUT).warnings == (f"It depends on a deprecated table. {SENTENCE}",)
    tables.status.certify(OLD)
    assert tables.show(OLD).status == TableStatus(OLD, "certified") and tables.show(OUT).deprecated_sources == ()
    tables.status.clear(OLD)
    assert tables.status.ls() == (TableStatus(OUT, "certified"),) and tables.check().problems == ()


def test_a_wrong_status_is_refused_and_a_successor_is_followed_through_a_rename(tables):
    with pytest.raises(InvalidInputError, match="only a table has a status"):
        tables.status.certify(f"{OLD}#town")
    with pytest.raises(InvalidInputError, match="YYYY-MM-DD"):
        tables.status.deprecate(OLD, on="01/02/2031")
    deprecate(tables)
    with pytest.raises(ConflictError, match="its own successor"):
        tables.status.deprecate(NEW, successor=OLD)
    with pytest.raises(KglakeError, match="either kgl:Certified or kgl:Deprecated"):
        tables.update("INSERT { ?t kgl:tableStatus kgl:Certified } WHERE { ?t kgl:tableStatus ?any }")
    tables.rename(NEW, "newer.csv")
    assert tables.show(OLD).status.successor == "lake/newer.csv"


def test_search_ranks_by_status(tables):
    tables.status.certify(OUT)
    tables.status.deprecate(MID)
    for query, kind in (("town kind:table", ""), ("kind:table", ""), ("town kind:field", "#town")):
        hits = tables.search(query).hits
        assert [(it.ref, it.status) for it in (hits[0], hits[-1])] == [
            (OUT + kind, "certified"),
            (MID + kind, "deprecated"),
        ]
        assert len(hits) == 4
    assert [hit.ref for hit in tables.search("status:deprecated kind:table").hits] == [MID]
    tables.status.clear(OUT)
    assert tables.search("status:certified").total == 0


def test_the_page_sets_a_status_and_what_is_hidden_warns_nobody(team):
    ann, bob = team["ann"], team["bob"]
    team["admin"].directories.add("open")
    team["admin"].access.grant("open", "everyone", "rw")
    ann.files.upload(("old.csv", b"amount\n1\n"), ("new.csv", b"amount\n2\n"))
    ann.files.upload(("out.csv", b"amount\n1\n"), directory="open")
    old, new, out = "@ann/old.csv", "@ann/new.csv", "open/out.csv"
    copy(ann, old, out)
    visitor = Visitor.of(team, "ann")
    values = {"state": "deprecated", "on": "2031-06-30", "successor": new, "note": "<b>late</b>"}
    visitor.submit(visitor.get("/status", ref=old), "save", values)
    assert ann.show(old).status == TableStatus(old, "deprecated", date(2031, 6, 30), new, "<b>late</b>")
    assert ann.files.show(old).status == "stored"
    assert "deprecated as of 2031-06-30: <b>late</b>" in text(visitor.get("/resource", ref=out))
    assert bob.show(out).deprecated_sources == bob.status.ls() == ()
    ann.status.deprecate(out, successor=new)
    assert bob.show(out).status == TableStatus(out, "deprecated")
    with pytest.raises(KglakeError):
        bob.status.clear(old)
