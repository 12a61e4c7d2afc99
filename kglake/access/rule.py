"""The one permission rule. A home has no accounts, so anyone may do anything except forge the record."""

from __future__ import annotations

import getpass
import os
from collections.abc import Iterable

from kglake.errors import InvalidInputError, RefusedError
from kglake.graph.terms import Term
from kglake.graph.vocabulary import is_system_graph

_LONGEST_NAME = 200


def name_actor(name: str | None) -> str:
    """The name that commits are made under: the one given, else `KGLAKE_ACTOR`, else the system's user name."""
    if name is None:
        try:
            name = os.environ.get("KGLAKE_ACTOR") or getpass.getuser()
        except (KeyError, OSError):
            name = f"user {os.getuid()}"
    if not name.strip() or len(name) > _LONGEST_NAME or not name.isprintable():
        raise InvalidInputError(f"An actor's name must be 1 to {_LONGEST_NAME} printable characters.")
    return name.strip()


def permit(actor: str, graphs: Iterable[Term]) -> None:
    """Raise unless the actor may write to these graphs."""
    for graph in graphs:
        if is_system_graph(graph):
            raise RefusedError(
                f"{actor} may not write to {graph}: graphs named urn:kglake:… are kglake's own. Nothing was stored. "
                "Write to the default graph, or to a graph with a name of your own."
            )
