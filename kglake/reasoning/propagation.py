"""The rules by which tags and properties follow lineage, and what stops them.

Stops are the engine's only negation. They are read from asserted triples alone, so no inference can change them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from kglake.reasoning.rule import Guard, Rule
from kglake.store.known_tags import LOCAL_LABELS, SENSITIVE_LABELS
from kglake.store.label_index import LABELS, name_key
from kglake.store.terms import Term, Triple, literal, text_of
from kglake.store.view import breadth_first
from kglake.store.vocabulary import KGL, PROP, SKOS, TAG

TRUE, FALSE = literal(True), literal(False)
_OF_A_FIELD = (KGL.stops, KGL.passes, KGL.masks)
_OF_A_TAG = (KGL.clearedByMasking, SKOS.broader, SKOS.narrower)
READ_BY_FOLLOWS = frozenset((KGL.followsLineage, SKOS.broader, SKOS.narrower, *LABELS))
READ_BY_STOPS = READ_BY_FOLLOWS.union(_OF_A_FIELD, _OF_A_TAG)

Lookup = Callable[[Term | None, Term], list[tuple[Term, Term]]]


class Stops:
    """`asserted(subject, predicate)` gives subjects and values. `may_have(predicate)` is false if nothing has it.

    Asked for `skos:broader`, `asserted` also gives what `skos:narrower` states.
    """

    def __init__(self, asserted: Lookup, may_have: Callable[[Term], bool]) -> None:
        self._asserted, self._may_have = asserted, may_have
        self._values: dict[tuple[Term, Term], list[Term]] = {}
        self._above: dict[Term, list[Term]] = {}
        self._keepers: dict[Term, Term | None] = {}
        self._verdicts: dict[Term, bool | None] = {}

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

    def _own_verdict(self, tag: Term) -> bool | None:
        """Whether it follows lineage, if a declaration or one of its names says so."""
        if tag not in self._verdicts:
            self._verdicts[tag] = self._read_verdict(tag)
        return self._verdicts[tag]

    def _read_verdict(self, tag: Term) -> bool | None:
        if declared := self._get(tag, KGL.followsLineage):
            return declared != [FALSE]
        names = {name_key(text_of(label)) for p in LABELS for label in self._get(tag, p)}
        names.update([name_key(TAG(tag))] if tag in TAG else [])
        return True if names.intersection(SENSITIVE_LABELS) else False if names.intersection(LOCAL_LABELS) else None

    def kept_local_by(self, tag: Term) -> Term | None:
        """The tag, or one above it, because of which it does not follow lineage.

        A tag without a verdict of its own follows if it has no broader tag, or if any of its broader tags follows.
        """
        if tag not in self._keepers:

            def above(each: Term) -> list[Term]:
                broader = self._get(each, SKOS.broader)
                return sorted(broader) if broader and self._own_verdict(each) is None else []

            ends = [each for each, _ in breadth_first(tag, above) if not above(each)]
            self._keepers[tag] = ends[0] if ends and all(self._own_verdict(it) is False for it in ends) else None
        return self._keepers[tag]

    def follows(self, tag: Term) -> bool:
        return self.kept_local_by(tag) is None

    def cause(self, field: Term, tag: Term) -> Triple | None:
        """The triple that keeps the field from inheriting a tag through lineage, if there is one."""
        keeper = self.kept_local_by(tag)
        return (keeper, KGL.followsLineage, FALSE) if keeper else self.stop_at(field, tag)

    def stop_at(self, field: Term, tag_or_key: Term) -> Triple | None:
        """The triple by which this very field stops it, if there is one."""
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
        return self.kept_local_by(tag) is None and not (self._in_use and self.stop_at(field, tag))

    def lets_property(self, field: Term, key: Term) -> bool:
        """A field's own value takes the place of an inherited one."""
        return key in PROP and not self._get(field, key) and self.stop_at(field, key) is None

    def affected(self, changed: Collection[Triple]) -> set[Term]:
        """The fields that these asserted triples, coming or going, may make inherit more or less."""
        predicates = {triple[1] for triple in changed}
        stopping = {p for p in predicates if p in _OF_A_FIELD or p in PROP}
        fields = {s for s, p, _ in changed if p in stopping} if stopping else set()
        return fields if predicates.isdisjoint(_OF_A_TAG) else fields.union(self._stoppers())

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
