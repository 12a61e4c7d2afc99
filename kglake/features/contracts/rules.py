"""Lists a contract's rules. The list depends on the document alone, so the catalog and a checker agree on it."""

from __future__ import annotations

import hashlib
import math
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from kglake.features.contracts.odcs import Document, Property, Quality, Relationship, SchemaObject, ServiceLevel
from kglake.model.refs import fold

# A column or a member: its name, and how many earlier siblings have that too. None stands for the items of an array.
Step: TypeAlias = tuple[str, int] | None
Path: TypeAlias = tuple[Step, ...]

# The catalog's types that are of each of the standard's.
KINDS: dict[str, tuple[str, ...]] = {
    "string": ("string",), "integer": ("integer",), "number": ("integer", "number"), "boolean": ("boolean",),
    "date": ("date",), "timestamp": ("datetime",), "time": ("time",), "object": ("object", "map"), "array": ("array",),
}  # fmt: skip
# Both ends count as between, as in SQL and in other tools. The standard's text would leave them out.
_OPERATORS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "must_be": ("", operator.eq),
    "must_not_be": ("not ", operator.ne),
    "must_be_greater_than": ("over ", operator.gt),
    "must_be_greater_or_equal_to": ("at least ", operator.ge),
    "must_be_less_than": ("under ", operator.lt),
    "must_be_less_or_equal_to": ("at most ", operator.le),
    "must_be_between": ("", lambda value, ends: min(ends) <= value <= max(ends)),
    "must_not_be_between": ("not ", lambda value, ends: not min(ends) <= value <= max(ends)),
}
_OF_A_COLUMN = ("nullValues", "missingValues", "invalidValues", "duplicateValues")
_OF_A_TABLE = ("rowCount", "duplicateValues")
_OF_VERSION_3_0 = {"nullCheck": "nullValues", "validValues": "invalidValues", "duplicateCount": "duplicateValues"}
_MILD = ("info", "warning", "warn", "low", "minor", "trivial")
_DATES_OF_SERVICE = ("generalavailability", "ga", "endofsupport", "es", "endoflife", "el")
_SECONDS = {"s sec second": 1, "m min minute": 60, "h hr hour": 3600, "d day": 86_400, "w week": 604_800}
_SECONDS |= {"mo month": 31 * 86_400, "y yr year": 365 * 86_400}
_ISO_DURATION = re.compile(r"P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?")
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Rule:
    """One thing to measure in the table of the schema object `table`, or in the column at `path`, and its `bounds`.

    `metric` is one of the standard's, a key of `logicalTypeOptions`, or one of kglake's own, such as `present`.
    `spelling` is the format of its dates, and `zone` that of times which name none. `columns` are those of a compound
    key, and `other` is the table and the columns that a foreign key refers to. A rule with a `hindrance` cannot be run.
    """

    table: str
    metric: str
    name: str
    path: Path = ()
    logical_type: str | None = None
    spelling: str | None = None
    argument: Any = None
    values: tuple[str | None, ...] | None = None
    columns: tuple[Path, ...] = ()
    other: tuple[str, tuple[Path, ...]] | None = None
    zone: str = "UTC"
    bounds: tuple[tuple[str, Any], ...] = (("must_be", 0.0),)
    is_percent: bool = False
    is_mild: bool = False
    hindrance: str | None = None

    @property
    def id(self) -> str:
        """It changes with all that the rule asks, so that no verdict passes to a different rule."""
        return hashlib.sha256(ascii(replace(self, name="")).encode()).hexdigest()[:16]

    @property
    def expected(self) -> str:
        def spelled(bound: Any) -> str:
            if isinstance(bound, tuple):
                return " to ".join(map(spelled, sorted(bound)))
            return f"{bound:,.12g}{'%' * self.is_percent}" if isinstance(bound, float) else str(bound)[:80]

        return " and ".join(_OPERATORS[name][0] + spelled(bound) for name, bound in self.bounds)

    def is_at_an_end(self, value: float | str | None) -> bool:
        """Whether the verdict hangs on counting the ends of a range as between."""
        return any(isinstance(bound, tuple) and value in bound for _, bound in self.bounds)

    def allows(self, value: float | str) -> bool:
        """Raises TypeError if one is text and the other a number."""
        if any(isinstance(value, str) != isinstance(bound, str) for _, bound in self.bounds):
            raise TypeError("text is compared with a number")
        return all(_OPERATORS[name][1](value, bound) for name, bound in self.bounds)


