"""Exports, pushes and pulls, against the stand-in."""

import io
import random
import zipfile

import pytest

from kglake import KglakeError, Lake, UnavailableError
from tests.atlas.atlas_cases import (
    AWKWARD,
    create,
    enrich,
    entity,
    exported,
    fields,
    hive_table,
    import_there,
    lines,
    live,
    picture,
    process,
    pushed,
    remote,
    sources,
    tables,
    tags,
)
from tests.atlas.atlas_stand_in.server import PASSWORD, TOKEN
from tests.harness import dumped

NEW, OLD = "lake/sales/2024.csv", "lake/sales/2023.csv"


@pytest.fixture
def rich(scanned):
    return enrich(scanned)


def test_an_export_gives_an_empty_home_the_same_catalog_and_its_own_home_nothing(rich):
    before = picture(rich)
    assert before["postgres://db/mart.users#domain"][-2:] == (("PII", "email"), [f"{NEW}#email", f"~{NEW}#amount"])
    with Lake.temporary() as other:
        assert other.imports.atlas(exported(rich)).warnings == ()
        assert picture(other) == before
    rich.imports.atlas(exported(rich))
    assert picture(rich) == before


@pytest.mark.parametrize("name", ["hive_db_lineage", "sales-v1-full"])
def test_what_came_from_atlas_is_exported_too(lake, shared_data, name):
    read = lake.imports.atlas(shared_data / f"atlas/exports/{name}.zip")
    written = lake.exports.atlas(output := io.BytesIO(), copies=True)
    assert (written.tables, written.fields, written.objects) == (read.tables, read.fields, read.objects)
    assert ["Table_v1" in each for each in written.warnings] == [True] * (name == "sales-v1-full")
    bare = zipfile.ZipFile(exported(lake, config={"send": {"properties": []}}))
    assert not any(b"createTime" in bare.read(each) for each in bare.namelist()) and "createTime" in str(picture(lake))
    for archive in (io.BytesIO(output.getvalue()), exported(lake)):
        with Lake.temporary() as other:
            assert other.imports.atlas(archive).warnings == ()
            assert picture(other) == picture(lake)


def test_an_export_fills_another_atlas_and_adds_no_copy_to_the_one_it_came_from(lake, atlas, atlas_config, steward):
    name = "größe @1"
    steward.post("/entity/bulk", json=hive_table(name, "x", labels=["theirs"]))
    steward.post("/entity/bulk", json=hive_table("b", "y"))
    steward.post("/entity/bulk", json=process("load", "hive_column", [f"db.{name}.x@prod"], ["db.b.y@prod"]))
    before = remote(atlas)
    lake.pull("atlas", config=atlas_config())
    steward.post("/entity/bulk", json=hive_table("b", "y", "added since"))
    since = remote(atlas)
    import_there(steward, atlas, exported(lake, copies=True))
    assert remote(atlas) == since and len(since) == len(before) + 1 == 6
    atlas.reset()
    import_there(steward, atlas, exported(lake, copies=True))
    assert remote(atlas) == before
    with lake.run("back") as run:
        run.write("postgres://db/mart.c", {"z": run.read("hive://prod/db.b")["y"]})
    import_there(steward, atlas, exported(lake))
    assert remote(atlas)["Derivation of postgres://db/mart.c#z"][-1]["inputs"] == ["db.b.y@prod"]
    part = zipfile.ZipFile(exported(lake, config={"send": {"paths": ["hive://prod/db.b"]}}))
    assert not any(word in part.read(each) for each in part.namelist() for word in (b"@1", b"load"))


