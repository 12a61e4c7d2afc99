"""Keeps an ordinary account from moving a note to another resource."""

from kglake.access.safeguards import Proposal
from kglake.store.vocabulary import KGL


def check(change: Proposal) -> None:
    for s, p, _ in change.added:
        if p == KGL.noteOn and change.draft.base.has(s):
            raise change.refusal("move", s, "a note stays where it was left")
