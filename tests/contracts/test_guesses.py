"""A large text file that has changed is read by a guess from its ends, which must give what a scan would."""

import pytest

from kglake.sources.files import text_guesses
from kglake.sources.files.arrow_tables import OpenTable
from kglake.sources.files.file_tables import FileTable, TableFile
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.text_guesses import WrongGuessError

HEADER = "id,amount,city,day,made,paid,note"
ROWS = [
    f"{n},{n / 4 if n % 9 else ''},{'Graz' if n % 7 else 'N/A'},2024-01-{1 + n % 28:02},2024-02-01 10:00:00,true,"
    for n in range(200)
]
# For each column, cells that its ends do not foretell.
ODD_CELLS = [
    ["007", "+5", "0x1F", "1.5", "-0", "1" * 25, "x", "NULL", "", " 7 "],
    ["007.5", "+5", "nan", "inf", "1" * 25, '"1,5"', "-", "7"],
    ["x", "NULL", "NA", "", " Linz ", '"two\nlines"', '"open', "a,b", '"a,b"'],
    ["2024-02-30", "31.01.2024", "2024-01-01T10:00:00", ""],
    ["2024-01-01", "2024-01-01T10:00:00Z", "N/A"],
    ["1", "FALSE", "wahr"],
    ["Linz", "N/A"],
]


def with_cell(column, cell):
    cells = ROWS[100].split(",")
    return [*ROWS[:100], ",".join([*cells[:column], cell, *cells[column + 1 :]]), *ROWS[101:]]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(text_guesses, "_END_BYTES", 1024)

    def read(lines, *, may_guess, is_part=False):
        (path := tmp_path / "t.csv").write_text("\n".join([HEADER, *lines]) + "\n")
        files = (TableFile("t.csv", path.as_uri(), ReadOptions()),)
        table = OpenTable(FileTable((), files, folder=tmp_path.as_uri() if is_part else None), bytes, False, may_guess)
        found = [(each.name, each.data_type, each.null_markers) for each in table.fields], table.read(table.keys)
        return found if table.is_guessed == may_guess else None

    return read


@pytest.mark.parametrize("is_part", [False, True])
def test_an_ordinary_file_needs_no_scan(read, is_part):
    for lines in (ROWS, [*ROWS, "", ""], [f"{each}\r" for each in ROWS[:-1]]):
        assert read(lines, may_guess=True, is_part=is_part) == read(lines, may_guess=False, is_part=is_part)


def test_a_guess_gives_what_a_scan_gives_or_is_dropped(read):
    cases = [with_cell(column, cell) for column, cells in enumerate(ODD_CELLS) for cell in cells]
    cases += [[*ROWS[:100], line, *ROWS[100:]] for line in ("", ",,,,,,", HEADER, "1,2")]
    cases += [[*ROWS, *lines] for lines in (["", "Source: us"], ["Total,99999,,,,,"], [",,,,,,"])]
    kept = 0
    for lines in cases:
        try:
            guessed = read(lines, may_guess=True)
        except WrongGuessError:
            continue
        kept += bool(guessed)
        assert not guessed or guessed == read(lines, may_guess=False), set(lines) - set(ROWS)
    assert 5 < kept < len(cases) / 2
