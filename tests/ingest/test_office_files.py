"""The files that offices send, in a catalog: scanned, scanned again, uploaded and read."""

import pytest

from kglake import InvalidInputError
from kglake.sources.files import formats
from tests.sources.office_files import ROWS, WRITERS, csv, xml, zipped


def test_files_that_were_passed_over_are_read_once_and_keep_their_tags(lake, folder, monkeypatch):
    for name, write in WRITERS.items():
        folder.write(name, write(ROWS))
    folder.write("survey.sav", "$FL2")
    folder.write("settings.xml", "<settings/>")
    folder.write("photos.zip", zipped({"a.png": "PNG"}))
    with monkeypatch.context() as older:
        older.setattr(formats, "_by_extension", lambda _: formats.Format("application/octet-stream"))
        older.setattr(formats, "_UNOPENED", frozenset())
        lake.ingest(folder.path, name="lake")
    assert not lake.show("lake/t.xml").fields
    (folder.path / "t.xlsx").touch()
    assert lake.ingest(folder.path).errors == ()
    again = lake.ingest(folder.path)
    assert (again.read, again.commit) == (0, None)
    listed = {row["path"] for row in lake.query(name="scan-problems")}
    assert listed >= {"lake/survey.sav", "lake/settings.xml", "lake/photos.zip"} and "lake/t.xml" not in listed

    for name, write in WRITERS.items():
        assert [list(row.values()) for row in lake.read(f"lake/{name}").to_pylist()] == ROWS[1:]
        lake.tags.add(f"lake/{name}#email", "pii")
        folder.write(name, write(ROWS[:2]))
    lake.ingest(folder.path)
    for name in WRITERS:
        assert (lake.show(f"lake/{name}").row_count, lake.show(f"lake/{name}#email").tags) == (1, ("pii",))


def test_a_member_keeps_its_tags_as_others_come_and_while_it_is_damaged(lake, folder):
    def scan(**members):
        folder.write("all.zip", zipped({f"out/{name}.xml": content for name, content in members.items()}))
        return lake.ingest(folder.path, name="lake")

    whole, ref = xml(ROWS), "lake/all.zip/out_a.xml_payment#email"
    scan(a=whole)
    lake.tags.add("lake/all.zip#email", "pii")
    scan(a=whole, b=whole, c=whole)
    assert lake.show(ref).tags == ("pii",)
    for members in ({"a": whole[:50], "b": whole, "c": whole}, {"a": whole[:50], "b": whole}, {"a": whole[:50]}):
        report = scan(**members)
        assert "out/a.xml: invalid XML" in "".join(report.warnings + report.errors)
        scan(a=whole, b=whole, c=whole)
        assert lake.show(ref).tags == ("pii",)
        assert lake.show(ref.replace("out_a", "out_b")).tags == ()


def test_dated_xml_and_partitioned_arrow_files_are_one_table_each(lake, folder):
    for day, rows in (1, ROWS), (2, ROWS[:2]):
        folder.write(f"paid/2024-02-0{day}.xml", xml(rows))
        folder.write(f"sold/week={day}/part-0.feather", WRITERS["t.feather"](rows))
    lake.ingest(folder.path, name="lake")
    paid, sold = lake.show("lake/paid"), lake.show("lake/sold")
    assert (paid.row_count, [it.data_type for it in paid.fields]) == (4, ["integer", "string", "number", "date"])
    assert (sold.row_count, [it.name for it in sold.fields]) == (4, [*ROWS[0], "week"])
    for table in ("lake/paid", "lake/sold"):
        assert lake.read(table)["amount"].to_pylist() == [1.125, 20.5, 20.5, 1.125]


def test_uploads_get_their_fields_and_take_no_appended_bytes(lake):
    lake.files.upload(*((name, write(ROWS)) for name, write in WRITERS.items()))
    for name in WRITERS:
        assert [field.name for field in lake.show(f"@ada/{name}").fields] == ROWS[0]
        assert lake.read(f"@ada/{name}", limit=2)["id"].to_pylist() == [1, 2]
        with pytest.raises(InvalidInputError, match="append"):
            lake.files.upload((name, csv(ROWS[1:])), mode="append")
