"""Atlas's archives, entities and notifications, from files."""

import gzip
import io
import json
import zipfile

import pytest

from kglake import InvalidInputError, Lake, LimitError, NotFoundError
from tests.atlas.atlas_cases import (
    create,
    envelope,
    fields,
    hive_table,
    lines,
    named,
    packed,
    process,
    sources,
    tables,
    zipped,
)
from tests.harness import column, run

USERS = "hive://prod/db.users"
# Live tables and fields, counted in the archives' JSON.
ARCHIVES = {
    "ctas": (2, 4), "dup_col_deleted": (1, 3), "hdfs_path1": (0, 0), "hive_db_lineage": (3, 6), "importFile": (2, 2),
    "sales-v1-full": (6, 21), "stocks-glossary": (0, 0), "stocks": (1, 7), "tag-propagation-data": (7, 20),
    "zip-direct-3": (0, 0),
}  # fmt: skip


@pytest.fixture(scope="module")
def samples(shared_data):
    return shared_data / "atlas"


@pytest.fixture(scope="module")
def archived(samples):
    with Lake.temporary() as lake:
        yield lake, {path.stem: lake.imports.atlas(path) for path in sorted(samples.glob("exports/*.zip"))}


def test_every_real_archive_imports_once_or_says_why_not(archived, samples):
    lake, reports = archived
    assert "nothing to import" in reports["empty"].warnings[0]
    assert {name: (it.tables, it.fields) for name, it in reports.items() if it.commit and not it.warnings} == ARCHIVES
    assert lake.imports.atlas(samples / "exports/dup_col_deleted.zip").commit is None


def test_old_archives_give_table_and_column_lineage(archived):
    lake, _ = archived
    assert sources(lake, "hive://cl1/database2.table2") == ["hive://cl1/database1.table1"]
    assert sources(lake, "hive://cl1/database2.table2#id") == ["hive://cl1/database1.table1#id"]
    assert sources(lake, "hive://cl1/stocks.appl_daily_1") == ["hdfs://localhost.localdomain:8020/root/appl_daily.csv"]


def test_a_deleted_column_is_not_shown_beside_its_live_namesake(archived):
    table = archived[0].show("hive://bug_121861/database35_abcd.table35")
    assert [(it.position, it.name, it.native_type) for it in table.fields] == [
        (1, "id", "int"),
        (2, "name", "string"),
        (3, "dob", "date"),
    ]
    assert (table.owners, table.properties["tableType"], table.row_count) == (("hive",), "EXTERNAL_TABLE", 0)


def test_unknown_types_are_kept_and_the_streamed_layout_is_read(archived):
    lake, reports = archived
    view = lake.show("atlas://View_v1/product_dim_view")
    assert ("table" in view.kinds, view.tags, view.remotes[0].type) == (
        False,
        ("Dimension_v1", "JdbcAccess_v1"),
        "View_v1",
    )
    assert lake.show("atlas://Table_v1/customer_dim#name").tags == ("PII_v1",)
    assert lake.show("atlas://AtlasGlossaryTerm/Yearly@Trends").properties["anchor"] == "Trends"
    assert reports["zip-direct-3"].files == 2


def test_real_hook_messages_and_notifications_are_read(lake, samples):
    lake.imports.atlas(samples / "hook-envelopes/create-db.json", samples / "hook-payloads")
    assert fields(lake, "hive://cm/cadb02.hh6") == ["col1"]
    assert "hdfs://ve0126.halxg.cloudera.com:8020/tmp/external/hh6.csv" in sources(lake, "hive://cm/cadb02.hh6")
    assert lake.imports.atlas(samples / "hook-envelopes/delete-db.json").deleted == 1
    assert "nothing to import" in lake.imports.atlas(samples / "hook-envelopes/create-db-ddl.json").warnings[0]
    lake.imports.atlas(samples / "entity-notifications")
    assert lake.show("atlas://Column/fe307578-e153-46bc-b044-09716c5ce638").tags == ("Fact", "Log Data", "PII")


