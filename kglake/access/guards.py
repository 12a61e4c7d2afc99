"""Keeps each resource's guard in a graph of its own. The entry outlasts the resource, and so guards its past too."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from kglake.access.graphs import GRAPH_GUARD, graph_content, is_owned_graph
from kglake.access.rule import EVERYONE, Guard, assemble, grant_pairs, unclaimed
from kglake.access.works import NAMES_A_RESOURCE
from kglake.store.declarations import DECLARED
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.series_tables import series_table_of
from kglake.store.store import Store
from kglake.store.terms import Pair, Quad, Term, places_of
from kglake.store.traits import having, prefixes, prefixes_by_value
from kglake.store.view import View
from kglake.store.vocabulary import (
    ACCESS_GRAPH,
    AGENT,
    DCT,
    GUARDS_GRAPH,
    HISTORY_GRAPH,
    KGL,
    OPERATIONS_GRAPH,
    ORIGIN,
    ORIGINS_GRAPH,
    PLAN,
    PREFIXES,
    PROV,
    REMOVED_GRAPH,
    RUN,
    SERVICE_GRAPHS,
    is_system_graph,
)

GUARDING = KGL.guardedBy, GUARDS_GRAPH
OWNED_CLASSES, MEMBER_LINKS = having(KGL.OwnedByItsMaker), having(KGL.HoldsMember)
CATALOGED = tuple(f"<urn:kglake:{kind}:" for kind in ("resource", "scan", "file", "directory", "space"))
LINEAGE = tuple(f"<urn:kglake:{kind}:" for kind in ("pipeline", "plan", "run", "external"))
# What spells out the resources that it read and wrote, as a run does, and so needs their guards.
RECORDS = prefixes(having(KGL.HiddenWithItsInputs))
_WITH_PARTS = prefixes(having(KGL.HasPartsUnderIt))
_PARTS_BY_LINK, _NOTES = prefixes_by_value(KGL.hiddenWith), having(KGL.NotesOnItsSubjects)
# From a part to what it belongs to, with the graph that says so.
_UPWARDS = {DCT.isPartOf: "", KGL.root: "", KGL.formerlyIn: REMOVED_GRAPH, PROV.used: OPERATIONS_GRAPH}
_OF_A_PART = {DCT.isPartOf: KGL.path, KGL.root: KGL.location}
_NEVER_HIDDEN = (
    '"',
    *DECLARED,
    *(f"<{base}" for base in PREFIXES.values()),
    *SERVICE_GRAPHS,
    ORIGINS_GRAPH,
    "<urn:kglake:origin:",
    "<https://www.iana.org/assignments/",
)


def can_be_hidden(term: Term) -> bool:
    return bool(term) and not term.startswith(_NEVER_HIDDEN)


def is_new(base: Store, term: Term) -> bool:
    """Only what nothing names yet is taken in by a link, or anyone could hide an open thing by linking to it."""

    def is_present(quad: Quad) -> bool:
        return quad[3] not in (HISTORY_GRAPH, GUARDS_GRAPH, ACCESS_GRAPH)

    is_named = base.has(g=term) or any(base.finds(s, p, o, is_present) for s, p, o in places_of(term))
    return can_be_hidden(term) and not is_named


def read_guard(view: View, iri: Term) -> Guard:
    @cache
    def access(term: Term) -> list[Pair]:
        return [quad[1:3] for quad in view.match(term, g=ACCESS_GRAPH)]

    if not (pairs := access(iri)) and iri in GRAPH_GUARD:
        return unclaimed(iri)
    needs = sorted(o for p, o in pairs if p == KGL.dependsOn and o not in PLAN and o not in RUN)
    if needs:
        return Guard(iri, None, {}, tuple(read_guard(view, each) for each in needs))
    return assemble(iri, access, lambda term: view.object(term, KGL.guardedBy, GUARDS_GRAPH))


def guard_of(view: View, resource: Term) -> Guard | None:
    iri = resource if resource in GRAPH_GUARD else view.object(resource, KGL.guardedBy, GUARDS_GRAPH)
    return read_guard(view, iri) if iri else None


def set_access(draft: Draft, resource: Term, pairs: list[Pair]) -> None:
    """Replace all that the access graph says about a resource."""
    draft.remove(draft.match(resource, g=ACCESS_GRAPH))
    draft.add([(resource, p, o, ACCESS_GRAPH) for p, o in pairs])


def parents_of(view: View, point: Term) -> set[Term]:
    return {s for link in MEMBER_LINKS for s in Asserted(view).subjects(link, point)} - {point}


def set_apart(draft: Draft, point: Term, placed: View, holder: str) -> None:
    """Make a data point a guard, with the permissions that it has where it is `placed`. It goes on following those.

    The `holder` gets one that nobody owns.
    """
    if draft.has(point, KGL.heldBy, g=ACCESS_GRAPH):
        return
    guard = draft.object(point, KGL.guardedBy, GUARDS_GRAPH)
    parents = [
        each
        for each in sorted(parents_of(placed, point))
        if draft.object(each, KGL.guardedBy, GUARDS_GRAPH) == guard and not each.startswith(CATALOGED)
    ]
    first = parents[0] if parents else guard
    pairs = [(KGL.inheritsFrom, first)] if first else grant_pairs(EVERYONE, "r")
    owner = draft.object(guard, KGL.heldBy, ACCESS_GRAPH) if guard else None
    pairs += [(KGL.confinedTo, each) for each in parents[1:]]
    set_access(draft, point, [(KGL.heldBy, owner or AGENT[holder]), *pairs])


def settle_guards(draft: Draft) -> None:
    """Give each resource that the draft makes, moves or places the guard of what it belongs to."""
    changed = {s for side in (draft.added, draft.removed) for s, _, _, g in side if g == ACCESS_GRAPH}
    if not changed and not draft.base.has(g=ACCESS_GRAPH):
        return
    guards = _Guards(draft)
    guards.remember_detached()
    _spread(draft, guards, changed, sorted(link for quad in draft.added if (link := guards.link(quad))))
    _spread(draft, guards, _tie_lineage(draft, guards), [])


def _tie_lineage(draft: Draft, guards: _Guards) -> set[Term]:
    """Make each of the `RECORDS` need the guards of what it names. Gives those changed."""
    moved = {s for side in (draft.added, draft.removed) for s, p, _, g in side if (p, g) == GUARDING}
    naming = [quad for quad in draft.added if quad[1] in NAMES_A_RESOURCE and not quad[3]]
    if moved and any(draft.base.has(p=each) for each in NAMES_A_RESOURCE):
        naming += [quad for each in moved for quad in draft.match(o=each) if quad[1] in NAMES_A_RESOURCE]
    changed = set()
    subjects = {s for s, _, _, _ in naming if s.startswith(RECORDS) and not (s.startswith(_WITH_PARTS) and "/" in s)}
    for record in {draft.object(each, KGL.inPlan) or each for each in subjects}:
        parts = (record, *draft.subjects(KGL.inPlan, record))
        named = {o for part in parts for _, p, o, _ in draft.match(part) if p in NAMES_A_RESOURCE and o not in PLAN}
        needed = set(filter(None, map(guards.of, named)))
        if needed != set(draft.objects(record, KGL.dependsOn, ACCESS_GRAPH)):
            set_access(draft, record, [(KGL.dependsOn, each) for each in needed])
            changed.add(record)
    return changed


def _spread(draft: Draft, guards: _Guards, changed: set[Term], links: list[Pair]) -> None:
    """From the resources whose permissions `changed`, and along new `links` from a whole to a part."""
    wholes = {each: series_table_of(draft, each) or Asserted(draft).object(each, DCT.isPartOf) for each in changed}
    queue = [*((wholes[each], each) for each in sorted(changed)), *links]
    for whole, part in queue:  # grows as it is walked
        old, inherited = guards.of(part), guards.of(whole) if whole else None
        if old == inherited and part not in changed:
            continue
        said = draft.describe(part, ACCESS_GRAPH)
        own = part if said[KGL.heldBy] or said[KGL.dependsOn] else min(said[KGL.governedBy], default=None)
        if (new := own or inherited) != old:
            queue += [(part, each) for each in guards.parts(part)]
            guards.set(part, new)


class _Guards:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._known: dict[Term, Term | None] = {}

    def of(self, term: Term) -> Term | None:
        if term not in self._known:
            self._known[term] = self._draft.object(term, KGL.guardedBy, GUARDS_GRAPH)
        return self._known[term]

    def set(self, term: Term, guard: Term | None) -> None:
        self._draft.remove(self._draft.match(term, KGL.guardedBy, g=GUARDS_GRAPH))
        self._draft.add([(term, KGL.guardedBy, guard, GUARDS_GRAPH)] if guard else [])
        self._known[term] = guard

    def remember_detached(self) -> None:
        """A part that goes stays tied to its whole, so that its past follows the whole's later permissions."""
        draft, ties = self._draft, []
        for s, p, o, g in draft.removed:
            is_link = (p in (DCT.isPartOf, KGL.hasField) or p in MEMBER_LINKS) and not is_owned_graph(g)
            if not is_system_graph(g) and (is_link or (o[0] == "_" and p != DCT.isPartOf)):
                whole, part = (o, s) if p == DCT.isPartOf else (s, o)
                if part[0] != '"' and self.of(part) and self.of(part) == self.of(whole) and not draft.has(part, g=g):
                    ties.append((part, KGL.formerlyIn, whole, GUARDS_GRAPH))
        draft.add(ties)

    def link(self, quad: Quad) -> Pair | None:
        """The whole and the part, if the quad says that one belongs to the other."""
        s, p, o, g = quad
        if p == KGL.hasField and not g:
            return (s, o) if can_be_hidden(o) else None
        if p in _PARTS_BY_LINK and (not g or g in _NOTES) and s.startswith(_PARTS_BY_LINK[p]):
            return o, s
        is_upward = p in (DCT.isPartOf, KGL.formerlyIn, KGL.dataFileOf) and s.startswith("<urn:kglake:resource:")
        if is_upward and (table := series_table_of(self._draft, s)):
            return (table, s) if (p, o) == (KGL.dataFileOf, table) and g in ("", REMOVED_GRAPH) else None
        if (p, g) == (KGL.formerlyIn, GUARDS_GRAPH):
            return None if self._draft.has(s) else (o, s)
        if _UPWARDS.get(p) == g:
            is_in_tree = bool(g) or (self._draft.has(o, KGL.path) and self._draft.has(s, _OF_A_PART[p]))
            return (o, s) if can_be_hidden(s) and is_in_tree else None
        is_member = p in MEMBER_LINKS and can_be_hidden(o) and not o.startswith(CATALOGED)
        is_attached = o[0] == "_" or (is_member and not is_owned_graph(g))
        if not is_attached or (is_system_graph(g) and g not in ORIGIN):
            return None
        if quad in self._draft.added:
            return (s, o) if is_new(self._draft.base, o) and (o[0] == "_" or self._draft.has(o)) else None
        return (s, o) if self.of(o) == self._draft.base.object(s, KGL.guardedBy, GUARDS_GRAPH) else None

    def parts(self, whole: Term) -> Iterator[Term]:
        if whole in GRAPH_GUARD:
            yield from [] if "#" in whole else [graph_content(whole)]
            return
        for quad in (*self._draft.about(whole), *self._draft.match(o=whole, g=None)):
            if (link := self.link(quad)) and link[0] == whole:
                yield link[1]
