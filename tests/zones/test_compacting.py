"""`compact` merges increments by key, and changes no value and no file."""

import io
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from kglake import ConflictError, InvalidInputError, Lake
from tests.harness import Folder, run
from tests.objects.tables import rows

CRM = {"zone": "raw", "source": "crm", "environment": "dev"}


def as_parquet(**columns):
    parquet.write_table(pa.table(columns), output := io.BytesIO())
    return output.getvalue()


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    with Lake.open(tmp_path_factory.mktemp("compacted") / "home") as lake:
        lake.layout.add("bucket-per-source")
        yield lake


def loaded(lake, table, *contents, start=1):
    """The first is a snapshot, and the others are its daily increments."""
    for day, content in enumerate(contents, start):
        name = "t.parquet" if isinstance(content, bytes) else "t.jsonl" if content[0] == "{" else "t.csv"
        file = name, content if isinstance(content, bytes) else content.encode()
        kind = "snapshot" if day == 1 else "increment"
        lake.layout.upload(file, table=table, kind=kind, time=date(2025, 1, day), **CRM)
    return f"crm-dev/raw/{table}"


def columns(lake, done):
    return parquet.read_table(io.BytesIO(lake.files.read(done.snapshot))).to_pydict()


def test_the_last_row_of_a_key_wins_and_tags_flow_to_the_new_snapshot(lake):
    table = loaded(
        lake,
        "people",
        "shop,id,mail\na,1,x@a.org\na,2,y@a.org\nb,1,z@a.org\n",
        "shop,id,mail,op\na,2,,D\nb,1,w@a.org,U\nb,2,gone@a.org,I\n",
        '{"shop": "b", "id": 2, "op": "D"}\n{"shop": "c", "id": 1, "mail": "v@a.org", "age": 30}\n',
    )
    lake.tags.add(f"{table}/snapshot-20250101T000000Z.csv#mail", "pii")
    before = len(lake.history())
    rehearsed = lake.compact(table, key=["shop", "id"], delete_column="op", dry_run=True)
    assert (len(lake.history()), rehearsed.row_count, rehearsed.run) == (before, 3, None)
    done = lake.compact(table, key=["shop", "id"], delete_column="op")
    assert (done.snapshot, done.inserted, done.updated, done.deleted) == (rehearsed.snapshot, 1, 1, 1)
    assert columns(lake, done) == {
        "shop": ["a", "b", "c"],
        "id": [1, 1, 1],
        "mail": ["x@a.org", "w@a.org", "v@a.org"],
        "age": [None, None, 30],
    }
    assert lake.show(f"{done.snapshot}#mail").effective_tags == ("pii",)
    assert set(lake.show(done.snapshot).made_from) == set(done.merged)
    assert [each.path for each in lake.layout.files(table)] == [done.snapshot]
    assert (len(lake.ls(table)), lake.compact(table, key="id").snapshot) == (4, None)
    late = datetime(2025, 1, 2, 12)
    lake.layout.upload(("t.csv", b"shop,id\na,9\n"), table="people", kind="increment", time=late, **CRM)
    assert "late-increment" in [each.kind for each in lake.layout.check(table)]
    assert "supersedes 1 file that came after it" in lake.compact(table, key="id").warnings[0]


