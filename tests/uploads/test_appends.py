"""What is appended to a table is rows of that table, or is refused."""

import bz2
import gzip

import pytest
import zstandard

from kglake import InvalidInputError, Lake, NotFoundError

TABLE = "id,name,amount\n1,Zoë,9.5\n"
ROW = "2,Åsa,3\n"
MORE = f"id,name,amount\n{ROW}"
WORDS = "name,city\nAda,London\nBo,Oslo\n"


@pytest.fixture(scope="module")
def files():
    with Lake.temporary(actor="ada") as lake:
        yield lake.files


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def append(files, old, new, name="a.csv"):
    files.upload((name, as_bytes(old)), mode="overwrite")
    return files.upload((name, as_bytes(new)), mode="append")[0]


TAKEN = {
    "no header": (TABLE, ROW, TABLE + ROW),
    "header": (TABLE, MORE, TABLE + ROW),
    "only a header": (TABLE, "id,name,amount", TABLE),
    "onto only a header": ("id,name,amount\n", MORE, MORE),
    "onto nothing": ("", MORE, MORE),
    "mark, quotes, case and CRLF": (TABLE, '\ufeff"ID","Name ",AMOUNT\r\n2,Åsa,3\r\n', TABLE + ROW),
    "onto CRLF": (TABLE.replace("\n", "\r\n"), MORE, (TABLE + ROW).replace("\n", "\r\n")),
    "title": (TABLE, f"Sales in May,,\n\n{MORE}", TABLE + ROW),
    "onto a title": (f"April\n\n{TABLE}", f"May\n\n{MORE}", f"April\n\n{TABLE}{ROW}"),
    "several exports": (TABLE, ROW + MORE + "\ufeff" + MORE, TABLE + 3 * ROW),
    "no last line end": (TABLE[:-1], MORE, TABLE + ROW),
    "a line end in a cell": (TABLE, '2,"a\r\nid,name,amount\nb",3\r\n', TABLE + '2,"a\r\nid,name,amount\nb",3\n'),
    "UTF-16": (TABLE, MORE.encode("utf-16"), TABLE + ROW),
    "onto UTF-16": (TABLE.encode("utf-16"), MORE, (TABLE + ROW).encode("utf-16")),
    "onto Windows-1252": (TABLE.encode("cp1252"), MORE, (TABLE + ROW).encode("cp1252")),
    "both Windows-1252": (TABLE.encode("cp1252"), MORE.encode("cp1252"), (TABLE + ROW).encode("cp1252")),
    "compressed": (TABLE, gzip.compress(MORE.encode()), TABLE + ROW),
    "semicolons": ("a;b\n1;2,5\n", "a;b\n3;4,5\n", "a;b\n1;2,5\n3;4,5\n"),
    "neither has a header": ("1,2\n3,4\n", "1,2\n", "1,2\n3,4\n1,2\n"),
    "words": (WORDS, "Cy,Paris\nDi,New York\n", WORDS + "Cy,Paris\nDi,New York\n"),
    "a word among numbers": (TABLE, "2,Bo,unknown\n", TABLE + "2,Bo,unknown\n"),
    "one column": ("word\nx\n", "word\ny\nword\n", "word\nx\ny\nword\n"),
    "two rows of header": ("t,d\n[s],[m]\n1,2\n3,4\n", "t,d\n[s],[m]\n5,6\n", "t,d\n[s],[m]\n1,2\n3,4\n5,6\n"),
}
REFUSED = {
    "order": (TABLE, "name,id,amount\nSECRET,2,3\n", "another order"),
    "order, without a header": (TABLE, "SECRET,2,3\n", "other columns"),
    "one name": (TABLE, "id,name,price\n2,SECRET,3\n", "another header"),
    "all names": (TABLE, "x,SECRET,z\n2,b,3\n", "another header"),
    "all names, under a title": (TABLE, "SECRET,,\nx,y,z\n2,b,3\n4,c,5\n", "another header"),
    "all names, over words": (WORDS, "foo,bar\nSECRET,Red\n", "another header"),
    "all names, spelled as the words are": ("Name,City\nAda,Rome\n", "Product,Colour\nSECRET,Red\n", "another header"),
    "text only, onto numbers": (TABLE, "foo,bar,baz\nsecret,b,c\nSECRET,e,f\n", "other columns"),
    "text only, in other words": ("Name,City\nAda,Rome\n", "Vorname,Ort\nSECRET,Bonn\n", "another header"),
    "text only, with one known word": (
        "Name,City,Job\nAda,Rome,Cook\n",
        "Genus,Biome,Foe\nIlex,Wood,Rot\n",
        "another header",
    ),
    "only another header": ("Name,City\nAda,Rome\n", "Product,Colour\n", "another header"),
    "a header where there was none": ("1,2\n3,4\n", "SECRET,b\n5,6\n", "has no header"),
    "a row of units": (TABLE, "id,name,amount\n,,$\n2,SECRET,3\n4,c,5\n", "header has 1 row"),
    "a later header": (TABLE, f"{MORE}name,id,SECRET\nb,2,3\n", "line 3 .* is a header"),
    "more": (TABLE, f"{MORE}3,SECRET,4,5\n", "3 columns, and line 3 .* has 4"),
    "fewer": (TABLE, "2,SECRET\n", "3 columns, and line 1 .* has 2"),
    "delimiter": (TABLE, "id;name;amount\n2;SECRET;3\n", "delimiter"),
    "delimiter, with decimal commas": ("id,amount\n1,2\n", "7;9,5\n8;1,5\n", "delimiter"),
    "delimiter, onto one column": ("word\nx\n", "a;b\nSECRET;d\n", "delimiter"),
    "encoding": (TABLE, "2,SECRETé,3\n".encode("cp1252"), "Save that as UTF-8"),
    "a character": (TABLE.encode("cp1252"), "2,SECRET東,3\n", "lacks a character"),
    "an open quote": (TABLE, '2,"SECRET,3\n', "quote from line 1"),
    "binary": (TABLE, bytes(range(32)) * 4, "not text"),
    "cut gzip": (TABLE, gzip.compress(MORE.encode())[:-9], "cut short"),
    "under totals": ("id,n\na,1\nb,2\nc,3\nTotal,6\n", "SECRET,4\n", "totals"),
}


