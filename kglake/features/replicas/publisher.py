"""`publish`. It runs in the caller's process, so that a kglake server opens no connection and sees no credential."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from kglake.access.credentials import hash_token
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, SignInError
from kglake.features.history.feed import LONGEST_WAIT, feed
from kglake.features.replicas.copy import LEFT_OUT, Copy
from kglake.features.replicas.source import ReplicaChanges, replica_changes, replica_copy
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Runner
from kglake.kernel.user_files import PathLike
from kglake.store.patch import split_nquads
from kglake.store.terms import Quad

if TYPE_CHECKING:
    from kglake.features.replicas.sender import Sender

_RECOUNT_SECONDS = 60


@dataclass(frozen=True)
class PublishReport:
    """The triples that were sent, and how many the replica lacks since it does not take them.

    `is_full` says that a graph was copied from the start.
    """

    added: int
    removed: int
    left_out: int
    is_full: bool
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Replica:
    endpoint: str
    query_endpoint: str | None
    graph: str
    user: str | None
    state: Path | None
    token: str | None = field(default=None, repr=False)

    @property
    def token_hash(self) -> str | None:
        return hash_token(f"replica {self.token.strip()}") if self.token else None

    @property
    def state_file(self) -> Path:
        usual = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state") / "kglake/replicas"
        name = hashlib.sha256(ascii((self.endpoint.rstrip("/"), self.graph)).encode()).hexdigest()[:24]
        return (self.state or usual).expanduser() / f"{name}.db"


@contextmanager
def _opened(replica: Replica, *, force: bool, dry_run: bool) -> Iterator[tuple[Copy, Sender]]:
    from kglake.features.replicas.endpoint import Endpoint  # httpx is slow to load
    from kglake.features.replicas.graphs import Graphs
    from kglake.features.replicas.sender import Sender

    with ExitStack() as stack:
        updates = queries = stack.enter_context(closing(Endpoint(replica.endpoint)))
        if replica.query_endpoint:
            queries = stack.enter_context(closing(Endpoint(replica.query_endpoint, beside=updates)))
        graphs = Graphs(updates, queries, replica.graph)
        copy = stack.enter_context(Copy.open(replica.state_file, dry_run=dry_run))
        yield copy, Sender(copy, graphs, force=force)


def _round(
    run: Runner, replica: Replica, *, is_following: bool, full: bool, force: bool, dry_run: bool
) -> PublishReport:
    """One round. One that `is_following` others counts the replica's triples at most once a minute."""
    with _opened(replica, force=force, dry_run=dry_run) as (copy, sender):
        changes = run(replica_changes, replica.user, None if full else copy.note("cursor"))
        if changes.is_removed:
            is_its = copy.note("source") == [changes.catalog, changes.user]
            done = _empty(copy, sender, dry_run=dry_run) if is_its else ""
            raise NotFoundError(f"The account {changes.user} was removed.{done}")
        if not force:
            _refuse_other_source(copy, changes)
        sender.inspect(full=full)
        if replica.token_hash and replica.token_hash != copy.note("token"):
            copy.keep_note("token", replica.token_hash)
        _take(run, replica, copy, changes)
        if dry_run:
            sender.rehearse()
        else:
            is_due = not is_following or not 0 <= time.time() - (copy.note("counted") or 0) < _RECOUNT_SECONDS
            if not is_following:
                copy.retry_left_out()
            sender.send()
            if is_due or sender.is_full:
                sender.verify()
                copy.keep_note("counted", time.time())
        return PublishReport(sender.added, sender.removed, copy.count(LEFT_OUT), sender.is_full, tuple(sender.warnings))


def _withdraw(replica: Replica, *, dry_run: bool) -> str:
    """For a token that is refused. If it is the one that last published, then its access has ended.

    The replica would never learn what else it must stop showing, so it is emptied. Gives a sentence that says so.
    """
    if not replica.token_hash or not replica.state_file.exists():
        return ""
    with _opened(replica, force=False, dry_run=dry_run) as (copy, sender):
        return _empty(copy, sender, dry_run=dry_run) if copy.note("token") == replica.token_hash else ""


def _empty(copy: Copy, sender: Sender, *, dry_run: bool) -> str:
    sender.inspect(full=True)
    if dry_run:
        return " The replica would be emptied."
    copy.keep_note("cursor", None)
    copy.become(())
    sender.send()
    return " The replica was emptied."


def _refuse_other_source(copy: Copy, changes: ReplicaChanges) -> None:
    """A wrong --home would empty the replica, and a wrong token would show its readers too much."""
    catalog, user = copy.note("source") or (None, changes.user)
    if catalog not in (None, changes.catalog):
        raise ConflictError(
            "The replica is of another catalog or tenant. Check --home, --url and --tenant. Give each a --graph of its "
            "own, or pass --force to replace it."
        )
    if user != changes.user:
        was, now = (f"what {name} sees" if name else "the whole catalog" for name in (user, changes.user))
        raise ConflictError(f"The replica holds {was}. For {now}, choose another --graph, or pass --force.")


def _take(run: Runner, replica: Replica, copy: Copy, changes: ReplicaChanges) -> None:
    """The cursor is kept last, and taking the same changes again does no harm."""
    if changes.needs_copy:
        copy.keep_note("cursor", None)
        copy.keep_note("source", [changes.catalog, changes.user])
        copy.become(_quads(run(replica_copy, replica.user).chunks))
    elif changes.cursor != copy.note("cursor"):
        copy.keep_note("source", [changes.catalog, changes.user])
        copy.change(split_nquads(changes.removed.encode()), split_nquads(changes.added.encode()))
    else:
        return
    copy.keep_note("cursor", changes.cursor)


def _quads(chunks: Iterable[bytes]) -> Iterator[Quad]:
    rest = b""
    for chunk in chunks:
        rows, end, rest = (rest + chunk).rpartition(b"\n")
        yield from split_nquads(rows + end)


class Replicas(Calls):
    def publish(
        self,
        endpoint: str,
        *,
        query_endpoint: str | None = None,
        graph: str = "urn:kglake:replica",
        user: str | None = None,
        state: PathLike | None = None,
        wait: float = 0,
        full: bool = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> PublishReport:
        """Bring a SPARQL store in step with what you see, or as the operator with what a `user` sees.

        If it is in step already, wait up to `wait` seconds for a commit, and publish that.
        """
        if not 0 <= wait <= LONGEST_WAIT:
            raise InvalidInputError(f"A wait must be from 0 to {LONGEST_WAIT:g} seconds.")
        run, token = self._run, self._connection.transport.token
        replica = Replica(endpoint, query_endpoint, graph, user, Path(state) if state else None, token)
        try:
            cursor = run(feed, None, "now").cursor if wait else None
            first = _round(run, replica, is_following=bool(wait), full=full, force=force, dry_run=dry_run)
            if not wait or first.added or first.removed or first.is_full:
                return first
            with suppress(NotFoundError):  # the catalog was restored meanwhile
                run(feed, None, cursor, wait, 1)
            # Even without an event: an account is not told of the commit that hides something from it.
            second = _round(run, replica, is_following=True, full=False, force=force, dry_run=dry_run)
            return replace(second, warnings=(*first.warnings, *second.warnings))
        except SignInError as error:
            raise SignInError(f"{error}{_withdraw(replica, dry_run=dry_run)}") from None
