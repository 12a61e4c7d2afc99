"""Gives each request a ticket, so that it stores nothing and ends its query once its caller has cancelled or gone."""

from __future__ import annotations

from contextlib import ExitStack

from flask import Flask, Response, g, request

from kglake.kernel.transport.cancellation import STORED_HEADER, TICKET_HEADER, TICKETS
from kglake.store.tickets import Ticket, current_ticket, under

# A browser drops a request whenever its user clicks on, and OpenLineage's clients after five seconds. Neither means
# that the write is unwanted.
_OPENLINEAGE = ("/api/v1/lineage", "/api/v1/lineage/batch")


def install(app: Flask) -> None:
    TICKETS.open()

    @app.before_request
    def issue_ticket() -> None:
        if request.method in ("GET", "HEAD") or not request.blueprint:
            is_gone = request.environ.get("waitress.client_disconnected", bool)
            is_abandoned = bool if request.path.rstrip("/") in _OPENLINEAGE else is_gone
            name = request.headers.get(TICKET_HEADER)
            g.under_ticket = ExitStack()
            g.under_ticket.enter_context(under(TICKETS.issue(name, is_abandoned) if name else Ticket(is_abandoned)))

    @app.after_request
    def tell_what_was_stored(response: Response) -> Response:
        if TICKET_HEADER in request.headers and (fate := current_ticket().fate).state != "cancelled":
            response.headers[STORED_HEADER] = ",".join(fate.commits[-100:])
        return response

    @app.teardown_request
    def end_ticket(_: BaseException | None) -> None:
        g.pop("under_ticket", ExitStack()).close()
