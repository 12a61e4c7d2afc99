"""An archive or a push adds to an Atlas, and takes nothing from it."""

import copy
import io

import pytest

from kglake import Lake
from tests.atlas.atlas_cases import (
    create,
    entity,
    exported,
    hive_table,
    import_there,
    lines,
    picture,
    process,
    pushed,
    remote,
    tags,
)
from tests.harness import column, run

NEW = "lake/sales/2024.csv"
SAMPLES = [
    "ctas", "dup_col_deleted", "hdfs_path1", "hive_db_lineage", "importFile", "sales-v1-full", "stocks-glossary",
    "stocks", "tag-propagation-data", "zip-direct-3",
]  # fmt: skip
PII = {
    "typeName": "PII",
    "attributes": {"level": 3},
    "propagate": True,
    "removePropagationsOnEntityDelete": True,
    "validityPeriods": [{"startTime": "2024/01/01 00:00:00", "endTime": "2099/01/01 00:00:00", "timeZone": "UTC"}],
}


def everything(atlas, without=None):
    """Every entity and link, by guid, but for one classification and the times of changes."""
    found = copy.deepcopy(atlas.store.entities)
    for guid, each in found.items():
        del each["updateTime"]
        each["classifications"] = [it for it in each["classifications"] if it["typeName"] != without]
        each["links"] = sorted(map(str, atlas.store.links[guid]))
    return found


def carrying(atlas, name):
    found = atlas.store.entities.items()
    return {guid for guid, each in found if any(it["typeName"] == name for it in each["classifications"])}


def decorate(steward, *guids):
    """All that a steward can put on an entity."""
    level = {"name": "level", "typeName": "int", "isOptional": True}
    steward.post("/types/typedefs", json={"classificationDefs": [{"name": "PII", "attributeDefs": [level]}]})
    glossary = steward.post("/glossary", json={"name": "Business"}).json()["guid"]
    term = steward.post("/glossary/term", json={"name": "Contact", "anchor": {"glossaryGuid": glossary}}).json()["guid"]
    for guid in guids:
        steward.post(f"/entity/guid/{guid}/classifications", json=[PII]).raise_for_status()
        steward.put(f"/entity/guid/{guid}/labels", json=["checked"]).raise_for_status()
        steward.post(f"/entity/guid/{guid}/businessmetadata", json={"gov": {"days": 7}}).raise_for_status()
        steward.post(f"/glossary/terms/{term}/assignedEntities", json=[{"guid": guid}]).raise_for_status()


@pytest.mark.parametrize("way", ["push", "archive"])
@pytest.mark.parametrize("name", SAMPLES)
def test_a_tag_is_all_that_changes_in_an_atlas_that_holds_a_real_export(
    lake, atlas, atlas_config, steward, shared_data, name, way
):
    import_there(steward, atlas, io.BytesIO((shared_data / f"atlas/exports/{name}.zip").read_bytes()))
    decorate(steward, *(guid for guid, it in list(atlas.store.entities.items())[::2] if it["status"] == "ACTIVE"))
    config = atlas_config(types=["Referenceable", "AtlasGlossaryTerm"])
    before, types = everything(atlas), copy.deepcopy(atlas.store.types.defs)
    for tag in ("first", "second"):
        assert lake.pull("atlas", config=config).warnings == ()
        iris = column(lake, "SELECT DISTINCT ?s { ?s kgl:remoteRecord ?r; kgl:remoteId ?id }")
        for iri in iris:
            lake.tags.add(iri, tag)
        if way == "push":
            pushed(lake, config)
        else:
            import_there(steward, atlas, exported(lake))
        assert carrying(atlas, tag) == {it.id for iri in iris for it in lake.show(iri).remotes} != set()
        assert everything(atlas, without=tag) == before
        assert types.items() <= atlas.store.types.defs.items()
        before = everything(atlas)


@pytest.fixture
def guids(lake, atlas_config, steward):
    """Of two tables with lineage, which the lake has pulled. The first has a partition key."""
    body = hive_table("a", "day", "x", customAttributes={"theirs": "1"})
    links = body["entities"][0]["relationshipAttributes"]
    links["partitionKeys"] = [links["columns"].pop(0)]
    key = body["referredEntities"]["-c0"]["relationshipAttributes"]
    key["table"] = key["table"] | {"relationshipType": "hive_table_partitionkeys"}
    first = steward.post("/entity/bulk", json=body).json()["guidAssignments"]
    second = steward.post("/entity/bulk", json=hive_table("b", "y")).json()["guidAssignments"]
    steward.post("/entity/bulk", json=process("load", "hive_column", ["db.a.x@prod"], ["db.b.y@prod"]))
    decorate(steward, first["-1"], first["-c1"])
    lake.pull("atlas", config=atlas_config())
    return {"a": first["-1"], "day": first["-c0"], "x": first["-c1"], "b": second["-1"], "y": second["-c0"]}


