"""Traces the columns of PIVOT and UNPIVOT."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from kglake.features.lineage.sql.values import NOTHING, Column, Relation, Table, Value, used
from kglake.model.refs import fold


def pivot_statement(pivot: exp.Expr, relation: Relation, value_of: Callable[[exp.Expr], Value]) -> Relation:
    """DuckDB's `PIVOT t ON …` and `UNPIVOT t ON …`. `value_of` must know what COLUMNS(…) stands for."""
    keys = [each.this if isinstance(each, exp.In | exp.Alias) else each for each in pivot.expressions]
    aggregates, made = pivot.args.get("using") or [], list[Column]()
    anything: Value | None = None
    if pivot.args.get("unpivot"):
        into = pivot.args.get("into")
        names = [each.name for each in into.expressions] if into else ["value"]
        made.append((into.this.name if into else "name", NOTHING))
        for at, name in enumerate(names):
            parts = (key.expressions[at] if isinstance(key, exp.Tuple) else key for key in keys)
            made.append((name, used(NOTHING.union(*map(value_of, parts)), "value")))
    else:
        chosen_by = used(NOTHING.union(*map(value_of, keys)), "indirect")
        values = [(each.alias, chosen_by | used(value_of(each.unalias()), "value")) for each in aggregates]
        listed = pivot.expressions[0].expressions if len(keys) == 1 and pivot.expressions[0].key == "in" else []
        if listed and (len(values) == 1 or all(alias for alias, _ in values)):
            made = [
                (f"{each.alias_or_name}{'_' * bool(alias)}{alias}", value)
                for each in listed
                for alias, value in values or [("", chosen_by)]
            ]
        else:  # the data decides their names
            anything = chosen_by.union(*(value for _, value in values))
    if group := pivot.args.get("group"):
        kept, rest = [(each.output_name, value_of(each)) for each in group.expressions], frozenset[Table]()
        gone = set[str]()
    else:
        by_pattern = {each[:2] for key in keys if key.find(exp.Columns) for each in value_of(key)}
        plain = (each for each in (*keys, *aggregates) if not each.find(exp.Columns))
        gone = {fold(column.name) for each in plain for column in each.find_all(exp.Column)}
        gone |= {fold(name) for name, value in relation.columns if value and {it[:2] for it in value} <= by_pattern}
        kept, rest = [each for each in relation.columns if fold(each[0]) not in gone], relation.rest
    return Relation((*kept, *made), rest, relation.indirect, anything, anything is not None, relation.without | gone)


def pivoted(pivot: exp.Expr, relation: Relation, value_of: Callable[[exp.Expr], Value]) -> Relation:
    """Databases name the columns of a PIVOT in many ways, so any name that is not kept has the aggregates' values."""
    keys = [each for each in pivot.args.get("fields") or () if isinstance(each, exp.In)]
    if pivot.args.get("unpivot"):
        inputs = [column for key in keys for each in key.expressions for column in each.find_all(exp.Column)]
        names = [each.name for listed in pivot.expressions for each in listed.find_all(exp.Identifier)]
        values = [used(NOTHING.union(*map(value_of, inputs[at :: len(names)])), "value") for at in range(len(names))]
        made = [*((key.this.name, NOTHING) for key in keys), *zip(names, values, strict=True)]
        anything = None
    else:
        inputs = [
            column for each in (*pivot.expressions, *(k.this for k in keys)) for column in each.find_all(exp.Column)
        ]
        chosen_by = used(NOTHING.union(*(value_of(key.this) for key in keys)), "indirect")
        anything = chosen_by.union(*(used(value_of(each), "value") for each in pivot.expressions))
        made = [(each.name, anything) for each in pivot.args.get("columns") or ()]
    gone = {fold(each.name) for each in inputs}
    kept = [column for column in relation.columns if fold(column[0]) not in gone]
    return Relation(
        (*kept, *made),
        relation.rest,
        relation.indirect,
        anything,
        is_open=anything is not None and not made,
        without=relation.without | gone,
    )
