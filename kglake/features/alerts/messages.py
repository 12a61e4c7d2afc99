"""Words an alert for one reader. It names only what that reader's view has at this moment."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal
from urllib.parse import urlencode

from kglake.errors import NotFoundError
from kglake.features.alerts.causes import HELD, breaches_of
from kglake.features.alerts.outbox import Case, Cause
from kglake.features.alerts.recipients import is_known
from kglake.features.health.risks import Risks
from kglake.features.schemas.breaches import check_schemas
from kglake.kernel.operation import Session, gather
from kglake.model.checks import read_result
from kglake.model.facts import Facts
from kglake.model.labels import label_of
from kglake.model.refs import ref_of
from kglake.store.plan_edges import table_of
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, RDFS, Namespace
from kglake.wording import count, some

_WAREHOUSE = Namespace("urn:kglake:warehouse:")
_MOST_DETAILS, _MOST_REFS, _CHECKED_ONE_BY_ONE = 20, 1000, 5


@dataclass(frozen=True)
class Message:
    """`refs` are where the cause is, and `affected` is what it puts at risk. Each has at most 1,000."""

    id: str
    kind: Literal["finding", "breaking change", "breach", "review", "sensitive tag", "test"]
    title: str
    details: tuple[str, ...]
    refs: tuple[str, ...]
    affected: tuple[str, ...]
    link: str
    raised: datetime
    ended: datetime | None


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def base_url(session: Session) -> str:
    """Empty if no server is known."""
    return (session.settings.public_url.strip() or session.service.url or "").rstrip("/")


def _link(path: str, **arguments: Any) -> str:
    return f"{path}?{urlencode(arguments, safe='/')}" if arguments else path


def breaches_in(session: Session, ref: str | None = None) -> set[Cause]:
    return breaches_of(gather(lambda cursor, limit: check_schemas(session, ref, cursor, limit)))


class Reader:
    """Make it outside `session.read`, for the cases that it will be asked about.

    It may know what was shown to the readers in `names`, such as an account and its groups.
    """

    def __init__(self, session: Session, cases: Collection[Case], names: Collection[str]) -> None:
        self.session, self._names = session, names
        # A breach can follow from what is hidden, so an account is told only of those that its own view has.
        places = {it.place for case in cases if case.kind == "breach" and not case.ended for it in case.causes}
        self._breaches: dict[tuple[Term, str], Cause] = {}
        scopes = [None] if len(places) > _CHECKED_ONE_BY_ONE else [text_of(each) for each in places]
        for scope in scopes if session.account else ():
            with suppress(NotFoundError):
                self._breaches |= {(each.place, each.what): each for each in breaches_in(session, scope)}

    def seen(self, view: Store, case: Case) -> list[Cause]:
        """The causes that the reader may know of, and what it can see them affect."""
        if not self.session.account:
            return sorted(each for each in case.causes if case.kind == "finding" or case.ended or not each.is_over)
        causes = [each for each in sorted(case.causes) if is_known(view, each.place)]
        if case.kind == "breach":
            lasting = [self._breaches.get((each.place, each.what)) for each in causes if not each.is_over]
            # What is mended cannot be checked again. Its stored words are left out, as they may name what is hidden.
            shown = {place for it in case.receipts.values() if it.reader in self._names for place in it.witnessed}
            mended = [each for each in causes if case.ended and each.place in shown]
            return list(filter(None, lasting)) or [each._replace(text="It has been mended.") for each in mended]
        if case.kind == "sensitive tag":
            return [each for each in causes if view.has(each.place, KGL.effectiveTag, Term(each.what))]
        causes = [each for each in causes if each.what in ("", HELD) or is_known(view, Term(each.what))]
        roots = [each for each in causes if each.role == "root"]
        if case.kind == "review" or not roots:
            return causes if roots else []
        traced = _downstream(view, roots)
        return [each for each in causes if each.role == "root" or table_of(view, each.place) in traced]

    def message(self, view: Store, case: Case, causes: Sequence[Cause], first: Collection[Term] = ()) -> Message:
        """Of causes that were `seen`. Of what is affected, those that are `first` lead the list."""
        roots = [each for each in causes if each.role == "root"]
        roots = [each for each in roots if not each.is_over] or roots
        refs = {each.place: ref_of(view, each.place) for each in causes}
        own = {table_of(view, each.place) for each in roots} if case.kind == "finding" else set()
        others = {table_of(view, each.place): None for each in causes if each.role != "root"}
        leading = {table_of(view, each) for each in first}
        affected = [it for _, it in sorted((each not in leading, ref_of(view, each)) for each in others.keys() - own)]
        kind: Any = case.kind
        places = sorted({refs[each.place] for each in roots})
        where = places[0] if len(places) == 1 else f"{len(places):,} places"
        if case.kind == "finding":
            kind, title, details, link = _finding(view, case, causes, len(affected))
        elif case.kind == "breach":
            is_mended = bool(case.ended)
            title = f"{'Mended: ' * is_mended}{roots[0].what} {'was' if is_mended else 'is'} broken in {where}"
            title, link = title[0].upper() + title[1:], "/breaches"
            details = sorted(f"{refs[each.place]}: {each.text}" for each in roots)
        elif case.kind == "sensitive tag":
            tags = defaultdict[str, set[str]](set)
            for each in roots:
                tags[refs[each.place]].add(label_of(view, Term(each.what)))
            labels = sorted(set[str]().union(*tags.values()))
            title = f"Sensitive data has reached {where}: {some(labels, 5)}"
            details = [f"{ref} now has {some(sorted(tags[ref]))}" for ref in places]
            link = _link("/resource", ref=where) if len(places) == 1 else _link("/report", tag=labels[0])
        elif roots[0].what == HELD:
            title = f"{'Released' if case.ended else 'Waiting for an admin to release it'}: {where}"
            details = [f"{each} came from a restricted folder" for each in places]
            link = _link("/resource", ref=places[0])
        else:
            facts, name = Facts(view, Term(roots[0].what)), _WAREHOUSE(roots[0].place)
            state = "no longer waits" if case.ended else "waits for a decision"
            title = f"Review {facts.get(KGL.position, int) or ''} of the warehouse {name} {state}"
            details, link = [facts.get(RDFS.label) or "It is no longer there"], _link("/warehouses", name=name)
        return self._made(case, kind, title, details, places, affected, link)

    def vague_message(self, view: Store, case: Case, places: Collection[Term]) -> Message:
        """For a reader who sees what is at risk, but not the cause or the way from it."""
        refs = sorted({ref_of(view, table_of(view, each)) for each in places})
        what = refs[0] if len(refs) == 1 else count(len(refs), "table")
        title = f"No longer at risk: {what}" if case.ended else f"At risk: {what}"
        detail = "The cause is something that you cannot see. An admin can see it"
        return self._made(case, "finding", title, [detail], [], refs, _link("/findings", ref=refs[0]))

    def _made(
        self, case: Case, kind: Any, title: str, details: list[str], refs: list[str], affected: list[str], link: str
    ) -> Message:
        more = [f"And {len(details) - _MOST_DETAILS:,} more"] * (len(details) > _MOST_DETAILS)
        return Message(
            id=case.id,
            kind=kind,
            title=title,
            details=(*details[:_MOST_DETAILS], *more),
            refs=tuple(refs[:_MOST_REFS]),
            affected=tuple(affected[:_MOST_REFS]),
            link=base_url(self.session) + link,
            raised=moment(case.raised),
            ended=moment(case.ended) if case.ended and case.kind != "sensitive tag" else None,
        )


def _downstream(view: Store, roots: list[Cause]) -> set[Term]:
    """What the view's own lineage leads to. Once a check passes, its inferences no longer say so."""
    risks = Risks.of(view)

    def onward(end: Term) -> list[Term]:
        return [table_of(view, end), *view.objects(end, KGL.hasField), *(edge[0] for edge in risks.made_from(end))]

    inferred = (each for root in roots for each in view.subjects(KGL.atRiskFrom, Term(root.what)))
    return {*inferred, *(table_of(view, it.place) for it in roots)} | reachable(
        [each.place for each in roots if each.is_over], onward
    )


