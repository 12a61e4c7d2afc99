"""The step of the write path that holds a change, with all that is inferred from it, to people's schemas."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, TypeAlias

from kglake.access.sensitivity import is_sensitive
from kglake.errors import KglakeError, ShapeError
from kglake.kernel.attempts import Attempt, Cleared, InterruptionError
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.declarations import is_declaration
from kglake.store.delta import Delta
from kglake.store.draft import Draft
from kglake.store.marks import Asserted, inferred_graph
from kglake.store.repository import Repository
from kglake.store.shacl.conformance import Task, Verdict, Work, affected, judge, judge_in_worker
from kglake.store.shacl.data_graphs import DraftReading, time_limit
from kglake.store.shacl.focus import changed_triples
from kglake.store.shacl.registry import INDEX, Registry, has_schemas
from kglake.store.states import States
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.vocabulary import COMMIT, KGL, PROP, SKOS

if TYPE_CHECKING:
    from kglake.store.sparql.pool import Pool

# Validation that has taken this long gives way to any writer that waits.
_TURN_SECONDS = 1.5
_LOOK_SECONDS = 0.05

_Case: TypeAlias = tuple[DraftReading, Task]


class _WaitedForError(Exception):
    pass


@dataclass(frozen=True)
class SchemaGate:
    """`states` and `pool` are of what the actor sees, and the drafts that it is given must be too."""

    repository: Repository
    states: States
    settings: Settings
    pool: Callable[[], Pool]
    is_wanted: Callable[[], bool]
    attempt: Attempt

    def check(self, draft: Draft, *, observed: bool, named: Collection[Term] | None) -> list[str]:
        """Raise `ShapeError` for the faults that a draft brings about, or give warnings. It holds its inferences.

        What was `observed` is never refused. Given the resources that a person `named`, only those are refused, and
        only their parts are reported.
        """
        if not has_schemas(draft):
            return []
        registry = Registry(draft if _changes_schemas(draft) else draft.base)
        after = DraftReading(draft)
        task, earlier = self._without_cleared(registry, draft, _task(registry, after, named))
        if not task.work and not task.keys:
            return earlier
        limit, next_look = time_limit(self.settings), time.monotonic() + _TURN_SECONDS

        @cache
        def refusable() -> _Case | None:
            """The part of the change whose faults refuse it, if any part's do."""
            rest = None if observed else _without_sensitive_tags(draft, self.settings)
            if rest is draft or not rest:
                return (after, task) if rest else None
            return (reading := DraftReading(rest)), _task(registry, reading, named)

        def watch() -> None:
            nonlocal next_look
            limit()
            if (now := time.monotonic()) >= next_look:
                next_look = now + _LOOK_SECONDS
                if self.is_wanted() and (self.attempt.can_repeat or not refusable()):
                    raise _WaitedForError

        try:
            warnings = _decide(partial(self._judge, registry, watch), (after, task), refusable)
        except _WaitedForError:
            if refusable():
                raise InterruptionError(self._later((after, task), refusable, earlier)) from None
            warnings = [_unjudged("others were waiting to write")]
        except ShapeError:
            raise
        except KglakeError as error:
            if refusable():
                error.args = (f"Nothing was stored, because the schemas could not be checked. {error}",)
                raise
            warnings = [_unjudged(str(error).partition(". ")[0].rstrip("."))]
        return list(dict.fromkeys(earlier + warnings))

    def _judge(self, registry: Registry, watch: Callable[[], None], case: _Case) -> Verdict:
        after, task = case
        if any(registry[graph].needs_worker for graph in task.work):
            return self._judge_in_worker(None, watch, case)
        after.watch = after.before.watch = watch
        return judge(registry, lambda: nullcontext(after.before), lambda: nullcontext(after), task)

    def _judge_in_worker(self, at: str | None, watch: Callable[[], None], case: _Case) -> Verdict:
        from kglake.store.sparql.messages import Call  # slow to load, and seldom needed

        draft, task = case[0].draft, case[1]
        graphs = {DEFAULT_GRAPH, inferred_graph(DEFAULT_GRAPH), INDEX, *task.work}
        removed, added = ([quad for quad in side if quad[3] in graphs] for side in (draft.removed, draft.added))
        call = Call(judge_in_worker, (removed, added, task), seconds=2 * self.settings.validation_seconds + 1)
        verdict: Verdict = self.pool().call_aside(call, at, watch)
        return verdict

    def _later(self, case: _Case, refusable: Callable[[], _Case | None], earlier: list[str]) -> Callable[[], Cleared]:
        position, last = self.repository.head, self.states.last_commit

        def finish() -> Cleared:
            judge_then = partial(self._judge_in_worker, last and COMMIT(last), time_limit(self.settings))
            warnings = earlier + _decide(judge_then, case, refusable)
            return Cleared(position, set(case[0].draft.removed), set(case[0].draft.added), warnings)

        return finish

    def _without_cleared(self, registry: Registry, draft: Draft, task: Task) -> tuple[Task, list[str]]:
        """After an interruption, a node is judged again only if it reads a triple that is not as it was then."""
        cleared, head = self.attempt.cleared, self.repository.head
        if not cleared or cleared.position.epoch != head.epoch:
            return task, []
        since = self.repository.between(cleared.position.offset, head.offset)
        if any(quad[3] == INDEX for quad in since.bookkeeping_added | since.bookkeeping_removed):
            return task, []
        differing = (cleared.removed ^ draft.removed) | (cleared.added ^ set(draft.added))
        differing.update(since.added, since.removed, since.inferred_added, since.inferred_removed)
        again = affected(registry, draft, [quad[:3] for quad in differing if not quad[3]])
        work = _narrowed(task.work, lambda graph, root, node: node in again.get(graph, {}).get(root, ()))
        return replace(task, work=work), cleared.warnings


