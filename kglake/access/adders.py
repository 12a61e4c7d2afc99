"""Who added each account. The registry's own history says so, also for accounts of earlier releases."""

from __future__ import annotations

from collections.abc import Mapping

from kglake.access.rule import OPERATOR
from kglake.store.history import commit_time
from kglake.store.terms import NO_TERM, Term
from kglake.store.view import View, reachable
from kglake.store.vocabulary import AGENT, HISTORY_GRAPH, KGL, PROV


def read_adders(
    registry: View, accounts: Mapping[tuple[str, ...], Term], recorded: Mapping[tuple[str, ...], list[str]]
) -> dict[tuple[str, ...], frozenset[str]]:
    """For each tenant and name, the admin who added that account, the one who added that admin, and so on.

    The history of an account whose adders are `recorded` is not read.
    """
    first: dict[Term, Term] = {}
    for subject in (subject for key, subject in accounts.items() if key not in recorded):
        commits = registry.subjects(KGL.changed, subject, HISTORY_GRAPH)
        first.update({subject: min(commits, key=lambda commit: commit_time(registry, commit) or 0)} if commits else {})
    adder: dict[Term, list[Term]] = {}
    for (tenant, _), subject in accounts.items():
        actors = registry.objects(first[subject], PROV.wasAssociatedWith, HISTORY_GRAPH) if subject in first else []
        # Accounts are turned on under any name, which an account may have or come to have.
        is_added = first.get(subject) != first.get(accounts.get(("", OPERATOR), NO_TERM))
        adder[subject] = [accounts[key] for actor in actors if is_added and (key := (tenant, AGENT(actor))) in accounts]
    adder |= {accounts[key]: [accounts[key[0], name] for name in names] for key, names in recorded.items()}
    names = {subject: name for (_, name), subject in accounts.items()}
    return {
        key: frozenset(names[it] for it in reachable([own], adder.__getitem__) - {own}) for key, own in accounts.items()
    }
