"""The catalog's side of a replica: all that an account sees, and how that changed since a cursor."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace

from kglake.errors import InvalidInputError, NotFoundError, RefusedError, UnavailableError
from kglake.kernel.operation import Session, operation
from kglake.store.follower import News, commits_after, follow
from kglake.store.patch import to_nquads
from kglake.store.sparql.messages import Dump
from kglake.store.sparql.pool import Download
from kglake.store.states import States
from kglake.store.terms import Quad
from kglake.store.vocabulary import is_system_graph

_MOST_BYTES = 32 << 20  # of patches; past that, a copy is streamed


@dataclass(frozen=True)
class ReplicaChanges:
    """`removed` and `added` are N-Quads. If `needs_copy` they are empty: fetch a copy, and go on from `cursor`.

    `catalog` tells this catalog from others, and is None until it has a commit. An account that `is_removed` sees
    nothing, and has no copy to fetch.
    """

    cursor: str
    catalog: str | None
    user: str | None
    needs_copy: bool
    removed: str = ""
    added: str = ""
    is_removed: bool = False


def _as_account(session: Session, name: str | None) -> Session:
    if session.account:
        if name not in (None, session.account.name):
            raise RefusedError("Only the operator may publish what another account sees. Use that account's token.")
        return session
    roll = session.service.roll()
    if roll is None:
        if name is not None:
            raise InvalidInputError("This catalog has no accounts, so all of it is published. Leave out --user.")
        return session
    if name is None:
        raise InvalidInputError("Whoever can read the replica sees all that is in it. Choose whose view with --user.")
    user = roll.users.get((session.tenant.name, name))
    if user is None or user.is_removed:
        raise NotFoundError(f"There is no account {name[:80]!r}. `kglake user ls` lists them.")
    return replace(session, user=user, account=roll.account(user))


def _catalog_of(session: Session) -> str | None:
    with session.tenant.lease.hold() as whole, whole.read():
        first = commits_after(whole, "")[:1]
    return hashlib.sha256(first[0].header.id.encode()).hexdigest()[:24] if first else None


def _last_words(states: States, news: News) -> dict[Quad, bool] | None:
    """Whether each changed quad is there now. One that came and went is named, since a copy may have caught it."""
    quads, size = dict[Quad, bool](), 0
    with suppress(OSError, UnavailableError):  # the patch log was replaced meanwhile
        for record in news.records():
            patch = record.patch()
            if (size := size + len(patch.removed) + len(patch.added)) > _MOST_BYTES:
                return None
            for side, is_there in zip(patch.quads(), (False, True), strict=True):
                quads.update((quad, is_there) for quad in side if not is_system_graph(quad[3]))
        news.refuse_purged(states)
        return quads
    return None


@operation("GET", "/replica/changes")
def replica_changes(session: Session, user: str | None = None, cursor: str | None = None) -> ReplicaChanges:
    """Give what commits and permissions changed in a replica's copy since `cursor`, inferences included.

    The operator names the `user` whose view is meant. Any other caller gets its own.
    """
    roll = None if session.account else session.service.roll()
    if roll and (row := roll.users.get((session.tenant.name, user or ""))) and row.is_removed:
        return ReplicaChanges("", _catalog_of(session), user, needs_copy=False, is_removed=True)
    session = _as_account(session, user)
    name = session.account.name if session.account else None
    with session.lease.hold() as states:
        with states.read() as store:
            news = follow(states, store, cursor)
        quads = _last_words(states, news) if news.start else None
    catalog = _catalog_of(session)
    if quads is None:
        return ReplicaChanges(news.cursor, catalog, name, needs_copy=True)
    removed, added = (to_nquads(quad for quad in quads if quads[quad] == side).decode() for side in (False, True))
    return ReplicaChanges(news.cursor, catalog, name, False, removed, added)


@operation("GET", "/replica/copy")
def replica_copy(session: Session, user: str | None = None) -> Download:
    """Give all that a replica holds, as N-Quads: the dump with inferences, as an account sees it."""
    return _as_account(session, user).pool.download(Dump(None, "application/n-quads", inferred=True))
