"""Reads the types that databases give to columns, so that two spellings of one type compare equal."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp
from sqlglot.errors import SqlglotError

from kglake.features.lineage.sql.definitions import kind_of_type
from kglake.model.refs import fold

# Databases report a column that was declared as one of these as the other.
_SYNONYMS = {each.name: "TEXT" for each in exp.DataType.TEXT_TYPES} | {"TIMESTAMPNTZ": "TIMESTAMP"}
_INTEGERS = ("TINYINT", "SMALLINT", "INT", "BIGINT")
_IN_DIALECT = {
    "snowflake": dict.fromkeys(_INTEGERS, "DECIMAL") | {"FLOAT": "DOUBLE", "DATETIME": "TIMESTAMP"},
    "oracle": dict.fromkeys(_INTEGERS, "DECIMAL"),
    "bigquery": dict.fromkeys(_INTEGERS, "BIGINT"),
    "postgres": {"SMALLSERIAL": "SMALLINT", "SERIAL": "INT", "BIGSERIAL": "BIGINT"},
}
_LONGEST = 2000


@dataclass(frozen=True)
class ColumnType:
    """`details` are its length, precision or members."""

    name: str
    details: tuple[str, ...]
    family: str

    def differs_from(self, other: ColumnType) -> bool:
        """A type without details takes the database's default, which the other may spell out."""
        return self.name != other.name or bool(self.details and other.details and self.details != other.details)


@lru_cache(maxsize=1024)
def column_type(text: str, dialect: str | None) -> ColumnType:
    """A type that cannot be parsed is known by its text alone."""
    try:
        parsed = exp.DataType.build(text[:_LONGEST], dialect=dialect)
        name = (_SYNONYMS | _IN_DIALECT.get(dialect or "", {})).get(parsed.this.name, parsed.this.name)
    except (SqlglotError, RecursionError, ValueError, AttributeError):
        return ColumnType(" ".join(text.upper().split()), (), "unknown")
    family = kind_of_type(parsed) or "unknown"
    return ColumnType(name, tuple(each.sql().upper() for each in parsed.expressions), family)


def cast_types(query: exp.Expr, dialect: str | None) -> dict[str, str]:
    """By folded name, the columns of a query that are casts, in it or in a CTE that it takes them from unchanged."""
    known: dict[str, dict[str, str]] = {}
    for cte in query.ctes if isinstance(query, exp.Query) else ():
        known[fold(cte.alias)] = {} if cte.alias_column_names else _casts(cte.this, known, dialect)
    return _casts(query, known, dialect)


def _casts(query: exp.Expr, ctes: dict[str, dict[str, str]], dialect: str | None) -> dict[str, str]:
    if not isinstance(query := query.unnest(), exp.Select):
        return {}
    read = [each.this for each in query.iter_expressions() if isinstance(each, exp.From | exp.Join)]
    sources = {
        fold(each.alias_or_name): ctes.get(fold(each.name), {}) if isinstance(each, exp.Table) and not each.db else {}
        for each in read
    }
    found: dict[str, str] = {}
    for column in query.expressions:
        value, name = column.unalias().unnest(), fold(column.output_name)
        table = fold(value.text("table"))
        offered = {key: it for alias, types in sources.items() if table in ("", alias) for key, it in types.items()}
        if value.is_star:
            star = value if isinstance(value, exp.Star) else value.this
            found |= {} if star.args.get("replace") or star.args.get("rename") else offered
        elif isinstance(value, exp.Cast):
            found[name] = value.to.sql(dialect)
        elif isinstance(value, exp.Column) and fold(value.name) in offered:
            found[name] = offered[fold(value.name)]
        else:
            found.pop(name, None)
    return found
