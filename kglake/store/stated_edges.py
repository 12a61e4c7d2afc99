"""The edges of members that follow from an edge between nested fields which no plan gives, as one stated in RDF."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cache

from kglake.store.claims import Claims
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.members import is_field, may_be_member
from kglake.store.plan_edges import EDGES, LINEAGE_ORIGIN, PlanEdges, table_of
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, term_of
from kglake.store.view import reachable
from kglake.store.vocabulary import EXTERNAL, KGL, ORIGIN, RDF, REMOVED_GRAPH

_ORIGIN = ORIGIN["member-edges"]
_WORKED_OUT = frozenset({LINEAGE_ORIGIN, _ORIGIN})
# Looking for one field's members costs about as much as a query's pass over this many triples.
_TRIPLES_A_FIELD = 50
_FEW_FIELDS = 100


def settle_stated_edges(draft: Draft, new_members: Collection[Term]) -> None:
    """For the edges that the draft states or withdraws, and for the members that it adds."""
    changed = {
        (s, o)
        for side in (draft.added, draft.removed)
        for s, p, o, g in side
        if p in EDGES and (not g or g in ORIGIN) and not any((s, p, o, each) in side for each in _WORKED_OUT)
    }
    if not changed and not new_members:
        return
    edges = _StatedEdges(draft)
    inside, around = edges.inside, edges.plans.members.around
    nested = set(filter(inside, _may_be_nested(draft, {end for pair in changed for end in pair})))
    outputs = {s for s, o in changed if may_be_member(s) or s in nested or o in nested}.union(new_members)
    holders = {holder for each in new_members for holder in around(each)}
    outputs.update(reader for each in holders for edge in EDGES for reader in draft.subjects(edge, each))
    for output in sorted(outputs.union(*map(inside, outputs))):
        if is_field(output) and not draft.has(output, RDF.type):
            continue  # it is gone, and keeps the edges that it had
        if (wanted := edges.into(output)) or draft.has(output, g=_ORIGIN):
            Claims(draft).annotate(_ORIGIN, output, sorted(wanted))


def _may_be_nested(draft: Draft, fields: set[Term]) -> set[Term]:
    """At least those that have members. For many fields, one query finds all that holds a field."""
    base, most = draft.base, len(fields) * _TRIPLES_A_FIELD
    links = (KGL.hasField, KGL.placeholderIn)
    if len(fields) <= _FEW_FIELDS or any(base.has_more_than(most, DEFAULT_GRAPH, p) for p in links):
        return fields
    rows = base.select_by_subject(f"SELECT DISTINCT ?s {{ ?s {KGL.hasField} ?o }}")
    holders = {term_of(row[0]) for row in rows}
    holders.update(quad[0] for quad in draft.pending(None, KGL.hasField, None))
    # Lineage names members flat, so any field of an external table, or of one with placeholders, can have some.
    flat = {end for quad in draft.match(p=KGL.placeholderIn) for end in quad[::2]}
    flat.update(filter(EXTERNAL.__contains__, holders))
    return fields & (holders | reachable(flat, lambda it: draft.objects(it, KGL.hasField) if it in holders else ()))


class _StatedEdges:
    """Members get their edges as they do from a step. `kgl:copiedFrom` says that the step is a copy."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self.plans = draft, PlanEdges(draft)
        self.inside, self._stated = cache(self.plans.members.inside), cache(self._stated_into)

    def _stated_into(self, output: Term) -> set[Pair]:
        """A dump that is loaded states the edges of its plans too, and those have the members' edges already."""
        held = Claims(self._draft).holders(output).items()
        stated = {pair for pair, origins in held if pair[0] in EDGES and origins - _WORKED_OUT}
        return stated and stated.difference(self.plans.into(output))

    def into(self, output: Term) -> set[Pair]:
        found, is_filled = set[Pair](), False
        for end, path in {output: (), **self.plans.members.around(output)}.items():
            stated = self._stated(end)
            copied, inputs = ([o for p, o in stated if p == edge] for edge in (KGL.copiedFrom, KGL.derivedFrom))
            sources = [pair for pair in stated if pair[0] == KGL.influencedBy]
            sources += [] if is_filled else self.plans.values(inputs, copied, path)
            is_filled |= bool(inputs)
            found.update(sources)
            found.update((p, each) for p, o in sources if p != KGL.copiedFrom for each in self.inside(o))
        lost = self._lost_members(output, {table_of(self._draft, o) for _, o in found})
        return {pair for pair in found.union(lost) if pair[1] != output} - self._stated(output)

    def _lost_members(self, output: Term, tables: set[Term]) -> Iterator[Pair]:
        """A member that is gone keeps its edge, while the output still comes from its table."""
        view = Asserted(self._draft)
        for _, edge, source, _ in self._draft.match(output, g=_ORIGIN):
            if view.has(source, KGL.formerlyIn, g=REMOVED_GRAPH) and table_of(view, source) in tables:
                yield edge, source
