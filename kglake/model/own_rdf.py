"""The classes, properties and labelled resources that people load, in the catalog or in graphs of their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from kglake.model.titles import preferred
from kglake.store.marks import inferred_graph
from kglake.store.store import Store
from kglake.store.terms import Term, is_literal, text_of
from kglake.store.vocabulary import ADMINS_GRAPHS, DCT, OWL, RDF, RDFS, SKOS, is_system_graph

# The properties that name a resource, the best first, and those that say what it is.
NAMES = (
    RDFS.label, SKOS.prefLabel, DCT.title, Term("<http://xmlns.com/foaf/0.1/name>"), Term("<http://schema.org/name>"),
    Term("<https://schema.org/name>"),
)  # fmt: skip
MEANINGS = (RDFS.comment, SKOS.definition, DCT.description)
CLASS_TYPES = frozenset({OWL.Class, RDFS.Class})
PROPERTY_TYPES = frozenset({
    RDF.Property, OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty, OWL.TransitiveProperty,
    OWL.SymmetricProperty, OWL.FunctionalProperty, OWL.InverseFunctionalProperty,
})  # fmt: skip
# Many schemas state no type for a term, and only place it.
CLASS_AXIOMS = (RDFS.subClassOf, OWL.equivalentClass)
PROPERTY_AXIOMS = (RDFS.subPropertyOf, RDFS.domain, RDFS.range, OWL.inverseOf)

Said = defaultdict[Term, list[Term]]


def is_own(term: Term) -> bool:
    """Whether it is an IRI that kglake did not make."""
    return term[0] == "<" and not term.startswith("<urn:kglake:")


def is_own_graph(graph: Term) -> bool:
    """The catalog and what was loaded by name. A mirror or a warehouse holds data, and far more of it."""
    return not is_system_graph(graph) and not graph.startswith(ADMINS_GRAPHS)


def said_of(store: Store, subject: Term) -> Said:
    """The values of each of its properties, without the inferred ones."""
    quads, said = store.about([subject]), Said(list)
    present = set(quads)
    for s, p, o, g in sorted(quads):
        if is_own_graph(g) and (s, p, o, inferred_graph(g)) not in present and o not in said[p][-1:]:
            said[p].append(o)
    return said


def texts(said: Said, predicates: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(text_of(it) for p in predicates for it in preferred(said[p]) if is_literal(it)))


def is_class(said: Said) -> bool:
    return not CLASS_TYPES.isdisjoint(said[RDF.type]) or any(said[each] for each in CLASS_AXIOMS)


def is_property(said: Said) -> bool:
    return not PROPERTY_TYPES.isdisjoint(said[RDF.type]) or any(said[each] for each in PROPERTY_AXIOMS)


def own_terms(store: Store) -> set[Term]:
    """The classes and the properties, with a few that were only inferred to be so."""
    patterns = [(RDF.type, each) for each in CLASS_TYPES | PROPERTY_TYPES]
    return _subjects(store, [*patterns, *((each, None) for each in (*CLASS_AXIOMS, *PROPERTY_AXIOMS))])


def labelled(store: Store) -> set[Term]:
    return _subjects(store, [(each, None) for each in NAMES])


def _subjects(store: Store, patterns: list[tuple[Term, Term | None]]) -> set[Term]:
    graphs = [Term(""), *filter(is_own_graph, store.graphs())]
    return {s for g in graphs for p, o in patterns for s in store.subjects(p, o, g) if is_own(s)}
