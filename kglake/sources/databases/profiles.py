"""Looks at a few of a table's rows to suggest tags, and has the database count its rows, nulls and distinct values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kglake.errors import KglakeError, LimitError, RefusedError
from kglake.sources.databases.connections import Database
from kglake.sources.databases.first_rows import COLUMNS_AT_A_TIME, NESTED, first_rows
from kglake.sources.databases.listing import Listed
from kglake.sources.databases.urls import IN_A_FILE
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.identifiers import plain_tags
from kglake.sources.files.profiles.sensitive import SAMPLE_SIZE, Sample

# How many rows are read, and how many different values of a column are looked at, without and with a profile.
_GLANCE, _CLOSE_LOOK = (100, 20), (500, SAMPLE_SIZE)
_COMPARABLE = ("string", "integer", "number", "boolean", "date", "time", "datetime", "duration")
_INNER_TEXT = re.compile(r"""[^"'\[\]{},=]{5,}""")


@dataclass
class Profile:
    """By the names of columns. `texts` are the sampled values, which are to be dropped unless the source keeps some.

    `rows` were counted, and `estimate` is the database's own, put right by the sample. `problem` says why a profile
    that was asked for is missing, and `unsampled` why the sample is. Neither quotes the driver, which may quote a cell.
    """

    rows: int | None = None
    estimate: int | None = None
    nulls: dict[str, int] = field(default_factory=dict)
    distinct: dict[str, int] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)
    problem: str | None = None
    unsampled: str | None = None


def profiles(database: Database, tables: Sequence[Listed], options: ReadOptions) -> Iterator[Profile]:
    """One for each table, in their order. BigQuery bills a few rows as a whole table, so it is read only if asked."""
    counts = database.system in IN_A_FILE if options.profile is None else options.profile
    is_asked = counts or options.samples
    is_read = is_asked or (options.profile is None and database.system != "bigquery")
    readable = [bool(is_read and each.has_own_rows and not each.error) for each in tables]
    if any(readable) and database.seconds != options.seconds:
        database.limit(options.seconds)
    limit, most = _CLOSE_LOOK if is_asked else _GLANCE
    answers = first_rows(database, [it for it, can in zip(tables, readable, strict=True) if can], limit)
    for table, can in zip(tables, readable, strict=True):
        found = Profile(estimate=table.rows)
        if isinstance(answer := next(answers) if can else None, KglakeError):
            found.unsampled = _reason(database, answer)
            found.problem = f"not profiled: {found.unsampled}" if is_asked else None
        elif answer:
            found.texts, seen = answer
            found.samples = {
                name: _sample(table.columns[name].data_type, list(dict.fromkeys(texts))[:most])
                for name, texts in found.texts.items()
            }
            if table.rows is not None:
                found.estimate = seen if seen < limit else max(seen, table.rows)
            if counts:
                _count(database, table, found)
        yield found


def _reason(database: Database, error: KglakeError) -> str:
    if isinstance(error, LimitError):
        return f"it was locked, or took over {database.seconds:g} s; allow more with --profile-seconds"
    if isinstance(error, RefusedError):
        return "this user may not read all of its rows"
    return "the database could not read its rows"


def _sample(data_type: str, texts: list[str]) -> Sample:
    sample = Sample()
    if data_type in NESTED:
        inner = {each.strip(" :") for text in texts for each in _INNER_TEXT.findall(text)}
        sample.hold({tag for each in inner for tag in plain_tags(each)})
    else:
        sample.add(texts)
    return sample


def _count(database: Database, table: Listed, found: Profile) -> None:
    count, columns = "count_big" if database.system == "sqlserver" else "count", list(table.columns.values())
    for start in range(0, len(columns), COLUMNS_AT_A_TIME):
        group = columns[start : start + COLUMNS_AT_A_TIME]
        compared = [it.name for it in group if it.data_type in _COMPARABLE and it.native_type.lower() != "xml"]
        asked = [f"{count}(*)", *(f"{count}({database.quoted(it.name)})" for it in group)]
        asked += [f"{count}(DISTINCT {database.quoted(name)})" for name in compared]
        try:
            (answer,) = database.rows(f"SELECT {', '.join(asked)} FROM {database.quoted(table.schema, table.name)}")
        except KglakeError as error:
            found.problem = f"not profiled: {_reason(database, error)}"
            return
        rows, *counts = map(int, answer)
        found.rows = rows
        found.nulls |= {it.name: rows - filled for it, filled in zip(group, counts, strict=False)}
        found.distinct |= dict(zip(compared, counts[len(group) :], strict=True))
    database.release()
