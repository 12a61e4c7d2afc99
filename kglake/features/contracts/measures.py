"""Turns a rule into what measures it: a verdict that the schema already gives, or SQL as DuckDB spells it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa

from kglake.features.contracts.engines import Column, Data
from kglake.features.contracts.rules import KINDS, Path, Rule, find, label
from kglake.model.checks import CheckStatus
from kglake.sources.databases.listing import family
from kglake.sources.files.profiles.arrow_values import data_type_of, storage_of

_SQL_TYPES = {
    "integer": "DOUBLE", "number": "DOUBLE", "boolean": "BOOLEAN", "date": "DATE", "timestamp": "TIMESTAMPTZ",
    "time": "TIME",
}  # fmt: skip
_OUTSIDE = {"minimum": "<", "maximum": ">", "exclusiveMinimum": "<=", "exclusiveMaximum": ">="}
_HEX = "[0-9a-fA-F]"
_STRING_FORMATS = {
    "uuid": f"^{_HEX}{{8}}(-{_HEX}{{4}}){{3}}-{_HEX}{{12}}$",
    "email": r"^[^@ ]+@[^@ .]+(\.[^@ .]+)+$",
    "ipv4": r"^((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])$",
    "uri": "^[A-Za-z][-A-Za-z0-9+.]*:[^ ]*$",
}
# The standard spells the format of a date as Java's DateTimeFormatter does.
_STRPTIME = {
    "yyyy": "%Y", "uuuu": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%-m", "dd": "%d", "d": "%-d",
    "HH": "%H", "H": "%-H", "hh": "%I", "h": "%-I", "mm": "%M", "ss": "%S", "SSS": "%g", "SSSSSS": "%f", "a": "%p",
    "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z",
}  # fmt: skip


class Settled(Exception):
    """A rule's verdict is known without a query. `seen` holds no cell's value."""

    def __init__(self, status: CheckStatus, seen: str | None = None) -> None:
        self.status, self.seen = status, seen


@dataclass(frozen=True)
class Measure:
    """An `aggregate` over the rows of `source`. Measures with one source share a statement.

    `whole` is the source whose rows a share is taken of, if that is another.
    """

    source: str
    aggregate: str
    whole: str | None = None


@dataclass(frozen=True)
class _Values:
    """A column, a member or the items of an array: one `sql` value for each row of `source`."""

    source: str
    sql: str
    column: Column


def _quoted(*names: str) -> str:
    return ".".join('"' + each.replace('"', '""') + '"' for each in names)


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def _number(given: object) -> str:
    if not isinstance(given, str) or not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", given):
        raise Settled("not run", f"{str(given)[:80]!r} is not a number")
    return f"{Decimal(given):f}"


def values_at(data: Data, path: Path, missing: CheckStatus = "not run") -> _Values:
    key = find(path[0], data.columns, data.aliases)
    if key is None:
        raise Settled(missing, f"there is no column {label(path[:1])}")
    found = _Values(f"{_quoted(*data.names)} AS t", f"t.{_quoted(data.columns[key].name)}", data.columns[key])
    for depth, step in enumerate(path[1:], 2):
        kind = storage_of(found.column.arrow) if found.column.arrow else None
        if kind is None or (kind == pa.string() and found.column.kind != "string"):
            raise Settled("not run", "what is nested here is not read")
        if step is None and data_type_of(kind) == "array":
            value, kind = f"unnest({found.sql})", kind.value_type
        elif pa.types.is_struct(kind) and (key := find(step, [(each.name, 0) for each in kind], {})):
            value, kind = f"{found.sql}.{_quoted(key[0])}", kind.field(key[0]).type
        else:
            raise Settled(missing, f"there is no {label(path[:depth])}")
        source = f"(SELECT {value} AS v FROM {found.source} WHERE {found.sql} IS NOT NULL) AS t"
        found = _Values(source, "t.v", Column("v", data_type_of(storage_of(kind)), arrow=kind))
    return found


def _rows(values: _Values, condition: str) -> Measure:
    return Measure(values.source, f"COUNT(CASE WHEN {condition} THEN 1 END)")


def _as_text(values: _Values, data: Data) -> str:
    """PostgreSQL's enums and UUIDs are strings here, and have no functions of text."""
    is_text = values.column.arrow == pa.string() if data.is_sealed else values.column.kind == "string"
    return values.sql if is_text and data.database.system != "postgres" else f"CAST({values.sql} AS TEXT)"


