"""The views of one tenant that are ready, and which account shares which."""

from __future__ import annotations

import threading
import time

from kglake.access.clearance import Key
from kglake.access.kept_views import Shelf
from kglake.access.ledger import LARGE_BYTES, Ledger
from kglake.access.rule import Account
from kglake.access.shared_view import WORTH_KEEPING, SharedView
from kglake.access.view import AccountView, failure
from kglake.access.view_states import Source, refuse_purged
from kglake.settings import Settings
from kglake.store.follower import follow
from kglake.store.repository import Repository
from kglake.store.store import Store

_ACCOUNTS_A_VIEW, _OPENED_AHEAD = 16, 16
# A process that ends keeps less work than a server would, but a short command does not keep its own.
_WORTH_KEEPING_AT_THE_END = 0.05


class ViewCache:
    """It is of one log. It starts from the `kept` ledger, or else reads that log from its start."""

    def __init__(self, repository: Repository, kept: Ledger | None, settings: Settings) -> None:
        self.ledger, self._is_kept, self._settings = kept or Ledger(repository.log), bool(kept), settings
        self._source = Source(repository)
        self._shelf, self._unkept = Shelf(self._source, self.ledger, settings.views), 0.0
        self._guard, self._checked = threading.Lock(), repository.log
        # Each is in the order of use.
        self._accounts: dict[str, AccountView] = {}
        self._shared: dict[Key, SharedView] = {}
        self._predecessors: list[SharedView] = []

    def __len__(self) -> int:
        return len(self._accounts)

    def is_of(self, repository: Repository, store: Store) -> bool:
        """A repository keeps one `Log` for as long as nothing else can have written the file."""
        if repository.log is not self._checked and not follow(repository, store, self.ledger.cursor).start:
            return False
        self._checked = repository.log
        return True

    def open_kept(self, repository: Repository) -> None:
        """Those that were last used, so that no first request waits for them. Not after a large commit."""
        read_to = self.ledger.digests[-1].entry.end if self.ledger.digests else 0
        if self._is_kept and repository.head.offset - read_to <= LARGE_BYTES:
            self.ledger.follow(repository.head.offset)
            for kept in self._shelf.latest(min(_OPENED_AHEAD, self._settings.views)):
                shared = SharedView(self._source, self.ledger, self._settings, self._shelf, kept.outline.key, [])
                shared.take_over(kept, "")
                with self._guard:
                    self._shared.setdefault(shared.wanted, shared)

    def view(self, repository: Repository, account: Account) -> AccountView:
        """Up to date. An account whose position or groups changed gets a new one."""
        with self._guard:
            view = self._accounts.pop(account.name, None)
            if view is None or view.account != account:
                view = AccountView(self._source, self.ledger, self._settings, account, self._place)
            self._accounts[account.name] = view
            if len(self._accounts) > self._settings.views * _ACCOUNTS_A_VIEW:
                del self._accounts[next(iter(self._accounts))]
        self._source.repository = repository
        if view.head != (head := self._source.head):
            began = time.monotonic()
            try:
                self.ledger.follow(head.offset)
            except OSError as error:
                raise failure(error) from error
            self._unkept += time.monotonic() - began
            self._keep_ledger(WORTH_KEEPING + len(self.ledger.first) / 100_000)
        view.catch_up()
        view.used_at = time.monotonic()
        return view

    def used_within(self, seconds: float) -> list[AccountView]:
        """The last one first."""
        with self._guard:
            return [each for each in reversed(self._accounts.values()) if each.used_at > time.monotonic() - seconds]

    def successor(self) -> ViewCache | None:
        """In the writer's turn. This one stays at the present state, and the other's views start from its views.

        None if the disk has no room for that.
        """
        if not self._source.stop():
            return None
        successor = ViewCache(self._source.repository, self.ledger.copy(), self._settings)
        with self._guard:
            successor._is_kept, successor._predecessors = self._is_kept, list(self._shared.values())
        return successor

    def forget_predecessors(self) -> None:
        """A view that is wanted later starts from the shelf."""
        self._predecessors = []

    def _keep_ledger(self, least: float) -> None:
        if self._unkept >= least:
            self._unkept, self._is_kept = 0.0, True
            self._shelf.keep_ledger(self._source)

    def _place(self, view: AccountView, source: Source, ready: SharedView | None) -> SharedView:
        """A view takes a new key only if all its members want that one. Otherwise those who do move to another.

        The one that the account has just made `ready` may have been pushed out by others meanwhile, and comes back.
        """
        refuse_purged(source, self.ledger)
        self.ledger.follow(source.head.offset)
        with self._guard:
            clearance, key = view.clearance, view.clearance.follow()
            shared = self._shared.pop(key, ready if ready and ready.wanted == key else None)
            if not (shared and shared.is_usable()):
                former = next((each for each in self._shared.values() if clearance in each.members), None)
                if former and former.is_usable() and all(each.follow() == key for each in former.members):
                    shared = self._shared.pop(former.wanted)
                    shared.wanted = key
                else:
                    others = [*self._shared.values(), *self._predecessors]
                    shared = SharedView(source, self.ledger, self._settings, self._shelf, key, others)
            clearance.use(shared.wanted)
            if clearance not in shared.members:
                shared.members.add(clearance)
                for other in [each for each in self._shared.values() if each.has_had_members]:
                    other.members.discard(clearance)
                    if not other.members:
                        del self._shared[other.wanted]
                shared.has_had_members = True
            if len(self._shared) >= self._settings.views:
                oldest = self._shared.pop(next(iter(self._shared)))
                self._accounts = {name: it for name, it in self._accounts.items() if it.clearance not in oldest.members}
            self._shared[shared.wanted] = shared
            return shared

    def keep(self, repository: Repository) -> None:
        """Before the process ends."""
        self._source.repository = repository
        self._keep_ledger(_WORTH_KEEPING_AT_THE_END * self._is_kept)
        for shared in list(self._shared.values()):
            shared.keep(least=_WORTH_KEEPING_AT_THE_END * shared.is_kept)

    def clear(self) -> list[SharedView]:
        """Gives the views, which requests that are under way may still use."""
        with self._guard:
            shared, self._accounts, self._shared = list(self._shared.values()), {}, {}
        return shared
