"""Traces the columns of PIVOT and UNPIVOT."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from kglake.features.lineage.sql.values import NOTHING, Relation, Value, used
from kglake.model.refs import fold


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
