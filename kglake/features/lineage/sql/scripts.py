"""Traces SQL scripts, each of which is a pipeline, and the definitions of single views."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from kglake.features.lineage.sql.definitions import Definitions, listed, table_named
from kglake.features.lineage.sql.forms import NAME
from kglake.features.lineage.sql.names import Names
from kglake.features.lineage.sql.order import in_order
from kglake.features.lineage.sql.parser import dialect_named, explain, name_of_dialect, name_of_table, statements
from kglake.features.lineage.sql.projects import located
from kglake.features.lineage.sql.queries import Tracer
from kglake.features.lineage.sql.schemas import Statement, created, is_temporary
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import ExactName, Findings, Name, Relation, Table, Write, redirected
from kglake.model.refs import fold

_NAMES_A_TABLE = re.compile(
    rf"(?i)\b(?:FROM|JOIN|INTO|UPDATE|TABLE|VIEW|USING|ON|MERGE|INSERT|COPY)\s+"
    rf"(?:(?:INTO|TABLE|ONLY|OVERWRITE|IF|NOT|EXISTS)\s+|\(\s*)*(?=({NAME}))"
)
_NOT_CODE = re.compile(r"--.*|/\*(?s:.*?)(?:\*/|\Z)|'[^']*'")
_JUMPS = re.compile(r"(?i)\b(?:WHILE|LOOP|GOTO|ROLLBACK|CATCH)\b|\bEND\s+(?:IF|FOR|REPEAT|CASE)\b")
# T-SQL's IF, but not the one that only asks whether a table is there.
_CONDITION = re.compile(r"(?i)\bIF\b(?!\s*(?:OBJECT_ID|(?:NOT\s+)?EXISTS\s+[^\s(]))")


@dataclass
class Script:
    """`problems` are those of parsing, with their lines, and `unparsed` the texts of those statements."""

    dialect: Dialect
    has_branches: bool
    trees: list[tuple[int, exp.Expr]] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)
    unparsed: dict[int, str] = field(default_factory=dict)


def _parsed(text: str, dialect: Dialect) -> Script:
    code, is_transact = _NOT_CODE.sub(" ", text), name_of_dialect(dialect) in ("tsql", "fabric")
    script = Script(dialect, bool(_JUMPS.search(code) or (is_transact and _CONDITION.search(code))))
    script.trees += statements(text, dialect, lambda *it: script.problems.append(it), script.unparsed)
    return script


def parse_scripts(texts: Mapping[str, str], dialect: str | None) -> dict[str, Script]:
    chosen = dialect_named(dialect)
    return {file: _parsed(text, chosen) for file, text in texts.items()}


def trace_scripts(scripts: Mapping[str, Script], tables: Tables, findings: Findings) -> None:
    makers: dict[str, set[str]] = defaultdict(set)
    for file, script in sorted(scripts.items()):
        written = set[Table]()
        for table, is_made in _written(script, Names(tables, file, name_of_dialect(script.dialect))):
            written.add(table)
            if is_made:
                makers[table.name.rpartition(".")[2]].add(file)
                tables.define(table, (), complete=False)  # or a second import would know more
        findings.scripts[file] = tables.pipelines.name(file, {term for it in written if (term := tables.term(it))})
    for file, reason in findings.unread.items():
        findings.scripts[file] = tables.pipelines.name(file, set())
        findings.note(located(file), reason)
    needs = {file: set[str]() for file in scripts}
    for file, script in scripts.items() if len(scripts) > 1 else ():
        for name in {fold(each.name) for _, tree in script.trees for each in tree.find_all(exp.Table)}:
            # Numbered migrations make a table again later, and must keep their order.
            needs[file] |= {each for each in makers.get(name, ()) if each <= file} or makers.get(name, set())
    for file in in_order(needs):
        findings.pipelines[findings.scripts[file]] = _trace(file, scripts[file], tables, findings)


def _written(script: Script, names: Names) -> Iterator[tuple[Table, bool]]:
    """The lasting tables that it writes, and whether it makes them."""
    dialect = name_of_dialect(script.dialect)
    for _, tree in script.trees:
        if isinstance(tree, exp.Use):
            names.use(tree)
        elif name := created(tree, dialect):
            is_renamed = isinstance(tree, exp.Alter) and names.find(table_named(tree.this) or name).is_temporary
            if not (table := names.make(name, is_temporary=is_renamed or is_temporary(tree, dialect))).is_temporary:
                yield table, True
        elif isinstance(tree, exp.Insert | exp.Merge | exp.Update | exp.Copy) and (name := table_named(tree.this)):
            yield from ((table, False) for table in [names.peek(name)] if table)


def _trace(file: str, script: Script, tables: Tables, findings: Findings) -> list[Write]:
    pipeline, writes = findings.scripts[file], list[Write]()
    names = Names(tables, pipeline, name_of_dialect(script.dialect))
    definitions = Definitions(tables, names.find, findings.declared, pipeline, script.dialect)
    names.has_branches = script.has_branches
    made_at: dict[Table, int] = {}  # the place in `writes` at which each table was made
    entries: list[tuple[int, exp.Expr | str]] = [*script.trees, *script.problems]
    for line, tree in sorted(entries, key=lambda each: each[0]):
        reasons = [tree] if isinstance(tree, str) else []
        names.note, named = reasons.append, set[Table]()
        if not isinstance(tree, str):
            statement = Statement(tables, names, definitions, reasons.append, script.dialect)
            try:
                statement.trace(tree)
            except Exception as error:  # a tree can have any shape that some dialect allows
                reasons.append(explain(error))
            if made := statement.made:
                start = made_at.pop(made, None)
                if start is not None and statement.replaces and not (script.has_branches or made in names.in_views):
                    _set_aside(made, names, writes, start, statement)
                if made.path and not (made.is_temporary or reasons):
                    made_at[made] = len(writes)
            writes += statement.writes
            named = statement.reads | {each.target for each in statement.writes}
        if reasons:
            named.update(filter(None, map(names.peek, _mentioned(tree, script.unparsed.get(line, "")))))
            findings.statements.setdefault(place := f"{located(file)}, line {line}", (pipeline, line, set()))
            findings.statements[place][2].update(named)
            for reason in reasons:
                findings.note(place, reason)
    # A table that the script makes again is taken to get its views back, from this script or another.
    pending = list(names.cascaded & tables.dropped)
    while pending:
        pending += (views := tables.views.over(pending.pop()) - tables.dropped)
        tables.dropped.update(views)
    return writes


def _set_aside(table: Table, names: Names, writes: list[Write], start: int, replacing: Statement) -> None:
    """From `start` on, the writes were about an earlier version of the table, which gets another name."""
    if not any(each.target == table and (each.result.values or each.result.rest) for each in writes[start:]):
        return  # what it held came from outside the script, and may be tagged under its name
    old = names.earlier(table)
    for at, each in enumerate(writes[start:], start):
        if at > start:  # the first may have read the version before that
            each = redirected(each, table, old) if table in (each.target, *each.reads) else each
        writes[at] = replace(each, target=old) if each.target == table else each
    replacing.writes = (redirected(replacing.writes[0], table, old), *replacing.writes[1:])


def _mentioned(tree: exp.Expr | str, text: str) -> Iterator[Name]:
    """The names that may be tables', in a statement that was not fully traced."""
    if not isinstance(tree, str):
        yield from filter(None, map(name_of_table, tree.find_all(exp.Table)))
        text = " ".join(each.name for each in tree.find_all(exp.Heredoc, exp.Literal, exp.RawString))
    for name in dict.fromkeys(_NAMES_A_TABLE.findall(text)):
        yield tuple(part.strip('"`[] ') for part in name.split("."))


