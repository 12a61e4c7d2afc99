"""Reads PostgreSQL's catalog, in a few queries however many tables and schemas it has."""

from __future__ import annotations

from functools import cache

from kglake.sources.databases.connections import Database
from kglake.sources.databases.listing import Column, Listed, Listing, Partition, Wanted, family
from kglake.sources.files.descriptions import DataType, TableKind

_KINDS: dict[str, TableKind] = {"v": "view", "m": "materialized view", "f": "foreign table"}
_CATEGORIES: dict[str, DataType] = {"A": "array", "C": "object", "E": "string", "S": "string", "I": "string"}
_RELATIONS = "c.relkind IN ('r', 'p', 'v', 'm', 'f')"

_SCHEMAS = """
SELECT oid, nspname, has_schema_privilege(oid, 'USAGE') FROM pg_namespace
WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
"""
# A table that was never analyzed has no reltuples, and the statistics then tell how many rows were put in it.
_TABLES = f"""
SELECT c.oid, n.nspname, c.relname, c.relkind::text, d.description, c.relispopulated,
  CASE WHEN c.reltuples > 0 THEN c.reltuples::bigint ELSE pg_stat_get_live_tuples(c.oid) END,
  CASE WHEN c.relkind IN ('v', 'm') AND n.oid = ANY(%s::oid[]) THEN pg_get_viewdef(c.oid) END,
  i.inhparent, pg_get_expr(c.relpartbound, 0), CASE WHEN c.relkind = 'p' THEN pg_get_partkeydef(c.oid) END,
  (SELECT partattrs::int2[] FROM pg_partitioned_table WHERE partrelid = c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_description d ON (d.objoid, d.classoid, d.objsubid) = (c.oid, 'pg_class'::regclass, 0)
LEFT JOIN pg_inherits i ON c.relispartition AND i.inhrelid = c.oid
WHERE {_RELATIONS} AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY n.nspname, c.relname
"""
_COLUMNS = f"""
SELECT c.oid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), a.atttypid, a.attnotnull, d.description
FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_description d ON (d.objoid, d.classoid, d.objsubid) = (c.oid, 'pg_class'::regclass, a.attnum)
WHERE {_RELATIONS} AND NOT c.relispartition AND c.relnamespace = ANY(%s::oid[]) ORDER BY c.oid, a.attnum
"""
_TYPES = """
SELECT oid, format_type(oid, NULL), typcategory::text, typbasetype, typnotnull FROM pg_type
WHERE typtype = 'd' OR oid = ANY(%s::oid[]) OR oid IN (SELECT typbasetype FROM pg_type)
"""
_KEYS = """
SELECT k.conrelid, a.attname, k.confrelid, f.attname
FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) AS pair(own, other)
JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, pair.own)
LEFT JOIN pg_attribute f ON (f.attrelid, f.attnum) = (k.confrelid, pair.other)
WHERE k.contype IN ('p', 'f')
"""


def read(database: Database, wanted: Wanted) -> Listing:
    schemas = [row for row in database.rows(_SCHEMAS) if wanted(row[1])]
    readable = {oid: name for oid, name, may_use in schemas if may_use}
    cluster = _cluster(database)
    # With no search path, a view's definition names the schema of each table.
    database.rows("SET LOCAL search_path = ''")
    rows = database.rows(_TABLES, [list(readable)])
    tables, parents, keys = dict[int, Listed](), dict[int, int](), dict[int, tuple[str, list[int]]]()
    for oid, schema, name, kind, comment, is_filled, estimate, definition, parent, _, key, numbers in rows:
        table = tables[oid] = Listed(schema, name, _KINDS.get(kind, "table"), comment, definition=definition)
        table.has_own_rows = is_filled and kind in "rpm"
        table.rows = (0 if kind == "p" else estimate) if table.has_own_rows else None
        parents |= {oid: parent} if parent else {}
        keys |= {oid: (key, numbers)} if key else {}

    def top(oid: int) -> Listed:
        while oid in parents:
            oid = parents[oid]
        return tables[oid]

    for oid, schema, name, *_, parent, bound, _, _ in rows:
        if parent:
            whole, part = top(oid), tables[oid]
            whole.partitions.append(Partition(schema, name, keys[parent][0], bound))
            whole.rows = (whole.rows or 0) + (part.rows or 0)
            whole.has_own_rows &= part.has_own_rows
    database.rows("SET LOCAL search_path = pg_catalog, public")  # so that a type is spelled as psql shows it
    columns = database.rows(_COLUMNS, [list(readable)])
    types = {oid: rest for oid, *rest in database.rows(_TYPES, [list({row[4] for row in columns})])}

    @cache
    def meaning(oid: int) -> tuple[DataType, bool]:
        """Its family, and whether it forbids null. A domain has those of the type beneath it."""
        name, category, base, not_null = types[oid]
        kind, inherited = (
            meaning(base) if base else (_CATEGORIES.get(category) or family(name.rpartition(".")[2]), False)
        )
        return kind, not_null or inherited

    for oid, number, name, native, type_id, not_null, comment in columns:
        kind, forbids_null = meaning(type_id)
        column = Column(name, native, kind, not_null or forbids_null, comment, f"{cluster}.{oid}/{number}")
        column.is_partition_key = oid in keys and number in keys[oid][1]
        tables[oid].add(column)
    # A foreign key of a partition, or to one, counts as that of its table.
    for oid, name, other, other_name in database.rows(_KEYS):
        if oid in tables and (keyed := top(oid).columns.get(name)):
            keyed.in_primary_key |= not other and oid not in parents
            keyed.references |= {(top(other).schema, top(other).name, other_name)} if other in tables else set()
    database.release()
    names = set(readable.values())
    return Listing(
        [table for oid, table in tables.items() if oid not in parents and table.schema in names],
        {name: "this role has no USAGE on the schema" for _, name, may_use in schemas if not may_use},
    )


def _cluster(database: Database) -> str:
    """A restored dump can give a column the number that another had, so an id also tells the cluster and database."""
    (oid, may_ask), *_ = database.rows(
        "SELECT oid, has_function_privilege('pg_control_system()', 'EXECUTE') FROM pg_database "
        "WHERE datname = current_database()"
    )
    system = database.rows("SELECT system_identifier FROM pg_control_system()")[0][0] if may_ask else 0
    return f"{system >> 32 & 0xFFFFFFFF:x}.{oid}"  # its upper half is the second in which the cluster was made