def test_an_archive_leaves_alone_what_it_does_not_tag_and_what_was_changed_here(lake, atlas, steward, guids):
    steward.post(f"/entity/guid/{guids['b']}/classifications", json=[PII])
    steward.delete(f"/entity/guid/{guids['y']}")
    lake.tags.remove("hive://prod/db.a", "PII", "checked")
    lake.describe("hive://prod/db.a", title="Ours", description="Ours")
    lake.owners.add("hive://prod/db.a", "Ada")
    lake.properties.set("hive://prod/db.a", {"k": 1})
    for ref in ("a", "a#day", "a#x"):
        lake.tags.add(f"hive://prod/db.{ref}", "mine")
    before = everything(atlas)
    import_there(steward, atlas, exported(lake))
    assert carrying(atlas, "mine") == {guids[name] for name in ("a", "day", "x", "y")}
    assert everything(atlas, without="mine") == before
    with Lake.temporary() as other:
        other.imports.atlas(exported(lake))
        assert picture(other) == picture(lake)


@pytest.mark.parametrize("way", ["push", "archive"])
def test_a_steward_s_tag_is_not_sent_back_downstream_because_we_use_it_elsewhere(
    lake, atlas, atlas_config, steward, guids, way
):
    lake.tags.add("hive://prod/db.a#day", "PII")
    assert "PII" in lake.show("hive://prod/db.b#y").effective_tags
    pushed(lake, atlas_config()) if way == "push" else import_there(steward, atlas, exported(lake))
    assert carrying(atlas, "PII") == {guids[name] for name in ("a", "day", "x")}
    lake.tags.nest("PII", "secret")
    pushed(lake, atlas_config()) if way == "push" else import_there(steward, atlas, exported(lake))
    assert guids["y"] in carrying(atlas, "secret")


def test_what_an_archive_cannot_give_back_whole_is_left_alone_with_a_warning(lake, atlas, steward, guids):
    steward.post("/entity/bulk", json=hive_table("c", classifications=[PII]))
    lake.imports.atlas(lines(create(hive_table("c"))))
    for name in "abc":
        lake.tags.add(f"hive://prod/db.{name}", "mine")
    before = everything(atlas)
    for send in ({"tags": ["mine"]}, {"properties": []}):
        report = lake.exports.atlas(output := io.BytesIO(), config={"send": send})
        assert any("(2)" in each and "kglake push atlas" in each for each in report.warnings)
        import_there(steward, atlas, io.BytesIO(output.getvalue()))
        assert (carrying(atlas, "mine"), everything(atlas, without="mine")) == ({guids["b"]}, before)


def test_copies_give_another_atlas_values_periods_and_business_attributes(lake, atlas, steward, guids, home, tmp_path):
    kept = ("classifications", "businessAttributes", "customAttributes")
    before = [atlas.store.entities[guids["a"]][key] for key in kept]
    assert any("--copies" in each for each in lake.exports.atlas(io.BytesIO()).warnings)
    atlas.reset()
    run(home, "export", "atlas", "--copies", "--output", tmp_path / "out.zip")
    import_there(steward, atlas, io.BytesIO((tmp_path / "out.zip").read_bytes()))
    assert [atlas.store.entities[guids["a"]][key] for key in kept] == before
    assert tags(atlas, "db.a@prod") == (["PII"], ["Contact", "checked"], [])
    assert remote(atlas)["load"][-1]["inputs"] == ["db.a.x@prod"]


@pytest.mark.parametrize("first", ["push", "archive"])
def test_a_later_archive_keeps_what_stewards_put_on_our_entities(scanned, atlas, atlas_config, steward, first):
    ref = f"{NEW}#email"
    scanned.tags.add(ref, "old")
    pushed(scanned, atlas_config()) if first == "push" else import_there(steward, atlas, exported(scanned))
    decorate(steward, entity(atlas, ref)["guid"])
    scanned.pull("atlas", config=atlas_config())
    scanned.tags.remove(ref, "old")
    scanned.tags.add(ref, "new")
    import_there(steward, atlas, exported(scanned))
    assert tags(atlas, ref) == (["PII", "new"], ["checked", "new"], ["Contact", "new"])
    assert entity(atlas, ref)["businessAttributes"] == {"gov": {"days": 7}}
    assert [PII.items() <= it.items() for it in entity(atlas, ref)["classifications"]].count(True) == 1
    scanned.tags.remove(ref, "new")
    pushed(scanned, atlas_config())
    assert tags(atlas, ref) == (["PII"], ["checked"], ["Contact"])


