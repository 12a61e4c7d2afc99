"""`lake.accounts`, `lake.tenants`, `lake.users`, `lake.groups`, `lake.positions`, `lake.tokens` and `lake.access`."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable

from kglake.errors import SignInError
from kglake.features.accounts import (
    grants,
    groups,
    identities,
    owners,
    passwords,
    permissions,
    positions,
    shell_sign_in,
    tenants,
    tokens,
    users,
)
from kglake.features.accounts.passwords import PasswordChange
from kglake.features.accounts.tenants import Enabled
from kglake.features.accounts.tokens import NewToken
from kglake.kernel.calls import Calls, forward, listing


class Accounts(Calls, under="accounts"):
    whoami = forward(users.whoami)
    sign_in = forward(passwords.sign_in)
    sign_out = forward(passwords.sign_out)

    def sign_in_with_browser(self, show: Callable[[str, str], object] = print) -> NewToken:
        """Wait until you have signed in through a browser, and give a token that expires. The lake then uses it.

        `show` is called with the address to open, and with the code that the page will ask you to confirm.
        """
        secret, deadline = secrets.token_urlsafe(32), time.monotonic() + shell_sign_in.WAIT_SECONDS
        found, transport = self._run(shell_sign_in.collect, secret), self._connection.transport
        root = found.public_url or getattr(transport, "url", found.url)
        show(root.rstrip("/") + found.path, found.code)
        while not (token := self._run(shell_sign_in.collect, secret).token):
            if time.monotonic() > deadline:
                raise SignInError("Nobody confirmed the code in time. Sign in again.")
            time.sleep(1)
        transport.use_token(token.token)
        return token

    def enable(self, *, new_home: bool | None = None) -> Enabled:
        """Turn accounts on, for good, and give the first tokens. What the home holds becomes the tenant `default`.

        `new_home` says whether it may make the home. By default it may if `Lake.open` was given the path.
        """
        return self._run(
            tenants.enable_accounts, True, self._connection.is_home_named if new_home is None else new_home
        )


class Tenants(Calls, under="tenants"):
    add = forward(tenants.add_tenant)
    ls = forward(tenants.list_tenants)


class Users(Calls, under="users"):
    add = forward(users.add_user)
    ls = forward(users.list_users)
    remove = forward(users.remove_user)
    move = forward(users.move_user)
    link = forward(identities.link_user)
    contact = forward(users.set_contact)

    def password(self, password: str, *, user: str | None = None, present: str | None = None) -> PasswordChange:
        """Set your password, given the `present` one if you have one, or as the operator any account's.

        Setting your own ends your provisional tokens. If this lake's is one, it goes on with the result's `token`.
        """
        change = self._run(passwords.set_password, password, user, present)
        if change.token:
            self._connection.transport.use_token(change.token.token)
        return change


class Groups(Calls, under="groups"):
    add = forward(groups.add_group)
    remove = forward(groups.remove_group)
    ls = forward(groups.list_groups)


class OwnerDirectory(Calls, under="owners"):
    ls = listing(owners.list_owners)
    show = forward(owners.show_owner)
    owned = listing(owners.list_owned)
    join = forward(owners.join_owner)


class Positions(Calls, under="positions"):
    add = forward(positions.add_position)
    remove = forward(positions.remove_position)
    ls = forward(positions.list_positions)


class Tokens(Calls, under="tokens"):
    add = forward(tokens.add_token)
    ls = forward(tokens.list_tokens)
    revoke = forward(tokens.revoke_token)


class Access(Calls, under="access"):
    grant = forward(grants.grant)
    revoke = forward(grants.revoke)
    place = forward(grants.place)
    release = forward(grants.release)
    ls = forward(permissions.list_permissions)
    why = forward(permissions.why)