def objects_of(document: Document) -> tuple[SchemaObject, ...]:
    """A contract without a schema is still about a table, for which it can promise freshness."""
    return document.objects or (SchemaObject(name="table"),)


def walk(properties: Sequence[Property], above: Path = ()) -> Iterator[tuple[Path, Property]]:
    """Each property, and then what is nested in it."""
    names = [each.stored_name for each in properties]
    for at, each in enumerate(properties):
        path: Path = (*above, (names[at], names[:at].count(names[at])))
        level: Property | None = each
        while level:
            yield path, level
            yield from walk(level.properties, path)
            path, level = (*path, None), level.items


def label(path: Path) -> str:
    return "".join("[]" if step is None else f".{step[0]}" for step in path).removeprefix(".") or '""'


def rules_of(document: Document) -> list[Rule]:
    found: list[Rule] = []
    for table in objects_of(document):
        own = [Rule(table.name, "table", f"{table.name} can be read")]
        keys = tuple(path for path, each in walk(table.properties) if each.primary_key and len(path) == 1)
        for path, each in walk(table.properties):
            own += _of_property(document, table, path, each, is_the_key=keys == (path,))
        if len(keys) > 1:
            own.append(Rule(table.name, "duplicateValues", f"{', '.join(map(label, keys))} are unique", columns=keys))
        own += (_of_quality(table, Rule(table.name, "", table.name), each) for each in table.quality)
        own += (_of_relationship(document, table, (), each) for each in table.relationships)
        found += own
    found += (rule for each in document.sla_properties for rule in _of_service_level(document, each))
    named = (replace(each, name=" ".join(each.name.split())[:_LONGEST_NAME]) for each in found)
    return list({each.id: each for each in named}.values())


def _about(table: str, path: Path, it: Property) -> Rule:
    """What all the rules on one property share."""
    spelling, zone = (str(it.logical_type_options.get(key) or "") for key in ("format", "defaultTimezone"))
    is_time = it.logical_type in ("date", "timestamp", "time")
    return Rule(table, "", label(path), path, it.logical_type, spelling * is_time or None, zone=zone or "UTC")


def _of_property(document: Document, table: SchemaObject, path: Path, it: Property, is_the_key: bool) -> Iterator[Rule]:
    name, options, about = label(path), it.logical_type_options, _about(table.name, path, it)
    is_required, qualities = it.required or it.primary_key, [_of_quality(table, about, each) for each in it.quality]
    if path[-1]:
        yield replace(about, metric="present", name=f"{name} is present", argument=is_required)
    if kind := it.logical_type:
        # Version 3.0 has no other type for a timestamp or a time.
        is_any_time = kind == "date" and document.api_version.lstrip("v").startswith("3.0")
        missing = (each.values or () for each in qualities if each.metric == "missingValues")
        markers = tuple(each for values in missing for each in values) or None
        yield replace(about, metric="type", name=f"{name} is of type {kind}", argument=is_any_time, values=markers)
    if it.physical_type:
        yield replace(about, metric="physicalType", name=f"{name} is {it.physical_type}", argument=it.physical_type)
    if is_required:
        yield replace(about, metric="nullValues", name=f"{name} has no nulls")
    if it.unique or is_the_key:
        yield replace(about, metric="duplicateValues", name=f"{name} is unique")
    for key, value in options.items():
        is_told = key == "format" and bool(about.spelling or kind == "number")
        is_off = key == "uniqueItems" and str(value).lower() == "false"
        if value is not None and key != "defaultTimezone" and not is_told and not is_off:
            shown = ", ".join(map(str, value)) if isinstance(value, list) else value
            yield replace(about, metric=key, name=f"{name} has {key} {shown}", argument=value)
    yield from qualities
    yield from (_of_relationship(document, table, path, each) for each in it.relationships)


