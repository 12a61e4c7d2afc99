"""The views from before a large commit. Accounts go on reading those while new views take the commit in.

Nobody has been told of that commit yet, since the request that made it is answered only afterwards.
"""

from __future__ import annotations

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from kglake.access.ledger import LARGE_BYTES
from kglake.access.rule import Account
from kglake.access.sensitivity import is_sensitive
from kglake.access.shared_view import SharedView
from kglake.access.view import AccountView
from kglake.access.view_cache import ViewCache
from kglake.errors import KglakeError
from kglake.store.log import Record
from kglake.store.patch import Patch, rows_with, split_nquads
from kglake.store.repository import Repository
from kglake.store.terms import Quad, Term
from kglake.store.vocabulary import ACCESS_GRAPH, GUARDS_GRAPH, KGL, SAMPLES_GRAPH

# A view that nobody has used for this long takes the commit in at its next request, and not ahead of it.
_IN_USE_SECONDS = 300


class EarlierViews:
    """It is made in the writer's turn, just before the commit is applied. `present` has the views that follow on.

    Each of the `followers` is called with an earlier shared view and its successor, to bring along what is made
    from that view.
    """

    def __init__(self, repository: Repository, views: ViewCache, present: ViewCache) -> None:
        self._repository, self._views, self.present = repository, views, present
        self.followers: list[Callable[[SharedView, SharedView], None]] = []
        self.is_over = False
        self.start = self._checked = repository.head
        self._checking = threading.Lock()
        self._written = defaultdict[str, list[Patch]](list)
        self._moved_on: set[str] = set()
        # The shared views that are wanted, each with an account of it, and then how far each has come.
        self._wanted = {view.shared: view.account for view in views.used_within(_IN_USE_SECONDS)}
        self._succeeded, self._finished = set[SharedView](), set[SharedView]()
        self._following = deque[Callable[[], None]]()

    def view(self, account: Account) -> AccountView | None:
        """The account's earlier view, if it is to read that one. It never goes back to it from the present."""
        view = None if account.name in self._moved_on else self.unfinished_view(account)
        return view if view and view.shared not in self._succeeded else None

    def unfinished_view(self, account: Account) -> AccountView | None:
        """The account's earlier view, for as long as the `followers` have not brought its successor up to date."""
        if not self._is_safe():
            return None
        view = self._views.view(self._repository, account)
        self._wanted.setdefault(view.shared, account)
        return None if view.shared in self._finished else view

    def move_on(self, account: Account) -> None:
        """Once the account has its present view, as for a write."""
        self._moved_on.add(account.name)

    def written_by(self, account: Account) -> list[Patch]:
        """Its commits since the large one."""
        return list(self._written.get(account.name, ()))

    def catch_up(self, stopping: threading.Event, *, has_followers: bool = True) -> None:
        """Do the work that makes the earlier views needless. Views come first, since writes wait for them.

        The commit stands whatever fails here. The view's next request tries again, and is told of the fault.
        """
        with suppress(KglakeError, OSError):
            while self._is_safe() and not stopping.is_set():
                if shared := next((each for each in list(self._wanted) if each not in self._succeeded), None):
                    successor = self.present.view(self._repository, self._wanted[shared]).shared
                    self._succeeded.add(shared)
                    self._following.extend(partial(follow, shared, successor) for follow in self.followers)
                    self._following.append(partial(self._finished.add, shared))
                elif has_followers and self._following:
                    self._following.popleft()()
                else:
                    return

    def end(self) -> list[SharedView]:
        """Gives the shared views, which requests that are under way may still use."""
        self.is_over = True
        self.present.forget_predecessors()
        return self._views.clear()

    def _is_safe(self) -> bool:
        """Whether no commit so far has restricted anything that the earlier views may show."""
        with self._checking:
            head = self._repository.head
            self.is_over |= head.epoch != self.start.epoch
            if not self.is_over and head != self._checked:
                self._views.ledger.follow(self.start.offset)
                records = self._views.ledger.log.records(self._checked.offset, head.offset)
                self.is_over |= not all(map(self._admit, records))
                self._checked = head
            return not self.is_over

    def _admit(self, record: Record) -> bool:
        """Says whether the earlier views may be read without this commit."""
        for _, (s, p, _, g) in _changes(record, ACCESS_GRAPH, GUARDS_GRAPH):
            if (g == ACCESS_GRAPH or (p, g) == (KGL.guardedBy, GUARDS_GRAPH)) and self._is_known(s):
                return False
        if record.start == self.start.offset:
            return True
        if record.end - record.start > LARGE_BYTES:
            return False
        self._written[record.header.actor].append(record.patch())
        changes = [each for each in _changes(record, SAMPLES_GRAPH, KGL.effectiveTag) if self._is_known(each[1][0])]
        if any(quad[3] == SAMPLES_GRAPH and not is_added for is_added, quad in changes):
            return False
        tags = {o for is_added, (_, p, o, _) in changes if is_added and p == KGL.effectiveTag}
        with self._repository.read() as store:
            return not any(is_sensitive(store, tag) for tag in tags)

    def _is_known(self, term: Term) -> bool:
        ledger = self._views.ledger
        return term in ledger.first or term in ledger.guard_of or term in ledger.guards


def _changes(record: Record, *signs: Term) -> Iterator[tuple[bool, Quad]]:
    """The quads that name one of these terms, each with whether the commit adds it."""
    for piece, sign in ((piece, sign.encode()) for piece in record.pieces() for sign in signs):
        for is_added, rows in ((False, piece.removed), (True, piece.added)):
            yield from ((is_added, quad) for quad in split_nquads(b"".join(rows_with(sign, rows))))
