"""The graph of measurements: each as W3C DQV for queries, and the recent ones in one text for the next comparison."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import TypeVar

from kglake.features.health.past import Past, Share
from kglake.model.checks import METRIC
from kglake.store.draft import Draft
from kglake.store.literals import normalise
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DQV, KGL, PROV, RDF, Namespace

T = TypeVar("T")

GRAPH = Term("<urn:kglake:measurements>")
_MEASUREMENT = Namespace("urn:kglake:measurement:")


def now() -> float:
    return seconds(datetime.now(UTC))


def seconds(time: datetime) -> float:
    return round(time.timestamp(), 3)


def noon(day: date) -> float:
    return datetime(day.year, day.month, day.day, 12, tzinfo=UTC).timestamp()


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def _parsed(view: View, subject: Term, predicate: Term, parse: Callable[[str], T]) -> list[T]:
    """A revert can put an older text beside the newest. One that a purge has cut into is passed over."""
    found = []
    for text in view.objects(subject, predicate, GRAPH):
        with suppress(ValueError, TypeError):
            found.append(parse(text_of(text)))
    return found


def read_past(view: View, table: Term) -> Past | None:
    found = _parsed(view, table, KGL.recentLoads, Past.parse)
    return max(found, key=Past.last_time) if len(found) > 1 else next(iter(found), None)


def read_shares(view: View, field: Term) -> list[Share]:
    found = _parsed(view, field, KGL.recentNulls, lambda text: [Share(*each) for each in json.loads(text)])
    return max(found, key=lambda shares: shares[-1:], default=[])


def put(draft: Draft, subject: Term, predicate: Term, value: Term | None) -> None:
    if (old := draft.objects(subject, predicate, GRAPH)) != ([value] if value else []):
        draft.remove([(subject, predicate, each, GRAPH) for each in old])
        draft.add([(subject, predicate, value, GRAPH)] if value else [])


def put_past(draft: Draft, table: Term, past: Past) -> None:
    put(draft, table, KGL.recentLoads, literal(past.text()))


def put_shares(draft: Draft, field: Term, shares: list[Share]) -> None:
    put(draft, field, KGL.recentNulls, literal(json.dumps(shares, separators=(",", ":"))))


def measure(draft: Draft, resource: Term, metric: str, time: float, value: float) -> None:
    """The first value for a time stands, so an event that is sent again changes nothing."""
    term = _MEASUREMENT[hashlib.sha256(f"{resource} {metric} {time}".encode()).hexdigest()[:24]]
    if draft.is_unknown(term):
        pairs = [(RDF.type, DQV.QualityMeasurement), (DQV.computedOn, resource), (DQV.isMeasurementOf, METRIC[metric])]
        pairs += [(PROV.generatedAtTime, literal(moment(time))), (DQV.value, literal(value))]
        draft.add_new(normalise([(term, p, o, GRAPH) for p, o in pairs]))


def erase_measurements(draft: Draft, resources: Collection[Term]) -> None:
    if draft.base.has(g=GRAPH):
        measured = [each for resource in resources for each in draft.subjects(DQV.computedOn, resource, GRAPH)]
        draft.remove([quad for each in (*resources, *measured) for quad in draft.match(each, g=GRAPH)])


def move_measurements(draft: Draft, moved: Mapping[Term, Term]) -> None:
    """For tables and fields that turn out to be others. Where both have loads of one kind, those of the other stay."""
    for old, new in moved.items():
        if not (own := draft.match(old, g=GRAPH)):
            continue
        links = draft.match(None, DQV.computedOn, old, GRAPH)
        if (past := read_past(draft, old)) and (kept := read_past(draft, new)):
            kept.loads, kept.arrivals = past.loads | kept.loads, past.arrivals | kept.arrivals
            put_past(draft, new, kept)
        draft.remove([*own, *links])
        draft.add([(s, p, new, g) for s, p, _, g in links])
        draft.add([(new, p, o, g) for _, p, o, g in own if not draft.match(new, p, g=g)])
