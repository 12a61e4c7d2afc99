"""Keeps an ordinary account from changing a contract on tables that it may only read."""

from __future__ import annotations

from kglake.access.guards import guard_of
from kglake.access.rule import decide
from kglake.access.safeguards import Proposal
from kglake.model.contracts import CONTRACT
from kglake.store.vocabulary import KGL


def check(change: Proposal) -> None:
    changed = {s for s, _, _ in (*change.added, *change.removed) if s in CONTRACT}
    for view in (change.draft.base, change.draft):
        bound = {it for each in changed for p in (KGL.contractOn, KGL.boundTable) for it in view.objects(each, p)}
        for resource in sorted(bound):
            if "w" not in (verdict := decide(change.account, guard_of(view, resource))).rights:
                raise change.refusal("change the contract on", resource, verdict.reason)
