"""The two routes of OpenLineage's HTTP transport."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from flask import request
from werkzeug.exceptions import UnsupportedMediaType

from kglake.errors import InvalidInputError, KglakeError
from kglake.features.lineage.openlineage.events import Event, read_event
from kglake.features.lineage.openlineage.imports import record
from kglake.kernel.operation import Session
from kglake.model.json_events import parse, parse_items, unpacked
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document
from kglake.web.bodies import check_size
from kglake.web.hooks import RECEIVERS, SCOPES


@dataclass(frozen=True)
class EventReceipt:
    """`commit` is None if the event changed nothing."""

    commit: str | None
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class BatchSummary:
    received: int
    successful: int
    failed: int


@dataclass(frozen=True)
class FailedEvent:
    """`index` counts from 0."""

    index: int
    reason: str
    retriable: bool


@dataclass(frozen=True)
class BatchReceipt:
    status: Literal["success", "partial_success"]
    summary: BatchSummary
    failed_events: tuple[FailedEvent, ...]


def _body(settings: Settings) -> bytes:
    if not request.is_json:
        raise UnsupportedMediaType("The Content-Type must be application/json.")
    check_size(settings, "load_mb")
    document = unpacked(Document("The request", request.get_data()), settings, settings.load_mb * MEGABYTE)
    return document.content


def _record_batch(session: Session, events: dict[int, Event]) -> dict[int, KglakeError]:
    """As one commit, unless some are refused. Gives those."""
    try:
        record(session, list(events.values()), f"Record OpenLineage events: {len(events):,}")
    except KglakeError as error:
        if error.status >= 500 or len(events) < 2:
            return dict.fromkeys(events, error)
        items = list(events.items())
        half = len(items) // 2
        return _record_batch(session, dict(items[:half])) | _record_batch(session, dict(items[half:]))
    return {}


def receive_event(session: Session) -> EventReceipt:
    """Record one OpenLineage run, job or dataset event. The body may be compressed with gzip."""
    outcome = record(
        session, [read_event(parse(_body(session.settings), "The request"))], "Record an OpenLineage event"
    )
    return EventReceipt(outcome.commit, outcome.warnings)


def receive_batch(session: Session) -> BatchReceipt:
    """Record an array of OpenLineage events. Those that are malformed or refused are listed, and the others stored."""
    events, failed = {}, dict[int, KglakeError]()
    if not isinstance(given := parse_items(_body(session.settings), "The request"), list):
        raise InvalidInputError("A batch must be an array of events.")
    for index, each in enumerate(given):
        try:
            if isinstance(each, InvalidInputError):
                raise each
            events[index] = read_event(each)
        except InvalidInputError as error:
            failed[index] = error
    failed |= _record_batch(session, events)
    return BatchReceipt(
        "partial_success" if failed else "success",
        BatchSummary(len(given), len(given) - len(failed), len(failed)),
        tuple(FailedEvent(index, str(error), error.status >= 500) for index, error in sorted(failed.items())),
    )


RECEIVERS["/api/v1/lineage"] = receive_event, Event, EventReceipt
RECEIVERS["/api/v1/lineage/batch"] = receive_batch, list[Event], BatchReceipt
SCOPES["/api/v1/lineage"] = SCOPES["/api/v1/lineage/batch"] = {"lineage"}
