"""Reads the catalog of any other system through SQLAlchemy's inspector, in bulk where its dialect can.

PostgreSQL, MySQL, SQLite and DuckDB have readers of their own. The inspector gives no partitions, estimates or column
numbers, respells types, asks for each view and each MySQL table in turn, and has no dialect for DuckDB.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import Inspector, inspect
from sqlalchemy.engine.reflection import ObjectKind
from sqlalchemy.exc import CompileError, SAWarning
from sqlalchemy.types import NullType

from kglake.errors import KglakeError
from kglake.sources.databases.connections import Database
from kglake.sources.databases.listing import Column, Listed, Listing, Wanted, family
from kglake.sources.files.descriptions import TableKind

_OWN_SCHEMAS = frozenset({"information_schema", "sys", "pg_catalog", "pg_internal", "pg_automv", "catalog_history"})


def read(database: Database, wanted: Wanted) -> Listing:
    assert database.sqlalchemy is not None
    listing = Listing([])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SAWarning)  # of types that the dialect does not know
        with database.failures():
            inspector = inspect(database.sqlalchemy)
            schemas = inspector.get_schema_names()
        for schema in schemas:
            if schema.lower() not in _OWN_SCHEMAS and wanted(name := _spelled(inspector, schema)):
                try:
                    with database.failures():
                        listing.tables += _tables(database, inspector, schema)
                except KglakeError as error:
                    listing.unreadable[name] = str(error).removeprefix(f"{database.url.place}: ").rstrip(".")
                database.sqlalchemy.rollback()
    return listing


def _spelled(inspector: Inspector, name: str) -> str:
    """SQLAlchemy gives Snowflake's upper-case names in lower case."""
    dialect = inspector.dialect
    return str(dialect.denormalize_name(name) if dialect.requires_name_normalize else name)


def _if_supported(ask: Callable[[], Any], otherwise: object) -> Any:
    with suppress(NotImplementedError):
        return ask()
    return otherwise


def _tables(database: Database, inspector: Inspector, schema: str) -> list[Listed]:
    spelled = partial(_spelled, inspector)
    kinds: dict[str, TableKind] = dict.fromkeys(inspector.get_table_names(schema), "table")
    kinds |= dict.fromkeys(_if_supported(partial(inspector.get_view_names, schema), []), "view")
    kinds |= dict.fromkeys(
        _if_supported(partial(inspector.get_materialized_view_names, schema), []), "materialized view"
    )

    def of_all(ask: Callable[..., dict[Any, Any]]) -> dict[str, Any]:
        return {
            name: found for (_, name), found in _if_supported(partial(ask, schema, kind=ObjectKind.ANY), {}).items()
        }

    columns, comments = of_all(inspector.get_multi_columns), of_all(inspector.get_multi_table_comment)
    primary, foreign = of_all(inspector.get_multi_pk_constraint), of_all(inspector.get_multi_foreign_keys)
    tables = []
    for name, kind in kinds.items():
        # BigQuery's dialect puts the dataset before the name, and lists the members of a record as columns too.
        own_name = name.removeprefix(f"{schema}.") if database.system == "bigquery" else spelled(name)
        table = Listed(spelled(schema), own_name, kind, (comments.get(name) or {}).get("text"))
        table.has_own_rows, table.error = kind != "view", None if columns.get(name) else "its columns were not given"
        if kind != "table":
            table.definition = str(_if_supported(partial(inspector.get_view_definition, name, schema), "") or "")
        keys = (primary.get(name) or {}).get("constrained_columns") or ()
        for each in (it for it in columns.get(name, ()) if database.system != "bigquery" or "." not in it["name"]):
            native = _type_name(inspector, each["type"])
            column = Column(spelled(each["name"]), native, family(native), not each["nullable"], each.get("comment"))
            column.in_primary_key = each["name"] in keys
            table.add(column)
        for key in foreign.get(name) or ():
            target = spelled(key.get("referred_schema") or schema), spelled(key["referred_table"])
            for own, other in zip(key["constrained_columns"], key["referred_columns"], strict=False):
                if keyed := table.columns.get(spelled(own)):
                    keyed.references.add((*target, spelled(other)))
        tables.append(table)
    return tables


def _type_name(inspector: Inspector, kind: Any) -> str:
    with suppress(CompileError):
        return "" if isinstance(kind, NullType) else str(kind.compile(inspector.dialect))
    return type(kind).__name__
