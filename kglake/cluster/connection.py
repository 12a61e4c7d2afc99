"""Connects to a Dask scheduler, checks its workers, and hands them tasks."""

from __future__ import annotations

import logging
import math
import pickle
import pkgutil
import queue
import re
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from kglake import __version__
from kglake.cluster.tasks import INSTALL, pack
from kglake.errors import ConflictError, InvalidInputError, KglakeError, UnavailableError
from kglake.settings import Settings
from kglake.wording import install_advice

T = TypeVar("T")

_ADDRESS = re.compile(r"(?:(?:tcp|tls|wss?)://)?(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})", re.ASCII)
# Tasks for each of the cluster's threads: handed out at once, and finished ahead of the oldest one that is not.
_IN_FLIGHT, _AHEAD = 3, 32
_AGAIN = "Nothing was changed. Run the command again, and it goes on where it stopped."


class Cluster:
    """Dask runs a lost worker's tasks again on another, so each task must be a pure function."""

    def __init__(self, client: Any, address: str, patience: float) -> None:
        self._client, self._address, self._patience = client, address, patience
        self.threads = 1

    def _ask(self, question: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return self._client.sync(question, *arguments, callback_timeout=self._patience, **options)
        except (OSError, CancelledError, RuntimeError):
            raise self._lost() from None

    def _lost(self) -> UnavailableError:
        return UnavailableError(f"The Dask scheduler at {self._address} no longer answers. {_AGAIN}")

    def _await_workers(self) -> None:
        deadline = time.monotonic() + self._patience
        while True:
            if (scheduler := self._client.scheduler) is None:
                raise self._lost()
            if threads := sum(self._ask(scheduler.ncores).values()):
                self.threads = threads
                return
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"The Dask scheduler at {self._address} has no workers. Start some with `dask worker "
                    f"{self._address}`. To wait longer for them, raise KGLAKE_SCHEDULER_SECONDS."
                )
            time.sleep(0.1)

    def check_workers(self) -> None:
        self._await_workers()
        try:
            found = self._client.run(
                pkgutil.resolve_name, "kglake:__version__", on_error="return", callback_timeout=self._patience
            )
        except OSError:
            return  # A worker is busy or hangs. Each task checks the version too.
        for worker, version in sorted(found.items()):
            if isinstance(version, ImportError | AttributeError):
                raise ConflictError(f"The Dask worker {worker} does not have kglake. {INSTALL}")
            if isinstance(version, str) and version != __version__:
                raise ConflictError(f"The Dask worker {worker} has kglake {version}. {INSTALL}")

    def batch_size(self, items: int, most: int) -> int:
        """Small enough to keep every thread busy to the end."""
        return max(1, min(most, math.ceil(items / (4 * self.threads))))

    def map(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> Generator[tuple[int, T], None, None]:
        """The position and the result of each call, as it ends. Closing it cancels the rest."""
        running: dict[int, Any] = {}
        ended: queue.SimpleQueue[int] = queue.SimpleQueue()
        sent = 0
        try:
            while running or sent < len(calls):
                last = min(len(calls), next(iter(running), sent) + _AHEAD * self.threads)
                while sent < last and len(running) < _IN_FLIGHT * self.threads:
                    running[sent] = self._submit(function, calls[sent])
                    running[sent].add_done_callback(lambda _, position=sent: ended.put(position))
                    sent += 1
                try:
                    position = ended.get(timeout=1)
                except queue.Empty:
                    self._await_workers()
                    continue
                result = self._result(running[position])
                running.pop(position).release()
                yield position, result
        finally:
            for future in running.values():
                future.release()

    def _submit(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if self._client.status != "running":
            raise self._lost()
        # Data that is scattered, as Dask's warning advises, would be lost with its worker.
        warnings.filterwarnings("ignore", "Sending large graph", module="distributed")
        return self._client.submit(pickle.loads, pack(function, arguments), pure=False)

    def _result(self, future: Any) -> Any:
        import asyncio

        # Dask's own time-out would cancel a transfer that later calls share, so this waits outside its loop.
        fetch = self._client.gather(future, asynchronous=True)
        fetched = asyncio.run_coroutine_threadsafe(fetch, self._client.loop.asyncio_loop)
        while not wait([fetched], timeout=min(1, self._patience)).done:
            self._await_workers()  # Its worker was lost with the result, or is slow to send it.
        try:
            packed = fetched.result()
        except Exception as error:
            raise (self._explained(error) if future.status == "error" else self._lost()) from None
        return pickle.loads(packed)

    def _explained(self, error: BaseException) -> KglakeError:
        if isinstance(error, KglakeError):
            return error
        if isinstance(error, ImportError):
            return ConflictError(f"A Dask worker lacks a library: {error}. {INSTALL}")
        if isinstance(error, import_module("distributed").KilledWorker):
            return UnavailableError(
                f"Several Dask workers died on the same task. They may need more memory: see their logs. {_AGAIN}"
            )
        return UnavailableError(f"A task failed on a Dask worker, with {error!r:.300}. See its log. {_AGAIN}")


def _client(address: str, patience: float) -> Any:
    import asyncio

    distributed = import_module("distributed")

    async def greet() -> None:
        security = distributed.Security().get_connection_args("client")
        (await asyncio.wait_for(distributed.comm.connect(address, patience, **security), patience + 0.5)).abort()

    # Dask's own time-out spares its handshake, which a server of another kind never answers.
    with ThreadPoolExecutor(1) as thread:  # since this one may have an event loop
        thread.submit(asyncio.run, greet()).result()
    return distributed.Client(address, timeout=patience, set_as_default=False, name="kglake")


@contextmanager
def connected(address: str | None, settings: Settings) -> Iterator[Cluster | None]:
    """The cluster at `address`, else at that of the settings, else None."""
    if not (address := settings.scheduler if address is None else address):
        yield None
        return
    if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match[1]) < 65_536:
        raise InvalidInputError(f"{address[:100]!r} is not a Dask scheduler's address, such as tcp://10.0.0.5:8786.")
    if not find_spec("distributed"):
        raise InvalidInputError(f"A scheduler needs an extra. {install_advice('dask')}")
    # It logs tracebacks of the failures that are raised here as plain errors.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = _client(address, settings.scheduler_seconds)
    except Exception as error:  # those of sockets, of TLS, and of a peer that is no scheduler
        reason = str(error.__cause__ or error).rpartition(": ")[2][:200].rstrip(".") or "no answer"
        raise UnavailableError(
            f"Cannot reach a Dask scheduler at {address}: {reason}. Check the address, and that it is running."
        ) from None
    try:
        cluster = Cluster(client, address, settings.scheduler_seconds)
        cluster.check_workers()
        yield cluster
    finally:
        with suppress(OSError, CancelledError):
            client.close(timeout=settings.scheduler_seconds)
