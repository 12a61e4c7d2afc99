"""Serves a home with Waitress until the process is told to stop."""

from __future__ import annotations

import ipaddress
import logging
import math
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from flask import Flask
from waitress import create_server, wasyncore

from kglake import __version__
from kglake.access.registry import DEFAULT_TENANT
from kglake.errors import InvalidInputError, NotFoundError, RefusedError, UnavailableError
from kglake.kernel.operation import Session
from kglake.kernel.service import Service
from kglake.settings import MEGABYTE, Settings
from kglake.sources import schemes
from kglake.sources.files import locations
from kglake.store.repository import WATCHERS
from kglake.web import hooks, intake, logs, threads
from kglake.web.app import create_app
from kglake.web.origins import is_loopback

# Waitress's 100 are used up by a few browsers, or by a proxy's idle connections.
_CONNECTIONS = 1000
# What a response may be ahead of its client. Waitress's 16 MB would be 3 GB for 200 slow downloads.
_UNSENT_BYTES = 1 << 18
# Beside a thread that computes, a request waits this long for the interpreter after each of its calls to the system or
# to Oxigraph. Python's default is 5 ms.
_SWITCH_SECONDS = 0.0005
# With the default `shutdown_seconds`, this stays within the 30 s that docs/reference/deployment.md has systemd allow.
_LAST_WORK_SECONDS = 8


def serve(
    home: Path,
    *,
    host: str,
    port: int,
    actor: str,
    settings: Settings,
    cors: Sequence[str],
    readable: Sequence[str],
    proxy: str | None,
    log_format: logs.LogFormat,
    on_ready: Callable[[str], None],
) -> None:
    urls = [schemes.locate(each) for each in readable]
    folders = [locations.local_path(url) for url in urls if url.startswith("file:")]
    for folder in folders:
        if not folder.exists():
            raise NotFoundError(f"There is no folder {folder} to allow.")
    with suppress(ValueError, OSError):  # each tenant and view is a store with many open files
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    host = "127.0.0.1" if host.lower() == "localhost" else host.strip("[]")
    service = Service(
        home,
        settings,
        tuple(folder.resolve() for folder in folders),
        tuple(url for url in urls if not url.startswith("file:")),
    )
    app, monitor = create_app(service, actor, cors)
    trust = _trust(proxy)
    WATCHERS.append(monitor.committed)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        if (proxy or not is_loopback(host)) and service.roll() is None:
            limit = "takes no proxy" if proxy else f"binds loopback only, and not {host}"
            raise RefusedError(
                f"A server without accounts needs no token, so it {limit}. Turn them on with `kglake accounts enable`."
            )
        with service.tenant(DEFAULT_TENANT).lease.hold():
            server = _listen(app, host, port, settings, trust)
            intake.install(server, service, monitor)
            threads.install(server)
            reached = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
            url = f"http://{f'[{reached}]' if ':' in reached else reached}:{server.effective_port}"
            with service.serve(url), ExitStack() as stack:
                for work in hooks.WHILE_SERVING:
                    stack.enter_context(work(service, actor))
                for tenant in service.tenants():
                    with Session(actor, service, tenant).read() as store:
                        store.warm(anyway=True)
                loop = _Loop(server, service)
                if log_format == "json":
                    logs.log("started", url=url, home=str(service.home.path), version=__version__)
                else:
                    on_ready(url)
                if not loop.run():
                    _abandon(service, stack)
        server.task_dispatcher.shutdown()
    except KeyboardInterrupt:
        pass  # before it was ready
    finally:
        service.close()
    logs.log("stopped")


def _trust(proxy: str | None) -> dict[str, Any]:
    """Waitress removes the X-Forwarded headers of any other peer."""
    if proxy is None:
        return {}
    try:
        peer = proxy if proxy == "*" else str(ipaddress.ip_address(proxy.strip("[]")))
    except ValueError:
        raise InvalidInputError(f"--proxy takes an IP address, such as 127.0.0.1, or *, and not {proxy!r}.") from None
    return {"trusted_proxy": peer, "trusted_proxy_headers": "x-forwarded-for x-forwarded-host x-forwarded-proto"}


