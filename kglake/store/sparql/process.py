"""One worker, seen from outside: starts it, watches its time and memory, and kills it."""

from __future__ import annotations

import logging
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import kglake
from kglake.errors import KglakeError, LimitError, UnavailableError
from kglake.settings import MEGABYTE, Settings
from kglake.store.log import START, Position
from kglake.store.patch import Patch
from kglake.store.scratch import Workplace, remove_folder
from kglake.store.sparql.messages import FAULT, Arrived, Query, Request, Update, receive, send, time_for
from kglake.store.sparql.unions import ADVICE, joins_a_union
from kglake.store.states import Destination, States
from kglake.traces import START as TRACE_START

_WATCH_SECONDS = 0.02
_ADVISED_CHARACTERS = 100_000


class WorkerProcess:
    def __init__(self, states: States, settings: Settings, *, empty: bool) -> None:
        """It starts from a checkpoint of the present, or if `empty` from before the first commit."""
        self._settings = settings
        self._deadline: float | None = None
        self._seconds: float | None = None
        self._detour: Patch | None = None
        self.layer: Patch | None = None
        self._sparql = ""
        self.is_busy = False
        self.is_bloated = False
        self._scratch = Workplace(states.home, "workers")
        self.folder = self._scratch.path
        paths = [str(Path(kglake.__file__).parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        # What its libraries print can quote a query, and would break a log of JSON.
        with (self.folder / "stderr").open("wb") as remarks:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "kglake.store.sparql.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=remarks,
                bufsize=0,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
                start_new_session=True,  # Ctrl-C is for the parent
            )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._replies, selectors.EVENT_READ)
        try:
            with states.read() as store:
                if not empty:
                    store.checkpoint(self.folder / "store")
                self.patch_log, end = states.patch_log()
                self.position = Position(end.epoch, START) if empty else end
            send(self._requests, (self.folder, self.patch_log, self.position.offset, settings))
        except BaseException:
            self.kill()
            raise

    def is_usable(self) -> bool:
        return self._process.poll() is None and self._scratch.is_usable() and self.patch_log.exists()

    def ask(self, request: Request, destination: Destination, newest: int) -> None:
        """Have the worker go to a state, and start on the request. Its time counts from there.

        `newest` is the end of its patch log.
        """
        self.is_busy, self._seconds = True, time_for(request, self._settings)
        self._sparql = request.sparql.text[:_ADVISED_CHARACTERS] if isinstance(request, Query | Update) else ""
        move = destination.offset, destination.layer, destination.detour
        self._start_clock(is_there := move == (self.position.offset, self.layer, self._detour))
        self.position = Position(self.position.epoch, destination.offset)
        self.layer, self._detour = destination.layer, destination.detour
        with suppress(BrokenPipeError):  # `poll` reports it
            send(self._requests, (None if is_there else move, newest, request))

    def answer(self, find: Callable[[], object]) -> None:
        """Reply to the worker's question. Its clock stands meanwhile."""
        began, reply = time.monotonic(), find()
        self._deadline = self._deadline and self._deadline + time.monotonic() - began
        with suppress(BrokenPipeError):  # `poll` reports it
            send(self._requests, reply)

    def _start_clock(self, has_arrived: bool) -> None:
        self._deadline = time.monotonic() + self._seconds if has_arrived and self._seconds else None

    def poll(self) -> Any:
        """The worker's next message, or None if it has none yet. Raises when a limit is passed."""
        if self._selector.select(_WATCH_SECONDS):
            try:
                message = receive(self._replies)
            except EOFError:
                raise self._cause_of_death() from None
            if isinstance(message, Arrived):
                self._start_clock(True)
                return None
            if isinstance(message, KglakeError):
                self.is_busy = False
                raise message
            return message
        used = self.memory() / MEGABYTE
        self.is_bloated = used > self._settings.query_memory_mb / 2
        if self._deadline and time.monotonic() > self._deadline:
            raise self._too_slow()
        if self._deadline and used > self._settings.query_memory_mb:
            raise self._settings.passed("query_memory_mb", "The query was stopped at {} MB of memory. Narrow it")
        return None

    def _too_slow(self) -> LimitError:
        advice = ADVICE if joins_a_union(self._sparql) else "Narrow it"
        return self._settings.passed("query_seconds", f"The query was stopped at the time limit of {{}} s. {advice}")

    def memory(self) -> int:
        import psutil

        try:
            return int(psutil.Process(self._process.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def _cause_of_death(self) -> KglakeError:
        status = self._process.wait()
        if status == -signal.SIGALRM:
            return self._too_slow()
        if status in (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS):
            return LimitError("The query is too deeply nested or too long to evaluate. Split it into smaller ones.")
        if status == 1:
            self._log_fault()
        return UnavailableError(f"The query's worker ended unexpectedly (status {status}). Try again.")

    def _log_fault(self) -> None:
        """Its own account of it, or else Python's of why it could not start."""
        with suppress(OSError):
            said = (self.folder / "stderr").read_text(errors="replace")
            _, found, trace = said.rpartition(FAULT + "\n")
            if trace := trace if found else "".join(said.partition(TRACE_START)[1:]):
                logging.getLogger(__name__).error("%s", trace.rstrip(), extra={"worker_trace": trace.splitlines()})

    def interrupt(self) -> None:
        """End the process, from another thread than the one that it works for."""
        self._process.kill()
        self._process.wait()
        remove_folder(self.folder)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._selector.close()
        self._requests.close()
        self._replies.close()
        self._scratch.remove()
