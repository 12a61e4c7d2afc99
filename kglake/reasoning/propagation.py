"""The rules by which tags and properties follow lineage, and what stops them.

Stops are the engine's only negation. They are read from asserted triples alone, so no inference can change them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

from kglake.reasoning.rule import Guard, Rule
from kglake.store.terms import Term, Triple, literal
from kglake.store.view import breadth_first
from kglake.store.vocabulary import KGL, PROP, SKOS

TRUE = literal(True)
_OF_A_FIELD = (KGL.stops, KGL.passes, KGL.masks)
_OF_A_TAG = (KGL.clearedByMasking, SKOS.broader, SKOS.narrower)
READ_BY_STOPS = frozenset((*_OF_A_FIELD, *_OF_A_TAG))

Lookup = Callable[[Term | None, Term], list[tuple[Term, Term]]]


class Stops:
    """`asserted(subject, predicate)` gives subjects and values. `may_have(predicate)` is false if nothing has it.

    Asked for `skos:broader`, `asserted` also gives what `skos:narrower` states.
    """

    def __init__(self, asserted: Lookup, may_have: Callable[[Term], bool]) -> None:
        self._asserted, self._may_have = asserted, may_have
        self._values: dict[tuple[Term, Term], list[Term]] = {}
        self._above: dict[Term, list[Term]] = {}

    @classmethod
    def among(cls, triples: Collection[Triple]) -> Stops:
        pairs: dict[tuple[Term | None, Term], list[tuple[Term, Term]]] = {}
        read = {p for p in {triple[1] for triple in triples} if p in READ_BY_STOPS or p in PROP}
        for s, p, o in triples if read else ():
            if p == SKOS.narrower:
                pairs.setdefault((o, SKOS.broader), []).append((o, s))
            elif p in read:
                for subject in (s, None):
                    pairs.setdefault((subject, p), []).append((s, o))
        return cls(lambda s, p: pairs.get((s, p), []), lambda p: (None, p) in pairs)

    @cached_property
    def _in_use(self) -> set[Term]:
        return set(filter(self._may_have, (KGL.stops, KGL.masks)))

    def _get(self, subject: Term, predicate: Term) -> list[Term]:
        if (subject, predicate) not in self._values:
            self._values[subject, predicate] = [o for _, o in self._asserted(subject, predicate)]
        return self._values[subject, predicate]

    def with_broader(self, tag: Term) -> list[Term]:
        if tag not in self._above:
            self._above[tag] = [each for each, _ in breadth_first(tag, lambda it: self._get(it, SKOS.broader))]
        return self._above[tag]

    def cause(self, field: Term, tag_or_key: Term) -> Triple | None:
        """The triple that keeps the field from inheriting it, if there is one."""
        stopped = self._get(field, KGL.stops) if KGL.stops in self._in_use else []
        masks = KGL.masks in self._in_use and TRUE in self._get(field, KGL.masks)
        if not stopped and not masks:
            return None
        names = self.with_broader(tag_or_key)
        for each in names:
            if each in stopped:
                return field, KGL.stops, each
            if masks and TRUE in self._get(each, KGL.clearedByMasking):
                return each, KGL.clearedByMasking, TRUE
        if KGL.AllMetadata in stopped and set(names).isdisjoint(self._get(field, KGL.passes)):
            return field, KGL.stops, KGL.AllMetadata
        return None

    def lets_tag(self, field: Term, tag: Term) -> bool:
        return self.cause(field, tag) is None

    def lets_property(self, field: Term, key: Term) -> bool:
        """A field's own value takes the place of an inherited one."""
        return key in PROP and not self._get(field, key) and self.cause(field, key) is None

    def affected(self, changed: Iterable[Triple]) -> set[Term]:
        """The fields that these asserted triples, coming or going, may make inherit more or less."""
        fields, is_general = set(), False
        for s, p, _ in changed:
            if p in _OF_A_FIELD or p in PROP:
                fields.add(s)
            is_general |= p in _OF_A_TAG
        return fields.union(self._stoppers()) if is_general else fields

    def _stoppers(self) -> Iterator[Term]:
        return (s for predicate in self._in_use for s, _ in self._asserted(None, predicate))


TAGS_FOLLOW = Rule(
    "lineage-tag",
    (Term("?out"), KGL.effectiveTag, Term("?tag")),
    ((Term("?out"), KGL.derivedFrom, Term("?in")), (Term("?in"), KGL.effectiveTag, Term("?tag"))),
    guard=Guard(Stops.lets_tag, (Term("?out"), Term("?tag")), asks_stops=True),
)
# Its second atom has no fixed predicate, so the rulebook files it under each key as that comes up.
PROPERTIES_FOLLOW = Rule(
    "lineage-property",
    (Term("?out"), Term("?key"), Term("?value")),
    ((Term("?out"), KGL.copiedFrom, Term("?in")), (Term("?in"), Term("?key"), Term("?value"))),
    guard=Guard(Stops.lets_property, (Term("?out"), Term("?key")), asks_stops=True),
)
LINEAGE_RULES = (TAGS_FOLLOW, PROPERTIES_FOLLOW)
