"""Turns the text of a shell, form or spreadsheet into the type that a schema gives its key."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal

from kglake.store.shacl.datatypes import NUMBERS, datatypes_of
from kglake.store.shacl.focus import TRUE
from kglake.store.shacl.paths import list_items
from kglake.store.shacl.registry import Registry, Shapes
from kglake.store.terms import Term, datatype_of, is_literal, literal, text_of, value_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import PROP, SH, XSD

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_NUMERIC = (*NUMBERS, XSD.float)


def parse(text: str, datatypes: Sequence[Term]) -> Term | None:
    """The text as the first of these datatypes that can hold it. A time without a zone is in UTC."""
    if XSD.string in datatypes:
        return literal(text)
    for datatype in sorted(datatypes, key=lambda each: (each != XSD.integer, each != XSD.double)):
        with suppress(ValueError, OverflowError):
            if found := _parse(text.strip(), datatype):
                return found
    return None


def _parse(text: str, datatype: Term) -> Term | None:
    if datatype == XSD.boolean:
        return literal(_BOOLEANS[text.lower()]) if text.lower() in _BOOLEANS else None
    if datatype in _NUMERIC:
        if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
            return None
        if datatype == XSD.integer:
            return literal(int(text))
        return literal(Decimal(text)) if datatype == XSD.decimal else Term(f'"{float(text)!r}"^^{datatype}')
    if datatype == XSD.date:
        day = re.sub(r"[T ]00:00:00\Z", "", text)  # as a workbook's cell has it
        return literal(date.fromisoformat(day)) if _DAY.fullmatch(day) else None
    if datatype == XSD.dateTime:
        time = datetime.fromisoformat(text)
        return literal(time if time.tzinfo else time.replace(tzinfo=UTC)) if _DAY.match(text) else None
    return Term(f"{literal(text)}^^{datatype}") if datatype in XSD else None


def key_shapes(shapes: Shapes, root: Term) -> Iterator[tuple[Term, Term]]:
    """Each key that a shape always constrains, with the property shape that does so."""
    view = shapes.view

    def parts(shape: Term) -> list[Term]:
        facts = view.describe(shape)
        listed = [part for members in facts[SH["and"]] for part in list_items(view, members)]
        inner = [] if facts[SH.path] else facts[SH.property] + facts[SH.node] + listed
        return [each for each in inner if not view.has(each, SH.deactivated, TRUE)]

    return ((p, shape) for shape in sorted(reachable([root], parts)) for p in view.objects(shape, SH.path) if p in PROP)


class KeyTypes:
    """For many values in one change. A resource must have its type and directory before it is asked about."""

    def __init__(self, view: View) -> None:
        self._data, self._registry = view, Registry(view)
        self._roots: dict[Term, list[tuple[Term, Term]]] = {}
        self._wanted: dict[tuple[Term, Term], dict[Term, list[tuple[tuple[Term, ...], list[Term]]]]] = {}

    def _declared(self, resource: Term, key: Term) -> Iterator[tuple[tuple[Term, ...], list[Term]]]:
        """The datatypes and the allowed values in each shape for this key."""
        if resource not in self._roots:
            applying = self._registry.applying(self._data, [resource])
            self._roots[resource] = [(graph, root) for graph, focus in applying.items() for root in focus]
        for graph, root in self._roots[resource]:
            if (graph, root) not in self._wanted:
                shapes = self._registry[graph]
                wanted = self._wanted[graph, root] = {}
                for each, shape in key_shapes(shapes, root):
                    allowed = list(list_items(shapes.view, shapes.view.object(shape, SH["in"])))
                    wanted.setdefault(each, []).append((datatypes_of(shapes.view, shape), allowed))
            yield from self._wanted[graph, root].get(key, ())

    def typed(self, resource: Term, key: Term, value: Term) -> Term:
        """What does not parse stays as it is, so that the refusal names it. A number can become another kind."""
        given = datatype_of(value)
        if key not in PROP or not (value[-1] == '"' or given in _NUMERIC):
            return value
        # The narrowest goes first, so that a key that is both a number and an integer gets an integer.
        for datatypes, allowed in sorted(self._declared(resource, key), key=lambda each: len(each[0]) or 99):
            datatypes = datatypes or tuple({datatype_of(each) or XSD.string for each in allowed if is_literal(each)})
            found = value if given in datatypes else parse(text_of(value), _open_to(given, datatypes))
            if found and datatype_of(found) in _NUMERIC:  # sh:in tells 1 from 1.0, and people do not
                return next((each for each in allowed if value_of(each) == value_of(found)), found)
            if found:
                return found
        return value


def _open_to(given: Term | None, datatypes: Sequence[Term]) -> list[Term]:
    return [datatype for datatype in datatypes if not given or datatype in _NUMERIC]


def typed(view: View, resource: Term, key: Term, value: Term) -> Term:
    """A value in the type that the schemas which apply to a resource give this key."""
    return KeyTypes(view).typed(resource, key, value)
