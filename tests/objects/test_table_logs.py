"""Delta and Iceberg tables that their own libraries wrote. What those cannot write is added to their logs."""

import gzip
import json
import shutil
from datetime import date

import fastavro
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pyarrow import parquet
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.types import LongType, StringType

from kglake import FieldChange, InvalidInputError
from kglake.features.catalog.snippets import pandas_snippet
from kglake.sources.files.scanner import scan
from tests.harness import column
from tests.objects.tables import facts, rows, stored

FIRST = pa.table({"id": [1, 2, 3], "k": ["a b", "c:%d", None], "box": [{"w": 1.5}, None, {"w": None}]})


def data_files(lake):
    return column(lake, "SELECT ?path { ?file kgl:dataFileOf ?table ; kgl:path ?path }")


def actions(path, version):
    return [json.loads(line) for line in (path / f"_delta_log/{version:020}.json").read_text().splitlines()]


def commit(path, version, *lines, ending="json"):
    (path / f"_delta_log/{version:020}.{ending}").write_text("\n".join(map(json.dumps, lines)))


def only_table(path):
    found = scan(str(path))
    assert not found.unreadable
    (table,) = found.partitioned
    return table


def upload(folder, bucket):
    for path in folder.rglob("*"):
        if path.is_file():
            bucket.write(f"t/{path.relative_to(folder)}", path.read_bytes())


def run_snippet(lake, ref):
    exec(pandas_snippet(lake.show(ref), lake.show(ref)), made := {})
    return made["df"]


def test_a_delta_table_follows_its_log(lake, tmp_path):
    path = tmp_path / "lake/t"
    write_deltalake(path, FIRST, partition_by=["k"])
    write_deltalake(path, FIRST.append_column("day", [[date(2024, 1, 1)] * 3]), mode="append", schema_mode="merge")
    DeltaTable(path).delete("id = 1")
    (path / "README.md").write_text("Orders")
    report = lake.ingest(path.parent)
    assert (report.tables, report.files, report.warnings) == (1, 5, ())
    assert facts(lake, "lake/t") == (
        4,
        {
            "id": ("integer", 0, 2),
            "k": ("string", 2, 1),
            "box": ("object", 2, None),
            "box.w": ("number", 2, 0),
            "day": ("date", 2, 1),
        },
    )
    table = lake.show("lake/t")
    assert (table.table_format, table.table_version, len(run_snippet(lake, "lake/t"))) == ("delta", "2", 4)
    assert [field.name for field in table.fields if field.is_partition_key] == ["k"]
    assert lake.ingest(path.parent).commit is None

    DeltaTable(path).create_checkpoint()
    for version in range(2):
        (path / f"_delta_log/{version:020}.json").unlink()
    write_deltalake(path, FIRST, mode="append", schema_mode="merge")
    assert lake.ingest(path.parent).read == 3 and lake.show("lake/t").row_count == 7
    assert data_files(lake) == sorted(f"lake/t/{name}" for name in DeltaTable(path).to_pyarrow_dataset().files)

    lake.tags.add("lake/t#id", "key")
    DeltaTable(path).delete()
    assert len(lake.ingest(path.parent).removed) == 7
    assert lake.show("lake/t").row_count == 0 and lake.show("lake/t#id").tags == ("key",)
    assert lake.ingest(path.parent).commit is None and not lake.check().problems


def test_the_log_says_which_files_count_even_if_their_folders_are_named_like_loads(lake, tmp_path):
    write_deltalake(
        tmp_path / "t", pa.table({"id": [1, 2], "snapshot": ["2024-01-01", "2024-01-02"]}), partition_by=["snapshot"]
    )
    lake.ingest(tmp_path / "t")
    assert [len(lake.layout.files("t", where=where)) for where in ((), "snapshot=2024-01-01")] == [2, 1]


