"""Suggested tags: what a scan detects, what it keeps to itself, and accepting and dismissing."""

import csv
import io
import json
import random

import fastavro
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from kglake import Lake
from kglake.sources.files.profiles.sensitive import Sample
from kglake.sources.files.scanner import scan
from tests.harness import Folder, dumped, run

CARDS = ["4111111111111111", "5555555555554444", "378282246310005", "6011111111111117", "3530111333300000"]
PEOPLE = {
    "a": [f"user{n}@example.org" for n in range(5)],
    "b": [f"+44 20 7946 095{n}" for n in range(5)],
    "c": list(map(int, CARDS)),
    "d": [f"219-09-999{n}" for n in range(5)],
    "e": [4155550100 + n for n in range(5)],
}
EXPECTED = {"a": ("email",), "b": ("phone",), "c": ("card-number",), "d": ("national-id",), "e": ()}
ROWS = [dict(zip(PEOPLE, row, strict=True)) for row in zip(*PEOPLE.values(), strict=True)]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def suggested(table):
    return {field.name: field.suggested_tags for field in table.fields}


def listed(lake, ref=""):
    return [(each.ref, each.tag) for each in lake.tags.suggestions(ref)]


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "data")


@pytest.mark.parametrize(
    ("name", "values", "tag"),
    [
        ("x", ["Ada <ada@example.org>", "a@example.org; b@example.org", "unknown"], "email"),
        ("x", ["(415) 555-0100", "415-555-0101 x12", "+14155550102"], "phone"),
        ("homePhone2", ["4155550100.0", "030 1234567"], "phone"),
        ("x", ["4111 1111 1111 1111", "3782-822463-10005"], "card-number"),
        ("card_no", CARDS[:1], "card-number"),
        ("SSN", ["219099999"], "national-id"),
        ("x", ["529.982.247-25"], "national-id"),
        ("dni", ["12345678Z", "X1234567L"], "national-id"),
        ("national_id", ["11010519491231002X"], "national-id"),
        ("pesel", ["44051401359"], "national-id"),
        ("personnummer", ["811228-9874"], "national-id"),
        ("sin", ["130 692 544"], "national-id"),
        ("x", ["756.1507.6489.33"], "national-id"),
        ("x", ["BDRVNN28M71F348I"], "national-id"),
        ("nir", ["1 02 01 83 137 555 43"], "national-id"),
        ("hetu", ["020858-704D", "030803A010F"], "national-id"),
        ("national_id", ["29109901170"], "national-id"),
        ("kimlik_no", ["73608377898"], "national-id"),
        ("NI number", ["QQ 12 34 56 C"], "national-id"),
        ("card", ["630469074391", "180006524706909"], "card-number"),
        ("x", [f"{code}20 7946 095{n}" for code in ("+44 ", "0", "(0)") for n in range(5)], "phone"),
        ("x", [f"020 7946 095{n}" for n in range(9)], None),
        ("national_id", ["29109901171", "020858-704E"], None),
        ("email", ["yes", "logo@2x.png", "@handle"], None),
        ("x", CARDS[:1], None),
        ("card", ["4111111111111112"], None),
        ("card", ["1111111111111117"], None),
        ("x", ["219099999"], None),
        ("ssn", ["000-12-3456", "666-12-3456", "219-00-9999"], None),
        ("dni", ["12345678A"], None),
        ("x", ["529.982.247-26"], None),
        ("phone", ["2024-01-31", "31.01.2024", "20240131"], None),
        ("phone_calls", ["4155550100"], None),
        ("total_mobile", ["4155550100"], None),
        ("x", ["+12.3456789", "+1234567", "+1 234 567"], None),
        ("x", ["94105-1234", "192.168.100.200", "978-3-16-148410-0"], None),
    ],
)
def test_values_decide_and_names_only_support(name, values, tag):
    sample = Sample()
    sample.add(values)
    assert sample.tags(name) == ((tag,) if tag else ())


@pytest.mark.parametrize("digits", range(5, 20))
def test_random_ids_are_nothing(digits):
    sample, numbers = Sample(), random.Random(digits)
    sample.add(str(numbers.randrange(4 * 10 ** (digits - 1), 5 * 10 ** (digits - 1))) for _ in range(100))
    assert sample.tags("id") == ()


