"""Where a run gets what it reads: from the catalog, or in a trial from a query worker's copy of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from kglake.errors import NotFoundError
from kglake.features.warehouse.selections import Row, Selector, select
from kglake.kernel.operation import Session
from kglake.model.refs import ref_of
from kglake.store.store import Store
from kglake.store.terms import Term, literal
from kglake.store.vocabulary import KGL

# A table, and the fields of it that a process reads.
Columns: TypeAlias = tuple[Term, tuple[Term, ...]]


@dataclass(frozen=True)
class Inputs:
    read: Callable[[], AbstractContextManager[Store]]
    select: Selector
    rows: Callable[[Columns], Sequence[Row]]

    @staticmethod
    def of(session: Session) -> Inputs:
        return Inputs(session.read, partial(select, session), partial(table_rows, session))


def columns_of(table: Term, terms: Iterable[Term]) -> Columns:
    return table, tuple(sorted(set(terms) - {table}))


def table_rows(session: Session, columns: Columns) -> list[Row]:
    from kglake.features.uploads.rows import rows_of  # slow to load, and a query worker has no use for it

    table, fields = columns
    with session.read() as store:
        if gone := [each for each in (table, *fields) if not store.has(each, KGL.name)]:
            raise NotFoundError(f"{ref_of(store, gone[0])} is no longer in the catalog.")
    return [
        tuple(None if value is None else literal(value) for value in row) for row in rows_of(session, table, fields)
    ]
