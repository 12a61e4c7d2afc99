"""Finds the table that a SQL name stands for, and the columns that it is known to have."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property

from kglake.access.works import script_folder
from kglake.errors import InvalidInputError
from kglake.features.lineage.sql.projects import Pipelines
from kglake.features.lineage.sql.values import (
    ELEMENT,
    Column,
    Findings,
    Name,
    Relation,
    Source,
    Table,
    is_file,
    placed_in,
    struct_of,
)
from kglake.features.lineage.sql.views import Views
from kglake.model import tables
from kglake.model.plans import pipeline_iri
from kglake.model.refs import fold, ref_of, resolve
from kglake.sources.addresses import address_of, key_of, spelled, url_of
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term, decode
from kglake.store.view import View
from kglake.store.vocabulary import EXTERNAL, KGL, RDF

_JSON = re.compile(r"(?i)\.(?:geo)?json(?:\.\w+)?$")


class Tables:
    """With `any_database`, a name of three parts that finds nothing is tried without its first."""

    def __init__(
        self, view: View, namespace: str, chosen: Mapping[str, str], findings: Findings, *, any_database: bool = False
    ) -> None:
        self._view, self._namespace, self._findings, self._any_database = view, namespace, findings, any_database
        self._catalog = tables.Tables(view)
        self._at_url = cache(self._catalog.at)
        self._found: dict[Name, Table] = {}
        self._new: dict[str, Table] = {}
        self._relations: dict[Table, Relation] = {}
        self._chosen = {fold(name): self._chosen_table(name, ref) for name, ref in chosen.items()}
        self._unused = set(self._chosen)
        self.defined: dict[Table, tuple[Name, bool]] = {}  # the columns, and whether those are all
        self.types: dict[Table, dict[str, str]] = defaultdict(dict)  # by folded column, as DDL spells them
        self.dropped, self.dropped_columns = findings.declared.dropped, findings.declared.dropped_columns
        self.members = findings.declared.members
        self.pipelines = Pipelines(view, namespace)
        self.wrapped: set[Table] = set()  # copies of a JSON file whose scan left out the keys around its records
        self._shapes: dict[Table, dict[Name, dict[str, str]]] = defaultdict(dict)
        self._stored_shapes: dict[Table, dict[Name, dict[str, str]]] = {}
        self._asked: dict[Name, tuple[Table, bool]] = {}
        self._existing: set[Table] = set()
        self.generated: dict[Table, set[str]] = defaultdict(set)  # the folded columns that the database fills
        self.views = Views(view, self.term, lambda term: self._known(ref_of(view, term), term), self._is_imported)

    def _is_imported(self, pipeline: Term) -> bool:
        return pipeline in self._imported

    @cached_property
    def _imported(self) -> set[Term]:
        """Asked only after each script has its pipeline."""
        return {pipeline_iri(each, self._namespace) for each in self._findings.scripts.values()}

    def _known(self, name: str, term: Term) -> Table:
        return Table(name, path=ref_of(self._view, term)) if term in EXTERNAL else Table(name, term)

    def _at(self, name: str, url: str, sql_names: Name = ()) -> Table:
        """Spellings of one new table are one too."""
        found = self._at_url(url)
        if found and (found in EXTERNAL or self._view.has(found, RDF.type, KGL.Table)):
            known = self._known(name, found)
            return replace(known, sql_names=sql_names) if key_of(known.path or "") == key_of(url) else known
        return self._new.setdefault(key_of(url), Table(name, path=url, sql_names=sql_names))

    def _chosen_table(self, name: str, ref: str) -> Table:
        if "://" in ref:
            return self._at(name, spelled(ref))
        term = resolve(self._view, ref)
        if not self._view.has(term, RDF.type, KGL.Table):
            raise InvalidInputError(f"{ref} is not a table, so {name} cannot stand for it.")
        return self._known(name, term)

    def find(self, name: Name) -> Table:
        if is_file(name) and fold(name[0]) not in self._chosen:
            return self.file(name[0])
        name = tuple(map(fold, name))
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def file(self, path: str) -> Table:
        """A relative path is matched by its end. A pattern stands for the tables whose files it matches, or if the
        catalog has none, for the folder above its first wildcard.
        """
        pattern = path.replace("\\", "/")
        path = pattern.partition("*")[0].rpartition("/")[0] or pattern if "*" in pattern else pattern
        if fold(path) not in self._chosen and (found := self._catalog.matching(pattern)):
            if len(found) == 1:
                return self._known(pattern, found[0])
            reason = f"It matches {len(found):,} separate tables. Files that come later need another import."
            self._findings.note(pattern, reason)
            return Table(pattern, matches=tuple(self._known(pattern, each) for each in found))
        if not path.startswith(("/", "file:")) and "://" not in path:
            return self._find((fold("/".join(each for each in path.split("/") if each.strip("."))) or path,))
        url = spelled(f"file://{path}" if path.startswith("/") else path).partition("?")[0][:2000]
        return self._at(url, url)

    def is_chosen(self, name: Name) -> bool:
        return fold(".".join(name)) in self._chosen

    def existing(self, name: Name) -> Table | None:
        """The table of that name, if the catalog has it or this import has met it. Asking reports no problem."""
        if (name := tuple(map(fold, name))) not in self._asked:
            problems = len(self._findings.problems)
            table = self._found.get(name) or self._find(name)
            del self._findings.problems[problems:]
            self._asked[name] = table, not table.path or bool(self.term(table))
        table, is_stored = self._asked[name]
        return table if is_stored or table in self._existing else None

    def below(self, schema: Name) -> list[Table]:
        """The external tables of a schema or a database."""
        return self.beginning_with(schema, ".")

    def beginning_with(self, name: Name, suffix: str = "") -> list[Table]:
        """Among the external tables."""
        opening = key_of(url_of(self._namespace, fold(".".join(name)))) + suffix
        stored = (Table(it.path, path=it.path) for it in tables.external_tables(self._view))
        return [each for each in (*stored, *self._existing) if each.path and key_of(each.path).startswith(opening)]

    def meet(self, table: Table) -> Table:
        self._existing.add(table)
        return table

    def temporary(self, name: Name, pipeline: str) -> Table:
        dotted = fold(".".join(name)).lstrip("#")
        return Table(
            dotted, path=f"{script_folder(pipeline_iri(pipeline, self._namespace))}/{dotted}", is_temporary=True
        )

    def _find(self, name: Name) -> Table:
        dotted, tried = ".".join(name), [name, *[name[1:]] * (self._any_database and len(name) == 3)]
        for key in map(".".join, tried):
            if key in self._chosen:
                self._unused.discard(key)
                return self._chosen[key]
        url, names = url_of(self._namespace, dotted[:2000]), tuple("/".join(each) for each in tried)
        here, found = self._at_url(url), self._catalog.named(names, self._namespace)
        # An alias settles it. So does an external table at this address, unless a scan has found one of its name.
        is_aliased = here and (here not in EXTERNAL or key_of(ref_of(self._view, here)) != key_of(url))
        if is_aliased or not found or (here and found[0][1] in EXTERNAL):
            return self._at(dotted, url, () if address_of(url_of(self._namespace, "a.b")).host else names)
        if len(found) == 1:
            return self._known(dotted, found[0][1])
        paths = ", ".join(path for path, _ in found[:5])
        self._findings.note(dotted, f"It is ambiguous, and left out. Say which with --table: {paths}.")
        return Table(dotted)

    def define(self, table: Table, columns: Iterable[str], *, complete: bool) -> None:
        """From now on an external table has these columns, whatever an earlier import stored.

        For a scanned table they are only noted, and `*` still gives the scan's.
        """
        if table.path or table.term:
            self.defined[table] = tuple(columns), complete
            self.dropped_columns -= {(table, fold(each)) for each in self.defined[table][0]}
            self._relations.pop(table, None)

    def relation(self, table: Table) -> Relation:
        if table not in self._relations and table.matches:
            united: dict[str, tuple[str, set[Source]]] = {}
            for name, value in (column for each in table.matches for column in self.relation(each).columns):
                united.setdefault(fold(name), (name, set()))[1].update(value)
            rest = frozenset(it for each in table.matches for it in self.relation(each).rest)
            listed = tuple((name, Relation(rest=rest).guessed(name) | value) for name, value in united.values())
            self._relations[table] = Relation(listed, rest)
        if table not in self._relations:
            names, complete = (self.defined.get(table) if table.path else None) or self._stored(table)
            columns = tuple((name, frozenset([Source(table, (name,))])) for name in names)
            # The scan of {"data": [{"id": 1}]} gives the field id, where SQL sees the column data.
            is_wrapped = table in self.wrapped or (table.term and _JSON.search(ref_of(self._view, table.term)))
            records = placed_in(ELEMENT, struct_of(columns)) if is_wrapped and complete else None
            self._relations[table] = Relation(columns, frozenset(() if complete else [table]), anything=records)
        return self._relations[table]

    def term(self, table: Table) -> Term | None:
        if table.path:
            return EXTERNAL[table.path] if table.is_temporary else self._at_url(table.path)
        return table.term

    def _stored(self, table: Table) -> tuple[Name, bool]:
        """A field that lineage merely named has no position."""
        fields = tables.fields_of(self._view, term) if (term := self.term(table)) else ()
        # A table that is gone as a whole still stands for the columns that it had.
        placed = tuple(each.name for each in fields if each.position and not each.is_gone)
        placed = placed or tuple(each.name for each in fields if each.position)
        return placed, bool(placed)

    def lost_copies(self, table: Table, reads: Iterable[Table]) -> Iterator[Column]:
        """Its stored columns that are copies of gone columns of these scanned tables."""
        view, scanned = self._view, {each.term: each for each in reads if each.term}
        for field in tables.fields_of(view, term) if (term := self.term(table)) else ():
            for source in view.objects(field.iri, KGL.copiedFrom) if not field.is_gone and field.position else ():
                if not any(view.subjects(KGL.hasField, source)) and (holder := scanned.get(table_of(view, source))):
                    yield field.name, frozenset([Source(holder, (decode(source[:-1].rpartition("#")[2]),))])

    def in_a_database(self, name: Name) -> list[str]:
        """The full names of the tables that scripts make, and that end in this schema and name."""
        return sorted(self._made_by_end.get(fold(".".join(name)), ()))

    @cached_property
    def _made_by_end(self) -> dict[str, set[str]]:
        """Asked only after each script's tables were noted."""
        stored = (each.path for each in tables.external_tables(self._view) if self._view.has(each.iri, KGL.derivedFrom))
        opening, found = url_of(self._namespace, "a").removesuffix("a"), defaultdict[str, set[str]](set)
        for path in (*stored, *(each.path or "" for each in self.defined)):
            if path.startswith(opening) and (name := fold(path.removeprefix(opening))).count(".") == 2:
                found[name.partition(".")[2]].add(name)
        return found

    def shape(self, table: Table, steps: Name) -> dict[str, str]:
        """What is known to lie in a nested field: its members by folded name, or the empty name for a list."""
        key = tuple(map(fold, steps))
        if found := self._shapes.get(table, {}).get(key):
            return found
        if table not in self._stored_shapes:
            shapes = self._stored_shapes[table] = {}
            holders: list[tuple[Name, Term]] = [((), term)] if (term := self.term(table)) else []
            for above, holder in holders:
                for each in tables.fields_of(self._view, holder) if len(above) < 64 else ():
                    shapes.setdefault(above, {})[fold(each.name)] = each.name
                    below = (*above, fold(each.name))
                    if each.data_type == "array":
                        shapes[below], below = {"": ""}, (*below, "")
                    holders.append((below, each.iri))
        return self._stored_shapes[table].get(key, {})

    def reshape(self, table: Table, paths: Iterable[Name]) -> None:
        """These are the paths into its nested columns."""
        self._shapes[table] = {}
        self.add_paths(table, paths)

    def add_paths(self, table: Table, paths: Iterable[Name]) -> None:
        shapes = self._shapes[table]
        for path in paths:
            for at in range(1, len(path)):
                shapes.setdefault(tuple(map(fold, path[:at])), {})[fold(path[at])] = path[at]

    def note_unused(self) -> None:
        for name in sorted(self._unused):
            self._findings.note(name, "No statement names this table, which --table gives.")
