"""Finds the walks through the data that bring a fault about, and says them in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import TypeAlias

from kglake.store.label_index import LABELS, preferred_label
from kglake.store.marks import inferred_graph
from kglake.store.shacl.data_graphs import Reading
from kglake.store.shacl.examiner import Examiner, Run
from kglake.store.shacl.findings import Finding, name_in
from kglake.store.shacl.focus import LISTING
from kglake.store.shacl.paths import Path, Step, follow, list_items, steps_of
from kglake.store.terms import DEFAULT_GRAPH, NO_TERM, Term, is_literal, literal
from kglake.store.view import View, breadth_first
from kglake.store.vocabulary import DCT, KGL, PROP, PROV, RDFS, SH, SKOS, shorten

Trail: TypeAlias = tuple[Step, ...]

_SHOWN, _SOUGHT, _DEEPEST, _LONGEST = 6, 20, 12, 12
_BROADER = Path("*", (Path(SKOS.broader),))
_HOLDING = (KGL.hasField, KGL.hasPlaceholder)
_PHRASES = {
    (KGL.hasField, True): "has the field", (KGL.hasField, False): "is a field of", (KGL.tag, True): "is tagged",
    (KGL.derivedFrom, True): "is derived from", (KGL.derivedFrom, False): "is a source of",
    (KGL.copiedFrom, True): "is copied from", (KGL.effectiveTag, True): "inherits the tag",
    (SKOS.broader, True): "is under", (KGL.zone, True): "is in the zone", (KGL.tableStatus, True): "has the status",
    (KGL.owner, True): "is owned by", (KGL.holdsTag, True): "holds the tag",
    (KGL.hasPlaceholder, True): "has the field", (DCT.isPartOf, True): "is in", (DCT.isPartOf, False): "holds",
    (PROV.wasDerivedFrom, True): "is derived from",
}  # fmt: skip


class Trails:
    def __init__(self, examiner: Examiner, data: Reading) -> None:
        self._examiner, self._data, self._run = examiner, data, Run(data=data, remembers=True)
        self._counts: Counter[Term] = Counter()
        self._seen: set[tuple[Term, Term, bool]] = set()

    def of(self, node: Term, finding: Finding) -> tuple[str, ...]:
        """A single step is left out if the fault's own wording names its value. Only a node's first faults get any."""
        self._counts[node] += 1
        if self._counts[node] > _SOUGHT:
            return ()
        self._run.forget()
        self._seen.clear()
        found = islice(self._walks(finding.shape, finding.at or node, False, 0, finding.value), _SOUGHT)
        walks = (each for walk in found for each in self._through_fields(_without_label(walk)))
        trails = [tuple(each for step in walk for each in self._traced(step)) for walk in islice(walks, _SHOWN)]
        told = {_in_words(self._data, trail): None for trail in trails if len(trail) > bool(finding.path)}
        return tuple(told)

    def _holds(self, shape: Term, node: Term) -> bool:
        return not self._examiner.faults(self._run, shape, node)

    def _walks(self, shape: Term, node: Term, holds: bool, depth: int, only: Term = NO_TERM) -> Iterator[Trail]:
        """The walks that make the node conform to the shape if it `holds`, and else those that make it fail."""
        if depth > _DEEPEST or (shape, node, holds) in self._seen:
            return
        self._seen.add((shape, node, holds))
        (facts, listed), values = _outline(self._examiner, shape), self._examiner.values(self._run, shape, node)
        # Each nested shape, and whether it is a value's conforming to it that counts.
        inner = [(each, holds) for each in (*sorted(facts[SH.property]), *facts[SH.node], *listed)]
        inner += [(each, not holds) for each in facts[SH["not"]]]
        counted = (
            facts[SH.qualifiedValueShape] if facts[SH.qualifiedMinCount if holds else SH.qualifiedMaxCount] else []
        )
        if holds:
            is_needed = any(count != literal(0) for count in facts[SH.minCount])
            telling = set(facts[SH.hasValue] or sorted(values)[:is_needed])
        else:
            own = [each for each in self._examiner.faults(self._run, shape, node) if each.shape == shape]
            is_crowded = any(each.component == SH.MaxCountConstraintComponent for each in own)
            telling = set(values) if is_crowded else {each.value for each in own}
        for value in [only] if only in values else sorted(values):
            here, is_told = steps_of(values[value]), False
            for each, wanted in (*inner, *((each, True) for each in counted)):
                if self._holds(each, value) == wanted:
                    for further in self._walks(each, value, wanted, depth + 1):
                        yield here + further
                        is_told = True
            if here and not is_told and (value in telling or any(self._holds(each, value) for each in counted)):
                yield here

    def _through_fields(self, walk: Trail) -> Iterator[Trail]:
        """A walk that ends at a tag that is held, once for each field that has it. If some gain it, only for those."""
        if not walk or walk[-1][1:3] != (KGL.holdsTag, True) or len(walk) > _LONGEST:
            yield walk
            return
        data, (holder, _, _, tag) = self._data, walk[-1]
        parts = sorted((field, link) for link in _HOLDING for field in data.objects(holder, link))
        is_told = False
        for field, link in [part for part in parts if data.gains(part[0], KGL.effectiveTag, tag)] or parts:
            if p := next((p for p in (KGL.effectiveTag, KGL.holdsTag) if data.has(field, p, tag)), None):
                yield from self._through_fields(
                    (*walk[:-1], Step(holder, link, True, field), Step(field, p, True, tag))
                )
                is_told = True
        if not is_told:
            yield walk

    def _traced(self, step: Step) -> Trail:
        """An inherited tag or property, as the way along lineage to where it was given."""
        data, (start, p, forwards, end) = self._data, step
        if not forwards or not (p == KGL.effectiveTag or p in PROP):
            return (step,)
        link, before = KGL.derivedFrom if p == KGL.effectiveTag else KGL.copiedFrom, {}
        for here, previous in breadth_first(
            start, lambda it: sorted(each for each in data.objects(it, link) if end in data.objects(each, p))
        ):
            before[here] = previous
            if given := _given(data, here, p, end):
                way = []
                while here != start:
                    way.append(Step(before[here], link, True, here))
                    here = before[here]
                return (*reversed(way), *given)
        return (step,)


@lru_cache(maxsize=1024)
def _outline(examiner: Examiner, shape: Term) -> tuple[dict[Term, list[Term]], list[Term]]:
    """What is said of a shape, and the shapes in its lists."""
    facts = examiner.shapes.describe(shape)
    return facts, [each for p in LISTING for members in facts[p] for each in list_items(examiner.shapes, members)]


def _given(data: View, node: Term, p: Term, value: Term) -> Trail:
    if p != KGL.effectiveTag:
        return () if data.has(node, p, value, inferred_graph(DEFAULT_GRAPH)) else (Step(node, p, True, value),)
    return steps_of(follow(data, Path("/", (Path(KGL.tag), _BROADER)), {node: None}).get(value))


def _without_label(trail: Trail) -> Trail:
    """A tag or an owner goes by its label anyway."""
    return trail[:-1] if len(trail) > 1 and trail[-1].property in (*LABELS, RDFS.label) else trail


def _in_words(data: View, trail: Trail) -> str:
    def name(term: Term) -> str:
        if term in KGL:
            return KGL(term).lower() if term in (KGL.Certified, KGL.Deprecated) else shorten(term)
        is_named = not (is_literal(term) or data.objects(term, KGL.name) or data.objects(term, KGL.path))
        return (preferred_label(data, term) if is_named else None) or name_in(data, term)

    def clause(step: Step) -> str:
        key = PROP(step.property) if step.property in PROP else shorten(step.property)
        phrase = _PHRASES.get((step.property, step.forwards), f"has {key}" if step.forwards else f"is the {key} of")
        return f"{phrase} {name(step.end)}"

    if (skipped := len(trail) - _LONGEST) > 1:
        first, last = trail[: _LONGEST // 2], trail[-_LONGEST // 2 :]
        clauses = [*map(clause, first), f"leads in {skipped:,} steps to {name(last[0].start)}", *map(clause, last)]
    else:
        clauses = list(map(clause, trail))
    return f"{name(trail[0].start)} {', which '.join(clauses)}"
