"""Keeps the latest version of each facet on what it is about, so that an event that comes late changes nothing."""

from __future__ import annotations

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from kglake.kernel.operation import Edit
from kglake.store.terms import DEFAULT_GRAPH, Term, literal, text_of
from kglake.store.vocabulary import KGL, Namespace

# Not kgl: terms, which describe what scans found. These are annotations, and need the right to write their subject.
OL = Namespace("urn:kglake:openlineage:")
_CLOCK_SKEW = timedelta(minutes=5)


class Note(NamedTuple):
    """Of two with one name, the greater `order` holds, and then the greater content. `plan` is the one that it gave."""

    order: str
    content: Any
    plan: Term | None = None

    @property
    def rank(self) -> tuple[str, str]:
        return self.order, json.dumps(self.content, sort_keys=True)


class Notes:
    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._read: dict[Term, dict[str, Note]] = {}

    def of(self, subject: Term) -> dict[str, Note]:
        if subject not in self._read:
            notes = self._read[subject] = {}
            for text in sorted(self._edit.draft.objects(subject, OL.note)):
                with suppress(ValueError, TypeError):
                    name, order, content, plan = json.loads(text_of(text))
                    notes[name] = Note(order, content, plan)
        return self._read[subject]

    def is_newer(self, subject: Term, name: str, note: Note) -> bool:
        held = self.of(subject).get(name)
        if held and held.plan and note.rank == held.rank:  # sent again, it brings back what `forget` took
            return self._edit.draft.has(held.plan, KGL.lostEnds)
        return not held or note.rank > held.rank or _is_misdated(held, note)

    def put(self, subject: Term, name: str, note: Note | None) -> None:
        """None takes it away."""
        held = self.of(subject).pop(name, None)
        if held != note:
            self._edit.claims.remove([(subject, OL.note, _text(name, held), DEFAULT_GRAPH)] if held else [], veto=False)
            self._edit.claims.add([(subject, OL.note, _text(name, note), DEFAULT_GRAPH)] if note else [])
        if note:
            self._read[subject][name] = note

    def offer(self, subject: Term, name: str, note: Note) -> bool:
        """Keep it if it is the latest, and say whether it is."""
        if is_newer := self.is_newer(subject, name, note):
            self.put(subject, name, note)
        return is_newer

    def forget(self, subject: Term) -> None:
        self._edit.claims.remove(self._edit.draft.match(subject, OL.note), veto=False)
        self._read.pop(subject, None)


def _is_misdated(held: Note, note: Note) -> bool:
    """Whether `held` is dated in the future. It then gives way to the next of its kind, and does not block them all."""
    (kind, _, time), (new_kind, _, new_time) = held.order.rpartition(" "), note.order.rpartition(" ")
    return kind == new_kind and new_time not in ("", time) and time > (datetime.now(UTC) + _CLOCK_SKEW).isoformat()


def _text(name: str, note: Note) -> Term:
    return literal(json.dumps([name, *note], sort_keys=True, separators=(",", ":"), ensure_ascii=False))
