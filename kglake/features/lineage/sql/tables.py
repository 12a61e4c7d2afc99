"""Finds the table that a SQL name stands for, and the columns that it is known to have."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from kglake.errors import InvalidInputError
from kglake.features.lineage.openlineage.names import canonical, cataloged
from kglake.features.lineage.sql.values import Findings, Name, Relation, Source, Table, is_file
from kglake.model.externals import external_path
from kglake.model.refs import fold, name_of, resolve
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import EXTERNAL, KGL, RDF

_EXTENSION = re.compile(r"(?<=.)\.[^.]+(\.(gz|bz2|zstd?|xz))?$")


def _spellings(segment: str) -> set[str]:
    return {segment, _EXTENSION.sub("", segment)}


class Tables:
    """With `any_database`, a name of three parts that finds nothing is tried without its first."""

    def __init__(
        self, view: View, namespace: str, chosen: Mapping[str, str], findings: Findings, *, any_database: bool = False
    ) -> None:
        self._view, self._namespace, self._findings, self._any_database = view, namespace, findings, any_database
        self._found: dict[Name, Table] = {}
        self._relations: dict[Table, Relation] = {}
        self._chosen = {fold(name): self._chosen_table(name, ref) for name, ref in chosen.items()}
        self._unused = set(self._chosen)
        self._by_name: dict[str, list[tuple[str, Term]]] = defaultdict(list)
        self.defined: dict[Table, tuple[Name, bool]] = {}  # the columns, and whether those are all
        for term in view.subjects(RDF.type, KGL.Table):
            if term not in EXTERNAL and (path := view.object(term, KGL.path)):
                for spelling in _spellings(fold(text_of(path)).rpartition("/")[2]):
                    self._by_name[spelling].append((text_of(path), term))

    def _chosen_table(self, name: str, ref: str) -> Table:
        if "://" in ref:
            return Table(name, path=ref.strip("/"))
        term = resolve(self._view, ref)
        if not self._view.has(term, RDF.type, KGL.Table):
            raise InvalidInputError(f"{ref} is not a table, so {name} cannot stand for it.")
        return Table(name, term)

    def find(self, name: Name) -> Table:
        if is_file(name) and fold(name[0]) not in self._chosen:
            return self._file(name[0])
        name = tuple(map(fold, name))
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def _file(self, path: str) -> Table:
        """A pattern stands for the folder above its first wildcard. A relative path is matched by its end."""
        path = path.replace("\\", "/")
        path = path.partition("*")[0].rpartition("/")[0] or path if "*" in path else path
        if not path.startswith(("/", "file:")) and "://" not in path:
            return self._find((fold("/".join(each for each in path.split("/") if each.strip("."))) or path,))
        url = canonical(f"file://{path}" if path.startswith("/") else path).partition("?")[0][:2000]
        term = cataloged(self._view, url)
        return Table(url, term) if term and self._view.has(term, RDF.type, KGL.Table) else Table(url, path=url)

    def temporary(self, name: Name, pipeline: str) -> Table:
        dotted = fold(".".join(name)).lstrip("#")
        return Table(dotted, path=external_path(self._namespace, f"{pipeline}/{dotted}"))

    def _find(self, name: Name) -> Table:
        dotted, tried = ".".join(name), [name, *[name[1:]] * (self._any_database and len(name) == 3)]
        for key in map(".".join, tried):
            if key in self._chosen:
                self._unused.discard(key)
                return self._chosen[key]
        for each in tried:
            found = self._ending_in("/".join(each).split("/"))
            if len(found) == 1:
                return Table(dotted, found[0][1])
            if found:
                paths = ", ".join(path for path, _ in found[:5])
                self._findings.note(dotted, f"It is ambiguous, and left out. Say which with --table: {paths}.")
                return Table(dotted)
        return Table(dotted, path=external_path(self._namespace, dotted[:2000]))

    def _ending_in(self, names: list[str]) -> list[tuple[str, Term]]:
        return sorted(
            (path, term)
            for path, term in self._by_name.get(names[-1], ())
            if len(segments := fold(path).split("/")[-len(names) :]) == len(names)
            and all(name in _spellings(segment) for name, segment in zip(names, segments, strict=True))
        )

    def define(self, table: Table, columns: Iterable[str], *, complete: bool) -> None:
        """From now on an external table has these columns, whatever an earlier import stored."""
        if table.path:
            self.defined[table] = tuple(columns), complete
            self._relations.pop(table, None)

    def relation(self, table: Table) -> Relation:
        if table not in self._relations:
            names, complete = self.defined.get(table) or self._stored(table)
            columns = tuple((name, frozenset([Source(table, (name,))])) for name in names)
            self._relations[table] = Relation(columns, frozenset(() if complete else [table]))
        return self._relations[table]

    def _stored(self, table: Table) -> tuple[Name, bool]:
        """A field that lineage merely named has no position."""
        view, term = self._view, EXTERNAL[table.path] if table.path else table.term
        placed = sorted(
            (int(text_of(position)), name_of(view, each))
            for each in (view.objects(term, KGL.hasField) if term else ())
            if (position := view.object(each, KGL.position))
        )
        return tuple(name for _, name in placed), bool(placed)

    def note_unused(self) -> None:
        for name in sorted(self._unused):
            self._findings.note(name, "No statement names this table, which --table gives.")
