"""Tags follow the members of structs, in runs and in OpenLineage events."""

import json
import random

import pytest

from kglake.reasoning.built_in import recompute
from kglake.settings import Settings
from tests.harness import delete, dumped, insert, seeded, triples
from tests.lineage.events import columns, dataset, event, same_in_any_order, send, source

CARD = {"card": {"mail": "a", "town": "b", "home": {"zip": "c"}}}
STRUCT = {"fields": [{"name": "card", "fields": [{"name": "mail"}, {"name": "town"}]}]}
COPY = {"type": "DIRECT", "subtype": "IDENTITY"}


def tagged(lake, table):
    def below(parent):
        return [each for field in parent.fields for each in (field, *below(field))]

    return {each.ref.partition("#")[2] for each in below(lake.show(table)) if "pii" in each.effective_tags}


@pytest.fixture
def cards(lake, folder):
    for name in ("guests", "backup"):
        folder.write(f"{name}.jsonl", json.dumps({"id": name, **CARD}))
    lake.ingest(folder.path, name="lake")
    return lake


def test_an_edge_that_is_stated_as_rdf_joins_members_as_a_step_does(cards, folder):
    old, new, key = (
        f"<{cards.show(f'lake/{it}').iri}>" for it in ("guests.jsonl#card", "backup.jsonl#card", "backup.jsonl#id")
    )
    cards.tags.add("lake/guests.jsonl#card.home.zip", "pii")
    insert(cards, copied := f"{new} kgl:derivedFrom {old} ; kgl:copiedFrom {old}")
    assert tagged(cards, "lake/backup.jsonl") == {"card", "card.home", "card.home.zip"}
    assert "loses pii" in delete(cards, copied).warnings[0].replace("lose ", "loses ")
    assert not tagged(cards, "lake/backup.jsonl")
    insert(cards, f"{key} kgl:derivedFrom {old}")
    folder.write("guests.jsonl", json.dumps({"id": 1, "card": {"phone": "d"}}))
    cards.ingest(folder.path)
    cards.tags.add("lake/guests.jsonl#card.phone", "phone")
    assert cards.show("lake/backup.jsonl#id").effective_tags == ("phone", "pii") and cards.check().ok


def test_a_member_of_a_copy_comes_from_its_namesake_and_of_anything_else_from_the_whole(cards):
    cards.tags.add("lake/guests.jsonl#card.home.zip", "pii")
    with cards.run("backup") as run:
        run.write("lake/backup.jsonl", {"card": run.read("lake/guests.jsonl")["card"]})
    assert tagged(cards, "lake/backup.jsonl") == {"card", "card.home", "card.home.zip"}
    hop = cards.why("lake/backup.jsonl#card.home.zip", "pii").path[-1]
    assert hop.runs == (run.id,) and hop.operations[0].pipeline == "backup"
    assert len(cards.lineage("lake/guests.jsonl#card.mail", run=run.id).edges) == 2
    with cards.run("shuffle") as run:
        run.write("lake/backup.jsonl", run.transform("mix", run.read("lake/guests.jsonl")["card"], "card"))
    assert len(tagged(cards, "lake/backup.jsonl")) == 5


def test_a_tag_on_a_struct_covers_its_members_even_one_that_goes(cards, folder):
    with cards.run("pick") as run:
        run.write("pg://db/out", {"place": run.read("lake/guests.jsonl", "card.town")["card.town"]})
    cards.tags.add("lake/guests.jsonl#card", "pii")
    cards.blocks.add("lake/guests.jsonl#card.mail", "pii", "it is empty")
    assert tagged(cards, "lake/guests.jsonl") == {"card", "card.town", "card.home", "card.home.zip"}
    assert [hop.ref.partition("#")[2] for hop in cards.why("pg://db/out#place", "pii").path] == [
        "card", "card.town", "place",
    ]  # fmt: skip
    assert "it is empty" in cards.why("lake/guests.jsonl#card.mail", "pii").reason
    assert cards.explain("lake/guests.jsonl#card.town", "kgl:effectiveTag", "pii").steps[0].rule == "member-tag"
    folder.write("guests.jsonl", json.dumps({"card": {"mail": "a", "fax": "d"}}))
    cards.ingest(folder.path)
    assert tagged(cards, "lake/guests.jsonl") == {"card", "card.fax"} and tagged(cards, "pg://db/out") == {"place"}
    assert cards.check(full=True).problems == ()
    folder.write("guests.jsonl", json.dumps(CARD))
    cards.ingest(folder.path)
    cards.tags.remove("lake/guests.jsonl#card", "pii")
    assert tagged(cards, "pg://db/out") == set()


