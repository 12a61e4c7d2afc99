"""An overlay answers as a store that holds the same quads does."""

import random
from itertools import product

from kglake.store.overlay import Overlay
from kglake.store.patch import Patch
from kglake.store.store import Store
from tests.harness import seeded

NODES, MARKS = ["<urn:x:a>", "<urn:x:b>", "_:c"], "<urn:x:marks>"
PREDICATES, GRAPHS = ["<urn:x:p>", "<urn:x:q>"], ["", MARKS, "<urn:x:g>"]
QUADS = list(product(NODES, PREDICATES, [*NODES, '"a b"'], GRAPHS))
_STAR = f"SELECT ?s ?o {{ ?s <urn:x:p> ?o MINUS {{ GRAPH {MARKS} {{ ?s <urn:x:p> ?o }} }} }}"
_JOIN = "SELECT ?s ?o { ?s <urn:x:p>/<urn:x:q> ?o }"


def answers(store):
    patterns = list(product([None, *NODES[1:]], [None, PREDICATES[0]], [None, NODES[0]], [None, *GRAPHS]))
    unmarked = set()
    store.unmarked(NODES[0], MARKS, unmarked.add)
    return [
        [(sorted(store.match(*each)), store.has(*each)) for each in patterns],
        [store.has_more_than(count, graph, PREDICATES[0]) for count in range(6) for graph in GRAPHS],
        (store.among(QUADS), sorted(store.about(NODES)), sorted(store.graphs()), unmarked),
        sorted(store.pairs(None, PREDICATES[1], None, "", None)),
        [sorted(map(str, rows)) for rows in (store.select_by_subject(_STAR), store.oxigraph.query(_JOIN))],
        store.lists.get("q", [PREDICATES[1]], lambda: sorted(store.match(p=PREDICATES[1], g=None)), is_costly=True),
    ]


def change(rng, store):
    held = store.among(turned := rng.sample(QUADS, rng.choice([1, 12])))
    return Patch.of(held, set(turned) - held)


@seeded(2)
def test_an_overlay_equals_a_copy_while_it_and_its_base_change(tmp_path, seed):
    rng, base, copy = random.Random(seed), Store(tmp_path / "base"), Store()
    overlay = Overlay(base)
    for _ in range(6):
        base.apply(moved := change(rng, base))
        overlay.stay_behind(moved)
        for store in (overlay, copy) if (patch := change(rng, copy)) else ():
            store.apply(patch)
        assert answers(overlay) == answers(copy)
        held, under = copy.among(QUADS), base.among(QUADS)
        assert tuple(map(set, overlay.layer.quads())) == (under - held, held - under)
