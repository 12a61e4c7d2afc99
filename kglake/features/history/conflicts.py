"""Finds the later edits that undoing a commit would overwrite or leave dangling."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from kglake.store.builtin import single_valued
from kglake.store.declarations import is_declaration
from kglake.store.delta import Delta
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Triple
from kglake.store.vocabulary import DCT, FILE, KGL, PROP, RDF, is_system_graph


def _slot(quad: Quad) -> Triple:
    """A property of a subject in a graph. Bookkeeping goes with the default graph."""
    return quad[0], quad[1], DEFAULT_GRAPH if is_system_graph(quad[3]) else quad[3]


def _resources(quads: Iterable[Quad]) -> set[Term]:
    """The catalog resources that these triples make, unmake or give another kind."""
    typed = (quad for quad in quads if quad[1] == RDF.type and quad[2] in KGL and not quad[3])
    # A managed file's record lasts, whatever becomes of its content.
    return {quad[0] for quad in typed if not is_declaration(quad) and not (quad[0] in FILE and FILE(quad[0]).isalnum())}


@dataclass
class Conflicts:
    """`later` are the asserted triples in the way. The rest says what must be undone along with the commit."""

    later: set[Quad] = field(default_factory=set)
    slots: set[Triple] = field(default_factory=set)
    subjects: set[Term] = field(default_factory=set)
    links: set[Triple] = field(default_factory=set)

    def covers(self, quad: Quad) -> bool:
        in_catalog = not _slot(quad)[2]
        return _slot(quad) in self.slots or (in_catalog and (quad[0] in self.subjects or quad[:3] in self.links))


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

    _follow_structure(found, commit, later)
    found.later.update(filter(found.covers, added | removed))
    return found


def _follow_structure(found: Conflicts, commit: Delta, later: Delta) -> None:
    """A resource goes back whole or not at all, and takes along what it holds and what it needs to be held by."""
    to_undo = {quad for quad in (commit.added - later.removed) | (commit.removed - later.added) if not quad[3]}
    since = {quad for quad in later.added | later.removed if not quad[3] and not is_declaration(quad)}
    remade, unmade = _resources(since), _resources(to_undo)
    displaced = remade | {quad[0] for quad in since if quad[1] == KGL.path}
    mentions: dict[Term, list[Quad]] = defaultdict(list)
    for quad in since:
        mentions[quad[0]].append(quad)
        mentions[quad[2]].append(quad)

    def needs(quad: Quad) -> list[Term]:
        """What later commits changed too much for this triple to be put back as it is."""
        ends = [term for term in (quad[0], quad[2]) if term in remade]
        if quad[1] == KGL.path:  # another may have taken it
            return ends + [other[0] for other in mentions[quad[2]] if other[1] == KGL.path and other[0] != quad[0]]
        return [*ends, quad[2]] if quad[1] == DCT.isPartOf and quad[2] in displaced else ends

    queue = [*unmade, *(term for quad in to_undo for term in needs(quad))]
    for subject, predicate, _, _ in to_undo:
        if predicate == KGL.path:  # its path goes back, and so must those of all that it holds
            queue += [quad[0] for quad in mentions[subject] if quad[1] == DCT.isPartOf]
    queue += [term for quad in since if _slot(quad) in found.slots for term in needs(quad)]
    for resource in queue:  # grows as it is walked
        if resource not in found.subjects and mentions.get(resource):
            found.subjects.add(resource)
            for quad in mentions[resource]:
                if quad[0] == resource or resource in remade or resource in unmade or quad[1] == DCT.isPartOf:
                    found.links.add(quad[:3])
                    queue += needs(quad)
                    queue += [quad[0]] if quad[1] in (DCT.isPartOf, KGL.root) else []
