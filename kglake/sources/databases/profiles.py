"""Has the database count a table's rows, nulls and distinct values, and looks at a few rows to suggest tags."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kglake.errors import KglakeError, LimitError, RefusedError
from kglake.sources.databases.connections import Database
from kglake.sources.databases.listing import Column, Listed
from kglake.sources.files.profiles.identifiers import plain_tags
from kglake.sources.files.profiles.sensitive import Sample

SAMPLED_ROWS = 500
_SAMPLED_CHARS = 1000
_COLUMNS_AT_A_TIME = 200  # a statement may select 1,664 values in PostgreSQL, and 2,000 in SQLite
_NESTED = ("array", "object", "map")
_COMPARABLE = ("string", "integer", "number", "boolean", "date", "time", "datetime", "duration")
_SAMPLED = ("string", "integer", "number", "unknown", *_NESTED)
_INNER_TEXT = re.compile(r"""[^"'\[\]{},=]{5,}""")
# A value as text, cut short in the database. Other systems send it whole.
_AS_TEXT = {
    **dict.fromkeys(("postgres", "sqlite", "duckdb"), f"substr(CAST({{}} AS text), 1, {_SAMPLED_CHARS})"),
    "mysql": f"left(CAST({{}} AS char), {_SAMPLED_CHARS})",
}


@dataclass
class Profile:
    """By the names of columns. `texts` are the sampled values, which are to be dropped unless the source keeps some."""

    rows: int | None = None
    nulls: dict[str, int] = field(default_factory=dict)
    distinct: dict[str, int] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)
    problem: str | None = None


def profile(database: Database, table: Listed, *, counts: bool) -> Profile:
    """A driver's message may quote a cell, so a `problem` is in our own words."""
    found, name, columns = Profile(), database.quoted(table.schema, table.name), list(table.columns.values())
    try:
        _sample(database, name, [each for each in columns if each.data_type in _SAMPLED], found)
        if counts:
            _count(database, name, columns, found)
    except LimitError:
        found.problem = f"not profiled: that took over {database.seconds:g} s; allow more with --profile-seconds"
    except RefusedError:
        found.problem = "not profiled: this user may not read all of its rows"
    except KglakeError:
        found.problem = "not profiled: the database could not read its rows"
    database.release()
    return found


def _groups(columns: Sequence[Column]) -> Iterator[Sequence[Column]]:
    return (columns[start : start + _COLUMNS_AT_A_TIME] for start in range(0, len(columns), _COLUMNS_AT_A_TIME))


def _sample(database: Database, table: str, columns: Sequence[Column], found: Profile) -> None:
    for group in _groups(columns):
        values = ", ".join(_AS_TEXT.get(database.system, "{}").format(database.quoted(it.name)) for it in group)
        if database.system == "sqlserver":
            rows = database.rows(f"SELECT TOP {SAMPLED_ROWS} {values} FROM {table}")
        else:
            rows = database.rows(f"SELECT {values} FROM {table} LIMIT {SAMPLED_ROWS}")
        for column, cells in zip(group, zip(*rows, strict=True), strict=False):
            texts = found.texts[column.name] = [str(cell)[:_SAMPLED_CHARS] for cell in cells if cell is not None]
            sample = found.samples[column.name] = Sample()
            if column.data_type in _NESTED:
                inner = {each.strip(" :") for text in texts[:50] for each in _INNER_TEXT.findall(text)}
                sample.hold({tag for each in inner for tag in plain_tags(each)})
            else:
                sample.add(texts)


def _count(database: Database, table: str, columns: Sequence[Column], found: Profile) -> None:
    count = "count_big" if database.system == "sqlserver" else "count"
    for group in _groups(columns):
        compared = [it.name for it in group if it.data_type in _COMPARABLE and it.native_type.lower() != "xml"]
        asked = [f"{count}(*)", *(f"{count}({database.quoted(it.name)})" for it in group)]
        asked += [f"{count}(DISTINCT {database.quoted(name)})" for name in compared]
        rows, *counts = map(int, database.rows(f"SELECT {', '.join(asked)} FROM {table}")[0])
        found.rows = rows
        found.nulls |= {it.name: rows - filled for it, filled in zip(group, counts, strict=False)}
        found.distinct |= dict(zip(compared, counts[len(group) :], strict=True))
