"""Works out what a statement writes: CREATE, SELECT INTO, INSERT, MERGE and UPDATE."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from kglake.features.lineage.sql.parser import name_of_table
from kglake.features.lineage.sql.queries import Scope, Tracer
from kglake.features.lineage.sql.values import NOTHING, Column, Name, Relation, Table, Write, is_file, used
from kglake.model.refs import fold


def _table(node: exp.Expr | None) -> Name:
    node = node.this if isinstance(node, exp.Schema) else node
    return name_of_table(node) if isinstance(node, exp.Table) else ()


def _listed(node: exp.Expr) -> list[str]:
    listed = node.expressions if isinstance(node, exp.Schema | exp.Tuple) else []
    return [each.name for each in listed if isinstance(each, exp.Identifier | exp.ColumnDef | exp.Column)]


def _into(tree: exp.Expr) -> exp.Expr | None:
    while isinstance(tree, exp.SetOperation):
        tree = tree.this
    return tree.args.get("into") if isinstance(tree, exp.Select) else None


def _new_query(tree: exp.Alter) -> exp.Expr | None:
    return next((each for each in tree.actions if isinstance(each, exp.Query)), None)


def created(tree: exp.Expr) -> Name:
    """The table or view that a statement makes, if any."""
    if isinstance(tree, exp.Create):
        return _table(tree.this) if tree.kind in ("TABLE", "VIEW") else ()
    if isinstance(tree, exp.Cache) and tree.expression:
        return _table(tree.this)
    if isinstance(tree, exp.Alter):
        rename = tree.find(exp.AlterRename)
        old, new = _table(tree.this), _table(rename.this) if rename else ()
        return (*old[: -len(new)], *new) if new else old if _new_query(tree) else ()
    return _table(into.this) if (into := _into(tree)) else ()


def is_temporary(tree: exp.Expr) -> bool:
    into = _into(tree)
    return bool(tree.find(exp.TemporaryProperty, exp.Cache) or (into and into.args.get("temporary")))


def write_of(tree: exp.Expr, tracer: Tracer) -> Write | None:
    """None for a statement that moves no data, such as a plain query."""
    if name := created(tree):
        target, result = tracer.find(name), _create(tree, tracer)
        tracer.tables.define(
            target, (name for name, _ in result.columns), complete=bool(result.columns) and not result.rest
        )
    elif isinstance(tree, exp.Insert) and (name := _table(tree.this)):
        target = tracer.find(name)
        result = _insert(tree, target, tracer)
    elif isinstance(tree, exp.Merge | exp.Update) and _table(tree.this):
        target, result = _change(tree, tracer)
    elif isinstance(tree, exp.Copy) and (copied := _copy(tree, tracer)):
        target, result = copied
    elif isinstance(tree, exp.Alter) and not tree.find(exp.RenameColumn, exp.SwapTable):
        _alter(tree, tracer)
        return None
    else:
        if isinstance(tree, exp.Create) and tree.kind in ("FUNCTION", "PROCEDURE"):
            tracer.note("The body of a function or procedure is not fully traced.")
        elif isinstance(tree, exp.Copy | exp.Alter) or tree.find(exp.Insert, exp.Merge, exp.Update):
            tracer.note("This form of statement is not traced.")
        return None
    tracer.note_unknown(result)
    kind = tree.key if isinstance(tree, exp.Insert | exp.Merge | exp.Update | exp.Copy) else "create"
    return Write(kind, target, result, frozenset(tracer.reads))


def _alter(tree: exp.Alter, tracer: Tracer) -> None:
    """It moves no data, but changes what * and an INSERT without a list of columns mean."""
    added = [each.name for each in tree.find_all(exp.ColumnDef) if not isinstance(each.parent, exp.DataType)]
    drops = [each for each in tree.actions if isinstance(each, exp.Drop) and each.kind == "COLUMN"]
    dropped = {fold(name.name) for each in drops for name in each.find_all(exp.Identifier)}
    if (added or dropped) and (name := _table(tree.this)):
        known = tracer.tables.relation(table := tracer.find(name))
        names = {fold(each): each for each in (*(each for each, _ in known.columns), *added)}
        tracer.tables.define(table, (names[each] for each in names if each not in dropped), complete=not known.rest)


def _copy(tree: exp.Copy, tracer: Tracer) -> tuple[Table, Relation] | None:
    """Between a table or query and one file."""
    files = tree.args.get("files") or []
    if len(files) != 1 or not files[0].is_string or not is_file((files[0].name,)):
        return None
    file, listed = exp.Table(this=exp.to_identifier(files[0].name)), _listed(tree.this)
    if tree.args.get("kind"):  # FROM
        target, result = tracer.find(_table(tree.this)), tracer.query(file, None)
        return target, result if result.rest else _placed(result, listed, target, tracer)
    result = tracer.query(tree.this.this if listed else tree.this, None)
    if listed:
        result = Relation(tuple((name, result.named(name) or result.guessed(name)) for name in listed))
    target = tracer.find(_table(file))
    tracer.tables.define(target, (name for name, _ in result.columns), complete=not result.rest)
    return target, result


def _create(tree: exp.Expr, tracer: Tracer) -> Relation:
    if isinstance(tree, exp.Alter):
        return tracer.query(_new_query(tree) or tree.this, None)
    if not isinstance(tree, exp.Create | exp.Cache):
        return tracer.query(tree, None)
    if tree.expression:
        return tracer.renamed(tracer.query(tree.expression, tracer.scope(tree, None)), _listed(tree.this))
    if clone := tree.args.get("clone"):
        return tracer.query(clone.this, None)
    if (like := tree.find(exp.LikeProperty)) and (name := _table(like.this)):
        model = tracer.tables.relation(tracer.find(name))
        return Relation(tuple((name, NOTHING) for name, _ in model.columns), model.rest)
    partitions = [name for each in tree.find_all(exp.PartitionedByProperty) for name in _listed(each.this)]
    names = {fold(name): name for name in (*_listed(tree.this), *partitions)}
    return Relation(tuple((name, NOTHING) for name in names.values()))


def _placed(result: Relation, listed: Sequence[str], target: Table, tracer: Tracer) -> Relation:
    """Values go to the listed columns, or else to the table's, by position."""
    if not listed and (known := tracer.tables.relation(target)).rest:
        if result.values:
            tracer.note(f"The columns of {target.name} are not known, so they are taken to be named as in the query.")
        return replace(result, columns=tuple(each for each in result.columns if not each[0].startswith("_col_")))
    names = listed or [name for name, _ in known.columns]
    if not result.rest and (len(result.columns) > len(names) or (listed and len(result.columns) < len(names))):
        raise ValueError(f"it gives {len(result.columns)} values for {len(names)} columns")
    return tracer.renamed(result, names if result.rest else names[: len(result.columns)])