def test_an_archive_and_a_push_give_atlas_the_same_and_the_push_takes_over(rich, atlas, atlas_config, steward):
    pushed(rich, atlas_config("first"))
    by_push = remote(atlas)
    assert tags(atlas, f"{NEW}#email") == (["PII", "email", "secret"], ["email", "secret"], ["email", "secret"])
    assert tags(atlas, "postgres://db/mart.users#domain") == (["PII", "email"], [], [])
    assert len(tags(atlas, OLD)[0]) == len(AWKWARD)
    assert entity(atlas, NEW)["customAttributes"] == {"days": "30", "ok": "true", "ratio": "1.0"}
    lineage = steward.get(f"/lineage/{entity(atlas, 'postgres://db/mart.users')['guid']}").json()
    assert entity(atlas, NEW)["guid"] in lineage["guidEntityMap"]
    atlas.reset()
    import_there(steward, atlas, exported(rich))
    assert remote(atlas) == by_push
    rich.tags.remove(f"{NEW}#email", "secret")
    pushed(rich, atlas_config())
    assert remote(atlas).keys() == by_push.keys()
    assert tags(atlas, f"{NEW}#email") == (["PII", "email"], ["email"], ["email"])


def test_a_pull_gives_an_empty_home_the_same_catalog_and_its_own_home_no_echo(rich, atlas, atlas_config):
    before = picture(rich)
    pushed(rich, atlas_config())
    with Lake.temporary() as other:
        other.pull("atlas", config=atlas_config("other", name="other"))
        assert picture(other) == before
        assert pushed(other, atlas_config("other", name="other")).created == 0
    rich.pull("atlas", config=atlas_config())
    assert picture(rich) == before
    assert (rich.pull("atlas", config=atlas_config()).commit, pushed(rich, atlas_config()).requests) == (None, 0)
    rich.tags.remove(f"{NEW}#email", "email")
    rich.tags.unnest("email", "PII")
    rich.pull("atlas", config=atlas_config())
    assert rich.show(f"{NEW}#email").effective_tags == ("secret",)


def test_a_second_push_sends_nothing_and_a_tag_costs_the_same_in_any_catalog(scanned, folder, atlas, atlas_config):
    def cost(change, *arguments):
        change(f"{NEW}#email", *arguments)
        atlas.requests.clear()
        assert pushed(scanned, atlas_config()).requests == len(atlas.requests)
        return len(atlas.requests)

    assert (pushed(scanned, atlas_config(), dry_run=True).created, atlas.requests) == (13, [])
    cost(scanned.tags.add, "first")
    small = [
        cost(scanned.show),
        cost(scanned.tags.add, "a"),
        cost(scanned.tags.remove, "a"),
        cost(scanned.tags.add, "a"),
    ]
    assert small == [0, 8, 6, 6]
    for number in range(40):
        folder.write(f"many/{'long name ' * 10}{number}.csv", "a,b\n1,2\n")
    scanned.ingest(folder.path, name="lake")
    assert cost(scanned.show) < 10
    assert [cost(scanned.show), cost(scanned.tags.add, "b"), cost(scanned.tags.remove, "b")] == small[:3]


def test_what_stewards_add_is_kept_and_shown(scanned, atlas, atlas_config, steward):
    ref, config = f"{NEW}#email", atlas_config()
    scanned.tags.add(ref, "ours")
    scanned.properties.set(ref, {"k": 1})
    scanned.describe(ref, title="Mail")
    pushed(scanned, config)
    it = entity(atlas, ref)
    steward.post("/types/typedefs", json={"classificationDefs": [{"name": "PII"}]})
    steward.post(f"/entity/guid/{it['guid']}/classifications", json=[{"typeName": "PII"}])
    steward.put(f"/entity/guid/{it['guid']}/labels", json=["checked"])
    glossary = steward.post("/glossary", json={"name": "Business"}).json()["guid"]
    term = steward.post("/glossary/term", json={"name": "Contact", "anchor": {"glossaryGuid": glossary}}).json()["guid"]
    steward.post(f"/glossary/terms/{term}/assignedEntities", json=[{"guid": it["guid"]}])
    it["attributes"] = it["attributes"] | {"description": "By a steward"}
    steward.post(
        "/entity",
        json={
            "entity": it
            | {
                "customAttributes": {"k": "1", "their": "x"},
                "relationshipAttributes": {"table": it["relationshipAttributes"]["table"]},
            }
        },
    )
    scanned.tags.add(ref, "PII", "checked")
    pushed(scanned, config)
    scanned.tags.remove(ref, "PII", "checked", "ours")
    scanned.properties.remove(ref, "k")
    scanned.describe(ref, title="")
    pushed(scanned, config, full=True)
    it = entity(atlas, ref)
    assert (tags(atlas, ref), it["customAttributes"]) == ((["PII"], ["checked"], ["Contact"]), {"their": "x"})
    assert (it["attributes"]["description"], it["attributes"]["displayName"]) == ("By a steward", None)
    scanned.pull("atlas", config=config)
    field = scanned.show(ref)
    assert (field.tags, field.description) == (("Contact", "PII", "checked"), "By a steward")
    assert field.remotes[0].link == f"{atlas.url}/index.html#!/detailPage/{it['guid']}"
    assert pushed(scanned, config).requests == 0
    steward.delete(f"/entity/guid/{it['guid']}/classification/PII")
    scanned.pull("atlas", config=config)
    assert scanned.show(ref).tags == ("Contact", "checked")


