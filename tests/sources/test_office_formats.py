"""Workbooks, XML, ZIP archives and Arrow files: what they hold, their limits, and their life in a catalog."""

import gzip
import io
import json
import random
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from kglake.io import compression
from kglake.sources.files import limits
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.readers import json_cursor, workbook, xlsx_stream
from kglake.sources.files.values import Part, Rows
from tests.sources.office_files import FACTS, ROWS, WRITERS, Code, arrow, csv, ods, written, xls, xlsx, xml, zipped


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_table_and_the_same_rows(read, facts, name):
    file = read(content := WRITERS[name](ROWS), name)
    assert (facts(file), file.warnings) == (FACTS, ())
    assert file.tables[0].fields[1].suggested_tags == ("email",)
    rows = Rows.of_file(Part(name, content, ReadOptions()), file.tables[0].sheet)
    assert list(map(list, rows.values([((name, 0),) for name in ROWS[0]]))) == ROWS[1:]


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_is_an_error_that_quotes_nothing(read, name):
    content = WRITERS[name](ROWS)
    file = read(content[: len(content) // 2], name)
    assert file.error and "example" not in file.error and not file.tables


@pytest.mark.parametrize(
    ("name", "save"),
    [("t.xls", xlsx), ("t.xls", csv), ("t.xlsx", xls), ("t.csv", xls), ("t", arrow), ("T.XML", xml)],
)
def test_the_content_counts_when_the_name_misleads(read, facts, name, save):
    assert facts(read(save(ROWS), name)) == FACTS


@pytest.mark.parametrize("name", ["t.xls", "t.xlsb", "t.ods"])
def test_a_code_keeps_the_zeros_that_its_format_shows(name):
    content = WRITERS[name]([[None], [None, "n", "zip"], [None, 7, Code(2134)], [None, 8, Code(90210)]])
    rows = Rows.of_file(Part(name, content, ReadOptions()), "Sheet")
    assert list(rows.values([(("n", 0),), (("zip", 0),)])) == [(7, "02134"), (8, "90210")]


@pytest.mark.filterwarnings("ignore")
def test_the_first_version_of_feather_is_read(read, facts):
    content = written(lambda output: feather.write_feather(pa.table({"n": [1, 2]}), output, version=1))
    assert facts(read(content, "t.feather")) == (2, [("n", "integer", 0, 2)])


def test_an_arrow_file_with_offsets_beyond_its_data_is_refused(read):
    table = pa.table({"s": ["a" * 77, "b"]})
    content = written(lambda output: feather.write_feather(table, output, compression="uncompressed"))
    assert "not a readable" in read(content.replace(b"\0\0\0\0M\0\0\0N", b"\0\0\0\0M\0\0\x7fN"), "t.arrow").error


def test_calamine_gives_the_cells_that_the_row_by_row_reader_gives(monkeypatch):
    rng, book = random.Random(0), openpyxl.Workbook()
    cells = [
        *(None, None, "a & <b>", "two\nlines", "Zoë", "007", "#DIV/0!", True, False),
        *(0, -7, 4111111111111110, 1.125, -999.125, 1000.125, 0.125, 1e-7, 2.0),
        *(date(2024, 2, 29), datetime(2024, 1, 2, 3, 4, 5), datetime(2024, 1, 2), time(9, 30), timedelta(hours=30)),
    ]
    for sheet in (book.active, book.create_sheet("R&D 2")):
        for place in rng.sample(range(900), 400):
            sheet.cell(3 + place // 7, 2 + place % 7, rng.choice(cells))
    book.active.sheet_state, book.active = "hidden", 1
    content = written(book.save)
    streamed = [(it.name, list(it.rows)) for it in xlsx_stream.streamed_sheets(io.BytesIO(content), ",")]
    monkeypatch.delattr(xlsx_stream, "streamed_sheets")
    held = [(it.name, list(it.rows)) for it in workbook.worksheets(io.BytesIO(content), ",")]
    assert held == streamed and len(held) == 2


@pytest.mark.parametrize("options", [{}, {"skip_rows": 450, "header_rows": 0}, {"footer_rows": 500}])
def test_a_long_sheet_is_profiled_by_columns_as_it_is_by_rows(read, monkeypatch, options):
    body = [[None, n, "?" * (n == 700) or n / 8, f"é{n % 50}"] if n % 300 else [] for n in range(1, 1200)]
    content = xlsx([["Sales"], [], [None, "id", "amount", "town"], *body, [], [None, "Source: us"]])
    by_rows = read(content, "t.xlsx", **options)
    monkeypatch.setattr(workbook, "_FEWEST_ARROW_CELLS", 1)
    by_columns = read(content, "t.xlsx", **options)
    assert (by_columns.tables, by_columns.warnings) == (by_rows.tables, by_rows.warnings)
    assert options or by_rows.tables[0].row_count == 1196


def test_what_calamine_would_round_or_rename_is_kept(read, facts):
    with zipfile.ZipFile(io.BytesIO(xlsx([["n"], [111], [222]]))) as book:
        parts = {name: book.read(name).replace(b">111<", b">%d<" % 2**60) for name in book.namelist()}
    parts = {name: part.replace(b">222<", b">%d<" % (2**60 + 1)) for name, part in parts.items()}
    assert facts(read(zipped(parts), "t.xlsx")) == (2, [("n", "integer", 0, 2)])
    assert facts(read(xlsx([["net_x000D_pay"], [1]]), "t.xlsx"))[1][0][0] == "net_x000D_pay"


def test_cells_in_opposite_corners_do_not_end_the_scan(read, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_MEMORY", 200 << 20)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["KN25000"] = "id", 1, "x"
    assert "id" in [field.name for field in read(written(book.save), "t.xlsx").tables[0].fields]
    assert "far from the rest" in read(ods([[1] * 90], repeats=1_000_000), "t.ods").error


INVOICES = """<?xml version="1.0" encoding="ISO-8859-15"?>
<!DOCTYPE export SYSTEM "export.dtd" [<!ENTITY us "Fern and Co">]>
<f:export xmlns:f="urn:example:finance" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
  <f:header><f:sender>&us;</f:sender></f:header>
  <f:invoices>
    <f:invoice no="007">
      <customer><name><![CDATA[€ & <Co>]]></name><town>Köln</town></customer>
      <total currency="EUR">10.50</total><due>2024-01-31</due>
      <line sku="a"><qty>1</qty></line><line sku="b"><qty>N/A</qty></line>
    </f:invoice>
    <f:invoice no="008">
      <customer/><total>3</total><due xsi:nil="true"/><!-- one line -->
      <line sku="a"><qty> 4 </qty></line>
    </f:invoice>
  </f:invoices>
</f:export>"""


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_xml_records_nest_and_take_their_types_from_their_text(read, facts, pack):
    content = pack(INVOICES.encode("iso-8859-15"))
    file = read(content, "t.xml")
    assert (file.tables[0].sheet, file.warnings) == ("invoice", ())
    assert facts(file) == (
        2,
        [
            ("no", "string", 0, 2),
            *[("customer", "object", 1, None), ("customer>name", "string", 0, 1), ("customer>town", "string", 0, 1)],
            *[("total", "number", 0, 2), ("total.currency", "string", 1, 1), ("due", "date", 1, 1)],
            *[("line", "array", 0, None), ("line>sku", "string", 0, 2), ("line>qty", "integer", 1, 2)],
        ],
    )
    rows = Rows.of_file(Part("t.xml", content, ReadOptions()), "invoice")
    found = rows.values([(("customer", 0), ("name", 0)), (("line", 0), ("qty", 0))])
    assert list(found) == [("€ & <Co>", 1), ("€ & <Co>", None), (None, 4)]
    [(lines,), _] = Rows.of_file(Part("t.xml", content, ReadOptions()), "invoice").values([(("line", 0),)])
    assert json.loads(lines) == [{"sku": "a", "qty": 1}, {"sku": "b", "qty": None}]


@pytest.mark.parametrize(
    ("text", "tables"),
    [
        ("<orders><order><id>1</id><line n='1'/><line n='2'/></order></orders>", {"order": (1, ["id", "line"])}),
        ("<export><staff><id>1</id><pay>2</pay></staff></export>", {"staff": (1, ["id", "pay"])}),
        ("\n<?xml version='1.0' encoding='utf-16'?><d><row a='1' b='2'/></d>", {"row": (1, ["a", "b"])}),
        ("<d><rate of='USD'>1.1</rate><rate of='GBP'>0.8</rate></d>", {"rate": (2, ["of", "rate"])}),
        ("<d><mail>a@example.org</mail><mail>b@example.org</mail></d>", {"mail": (2, ["mail"])}),
        ("<d><r id='1'><id>2</id></r><r/></d>", {"r": (2, ["@id", "id"])}),
        ("<d><a x='1'/><b y='1'/><a x='2'/><b y='2'/></d>", {"a": (2, ["x"]), "b": (2, ["y"])}),
        ("<d><in><row x='1'/></in><out><row y='1'/></out></d>", {"in/row": (1, ["x"]), "out/row": (1, ["y"])}),
        ("<d><r><Ada>1</Ada><F001>2</F001></r><r><Max>1</Max></r></d>", {"r": (2, ["Ada", "F001", "Max"])}),
        ("<d><invoice no='1'><line a='1' b='2'/><line/></invoice></d>", {"invoice": (1, ["no", "line"])}),
        ("<d><pupil><id>1</id><age>9</age><tel of='a'/><tel/></pupil></d>", {"pupil": (1, ["id", "age", "tel"])}),
        ("<d><header a='1' b='2' c='3'/><pupil id='1' age='9'/></d>", {"pupil": (1, ["id", "age"])}),
        ("<Invoice><ID>1</ID><Line n='1'/><Line n='2'/></Invoice>", {"Invoice": (1, ["ID", "Line"])}),
        ("<pupil><id>1</id><age>9</age></pupil>", {"pupil": (1, ["id", "age"])}),
        ("<d><row><field name='id'>1</field><field name='pay' xsi:nil='true'/></row></d>", {"row": (1, ["id", "pay"])}),
        (
            "<d><xs:schema><xs:element name='a'/><xs:element name='b'/></xs:schema><T a_x0020_b='1'/><T/></d>",
            {"T": (2, ["a b"])},
        ),
        ("<settings><port>1</port><log><level>2</level></log></settings>", {}),
        ("<book><p>One <b>bold</b> word</p><p>Two</p></book>", {}),
    ],
)
def test_the_records_of_xml_are_found(read, text, tables):
    file = read(text, "t.xml")
    assert {it.sheet: (it.row_count, [field.name for field in it.fields]) for it in file.tables} == tables
    assert (file.error, bool(file.warnings)) == (None, not tables)


@pytest.mark.parametrize(
    "text",
    [
        "<d><made>today</made><head><to>kit@example.org</to></head><r a='1'/><r a='2'/></d>",
        "<d to='kit@example.org' version='2'><r a='1'/><r a='2'/></d>",
        "<d><batch><to>Kit</to><line a='1'/><line a='2'/></batch></d>",
        "<d><day to='1'><line a='1'/><line a='2'/></day></d>",
    ],
)
def test_values_outside_the_records_that_may_matter_are_named(read, text):
    assert read(text, "t.xml").warnings == ("values outside the repeated records are not fields: 'to'",)


def test_the_names_in_an_archive_may_be_utf8_without_saying_so(read):
    assert read(zipped({"ZoXX.csv": "a\n1\n"}).replace(b"XX", "ë".encode()), "t.zip").tables[0].sheet == "Zoë.csv"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda url: f'<!DOCTYPE d [<!ENTITY e SYSTEM "{url}">]><d><r>&e;</r><r/></d>', "never fetched"),
        (lambda url: f'<!DOCTYPE d [<!ENTITY % e SYSTEM "{url}">%e;]><d/>', "never fetched"),
        (lambda url: f'<!DOCTYPE d SYSTEM "{url}"><d><r>&e;</r><r/></d>', "never fetched"),
        (lambda _: '<!DOCTYPE d [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><d>&b;</d>', "100 characters"),
        (lambda _: "<a>" * 100_000, "nested more than 32"),
        (lambda _: "<d>" + "".join(f"<e{n}/>" for n in range(6000)), "5,000 different elements"),
        (lambda _: f"<d><row><a>{'x' * (11 << 20)}</a></row></d>", "longer than 8,388,608"),
        (lambda _: f"<d a='{'x' * (11 << 20)}", "longer than 8,388,608"),
        (lambda _: "<d>\n<r>Fern & Co</r></d>", "invalid XML at line 2"),
        (lambda _: '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"/>', "save it as xlsx"),
    ],
)
def test_xml_past_a_limit_is_refused_and_fetches_nothing(read, write, make, message):
    assert message in read(make(write("e.dtd", '<!ENTITY e "outside">').as_uri()), "t.xml").error


def test_each_table_in_an_archive_is_read_and_each_failure_is_named(read, facts):
    table = pa.table({name: cells for name, *cells in zip(*ROWS, strict=True)})
    members = {
        "../a/b.csv": csv(ROWS),
        ".._a_b.csv": csv(ROWS),
        "c.csv.gz": gzip.compress(csv(ROWS)),
        "d\\e.parquet": written(lambda output: parquet.write_table(table, output)),
        "f.zip": zipped({"g.xlsx": xlsx(ROWS), "h.xml": xml(ROWS)}),
        "__MACOSX/._c.csv": b"\0\5",
        "logo.png": b"\x89PNG",
        "x.json": "{",
        "y.sav": "$FL2",
    }
    file = read(zipped(members), "t.zip")
    names = ["../a/b.csv", ".._a_b.csv (2)", "c.csv.gz", "d/e.parquet", "f.zip/g.xlsx/Sheet", "f.zip/h.xml/payment"]
    assert [(it.sheet, facts(it)) for it in file.tables] == [(name, FACTS) for name in names]
    assert [warning[:22] for warning in file.warnings] == ["x.json: invalid JSON a", "y.sav: it may hold dat"]


def locked():
    content = bytearray(zipped({"a.csv": "a\n1\n"}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: zipped({"a.csv": bytes(4 << 20)}), "750 times"),
        (lambda: zipped({"a.csv.gz": gzip.compress(bytes(4 << 20))}), "750 times"),
        (lambda: zipped(dict.fromkeys(["a.zip", "b.zip"], zipped({"a.txt": bytes(2 << 20)}))), "750 times"),
        (lambda: zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.csv": "a"})})})}), "more than 3 deep"),
        (lambda: zipped({f"{n}.csv": "" for n in range(101)}), "more than 100 data files"),
        (lambda: zipped({"a.csv": "a\n1\n"}, zipfile.ZIP_BZIP2), "a.csv: its compression is not supported"),
        (locked, "a.csv: it has a password"),
    ],
)
def test_an_archive_past_a_limit_is_refused(read, monkeypatch, make, message):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_FILES", 100)
    monkeypatch.setattr(compression, "FREE_EXPANSION_BYTES", 3 << 20)
    assert message in read(make(), "t.zip").error


@pytest.mark.parametrize(
    "value",
    [
        {f"u{n}": {"town": f"t{n % 7}", "n": n} | ({"key": 1} if n == 550 else {}) for n in range(600)},
        {f"user{n}@example.org": n % 9 for n in range(600)},
        {str(n): {"lines": [{"n": n}], "id": n} for n in range(600)},
        {"count": 600, "data": [{"n": n, "town": "Oslo"} for n in range(600)]},
        {"meta": {"v": 1}, "users": {f"u{n}": {"n": n} for n in range(600)}},
        {"data": {"users": {str(n): {"lines": [{"n": n}]} for n in range(600)}}},
    ],
    ids=["records", "values", "with arrays", "wrapper", "in a wrapper", "in two wrappers"],
)
def test_a_long_object_keyed_by_id_reads_as_a_short_one(read, monkeypatch, value):
    def described():
        file = read(json.dumps(value), "t.json")
        rows = Rows.of_file(Part("t.json", json.dumps(value).encode(), ReadOptions()), None)
        return file.tables, file.warnings, list(rows.values([((it.name, 0),) for it in rows.fields]))

    short = described()
    monkeypatch.setattr(json_cursor, "MAX_RECORD_CHARS", 5000)
    monkeypatch.setattr(json_cursor, "BLOCK", 1000)
    assert described() == short and short[0][0].row_count == 600
