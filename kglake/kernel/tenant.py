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
from kglake.store.waits import note_long_wait

if TYPE_CHECKING:
    from kglake.access.earlier_views import EarlierViews
    from kglake.access.shared_view import SharedView
    from kglake.access.view import AccountView
    from kglake.access.view_cache import ViewCache


class Tenant:
    def __init__(self, name: str, home: Home, settings: Settings) -> None:
        self.name, self.home = name, home
        self.settings = settings = settings if name == DEFAULT_TENANT else replace(settings, tenant=name)
        self.sketches = sketches = SketchCache(home)
        self.lease = Lease(home, lambda it: WithholdingReasoner(settings, sketches, partial(migrate, it)), settings)
        self._guard = threading.RLock()
        self._views: ViewCache | None = None
        self.earlier: EarlierViews | None = None

    def view(self, repository: Repository, account: Account, *, may_lag: bool = False) -> AccountView:
        """The account's view. It is up to date, unless it `may_lag` behind a large commit that is not answered yet."""
        while True:
            epoch, views = self._cache(repository)
            try:
                if may_lag and (earlier := self.earlier) and (view := earlier.view(account)):
                    return view
                if earlier := self.earlier:
                    note_long_wait()
                view = views.view(repository, account)
                if earlier and earlier.present is views:
                    earlier.move_on(account)
                return view
            except KglakeError:
                with repository.read():  # which waits for a purge to end
                    if repository.log.epoch == epoch:
                        raise

    @contextmanager
    def earlier_views(self) -> Iterator[EarlierViews | None]:
        """Enter it in the writer's turn, just before a large commit is applied. None if there are no views to keep."""
        from kglake.access.earlier_views import EarlierViews

        earlier = None
        try:
            with self.lease.hold() as repository:
                views = None if self._views is None else self._cache(repository)[1]
                if views is not None and (successor := views.successor()) is not None:
                    earlier = EarlierViews(repository, views, successor)
                    with self._guard:
                        self._end_earlier()
                        self.earlier, self._views = earlier, successor
        except BaseException:
            self.drop_views()  # they may have stopped following the catalog
            raise
        try:
            yield earlier
        finally:
            with self._guard:
                if self.earlier is earlier:
                    self._end_earlier()

    def _end_earlier(self) -> list[SharedView]:
        earlier, self.earlier = self.earlier, None
        return earlier.end() if earlier else []

    def _cache(self, repository: Repository) -> tuple[str, ViewCache]:
        with repository.read() as store, self._guard:  # and so not while a purge empties the cache
            if self._views is None or not self._views.is_of(repository, store):
                from kglake.access.kept_views import kept_ledger  # a home without accounts needs no view
                from kglake.access.view_cache import ViewCache

                self.drop_views()
                self._views = ViewCache(repository, kept_ledger(repository, store), self.settings)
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
            views, self._views, earlier = self._views, None, self._end_earlier()
        return earlier + ([] if views is None else views.clear())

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
    may_lag: bool = False

    @contextmanager
    def hold(self) -> Iterator[AccountView]:
        with self.tenant.lease.hold() as repository:
            yield self.tenant.view(repository, self.account, may_lag=self.may_lag)
