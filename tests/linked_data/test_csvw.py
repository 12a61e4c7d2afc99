"""The library `csvw` reads files by the descriptions that kglake exports."""

import gzip
import io
import json
import shutil
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import csvw
import pytest

from kglake import InvalidInputError, Lake
from tests.harness import Folder, run

SHOP = Path(__file__).parents[2] / "examples/shop"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # the library only warns of a faulty description

FIRST, SECOND = datetime(2024, 3, 2), datetime(2024, 12, 31)
FILES = {
    "commas.csv": (
        "Ort;Preis;Stück\nKöln;1.234,50;1.000\nGießen;-0,5;k. A.\n".encode("cp1252"),
        [("Köln", Decimal("1234.5"), 1000), ("Gießen", Decimal("-0.5"), None)],
    ),
    "wide.tsv": ("name\tday\nŁódź\t2/3/2024\nb\t31/12/2024\n".encode("utf-16"), [("Łódź", FIRST), ("b", SECOND)]),
    "marked.csv": ("\ufeffid,day\n1,03/02/2024\n2,12/31/2024\n", [(1, FIRST), (2, SECOND)]),
    "titled.csv": ("Report for March\n\nid|size\n1|2.5\n2|N/A\n3|-\n", [(1, 2.5), (2, None), (3, None)]),
    "moments.csv": (
        "a,b,c\n02.03.2024 09:30,2024-03-02 09:30:01.25Z,2024-03-02T09:30:00\n"
        "31.12.2024 00:00,2024-12-31 01:00:00+01:00,2024-12-31T00:00:00\n",
        [
            (datetime(2024, 3, 2, 9, 30), datetime(2024, 3, 2, 9, 30, 1, 250000, UTC), datetime(2024, 3, 2, 9, 30)),
            (SECOND, SECOND.replace(tzinfo=UTC), SECOND),
        ],
    ),
    "truths.csv": ("id,a,b\n1,WAHR,True\n2,FALSCH,False\n", [(1, True, True), (2, False, False)]),
    "hashes.csv": ("colour,n\n#fff,1\n#000,2\nred,3\n", [("#fff", 1), ("#000", 2), ("red", 3)]),
    "codes.csv": ("country,zip\nNA,01234\nDE,99999\nFR,\n", [("NA", "01234"), ("DE", "99999"), ("FR", None)]),
    "twice named.csv": ("x,x,\n1,2,3\n4,5,6\n", [(1, 2, 3), (4, 5, 6)]),
    "shifted.csv": (",id,name\n,1,a\n,2,b\n", [(1, "a"), (2, "b")]),
    "bare.csv": ("1,2.5\n2,3.5\n3,4.5\n", [(1, 2.5), (2, 3.5), (3, 4.5)]),
    "padded.csv": ('id, first name\n1, "a, b"\n2, "c"\n', [(1, "a, b"), (2, "c")]),
    "escaped.csv": ('id,text\n1,"say \\"hi\\", go"\n2,"x"\n', [(1, 'say "hi", go'), (2, "x")]),
    "sizes.csv": ("id,share,big\n1,12.5%,1e3\n2,50%,2.5\n", [(1, Decimal("0.125"), 1000), (2, Decimal("0.5"), 2.5)]),
    "total.csv": ("item,n\na,1\nb,2\nc,4\nTotal,7\n", [("a", 1), ("b", 2), ("c", 4)]),
}


def described(lake, ref):
    output = io.BytesIO()
    warnings = lake.exports.csvw(ref, output).warnings
    return json.loads(output.getvalue()), warnings


def rows_of(description):
    group = {"tables": [description]} if "url" in description else description
    tables = csvw.TableGroup.from_file("metadata.json", data=group).tables
    return [dict(row) for table in tables for row in table]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    files = Folder(tmp_path_factory.mktemp("saved") / "files")
    for name, (content, _) in FILES.items():
        files.write(name, content)
    files.write("odd/money.csv", "day,paid,at\n2 March 2024,$5,09:30\n3 March 2024,(7),17:05\n")
    files.write("odd/noted.csv", "item,n\na,1\nSource: b,2\nc,4\n\nSource: a survey\n")
    files.write("odd/packed.csv.gz", gzip.compress(b"a,b\n1,2\n"))
    with Lake.temporary() as lake:
        lake.ingest(files.path, name="lake")
        lake.ingest(SHOP)
        yield lake


