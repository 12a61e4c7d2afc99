"""Destinations: the webhooks, chat channels and mailboxes that the operator lets alerts go to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from typing import Literal, TypeAlias, get_args

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.alerts.outbox import put_cursor, put_rows, read_cursor, rows
from kglake.kernel.operation import Outcome, Session, operation
from kglake.model.contacts import party_of
from kglake.model.labels import clean_label
from kglake.store.follower import last_commit_id
from kglake.store.store import Store
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, Namespace

GRAPH, _DESTINATION = Term("<urn:kglake:subscriptions>"), Namespace("urn:kglake:destination:")
DestinationKind: TypeAlias = Literal["webhook", "email", "slack", "teams", "apprise"]
KINDS: tuple[DestinationKind, ...] = get_args(DestinationKind)
# Without `%`, `!` and quotes, by which an address in one domain can ask a relay for another.
MAIL_ADDRESS = re.compile(r"[A-Za-z0-9_+'-]+(\.[A-Za-z0-9_+'-]+)*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")


@dataclass(frozen=True)
class Destination:
    """It gets the alerts of `recipient`, or with `everything` all that the recipient may see.

    `url_env` and `secret_env` name environment variables of the process that sends. An "email" has an `address`.
    """

    name: str
    kind: DestinationKind
    recipient: str | None = None
    everything: bool = False
    url_env: str | None = None
    secret_env: str | None = None
    address: str | None = None


@contextmanager
def read_whole(session: Session) -> Iterator[Store]:
    """No account's view has the graphs of alerts. The caller shows only what the session's own view has."""
    with session.tenant.lease.hold() as repository, repository.read() as store:
        yield store


def read_destinations(whole: View) -> list[Destination]:
    return sorted(rows(whole, None, KGL.destinationRecord, GRAPH, Destination), key=lambda each: each.name)


def find_destination(whole: View, name: str) -> Destination:
    for each in read_destinations(whole):
        if each.name == name.strip().lower():
            return each
    raise NotFoundError(f"There is no destination {name[:80]!r}. `kglake destination ls` lists them.")


def cleaned(given: Destination) -> Destination:
    """No message repeats a value, since one that is wrong may be the secret itself."""
    name, kind = given.name.strip().lower(), given.kind
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,63}", name):
        raise InvalidInputError("A destination's name is up to 64 letters, digits, dots, hyphens and underscores.")
    if kind not in KINDS:
        raise InvalidInputError(f"A destination's kind is one of {', '.join(KINDS)}.")
    needed = {"url_env": kind != "email", "secret_env": kind == "webhook", "address": kind == "email"}
    values = {key: (getattr(given, key) or "").strip() or None for key in needed}
    for key, value in values.items():
        option = f"{key} (--{key.replace('_', '-')})"
        if needed[key] != bool(value):
            raise InvalidInputError(f"A destination of the kind {kind} {'takes no' if value else 'needs'} {option}.")
        if value and key != "address" and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,99}", value):
            raise InvalidInputError(f"{option} is the name of an environment variable, in capitals, and not its value.")
        if value and key == "address" and not (len(value) < 255 and MAIL_ADDRESS.fullmatch(value)):
            raise InvalidInputError(f"{option} is one e-mail address, such as data@example.org.")
    recipient = clean_label(given.recipient, "A recipient's name") if given.recipient else None
    return Destination(name, kind, recipient, given.everything or not recipient, *values.values())


@operation("GET", "/destinations", role="admin")
def list_destinations(session: Session) -> tuple[Destination, ...]:
    """List where alerts go, besides owners' and followers' own e-mail addresses."""
    with read_whole(session) as whole:
        return tuple(read_destinations(whole))


@operation("POST", "/destinations/set", role="operator")
def set_destination(
    session: Session,
    name: str,
    kind: DestinationKind,
    *,
    recipient: str | None = None,
    everything: bool = False,
    url_env: str | None = None,
    secret_env: str | None = None,
    address: str | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Send an owner's or a follower's alerts to a destination, or without a `recipient` all alerts.

    With accounts, it is told only what its recipient may see, or without one what is open to the whole tenant.
    """
    wanted = cleaned(Destination(name, kind, recipient, everything, url_env, secret_env, address))
    warnings = []
    with session.edit_whole() as edit:
        if wanted.recipient and session.service.roll():
            party = party_of(session, edit.draft, wanted.recipient)
            if party.kind == "removed":
                raise NotFoundError(f"{party.name} was removed, and is sent nothing.")
            if party.kind == "name":
                warnings.append(f"{party.name} is no account or group, so it is told only what is open to all.")
        is_new = wanted not in read_destinations(edit.draft)
        put_rows(edit.draft, _DESTINATION[wanted.name], KGL.destinationRecord, GRAPH, [astuple(wanted)])
        if read_cursor(edit.draft) is None:
            put_cursor(edit.draft, last_commit_id(edit.states))
        outcome = edit.commit(f"Set the destination {wanted.name}", dry_run=dry_run)
        return replace(outcome, added=int(is_new), warnings=tuple(warnings))


@operation("POST", "/destinations/remove", role="operator")
def remove_destination(session: Session, name: str, *, dry_run: bool = False) -> Outcome:
    """Stop sending to a destination."""
    with session.edit_whole() as edit:
        name = find_destination(edit.draft, name).name
        put_rows(edit.draft, _DESTINATION[name], KGL.destinationRecord, GRAPH, [])
        return replace(edit.commit(f"Remove the destination {name}", dry_run=dry_run), removed=1)