def _listen(app: Flask, host: str, port: int, settings: Settings, trust: dict[str, Any]) -> Any:
    try:
        server = create_server(
            app,
            host=host,
            port=port,
            threads=settings.query_workers + 20,
            connection_limit=_CONNECTIONS,
            ident="kglake",
            recv_bytes=1 << 18,
            outbuf_overflow=32 * MEGABYTE,
            outbuf_high_watermark=_UNSENT_BYTES,
            channel_timeout=math.ceil(settings.idle_seconds),
            **trust,
        )
    except OSError as error:
        raise UnavailableError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None
    except ValueError:
        raise InvalidInputError(f"Cannot listen on {host}.") from None
    if not hasattr(server, "effective_port"):
        server.close()
        raise InvalidInputError(f"{host} has several addresses. Give one of them as --host.")
    return server


def _abandon(service: Service, features: ExitStack) -> None:
    """A thread cannot be stopped, so the process ends under it. As after a crash, each commit is whole or absent.

    The features get only a moment to finish, since their threads may be waiting behind one of those requests.
    """
    (ending := threading.Thread(target=features.close, daemon=True)).start()
    ending.join(_LAST_WORK_SECONDS)
    service.home.key.unlink(missing_ok=True)
    service.workers.close()
    for worker in service.workers.census()[0]:
        worker.interrupt()
    logs.log("stopped", logging.WARNING, detail="Requests that were still under way were cut off.")
    os._exit(0)


class _Loop:
    """Runs Waitress until a signal comes, and then until the requests under way are answered.

    Waitress's own loop ends at once, and with it all sending and receiving.
    """

    def __init__(self, server: Any, service: Service) -> None:
        self._server, self._service = server, service
        self._signals: list[int] = []
        self._next_look = 0.0
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._note)

    def _note(self, number: int, _: object) -> None:
        self._signals.append(number)
        if not self._server.trigger._closed:
            self._server.pull_trigger()

    def _turn(self, seconds: float) -> None:
        wasyncore.loop(seconds, use_poll=True, map=self._server._map, count=1)

    def run(self) -> bool:
        """False if requests were still under way after `shutdown_seconds`, or at a second signal."""
        while not self._signals:
            self._turn(1)
            self._close_stalled()
        deadline = time.monotonic() + self._service.settings.shutdown_seconds
        self._service.stop_serving()
        self._turn(0)
        wasyncore.dispatcher.close(self._server)  # the listening socket, and not the trigger that wakes the loop
        logs.log("stopping", signal=signal.Signals(self._signals[0]).name)
        self._turn(0)
        while self._close_idle():
            if time.monotonic() >= deadline or len(self._signals) > 1:
                return False
            self._turn(0.02)
        return True

    def _close_stalled(self) -> None:
        """Waitress would wait for ever for a client that has stopped reading, and keep its thread and its file."""
        if (now := time.time()) >= self._next_look:
            self._next_look, cutoff = now + 1, now - self._service.settings.idle_seconds
            for channel in list(self._server.active_channels.values()):
                with channel.outbuf_lock:
                    if channel.total_outbufs_len and channel.last_activity < cutoff:
                        channel.handle_write()  # a socket that has only a little room is not reported as writable
                    if channel.total_outbufs_len and channel.last_activity < cutoff:
                        channel.handle_close()

    def _close_idle(self) -> bool:
        """Says whether anything is left to do. A request may go on though its client has gone."""
        for channel in list(self._server.active_channels.values()):
            with channel.requests_lock:
                for request in channel.requests:
                    request.headers["CONNECTION"] = "close"
                if not (channel.requests or channel.request or channel.total_outbufs_len):
                    channel.handle_close()
        tasks = self._server.task_dispatcher
        return bool(self._server.active_channels or tasks.queue or tasks.active_count)
