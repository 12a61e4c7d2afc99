"""`lake.queries` and `lake.reasoning`."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.features.inference import graphs
from kglake.features.sparql import library
from kglake.features.sparql.library import NamedQuery
from kglake.kernel.operation import Outcome, Runner


@dataclass(frozen=True)
class Queries:
    _run: Runner

    def ls(self) -> tuple[NamedQuery, ...]:
        """The named queries, which `Lake.query(name=…)` runs."""
        return self._run(library.list_queries)


@dataclass(frozen=True)
class Reasoning:
    _run: Runner

    def enable(self, graph: str, *, dry_run: bool = False) -> Outcome:
        """Infer in a named graph, from its own triples, now and at every commit."""
        return self._run(graphs.enable_reasoning, graph, dry_run)

    def disable(self, graph: str, *, dry_run: bool = False) -> Outcome:
        """Stop inferring in a named graph, and remove its inferred triples."""
        return self._run(graphs.disable_reasoning, graph, dry_run)

    def ls(self) -> tuple[str, ...]:
        """The named graphs that are reasoned over."""
        return self._run(graphs.list_reasoned_graphs)