def test_values_come_through_unchanged(lake):
    big, huge, stamp = 2**63 + 1, 10**40 + 1, datetime(2025, 1, 1, 8, tzinfo=UTC)
    first = as_parquet(id=[1], code=["12"], big=[2**62 + 1], ratio=[0.1], at=[stamp], nested=[{"a": 1}], wide=[0.5])
    table = loaded(
        lake,
        "values",
        first,
        "id,code,big,ratio,at,wide,zip,price,huge,land,n\n"
        f"2,007,{big},1e-5,2025-01-01T09:00:00+01:00,{2**53 + 1},01234,12345678901234567.89,{huge},NA,NA\n",
        "id;zip;price;land;n\n3;12345;0,1; DE;4\n",
        json.dumps({"id": 4, "code": "0", "big": -big, "at": "2025-01-01T08:00:00Z", "nested": {"b": [1]}}) + "\n",
    )
    done = lake.compact(table, key="id")
    assert columns(lake, done) == {
        "id": [1, 2, 3, 4],
        "code": ["12", "007", None, "0"],
        "big": [2**62 + 1, big, None, -big],
        "ratio": [0.1, 1e-5, None, None],
        "at": [stamp, stamp, None, stamp],
        "nested": [{"a": 1, "b": None}, None, None, {"a": None, "b": [1]}],
        "wide": ["0.5", str(2**53 + 1), None, None],
        "zip": [None, "01234", "12345", None],
        "price": [None, Decimal("12345678901234567.89"), Decimal("0.1"), None],
        "huge": [None, str(huge), None, None],
        "land": [None, "NA", " DE", None],
        "n": [None, None, 4, None],
    }
    assert "No one type holds every value of 'wide', so it is written as text." in done.warnings


def test_nested_nanoseconds_come_through_parts_of_different_types(lake):
    ns, tick = pa.timestamp("ns"), 10**18 + 1

    def part(number, **members):
        box = pa.struct([pa.field(name, kind, nullable=False) for name, kind in members.items()])
        value = dict.fromkeys(members, tick)
        return as_parquet(
            id=[number, number + 1],
            box=pa.array([value, None], box),
            boxes=pa.array([None, [value, None]], pa.list_(box)),
            named=pa.array([[("a", value)], None], pa.map_(pa.string(), box)),
            mixed=pa.array([[tick], None], pa.list_(ns)) if number == 1 else ["soon", None],
        )

    done = lake.compact(loaded(lake, "ticks", part(1, at=ns), part(3, n=pa.int64(), at=ns)), key="id")
    found = parquet.read_table(io.BytesIO(lake.files.read(done.snapshot)))
    box, old, new = pa.struct({"at": ns, "n": pa.int64()}), {"at": tick}, {"at": tick, "n": tick}
    for name, values, kind in (
        ("box", [old, None, new, None], box),
        ("boxes", [None, [old, None], None, [new, None]], pa.list_(box)),
        ("named", [[("a", old)], None, [("a", new)], None], pa.map_(pa.string(), box)),
        ("mixed", ['["2001-09-09 01:46:40.000000001"]', None, "soon", None], pa.string()),
    ):
        assert found[name].combine_chunks().equals(pa.array(values, kind)), name


def test_a_far_time_keeps_its_value_when_its_column_becomes_text(lake):
    us, ends = pa.timestamp("us"), [2**63 - 1, 0, None]
    first = as_parquet(
        id=[1, 2, 3],
        until=pa.array(ends, us),
        zoned=pa.array(ends, pa.timestamp("us", "UTC")),
        day=pa.array([2**31 - 1, 0, None], pa.date32()),
        boxes=pa.array([[{"at": each}] for each in ends], pa.list_(pa.struct({"at": us}))),
    )
    done = lake.compact(loaded(lake, "far", first, "id,until,zoned,day,boxes\n4,soon,soon,soon,soon\n"), key="id")
    far, near = "294247-01-10 04:00:54.775807", "1970-01-01 00:00:00.000000"
    assert columns(lake, done) == {
        "id": [1, 2, 3, 4],
        "until": [far, near, None, "soon"],
        "zoned": [f"{far}Z", f"{near}Z", None, "soon"],
        "day": ["5881580-07-11", "1970-01-01", None, "soon"],
        "boxes": [*(json.dumps([{"at": each}]) for each in (far, near, None)), "soon"],
    }


def test_a_table_with_nested_nanoseconds_has_rows_for_a_warehouse(tmp_path):
    box = pa.array([{"at": 10**18 + 1}], pa.struct({"at": pa.timestamp("ns")}))
    (tmp_path / "t.parquet").write_bytes(as_parquet(box=box))
    with Lake.open(tmp_path / "home") as lake:
        lake.ingest(tmp_path / "t.parquet", name="t")
        assert rows(lake, "t", "box.at") == [(datetime(2001, 9, 9, 1, 46, 40),)]


