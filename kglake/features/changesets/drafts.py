"""Puts a change in a draft, and finds its net effect."""

from __future__ import annotations

from collections.abc import Collection

from kglake.features.changesets.reader import Change
from kglake.kernel.operation import Edit
from kglake.store.draft import Draft
from kglake.store.marks import Asserted, inferred_graph
from kglake.store.terms import Quad, Term
from kglake.store.view import View


def draft_change(edit: Edit, change: Change, graph: Term) -> tuple[set[Quad], set[Quad], int]:
    """Gives the asserted quads that go, those that come, and how many of the removed ones were not there."""
    draft = edit.draft
    # A mirror has no claims, and no marks of inference unless it was opted in.
    is_plain = bool(graph) and not draft.base.has(g=inferred_graph(graph))
    view: View = draft if is_plain else Asserted(draft)
    cleared = {quad for s, g in change.cleared for quad in view.match(s, g=g)} - change.added
    replaced = {quad for s, p, g in change.replaced for quad in view.match(s, p, g=g)} - change.added
    removed = change.removed - change.added
    held = _held(draft, removed | change.added) if is_plain else {q for q in removed | change.added if view.has(*q)}
    gone, come = cleared | replaced | (removed & held), change.added - held
    if is_plain:
        pending, back = gone & draft.added, come & draft.removed  # from earlier changesets of a dry run
        draft.remove(pending)
        draft.remove_stored(gone - pending)
        draft.removed -= back
        draft.add_new(come - back)
    else:
        edit.claims.remove(removed | replaced)
        edit.claims.remove(cleared, veto=False)
        edit.claims.add(change.added, endorse=False)
    draft.respelled += change.respelled
    return gone, come, len(removed - held)


def _held(draft: Draft, quads: Collection[Quad]) -> set[Quad]:
    return (draft.base.among(quads) - draft.removed) | (draft.added & quads)