def change_much(lake):
    lake.rename(NEW, "swap.csv")
    lake.rename(OLD, "2024.csv")
    lake.rename("lake/sales/swap.csv", "2023.csv")
    lake.rename(f"{OLD}#email", "mail")
    lake.tags.remove(f"{OLD}#mail", "email")
    lake.tags.add(f"{OLD}#id", "key", "geo")
    lake.tags.unnest("email", "PII")
    with lake.run("load", policy="override") as run:
        run.write("postgres://db/mart.users", {"email": run.read(NEW)["id"]})


def test_renames_swaps_and_deletions_keep_guids_and_end_as_a_first_push_would(rich, folder, atlas, atlas_config):
    pushed(rich, atlas_config(batch=1))
    guids = [entity(atlas, ref)["guid"] for ref in (NEW, OLD, f"{NEW}#email")]
    folder.remove("notes.md")
    folder.write("people.json", '[{"name": "Ada"}]')
    rich.ingest(folder.path, name="lake")
    change_much(rich)
    assert pushed(rich, atlas_config(batch=1)).deleted >= 4
    assert [entity(atlas, ref)["guid"] for ref in (OLD, NEW, f"{OLD}#mail")] == guids
    assert atlas.store.types.defs["email"]["options"]["kglakeBroader"] == "[]"
    updated = remote(atlas)
    atlas.reset()
    pushed(rich, atlas_config("fresh"))
    fresh = remote(atlas)
    assert updated.keys() - fresh.keys() == {"email@kglake"}  # a term stays
    assert all(updated[name] == fresh[name] for name in fresh if name != "kglake")


def test_faults_and_crashes_leave_atlas_the_same(rich, atlas, atlas_config):
    """One Atlas is calm. Of the others, one has its faults retried, and one has each end the push."""
    rng, stores = random.Random(8), {}

    def fault(method, path):
        return rng.choice([429, 500, "busy", "drop", "lose", "lose"]) if rng.random() < rate else None

    for step in (lambda *_: None, change_much):
        step(rich)
        ends = []
        for name, rate, retries in (("calm", 0, 0), ("retried", 0.3, 30), ("resumed", 0.12, 0)):  # noqa: B007
            atlas.reset()
            atlas.store, atlas.fault, crashes = stores.setdefault(name, atlas.store), fault, 0
            while True:
                try:
                    pushed(rich, atlas_config(name, retries=retries, batch=8))
                    break
                except UnavailableError:
                    crashes += 1
            assert bool(crashes) == (name == "resumed")
            ends.append(remote(atlas))
        assert ends[0] == ends[1] == ends[2]


def test_a_push_that_lost_its_state_knows_a_renamed_table_again(lake, folder, atlas, atlas_config):
    folder.write("only/größe @1.csv", "a b\n1\n")
    lake.ingest(folder.path / "only", name="only")
    pushed(lake, atlas_config())
    guid = entity(atlas, "only/größe @1.csv#a b")["guid"]
    (folder.path / "only/größe @1.csv").rename(folder.path / "only/new.csv")
    lake.ingest(folder.path / "only", name="only")
    pushed(lake, atlas_config("lost"))
    assert sorted(remote(atlas)) == ["only/new.csv#a b@kglake", "only/new.csv@kglake"]
    assert entity(atlas, "only/new.csv#a b")["guid"] == guid


