"""Reads the catalog of MySQL and MariaDB, whose databases are the schemas."""

from __future__ import annotations

import re

from kglake.errors import RefusedError
from kglake.sources.databases.connections import Database, Row
from kglake.sources.databases.listing import Column, Listed, Listing, Partition, Wanted, family

_OWN_SCHEMAS = ("information_schema", "mysql", "performance_schema", "sys")
_ELSEWHERE = ("FEDERATED", "CONNECT", "SPIDER")  # the engines whose rows are in other systems
# MySQL adds this to the text columns of JSON_TABLE, where sqlglot cannot parse it.
_PATH_CHARSET = re.compile(r" character set \w+(?: collate \w+)?(?= (?:exists )?path ')")


def read(database: Database, wanted: Wanted) -> Listing:
    names = (name for (name,) in database.rows("SELECT schema_name FROM information_schema.schemata"))
    if not (schemas := [each for each in names if each.lower() not in _OWN_SCHEMAS and wanted(each)]):
        return Listing([])
    tables: dict[tuple[str, str], Listed] = {}

    def select(columns: str, view: str, rest: str = "") -> list[Row]:
        among = ", ".join(["%s"] * len(schemas))
        statement = f"SELECT table_schema, table_name, {columns} FROM information_schema.{view}"
        rows = database.rows(f"{statement} WHERE table_schema IN ({among}) {rest}", schemas)
        # Some versions give text as bytes, and all compare the schemas' names in any case.
        decoded = (tuple(it.decode() if isinstance(it, bytes) else it for it in row) for row in rows)
        return [row for row in decoded if row[0] in schemas]

    def about(columns: str, view: str, rest: str = "") -> list[Row]:
        return [(tables[row[:2]], *row[2:]) for row in select(columns, view, rest) if row[:2] in tables]

    for schema, name, kind, comment, rows, engine in select("table_type, table_comment, table_rows, engine", "tables"):
        if kind == "VIEW":
            tables[schema, name] = Listed(schema, name, "view")
        elif kind not in ("SEQUENCE", "TEMPORARY"):
            is_own = (engine or "").upper() not in _ELSEWHERE
            tables[schema, name] = Listed(schema, name, "table" if is_own else "foreign table", comment, rows)
            tables[schema, name].has_own_rows = is_own
    for table, name, native, nullable, comment in about(
        "column_name, column_type, is_nullable, column_comment", "columns", "ORDER BY ordinal_position"
    ):
        table.add(Column(name, native, family(native), nullable == "NO", comment))
    for table, definition in about("view_definition", "views"):
        table.definition = _PATH_CHARSET.sub("", definition or "")  # which is empty without the right SHOW VIEW
    for table, name, constraint, *target in about(
        "column_name, constraint_name, referenced_table_schema, referenced_table_name, referenced_column_name",
        "key_column_usage",
    ):
        if column := table.columns.get(name):
            column.in_primary_key |= constraint == "PRIMARY"
            column.references |= {(target[0], target[1], target[2])} if target[1] else set()
    for table, name, method, expression, bound in about(
        "partition_name, partition_method, partition_expression, partition_description",
        "partitions",
        "AND partition_name IS NOT NULL AND coalesce(subpartition_ordinal_position, 1) = 1",
    ):
        table.partitions.append(Partition(None, name, f"{method} ({expression or ''})", bound))
        for column in table.columns.values():
            column.is_partition_key |= database.quoted(column.name) in (expression or "")
    for table in tables.values():
        table.error = None if table.columns else "it cannot be opened, as when a view's table is gone"
    # A user with rights on some columns is shown only those.
    for schema, name in {row[:2] for row in select("column_name", "column_privileges")} & tables.keys():
        try:
            database.rows(f"SELECT * FROM {database.quoted(schema, name)} LIMIT 0")
        except RefusedError:
            tables[schema, name].error = "this user may see only some of its columns"
    database.release()
    return Listing(list(tables.values()))
