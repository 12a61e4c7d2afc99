"""The filter that spares a new source its lookups, held to a store without one."""

import random
from itertools import product

import pytest

from kglake import Lake
from kglake.store.patch import Patch
from kglake.store.source_filter import FILE_NAME, SourceFilter
from kglake.store.store import Store
from kglake.store.vocabulary import KGL, PROV
from tests.harness import seeded

RESOURCES = [f"<urn:kglake:resource:{name}{rest}>" for name in ("a", "ab", "a;2", "é", "") for rest in ("", "/t", "#f")]
PREDICATES = [KGL.derivedFrom, PROV.wasDerivedFrom, KGL.name]


def filtered(folder):
    store = Store(folder)
    SourceFilter.create(folder)
    return store


@seeded(2)
def test_a_store_answers_the_same_with_the_filter(seed, tmp_path):
    rng, plain, store = random.Random(seed), Store(), filtered(tmp_path)
    values, ends = [*RESOURCES, '"<urn:kglake:resource:"'], [None, *RESOURCES]
    asked = list(product(RESOURCES, PREDICATES, RESOURCES, ["", "<urn:x:g>"]))
    for step in range(4):
        quad = rng.choice([*RESOURCES, "_:b"]), rng.choice(PREDICATES), rng.choice(values), rng.choice(asked)[3]
        for each in (plain, store):
            each.apply(Patch.of([], [quad]))
        if step % 2:
            store.close()
            store = Store(tmp_path)
        assert store.among(asked) == plain.among(asked)
        assert step or any(store.rules_out(each, None, None) for each in RESOURCES)
        for pattern in product(ends, [None, *PREDICATES], ends, [None, quad[3]]):
            assert sorted(store.match(*pattern)) == sorted(plain.match(*pattern))
            assert store.has(*pattern) == plain.has(*pattern)


@pytest.mark.parametrize("fault", ["lost", "garbled", "unwritable"])
def test_a_filter_that_fails_hides_nothing(fault, tmp_path, monkeypatch):
    store, quad = filtered(tmp_path), (RESOURCES[0], KGL.name, '"a"', "")
    if fault == "unwritable":
        monkeypatch.setattr("kglake.store.source_filter.replace_file", lambda *_: (tmp_path / "absent").read_bytes())
        with pytest.raises(OSError, match="absent"):
            store.apply(Patch.of([], [quad]))
        assert not len(store.oxigraph)
    else:
        (tmp_path / FILE_NAME).unlink() if fault == "lost" else (tmp_path / FILE_NAME).write_bytes(b"\0" * 40)
        store.apply(Patch.of([], [quad]))
        assert store.has(*quad)


def test_a_home_has_a_filter_that_outlasts_a_rebuild(home):
    named, other = "<urn:kglake:resource:named/t.csv#a>", "<urn:kglake:resource:other/t.csv#a>"
    with Lake.open(home) as lake:
        lake.update(f"INSERT DATA {{ GRAPH <urn:x:g> {{ <urn:x:s> <urn:x:p> {named} }} }}")
        for _ in range(2):
            sources = SourceFilter.read(home / "store")
            assert sources.rules_out(other, None, None)
            assert sources.rules_out(named, KGL.derivedFrom, None)
            assert not sources.rules_out(None, None, named)
            lake.check(repair=True)
