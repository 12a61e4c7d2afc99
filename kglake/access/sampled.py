"""The step of each commit that decides what stays of a field's sampled values.

A source that has opted in keeps them in the graph. Any other field gets a mark there, and a sketch in the cache. A
sensitive field keeps neither. Every door leads through this step, so no revert brings a sample back. A scan only offers
its samples, so a change of options and the migration obey the same rule.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cache

from kglake.access.consent import consent_in
from kglake.access.sketches import SketchCache
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.sources.files.problems import without_cells
from kglake.store.draft import Draft
from kglake.store.known_tags import SENSITIVE_LABELS
from kglake.store.label_index import LABELS, name_key, names_of
from kglake.store.terms import Quad, Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, HISTORY_GRAPH, KGL, ONTOLOGY_GRAPH, RDF, SAMPLES_GRAPH, SKETCHES_GRAPH, TAG

# On a table or a directory, these name a subject, and not what its cells hold.
_OF_FIELDS = frozenset({"health", "religion", "pay"})
_KEPT = {KGL.sampledValues: SAMPLES_GRAPH, KGL.isSketched: SKETCHES_GRAPH}
_DECIDING = frozenset({*_KEPT, KGL.effectiveTag, *LABELS, DCT.isPartOf, KGL.hasField})
_PROBLEMS = (KGL.scanWarning, KGL.scanError)
_TRUE = literal(True)


def _values(stored: Term) -> tuple[str, ...]:
    return tuple(text_of(stored).split("\n"))


def sampled_values(view: View, field: Term) -> tuple[str, ...]:
    """Up to 100 distinct values, if its source has opted in."""
    stored = view.object(field, KGL.sampledValues, SAMPLES_GRAPH)
    return _values(stored) if stored else ()


def sketched_fields(view: View) -> set[Term]:
    """The fields whose values only the cache knows of."""
    return set(view.subjects(KGL.isSketched, _TRUE, SKETCHES_GRAPH))


def sampled_fields(view: View) -> set[Term]:
    return sketched_fields(view).union(view.subjects(KGL.sampledValues, None, SAMPLES_GRAPH))


def holders_of_lost_sketches(view: View, sketches: SketchCache) -> set[Term]:
    """The tables to read again, with the fields and directories around them."""
    fields = sketched_fields(view)
    return reachable(fields - sketches.get(fields).keys(), lambda each: _holders(view, each))


def _holders(view: View, resource: Term) -> list[Term]:
    return view.objects(resource, DCT.isPartOf) or view.subjects(KGL.hasField, resource)


def _kept(draft: Draft, field: Term) -> set[Quad]:
    return {quad for quad in draft.about(field) if _KEPT.get(quad[1]) == quad[3]}


def put_sample(draft: Draft, field: Term, values: Sequence[str]) -> None:
    """Offer a field's sample. The commit decides what stays of it."""
    old = _kept(draft, field)
    new = {(field, KGL.sampledValues, literal("\n".join(values)), SAMPLES_GRAPH)} if values else set()
    if old != new:
        draft.remove([quad for quad in old if not values or quad[3] == SAMPLES_GRAPH])
        draft.add(new)


def offered_samples(draft: Draft) -> dict[Term, tuple[str, ...]]:
    return {s: _values(o) for s, p, o, g in draft.added if g == SAMPLES_GRAPH and p == KGL.sampledValues}


def unquoted(quad: Quad) -> Quad:
    """The quad, but a scan's warning or error without the cells that format 1 quoted in it."""
    s, p, o, g = quad
    if p in _PROBLEMS and o[0] == '"' and (text := without_cells(text_of(o))) != text_of(o):
        return s, p, literal(text), g
    return quad


def _unquote_problems(draft: Draft, *, is_old: bool) -> None:
    problems = [quad for quad in draft.added if quad[1] in _PROBLEMS]
    problems += [quad for p in _PROBLEMS if is_old for quad in draft.match(p=p, g=None)]
    quoting = [quad for quad in problems if unquoted(quad) != quad]
    draft.remove(quoting)
    draft.add(list(map(unquoted, quoting)))


def _is_of_format_1(view: View) -> bool:
    """By the catalog itself, since a log may be restored without its format file. Later formats name themselves."""
    fingerprint = view.object(ONTOLOGY_GRAPH, KGL.reasonedWith, HISTORY_GRAPH)
    return "-" not in text_of(fingerprint) if fingerprint else view.has(g=HISTORY_GRAPH)


