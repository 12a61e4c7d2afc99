"""`diff`: the triples by which two states differ."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from kglake.kernel.operation import Session, operation
from kglake.settings import MEGABYTE
from kglake.store.terms import Quad, text_of


@dataclass(frozen=True)
class Statement:
    """A triple, with its terms spelled as in N-Triples. `graph` is an IRI, or None for the catalog itself."""

    subject: str
    predicate: str
    object: str
    graph: str | None = None


@dataclass(frozen=True)
class Diff:
    """`added` and `removed` are asserted triples. The inferred ones are there if they were asked for."""

    added: tuple[Statement, ...]
    removed: tuple[Statement, ...]
    inferred_added: tuple[Statement, ...] = ()
    inferred_removed: tuple[Statement, ...] = ()


def statements(quads: Iterable[Quad]) -> tuple[Statement, ...]:
    return tuple(Statement(s, p, o, text_of(g) if g else None) for s, p, o, g in sorted(quads))


@operation("GET", "/diff")
def diff(session: Session, old: str, new: str | None = None, inferred: bool = False) -> Diff:
    """Compare two states, or one with the present. A state is a commit, `COMMIT^` for just before it, or a time."""
    with session.lease.hold() as repository, repository.read():
        head = repository.head.offset
        start, end = repository.index.offset(old, head), head if new is None else repository.index.offset(new, head)
        delta = repository.between(min(start, end), max(start, end))
    pairs = [(delta.added, delta.removed), *([(delta.inferred_added, delta.inferred_removed)] if inferred else [])]
    sides = [side for pair in pairs for side in (pair if start <= end else pair[::-1])]
    if sum(len(term) for side in sides for quad in side for term in quad) > session.settings.result_mb * MEGABYTE:
        raise session.settings.passed("result_mb", "The difference is larger than {} MB. Compare nearer states")
    return Diff(*map(statements, sides))
