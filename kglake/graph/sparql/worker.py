"""The worker process: owns a checkpoint of the store, follows the commit log and answers one request at a time."""

from __future__ import annotations

import resource
import signal
from contextlib import suppress
from pathlib import Path
from typing import IO

from kglake.errors import InvalidInputError, KglakeError, StorageError
from kglake.graph.log import Log
from kglake.graph.patch import Patch
from kglake.graph.sparql.evaluation import Output, answer, dump
from kglake.graph.sparql.messages import Dump, Query, Update, receive, send
from kglake.graph.sparql.update import derive
from kglake.graph.store import Store
from kglake.graph.vocabulary import STATE_GRAPH
from kglake.settings import Settings


def _handle(store: Store, request: Query | Update | Dump, settings: Settings, spool: Path, pipe: IO[bytes]) -> object:
    try:
        if isinstance(request, Update):
            return derive(store, request, settings)
        output = Output(spool, lambda started: send(pipe, started), None if isinstance(request, Dump) else settings)
        if isinstance(request, Dump):
            dump(store, request, output)
        else:
            answer(store, request, settings, output)
        return output.finish()
    except KglakeError as error:
        return error
    except (RuntimeError, ValueError, SyntaxError) as error:
        return InvalidInputError(f"The request cannot be evaluated: {str(error)[:300]}.")
    except OSError as error:
        return StorageError(f"The request failed: {error}.")


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with open(0, "rb", buffering=0) as requests, open(1, "wb", buffering=0) as replies:
        folder, log_path, offset, settings = receive(requests)
        store, log = Store(folder / "store"), Log(log_path)
        store.apply(Patch.of(store.match(g=STATE_GRAPH), []))
        while True:
            head, request = receive(requests)
            if head > offset:
                for record in log.records(offset, head):
                    store.apply(record.patch())
                offset = head
            # The pool stops a long query. If the pool was killed, the alarm does.
            signal.alarm(0 if isinstance(request, Dump) else int(settings.query_seconds) + 5)
            reply = _handle(store, request, settings, folder / "result", replies)
            signal.alarm(0)
            send(replies, reply)


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        main()