def _unmatched(values: _Values, data: Data, pattern: object) -> str:
    if not isinstance(pattern, str) or data.database.system == "sqlserver":
        raise Settled("not run", "a pattern must be text, and the database must have regular expressions")
    if data.database.system == "mysql":  # which would ignore case
        return f"REGEXP_INSTR({_as_text(values, data)}, {_text('(?-i)' + pattern)}) = 0"
    if data.database.system == "snowflake":  # whose REGEXP_LIKE must match the whole text
        return f"REGEXP_INSTR({_as_text(values, data)}, {_text(pattern)}) = 0"
    return f"NOT REGEXP_MATCHES({_as_text(values, data)}, {_text(pattern)})"


def _comparable(values: _Values, rule: Rule, data: Data) -> tuple[str, Callable[[object], str]]:
    """The values in the type that the contract means, and what spells a given value in that type."""
    kind: str = {"datetime": "timestamp"}.get(values.column.kind, values.column.kind)
    sql = values.sql
    if kind in ("string", "unknown") and rule.logical_type in _SQL_TYPES:
        kind = str(rule.logical_type)
        sql = _parsed(values, rule) if data.is_sealed else sql

    def spell(given: object) -> str:
        if kind in ("integer", "number"):
            return _number(given)
        if kind == "boolean" and str(given).lower() in ("true", "false"):
            return str(given).upper()
        if kind in ("date", "timestamp", "time"):
            has_zone = bool(getattr(values.column.arrow, "tz", None)) or has_time_zone(values.column.native_type)
            return _text(_moment(str(given), kind, rule.zone, has_zone))
        return _text(str(given))

    return (sql if kind in _SQL_TYPES else _as_text(values, data)), spell


def has_time_zone(native_type: str | None) -> bool:
    return bool(re.search(r"(?i)with (local )?time zone|tz|offset", native_type or ""))


def zone_of(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Settled("not run", f"{name[:80]!r} is not a time zone") from None


def _moment(text: str, kind: str, zone: str, has_zone: bool) -> str:
    try:
        if kind == "time":
            return time.fromisoformat(text).isoformat()
        if kind == "date":
            return date.fromisoformat(text).isoformat()
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise Settled("not run", f"{text[:80]!r} is not a {kind} in ISO 8601") from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=zone_of(zone))
    return str(moment.astimezone(UTC) if has_zone else moment.astimezone(zone_of(zone)).replace(tzinfo=None))


def _parsed(values: _Values, rule: Rule) -> str:
    """Text as the rule's type, and null where it is none."""
    kind, sql = _SQL_TYPES[str(rule.logical_type)], f"CAST({values.sql} AS TEXT)"
    if not rule.spelling:
        return f"TRY_CAST({sql} AS {kind})"

    def code(found: re.Match[str]) -> str:
        if found[0][0].isalpha() and found[0] not in _STRPTIME:
            raise Settled("not run", f"{found[0]!r} in the format is not understood")
        return _STRPTIME.get(found[0]) or found[0].strip("'").replace("%", "%%")

    spelled = re.sub(r"'[^']*'|([A-Za-z])\1*|%", code, rule.spelling)
    sql = f"REGEXP_REPLACE({sql}, 'Z$', '+00')" if "%z" in spelled else sql
    return f"CAST(CAST(TRY_STRPTIME({sql}, {_text(spelled)}) AS TIMESTAMP) AS {kind})"


