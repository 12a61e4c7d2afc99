"""The worker process: owns a checkpoint of the store, follows the commit log and answers one request at a time.

A store cannot be opened twice, and a new checkpoint for each query would be slow.
"""

from __future__ import annotations

import resource
import signal
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from kglake.errors import InvalidInputError, KglakeError, StorageError, UnavailableError
from kglake.settings import Settings
from kglake.store.builtin import ontology
from kglake.store.log import Log, Record
from kglake.store.patch import Patch
from kglake.store.public_iris import PublicIris
from kglake.store.sparql.cell_values import cell_removal
from kglake.store.sparql.evaluation import Output, answer, dump
from kglake.store.sparql.matches import Matches
from kglake.store.sparql.messages import (
    FAULT,
    Arrived,
    Call,
    Dump,
    Query,
    Request,
    Returned,
    Update,
    receive,
    send,
    time_for,
)
from kglake.store.sparql.update import derive
from kglake.store.store import Copy, Store
from kglake.store.vocabulary import ONTOLOGY_GRAPH, SAMPLES_GRAPH, STATE_GRAPH
from kglake.traces import trace_of


def _handle(
    store: Store, request: Request, settings: Settings, spool: Path, pipe: IO[bytes], matches: Matches
) -> object:
    try:
        if isinstance(request, Update):
            return Returned(derive(store, request, settings, matches))
        if isinstance(request, Call):
            return Returned(request.function(store, *request.arguments))
        output = Output(spool, lambda started: send(pipe, started), None if isinstance(request, Dump) else settings)
        if isinstance(request, Dump):
            dump(store, request, output)
        else:
            answer(store, request, settings, output, matches)
        return output.finish()
    except KglakeError as error:
        return error
    except (RuntimeError, ValueError, SyntaxError) as error:
        return InvalidInputError(f"The request cannot be evaluated: {str(error)[:300]}.")
    except OSError as error:
        return StorageError(f"The request failed: {error}.")


def _travel(store: Store, log: Log, offset: int, target: int) -> None:
    """Each patch is a net difference, so its inverse gives the state before it, inferences and all."""
    if target > offset:
        for record in log.records(offset, target):
            store.apply(record.patch().split(SAMPLES_GRAPH)[1])
    else:
        for record in reversed(list(log.records(target, offset))):
            store.apply(record.patch().split(SAMPLES_GRAPH)[1].inverse())


def _change_layer(store: Store, records: Iterable[Record], old: Patch | None, new: Patch | None) -> None:
    """The records are of the view under the layers. As one patch, a layer that stays costs no writes."""
    steps = [old and old.inverse(), *(record.patch() for record in records), new]
    store.apply(Patch.across(filter(None, steps)))


def _follow_samples(store: Store, log: Log, offset: int, newest: int) -> int:
    """Samples have no past, or an earlier state would show those of a field that has since been found sensitive."""
    for record in log.records(offset, newest) if newest > offset else ():
        store.apply(record.patch().split(SAMPLES_GRAPH)[0])
    return max(offset, newest)


class _WithoutPandas:
    """pyarrow imports pandas wherever that is installed, which takes 50 MB and is of no use here."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("A worker does without pandas.", name=name)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.meta_path.insert(0, _WithoutPandas())
    with open(0, "rb", buffering=0) as requests, open(1, "wb", buffering=0) as replies:
        folder, log_path, offset, settings = receive(requests)
        try:
            store, log = Copy(folder / "store"), Log(log_path)
        except (OSError, RuntimeError):  # as when a purge removes the files
            send(replies, UnavailableError("A query worker could not open its copy of the catalog. Try again."))
            return
        store.apply(Patch.of(store.match(g=STATE_GRAPH), [] if store.has(g=ONTOLOGY_GRAPH) else ontology()))
        store.iris = PublicIris.of(settings)
        sampled = offset
        detour: Patch | None = None  # it stays until the next move, since a page asks about one state several times
        layer: Patch | None = None
        withheld: Patch | None = None  # it stays too, while an assistant asks about one state
        is_shared = False  # whether the last request came with another layer than the one before it
        while True:
            last = layer
            if layer and is_shared and not (detour or withheld):
                store.apply(layer.inverse())  # now, so that the next account does not wait for it
                layer = None
            move, newest, request = receive(requests)
            if not move and layer is not last:
                move = offset, last, None
            is_shared = bool(move) and move[1] != last
            is_for_assistant = isinstance(request, Query) and not request.sees_cells
            if withheld is not None and (move or not is_for_assistant):
                store.apply(withheld.inverse())
                withheld = None
            if move:
                if detour:
                    store.apply(detour.inverse())
                (target, layer, detour), earlier = move, layer
                if layer or earlier:
                    _change_layer(store, log.records(offset, target), earlier, layer)
                    sampled = target
                else:
                    _travel(store, log, offset, target)
                offset = target
                if detour:
                    store.apply(detour := detour.split(SAMPLES_GRAPH)[1])
            sampled = _follow_samples(store, log, sampled, newest)
            if move:
                send(replies, Arrived())
            # The pool stops a long query. If the pool was killed, the alarm does.
            seconds = time_for(request, settings)
            signal.alarm(int(seconds) + 5 if seconds else 0)
            if is_for_assistant and withheld is None:
                store.apply(withheld := cell_removal(store))
            reply = _handle(store, request, settings, folder / "result", replies, Matches(requests, replies))
            signal.alarm(0)
            send(replies, reply)


if __name__ == "__main__":
    try:
        main()
    except (EOFError, OSError, UnavailableError):
        pass  # the pool is gone, or a purge has removed the files; the pool reports that
    except BaseException as fault:  # a panic in Oxigraph is no Exception
        sys.exit("\n".join([FAULT, *trace_of(fault)]))
