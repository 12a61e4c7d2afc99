"""Scans as the catalog records them: identity, what they replace, and what they leave alone."""

import hashlib
import io
import random
import shutil

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kglake import ConflictError, FieldChange, InvalidInputError, Lake, Move, NotFoundError, ReadOptions
from tests.harness import column, dumped, seeded


def paths(lake):
    return [entry.path for entry in lake.ls(recursive=True)]


def parquet(**columns):
    output = io.BytesIO()
    pq.write_table(pa.table(columns), output)
    return output.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(output := io.BytesIO())
    return output.getvalue()


def test_a_file_with_one_table_is_one_resource_of_both_kinds(scanned, folder):
    table = scanned.show("lake/sales/2024.csv")
    content = (folder.path / "sales/2024.csv").read_bytes()
    assert table.kinds == ("file", "table")
    assert (table.size, table.sha256) == (len(content), hashlib.sha256(content).hexdigest())
    assert (table.media_type, table.row_count, table.dialect.delimiter) == ("text/csv", 2, ",")
    assert table.modified.timestamp() == (folder.path / "sales/2024.csv").stat().st_mtime
    assert [(f.position, f.name, f.data_type, f.null_count, f.distinct_count) for f in table.fields] == [
        (1, "id", "integer", 0, 2),
        (2, "amount", "number", 1, 1),
        (3, "email", "string", 0, 2),
    ]
    assert scanned.show("lake/notes.md").kinds == ("file",)
    assert scanned.check().problems == ()


def test_a_second_scan_reads_nothing_and_makes_no_commit(scanned, folder):
    report = scanned.ingest(folder.path)
    assert (report.source, report.commit, report.read, report.files, report.tables) == ("lake", None, 0, 4, 3)
    assert scanned.ingest(folder.path, reread=True).commit is None
    assert len(scanned.history()) == 1


def test_a_rescan_records_added_removed_and_retyped_fields_and_keeps_tags(scanned, folder):
    scanned.tags.add("lake/sales/2024.csv#id", "key")
    folder.write("sales/2024.csv", "amount,id,day\n9.5,a1,2024-01-02\n1.5,b2,2024-01-03\n")
    report = scanned.ingest(folder.path)
    assert (report.read, report.changed) == (1, ("lake/sales/2024.csv",))
    assert set(report.field_changes) == {
        FieldChange("lake/sales/2024.csv", "id", "retyped", "integer", "string"),
        FieldChange("lake/sales/2024.csv", "day", "added", None, "date"),
        FieldChange("lake/sales/2024.csv", "email", "removed", "string", None),
    }
    field = scanned.show("lake/sales/2024.csv#id")
    assert (field.tags, field.position) == (("key",), 2)
    changes = {(c.ref, c.property, c.removed, c.added) for c in scanned.history("lake/sales/2024.csv")[0].changes}
    assert {change for change in changes if change[1] in ("field", "type", "name")} == {
        ("lake/sales/2024.csv", "field", ("email",), ("day",)),
        ("lake/sales/2024.csv#id", "type", ("integer",), ("string",)),
    }


def test_what_was_said_about_a_removed_file_is_out_of_the_present_until_it_returns(scanned, folder):
    scanned.tags.add("lake/sales/2024.csv#email", "pii")
    scanned.describe("lake/sales/2024.csv", title="Sales")
    before = scanned.show("lake/sales/2024.csv")
    folder.remove("sales/2024.csv")
    assert scanned.ingest(folder.path).removed == ("lake/sales/2024.csv",)
    assert not scanned.query("ASK { ?anything kgl:tag ?tag }")
    assert len(scanned.history("lake/sales/2024.csv")) == 4
    folder.write("sales/2024.csv", "email,other\nc@example.org,1\n")
    assert scanned.ingest(folder.path).added == ("lake/sales/2024.csv",)
    after = scanned.show("lake/sales/2024.csv")
    assert (after.iri, after.title, after.fields[0].tags) == (before.iri, "Sales", ("pii",))
    assert scanned.check().problems == ()


def test_a_moved_file_and_its_folder_keep_what_was_said(scanned, folder):
    scanned.tags.add("lake/sales/2024.csv#email", "pii")
    scanned.owners.add("lake/sales", "finance")
    iri = scanned.show("lake/sales/2024.csv").iri
    folder.move("sales", "archive/revenue")
    report = scanned.ingest(folder.path)
    assert Move("lake/sales/2024.csv", "lake/archive/revenue/2024.csv") in report.moved
    assert (report.added, report.removed) == ((), ())
    assert scanned.show("lake/archive/revenue/2024.csv").iri == iri
    assert scanned.show("lake/archive/revenue/2024.csv#email").tags == ("pii",)
    assert scanned.show("lake/archive/revenue").owners == ("finance",)
    folder.write("sales/2024.csv", "email\nnew@example.org\n")
    scanned.ingest(folder.path)
    assert scanned.show("lake/sales/2024.csv").iri != iri
    assert scanned.show("lake/sales/2024.csv#email").tags == ()