def stored(**more):
    """A table as Atlas gives it back."""
    text = json.dumps(hive_table("users", "id", "mail", **more))
    return json.loads(text.replace('"-1"', '"g-t"').replace('"-c', '"g-c'))


def notice(operation, guid, kind="hive_table", **header):
    message = {"type": "ENTITY_NOTIFICATION_V2", "operationType": operation}
    return envelope(message | {"entity": {"typeName": kind, "guid": guid} | header})


def test_an_inherited_classification_is_shown_and_not_assigned(lake):
    tags = [{"typeName": "PII", "entityGuid": "g-t"}, {"typeName": "Flowed", "entityGuid": "upstream"}]
    types = {"classificationDefs": [{"name": "PII", "superTypes": ["Sensitive"]}]}
    meanings = [{"termGuid": "t", "displayText": "Customer"}]
    lake.imports.atlas(lines(types, stored(classifications=tags, labels=["gold"], meanings=meanings)))
    table = lake.show(USERS)
    assert (table.tags, table.remotes[0].tags) == (("Customer", "PII", "gold"), ("Customer", "Flowed", "PII", "gold"))
    assert "Sensitive" in table.effective_tags


def test_partition_keys_follow_the_columns_and_business_attributes_are_properties(lake):
    body = hive_table("users", "day", "id", businessAttributes={"gov": {"level": 3}})
    links = body["entities"][0]["relationshipAttributes"]
    links["partitionKeys"] = [links["columns"].pop(0)]
    related = {"type": "ENTITY_NOTIFICATION_V2", "operationType": "RELATIONSHIP_CREATE"}
    related["relationship"] = {end: {"guid": end, "typeName": "hive_table"} for end in ("end1", "end2")}
    assert "about relationships" in lake.imports.atlas(lines(create(body), related)).warnings[0]
    assert (fields(lake, USERS), lake.show(USERS).properties) == (["id", "day"], {"gov.level": 3})


def test_an_export_warns_of_entities_that_were_only_named(lake):
    lake.imports.atlas(lines(create(process("load", "hive_column", ["db.a.x@prod"], ["db.b.y@prod"]))))
    assert "known only by name" in lake.exports.atlas(io.BytesIO(), copies=True).warnings[0]


def test_a_purge_reaches_what_is_kept_for_an_export(lake):
    table, load = hive_table("a"), process("load", "hive_table", ["db.a@prod"], ["db.b@prod"])
    for body in (table, load):
        body["entities"][0]["attributes"] |= {"userName": "Jürgen", "phone": 5550123}
    lake.imports.atlas(lines(create(table), create(load)))
    for value in ("Jürgen", "5550123"):
        lake.purge(value)
    lake.exports.atlas(output := io.BytesIO())
    text = b"".join(map(zipfile.ZipFile(output).read, zipfile.ZipFile(output).namelist()))
    assert text.count(b"userName") == 3 and b"rgen" not in text and b"5550123" not in text


def test_a_link_counts_only_if_it_and_its_entity_are_live(lake):
    ends = [
        named("hive_table", f"db.{name}@prod") | status
        for name, status in {"a": {}, "b": {"entityStatus": "DELETED"}, "c": {"relationshipStatus": "DELETED"}}.items()
    ]
    body = process("p", "hive_table", [], ["db.users@prod"])
    body["entities"][0]["relationshipAttributes"]["inputs"] = ends
    lake.imports.atlas(lines(body))
    assert sources(lake, USERS) == ["hive://prod/db.a"]


def test_a_header_changes_only_what_it_holds_even_without_a_name(lake):
    lake.imports.atlas(
        lines(stored(labels=["gold"], classifications=[{"typeName": "PII"}], customAttributes={"k": "v"}))
    )
    lake.tags.add(USERS, "mine")
    added = notice("CLASSIFICATION_ADD", "g-c1", "hive_column", classifications=[{"typeName": "Mail"}])
    lake.imports.atlas(lines(notice("CLASSIFICATION_DELETE", "g-t"), added))
    table = lake.show(USERS)
    assert (table.tags, table.properties) == (("gold", "mine"), {"k": "v"})
    assert [(it.name, it.tags) for it in table.fields] == [("id", ()), ("mail", ("Mail",))]
    lake.imports.atlas(lines(notice("ENTITY_DELETE", "g-c0", "hive_column")))
    assert fields(lake, USERS) == ["mail"]


