"""The commands for tenants, accounts, positions and credentials."""

from __future__ import annotations

import os
import sys
import threading
import unicodedata
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import print_json, print_rows, remark, report, say
from kglake.cli.target import chosen_tenant, lake_command, lake_group, open_lake
from kglake.errors import InvalidInputError

if TYPE_CHECKING:
    from kglake.access.registry import Scope
    from kglake.features.accounts.tokens import NewToken

accounts = lake_group("accounts", help="Turn accounts on.")
tenant = lake_group("tenant", help="Add and list tenants.")
user = lake_group("user", help="Add, list, move and remove accounts, and set passwords and contacts.")
position = lake_group("position", help="Add, list and remove the positions of an organisation.")
token = lake_group("token", help="Add, list and revoke tokens.")
_scope_option = click.option(
    "--scope", type=click.Choice(["read", "lineage"]), help="Let the token only read, or only send lineage."
)


def _password(prompt: str = "Password", *, is_new: bool) -> str:
    """Never an argument, which other users of the machine could read."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt(prompt, hide_input=True, confirmation_prompt=is_new, err=True))


def _print_token(made: NewToken, as_json: bool) -> None:
    if not as_json:
        remark(f"A token for {made.user}{f' of {made.tenant}' if made.tenant else ''}, for KGLAKE_TOKEN. Shown once:")
    report(made, as_json, made.token)


@lake_command("enable", accounts)
@click.option("--new-home", is_flag=True, help="Make the home, if there is none yet.")
def enable(new_home: bool, as_json: bool) -> None:
    """Turn accounts on, for good, and print the first tokens.

    What the home holds becomes the tenant `default`. Whoever can read the home's files is still its operator.
    """
    enabled = open_lake().accounts.enable(new_home=new_home)
    if as_json:
        print_json(enabled)
        return
    remark(f"Accounts are on in the home {enabled.home}. These tokens are shown once:")
    say(f"operator  {enabled.operator.token}")
    say(f"admin     {enabled.admin.token}")
    for name in enabled.users:
        remark(f"{name} owns files, and now has an account. Give it a token with `kglake token add --user`.")


@lake_command("whoami")
def whoami(as_json: bool) -> None:
    """Say which account you act as."""
    me = open_lake().accounts.whoami()
    facts = ("tenant", me.tenant), ("at", me.position), ("in", ", ".join(me.groups))
    where = "".join(f", {word} {value}" for word, value in facts if value)
    report(me, as_json, f"{me.name} ({me.role}{where})")


@lake_command("sign-in")
@click.argument("name", metavar="[USER]", required=False)
@click.option("--no-browser", is_flag=True, help="Only print the address, to open it on another machine.")
def sign_in(name: str | None, no_browser: bool, as_json: bool) -> None:
    """Sign in through the browser, or as USER with a password, and print a token that expires.

    It asks for the password, or reads it from standard input.
    """

    def show(address: str, code: str) -> None:
        import webbrowser

        remark(f"Open {address} in a browser, and confirm the code {code}.")
        if not no_browser:  # in a thread, since some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    if name is None:
        made = open_lake().accounts.sign_in_with_browser(show)
    else:
        made = open_lake().accounts.sign_in(name, _password(is_new=False), tenant=chosen_tenant() or "default")
    _print_token(made, as_json)


@lake_command("sign-out")
def sign_out(as_json: bool) -> None:
    """Revoke the token in KGLAKE_TOKEN."""
    had_one = open_lake().accounts.sign_out()
    report(had_one, as_json, "The token is revoked." if had_one else "You had no token.")


@lake_command("add", tenant)
def add_tenant(name: str, as_json: bool) -> None:
    """Add a tenant, and print a token for its default admin."""
    _print_token(open_lake().tenants.add(name), as_json)


@lake_command("ls", tenant)
def list_tenants(as_json: bool) -> None:
    """List the tenants."""
    print_rows(open_lake().tenants.ls(), as_json, ("tenant",), lambda name: (name,))


@lake_command("add", user)
@click.option("--admin", is_flag=True, help="Make it an admin.")
@click.option("--position", metavar="PATH", help="Its place in an organisation.")
@click.option("--password", is_flag=True, help="Ask for its password, or read that from standard input.")
@click.option("--service", is_flag=True, help="Make it a job's account, which has no password. You make its tokens.")
@_scope_option
@click.option("--contact", metavar="ADDRESS", help="An e-mail address or a URL that reaches it.")
def add_user(name: str, password: bool, as_json: bool, **options: Any) -> None:
    """Add an account, and print its first token.

    That token ends when the account sets its own password.
    """
    secret = _password(is_new=True) if password else None
    _print_token(open_lake().users.add(name, password=secret, **options), as_json)


@lake_command("ls", user)
@click.argument("text", default="")
def list_users(text: str, as_json: bool) -> None:
    """List the accounts, or those with TEXT in their name or position."""
    print_rows(
        open_lake().users.ls(text),
        as_json,
        ("name", "role", "position", "groups"),
        lambda each: (
            each.name,
            "removed" if each.is_removed else each.role + ", service" * each.is_service,
            each.position,
            each.groups,
        ),
    )


@lake_command("contact", user)
@click.option("--user", "name", metavar="NAME", help="An account that you administer. [default: you]")
def set_contact(address: str, name: str | None, as_json: bool) -> None:
    """Say how to reach an account as an owner.

    ADDRESS is an e-mail address or a URL, which the whole tenant sees. An empty one is removed.
    """
    changed = open_lake().users.contact(address, name)
    report(changed, as_json, f"The contact of {changed.name} is {changed.contact or 'removed'}.")


@lake_command("link", user)
@click.option("--issuer", metavar="URL", help="The provider. [default: the setting oidc_issuer]")
def link_user(name: str, subject: str, issuer: str | None, as_json: bool) -> None:
    """As the operator, let a person use single sign-on for an account that exists.

    SUBJECT is the provider's id for the person, as `user ls --json` shows it. The account's password ends.
    """
    linked = open_lake().users.link(name, subject, issuer)
    report(linked, as_json, f"{linked.name} now signs in at {linked.issuer}.")


@lake_command("move", user)
@click.argument("path", metavar="[POSITION]", required=False)
def move_user(name: str, path: str | None, as_json: bool) -> None:
    """Give an account another position, or none."""
    moved = open_lake().users.move(name, path)
    report(moved, as_json, f"{moved.name} is at {moved.position or 'no position'}.")


@lake_command("password", user)
def set_password(name: str | None, as_json: bool) -> None:
    """Set your password, or as the operator any account's.

    It asks for your present password, if you have one, and then for the new one. Standard input can give them, one on
    each line. Setting your own ends your provisional tokens: if KGLAKE_TOKEN is one, another is printed.
    """
    lake = open_lake()
    me, present = lake.accounts.whoami(), None
    is_own = unicodedata.normalize("NFC", name or me.name).strip() == me.name and os.environ.get("KGLAKE_TOKEN")
    if is_own and me.has_password:
        present = _password("Present password", is_new=False)
    password = _password("New password", is_new=True)
    if present is not None and not password:
        raise InvalidInputError(f"{me.name} has a password. Give the present one, and the new one on a second line.")
    changed = lake.users.password(password, user=name, present=present)
    if as_json:
        print_json(changed)
        return
    (remark if changed.token else say)(f"The password of {changed.name} is set.")
    for each in changed.ended:
        why = ", since an admin may have known it" if each.is_provisional else ""
        remark(f"The token {each.id} ({each.label}) has ended{why}.")
    if changed.token:
        remark("The one in KGLAKE_TOKEN is among them.")
        _print_token(changed.token, as_json)


@lake_command("remove", user)
def remove_user(name: str, as_json: bool) -> None:
    """Close an account and revoke its tokens.

    Its files stay, and its name cannot be used again.
    """
    removed = open_lake().users.remove(name)
    report(removed, as_json, f"Removed {removed.name}.")


@lake_command("clear", user)
def clear_user(name: str, as_json: bool) -> None:
    """End a removed account's quota, and the shares that it gave or was given."""
    cleared = open_lake().users.clear(name)
    report(cleared, as_json, f"{cleared.name} has no quota and no shares.")


