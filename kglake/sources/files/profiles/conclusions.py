"""Draws a table's description from its profile: types, null counts and distinct counts, and what stays in doubt."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kglake.sources.files.descriptions import DataType, FieldDescription, TableDescription
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.cells import EITHER_ORDER, Evidence
from kglake.sources.files.profiles.distinct import Distinct
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile
from kglake.sources.files.profiles.samples import is_key_name, is_secret_name
from kglake.sources.files.profiles.sensitive import suggest
from kglake.sources.files.profiles.spellings import DATE_ORDERS, SIGN_NULLS, SURE_NULLS, TRUE_WORDS, UNIT_SIGNS
from kglake.sources.files.profiles.value_formats import boolean_format, number_format, temporal_format

_CONTAINERS = frozenset({"object", "array", "map"})
_NUMBERS = frozenset({"integer", "number"})
_NUMBERS_PER_STRAY = 3
OPEN_DATE_ORDER = "dates like 01/02/2024 may have the day or the month first; settle it with --date-order dmy or mdy"


def describe(profile: TableProfile, options: ReadOptions) -> tuple[TableDescription, list[str]]:
    """The description, and the warnings of both the reader and this step."""
    judge = _Judge(profile, options)
    fields = judge.members(profile.root)
    dialect = profile.dialect
    if dialect is not None and dialect.header_rows is not None:
        dialect = replace(dialect, decimal=judge.decimal, thousands=min(judge.group_marks, default=None))
    warnings = profile.warnings + [text.replace("{}", name_list(names), 1) for text, names in judge.doubts.items()]
    return TableDescription(profile.root.records, fields, dialect, profile.sheet), warnings


@dataclass(frozen=True)
class Convention:
    """How one field spells its values. Where day and month could be either way round, the day is first."""

    nulls: frozenset[str]
    decimal: str
    date_order: str


def conventions(profile: TableProfile, options: ReadOptions) -> Callable[[str, FieldProfile], Convention]:
    """Gives the convention that `describe` finds in any field of the table, by its name and profile."""
    return _Judge(profile, options).convention


def name_list(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:3])
    return shown + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def widest(types: set[DataType]) -> DataType:
    """The one type that holds values of all these types."""
    types = types - {"unknown"}
    if len(types) <= 1:
        return next(iter(types), "unknown")
    if types <= _NUMBERS:
        return "number"
    if types == {"date", "datetime"}:
        return "datetime"
    for container in ("array", "object", "map"):
        if container in types:
            return container
    return "string"


def _units(evidence: Evidence) -> list[str]:
    return [sign for sign in UNIT_SIGNS if sign in evidence.marks] if evidence.marks else []


class _Judge:
    """Settles each field. What one column leaves open, such as the decimal mark, the other columns decide."""

    def __init__(self, profile: TableProfile, options: ReadOptions) -> None:
        self._options = options
        self._delimiter = profile.dialect.delimiter if profile.dialect else None
        self._is_text = bool(self._delimiter) or profile.is_delimited
        self.doubts: dict[str, list[str]] = {}
        self.group_marks: set[str] = set()
        columns = [m.evidence for m in profile.root.members.values() if m.evidence and m.evidence.value_count]
        votes = [marks for column in columns if len(marks := self._decimals(column)) == 1]
        self._decimal_is_known = bool(options.decimal) or len(set(votes)) == 1
        usual = "," if self._delimiter == ";" and any(self._decimals(c) and "," in c.marks for c in columns) else "."
        self.decimal = options.decimal or (max(".,", key=votes.count) if votes else usual)
        self._numeric_nulls = {marker for column in columns if self._decimals(column) for marker in column.markers}

    def members(
        self, parent: FieldProfile, above: str = "", *, is_secret: bool = False
    ) -> tuple[FieldDescription, ...]:
        """`above` is the parent's name."""
        typed = [(self._field(name, member, parent.records), member) for (name, _), member in parent.members.items()]
        traits = [member.traits(field.name, field.data_type, field.distinct_count) for field, member in typed]
        fields = []
        for (field, member), suggested in zip(typed, suggest(traits, above), strict=True):
            is_closed = is_secret or bool(suggested) or is_secret_name(field.name)
            is_sampled = field.data_type == "string" or (field.data_type == "integer" and is_key_name(field.name))
            is_sampled = is_sampled and self._options.samples is not False and not is_closed
            inner = self.members(member, field.name, is_secret=is_closed) if member.members else ()
            sample = member.values.values() if is_sampled else ()
            fields.append(replace(field, fields=inner, suggested_tags=suggested, sample=sample))
        return tuple(fields)

    def convention(self, name: str, profile: FieldProfile) -> Convention:
        evidence = profile.evidence or Evidence()
        kept = self._markers_that_are_values(name, evidence, self._spelled_type(name, evidence))
        return Convention(frozenset(evidence.markers) - kept, self._decimal_of(evidence), self._date_order(evidence))

    def _date_order(self, evidence: Evidence) -> str:
        fitting = (order for order in DATE_ORDERS if {f"date {order}", f"datetime {order}"} & evidence.readings)
        return self._options.date_order or next(fitting, DATE_ORDERS[0])

    def _field(self, name: str, profile: FieldProfile, records: int) -> FieldDescription:
        evidence = profile.evidence or Evidence()
        spelled = self._spelled_type(name, evidence)
        kept = self._markers_that_are_values(name, evidence, spelled)
        types: set[DataType] = profile.types | {"string" if kept else spelled}
        data_type = widest(types)
        if len(mixed := types - {"unknown"}) > 1 and data_type not in ("number", "datetime"):
            self._doubt(name, f"{{}}: values of type {' and '.join(sorted(mixed))} are mixed; typed as {data_type}")
        filled = profile.filled - sum(count for marker, count in evidence.markers.items() if marker not in kept)
        distinct, is_estimate = None, False
        if data_type not in _CONTAINERS and profile.knows_values:
            distinct, is_estimate = self._distinct(profile, evidence, data_type)
            if spelled == "string":
                self._check_strays(name, evidence, distinct)
            distinct = min(distinct + len(kept), filled)
        return FieldDescription(
            name=name.encode("utf-8", "backslashreplace").decode(),
            data_type=data_type,
            null_count=records - filled if profile.knows_nulls else None,
            distinct_count=distinct,
            distinct_is_estimate=is_estimate,
            native_type=" | ".join(sorted(profile.native_types)) or None,
            null_markers=tuple(sorted(evidence.markers.keys() - kept)) if self._is_text else (),
            value_format=self._format(evidence, data_type) if self._is_text else None,
        )

    def _format(self, evidence: Evidence, data_type: DataType) -> str | None:
        if data_type in _NUMBERS:
            return number_format(self._decimal_of(evidence), evidence.marks, evidence.layouts)
        if data_type == "boolean":
            true = {each for each in evidence.layouts if each.lower() in TRUE_WORDS}
            return boolean_format(true, evidence.layouts - true)
        if data_type in ("date", "datetime", "time"):
            return temporal_format(data_type, evidence.layouts, self._date_order(evidence))
        return None

    def _decimals(self, evidence: Evidence) -> str:
        """The decimal marks under which every value is a number."""
        if "address" in evidence.readings:
            return ""
        fitting = "." * ("number." in evidence.readings) + "," * ("number," in evidence.readings)
        return fitting if self._options.decimal is None else self._options.decimal * (self._options.decimal in fitting)

    def _decimal_of(self, evidence: Evidence) -> str:
        decimals = self._decimals(evidence)
        return decimals if len(decimals) == 1 else self.decimal

    def _spelled_type(self, name: str, evidence: Evidence) -> DataType:
        readings = evidence.readings
        if not evidence.value_count:
            return "unknown"
        if self._decimals(evidence):
            return self._numeric_type(name, evidence)
        orders = (self._options.date_order,) if self._options.date_order else DATE_ORDERS
        if evidence.needs_order and readings >= EITHER_ORDER and not self._options.date_order:
            self._doubt(name, f"{{}}: {OPEN_DATE_ORDER}")
        for dated in ("date", "datetime"):
            if any(f"{dated} {order}" in readings for order in orders):
                return dated
        for simple in ("boolean", "time"):
            if simple in readings:
                return simple
        if "numeric date" in readings and not self._options.date_order:
            self._doubt(name, "{}: the dates fit neither day-first nor month-first order throughout; typed as string")
        return "string"

    def _numeric_type(self, name: str, evidence: Evidence) -> DataType:
        decimal = self._decimal_of(evidence)
        self.group_marks |= evidence.marks - {decimal, *UNIT_SIGNS} if decimal == self.decimal else set()
        if len(units := _units(evidence)) > 1:
            self._doubt(name, f"{{}}: the numbers are in different units ({' and '.join(units)})")
        if len(self._decimals(evidence)) == 2 and not self._decimal_is_known:
            # Without a semicolon to suggest otherwise, 1.234 has a decimal point.
            for mark in sorted(evidence.marks & ({".", ","} if self._delimiter == ";" else {","})):
                read, other = ("decimals", "thousands") if mark == decimal else ("thousands", "decimals")
                self._doubt(
                    name,
                    f"{{}}: the {mark!r} in numbers like 1{mark}234 is read as marking {read}, but may mark {other}; "
                    "settle it with --decimal . or --decimal ,",
                )
        return "integer" if f"integer{decimal}" in evidence.readings else "number"

    def _markers_that_are_values(self, name: str, evidence: Evidence, spelled: DataType) -> set[str]:
        if not evidence.markers:
            return set()
        markers = set(evidence.markers) - self._options.named_nulls
        if spelled == "unknown":
            return markers - SURE_NULLS - SIGN_NULLS - self._numeric_nulls
        if spelled != "string" or evidence.readings & {"digits", "address"}:
            return set()
        if "NA" in markers and "capitals" in evidence.readings:
            self._doubt(
                name, "{}: NA is read as a code, like the other values; if it means missing, use --null-value NA"
            )
            return (markers - SURE_NULLS) | {"NA"}
        return markers - SURE_NULLS

    def _distinct(self, profile: FieldProfile, evidence: Evidence, data_type: DataType) -> tuple[int, bool]:
        if data_type == "boolean" and not profile.types:
            return len(evidence.truths), False
        is_comparable = "short" in evidence.readings and len(_units(evidence)) < 2
        by_value = evidence.numbers.get(self._decimal_of(evidence)) if is_comparable else None
        spelled = by_value if by_value is not None and data_type in _NUMBERS else profile.texts
        if not profile.types:
            return spelled.count()
        counter = Distinct()
        counter.merge(spelled)
        counter.merge(profile.numbers)
        return counter.count()

    def _check_strays(self, name: str, evidence: Evidence, distinct: int) -> None:
        """Says so when a value or two are all that keep a column from being numeric."""
        if evidence.strays is None or evidence.readings & {"digits", "address"}:
            return
        if not evidence.strays:
            if not self._options.decimal:
                self._doubt(name, "{}: the numbers mix decimal points and decimal commas; typed as string")
        elif distinct - len(evidence.strays) >= _NUMBERS_PER_STRAY * len(evidence.strays):
            # A code with a leading zero is text by design.
            shown = sorted(stray for stray in evidence.strays if not (stray.startswith("0") and stray.isdigit()))
            if name in shown:
                self._doubt(
                    name, "{}: typed as string, since the header is repeated among the rows; remove the repeats"
                )
            elif shown:
                rows = sorted(filter(None, map(evidence.stray_rows.get, shown)))
                where = f" (see data row {' and '.join(f'{row:,}' for row in rows)})" if rows else ""
                self._doubt(
                    name,
                    f"{{}}: typed as string, although all values but {len(shown)} are numbers{where}; "
                    "if that marks a missing value, name it with --null-value",
                )

    def _doubt(self, name: str, text: str) -> None:
        self.doubts.setdefault(text, []).append(name)
