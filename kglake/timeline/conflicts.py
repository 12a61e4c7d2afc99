"""Finds the later edits that undoing a commit would overwrite or leave dangling."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from kglake.catalog.labels import is_declaration
from kglake.graph.builtin import single_valued
from kglake.graph.delta import Delta
from kglake.graph.terms import Quad, Term, Triple
from kglake.graph.vocabulary import DCT, KGL, PROP, RDF, is_system_graph


def _slot(quad: Quad) -> Triple:
    """A property of a subject in a graph. Bookkeeping goes with the default graph."""
    return quad[0], quad[1], "" if is_system_graph(quad[3]) else quad[3]


def _born_or_gone(delta: Delta) -> set[Term]:
    """The catalog resources that came, went or changed their kind."""
    return {
        quad[0]
        for side in (delta.added, delta.removed)
        for quad in side
        if quad[1] == RDF.type and quad[2] in KGL and not quad[3] and not is_declaration(quad)
    }


@dataclass
class Conflicts:
    """`later` are the asserted triples in the way. The rest says what must be undone along with the commit."""

    later: set[Quad] = field(default_factory=set)
    slots: set[Triple] = field(default_factory=set)
    subjects: set[Term] = field(default_factory=set)

    def covers(self, quad: Quad) -> bool:
        return quad in self.later or quad[0] in self.subjects or _slot(quad) in self.slots


def find_conflicts(commit: Delta, later: Delta) -> Conflicts:
    """`later` is the net effect of all the commits that followed."""
    # What later commits already undid is not in the way.
    added = {quad for quad in later.added - commit.removed if not is_declaration(quad)}
    removed = {quad for quad in later.removed - commit.added if not is_declaration(quad)}
    given, taken = set(map(_slot, commit.added)), set(map(_slot, commit.removed))
    superseded = set(map(_slot, later.removed & commit.added))
    found = Conflicts()
    for quad in added:
        slot = _slot(quad)
        has_one_value = not quad[3] and (quad[1] in single_valued() or quad[1] in PROP)
        # A second tag is no conflict. A new value is, if the commit's own value replaced one or has been replaced.
        if slot in superseded or (slot in taken and (has_one_value or slot in given)):
            found.slots.add(slot)

    still = Delta(commit.added - later.removed, commit.removed - later.added, set(), set(), set(), set())
    touched = {quad[0] for side in (commit.added, commit.removed) for quad in side if not quad[3]}
    since = _born_or_gone(Delta(added, removed, set(), set(), set(), set()))
    found.subjects = since & touched
    unsettled = _born_or_gone(still)
    moved = {quad[0] for quad in still.removed if quad[1] == KGL.path}
    by_term: dict[Term, list[Quad]] = defaultdict(list)
    for quad in added | removed:
        if not quad[3]:
            by_term[quad[0]].append(quad)
            by_term[quad[2]].append(quad)
    queue = [*unsettled | found.subjects | moved]
    seen = set(queue)
    for resource in queue:  # grows as it is walked
        for quad in by_term.get(resource, ()):
            part = quad[0] if quad[1] == DCT.isPartOf else quad[2] if quad[1] == KGL.hasField else resource
            if resource in unsettled or resource in found.subjects or (part != resource and quad[1] == DCT.isPartOf):
                found.later.add(quad)
                found.slots.add(_slot(quad))
                if quad[0] == resource:
                    found.subjects.add(resource)
                if part not in seen:
                    seen.add(part)
                    found.subjects.add(part)
                    queue.append(part)
    found.later.update(filter(found.covers, added | removed))
    return found
