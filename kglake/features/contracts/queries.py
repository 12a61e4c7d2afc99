"""Holds a contract's SQL to one query that reads only the contract's own tables."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from kglake.errors import InvalidInputError

_LONGEST = 100_000
_PLACEHOLDER = re.compile(r"""(["`]?)\$?\{(object|table|model|property|column|field|schema)\}\1(\.?)""")
_FORBIDDEN = (
    exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock, exp.Hint, exp.Parameter, exp.SessionParameter, exp.Placeholder,
    exp.NextValueFor, exp.TableFromRows, exp.ReadCSV, exp.ReadParquet, exp.Describe, exp.Summarize, exp.Show,
    exp.DynamicIdentifier,
)  # fmt: skip
_GENERATORS = (exp.Unnest, exp.Explode, exp.GenerateSeries)
# A database's function that sqlglot does not know may read any table or file. These do not.
_PLAIN_FUNCTIONS = frozenset({
    "age", "btrim", "cardinality", "clock_timestamp", "datetime", "epoch", "every", "instr", "isfinite", "json_type",
    "json_valid", "jsonb_array_length", "jsonb_typeof", "json_array_length", "julianday", "now", "num_nonnulls",
    "num_nulls", "octet_length", "printf", "regexp_match", "regexp_matches", "strftime", "total", "typeof", "unixepoch",
    "unix_timestamp", "utc_date",
})  # fmt: skip


@dataclass(frozen=True)
class Confined:
    """It `is_count` if all that it can give is a number of rows, which is no cell's value."""

    sql: str
    is_count: bool


def confine(
    text: str, dialect: str, table: str, column: str | None, own: Callable[[str, str], tuple[str, ...]], is_sealed: bool
) -> Confined:
    """`own` gives the stored names of a table that the query calls by a schema and a name, or raises.

    An engine that `is_sealed` holds nothing but the contract's tables, so any of its functions may be called.
    """

    def filled(found: re.Match[str]) -> str:
        if found[2] == "schema":
            return ""
        if (name := table if found[2] in ("object", "table", "model") else column) is None:
            raise InvalidInputError(f"it has {{{found[2]}}}, and is not the rule of a column")
        return exp.to_identifier(name, quoted=True).sql(dialect) + found[3]

    try:
        statements = sqlglot.parse(_PLACEHOLDER.sub(filled, text), dialect) if len(text) <= _LONGEST else []
        statements = [each for each in statements if each and not isinstance(each, exp.Semicolon)]
        if len(statements) != 1 or not isinstance(query := statements[0], exp.Query):
            raise InvalidInputError(f"it must be one SELECT of at most {_LONGEST:,} characters")
        for node in query.walk():
            _check(node, is_sealed)
        _rename_tables(query, own)
        outputs = [each.unalias() for each in query.expressions] if isinstance(query, exp.Select) else []
        limited = exp.select("*").from_(query.subquery("result")).limit(2)
        return Confined(limited.sql(dialect, comments=False), len(outputs) == 1 and isinstance(outputs[0], exp.Count))
    except (SqlglotError, RecursionError, ValueError) as error:
        raise InvalidInputError(f"it cannot be read as {dialect} SQL: {str(error).splitlines()[0][:200]}") from None


def _check(node: exp.Expr, is_sealed: bool) -> None:
    is_table_function = isinstance(node, exp.Table) and not isinstance(node.this, (exp.Identifier, *_GENERATORS))
    is_in_a_table = (
        isinstance(node, exp.In) and node.args.get("field") is not None and not is_sealed
    )  # SQLite's `x IN t`
    if isinstance(node, _FORBIDDEN) or is_table_function or is_in_a_table:
        raise InvalidInputError(f"a rule may only read the contract's tables, and it has {node.sql()[:80]}")
    is_unknown = isinstance(node, exp.Anonymous | exp.AnonymousAggFunc) and node.name.lower() not in _PLAIN_FUNCTIONS
    if not is_sealed and (is_unknown or (isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func))):
        raise InvalidInputError(f"a rule may call only well-known functions, and it has {node.sql()[:80]}")


def _rename_tables(query: exp.Query, own: Callable[[str, str], tuple[str, ...]]) -> None:
    """Each name becomes that of an own table, or a new one for a CTE. A mistake about scopes then reads no other."""
    ctes = {id(each): f"kglake_cte_{number}" for number, each in enumerate(query.find_all(exp.CTE))}
    for table in [each for each in query.find_all(exp.Table) if isinstance(each.this, exp.Identifier)]:
        cte = None if table.db else _cte_of(table)
        names = (ctes[id(cte)],) if cte else own(table.db, table.name)
        if not table.alias:
            table.set("alias", exp.TableAlias(this=table.this.copy()))
        *schema, name = (exp.to_identifier(each, quoted=True) for each in names)
        table.set("this", name)
        table.set("db", schema[-1] if schema else None)
        table.set("catalog", None)
    for cte in query.find_all(exp.CTE):
        cte.args["alias"].set("this", exp.to_identifier(ctes[id(cte)], quoted=True))


def _cte_of(table: exp.Table) -> exp.CTE | None:
    """The nearest one of its name. Inside a CTE only the earlier ones count, unless they are recursive."""
    below: exp.Expr = table
    while (above := below.parent) is not None:
        if isinstance(above, exp.With):
            seen = above.expressions if above.recursive else above.expressions[: below.index]
        else:
            seen = above.ctes if isinstance(above, exp.Query) and not isinstance(below, exp.With) else []
        if found := [each for each in seen if each.alias.lower() == table.name.lower()]:
            return found[-1]  # type: ignore[no-any-return]
        below = above
    return None
