"""A cataloged table's rows come typed as its scan typed them."""

import gzip
import io
import shutil
from contextlib import contextmanager
from datetime import UTC, date, datetime

import fastavro
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from kglake import ConflictError, Lake, ReadOptions, RefusedError
from kglake.features.uploads.rows import rows_of
from kglake.kernel.operation import Caller, Session
from kglake.kernel.service import Service
from kglake.model.refs import resolve
from kglake.settings import Settings
from tests.harness import Folder

TYPED = [{"id": 1, "day": date(2024, 3, 1), "at": datetime(2024, 3, 1, 9, tzinfo=UTC), "box": {"w": 1.5}}]
GERMAN = (
    "Umsatz 2024\n\nid;betrag;tag;land;id\n1;1.234,50;31.01.2024;NA;7\n2;k.A.;01.02.2024;DE;8\n3;2,5;3. März 2024;;9\n"
)


def written(write):
    write(output := io.BytesIO())
    return output.getvalue()


@contextmanager
def session_of(home, *readable):
    service = Service(home, Settings(), readable)
    try:
        yield Session.open(service, Caller("ada"), "user")
    finally:
        service.close()


def rows(session, table, *names):
    with session.read() as view:
        terms = [resolve(view, ref) for ref in (table, *(f"{table}#{name}" for name in names))]
    return list(rows_of(session, terms[0], terms[1:]))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("rows") / "lake")
    folder.write("de.csv.gz", gzip.compress(GERMAN.encode("cp1252")))
    folder.write("us.csv", 'at,ok,n\n01/02/24 1:05 PM,TRUE,"(1,200)"\n03/04/24 12:00 AM,false,-99\n')
    folder.write("changing.csv", "a,b\n1,x\n")
    folder.write(
        "orders.json", '{"data": [{"id": 1, "lines": [{"n": 2}, {"n": 3}], "s": " "}, {"id": 2, "lines": []}]}'
    )
    folder.write("sales/year=2023/part-0.jsonl", '{"n": 1}\n')
    folder.write("sales/year=__HIVE_DEFAULT_PARTITION__/part-0.jsonl", '{"n": 2.5}\n')
    table = pa.Table.from_pylist(TYPED)
    folder.write("t.parquet", written(lambda output: parquet.write_table(table, output)))
    folder.write("t.orc", written(lambda output: orc.write_table(table, output)))
    types = {
        "id": "long",
        "day": {"type": "int", "logicalType": "date"},
        "at": {"type": "long", "logicalType": "timestamp-millis"},
        "box": {"type": "record", "name": "b", "fields": [{"name": "w", "type": "double"}]},
    }
    schema = {"type": "record", "name": "r", "fields": [{"name": key, "type": kind} for key, kind in types.items()]}
    folder.write("t.avro", written(lambda output: fastavro.writer(output, schema, TYPED)))
    book = openpyxl.Workbook()
    for sheet, number in ((book.active, 1), (book.create_sheet("Two"), 2.5)):
        sheet.append(["name", "n"])
        sheet.append(["a", number])
    folder.write("book.xlsx", written(book.save))
    with Lake.open(folder.path.parent / "home", actor="ada") as lake:
        lake.ingest(folder.path, options=[ReadOptions(match="us.csv", date_order="mdy", null_values=("-99",))])
        lake.files.upload(("kept.csv", b"n\n1\nNULL\n"))
    return folder


@pytest.fixture
def session(files):
    with session_of(files.path.parent / "home") as opened:
        yield opened


def test_text_is_read_by_the_conventions_and_options_of_its_scan(session):
    assert rows(session, "lake/de.csv.gz", "betrag", "tag", "land") == [
        (1234.5, date(2024, 1, 31), "NA"),
        (None, date(2024, 2, 1), "DE"),
        (2.5, date(2024, 3, 3), None),
    ]
    assert rows(session, "lake/us.csv", "at", "ok", "n") == [
        (datetime(2024, 1, 2, 13, 5), True, -1200),
        (datetime(2024, 3, 4), False, None),
    ]


@pytest.mark.parametrize("name", ["t.parquet", "t.orc", "t.avro"])
def test_declared_types_and_nested_fields_are_kept(session, name):
    assert rows(session, f"lake/{name}", "id", "day", "at", "box.w") == [(1, TYPED[0]["day"], TYPED[0]["at"], 1.5)]


def test_arrays_sheets_partitions_and_managed_files_give_rows(session):
    assert rows(session, "lake/orders.json", "id", "lines.n", "s") == [(1, 2, " "), (1, 3, " "), (2, None, None)]
    assert rows(session, "lake/book.xlsx/Two", "n", "name") == [(2.5, "a")]
    assert rows(session, "lake/sales", "year", "n") == [(2023, 1.0), (None, 2.5)]
    assert rows(session, "@ada/kept.csv", "n") == [(1,), (None,)]


def test_new_rows_are_read_and_new_columns_ask_for_a_scan(session, files):
    files.write("changing.csv", "b,a\nx,1\ny,2\n")
    assert rows(session, "lake/changing.csv", "a") == [(1,), (2,)]
    for content, fault in [("a,c\n1,x\n", "'b' is gone; 'c' is new"), ("a,b\n1.5,x\n", "'a' is now number")]:
        files.write("changing.csv", content)
        with pytest.raises(ConflictError, match=f"{fault}.*Scan it again"):
            rows(session, "lake/changing.csv", "a")


def test_a_server_reads_only_allowed_or_offered_locations(files):
    with (
        session_of(files.path.parent / "home", files.path / "sales") as session,
        session.service.serve("http://127.0.0.1:1"),
    ):
        assert len(rows(session, "lake/sales", "n")) == 2
        assert rows(session, "lake/us.csv", "n")
        shutil.rmtree(session.tenant.home.cache / "offered")
        with pytest.raises(RefusedError, match="--allow-location"):
            rows(session, "lake/us.csv", "n")
