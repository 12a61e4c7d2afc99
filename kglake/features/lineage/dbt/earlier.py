"""What earlier imports stored about a project's models."""

from __future__ import annotations

from collections.abc import Iterator

from kglake.features.lineage.gate import KEPT
from kglake.features.lineage.names import is_in_flight
from kglake.model.facts import Facts
from kglake.model.labels import LONGEST_LABEL
from kglake.model.plans import pipeline_iri
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL


class Earlier:
    """Models are given by their ids."""

    def __init__(self, view: View, namespace: str) -> None:
        self._view, self._namespace = view, namespace

    def pipeline(self, id: str) -> Term:
        return pipeline_iri(id[-LONGEST_LABEL:], self._namespace)

    def digests(self, id: str) -> set[str]:
        return set(map(text_of, self._view.objects(self.pipeline(id), KGL.codeDigest)))

    def _outputs(self, id: str) -> Iterator[tuple[str, Term]]:
        """Each with the kind of its step."""
        view = self._view
        for plan in view.objects(self.pipeline(id), KGL.followed):
            for step in (Facts(view, each) for each in view.subjects(KGL.inPlan, plan)):
                if (kind := step.get(KGL.operationKind)) != KEPT:
                    yield from ((kind, each) for each in step.values[KGL.output] if not is_in_flight(each))

    def target(self, id: str, kind: str) -> Term | None:
        """The table that it made by steps of this kind."""
        return next((table_of(self._view, each) for its, each in self._outputs(id) if its == kind), None)

    def has_columns(self, id: str, table: Term | None) -> bool:
        """Whether its columns in this table were traced. One that reads nothing has a digest, and no steps."""
        outputs = (each for _, each in self._outputs(id))
        if any(each != table and table_of(self._view, each) == table for each in outputs):
            return True
        return bool(self.digests(id)) and self.target(id, "create") in (None, table)
