"""`revert`: undo a commit as a new one, unless that would overwrite later edits or leave them dangling."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from kglake.access.folders import placements_among
from kglake.errors import ConflictError, RefusedError
from kglake.features.history.changes import property_name
from kglake.kernel.notices import with_notices
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.refs import ref_of
from kglake.store.builtin import single_valued
from kglake.store.claims import PEOPLE
from kglake.store.declarations import declare_used, is_declaration, tidy
from kglake.store.delta import Delta
from kglake.store.log import Record
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Triple
from kglake.store.view import View
from kglake.store.vocabulary import (
    ACCESS_GRAPH,
    DCT,
    DIRECTORY,
    FILE,
    GUARDS_GRAPH,
    KGL,
    ORIGINS_GRAPH,
    PROP,
    RDF,
    SERVICE_GRAPHS,
    is_system_graph,
)

_SHOWN = 10


@operation("POST", "/revert")
@with_notices
def revert(session: Session, commit: str, *, force: bool = False, dry_run: bool = False) -> Outcome:
    """Undo a commit as a new one. If later edits are in the way it names them, or with `force` undoes those too."""
    with session.edit() as edit:
        edit.purpose = "revert"
        index, head = edit.states.index, edit.states.head.offset
        entry = index.commit(commit, head)
        own, *following = index.records(entry.start, head)
        undone, later = (_without_folders(Delta.across(each)) for each in ([own], following))
        if is_for_a_command(undone):
            raise RefusedError(
                f"{entry.header.id} changed managed files or permissions. Undo it with the matching `kglake file`, "
                "`directory`, `tier` or `access` command."
            )
        conflicts = find_conflicts(undone, later)
        if conflicts.later:
            named = _describe(edit.draft.base, conflicts.later, following)
            if not force:
                summary = f"Nothing was changed: later edits conflict with undoing {entry.header.id}."
                next_step = "Revert those first, or pass --force to undo these edits as well."
                raise ConflictError("\n  ".join([summary, *named]) + f"\n{next_step}")
            edit.warnings += [f"Also undone: {line}" for line in named]
        _undo(edit, undone, later, conflicts)
        # With nothing since, this is a state that the catalog has been in, and the shapes need not judge it again.
        is_known_state = not (later.added or later.removed)
        return edit.commit(
            f"Revert {entry.header.id}: {entry.header.message}",
            dry_run=dry_run,
            trusted=is_known_state,
            observed=not following,
        )


def _without_folders(delta: Delta) -> Delta:
    """Imports share the folders of external tables, so the commit that undoes one works those out anew."""
    come, gone = placements_among(delta.added), placements_among(delta.removed)
    return replace(delta, added=delta.added - come, removed=delta.removed - gone) if come or gone else delta


def is_for_a_command(commit: Delta) -> bool:
    """The permissions that came with a new data point are no obstacle: they stay, and guard its past."""
    booked = {(s, g) for s, _, _, g in commit.bookkeeping_added | commit.bookkeeping_removed if g in SERVICE_GRAPHS}
    is_only_permissions = not (commit.added or commit.removed)
    return any(g != GUARDS_GRAPH and (g != ACCESS_GRAPH or s in DIRECTORY or is_only_permissions) for s, g in booked)


def _undo(edit: Edit, commit: Delta, later: Delta, conflicts: Conflicts) -> None:
    draft = edit.draft
    for delta, is_wanted in ((later, conflicts.covers), (commit, bool)):
        # Tags and owners are declared for as long as something uses them, whichever commit named them first.
        gone = [quad for quad in delta.added if is_wanted(quad) and not is_declaration(quad)]
        back = [quad for quad in delta.removed if is_wanted(quad) and not is_declaration(quad)]
        draft.asked_graphs.update(quad[3] for quad in (*gone, *back))
        draft.retract_quads(gone)
        draft.assert_quads(back)
        draft.remove([quad for quad in delta.bookkeeping_added if is_wanted(quad) and quad[3] not in SERVICE_GRAPHS])
        draft.add([quad for quad in delta.bookkeeping_removed if is_wanted(quad) and quad[3] not in SERVICE_GRAPHS])
    # What comes back was a person's, and must not pass for the word of a scan that has adopted its subject since.
    adopted = _kept(later.bookkeeping_added) - _kept(later.bookkeeping_removed) - _kept(commit.bookkeeping_removed)
    adopted = {each for each in adopted if edit.claims.keeper(each) != PEOPLE}
    draft.add(
        [(s, p, o, PEOPLE) for s, p, o, g in commit.removed if not g and s in adopted and not draft.base.has(s, p, o)]
    )
    touched = {quad[0] for quad in draft.removed}
    for subject in touched.intersection(quad[0] for quad in later.bookkeeping_added):
        edit.claims.wake(subject)  # a triple that another origin has claimed since then stays
    declare_used(edit.claims)
    tidy(edit.claims)


def _kept(bookkeeping: set[Quad]) -> set[Term]:
    return {quad[0] for quad in bookkeeping if quad[3] == ORIGINS_GRAPH}


def _describe(view: View, in_the_way: set[Quad], following: list[Record]) -> list[str]:
    """Each conflicting property, with the last commit that changed it."""
    last: dict[tuple[Term, Term], int] = {}
    for number, record in enumerate(following):
        delta = Delta.across([record])
        last.update({quad[:2]: number for quad in in_the_way & (delta.added | delta.removed)})
    slots = sorted(last, key=lambda slot: (-last[slot], slot))
    lines = []
    for subject, predicate in slots[:_SHOWN]:
        header = following[last[subject, predicate]].header
        lines.append(
            f"{ref_of(view, subject)}, {property_name(predicate)}: {header.id} by {header.actor} ({header.message})"
        )
    return lines + [f"and {len(slots) - _SHOWN} more"] * (len(slots) > _SHOWN)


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
