"""Who stands behind an owner's name, and how to reach them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from kglake.access.registry import GroupRow
from kglake.errors import InvalidInputError
from kglake.kernel.operation import Session
from kglake.model.agents import find_agent
from kglake.store.draft import Draft
from kglake.store.store import Store

_ADDRESS = re.compile(r"[^\s@<>,;:]+@[^\s@<>,;:/?&]+")
_URL = re.compile(r"https?://[^\s/@]+(/\S*)?", re.IGNORECASE)
_LONGEST_CONTACT = 500


@dataclass(frozen=True)
class Party:
    """What an owner's name stands for. A plain "name" is no account or group, and a "removed" one no longer is.

    `contact` is an e-mail address or a URL, which the whole tenant may see. Only a group has `members`.
    """

    name: str
    kind: Literal["account", "service", "group", "removed", "name"]
    contact: str | None = None
    members: tuple[str, ...] = ()


def is_contact(text: str) -> bool:
    is_plain = len(text) <= _LONGEST_CONTACT and text.isprintable()
    return is_plain and bool(_ADDRESS.fullmatch(text) or _URL.fullmatch(text))


def clean_contact(text: str | None) -> str | None:
    """None for an empty one."""
    text = (text or "").strip().removeprefix("mailto:")
    if text and not is_contact(text):
        raise InvalidInputError(f"A contact is one e-mail address, or an http or https URL, and not {text[:80]!r}.")
    return text or None


def party_of(session: Session, view: Store | Draft, name: str) -> Party:
    """By an owner's name in any spelling, or one that was joined to it. A plain name that is an address reaches it."""
    roll, name = session.service.roll(), find_agent(view, name).name
    rows = roll.named(session.tenant.name, name) if roll else []
    rows = [row for row in rows if row.name == name] or rows
    if not roll or len(rows) != 1:
        return Party(name, "name", name if len(name) <= _LONGEST_CONTACT and _ADDRESS.fullmatch(name) else None)
    if (row := rows[0]).is_removed:
        return Party(row.name, "removed")
    if isinstance(row, GroupRow):
        return Party(row.name, "group", row.contact, tuple(each.name for each in roll.members_of(row)))
    return Party(row.name, "service" if row.is_service else "account", row.contact)
