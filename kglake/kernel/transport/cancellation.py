"""Cancels a write that a server has under way, and says what became of it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from kglake.kernel.operation import Session, operation
from kglake.store.tickets import Fate, Ticket

TICKET_HEADER, STORED_HEADER = "Kglake-Ticket", "Kglake-Stored"
_REMEMBERED, _WAIT_SECONDS = 10_000, 2


class _Tickets:
    """The last tickets that callers named. Their names are random, and so only its caller knows one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tickets: dict[int, tuple[Ticket, float]] = {}
        self._since = float("inf")  # none that came later is forgotten

    def open(self) -> None:
        self._since = time.monotonic()

    def issue(self, name: str, is_abandoned: Callable[[], bool]) -> Ticket:
        """One that was cancelled before its request came stays so."""
        with self._lock:
            known = self._tickets.get(hash(name))
            return known[0] if known and not known[0].is_over.is_set() else self._add(name, Ticket(is_abandoned))

    def cancel(self, name: str, age: float) -> Fate:
        with self._lock:
            if known := self._tickets.get(hash(name)):
                ticket = known[0]
            else:
                ticket = self._add(name, Ticket())
                if not time.monotonic() - age > self._since:
                    ticket.cancel(0)
                    return Fate("unknown")
        return ticket.cancel(_WAIT_SECONDS)

    def _add(self, name: str, ticket: Ticket) -> Ticket:
        self._tickets[hash(name)] = ticket, time.monotonic()
        if len(self._tickets) > _REMEMBERED:
            self._since = max(self._since, self._tickets.pop(next(iter(self._tickets)))[1])
        return ticket


TICKETS = _Tickets()


@operation("POST", "/writes/cancel", scopes=("read", "lineage"))
def cancel_write(session: Session, ticket: str, age_seconds: float) -> Fate:
    """Cancel the request with this `Kglake-Ticket` header, unless it has stored something. Says which it was.

    By `age_seconds`, the time since it was sent, a server tells a request that never came from one that it forgot.
    """
    return TICKETS.cancel(ticket, age_seconds)
