"""What a table's name means at one point of a script: after its USE statements, and beside its temporary tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from sqlglot import exp

from kglake.features.lineage.sql.parser import SHARED_TEMPORARY
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Name, Table, is_file
from kglake.model.refs import fold

_USUAL_SCHEMAS = {
    **dict.fromkeys(("postgres", "redshift", "snowflake"), "public"),
    **dict.fromkeys(("tsql", "fabric"), "dbo"),
    **dict.fromkeys(("duckdb", "sqlite"), "main"),
    **dict.fromkeys(("hive", "spark", "databricks"), "default"),
}
_USE_NAMES_A_DATABASE = ("tsql", "fabric", "snowflake", "redshift")  # above its schemas
_TEMPORARY_SCHEMAS = (("temp",), ("pg_temp",), ("temp", "main"), ("tempdb", "dbo"), ("_session",))


class Names:
    """`schema` is where a bare name is, until a statement says otherwise. It may begin with the database."""

    def __init__(self, tables: Tables, pipeline: str, dialect: str, schema: Name = ()) -> None:
        self._tables, self._pipeline, self._dialect = tables, pipeline, dialect
        self._database: Name = schema[:-1]
        self._path: list[Name] = [schema[-1:]] if schema else []
        self._temporary: dict[str, Table] = {}
        self._made = Counter[str]()
        self.note: Callable[[str], None] = lambda _: None
        self.in_views: set[Table] = set()  # a view reads whichever table has the name when the view is read

    def use(self, statement: exp.Use) -> None:
        kind = statement.text("kind").upper()
        if kind == "PATH":
            self._path = [tuple(part.name for part in each.parts) for each in statement.expressions]
        elif kind in ("", "DATABASE", "SCHEMA", "CATALOG") and isinstance(statement.this, exp.Table):
            parts = tuple(part.name for part in statement.this.parts)
            is_database = kind != "SCHEMA" and self._dialect in _USE_NAMES_A_DATABASE
            if parts[1:]:
                self._database, self._path = parts[:-1], [parts[-1:]]
            elif is_database or kind == "CATALOG":
                self._database, self._path = parts, []
            else:
                self._path = [parts]

    def _spellings(self, name: Name) -> tuple[list[Name], list[Name]]:
        """The full names that it may have, and other spellings under which the catalog may know the first."""
        usual = (_USUAL_SCHEMAS[self._dialect],) if self._dialect in _USUAL_SCHEMAS else ()
        if len(name) == 1:
            schemas = self._path or [usual if self._database else ()]
            full = [(*(self._database if len(each) == 1 else ()), *each, *name) for each in schemas]
        else:
            full = [(*self._database, *name) if len(name) == 2 else name]
        first = tuple(map(fold, full[0]))
        if len(first) == 1:
            return full, [(*usual, *first)] * bool(usual)
        return full, [first[1:]] * (first[:-1] == usual)

    def _temporary_key(self, name: Name) -> str | None:
        return fold(name[-1]) if len(name) == 1 or tuple(map(fold, name[:-1])) in _TEMPORARY_SCHEMAS else None

    def find(self, name: Name, *, is_made: bool = False) -> Table:
        key, tables = self._temporary_key(name) or fold(".".join(name)), self._tables
        if not is_made and key in self._temporary:
            return self._temporary[key]
        if is_file(name) or tables.is_chosen(name):
            return tables.find(name)
        full, others = self._spellings(name)
        full = full[:1] if is_made else full
        if full[1:] or others or full[0] != name:
            for each in (*full, *others):
                if tables.existing(each):
                    return tables.find(each)
            # A scanned file is in no database, and often in no folder that is named like its schema.
            for each in (full[0][at:] for at in range(1, len(full[0]) - len(name) + 1) if not is_made):
                if (found := tables.existing(each)) and (found.term or tables.is_chosen(each)):
                    return tables.find(each)
            if full[1:]:
                self.note(f"No schema of the search path is known to have {name[0]}. The first is taken.")
        return tables.meet(tables.find(full[0]))

    def peek(self, name: Name) -> Table | None:
        """The table, if the catalog has it or the import has met it."""
        if found := self._temporary.get(self._temporary_key(name) or fold(".".join(name))):
            return found
        full, others = self._spellings(name)
        return next(filter(None, map(self._tables.existing, (*full, *others, name))), None) if all(name) else None

    def make(self, name: Name, *, is_temporary: bool) -> Table:
        """A temporary name that is used again stands for a new table."""
        is_marked = name[-1].startswith(("#", "@")) or (fold(name[0]) == "pg_temp" and len(name) == 2)
        if not (is_temporary or is_marked) or name[:-1] in (SHARED_TEMPORARY, ("global_temp",)):
            return self.find(name, is_made=True)
        key = self._temporary_key(name) or fold(".".join(name))
        plain = key.lstrip("#@")
        before = self._tables.temporary((self._numbered(plain),), self._pipeline)
        if before not in self.in_views:
            self._made[plain] += 1
        self._temporary[key] = self._tables.temporary((self._numbered(plain),), self._pipeline)
        return self._temporary[key]

    def _numbered(self, name: str) -> str:
        return name if self._made[name] < 2 else f"{name}~{self._made[name]}"

    def drop(self, table: Table) -> None:
        self._temporary = {key: each for key, each in self._temporary.items() if each != table}