def test_mapped_delta_columns_go_by_their_present_names(lake, tmp_path):
    path = tmp_path / "t"
    write_deltalake(path, FIRST, partition_by=["k"], configuration={"delta.columnMapping.mode": "name"})
    lake.ingest(path)
    lake.tags.add("t#box.w", "weight")
    (metadata,) = (each for each in actions(path, 0) if "metaData" in each)
    commit(path, 1, json.loads(json.dumps(metadata).replace('\\"id\\"', '\\"no\\"').replace('\\"w\\"', '\\"v\\"')))
    report = lake.ingest(path)
    assert [(each.change, each.old_name, each.field) for each in report.field_changes] == [
        ("renamed", "id", "no"),
        ("renamed", "w", "box.v"),
    ]
    assert report.read == 0 and lake.show("t#box.v").tags == ("weight",)
    assert facts(lake, "t") == (
        3,
        {"no": ("integer", 0, 3), "k": ("string", 1, 2), "box": ("object", 1, None), "box.v": ("number", 1, 1)},
    )
    assert rows(lake, "t", "no", "k", "box.v") == [(1, "a b", 1.5), (2, "c:%d", None), (3, None, None)]


def test_a_delta_column_that_is_renamed_as_mapping_begins_keeps_its_tags(lake, tmp_path):
    write_deltalake(path := tmp_path / "t", FIRST.select(["id"]))
    lake.ingest(path)
    lake.tags.add("t#id", "key")
    (metadata,) = (each["metaData"] for each in actions(path, 0) if "metaData" in each)
    field = {"name": "no", "type": "long", "metadata": {"delta.columnMapping.physicalName": "id"}}
    mapped = {"schemaString": json.dumps({"fields": [field]}), "configuration": {"delta.columnMapping.mode": "name"}}
    commit(path, 1, {"metaData": metadata | mapped})
    lake.ingest(path)
    assert lake.show("t#no").tags == ("key",)


def test_rows_under_a_deletion_vector_are_not_counted_or_sampled(lake, tmp_path):
    path = tmp_path / "t"
    write_deltalake(path, FIRST, configuration={"delta.enableDeletionVectors": "true"})
    assert only_table(path).table.fields[1].sample
    (add,) = (each["add"] for each in actions(path, 0) if "add" in each)
    vector = {"storageType": "u", "pathOrInlineDv": "a" * 20, "offset": 1, "sizeInBytes": 36, "cardinality": 2}
    commit(path, 1, {"add": add | {"deletionVector": vector}}, {"remove": {"path": add["path"], "dataChange": True}})
    table = only_table(path).table
    assert (table.row_count, table.fields[1].null_count, table.fields[1].sample) == (1, None, ())
    DeltaTable(path).create_checkpoint()
    assert only_table(path).table == table
    lake.ingest(path)
    with pytest.raises(InvalidInputError, match="marks rows as deleted"):
        rows(lake, "t", "id")


def test_every_kind_of_delta_checkpoint_is_read(tmp_path):
    path, log = tmp_path / "t", tmp_path / "t/_delta_log"
    write_deltalake(path, FIRST, partition_by=["k"])
    expected, first = only_table(path).table, actions(path, 0)
    DeltaTable(path).create_checkpoint()
    state = parquet.read_table(classic := log / f"{0:020}.checkpoint.parquet")
    classic.unlink()
    parts = [log / f"{0:020}.checkpoint.{part:010}.{2:010}.parquet" for part in (1, 2)]
    parquet.write_table(state[:2], parts[0])
    assert only_table(path).table == expected
    parquet.write_table(state[2:], parts[1])
    (log / f"{0:020}.json").unlink()
    assert only_table(path).table == expected

    for part in parts:
        part.unlink()
    (log / "_sidecars").mkdir()
    parquet.write_table(state.select(["add"]), log / "_sidecars/s.parquet")
    heads = [each for each in first if "add" not in each]
    commit(path, 0, *heads, {"sidecar": {"path": "s.parquet"}}, ending=f"checkpoint.{'0' * 36}.json")
    assert only_table(path).table == expected


def test_a_log_cannot_lead_a_scan_out_of_its_table(tmp_path):
    path = tmp_path / "t"
    write_deltalake(path, pa.table({"k": ["in"]}))
    (tmp_path / "out.parquet").write_bytes(stored({"k": ["out"]}))
    (path / "own.parquet").write_bytes(stored({"k": ["own", "own"]}))
    outside = ({"path": name, "stats": '{"numRecords": 1}'} for name in ("../out.parquet", f"{tmp_path}/out.parquet"))
    commit(path, 1, *({"add": each} for each in (*outside, {"path": (path / "own.parquet").as_uri()})))
    table = only_table(path)
    assert (table.table.row_count, sorted(table.table.fields[0].sample), len(table.files)) == (5, ["in", "own"], 2)
    assert table.warnings[0].startswith("2 of its data files are missing, excluded or outside")


