"""Works out what a statement puts in tables that exist: INSERT, MERGE, UPDATE, and loads to and from files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from kglake.features.lineage.sql.definitions import listed, table_named
from kglake.features.lineage.sql.parser import argument
from kglake.features.lineage.sql.queries import Tracer
from kglake.features.lineage.sql.scopes import Scope
from kglake.features.lineage.sql.values import NOTHING, Column, Relation, Source, Table, Value, Write, either, used
from kglake.model.refs import fold

_CONDITIONS = ("on", "where", "condition")
_WITH_NAMED_COLUMNS = re.compile(r"(?i)\.(parquet|orc|avro|(nd)?jsonl?)(\.\w+)?$")
_WITH_SHORT_ROWS = ("", "postgres", "redshift", "materialize", "risingwave")  # values may fill only the first columns


class Writer(Tracer):
    """`writes` gathers what the statement writes."""

    writes: tuple[Write, ...] = ()

    def write(self, kind: str, target: Table, result: Relation) -> None:
        self.note_unknown(result)
        self.tables.dropped.discard(target)
        self.writes += (Write(kind, target, result, frozenset(self.reads)),)
        if kind != "create":
            self._write_through(kind, target, result, {target})

    def _write_through(self, kind: str, view: Table, result: Relation, seen: set[Table]) -> None:
        """What is written to a view lands in the columns that it shows, and to an external table in its files."""
        for files in self.tables.views.locations(view) - seen:
            self.writes += (Write(kind, files, result, frozenset(self.reads)),)
        if (shown := self.tables.views.rows(view)) is None:
            return
        below: dict[Table, list[Column]] = {}
        for name, value in (each for each in result.columns if each[1]):
            places = [each for each in shown.column(name) if each.use == "copy" and each.steps]
            if not places:
                self.note(f"It writes to {name} of the view {view.name}, and where that is stored is not known.")
            for each in places:
                below.setdefault(each.table, []).append((each.steps[0], value))
        for table in below.keys() - seen:
            rows = Relation(tuple(below[table]), indirect=result.indirect)
            self.writes += (Write(kind, table, rows, frozenset(self.reads)),)
            self._write_through(kind, table, rows, seen | {table})

    def with_lost_columns(self, query: exp.Expr, result: Relation, target: Table) -> Relation:
        """What `*` once copied from a scanned column that is gone. A script does not show that it was run since."""
        if not any(each.term for each in self.reads) or not query.find(exp.Star):
            return result
        lost = (each for each in self.tables.lost_copies(target, self.reads) if result.named(each[0]) is None)
        return replace(result, columns=(*result.columns, *lost))

    def rows_of(self, table: Table) -> Relation:
        self.reads.add(table)
        return self.tables.relation(table)

    def change(self, node: exp.Expr, outer: Scope | None) -> Relation:
        """Trace an INSERT, UPDATE, MERGE or DELETE, and give what it returns."""
        scope = self.scope(node, outer)
        if isinstance(node, exp.Insert):
            target = self._insert(node, scope)
        elif isinstance(node, exp.Delete):
            for each in (node.this, *argument(node, "using")):
                self.add_source(each, scope)
            target = next(iter(scope.bases.values()))
            scope.indirect.update(*(used(self.value(each, scope), "indirect") for each in argument(node, "where")))
        else:
            target = self._update(node, scope)
        if not (returning := node.args.get("returning")):
            return Relation()
        rows = self.rows_of(target)
        if isinstance(node, exp.Insert):
            scope.sources, scope.star = [(fold(_aliased(node.this)), rows)], list(rows.columns)
        scope.sources += [(each, rows) for each in ("inserted", "deleted") if self.dialect in ("tsql", "fabric")]
        result = self._select(exp.Select(expressions=[each.copy() for each in returning.expressions]), scope)
        if into := returning.args.get("into"):  # T-SQL's OUTPUT … INTO
            name = table_named(into) or ("@" * isinstance(into, exp.Parameter) + into.name,)
            names = [each.name for each in into.expressions]
            self.write("insert", other := self.find(name), self.placed(result, names, other))
        return result

    def placed(self, result: Relation, names: Sequence[str], target: Table) -> Relation:
        """Values go to the named columns, or else to the table's, by position."""
        known, is_open = self.tables.relation(target), result.rest or result.is_open
        if not names and known.rest:
            if result.values:
                self.note(f"The columns of {target.name} are not known, so they are taken to be named as in the query.")
            return replace(result, columns=tuple(each for each in result.columns if not each[0].startswith("_col_")))
        wanted = names or [name for name, _ in known.columns]
        if not (names or is_open) and len(result.columns) < len(wanted) and self.dialect not in _WITH_SHORT_ROWS:
            wanted = [each for each in wanted if fold(each) not in self.tables.generated[target]]
            if (spare := len(wanted) - len(result.columns)) > 0 and result.values:
                self.note(f"It fills only some columns of {target.name}, so each value goes to all that it may fill.")
                values = [used(value, "value") for _, value in result.columns]
                near = (NOTHING.union(*values[max(0, at - spare) : at + 1]) for at in range(len(wanted)))
                return replace(result, columns=tuple(zip(wanted, near, strict=True)))
        if not is_open and (len(result.columns) > len(wanted) or (names and len(result.columns) < len(names))):
            raise ValueError(f"it gives {len(result.columns)} values for {len(wanted)} columns")
        if result.rest and not result.columns:
            self.note_unknown(result)
            return replace(result, columns=tuple((name, result.guessed(name)) for name in wanted), rest=frozenset())
        result = self.renamed(result, wanted if is_open else wanted[: len(result.columns)])
        return replace(result, columns=tuple((name, self._fitted(it, target, name)) for name, it in result.columns))

    def _fitted(self, value: Value, target: Table, column: str) -> Value:
        """Some databases fill a struct by position, so one with other members than its column has goes in whole."""
        own = self.paths(frozenset([Source(target, (column,))]))
        is_alike = not own or [[*map(fold, it)] for it in self.paths(value)] == [[*map(fold, it)] for it in own]
        return value if is_alike else used(value, "value")

    def _insert(self, tree: exp.Insert, scope: Scope, rows: Relation | None = None) -> Table:
        query = tree.expression or tree.args.get("source")
        result = rows or (self.query(query, scope) if query else Relation())
        if isinstance(tree.this, exp.Directory):
            return self._unload(tree.this.name, result)
        if not (name := table_named(tree.this)):
            raise ValueError("what it inserts into is not a table")
        if self.dialect in ("tsql", "fabric") and len(name) == 1 and fold(name[0]) in scope.ctes:
            raise ValueError(f"{name[0]} is not a table")
        target, names = self.find(name), listed(tree.this) or tree.this.alias_column_names
        fixed = {fold(each.this.name) for part in tree.find_all(exp.Partition) for each in part.find_all(exp.EQ)}
        # Hive gives the columns of dynamic partitions last.
        parts = tree.this.find_all(exp.Partition) if self.dialect in ("hive", "spark", "spark2") else ()
        last = [each.name for part in parts for each in part.expressions if isinstance(each, exp.Column)]
        if (fixed or last) and not names and not (known := self.tables.relation(target)).rest:
            names = [name for name, _ in known.columns if fold(name) not in fixed.union(map(fold, last))] + last
        if result.columns or result.rest or result.is_open:
            placed = result if tree.args.get("by_name") else self.placed(result, names, target)
        else:
            placed = result
        placed = self.with_lost_columns(query, placed, target) if query else placed
        if conflict := tree.args.get("conflict"):
            placed = self._upsert(tree, conflict, target, placed, scope)
        self.write(tree.meta.get("kind", "insert"), target, placed)
        return target

    def _upsert(self, tree: exp.Insert, conflict: exp.Expr, target: Table, new: Relation, outer: Scope) -> Relation:
        """The row that could not be inserted is `excluded`. MySQL's update also sees the tables of the query."""
        old, alias = self.tables.relation(target), fold(_aliased(tree.this))
        around = Scope(outer.ctes, outer)
        if isinstance(tree.expression, exp.Select) and conflict.args.get("duplicate"):
            self.add_sources(tree.expression, around := self.scope(tree.expression, outer))
        excluded = replace(new, anything=NOTHING)
        aliases = {"excluded", fold(tree.expression.alias) if tree.expression else ""} - {""}
        offered = Scope(outer.ctes, around, sources=[(each, excluded) for each in sorted(aliases)])
        scope = Scope(outer.ctes, offered, sources=[(alias, old)], bases={alias: target}, star=list(old.columns))
        columns, deciding = self._assigned(conflict, target, scope), set(new.indirect)
        if around.sources:  # a bare name may be the query's, if the table's columns are not known
            columns += [
                (target, each.this.name, around.listed(column.name) or NOTHING)
                for each in conflict.expressions
                for column in each.expression.find_all(exp.Column)
                if not column.table and old.named(column.name) is None
            ]
        deciding.update(*(used(self.value(each, scope), "indirect") for each in argument(conflict, "where")))
        return replace(
            new, columns=(*new.columns, *((name, value) for _, name, value in columns)), indirect=frozenset(deciding)
        )

    def insert_several(self, tree: exp.MultitableInserts) -> None:
        """Hive's FROM … INSERT … INSERT, and INSERT ALL or FIRST."""
        outer, source = self.scope(tree, None), tree.args["source"]
        if not tree.args.get("kind"):
            for each in tree.expressions:
                scope = Scope(outer.ctes, outer)
                self.add_source(source, scope)
                self._insert(each, outer, self._select(each.expression, scope))
            return
        rows = self.query(source, outer)
        scope = Scope(outer.ctes, sources=[("", rows)], star=list(rows.columns))
        conditions = [self.value(each.expression, scope) for each in tree.expressions if each.expression]
        deciding = rows.indirect | used(NOTHING.union(*conditions), "indirect")
        for insert in (each.this for each in tree.expressions):
            result = self.query(insert.expression, scope) if insert.expression else rows
            self._insert(insert, outer, replace(result, indirect=deciding))

    def copy(self, tree: exp.Copy) -> None:
        """Between a table or query and files."""
        files, names = (
            [it.this if isinstance(it, exp.Table) else it for it in argument(tree, "files")],
            listed(tree.this),
        )
        if isinstance(tree.this, exp.Table) and tree.this.this.is_string and "://" in tree.this.name:  # Snowflake
            self._unload(tree.this.name, self.query(tree.args["files"][0], None))
            return
        if any(each.name.upper() in ("STDIN", "STDOUT") and not each.is_string for each in files):
            return
        if not files or not all(each.is_string and not each.name.startswith("@") for each in files):
            raise ValueError("COPY with a stage or a program is not traced")
        for path in (each.name for each in files):
            if tree.args.get("kind"):  # FROM
                self.load(path, self.find(table_named(tree.this)), names)
                continue
            result = self.query(tree.this.this if isinstance(tree.this, exp.Schema) else tree.this, None)
            self._unload(path, Relation(tuple((name, result.column(name)) for name in names)) if names else result)

    def load(self, path: str, target: Table, names: Sequence[str] = ()) -> None:
        rows = self.rows_of(self.tables.file(path))
        wanted = names or [name for name, _ in self.tables.relation(target).columns]
        if not wanted:
            return self.write("copy", target, rows)
        if rows.rest:
            return self.write("copy", target, self.placed(rows, wanted, target))
        by_position = dict(zip(wanted, (value for _, value in rows.columns), strict=False))
        # Databases differ in whether they load such formats by name or by position.
        is_named = bool(_WITH_NAMED_COLUMNS.search(path))
        by_name = {name: value for name in wanted if is_named and (value := rows.named(name))}
        if len(by_name) == len(wanted) and self.dialect != "duckdb":
            by_position = {}
        columns = tuple((it, either(by_position.get(it, NOTHING), by_name.get(it, NOTHING))) for it in wanted)
        return self.write("copy", target, Relation(columns))

    def _unload(self, path: str, result: Relation) -> Table:
        target = self.tables.file(path)
        self.tables.define(target, (name for name, _ in result.columns), complete=not result.rest)
        self.write("copy", target, result)
        return target

    def _update(self, tree: exp.Expr, scope: Scope) -> Table:
        if not (name := table_named(tree.this)):
            raise ValueError("what it changes is not a table")
        self.add_sources(tree, scope)
        for using in argument(tree, "using"):
            self.add_source(using, scope)
        incoming = replace(scope, sources=scope.sources[:], star=scope.star[:])
        alias = fold(tree.this.alias or name[-1])
        if len(name) > 1 or tree.this.alias or alias not in scope.bases:  # T-SQL updates an alias of its FROM
            self.add_source(tree.this, scope)
        if (target := scope.bases.get(alias)) is None:
            raise ValueError(f"{'.'.join(name)} is not a table")
        whens = [each for clause in argument(tree, "whens") for each in clause.expressions]
        actions = [when.args["then"] for when in whens] if isinstance(tree, exp.Merge) else [tree]
        conditions = [it for each in (tree, *whens, *actions) for key in _CONDITIONS for it in argument(each, key)]
        columns, stars = {target: list[Column]()}, list[Relation]()
        for action in actions:
            for table, column, value in self._assigned(action, target, scope):
                columns.setdefault(table, []).append((column, value))
            if result := self._merged_row(action, target, incoming):
                columns[target] += result.columns
                stars.append(result)
        scope.indirect.update(*(used(self.value(each, scope), "indirect") for each in conditions))
        for table, assigned in columns.items():
            others = self.joined(stars if table == target else [])
            self.write(tree.key, table, replace(others, columns=tuple(assigned), indirect=frozenset(scope.indirect)))
        return target

    def _merged_row(self, action: exp.Expr, target: Table, incoming: Scope) -> Relation | None:
        """What MERGE inserts, or sets with `*`."""
        if isinstance(action, exp.Insert) and isinstance(action.expression, exp.Tuple):
            values = tuple(("_col_", self.value(each, incoming)) for each in action.expression.expressions)
            return self.placed(Relation(values), listed(action.this), target)
        if not isinstance(action, exp.Insert | exp.Update) or any(it.key == "eq" for it in action.iter_expressions()):
            return None
        row = self.star(exp.Star(), incoming)
        is_by_name = action.find(exp.Star) or self.tables.relation(target).rest
        return row if is_by_name else self.placed(row, [], target)

    def _assigned(self, node: exp.Expr, target: Table, scope: Scope) -> list[tuple[Table, str, Value]]:
        """What SET gives each column. MySQL can set those of any table that it joins."""
        found = []
        for each in (it for it in node.iter_expressions() if isinstance(it, exp.EQ)):
            right, left = each.expression, each.this.expressions if isinstance(each.this, exp.Tuple) else [each.this]
            if isinstance(right, exp.Query) and len(left) > 1:
                result = self.renamed(self.query(right, scope), [it.name for it in left])
                values = [value | result.indirect for _, value in result.columns]
            else:
                values = [self.value(part, scope) for part in (right.expressions if len(left) > 1 else [right])]
            for place, value in zip(left, values, strict=True):
                if not (column := place.find(exp.Column)):
                    raise ValueError(f"what it sets, {place.sql()[:40]}, is not a column")
                parts, table = [part.name for part in column.parts], target
                if at := next((at for at, it in enumerate(parts[:-1], 1) if fold(it) in scope.bases), 0):
                    table, parts = scope.bases[fold(parts[at - 1])], parts[at:]
                elif self.dialect == "mysql" and self.tables.relation(target).named(parts[0]) is None:
                    able = (it for it in scope.bases.values() if self.tables.relation(it).named(parts[0]) is not None)
                    unknown = [it for it in scope.bases.values() if self.tables.relation(it).rest]
                    table, *others = [*able][:1] or (unknown if isinstance(node, exp.Update) else []) or [target]
                    if others:
                        self.note(f"The column {parts[0]} that it sets could be in several tables. All are recorded.")
                        found += [(it, parts[0], used(value, "value")) for it in others]
                is_whole = len(parts) == 1 and place.unnest() is column  # and not a member or an element
                found.append(
                    (table, parts[0], self._fitted(value, table, parts[0]) if is_whole else used(value, "value"))
                )
        return found


def _aliased(node: exp.Expr) -> str:
    node = node.this if isinstance(node, exp.Schema) else node
    return node.alias_or_name
