"""A run as a value, and its resolver. `PlanWriter` writes runs."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime

from kglake.errors import NotFoundError
from kglake.model.facts import Facts
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PROV, RDF, RDFS, RUN

_NEVER = datetime(2, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Run:
    iri: Term
    pipeline: Term | None
    status: str | None
    started: datetime | None
    ended: datetime | None
    failure: str | None
    used: tuple[Term, ...]
    generated: tuple[Term, ...]

    @classmethod
    def read(cls, view: View, iri: Term) -> Run:
        facts = Facts(view, iri)
        return cls(
            iri,
            min(facts.values[KGL.pipeline], default=None),
            facts.get(KGL.runStatus),
            facts.get(PROV.startedAtTime, datetime),
            facts.get(PROV.endedAtTime, datetime),
            facts.get(RDFS.comment),
            tuple(facts.values[PROV.used]),
            tuple(facts.values[PROV.generated]),
        )

    @property
    def time(self) -> datetime:
        """By which runs are ordered."""
        return (self.started or self.ended or _NEVER).astimezone(UTC)

    def is_within(self, since: datetime | None, until: datetime | None) -> bool:
        return (since is None or self.time >= since.astimezone()) and (until is None or self.time < until.astimezone())


def find_run(view: View, id: str) -> Term:
    if not view.has(RUN[id], RDF.type, KGL.Run):
        raise NotFoundError(f"There is no run {id[:200]!r}. `kglake run ls` lists them.")
    return RUN[id]