def _decide(judge_case: Callable[[_Case], Verdict], case: _Case, refusable: Callable[[], _Case | None]) -> list[str]:
    verdict = judge_case(case)
    if verdict.refusal and (part := refusable()):
        of_part = verdict if part[0] is case[0] else judge_case((part[0], replace(part[1], among=verdict.binding)))
        if of_part.refusal:
            raise of_part.refusal
    return list(verdict.warnings)


def _unjudged(reason: str) -> str:
    return f"It was stored without a check of the schemas ({reason}). `kglake schema check` lists what breaks them."


def _changes_schemas(draft: Draft) -> bool:
    return any(quad[3] == INDEX for side in (draft.added, draft.removed) for quad in side)


def _narrowed(work: Work, keeps: Callable[[Term, Term, Term], bool]) -> Work:
    kept: Work = {}
    for graph, focus in work.items():
        for root, nodes in focus.items():
            if left := {node for node in nodes if keeps(graph, root, node)}:
                kept.setdefault(graph, {})[root] = left
    return kept


def _task(registry: Registry, after: DraftReading, named: Collection[Term] | None) -> Task:
    changed = changed_triples(draft := after.draft)
    work = affected(registry, after, changed)
    keys = {(s, p) for s, p, _ in changed if p in PROP} if registry.mode == "strict" else set()
    new_keys = [key for key in keys if Asserted(draft).has(*key) and not Asserted(draft.base).has(*key)]
    if named is None:
        return Task(work, new_keys)
    starts = tuple(each[:-1] for each in named)
    work = _narrowed(work, lambda _graph, _root, node: node.startswith(starts))
    return Task(work, [key for key in new_keys if key[0].startswith(starts)], frozenset(named))


def _without_sensitive_tags(draft: Draft, settings: Settings) -> Draft:
    """The change as it would be if it told of no sensitive data, with its inferences. Itself, if it tells of none.

    To put a tag under a sensitive one, or to let a sensitive one pass where it was stopped, is to assign it too.
    """
    asked, sensitive = Delta.of(draft.removed, draft.added), cache(partial(is_sensitive, draft))

    def is_lifted(quad: Quad) -> bool:
        s, p, o, _ = quad
        return (p == KGL.stops and sensitive(o)) or (p == KGL.clearedByMasking and sensitive(s))

    added, removed = ({quad for quad in side if not quad[3]} for side in (asked.added, asked.removed))
    assigned = {quad for quad in added if quad[1] in (KGL.tag, SKOS.broader, KGL.passes) and sensitive(quad[2])}
    lifted = set(filter(is_lifted, removed))
    if not assigned and not lifted:
        return draft
    tags = {term for quad in assigned | lifted for term in (quad[0], quad[2])}
    rest = Draft(draft.base)
    rest.retract_quads([quad for quad in removed - lifted if not is_declaration(quad)])
    rest.assert_quads([quad for quad in added - assigned if not (quad[0] in tags and is_declaration(quad))])
    if rest:
        Reasoner(settings).infer(rest)
    return rest
