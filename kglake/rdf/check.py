"""`check`: whether the log is whole, the store equals it, and the catalog meets its shapes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pyoxigraph as ox

from kglake.errors import StorageError
from kglake.graph.builtin import ontology
from kglake.graph.patch import to_nquads
from kglake.graph.shacl.gate import violations
from kglake.graph.store import Store
from kglake.graph.vocabulary import STATE_GRAPH
from kglake.operation import Session, operation

_SHOWN = 100


@dataclass(frozen=True)
class CheckReport:
    """`triples` counts those of all graphs. The home is sound if `problems` is empty."""

    ok: bool
    commits: int
    triples: int
    problems: tuple[str, ...]


@operation("POST", "/check", writes=False)
def check(session: Session, repair: bool = False) -> CheckReport:
    """Verify the log's checksums, that the store equals a replay of the log, and every shape.

    With `repair`, the store is first made again from the log.
    """
    with session.lease.hold() as repository:
        if repair:
            repository.rebuild()
        with repository.read() as store:
            problems: list[str] = []
            commits, expected = 0, set(to_nquads(ontology()).split(b"\n")[:-1])
            try:
                for record in repository.log.records(end=repository.head.offset):
                    patch = record.patch()
                    expected.difference_update(patch.removed.split(b"\n")[:-1])
                    expected.update(patch.added.split(b"\n")[:-1])
                    commits += 1
            except StorageError as error:
                return CheckReport(False, commits, 0, (str(error),))
            try:
                problems += _differences(store, expected)
                problems += map(str, violations(store))
            except (OSError, RuntimeError) as error:
                problems.append(f"The store cannot be read: {error}. Run `kglake check --repair`.")
            more = [f"and {len(problems) - _SHOWN} more"] * (len(problems) > _SHOWN)
            return CheckReport(not problems, commits, len(expected), (*problems[:_SHOWN], *more))


def _differences(store: Store, expected: set[bytes]) -> Iterator[str]:
    rows = (store.oxigraph.dump(format=ox.RdfFormat.N_QUADS) or b"").split(b"\n")[:-1]
    stored = {row for row in rows if not row.endswith(f"{STATE_GRAPH} .".encode())}
    for side, words in (
        (expected - stored, "lacks {} triples of"),
        (stored - expected, "has {} triples that are not in"),
    ):
        if side:
            example = min(side).decode()[:300]
            yield f"The store {words.format(len(side))} the log, such as {example} Run `kglake check --repair`."
