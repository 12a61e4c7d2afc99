"""Who added each account. The registry's own history says so, also for accounts of earlier releases."""

from __future__ import annotations

from collections.abc import Mapping

from kglake.graph.history import commit_time
from kglake.graph.terms import Term
from kglake.graph.view import View, reachable
from kglake.graph.vocabulary import AGENT, HISTORY_GRAPH, KGL, PROV


def read_adders(registry: View, accounts: Mapping[tuple[str, ...], Term]) -> dict[tuple[str, ...], frozenset[str]]:
    """For each tenant and name, the admin who added that account, the one who added that admin, and so on."""
    adder: dict[Term, list[Term]] = {}
    for (tenant, _), subject in accounts.items():
        commits = registry.subjects(KGL.changed, subject, HISTORY_GRAPH)
        first = min(commits, key=lambda commit: commit_time(registry, commit) or 0, default=None)
        actors = registry.objects(first, PROV.wasAssociatedWith, HISTORY_GRAPH) if first else []
        adder[subject] = [accounts[key] for actor in actors if (key := (tenant, AGENT(actor))) in accounts]
    names = {subject: name for (_, name), subject in accounts.items()}
    return {
        key: frozenset(names[it] for it in reachable([own], adder.__getitem__) - {own}) for key, own in accounts.items()
    }
