"""Traces SQL scripts, each of which is a pipeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import TypeAlias

from sqlglot import exp

from kglake.features.lineage.sql.order import in_order
from kglake.features.lineage.sql.parser import dialect_named, explain, name_of_table, statements
from kglake.features.lineage.sql.queries import Tracer
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Findings, Name, Table, Write
from kglake.features.lineage.sql.writes import created, is_temporary, write_of
from kglake.model.refs import fold

Script: TypeAlias = list[tuple[int, exp.Expr]]


def _folded(name: Name) -> Name:
    return tuple(map(fold, name))


def _note(findings: Findings, file: str, line: int, reason: str) -> None:
    findings.note(f"{file}, line {line}", reason)


def parse_scripts(texts: Mapping[str, str], dialect: str | None, findings: Findings) -> dict[str, Script]:
    chosen = dialect_named(dialect)
    return {file: list(statements(text, chosen, partial(_note, findings, file))) for file, text in texts.items()}


def trace_scripts(scripts: Mapping[str, Script], tables: Tables, findings: Findings) -> None:
    makers: dict[Name, set[str]] = defaultdict(set)
    for file, script in scripts.items():
        for _, tree in script:
            if (name := created(tree)) and not is_temporary(tree):
                makers[_folded(name)].add(file)
                tables.define(tables.find(name), (), complete=False)  # or a second import would know more
    needs = {
        file: {
            maker
            for _, tree in script
            for table in tree.find_all(exp.Table)
            for maker in makers.get(_folded(name_of_table(table)), ())
        }
        for file, script in scripts.items()
    }
    for file in in_order(needs):
        findings.pipelines[file] = _trace(file, scripts[file], tables, findings)


def _trace(file: str, script: Script, tables: Tables, findings: Findings) -> list[Write]:
    writes, temporary = [], dict[Name, Table]()
    for line, tree in script:
        note = partial(_note, findings, file, line)
        if (name := created(tree)) and is_temporary(tree):
            temporary[_folded(name)] = tables.temporary(name, file)
        try:
            write = write_of(tree, Tracer(tables, lambda name: temporary.get(_folded(name)) or tables.find(name), note))
        except Exception as error:  # a tree can have any shape that some dialect allows
            note(explain(error))
        else:
            writes += [write] if write else []
    return writes