def test_a_copy_does_not_take_the_original_s_tags(scanned, folder):
    scanned.tags.add("lake/sales/2023.csv", "old")
    shutil.copy(folder.path / "sales/2023.csv", folder.path / "a copy.csv")
    scanned.ingest(folder.path)
    assert (scanned.show("lake/sales/2023.csv").tags, scanned.show("lake/a copy.csv").tags) == (("old",), ())


def test_a_missing_or_emptied_folder_removes_nothing_unless_forced(scanned, folder):
    before = dumped(scanned)
    shutil.rmtree(folder.path)
    with pytest.raises(NotFoundError):
        scanned.ingest(folder.path, name="lake", force=True)
    folder.path.mkdir()
    with pytest.raises(ConflictError, match=r"4 of the 4 files.*--force"):
        scanned.ingest(folder.path)
    assert dumped(scanned) == before
    assert len(scanned.ingest(folder.path, force=True).removed) == 4
    assert paths(scanned) == ["lake"]


def test_losing_a_large_share_needs_force_but_excluding_it_does_not(scanned, folder):
    for number in range(6):
        folder.write(f"mount/{number}.csv", f"n\n{number}\n")
    scanned.ingest(folder.path)
    shutil.rmtree(folder.path / "mount")
    with pytest.raises(ConflictError, match="6 of the 10"):
        scanned.ingest(folder.path)
    assert len(scanned.ingest(folder.path, exclude=["mount"]).removed) == 6


def test_a_folder_that_cannot_be_reached_is_not_an_empty_one(scanned, folder, tmp_path):
    folder.write("../disk/t/day=1/part-0.csv", "a\n1\n")
    (folder.path / "mounted").symlink_to(tmp_path / "disk")
    scanned.ingest(folder.path)
    before = dumped(scanned)
    (tmp_path / "disk").rename(tmp_path / "away")
    report = scanned.ingest(folder.path)
    assert report.removed == ()
    assert "lake/mounted" in report.warnings[0]
    assert dumped(scanned) == before


def test_a_corrupt_file_is_cataloged_with_its_error_and_keeps_its_last_fields(scanned, folder):
    folder.write("t.parquet", parquet(a=[1]))
    scanned.ingest(folder.path)
    folder.write("t.parquet", b"PAR1 half written")
    folder.write("u.parquet", b"never was")
    report = scanned.ingest(folder.path)
    assert [error.split(":")[0] for error in report.errors] == ["lake/t.parquet", "lake/u.parquet"]
    assert [field.name for field in scanned.show("lake/t.parquet").fields] == ["a"]
    assert scanned.show("lake/u.parquet").error
    assert scanned.ingest(folder.path).commit is None
    folder.write("t.parquet", parquet(a=[1, 2]))
    scanned.ingest(folder.path)
    assert (scanned.show("lake/t.parquet").error, scanned.show("lake/t.parquet").row_count) == (None, 2)


def test_a_partitioned_folder_is_one_table_whose_keys_are_fields(lake, folder):
    folder.write("t/ym=202201/ymd=20220101/a.parquet", parquet(v=[1, 2]))
    folder.write("t/ym=202201/ymd=20220102/a.parquet", parquet(v=[2, 3]))
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/t/ym=202201", "january")
    folder.write("t/ym=202202/ymd=20220201/a.parquet", parquet(v=[9]))
    assert lake.ingest(folder.path).read == 1
    table = lake.show("lake/t")
    assert (table.kinds, table.row_count, table.file_count) == (("table",), 5, 3)
    assert [(f.name, f.distinct_count, f.is_partition_key) for f in table.fields] == [
        ("v", 4, False),
        ("ym", 2, True),
        ("ymd", 3, True),
    ]
    partition = lake.show("lake/t/ym=202201")
    assert (partition.partition_key, partition.partition_value, partition.tags) == ("ym", "202201", ("january",))
    assert column(lake, 'SELECT ?p { ?t a kgl:Table; kgl:path ?p FILTER STRSTARTS(?p, "lake/t") }') == ["lake/t"]
    assert lake.ingest(folder.path).commit is None
    assert lake.check().problems == ()


