"""`lake.read` gives the rows and columns that the catalog reports, in every format."""

import gzip
import json
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import fastavro
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import feather, orc, parquet

from kglake import ConflictError, InvalidInputError, Lake, NotFoundError, RefusedError
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.text_columns import ARROW_TYPES
from kglake.sources.files.values import Part, Rows
from tests.harness import Folder

PEOPLE = pa.table({"id": [1, 2], "email": ["a@example.org", None], "home": [{"zip": "01"}, None]})
GERMAN = "Umsatz 2024\n\nStadt;Tag;Betrag;Aktiv\n"
GERMAN += " Köln ;03.02.2024;1.234,5;WAHR\n;;;\nGraz;28.02.2024;k.A.;FALSCH\nQuelle: Amt\n"


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    files = Folder(tmp_path_factory.mktemp("rows"))
    files.write("de.csv.gz", gzip.compress(GERMAN.encode("windows-1252")))
    files.write("twice.csv", "a,a,b\n1,x,007\n2,y,008\n")
    files.write("times.csv", "at,clock,big\n2024-01-01T01:00:00+01:00,10:30,18446744073709551615\n,11:00,1\n")
    files.write("people.jsonl", "\n".join(map(json.dumps, PEOPLE.to_pylist())))
    parquet.write_table(PEOPLE, files.path / "people.parquet")
    orc.write_table(PEOPLE, files.path / "people.orc")
    feather.write_feather(PEOPLE, files.path / "people.arrow")
    first = '<row id="1"><email>a@example.org</email><home><zip>01</zip></home></row>'
    files.write("people.xml", f'<people>{first}<row id="2"/></people>')
    home = {"type": "record", "name": "home", "fields": [{"name": "zip", "type": "string"}]}
    kinds = {"id": "long", "email": ["null", "string"], "home": ["null", home]}
    schema = {"type": "record", "name": "r", "fields": [{"name": n, "type": t} for n, t in kinds.items()]}
    with (files.path / "people.avro").open("wb") as file:
        fastavro.writer(file, schema, PEOPLE.to_pylist())
    book = openpyxl.Workbook()
    for sheet, rows in (
        (book.active, [["id", "n"], [1, 2.5]]),
        (book.create_sheet("days"), [["day"], [date(2024, 1, 2)]]),
    ):
        for row in rows:
            sheet.append(row)
    book.save(files.path / "book.xlsx")
    files.write("sales/year=2023/month=01/part-0.csv", "id,day\n1,1/2/2023\n2,01-03-2023\n")
    files.write("sales/year=2024/month=02/part-0.csv", "day,id,note\n02/28/2024,3,new\n")
    files.write("stock/full-20240101.csv", "id,n\n1,1\n")
    files.write("stock/delta-20240103.csv", "id,n\n3,3.5\n")
    parquet.write_table(pa.table({"id": [2], "n": [2]}), files.path / "stock/full-20240102.parquet")
    with duckdb.connect(files.path / "d.duckdb") as database:
        database.from_arrow(PEOPLE).create("people")
    with zipfile.ZipFile(files.path / "z.zip", "w") as archive:
        for name in ("people.parquet", "de.csv.gz"):
            archive.write(files.path / name, name)
    with Lake.temporary() as opened:
        opened.ingest(files.path, name="lake")
        opened.tags.add("lake/people.parquet#email", "email")
        opened.tags.add("lake/people.parquet#home.zip", "address")
        for tag in ("email", "address"):
            opened.tags.nest(tag, "pii")
        yield opened


def test_each_format_gives_its_values_in_their_types(lake):
    for form in ("jsonl", "parquet", "orc", "avro", "arrow", "xml"):
        assert lake.read(f"lake/people.{form}").to_pylist() == PEOPLE.to_pylist(), form
        assert lake.read(f"lake/people.{form}", columns=["HOME", "id"], limit=1).to_pylist() == [
            {"home": {"zip": "01"}, "id": 1}
        ]
        assert lake.read(f"lake/people.{form}", limit=0).column_names == PEOPLE.column_names
    assert lake.read("lake/de.csv.gz").to_pydict() == {
        "Stadt": ["Köln", "Graz"], "Tag": [date(2024, 2, 3), date(2024, 2, 28)], "Betrag": [1234.5, None],
        "Aktiv": [True, False],
    }  # fmt: skip
    assert lake.read("lake/z.zip/de.csv.gz") == lake.read("lake/de.csv.gz")
    for ref in ("lake/d.duckdb/people", "lake/z.zip/people.parquet"):
        assert lake.read(ref).to_pylist() == PEOPLE.to_pylist()
    assert lake.read("lake/de.csv.gz", columns="Betrag", limit=1).to_pydict() == {"Betrag": [1234.5]}
    assert lake.read("lake/times.csv").to_pylist()[0] == {
        "at": datetime(2024, 1, 1, tzinfo=UTC), "clock": time(10, 30), "big": Decimal(2**64 - 1),
    }  # fmt: skip
    assert lake.read("lake/book.xlsx/days").to_pylist() == [{"day": date(2024, 1, 2)}]
    assert [each.to_pylist() for each in lake.read("lake/twice.csv").columns] == [[1, 2], ["x", "y"], ["007", "008"]]
    assert lake.read("lake/twice.csv", columns=["@2"]).to_pydict() == {"a": ["x", "y"]}
    assert lake.read("lake/stock").to_pydict() == {"id": [2, 3], "n": [2, 3.5]}


