"""Traces each column of a query to the columns of tables. A table's columns need not be known."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from kglake.features.lineage.sql.expressions import Expressions
from kglake.features.lineage.sql.order import in_order
from kglake.features.lineage.sql.parser import argument, name_of_table
from kglake.features.lineage.sql.pivots import pivot_statement, pivoted
from kglake.features.lineage.sql.scopes import Scope
from kglake.features.lineage.sql.values import (
    NOTHING,
    Column,
    Relation,
    Source,
    Value,
    either,
    element,
    is_file,
    used,
)
from kglake.model.refs import fold

_CLAUSES = ("where", "prewhere", "group", "having", "qualify", "order", "sort", "windows", "connect", "distinct")
_AROUND_A_CALL = ("alias", "joins", "pivots", "laterals")
_FLATTENED = ("seq", "key", "path", "index", "value", "this")
# Table functions that read nothing but their arguments.
_BUILT_IN_ROWS = re.compile(
    r"jsonb?_(array_elements|each|tree|object_keys|path_query|populate_record|to_record|tuple|table)\w*|range|stack|each"
    r"|regexp_(matches|split_to_table)|string_(split|to_table)|(strtok_)?split_to_table|generate_(series|subscripts)"
    r"|xmltable"
)
_ROW_MAKERS = ("jsonb_array_elements", "json_array_elements", "explode_outer", "inline_outer")
_OWN_COLUMNS = {
    r"jsonb?_array_elements(_text)?|string_split": ("value",),
    r"jsonb?_each(_text)?|each": ("key", "value"),
    r"(strtok_)?split_to_table": ("seq", "index", "value"),
    r"openjson": ("key", "value", "type"),
}
_ALWAYS_RECURSIVE = ("", "tsql", "fabric", "oracle", "snowflake", "sqlite")  # a CTE needs no RECURSIVE to read itself


def _settled(value: Value) -> Value:
    return frozenset(
        Source(each.table, each.steps[:1], "value" if each.use in ("copy", "picked") else each.use)
        if each.into or each.steps[1:]
        else each
        for each in value
        if each.steps
    )


class Tracer(Expressions):
    """For one statement. `reads` gathers the tables that it names, and `note` is told what cannot be traced."""

    def change(self, node: exp.Expr, outer: Scope) -> Relation:
        """What a write inside a CTE returns."""
        raise ValueError(f"{node.key.upper()} is not a query")

    def scope(self, node: exp.Expr, outer: Scope | None) -> Scope:
        """A new one, with the node's common table expressions."""
        ctes = dict(outer.ctes if outer else {})
        scope = Scope(ctes, outer)
        for clause in argument(node, "with"):
            for cte in _ordered(clause):
                name, anchor = fold(cte.alias), cte.this.unnest()
                while isinstance(anchor, exp.SetOperation):
                    anchor = anchor.this
                recurs = any(fold(each.name) == name and not each.db for each in cte.this.find_all(exp.Table))
                recurs = recurs and all(fold(each.name) != name for each in anchor.find_all(exp.Table))
                recurs = recurs and isinstance(cte.this, exp.Query)
                recurs = recurs and bool(clause.args.get("recursive") or self.dialect in _ALWAYS_RECURSIVE)
                result = self.renamed(self.query(anchor if recurs else cte.this, scope), cte.alias_column_names)
                for turn in range(2 * len(result.columns) + 6 if recurs else 0):
                    ctes[name] = result
                    result = self.renamed(self.query(cte.this, scope), cte.alias_column_names)
                    if turn > 1:  # a struct or a path that grows with each turn would never settle
                        result = replace(result, columns=tuple((n, _settled(value)) for n, value in result.columns))
                    if result == ctes[name]:
                        break
                ctes[name] = result
        return scope

    def renamed(self, relation: Relation, names: Sequence[str]) -> Relation:
        """Its first columns take these names."""
        if not names:
            return relation
        anything = used(relation.anything or NOTHING, "value")
        if relation.rest or relation.is_open:  # any of the known values may be at any position
            self.note_unknown(replace(relation, is_open=False))
            value = used(relation.values, "value") | anything
            return Relation(tuple((name, value) for name in names), indirect=relation.indirect)
        values = [*(value for _, value in relation.columns), *[anything] * len(names)]
        return replace(relation, columns=(*zip(names, values, strict=False), *relation.columns[len(names) :]))

    def query(self, node: exp.Expr, outer: Scope | None) -> Relation:
        if outer and isinstance(node, exp.Insert | exp.Update | exp.Delete | exp.Merge):
            return self.change(node, outer)
        scope = self.scope(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.Values):
            rows = [[self.value(each, scope) for each in row.expressions or [row]] for row in node.expressions]
            cells = enumerate(zip(*rows, strict=False))
            return Relation(tuple((f"_col_{number}", self.either(*values)) for number, values in cells))
        if isinstance(node, exp.SetOperation):
            spine = [node]
            while isinstance(left := spine[-1].this, exp.SetOperation) and not argument(left, "with"):
                spine.append(left)
            result = self.query(spine[-1].this, scope)
            for each in reversed(spine):
                result = self._combined(each, result, self.query(each.expression, scope))
        elif isinstance(node, exp.Subquery | exp.Paren):
            result = self.query(node.this, scope)
        elif isinstance(node, exp.Pivot) and node.this:
            self.add_source(node.this, scope)
            source = replace(self.star(exp.Star(), scope), indirect=frozenset(scope.indirect))
            return pivot_statement(node, source, partial(self.value, scope=scope))
        elif isinstance(node, exp.Table):
            self.add_source(node, scope)
            return replace(self.star(exp.Star(), scope), indirect=frozenset(scope.indirect))
        else:
            raise ValueError(f"{node.key.upper()} is not a query")
        scope.sources.append(("", result))
        return replace(result, indirect=result.indirect | self._clauses(node, scope, result.columns))

    def _combined(self, node: exp.SetOperation, left: Relation, right: Relation) -> Relation:
        indirect = left.indirect | right.indirect
        if isinstance(node, exp.Except):
            return replace(left, indirect=indirect | used(right.values, "indirect"))
        if (left.is_open or right.is_open) and not (left.rest or right.rest):
            value = used(left.values.union(right.values, left.anything or (), right.anything or ()), "value")
            return Relation(tuple((name, value) for name, _ in left.columns), frozenset(), indirect, value, True)
        if node.args.get("by_name") or left.rest or right.rest:
            if not node.args.get("by_name") and (left.columns or right.columns):
                self.note("A set operation has a * of unknown columns, so its sides are matched by name.")
            names = {fold(name): name for name, _ in (*left.columns, *right.columns)}.values()
            sides = [[side.column(name) for side in (left, right)] for name in names]
            columns = tuple(zip(names, (self.either(*each) for each in sides), strict=True))
            return Relation(columns, left.rest | right.rest, indirect)
        if len(left.columns) != len(right.columns):
            self.note(f"The sides of a set operation have {len(left.columns)} and {len(right.columns)} columns.")
        pairs = zip(left.columns, right.columns, strict=False)
        return Relation(tuple((name, self.either(one, other)) for (name, one), (_, other) in pairs), indirect=indirect)

    def add_sources(self, node: exp.Expr, scope: Scope) -> None:
        """Those of its FROM, JOIN and LATERAL clauses."""
        for clause in argument(node, "from"):
            self.add_source(clause.this, scope)
        # Hive's lateral views come before its joins or after them, and a join's condition can use them.
        laterals = argument(node, "laterals")
        for join in argument(node, "joins"):
            self._join(join, scope, later=laterals)
        for lateral in laterals:
            self.add_source(lateral, scope)

    def _join(self, join: exp.Expr, scope: Scope, later: Sequence[exp.Expr]) -> None:
        kind = join.text("kind").upper()
        if kind == "ARRAY":  # ClickHouse
            for each in (join.this, *join.expressions):
                name, value = each.output_name, element(self.value(each.unalias(), scope))
                scope.sources.append(("", Relation(((name, value),))))
                scope.star = [*(it for it in scope.star if fold(it[0]) != fold(name)), (name, value)]
            return
        before = replace(scope, sources=scope.sources[:], star=scope.star[:], outer=None, aliases={})
        self.add_source(join.this, scope)
        right = replace(before, sources=scope.sources[len(before.sources) :], star=scope.star[len(before.star) :])
        shared = [each.name for each in argument(join, "using")]
        if join.text("method").upper() == "NATURAL":
            shared = [name for name, _ in before.star if right.listed(name) is not None]
            if any(relation.rest for _, relation in scope.sources):
                self.note("The keys of a NATURAL JOIN are not known, since the columns of its tables are not.")
        if shared:
            keys = [(name, either(self.column([name], before), self.column([name], right))) for name in shared]
            folded = set(map(fold, shared))
            others = [each for each in scope.star if fold(each[0]) not in folded]
            by_name = {fold(name): value for name, value in keys}
            in_place = [(name, by_name.pop(fold(name), value)) for name, value in before.star]
            in_place += [each for each in keys if fold(each[0]) in by_name]
            in_place += [each for each in right.star if fold(each[0]) not in folded]
            scope.star = in_place if self.dialect in ("duckdb", "sqlite", "clickhouse") else [*keys, *others]
            scope.indirect.update(*(used(value, "indirect") for _, value in keys))
            scope.sources.append(("", Relation(tuple(keys))))
        for on in (*argument(join, "on"), *argument(join, "match_condition")):
            seen = replace(scope, sources=scope.sources[:], star=scope.star[:]) if later else scope
            for lateral in (each for each in later if any(it.table == each.alias for it in on.find_all(exp.Column))):
                self.add_source(lateral, seen)
            scope.indirect |= used(self.value(on, seen), "indirect")
        if kind in ("SEMI", "ANTI"):
            is_right = join.text("side").upper() == "RIGHT"
            scope.star, scope.sources = (right.star, right.sources) if is_right else (before.star, before.sources)

    def add_source(self, node: exp.Expr, scope: Scope) -> None:
        if node.key == "stream":  # Databricks
            return self.add_source(node.this, scope)
        alias, name = fold(node.alias), name_of_table(node) if isinstance(node, exp.Table) else ()
        names = node.alias_column_names
        if isinstance(node, exp.Subquery) and _is_bracketed_join(node):
            inner = Scope(scope.ctes, scope, bases=scope.bases, indirect=scope.indirect)
            self.add_source(node.this, inner)
            if not (alias or argument(node, "pivots")):
                scope.sources += inner.sources
                scope.star += inner.star
                return self.add_sources(node, scope)
            relation = self.star(exp.Star(), inner)
        elif name[1:] and self.dialect in ("redshift", "bigquery") and any(it.source(name[0]) for it in scope.chain()):
            value = element(self.column(list(name), scope))  # FROM orders o, o.items i
            alias = alias or fold(name[-1])
            relation = Relation(((alias, value),), anything=value)
        elif name:
            alias = alias or fold(name[0].rpartition("/")[2].partition(".")[0] if is_file(name) else name[-1])
            if (found := scope.ctes.get(fold(name[0])) if len(name) == 1 else None) is None:
                scope.bases[alias] = table = self.find(name)
                self.reads.add(table)
                found = self.tables.relation(table)
            relation = found
        elif isinstance(node, exp.Subquery | exp.Values):
            # DuckDB lets a subquery see the tables to its left without LATERAL.
            around = scope if self.dialect == "duckdb" else replace(scope, sources=[], star=[])
            relation = self.query(node.this if isinstance(node, exp.Subquery) else node, around)
            if (
                not names
                and isinstance(node.unnest(), exp.Values)
                and self.dialect in ("postgres", "snowflake", "sqlite")
            ):
                names = [f"column{at}" for at, _ in enumerate(relation.columns, 1)]
        elif isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery):
            relation, alias = self.query(node.this, scope), alias or fold(node.this.alias)
        else:
            alias = alias or (fold(names[0]) if names and self.dialect == "bigquery" else "")
            relation, names = self._function(node, scope), []
        relation = self.renamed(relation, names)
        for pivot in argument(node, "pivots"):
            inner = Scope(sources=[(alias, relation)], star=list(relation.columns))
            relation = pivoted(pivot, relation, partial(self.value, scope=inner))
            relation, alias = self.renamed(relation, pivot.alias_column_names), fold(pivot.alias) or alias
        scope.sources.append((alias, relation))
        scope.star += relation.columns
        scope.indirect |= relation.indirect
        return self.add_sources(node, scope) if isinstance(node, exp.Table | exp.Subquery) else None

    def _function(self, node: exp.Expr, scope: Scope) -> Relation:
        """The rows of UNNEST, explode or another table function."""
        call = node.this if isinstance(node, exp.Lateral | exp.Table | exp.TableFromRows) and node.this else node
        alias, names = node.alias or call.alias, node.alias_column_names or call.alias_column_names
        function = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
        is_plain = function in _ROW_MAKERS
        if isinstance(call, exp.Pivot):  # Redshift's UNPIVOT doc AS value AT name
            value = used(self.value((call.find(exp.Alias) or call).this, scope), "value")
            names = [each.alias for each in call.find_all(exp.Alias)]
            names += [each.expression.name for each in call.find_all(exp.AtIndex)]
            return Relation(tuple((name, value) for name in names))
        if not names and not call.find(exp.OpenJSONColumnDef):
            names = [it for pattern, own in _OWN_COLUMNS.items() if re.fullmatch(pattern, function) for it in own]
        if isinstance(call, exp.Unnest) or is_plain:
            lists = call.expressions
        elif isinstance(call, exp.Explode | exp.Inline):
            given = [call.this, *call.expressions]
            options = {each.this.name.lower(): each.expression for each in given if isinstance(each, exp.Kwarg)}
            lists = [each for each in given if not isinstance(each, exp.Kwarg)] or [options.get("input", call.this)]
            if options.keys() & {"path", "recursive"}:  # its rows may come from any depth
                lists = [exp.Anonymous(this="within", expressions=[each.copy() for each in lists])]
        else:
            parts = [each for each in node.iter_expressions() if each.arg_key not in _AROUND_A_CALL]
            value = used(NOTHING.union(*(self.value(each, scope) for each in parts)), "value")
            is_known = isinstance(call, exp.GenerateSeries | exp.Generator) or _BUILT_IN_ROWS.fullmatch(function)
            if not is_known and (isinstance(call, exp.Anonymous) or not value):
                self.note(f"The table function {call.sql()[:80]} is not traced.")
            names = names or [
                each.name for each in call.find_all(exp.OpenJSONColumnDef, exp.JSONColumnDef) if each.name
            ]
            columns = tuple((name, value) for name in names or [alias] * bool(alias))
            return Relation(columns, anything=value, is_open=bool(value) and not names)
        values = [element(self.value(each, scope)) for each in lists if not isinstance(each, exp.Kwarg)]
        whole, offset = used(NOTHING.union(*values), "value"), call.args.get("offset")
        counter = [(offset.name if isinstance(offset, exp.Expr) else "offset", NOTHING)] if offset else []
        if self.dialect == "snowflake":  # FLATTEN
            made = (NOTHING, whole, whole, NOTHING, either(*values) if len(lists) == 1 else whole, whole)
            return Relation(tuple(zip((*names, *_FLATTENED[len(names) :]), made, strict=False)))
        if isinstance(call, exp.Posexplode):
            position, *names = names or ["pos"]
            counter = [(position, NOTHING)]
        if not names and isinstance(call, exp.Explode) and self.dialect != "duckdb":  # a map's rows
            free = (name for name in ("key", "value") if scope.listed(name) is None)
            unknown = Relation(rest=self.joined([each for _, each in scope.sources]).rest)
            scope.sources.append(("", Relation(tuple((name, whole | unknown.guessed(name)) for name in free))))
        names = names or ["col"] * (isinstance(call, exp.Explode) and self.dialect != "duckdb")
        members = self.members(values[0]) if len(values) == 1 else []
        is_spread = (
            isinstance(call, exp.Inline) or not (alias or names) or self.dialect in ("trino", "presto", "athena")
        )
        if len(names) > 1:
            parts_of = values if len(values) == len(names) else [each for _, each in members]
            columns = tuple(zip(names, parts_of if len(parts_of) == len(names) else [whole] * len(names), strict=True))
        elif members and (self.dialect == "bigquery" or (is_spread and not names and self.dialect != "duckdb")):
            columns = tuple(members)
        else:
            value = values[0] if len(values) == 1 else whole
            name = "unnest" if self.dialect == "duckdb" and not names else names[0] if names else alias
            is_open = bool(whole) and (not name or isinstance(call, exp.Inline))
            columns = ((name, value),) if name else ()
            return Relation((*columns, *counter), anything=value, is_open=is_open)
        return Relation((*counter, *columns) if isinstance(call, exp.Posexplode) else (*columns, *counter))

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        self.add_sources(node, scope)
        if argument(node, "match"):
            self.note("MATCH_RECOGNIZE is not traced.")
        columns, stars = list[Column](), list[Relation]()
        for each in node.expressions:
            if (spread := self._spread(each, scope)) is not None:
                stars.append(spread)
                columns += spread.columns
                continue
            if isinstance(each, exp.EQ) and each.this.is_string and self.dialect in ("tsql", "fabric"):  # 'name' = …
                columns.append((each.this.name, self.value(each.expression, scope)))
                continue
            value = self.value(each.unalias(), scope)
            columns.append((self._name_of(each) or f"_col_{len(columns)}", value))
            if isinstance(each, exp.Alias):
                scope.aliases[fold(each.alias)] = value
        indirect = self._clauses(node, scope, columns).union(scope.indirect)
        if not stars:
            return Relation(tuple(columns), indirect=indirect)
        return replace(self.joined(stars), columns=tuple(columns), indirect=indirect)

    def _name_of(self, item: exp.Expr) -> str:
        """Empty if the database gives this item of the select list no name that a user would type."""
        if not isinstance(item, exp.Literal) and item.output_name not in ("", "*"):
            return item.output_name
        if item.key == "explode" and self.dialect != "postgres":
            return "col"
        if self.dialect not in ("postgres", "redshift"):
            return ""
        if isinstance(item, exp.Cast | exp.Paren | exp.Window | exp.Filter | exp.WithinGroup | exp.Bracket):
            return self._name_of(item.this)
        if isinstance(item, exp.Subquery) and item.selects:
            return self._name_of(item.selects[0])
        called = re.match(r"(\w+)\(", item.sql(self.dialect)) if isinstance(item, exp.Func) else None
        return called[1].lower() if called and not isinstance(item, exp.Binary) else ""

    def _for_each_column(self, item: exp.Expr, choice: exp.Columns, scope: Scope) -> Relation:
        """DuckDB repeats an item for each of its COLUMNS(…). An alias can quote the groups of the pattern."""
        columns = []
        for name, value in self.chosen_columns(choice, scope):
            found = re.search(choice.this.name, name) if choice.this.is_string else None
            alias = item.alias.replace("\\0", found[0] if found else name)
            columns.append(
                (
                    (found.expand(alias) if found else alias) or name,
                    self.value(item.unalias(), replace(scope, chosen=value)),
                )
            )
        return Relation(tuple(columns))

    def _spread(self, node: exp.Expr, scope: Scope) -> Relation | None:
        """The columns of an item of the select list that can give several."""
        call = node.this if isinstance(node, exp.Aliases | exp.Alias) else node
        if isinstance(node, exp.Star) or (isinstance(node, exp.Column | exp.Dot) and node.is_star):
            return self.star(node, scope)
        for choice in node.find_all(exp.Columns) if self.dialect == "duckdb" else ():
            if choice.parent_select is node.parent and not choice.args.get("unpack"):
                return self._for_each_column(node, choice, scope)
        if isinstance(node, exp.QueryTransform):  # a script of Hive's
            value = used(NOTHING.union(*(self.value(each, scope) for each in node.expressions)), "value")
            names = [each.name for it in argument(node, "schema") for each in it.expressions] or ["key", "value"]
            return Relation(tuple((name, value) for name in names))
        select = node.parent
        if isinstance(select, exp.Select) and select.text("kind").upper() == "VALUE" and not select.parent_select:
            return self.opened(self.value(node.unalias(), scope))
        if isinstance(node, exp.Aliases):
            if isinstance(call, exp.Posexplode) and len(node.aliases) == 2:
                value = element(self.value(call.this, scope))
                return Relation(((node.aliases[0].name, NOTHING), (node.aliases[1].name, value)))
            value = used(self.value(call, scope), "value")
            return Relation(tuple((alias.name, value) for alias in node.aliases))
        if isinstance(call, exp.Posexplode):
            return Relation((("pos", NOTHING), ("col", element(self.value(call.this, scope)))))
        if isinstance(call, exp.Inline):
            return self.opened(element(self.value(call.this, scope)))
        if not isinstance(call, exp.Explode) or self.dialect != "duckdb":
            return None
        value = self.value(call.this, scope)
        if not call.expressions:  # a list gives rows, and a struct gives columns
            if self.is_list(value) or (isinstance(node, exp.Alias) and not self.members(value)):
                return None
            return self.opened(value)
        pending, leaves = [(node.output_name or "unnest", value)], list[Column]()
        while self.is_list(pending[0][1]):
            pending = [(pending[0][0], element(pending[0][1]))]
        if not self.members(pending[0][1]) and not isinstance(node, exp.Alias):
            return self.opened(pending[0][1])
        while pending:
            name, value = pending.pop()
            if members := [] if self.is_list(value) else self.members(value):
                pending += reversed(members)
            else:
                leaves.append((name, value))
        return Relation(tuple(leaves), anything=self.value(call.this, scope))

    def _clauses(self, node: exp.Expr, scope: Scope, columns: Sequence[Column]) -> Value:
        found = set[Source]()
        for kind, clause in ((it, each) for it in _CLAUSES for each in argument(node, it)):
            scope.clause = kind
            if not isinstance(clause, exp.Group | exp.Order):
                found |= self.value(clause, scope)
                continue
            if clause.args.get("all"):
                plain = {fold(each.output_name) for each in node.expressions if not each.find(exp.AggFunc)}
                found.update(*(value for name, value in columns if fold(name) in plain))
            for each in clause.iter_expressions():
                key = each.this if isinstance(each, exp.Ordered) else each
                is_alias = isinstance(clause, exp.Order) and isinstance(key, exp.Column) and not key.table
                if isinstance(key, exp.Literal) and key.is_int:
                    found.update(*(value for _, value in columns[int(key.name) - 1 : int(key.name)]))
                elif is_alias and (value := Relation(tuple(columns)).named(key.name)) is not None:
                    found |= value
                else:
                    found |= self.value(key, scope)
        return used(frozenset(found), "indirect")


def _ordered(clause: exp.Expr) -> list[exp.Expr]:
    """Under RECURSIVE a CTE can read one that is written after it."""
    if not clause.args.get("recursive"):
        return clause.expressions
    ctes = {fold(each.alias): each for each in clause.expressions}
    needs = {name: {fold(it.name) for it in each.find_all(exp.Table) if not it.db} for name, each in ctes.items()}
    return [ctes[name] for name in in_order(needs)]


def _is_bracketed_join(node: exp.Subquery) -> bool:
    """Whether the brackets hold tables, and not a query."""
    inner = node.this
    if isinstance(inner, exp.Subquery):
        return bool(inner.alias or inner.args.get("joins")) or _is_bracketed_join(inner)
    return isinstance(inner, exp.Table | exp.Unnest | exp.Lateral) or bool(
        isinstance(inner, exp.Values) and inner.args.get("joins")
    )
