"""The shortcuts that large changes take, each held to the plain way."""

import random
from itertools import product

import pytest

from kglake.access.weakened_tags import disarmed
from kglake.reasoning.propagation import FALSE, TRUE
from kglake.store.claims import PEOPLE, Claims
from kglake.store.delta import Delta, sizes
from kglake.store.draft import Draft
from kglake.store.literals import normalise
from kglake.store.marks import inferred_graph
from kglake.store.patch import Patch
from kglake.store.stated_edges import settle_stated_edges
from kglake.store.store import Store
from kglake.store.vocabulary import HISTORY_GRAPH, KGL, ORIGIN, ORIGINS_GRAPH, PROP, RDF, SKOS, VETOED_GRAPH, XSD
from tests.harness import column, insert, seeded

SUBJECTS = [f"<urn:kglake:resource:{number}>" for number in range(12)]
PREDICATES = [KGL.derivedFrom, KGL.name, PROP["key"], "<urn:x:p>"]
VALUES = ['"a"', '"01"^^<http://www.w3.org/2001/XMLSchema#int>', "<urn:x:o>"]
ORIGINS = [ORIGIN["one"], ORIGIN["two"]]


def pairs(rng, most):
    return [(rng.choice(PREDICATES), rng.choice(VALUES)) for _ in range(rng.randint(1, most))]


def described(rng):
    """A store in which origins keep and annotate some subjects, and people have added and vetoed triples."""
    claims = Claims(draft := Draft(store := Store()))
    for subject in SUBJECTS[:9]:
        claims.describe(rng.choice(ORIGINS), subject, pairs(rng, 3), lambda _: True)
        claims.annotate(ORIGIN["tags"], subject, pairs(rng, 1))
        claims.add([(rng.choice(SUBJECTS), *pairs(rng, 1)[0], "")])
        claims.remove([(subject, *pair, "") for pair in pairs(rng, 2)])
    claims.retire(SUBJECTS[0])
    store.apply(Patch.of([], draft.added))
    return store


@seeded(20)
def test_adding_many_triples_equals_adding_each(seed, monkeypatch):
    if seed % 4 < 2:
        monkeypatch.setattr("kglake.store.claims._VERY_MANY", 1)
        monkeypatch.setattr("kglake.store.claims._FEW_GRAPHS", 6)
    store = described(rng := random.Random(seed))
    quads = list({(rng.choice(SUBJECTS), *pair, "") for _ in range(60) for pair in pairs(rng, 1)})
    together, apart = Draft(store), Draft(store)
    Claims(together).add(quads, endorse=seed % 2 == 0)
    for quad in quads:
        Claims(apart).add([quad], endorse=seed % 2 == 0)
    assert any(quad[3] == PEOPLE for quad in together.added)
    assert (together.added, together.removed) == (apart.added, apart.removed)


@seeded(20)
def test_describing_a_new_subject_equals_describing_it_again(seed):
    said, subject = pairs(random.Random(seed), 4), SUBJECTS[0]
    new, known = Draft(Store()), Draft(Store())
    Claims(known).describe(ORIGINS[0], subject, [("<urn:x:old>", '"old"')], lambda _: True)
    for draft in (new, known):
        Claims(draft).describe(ORIGINS[0], subject, said, lambda _: True)
    assert new.added == known.added


@seeded(20)
def test_annotating_a_new_subject_equals_the_plain_way(seed, monkeypatch):
    def annotated():
        rng, claims = random.Random(seed), Claims(draft := Draft(Store()))
        for subject in SUBJECTS:
            if rng.random() < 0.8:
                claims.describe(rng.choice([PEOPLE, *ORIGINS]), subject, pairs(rng, 2), lambda _: True)
            for _ in range(rng.randint(1, 2)):
                claims.annotate(rng.choice([PEOPLE, *ORIGINS]), subject, normal(pairs(rng, 2)))
        return set(draft.added)

    def normal(said):
        return [quad[1:3] for quad in normalise([(SUBJECTS[0], p, o, "") for p, o in said])]

    quick = annotated()
    monkeypatch.setattr(Claims, "_is_unclaimed", lambda *_: False)
    assert quick == annotated()