def rename(old, new):
    entity = {"typeName": "hive_table", "attributes": {"qualifiedName": f"db.{new}@prod", "name": new}}
    target = named("hive_table", f"db.{old}@prod")
    return {"type": "ENTITY_PARTIAL_UPDATE_V2", "entityId": target, "entity": {"entity": entity}}


def drop(name):
    return {"type": "ENTITY_DELETE_V2", "entities": [named("hive_table", f"db.{name}@prod")]}


STORY = [
    create(hive_table("users", "id", "mail", "old")),
    create(hive_table("tmp", "x")),
    create(hive_table("copy", "gone")),
    create(process("p", "hive_table", ["db.users@prod", "db.tmp@prod"], ["db.copy@prod"])),
    {"type": "ENTITY_FULL_UPDATE_V2", "entities": hive_table("users", "id", "mail")},
    rename("users", "people"),
    create(hive_table("users", "fresh")),
    drop("tmp"),
    create(hive_table("again", "first")),
    drop("again"),
    create(hive_table("again", "second")),
]


@pytest.mark.parametrize("size", [1, 3, len(STORY)])
def test_hook_messages_end_the_same_however_they_are_batched(lake, size):
    for start in range(0, len(STORY), size):
        lake.imports.atlas(lines(*STORY[start : start + size]))
    found = {path.removeprefix("hive://prod/db."): fields(lake, path) for path in tables(lake)}
    assert found == {"people": ["id", "mail"], "users": ["fresh"], "copy": ["gone"], "again": ["second"], "tmp": []}
    assert sorted(sources(lake, "hive://prod/db.copy")) == ["hive://prod/db.people", "hive://prod/db.tmp"]
    assert [each.path for each in lake.ls("hive://prod/db") if each.gone] == ["hive://prod/db.tmp"]


def test_what_atlas_deletes_leaves_its_tags_on_what_was_made_from_it(lake):
    def pii():
        return {
            f"{path.removeprefix('hive://prod/db.')}#{name}" for path, name, _ in lake.query(name="pii-fields").rows
        }

    made = [hive_table(name, "id", "mail") for name in ("users", "tmp", "copy")]
    made[0]["referredEntities"]["-c1"]["classifications"] = [{"typeName": "PII"}]
    made.append(process("p", "hive_column", ["db.users.mail@prod"], ["db.tmp.mail@prod"]))
    made.append(process("q", "hive_column", ["db.tmp.mail@prod"], ["db.copy.mail@prod"]))
    lake.imports.atlas(lines(*map(create, made)))
    narrower = {"type": "ENTITY_FULL_UPDATE_V2", "entities": hive_table("users", "id")}
    with_process = {"type": "ENTITY_DELETE_V2", "entities": [named("Process", "p")]}
    warnings = lake.imports.atlas(lines(narrower, drop("tmp"), with_process)).warnings
    assert pii() == {"copy#mail"} and "db.copy#mail keeps PII" in warnings[0]
    assert lake.impact(f"{USERS}#mail")[-1].broken and lake.show(f"{USERS}#mail").gone
    assert lake.imports.atlas(lines(narrower)).commit is None
    lake.exports.atlas(copies := io.BytesIO(), copies=True)
    with Lake.temporary() as other:
        assert other.imports.atlas(io.BytesIO(copies.getvalue())).warnings == ()
        assert (len(tables(other)), fields(other, USERS)) == (2, ["id"])
    lake.imports.atlas(lines(create(made[0])))
    assert pii() == {"users#mail", "copy#mail"}
    lake.imports.atlas(lines(narrower, drop("copy")))
    assert (tables(lake), fields(lake, USERS), pii()) == ([USERS], ["id"], set()) and lake.check().ok


