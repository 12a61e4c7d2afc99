"""Accounts that a provider of single sign-on vouches for. Each is known by its issuer and subject, and nothing else."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from kglake.access.registry import Amendment, GroupRow, Roll, TokenRow, UserRow
from kglake.access.rule import DEFAULT_ADMIN, EVERYONE, Role
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError, SignInError
from kglake.features.accounts.passwords import SESSION_LABEL
from kglake.features.accounts.roll import amend, find_user, is_taken, new_name, roll_of
from kglake.features.accounts.settings import SignInSettings
from kglake.features.accounts.tokens import NewToken, issue, tokens_of
from kglake.features.accounts.users import User, user_of
from kglake.kernel.operation import Session, operation
from kglake.model.contacts import is_contact
from kglake.store.label_index import name_key
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT

_LONGEST_SUBJECT = 255  # OpenID Connect Core, 2
_LONGEST_NAME, _MOST_GROUPS, _LONGEST_TRUST_DAYS = 100, 2000, 36_500


@dataclass(frozen=True)
class Arrival:
    token: NewToken
    warnings: tuple[str, ...]


def claim_at(claims: Mapping[str, Any], name: str) -> Any:
    """A claim by its name, or by a path with dots such as `realm_access.roles`."""
    if name in claims:
        return claims[name]
    found: Any = claims
    for step in name.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    return found


def _is_subject(subject: object) -> bool:
    return isinstance(subject, str) and 0 < len(subject) <= _LONGEST_SUBJECT and subject.isprintable()


def _claimed_groups(claims: Mapping[str, Any], settings: SignInSettings) -> list[str]:
    """A provider may give a single group as text, and leave the claim out for someone who has none."""
    given = claim_at(claims, settings.oidc_groups_claim) or []
    given = [given] if isinstance(given, str) else given
    if not isinstance(given, list) or len(given) > _MOST_GROUPS or not all(type(it) in (str, int) for it in given):
        raise SignInError(
            f"The provider's claim {settings.oidc_groups_claim!r} is not a list of at most {_MOST_GROUPS:,} names. "
            "Ask the operator to check the setting oidc_groups_claim."
        )
    return sorted({text for each in given if (text := str(each)).strip() and text.isprintable()})


def _in_tenant(session: Session, claims: Mapping[str, Any], settings: SignInSettings) -> Session:
    name = claim_at(claims, settings.oidc_tenant_claim) if settings.oidc_tenant_claim else settings.oidc_tenant
    with suppress(NotFoundError):
        if isinstance(name, str):
            return replace(session, tenant=session.service.tenant(name))
    raise SignInError(f"Your sign-in is for the tenant {name!r:.80}, which this server lacks. Ask the operator.")


def _account_of(roll: Roll, tenant: str, issuer: str, subject: str) -> UserRow | None:
    return next(
        (it for it in roll.users.values() if (it.tenant, it.issuer, it.subject) == (tenant, issuer, subject)), None
    )


def _is_free(session: Session, roll: Roll, name: str) -> bool:
    """Nobody vets a name that comes from a claim. So it must not be one that a catalog's permissions still hold."""
    with session.tenant.lease.hold() as repository, repository.read() as whole:
        is_granted = whole.has(o=AGENT[name], g=ACCESS_GRAPH)
    return not is_granted and not is_taken(session, roll, name)


def _wanted_name(claims: Mapping[str, Any], settings: SignInSettings) -> str:
    for claim in (settings.oidc_name_claim, "email", "sub"):
        with suppress(InvalidInputError):
            if isinstance(text := claim_at(claims, claim), str):
                return new_name(text.replace("/", "-")[:_LONGEST_NAME], "An account")
    return "user"


def _new_account(session: Session, roll: Roll, claims: Mapping[str, Any], warnings: list[str]) -> UserRow:
    settings, email = session.settings.of(SignInSettings), claims.get("email")
    name = wanted = _wanted_name(claims, settings)
    if not _is_free(session, roll, wanted):
        name = next(each for number in count(2) if _is_free(session, roll, each := f"{wanted}-{number}"))
        warnings.append(
            f"The name {wanted} is taken, so you are {name}. If that account is yours, sign in to it and connect it "
            "on its page, or ask the operator for `kglake user link`."
        )
    is_reachable = isinstance(email, str) and is_contact(email) and claims.get("email_verified") not in (False, "false")
    row = UserRow(session.tenant.name, name, "user", contact=email if is_reachable else None)
    return replace(row, issuer=settings.issuer, subject=claims["sub"], adders="[]")


def _vouched_until(settings: SignInSettings) -> datetime:
    return datetime.now(UTC) + timedelta(days=min(settings.oidc_trust_days, _LONGEST_TRUST_DAYS))


