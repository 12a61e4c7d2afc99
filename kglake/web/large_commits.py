"""Has the request that makes a large commit wait for the accounts' views, so that no other request does."""

from __future__ import annotations

from contextlib import ExitStack

from flask import Flask, Response, after_this_request, current_app, g, has_request_context

from kglake.access.ledger import LARGE_BYTES
from kglake.kernel.service import Service
from kglake.store.home import Home
from kglake.store.log import Header
from kglake.store.repository import WATCHERS
from kglake.store.waits import note_long_wait


def install(app: Flask, service: Service) -> None:
    app.extensions[__name__] = service
    if _answer_after_the_views not in WATCHERS:
        WATCHERS.insert(0, _answer_after_the_views)  # the others may add followers

    @app.teardown_request
    def end_earlier_views(_: BaseException | None) -> None:
        """This comes before the answer is sent, whatever has failed."""
        g.pop("earlier_views", ExitStack()).close()


def _answer_after_the_views(home: Home, _: Header, size: int) -> None:
    service: Service | None = current_app.extensions.get(__name__) if has_request_context() else None
    if size <= LARGE_BYTES or not (service and service.is_serving) or not (tenant := service.tenant_at(home)):
        return
    if not (earlier := g.setdefault("earlier_views", ExitStack()).enter_context(tenant.earlier_views())):
        return

    @after_this_request
    def wait(response: Response) -> Response:
        note_long_wait()
        earlier.catch_up(service.stopping)
        return response