def _bound(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    try:
        return float({"true": "1", "false": "0"}.get(given.lower(), given))
    except ValueError:
        return given


def _of_quality(table: SchemaObject, about: Rule, it: Quality) -> Rule:
    given = it.metric or it.rule or ""
    kind = it.type or ("sql" if it.query else "library" if given else "custom" if it.engine else "text")
    metric = _OF_VERSION_3_0.get(given, given) if kind == "library" else kind
    bounds = tuple((name, _bound(value)) for name in _OPERATORS if (value := getattr(it, name)) is not None)
    rule = replace(
        about,
        metric=metric or kind,
        bounds=bounds or about.bounds * (given in ("nullCheck", "validValues")),
        is_percent=kind == "library" and (it.unit or "").lower() in ("percent", "percentage", "%"),
        is_mild=(it.severity or "").strip().lower() in _MILD,
    )
    name = it.name or it.id or it.description or f"{about.name}: {metric} is {rule.expected}".removesuffix(" is ")
    rule, arguments = replace(rule, name=name), it.arguments

    def hindered(reason: str) -> Rule:
        return replace(rule, hindrance=reason, argument=(name, repr(it.model_extra)))

    if kind in ("text", "custom"):
        return hindered("it is a text for people" if kind == "text" else f"it is for the engine {it.engine}")
    if not rule.bounds:
        return hindered("it has no operator, such as mustBe")
    if kind == "sql":
        return replace(rule, argument=it.query) if it.query else hindered("it has no query")
    if metric not in (_OF_A_COLUMN if about.path else _OF_A_TABLE):
        return hindered(
            f"{given[:80]!r} is not one of the standard's metrics for {'a property' if about.path else 'a table'}"
        )
    if any(isinstance(bound, str) for _, bound in bounds) or (rule.is_percent and metric == "rowCount"):
        return hindered("its bound is not a number of rows, or a share of them")
    key = {"missingValues": "missingValues", "invalidValues": "validValues"}.get(metric, "properties")
    values, pattern = arguments.get(key, it.valid_values), arguments.get("pattern", it.pattern)
    if unknown := sorted(set(arguments) - {key, *["pattern"] * (metric == "invalidValues")}):
        return hindered(f"{metric} has no argument {unknown[0][:80]!r}")
    if not isinstance(values, list | tuple | None) or not all(
        isinstance(each, str | None) for each in (*(values or ()), pattern)
    ):
        return hindered(f"its {key} must be a list of plain values, and a pattern must be text")
    if metric == "invalidValues" and values is None and pattern is None:
        return hindered("it has neither validValues nor a pattern")
    if metric == "duplicateValues" and not about.path:
        columns = tuple(_path_of(table, str(each)) for each in values or ())
        return replace(rule, columns=columns) if columns else hindered("it names no properties")
    return replace(rule, values=None if values is None else tuple(values), argument=pattern)


def _path_of(table: SchemaObject, name: str) -> Path:
    named = (each for each in table.properties if name in (each.name, each.id))
    return ((next((each.stored_name for each in named), name), 0),)


def _place_of(document: Document, reference: str) -> tuple[str, Path] | None:
    """The table and the column of `orders.id`, or of `schema/ID/properties/ID`."""
    by_id = re.fullmatch(r"/?schema/([^/]+)/properties/([^/]+)", reference)
    for table in objects_of(document):
        if by_id and by_id[1] in (table.id, table.name):
            return table.name, _path_of(table, by_id[2])
        for name in (table.name, table.stored_name):
            if fold(reference).startswith(f"{fold(name)}."):
                return table.name, _path_of(table, reference[len(name) + 1 :])
    return None


def _of_relationship(document: Document, table: SchemaObject, path: Path, it: Relationship) -> Rule:
    starts = [(table.name, path)] if path else [_place_of(document, each) for each in it.source]
    ends = [_place_of(document, each) for each in it.to]
    name = f"{label(path) if path else ', '.join(it.source)} refers to {', '.join(it.to)}"
    rule, targets = Rule(table.name, "relationship", name, path), {each[0] if each else None for each in ends}
    if len(starts) != len(ends) or len(targets) != 1 or not all(each and each[0] == table.name for each in starts):
        return replace(rule, argument=name, hindrance="its two ends do not pair up")
    if not (target := targets.pop()):
        return replace(rule, argument=name, hindrance="it refers to a table outside the contract")
    columns, others = (tuple(each[1] for each in side if each) for side in (starts, ends))
    return replace(rule, columns=columns, other=(target, others))


def _duration(value: str, unit: str | None) -> float | None:
    if (found := _ISO_DURATION.fullmatch(value.upper())) and any(found.groups()):
        return sum(float(it) * size for it, size in zip(found.groups("0"), (604_800, 86_400, 3600, 60, 1), strict=True))
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", value.lower()):
        unit = (found[2] or unit or "").lower()
        sizes = (
            size for names, size in _SECONDS.items() for it in names.split() if unit in (it, f"{it}s") and unit != "ms"
        )
        return next((seconds for size in sizes if math.isfinite(seconds := float(found[1]) * size)), None)
    return None


def _of_service_level(document: Document, it: ServiceLevel) -> Iterator[Rule]:
    tables, promise = objects_of(document), f"{it.property} of {it.value or ''} {it.unit or ''}".strip()
    rule = Rule(tables[0].name, "freshness", promise, argument=promise)
    if it.property.lower() in _DATES_OF_SERVICE:
        return
    if it.property.lower() not in ("latency", "ly", "freshness"):
        yield replace(rule, metric="serviceLevel", hindrance="of the service levels, only latency is checked")
    elif (seconds := _duration((it.value or "").strip(), it.unit)) is None:
        yield replace(rule, hindrance="its value and unit are not a length of time, such as 4 and d")
    else:
        rule = replace(rule, bounds=(("must_be_less_or_equal_to", seconds),))
        elements = [each.strip() for each in (it.element or document.sla_default_element or "").split(",")]
        for element in elements:
            whole = [each for each in tables if element in ("", each.name, each.stored_name)]
            is_column = len(tables) == 1 and ("." not in element or not document.objects)
            own = (tables[0].name, _path_of(tables[0], element.rpartition(".")[2])) if is_column else None
            places: list[tuple[str, Path] | None] = [(each.name, ()) for each in whole]
            for place in places or [_place_of(document, element) or own]:
                if place is None:
                    yield replace(rule, hindrance=f"its element {element[:80]!r} is not in the contract's schema")
                    continue
                columns = (dict(walk(each.properties)) for each in tables if each.name == place[0])
                about = _about(place[0], place[1], next(columns).get(place[1], Property()))
                name = f"{about.name if place[1] else place[0]} has a {promise}"
                yield replace(about, metric=rule.metric, name=name, argument=promise, bounds=rule.bounds)


def find(step: Step, keys: Collection[tuple[str, int]], aliases: Mapping[str, str]) -> tuple[str, int] | None:
    """By its name in the source or in the catalog, or else the only one that differs just in case."""
    if step is None or step in keys:
        return step
    name, repeat = aliases.get(step[0], step[0]), step[1]
    alike = [key for key in keys if key == (name, repeat)] or [
        it for it in keys if (fold(it[0]), it[1]) == (fold(name), repeat)
    ]
    return alike[0] if len(alike) == 1 else None
