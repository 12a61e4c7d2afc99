"""Runs Waitress until a signal comes, and then until the requests under way are answered.

Waitress's own loop ends at once, and with it all sending and receiving.
"""

from __future__ import annotations

import signal
import time
from typing import Any

from waitress import wasyncore

from kglake.kernel.service import Service
from kglake.web.logs import log


class Loop:
    def __init__(self, server: Any, service: Service) -> None:
        self._server, self._service = server, service
        self._signals: list[int] = []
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
        deadline = time.monotonic() + self._service.settings.shutdown_seconds
        self._service.stop_serving()
        self._turn(0)
        wasyncore.dispatcher.close(self._server)  # the listening socket, and not the trigger that wakes the loop
        log("stopping", signal=signal.Signals(self._signals[0]).name)
        self._turn(0)
        while self._close_idle():
            if time.monotonic() >= deadline or len(self._signals) > 1:
                return False
            self._turn(0.02)
        return True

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
