"""Knows which tables are views of others or of files, from this import and from earlier ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from kglake.features.lineage.sql.values import Relation, Source, Table, Write
from kglake.model.tables import fields_of
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL

VIEW = "view"  # the kind of the operation, from table to table, that marks a view
LOCATION = "location"  # and of the one that leads from files to the table that is declared over them


class Views:
    """`table_at` gives a stored table, and `is_replaced` says whether this import has a pipeline's newer version."""

    def __init__(
        self,
        store: View,
        term_of: Callable[[Table], Term | None],
        table_at: Callable[[Term], Table],
        is_replaced: Callable[[Term], bool],
    ) -> None:
        self._store, self._term_of, self._table_at, self._is_replaced = store, term_of, table_at, is_replaced
        self._made: dict[Table, Write | None] = {}
        self._locations: dict[Table, set[Table]] = {}
        self._readers = defaultdict[Table, set[Table]](set)

    def define(self, table: Table, query: Write | None) -> None:
        """Without a query it is no view from now on."""
        self._made[table], self._locations[table] = query, set()
        for each in query.reads if query else ():
            self._readers[each].add(table)

    def locate(self, table: Table, files: Table) -> None:
        self._locations.setdefault(table, set()).add(files)

    def locations(self, table: Table) -> set[Table]:
        """The files that hold its rows."""
        steps = () if table in self._made else self._steps(table, KGL.output, LOCATION)
        stored = {self._table_at(each) for step in steps for each in self._store.objects(step, KGL.input)}
        return stored.union(self._locations.get(table, ()))

    def _steps(self, table: Table, role: Term, kind: str = VIEW) -> Iterator[Term]:
        store, term = self._store, self._term_of(table)
        for step in store.subjects(role, term) if term else ():
            if store.has(step, KGL.operationKind, literal(kind)):
                pipelines = (it for plan in store.objects(step, KGL.inPlan) for it in store.objects(plan, KGL.pipeline))
                if not any(map(self._is_replaced, pipelines)):
                    yield step

    def over(self, table: Table) -> set[Table]:
        """The views that read it directly."""
        stored = (it for step in self._steps(table, KGL.input) for it in self._store.objects(step, KGL.output))
        own = {each for each in self._readers.get(table, ()) if (query := self._made[each]) and table in query.reads}
        return own | {each for each in map(self._table_at, stored) if each not in self._made}

    def rows(self, table: Table) -> Relation | None:
        """What a view's columns come from, or for an earlier import's what they copy. None if it is no view."""
        if table in self._made:
            return query.result if (query := self._made[table]) else None
        if not any(self._steps(table, KGL.output)) or not (term := self._term_of(table)):
            return None
        return Relation(tuple((it.name, frozenset(self._copied(it.iri))) for it in fields_of(self._store, term)))

    def _copied(self, field: Term) -> Iterator[Source]:
        for source in self._store.objects(field, KGL.copiedFrom):
            for name in self._store.objects(source, KGL.name):
                yield Source(self._table_at(table_of(self._store, source)), (text_of(name),))