@pytest.mark.parametrize("is_hook_first", [True, False])
def test_a_guid_and_a_name_lead_to_one_table(lake, is_hook_first):
    for value in [create(hive_table("users", "id", "mail")), stored()][:: 1 if is_hook_first else -1]:
        lake.imports.atlas(lines(value))
    lake.tags.add(f"{USERS}#mail", "mine")
    lake.imports.atlas(lines(rename("users", "people")))
    table = lake.show("hive://prod/db.people")
    assert ([it.id for it in table.remotes], [it.tags for it in table.fields]) == (["g-t"], [(), ("mine",)])
    lake.imports.atlas(lines(notice("ENTITY_DELETE", "g-t") if is_hook_first else drop("people")))
    assert tables(lake) == []


def test_compressed_and_split_messages_are_joined_in_any_order(lake):
    one, two, three, lacking = (create(hive_table(name, "id")) for name in ("a", "b", "c", "d"))
    split, plain = packed(two, 3, id="b"), packed(three, 2, compressed=False, id="c")
    parts = [split[2], plain[1], split[0], split[0], *packed(one), plain[0], split[1], packed(lacking, 2, id="d")[0]]
    report = lake.imports.atlas(lines(*({"topic": "ATLAS_HOOK", "value": json.dumps(each)} for each in parts)))
    assert tables(lake) == [f"hive://prod/db.{name}" for name in "abc"]
    assert report.warnings == ("Left out the split message d, which lacks parts.",)


def test_a_table_at_a_scanned_location_lends_the_file_its_tags(scanned, folder):
    location = (folder.path / "sales/2024.csv").as_uri()
    body = hive_table("users", "email", location=location)
    body["referredEntities"]["-c0"]["classifications"] = [{"typeName": "PII"}]
    path = {"typeName": "fs_path", "guid": "-2", "attributes": {"qualifiedName": location, "path": location}}
    load = process("load", "hive_table", [], ["db.users@prod"])
    load["entities"][0]["relationshipAttributes"]["inputs"] = [named("fs_path", location)]
    scanned.imports.atlas(lines(body, path, load), config={"atlas": {"url": "https://atlas.example.org"}})
    assert scanned.show("lake/sales/2024.csv#email").tags == ("PII",)
    assert (USERS in tables(scanned), sources(scanned, "lake/sales/2024.csv")) == (False, [])


def test_rdbms_and_s3_types_become_tables_and_files(lake):
    def entity(kind, name, **attributes):
        return {"typeName": kind, "guid": f"-{name}", "attributes": {"qualifiedName": name, "name": name} | attributes}

    def to(name):
        return {"guid": f"-{name}"}

    key = "s3a://bucket/in/a#1.csv@cm"
    entities = [
        entity("rdbms_instance", "pg", rdbms_type="PostgreSQL", hostname="db", port=5432),
        entity("rdbms_db", "shop", instance=to("pg")),
        entity("rdbms_table", "orders", db=to("shop"), comment="All orders"),
        entity("rdbms_column", "total", table=to("orders"), data_type="numeric"),
        entity("rdbms_index", "by_total", table=to("orders"), columns=[to("total")]),
        entity("aws_s3_v2_object", key, size=5),
        entity("sqoop_process", "load", inputs=[to(key)], outputs=[to("orders")]),
    ]
    lake.imports.atlas(lines({"entities": entities}))
    table = lake.show("rdbms://default/orders")
    assert (tables(lake), table.description) == ([table.ref], "All orders")
    assert [(it.name, it.native_type) for it in table.fields] == [("total", "numeric")]
    assert sources(lake, table.ref) == ["s3://bucket/in/a%231.csv"]
    assert "file" in lake.show("s3://bucket/in/a%231.csv").kinds
    assert lake.check().ok


