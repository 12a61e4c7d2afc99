"""Operations: each is written once, as a typed function of a `Session`. REST and the remote client derive from that."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, BinaryIO, Concatenate, Generic, Literal, ParamSpec, Protocol, TypeVar, cast

from kglake.access.authors import Authors
from kglake.access.ledger import LARGE_BYTES
from kglake.access.registry import DEFAULT_TENANT, Scope, TokenRow, UserRow
from kglake.access.rule import ROLES, Account, Role
from kglake.errors import InvalidInputError, RefusedError, SignInError
from kglake.frozen import ResultList
from kglake.kernel.attempts import Attempt, attempted
from kglake.kernel.edit import Edit as Edit
from kglake.kernel.edit import OperatorEdit, ServiceEdit, StaleDraftError, ViewEdit
from kglake.kernel.edit import Outcome as Outcome
from kglake.kernel.features import load
from kglake.kernel.service import THE_OPERATOR, Service
from kglake.kernel.tenant import Tenant, ViewLease
from kglake.settings import Settings
from kglake.store.collector import collector_paused
from kglake.store.draft import Draft
from kglake.store.repository import Repository
from kglake.store.states import Holder, States
from kglake.store.store import Store

if TYPE_CHECKING:
    from kglake.access.view import AccountView
    from kglake.kernel.schema_gate import SchemaGate
    from kglake.store.sparql.matches import Found
    from kglake.store.sparql.pool import Pool

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

PAGE_SIZE = 1000
_SCOPES = {"read": "is read-only", "lineage": "may only send lineage"}


@dataclass(frozen=True)
class Page(Generic[T]):
    """Part of a long list. Pass `next_cursor` back as `cursor` for the next part; it is None on the last."""

    items: tuple[T, ...]
    next_cursor: str | None = None

    @staticmethod
    def of(rest: Sequence[R], limit: int, item: Callable[[R], T], cursor: Callable[[R], str]) -> Page[T]:
        """From the rows after the last cursor, of which there must be more than `limit` if the list goes on."""
        return Page(tuple(map(item, rest[:limit])), cursor(rest[limit - 1]) if len(rest) > limit else None)


def offset_of(cursor: str | None) -> int:
    """For a list whose cursors count the items before them."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise InvalidInputError("The cursor is not one that this list gave. Leave it out for the first page.")
    return int(cursor or 0)


def gather(fetch: Callable[[str | None, int], Page[T]], limit: int | None = None) -> ResultList[T]:
    """The items of all pages, or the first `limit` of them. `fetch` takes a cursor and a page size."""
    if limit is not None and limit < 1:
        raise InvalidInputError(f"A limit must be 1 or more, not {limit}.")

    items, cursor = list[T](), None
    while True:
        page = fetch(cursor, min(limit or PAGE_SIZE, PAGE_SIZE))
        items += page.items
        if (cursor := page.next_cursor) is None or (limit and len(items) >= limit):
            break
    # An empty list from a lake knows its columns.
    return page.items if not items and isinstance(page.items, ResultList) else ResultList(items[:limit])


@dataclass(frozen=True)
class Upload:
    """A file's name, and its bytes as a stream, which is read once."""

    name: str
    stream: BinaryIO


def check_limit(limit: int) -> None:
    if not 1 <= limit <= PAGE_SIZE:
        raise InvalidInputError(f"The limit of a page must be from 1 to {PAGE_SIZE}, not {limit}.")


def require_scope(token: TokenRow | None, scopes: Collection[Scope]) -> None:
    if token and token.scope and token.scope not in scopes:
        raise RefusedError(f"This token {_SCOPES[token.scope]}. Use one without a scope for that.")


@dataclass(frozen=True)
class Caller:
    """What a caller says of itself. One that `has_home` can read the home's files, and so needs no token.

    An `assistant` is a program that acts for the actor. Commits name it, and it is given no cell values.
    """

    actor: str
    token: str | None = None
    tenant: str | None = None
    has_home: bool = False
    assistant: str | None = None


