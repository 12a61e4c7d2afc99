"""Pushes to and pulls from a stand-in for Collibra."""

import io
import json

import pytest

from kglake import KglakeError, NotFoundError, UnavailableError
from tests.collibra.collibra_stand_in.catalog import Catalog, stock
from tests.collibra.collibra_stand_in.fixtures import CLEAN, CUSTOMERS, asset, place, warehouse
from tests.collibra.collibra_stand_in.server import CLIENT_SECRET
from tests.harness import holds

EMAIL, CONTACT = f"{CUSTOMERS}>email(column)", f"{CLEAN}>contact(column)"
PEOPLE = "collibra://Sales/Physical Domain/dwh>people"


def push(lake, server, **options):
    return lake.push("collibra", config=server.config, **options)


def pull(lake, server, **options):
    return lake.pull("collibra", config=server.config, **options)


def test_the_stand_in_takes_the_maker_s_examples_and_rejects_its_failing_one(collibra, shared_data):
    def errors(name):
        return collibra.catalog.apply(json.loads((shared_data / "collibra/import-commands" / name).read_bytes()))

    assert errors("add-community-domain-with-tables-columns/schema-tables-columns.json") == {}
    assert ("TAB_1_COLUMN_1", "is part of", "TABLE_1") in collibra.catalog.picture()[1]
    collibra.catalog.apply([{"resourceType": "Community", "identifier": {"name": "Data Governance Council"}}])
    assert list(errors("tutorial/Demo2_ImportJsonError.json")) == [2]
    backwards = {f"{stock(7042)}:SOURCE": [place("dwh>people")]}
    warehouse(collibra)
    assert list(collibra.catalog.apply([asset("c", "Column", relations=backwards), asset("f", "File")])) == [1, 0]


def test_a_push_gives_what_an_export_does_in_batches_with_the_containers_first(pair, collibra, new_collibra):
    collibra.config["collibra"]["batch"], collibra.polls = 3, 3
    report, other = push(pair, collibra), new_collibra()
    assert (report.created, report.linked, report.failures, report.warnings) == (6, 3, (), ())
    assert {each["resourceType"] for each in collibra.submitted[0]} == {"Community", "Domain"}
    assert max(map(len, collibra.submitted)) == 3
    pair.exports.collibra(output := io.BytesIO())
    assert other.catalog.apply(json.loads(output.getvalue())) == {}
    assets, relations = other.catalog.picture()
    assert collibra.catalog.picture() == (assets, relations | {(each, "contains", each) for each in (CUSTOMERS, CLEAN)})
    assert not any("synchronize" in path for _, path in collibra.log)


def test_types_are_found_by_their_exact_names_or_by_their_ids_where_they_were_renamed(pair, collibra):
    types = collibra.catalog.types
    types["asset"] |= {stock(31008): "Spalte", stock(9): "Table View"}
    types["attribute"][stock(8)] = types["attribute"].pop(stock(219))
    del types["attribute"][stock(203)]
    collibra.config["collibra"]["types"] = {"table_lineage": "Table > is origin of > Table"}
    with pytest.raises(KglakeError, match=r"no relation type .*collibra.types.table_lineage"):
        push(pair, collibra)
    collibra.config["collibra"]["types"] = {"table_lineage": "Table > is source for > Table"}
    report = push(pair, collibra)
    assert report.failures == () and "no attribute type 'Location'" in report.warnings[0]
    assert collibra.catalog.named(EMAIL).attributes[stock(8)] == ["string"]
    assert (CUSTOMERS, "is source for", CLEAN) in collibra.catalog.picture()[1]