def test_compacting_in_steps_equals_replaying_every_row(lake):
    chance, expected, keys = random.Random(2), {"1": 0, "2": 0}, ["1", "2", "01", "1.0", "1.00", "NA"]
    table = loaded(lake, "replayed", "id,v\n1,0\n2,0\n")
    for day in range(2, 8):
        rows = [(chance.choice(keys[:day]), chance.randrange(99), chance.random() < 0.3) for _ in range(5)]
        loaded(lake, "replayed", "id,v,gone\n" + "".join(f"{k},{v},{gone}\n" for k, v, gone in rows), start=day)
        for key, value, is_gone in rows:
            expected.pop(key, None) if is_gone else expected.update({key: value})
        if day % 2:
            found = columns(lake, lake.compact(table, key="id", delete_column="gone"))
            assert dict(zip(map(str, found["id"]), found["v"], strict=True)) == expected


def test_doubtful_rows_and_keys_get_a_warning(lake):
    table = loaded(lake, "doubtful", "id,v\n", "id,v\n1,2\n2,3\nTotal,5\n", "id,v\n1.0,4\n")
    said = " ".join(lake.compact(table, key="id", dry_run=True).warnings)
    assert all(each in said for each in ("has no rows", "1 as a footer", "a final .0"))


def test_what_would_lose_rows_is_refused(lake):
    table = loaded(lake, "refused", "id,n,v\n1,1,\n1,2,5\n", "id,n,v,op\n1,1,3,X\n")
    for options, message in [
        ({"key": "id"}, "would lose 1 of its rows"),
        ({"key": "nr"}, "no column 'nr' for the key. It has: id, n, v"),
        ({"key": "v"}, "empty in some rows"),
        ({"key": "n", "delete_column": "opp"}, "No file of the table has a column 'opp'"),
        ({"key": "n", "delete_column": "op"}, "--delete-value"),
        ({"key": []}, "at least one --key"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            lake.compact(table, **options)
    assert lake.compact(table, key="n", delete_column="op", delete_value="X", dry_run=True).deleted == 1
    assert len(lake.ls(table)) == 2
    timed = loaded(lake, "timed", as_parquet(at=[datetime(2025, 1, 1, 8, tzinfo=UTC)]), "at\n2025-01-01T08:00:00\n")
    with pytest.raises(InvalidInputError, match="times that cannot be compared"):
        lake.compact(timed, key="at")


def test_the_parts_of_an_increment_apply_by_their_numbers(lake):
    table = loaded(lake, "numbered", "id,v\n1,0\n")
    lake.files.upload(*((f"delta-20250102-{n}.csv", b"id,v\n1,%d\n" % n) for n in (9, 10)), directory=table)
    assert columns(lake, lake.compact(table, key="id"))["v"] == [10]


def test_a_later_snapshot_of_a_partition_replaces_its_rows_in_the_whole(lake):
    table = loaded(lake, "renewed", "id,month\n1,1\n2,2\n", "id,month\n3,1\n4,2\n")
    where = {"kind": "snapshot", "time": date(2025, 1, 3), "partition": {"month": "1"}}
    lake.layout.upload(("t.csv", b"id\n5\n"), table="renewed", **where, **CRM)
    assert columns(lake, lake.compact(table, key="id")) == {"id": [2, 5, 4], "month": [2, 1, 2]}


def test_the_next_compaction_records_the_lineage_that_one_cut_short_lacks(lake, monkeypatch):
    table = loaded(lake, "cut", "id,mail\n1,x@a.org\n", "id,mail\n2,y@a.org\n")
    lake.tags.add(f"{table}/snapshot-20250101T000000Z.csv#mail", "pii")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("kglake.features.zones.provenance.record_run", lambda *_: 1 / 0)
        lake.compact(table, key="id")
    (snapshot,) = (each.path for each in lake.layout.files(table))
    assert "would be recorded" in lake.compact(table, key="id", dry_run=True).warnings[0]
    assert lake.show(f"{snapshot}#mail").effective_tags == ()
    assert lake.compact(table, key="id").run == lake.show(snapshot).made_by_run
    assert (lake.show(f"{snapshot}#mail").effective_tags, len(lake.show(snapshot).made_from)) == (("pii",), 2)
    assert lake.compact(table, key="id").run is None


def test_a_scanned_table_has_the_rows_of_its_files_in_force_and_the_fields_of_all(tmp_path):
    lake = Lake.open(tmp_path / "home")
    files, table = Folder(tmp_path / "dms"), "dms/hr/staff"
    files.write("hr/staff/LOAD00000001.csv", "id,name\n1,Ada\n2,Bo\n")
    files.write("hr/staff/2025/01/02/20250102-093000123.csv", "Op,id,name\nD,1,Ada\nI,3,Cy\n")
    lake.ingest(files.path)
    lake.tags.add(f"{table}#Op", "marker")
    assert lake.show(table).row_count == 4
    lake.compact(table, key="id", delete_column="Op")
    files.write("hr/staff/2025/01/02/20250102-103000123.csv", "id,name\n4,Di\n")
    lake.ingest(files.path)
    assert lake.show(table).row_count == 3
    assert (lake.show(f"{table}#Op").tags, lake.layout.check(table)) == (("marker",), ())
    assert rows(lake, table, "Op", "id") == [(None, 2), (None, 3), (None, 4)]


def write_stock(files):
    files.write("raw/stock/snapshots/2025-01-01/region=eu/part-0.csv", "id,units\n01,5\n")
    files.write("raw/stock/snapshots/2025-01-01/region=us/part-0.parquet", as_parquet(id=["01"], units=[6]))
    files.write("raw/stock/increments/2025-01-02/region=us/part-0.csv", "id,units\n01,7\n")


STOCK, NEW = (
    {"id": ["01", "01"], "units": [5, 7], "region": ["eu", "us"]},
    "raw/stock/snapshot-20250102T000000Z.parquet",
)


def test_a_scanned_folder_gets_its_snapshot_and_keeps_its_tags(lake, tmp_path):
    write_stock(files := Folder(tmp_path / "files"))
    lake.ingest(files.path, exclude="*Z.parquet")
    lake.tags.add("files/raw/stock#units", "secret")
    files.write(NEW, "mine")
    with pytest.raises(ConflictError, match="is there already"):
        lake.compact("files/raw/stock", key=["id", "region"])
    assert (files.path / NEW).read_text() == "mine"
    files.remove(NEW)
    lake.ingest(files.path, reset_options=True)
    files.write("raw/stock/increments/2025-01-03.csv", "id,region,units\n02,eu,1\n")
    with pytest.raises(ConflictError, match="since the last scan"):
        lake.compact("files/raw/stock", key=["id", "region"])
    lake.ingest(files.path)
    assert lake.compact("files/raw/stock", key=["id", "region"], as_of=date(2025, 1, 2)).updated == 1
    again = run(lake.home, "compact", "files/raw/stock", "--key", "id", "--as-of", "2025-01-02")
    assert "Nothing to merge" in again.stdout
    assert parquet.read_table(files.path / NEW).to_pydict() == STOCK
    assert [each.kind for each in lake.layout.files("files/raw/stock")] == ["snapshot", "increment"]
    assert (len(lake.show(f"files/{NEW}").made_from), lake.show("files/raw/stock#units").tags) == (3, ("secret",))


def test_a_bucket_gets_its_snapshot(lake, bucket):
    write_stock(bucket)
    before = bucket.names()
    lake.ingest(bucket.url)
    done = lake.compact(lake.layout.tables(zone="raw", source="bucket")[0].path, key=["id", "region"])
    assert (done.snapshot, bucket.names()) == (f"{bucket.name}/{NEW}", sorted([*before, NEW]))
    assert parquet.read_table(io.BytesIO(bucket.system.cat_file(done.snapshot))).to_pydict() == STOCK
    assert lake.show(done.snapshot).made_by_run == done.run
