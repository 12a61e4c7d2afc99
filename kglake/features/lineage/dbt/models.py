"""Traces a dbt project, each of whose models is a pipeline.

A model keeps a digest of its code, and not its SQL, which can hold secrets. The digest tells whether a model that was
not compiled has changed.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from kglake.features.lineage.column_types import cast_types, column_type
from kglake.features.lineage.dbt.earlier import Earlier
from kglake.features.lineage.dbt.manifests import Node, Project
from kglake.features.lineage.dbt.places import Places
from kglake.features.lineage.sql.order import in_order
from kglake.features.lineage.sql.parser import DIALECTS, dialect_named, explain, statements
from kglake.features.lineage.sql.queries import Tracer
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import NOTHING, Column, Findings, Name, Relation, Table, Write, used
from kglake.model.facts import Facts
from kglake.model.refs import fold
from kglake.model.tables import fields_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL

_SPEAKS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark", "mariadb": "mysql", "greenplum": "postgres"}
_COMPILE = "For a SQL model, run `dbt compile`."


@dataclass
class Traced:
    """What tracing found beside the writes and problems, by the ids of nodes.

    A model is `compiled` if its columns were traced now. It is `unchanged` if it was not compiled, and its code is that
    from which its stored lineage was traced. `types` are by folded column name.
    """

    places: Places
    compiled: set[str] = field(default_factory=set)
    unchanged: set[str] = field(default_factory=set)
    types: dict[str, dict[str, str]] = field(default_factory=dict)


def is_whole(result: Relation) -> bool:
    """Whether all its columns are known by name."""
    return not (result.rest or result.is_open)


def dialect_of(project: Project) -> str | None:
    return spoken if (spoken := _SPEAKS.get(project.adapter, project.adapter)) in DIALECTS else None


class ProjectTracer:
    def __init__(
        self, project: Project, dialect: str | None, view: View, namespace: str, tables: Tables, findings: Findings
    ) -> None:
        self._project, self._view, self._tables, self._findings = project, view, tables, findings
        self._dialect_name, self._dialect = dialect, dialect_named(dialect)
        self._earlier = Earlier(view, namespace)
        self.traced = Traced(Places(project, self._dialect, view, namespace, tables, findings))
        self._inlined: dict[str, Table] = {}

    def trace(self) -> None:
        nodes, found = self._project.nodes, self.traced.places.tables
        for id in sorted(found, key=lambda each: bool(nodes[each].columns)):
            if (node := nodes[id]).is_enabled:
                self._findings.said += [(found[id], column, said) for column, said in node.said.items()]
                if not node.is_built:
                    self._define_from_catalog(node)
        for id in in_order({id: nodes[id].parents for id in found}):
            if not (node := nodes[id]).is_enabled:
                continue
            if node.is_built:
                self._trace_model(node)
            else:
                self._note_types(node, {})
            if file := self.traced.places.seed_files.get(id):
                self._findings.pipelines[id] = [
                    Write("load", found[id], self._tables.relation(file), frozenset([file]))
                ]

    def _define_from_catalog(self, node: Node) -> None:
        """Without a catalog.json, the columns that an earlier one gave still hold."""
        table = self.traced.places.tables[node.id]
        if not table.path:  # a scan has read it
            return
        known = self._tables.relation(table)
        if node.columns:
            self._tables.define(table, node.columns, complete=True)
            return
        names = {fold(name): name for name, _ in known.columns}
        # A documented column is there too, unless a catalog has shown that it is gone. `a.b` is a member of `a`.
        documented = {fold(it): it for name in node.said if name for it in [name.partition(".")[0]]}
        if documented.keys() - names and (term := self._tables.term(table)):
            gone = {fold(each.name) for each in fields_of(self._view, term) if each.is_gone}
            documented = {key: name for key, name in documented.items() if key not in gone}
        if documented.keys() - names:
            self._tables.define(table, (names | documented | names).values(), complete=not known.rest)

    def _find(self, name: Name) -> Table:
        return self._inlined.get(fold(".".join(name))) or self.traced.places.find(name)

    def _trace_model(self, node: Node) -> None:
        found = self.traced.places.tables
        table, tracer = (
            found[node.id],
            Tracer(self._tables, self._find, partial(self._findings.note, node.id), self._dialect),
        )
        result, casts = self._result(node, tracer, self._inlined)
        if result.columns or not is_whole(result):
            result = self._with_added(node, self._named_as_in_catalog(node, result))
            self._define_from_result(node, result)
            self._note_types(node, casts)
            self.traced.compiled.add(node.id)
        else:
            self._keep(node, tracer)
        if node.materialized == "ephemeral" and (node.sql or node.id in self.traced.unchanged):
            self._inlined[fold(f"__dbt__cte__{node.name[-1]}")] = table
        if node.id not in self.traced.unchanged:
            reads = frozenset(tracer.reads | {found[each] for each in node.parents if each in found})
            kind = "external" if node.id in self.traced.places.relations else "create"
            self._findings.pipelines[node.id] = [Write(kind, table, result, reads)]

    def _keep(self, node: Node, tracer: Tracer) -> None:
        """Its SQL says nothing new, and a catalog that is older than the manifest may predate its last tracing.

        A model of another project comes without its code.
        """
        earlier, term = self._earlier, self.traced.places.term(node.id)
        was_traced = bool(term) and earlier.has_columns(node.id, term)
        is_foreign = not node.digest and not node.id.startswith(f"{node.kind}.{self._project.name}.")
        is_same = is_foreign or node.digest in earlier.digests(node.id)
        if self._project.is_current or not was_traced:
            had = {fold(name) for name, _ in self._tables.relation(self.traced.places.tables[node.id]).columns}
            is_same &= had.issuperset(fold(name).partition(".")[0] for name in node.columns)
            self._define_from_catalog(node)
            self._note_types(node, {})
        if node.sql:
            return
        if was_traced and is_same:
            self.traced.unchanged.add(node.id)
        elif was_traced:
            tracer.note(
                "It has no compiled SQL, and may have changed since its columns were traced. "
                f"Their earlier lineage stays. {_COMPILE}"
            )
        else:
            tracer.note(f"It has no compiled SQL, so only its tables are traced. {_COMPILE}")

    def _result(self, node: Node, tracer: Tracer, inlined: Container[str]) -> tuple[Relation, dict[str, str]]:
        """dbt pastes ephemeral models in as CTEs. They are read as tables instead, so that their tags follow."""
        parsed = list(statements(node.sql, self._dialect, lambda _, reason: tracer.note(reason)))
        if not parsed:
            return Relation(), {}
        for cte in [each for _, tree in parsed for each in tree.find_all(exp.CTE) if fold(each.alias) in inlined]:
            cte.pop()
        try:
            casts, result = cast_types(parsed[-1][1], self._dialect_name), tracer.query(parsed[-1][1], None)
        except Exception as error:  # a tree can have any shape that some dialect allows
            tracer.note(explain(error))
            return Relation(), {}
        tracer.note_unknown(result)
        return result, casts

    @staticmethod
    def _named_as_in_catalog(node: Node, result: Relation) -> Relation:
        """The database names a column that the SQL leaves unnamed."""
        if not is_whole(result) or len(node.columns) != len(result.columns):
            return result
        named = zip(result.columns, node.columns, strict=True)
        return replace(result, columns=tuple((it if own.startswith("_col_") else own, of) for (own, of), it in named))

    def _with_added(self, node: Node, result: Relation) -> Relation:
        """A snapshot's own columns: its id is a hash of the key and the time, and the others are that time."""
        added: list[Column] = []
        for name, expressions in node.added.items():
            read = [each for it in expressions for each in self._columns_in(it)]
            value = NOTHING.union(*(result.named(each) or NOTHING for each in read))
            added.append((name, used(value, "value" if added else "hashed")))
        return replace(result, columns=(*result.columns, *added))

    def _columns_in(self, expression: str) -> list[str]:
        try:
            return [each.name for each in parse_one(expression, dialect=self._dialect).find_all(exp.Column)]
        except (SqlglotError, RecursionError):
            return [expression]

    def _define_from_result(self, node: Node, result: Relation) -> None:
        """The SQL counts before the catalog, which describes the table as it was last built."""
        table, names = self.traced.places.tables[node.id], [name for name, _ in result.columns]
        if is_whole(result):
            self._tables.define(table, names, complete=True)
        elif node.columns:
            self._tables.define(table, {fold(it): it for it in (*node.columns, *names)}.values(), complete=True)
        else:
            self._tables.define(table, names, complete=False)

    def _note_types(self, node: Node, casts: dict[str, str]) -> None:
        """A cast or a declared type is only a spelling, so it counts where the known type is another, or is missing."""
        term, is_current = self.traced.places.term(node.id), self._project.is_current
        fields = fields_of(self._view, term) if term and (casts or node.declared) else ()
        stored = {fold(it.name): found for it in fields if (found := Facts(self._view, it.iri).get(KGL.nativeType))}
        listed = {fold(name): each for name, each in node.columns.items() if each}
        types = dict(listed)
        for name, stated in {**node.declared, **casts}.items():
            known, new = types.get(name) or stored.get(name), column_type(stated, self._dialect_name)
            old = column_type(known, self._dialect_name) if known else None
            if old and not new.differs_from(old):
                continue
            # Against the warehouse's own word only a cast counts, and only if it gives another kind of value.
            is_other_kind = not old or (new.family != old.family and "unknown" not in (new.family, old.family))
            is_measured, is_cast = is_current and name in listed, name in casts
            if (is_cast and is_other_kind) if is_measured else (is_cast or is_other_kind):
                types[name] = stated
        self.traced.types[node.id] = types