@pytest.mark.parametrize("quirks", [{}, {"names_commands": False, "first_index": 1}, {"aborts_on_error": True}])
def test_each_failed_command_is_reported_and_tried_again_and_the_rest_arrive(pair, collibra, quirks):
    vars(collibra).update(quirks)
    collibra.catalog.refused_names = {CONTACT}
    assert push(pair, collibra).failures == (f"{CLEAN}#contact: The name is not allowed.",)
    assert len(collibra.catalog.assets) == 7
    collibra.catalog.refused_names = set()
    report = push(pair, collibra)
    assert (report.updated, report.failures) == (1, ())
    assert (EMAIL, "targets", CONTACT) in collibra.catalog.picture()[1]


def test_a_job_that_ends_is_not_taken_for_one_that_worked(pair, collibra):
    push(pair, collibra)
    pair.describe(CUSTOMERS, description="New")
    for ending in (
        ("COMPLETED", "FAILURE"),
        ("COMPLETED", "COMPLETED_WITH_ERROR"),
        ("ERROR", "NOT_SET"),
        ("CANCELED", "ABORTED"),
    ):
        collibra.endings = [ending]
        (failure,) = push(pair, collibra).failures
        assert failure.startswith(f"{CUSTOMERS}: its job") and "See the log" in failure
    collibra.polls, collibra.config["collibra"]["job_seconds"] = 10**9, 0.01
    with pytest.raises(UnavailableError, match="has not ended"):
        push(pair, collibra)
    slow, collibra.polls, collibra.config["collibra"]["job_seconds"] = list(collibra.jobs.values())[-1], 1, 60
    slow["polls"] = 2
    pair.describe(CUSTOMERS, description="Newer")
    assert push(pair, collibra).failures == () and slow["ending"]
    assert collibra.catalog.named(CUSTOMERS, "Table").attributes[stock(500000074, 1)] == ["Newer"]


def test_what_stewards_added_outlasts_every_kind_of_push(pair, collibra, tmp_path):
    push(pair, collibra)
    contact = collibra.catalog.named(CONTACT)
    contact.tags |= {"theirs", "both"}
    contact.attributes[stock(3116)].append("<p>Ask me</p>")
    contact.attributes[stock(3114)] = ["Their words"]
    drawn = (stock(7069), collibra.catalog.named(f"{CUSTOMERS}>id(column)").id, contact.id)
    collibra.catalog.relations[drawn] = stock(1)
    pair.tags.add(f"{CLEAN}#contact", "both", "ours")
    pair.describe(f"{CLEAN}#contact", title="Contact", description="Our words")
    push(pair, collibra)
    assert contact.tags == {"theirs", "both", "ours", "pii"}
    pair.tags.remove(f"{CLEAN}#contact", "both", "ours")
    with pair.run("clean", policy="override") as run:
        run.write(CLEAN, {"id": run.read(CUSTOMERS)["id"]})
    for options in ({}, {"full": True}, {"state": str(tmp_path / "lost")}):
        collibra.config["state"] = options.pop("state", collibra.config["state"])
        assert push(pair, collibra, **options).failures == ()
        assert contact.tags == {"theirs", "both"} and len(collibra.catalog.assets) == 8
        assert contact.attributes[stock(3116)] == ["<p>Ask me</p>", 'kglake title: "Contact"']
        assert contact.attributes[stock(3114)] == ["Their words"]
        assert [each for each in collibra.catalog.relations if each[2] == contact.id] == [drawn]


def test_renames_keep_assets_and_deletions_take_only_ours(pair, collibra, disk):
    warehouse(collibra)
    pair.describe(f"{CUSTOMERS}#email", description="Goes")
    push(pair, collibra)
    ids = {name: collibra.catalog.named(name).id for name in (EMAIL, f"{CUSTOMERS}>id(column)")}
    for ref, name in (("#id", "swap"), ("#email", "id"), ("#swap", "email")):
        pair.rename(CUSTOMERS + ref, name)
    pair.describe(f"{CUSTOMERS}#id", description="")
    pair.rename(CLEAN, "x" * 200)
    assert push(pair, collibra).failures == ()
    assert [collibra.catalog.named(name).id for name in reversed(ids)] == list(ids.values())
    assert stock(500000074, 1) not in collibra.catalog.assets[ids[EMAIL]].attributes
    collibra.catalog.delete(collibra.catalog.named(f"lake/out/{'x' * 200}", "File").id)
    disk.remove("out/clean.csv")
    pair.ingest(disk.path, name="lake")
    report = push(pair, collibra)
    assert (report.deleted, report.failures) == (3, ())
    assert {name.partition(">")[0] for name, _ in collibra.catalog.picture()[0]} == {CUSTOMERS, "dwh"}