class WithholdingReasoner(Reasoner):
    """Samples are withheld after inference, so that an inherited tag counts in the commit that brings it."""

    def __init__(self, settings: Settings, sketches: SketchCache, migrate: Callable[[Draft], None]) -> None:
        super().__init__(settings)
        self._migrate, self._sketches = migrate, sketches

    def infer(self, draft: Draft, *, afresh: bool = False) -> None:
        if is_old := _is_of_format_1(draft.base):
            self._migrate(draft)
        _unquote_problems(draft, is_old=is_old)
        super().infer(draft, afresh=afresh)
        news = [quad for quad in draft.added if quad[1] in _DECIDING]
        fields = {s for s, p, _, g in news if _KEPT.get(p) == g}
        if fields or any(draft.base.has(g=graph) for graph in _KEPT.values()):
            self._settle(draft, news, fields, is_old=is_old)

    def _settle(self, draft: Draft, news: list[Quad], fields: set[Term], *, is_old: bool) -> None:
        if is_old or any(quad[1] == KGL.readOptions for side in (draft.added, draft.removed) for quad in side):
            fields |= sampled_fields(draft.base)
        if fields:
            draft.expect_lookups()
        ended = {s for s, p, o, g in draft.removed if o == KGL.Field and p == RDF.type and not g}
        withheld = ended | _newly_sensitive(draft, news, fields if is_old else ())
        consent, samples = consent_in(draft), {}
        gone, marks = list[Quad](), list[Quad]()
        for field in fields | withheld:
            if not (kept := _kept(draft, field)):
                continue
            mark = field, KGL.isSketched, _TRUE, SKETCHES_GRAPH
            if field in withheld or not draft.has(field, RDF.type, KGL.Field) or (said := consent(field)) is False:
                gone += kept
            elif values := kept - {mark}:
                if not said or any(quad in draft.added for quad in values):
                    samples[field] = _values(min(values)[2])
                gone += [mark] if said else values
                marks += [] if said else [mark]
        draft.remove(gone)
        draft.add(marks)
        dropped = {s for s, p, _, g in draft.removed if _KEPT.get(p) == g}
        draft.companions.append(self._sketches.replacing(dropped, samples))


def _newly_sensitive(draft: Draft, news: list[Quad], judged: Collection[Term]) -> set[Term]:
    """What the draft puts at or under a resource with a sensitive tag, or gives a sample there.

    The `judged` fields count as new.
    """
    if not news and not judged:
        return set()
    if not draft.base.has(p=KGL.effectiveTag) and not any(quad[1] == KGL.effectiveTag for quad in news):
        return set()
    labelled = {(s, key) for s, p, o, _ in news if p in LABELS and (key := name_key(text_of(o))) in SENSITIVE_LABELS}
    named = {tag for tag, _ in labelled}
    for key in SENSITIVE_LABELS:
        tags = {TAG[key], *draft.base.labels.get(draft.base, key)}
        labelled.update((tag, key) for tag in tags if key in map(name_key, names_of(draft, tag)))
    tags, of_any = {tag for tag, _ in labelled}, {tag for tag, label in labelled if label not in _OF_FIELDS}
    tagged = {s for s, p, o, g in news if p == KGL.effectiveTag and o in tags and not g}
    if not tagged and not any(draft.base.has(None, KGL.effectiveTag, tag) for tag in tags):
        return set()
    tagged.update(each for tag in named for each in draft.subjects(KGL.effectiveTag, tag))

    @cache
    def is_tagged(resource: Term) -> bool:
        own = tags.intersection(draft.objects(resource, KGL.effectiveTag))
        return bool(own) and (not own.isdisjoint(of_any) or draft.has(resource, RDF.type, KGL.Field))

    @cache
    def holders(resource: Term) -> list[Term]:
        return _holders(draft, resource)

    # A new field is judged if it has a sample, so only the links to those that change hands count.
    placed = {s for s, p, _, _ in news if p in _KEPT or p == DCT.isPartOf}.union(judged)
    placed.update(o for _, p, o, _ in news if p == KGL.hasField and draft.stored_about(o))
    tagged = set(filter(is_tagged, tagged))
    tagged.update(each for each in placed if any(map(is_tagged, reachable([each], holders))))
    return reachable(tagged, lambda each: draft.objects(each, KGL.hasField) + draft.subjects(DCT.isPartOf, each))
