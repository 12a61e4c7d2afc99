"""`revert`: undo a commit as a new one."""

from __future__ import annotations

from dataclasses import replace

from kglake.access.folders import placements_among
from kglake.errors import ConflictError, RefusedError
from kglake.features.history.changes import property_name
from kglake.features.history.conflicts import Conflicts, find_conflicts
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.refs import ref_of
from kglake.store.claims import PEOPLE
from kglake.store.declarations import declare_used, is_declaration, tidy
from kglake.store.delta import Delta
from kglake.store.log import Record
from kglake.store.terms import Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, DIRECTORY, GUARDS_GRAPH, ORIGINS_GRAPH, SERVICE_GRAPHS

_SHOWN = 10


@operation("POST", "/revert")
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