def trace_view(
    view: Table, definition: str, dialect: str | None, schema: Name, tables: Tables, findings: Findings
) -> None:
    """Trace a view of a database as the pipeline `view.name`, from its query or its whole CREATE statement.

    A bare name in it is a table of `schema`. If the view's columns are known, the query fills them by position.
    """
    script, note = _parsed(definition, dialect_named(dialect)), partial(findings.note, view.name)
    names = Names(tables, view.name, name_of_dialect(script.dialect), schema)
    tracer, result = Tracer(tables, names.find, note, script.dialect), Relation()
    for _, reason in script.problems:
        note(reason)
    for _, tree in script.trees[-1:]:
        for name in tree.find_all(exp.Identifier) if dialect == "postgres" else ():  # which rewrites a view's query
            name.set("this", ExactName(name.name))
        try:
            result = tracer.query(tree.expression if isinstance(tree, exp.Create) else tree, None)
            own = [name for name, _ in tables.relation(view).columns]
            result = tracer.renamed(result, own if len(own) == len(result.columns) else listed(tree.this))
            tracer.note_unknown(result)
        except Exception as error:  # a tree can have any shape that some dialect allows
            note(explain(error))
    findings.pipelines[view.name] = [Write("create", view, result, frozenset(tracer.reads))]
