"""Traces one statement of a script, and with it those that make, alter, rename and drop tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from kglake.features.lineage.sql.definitions import Definitions, listed, option, paths_in, table_named
from kglake.features.lineage.sql.expressions import VARIABLES
from kglake.features.lineage.sql.names import Names
from kglake.features.lineage.sql.parser import argument
from kglake.features.lineage.sql.scopes import Scope
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import NOTHING, Column, Name, Relation, Source, Table, Write
from kglake.features.lineage.sql.views import LOCATION, VIEW
from kglake.features.lineage.sql.writes import Writer
from kglake.model.refs import fold

_CHANGES = (exp.Insert, exp.Update, exp.Merge, exp.Delete)
_WITH_BOUND_VIEWS = ("postgres", "redshift", "sqlite")  # a view follows a rename of what it reads
_WITH_CASCADES = ("", "postgres", "redshift", "materialize", "risingwave")  # elsewhere CASCADE leaves views alone
# They move no data. A command that is still here was found harmless by the parser.
_HARMLESS = {
    *("command", "transaction", "commit", "rollback", "grant", "revoke", "show", "describe", "analyze", "pragma"),
    *("refresh", "uncache", "cache", "kill", "summarize", "install", "attach", "detach", "values", "semicolon"),
    "endstatement",
}


def _into(tree: exp.Expr) -> exp.Expr | None:
    while isinstance(tree, exp.SetOperation | exp.Subquery):
        tree = tree.this
    return tree.args.get("into") if isinstance(tree, exp.Select) else None


def _wholly_deleted(tree: exp.Expr) -> Name:
    """The table of a DELETE that has no condition."""
    is_bare = sum(map(bool, tree.args.values())) == 1 and not tree.find(exp.Join, exp.Partition)
    return table_named(tree.this) if is_bare else ()


def _new_query(tree: exp.Alter) -> exp.Expr | None:
    return next((each for each in tree.actions if isinstance(each, exp.Query)), None)


def created(tree: exp.Expr, dialect: str = "") -> Name:
    """The table or view that a statement makes, if any."""
    if isinstance(tree, exp.Create):
        is_shared = dialect.startswith(("spark", "databricks")) and tree.find(exp.GlobalProperty)
        return (*["global_temp"] * bool(is_shared), *table_named(tree.this)) if tree.kind in ("TABLE", "VIEW") else ()
    if isinstance(tree, exp.Cache) and tree.expression:
        return table_named(tree.this)
    if isinstance(tree, exp.Alter):
        rename = tree.find(exp.AlterRename) if tree.kind in ("TABLE", "VIEW") else None
        old, new = table_named(tree.this), table_named(rename.this) if rename else ()
        stays = dialect not in ("mysql", "snowflake")  # in its schema, if the new name has none
        return (*old[: -len(new)] * stays, *new) if new else old if _new_query(tree) else ()
    name = table_named(into.this) if (into := _into(tree)) else ()
    return () if name and (name[-1].startswith("@") or dialect in ("mysql", "oracle")) else name


def is_temporary(tree: exp.Expr, dialect: str) -> bool:
    """Oracle's global temporary tables are shared by all scripts, though their rows are not."""
    into, kinds = _into(tree), {each.key for it in argument(tree, "properties") for each in it.expressions}
    if "globalproperty" in kinds and dialect in ("oracle", "teradata"):
        return False
    is_marked = isinstance(tree, exp.Cache) or bool(kinds & {"temporaryproperty", "volatileproperty"})
    return is_marked or bool(into and into.args.get("temporary"))


