"""Reads the catalog of a DuckDB file."""

from __future__ import annotations

from kglake.sources.databases.connections import Database, Row
from kglake.sources.databases.listing import Column, Listed, Listing, Wanted, family

_HERE = "WHERE database_name = current_database()"


def read(database: Database, wanted: Wanted) -> Listing:
    # A macro in the file could have the name of one of these functions.
    def select(columns: str, function: str, rest: str = "") -> list[Row]:
        return [
            row
            for row in database.rows(f"SELECT {columns} FROM system.main.{function}() {_HERE} {rest}")
            if wanted(row[0])
        ]

    tables: dict[tuple[str, str], Listed] = {}
    for schema, name, comment, rows in select("schema_name, table_name, comment, estimated_size", "duckdb_tables"):
        tables[schema, name] = Listed(schema, name, "table", comment, rows, has_own_rows=True)
    for schema, name, comment, sql in select(
        "schema_name, view_name, comment, sql", "duckdb_views", "AND NOT internal"
    ):
        tables[schema, name] = Listed(schema, name, "view", comment, definition=sql)
    for schema, table, name, native, is_nullable, comment in select(
        "schema_name, table_name, column_name, data_type, is_nullable, comment",
        "duckdb_columns",
        "ORDER BY column_index",
    ):
        if (schema, table) in tables and name is not None:
            tables[schema, table].add(Column(name, native or "", family(native or ""), not is_nullable, comment))
    # DuckDB ignores case, and gives a key's names as they were typed. A foreign key cannot leave its schema.
    folded = {(schema, name.lower()): table for (schema, name), table in tables.items()}
    for schema, table, kind, names, other, other_names in select(
        "schema_name, table_name, constraint_type, constraint_column_names, referenced_table, referenced_column_names",
        "duckdb_constraints",
        "AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')",
    ):
        for place, name in enumerate(names):
            column = _column(tables[schema, table], name)
            column.in_primary_key |= kind == "PRIMARY KEY"
            if kind == "FOREIGN KEY" and (target := folded.get((schema, other.lower()))):
                column.references.add((schema, target.name, _column(target, other_names[place]).name))
    for each in tables.values():
        each.error = None if each.columns else "it needs a table, a file or an extension that is not at hand"
    return Listing([tables[key] for key in sorted(tables)])


def _column(table: Listed, name: str) -> Column:
    return table.columns.get(name) or next(it for it in table.columns.values() if it.name.lower() == name.lower())