def test_a_small_store_is_not_asked_about_each_new_subject_until_it_is_written(monkeypatch):
    quads = [("<urn:x:a>", KGL.name, '"a"', ""), ("_:b", KGL.name, '"b"', "<urn:x:g>")]
    (store := Store()).apply(Patch.of([], quads))
    draft, later = Draft(store), ("<urn:x:later>", KGL.name, '"c"', "")
    assert all(draft.is_unknown(f"<urn:x:{n}>") for n in range(1000))
    assert [draft.about(quad[0]) for quad in quads] == [{quad} for quad in quads]
    with monkeypatch.context() as patched:
        patched.setattr(store, "oxigraph", None)
        assert draft.is_unknown(later[0])
    store.apply(Patch.of([], [later]))
    assert Draft(store).about(later[0]) == {later}


@seeded(20)
def test_an_outcome_counts_what_the_delta_holds(seed):
    rng, plain = random.Random(seed), ["", "<urn:x:graph>"]
    graphs = [*plain, *map(inferred_graph, plain), HISTORY_GRAPH, ORIGINS_GRAPH, VETOED_GRAPH]
    quads = [(subject, KGL.name, '"a"', graph) for subject in SUBJECTS for graph in graphs]
    rng.shuffle(quads)
    removed, added = set(quads[:25]), set(quads[25:60])
    delta = Delta.of(removed, added)
    parts = delta.added, delta.removed, delta.inferred_added, delta.inferred_removed
    assert sizes(removed, added) == tuple(map(len, parts))


@pytest.mark.parametrize("graph", ["", "<urn:x:graph>"])
@pytest.mark.parametrize("value", ["<urn:x:o>", '"a"', "_:b"])
def test_pairs_are_given_up_to_their_limit_and_no_further(graph, value):
    (store := Store()).apply(Patch.of([], [(f"<urn:x:{n}>", "<urn:x:p>", value, graph) for n in range(2500)]))
    store.apply(Patch.of([], [("<urn:x:0>", "<urn:x:p>", "<urn:x:other>", graph)]))
    for o, count in ((value, 2500), (None, 2501)):
        assert len(store.pairs(None, "<urn:x:p>", o, graph, count)) == count
        assert store.pairs(None, "<urn:x:p>", o, graph, count - 1) is None


def test_a_tag_leaves_many_fields_but_not_those_with_another_source(lake):
    edges = [f":f{number} kgl:derivedFrom :f{number // 2} ." for number in range(2, 400)]
    insert(lake, f"{' '.join(edges)} :f5 kgl:derivedFrom :other . :f1 :p 1 . :other :p 1")
    insert(lake, " ".join(f":filler :p {number} ." for number in range(6000)))  # or the graph is inferred afresh
    for field in ("urn:x:f1", "urn:x:other"):
        lake.tags.add(field, "pii")
    lake.tags.remove("urn:x:f1", "pii")
    below = {f"urn:x:f{number}" for number in range(5, 400) if f"{number:b}".startswith("101")}
    assert set(column(lake, "SELECT ?field { ?field kgl:effectiveTag ?tag }")) == {*below, "urn:x:other"}


@seeded(5)
def test_a_store_answers_alike_whatever_it_holds_in_memory(seed):
    rng, store, stored = random.Random(seed), Store(), set()
    predicates, graphs = [KGL.derivedFrom, KGL.hasField, *(f"<urn:x:p{n}>" for n in range(30))], ["", "<urn:x:g>"]
    for step in range(20):
        some = rng.sample(predicates, 3)
        places = [(s, p, o, g) for s in SUBJECTS for p in some for o in SUBJECTS for g in graphs]
        added = set(rng.sample(places, rng.choice([1, 5, 300]))) - stored
        removed = {quad for quad in stored if quad[1] == predicates[step % 3]}
        store.apply(Patch.of(removed, added))
        stored = stored - removed | added
        store.warm(anyway=step == 5)
        for p, g in product(predicates, graphs):
            fitting, end = {quad for quad in stored if quad[1::2] == (p, g)}, rng.choice(SUBJECTS)
            assert store.has(p=p, g=g) == bool(fitting)
            assert set(store.match(None, p, end, g)) == {quad for quad in fitting if quad[2] == end}
        assert all(store.has(*quad) for quad in added)
    for g in graphs:
        for quad in [each for each in stored if each[3] == g]:
            assert store.has(g=g) and store.has(p=quad[1], g=g)
            store.apply(Patch.of([quad], []))
        assert not store.has(g=g) and not any(store.has(p=p, g=g) for p in predicates) and g not in store.graphs()


