"""What flows through a process: records with an `id` and any number of values for each attribute."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import TypeAlias

from kglake.errors import InvalidInputError, LimitError
from kglake.features.warehouse.design.grammar import ID
from kglake.store.terms import Term, encode, iri, text_of, value_of

# Operators never change a record or its sets in place, since several processes may share them.
Record: TypeAlias = dict[Term, frozenset[Term]]

NOTHING: frozenset[Term] = frozenset()
MOST_COMBINATIONS = 10_000


def combined(first: Record, second: Record) -> Record:
    return first | {name: values | first.get(name, NOTHING) for name, values in second.items()}


def by_id(records: Iterable[Record]) -> list[Record]:
    """One record for each id, with the values of all that had it."""
    found: dict[frozenset[Term], Record] = {}
    for record in records:
        if key := record.get(ID):
            found[key] = combined(found[key], record) if key in found else record
    return list(found.values())


def minted(prefix: Term, values: Iterable[Term]) -> Term:
    return iri(prefix[1:-1] + "/".join(encode(text_of(value)) for value in values))


def number_of(term: Term) -> Decimal | None:
    """Text that spells a number counts as one."""
    try:
        number = Decimal(text_of(term))
    except ArithmeticError:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 400 else None


def order_of(term: Term) -> tuple[int, Decimal | str]:
    """Numbers by value, and then all else by its text, which suits dates too."""
    number, value = number_of(term), value_of(term)
    if number is not None:
        return 0, number
    return 1, value.isoformat() if isinstance(value, date | datetime) else text_of(term)


def check_combinations(count: int) -> None:
    if count > MOST_COMBINATIONS:
        raise LimitError(f"a record gives more than {MOST_COMBINATIONS:,} combinations.")


def single_id(record: Record) -> Term | None:
    ids = record.get(ID, NOTHING)
    if len(ids) > 1 or any(each[0] == '"' for each in ids):
        found = f"{len(ids):,} values" if len(ids) > 1 else "a literal"
        raise InvalidInputError(f"an id must be one IRI, and not {found}. Convert it to one.")
    return min(ids, default=None)