@pytest.mark.parametrize(
    ("version", "text"), [(1, '{"add": {"pa'), (2, "{}"), (1, "[]"), (1, '{"metaData": {"schemaString": "{}"}}')]
)
def test_a_damaged_log_loses_nothing(lake, tmp_path, version, text):
    write_deltalake(path := tmp_path / "t", FIRST)
    lake.ingest(path)
    before = facts(lake, "t"), data_files(lake)
    (damaged := path / f"_delta_log/{version:020}.json").write_text(text)
    for _ in range(2):
        assert "its Delta log cannot be read" in lake.ingest(path).warnings[0]
        assert (facts(lake, "t"), data_files(lake)) == before and lake.show("t").error
    damaged.unlink()
    assert not lake.ingest(path).warnings and not lake.show("t").error


def new_iceberg(folder, schema=FIRST.schema, **properties):
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=folder.as_uri())
    catalog.create_namespace("db")
    return catalog.create_table("db.t", schema, location=(folder / "t").as_uri(), properties=properties)


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    """`k` became `kind`, a new column took its name, and a row was deleted."""
    table = new_iceberg(folder := tmp_path_factory.mktemp("iceberg"))
    table.append(FIRST)
    table.delete("id = 1")
    with table.update_schema() as update:
        update.rename_column("k", "kind")
        update.add_column(("box", "note"), StringType())
    with table.update_schema() as update:
        update.add_column("k", LongType())
    with table.update_spec() as update:
        update.add_identity("kind")
    table.append(pa.Table.from_pylist([{"id": 4, "kind": "e f", "k": 9}], table.schema().as_arrow()))
    return folder / "t"


EVOLVED = {
    "id": ("integer", 0, 3),
    "kind": ("string", 1, 2),
    "box": ("object", 2, None),
    "box.w": ("number", 1, 0),
    "box.note": ("string", 1, 0),
    "k": ("integer", 2, 1),
}


def test_an_iceberg_table_has_its_current_schema_wherever_it_is_moved(lake, evolved, tmp_path):
    report = lake.ingest(evolved)
    assert (report.tables, report.files, report.warnings) == (1, 2, ()) and facts(lake, "t") == (3, EVOLVED)
    assert [field.name for field in lake.show("t").fields if field.is_partition_key] == ["kind"]
    assert len(run_snippet(lake, "t")) == 3 and lake.ingest(evolved).commit is None
    lake.ingest(shutil.copytree(evolved, tmp_path / "moved"))
    assert facts(lake, "moved") == (3, EVOLVED) and not lake.check().problems
    assert rows(lake, "moved", "id", "kind", "k") == [(2, "c:%d", None), (3, None, None), (4, "e f", 9)]


@pytest.mark.parametrize("form", ["delta", "iceberg"])
def test_a_file_that_the_log_does_not_name_is_cataloged_or_reported(lake, evolved, tmp_path, form):
    path = tmp_path / "raw/t"
    if form == "delta":
        write_deltalake(path, FIRST, partition_by=["k"])
        DeltaTable(path).delete("id = 1")
        DeltaTable(path).create_checkpoint()
    else:
        shutil.copytree(evolved, path)
    lake.layout.add("{zone}/{table}")
    assert not lake.ingest(path.parent).warnings
    table, parts = facts(lake, "raw/t"), data_files(lake)
    folder = next(path.rglob("k*=*")).relative_to(path)
    strays = sorted(["extra.parquet", "metadata/extra.parquet", f"{folder}/extra.parquet", "model.bin"])
    orphan = "part-00000-0e7c1f52-8c1d-4b5e-9d3a-5f6a7b8c9d0e-c000.snappy.parquet"
    for name in (*strays, orphan):
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_bytes(stored({"other": [name]}))
    report = lake.ingest(path.parent)
    assert sorted(report.added) == [f"raw/t/{name}" for name in strays] and lake.show("raw/t/extra.parquet#other")
    (warning,) = report.warnings
    assert f"are left out: '{orphan[-60:]}'." in warning
    assert (facts(lake, "raw/t"), data_files(lake)) == (table, parts)
    assert [each.path for each in lake.layout.check() if each.kind == "stray-file"] == sorted(report.added)
    again = lake.ingest(path.parent)
    assert (again.commit, again.warnings) == (None, ()) and not lake.check().problems


