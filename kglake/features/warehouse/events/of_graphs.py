"""The events in a change to an RDF source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TypeAlias

from kglake.features.warehouse.events.event import Action, Event, undone
from kglake.features.warehouse.events.renames import renamed_instances, renamed_terms
from kglake.store.draft import Draft
from kglake.store.terms import Pair, Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import DCT, OWL, PROV, RDF, RDFS, SKOS, shorten

# What one subject lost, and what it gained.
Sides: TypeAlias = tuple[set[Pair], set[Pair]]

_CLASSES = frozenset({OWL.Class, RDFS.Class})
_ROLE_TYPES = frozenset({OWL.ObjectProperty, OWL.DatatypeProperty})
_PROPERTIES = _ROLE_TYPES | {
    RDF.Property, OWL.FunctionalProperty, OWL.InverseFunctionalProperty, OWL.TransitiveProperty, OWL.SymmetricProperty,
}  # fmt: skip
_OF_A_CLASS = frozenset({RDFS.subClassOf, OWL.equivalentClass, OWL.disjointWith})
_OF_A_ROLE = frozenset({RDFS.subPropertyOf, OWL.equivalentProperty, RDFS.domain, RDFS.range, OWL.inverseOf})
_ANNOTATIONS = frozenset({
    RDFS.label, RDFS.comment, RDFS.seeAlso, RDFS.isDefinedBy, OWL.versionInfo, PROV.wasDerivedFrom, DCT.modified,
    SKOS.prefLabel, SKOS.altLabel, SKOS.definition, SKOS.note,
})  # fmt: skip
_BOOKKEEPING = ("<http://dbpedia.org/ontology/wikiPage", "<http://dbpedia.org/meta/")
_WORDS = {RDFS.subClassOf: "under", RDFS.subPropertyOf: "under", RDF.type: "a"}


@lru_cache(maxsize=4096)
def _level(p: Term, kind: Term | None) -> str:
    if p in _OF_A_CLASS or kind in _CLASSES:
        return "concept"
    if p in _OF_A_ROLE or kind in _PROPERTIES:
        return "role"
    return "annotation" if p in _ANNOTATIONS or p.startswith(_BOOKKEEPING) else "instance"


def _detail(lost: set[Pair], gained: set[Pair]) -> str:
    said = [
        f"{word} {_WORDS.get(p) or shorten(p)} {shorten(o)}"
        for word, pairs in (("no longer", lost), ("now", gained))
        for p, o in sorted(pairs)
        if p != RDF.type or (lost and gained)
    ]
    return "; ".join(said[:10])


class GraphChange:
    """`view` is the state after the net change. Annotations are events too, for a process that does read them."""

    def __init__(
        self, view: View, source: str, graph: Term, removed: Collection[Quad], added: Collection[Quad]
    ) -> None:
        self.view, self.source, self.graph, self._sides = view, source, graph, (removed, added)
        self._declared_notes = set(view.subjects(RDF.type, OWL.AnnotationProperty, graph))
        self._changed: dict[str, defaultdict[Term, Sides]] = defaultdict(lambda: defaultdict(lambda: (set(), set())))
        self._types: dict[Term, list[Term]] = {}
        changed, notes, is_a = self._changed, self._declared_notes, RDF.type
        for side, quads in enumerate(self._sides):
            for s, p, o, _ in quads:
                changed["annotation" if p in notes else _level(p, o if p == is_a else None)][s][side].add((p, o))
        self.has_schema = bool(changed["concept"] or changed["role"])

    @cached_property
    def before(self) -> View:
        return undone(self.view, *self._sides)

    def types_now(self, subject: Term) -> list[Term]:
        if subject not in self._types:
            self._types[subject] = self.view.objects(subject, RDF.type, self.graph)
        return self._types[subject]

    def types(self, subject: Term) -> set[Term]:
        """Those that it has, or had before the change."""
        lost = (pair for level in self._changed.values() if subject in level for pair in level[subject][0])
        return {o for p, o in lost if p == RDF.type}.union(self.types_now(subject))

    def uses(self, term: Term) -> bool:
        """Whether the source now has a value of this property, or an instance of this class."""
        return self._has(self.view, term, None) or self._has(self.view, RDF.type, term)

    def used(self, term: Term) -> bool:
        """Whether it had one before the change."""
        return self._has(self.before, term, None) or self._has(self.before, RDF.type, term)

    def _has(self, view: View, p: Term, o: Term | None) -> bool:
        if isinstance(view, Draft):  # whose own answer would read them all
            return view.finds(None, p, o, lambda quad: quad[3] == self.graph)
        return view.has(None, p, o, self.graph)

    def _disused(self, known: set[Term]) -> Iterator[Event]:
        """A term that the source stops using is deleted, whether or not it is declared."""
        sides = [each for level in ("instance", "annotation") for each in self._changed[level].values()]
        lost, gained = (
            {("concept", o) if p == RDF.type else ("role", p) for each in sides for p, o in each[at]} for at in (0, 1)
        )
        for construct, term in sorted(lost - gained):
            if term[0] == "<" and term not in known and not self.uses(term):
                detail = f"its last {'instance' if construct == 'concept' else 'value'} is gone"
                yield Event("delete", construct, term, self.source, detail, is_disuse=True)

    def _event(self, action: Action, construct: str, subject: Term, sides: Sides) -> Event:
        both = sides[0] | sides[1]
        kinds = frozenset(o for p, o in both if p == RDF.type)
        detail = _detail(*sides) if construct in ("concept", "role") else ""
        return Event(action, construct, subject, self.source, detail, None, frozenset(p for p, _ in both), kinds)

    def definition(self, subject: Term, construct: str) -> set[Pair]:
        """What is now said of it as a concept or as a role."""
        found = self.view.match(subject, g=self.graph)
        return {(p, o) for _, p, o, _ in found if _level(p, o if p == RDF.type else None) == construct}

    def _of_terms(self, construct: str) -> Iterator[Event]:
        for subject, (lost, gained) in sorted(self._changed[construct].items()):
            now = self.definition(subject, construct)
            earlier = (now - gained) | lost
            action: Action = "add" if not _is_declared(earlier) else "modify"
            if not _is_declared(now):
                action = "delete" if _is_declared(earlier) else "modify"
            # DBpedia declares a property again with each page that uses it, and takes that back with the page.
            if action == "delete" and lost == {(RDF.type, RDF.Property)} and self.view.has(p=subject, g=self.graph):
                action, construct_now = "modify", "annotation"
            else:
                construct_now = construct
            is_retyped = any(p in (RDFS.domain, RDFS.range) or (p == RDF.type and o in _ROLE_TYPES) for p, o in lost)
            action = "retype" if action == "modify" and is_retyped else action
            yield self._event(action, construct_now, subject, (lost, gained))

    def _of_instances(self) -> Iterator[Event]:
        for subject, (lost, gained) in self._changed["instance"].items():
            now = self.types_now(subject)
            if not _CLASSES.isdisjoint(now) or not _PROPERTIES.isdisjoint(now):
                yield self._event("modify", "annotation", subject, (lost, gained))
                continue
            had_type = any(p == RDF.type for p, _ in lost) or any((RDF.type, each) not in gained for each in now)
            if had_type or now:
                action: Action = "modify" if had_type and now else "add" if now else "delete"
            else:
                action = "modify" if lost and gained else "add" if gained else "delete"
            yield self._event(action, "instance", subject, (lost, gained))

    @cached_property
    def events(self) -> list[Event]:
        instances = list(self._of_instances())
        found = _paired(instances, renamed_instances(instances, self._changed["instance"]))
        for construct in ("concept", "role"):
            events = list(self._of_terms(construct))
            found += _paired(events, renamed_terms(events, self._changed))
        found += self._disused({each.subject for each in found if each.action == "delete" or each.successor})
        return found + [self._event("modify", "annotation", *each) for each in self._changed["annotation"].items()]


def _is_declared(definition: set[Pair]) -> bool:
    """An equivalence alone only mentions a term."""
    return any(p not in (OWL.equivalentClass, OWL.equivalentProperty, OWL.disjointWith) for p, _ in definition)


def _paired(events: list[Event], successors: dict[Term, Term]) -> list[Event]:
    """Each deletion that has a successor becomes a modification, which takes in the successor's addition."""
    added = {event.subject: event for event in events} if successors else {}
    new_names = set(successors.values())

    def renamed(event: Event) -> Event:
        other = added[successors[event.subject]]
        both = {"predicates": event.predicates | other.predicates, "kinds": event.kinds | other.kinds}
        detail = f"likely renamed to {shorten(other.subject)}"
        return replace(event, action="modify", successor=other.subject, detail=detail, **both)  # type: ignore[arg-type]

    return [renamed(it) if it.subject in successors else it for it in events if it.subject not in new_names]
