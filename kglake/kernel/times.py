"""Times and past states, as a caller gives them and as operations take them."""

from __future__ import annotations

from datetime import date, datetime, time
from typing import TypeAlias

from kglake.errors import InvalidInputError


def moment(given: date | None) -> datetime | None:
    """A time without a zone is the caller's own, which need not be the server's."""
    if given is None:
        return None
    if not isinstance(given, date):
        raise InvalidInputError(f"A time must be a date or a datetime, not {given!r}.")
    try:
        return (given if isinstance(given, datetime) else datetime.combine(given, time.min)).astimezone()
    except (ValueError, OverflowError):
        raise InvalidInputError(f"The time {given} is too far away.") from None


State: TypeAlias = str | date  # a commit, or a time


def spell_state(state: State | None) -> str | None:
    """A time without a zone is the caller's own, which need not be the server's."""
    return (
        (state.astimezone() if isinstance(state, datetime) else state).isoformat() if isinstance(state, date) else state
    )