def _type(values: _Values, rule: Rule, data: Data) -> Measure:
    column, logical = values.column, str(rule.logical_type)
    kinds = (*KINDS[logical], *(("datetime", "time") if rule.argument else ()))
    is_whole = re.fullmatch(r"(?i)(num|dec)\w*\(\d+(, ?0)?\)", column.native_type or "")
    is_loose = column.is_inferred or data.has_records
    # A scan takes these for nulls, but a reader that goes by the contract would stop at them.
    if logical != "string" and (strays := [each for each in column.markers if each not in (rule.values or ())]):
        raise Settled("failed", f"it has {', '.join(map(repr, strays[:5]))}, which its missingValues do not list")
    if (
        column.kind in kinds
        or (logical == "integer" and is_whole)
        or (is_loose and (column.kind, logical) == ("date", "timestamp"))
    ):
        raise Settled("passed")
    if column.kind == "unknown":
        if not data.is_sealed:
            raise Settled("not run", f"kglake does not know the type {column.native_type or 'of this column'}")
        return _rows(values, f"{values.sql} IS NOT NULL")
    if is_loose and (column.kind, logical) == ("number", "integer"):
        return _rows(values, f"{values.sql} <> FLOOR({values.sql})")
    is_spelled = column.is_inferred or (data.has_records and logical in ("date", "timestamp", "time"))
    if not (is_spelled and column.kind == "string" and logical in _SQL_TYPES):
        raise Settled("failed", f"it is of type {column.native_type or column.kind}")
    parsed = _parsed(values, rule)
    further = {
        "integer": f" OR {parsed} <> FLOOR({parsed}) OR NOT ISFINITE({parsed})",
        "date": "" if rule.spelling or rule.argument else f" OR {parsed} <> TRY_CAST({values.sql} AS TIMESTAMP)",
    }
    return _rows(values, f"{values.sql} IS NOT NULL AND ({parsed} IS NULL{further.get(logical, '')})")


def _physical_type(values: _Values, rule: Rule, data: Data) -> Measure:
    """A file spells its types in its own way or has none, so only their kind is compared."""
    from kglake.features.lineage.column_types import column_type

    column, dialect = values.column, data.database.dialect
    if not data.is_sealed:
        wanted, found = (column_type(str(each), dialect) for each in (rule.argument, column.native_type))
        if wanted.family == "unknown" != found.family:
            raise Settled("not run", f"{rule.argument[:80]!r} is not a type of {dialect}")
        raise Settled(*(("failed", f"it is {column.native_type}") if wanted.differs_from(found) else ("passed",)))
    if rule.argument == column.native_type:
        raise Settled("passed")
    kind = family(rule.argument)
    logical = next((name for name, kinds in KINDS.items() if kind in kinds), None)
    if column.is_inferred or logical is None:
        raise Settled("not run", "a file of text has no physical types" if logical else "the type is not known")
    return _type(values, replace(rule, logical_type=logical, argument=False), data)


def _option(values: _Values, rule: Rule, data: Data) -> Measure:
    """One of `logicalTypeOptions`."""
    name, given, sql, kind = rule.metric, rule.argument, values.sql, values.column.arrow
    relation = "<" if name.startswith("min") else ">"
    if name in _OUTSIDE or name == "multipleOf":
        sql, spell = _comparable(values, rule, data)
        if name in _OUTSIDE:
            return _rows(values, f"{sql} {_OUTSIDE[name]} {spell(given)}")
        if Decimal(step := _number(given)) <= 0:
            raise Settled("not run", "multipleOf must be over 0")
        if values.column.kind == "integer" and "." not in step:
            return _rows(values, f"{sql} % {step} <> 0")
        ratio = f"(CAST({sql} AS DOUBLE) / {step})"  # 0.3 / 0.1 is not quite 3
        return _rows(values, f"ABS({ratio} - FLOOR({ratio} + 0.5)) > 1e-9 + ABS({ratio}) * 1e-15")
    if name in ("minLength", "maxLength"):
        return _rows(values, f"LENGTH({_as_text(values, data)}) {relation} {_number(given)}")
    if name == "pattern" or (name == "format" and str(given) in _STRING_FORMATS):
        return _rows(values, _unmatched(values, data, given if name == "pattern" else _STRING_FORMATS[given]))
    if name == "format" and (width := re.fullmatch(r"([iu])(8|16|32|64|128)", str(given))):
        least, sql = -(1 << (int(width[2]) - 1)) * (width[1] == "i"), _comparable(values, rule, data)[0]
        return _rows(values, f"{sql} < {least} OR {sql} > {least + (1 << int(width[2])) - 1}")
    if name == "timezone" and values.column.kind == "datetime":
        has_zone = bool(getattr(kind, "tz", None)) or has_time_zone(values.column.native_type)
        is_met = has_zone == (str(given).lower() == "true")
        raise Settled(*(("passed",) if is_met else ("failed", f"it has {'a' if has_zone else 'no'} time zone")))
    if kind is not None and data_type_of(storage_of(kind)) == "array":
        if name in ("minItems", "maxItems"):
            return _rows(values, f"LEN({sql}) {relation} {_number(given)}")
        if name == "uniqueItems":
            return _rows(values, f"LIST_UNIQUE({sql}) < LIST_COUNT({sql})")
    if kind is not None and pa.types.is_struct(kind):
        filled = {each.name: f"({sql}.{_quoted(each.name)} IS NOT NULL)" for each in kind}
        if name in ("minProperties", "maxProperties"):
            count = " + ".join(f"CAST({each} AS INTEGER)" for each in filled.values())
            return _rows(values, f"{sql} IS NOT NULL AND {count} {relation} {_number(given)}")
        if name == "required" and isinstance(given, list) and given:
            return _rows(
                values, f"{sql} IS NOT NULL AND NOT ({' AND '.join(filled.get(str(it), 'FALSE') for it in given)})"
            )
    raise Settled("not run", f"kglake cannot check {name[:80]} {str(given)[:80]} on this column")


