"""A home with its tenants, its registry and its workers. It opens each only when an operation needs it."""

from __future__ import annotations

import os
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from kglake.access.credentials import Attempts, hash_token, is_expired
from kglake.access.registry import DEFAULT_TENANT, Registry, Roll, TokenRow, UserRow
from kglake.access.rule import OPERATOR
from kglake.errors import NotFoundError, SignInError, StorageError
from kglake.kernel.tenant import Tenant
from kglake.kernel.transfers import Transfers
from kglake.settings import Settings
from kglake.store.home import Home
from kglake.store.lease import Lease
from kglake.store.lock import HomeLock
from kglake.store.sparql.workers import Workers
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, KGL

THE_OPERATOR = UserRow("", OPERATOR, "operator")
_GRANTS = (KGL.readableBy, KGL.writableBy, KGL.deletableBy, KGL.deniedTo)


class Service:
    """`readable` are the folders that the operator lets a server scan, and `buckets` the URL prefixes."""

    def __init__(
        self, path: Path, settings: Settings, readable: tuple[Path, ...] = (), buckets: tuple[str, ...] = ()
    ) -> None:
        self.home, self.settings, self.readable = Home(path.expanduser().resolve()), settings, readable
        self.workers, self.attempts = Workers(settings), Attempts(settings)
        self.transfers, self.buckets = Transfers(), buckets
        self.stopping = threading.Event()
        self.last_request = float("-inf")  # when one began or ended, by the monotonic clock
        self._registry = Registry(Home(self.home.accounts), settings)
        self._tenants: dict[str, Tenant] = {}
        self._guard = threading.RLock()
        self._serving: tuple[str, ExitStack, set[Lease]] | None = None
        self._key_hash: str | None = None
        self._had_accounts = False

    @property
    def registry(self) -> Registry:
        if not self._had_accounts:
            with suppress(OSError):
                self.home.tenants.mkdir(exist_ok=True)  # a mark of accounts that outlasts the loss of their folder
        self._keep(self._registry.lease)
        return self._registry

    @property
    def is_serving(self) -> bool:
        return self._serving is not None

    @property
    def url(self) -> str | None:
        """Where the server listens, if this is one."""
        return self._serving[0] if self._serving else None

    def roll(self) -> Roll | None:
        """None while the home has no accounts. A process that has seen them never goes back to none."""
        if not self._had_accounts and not self._registry.lease.home.exists():
            return None
        roll = self.registry.roll()
        self._had_accounts |= bool(roll.tenants)
        return roll if self._had_accounts else None

    def refuse_lost_accounts(self) -> None:
        """A home that had accounts must not pass for one without, in which everyone sees everything.

        Only accounts are granted anything, so a log that was restored without its home tells of them too.
        """
        if not self.home.exists() or self.roll():
            return
        with self.tenant(DEFAULT_TENANT).lease.hold() as repository, repository.read() as store:
            has_grants = any(quad[2] in AGENT for p in _GRANTS for quad in store.match(p=p, g=ACCESS_GRAPH))
        if has_grants or self.home.tenants.exists():
            raise StorageError(
                f"{self.home.path} had accounts, and {self.home.accounts.name}/ in it is lost, so it stays closed. "
                "Restore a backup, or unset KGLAKE_TOKEN and start new accounts with `kglake accounts enable`."
            )

    def tenant(self, name: str) -> Tenant:
        """The default tenant has the home's own store, so turning accounts on moves nothing."""
        if name not in self._tenants:
            if name != DEFAULT_TENANT and not ((roll := self.roll()) and (name,) in roll.tenants):
                raise NotFoundError(f"There is no tenant {name[:80]!r}. `kglake tenant ls` lists them.")
            home = self.home if name == DEFAULT_TENANT else Home(self.home.tenants / name)
            self._tenants.setdefault(name, Tenant(name, home, self.settings))
        tenant = self._tenants[name]
        if name != DEFAULT_TENANT:
            self._refuse_lost(tenant)
        self._keep(tenant.lease)
        return tenant

    def tenant_at(self, home: Home) -> Tenant | None:
        """None for the store of the accounts."""
        return next((each for each in list(self._tenants.values()) if each.home.path == home.path), None)

    def _refuse_lost(self, tenant: Tenant) -> None:
        """A tenant's home is made when it is first used. A mark among the accounts tells that from a lost one."""
        mark = self._registry.lease.home.tenants / tenant.name
        if not mark.exists():
            with tenant.lease.hold(), suppress(OSError):
                mark.parent.mkdir(exist_ok=True)
                mark.touch()
        elif not tenant.home.log.exists():
            raise StorageError(
                f"The tenant {tenant.name} has lost its catalog, which was in {tenant.home.path}. Put that back, or "
                f"restore a backup. To go on with an empty one, delete {mark}."
            )

    def tenants(self) -> list[Tenant]:
        roll = self.roll()
        return [self.tenant(name) for (name,) in sorted(roll.tenants if roll else [(DEFAULT_TENANT,)])]

    @contextmanager
    def turn_of_all_tenants(self) -> Iterator[None]:
        """For a write that depends on every tenant. Other such writes wait, in any process."""
        with self.tenant(DEFAULT_TENANT).lease.hold() as repository, repository.write():
            yield

    def identify(self, roll: Roll, secret: str) -> tuple[UserRow, TokenRow | None]:
        hashed = hash_token(secret)
        if hashed == self._key_hash:
            return THE_OPERATOR, None
        token = roll.tokens.get((hashed,))
        if token is None or is_expired(token):
            raise SignInError("The token is wrong, expired or revoked. Get another with `kglake sign-in`.")
        user = roll.users[token.tenant, token.user]
        if user.vouched_until and user.vouched_until <= datetime.now(UTC):
            raise SignInError(
                f"The tokens of {user.name} are on hold until it next signs in through the provider: `kglake sign-in`."
            )
        return user, token

    def _keep(self, lease: Lease) -> None:
        if self._serving and lease not in self._serving[2]:
            with self._guard:
                url, stack, kept = self._serving
                if lease not in kept:
                    stack.enter_context(lease.serve(url))
                    kept.add(lease)

    @contextmanager
    def serve(self, url: str) -> Iterator[None]:
        """Hold the home for the whole block, and send other processes to `url`.

        Whoever can read the home is its operator, and shows that to the server by a key that lasts as long as it runs.
        """
        self.refuse_lost_accounts()
        key = secrets.token_urlsafe(32)
        self.home.key.unlink(missing_ok=True)
        with open(os.open(self.home.key, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(key)
        with ExitStack() as stack:
            stack.callback(self.home.key.unlink, missing_ok=True)
            self._key_hash, self._serving = hash_token(key), (url, stack, set())
            self.tenant(DEFAULT_TENANT)
            self.roll()
            yield

    def stop_serving(self) -> None:
        """End every wait for news. Other processes now wait for the home, and no longer ask the server."""
        self.stopping.set()
        with self._guard:
            for lease in self._serving[2] if self._serving else ():
                lease.stop_serving()

    @contextmanager
    def closed(self) -> Iterator[None]:
        """Hold every lock with the stores shut, to replace the logs."""
        folders = [self.home.path, *self.home.tenants.glob("*"), *self.home.path.glob(self.home.accounts.name)]
        self.workers.stop_idle()
        self._shut()
        with ExitStack() as stack:
            for folder in folders:
                Home(folder).make_folder()
                stack.callback(HomeLock(Home(folder), self.settings.lock_seconds).release)
            yield
            shutil.rmtree(self._registry.lease.home.tenants, ignore_errors=True)  # the marks of the former tenants
        self._had_accounts = False

    def _shut(self) -> None:
        tenants, self._tenants = self._tenants, {}
        for tenant in tenants.values():
            tenant.close()
        self._registry.lease.close()

    def close(self) -> None:
        self.workers.close()
        self._shut()
