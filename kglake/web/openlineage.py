"""The two routes of OpenLineage's HTTP transport."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from flask import Flask, Response, jsonify, request
from werkzeug.exceptions import UnsupportedMediaType

from kglake.errors import InvalidInputError, KglakeError
from kglake.graph.documents import Document, unpack
from kglake.lineage.openlineage.events import Event, read_event
from kglake.lineage.openlineage.importing import parse, record
from kglake.operation import Session
from kglake.settings import MEGABYTE, Settings
from kglake.web.bodies import check_size


def _body(settings: Settings) -> Any:
    if not request.is_json:
        raise UnsupportedMediaType("The Content-Type must be application/json.")
    check_size(settings, "load_mb")
    document = unpack(Document("The request", request.get_data()), settings, settings.load_mb * MEGABYTE)
    return parse(document.content, "The request")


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


def install(app: Flask, open_session: Callable[[], Session]) -> None:
    @app.post("/api/v1/lineage")
    def receive_event() -> Response:
        session = open_session()
        outcome = record(session, [read_event(_body(session.settings))], "Record an OpenLineage event")
        return jsonify(commit=outcome.commit, warnings=outcome.warnings)

    @app.post("/api/v1/lineage/batch")
    def receive_batch() -> Response:
        session, events, failed = open_session(), {}, dict[int, KglakeError]()
        if not isinstance(given := _body(session.settings), list):
            raise InvalidInputError("A batch must be an array of events.")
        for index, each in enumerate(given):
            try:
                events[index] = read_event(each)
            except InvalidInputError as error:
                failed[index] = error
        failed |= _record_batch(session, events)
        return jsonify(
            status="partial_success" if failed else "success",
            summary={"received": len(given), "successful": len(given) - len(failed), "failed": len(failed)},
            failed_events=[
                {"index": index, "reason": str(error), "retriable": error.status >= 500}
                for index, error in sorted(failed.items())
            ],
        )