@dataclass(frozen=True)
class Session:
    """An actor at work on a tenant. With an `account`, all that it reads and edits is that account's view.

    The operator has a `user` and no account. In a home without accounts there is neither.
    An account's request that only reads `may_lag`: it need not wait while its view takes in a large commit.
    """

    actor: str
    service: Service
    tenant: Tenant
    user: UserRow | None = None
    account: Account | None = None
    token: TokenRow | None = None
    attempt: Attempt | None = None
    assistant: str | None = None
    may_lag: bool = False

    @classmethod
    def open(cls, service: Service, caller: Caller, role: Role | None) -> Session:
        """Raise unless the caller has at least this role. With None it need not have signed in, and sees nothing."""
        roll = service.roll()
        if roll is None:
            if caller.token:
                service.refuse_lost_accounts()
            return cls(
                caller.actor, service, service.tenant(caller.tenant or DEFAULT_TENANT), assistant=caller.assistant
            )
        if role is None:
            return cls(caller.actor, service, service.tenant(DEFAULT_TENANT), account=Account(""))
        if not caller.token and not caller.has_home:
            raise SignInError("This catalog has accounts. Set KGLAKE_TOKEN, or send the header Authorization: Bearer.")
        user, token = service.identify(roll, caller.token) if caller.token else (THE_OPERATOR, None)
        if user.tenant and caller.tenant not in (None, user.tenant):
            raise RefusedError(f"The token is for the tenant {user.tenant}, and for no other.")
        if ROLES.index(user.role) < ROLES.index(role):
            raise RefusedError(f"Only {'an admin' if role == 'admin' else 'the operator'} may do that.")
        tenant = service.tenant(user.tenant or caller.tenant or DEFAULT_TENANT)
        account = roll.account(user) if user.tenant else None
        return cls(user.name, service, tenant, user, account, token, assistant=caller.assistant)

    def admit(self, scopes: Collection[Scope]) -> Session:
        """Raise if the token is limited to another scope than these. Each way into the catalog calls it."""
        require_scope(self.token, scopes)
        return replace(self, may_lag="read" in scopes) if self.account else self

    @property
    def settings(self) -> Settings:
        return self.tenant.settings

    @property
    def lease(self) -> Holder:
        return ViewLease(self.tenant, self.account, self.may_lag) if self.account else self.tenant.lease

    @property
    def pool(self) -> Pool:
        from kglake.store.sparql.pool import Pool  # slow to load, and a plain read needs no worker

        return Pool(self.service.workers, self.lease, self.settings, self._search)

    def _search(self, words: str) -> Found:
        (module,) = load("functions", "matches")
        found: Found = module.matches(self, words)
        return found

    @contextmanager
    def read(self) -> Iterator[Store]:
        with self.lease.hold() as states, states.read() as store:
            yield store

    def look(self, at: str | None, function: Callable[..., T], *arguments: Any) -> T:
        """`function(view, *arguments)` on the present, or on the state `at` a commit or a time."""
        if at is None:
            with self.read() as store:
                return function(store, *arguments)
        from kglake.store.sparql.messages import Call

        value: T = self.pool.call(Call(function, arguments), at)[0]
        return value

    @contextmanager
    def edit(self) -> Iterator[Edit]:
        with self._turn() as (repository, draft, view):
            authors = self._authors(repository, draft)
            if self.account and view:
                edit: Edit = ViewEdit(repository, draft, view, self.account, authors, self.settings)
            else:
                edit = (OperatorEdit if self.user else Edit)(repository, draft, authors)
            yield self._gated(repository, edit)

    @contextmanager
    def _turn(self) -> Iterator[tuple[Repository, Draft, AccountView | None]]:
        """The writer's turn, with the account's view. That takes in large commits outside it, so that nobody waits."""
        self.admit(["lineage"])
        with self.tenant.lease.hold() as repository:
            for is_last in (False, False, True):
                seen = self.tenant.view(repository, self.account).head if self.account else None
                with repository.write() as draft:
                    if not seen or is_last or repository.head.offset - seen.offset <= LARGE_BYTES:
                        yield repository, draft, self.tenant.view(repository, self.account) if self.account else None
                        return

    @contextmanager
    def long_read(self, *, is_long: bool = True) -> Iterator[tuple[States, Store]]:
        """A commit waits for each `read`, and later reads wait for that commit. So a server gives this a snapshot.

        An account reads its view, which holds up no commit.
        """
        from kglake.store.snapshot import snapshot_of

        with self.tenant.lease.hold() as repository, self.lease.hold() as states:
            is_long &= repository.is_served and not self.account
            with (
                snapshot_of(repository) if is_long else nullcontext() as snapshot,
                (snapshot or states).read() as store,
            ):
                yield snapshot or states, store

    def long_edit(self, work: Callable[[Edit], T], *, is_long: bool = True) -> T:
        """`work(edit)`. On a server, other writes go on until it commits or calls `take_turn`.

        If one of them changes what it has read, it runs again, and then has the writer's turn from the start.
        """
        self.admit(["lineage"])
        with suppress(StaleDraftError), self.tenant.lease.hold() as repository, ExitStack() as stack:
            if is_long and repository.is_served and (edit := self._edit_on_snapshots(repository, stack)):
                return work(self._gated(repository, edit))
        with self.edit() as edit:
            return work(edit)

    def _edit_on_snapshots(self, repository: Repository, stack: ExitStack) -> Edit | None:
        """An account's edit reads both its view and the whole catalog. None if the disk has no room for copies."""
        from kglake.store.snapshot import snapshot_of

        view = self.tenant.view(repository, self.account) if self.account else None
        seen = stack.enter_context(snapshot_of(repository, view)) if view else None
        if not (whole := stack.enter_context(snapshot_of(repository))) or (view and not seen):
            return None
        stack.enter_context(collector_paused())
        authors = self._authors(repository, draft := Draft(whole))
        if self.account and view:
            edit: Edit = ViewEdit(repository, draft, view, self.account, authors, self.settings, seen)
        else:
            edit = (OperatorEdit if self.user else Edit)(repository, draft, authors)
            edit.states = whole

        def rejoin() -> None:
            _, present, view = stack.enter_context(self._turn())
            if not whole.is_as_read(repository) or (seen and view and not seen.is_as_read(view)):
                raise StaleDraftError
            whole.move_to(present.base)
            if seen and view:
                seen.move_to(view.store)
            edit.rest_on(present.base, view)

        edit.rejoin = rejoin
        return edit

    @contextmanager
    def edit_whole(self) -> Iterator[Edit]:
        """An edit that sees all and is allowed all. The caller asks the rule, and tells the actor nothing hidden."""
        with self._turn() as (repository, draft, view):
            authors = self._authors(repository, draft)
            yield self._gated(repository, ServiceEdit(repository, draft, authors, view, self.settings))

    def _gated(self, repository: Repository, edit: Edit) -> Edit:
        attempt = edit.attempt = self.attempt or edit.attempt

        def gate(states: States) -> SchemaGate:
            from kglake.kernel.schema_gate import SchemaGate  # so that a command that only reads starts sooner

            return SchemaGate(
                repository, states, self.settings, lambda: self.pool, self.tenant.lease.is_wanted, attempt
            )

        edit.gate, edit.assistant = gate, self.assistant
        return edit

    def _authors(self, repository: Repository, draft: Draft) -> Authors:
        return Authors(repository, draft.base, self.actor, self.user.role if self.user else None)

    def run(self, function: Callable[Concatenate[Session, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """A `Runner`, for an operation that is made of others."""
        return function(self, *args, **kwargs)


class Runner(Protocol):
    """Runs an operation, in this process or on a server."""

    def __call__(self, function: Callable[Concatenate[Session, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...


@dataclass(frozen=True)
class Route:
    method: Literal["GET", "POST"]
    path: str
    writes: bool
    role: Role | None
    scopes: frozenset[Scope]


ROUTES: dict[Callable[..., Any], Route] = {}
F = TypeVar("F", bound=Callable[..., Any])


def repeatable(function: F) -> F:
    """Lets a write give up the writer's turn while slow shapes judge it, and then start again."""

    @wraps(function)
    def run(session: Session, /, *args: Any, **kwargs: Any) -> Any:
        if session.attempt:
            return function(session, *args, **kwargs)
        return attempted(lambda attempt: function(replace(session, attempt=attempt, may_lag=False), *args, **kwargs))

    return cast(F, run)


def operation(
    method: Literal["GET", "POST"],
    path: str,
    *,
    writes: bool | None = None,
    role: Role | None = "user",
    scopes: Collection[Scope] = (),
) -> Callable[[F], F]:
    """Make a function available at `/api/v1` + `path`. Unless told otherwise, POST writes and GET does not.

    In a home with accounts, its caller needs at least this `role`. None lets in a caller who has not signed in.
    A token that is limited to a scope needs that to be among the `scopes`, which have "read" unless it writes.
    """
    is_write = method == "POST" if writes is None else writes
    admitted = frozenset[Scope](scopes if is_write else (*scopes, "read"))

    def register(function: F) -> F:
        route = Route(method, f"/api/v1{path}", is_write, role, admitted)
        function = repeatable(function) if route.writes else function
        ROUTES[function] = route
        return function

    return register
