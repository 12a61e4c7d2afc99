"""Keeps the tags and edges of a field or table that is gone in force, for as long as something still holds its data.

What a scan or an upload no longer finds leaves the default graph, and what was said of it turns dormant. Here its tags,
stops and edges are woken again. An external table or field stays where it is, and is only marked `kgl:gone`. Copying
the tags downstream instead would let them outlast a rebuild, with no path to explain them. Each account's view decides
for itself what it keeps, or it would reveal that something hidden is made from it.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from functools import cache

from kglake.store.claims import PEOPLE, Claims
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.members import Members
from kglake.store.plan_edges import EDGES, table_of
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, literal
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


def a_reader(view: View, resource: Term) -> Term | None:
    """Something else that is still there and was made from it, or from one of its fields."""
    own = reachable([resource], lambda it: [*view.objects(it, KGL.hasField), *Members.of(view).inside(it)])
    return next((min(heirs) for each in sorted(own) if (heirs := heirs_of(view, each) - own)), None)


def is_read(view: View, resource: Term) -> bool:
    return bool(a_reader(view, resource))


def _claimed(draft: Draft, s: Term | None, o: Term | None) -> list[Term]:
    """The other ends of the edges at one, dormant or not."""
    quads = (quad for edge in EDGES for quad in draft.match(s, edge, o, None))
    return [quad[2] if s else quad[0] for quad in quads if quad[3] == DEFAULT_GRAPH or quad[3] in ORIGIN]


def _has_any(draft: Draft) -> bool:
    return draft.base.has(g=REMOVED_GRAPH) or any(quad[3] == REMOVED_GRAPH for quad in draft.added)


class _Remains:
    """Which of the resources that are gone still lead to something that is there."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.is_retired, self.readers = cache(self._is_retired), cache(lambda end: _claimed(draft, None, end))
        self.sources = {o for side in (draft.added, draft.removed) for _, p, o, _ in side if p in EDGES}
        unburied = {s for s, p, _, g in draft.removed if (p, g) == (KGL.formerlyIn, REMOVED_GRAPH)}
        self.back = [each for each in sorted(unburied) if Asserted(draft).has(each, RDF.type)]

    def _is_retired(self, end: Term) -> bool:
        """A person's removal, or `forget`, leaves nothing to keep."""
        draft = self._draft
        if not end.startswith(_FOUND) or Asserted(draft).has(end, RDF.type):
            return False
        return Claims(draft).keeper(end) != PEOPLE and not draft.has(end, RDF.type, g=VETOED_GRAPH)

    def _is_passage(self, end: Term) -> bool:
        return end in PLAN or self.is_retired(end)

    def judge(self, starts: Iterable[Term]) -> dict[Term, bool]:
        """Whether each is needed that is gone, and is among these or upstream of them."""
        is_passage, readers = self._is_passage, self.readers
        upstream = cache(lambda end: list(filter(is_passage, _claimed(self._draft, end, None))))
        doubted = set(filter(self.is_retired, reachable(filter(is_passage, starts), upstream)))
        around = reachable(doubted, lambda end: filter(is_passage, readers(end)))
        feeding = (each for each in around if not all(map(is_passage, readers(each))))
        needed = reachable(feeding, lambda end: around.intersection(upstream(end)))
        return {each: each in needed for each in sorted(doubted)}


def settle_remains(draft: Draft) -> None:
    """For what goes or comes back in the draft, and for what is gone and gains or loses an edge."""
    if not _has_any(draft) or not any(draft.finds(None, edge, None, bool) for edge in EDGES):
        return
    claims, remains = Claims(draft), _Remains(draft)
    went = {s for s, p, _, g in draft.removed if p == RDF.type and not g and remains.is_retired(s)}
    for back in remains.back:
        if draft.has(back, g=_ORIGIN):
            claims.annotate(_ORIGIN, back, [])
    for resource, is_needed in remains.judge([*filter(remains.readers, went), *remains.sources]).items():
        if not is_needed:
            claims.retire(resource)
            continue
        claims.wake_only(resource, _LINEAGE)
        if resource in went and (tags := _unexplained_tags(draft, resource)):
            claims.annotate(_ORIGIN, resource, [(KGL.tag, each) for each in sorted(tags)])


def may_be_remains(quad: Quad) -> bool:
    """Whether an account's view may differ from the catalog in this quad, though it sees all of its terms."""
    return quad[1] in _LINEAGE and not quad[3] and quad[0].startswith(_FOUND)


def settle_seen_remains(draft: Draft, *, is_copy: bool = False) -> None:
    """In an account's view, only what is visible keeps remains. They would otherwise tell of a hidden heir.

    A store that `is_copy` of the catalog has remains that no view has judged yet.
    """
    if not _has_any(draft):
        return
    claims, remains = Claims(draft), _Remains(draft)
    touched = {quad[0] for quad in draft.added if quad[3] == REMOVED_GRAPH or may_be_remains(quad)}
    touched.update(quad[0] for quad in (draft.match(g=REMOVED_GRAPH) if is_copy else ()))
    for back in remains.back:
        claims.wake_only(back, _LINEAGE)
    for resource, is_needed in remains.judge(touched | remains.sources).items():
        if is_needed:
            claims.wake_only(resource, _LINEAGE)
        else:
            claimed = ((s, p, o, DEFAULT_GRAPH) for s, p, o, g in draft.about(resource) if g in ORIGIN)
            draft.retract_quads(list(filter(may_be_remains, claimed)))


def _unexplained_tags(draft: Draft, resource: Term) -> set[Term]:
    """Those that it had, and would get neither from its own tags nor along its edges."""
    base = draft.base
    inherited = (it for each in base.objects(resource, KGL.derivedFrom) for it in base.objects(each, KGL.effectiveTag))
    own = reachable(Asserted(draft).objects(resource, KGL.tag), lambda it: base.objects(it, SKOS.broader))
    tags = set(base.objects(resource, KGL.effectiveTag)).difference(own, inherited)
    return tags - {it for each in tags for it in base.objects(each, SKOS.broader)}
