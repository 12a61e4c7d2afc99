"""Reads the first rows of tables as text. PostgreSQL is asked for those of many tables at once.

A loop on the server does that, so the number of statements does not grow with the tables. Unlike in one `UNION`, a
table that is locked or forbidden fails alone.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TypeAlias, TypeVar

from kglake.errors import KglakeError, LimitError, RefusedError, UnavailableError
from kglake.sources.databases.connections import Database
from kglake.sources.databases.listing import Listed

T = TypeVar("T")
# The values of each column that are not null, and the number of rows that they came from.
Cells: TypeAlias = tuple[dict[str, list[str]], int]

COLUMNS_AT_A_TIME = 200  # a statement may select 1,664 values in PostgreSQL, and 2,000 in SQLite
NESTED = ("array", "object", "map")
_SAMPLED = ("string", "integer", "number", *NESTED)
_ALL_AS_TEXT = ("postgres", "sqlite", "duckdb")  # elsewhere a type that we do not know, such as a shape, may fail
_CHARS = 1000
# A value as text, cut short in the database. Other systems send it whole.
_AS_TEXT = {
    **dict.fromkeys(_ALL_AS_TEXT, f"substr(CAST({{}} AS text), 1, {_CHARS})"),
    "mysql": f"left(CAST({{}} AS char), {_CHARS})",
}
_BYTES_AT_A_TIME = 32 << 20
# It runs the statements in a setting, and leaves their answers or error codes in a cursor. Each runs in a
# subtransaction that is rolled back, which frees its table's locks at once. A time-out comes only once, and so ends it.
_LOOP = f"""
DO $$ DECLARE
  statement text; answer text; answers text[] := '{{}}'; size bigint := 0; result refcursor := 'kglake_rows';
BEGIN
  FOR statement IN SELECT json_array_elements_text(current_setting('kglake.statements')::json) LOOP
    BEGIN
      EXECUTE statement INTO answer;
      RAISE SQLSTATE 'KG000';
    EXCEPTION WHEN SQLSTATE 'KG000' THEN NULL; WHEN query_canceled OR others THEN answer := SQLSTATE;
    END;
    answers := answers || coalesce(answer, '[]');
    size := size + coalesce(octet_length(answer), 0);
    EXIT WHEN answer = '57014' OR size > {_BYTES_AT_A_TIME}
      OR clock_timestamp() > statement_timestamp() + current_setting('statement_timeout')::interval / 2;
  END LOOP;
  OPEN result FOR SELECT unnest(answers);
END $$
"""
# postgresql.org/docs/current/errcodes-appendix.html
_ERRORS: dict[str, type[KglakeError]] = {"57014": LimitError, "55P03": LimitError, "42501": RefusedError}
_LOCK_SECONDS = 2


def first_rows(database: Database, tables: Sequence[Listed], limit: int) -> Iterator[Cells | KglakeError]:
    """One answer for each table, in their order. The connection is free for other statements between two."""
    done = 0
    while done < len(tables):
        answers = _at_once(database, tables[done:], limit) if database.system == "postgres" else []
        for answer in answers:
            names = _names(database, tables[done])
            rows = json.loads(answer) if answer.startswith("[") else None
            yield _ERRORS.get(answer, UnavailableError)(answer) if rows is None else (_columns(names, rows), len(rows))
            done += 1
        if not answers:
            yield _alone(database, tables[done], limit)
            done += 1


def _names(database: Database, table: Listed) -> list[str]:
    kinds = (*_SAMPLED, "unknown") if database.system in _ALL_AS_TEXT else _SAMPLED
    return [each.name for each in table.columns.values() if each.data_type in kinds]


def _values(database: Database, names: Sequence[str]) -> str:
    return ", ".join(_AS_TEXT.get(database.system, "{}").format(database.quoted(it)) for it in names) or "1"


def _columns(names: Sequence[str], rows: Sequence[Sequence[T | None]]) -> dict[str, list[T]]:
    columns = zip(names, zip(*rows, strict=True), strict=False)
    return {name: [cell for cell in cells if cell is not None] for name, cells in columns}


def _alone(database: Database, table: Listed, limit: int) -> Cells | KglakeError:
    names, source, cells = _names(database, table), database.quoted(table.schema, table.name), dict[str, list[str]]()
    top, end = (f"TOP {limit} ", "") if database.system == "sqlserver" else ("", f" LIMIT {limit}")
    try:
        for start in range(0, len(names) or 1, COLUMNS_AT_A_TIME):
            some = names[start : start + COLUMNS_AT_A_TIME]
            rows = database.rows(f"SELECT {top}{_values(database, some)} FROM {source}{end}")
            cells |= {name: [str(it)[:_CHARS] for it in values] for name, values in _columns(some, rows).items()}
    except KglakeError as error:
        return error
    database.release()
    return cells, len(rows)


def _at_once(database: Database, tables: Sequence[Listed], limit: int) -> list[str]:
    """The answers for as many of them as fit in the time and size of one statement. Without PL/pgSQL there are none."""
    statements = [
        f"SELECT json_agg(cells) FROM (SELECT ARRAY[{_values(database, _names(database, each))}] AS cells "
        f"FROM {database.quoted(each.schema, each.name)} LIMIT {limit}) AS it"
        for each in tables
    ]
    try:
        database.rows(
            "SELECT pg_catalog.set_config('search_path', '', true), pg_catalog.set_config('lock_timeout', %s, true), "
            "pg_catalog.set_config('kglake.statements', %s, true) IS NULL",
            [f"{_LOCK_SECONDS}s", json.dumps(statements, ensure_ascii=False)],
        )
        database.rows(_LOOP)
        return [answer for (answer,) in database.rows("FETCH ALL FROM kglake_rows")]
    except KglakeError:
        return []
    finally:
        database.release()