def test_a_file_that_becomes_a_table_hands_our_tags_over_and_keeps_those_of_stewards(lake, collibra, disk):
    disk.write("late.json", "{")
    lake.ingest(disk.path, name="lake")
    lake.tags.add("lake/late.json", "ours")
    push(lake, collibra)
    file = collibra.catalog.named("lake/late.json")
    file.tags.add("theirs")
    disk.write("late.json", '[{"a": 1}]')
    lake.ingest(disk.path, name="lake")
    assert push(lake, collibra).failures == ()
    assert (file.tags, collibra.catalog.named("lake/late.json", "Table").tags) == ({"theirs"}, {"ours"})
    assert list(file.attributes) == [stock(203)]
    pull(lake, collibra)
    assert lake.show("lake/late.json").tags == ("ours", "theirs")


def test_a_full_push_mends_what_collibra_s_own_lineage_sync_or_a_steward_deleted(pair, collibra):
    push(pair, collibra)
    before = collibra.catalog.picture()
    collibra.catalog.relations = {key: id for key, id in collibra.catalog.relations.items() if key[0] != stock(7069)}
    collibra.catalog.delete(collibra.catalog.named(EMAIL).id)
    assert push(pair, collibra, full=True).failures == ()
    assert collibra.catalog.picture() == before


@pytest.mark.parametrize("has_cursors", [True, False])
def test_a_pull_pages_through_assets_attributes_relations_and_tags(lake, collibra, has_cursors):
    collibra.has_cursors, collibra.largest_page = has_cursors, 2
    mail, age = place("dwh>people>mail(column)"), place("dwh>people>age(column)")
    warehouse(
        collibra,
        asset("Age", "Business Term", "Terms", relations={f"{stock(7038)}:TARGET": [age]}),
        asset("dwh", "Schema", relations={f"{stock(7043)}:TARGET": [place("dwh>people")]}),
        {"resourceType": "Asset", "identifier": age, "relations": {f"{stock(7069)}:SOURCE": [mail]}},
    )
    report, table = pull(lake, collibra), lake.show(PEOPLE)
    assert (report.tables, report.fields, report.objects, report.flows) == (1, 2, 2, 1)
    assert (table.name, table.tags, table.description, table.properties) == (
        "people",
        ("gold",),
        "R&D staff",
        {"Schema": "dwh"},
    )
    assert [(it.name, it.tags, it.effective_tags) for it in table.fields] == [
        ("age", ("Age",), ("Age", "gdpr")),
        ("mail", ("gdpr",), ("gdpr",)),
    ]
    assert pull(lake, collibra).commit is None
    collibra.catalog.delete(collibra.catalog.named("dwh>people>mail(column)").id)
    collibra.catalog.named("dwh>people").name = "dwh>staff"
    assert pull(lake, collibra).deleted == 1
    renamed = lake.show(PEOPLE.replace("people", "staff"))
    assert (renamed.iri, [(it.name, it.effective_tags) for it in renamed.fields]) == (table.iri, [("age", ("Age",))])
    assert not holds(lake, "?s kgl:derivedFrom ?o") and lake.check().ok


