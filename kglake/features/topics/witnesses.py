"""Chooses among a label's witnesses: the tables of which an account must see one to see the label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from kglake.features.topics.inventory import InventoryTable
from kglake.store.terms import Term

_OF_A_GUARD, _MOST = 8, 100


def spread_over_guards(tables: Sequence[InventoryTable], rows: Iterable[int]) -> tuple[int, ...]:
    """The first few of these rows under each guard, so that accounts with different rights each see some."""
    seen, ranked = Counter[Term | None](), []
    for row in rows:
        seen[guard := tables[row].guard] += 1
        ranked += [(seen[guard], guard is not None, row)] * (seen[guard] <= _OF_A_GUARD)
    return tuple(row for _, _, row in sorted(ranked)[:_MOST])
