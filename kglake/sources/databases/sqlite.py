"""Reads the catalog of a SQLite file."""

from __future__ import annotations

from contextlib import suppress

from kglake.errors import KglakeError, LimitError
from kglake.sources.databases.connections import Database
from kglake.sources.databases.listing import Column, Listed, Listing, Wanted, family
from kglake.sources.databases.names import MAIN
from kglake.sources.files.descriptions import DataType

# A column may have any type name, and these words in it decide its affinity (sqlite.org/datatype3.html, 3.1).
_AFFINITIES: dict[str, DataType] = {
    "INT": "integer", "CHAR": "string", "CLOB": "string", "TEXT": "string", "BLOB": "binary", "REAL": "number",
    "FLOA": "number", "DOUB": "number",
}  # fmt: skip
_HIDDEN = 1  # a virtual table's own column. Generated columns have 2 or 3.


def _family(native: str) -> DataType:
    affinity = (kind for word, kind in _AFFINITIES.items() if word in native.upper())
    return known if (known := family(native)) != "unknown" else next(affinity, "unknown")


def _fold(name: str) -> bytes:
    """SQLite ignores the case of ASCII letters only."""
    return name.encode().lower()


def read(database: Database, wanted: Wanted) -> Listing:
    if not wanted(MAIN):
        return Listing([])
    listed = database.rows("SELECT name, type, rootpage, sql FROM sqlite_master WHERE type IN ('table', 'view')")
    shadows: set[str] = set()  # where a virtual table keeps its content
    with suppress(KglakeError):  # before SQLite 3.37
        shadows = {name for (name,) in database.rows("SELECT name FROM pragma_table_list WHERE type = 'shadow'")}
    tables: dict[bytes, Listed] = {}
    keys: dict[bytes, list[str]] = {}
    for name, kind, page, statement in sorted(listed):
        if name in shadows or _fold(name).startswith(b"sqlite_"):
            continue
        table = tables[_fold(name)] = Listed(
            MAIN, name, "view" if kind == "view" else "table" if page else "virtual table"
        )
        table.definition, table.has_own_rows = statement if kind == "view" else None, kind != "view"
        try:
            columns = database.rows('SELECT name, type, "notnull", pk, hidden FROM pragma_table_xinfo(?)', [name])
        except KglakeError as error:
            if isinstance(error, LimitError) or "database is locked" in str(error):
                raise
            lacking = "a table or a function that is missing" if kind == "view" else "a module that is not loaded"
            table.error = f"it needs {lacking}"
            continue
        for column, native, not_null, place, hidden in columns:
            if hidden != _HIDDEN:
                table.add(Column(column, native, _family(native), bool(not_null), in_primary_key=bool(place)))
        keys[_fold(name)] = [row[0] for row in sorted(columns, key=lambda row: row[3]) if row[3]]
    for table in (each for each in tables.values() if each.kind == "table" and not each.error):
        for place, own, other, column in database.rows(
            'SELECT seq, "from", "table", "to" FROM pragma_foreign_key_list(?)', [table.name]
        ):
            target, key = tables.get(_fold(other)), keys.get(_fold(other), [])
            column = column or "".join(key[place : place + 1])  # a key that names no column means the primary key
            spelled = next((it for it in (target.columns if target else ()) if _fold(it) == _fold(column)), column)
            table.columns[own].references.add((MAIN, target.name if target else other, spelled))
    return Listing(list(tables.values()))
