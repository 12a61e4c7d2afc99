"""Operations: each is written once, as a typed function of a `Session`. REST and the remote client derive from that."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Protocol, TypeVar

from kglake.errors import InvalidInputError
from kglake.graph.claims import Claims
from kglake.graph.delta import Delta
from kglake.graph.draft import Draft
from kglake.graph.lease import Lease
from kglake.graph.repository import Repository
from kglake.graph.shacl import conformance
from kglake.graph.sparql.messages import Call
from kglake.graph.sparql.pool import Pool
from kglake.graph.store import Store
from kglake.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")

Role = Literal["user", "admin", "operator"]

PAGE_SIZE = 1000


@dataclass(frozen=True)
class Outcome:
    """What a write did. `commit` is None if nothing changed, and in a dry run.

    `added` and `removed` count asserted triples, and the other two counts inferred ones.
    """

    commit: str | None
    added: int
    removed: int
    inferred_added: int = 0
    inferred_removed: int = 0
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Page(Generic[T]):
    """Part of a long list. Pass `next_cursor` back as `cursor` for the next part; it is None on the last."""

    items: tuple[T, ...]
    next_cursor: str | None = None


def check_limit(limit: int) -> None:
    if not 1 <= limit <= PAGE_SIZE:
        raise InvalidInputError(f"The limit of a page must be from 1 to {PAGE_SIZE}, not {limit}.")


class Edit:
    """A change in the making. Nothing is stored until `commit`."""

    def __init__(self, repository: Repository, draft: Draft, actor: str) -> None:
        self.repository, self.draft, self._actor = repository, draft, actor
        self.claims = Claims(draft)
        self.warnings = draft.warnings

    def commit(self, message: str, *, dry_run: bool = False, trusted: bool = True, observed: bool = False) -> Outcome:
        """What a scan or an import `observed` is stored even if it breaks a schema, with a warning."""
        conformance.enforce(self.draft, refuse=not observed)
        commit = self.repository.commit(self.draft, self._actor, printable(message), trusted=trusted, dry_run=dry_run)
        delta = Delta.of(self.draft.removed, self.draft.added)
        counts = (delta.added, delta.removed, delta.inferred_added, delta.inferred_removed)
        added, removed, inferred_added, inferred_removed = map(len, counts)
        return Outcome(commit, added, removed, inferred_added, inferred_removed, tuple(self.warnings))


def printable(message: str) -> str:
    """A commit message of one line and bounded length."""
    line = " ".join(message.encode(errors="replace").decode().split())
    return line if len(line) <= 500 else line[:499] + "…"


@dataclass(frozen=True)
class Session:
    """An actor at work on a home. `readable` are the folders that the operator lets it scan."""

    actor: str
    settings: Settings
    lease: Lease
    pool: Pool
    readable: tuple[Path, ...] = ()

    @contextmanager
    def read(self) -> Iterator[Store]:
        with self.lease.hold() as repository, repository.read() as store:
            yield store

    def look(self, at: str | None, function: Callable[..., T], *arguments: Any) -> T:
        """`function(view, *arguments)` on the present, or on the state `at` a commit or a time."""
        if at is None:
            with self.read() as store:
                return function(store, *arguments)
        value: T = self.pool.call(Call(function, arguments), at)[0]
        return value

    @contextmanager
    def edit(self) -> Iterator[Edit]:
        with self.lease.hold() as repository, repository.write() as draft:
            yield Edit(repository, draft, self.actor)


class Runner(Protocol):
    """Runs an operation, in this process or on a server."""

    def __call__(self, function: Callable[Concatenate[Session, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...


@dataclass(frozen=True)
class Route:
    method: Literal["GET", "POST"]
    path: str
    writes: bool
    role: Role | None


ROUTES: dict[Callable[..., Any], Route] = {}
F = TypeVar("F", bound=Callable[..., Any])


def operation(
    method: Literal["GET", "POST"], path: str, *, writes: bool | None = None, role: Role | None = "user"
) -> Callable[[F], F]:
    """Make a function available at `/api/v1` + `path`. Unless told otherwise, POST writes and GET does not.

    In a home with accounts, its caller needs at least this `role`. None lets in a caller who has not signed in.
    """

    def register(function: F) -> F:
        ROUTES[function] = Route(method, f"/api/v1{path}", method == "POST" if writes is None else writes, role)
        return function

    return register