def with_lineage(lake):
    lake.tags.add(f"{NEW}#email", "old")
    with lake.run("load") as run:
        read = run.read(NEW)
        run.write("postgres://db/mart.users", {"email": read["email"], "amount": read["amount"]})
    return lake


def of_type(atlas, *kinds):
    return {guid for guid, it in atlas.store.entities.items() if it["typeName"] in kinds and it["status"] == "ACTIVE"}


def test_pushes_go_on_after_an_archive_that_did_not_know_of_them(scanned, atlas, atlas_config, steward):
    pushed(with_lineage(scanned), atlas_config())
    before = remote(atlas)
    import_there(steward, atlas, exported(scanned))
    assert remote(atlas) == before
    with scanned.run("load") as run:
        run.write("postgres://db/mart.users", {"email": run.read(NEW)["amount"]})
    scanned.rename(NEW, "new.csv")
    pushed(scanned, atlas_config())
    followed = remote(atlas)
    atlas.reset()
    pushed(scanned, atlas_config(state="fresh"))
    assert followed == remote(atlas) != before


@pytest.mark.parametrize("known", ["pushed", "pulled", "imported and pulled"])
def test_an_archive_keeps_what_stewards_put_on_our_terms_and_processes(scanned, atlas, atlas_config, steward, known):
    with_lineage(scanned)
    import_there(steward, atlas, exported(scanned)) if "imported" in known else pushed(scanned, atlas_config())
    guids = of_type(atlas, "AtlasGlossary", "AtlasGlossaryTerm", "kglake_column_lineage")
    guids.add(entity(atlas, NEW)["guid"] if known == "pushed" else min(guids))
    steward.post("/types/typedefs", json={"classificationDefs": [{"name": "Checked"}]})
    for guid in guids:
        steward.post(f"/entity/guid/{guid}/classifications", json=[{"typeName": "Checked", "propagate": False}])
    if "pulled" in known:
        scanned.pull("atlas", config=atlas_config())
    with scanned.run("more") as run:
        run.write("postgres://db/a.first", {"x": run.read(NEW)["amount"]})
    scanned.tags.add("postgres://db/a.first", "old", "new")
    import_there(steward, atlas, exported(scanned, config=atlas_config() if known == "pushed" else None))
    assert carrying(atlas, "Checked") == guids and len(guids) > 3
    assert tags(atlas, "postgres://db/a.first")[2] == ["new", "old"]
    assert remote(atlas)["Derivation of postgres://db/a.first#x"][-1]["inputs"] == [f"{NEW}#amount@kglake"]


@pytest.mark.parametrize("has_state", [True, False])
def test_an_archive_makes_no_second_entity_of_a_renamed_table(scanned, atlas, atlas_config, steward, has_state):
    pushed(scanned, atlas_config())
    scanned.pull("atlas", config=atlas_config())
    tables, guid = len(of_type(atlas, "kglake_table")), entity(atlas, NEW)["guid"]
    scanned.rename(NEW, "new.csv")
    import_there(steward, atlas, exported(scanned, config=atlas_config() if has_state else None))
    assert len(of_type(atlas, "kglake_table")) == tables
    assert entity(atlas, "lake/sales/new.csv" if has_state else NEW)["guid"] == guid


def test_a_process_named_after_its_output_s_guid_is_renamed_in_place(scanned, atlas, atlas_config, steward):
    pushed(with_lineage(scanned), atlas_config())
    guids = of_type(atlas, "kglake_column_lineage")
    for it in map(atlas.store.whole, guids):
        name = f"{it['relationshipAttributes']['outputs'][0]['guid']}:derivation@kglake"
        update = {
            "typeName": it["typeName"],
            "guid": it["guid"],
            "attributes": it["attributes"] | {"qualifiedName": name},
        }
        steward.post("/entity/bulk", json={"entities": [update]}).raise_for_status()
    pushed(scanned, atlas_config(), full=True)
    assert of_type(atlas, "kglake_column_lineage") == guids
    import_there(steward, atlas, exported(scanned))
    assert len(of_type(atlas, "kglake_column_lineage")) == len(guids)