@pytest.mark.parametrize(("old", "new", "whole"), TAKEN.values(), ids=TAKEN)
def test_rows_are_added_as_the_table_is_written(files, old, new, whole):
    assert files.read(append(files, old, new).uri) == as_bytes(whole)


@pytest.mark.parametrize(("old", "new", "reason"), REFUSED.values(), ids=REFUSED)
def test_other_columns_are_refused_without_quoting_them(files, old, new, reason):
    with pytest.raises(InvalidInputError, match=reason) as refusal:
        append(files, old, new)
    assert "SECRET" not in str(refusal.value) and files.read("a.csv") == as_bytes(old)


@pytest.mark.parametrize(("ending", "packer"), [("gz", gzip), ("bz2", bz2), ("zst", zstandard)])
def test_a_compressed_table_stays_one(files, ending, packer):
    old, more = (text.replace(",", "\t").encode() for text in (TABLE, MORE))
    file = append(files, packer.compress(old), packer.compress(more), f"a.tsv.{ending}")
    assert file.row_count == 2 and files.upload((file.name, more), mode="append")[0].row_count == 3


def test_other_files_take_bytes_and_keep_their_compression(files):
    assert files.read(append(files, "a,b\n", "a,b\n", "a.log").uri) == b"a,b\na,b\n"
    whole = gzip.compress(b"one\n")
    assert gzip.decompress(files.read(append(files, whole, "two\n", "a.log.gz").uri)) == b"one\ntwo\n"
    assert files.read(append(files, whole[:12], whole[12:], "a.log.gz").uri) == whole


def test_json_lines_take_records_of_the_same_table(files):
    file = append(files, '{"a": 1}', '\ufeff{"a": 2, "b": 3}\r\n', "a.jsonl")
    assert files.read(file.uri) == b'{"a": 1}\n{"a": 2, "b": 3}\n'
    for new, reason in (("a,b\n", "not JSON"), ('[{"a": 1}]\n', "not an object"), ('{"c": 1}\n', "none of its fields")):
        with pytest.raises(InvalidInputError, match=reason):
            files.upload(("a.jsonl", new.encode()), mode="append")


def test_a_name_that_does_not_exist_is_refused(files):
    with pytest.raises(NotFoundError, match=r"no @ada/typo\.csv to append to"):
        files.upload(("typo.csv", b"1\n"), mode="append")
    with pytest.raises(NotFoundError):
        files.check({"typo.csv": 2}, mode="append")
    assert files.ls(name="typo.csv") == ()
