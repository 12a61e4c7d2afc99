"""The values of a query's parameters: as people and JSON spell them, and as terms.

A name can carry a type, as in `rows:integer`, for a value that comes as text.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import TypeAlias

from kglake.errors import InvalidInputError
from kglake.features.sparql.results import IRI
from kglake.store.terms import Term, Value, iri, literal

Spelled: TypeAlias = bool | int | float | str


def _decimal(text: str) -> Term:
    if not (number := Decimal(text)).is_finite() or abs(number.adjusted()) > 100:
        raise ValueError(text)
    return literal(number)


_READERS: dict[str, Callable[[str], Term]] = {
    "text": literal,
    "integer": lambda text: literal(int(text)),
    "number": lambda text: literal(float(text)),
    "decimal": _decimal,
    "boolean": lambda text: literal(bool(["false", "true"].index(text.lower()))),
    "date": lambda text: literal(date.fromisoformat(text)),
    "time": lambda text: literal(datetime.fromisoformat(text).astimezone()),
    "iri": iri,
}
_TYPES: dict[type, str] = {IRI: "iri", Decimal: "decimal", datetime: "time", date: "date", float: "number"}


def spell_parameters(parameters: Mapping[str, Value] | None) -> dict[str, Spelled]:
    """Python values in a form that JSON carries without loss."""
    spelled: dict[str, Spelled] = {}
    for name, value in (parameters or {}).items():
        if kind := next((kind for each, kind in _TYPES.items() if isinstance(value, each)), None):
            spelled[f"{name.partition(':')[0]}:{kind}"] = str(value)
        elif isinstance(value, int | str):
            spelled[name] = value
        else:
            raise InvalidInputError(
                f"The parameter {name} must be text, a number, a boolean, a date, a time or an IRI."
            )
    return spelled


def read_parameter(name: str, kind: str, value: Spelled, resolve: Callable[[str], Term]) -> Term:
    """Without a `kind`, the value is taken as it is."""
    if not kind:
        return literal(value)
    if kind != "ref" and kind not in _READERS:
        raise InvalidInputError(f"{kind!r} is not a type of parameter. The types are: {', '.join(_READERS)}, ref.")
    try:
        return _READERS.get(kind, resolve)(str(value))
    except (ValueError, ArithmeticError):
        raise InvalidInputError(f"{value!r} is not a valid {kind} for {name}.") from None