def test_a_partition_is_read_as_its_whole_table_reads_it(lake):
    whole = lake.read("lake/sales")
    assert whole.column_names == [each.name for each in lake.show("lake/sales").fields]
    assert whole["day"].to_pylist() == [date(2023, 1, 2), date(2023, 1, 3), date(2024, 2, 28)]
    for partition in ({"year": 2023}, {"year": ["2023", 1999], "month": 1}, {"month": "01"}):
        assert lake.read("lake/sales", partition=partition) == whole[:2]
    assert lake.read("lake/sales/year=2023") == whole[:2]
    assert lake.read("lake/sales", limit=1) == whole[:1]
    assert lake.read("lake/sales/year=2024/month=02/part-0.csv") == whole[2:]
    assert lake.read("lake/sales", partition={"year": 1999}, columns=["id", "year"]) == whole.select(["id", "year"])[:0]


@pytest.mark.parametrize(
    ("ref", "options", "message"),
    [
        ("lake/book.xlsx", {}, "is not a table"),
        ("lake/twice.csv#b", {}, "is not a table"),
        ("lake/twice.csv", {"columns": ["a"]}, "Say which: @1, @2"),
        ("lake/twice.csv", {"columns": ["c"]}, "no column 'c'"),
        ("lake/twice.csv", {"limit": -1}, "0 or more"),
        ("lake/twice.csv", {"mask": "pi"}, "no tag 'pi'"),
        ("lake/sales", {"partition": {"id": 1}}, "Its keys are: year, month"),
    ],
)
def test_a_mistake_is_named(lake, ref, options, message):
    with pytest.raises((InvalidInputError, NotFoundError), match=message):
        lake.read(ref, **options)


def test_a_run_records_what_was_read_and_masked(lake):
    masked = lake.read("lake/people.parquet", mask="pii")
    assert masked.to_pylist() == [{"id": n, "email": None, "home": None} for n in (1, 2)]
    assert masked.schema == PEOPLE.schema and not lake.runs.ls()
    with lake.run("export", id="one") as run, ThreadPoolExecutor() as pool:
        assert lake.read("lake/people.parquet", columns=["id", "email"], mask="pii") == masked.select([0, 1])
        pool.submit(lake.read, "lake/twice.csv").result()
        run.write("s3://out/people", run.fields("lake/people.parquet"))
    assert [each.id for each in lake.runs.ls("lake/twice.csv")] == ["one"]
    assert lake.show("s3://out/people#email").properties == {"anonymized": True}
    assert "s3://out/people#id" in [each.ref for each in lake.impact("lake/people.parquet#id")]
    assert not lake.impact("lake/people.parquet#home")


def test_a_changed_file_is_read_as_it_is_now_but_not_masked_by_an_old_scan(tmp_path):
    (file := tmp_path / "t.csv").write_text("id,mail\n1,a@example.org\n")
    with Lake.temporary() as lake:
        lake.ingest(file)
        lake.tags.add("t.csv#mail", "pii")
        lake.rename("t.csv#mail", "email")
        file.write_text("mail;id\nb@example.org;1,5\nc@example.org;2\n")
        assert lake.read("t.csv", mask="pii").to_pydict() == {"email": [None, None], "id": [1.5, 2]}
        file.write_text("id,contact\n1,a@example.org\n")
        with pytest.raises(ConflictError, match="'contact' is new"):
            lake.read("t.csv", mask="pii")
        with pytest.warns(UserWarning, match="'mail' is gone"):
            assert lake.read("t.csv").column_names == ["id", "contact"]
        file.unlink()
        with pytest.raises(ConflictError, match="is gone"):
            lake.read("t.csv")
        lake.update(
            "DELETE { ?t dcat:downloadURL ?u } INSERT { ?t dcat:downloadURL <file:///x.csv> } "
            "WHERE { ?t dcat:downloadURL ?u }"
        )
        with pytest.raises(RefusedError, match="not from a scan"):
            lake.read("t.csv")


