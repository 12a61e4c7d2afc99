"""Published tables, checked against an independent reading."""

import csv
from itertools import takewhile

import pytest

from kglake.sources.files.scanner import scan


@pytest.fixture(scope="module")
def lake(shared_data):
    """The description of each file that is no part of a table, with its path on disk."""
    root = shared_data / "lake" / "tables"
    found = scan(str(root))
    parts = {path for table in found.partitioned for path in table.files}
    return [(file, root / file.path) for file in found.files if file.path not in parts]


def rows_of(path, delimiter):
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return [row for row in csv.reader(file, delimiter=delimiter) if any(row)]


def test_every_table_is_read_and_few_are_in_doubt(lake):
    assert [len(file.tables) for file, _ in lake] == [1] * 790
    assert sum(bool(file.warnings) for file, _ in lake) < 35


def test_clean_tables_agree_with_the_csv_module(lake):
    checked = 0
    for file, path in lake:
        [table] = file.tables
        if file.warnings or table.dialect.delimiter != "," or table.dialect.encoding != "utf-8":
            continue
        header, *rows = rows_of(path, ",")
        assert table.row_count == len(rows), file.path
        for field, name, cells in zip(table.fields, header, zip(*rows, strict=True), strict=False):
            assert field.name == name.strip(), file.path
            if all(cell in ("", "NA") or (cell.isdecimal() and cell[0] != "0") for cell in cells):
                values = [cell for cell in cells if cell.isdecimal()]
                expected = ("integer" if values else "unknown", len(cells) - len(values), len(set(values)))
                assert (field.data_type, field.null_count, field.distinct_count) == expected, file.path
        checked += 1
    assert checked > 700


def test_statistical_tables_lose_their_titles_and_footers_and_no_data(lake):
    tables = [(file, path) for file, path in lake if file.path.startswith("regionalstatistik/")]
    assert len(tables) == 39
    for file, path in tables:
        rows = list(takewhile(lambda row: not row[0].startswith("___"), rows_of(path, ";")))
        header = [i for i, row in enumerate(rows) if not row[0]]
        [table] = file.tables
        assert (table.dialect.skip_rows, table.dialect.header_rows) == (header[0], len(header)), file.path
        doubts = [warning for warning in file.warnings if "--date-order" not in warning]
        assert (table.row_count, doubts) == (len(rows) - header[-1] - 1, []), file.path
        assert {field.data_type for field in table.fields if field.name} <= {"integer", "number"}, file.path