def test_a_copy_keeps_the_tag_of_a_member_that_went_until_it_is_replaced(cards, folder):
    def copy(**options):
        with cards.run("backup", **options) as run:
            run.write("pg://db/out", {"card": run.read("lake/guests.jsonl")["card"]})
        return tagged(cards, "pg://db/out")

    cards.tags.add("lake/guests.jsonl#card.home.zip", "pii")
    assert copy() == {"card"}
    folder.write("guests.jsonl", json.dumps({"card": {"mail": "a"}}))
    cards.ingest(folder.path)
    assert (tagged(cards, "pg://db/out"), copy(), copy(policy="override")) == ({"card"}, {"card"}, set())


def test_events_give_members_their_edges_whenever_the_schema_comes(lake, tmp_path):
    raw, copied, built = dataset("raw"), dataset("copied"), dataset("built")
    parts = {"card.mail": [source(raw, "card.mail")], "card.town": [source(raw, "card.town")]}
    tags = {"tags": [{"key": "pii", "field": "card.mail"}]}
    events = [
        event([raw], [dataset("copied", columnLineage=columns(card=[source(raw, "card", **COPY)]))]),
        event([raw], [dataset("built", columnLineage=columns(card=[source(raw, "card")], **parts))], id="r2"),
        event([], [dataset("out", columnLineage=columns(
            a=[source(copied, "card.mail")], b=[source(copied, "card.town")], c=[source(built, "card.town")],
            d=[source(built, "card")], e=[source(copied, "card.unheard")],
        ))], id="r3"),
        {"eventTime": "2024-01-01T00:00:00", "dataset": dataset("raw", schema=STRUCT, tags=tags)},
    ]  # fmt: skip
    send(lake, *events)
    assert tagged(lake, "db://h/out") == {"a", "d", "e"}
    same_in_any_order(lake, tmp_path, events, range(3))


def test_lineage_that_comes_before_the_scan_reaches_the_scanned_members(lake, folder):
    file = folder.write("guests.jsonl", json.dumps(CARD))
    raw = dataset(file, "file")
    send(lake, event([raw], [dataset("out", columnLineage=columns(card=[source(raw, "card", **COPY)]))]))
    lake.ingest(folder.path, name="lake")
    folder.write("guests.jsonl", json.dumps({"card": {**CARD["card"], "fax": "d"}}))
    lake.ingest(folder.path)
    for member in ("mail", "fax"):
        assert [each.ref for each in lake.impact(f"lake/guests.jsonl#card.{member}")] == ["db://h/out#card"]


def recomputed(lake):
    asserted = [tuple(row[:-2].split(" ", 2)) for row in dumped(lake)]
    return {each for each in recompute(asserted, Settings()).facts.added if each[1][0] == "<"}


@seeded(2)
def test_covered_members_equal_a_recomputation_after_random_edits(cards, folder, seed):
    rng, lake = random.Random(seed), cards
    lake.tags.nest("email", "pii")
    flat = ["card", "card.mail", "card.home", "card.home.zip"]
    for step in range(25):
        scanned = [f"lake/guests.jsonl#{name}" for name in ("card", "card.home", "card.home.zip")]
        external = [each.ref for each in lake.show("db://h/t").fields] if step else []
        ref, tag, choice = rng.choice(scanned + external), rng.choice(["email", "pii"]), rng.random()
        if choice < 0.2 or not step:
            read = dataset("t")
            lineage = columns(**{rng.choice(flat): [source(read, rng.choice(flat), **COPY)]})
            send(lake, event([], [dataset(rng.choice("tu"), columnLineage=lineage)], id=f"r{step}"))
        elif choice < 0.35:
            folder.write("guests.jsonl", json.dumps({"card": {"home": {"zip": 1, f"k{step % 2}": 2}}}))
            lake.ingest(folder.path)
        elif choice < 0.5:
            is_blocked = tag in lake.show(ref).blocked_tags
            lake.blocks.remove(ref, tag) if is_blocked else lake.blocks.add(ref, tag, "why not")
        else:
            (lake.tags.remove if tag in lake.show(ref).tags else lake.tags.add)(ref, tag)
        assert triples(lake) == recomputed(lake)