def test_what_was_deleted_there_is_made_again_by_a_full_push(rich, atlas, atlas_config, steward):
    pushed(rich, atlas_config())
    before = remote(atlas)
    gone = [entity(atlas, ref)["guid"] for ref in (NEW, "postgres://db/mart.users", "geo@kglake", "lake/people.json")]
    steward.delete("/entity/bulk", params={"guid": gone})
    steward.put(f"{atlas.url}/api/atlas/admin/purge", json=gone[2:])
    rich.tags.add(f"{NEW}#id", "key")
    pushed(rich, atlas_config())
    assert len(live(entity(atlas, NEW)["relationshipAttributes"]["columns"])) == 3
    rich.tags.remove(f"{NEW}#id", "key")
    pushed(rich, atlas_config(), full=True)
    after = remote(atlas)
    assert all(after[name] == before[name] for name in before if name != "kglake")


def test_types_are_updated_and_a_steward_s_are_left_alone(scanned, atlas, atlas_config, steward):
    own = {"name": "theirs", "typeName": "string", "isOptional": True}
    strict = {"name": "PII", "attributeDefs": [own | {"isOptional": False}]}
    types = [{"name": "kglake_resource", "superTypes": ["DataSet"], "attributeDefs": [own]}, {"name": "Table"}]
    steward.post("/types/typedefs", json={"entityDefs": types, "classificationDefs": [strict, {"name": "Gold"}]})
    scanned.tags.add(NEW, "PII", "Table", "Gold")
    scanned.tags.nest("Gold", "Metal")
    pushed(scanned, atlas_config(labels=False, terms=False))
    assert tags(atlas, NEW) == (["Gold", "Metal", "kgl_PII", "kgl_Table"], [], [])
    assert {"theirs", "kglakeIri"} <= atlas.store.types.attributes("kglake_resource").keys()
    assert "options" not in atlas.store.types.defs["Gold"]


def test_a_rejected_table_fails_alone_and_is_tried_again(scanned, atlas, atlas_config):
    pushed(scanned, atlas_config(send={"paths": ["lake/notes.md"]}))
    assert list(remote(atlas)) == ["lake/notes.md@kglake"]
    definition = atlas.store.types.attributes("kglake_resource")["owners"]
    definition["typeName"] = "array<int>"
    scanned.owners.add(OLD, "Ada")
    report = scanned.push("atlas", config=atlas_config())
    assert [line.partition(":")[0] for line in report.failures] == [OLD, f"{OLD}#id", f"{OLD}#amount"]
    assert "ATLAS-404-00-007" in report.failures[0]
    assert entity(atlas, NEW)
    definition["typeName"] = "array<string>"
    assert pushed(scanned, atlas_config()).updated == 3


@pytest.mark.parametrize("knows_markers", [True, False])
def test_a_pull_pages_and_follows_deletions(lake, atlas, atlas_config, steward, knows_markers):
    atlas.page_cap, atlas.store.knows_markers = 2, knows_markers
    steward.post("/types/typedefs", json={"classificationDefs": [{"name": "PII"}]})
    steward.post("/entity/bulk", json=hive_table("a", "x", "y", classifications=[{"typeName": "PII"}]))
    for body in (hive_table("b", "x"), hive_table("c", "x"), process("p", "hive_table", ["db.a@prod"], ["db.b@prod"])):
        steward.post("/entity/bulk", json=body)
    steward.delete(f"/entity/guid/{entity(atlas, 'db.c@prod')['guid']}")
    lake.pull("atlas", config=atlas_config())
    assert (tables(lake), sources(lake, "hive://prod/db.b")) == (
        ["hive://prod/db.a", "hive://prod/db.b"],
        ["hive://prod/db.a"],
    )
    assert (lake.show("hive://prod/db.b").tags, lake.show("hive://prod/db.b").remotes[0].tags) == ((), ("PII",))
    assert pushed(lake, atlas_config()).requests == 0
    steward.post("/entity/bulk", json=hive_table("a", "y"))
    steward.delete(f"/entity/guid/{entity(atlas, 'p')['guid']}")
    lake.pull("atlas", config=atlas_config())
    assert (fields(lake, "hive://prod/db.a"), sources(lake, "hive://prod/db.b")) == (["y"], [])