def test_a_sheet_s_fields_keep_their_tags_as_other_sheets_come_and_go(lake, folder):
    staff = [["name", "pay"], ["Ada", 5]]
    folder.write("b.xlsx", workbook(Staff=staff))
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/b.xlsx#pay", "secret")
    folder.write("b.xlsx", workbook(Staff=staff, Rooms=[["room", "seats"], ["A", 4]]))
    lake.ingest(folder.path)
    assert [(e.path, e.kinds) for e in lake.ls("lake/b.xlsx")] == [
        ("lake/b.xlsx/Rooms", ("table",)),
        ("lake/b.xlsx/Staff", ("table",)),
    ]
    assert (lake.show("lake/b.xlsx").kinds, lake.show("lake/b.xlsx/Staff#pay").tags) == (("file",), ("secret",))
    assert lake.ingest(folder.path).commit is None
    folder.write("b.xlsx", workbook(Staff=staff))
    lake.ingest(folder.path)
    assert lake.show("lake/b.xlsx#pay").tags == ("secret",)
    assert lake.check().problems == ()


def test_excludes_and_reading_options_are_remembered_until_reset(lake, folder):
    folder.write("odd.csv", "a|b;c\n1|2;3\n")
    lake.ingest(folder.path, name="lake", exclude=["*.md"])
    for delimiter, names in ((";", ["a|b", "c"]), ("|", ["a", "b;c"])):
        assert lake.ingest(folder.path, options=ReadOptions(match="odd.csv", delimiter=delimiter)).read == 1
        assert lake.ingest(folder.path).commit is None
        assert [field.name for field in lake.show("lake/odd.csv").fields] == names
    assert lake.ingest(folder.path, reset_options=True).added == ("lake/notes.md",)


def test_a_single_file_is_a_source(lake, folder):
    tags = folder.write("../tags.csv", "path,title,tags\n2024.csv,Sales,money\n")
    lake.ingest(folder.path / "sales/2024.csv", tags=tags)
    assert (paths(lake), lake.show("2024.csv").tags) == (["2024.csv"], ("money",))
    assert lake.ingest(folder.path / "sales/2024.csv").commit is None


def test_a_name_in_use_at_another_location_is_refused_unless_the_source_moved(scanned, folder, tmp_path):
    scanned.tags.add("lake/notes.md", "kept")
    shutil.copytree(folder.path, tmp_path / "copy")
    with pytest.raises(ConflictError, match="--name"):
        scanned.ingest(tmp_path / "copy", name="lake")
    shutil.rmtree(folder.path)
    scanned.ingest(tmp_path / "copy", name="lake")
    notes = scanned.show("lake/notes.md")
    assert (notes.tags, notes.location) == (("kept",), (tmp_path / "copy/notes.md").as_uri())


@pytest.mark.parametrize("name", ["", "a/b", "..", "x" * 300])
def test_a_source_s_name_is_one_segment(lake, folder, name):
    with pytest.raises(InvalidInputError, match="--name" if name else "is empty"):
        lake.ingest(folder.path, name=name)


def test_a_dry_run_reports_and_makes_no_home(lake, folder, home):
    assert len(lake.ingest(folder.path, dry_run=True).added) == 4
    assert lake.ls() == ()
    assert not home.exists()


def test_forget_removes_all_of_one_source_and_nothing_of_another(lake, folder):
    lake.ingest(folder.path / "sales", name="other")
    before = dumped(lake)
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/people.json#address.zip", "pii")
    lake.update("INSERT { ?a <urn:link> ?b } WHERE { ?a kgl:path 'other' . ?b kgl:path 'lake/notes.md' }")
    lake.forget("lake")
    assert dumped(lake) == before
    lake.ingest(folder.path, name="lake")
    assert lake.show("lake/people.json#address.zip").tags == ()
    with pytest.raises(NotFoundError, match="lake, other"):
        lake.forget("lake/sales")


def test_a_dump_loaded_into_another_home_can_be_rescanned(scanned, folder, tmp_path):
    scanned.tags.add("lake/sales/2024.csv#id", "key")
    scanned.dump(tmp_path / "dump.nq")
    assert scanned.load(tmp_path / "dump.nq").commit is None
    folder.write("sales/2024.csv", "id\n1\n2\n3\n")
    scanned.ingest(folder.path)
    with Lake.temporary() as other:
        other.load(tmp_path / "dump.nq")
        other.ingest(folder.path)
        assert dumped(other) == dumped(scanned)


def test_a_scan_works_again_after_everything_was_deleted(scanned, folder):
    before = dumped(scanned)
    for wipe in ("CLEAR ALL", "DELETE WHERE { ?s ?p ?o }"):
        scanned.update(wipe)
        assert dumped(scanned) == set()
        scanned.ingest(folder.path, name="lake")
        assert dumped(scanned) == before


