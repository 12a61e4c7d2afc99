"""Gives the views that a scan found in a database their column lineage. Each view is a pipeline of its source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kglake.features.lineage.sql.recorder import Recorder
from kglake.features.lineage.sql.scripts import trace_view
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Findings, Name, Table, is_file
from kglake.kernel.operation import Edit
from kglake.model.refs import fold
from kglake.sources.databases.connections import sql_dialect
from kglake.sources.databases.names import MAIN, address_at
from kglake.sources.files.descriptions import DatabaseObject
from kglake.store.terms import Term
from kglake.store.view import View


@dataclass(frozen=True)
class Database:
    """`host` is its server's, or its file's path. `tables` has all that the catalog knows there, by qualified name.

    `views` are those that were read now, by their paths in the catalog. Without a host, they can name nothing else.
    """

    host: str | None
    tables: Mapping[Name, Term]
    views: Mapping[str, tuple[Term, DatabaseObject]]


class _OwnTables(Tables):
    """A name in a view means a table of the view's own database, and never one elsewhere that is called alike."""

    def __init__(self, view: View, namespace: str, findings: Findings, database: Database) -> None:
        super().__init__(view, namespace, {}, findings)
        self._database, self._folded = database, defaultdict[Name, list[Name]](list)
        for names in database.tables:
            self._folded[tuple(map(fold, names))].append(names)
        self.reader = next(iter(database.views.values()))[1]

    def is_chosen(self, name: Name) -> bool:
        return True  # so that `find` gets the name as it is written

    def find(self, name: Name) -> Table:
        own, system = self.reader.names, self.reader.system
        places = [(*own[: max(0, len(own) - len(name))], *name)]
        if system == "duckdb":  # where a.b may be a table of the database a, and a bare name one of main
            places += [(own[0], MAIN, name[-1])] * (tuple(map(fold, name[:-1])) in ((), (fold(own[0]),)))
        elif system == "sqlserver" and len(name) == 1:
            places.append((*own[:-2], "dbo", *name))
        elif system == "postgres" and len(name) == 1:  # its definitions leave out no other schema
            places = [(own[0], "pg_catalog", *name)]
        for names in places:
            alike = [names] if names in self._database.tables else self._folded.get(tuple(map(fold, names)), [])
            if len(alike) == 1:
                return self._known(".".join(name), self._database.tables[alike[0]])
        if self._database.host is None:
            return self.file(".".join(name))
        if is_file(name):
            return self.file(name[0])
        return self._at(".".join(name), address_at(system, self._database.host, places[0]))

    def file(self, path: str) -> Table:
        if self._database.host is not None:
            return super().file(path)
        self._findings.note(path, "It is outside the uploaded file, and left out.")
        return Table(path)


def record_views(edit: Edit, namespace: str, databases: Sequence[Database]) -> None:
    """A view that cannot be traced keeps the lineage that it had, and is a blind spot."""
    findings = Findings()
    for database in databases:
        tables = _OwnTables(edit.draft, namespace, findings, database)
        for path, (term, view) in database.views.items():
            tables.reader, findings.scripts[path] = view, path
            if not (view.definition or "").strip():
                findings.note(path, "The database does not show this user the view's definition.")
            trace_view(Table(path, term), view.definition or "", sql_dialect(view.system), (), tables, findings)
    recorder = Recorder(edit, namespace, findings)
    recorder.follow()
    recorder.finish()
    edit.warnings += [
        f"{it.place}: its lineage may be incomplete. {it.reason}" for it in dict.fromkeys(findings.problems)
    ]