def test_delta_and_iceberg_give_their_present_rows_under_their_present_names(tmp_path):
    from deltalake import DeltaTable, write_deltalake
    from pyiceberg.catalog.sql import SqlCatalog

    rows = PEOPLE.append_column("day", pa.array([date(2024, 1, 1), date(2024, 1, 2)]))
    write_deltalake(tmp_path / "w/delta", rows, partition_by=["day"])
    write_deltalake(tmp_path / "w/delta", rows.set_column(0, "id", [[3, 4]]), mode="append")
    DeltaTable(tmp_path / "w/delta").delete("id = 1")
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=(tmp_path / "w").as_uri())
    catalog.create_namespace("n")
    table = catalog.create_table("n.ice", rows.schema)
    with table.update_spec() as spec:
        spec.add_identity("day")
    table.append(rows)
    with table.update_schema() as schema:
        schema.rename_column("email", "mail").rename_column("home.zip", "code")
    with Lake.temporary() as lake:
        lake.ingest(tmp_path / "w")
        assert sorted(lake.read("w/delta")["id"].to_pylist()) == [2, 3, 4]
        assert lake.read("w/delta", partition={"day": "2024-01-01"}).to_pylist() == [rows.to_pylist()[0] | {"id": 3}]
        (ref,) = [each.path for each in lake.ls(recursive=True) if each.path.endswith("/ice")]
        assert lake.read(ref).sort_by("id").to_pylist() == table.scan().to_arrow().sort_by("id").to_pylist()
        assert lake.read(ref, partition={"day": date(2024, 1, 1)})["home"].to_pylist() == [{"code": "01"}]
    with Lake.temporary() as lake:
        lake.ingest(url := f"iceberg+sqlite:///{tmp_path}/c.db", name="c")
        table.delete("id == 1")
        assert sorted(lake.read("c/n/ice")["id"].to_pylist()) == [1, 2]  # the version that the catalog named then
        lake.ingest(url)
        assert lake.read("c/n/ice").to_pylist() == table.scan().to_arrow().to_pylist()


def test_an_upload_is_read_through_the_server_by_those_who_may(team):
    path = team.ann.files.upload(("t.csv", b"id;n\n1;2,5\n"))[0].path
    assert team.ann.read(path).to_pylist() == [{"id": 1, "n": 2.5}]
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (ok boolean, day date); INSERT INTO t VALUES (1, '2024-01-02')")
        team.ann.files.upload(("d.sqlite", database.serialize()))
    assert team.ann.read("@ann/d.sqlite/t").to_pylist() == [{"ok": True, "day": date(2024, 1, 2)}]
    with pytest.raises(NotFoundError):
        team.bob.read(path)


def test_real_tables_have_the_catalogs_rows_and_the_values_of_the_plain_reader(shared_data, tmp_path):
    """`benchmarks/contracts.py lake` does this for all of them."""
    files = sorted((shared_data / "lake").rglob("*.csv"), key=lambda each: each.stat().st_size)[:700:14]
    for at, file in enumerate(files):
        (tmp_path / f"t{chr(97 + at // 26)}{chr(97 + at % 26)}.csv").write_bytes(file.read_bytes())
    with Lake.temporary() as lake:
        lake.ingest(tmp_path, name="lake")
        for entry in lake.ls("lake"):
            table, fields = lake.read(entry.path), lake.show(entry.path).fields
            assert (len(table), table.column_names) == (entry.row_count, [each.name for each in fields])
            assert [each.null_count for each in table.columns] == [each.null_count for each in fields]
            assert table.schema.types == [ARROW_TYPES.get(each.data_type, pa.string()) for each in fields]
            name = entry.path.partition("/")[2]
            plain = Rows.of_file(Part(name, (tmp_path / name).read_bytes(), ReadOptions()), None)
            names = [each.name for each in plain.fields]
            paths = [((each, names[:at].count(each)),) for at, each in enumerate(names)]
            assert list(zip(*(each.to_pylist() for each in table.columns), strict=True)) == list(plain.values(paths))


def test_objects_are_read_and_checked_with_the_callers_credentials(bucket):
    def write(name, table):
        parquet.write_table(table, content := pa.BufferOutputStream())
        bucket.write(name, content.getvalue().to_pybytes())

    write("people/day=1/part-0.parquet", PEOPLE)
    bucket.write("de.csv", GERMAN.encode())
    with Lake.temporary() as lake:
        lake.ingest(bucket.url, name="s3")
        assert lake.read("s3/people", columns=["id", "day"]).to_pydict() == {"id": [1, 2], "day": [1, 1]}
        assert lake.read("s3/de.csv")["Betrag"].to_pylist() == [1234.5, None]
        lake.contracts.set("s3", lake.contracts.draft("s3"))
        assert lake.contracts.check()[0].status == "passed"
        write("people/day=2/part-0.parquet", PEOPLE.drop_columns("id"))
        assert [it.name for it in lake.contracts.check()[0].results if it.status != "passed"] == ["id has no nulls"]
