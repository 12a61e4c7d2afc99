"""Traces a dbt project, each of whose models is a pipeline."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress
from functools import partial

from sqlglot import exp, parse_one
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError

from kglake.features.lineage.dbt.manifests import Node, Project
from kglake.features.lineage.sql.order import in_order
from kglake.features.lineage.sql.parser import DIALECTS, dialect_named, explain, name_of_table, statements
from kglake.features.lineage.sql.queries import Tracer
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Findings, Name, Relation, Table, Write
from kglake.model.refs import fold

_SPEAKS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark", "mariadb": "mysql", "greenplum": "postgres"}


def trace_project(project: Project, dialect: str | None, tables: Tables, findings: Findings) -> None:
    spoken = _SPEAKS.get(project.adapter, project.adapter)
    chosen, nodes = dialect_named(dialect or (spoken if spoken in DIALECTS else None)), project.nodes
    found = {id: tables.find(_name(node, chosen)) for id, node in nodes.items()}
    inlined = {fold(f"__dbt__cte__{n.name[-1]}"): found[id] for id, n in nodes.items() if n.is_ephemeral and n.sql}

    def find(name: Name) -> Table:
        return inlined.get(fold(".".join(name))) or tables.find(name)

    for id, table in sorted(found.items(), key=lambda item: bool(nodes[item[0]].columns)):
        node = nodes[id]
        tables.define(table, node.columns or filter(None, node.said), complete=bool(node.columns))
        findings.said += [(table, column, said) for column, said in node.said.items()]
    for id in in_order({id: node.parents for id, node in nodes.items()}):
        if id in nodes and (node := nodes[id]).is_built:
            tracer = Tracer(tables, find, partial(findings.note, id))
            result = _result(node, chosen, tracer, inlined)
            if result.columns and not node.columns:
                tables.define(found[id], (name for name, _ in result.columns), complete=not result.rest)
            reads = frozenset(tracer.reads | {found[each] for each in node.parents if each in found})
            findings.pipelines[id] = [Write("create", found[id], result, reads)]


def _name(node: Node, dialect: Dialect) -> Name:
    """As compiled code spells it, which for some adapters is without the database."""
    with suppress(SqlglotError, RecursionError):
        table = parse_one(f"SELECT * FROM {node.relation}", dialect=dialect).find(exp.Table)
        return (table and name_of_table(table)) or node.name
    return node.name


def _result(node: Node, dialect: Dialect, tracer: Tracer, inlined: Container[str]) -> Relation:
    """dbt pastes ephemeral models in as CTEs. They are read as tables instead, so that their tags follow."""
    if not node.sql:
        tracer.note("It has no compiled SQL, so only its tables are traced. For a SQL model, run `dbt compile`.")
    parsed = list(statements(node.sql, dialect, lambda _, reason: tracer.note(reason)))
    for cte in [each for _, tree in parsed for each in tree.find_all(exp.CTE) if fold(each.alias) in inlined]:
        cte.pop()
    try:
        result = tracer.query(parsed[-1][1], None) if parsed else Relation()
    except Exception as error:  # a tree can have any shape that some dialect allows
        tracer.note(explain(error))
        return Relation()
    tracer.note_unknown(result)
    return result
