"""What a table's name means at one point of a script: after its USE statements, and beside its temporary tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlglot import exp

from kglake.features.lineage.sql.parser import SHARED_TEMPORARY
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Name, Table, is_file
from kglake.model.refs import fold
from kglake.wording import count

_USUAL_SCHEMAS = {
    **dict.fromkeys(("postgres", "redshift", "snowflake"), "public"),
    **dict.fromkeys(("tsql", "fabric"), "dbo"),
    **dict.fromkeys(("duckdb", "sqlite"), "main"),
    **dict.fromkeys(("hive", "spark", "databricks"), "default"),
}
_USE_NAMES_A_DATABASE = ("tsql", "fabric", "snowflake", "redshift")  # above its schemas
_VIEWS_READ_THEIR_SCHEMA = ("tsql", "fabric", "snowflake", "oracle")
_TEMPORARY_IN_A_SCHEMA = ("mysql", "snowflake")
_TEMPORARY_SCHEMAS = (("temp",), ("pg_temp",), ("temp", "main"), ("tempdb", "dbo"), ("_session",))


class Names:
    """`schema` is where a bare name is, until a statement says otherwise. It may begin with the database."""

    def __init__(self, tables: Tables, pipeline: str, dialect: str, schema: Name = ()) -> None:
        self._tables, self._pipeline, self._dialect = tables, pipeline, dialect
        self._database: Name = schema[:-1]
        self._path: list[Name] = [schema[-1:]] if schema else []
        self._temporary: dict[str, Table] = {}
        self._made = Counter[str]()
        self._view: Name = ()
        self.note: Callable[[str], None] | None = None
        self.has_branches = False  # a statement of the script may be skipped, repeated or taken back
        self.cascaded: set[Table] = set()  # dropped together with their views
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

    @contextmanager
    def in_view(self, view: Name) -> Iterator[None]:
        """In some databases a bare name in a view is first looked for in the view's own schema."""
        self._view = view if self._dialect in _VIEWS_READ_THEIR_SCHEMA else ()
        try:
            yield
        finally:
            self._view = ()

    def _note(self, reason: str) -> None:
        if self.note:
            self.note(reason)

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
        if self._dialect == "snowflake" and name[1:-1] == ("dbo",):  # how shop..orders is parsed
            return full, [(first[0], *usual, first[2])]
        return full, [first[1:]] * (first[:-1] == usual)

    def _temporary_key(self, name: Name) -> str | None:
        return fold(name[-1]) if len(name) == 1 or tuple(map(fold, name[:-1])) in _TEMPORARY_SCHEMAS else None

    def _temporary_table(self, name: Name) -> Table | None:
        return next(filter(None, map(self._temporary.get, self._keys(name))), None)

    def _keys(self, name: Name) -> list[str]:
        """Those under which a temporary table of this name is kept."""
        full = self._spellings(name)[0][:1] if self._dialect in _TEMPORARY_IN_A_SCHEMA else []
        return [self._temporary_key(name) or fold(".".join(name)), *(fold(".".join(each)) for each in full)]

    def find(self, name: Name, *, is_made: bool = False) -> Table:
        tables = self._tables
        if not is_made and (found := self._temporary_table(name)):
            return found
        if is_file(name) or tables.is_chosen(name):
            return tables.find(name)
        if len(name) == 1 and self._view[1:] and fold(name[0]) != fold(self._view[-1]):
            name = beside if tables.existing(self._spellings(beside := (*self._view[:-1], *name))[0][0]) else name
        full, others = self._spellings(name)
        if name[-1].endswith("*") and self._dialect == "bigquery":
            found_now = dict.fromkeys(tables.beginning_with((*full[0][:-1], name[-1][:-1])))
            matches = tuple(each for each in found_now if not str(each.path).endswith(("*", "%2A")))
            self._note(f"{name[-1]} stands for {count(len(matches), 'known table')}. Others need another import.")
            if matches:
                return Table(".".join(name), matches=matches)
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
                self._note(f"No schema of the search path is known to have {name[0]}. The first is taken.")
        table = tables.meet(tables.find(full[0]))
        if self.note and not is_made and table.path and tables.relation(table).rest and table not in tables.defined:
            self._note_namesakes(full[0])
        return table

    def _note_namesakes(self, name: Name) -> None:
        """A script seldom says which database it runs in, so a.b.t and b.t may be one table."""
        others = self._tables.in_a_database(name) if len(name) == 2 else []
        if len(name) == 3 and (short := self._tables.existing(name[1:])) and not self._tables.relation(short).rest:
            others = [short.name] if short.path else []
        for other in others[:1]:
            self._note(f"{'.'.join(name)} is kept apart from {other}. If they are one table, say so with --table.")

    def peek(self, name: Name) -> Table | None:
        """The table, if the catalog has it or the import has met it."""
        if found := self._temporary_table(name):
            return found
        full, others = self._spellings(name)
        return next(filter(None, map(self._tables.existing, (*full, *others, name))), None) if all(name) else None

    def make(self, name: Name, *, is_temporary: bool) -> Table:
        """A temporary name that is used again stands for a new table."""
        is_marked = name[-1].startswith(("#", "@")) or (fold(name[0]) == "pg_temp" and len(name) == 2)
        if not (is_temporary or is_marked) or name[:-1] in (SHARED_TEMPORARY, ("global_temp",)):
            return self.find(name, is_made=True)
        keys = self._keys(name)
        plain = keys[0].lstrip("#@")
        before = self._tables.temporary((self._numbered(plain),), self._pipeline)
        if before not in self.in_views:
            self._made[plain] += 1
        table = self._tables.temporary((self._numbered(plain),), self._pipeline)
        self._temporary |= dict.fromkeys(keys, table)
        return table

    def earlier(self, table: Table) -> Table:
        """A name for what a lasting table held before the script replaced it."""
        self._made[name := f"{table.name}~old"] += 1
        return self._tables.temporary((self._numbered(name),), self._pipeline)

    def _numbered(self, name: str) -> str:
        return name if self._made[name] < 2 else f"{name}~{self._made[name]}"

    def drop(self, table: Table) -> None:
        self._temporary = {key: each for key, each in self._temporary.items() if each != table}
