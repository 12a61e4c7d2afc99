"""A tenant: a store of its own, and a bounded cache of its accounts' views of it."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from kglake.access.ledger import Ledger
from kglake.access.registry import DEFAULT_TENANT
from kglake.access.rule import Account
from kglake.access.sampled import WithholdingReasoner
from kglake.access.sketches import SketchCache
from kglake.access.view import AccountView
from kglake.errors import KglakeError, StorageError
from kglake.kernel.migration import migrate
from kglake.settings import Settings
from kglake.store.follower import follow
from kglake.store.home import Home
from kglake.store.lease import Lease
from kglake.store.repository import Repository
from kglake.store.store import Store


def _failure(error: OSError) -> StorageError:
    return StorageError(f"Cannot make your view of the catalog: {error.strerror or error}.")


class Tenant:
    def __init__(self, name: str, home: Home, settings: Settings) -> None:
        self.name, self.home = name, home
        self.settings = settings = settings if name == DEFAULT_TENANT else replace(settings, tenant=name)
        self.lease = Lease(home, lambda it: WithholdingReasoner(settings, home, partial(migrate, it)), settings)
        self.sketches = SketchCache(home)
        self._guard = threading.Lock()
        self._ledger: Ledger | None = None
        self._views: dict[Account, AccountView] = {}

    def view(self, repository: Repository, account: Account) -> AccountView:
        """The account's view, up to date. An account whose place in the organisation changed gets a new one."""
        while True:
            try:
                with repository.read() as store:  # and so not while a purge empties the cache
                    epoch, view = repository.log.epoch, self._cached(repository, store, account)
            except OSError as error:
                raise _failure(error) from error
            try:
                view.catch_up(repository)
                return view
            except (OSError, KglakeError) as error:
                with repository.read():  # which waits for a purge to end
                    if repository.log.epoch != epoch:
                        continue
                if isinstance(error, KglakeError):
                    raise
                raise _failure(error) from error

    def _cached(self, repository: Repository, store: Store, account: Account) -> AccountView:
        with self._guard:
            if self._ledger is None or not follow(repository, store, self._ledger.cursor).start:
                self._ledger, self._views = Ledger(repository.log), {}
            view = self._views.pop(account, None)
            if view is None or not view.is_usable():
                self._views = {key: each for key, each in self._views.items() if key.name != account.name}
                view = AccountView(repository, self._ledger, account, self.settings)
            self._views[account] = view
            if len(self._views) > self.settings.views:
                del self._views[next(iter(self._views))]
            return view

    @property
    def view_count(self) -> int:
        return len(self._views)

    def drop_views(self) -> None:
        with self._guard:
            self._ledger, self._views = None, {}

    def close(self) -> None:
        for view in list(self._views.values()):
            view.close()
        self.drop_views()
        self.lease.close()


@dataclass(frozen=True)
class ViewLease:
    """Holds a tenant, and shows it as an account sees it."""

    tenant: Tenant
    account: Account

    @contextmanager
    def hold(self) -> Iterator[AccountView]:
        with self.tenant.lease.hold() as repository:
            yield self.tenant.view(repository, self.account)
