"""A tenant: a store of its own, and a bounded cache of its accounts' views of it."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from kglake.access.registry import DEFAULT_TENANT
from kglake.access.rule import Account
from kglake.access.sampled import WithholdingReasoner
from kglake.access.sketches import SketchCache
from kglake.errors import KglakeError
from kglake.kernel.migration import migrate
from kglake.settings import Settings
from kglake.store.home import Home
from kglake.store.lease import Lease
from kglake.store.repository import Repository

if TYPE_CHECKING:
    from kglake.access.shared_view import SharedView
    from kglake.access.view import AccountView
    from kglake.access.view_cache import ViewCache


class Tenant:
    def __init__(self, name: str, home: Home, settings: Settings) -> None:
        self.name, self.home = name, home
        self.settings = settings = settings if name == DEFAULT_TENANT else replace(settings, tenant=name)
        self.lease = Lease(home, lambda it: WithholdingReasoner(settings, home, partial(migrate, it)), settings)
        self.sketches = SketchCache(home)
        self._guard = threading.RLock()
        self._views: ViewCache | None = None

    def view(self, repository: Repository, account: Account) -> AccountView:
        """The account's view, up to date."""
        while True:
            epoch, views = self._cache(repository)
            try:
                return views.view(repository, account)
            except KglakeError:
                with repository.read():  # which waits for a purge to end
                    if repository.log.epoch == epoch:
                        raise

    def _cache(self, repository: Repository) -> tuple[str, ViewCache]:
        with repository.read() as store, self._guard:  # and so not while a purge empties the cache
            if self._views is None or not self._views.is_of(repository, store):
                from kglake.access.view_cache import ViewCache  # a home without accounts needs no view

                self.drop_views()
                self._views = ViewCache(repository, store, self.settings)
            return repository.log.epoch, self._views

    def open_kept_views(self) -> None:
        """As a server starts. A view that fails here is left to its first request."""
        with suppress(KglakeError, OSError), self.lease.hold() as repository:
            self._cache(repository)[1].open_kept(repository)

    @property
    def view_count(self) -> int:
        return len(self._views or ())

    def drop_views(self) -> list[SharedView]:
        with self._guard:
            views, self._views = self._views, None
        return [] if views is None else views.clear()

    def close(self) -> None:
        with suppress(KglakeError, OSError), self.lease.if_held() as repository:
            if repository and (views := self._views):
                with repository.read() as store:
                    is_current = views.is_of(repository, store)
                if is_current:
                    views.keep(repository)
        for view in self.drop_views():
            view.close()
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
