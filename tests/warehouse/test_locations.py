"""Warehouses and compaction open what a scan found, and never a location that RDF names."""

import io

import pytest

from kglake import Lake, RefusedError
from tests.harness import Folder, dumped, insert


def design(table):
    return f"""
warehouse: dw
prefixes: {{w: "urn:w:"}}
sources: {{t: {{table: "{table}"}}}}
processes:
  p:
    - context: t
    - extract: {{}}
    - retrieve: {{w:word: word}}
    - load: w:Row
"""


@pytest.fixture
def places(tmp_path):
    """Two folders that differ in one word."""
    for name in ("lake", "private"):
        for path in ("t.csv", "parts/k=1/part-0.csv", "loads/snapshot-20240101.csv"):
            Folder(tmp_path / name).write(path, f"id,word\n1,{name}-word\n")
    return tmp_path / "lake", tmp_path / "private"


def run_warehouse(lake, tmp_path, table):
    (tmp_path / "dw.yaml").write_text(design(table))
    runs = lake.warehouses.define(tmp_path / "dw.yaml").runs
    assert "private-word" not in str(dumped(lake))
    return runs[0].error


def repoint(lake, old, new):
    return lake.update(
        f"""DELETE {{ ?s ?p ?o }} INSERT {{ ?s ?p ?new }} WHERE {{
          VALUES ?p {{ dcat:downloadURL kgl:location }} ?s ?p ?o
          BIND(IRI(REPLACE(STR(?o), "{old.as_uri()}", "{new.as_uri()}")) AS ?new) }}"""
    )


@pytest.mark.parametrize("table", ["lake/t.csv", "lake/parts"])
def test_a_rewritten_location_is_not_read(lake, places, tmp_path, table):
    lake.ingest(places[0])
    edit = repoint(lake, *places)
    assert "not from a scan" in run_warehouse(lake, tmp_path, table)
    lake.revert(edit.commit)
    assert lake.warehouses.run("dw").runs[0].error is None and "lake-word" in str(dumped(lake))


def test_a_dump_is_read_only_once_it_is_scanned_even_where_a_server_may_read(places, tmp_path, serve):
    with Lake.temporary() as first:
        first.ingest(places[1], name="lake")
        first.dump(dump := io.BytesIO())
    (tmp_path / "dump.nq").write_bytes(dump.getvalue())
    with Lake.connect(serve("--allow-location", tmp_path).url) as lake:
        lake.load(tmp_path / "dump.nq")
        assert "not from a scan" in run_warehouse(lake, tmp_path, "lake/t.csv")
        with pytest.raises(RefusedError, match="not from a scan"):
            lake.compact("lake/loads", key=["id"])
        lake.ingest(places[1])
        assert lake.warehouses.run("dw").runs[0].error is None


def test_a_made_up_record_of_an_external_file_is_not_read(lake, places, tmp_path):
    insert(
        lake,
        f"""<urn:kglake:file:made> a kgl:File, kgl:Table ; kgl:path "made.csv" ; kgl:name "made.csv" ;
          kgl:status "external" ; kgl:sha256 "{"0" * 64}" ; dcat:downloadURL <{places[1].as_uri()}/t.csv> ;
          kgl:hasField :word .
        :word a kgl:Field ; kgl:name "word" ; kgl:position 1 ; kgl:dataType "string" ; kgl:nullCount 0""",
    )
    assert "is not read" in run_warehouse(lake, tmp_path, "made.csv")


def test_a_revert_does_not_pass_off_a_loaded_location_as_a_scans(lake, places, tmp_path):
    with Lake.temporary() as first:
        first.ingest(places[1], name="lake")
        first.dump(tmp_path / "dump.nq")
    lake.load(tmp_path / "dump.nq")
    edit = repoint(lake, places[1], places[0])
    lake.ingest(places[0])
    lake.revert(edit.commit, force=True)
    assert "not from a scan" in run_warehouse(lake, tmp_path, "lake/t.csv")


def test_a_plain_server_reads_what_was_scanned_and_only_as_it_was(places, tmp_path, serve):
    with Lake.connect(serve().url) as lake:
        lake.ingest(places[0])
        assert run_warehouse(lake, tmp_path, "lake/parts") is None and "lake-word" in str(dumped(lake))
        Folder(places[0]).write("t.csv", "id,word\n1,private-word\n")
        lake.warehouses.remove("dw")
        assert "has changed since it was scanned" in run_warehouse(lake, tmp_path, "lake/t.csv")


def test_an_admin_can_use_what_the_operator_scanned_and_nothing_else(team, places, tmp_path):
    team.operator.ingest(places[0])
    team.admin.ingest(places[1])
    assert "--allow-location" in run_warehouse(team.admin, tmp_path, "private/t.csv")
    assert run_warehouse(team.admin, tmp_path, "lake/t.csv") is None
    Folder(places[0]).write("t.csv", "id\n1\n")
    assert "This breaks the warehouse dw" in team.admin.ingest(places[0]).warnings[-1]
    team.admin.forget("private")
    team.admin.ingest(places[1], name="lake", force=True)
    assert "--allow-location" in team.admin.warehouses.run("dw").runs[0].error
