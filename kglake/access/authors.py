"""Who stated a triple or recorded a run. It is read from the log, so that no triple can forge it.

This also works for what earlier releases stored.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from kglake.access.rule import Role
from kglake.store.claims import ASSIGNER
from kglake.store.log import Position
from kglake.store.log_index import Entry, LogIndex
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Triple
from kglake.store.vocabulary import COMMIT, HISTORY_GRAPH, KGL, OPERATION, ORIGIN, PROV, RDF, RUN

# Stands for a file command, which copies and moves what others said.
COPIED = ""
# The actor of a migration, which merges fields too.
MIGRATOR = "kglake"
# A run with none of these is only named, as the parent of another.
_OF_A_RECORDED_RUN = frozenset({KGL.runStatus, KGL.followed, PROV.used, PROV.generated})
_MERGED = tuple(f" {RDF.type} {kind} .\n".encode() for kind in (KGL.External, KGL.PlaceholderField))


def is_claim(quad: Quad) -> bool:
    """Whether it is in the default graph, or is an origin's copy of such a triple."""
    return quad[3] == DEFAULT_GRAPH or quad[3] in ORIGIN


class Logged(Protocol):
    index: LogIndex
    head: Position


class Authors:
    """Answers for an actor, about the whole catalog before its change. Without accounts the actor has no `role`."""

    def __init__(self, repository: Logged, base: Store, actor: str, role: Role | None) -> None:
        self._repository, self._base, self.actor, self._role = repository, base, actor, role
        self.is_limited, self.has_accounts = role == "user", role is not None
        self._recorders: dict[Term, str | None] = {}

    def of(self, triple: Triple) -> set[str]:
        """All who have stated it since it was last unsaid.

        It is not stated anew when it turns dormant or wakes, when its subject gets another keeper, or by a merge.
        """
        quads, found = self._base.match(*triple, None), set[str]()
        held = {quad[3] for quad in quads if is_claim(quad)}
        noted = {ASSIGNER(quad[3]) for quad in quads if quad[3] in ASSIGNER and quad[1] == KGL.tag}
        for entry, removed, added in self._changes(triple[0]) if held else ():
            if noted and any(it[:3] == triple and it[3] in ASSIGNER for it in (*removed, *added)):
                return found | noted
            gone, come = ({it[3] for it in side if it[:3] == triple and is_claim(it)} for side in (removed, added))
            held = (held - come) | gone
            is_rekept = any(it[1] == KGL.keptBy for it in (*removed, *added))
            if come and (not held or (come != {DEFAULT_GRAPH} and DEFAULT_GRAPH not in gone and not is_rekept)):
                found.add(COPIED if self._is_of_files(entry) else entry.header.actor)
            if not held:
                break
        return found

    def recorder(self, run: Term) -> str | None:
        """Whoever first said what the run did. None if nobody has."""
        if run not in self._recorders:
            self._recorders[run] = self._find_recorder(run)
        return self._recorders[run]

    def _find_recorder(self, run: Term) -> str | None:
        if _OF_A_RECORDED_RUN.isdisjoint(self._base.describe(run)):
            return None
        if len(actors := {entry.header.actor for entry in self._commits(run)}) == 1:
            return actors.pop()
        recorder = None
        for entry, _, added in self._changes(run):
            if any(p in _OF_A_RECORDED_RUN and not g for _, p, _, g in added):
                recorder = entry.header.actor
            if (run, RDF.type, KGL.Run, DEFAULT_GRAPH) in added:
                break
        return recorder

    def planner(self, follower: Term, plan: Term) -> str | None:
        """Whoever made a run or a pipeline follow the plan. A scan that moves its ends does not take it over."""
        if follower in RUN:
            return self.recorder(follower)
        plans = {plan} if self._base.has(follower, KGL.followed, plan) else set()
        for entry, removed, added in self._changes(follower) if plans else ():
            if any(p == KGL.followed and o in plans for _, p, o, _ in added):
                plans = {o for _, p, o, _ in removed if p == KGL.followed}
                if not plans or not self._merges(entry):
                    return entry.header.actor
        return None

    def has_recorded(self, run: Term) -> bool:
        return self._role is None or self.recorder(run) in (None, self.actor)

    def may_change_run(self, run: Term) -> bool:
        return not self.is_limited or self.has_recorded(run)

    def may_unfollow(self, follower: Term, plan: Term) -> bool:
        return not self.is_limited or self.planner(follower, plan) in (None, self.actor)

    def may_change_plan(self, plan: Term) -> bool:
        """Equal runs share a plan, so it is the actor's only if all of them are."""
        followers = self._base.subjects(KGL.followed, plan) if self.is_limited else ()
        return all(self.may_unfollow(each, plan) for each in followers)

    def may_withdraw(self, triple: Triple) -> bool:
        return not self.is_limited or self.of(triple) <= {self.actor}

    def _commits(self, subject: Term) -> list[Entry]:
        """Those that changed it, newest first."""
        index, head = self._repository.index, self._repository.head.offset
        commits = self._base.subjects(KGL.changed, subject, HISTORY_GRAPH)
        return sorted((index.commit(COMMIT(each), head) for each in commits), key=lambda it: it.start, reverse=True)

    def _changes(self, subject: Term) -> Iterator[tuple[Entry, list[Quad], list[Quad]]]:
        for entry in self._commits(subject):
            yield entry, *self._repository.index.about(entry, [subject]).quads()

    def _is_of_files(self, entry: Entry) -> bool:
        return self._base.finds(COMMIT[entry.header.id], KGL.changed, None, lambda quad: quad[2] in OPERATION)

    def _merges(self, entry: Entry) -> bool:
        removed = self._repository.index.record(entry).patch().removed
        return entry.header.actor == MIGRATOR or any(row in removed for row in _MERGED)
