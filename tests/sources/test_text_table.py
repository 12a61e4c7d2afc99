"""Reading a small table of text, such as a tags file."""

import openpyxl
import pytest

from kglake.errors import InvalidInputError
from kglake.sources.files.limits import MAX_TEXT_TABLE_BYTES
from kglake.sources.files.text_table import TextTable, read_text_table

EXPECT = ["path", "title", "tags"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("Path,tags\nNA,é|b|c\n", 2),
        ("Path;tags;\r\n NA ;é|b|c;\r\n;;\r\n".encode("cp1252"), 2),
        ("Path\ttags\nNA\té|b|c".encode("utf-16"), 2),
        ('Path|tags\rNA|"é|b|c"\r', 2),
        ("sep=;\nPath;tags\nNA;é|b|c\n", 3),
        ('Tags\n"of the\nlake"\n\nPath, tags\nNA, "é|b|c"\n', 6),
    ],
)
def test_any_dialect_gives_the_same_text(write, content, line):
    table = read_text_table(write("tags.csv", content), expect=EXPECT)
    assert table == TextTable(("Path", "tags"), ((line, ("NA", "é|b|c")),))


def test_the_sheet_with_the_expected_columns_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in [[], [None, "path", "tags"], [None, "a.csv", 2024], [None, "b.csv"]]:
        sheet.append(row)
    book.save(tmp_path / "tags.xlsx")
    table = read_text_table(tmp_path / "tags.xlsx", expect=EXPECT)
    assert table == TextTable(("path", "tags"), ((3, ("a.csv", "2024")), (4, ("b.csv", ""))))


def test_a_footer_is_left_out_with_a_warning(write):
    table = read_text_table(write("tags.csv", "path,tags\na,b\n\nSource: Ann\n"), expect=EXPECT)
    assert (len(table.rows), table.warnings) == (1, ("1 row(s) from line 4 on were read as a footer and left out",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a.csv,x\n", "no header .* line 1 has 'a.csv', 'x'.*--tags-delimiter"),
        ("path,tags\na,b\nc,d,e\n", "line 3 has more cells"),
        ('path,tags\n"a,b",c\nd,"e\nf,g\n', "line 3 opens a quote"),
        (b"PK\x03\x04junk", "not a readable workbook"),
    ],
)
def test_an_error_names_the_file_and_the_line(write, content, message):
    with pytest.raises(InvalidInputError, match=f"tags.csv: .*{message}"):
        read_text_table(write("tags.csv", content), expect=EXPECT, flag_prefix="--tags-")


def test_a_missing_or_huge_file_is_refused(write, tmp_path):
    with pytest.raises(InvalidInputError, match="No such file"):
        read_text_table(tmp_path / "none.csv", expect=EXPECT)
    with pytest.raises(InvalidInputError, match="32 MiB"):
        read_text_table(write("tags.csv", b"x" * (MAX_TEXT_TABLE_BYTES + 1)), expect=EXPECT)


def test_short_rows_after_a_blank_one_are_no_footer(write):
    table = read_text_table(write("tags.csv", "path,title,tags\na,A,x\n\nb,Our sales\n"), expect=EXPECT)
    assert (table.rows[-1], table.warnings) == ((4, ("b", "Our sales", "")), ())