def test_tags_follow_an_iceberg_column_s_id_until_the_table_is_made_anew(lake, evolved, tmp_path):
    path = shutil.copytree(evolved, tmp_path / "t")
    (hint := path / "metadata/version-hint.text").write_text("1")
    lake.ingest(path)
    lake.tags.add("t#k", "pii")
    lake.rename("t#id", "number")
    hint.unlink()
    assert set(lake.ingest(path).field_changes) == {
        FieldChange("t", "kind", "renamed", None, None, "k"),
        FieldChange("t", "k", "added", None, "integer"),
        FieldChange("t", "box.note", "added", None, "string"),
    }
    assert {each.name: each.tags for each in lake.show("t").fields} == {
        "number": (),
        "kind": ("pii",),
        "box": (),
        "k": (),
    }
    assert column(lake, "SELECT ?value { ?partition kgl:partitionValue ?value }") == ["e f"]
    assert len(lake.layout.files("t", where="kind=e f")) == 2  # one is from before the table had partitions
    shutil.rmtree(path)
    new_iceberg(tmp_path, pa.schema({"kind": pa.string(), "other": pa.string()}))
    lake.ingest(path)
    assert {each.name: each.tags for each in lake.show("t").fields} == {"kind": ("pii",), "other": ()}


def test_tables_in_a_bucket_are_read_from_logs_and_footers(lake, evolved, tmp_path, bucket, proxy):
    upload(evolved, bucket)
    write_deltalake(tmp_path / "d/delta", FIRST, partition_by=["k"])
    upload(tmp_path / "d", bucket)
    assert lake.ingest(f"{bucket.url}/t").tables == 2
    assert facts(lake, "t")[1]["k"] == ("integer", 2, None) and facts(lake, "t")[1]["kind"] == ("string", 1, None)
    assert facts(lake, "t/delta")[1]["k"] == ("string", 1, 2) and lake.show("t").row_count == 3
    proxy.reset()
    assert lake.ingest(f"{bucket.url}/t").commit is None and not proxy.fetched()
    proxy.refuse = lambda request: request.path.endswith(".avro") and (403, "AccessDenied")
    report = lake.ingest(f"{bucket.url}/t", reread=True)
    assert "Iceberg log cannot be read: AccessDenied" in report.warnings[0] and not report.removed
    assert not lake.show("t/delta").error and lake.show("t").row_count == 3


def test_the_current_iceberg_metadata_is_found_without_a_catalog(evolved, tmp_path):
    metadata = shutil.copytree(evolved, tmp_path / "t") / "metadata"
    files = sorted(metadata.glob("*.metadata.json"))
    for hint, count in (("0", 0), (files[2].name, 2), ("nonsense", 3)):
        (metadata / "version-hint.text").write_text(f"{hint}\n")
        assert only_table(metadata.parent).table.row_count == count
    twin = shutil.copy(files[1], metadata / f"{files[-1].name[:6]}{'0' * 36}.metadata.json")
    table = only_table(metadata.parent)
    assert table.log.version == files[-1].name and "only its catalog knows" in table.warnings[0]
    twin.unlink()
    for number, file in enumerate(files, 1):
        (metadata / f"v{number}.gz.metadata.json").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    (metadata / "version-hint.text").write_text("2")
    assert only_table(metadata.parent).log.version == f"v{len(files)}.gz.metadata.json"


def test_files_without_field_ids_go_by_the_name_mapping(tmp_path):
    table = new_iceberg(tmp_path, **{"format-version": "1"})
    parquet.write_table(FIRST, added := tmp_path / "t/added.parquet")
    table.add_files([added.as_uri()])
    with table.update_schema() as update:
        update.rename_column("k", "kind")
    field = only_table(tmp_path / "t").table.fields[1]
    assert (field.name, field.null_count, field.distinct_count) == ("kind", 1, 2)


