"""The record of alerts and of what was sent. It is in the catalog, so it outlasts a crash and is part of a backup.

Purges cover it too. A look that finds nothing keeps its cursor in the cache and makes no commit, so that it does not
wake itself.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from kglake.store.draft import Draft
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, Namespace

T = TypeVar("T")

GRAPH, _ALERT = Term("<urn:kglake:alerts>"), Namespace("urn:kglake:alert:")
Kind: TypeAlias = Literal["finding", "breach", "review", "sensitive tag"]


class Cause(NamedTuple):
    """`what` is a check's result, a policy, a review or a tag, and `place` is where it is.

    An "echo" is a finding downstream that a root may explain. What is only "affected" has no `what`.
    """

    place: Term
    what: str = ""
    role: Literal["root", "echo", "affected"] = "root"
    text: str = ""
    is_over: bool = False


class Receipt(NamedTuple):
    """What one route was last `told`, and the `problem` of the last try if that failed.

    It is "withheld" if the reader may see nothing of it. One that `is_vague` did not name its cause. Of a breach,
    `witnessed` has the places in which the reader's own view showed it.
    """

    via: str
    reader: str
    names: tuple[str, ...]
    time: float
    told: Literal["", "open", "ended", "withheld"] = ""
    is_vague: bool = False
    problem: str = ""
    witnessed: Sequence[Term] = ()


@dataclass
class Case:
    """An alert as it is stored, for all readers. Its `audience` are the names of those whom it concerned while open.

    It `is_settled` once it has ended and nothing of it is left to send.
    """

    id: str
    kind: Kind
    raised: float
    ended: float | None = None
    audience: list[str] = field(default_factory=list)
    is_settled: bool = False
    causes: set[Cause] = field(default_factory=set)
    receipts: dict[tuple[str, str], Receipt] = field(default_factory=dict)

    def having(self, *roles: str) -> list[Cause]:
        return sorted(each for each in self.causes if each.role in roles)


def rows(view: View, subject: Term | None, predicate: Term, graph: Term, make: Callable[..., T]) -> list[T]:
    """Values that are stored as JSON arrays."""
    found = []
    for quad in view.match(subject, predicate, g=graph):
        with suppress(ValueError, TypeError):  # a purge may have rewritten it
            found.append(make(*json.loads(text_of(quad[2]))))
    return found


def put_rows(draft: Draft, subject: Term, predicate: Term, graph: Term, values: Iterable[Iterable[Any]]) -> None:
    new = {(subject, predicate, literal(json.dumps(list(each), ensure_ascii=False)), graph) for each in values}
    old = set(draft.match(subject, predicate, g=graph))
    draft.remove(old - new)
    draft.add(new - old)


def list_cases(view: View) -> list[Case]:
    """Oldest first, and without their causes and receipts."""
    return sorted(rows(view, None, KGL.alertRecord, GRAPH, Case), key=lambda each: (each.raised, each.id))


def _receipts(view: View, id: str) -> dict[tuple[str, str], Receipt]:
    found = rows(view, _ALERT[id], KGL.alertReceipt, GRAPH, Receipt)
    return {(each.via, each.reader): each._replace(names=tuple(each.names)) for each in found}


def filled(view: View, case: Case) -> Case:
    case.causes, case.receipts = (
        set(rows(view, _ALERT[case.id], KGL.alertCause, GRAPH, Cause)),
        _receipts(view, case.id),
    )
    return case


def put_case(draft: Draft, case: Case) -> None:
    """All but its receipts, which senders write meanwhile."""
    head = case.id, case.kind, case.raised, case.ended, case.audience, case.is_settled
    put_rows(draft, _ALERT[case.id], KGL.alertRecord, GRAPH, [head])
    put_rows(draft, _ALERT[case.id], KGL.alertCause, GRAPH, case.causes)


def drop_case(draft: Draft, case: Case) -> None:
    draft.remove(draft.match(_ALERT[case.id], g=GRAPH))


def put_receipt(draft: Draft, id: str, receipt: Receipt) -> None:
    if draft.has(_ALERT[id], g=GRAPH):
        receipts = _receipts(draft, id) | {(receipt.via, receipt.reader): receipt}
        put_rows(draft, _ALERT[id], KGL.alertReceipt, GRAPH, receipts.values())


def read_cursor(view: View) -> str | None:
    """None until alerts have been set up."""
    return text_of(found) if (found := view.object(GRAPH, KGL.alertsNotedUpTo, GRAPH)) else None


def put_cursor(draft: Draft, commit: str) -> None:
    draft.remove(draft.match(GRAPH, KGL.alertsNotedUpTo, g=GRAPH))
    draft.add([(GRAPH, KGL.alertsNotedUpTo, literal(commit), GRAPH)])


def repair(draft: Draft) -> None:
    """A revert cannot unsend a message, so it leaves this record as it is."""
    added, removed = ([quad for quad in side if quad[3] == GRAPH] for side in (draft.added, draft.removed))
    draft.remove(added)
    draft.add(removed)
