"""A table gives the same description however it was saved."""

import bz2
import csv
import gzip
import io
import unicodedata

import pytest
import zstandard

HEADER = ["id", "name", "amount", "day", "zip"]
ROWS = [
    ["1", "Zoë", "1234.5", "2024-01-15", "01234"],
    ["2", "Bob, Jr", "22.25", "2024-02-03", "99501"],
    ["3", 'Al "Ace"\nSmith', "", "2024-03-25", "00501"],
    ["4", "Zoë", "-3.5", "2023-12-01", "10001"],
    ["5", "Eve", "22.25", "", "10001"],
]
FIELDS = [
    ("id", "integer", 0, 5),
    ("name", "string", 0, 4),
    ("amount", "number", 1, 3),
    ("day", "date", 1, 4),
    ("zip", "string", 0, 4),
]


def saved(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def respelled(column, values):
    return [HEADER] + [[*row[:column], value, *row[column + 1 :]] for row, value in zip(ROWS, values, strict=True)]


CLEAN = saved()
FORMS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]},
    "decomposed accents": CLEAN.replace("Zoë", unicodedata.normalize("NFD", "Zoë"), 1),
    "crlf": saved(lineterminator="\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": saved(lineterminator="\r\r\n"),
    "no final line end": CLEAN.rstrip(),
    "dos end mark": CLEAN + "\x1a",
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "pipes": saved(delimiter="|"),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "single quotes": saved(quotechar="'"),
    "backslash escapes": saved(quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "spaces after delimiters": saved(delimiter="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "trailing delimiter": saved([[*row, ""] for row in [HEADER, *ROWS]]),
    "trailing delimiter in data only": saved([HEADER] + [[*row, ""] for row in ROWS]),
    "title": "Sales\n\n" + CLEAN,
    "padded title": "Sales,,,,\n,,,,\n" + CLEAN,
    "title with another delimiter": "Sales, by name, 2024\n" + saved(delimiter=";"),
    "details": "Exported by,Ann\nOn,2024-04-01\n\n" + CLEAN,
    "comments": "# made by a script, on Monday\n# do not edit\n" + CLEAN,
    "many blank lines first": "\n" * 1000 + CLEAN,
    "blank rows": saved([HEADER, [], ROWS[0], [""] * 5, ["  "], *ROWS[1:], [], [""] * 5]),
    "footer": CLEAN + '____\n"Prices in euros,\nbefore tax"\nSource: the ledger\n',
    "footer after a blank row": CLEAN + "\nChecked by Ann,,,,\n",
    "decimal comma": saved(respelled(2, ["1234,5", "22,25", "", "-3,5", "22,25"]), delimiter=";"),
    "quoted decimal comma": saved(respelled(2, ["1.234,5", "22,25", "", "-3,5", "22,250"])),
    "thousands comma": saved(respelled(2, ["1,234.50", "22.25", "", "(3.50)", "22.25"])),
    "thousands space": saved(respelled(2, ["1\u00a0234,5", "22,25", "", "−3,5", "22,25"]), delimiter=";"),
    "currency": saved(respelled(2, ["$1,234.50", "$22.25", "", "-$3.50", "$22.25"])),
    **{
        f"null as {marker}": saved(respelled(2, ["1234.5", "22.25", marker, "-3.5", "22.25"]))
        for marker in ["NA", "n/a", "NULL", "-", ".", "x", "...", "/", "#DIV/0!"]
    },
    "day first": saved(respelled(3, ["15/01/2024", "03/02/2024", "25/03/2024", "01/12/2023", ""])),
    "month first": saved(respelled(3, ["1/15/24", "2/3/24", "3/25/24", "12/1/23", ""])),
    "dotted dates": saved(respelled(3, ["15.01.2024", "3.2.2024", "25.03.2024", "01.12.2023", "-"])),
    "month names": saved(respelled(3, ["15 Jan 2024", "Feb 3, 2024", "25-MAR-24", "1 December 2023", ""])),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_like_the_clean_file(read, facts, form):
    file = read(FORMS[form])
    assert facts(file) == (5, FIELDS)
    assert file.warnings == ()


@pytest.mark.parametrize(
    ("name", "compress", "compression"),
    [
        ("t.CSV.gz", gzip.compress, "gzip"),
        ("t.csv.bz2", bz2.compress, "bzip2"),
        ("t.csv.zst", zstandard.compress, "zstd"),
    ],
)
def test_compressed_text_is_read_whole_or_not_at_all(read, facts, name, compress, compression):
    data = CLEAN.encode()
    file = read(compress(data[:50]) + compress(data[50:]), name)
    assert (facts(file), file.compression, file.media_type) == ((5, FIELDS), compression, "text/csv")
    assert f"not a readable {compression} file" in read(compress(data)[:-9], name).error


def test_the_dialect_is_recorded(read):
    text = "Größe\n;;Menge;Menge\n;;a;b\n01;x;1.234,5;2\n02;y;3;4\n03;z;5;6\n___\nStand: heute\n"
    [table] = read(text.encode("cp1252")).tables
    assert {key: value for key, value in vars(table.dialect).items() if value is not None} == {
        "encoding": "windows-1252", "delimiter": ";", "quote": '"', "decimal": ",", "thousands": ".",
        "skip_rows": 1, "header_rows": 2, "footer_rows": 2,
    }  # fmt: skip
    assert [field.name for field in table.fields] == ["", "", "Menge / a", "Menge / b"]


def test_a_western_byte_after_much_ascii_is_read(read, facts):
    file = read(b"a,b\n" + b"1,x\n" * 30_000 + b"2,\xe9\n")
    assert facts(file) == (30_001, [("a", "integer", 0, 2), ("b", "string", 0, 2)])
    assert (file.tables[0].dialect.encoding, file.warnings) == ("windows-1252", ())


def test_another_legacy_encoding_is_a_guess_that_a_flag_settles(read):
    data = "город,число\nМосква,1\nКазань,2\n".encode("cp1251")
    assert "--encoding" in read(data).warnings[0]
    file = read(data, encoding="cp1251")
    assert (file.tables[0].fields[0].name, file.warnings) == ("город", ())
    assert "line 1 is not valid utf-8" in read(data, encoding="utf-8").error


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["Łódź", "Gdańsk", "Wrocław"]),
        ("iso8859_2", ["město", "počet", "Plzeň"]),
        ("cp1254", ["şehir", "sayı", "Muğla"]),
    ],
)
def test_a_little_text_in_a_regional_encoding_gets_a_warning_that_a_flag_settles(read, encoding, names):
    data = (";".join(names) + "\n1;2;3\n").encode(encoding)
    assert "--encoding" in read(data).warnings[0]
    file = read(data, encoding=encoding)
    assert ([field.name for field in file.tables[0].fields], file.warnings) == (names, ())


@pytest.mark.parametrize("names", [["Zoë", "Müller", "café"], ["þjóð", "ár", "fjöldi"], ["più", "lunedì", "città"]])
def test_western_languages_need_no_guess(read, names):
    file = read((";".join(names) + "\n1;2;3\n").encode("cp1252"))
    assert ([field.name for field in file.tables[0].fields], file.warnings) == (names, ())
