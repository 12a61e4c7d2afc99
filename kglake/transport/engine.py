"""Runs operations on a home in this process."""

from __future__ import annotations

from pathlib import Path

from kglake.access.rule import permit
from kglake.graph.home import Home
from kglake.graph.lease import Lease
from kglake.graph.repository import Rules
from kglake.graph.sparql.pool import Pool
from kglake.operation import Session
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings


class Engine:
    """Opens nothing until an operation needs it."""

    def __init__(self, path: Path, settings: Settings, readable: tuple[Path, ...] = ()) -> None:
        self.home, self.settings, self._readable = Home(path.expanduser().resolve()), settings, readable
        self.lease = Lease(self.home, Rules(permit, lambda: Reasoner(settings)), settings.lock_seconds)
        self._pool = Pool(self.lease, settings)

    def session(self, actor: str) -> Session:
        return Session(actor, self.settings, self.lease, self._pool, self._readable)

    def close(self) -> None:
        self._pool.close()
        self.lease.close()