@pytest.mark.parametrize(
    ("deletes", "count"),
    [
        ({"content": 1}, 1),
        ({"content": 1, "file_format": "PUFFIN", "record_count": 1}, 2),
        ({"content": 2}, 3),
    ],
)
def test_iceberg_delete_files_lower_the_row_count(tmp_path, deletes, count):
    table = new_iceberg(tmp_path)
    table.append(FIRST)
    (manifest,) = (tmp_path / "t/metadata").glob("*-m0.avro")
    with manifest.open("rb") as file:
        (entry,), schema = (reader := fastavro.reader(file)), reader.writer_schema
    data, listed = entry["data_file"]["file_path"], tmp_path / "t/data/deletes.parquet"
    listed.write_bytes(stored({"file_path": [data, data, data, "gone"], "pos": [0, 2, 2, 1]}))
    (of_file,) = (each["type"]["fields"] for each in schema["fields"] if each["name"] == "data_file")
    of_file.append({"name": "referenced_data_file", "type": ["null", "string"], "default": None})
    deleting = entry["data_file"] | {"file_path": listed.as_uri(), "referenced_data_file": data} | deletes
    with manifest.open("wb") as file:
        fastavro.writer(file, schema, [entry, entry | {"sequence_number": 2, "data_file": deleting}])
    found = only_table(tmp_path / "t")
    assert (found.table.row_count, len(found.files), found.table.fields[0].null_count) == (count, 1, None)
    assert any("upper bound" in warning for warning in found.warnings) == (count == 3)


def written(tmp_path, name, **properties):
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=(tmp_path / "lake").as_uri())
    catalog.create_namespace_if_not_exists("db")
    paths = {f"write.{key}.path": (tmp_path / "lake" / path).as_uri() for key, path in properties.items()}
    table = catalog.create_table(f"db.{name}", FIRST.schema, (tmp_path / "lake" / name).as_uri(), properties=paths)
    table.append(FIRST)
    table.overwrite(FIRST.slice(0, 2))
    return table


@pytest.mark.parametrize("name", ["v170552123172800000{}", "v{}-{}", "{1}"])
def test_iceberg_metadata_goes_by_the_names_that_other_writers_give_it(tmp_path, name):
    written(tmp_path, "t")
    for number, path in enumerate(sorted((tmp_path / "lake/t/metadata").glob("*.json"))):
        path.rename(path.with_name(f"{name.format(number, path.name[6:42])}.metadata.json"))
    table = only_table(tmp_path / "lake")
    assert (table.path, table.table.row_count, len(table.files)) == ("t", 2, 1)


def test_iceberg_metadata_and_data_may_lie_elsewhere(lake, tmp_path):
    written(tmp_path, "inside", metadata="inside/meta")
    written(tmp_path, "apart", metadata="logs/apart/metadata")
    written(tmp_path, "one", metadata="metadata")
    written(tmp_path, "two", metadata="metadata").append(FIRST)
    written(tmp_path, "far", data="files/far")
    late = written(tmp_path, "late")
    late.transaction().set_properties({"write.metadata.path": f"{tmp_path}/lake/logs/late"}).commit_transaction()
    late.refresh().append(FIRST)
    root = shutil.move(tmp_path / "lake", tmp_path / "moved")
    report = lake.ingest(root, name="lake")
    counts = {each.path: each.row_count for each in lake.ls("lake", recursive=True) if "table" in each.kinds}
    expected = {"inside": 2, "apart": 2, "one": 2, "two": 5, "files/far": 2, "late": 5}
    assert counts == {f"lake/{name}": count for name, count in expected.items()}
    assert (report.files, report.warnings) == (8, ()) and lake.ingest(root).commit is None

    assert f"'{root}/logs/apart/metadata/0000" in pandas_snippet(*[lake.show("lake/apart")] * 2)
    max((root / "logs/apart/metadata").glob("*.json")).write_text("{")
    assert "log cannot be read" in lake.ingest(root).warnings[0] and lake.show("lake/apart").row_count == 2
    assert rows(lake, "lake/inside", "id") == [(1,), (2,)]
    assert len(rows(lake, "lake/two", "id")) == len(rows(lake, "lake/late", "id")) == 5
    assert rows(lake, "lake/files/far", "id") == [(1,), (2,)]
