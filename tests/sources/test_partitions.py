"""Folders of parts are one table, kept up to date by reading only the parts that changed."""

import pyarrow as pa
import pytest
from pyarrow import parquet

from kglake.sources.files import files
from kglake.sources.files.descriptions import KnownFile
from kglake.sources.files.part_cache import PartCache
from kglake.sources.files.partitions import table_of
from kglake.sources.files.scanner import scan


def known_from(result):
    tables = {path: table.path for table in result.partitioned for path in table.files}
    return {file.path: KnownFile(file.stamp, tables.get(file.path)) for file in result.files}


@pytest.fixture
def opened(monkeypatch):
    """The paths of the files that are read."""
    paths, real = [], files.read_file
    monkeypatch.setattr(files, "read_file", lambda entry, *rest: paths.append(entry.path) or real(entry, *rest))
    return paths


def test_hive_folders_are_one_table_whose_keys_are_fields(write, facts):
    lake = write("t/_SUCCESS", "").parents[1]
    for folder, ids in {"ym=202201/c=a%2Fb": [1, 2], "ym=202202/c=__HIVE_DEFAULT_PARTITION__": [2]}.items():
        parquet.write_table(pa.table({"id": ids}), write(f"t/{folder}/data.parquet", ""))
    result = scan(str(lake))
    [table] = result.partitioned
    assert (table.path, len(table.files), table.warnings) == ("t", 2, ())
    assert facts(table.table) == (3, [("id", "integer", 0, 2), ("ym", "integer", 0, 2), ("c", "string", 1, 1)])
    assert [field.is_partition_key for field in table.table.fields] == [False, True, True]
    assert [partition.value for partition in table.partitions] == ["202201", "a/b", "202202", None]
    assert [(file.row_count, file.tables) for file in result.files] == [(None, ()), (2, ()), (1, ())]
    [root] = scan(str(lake / "t")).partitioned
    assert (root.path, root.table) == ("", table.table)


def test_drift_is_a_union_and_a_corrupt_part_is_left_out(write, facts):
    parquet.write_table(pa.table({"a": [1, 2]}), write("part-00000", ""))
    parquet.write_table(pa.table({"a": [2.0], "b": ["x"]}), write("part-00001", ""))
    write("part-00002", "")
    result = scan(str(write("part-00003.parquet", "junk").parent))
    [table] = result.partitioned
    assert facts(table.table) == (3, [("a", "number", 0, 2), ("b", "string", 2, 1)])
    assert [file.error is not None for file in result.files] == [False, False, False, True]
    for warning, word in zip(table.warnings, ["part-00003", "'b'", "type of 'a'"], strict=True):
        assert word in warning


def test_only_the_changed_part_is_read(write, tmp_path, opened):
    cache = tmp_path / "cache"
    write("k=1/a.csv", "n,s\n1.5,w\n2,-\n")
    write("k=2/a.csv", b"\0\x02\x03" * 50)
    lake = str(write("k=3/a.csv", "n,s\n2,x\n").parents[1])
    known = known_from(scan(lake, cache=cache))
    assert scan(lake, known=known, cache=cache).partitioned[0].table is None

    write("k=3/a.csv", "n,s\n1.50,y\n7,y\n")
    expected = scan(lake).partitioned
    opened.clear()
    assert scan(lake, known=known, cache=cache).partitioned == expected
    assert opened == ["k=3/a.csv"]

    for entry in cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:-3])
    result = scan(lake, known=known, cache=cache)
    assert (result.partitioned, result.unchanged) == (expected, ("k=1/a.csv", "k=2/a.csv"))


def test_removing_a_part_recounts_the_table(write, tmp_path, opened, facts):
    write("part-0.json", '{"a": 1, "b": [{"c": 1}, {"c": 2}]}\n')
    second = write("part-1.json", '{"a": 2}\n')
    known = known_from(scan(str(second.parent), cache=tmp_path / "cache"))
    second.unlink()
    opened.clear()
    [table] = scan(str(second.parent), known=known, cache=tmp_path / "cache").partitioned
    assert (facts(table.table)[0], opened) == (1, [])


def test_the_cache_is_bounded_and_may_be_unusable(write, tmp_path):
    part = write("part-0.csv", "a\n1\n")
    assert scan(str(part.parent), cache=part / "impossible").partitioned[0].table.row_count == 1
    scan(str(part.parent), cache=tmp_path / "cache")
    PartCache(tmp_path / "cache").prune(most_bytes=10)
    assert list((tmp_path / "cache").iterdir()) == []


@pytest.mark.parametrize(
    ("path", "table"),
    [
        ("t/part-00000-5d3e-c000.snappy.parquet", "t"),
        ("t/part-r-00001.gz", "t"),
        ("t/part.0.parquet", "t"),
        ("t/d=1/000000_0", "t"),
        ("t/d=1/README", None),
        ("t/d=1/_metadata", None),
        ("t/d=1/photo.png", None),
        ("t/_temporary/0/part-00000.csv", None),
        ("t/part-1-orders.csv", None),
        ("t/parts.csv", None),
    ],
)
def test_parts_are_known_by_their_paths(path, table):
    assert table_of(path) == table
