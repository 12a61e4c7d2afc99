"""Makes a contract's tables ready for SQL: those of a database in it, and all others in a DuckDB that holds no more.

That DuckDB is given Arrow tables and may open no file. So it sees the scan's dialect and nulls in every format, and a
rule's SQL can reach nothing else.
"""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kglake.errors import NotFoundError, UnavailableError
from kglake.features.contracts.rules import KINDS, Rule, Step, find
from kglake.features.rows.places import locate_rows
from kglake.features.rows.reader import open_database, open_files
from kglake.kernel.operation import Runner
from kglake.sources.databases.connections import Database
from kglake.sources.databases.listing import Listing
from kglake.sources.databases.tables import listed
from kglake.sources.databases.urls import DatabaseUrl
from kglake.sources.files.arrow_tables import OpenTable
from kglake.sources.files.descriptions import DataType
from kglake.sources.files.profiles.profile import Key, keys_of
from kglake.sources.files.text_guesses import WrongGuessError
from kglake.wording import install_advice


@dataclass(frozen=True)
class Column:
    """`name` is the engine's. The type of one that `is_inferred` was told from its spelling, and is not declared.

    `markers` are the texts, such as N/A, that stand in it for missing values.
    """

    name: str
    kind: DataType
    native_type: str | None = None
    is_inferred: bool = False
    arrow: pa.DataType | None = None
    markers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Data:
    """A table in an engine. `aliases` are the catalog's names of columns that were renamed there.

    The engine of files `is_sealed`. Records, as in JSON, have a column only if some record has a value for it.
    """

    database: Database
    names: tuple[str, ...]
    columns: Mapping[Key, Column]
    aliases: Mapping[str, str]
    is_sealed: bool = False
    has_records: bool = False
    modified: datetime | None = None


class Engines:
    """Its connections last until `stack` closes. Each statement gets so many `seconds`."""

    def __init__(self, run: Runner, stack: ExitStack, seconds: float) -> None:
        self._run, self._stack, self._seconds = run, stack, seconds
        self._databases: dict[str, Database] = {}
        self._listings: dict[tuple[int, str], Listing] = {}
        self._loaded = 0

    def open(self, ref: str, rules: Collection[Rule], needed: Collection[Step] | None) -> Data:
        """Of a file it reads the `needed` columns, or with None all, and those whose types need a look."""
        place = self._run(locate_rows, ref, others=True)
        aliases = {each.name: each.source_name for each in place.columns}
        if place.database:
            where, qualified = place.database.location or place.files.files[0].iri or "", place.database.names[-2:]
            if where not in self._databases:
                self._databases[where] = self._stack.enter_context(open_database(self._run, place, self._seconds))
                _add_patterns(self._databases[where])
            return Data(self._databases[where], qualified, self._listed(self._databases[where], *qualified), aliases)
        try:
            return self._load(open_files(self._run, place, is_fresh=True, may_guess=True), aliases, rules, needed)
        except WrongGuessError:
            return self._load(open_files(self._run, place, is_fresh=True), aliases, rules, needed)

    def _load(
        self, source: OpenTable, aliases: Mapping[str, str], rules: Collection[Rule], needed: Collection[Step] | None
    ) -> Data:
        fields, as_text = dict(zip(source.keys, source.fields, strict=True)), set[Key]()
        wanted = set(fields) if needed is None else {find(each, fields, aliases) for each in needed}
        for rule in rules:
            if source.is_guessed and rule.metric in ("type", "physicalType"):
                wanted.update(filter(None, [find(rule.path[0], fields, aliases)]))
            if rule.metric != "type" or len(rule.path) > 1 or not (at := find(rule.path[0], fields, aliases)):
                continue
            kind, logical = fields[at].data_type, str(rule.logical_type)
            is_fit = kind in KINDS[logical] or (kind, logical) in (("number", "integer"), ("date", "timestamp"))
            is_fit = is_fit or (rule.argument and kind in ("datetime", "time"))
            if source.is_inferred(fields[at]) and (rule.spelling or not is_fit):
                as_text.add(at)
            if kind not in KINDS[logical] or kind in ("date", "datetime") or at in as_text:
                wanted.add(at)
        keys = [each for each in fields if each in wanted] or list(fields)[: source.is_guessed]
        table, names = source.read(keys, as_text=as_text), dict(zip(fields, _distinct(fields), strict=True))
        kinds = dict(zip(keys, table.schema.types, strict=False))
        columns = {
            key: Column(
                names[key],
                "string" if key in as_text else it.data_type,
                it.native_type,
                source.is_inferred(it),
                kinds.get(key),
                tuple(each for each in it.null_markers if each not in source.named_nulls),
            )
            for key, it in fields.items()
        }
        for key, column in columns.items():  # such as dates of which one is not in the calendar
            if column.arrow == pa.string() and column.kind in ("integer", "number", "date", "datetime", "time"):
                columns[key] = replace(column, kind="string", is_inferred=True)
        name, self._loaded = f"kglake_table_{self._loaded}", self._loaded + 1
        table = table.rename_columns([names[key] for key in keys]) if keys else pa.table({"none": pa.nulls(len(table))})
        with self._duckdb.failures():
            self._duckdb.driver.register(name, table)
        has_records = not source.is_text and not any(each.native_type for each in source.fields)
        return Data(self._duckdb, (name,), columns, aliases, True, has_records, source.modified)

    def _listed(self, database: Database, schema: str, name: str) -> dict[Key, Column]:
        """The columns that it has now."""
        if (key := (id(database), schema)) not in self._listings:
            self._listings[key] = listed(database, lambda each: each == schema)
            database.release()
        for table in self._listings[key].tables:
            if table.name == name and not table.error:
                return {(it.name, 0): Column(it.name, it.data_type, it.native_type) for it in table.columns.values()}
        raise NotFoundError(f"The database has no table {schema}.{name} that you can read.")

    @cached_property
    def _duckdb(self) -> Database:
        try:
            import duckdb
        except ImportError:
            raise UnavailableError(f"Contracts on files need the duckdb extra. {install_advice('duckdb')}") from None

        settings: dict[str, Any] = dict.fromkeys(("autoinstall_known_extensions", "autoload_known_extensions"), False)
        settings["temp_directory"] = self._stack.enter_context(tempfile.TemporaryDirectory())
        driver = self._stack.enter_context(closing(duckdb.connect(config=settings)))
        driver.execute(
            "SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET python_enable_replacements = false; "
            "SET enable_external_access = false; SET lock_configuration = true"
        )
        return Database(DatabaseUrl("duckdb", "memory"), self._seconds, driver)


def _distinct(keys: Collection[Key]) -> list[str]:
    """DuckDB ignores case, and has no name for a column that lacks one."""
    folded = keys_of(name.lower() for name, _ in keys)
    return [
        f"{key[0]}@{at}" if repeat or not key[0] else key[0]
        for at, (key, (_, repeat)) in enumerate(zip(keys, folded, strict=True), 1)
    ]


def _add_patterns(database: Database) -> None:
    """SQLite has no regular expressions. Those of Arrow take time in step with the text, whatever the pattern."""

    def matches(pattern: str, text: object) -> bool | None:
        return None if text is None else bool(pc.match_substring_regex(str(text), pattern).as_py())

    if database.system == "sqlite":
        database.driver.create_function("regexp", 2, matches, deterministic=True)