@pytest.mark.parametrize(("walks", "lookups", "is_read"), [(1, 1000, True), (15, 100, False), (25, 100, True)])
def test_edges_are_read_after_a_wide_walk_or_once_narrow_ones_have_cost_as_much(walks, lookups, is_read):
    store = Store()
    store.apply(Patch.of([], [(f"<urn:x:{n}>", KGL.derivedFrom, "<urn:x:source>", "") for n in range(6000)]))
    for _ in range(walks):
        for n in range(lookups):
            store.objects(f"<urn:x:{n}>", KGL.derivedFrom)
        store.warm()
    assert (store.in_memory(KGL.derivedFrom, "") is not None) == is_read


@pytest.mark.parametrize("others", [0, 50])
def test_a_whole_thesaurus_is_told_of_the_sensitive_tags_that_it_stops(others):
    store, (mail, kept, top) = Store(), (f"<urn:x:{name}>" for name in ("mail", "kept", "top"))
    store.apply(Patch.of([], [(mail, SKOS.broader, top, ""), (top, SKOS.prefLabel, '"pii"', "")]))
    draft = Draft(store)
    draft.add(
        [(top, KGL.followsLineage, FALSE, ""), (kept, SKOS.broader, top, ""), (mail, SKOS.prefLabel, '"mail"', "")]
    )
    draft.add([(kept, KGL.followsLineage, TRUE, "")])
    draft.add([(f"<urn:x:{number}>", SKOS.prefLabel, f'"term {number}"', "") for number in range(others)])
    assert [each.split()[0] for each in disarmed(draft)] == ["'mail'", "'pii'"]


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("kind", ["resource", "external"])
def test_many_stated_edges_join_members_as_a_few_do(kind, is_stored):
    def joined(others):
        tables = [f"<urn:kglake:{kind}:{name}" for name in ("from", "to")]
        layout = []
        for table in tables:
            card, mail = f"{table}#card>", f"{table}#card.mail>"
            holder, name = (f"{table}>", '"card.mail"') if kind == "external" else (card, '"mail"')
            layout += [(f"{table}>", KGL.hasField, card), (holder, KGL.hasField, mail)]
            layout += [(card, KGL.name, '"card"'), (mail, KGL.name, name)]
            layout += [(each, RDF.type, KGL.Field) for each in (card, mail)]
        store, quads = Store(), [(*triple, "") for triple in layout]
        store.apply(Patch.of([], quads if is_stored else []))
        draft = Draft(store)
        draft.add(quads)
        edges = [(f"<urn:kglake:resource:t#a{n}>", f"<urn:kglake:resource:t#b{n}>") for n in range(others)]
        edges.append((f"{tables[1]}#card>", f"{tables[0]}#card>"))
        Claims(draft).add([(s, KGL.derivedFrom, o, "") for s, o in edges])
        settle_stated_edges(draft, ())
        return sorted(draft.objects(f"{tables[1]}#card.mail>", KGL.derivedFrom))

    assert joined(200) == joined(0) != []


def test_a_time_that_is_taken_as_it_is_spelled_is_stored_so():
    days, times = ("2024-02-29", "2023-02-29", "1000-00-39"), ("00:00:00", "24:00:00", "23:59:59.5", "10:00:00.50")
    for day, time, zone in product(days, times, ("Z", "+00:00", "")):
        quad = ("<urn:x:s>", "<urn:x:p>", f'"{day}T{time}{zone}"^^{XSD.dateTime}', "")
        (store := Store()).apply(Patch.of([], [quad]))
        assert store.match() == list(normalise([quad]))


@seeded(5)
def test_remembered_subjects_are_what_the_store_has(seed, monkeypatch):
    monkeypatch.setattr("kglake.store.recent_subjects._FEW_ROWS", 6)
    monkeypatch.setattr("kglake.store.recent_subjects._MOST_QUADS", 150)
    rng, plain, store = random.Random(seed), Store(), Store()
    store.expect_edits()
    quads = list(product([*SUBJECTS[:3], "_:b"], PREDICATES, ['"a b"', "<urn:x:o>", "_:b"], ["", PEOPLE]))
    for _ in range(40):
        patch = Patch.of(rng.sample(quads, rng.randrange(8)), rng.sample(quads, rng.randrange(8)))
        for each in (plain, store):
            each.apply(patch)
        for subject, graph in product({quad[0] for quad in quads}, ("", None, PEOPLE)):
            assert sorted(store.match(subject, g=graph)) == sorted(plain.match(subject, g=graph))
    store.apply(Patch.of([], [quads[0]]))
    store.oxigraph.clear()
    assert quads[0] in store.match(quads[0][0])  # so it was not read again