def test_a_pull_keeps_to_its_communities_and_finds_scanned_tables_by_location(pair, collibra):
    location = {"Location": [{"value": pair.show(CUSTOMERS).location}]}
    part_of = {f"{stock(7042)}:TARGET": [place("crm")]}
    warehouse(
        collibra,
        asset("crm", "Table", attributes=location),
        asset("crm>EMAIL(column)", "Column", relations=part_of, tags=["gdpr"]),
    )
    collibra.catalog.apply([{"resourceType": "Community", "identifier": {"name": "Sales too"}}])
    collibra.config["collibra"]["communities"] = ["Sale"]
    with pytest.raises(NotFoundError, match="no community 'Sale'"):
        pull(pair, collibra)
    collibra.config["collibra"]["communities"] = ["Sales too"]
    assert pull(pair, collibra).commit is None
    collibra.config["collibra"]["communities"] = ["Sales"]
    assert pull(pair, collibra).matched == 2
    assert pair.show(f"{CLEAN}#contact").effective_tags == ("gdpr", "pii")


def test_our_tags_and_lineage_reach_their_assets_which_are_never_copied_or_deleted(pair, collibra):
    warehouse(collibra)
    collibra.config["collibra"]["tag_space"] = "_"
    pull(pair, collibra)
    pair.tags.add(PEOPLE, "checked here")
    with pair.run("load") as run:
        run.write(PEOPLE, {"age": run.read(CUSTOMERS)["email"]})
    assert push(pair, collibra).failures == ()
    assets, relations = collibra.catalog.picture()
    assert len(assets) == 11 and (EMAIL, "targets", "dwh>people>age(column)") in relations
    assert (assets["dwh>people", "Table"][1], assets["dwh>people>age(column)", "Column"][1]) == (
        ["checked_here", "gold"],
        ["pii"],
    )
    pull(pair, collibra)
    assert (pair.show(PEOPLE).tags, pair.show(f"{PEOPLE}#age").tags) == (("checked here", "gold"), ())
    pair.tags.remove(PEOPLE, "checked here")
    push(pair, collibra)
    assert collibra.catalog.named("dwh>people").tags == {"gold"}
    collibra.config["send"] = {"paths": ["lake"]}
    assert push(pair, collibra).deleted == 0 and len(collibra.catalog.assets) == 11


def test_an_export_fills_another_collibra_and_adds_no_copy_to_the_one_it_came_from(lake, collibra):
    targets = {
        f"{stock(7069)}:SOURCE": [place("dwh>people>age(column)")],
        f"{stock(7042)}:TARGET": [place("dwh>people")],
    }
    notes = {"Note": [{"value": "one"}, {"value": "<b>two</b>"}], "Retention": [{"value": "30"}]}
    warehouse(
        collibra, asset("größe @1.", "Column", relations=targets, attributes=notes), asset("t", "Acronym", "Terms")
    )
    pull(lake, collibra)
    report = lake.exports.collibra(output := io.BytesIO(), copies=True)
    assert (report.tables, report.fields, report.objects, report.warnings) == (1, 3, 1, ())
    assets, relations = collibra.catalog.picture()
    for catalog in (collibra.catalog, Catalog()):
        assert catalog.apply(json.loads(output.getvalue())) == {}
        assert {key: it[1:] for key, it in catalog.picture()[0].items()} == {key: it[1:] for key, it in assets.items()}
        assert catalog.picture()[1] == relations


def commands_of(lake, **options):
    report = lake.exports.collibra(output := io.BytesIO(), **options)
    return json.loads(output.getvalue()), report.warnings


