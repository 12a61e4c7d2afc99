"""What the pool and a worker say to each other, over a pair of pipes."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Any, TypeAlias

from kglake.settings import Settings
from kglake.store.public_iris import PublicIris
from kglake.store.sparql.guard import Sparql
from kglake.store.terms import Quad, Term

# On a worker's stderr, the line before the trace of the fault that ends it.
FAULT = "A query worker met a fault in kglake."


@dataclass(frozen=True)
class Dataset:
    """The graphs that the protocol's parameters choose. They override `FROM`."""

    default: tuple[Term, ...] = ()
    named: tuple[Term, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.default or self.named)


@dataclass(frozen=True)
class Query:
    """The media types are the caller's choice for each kind of result; None means that it takes none."""

    sparql: Sparql
    table_type: str | None
    graph_type: str | None
    dataset: Dataset = Dataset()
    bindings: dict[str, Term] = field(default_factory=dict)
    sees_cells: bool = True


@dataclass(frozen=True)
class Update:
    sparql: Sparql
    dataset: Dataset = Dataset()


@dataclass(frozen=True)
class Dump:
    """One graph, or with None the default graph and every graph that people can write.

    With `iris` it is for others to read, and has those IRIs and the datatypes that standards ask for.
    """

    graph: Term | None
    media_type: str
    inferred: bool = True
    iris: PublicIris | None = None


@dataclass(frozen=True)
class Call:
    """Runs `function(store, *arguments)` of our own.

    One that `is_audit` gets a fresh checkpoint and no limits, and the checkpoint's offset in the log after `store`.
    Otherwise it has `seconds`, or the time of a query.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    is_audit: bool = False
    seconds: float | None = None


Request: TypeAlias = Query | Update | Dump | Call


def time_for(request: Request, settings: Settings) -> float | None:
    """None for a request that has no limits."""
    if isinstance(request, Call):
        return None if request.is_audit else request.seconds or settings.query_seconds
    return None if isinstance(request, Dump) else settings.query_seconds


@dataclass(frozen=True)
class Arrived:
    """The worker has replayed or undone the log as far as it was told, and starts on the request."""


@dataclass(frozen=True)
class Returned:
    value: Any


@dataclass(frozen=True)
class Started:
    """The result has outgrown memory, and goes on in the worker's spool file."""

    media_type: str
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finished:
    """`content` is None if the result is in the spool file."""

    media_type: str
    content: bytes | None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Difference:
    """What an update does. `cleared` went with their whole graph; `removed` were picked out."""

    added: list[Quad]
    removed: list[Quad]
    cleared: list[Quad]
    warnings: tuple[str, ...] = ()


def send(pipe: IO[bytes], message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    rest = memoryview(len(data).to_bytes(8) + data)
    while rest:
        rest = rest[pipe.write(rest) :]


def receive(pipe: IO[bytes]) -> Any:
    """Raises EOFError if the other side is gone."""
    return pickle.loads(_exactly(pipe, int.from_bytes(_exactly(pipe, 8))))


def _exactly(pipe: IO[bytes], size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        chunk = pipe.read(min(size - len(data), 1 << 20))
        if not chunk:
            raise EOFError
        data += chunk
    return data
