"""Sends one route what it is owed, as its reader may see that now, and records what came of it."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from kglake.features.alerts import channels
from kglake.features.alerts.channels import Letter
from kglake.features.alerts.messages import Message, Reader, base_url
from kglake.features.alerts.outbox import Case, Receipt, put_receipt
from kglake.features.alerts.recipients import Audience, Followed, Route, is_known, own_session, reader_session
from kglake.features.alerts.settings import AlertSettings
from kglake.kernel.operation import Session
from kglake.model.health import troubles
from kglake.store.terms import Term
from kglake.wording import count

# More messages than this to one address at once go as a digest.
_ONE_BY_ONE, _IN_A_DIGEST = 3, 1000
# Web servers often refuse a request of over 1 MB, and would refuse the same digest at every try.
_WEBHOOK_BYTES = 500_000
_Worded: TypeAlias = tuple[str, Receipt, Message]


def is_owed(case: Case, route: Route) -> bool:
    """Of a finding, both the beginning and the end are told."""
    told = receipt.told if (receipt := case.receipts.get(route.key)) else ""
    return not told or (told == "open" and case.kind == "finding" and bool(case.ended))


def _parts(worded: list[_Worded], *, is_webhook: bool) -> list[list[_Worded]]:
    """What goes in each letter. A webhook gets every message of a digest in full, and others get only titles."""
    most, room = 1 if len(worded) <= _ONE_BY_ONE else _IN_A_DIGEST, 0
    parts: list[list[_Worded]] = []
    for each in worded:
        size = len(channels.as_json(each[2])) if is_webhook else 0
        if not parts or len(parts[-1]) == most or size > room:
            parts.append([])
            room = _WEBHOOK_BYTES
        parts[-1].append(each)
        room -= size
    return parts


@dataclass
class Parcel:
    """What a route is `owed`, with the names that lead to it. It was told of the `vague` without a cause."""

    route: Route
    owed: list[tuple[Case, set[str]]] = field(default_factory=list)
    vague: list[Case] = field(default_factory=list)

    def _receipt(self, case: Case, names: Collection[str]) -> Receipt:
        known = case.receipts.get(self.route.key) or Receipt(*self.route.key, (), 0)
        return known._replace(names=tuple(sorted(names)), time=time.time(), problem="")

    def _words(self, session: Session, follows: Sequence[Followed]) -> Iterator[tuple[str, Receipt, Message | None]]:
        reader = Reader(session, [case for case, _ in self.owed], [self.route.reader])
        findings = [case for case, _ in self.owed if case.kind == "finding"] if session.account else []
        ended = {each.place for case in findings if case.ended for each in case.causes}
        still_hidden = {place for place, it in troubles(session, ended).items() if it.has_hidden_cause}
        # That something is at risk from what is hidden is told once, so that the hidden causes cannot be counted.
        warned = {each.place for case in self.vague for each in case.causes}
        cleared: set[Term] = set()
        with session.read() as view:
            audience = Audience(session, view, follows)
            for case, names in self.owed:
                causes, receipt = reader.seen(view, case), self._receipt(case, names)
                told = receipt._replace(told="ended" if case.ended else "open", is_vague=False)
                if case.kind == "breach" and session.account:
                    told = told._replace(witnessed=[each.place for each in causes])
                own = [each for each in causes if names & audience.of(case.kind, each)]
                if own:
                    shown = causes if case.kind in ("finding", "review") else own
                    yield case.id, told, reader.message(view, case, shown, [each.place for each in own])
                    continue
                unseen = (it for it in case.causes if case in findings and is_known(view, it.place))
                places = {each.place for each in unseen if names & audience.of(case.kind, each)}
                if not places:
                    yield case.id, told if receipt.told else told._replace(told="withheld"), None
                    continue
                news = places - (still_hidden | cleared if case.ended else warned)
                (cleared if case.ended else warned).update(news)
                yield case.id, told._replace(is_vague=True), reader.vague_message(view, case, news) if news else None

    def deliver(self, session: Session, follows: Sequence[Followed]) -> Iterator[None]:
        """Yields after each letter. One is recorded once it was taken, so a crash in between repeats it."""
        if not (reading := reader_session(session, self.route.reader)):
            return
        words = list(self._words(reading, follows))
        self._record(session, {id: receipt for id, receipt, message in words if not message})
        rest = [(id, receipt, message) for id, receipt, message in words if message]
        for part in _parts(rest, is_webhook=self.route.destination.kind == "webhook"):
            spelled = repr([self.route.key, *((id, receipt.told) for id, receipt, _ in part)])
            letter = Letter(
                hashlib.sha256(spelled.encode()).hexdigest()[:32], [it[2] for it in part], base_url(session)
            )
            channels.send(session.settings.of(AlertSettings), self.route.destination, letter)
            self._record(session, {id: receipt for id, receipt, _ in part})
            yield

    def fail(self, session: Session, problem: str) -> None:
        """Only a new problem is stored, so trying again makes no commit."""
        known = {case.id: it.problem for case, _ in self.owed if (it := case.receipts.get(self.route.key))}
        receipts = {case.id: self._receipt(case, names)._replace(problem=problem) for case, names in self.owed}
        # Note what the reader sees of a breach, so that it can be told even if that is mended before the next try.
        breaches = [case for case, _ in self.owed if case.kind == "breach" and case.id not in known]
        if breaches and (reading := reader_session(session, self.route.reader)) and reading.account:
            reader = Reader(reading, breaches, ())
            with reading.read() as view:
                for case in breaches:
                    places = [each.place for each in reader.seen(view, case)]
                    receipts[case.id] = receipts[case.id]._replace(witnessed=places)
        self._record(session, {id: each for id, each in receipts.items() if known.get(id) != problem}, "held up")

    def _record(self, session: Session, receipts: dict[str, Receipt], what: str = "dealt with") -> None:
        if receipts:
            with own_session(session).edit_whole() as edit:
                for id, receipt in receipts.items():
                    put_receipt(edit.draft, id, receipt)
                edit.commit(f"Note {count(len(receipts), 'alert')} as {what} for one address", observed=True)
            self.owed = [each for each in self.owed if each[0].id not in receipts or receipts[each[0].id].problem]