def _insert(tree: exp.Insert, target: Table, tracer: Tracer) -> Relation:
    query = tree.expression or tree.args.get("source")
    if not query:
        return Relation()
    result = tracer.query(query, tracer.scope(tree, None))
    if tree.args.get("by_name"):
        return result
    listed = _listed(tree.this) or tree.this.alias_column_names
    fixed = {fold(each.this.name) for part in tree.find_all(exp.Partition) for each in part.find_all(exp.EQ)}
    if fixed and not listed and not (known := tracer.tables.relation(target)).rest:
        listed = [name for name, _ in known.columns if fold(name) not in fixed]
    return _placed(result, listed, target, tracer)


def _change(tree: exp.Merge | exp.Update, tracer: Tracer) -> tuple[Table, Relation]:
    scope, name = tracer.scope(tree, None), _table(tree.this)
    tracer.add_sources(tree, scope)
    if using := tree.args.get("using"):
        tracer.add_source(using, scope)
    incoming = replace(scope, sources=scope.sources[:], star=scope.star[:])
    if len(name) > 1 or tree.this.alias or fold(name[0]) not in scope.bases:  # T-SQL updates an alias of its FROM
        tracer.add_source(tree.this, scope)
    target = scope.bases.get(fold(tree.this.alias_or_name))
    if target is None:
        raise ValueError(f"{'.'.join(name)} is not a table")
    whens = list(tree.find_all(exp.When))
    columns, rest = list[Column](), set[Table]()
    for action in [when.args["then"] for when in whens] if isinstance(tree, exp.Merge) else [tree]:
        result = _action(action, target, scope, incoming, tracer)
        columns += result.columns
        rest |= result.rest
        scope.indirect |= result.indirect
    for condition in (tree.args.get("on"), tree.args.get("where"), *(when.args.get("condition") for when in whens)):
        scope.indirect |= used(tracer.value(condition, scope), "indirect") if condition else NOTHING
    return target, Relation(tuple(columns), frozenset(rest), frozenset(scope.indirect))


def _action(node: exp.Expr, target: Table, scope: Scope, incoming: Scope, tracer: Tracer) -> Relation:
    if isinstance(node, exp.Insert) and isinstance(node.expression, exp.Tuple):
        values = tuple(("_col_", tracer.value(each, incoming)) for each in node.expression.expressions)
        return _placed(Relation(values), _listed(node.this) if node.this else [], target, tracer)
    if not isinstance(node, exp.Insert | exp.Update):
        return Relation()
    assigned = [each for each in node.iter_expressions() if isinstance(each, exp.EQ)]
    if not assigned:  # INSERT *, INSERT ROW or UPDATE SET *
        return Relation(tuple(incoming.star), frozenset(table for _, each in incoming.sources for table in each.rest))
    columns = list[Column]()
    for each in assigned:
        names, right = _listed(each.this) or [each.this.unnest().name], each.expression
        if scope.bases.get(fold(each.this.text("table")), target) != target:
            tracer.note(f"{each.this.sql()} is not in the first table of the UPDATE, and is not traced.")
        elif isinstance(right, exp.Query) and len(names) > 1:
            result = tracer.renamed(tracer.query(right, scope), names)
            columns += [(name, value | result.indirect) for name, value in result.columns]
        else:
            parts = right.expressions if len(names) > 1 else [right]
            columns += [(name, tracer.value(part, scope)) for name, part in zip(names, parts, strict=True)]
    where = node.args.get("where")
    return Relation(tuple(columns), indirect=used(tracer.value(where, scope), "indirect") if where else NOTHING)
