"""Migrates what format 1 left of managed files: deleted files' shares, and charges for what was moved out of reach."""

from __future__ import annotations

from kglake.store.draft import Draft
from kglake.store.terms import literal
from kglake.store.vocabulary import ACCESS_GRAPH, CONTENT_GRAPH, KGL, OPERATIONS_GRAPH, PROV


def clear_file_leftovers(draft: Draft) -> None:
    """Only files in spaces are charged anew, since who reaches a directory depends on the accounts."""
    for file in draft.subjects(KGL.status, literal("deleted")):
        draft.remove(draft.match(file, KGL.readableBy, g=ACCESS_GRAPH))
    moves = draft.subjects(KGL.action, literal("move"), OPERATIONS_GRAPH)
    for file in {each for step in moves for each in draft.objects(step, PROV.used, OPERATIONS_GRAPH)}:
        owner, payer = draft.object(file, KGL.heldBy, ACCESS_GRAPH), draft.object(file, KGL.chargedTo, CONTENT_GRAPH)
        if owner and payer and not draft.has(file, o=payer, g=ACCESS_GRAPH):
            draft.remove([(file, KGL.chargedTo, payer, CONTENT_GRAPH)])
            draft.add([(file, KGL.chargedTo, owner, CONTENT_GRAPH)])
