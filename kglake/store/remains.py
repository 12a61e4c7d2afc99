"""Keeps the tags and edges of a field or table that is gone in force, for as long as something still holds its data.

What a scan or an upload no longer finds leaves the default graph, and what was said of it turns dormant. Here its tags,
stops and edges are woken again. An external table or field stays where it is, and is only marked `kgl:gone`.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from functools import cache

from kglake.store.claims import PEOPLE, Claims
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.members import Members
from kglake.store.plan_edges import EDGES, table_of
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import EXTERNAL, KGL, ORIGIN, PLAN, RDF, REMOVED_GRAPH, SKOS, VETOED_GRAPH

# Holds the tags that a resource had when it went and that no claim of its own gives, such as those of its parent.
_ORIGIN = ORIGIN["remains"]
_LINEAGE = EDGES | {KGL.tag, KGL.stops, KGL.passes, KGL.masks, KGL.block}
_FOUND = ("<urn:kglake:resource:", "<urn:kglake:file:")
_DELETED = literal("deleted")


def is_gone(view: View, resource: Term) -> bool:
    """Whether its source no longer has this field, table or file."""
    if resource in EXTERNAL:
        return view.has(p=KGL.gone) and (view.has(resource, KGL.gone) or view.has(table_of(view, resource), KGL.gone))
    return resource.startswith(_FOUND) and (
        view.has(resource, KGL.formerlyIn, g=REMOVED_GRAPH) or view.has(resource, KGL.status, _DELETED)
    )


def gone_test(view: View) -> Callable[[Term], bool]:
    """`is_gone` for many resources. It costs no lookup where nothing has ever gone."""
    has_any = view.has(g=REMOVED_GRAPH) or view.has(p=KGL.gone) or view.has(None, KGL.status, _DELETED)
    return cache(lambda resource: has_any and is_gone(view, resource))


def heirs_of(view: View, resource: Term, edges: Iterable[Term] = EDGES, going: Container[Term] = ()) -> set[Term]:
    """The nearest tables and fields that are still there and were made from it."""

    def is_passage(end: Term) -> bool:
        return end == resource or end in PLAN or end in going or is_gone(view, end)

    def onward(end: Term) -> list[Term]:
        return [each for edge in edges for each in view.subjects(edge, end)] if is_passage(end) else []

    return {each for each in reachable([resource], onward) if not is_passage(each)}


def is_read(view: View, resource: Term) -> bool:
    """Whether anything else that is still there was made from it, or from one of its fields."""
    own = reachable([resource], lambda it: [*view.objects(it, KGL.hasField), *Members.of(view).inside(it)])
    return any(heirs_of(view, each) - own for each in own)


def _claimed(draft: Draft, s: Term | None, o: Term | None) -> list[Term]:
    """The other ends of the edges at one, dormant or not."""
    quads = (quad for edge in EDGES for quad in draft.match(s, edge, o, None))
    return [quad[2] if s else quad[0] for quad in quads if quad[3] == DEFAULT_GRAPH or quad[3] in ORIGIN]


def settle_remains(draft: Draft) -> None:
    """For what goes or comes back in the draft, and for what is gone and gains or loses an edge."""
    has_any = draft.base.has(g=REMOVED_GRAPH) or any(quad[3] == REMOVED_GRAPH for quad in draft.added)
    if not has_any or not any(draft.finds(None, edge, None, bool) for edge in EDGES):
        return
    claims, view = Claims(draft), Asserted(draft)

    @cache
    def is_retired(end: Term) -> bool:
        """A person's removal, or `forget`, leaves nothing to keep."""
        if not end.startswith(_FOUND) or view.has(end, RDF.type):
            return False
        return claims.keeper(end) != PEOPLE and not draft.has(end, RDF.type, g=VETOED_GRAPH)

    def is_passage(end: Term) -> bool:
        return end in PLAN or is_retired(end)

    went = {s for s, p, _, g in draft.removed if p == RDF.type and not g and is_retired(s)}
    sources = {o for side in (draft.added, draft.removed) for _, p, o, _ in side if p in EDGES}
    for back in sorted({s for s, p, _, g in draft.removed if (p, g) == (KGL.formerlyIn, REMOVED_GRAPH)}):
        if view.has(back, RDF.type) and draft.has(back, g=_ORIGIN):
            claims.annotate(_ORIGIN, back, [])
    readers = cache(lambda end: _claimed(draft, None, end))
    upstream = cache(lambda end: list(filter(is_passage, _claimed(draft, end, None))))
    starts = [*filter(readers, went), *filter(is_passage, sources)]
    doubted = set(filter(is_retired, reachable(starts, upstream)))
    around = reachable(doubted, lambda end: filter(is_passage, readers(end)))
    feeding = (each for each in around if not all(map(is_passage, readers(each))))
    needed = reachable(feeding, lambda end: around.intersection(upstream(end)))
    for resource in sorted(doubted):
        if resource not in needed:
            claims.retire(resource)
            continue
        claims.wake_only(resource, _LINEAGE)
        if resource in went and (tags := _unexplained_tags(draft, resource)):
            claims.annotate(_ORIGIN, resource, [(KGL.tag, each) for each in sorted(tags)])


def _unexplained_tags(draft: Draft, resource: Term) -> set[Term]:
    """Those that it had, and would get neither from its own tags nor along its edges."""
    base = draft.base
    inherited = (it for each in base.objects(resource, KGL.derivedFrom) for it in base.objects(each, KGL.effectiveTag))
    own = reachable(Asserted(draft).objects(resource, KGL.tag), lambda it: base.objects(it, SKOS.broader))
    tags = set(base.objects(resource, KGL.effectiveTag)).difference(own, inherited)
    return tags - {it for each in tags for it in base.objects(each, SKOS.broader)}