def _make_groups(session: Session, amendment: Amendment, user: UserRow, claimed: list[str]) -> Iterator[str]:
    """Those that no group follows yet. A claim never joins a group that an admin keeps. Gives the warnings."""
    roll, before = amendment.roll, set(json.loads(user.claims or "[]"))
    followed = {group.claim for group in roll.groups.values() if group.tenant == user.tenant}
    made = {name_key(user.name)}
    for claim in claimed:
        if claim in followed or name_key(claim) == EVERYONE:
            continue
        with suppress(InvalidInputError):
            name = new_name(claim.strip("/"), "A group")  # some providers give a path
            if name_key(name) not in made and _is_free(session, roll, name):
                amendment.puts.append(GroupRow(user.tenant, name, claim=claim))
                made.add(name_key(name))
                continue
        if claim not in before:
            yield (
                f"Your group {claim[:80]!r} gives you no rights here, since that name is taken. "
                "An admin can map it with `kglake group add NAME --claim VALUE`."
            )


def _linked(amendment: Amendment, row: UserRow, issuer: str, subject: str) -> UserRow:
    """From now on the provider alone lets people into the account. Another that had this identity loses it."""
    if row.name == DEFAULT_ADMIN or not row.tenant or row.is_service:
        raise RefusedError(f"The account {row.name} is not one person's, and cannot use single sign-on.")
    roll = amendment.roll
    if (other := _account_of(roll, row.tenant, issuer, subject)) and other != row:
        amendment.puts.append(replace(other, issuer=None, subject=None, claims=None, vouched_until=None, role="user"))
        amendment.drops += tokens_of(roll, other)
    amendment.drops += [it for it in tokens_of(roll, row) if it.is_provisional or it.label == SESSION_LABEL]
    row = replace(row, adders=json.dumps(sorted(roll.account(row).adders)))
    return replace(row, issuer=issuer, subject=subject, password_hash=None, has_provisional_password=False)


def _to_link(roll: Roll, token: TokenRow, tenant: str, known: UserRow | None) -> UserRow:
    if token.key not in roll.tokens:
        raise SignInError("You were signed out meanwhile. Sign in to the account, and connect it again.")
    if token.tenant != tenant or (known and known.is_removed):
        raise RefusedError("That sign-in belongs to another tenant, or to an account that was removed.")
    return roll.users[token.tenant, token.user]


def arrive(session: Session, claims: Mapping[str, Any], linking: TokenRow | None = None) -> Arrival:
    """Sign in the subject of these verified claims, and make its account if this is the first time.

    With `linking`, the subject takes over the account of that token instead.
    """
    settings, subject, now = session.settings.of(SignInSettings), claims["sub"], datetime.now(UTC)
    if not _is_subject(subject):
        raise SignInError("The sign-in was refused, since the provider's subject is not 1 to 255 printable characters.")
    session, claimed, warnings = _in_tenant(session, claims, settings), _claimed_groups(claims, settings), list[str]()
    is_admin = settings.oidc_admin_group in claimed
    is_welcome = is_admin or not settings.oidc_user_group or settings.oidc_user_group in claimed
    if settings.oidc_groups_claim in (claims.get("_claim_names") or ()):  # OpenID Connect Core, 5.6.2
        warnings.append("The provider left out your groups, as some do when there are many. Tell the operator.")
    with amend(replace(session, actor="kglake"), "Sign in through the provider") as amendment:
        roll, tenant = amendment.roll, session.tenant.name
        row = _account_of(roll, tenant, settings.issuer, subject)
        if linking and is_welcome:
            row = _linked(amendment, _to_link(roll, linking, tenant, row), settings.issuer, subject)
        if row and row.is_removed:
            raise RefusedError(f"Your account here, {row.name}, was removed. Ask the operator.")
        if is_welcome:
            row = row or _new_account(session, roll, claims, warnings)
            warnings += _make_groups(session, amendment, row, claimed)
            role: Role = ("admin" if is_admin else "user") if settings.oidc_admin_group else row.role
            until = _vouched_until(settings)
            amendment.puts.append(row := replace(row, role=role, claims=json.dumps(claimed), vouched_until=until))
            token = issue(amendment, row, SESSION_LABEL, session.settings.session_seconds, is_provisional=False)
            return Arrival(token, tuple(warnings))
        if row:  # we have just learnt that it has left
            amendment.puts.append(replace(row, claims=None, vouched_until=now))
    raise RefusedError(f"Only members of the group {settings.oidc_user_group} may use this catalog.")


@operation("POST", "/users/link", role="operator")
def link_user(session: Session, name: str, subject: str, issuer: str | None = None) -> User:
    """Let the person whom the provider knows as `subject` sign in to an account that exists. Its password ends.

    `issuer` is by default the setting oidc_issuer.
    """
    settings = session.settings.of(SignInSettings)
    if not (issuer := (issuer or settings.issuer).strip().rstrip("/")):
        raise ConflictError("Single sign-on is not set up here. Give the provider's URL with --issuer.")
    if not _is_subject(subject) or not _is_subject(issuer):
        raise InvalidInputError(f"A subject and an issuer are each 1 to {_LONGEST_SUBJECT} printable characters.")
    with amend(session, f"Link {name} to single sign-on") as amendment:
        row = _linked(amendment, find_user(session, amendment.roll, name), issuer, subject)
        amendment.puts.append(row := replace(row, claims=None, vouched_until=_vouched_until(settings)))
    return user_of(row, roll_of(session))
