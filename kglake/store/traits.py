"""Reads what the files in `ontology/` tell the core about their terms. `ontology/traits.ttl` explains each statement.

They are read from the files and never from a store, so they hold whichever features are loaded, and no RDF alters them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import pyoxigraph as ox

from kglake.packaged import packaged_files
from kglake.store.patch import split_nquads
from kglake.store.terms import Pair, Quad, Term, text_of

_TRAIT, _PREFIX = Term("<urn:kglake:vocab:trait>"), Term("<urn:kglake:vocab:iriPrefix>")


@cache
def ontology_files() -> list[list[Quad]]:
    """The triples of each. Every command waits for this, and Oxigraph spells terms faster than Python does."""
    parsed = (ox.parse(path=path) for path in packaged_files("ontology", "*.ttl"))
    return [split_nquads(ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b"") for quads in parsed]


@cache
def _statements() -> dict[Term, list[Pair]]:
    found = defaultdict(list)
    for quads in ontology_files():
        for s, p, o, _ in quads:
            found[p].append((s, o))
    return found


@cache
def stated(predicate: Term) -> tuple[Pair, ...]:
    """The subjects and objects of a property."""
    return tuple(_statements().get(predicate, ()))


def having(trait: Term) -> frozenset[Term]:
    return frozenset(s for s, o in stated(_TRAIT) if o == trait)


def has_prefix(kind: Term) -> bool:
    return kind in dict(stated(_PREFIX))


def prefixes(kinds: Iterable[Term]) -> tuple[str, ...]:
    """What the terms of these classes' members start with. A rule must not be lost because its class has none."""
    kinds = set(kinds)
    if lacking := [each for each in kinds if not has_prefix(each)]:
        raise ValueError(f"The ontology gives {min(lacking)} a rule, and no kgl:iriPrefix to know its members by.")
    return tuple(f"<{text_of(o)}" for s, o in stated(_PREFIX) if s in kinds)


def prefixes_by_value(predicate: Term) -> dict[Term, tuple[str, ...]]:
    """For each value of a property, the `prefixes` of the classes that have it."""
    pairs = stated(predicate)
    return {value: prefixes(s for s, o in pairs if o == value) for _, value in pairs}
