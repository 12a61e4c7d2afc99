"""The conclusions that are never stored. `docs/reference/reasoning.md` lists them with their reasons."""

from __future__ import annotations

from kglake.store.terms import Term, Triple
from kglake.store.vocabulary import OWL, RDF, RDFS

_REFLEXIVE = frozenset({OWL.sameAs, RDFS.subClassOf, OWL.equivalentClass, RDFS.subPropertyOf, OWL.equivalentProperty})
_TRUE_OF_THING = frozenset({RDF.type, RDFS.subClassOf, RDFS.domain, RDFS.range})
_SAME_AS, _THING, _NOTHING, _SUB_CLASS = OWL.sameAs, OWL.Thing, OWL.Nothing, RDFS.subClassOf


def is_trivial(triple: Triple) -> bool:
    """Whether it holds of anything, and so says nothing."""
    s, p, o = triple
    return (s == o and p in _REFLEXIVE) or (o == _THING and p in _TRUE_OF_THING) or (s == _NOTHING and p == _SUB_CLASS)


def merges_catalog(s: Term, o: Term) -> bool:
    """Whether `s owl:sameAs o` would make one of kglake's own resources or terms the same as something else."""
    return s.startswith("<urn:kglake:") or o.startswith("<urn:kglake:")


def is_storable(triple: Triple) -> bool:
    s, p, o = triple
    return s[0] != '"' and p[0] != '"' and not is_trivial(triple) and not (p == _SAME_AS and merges_catalog(s, o))
