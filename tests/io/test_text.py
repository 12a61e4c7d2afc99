"""One decoder reads every file of text, and `--encoding` overrides it."""

import gzip
import io
import json

import pytest

from kglake.errors import InvalidInputError
from kglake.io.text import TextStream, decode
from tests.harness import run

WORDS = ["José", "Zoë", "Søren", "Ñandú", "Straße", "€5", "£3", "20°C", "O’Neil", "“x”", "m²", "Þór", "cœur", "É"]
RUSSIAN = "город,описание\nМосква,столица и самый большой город страны\nКазань,старый город на реке Волге\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "form", ["id,name\n1,{}\n", "{};n\r\nx;1\r\ny;2\r\n", "path,tags\n" + "a.csv,x\n" * 40 + "b,{}"]
)
def test_a_small_file_with_one_odd_letter_reads_right(form, encoding):
    texts = [form.format(word) for word in WORDS]
    assert [decode(text.encode(encoding), "f") for text in texts] == texts


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("before", [65_534, 65_535, 65_536, 300_000])
def test_the_first_odd_letter_may_come_late_and_at_the_edge_of_a_block(before, encoding):
    text = ("abc,def\n" * before)[:before] + "é,€\n"
    stream = TextStream(io.BytesIO(text.encode(encoding)), None)
    assert "".join(iter(lambda: stream.read(65_536), "")) == text


def test_enough_text_tells_a_regional_encoding_and_a_warning_names_it():
    warnings = []
    assert decode(RUSSIAN.encode("cp1251"), "f", warnings=warnings) == RUSSIAN
    assert "cp1251" in warnings[0] and "--encoding" in warnings[0]


def test_a_late_byte_that_does_not_fit_the_encoding_gets_a_warning():
    stream = TextStream(io.BytesIO("a,Zoë\n".encode() + b"1,abc\n" * 20_000 + b"b,caf\xe9\n"), None, lenient=True)
    stream.read(1 << 20)
    assert "--encoding" in stream.warnings[0]


@pytest.mark.parametrize(
    ("data", "encoding", "words"),
    [
        (b"a\nb\n\xe9\n", "utf-8", "f: line 3 is not valid utf-8"),
        (b"a", "klingon", "unknown encoding"),
        (bytes(range(256)), None, "f: the file holds binary data"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(data, encoding, words):
    with pytest.raises(InvalidInputError, match=words):
        decode(data, "f", encoding)


EVENT = {
    "eventType": "COMPLETE", "eventTime": "2024-01-01T00:00:00Z", "run": {"runId": "1"},
    "job": {"namespace": "n", "name": "j"}, "outputs": [{"namespace": "db://h", "name": "Größe"}],
}  # fmt: skip
DATASET = '<urn:d> a <http://www.w3.org/ns/dcat#Dataset> ; <http://purl.org/dc/terms/title> "Größe" .'


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        ("load", "a.ttl.gz", '<urn:a> <urn:b> "Größe" .'),
        ("update --file", "a.ru", 'INSERT DATA { <urn:a> <urn:b> "Größe" }'),
        ("import sql", "a.sql", 'CREATE TABLE t AS SELECT "Größe" FROM s'),
        ("import dcat", "a.ttl", DATASET),
        ("import openlineage", "a.json", json.dumps(EVENT, ensure_ascii=False)),
        ("schema set s", "a.yaml", "keys:\n  größe:\n"),
    ],
)
def test_the_flag_names_an_encoding_that_is_never_detected(home, lake, tmp_path, command, name, text):
    data = text.encode("cp850")
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    run(home, *command.split(), tmp_path / name, "--encoding", "cp850")
    lake.dump(dumped := io.BytesIO())
    keys = [key.name for schema in lake.schemas.ls() for key in schema.keys]
    assert "größe" in dumped.getvalue().decode().lower() or keys == ["größe"]
