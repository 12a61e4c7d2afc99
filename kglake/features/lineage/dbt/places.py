"""Finds the table of each node of a dbt project, which may be a file."""

from __future__ import annotations

import posixpath
from contextlib import suppress

from sqlglot import exp, parse_one
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError

from kglake.features.lineage.dbt.earlier import Earlier
from kglake.features.lineage.dbt.manifests import Node, Project
from kglake.features.lineage.sql.parser import name_of_table
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Findings, Name, Table, is_file
from kglake.model import tables as catalog
from kglake.model.refs import fold, ref_of
from kglake.sources.addresses import url_of
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import EXTERNAL


class Places:
    """`tables` are by the ids of nodes, and lack a disabled node that the catalog has never heard of.

    `relations` have the URLs of the names by which SQL reads the models that are files, and `former` those of models
    that no longer are. `seed_files` are the cataloged files that seeds are loaded from.
    """

    def __init__(
        self, project: Project, dialect: Dialect, view: View, namespace: str, tables: Tables, findings: Findings
    ) -> None:
        self._project, self._view, self._namespace, self._known = project, view, namespace, tables
        self._catalog, self._earlier, self._findings = catalog.Tables(view), Earlier(view, namespace), findings
        self._names = {id: _name(node, dialect) for id, node in project.nodes.items()}
        self._placed: dict[Name, Table] = {}
        self.relations: dict[str, str] = {}
        self.former: list[str] = []
        self.seed_files: dict[str, Table] = {}
        self.tables: dict[str, Table] = {}
        for id, node in project.nodes.items():
            problems = len(findings.problems)
            self.tables[id] = self._place(node)
            if not node.is_enabled and not self.term(id):
                del self.tables[id], findings.problems[problems:]

    def term(self, id: str) -> Term | None:
        """The node's table, if the catalog has it already."""
        return self._known.term(self.tables[id])

    def find(self, name: Name) -> Table:
        if placed := self._placed.get(tuple(map(fold, name))):
            return placed
        return self._file(name[0]) if is_file(name) and not self._known.is_chosen(name) else self._known.find(name)

    def _file(self, path: str) -> Table:
        """dbt runs in the project's folder, so a relative path is looked for there first."""
        root = self._project.root
        is_local = root.startswith("/") and "://" not in path
        if is_local and (there := self._known.file(posixpath.normpath(posixpath.join(root, path)))).term:
            return there
        return self._known.file(path)

    def _put(self, id: str, table: Table) -> Table:
        self._placed[tuple(map(fold, self._names[id]))] = table
        return table

    def _place(self, node: Node) -> Table:
        name = self._names[node.id]
        dotted = fold(".".join(name))
        url = url_of(self._namespace, dotted[:2000])
        if self._known.is_chosen(name) or self._known.is_chosen(name[1:]):
            return self._known.find(name)
        if "{{" in node.location:
            self._findings.note(node.id, "Its location is a template, so its file is not known.")
        elif node.location and (file := self._file(node.location)):
            if node.kind == "seed":
                self.seed_files |= {node.id: file} if file.term and file != self.find(name) else {}
            elif file.term or (file.path and node.materialized == "external"):
                self.relations |= {node.id: url} if node.is_built and node.is_enabled else {}
                return self._put(node.id, file)
        table = self.find(name)
        here = self._catalog.at(url) if node.is_built and node.is_enabled and not node.location else None
        if here and ref_of(self._view, here) != url and here == self._earlier.target(node.id, "external"):
            self.former.append(url)
            return self._put(node.id, Table(dotted, path=url))
        return table

    def return_to_stored_tables(self) -> bool:
        """If all models are in other schemas or databases than before, take them for the stored tables.

        That is a build for another target, as a pull request gets. Gives whether it is so.
        """
        nodes, moved = self._project.nodes, dict[str, Term]()
        for id in self.tables:
            if nodes[id].kind == "model" and nodes[id].is_enabled and (old := self._earlier.target(id, "create")):
                if old == self.term(id):
                    return False
                moved[id] = old
        for id, old in moved.items() if len(moved) > 1 else ():
            name, ref = self.tables[id].name, ref_of(self._view, old)
            self.tables[id] = self._put(id, Table(name, path=ref) if old in EXTERNAL else Table(name, old))
        return len(moved) > 1


def _name(node: Node, dialect: Dialect) -> Name:
    """As compiled code spells it, which for some adapters is without the database."""
    with suppress(SqlglotError, RecursionError):
        table = parse_one(f"SELECT * FROM {node.relation}", dialect=dialect).find(exp.Table)
        return (table and name_of_table(table)) or node.name
    return node.name
