"""Pushes and pulls where Atlas abridges, refuses, hides or shifts what it answers."""

import pytest

from kglake import Lake
from tests.atlas.atlas_cases import (
    entity,
    exported,
    fields,
    hive_table,
    import_there,
    picture,
    process,
    pushed,
    sources,
    tables,
    tags,
)

NEW, OLD = "lake/sales/2024.csv", "lake/sales/2023.csv"
RESERVED = ["description", "name", "options", "servicetype", "version"]


def create(steward, *names, columns=("x",)):
    return [steward.post("/entity/bulk", json=hive_table(it, *columns)).json()["guidAssignments"]["-1"] for it in names]


def test_a_tag_comes_off_a_field_whose_table_changes_in_the_same_push(scanned, atlas, atlas_config):
    for _ in range(2):
        scanned.tags.add(f"{NEW}#email", "pii")
        pushed(scanned, atlas_config(), full=True)
        scanned.tags.remove(f"{NEW}#email", "pii")
        pushed(scanned, atlas_config(), full=True)
        scanned.pull("atlas", config=atlas_config())
        assert (tags(atlas, f"{NEW}#email"), scanned.show(f"{NEW}#email").tags) == (([], [], []), ())


def test_a_lost_reply_to_taking_off_the_last_classification_is_no_failure(scanned, atlas, atlas_config):
    scanned.tags.add(NEW, "pii")
    pushed(scanned, atlas_config())
    scanned.tags.remove(NEW, "pii")
    faults = ["lose"]
    atlas.fault = lambda method, path: faults.pop() if faults and path.endswith("/classification/pii") else None
    pushed(scanned, atlas_config())
    assert (tags(atlas, NEW), faults) == (([], [], []), [])


@pytest.mark.parametrize("way", ["push", "archive"])
def test_tags_with_names_that_atlas_reserves_go_there_and_back(scanned, atlas, atlas_config, steward, way):
    scanned.tags.add(NEW, *RESERVED)
    pushed(scanned, atlas_config()) if way == "push" else import_there(steward, atlas, exported(scanned))
    with Lake.temporary() as other:
        other.pull("atlas", config=atlas_config("other", name="other"))
        assert list(other.show(NEW).tags) == RESERVED


def test_a_refused_type_costs_only_its_tag_and_is_tried_again(scanned, atlas, atlas_config):
    atlas.store.types.refused = {"bad"}
    scanned.tags.add(f"{NEW}#email", "bad", "pii")
    scanned.tags.add(OLD, "gold")
    scanned.tags.nest("bad", "worse")
    [failure] = scanned.push("atlas", config=atlas_config()).failures
    assert failure.startswith(f"{NEW}#email: ") and "'bad'" in failure
    assert (tags(atlas, f"{NEW}#email")[0], tags(atlas, OLD)[0]) == (["pii", "worse"], ["gold"])
    atlas.store.types.refused = set()
    pushed(scanned, atlas_config())
    assert tags(atlas, f"{NEW}#email")[0] == ["bad", "pii", "worse"]


def test_an_unknown_row_count_does_not_become_zero(lake, atlas_config):
    with lake.run("load") as run:
        run.write("postgres://db/b", {"x": run.read("postgres://db/a", fields=["x"])["x"]})
    pushed(lake, atlas_config())
    with Lake.temporary() as other:
        other.pull("atlas", config=atlas_config("other", name="other"))
        assert other.show("postgres://db/b").row_count is None


@pytest.mark.parametrize("knows_markers", [True, False])
def test_what_may_not_be_read_stays_as_it_was_and_the_rest_is_pulled(lake, atlas, atlas_config, steward, knows_markers):
    atlas.store.knows_markers, config = knows_markers, atlas_config(batch=1)
    steward.post("/types/typedefs", json={"classificationDefs": [{"name": "PII"}]})
    a, _ = create(steward, "a", "b")
    steward.post(f"/entity/guid/{a}/classifications", json=[{"typeName": "PII"}])
    steward.post("/entity/bulk", json=process("p", "hive_table", ["db.a@prod"], ["db.b@prod"]))
    lake.pull("atlas", config=config)
    before = picture(lake)
    secret, _ = create(steward, "secret", "new", columns=())
    for hidden in (["db.a@prod"], ["db.a@prod", "db.a.x@prod"], ["db.a@prod", "db.a.x@prod", "p"]):
        atlas.store.unreadable = {secret, *(entity(atlas, name)["guid"] for name in hidden)}
        [warning] = lake.pull("atlas", config=config).warnings
        assert f"({len(hidden) + 1})" in warning and before.items() <= picture(lake).items()
        assert tables(lake) == [f"hive://prod/db.{name}" for name in ("a", "b", "new")]
    assert sources(lake, "hive://prod/db.b") == ["hive://prod/db.a"]


@pytest.mark.parametrize("right", ["unreadable", "unwritable"])
def test_a_forbidden_entity_fails_alone_in_a_push(scanned, folder, atlas, atlas_config, steward, right):
    create(steward, "a", "b")
    scanned.sync(config=atlas_config())
    forbidden = [OLD, "hive://prod/db.a", "lake/notes.md"]
    getattr(atlas.store, right).update(entity(atlas, it)["guid"] for it in (OLD, "db.a@prod", "lake/notes.md"))
    for name in ("notes.md", "people.json"):
        folder.remove(name)
    scanned.ingest(folder.path, name="lake")
    for ref in (OLD, NEW, "hive://prod/db.a", "hive://prod/db.b"):
        scanned.tags.add(ref, "mine")
    failures = scanned.push("atlas", config=atlas_config()).failures
    assert sorted(each.partition(": ")[0] for each in failures) == sorted(forbidden)
    assert tags(atlas, NEW)[0] == tags(atlas, "db.b@prod")[0] == ["mine"] and not entity(atlas, "lake/people.json")
    getattr(atlas.store, right).clear()
    pushed(scanned, atlas_config())
    assert tags(atlas, OLD)[0] == tags(atlas, "db.a@prod")[0] == ["mine"] and not entity(atlas, "lake/notes.md")


def at_second_page(atlas, change):
    def fault(method, path):
        if path == "/search/basic" and atlas.requests.count((method, path)) == 2:
            change()

    atlas.requests.clear()
    atlas.fault = fault


def test_what_a_deletion_between_pages_hides_is_not_removed(lake, atlas, atlas_config, steward):
    a, *_ = create(steward, *"abcd", columns=())
    lake.pull("atlas", config=atlas_config(batch=2))
    lake.tags.add("hive://prod/db.c", "mine")
    # The count stays the same, so nothing shows that the list has shifted.
    at_second_page(atlas, lambda: (atlas.store.delete(a), atlas.store.upsert(hive_table("e"))))
    assert lake.pull("atlas", config=atlas_config(batch=2)).deleted == 1
    assert [it.type for it in lake.show("hive://prod/db.c").remotes] == ["hive_table"]
    assert tables(lake) == [f"hive://prod/db.{name}" for name in "bcde"]


def test_a_list_that_shrinks_is_read_again_and_a_type_that_is_no_longer_wanted_goes(lake, atlas, atlas_config, steward):
    a, *_ = create(steward, *"abc")
    at_second_page(atlas, lambda: atlas.store.delete(a))
    lake.pull("atlas", config=atlas_config(batch=2, types=["hive_table"]))
    assert [fields(lake, each) for each in tables(lake)] == [["x"], ["x"]]
    lake.pull("atlas", config=atlas_config(types=["hdfs_path"]))
    assert tables(lake) == []