def _finding(view: Store, case: Case, causes: Sequence[Cause], at_risk: int) -> tuple[str, str, list[str], str]:
    details, is_breaking, is_muted = [], False, False
    for each in sorted((it for it in causes if it.what), key=lambda it: (it.role == "echo", it.is_over, it.text)):
        result, facts = read_result(view, Term(each.what)), Facts(view, Term(each.what))
        text = each.text if each.is_over or not result.detail else f"{result.name}: {result.detail}"
        if muter := facts.get(KGL.mutedBy):
            text += f" (muted by {muter})"
        elif each.is_over:
            text += " (over now)"
        elif handler := facts.get(KGL.acknowledgedBy):
            text += f" (acknowledged by {handler})"
        details.append(f"{'Downstream, ' * (each.role == 'echo')}{ref_of(view, each.place)}, {text}")
        is_breaking |= each.role == "root" and result.metric == "schema"
        is_muted |= each.role == "root" and bool(muter)
    table = ref_of(view, table_of(view, next(each.place for each in causes if each.role == "root")))
    if case.ended:
        title = f"{'Muted' if is_muted else 'Cleared'}: {table}"
    else:
        title = f"{'Breaking change in' if is_breaking else 'Failing:'} {table}"
        title += f", which puts {at_risk:,} more at risk" * bool(at_risk)
    return "breaking change" if is_breaking else "finding", title, details, _link("/findings", ref=table)