class Statement(Writer):
    """`made` is the table that it makes anew. It `replaces` one of its name, or finds none."""

    made: Table | None = None
    replaces = False

    def __init__(
        self, tables: Tables, names: Names, definitions: Definitions, note: Callable[[str], None], dialect: Dialect
    ) -> None:
        super().__init__(tables, names.find, note, dialect)
        self._names, self._definitions = names, definitions

    def trace(self, tree: exp.Expr) -> None:
        """Any statement that may move data is traced, or else noted."""
        if isinstance(tree, exp.Alter) and not _new_query(tree):
            self._alter(tree)
        elif name := created(tree, self.dialect):
            self._create(tree, name)
        elif isinstance(tree, _CHANGES):
            if not isinstance(tree, exp.Delete) or argument(tree, "returning") or argument(tree, "with"):
                self.change(tree, None)
            elif (name := _wholly_deleted(tree)) and (table := self._names.peek(name)):
                self._empty(table, name)
        elif isinstance(tree, exp.MultitableInserts):
            self.insert_several(tree)
        elif isinstance(tree, exp.Copy):
            self.copy(tree)
        elif isinstance(tree, exp.Use):
            self._names.use(tree)
        elif isinstance(tree, exp.Comment):
            self._definitions.comment(tree)
        elif isinstance(tree, exp.Drop | exp.TruncateTable):
            self._drop(tree)
        elif isinstance(tree, exp.Query | exp.Set | exp.Declare | exp.Pivot):
            self._query_or_variables(tree)
        elif isinstance(tree, exp.Create):
            if tree.kind in ("FUNCTION", "PROCEDURE", "TRIGGER", "MACRO"):
                self.note("The body of a function, procedure or trigger is not fully traced.")
            elif tree.args.get("clone") or tree.find(exp.Query, exp.Copy, *_CHANGES):
                self.note(f"This form of CREATE {tree.kind} is not traced.")
        elif tree.key not in _HARMLESS or tree.find(*_CHANGES):
            self.note("This form of statement is not traced.")

    def _query_or_variables(self, tree: exp.Expr) -> None:
        if tree.find(*_CHANGES):
            self.scope(tree, None)
        for item in tree.expressions if isinstance(tree, exp.Declare) else ():
            if isinstance(kind := item.args.get("kind"), exp.Schema):
                for each in argument(item, "this"):
                    self.tables.define(
                        self._names.make((f"@{each.name}",), is_temporary=True), listed(kind), complete=True
                    )
        if isinstance(tree, exp.Select) and not tree.find(exp.From):
            for call in (
                it for it in tree.find_all(exp.Anonymous) if not it.name.lower().startswith(("pg_", "setval"))
            ):
                self.note(f"It calls {call.name}, which may write to tables, and is not traced.")
        selected = (each.this for each in tree.expressions if isinstance(each, exp.EQ | exp.PropertyEQ | exp.Alias))
        assigns = not isinstance(tree, exp.Query | exp.Pivot) or _into(tree)
        if (assigns or any(isinstance(each, exp.Parameter) for each in selected)) and tree.find(exp.From):
            self.note(VARIABLES)

    def _define(self, table: Table, result: Relation, nested: Sequence[Name] = ()) -> None:
        paths = [(name, *path) for name, value in result.columns for path in self.paths(value)]
        is_complete = bool(result.columns) and not (result.rest or result.is_open)
        (self.tables.wrapped.add if result.anything else self.tables.wrapped.discard)(table)
        self.tables.define(table, (name for name, _ in result.columns), complete=is_complete)
        self.tables.reshape(table, [*paths, *nested])
        self.tables.members[table] = paths

    def _create(self, tree: exp.Expr, name: Name) -> None:
        properties = [each for it in argument(tree, "properties") for each in it.expressions]
        if isinstance(tree, exp.Alter):
            query = _new_query(tree)
        elif isinstance(tree, exp.Create | exp.Cache):
            query = tree.expression or (clone.this if (clone := tree.args.get("clone")) else None)
        else:
            query = tree
        if query:  # it may read the table that it replaces
            is_view = tree.args.get("kind") == "VIEW"
            with self._names.in_view(name if is_view else ()):
                result = self.query(query, None if query is tree else self.scope(tree, None))
            if not is_view and (before := self._names.peek(name)):
                result = self.with_lost_columns(query, result, before)
            if self.dialect == "mysql" and tree.args.get("kind") == "TABLE":  # it matches listed columns by name
                others = ((each, NOTHING) for each in listed(tree.this) if result.named(each) is None)
                result = replace(result, columns=(*others, *result.columns))
            else:
                result = self.renamed(result, listed(tree.this))
        else:
            result = self._declared(tree, properties)
        result = self._partitions_last(result, properties)
        if not (tree.args.get("exists") and (target := self._names.peek(name)) and target.is_temporary):
            target = self._names.make(name, is_temporary=is_temporary(tree, self.dialect))
        self.replaces = bool(tree.args.get("replace")) or target in self.tables.dropped
        is_there = tree.args.get("exists") and self.tables.defined.get(target, ((), False))[1]
        if not is_there or target in self.tables.dropped:
            typed = [each for each in getattr(tree.this, "expressions", ()) if isinstance(each, exp.ColumnDef)]
            self._define(target, result, [(it.name, *path) for it in typed for path in paths_in(it.args.get("kind"))])
            self._definitions.restart(target)
            if query:
                self._definitions.casts(target, query)
            self._definitions.table(target, tree)
        self.write("create", target, result if query else replace(result, rest=frozenset()))
        is_view = tree.args.get("kind") == "VIEW"
        self.tables.views.define(target, self.writes[-1] if is_view else None)
        if is_view:
            self._names.in_views |= self.reads
            self.writes += (Write(VIEW, target, Relation(), frozenset(self.reads)),)
        elif not tree.args.get("exists"):
            self.made = target
        if not query and option(properties, exp.Query, "dbtable", "query"):
            self.note(f"{target.name} reads from another database, and that is not traced.")
        self._computed(target, tree.this.expressions if isinstance(tree.this, exp.Schema) else [])
        self._link(target, properties, is_filled=bool(query))

    def _partitions_last(self, rows: Relation, properties: Sequence[exp.Expr]) -> Relation:
        """Spark moves them there, in a table of plain files."""
        form = (option(properties, exp.FileFormatProperty) or "").lower()
        if not self.dialect.startswith(("spark", "databricks")) or form in ("delta", "iceberg"):
            return rows
        last = [
            fold(it) for each in properties if isinstance(each, exp.PartitionedByProperty) for it in listed(each.this)
        ]
        places = {name: at for at, name in enumerate(last if form or self.dialect != "databricks" else (), 1)}
        return replace(rows, columns=tuple(sorted(rows.columns, key=lambda each: places.get(fold(each[0]), 0))))

    def _declared(self, tree: exp.Expr, properties: Sequence[exp.Expr]) -> Relation:
        """The columns of a table that is made empty."""
        names, rest = list[str](), set[Table]()
        items = tree.this.expressions if isinstance(tree.this, exp.Schema) else []
        for each in (*(it for it in properties if not isinstance(it, exp.PartitionedByProperty)), *items):
            if isinstance(each, exp.LikeProperty | exp.PartitionedOfProperty | exp.InheritsProperty):
                for model in (self.tables.relation(self.find(table_named(it))) for it in each.find_all(exp.Table)):
                    names += [name for name, _ in model.columns]
                    rest |= model.rest
            elif isinstance(each, exp.Identifier | exp.ColumnDef | exp.Column):
                names.append(each.name)
        names += [
            name for it in properties if names and isinstance(it, exp.PartitionedByProperty) for name in listed(it.this)
        ]
        return Relation(tuple((name, NOTHING) for name in {fold(it): it for it in names}.values()), frozenset(rest))

    def _computed(self, table: Table, columns: Sequence[exp.Expr]) -> None:
        """Generated columns come from others of their table."""
        made = list[Column]()
        for each in (it for it in columns if isinstance(it, exp.ColumnDef) and it.constraints):
            found = each.find(exp.ComputedColumnConstraint, exp.GeneratedAsIdentityColumnConstraint)
            rows = self.tables.relation(table)
            for default in each.find_all(exp.DefaultColumnConstraint):  # MySQL's can name another column
                found = default if any(rows.named(it.name) for it in default.find_all(exp.Column)) else found
            if found and found.find(exp.Column):
                made.append((each.name, self.value(found, Scope(sources=[("", rows)], star=list(rows.columns)))))
        if made:
            self.writes += (Write("create", table, Relation(tuple(made)), frozenset()),)

    def _link(self, table: Table, properties: Sequence[exp.Expr], *, is_filled: bool) -> None:
        """A table shares its rows with its parent, and with the files at its location."""
        for each in properties:
            if isinstance(each, exp.PartitionedOfProperty | exp.InheritsProperty | exp.ToTableProperty):
                for parent in (self.find(table_named(it)) for it in each.find_all(exp.Table)):
                    self._move("exchange", table, parent, only_known=True)
                    if isinstance(each, exp.PartitionedOfProperty):
                        self._move("exchange", parent, table)
        path = option(properties, exp.LocationProperty, "path", "external_location", "location")
        uris = [it.args["value"] for it in properties if type(it) is exp.Property and it.name.lower() == "uris"]
        for place in filter(None, (path, *(each.name for it in uris for each in it.find_all(exp.Literal)))):
            if (files := self.tables.file(place)) == table:
                continue
            self.tables.views.locate(table, files)
            self.writes += (Write(LOCATION, table, Relation(), frozenset([files])),) * (not is_filled)
            if is_filled:
                self._move("copy", table, files)
                continue
            rows, own = self.tables.relation(files), self.tables.relation(table)
            if own.rest:
                self._define(table, rows)
                self._move("copy", files, table)
            elif rows.rest or all(rows.named(name) for name, _ in own.columns):
                columns = tuple((name, rows.column(name)) for name, _ in own.columns)
                self.writes += (Write("copy", table, Relation(columns), frozenset([files])),)
            else:
                self.load(place, table)

    def _move(self, kind: str, source: Table, target: Table, *, only_known: bool = False) -> None:
        """All its rows, column by column."""
        rows, own = self.tables.relation(source), self.tables.relation(target)
        if only_known and not own.rest:
            rows = Relation(tuple((name, value) for name, _ in own.columns if (value := rows.column(name))))
        self.note_unknown(rows)
        self.writes += (Write(kind, target, rows, frozenset([source])),)

    def _alter(self, tree: exp.Alter) -> None:
        if tree.kind not in ("TABLE", "VIEW") or not (name := table_named(tree.this)):
            if tree.kind != "INDEX" and tree.find(exp.AlterRename, exp.SwapTable):
                self.note(f"This form of ALTER {tree.kind} is not traced.")
            return
        table = self.find(name)
        for action in (it for each in tree.actions for it in (each.expressions if each.key == "schema" else [each])):
            if isinstance(action, exp.AlterRename):
                self._rename(table, self._names.make(created(tree, self.dialect), is_temporary=table.is_temporary))
            elif isinstance(action, exp.SwapTable):
                self._swap(table, self.find(table_named(action.this)))
            elif isinstance(action, exp.RenameColumn):
                self._rename_column(table, action.this.name, action.args["to"].name)
            elif isinstance(action, exp.Drop):
                for each in (it.name for it in action.iter_expressions() if isinstance(it, exp.Column | exp.Table)):
                    if action.kind == "COLUMN":
                        self._set_columns(table, [it for it in self._columns(table) if fold(it) != fold(each)], each)
                    else:
                        self._definitions.drop_constraint(table, each)
            elif action.key == "dropprimarykey":
                self._definitions.drop_key(table)
            elif action.key == "replacecolumns":
                self.note("REPLACE COLUMNS gives the stored values other names, and that is not traced.")
            elif isinstance(action, exp.AlterColumn):
                self._rename_column(table, action.name, new := action.text("rename_to") or action.name)
                self._definitions.type(table, new, action.args.get("dtype"))
                if comment := action.text("comment"):
                    self._definitions.say(table, new, "comment", comment)
                if using := action.args.get("using"):
                    self._computed(table, [_generated(action.name, using)])
            elif isinstance(column := action.this if action.key == "modifycolumn" else action, exp.ColumnDef):
                if (old := action.text("rename_from")) and fold(old) != fold(column.name):
                    self._rename_column(table, old, column.name)
                self._add_column(table, column)
            elif isinstance(action, exp.AddConstraint):
                self._definitions.constraint(table, action)
            elif location := action.args.get("location"):
                self._link(
                    table, [exp.LocationProperty(this=(location.find(exp.Literal) or location).copy())], is_filled=False
                )

    def _columns(self, table: Table) -> list[str]:
        defined = self.tables.defined.get(table, ((), False))
        return list(defined[0]) if defined[1] else [name for name, _ in self.tables.relation(table).columns]

    def _set_columns(self, table: Table, names: Sequence[str], dropped: str = "") -> None:
        self.tables.define(table, names, complete=not self.tables.relation(table).rest)
        if dropped:
            self.tables.dropped_columns.add((table, fold(dropped)))

    def _add_column(self, table: Table, column: exp.ColumnDef) -> None:
        names, position = self._columns(table), column.args.get("position")
        if position or fold(column.name) not in map(fold, names):
            names = [each for each in names if fold(each) != fold(column.name)]
            before = fold(position.this.name) if position and position.this else None
            after = (at for at, each in enumerate(names, 1) if fold(each) == before)
            names.insert(next(after, 0 if position and not position.this else len(names)), column.name)
        self._set_columns(table, names)
        self._definitions.column(table, column)
        self._computed(table, [column])

    def _rename_column(self, table: Table, old: str, new: str) -> None:
        if fold(old) != fold(new):
            names = [new if fold(each) == fold(old) else each for each in self._columns(table)]
            self._set_columns(table, list({fold(each): each for each in (*names, new)}.values()), old)
            self._definitions.rename_column(table, old, new)
            if paths := [(new, *path) for path in self.paths(frozenset([Source(table, (old,))]))]:
                self.tables.add_paths(table, paths)
                self.tables.members.setdefault(table, []).extend(paths)
            pairs = [(new, old), *[(old, new)] * self._has_bound_views(table)]
            columns = tuple((name, frozenset([Source(table, (source,))])) for name, source in pairs)
            self.writes += (Write("rename", table, Relation(columns), frozenset()),)

    def _has_bound_views(self, table: Table) -> bool:
        """Their lineage has the old name, so what is put in under the new one must reach that too."""
        return self.dialect in _WITH_BOUND_VIEWS and bool(self.tables.views.over(table))

    def _rename(self, old: Table, new: Table) -> None:
        if old != new:
            self._move("rename", old, new)
            self._define(new, self.tables.relation(old))
            if self._has_bound_views(old):
                self._move("rename", new, old)
            self._definitions.restart(new)
            self.tables.generated[new] = self.tables.generated[old]
            shown = self.tables.views.rows(old)
            reads = frozenset(each.table for each in shown.values).union(shown.rest) if shown else frozenset()
            self.tables.views.define(new, Write(VIEW, new, shown, reads) if shown else None)
            self._definitions.carry(old, new)
            self.tables.dropped.discard(new)
            self._retire(old)

    def _swap(self, one: Table, other: Table) -> None:
        """A table that the script did not define is taken to have the columns of the one that replaces it."""
        rows = {each: self.tables.relation(each) for each in (one, other)}
        defined = [each for each in (one, other) if self.tables.defined.get(each, ((), False))[1]]
        for source, target in ((one, other), (other, one)):
            if source in defined or not defined:
                result = rows[source]
                self.note_unknown(result)
            else:
                names = (name for name, _ in rows[target].columns)
                result = Relation(tuple((it, frozenset([Source(source, (it,))])) for it in names), frozenset([source]))
            self.writes += (Write("swap", target, result, frozenset([source])),)
            if source in defined:
                self._define(target, result)
        if len(defined) == 1:
            self._definitions.carry(defined[0], other if defined[0] == one else one)
        else:
            self._definitions.swap(one, other)

    def _retire(self, table: Table) -> None:
        self._names.drop(table)
        self.tables.dropped.add(table)

    def _drop(self, tree: exp.Drop | exp.TruncateTable) -> None:
        nodes = [each for each in tree.iter_expressions() if isinstance(each, exp.Table)]
        if isinstance(tree, exp.Drop) and tree.kind in ("SCHEMA", "DATABASE"):
            for each in nodes:
                self.tables.dropped.update(self.tables.below(tuple(part.name for part in each.parts)))
        elif isinstance(tree, exp.TruncateTable) or tree.kind in ("TABLE", "VIEW"):
            for name in filter(None, map(table_named, nodes)):
                table = self.find(name)
                if isinstance(tree, exp.Drop):
                    self._retire(table)
                    if tree.args.get("cascade") and self.dialect in _WITH_CASCADES:
                        self._names.cascaded.add(table)
                elif not tree.args.get("partition"):
                    self._empty(table, name)

    def _empty(self, table: Table, name: Name) -> None:
        """The next rows of a temporary table have nothing to do with its last, so it becomes another table."""
        if table.is_temporary and not self._names.has_branches:
            rows = self.tables.relation(table)
            self._define(emptied := self._names.make(name, is_temporary=True), rows)
            self.tables.generated[emptied] = self.tables.generated[table]


def _generated(name: str, value: exp.Expr) -> exp.ColumnDef:
    kind = exp.ComputedColumnConstraint(this=value.copy())
    return exp.ColumnDef(this=exp.to_identifier(name), constraints=[exp.ColumnConstraint(kind=kind)])