@lake_command("add", position)
def add_position(path: str, as_json: bool) -> None:
    """Add a position such as acme/sales, and those above it."""
    added = open_lake().positions.add(path)
    report(added, as_json, f"Added {added.path}.")


@lake_command("remove", position)
def remove_position(path: str, as_json: bool) -> None:
    """Remove a position that has no account and no position under it."""
    removed = open_lake().positions.remove(path)
    report(removed, as_json, f"Removed {removed.path}.")


@lake_command("ls", position)
def list_positions(as_json: bool) -> None:
    """List the positions, with the tenant's accounts in each."""
    found = open_lake().positions.ls()
    print_rows(found, as_json, ("position", "admins", "users"), lambda each: (each.path, each.admins, each.users))


@lake_command("add", token)
@click.option(
    "--user", "name", metavar="NAME", help="A service account that you added, or as the operator any. [default: yours]"
)
@click.option("--label", default="token", help="What it is for.")
@click.option("--days", type=float, metavar="N", help="How long it lasts. [default: until it is revoked]")
@_scope_option
def add_token(name: str | None, label: str, days: float | None, scope: Scope | None, as_json: bool) -> None:
    """Make a token."""
    _print_token(open_lake().tokens.add(user=name, label=label, days=days, scope=scope), as_json)


@lake_command("ls", token)
@click.option("--user", "name", metavar="NAME", help="An account that you administer. [default: you]")
def list_tokens(name: str | None, as_json: bool) -> None:
    """List tokens.

    A provisional one may be known to an admin, and ends when the account sets its password.
    """
    print_rows(
        open_lake().tokens.ls(name),
        as_json,
        ("id", "label", "created", "expires", "provisional", "scope"),
        lambda each: (
            each.id,
            each.label,
            f"{each.created:%F}",
            each.expires and each.expires.replace(microsecond=0),
            "yes" * each.is_provisional,
            each.scope,
        ),
    )


@lake_command("revoke", token)
def revoke_token(id: str, as_json: bool) -> None:
    """Revoke a token by its id."""
    revoked = open_lake().tokens.revoke(id)
    report(revoked, as_json, f"Revoked the token {revoked.id} of {revoked.user}.")