def test_an_archive_can_be_unpacked_zipped_again_or_compressed(lake, samples, tmp_path):
    original = samples / "exports/ctas.zip"
    lake.imports.atlas(original)
    with zipfile.ZipFile(original) as archive:
        archive.extractall(tmp_path / "unpacked")
        again = {f"my export/{name}": archive.read(name) for name in archive.namelist()}
    rezipped = zipped(again | {"__MACOSX/._a.json": b"\0", "notes.txt": "x"})
    for form in (tmp_path / "unpacked", rezipped, io.BytesIO(gzip.compress(original.read_bytes()))):
        report = lake.imports.atlas(form)
        assert (report.tables, report.commit, report.warnings) == (2, None, ())
    partial = zipped({"atlas-export-order.json": '["g"]', "atlas-export-info.json": '{"operationStatus": "FAIL"}'})
    assert len(lake.imports.atlas(partial).warnings) == 3


GOOD = json.dumps(stored())
BOMB = packed(create(hive_table("x" * 2_000_000)))
REFUSED = {
    "leaves the archive": [zipped({"a.json": GOOD, name: "{}"}) for name in ("../x", "/etc/x", "a\\..\\..\\x", "C:x")],
    "more than 1 MB": [zipped({"a.json": " " * 600_000 + GOOD, "b.json": " " * 600_000})],
    "larger than 1 MB": [lines(*BOMB)],
    "damaged ZIP": [io.BytesIO(zipped({"a.json": GOOD}).read()[:-30])],
    "not JSON": [io.BytesIO(GOOD.encode()[:-5]), zipped({"a.json": "{"})],
    "not as Atlas writes it": [lines({"entities": {"a": 1}}), lines(create(None)), lines(notice("X", "g", labels=1))],
    "neither a typeName": [lines({"entity": {"attributes": {}}})],
    "msgSplitIdx is wrong": [lines(envelope("x", msgSplitCount=2, msgSplitIdx=2, msgId="m"))],
    "nor base64": [lines(envelope("é"))],
}


def test_bad_input_is_refused_and_stores_nothing(tmp_path):
    with Lake.temporary(settings={"load_mb": 1}) as lake:
        for message, files in REFUSED.items():
            for file in files:
                with pytest.raises((InvalidInputError, LimitError), match=message):
                    lake.imports.atlas(lines(stored()), file)
        with pytest.raises(InvalidInputError, match="no entity, notification"):
            lake.imports.atlas(lines({"hello": 1}, 5))
        with pytest.raises(NotFoundError):
            lake.imports.atlas(tmp_path / "none.zip")
        assert "Atlas 0.x" in lake.imports.atlas(lines({"type": "ENTITY_CREATE", "entities": []})).warnings[-1]
        assert column(lake, "SELECT ?s { ?s ?p ?o }") == []


def test_the_shell_imports_and_exports(scanned, home, tmp_path):
    assert "Wrote 3 tables" in run(home, "export", "atlas", "--output", tmp_path / "out.zip").stdout
    report = json.loads(run(tmp_path / "other", "import", "atlas", tmp_path / "out.zip", "--json").stdout)
    assert (report["tables"], report["files"]) == (3, 1)


def test_a_column_finds_its_field_as_in_any_other_import(lake, disk):
    disk.write("users.csv", "id,mail\n1,a\n")
    lake.ingest(disk.path, name="lake")
    lake.rename("lake/users.csv#mail", "address")
    body = hive_table("users", "id", "mail", location=(disk.path / "users.csv").as_uri())
    body["referredEntities"]["-c1"]["classifications"] = [{"typeName": "secret"}]
    assert lake.imports.atlas(lines(create(body))).warnings == ()
    assert lake.show("lake/users.csv#address").tags == ("secret",)

    with lake.run("load") as run:
        run.write("hive://prod/db.visits", {"USERID": run.read("lake/users.csv")["id"]})
    for _ in range(2):
        lake.imports.atlas(lines(create(hive_table("visits", "UserId"))))
        assert fields(lake, "hive://prod/db.visits") == ["UserId"]
    assert sources(lake, "hive://prod/db.visits#UserId") == ["lake/users.csv#id"] and lake.check().ok