def test_every_reader_suggests_the_same(files):
    files.write("t.csv", as_csv(ROWS))
    files.write("t.json", json.dumps(ROWS))
    files.write("t.jsonl", "\n".join(map(json.dumps, ROWS)))
    parquet.write_table(pa.table(PEOPLE), files.path / "t.parquet")
    orc.write_table(pa.table(PEOPLE), files.path / "t.orc")
    members = [{"name": name, "type": "long" if name in "ce" else "string"} for name in PEOPLE]
    with (files.path / "t.avro").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "t", "fields": members}, ROWS)
    book = openpyxl.Workbook()
    for row in [list(PEOPLE), *(list(map(str, row.values())) for row in ROWS)]:
        book.active.append(row)
    book.save(files.path / "t.xlsx")
    assert [suggested(file.tables[0]) for file in scan(str(files.path)).files] == [EXPECTED] * 7


def test_lists_and_members_are_sampled(files):
    rows = [{"to": ["a@example.org"], "who": {"tel": 4155550100}}]
    files.write("t.json", json.dumps(rows))
    parquet.write_table(pa.Table.from_pylist(rows), files.path / "t.parquet")
    fields = [file.tables[0].fields for file in scan(str(files.path)).files]
    assert [(to.suggested_tags, who.fields[0].suggested_tags) for to, who in fields] == [(("email",), ("phone",))] * 2


def test_parts_are_merged_and_the_cache_holds_no_values(lake, files, tmp_path):
    for day in (1, 2):
        files.write(f"mail/day={day}/p.csv", f"a,n\nuser{day}@example.org,1\n")
        files.write(f"pay/day={day}/p.csv", as_csv(ROWS))
    for _ in range(2):
        mail, pay = scan(str(files.path), cache=tmp_path / "cache").partitioned
        assert suggested(mail.table) == {"a": ("email",), "n": (), "day": ()}
        assert suggested(pay.table) == EXPECTED | {"day": ()}
    entries = [path.read_bytes() for path in (tmp_path / "cache").glob("*.profile")]
    assert len(entries) == 2
    assert not any(b"example.org" in entry for entry in entries)


def test_no_value_reaches_a_warning_or_the_graph(lake, files):
    files.write("stray.csv", "id,phone\n" + "".join(f"{n},415555010{n}\n" for n in range(9)) + "9,415/5550177\n")
    files.write("footer.csv", "phone,n,m\n" + "".join(f"415555010{n},1,2\n" for n in range(9)) + "ask 4155550177\n")
    files.write("headless.csv", "Ada,ada@example.org\nBob,bob@example.org\nCy,cy@example.org\n")
    files.write("single.csv", "Ada,ada@example.org\n")
    lake.ingest(files.path, name="s")
    assert "all values but 1 are numbers" in lake.show("s/stray.csv").warnings[0]
    assert "the last 1 row(s) were read as a footer" in lake.show("s/footer.csv").warnings[0]
    assert len(listed(lake)) == 4
    assert not [line for line in dumped(lake) if "55501" in line or "@example" in line]


def test_decisions_outlast_scans(lake, files):
    files.write("hr/t.csv", as_csv(ROWS))
    files.write("u.csv", "a,n\nx@example.org,1\n")
    lake.ingest(files.path, name="s")
    assert (len(listed(lake)), len(listed(lake, "s/hr")), lake.tags.ls()) == (5, 4, ())
    assert lake.tags.accept("s", dry_run=True).added
    assert (len(listed(lake)), lake.tags.ls()) == (5, ())
    lake.tags.accept("s/hr", "email")
    lake.tags.dismiss("s/hr/t.csv#b")
    lake.tags.add("s/hr/t.csv#c", "card-number")
    files.write("hr/t.csv", as_csv(ROWS * 2))
    files.write("u.csv", "a,n\nnone given,1\n")
    lake.ingest(files.path, name="s")
    assert listed(lake) == [("s/hr/t.csv#d", "national-id")]
    shown = [(field.tags, field.suggested_tags) for field in lake.show("s/hr/t.csv").fields[:4]]
    assert shown == [(("email",), ()), ((), ()), (("card-number",), ()), ((), ("national-id",))]
    outcome = lake.tags.accept("s", "phone")
    assert not outcome.commit
    assert "no open suggestion 'phone'" in outcome.warnings[0]


def test_commands(home, files):
    files.write("t.csv", as_csv(ROWS))
    run(home, "ingest", files.path, "--name", "s")
    assert "email (suggested)" in run(home, "show", "s/t.csv").stdout
    run(home, "tag", "accept", "s", "email", "phone")
    run(home, "tag", "dismiss", "s/t.csv#c")
    assert run(home, "tag", "suggestions").stdout.split()[-2:] == ["s/t.csv#d", "national-id"]


def test_an_upload_on_a_server(server, files):
    with Lake.connect(server.url) as lake:
        lake.files.upload(files.write("t.csv", as_csv(ROWS)))
        first, *others = lake.tags.suggestions()
        lake.tags.accept(first.ref)
        assert lake.show(first.ref).tags == ("email",)
        assert list(lake.tags.suggestions()) == others
