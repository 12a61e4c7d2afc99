"""JSON, Parquet, ORC, Avro and xlsx, whole and damaged."""

import gzip
import hashlib
import io
import json
import tracemalloc
from datetime import date, datetime
from decimal import Decimal

import fastavro
import openpyxl
import pyarrow as pa
import pytest
import zstandard
from pyarrow import orc, parquet

from kglake.sources.files.readers.xlsx_stream import streamed_sheets

RECORDS = [
    {"id": 1, "address": {"zip": "01"}, "address.zip": 0.5, "items": [{"n": 1}, {"n": None}]},
    {"id": 2, "address": {"zip": None}, "address.zip": 0.5, "items": [{"n": 3}]},
    {"id": 3, "address": None, "address.zip": None, "items": None},
]
FIELDS = [
    ("id", "integer", 0, 3),
    ("address", "object", 1, None),
    ("address>zip", "string", 1, 1),
    ("address.zip", "number", 1, 1),
    ("items", "array", 1, None),
    ("items>n", "integer", 1, 2),
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": ["null", v]} for k, v in fields.items()]}


SCHEMA = record(
    "r",
    id="long",
    address=record("a", zip="string"),
    **{"address.zip": "double"},
    items={"type": "array", "items": record("i", n="int")},
)


def arrow_bytes(module, table, **options):
    data = io.BytesIO()
    module.write_table(table, data, **options)
    return data.getvalue()


def avro_bytes(schema, records, codec="null"):
    data = io.BytesIO()
    fastavro.writer(data, schema, records, codec)
    return data.getvalue()


def book_bytes(book):
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


FILES = {
    "array.json": json.dumps(RECORDS, indent=2),
    "utf16.json": json.dumps(RECORDS).encode("utf-16"),
    "wrapped.json": json.dumps({"count": 3, "tags": ["a"], "data": RECORDS}),
    "wrapped-twice.json": json.dumps({"response": {"docs": RECORDS}}),
    "lines.json": LINES,
    "lines.jsonl": LINES + "\n",
    "array.jsonl": json.dumps(RECORDS),
    "lines.ndjson.gz": gzip.compress(LINES.replace("\n", "\r\n").rstrip().encode()),
    "t.parquet": arrow_bytes(parquet, pa.Table.from_pylist(RECORDS), row_group_size=2),
    "parquet-without-extension": arrow_bytes(parquet, pa.Table.from_pylist(RECORDS)),
    "t.orc": arrow_bytes(orc, pa.Table.from_pylist(RECORDS)),
    "orc-without-extension": arrow_bytes(orc, pa.Table.from_pylist(RECORDS)),
    **{f"{codec}.avro": avro_bytes(SCHEMA, RECORDS, codec) for codec in ["null", "deflate", "snappy", "zstandard"]},
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_nested_fields(read, facts, name):
    file = read(FILES[name], name)
    assert (facts(file), file.warnings) == ((3, FIELDS), ())


@pytest.mark.parametrize("name", ["array.json", "t.parquet", "t.orc", "deflate.avro"])
def test_a_cut_file_has_its_error_and_its_checksum(read, name):
    data = FILES[name][:-30]
    data = data.encode() if isinstance(data, str) else data
    file = read(data, name)
    assert (file.tables, file.sha256) == ((), hashlib.sha256(data).hexdigest())
    assert file.error


def test_json_types_are_kept_and_dates_are_found(read, facts):
    text = '[{"a": "12", "b": "2024-01-31", "c": true, "d": NaN, "e": 1, "\\ud800": 9007199254740993}, {"e": "x"}]'
    file = read(text, "t.json")
    assert facts(file)[1] == [
        ("a", "string", 1, 1), ("b", "date", 1, 1), ("c", "boolean", 1, 1), ("d", "number", 1, 1),
        ("e", "string", 0, 2), ("\\ud800", "integer", 1, 1),
    ]  # fmt: skip
    assert file.warnings == ("'e': values of type integer and string are mixed; typed as string",)


def test_a_single_object_is_one_row(read, facts):
    assert facts(read('{"a": 1, "b": [1, 2]}', "t.json")) == (1, [("a", "integer", 0, 1), ("b", "array", 0, None)])


@pytest.mark.parametrize(
    "value",
    [
        {"a": {"0": 1, "1": 2}, "b": {"0": "x", "1": None}},
        {"a": [1, 2], "b": ["x", None]},
        {"columns": ["a", "b"], "index": [0, 1], "data": [[1, "x"], [2, None]]},
        [{"page": 1}, [{"a": 1, "b": "x"}, {"a": 2}]],
    ],
)
def test_a_table_in_another_json_shape_gives_the_same_fields(read, facts, value):
    file = read(json.dumps(value), "t.json")
    assert (facts(file), file.warnings) == ((2, [("a", "integer", 0, 2), ("b", "string", 1, 1)]), ())


def test_records_under_identifiers_are_rows(read, facts):
    text = json.dumps({f"id{i}": {"n": i % 2} for i in range(6000)})
    assert facts(read(text, "t.json")) == (6000, [("key", "string", 0, 6000), ("n", "integer", 0, 2)])


@pytest.mark.parametrize("length", [1, 3 << 20])
def test_among_several_arrays_the_one_named_as_data_is_described(read, facts, length):
    text = json.dumps({"result": {"fields": [{"id": "x" * length}] * 4, "records": [{"n": 1}, {"n": 2}]}})
    file = read(text, "t.json")
    assert facts(file) == (2, [("n", "integer", 0, 2)])
    assert file.warnings == ("the file holds 2 arrays of records, and only 'records' is described",)


def test_a_wrapper_too_long_to_hold_is_streamed(read, facts):
    text = json.dumps({"meta": {"v": 1}, "data": [{"n": i, "text": "x" * 3000} for i in range(4000)], "end": True})
    assert facts(read(text, "t.json")) == (4000, [("n", "integer", 0, 4000), ("text", "string", 0, 1)])


def test_a_json_error_names_line_and_column(read):
    assert read('[\n{"a": 1},\n{"a": }\n]', "t.json").error == "invalid JSON at line 3, column 7: expecting value"


def test_a_bad_json_line_is_reported_and_the_rest_count(read):
    file = read('{"a": 1}\n{"a": \n{"a": 3}\n', "t.jsonl")
    assert file.tables[0].row_count == 2
    assert "line 2" in file.warnings[0]


def test_parquet_types_are_mapped(read, facts):
    columns = {
        "date": pa.array([date(2024, 1, 1), None]),
        "datetime": pa.array([datetime(2024, 1, 1), None], pa.timestamp("ms", "UTC")),
        "time": pa.array([1, None], pa.time32("s")),
        "duration": pa.array([1, None], pa.duration("s")),
        "number": pa.array([Decimal("1.5"), None]),
        "binary": pa.array([b"ab", None], pa.binary(2)),
        "string": pa.array(["NA", None]).dictionary_encode(),
        "boolean": pa.array([True, None]),
        "integer": pa.array([2**64 - 1, None], pa.uint64()),
    }
    table = pa.table({"map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())), **columns})
    assert facts(read(arrow_bytes(parquet, table), "t.parquet"))[1] == [
        ("map", "map", 1, None),
        *((name, name, 1, 1) for name in columns),
    ]


def test_repeated_parquet_names_stay_apart(read, facts):
    table = pa.table([[1, 2], ["x", "x"]], names=["a", "a"])
    assert facts(read(arrow_bytes(parquet, table), "t.parquet"))[1] == [("a", "integer", 0, 2), ("a", "string", 0, 1)]


def test_an_orc_name_with_a_dot_is_not_taken_for_a_member(read, facts):
    table = pa.table({"a.b": [1, 2], "a": [{"b": "x"}, None]})
    assert facts(read(arrow_bytes(orc, table), "t.orc"))[1] == [
        ("a.b", "integer", 0, 2), ("a", "object", 1, None), ("a>b", "string", 0, 1),
    ]  # fmt: skip


def test_formulas_without_a_saved_result_are_reported(read):
    book = openpyxl.Workbook()
    for row in [["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]:
        book.active.append(row)
    [warning] = read(book_bytes(book), "t.xlsx").warnings
    assert "2 formula(s) have no saved result" in warning


def test_an_open_date_order_is_one_warning_for_all_sheets(read):
    book = openpyxl.Workbook()
    for name in "AB":
        sheet = book.create_sheet(name)
        sheet["A1"], sheet["A2"] = "day", "01/02/2024"
    [warning] = read(book_bytes(book), "t.xlsx").warnings
    assert warning.startswith("sheet 'A': 'day': dates like")
    assert warning.endswith("(also in sheet 'B')")


def test_a_worksheet_keeps_no_memory_for_the_rows_that_were_read():
    book = openpyxl.Workbook()
    for number in range(1, 5001):
        book.active.append([number])
        book.active.row_dimensions[number].height = 20
    sheets = streamed_sheets(io.BytesIO(book_bytes(book)))
    rows = next(sheets).rows
    tracemalloc.start()
    try:
        assert sum(int(row[0]) for row in rows) == 12_502_500
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_avro_times_beyond_the_calendar_are_read(read, facts):
    schema = record("r", until={"type": "long", "logicalType": "timestamp-millis"})
    data = avro_bytes(schema, [{"until": 0}, {"until": 2**63 - 1}])
    assert facts(read(data, "t.avro")) == (2, [("until", "datetime", 0, 2)])


def test_avro_logical_and_recursive_types(read, facts):
    schema = record("node", day={"type": "int", "logicalType": "date"}, next="node", m={"type": "map", "values": "int"})
    data = avro_bytes(
        schema, [{"day": date(2024, 1, 1), "next": {"day": None, "next": None, "m": None}, "m": {"k": 1}}]
    )
    assert facts(read(data, "t.avro"))[1] == [("day", "date", 0, 1), ("next", "object", 0, None), ("m", "map", 0, None)]


def test_each_worksheet_is_a_table_without_its_title_and_footer(read, facts):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Sales")
    rows = [[None, 501 + i, 1.125 * i, date(2024, 1, i), i > 1 or None] for i in (1, 2, 3)]
    for row in [[None, "Sales"], [], [None, "zip", "amount", "day", "paid"], *rows, [], [None, "Source: us"]]:
        sheet.append(row)
    for cell in sheet["B"]:
        cell.number_format = "00000"
    book.create_sheet("Other").append(["name"])
    file = read(book_bytes(book), "t.xlsx")
    assert ([table.sheet for table in file.tables], file.warnings) == (["Sales", "Other"], ())
    assert facts(file.tables[0]) == (
        3,
        [("zip", "string", 0, 3), ("amount", "number", 0, 3), ("day", "date", 0, 3), ("paid", "boolean", 1, 1)],
    )


@pytest.mark.parametrize(
    ("name", "content", "media_type"),
    [
        ("a.png", b"\x89PNG", "image/png"),
        ("a.tar.gz", gzip.compress(b"x", mtime=0), "application/gzip"),
        ("A", b"", None),
    ],
)
def test_any_other_file_has_no_fields(read, name, content, media_type):
    file = read(content, name)
    assert (file.media_type, file.tables, file.error) == (media_type or "application/octet-stream", (), None)


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("keys.json", lambda: json.dumps({f"id{i}": i for i in range(6000)}), "5,000 different keys"),
        ("deep.json", lambda: '{"a":' * 40 + "1" + "}" * 40, "nested more than 32"),
        ("deeper.json", lambda: "[" * 20_000, "nested more than 32"),
        ("long.jsonl", lambda: '{"a": "' + "x" * (10 << 20), "longer than 8,388,608"),
        ("long.csv", lambda: "a,b\n1," + "x" * (5 << 20), "longer than 4,194,304"),
        ("wide.csv", lambda: "a," * 30_000, "20,000 fields"),
        ("bomb.csv.zst", lambda: zstandard.compress((b"a" * 999 + b"\n") * 50_000), "750 times"),
        ("binary.csv", lambda: bytes(range(256)) * 9, "binary data"),
        ("page.csv", lambda: "<!DOCTYPE html><p>Not found, sorry", "HTML"),
        ("t.xlsx", lambda: "a,b", "not a readable xlsx file"),
    ],
)
def test_a_file_beyond_a_limit_or_of_the_wrong_kind_says_so(read, name, make, message):
    assert message in read(make(), name).error