def _among(values: _Values, rule: Rule, data: Data) -> str:
    """A given value that the column's type cannot hold, such as N/A for a number, equals none of its values."""
    sql, spell = _comparable(values, rule, data)
    spelled = []
    for each in filter(lambda it: it is not None, rule.values or ()):
        try:
            spelled.append(spell(each))
        except Settled:
            continue
    return f"({sql} IS NOT NULL AND {sql} IN ({', '.join(spelled)}))" if spelled else "1 = 0"


def _in_one_source(data: Data, paths: tuple[Path, ...]) -> tuple[str, list[str]]:
    found = [values_at(data, each) for each in paths]
    return found[0].source, [each.sql for each in found]


def measure(rule: Rule, data: Data, table_of: Callable[[str], Data]) -> Measure:
    """Raises Settled if it takes no query. `table_of` gives another table of the contract, in the same engine."""
    if rule.metric == "table":
        raise Settled("passed")
    if rule.metric == "present":
        values_at(data, rule.path, "warned" if data.has_records and not rule.argument else "failed")
        raise Settled("passed")
    if rule.metric == "rowCount":
        return Measure(f"{_quoted(*data.names)} AS t", "COUNT(*)")
    if rule.metric in ("duplicateValues", "relationship"):
        source, keys = _in_one_source(data, rule.columns or (rule.path,))
        filled = " AND ".join(f"{each} IS NOT NULL" for each in keys)
        if not rule.other:
            groups = f"SELECT 1 AS one FROM {source} WHERE {filled} GROUP BY {', '.join(keys)} HAVING COUNT(*) > 1"
            return Measure(f"({groups}) AS repeated", "COUNT(*)", source)
        target, others = _in_one_source(table_of(rule.other[0]), rule.other[1])
        pairs = " AND ".join(f"o{other[1:]} = {key}" for key, other in zip(keys, others, strict=True))
        lacking = f"NOT EXISTS (SELECT 1 FROM {target[:-1]}o WHERE {pairs})"
        return Measure(f"(SELECT 1 AS one FROM {source} WHERE {filled} AND {lacking}) AS orphans", "COUNT(*)")
    values = values_at(data, rule.path)
    match rule.metric:
        case "type":
            return _type(values, rule, data)
        case "physicalType":
            return _physical_type(values, rule, data)
        case "nullValues":
            return Measure(values.source, f"COUNT(*) - COUNT({values.sql})")
        case "missingValues":
            return _rows(values, f"{values.sql} IS NULL OR {_among(values, rule, data)}")
        case "invalidValues":
            faults = [f"NOT {_among(values, rule, data)}"] if rule.values is not None else []
            faults += [_unmatched(values, data, rule.argument)] if rule.argument is not None else []
            return _rows(values, f"{values.sql} IS NOT NULL AND ({' OR '.join(faults)})")
        case "freshness":
            return _newest(values, rule, data)
    return _option(values, rule, data)


def _newest(values: _Values, rule: Rule, data: Data) -> Measure:
    """As text, since DuckDB's client needs another package for a time with a zone."""
    if values.column.kind not in ("date", "datetime", "string", "unknown"):
        raise Settled("not run", f"it is of type {values.column.kind}, and holds no times")
    is_text = data.is_sealed and values.column.kind not in ("date", "datetime")
    newest = f"MAX({_parsed(values, replace(rule, logical_type='timestamp')) if is_text else values.sql})"
    return Measure(values.source, f"CAST({newest} AS TEXT)" if data.database.system == "duckdb" else newest)