def test_a_person_s_correction_of_a_measured_fact_outlasts_scans(scanned, folder):
    scanned.update(
        "DELETE { ?f kgl:dataType ?t } INSERT { ?f kgl:dataType 'string' } WHERE { ?f kgl:name 'id'; kgl:dataType ?t }"
    )
    folder.write("sales/2023.csv", "id,amount\n1.5,3\n")
    scanned.ingest(folder.path)
    assert scanned.show("lake/sales/2023.csv#id").data_type == "string"
    assert scanned.check().problems == ()


@seeded(4)
def test_any_sequence_of_edits_and_scans_equals_one_fresh_scan(lake, folder, seed):
    def described(catalog):
        def flat(resource):
            facts = vars(resource) | {"iri": None, "checks": None, "fields": list(map(flat, resource.fields))}
            return sorted(facts.items())

        # The watch's findings are about the way there, which a fresh scan has not seen.
        said = [line for line in dumped(catalog) if not line.startswith("<urn:kglake:check:")]
        return [flat(catalog.show(path)) for path in paths(catalog)], len(said)

    dice = random.Random(seed)
    names = ["a.csv", "b.csv", "d/a.csv", "d/e/c.csv", "t/k=1/part-0.csv", "t/k=2/part-0.csv", "t/loose.csv"]
    for _ in range(12):
        for _ in range(dice.randint(1, 3)):
            name, other = dice.sample(names, 2)
            if not (folder.path / name).exists() or dice.random() < 0.4:
                fields = dice.choices("wxyz", k=dice.randint(2, 4))
                folder.write(name, ",".join(fields) + "\n" + ",".join(dice.choice(["1", "2.5"]) for _ in fields) + "\n")
            elif dice.random() < 0.5 and not (folder.path / other).exists():
                folder.move(name, other)
            else:
                folder.remove(name)
        lake.ingest(folder.path, name="lake", force=True)
    with Lake.temporary() as fresh:
        fresh.ingest(folder.path, name="lake")
        assert described(lake) == described(fresh)
    assert lake.check().problems == ()


@pytest.mark.parametrize("last", ["c.csv", "a.csv"])
def test_tags_follow_content_through_a_chain_or_a_swap_of_moves(lake, folder, last):
    for name in "ab":
        folder.write(f"{name}.csv", f"{name}\n1\n")
    lake.ingest(folder.path, name="lake")
    for name in "ab":
        lake.tags.add(f"lake/{name}.csv", name)
    for old, new in (("b.csv", "held"), ("a.csv", "b.csv"), ("held", last)):
        folder.move(old, new)
    lake.ingest(folder.path)
    assert (lake.show("lake/b.csv").tags, lake.show(f"lake/{last}").tags) == (("a",), ("b",))
    assert lake.check().problems == ()


def test_old_content_under_a_new_name_is_a_copy_if_the_path_lives_on(scanned, folder):
    scanned.tags.add("lake/sales/2023.csv", "kept")
    folder.move("sales/2023.csv", "backup.csv")
    folder.write("sales/2023.csv", "id\n7\n")
    assert "lake/backup.csv holds what lake/sales/2023.csv held" in scanned.ingest(folder.path).warnings[0]
    assert scanned.show("lake/sales/2023.csv").tags == ("kept",)


def test_newcomers_do_not_take_over_what_is_only_empty_or_away(lake, folder):
    folder.write("inbox/one.csv", "x\n1\n")
    folder.write("salaries.csv", "name,pay\n")
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/inbox", "unchecked")
    lake.tags.add("lake/salaries.csv", "secret")
    folder.move("inbox/one.csv", "approved/one.csv")
    folder.remove("salaries.csv")
    lake.ingest(folder.path)
    folder.write("public.csv", "name,pay\n")
    folder.write("inbox/two.csv", "x\n2\n")
    lake.ingest(folder.path)
    assert [lake.show(f"lake/{path}").tags for path in ("approved", "public.csv", "inbox")] == [(), (), ("unchecked",)]


def test_fields_keep_their_tags_as_a_file_joins_and_leaves_a_partitioned_table(scanned, folder):
    scanned.tags.add("lake/sales/2024.csv#email", "pii")
    folder.move("sales/2024.csv", "t/year=2024/data.csv")
    scanned.ingest(folder.path)
    assert scanned.show("lake/t#email").tags == ("pii",)
    folder.move("t/year=2024/data.csv", "alone.csv")
    scanned.ingest(folder.path)
    assert scanned.show("lake/alone.csv#email").tags == ("pii",)
    assert scanned.check().problems == ()
