"""Where fields' sampled values are kept, and the step of each commit that takes them from sensitive fields."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from kglake.graph.draft import Draft
from kglake.graph.terms import Term, literal, text_of
from kglake.graph.view import View, reachable
from kglake.graph.vocabulary import DCT, KGL, RDF, SAMPLES_GRAPH, SKOS, TAG
from kglake.reasoning.reasoner import Reasoner

_SENSITIVE = ("pii", "sensitive", "email", "phone", "card-number", "national-id")
_SPELLINGS = {spell(label) for label in _SENSITIVE for spell in (str.lower, str.upper, str.capitalize)}
_LABELS = frozenset(map(literal, _SPELLINGS))
_DECIDING = frozenset({KGL.sampledValues, KGL.effectiveTag, SKOS.prefLabel, DCT.isPartOf, KGL.hasField})


def sampled_values(view: View, field: Term) -> tuple[str, ...]:
    stored = view.object(field, KGL.sampledValues, SAMPLES_GRAPH)
    return tuple(text_of(stored).split("\n")) if stored else ()


def put_sample(draft: Draft, field: Term, values: Sequence[str]) -> None:
    old = {quad for quad in draft.about(field) if quad[3] == SAMPLES_GRAPH}
    new = {(field, KGL.sampledValues, literal("\n".join(values)), SAMPLES_GRAPH)} if values else set()
    if old != new:
        draft.remove(old)
        draft.add(new)


class WithholdingReasoner(Reasoner):
    """Samples are withheld after inference, so that an inherited tag counts in the commit that brings it."""

    def infer(self, draft: Draft, *, afresh: bool = False) -> None:
        super().infer(draft, afresh=afresh)
        ended = {s for s, p, o, g in draft.removed if o == KGL.Field and p == RDF.type and not g}
        if draft.base.has(g=SAMPLES_GRAPH) or any(quad[3] == SAMPLES_GRAPH for quad in draft.added):
            for field in ended | _newly_sensitive(draft):
                draft.remove(draft.match(field, KGL.sampledValues, None, SAMPLES_GRAPH))


def _newly_sensitive(draft: Draft) -> set[Term]:
    """What the draft puts at or under a resource with a sensitive tag, or gives a sample there."""
    news = [quad for quad in draft.added if quad[1] in _DECIDING]
    if not news:
        return set()
    named = {s for s, p, o, _ in news if p == SKOS.prefLabel and o in _LABELS}
    tags = named.union(map(TAG.__getitem__, _SPELLINGS), *(draft.base.subjects(SKOS.prefLabel, it) for it in _LABELS))
    tagged = {s for s, p, o, g in news if p == KGL.effectiveTag and o in tags and not g}
    if not tagged and not any(draft.base.has(None, KGL.effectiveTag, tag) for tag in tags):
        return set()
    tagged.update(each for tag in named for each in draft.subjects(KGL.effectiveTag, tag))

    @cache
    def is_tagged(resource: Term) -> bool:
        return not tags.isdisjoint(draft.objects(resource, KGL.effectiveTag))

    @cache
    def holders(resource: Term) -> list[Term]:
        return draft.objects(resource, DCT.isPartOf) or draft.subjects(KGL.hasField, resource)

    # A new field is judged if it has a sample, so only the links to those that change hands count.
    placed = {s for s, p, _, _ in news if p in (KGL.sampledValues, DCT.isPartOf)}
    placed.update(o for _, p, o, _ in news if p == KGL.hasField and draft.stored_about(o))
    tagged.update(each for each in placed if any(map(is_tagged, reachable([each], holders))))
    return reachable(tagged, lambda each: draft.objects(each, KGL.hasField) + draft.subjects(DCT.isPartOf, each))
