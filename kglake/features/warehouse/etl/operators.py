"""The records that flow through a process, and the operators on them: Skoutas and Simitsis's, and `synchronize`."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from itertools import product
from math import prod
from typing import TypeAlias

from kglake.errors import InvalidInputError, LimitError
from kglake.features.warehouse.design.grammar import ID, PLACEHOLDER, attribute_named, attributes_in
from kglake.features.warehouse.design.model import Step
from kglake.model.key_types import parse
from kglake.store.literals import rewritten
from kglake.store.shacl.patterns import matcher
from kglake.store.terms import Term, encode, iri, literal, text_of, value_of
from kglake.store.vocabulary import XSD

# An `id`, and any number of values for each attribute.
# Operators never change a record or its sets in place, since several processes may share them.
Record: TypeAlias = dict[Term, frozenset[Term]]

NOTHING: frozenset[Term] = frozenset()
MOST_COMBINATIONS = 10_000
_TESTS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TYPES = {
    "integer": XSD.integer, "decimal": XSD.decimal, "double": XSD.double, "boolean": XSD.boolean, "date": XSD.date,
    "datetime": XSD.dateTime,
}  # fmt: skip
_ON_TEXT: dict[str, Callable[[str], str]] = {"string": str, "lower": str.lower, "upper": str.upper, "trim": str.strip}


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


class Operators:
    """`flow` gives another process's records. `dropped` counts the values that could not be converted or summed."""

    def __init__(self, flow: Callable[[str], list[Record]], minting: Term) -> None:
        self._flow, self._minting = flow, minting
        self.dropped: defaultdict[Term, set[Term]] = defaultdict(set)

    def apply(self, step: Step, records: list[Record]) -> list[Record]:
        return list(getattr(self, f"_{step.operator}")(step, records))

    def _filter(self, step: Step, records: list[Record]) -> Iterable[Record]:
        attribute, word = step.operands[0], text_of(step.operands[1])
        if len(step.operands) == 2:
            return (each for each in records if bool(each.get(attribute)) == (word == "exists"))
        wanted = order_of(step.operands[2])
        matches = matcher(text_of(step.operands[2])) if word == "matches" else None

        def passes(value: Term) -> bool:
            if matches:
                return matches(text_of(value))
            found = order_of(value)
            return found[0] == wanted[0] and bool(_TESTS.get(word, operator.eq)(found, wanted))

        return (each for each in records if any(map(passes, each.get(attribute, NOTHING))) != (word == "!="))

    def _converted(self, attribute: Term, value: Term, how: Term) -> Term | None:
        word, text = text_of(how), text_of(value)
        if how[0] == "<":
            return minted(how, [value])
        if word in _ON_TEXT:
            return literal(_ON_TEXT[word](text))
        try:
            found = iri(text) if word == "iri" else parse(text, [_TYPES[word]])
        except InvalidInputError:
            found = None
        if found is None:
            self.dropped[attribute].add(value)
        return found

    def _convert(self, step: Step, records: list[Record]) -> list[Record]:
        for name, how in step.assignments():
            values = {value for record in records for value in record.get(name, NOTHING)}
            new = {value: found for value in values if (found := self._converted(name, value, how))}
            stored = rewritten(list(new.values()))
            new = {value: stored.get(found, found) for value, found in new.items()}
            records = [it | {name: frozenset(filter(None, map(new.get, it.get(name, NOTHING))))} for it in records]
        return records

    def _merge(self, step: Step, records: list[Record]) -> Iterator[Record]:
        def filled(template: Term, record: Record) -> Iterable[Term]:
            text, names = text_of(template), attributes_in(template)
            if PLACEHOLDER.fullmatch(text):
                return record.get(names[0], NOTHING)
            check_combinations(prod(len(record.get(name, NOTHING)) for name in set(names)))
            names = sorted(set(names))
            return [
                _fill(text, dict(zip(names, values, strict=True)))
                for values in product(*(record.get(name, NOTHING) for name in names))
            ]

        for record in records:
            made: defaultdict[Term, set[Term]] = defaultdict(set)
            for name, template in step.assignments():
                made[name].update(filled(template, record))
            yield record | {name: frozenset(values) for name, values in made.items()}

    def _split(self, step: Step, records: list[Record]) -> Iterator[Record]:
        targets, at = step.all("into"), step.text("at") or None
        for record in records:
            made: dict[Term, set[Term]] = {name: set() for name in targets}
            for value in record.get(step.all("of")[0], NOTHING):
                pieces = text_of(value).split(at, len(targets) - 1 if len(targets) > 1 else -1)
                for number, piece in enumerate(pieces):
                    if piece.strip():
                        made[targets[min(number, len(targets) - 1)]].add(literal(piece.strip()))
            yield record | {name: frozenset(values) for name, values in made.items()}

    def _aggregate(self, step: Step, records: list[Record]) -> Iterator[Record]:
        keys, groups = step.all("by"), defaultdict[tuple[Term, ...], list[Record]](list)
        for record in by_id(records):
            check_combinations(prod(len(record.get(key, NOTHING)) for key in keys))
            for values in product(*(record.get(key, NOTHING) for key in keys)):
                groups[values].append(record)
        for values, members in groups.items():
            is_own_id = len(values) == 1 and values[0][0] != '"' and not step.one("as")
            made = {ID: frozenset([values[0] if is_own_id else minted(step.one("as") or self._minting, values)])}
            made |= {} if is_own_id else {key: frozenset([value]) for key, value in zip(keys, values, strict=True)}
            yield made | {name: self._total(formula, members) for name, formula in step.assignments("by", "as")}

    def _total(self, formula: Term, members: list[Record]) -> frozenset[Term]:
        word, name = text_of(formula).partition(" ")[0], next(iter(attributes_in(formula)), ID)
        values = [value for each in members for value in each.get(name, NOTHING)]
        if word == "count":
            return frozenset([literal(len(values))])
        if word in ("min", "max"):
            ordered = sorted(values, key=lambda value: (order_of(value), value), reverse=word == "max")
            return frozenset(ordered[:1])
        self.dropped[name].update(value for value in values if number_of(value) is None)
        numbers = sorted(number for number in map(number_of, values) if number is not None)
        if not numbers:
            return NOTHING
        total = sum(numbers, Decimal()) / (len(numbers) if word == "average" else 1)
        return frozenset([literal(int(total) if total == int(total) else Decimal(f"{total:.12f}").normalize())])

    def _sort(self, step: Step, records: list[Record]) -> Iterator[Record]:
        """Ties go by id, so that the order of the source does not matter. Those with no value are last."""
        is_reversed, records = step.text("order") == "descending", sorted(by_id(records), key=lambda it: min(it[ID]))
        for key in reversed(step.all("by")):
            places = [sorted(map(order_of, each.get(key, NOTHING)), reverse=is_reversed)[:1] for each in records]
            order = sorted(
                (at for at, place in enumerate(places) if place), key=places.__getitem__, reverse=is_reversed
            )
            records = [records[at] for at in order] + [each for each in records if not each.get(key)]
        for rank, record in enumerate(records[: int(step.text("limit") or len(records))], 1):
            yield record | {name: frozenset([literal(rank)]) for name in step.all("rank")}

    def _union(self, step: Step, records: list[Record]) -> list[Record]:
        return by_id([*records, *(each for name in step.operands for each in self._flow(text_of(name)))])

    def _partners(self, step: Step, mine: Term, theirs: Term) -> tuple[list[Record], Callable[[Record], set[int]]]:
        others, index = by_id(self._flow(step.text("with"))), defaultdict[tuple[bool, str], set[int]](set)
        for number, other in enumerate(others):
            for value in other.get(theirs, NOTHING):
                index[_key(value)].add(number)
        return others, lambda record: {it for value in record.get(mine, NOTHING) for it in index.get(_key(value), ())}

    def _join(self, step: Step, records: list[Record]) -> Iterator[Record]:
        others, partners = self._partners(step, step.all("on")[0], step.one("equals") or ID)
        for record in records:
            found = partners(record)
            check_combinations(len(found))
            for number in found:
                record = combined(record, others[number] | {ID: NOTHING})
            if found or step.text("keep") == "all":
                yield record

    def _synchronize(self, step: Step, records: list[Record]) -> Iterator[Record]:
        """The other flow fills the gaps in the records that it matches, and adds those that match none."""
        (others, partners), matched = self._partners(step, *step.all("on")[:1] * 2), set[int]()
        for record in records:
            theirs: Record = {}
            check_combinations(len(found := partners(record)))
            for number in found:
                theirs = combined(theirs, others[number])
            matched |= found
            yield theirs | {name: values for name, values in record.items() if values}
        yield from (other for number, other in enumerate(others) if number not in matched)


def _key(value: Term) -> tuple[bool, str]:
    """Literals match by their text, whatever their language or datatype."""
    return value[0] == '"', text_of(value)


def _fill(template: str, values: dict[Term, Term]) -> Term:
    return literal(PLACEHOLDER.sub(lambda found: text_of(values[attribute_named(found[1])]), template))
