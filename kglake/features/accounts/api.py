"""`lake.accounts`, `lake.tenants`, `lake.users`, `lake.positions`, `lake.tokens` and `lake.access`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from kglake.access.registry import DEFAULT_TENANT
from kglake.features.accounts import passwords, permissions, positions, tenants, tokens, users
from kglake.features.accounts.passwords import PasswordChange
from kglake.features.accounts.permissions import Decision, Permissions
from kglake.features.accounts.positions import Position
from kglake.features.accounts.tenants import Enabled
from kglake.features.accounts.tokens import NewToken, Token
from kglake.features.accounts.users import User
from kglake.features.uploads import leavers
from kglake.kernel.operation import Runner


@dataclass(frozen=True)
class Accounts:
    _run: Runner
    _is_home_named: bool

    def enable(self, *, new_home: bool | None = None) -> Enabled:
        """Turn accounts on, for good, and give the first tokens. What the home holds becomes the tenant `default`.

        `new_home` says whether it may make the home. By default it may if `Lake.open` was given the path.
        """
        return self._run(tenants.enable_accounts, True, self._is_home_named if new_home is None else new_home)

    def whoami(self) -> User:
        """The account that this lake acts as."""
        return self._run(users.whoami)

    def sign_in(self, user: str, password: str, *, tenant: str = DEFAULT_TENANT) -> NewToken:
        """Trade a password for a token that expires, to give to `Lake.connect`."""
        return self._run(passwords.sign_in, user, password, tenant)

    def sign_out(self) -> bool:
        """Revoke this lake's token. Says whether it had one."""
        return self._run(passwords.sign_out)


@dataclass(frozen=True)
class Tenants:
    _run: Runner

    def add(self, name: str) -> NewToken:
        """Add a tenant with a store of its own, and give a token for its default admin."""
        return self._run(tenants.add_tenant, name)

    def ls(self) -> tuple[str, ...]:
        """The tenants' names."""
        return self._run(tenants.list_tenants)


@dataclass(frozen=True)
class Users:
    _run: Runner
    _use_token: Callable[[str], None]

    def add(
        self, name: str, *, admin: bool = False, position: str | None = None, password: str | None = None
    ) -> NewToken:
        """Add a user or an admin, and give its first token."""
        return self._run(users.add_user, name, admin, position, password)

    def ls(self, text: str = "") -> tuple[User, ...]:
        """The tenant's accounts, or those with `text` in their name or position."""
        return self._run(users.list_users, text)

    def move(self, name: str, position: str | None) -> User:
        """Give an account another position, or none."""
        return self._run(users.move_user, name, position)

    def password(self, password: str, *, user: str | None = None, present: str | None = None) -> PasswordChange:
        """Set your password, given the `present` one if you have one, or as the operator any account's.

        Setting your own ends your provisional tokens. If this lake's is one, it goes on with the result's `token`.
        """
        change = self._run(passwords.set_password, password, user, present)
        if change.token:
            self._use_token(change.token.token)
        return change

    def remove(self, name: str) -> User:
        """Close an account and revoke its tokens. Its files stay, and its name cannot be used again."""
        return self._run(users.remove_user, name)

    def clear(self, name: str) -> User:
        """End a removed account's quota, and the shares that it gave or was given. Its files stay."""
        return self._run(leavers.clear_user, name)


@dataclass(frozen=True)
class Positions:
    _run: Runner

    def add(self, path: str) -> Position:
        """Add a position such as `acme/sales`, and those above it."""
        return self._run(positions.add_position, path)

    def remove(self, path: str) -> Position:
        """Remove a position that has no account and no position under it."""
        return self._run(positions.remove_position, path)

    def ls(self) -> tuple[Position, ...]:
        """The positions, with the tenant's accounts in each."""
        return self._run(positions.list_positions)


@dataclass(frozen=True)
class Tokens:
    _run: Runner

    def add(self, *, user: str | None = None, label: str = "token", days: float | None = None) -> NewToken:
        """Make a token for yourself, or as the operator for any account."""
        return self._run(tokens.add_token, user, label, days)

    def ls(self, user: str | None = None) -> tuple[Token, ...]:
        """Your tokens, or those of an account that you administer."""
        return self._run(tokens.list_tokens, user)

    def revoke(self, id: str) -> Token:
        """Revoke a token by its id."""
        return self._run(tokens.revoke_token, id)


@dataclass(frozen=True)
class Access:
    _run: Runner

    def grant(self, ref: str, user: str, rights: str) -> Permissions:
        """Set the rights of an account, or `everyone`, on a directory or a data point: any of `rwd`, or `none`."""
        return self._run(permissions.grant, ref, user, rights)

    def revoke(self, ref: str, user: str) -> Permissions:
        """Take away an account's permission. An admin goes back to what it inherits."""
        return self._run(permissions.revoke, ref, user)

    def place(self, ref: str, directory: str) -> Permissions:
        """Put a scanned source, or a part of one, under a managed directory's permissions."""
        return self._run(permissions.place, ref, directory)

    def release(self, ref: str) -> Permissions:
        """Take a scanned source out from under the directory where it was placed."""
        return self._run(permissions.release, ref)

    def ls(self, ref: str) -> Permissions:
        """The owner of a resource, and the permissions that decide who else may use it."""
        return self._run(permissions.list_permissions, ref)

    def why(self, user: str, ref: str) -> Decision:
        """What an account may do with a resource, and why."""
        return self._run(permissions.why, user, ref)
