"""Logs each request and each commit, and counts them for `/metrics`."""

from __future__ import annotations

import logging
import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPMethod
from typing import Any

from flask import Flask, Response, request
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from werkzeug.exceptions import HTTPException

from kglake import __version__
from kglake.access.registry import DEFAULT_TENANT
from kglake.errors import KglakeError
from kglake.kernel.operation import Session
from kglake.kernel.service import Service
from kglake.store.home import Home
from kglake.store.log import Header
from kglake.store.room import room_in
from kglake.web.logs import log, request_id

_NOTES, ID_HEADER = "kglake.notes", "X-Request-Id"
_GIVEN_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_NO_ROUTE = "unmatched"
# They come often and say nothing, so only their failures are logged.
_ROUTINE = ("/health", "/metrics", "/static/<path:filename>")
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120)


@dataclass
class Notes:
    """What is known of one request. `route` is a template, and never the path that was asked for."""

    method: str
    client: str | None
    id: str
    started: float = field(default_factory=time.perf_counter)
    route: str = _NO_ROUTE
    status: int = 500
    account: str | None = None
    tenant: str | None = None
    error: str | None = None
    detail: str | None = None


def id_from(header: str) -> str:
    return header if _GIVEN_ID.fullmatch(header) else secrets.token_hex(8)


def notes() -> Notes:
    found: Notes = request.environ[_NOTES]
    return found


def note_caller(session: Session) -> None:
    notes().account, notes().tenant = session.user.name if session.user else None, session.tenant.name


class Monitor:
    def __init__(self, app: Flask, service: Service) -> None:
        """It comes before all else that is installed in the application."""
        self._app, self._home, self._metrics = app, service.home, Metrics(service)
        self._service, self._inner = service, app.wsgi_app
        app.wsgi_app = self._answer  # type: ignore[method-assign]

        @app.before_request
        def note_route() -> None:
            notes().route = request.url_rule.rule if request.url_rule else _NO_ROUTE

    def scrape(self) -> Response:
        return Response(generate_latest(self._metrics.registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)

    def _answer(self, environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterator[bytes]:
        """A request ends with the last of its body, since a download does its work while it is sent."""
        environ[_NOTES] = noted = Notes(
            environ["REQUEST_METHOD"], environ.get("REMOTE_ADDR"), id_from(environ.get("HTTP_X_REQUEST_ID", ""))
        )

        def start(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
            noted.status = int(status[:3])
            return start_response(status, [*headers, (ID_HEADER, noted.id)], *failure)

        request_id.set(noted.id)
        self._metrics.in_flight.inc()
        self._service.last_request = time.monotonic()
        try:
            body: Iterable[bytes] = self._inner(environ, start)
            try:
                for chunk in body:  # noqa: UP028  (`yield from` would close it a second time)
                    yield chunk
            finally:
                getattr(body, "close", lambda: None)()
        except BaseException as error:
            noted.error = "disconnected" if isinstance(error, GeneratorExit) else "cut-off"
            raise
        finally:
            self._metrics.in_flight.dec()
            self._service.last_request = time.monotonic()
            self._record(noted)
            request_id.set(None)

    def refused(self, noted: Notes, path: str, error: KglakeError | None) -> None:
        """For a request that was answered before the application saw it."""
        noted.error = error.code if error else "bad-request"
        noted.detail = str(error) if error and noted.status >= 500 else None
        try:
            noted.route = self._app.url_map.bind("").match(path, noted.method, return_rule=True)[0].rule
        except HTTPException:
            noted.route = _NO_ROUTE
        self._record(noted)

    def _record(self, noted: Notes) -> None:
        seconds = time.perf_counter() - noted.started
        method = noted.method if noted.method in HTTPMethod.__members__ else "other"
        self._metrics.requests.labels(method, noted.route, noted.status).inc()
        self._metrics.durations.labels(noted.route).observe(seconds)
        if noted.route not in _ROUTINE or noted.status >= 400:
            log(
                "request",
                logging.ERROR if noted.status >= 500 else logging.INFO,
                request=noted.id,
                method=method,
                route=noted.route,
                status=noted.status,
                duration_ms=round(seconds * 1000, 1),
                **{name: getattr(noted, name) for name in ("account", "tenant", "client", "error", "detail")},
            )

    def committed(self, home: Home, header: Header, size: int) -> None:
        """Its message is left out: it holds names and values, and a purge cannot reach a log."""
        self._metrics.commits.inc()
        tenant = {self._home.path: DEFAULT_TENANT, self._home.accounts: None}.get(home.path, home.path.name)
        log("commit", commit=header.id, actor=header.actor, tenant=tenant, bytes=size)


class Metrics(Collector):
    """No label holds a name that a user chose, so their number is bounded."""

    def __init__(self, service: Service) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._service = service
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "kglake_requests", "Requests answered", ("method", "route", "status"), registry=registry
        )
        self.durations = Histogram(
            "kglake_request_duration_seconds", "Time to answer", ("route",), buckets=_SECONDS, registry=registry
        )
        self.in_flight = Gauge("kglake_requests_in_flight", "Requests being answered", registry=registry)
        self.commits = Counter("kglake_commits", "Commits made", registry=registry)
        Gauge("kglake_build_info", "The release", ("version",), registry=registry).labels(__version__).set(1)
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        service, log_bytes = self._service, 0
        tenants, (busy, idle) = service.tenants(), service.workers.census()
        workers = GaugeMetricFamily("kglake_workers", "Query workers", labels=("state",))
        workers.add_metric(("busy",), len(busy))
        workers.add_metric(("idle",), len(idle))
        yield workers
        for tenant in tenants:
            with suppress(OSError):
                log_bytes += tenant.home.log.stat().st_size
        for name, meaning, value in (
            ("workers_resident_memory_bytes", "Memory of the query workers", sum(it.memory() for it in busy + idle)),
            ("views", "Accounts whose view is ready", sum(tenant.view_count for tenant in tenants)),
            ("commit_log_bytes", "Size of the tenants' commit logs", log_bytes),
            ("disk_room_bytes", "What may still be written to the home's disk", max(room_in(service.home.path), 0)),
        ):
            yield GaugeMetricFamily(f"kglake_{name}", meaning, value)