def test_the_example_lake_s_files_are_read_with_the_rows_and_nulls_that_the_scan_counted(saved):
    tables = [each.path for each in saved.ls("shop", recursive=True) if each.path.endswith(".csv")]
    assert len(tables) == len(list(SHOP.rglob("*.csv")))
    for path in tables:
        rows, shown = rows_of(described(saved, path)[0]), saved.show(path)
        assert len(rows) == shown.row_count, path
        for field in shown.fields:
            assert sum(row[field.name] is None for row in rows) == field.null_count, field.ref
    description, warnings = described(saved, "shop/reports/umsatz.csv")
    assert not warnings
    assert rows_of(description)[0] == {"Stadt": "Lyon", "Monat": datetime(2024, 1, 28), "Umsatz": Decimal("3385.19")}
    assert rows_of(described(saved, "shop/raw/customers.csv")[0])[0]["joined"].date() == date(2023, 3, 19)


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_people_save_it_is_read_as_its_values(saved, name):
    description, warnings = described(saved, f"lake/{name}")
    assert ([tuple(row.values()) for row in rows_of(description)], warnings) == (FILES[name][1], ())


def test_a_partitioned_table_is_a_group_whose_keys_are_virtual_columns(saved):
    description, _ = described(saved, "shop/raw/orders")
    keys = [each["tableSchema"]["columns"][-1] for each in description["tables"]]
    assert [(it["name"], it["virtual"], it["default"]) for it in keys] == [("month", True, f"2024-0{n}") for n in "123"]
    assert len(rows_of(description)) == saved.show("shop/raw/orders").row_count


def test_what_csvw_cannot_say_is_a_warning_and_loses_no_row(saved):
    description, warnings = described(saved, "lake/odd/money.csv")
    first = rows_of(description)[0]
    assert (first["day"], first["paid"], first["at"].time()) == ("2 March 2024", "$5", time(9, 30))
    assert [each.split()[0] for each in warnings] == ["lake/odd/money.csv#day", "lake/odd/money.csv#paid"]
    description, (warning,) = described(saved, "lake/odd/noted.csv")
    assert (rows_of(description)[1]["item"], "ends in 1 row of notes" in warning) == ("Source: b", True)
    assert "compressed with gzip" in described(saved, "lake/odd/packed.csv.gz")[1][0]
    assert "is no CSV file" in described(saved, "shop/raw/products.json")[1][0]
    warnings = " ".join(described(saved, "shop/raw")[1])
    assert "left out: shop/raw/products.json" in warnings
    assert "snapshots and increments" in warnings
    with pytest.raises(InvalidInputError, match="is no table"):
        described(saved, "shop/README.txt")


def test_a_file_that_format_1_scanned_is_read_as_strings_with_a_warning(home, lake):
    shutil.copytree(Path(__file__).parents[1] / "store/homes/format-1", home)
    description, (warning,) = described(lake, "shop/raw/customers.csv")
    assert {each["datatype"] for each in description["tableSchema"]["columns"]} == {"string"}
    assert "--reread" in warning


def test_the_command_writes_tags_and_follows_a_rename_and_a_second_scan(scanned, folder, home, tmp_path):
    scanned.tags.add("lake/sales/2024.csv#email", "pii")
    scanned.rename("lake/sales/2024.csv#amount", "total")
    folder.write("sales/2024.csv", "id;amount;email\n1;9,5;a@example.org\n2;n/a;b@example.org\n")
    scanned.ingest(folder.path, name="lake")
    scanned.close()
    run(home, "export", "csvw", "lake/sales/2024.csv", "-o", path := tmp_path / "out.json")
    assert [row["amount"] for row in csvw.Table.from_file(path)] == [Decimal("9.5"), None]
    _, amount, email = json.loads(path.read_text())["tableSchema"]["columns"]
    assert (amount["titles"], email["dcat:keyword"]) == (["amount", "total"], ["pii"])
