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
from kglake.model.agents import find_agent
from kglake.model.concepts import find_concept
from kglake.model.refs import resolve
from kglake.store.label_index import names_of
from kglake.store.store import Store
from kglake.store.terms import Term, Value, iri, literal
from kglake.store.twins import present_term
from kglake.store.vocabulary import TAG

Spelled: TypeAlias = bool | int | float | str
# Runs a function of the catalog and a name, on the state that the query reads.
Look: TypeAlias = Callable[[Callable[[Store, str], Term], str], Term]


def _decimal(text: str) -> Term:
    if not (number := Decimal(text)).is_finite() or abs(number.adjusted()) > 100:
        raise ValueError(text)
    return literal(number)


def _tag(store: Store, name: str) -> Term:
    """For a `VALUES` block: its terms, and the tags that its labels once made, which history still names."""
    terms = find_concept(store, name).terms
    former = (TAG[label] for label in sorted({name.strip(), *names_of(store, terms[0])}))
    return Term(" ".join(dict.fromkeys([*terms, *(it for it in former if present_term(store, it) in terms)])))


def _owner(store: Store, name: str) -> Term:
    return Term(" ".join(find_agent(store, name).terms))


_FINDERS: dict[str, Callable[[Store, str], Term]] = {"ref": resolve, "tag": _tag, "owner": _owner}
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


def read_parameter(name: str, kind: str, value: Spelled, look: Look) -> Term:
    """Without a `kind`, the value is taken as it is."""
    if not kind:
        return literal(value)
    if kind not in _FINDERS and kind not in _READERS:
        types = ", ".join([*_READERS, *_FINDERS])
        raise InvalidInputError(f"{kind!r} is not a type of parameter. The types are: {types}.")
    if kind != "text" and not str(value).strip():
        raise InvalidInputError(f"The parameter {name} is empty. Give it a value of the type {kind}.")
    try:
        return look(_FINDERS[kind], str(value)) if kind in _FINDERS else _READERS[kind](str(value))
    except (ValueError, ArithmeticError):
        raise InvalidInputError(f"{value!r} is not a valid {kind} for {name}.") from None
