"""A run as a value, and its resolver. `PlanWriter` writes runs."""

from __future__ import annotations

from bisect import insort
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from kglake.errors import NotFoundError
from kglake.model.facts import Facts
from kglake.store.store import Store
from kglake.store.terms import Pair, Term, term_of, value_of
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


def runs_by_time(store: Store, links: Collection[Pair]) -> Sequence[tuple[datetime, Term]]:
    """The runs that have one of these properties and values, oldest first. A job may have had thousands."""

    linked = [link for link in links if link[1][0] == "<"]

    def read() -> list[tuple[datetime, Term]]:
        times = f"OPTIONAL {{ ?run {PROV.startedAtTime} ?start }} OPTIONAL {{ ?run {PROV.endedAtTime} ?end }}"
        found = {}
        for p, o in linked:
            for run, *ends in store.select_by_subject(f"SELECT ?run ?start ?end {{ ?run {p} {o} {times} }}"):
                values = (value_of(term_of(each)) for each in ends if each)
                found[term_of(run)] = next((each for each in values if type(each) is datetime), _NEVER)
        return sorted((time.astimezone(UTC), run) for run, time in found.items() if run in RUN)

    def renew(old: Sequence[tuple[datetime, Term]], changed: frozenset[Term]) -> list[tuple[datetime, Term]]:
        runs = [each for each in old if each[1] not in changed]
        for run in filter(RUN.__contains__, changed):
            if any(store.has(run, *link) for link in linked):
                insort(runs, (Run.read(store, run).time, run))
        return runs

    return store.lists.get(("runs", *sorted(links)), [RUN[""][:-1]], read, renew=renew)


def find_run(view: View, id: str) -> Term:
    if not view.has(RUN[id], RDF.type, KGL.Run):
        raise NotFoundError(f"There is no run {id[:200]!r}. `kglake run ls` lists them.")
    return RUN[id]