@pytest.mark.parametrize("by_hook", [False, True])
def test_atlas_s_own_tables_gain_only_our_tags_and_lineage(scanned, atlas, atlas_config, steward, by_hook):
    steward.post("/entity/bulk", json=hive_table("a", "x", labels=["theirs"]))
    before, config = remote(atlas), atlas_config()
    if by_hook:
        scanned.imports.atlas(lines(create(hive_table("a", "x"))))
    else:
        scanned.pull("atlas", config=config)
    scanned.tags.add("hive://prod/db.a#x", "mine")
    with scanned.run("load") as run:
        run.write(NEW, {"id": run.read("hive://prod/db.a")["x"]})
    pushed(scanned, config)
    assert tags(atlas, "db.a.x@prod") == (["mine"], [], [])
    assert remote(atlas)[f"Derivation of {NEW}#id"][-1]["inputs"] == ["db.a.x@prod"]
    assert not [name for name in remote(atlas) if name.startswith("hive:")]
    scanned.pull("atlas", config=config)
    scanned.tags.remove("hive://prod/db.a#x", "mine")
    pushed(scanned, config)
    pushed(scanned, atlas_config(send={"paths": []}), force=True)
    assert remote(atlas) == before


def test_credentials_work_and_show_nowhere(scanned, atlas, atlas_config, monkeypatch, tmp_path):
    monkeypatch.setenv("ATLAS_TOKEN", TOKEN)
    scanned.sync(config=atlas_config(token_env="ATLAS_TOKEN"))
    assert scanned.show(NEW).remotes
    kept = "".join(dumped(scanned)).encode() + (tmp_path / "state/atlas.db").read_bytes()
    assert TOKEN.encode() not in kept
    with pytest.raises(KglakeError, match="Give the config Atlas's URL"):
        scanned.pull("atlas", config=atlas_config("other", url=f"{atlas.url}/api/atlas/v2"))
    monkeypatch.setenv("ATLAS_PASSWORD", f"not {PASSWORD}")
    with pytest.raises(KglakeError, match=r"401\. Check the credentials") as raised:
        scanned.pull("atlas", config=atlas_config())
    assert PASSWORD not in str(raised.value)


def test_a_secret_that_a_strange_answer_repeats_is_masked_before_it_is_cut(lake, atlas, atlas_config, monkeypatch):
    monkeypatch.setenv("ATLAS_TOKEN", token := "t0ken" * 60)
    monkeypatch.setattr(atlas, "answer", lambda *_: (400, f"Bad header {token}".encode()))
    with pytest.raises(KglakeError, match=r"Bad header \*\*\*"):
        lake.pull("atlas", config=atlas_config(token_env="ATLAS_TOKEN"))


def test_a_server_exports_only_what_its_caller_may_see(team, atlas, steward):
    team.ann.files.upload(("secret.csv", b"a\n1\n"))
    team.bob.files.upload(("own.csv", b"a\n1\n"))
    reply = team.http("bob", "POST", "/api/v1/export/atlas", json={"name": "prod"})
    import_there(steward, atlas, io.BytesIO(reply.content))
    assert sorted(remote(atlas)) == ["@bob/own.csv#a@prod", "@bob/own.csv@prod"]
    assert team.admin.imports.atlas(lines(create(hive_table("a", "x")))).tables == 1
    assert team.admin.exports.atlas(io.BytesIO()).tables == 1
    with pytest.raises(KglakeError, match="admin"):
        team.bob.imports.atlas(lines(create(hive_table("a", "x"))))
