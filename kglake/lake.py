"""`Lake`, the one entry object. It finds a feature's calls when they are first used."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from kglake.kernel.actors import name_actor
from kglake.kernel.calls import Connection, Group
from kglake.kernel.operation import Caller
from kglake.kernel.settings import read_settings
from kglake.kernel.transport.local import Local

if TYPE_CHECKING:
    from kglake.interface import LakeCalls
    from kglake.kernel.user_files import PathLike
else:
    LakeCalls = Group


def _caller(actor: str | None, token: str | None, tenant: str | None, assistant: str | None) -> Caller:
    return Caller(name_actor(actor), token, tenant, assistant=None if assistant is None else name_actor(assistant))


class Lake(LakeCalls):
    """A catalog. Get one from `open`, `temporary` or `connect`.

    Each write is one commit: all of it is stored, durably, or a `KglakeError` is raised and none of it is. Threads
    may share a `Lake`, and an idle one blocks nobody.

    >>> with Lake.temporary() as lake:
    ...     outcome = lake.update('INSERT DATA { <urn:a> rdfs:label "A" }')
    ...     [row["label"] for row in lake.query("SELECT ?label { ?s rdfs:label ?label }")]
    ['A']
    """

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, "")

    @classmethod
    def open(
        cls,
        path: PathLike | None = None,
        *,
        actor: str | None = None,
        token: str | None = None,
        tenant: str | None = None,
        settings: Mapping[str, float | str] | None = None,
        assistant: str | None = None,
    ) -> Self:
        """The catalog whose home is `path`, else `KGLAKE_HOME`, else `./.kglake`. The first write makes it.

        If it has accounts, you act as the `token`'s, or without one as the operator, on the `tenant` that you name.
        With the name of an `assistant`, commits name that too, and `search` and `query` give no cell values.
        """
        limits, caller = read_settings(settings), _caller(actor, token, tenant, assistant)
        return cls(
            Connection(
                Local(Path(path or os.environ.get("KGLAKE_HOME") or ".kglake"), caller, limits), limits, bool(path)
            )
        )

    @classmethod
    def temporary(cls, *, actor: str | None = None, settings: Mapping[str, float | str] | None = None) -> Self:
        """An empty catalog that is deleted when it is closed."""
        limits = read_settings(settings)
        return cls(Connection(Local.temporary(Caller(name_actor(actor)), limits), limits, True))

    @classmethod
    def connect(
        cls,
        url: str,
        *,
        token: str | None = None,
        actor: str | None = None,
        tenant: str | None = None,
        assistant: str | None = None,
    ) -> Self:
        """The catalog that a server holds. Only the operator's token needs a `tenant`."""
        from kglake.kernel.transport.remote import Remote

        return cls(Connection(Remote(url, _caller(actor, token, tenant, assistant)), read_settings()))

    @property
    def home(self) -> Path | None:
        """The catalog's folder, or None if it was reached by `connect`."""
        return self._connection.home

    def close(self) -> None:
        """Stop the query workers and let go of the home. It also happens when the program ends."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
