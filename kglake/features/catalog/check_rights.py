"""Keeps an ordinary account from changing the results of checks on a table that it may only read."""

from __future__ import annotations

from kglake.access.guards import guard_of
from kglake.access.rule import decide
from kglake.access.safeguards import Proposal
from kglake.model.checks import CHECK
from kglake.store.vocabulary import DQV, KGL


def check(change: Proposal) -> None:
    """A link to another table that a check reads follows that table when it is merged, whoever merges it."""
    changed = {s for s, p, _ in (*change.added, *change.removed) if s in CHECK and p != KGL.comparedWith}
    for view in (change.draft.base, change.draft):
        links = (DQV.computedOn, KGL.checkedField)
        for table in sorted({each for result in changed for link in links for each in view.objects(result, link)}):
            verdict = decide(change.account, guard_of(view, table))
            if "w" not in verdict.rights:
                raise change.refusal("change the results of checks on", table, verdict.reason)