def test_an_export_only_adds_to_what_stewards_have(pair, collibra):
    catalog, age, mail = collibra.catalog, "dwh>people>age(column)", "dwh>people>mail(column)"
    warehouse(collibra, asset(mail, "Column", relations={f"{stock(7069)}:SOURCE": [place(age)]}))
    push(pair, collibra)
    catalog.named(EMAIL).tags.add("checked")
    catalog.named(EMAIL).attributes[stock(3116)] = ["By a steward"]
    pull(pair, collibra)
    catalog.named(age).tags.add("since")
    catalog.named("dwh>people").attributes[stock(3114)] = ["Changed since"]
    pair.tags.remove(PEOPLE, "gold")
    pair.tags.remove(f"{CUSTOMERS}#email", "checked")
    pair.tags.add(PEOPLE, "mine")
    with pair.run("load") as run:
        run.write(PEOPLE, {"mail": run.read(CUSTOMERS)["id"]})
    assets, relations = catalog.picture()
    commands, warnings = commands_of(pair, config={"send": {"tags": ["mine", "pii"]}})
    assert (catalog.apply(commands), catalog.picture()[0]) == ({}, assets)
    assert any("does not update some assets" in each for each in warnings)
    assets["dwh>people", "Table"][1].append("mine")
    relations.add((f"{CUSTOMERS}>id(column)", "targets", mail))
    for _ in range(2):
        assert (catalog.apply(commands_of(pair)[0]), catalog.picture()) == ({}, (assets, relations))


@pytest.mark.parametrize("has_cursors", [True, False])
def test_what_a_shifting_list_hides_is_not_removed(lake, collibra, has_cursors):
    warehouse(collibra, *(asset(name, "Acronym", "Terms", tags=["kept"]) for name in "abcd"))
    collibra.has_cursors, collibra.config["collibra"]["batch"] = has_cursors, 4
    pull(lake, collibra)

    def shift(method, path):
        if path == "/assets" and collibra.log.count((method, path)) == 2:  # the total stays the same
            collibra.catalog.delete(collibra.catalog.named("a").id)
            collibra.catalog.apply([asset("e", "Acronym", "Terms")])

    collibra.log.clear()
    collibra.fault = shift
    pull(lake, collibra)
    assert [lake.show(f"collibra://Sales/Terms/{name}").tags for name in "bcde"] == [("kept",)] * 3 + [()]
    pull(lake, collibra)
    with pytest.raises(NotFoundError):
        lake.show("collibra://Sales/Terms/a")


def test_a_forbidden_asset_stays_in_a_pull_and_fails_alone_in_a_push(pair, collibra):
    age = "dwh>people>age(column)"
    warehouse(collibra, asset("dwh>people>mail(column)", "Column", relations={f"{stock(7069)}:SOURCE": [place(age)]}))
    pair.sync(config=collibra.config)
    collibra.forbidden = {collibra.catalog.named("dwh>people>mail(column)").id}
    assert "may not read (1)" in pull(pair, collibra).warnings[0]
    assert pair.show(f"{PEOPLE}#mail").tags == ("gdpr",) and holds(pair, "?s kgl:derivedFrom [ kgl:name 'age' ]")
    for ref in (f"{PEOPLE}#mail", PEOPLE, CUSTOMERS):
        pair.tags.add(ref, "mine")
    assert [each.partition(": ")[0] for each in push(pair, collibra).failures] == [f"{PEOPLE}#mail"]
    assert "mine" in collibra.catalog.named("dwh>people").tags & collibra.catalog.named(CUSTOMERS, "Table").tags


def test_oauth_tokens_are_fetched_and_renewed(pair, collibra, monkeypatch):
    monkeypatch.setenv("SECRET", "wrong-" + CLIENT_SECRET)
    collibra.config["collibra"] = {
        "url": f"{collibra.url}/rest/2.0/",
        "client_id_env": "COLLIBRA_USER",
        "client_secret_env": "SECRET",
        "backoff_seconds": 0,
    }
    with pytest.raises(KglakeError, match=r"401.*Check the credentials") as caught:
        push(pair, collibra)
    assert CLIENT_SECRET not in str(caught.value)
    monkeypatch.setenv("SECRET", CLIENT_SECRET)
    collibra.fault = lambda method, path: collibra.tokens.clear() if len(collibra.log) == 9 else None
    assert push(pair, collibra).failures == ()
    assert collibra.log.count(("POST", "/rest/oauth/v2/token")) == 3
