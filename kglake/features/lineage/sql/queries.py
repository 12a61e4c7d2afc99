"""Traces each column of a query to the columns of tables. A table's columns need not be known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp

from kglake.features.lineage.sql.parser import name_of_table
from kglake.features.lineage.sql.pivots import pivoted
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import (
    NOTHING,
    Column,
    Name,
    Relation,
    Source,
    Table,
    Use,
    Value,
    is_file,
    stronger,
    used,
)
from kglake.model.refs import fold

_HASHES = (
    *("MD5", "SHA", "HASH", "XXHASH", "MURMUR", "FARMFINGERPRINT", "CITYHASH"),
    *("SIPHASH", "FNVHASH", "STANDARDHASH", "ORAHASH", "DIGEST", "HMAC", "CRC32"),
)
_BUILT_IN = ("ROWNUM", "ROWID", "SYSDATE", "SYSTIMESTAMP", "DEFAULT", "_PARTITIONTIME", "_PARTITIONDATE")
_CLAUSES = ("where", "prewhere", "group", "having", "qualify", "order", "sort", "windows", "connect", "distinct")


@dataclass
class Scope:
    """What names mean at one place in a statement. `bases` holds the tables among the `sources`, by alias."""

    ctes: Mapping[str, Relation] = field(default_factory=dict)
    outer: Scope | None = None
    sources: list[tuple[str, Relation]] = field(default_factory=list)
    bases: dict[str, Table] = field(default_factory=dict)
    star: list[Column] = field(default_factory=list)
    aliases: dict[str, Value] = field(default_factory=dict)
    indirect: set[Source] = field(default_factory=set)

    def chain(self) -> list[Scope]:
        return [self, *(self.outer.chain() if self.outer else ())]

    def source(self, alias: str) -> Relation | None:
        return next((relation for each, relation in self.sources if each == fold(alias)), None)


def _is_hash(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Func):
        return False
    name = (node.name if isinstance(node, exp.Anonymous) else node.key).upper().replace("_", "")
    return name.startswith(_HASHES) and not (name.startswith("SHA") and name[3:4].isalpha())


def _argument(node: exp.Expr, name: str) -> list[exp.Expr]:
    """Some are spelled with a trailing underscore in newer versions of sqlglot."""
    found = node.args.get(name) or node.args.get(f"{name}_")
    return found if isinstance(found, list) else [found] if isinstance(found, exp.Expr) else []


def _within(value: Value, steps: Sequence[str]) -> Value:
    return frozenset(replace(each, steps=(*each.steps, *steps)) if each.use == "copy" else each for each in value)


class Tracer:
    """For one statement. `reads` gathers the tables that it names, and `note` is told what cannot be traced."""

    def __init__(self, tables: Tables, find: Callable[[Name], Table], note: Callable[[str], None]) -> None:
        self.tables, self.find, self.note = tables, find, note
        self.reads: set[Table] = set()

    def scope(self, node: exp.Expr, outer: Scope | None) -> Scope:
        """A new one, with the node's common table expressions."""
        ctes = dict(outer.ctes if outer else {})
        scope = Scope(ctes, outer)
        for clause in _argument(node, "with"):
            for cte in clause.expressions:
                name, anchor = fold(cte.alias), cte.this.unnest()
                while isinstance(anchor, exp.SetOperation):
                    anchor = anchor.this
                recurs = any(fold(each.name) == name and not each.db for each in cte.this.find_all(exp.Table))
                recurs = recurs and all(fold(each.name) != name for each in anchor.find_all(exp.Table))
                result = self.renamed(self.query(anchor if recurs else cte.this, scope), cte.alias_column_names)
                for _ in range(len(result.columns) + 2 if recurs else 0):
                    ctes[name] = result
                    if (result := self.renamed(self.query(cte.this, scope), cte.alias_column_names)) == ctes[name]:
                        break
                ctes[name] = result
        return scope

    def renamed(self, relation: Relation, names: Sequence[str]) -> Relation:
        """Its first columns take these names."""
        if not names:
            return relation
        if relation.rest:
            self.note_unknown(relation)
            return Relation(tuple((name, NOTHING) for name in names), indirect=relation.indirect)
        values = [*(value for _, value in relation.columns), *[relation.anything or NOTHING] * len(names)]
        return replace(relation, columns=(*zip(names, values, strict=False), *relation.columns[len(names) :]))

    def note_unknown(self, relation: Relation) -> None:
        for name in sorted(table.name for table in relation.rest):
            self.note(f"The columns of {name} are not known, so * is not fully traced.")

    def query(self, node: exp.Expr, outer: Scope | None) -> Relation:
        scope = self.scope(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.Values):
            rows = [[self.value(each, scope) for each in row.expressions or [row]] for row in node.expressions]
            cells = enumerate(zip(*rows, strict=False))
            return Relation(tuple((f"_col_{number}", NOTHING.union(*values)) for number, values in cells))
        if isinstance(node, exp.SetOperation):
            spine = [node]
            while isinstance(left := spine[-1].this, exp.SetOperation) and not _argument(left, "with"):
                spine.append(left)
            result = self.query(spine[-1].this, scope)
            for each in reversed(spine):
                result = self._combined(each, result, self.query(each.expression, scope))
        elif isinstance(node, exp.Subquery | exp.Paren):
            result = self.query(node.this, scope)
        elif isinstance(node, exp.Table):
            self.add_source(node, scope)
            return self._result(scope, *self._star(exp.Star(), scope))
        else:
            raise ValueError(f"{node.key.upper()} is not a query")
        scope.sources.append(("", result))
        return replace(result, indirect=result.indirect | self._clauses(node, scope, result.columns))

    def _combined(self, node: exp.SetOperation, left: Relation, right: Relation) -> Relation:
        indirect = left.indirect | right.indirect
        if isinstance(node, exp.Except):
            return replace(left, indirect=indirect | used(right.values, "indirect"))
        if node.args.get("by_name") or left.rest or right.rest:
            if not node.args.get("by_name") and (left.columns or right.columns):
                self.note("A set operation has a * of unknown columns, so its sides are matched by name.")
            names = {fold(name): name for name, _ in (*left.columns, *right.columns)}.values()
            sides = [[side.named(name) or side.guessed(name) for side in (left, right)] for name in names]
            columns = tuple(zip(names, (one | other for one, other in sides), strict=True))
            return Relation(columns, left.rest | right.rest, indirect)
        if len(left.columns) != len(right.columns):
            self.note(f"The sides of a set operation have {len(left.columns)} and {len(right.columns)} columns.")
        pairs = zip(left.columns, right.columns, strict=False)
        return Relation(tuple((name, one | other) for (name, one), (_, other) in pairs), indirect=indirect)

    def add_sources(self, node: exp.Expr, scope: Scope) -> None:
        """Those of its FROM, JOIN and LATERAL clauses."""
        for clause in _argument(node, "from"):
            self.add_source(clause.this, scope)
        for join in _argument(node, "joins"):
            before, left = replace(scope, sources=scope.sources[:], outer=None, aliases={}), scope.star[:]
            self.add_source(join.this, scope)
            right = replace(before, sources=scope.sources[len(before.sources) :], star=scope.star[len(left) :])
            shared = [each.name for each in _argument(join, "using")]
            if join.text("method").upper() == "NATURAL":
                shared = [name for name, _ in left if Relation(tuple(right.star)).named(name) is not None]
            keys = [
                (name, self._column([name], replace(before, star=left)) | self._column([name], right))
                for name in shared
            ]
            folded = set(map(fold, shared))
            scope.star = [*keys, *(each for each in scope.star if fold(each[0]) not in folded)]
            for value in (*(value for _, value in keys), *(self.value(on, scope) for on in _argument(join, "on"))):
                scope.indirect |= used(value, "indirect")
            if join.text("kind").upper() in ("SEMI", "ANTI"):
                scope.star, scope.sources = left, before.sources
        for lateral in _argument(node, "laterals"):
            self.add_source(lateral, scope)

    def add_source(self, node: exp.Expr, scope: Scope) -> None:
        alias, name = fold(node.alias), name_of_table(node) if isinstance(node, exp.Table) else ()
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table) and not alias:
            self.add_source(node.this, scope)
            return self.add_sources(node, scope)
        if name:
            alias = alias or fold(name[0].rpartition("/")[2].partition(".")[0] if is_file(name) else name[-1])
            if (relation := scope.ctes.get(fold(name[0])) if len(name) == 1 else None) is None:
                scope.bases[alias] = table = self.find(name)
                self.reads.add(table)
                relation = self.tables.relation(table)
        elif isinstance(node, exp.Subquery | exp.Values):
            relation = self.query(
                node.this if isinstance(node, exp.Subquery) else node, replace(scope, sources=[], star=[])
            )
        elif isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery):
            relation, alias = self.query(node.this, scope), alias or fold(node.this.alias)
        elif isinstance(node, exp.Unnest) and len(node.expressions) == len(node.alias_column_names) > 1:
            relation = Relation(tuple(("", used(self.value(each, scope), "value")) for each in node.expressions))
        else:
            parts = [each for each in node.iter_expressions() if each.arg_key not in ("alias", "joins", "pivots")]
            value = used(NOTHING.union(*(self.value(each, scope) for each in parts)), "value")
            if isinstance(node, exp.Table) and not value:
                self.note(f"The table function {node.this.sql()[:80]} is not traced.")
            relation = Relation(((alias, value),) if alias and not node.alias_column_names else (), anything=value)
        relation = self.renamed(relation, node.alias_column_names)
        for pivot in _argument(node, "pivots"):
            inner = Scope(sources=[(alias, relation)], star=list(relation.columns))
            relation = pivoted(pivot, relation, partial(self.value, scope=inner))
            relation, alias = self.renamed(relation, pivot.alias_column_names), fold(pivot.alias) or alias
        scope.sources.append((alias, relation))
        scope.star += relation.columns
        scope.indirect |= relation.indirect
        return self.add_sources(node, scope) if isinstance(node, exp.Table) else None

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        self.add_sources(node, scope)
        columns, rest = list[Column](), set[Table]()
        for each in node.expressions:
            if isinstance(each, exp.Star) or (isinstance(each, exp.Column) and each.is_star):
                expanded, unknown = self._star(each, scope)
                columns += expanded
                rest |= unknown
                continue
            value = self.value(
                each.unalias().unnest() if isinstance(each.unalias(), exp.Paren) else each.unalias(), scope
            )
            is_named = not isinstance(each, exp.Literal) and each.output_name not in ("", "*")
            names = [alias.name for alias in each.aliases] if isinstance(each, exp.Aliases) else []
            columns += [(name, value) for name in names or [each.output_name if is_named else f"_col_{len(columns)}"]]
            if isinstance(each, exp.Alias):
                scope.aliases[fold(each.alias)] = value
        scope.indirect |= self._clauses(node, scope, columns)
        return self._result(scope, columns, rest)

    @staticmethod
    def _result(scope: Scope, columns: Iterable[Column], rest: Iterable[Table]) -> Relation:
        return Relation(tuple(columns), frozenset(rest), frozenset(scope.indirect))

    def _clauses(self, node: exp.Expr, scope: Scope, columns: Sequence[Column]) -> Value:
        found = set[Source]()
        for clause in (each for name in _CLAUSES for each in _argument(node, name)):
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

    def _star(self, node: exp.Expr, scope: Scope) -> tuple[list[Column], set[Table]]:
        columns, relations = scope.star, [relation for _, relation in scope.sources]
        if isinstance(node, exp.Column):
            relation = next((found for each in scope.chain() if (found := each.source(node.table))), None)
            if relation is None:
                self.note(f"{node.table}.* is not of a table, and is not traced.")
            relations, node = [relation] if relation else [], node.this
            columns = [column for each in relations for column in each.columns]
        dropped = {fold(each.name) for each in _argument(node, "except")}
        values = {fold(each.alias): self.value(each.this, scope) for each in _argument(node, "replace")}
        names = {fold(each.this.name): each.alias for each in _argument(node, "rename")}
        kept = [(names.get(fold(n), n), values.pop(fold(n), value)) for n, value in columns if fold(n) not in dropped]
        return [*kept, *values.items()], {table for each in relations for table in each.rest}

    def value(self, root: exp.Expr, scope: Scope) -> Value:
        found = set[Source]()
        stack: list[tuple[exp.Expr, Use]] = [(root, "copy")]
        while stack:
            node, use = stack.pop()
            if isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star):
                if not isinstance(node.parent, exp.Count | exp.Columns):
                    columns, rest = self._star(node, scope)
                    self.note_unknown(row := Relation(tuple(columns), frozenset(rest)))
                    found |= used(row.values, stronger(use, "value"))
            elif isinstance(node, exp.Columns):
                self.note("COLUMNS(…) is not traced.")
            elif isinstance(node, exp.PositionalColumn | exp.Parameter) and node.name.isdigit():
                found |= used(Relation(tuple(scope.star[int(node.name) - 1 : int(node.name)])).values, use)
            elif isinstance(node, exp.Column):
                found |= used(self._column([part.name for part in node.parts], scope), use)
            elif isinstance(node, exp.Query):
                result = self.query(node, scope)
                values = NOTHING if isinstance(node.parent, exp.Exists) else result.values
                found |= used(values, stronger(use, "value")) | result.indirect
            else:
                use = stronger(use, "hashed" if _is_hash(node) else "value")
                for child in node.iter_expressions():
                    arranges = isinstance(node, exp.Window | exp.Filter | exp.Order) and child.arg_key != "this"
                    stack.append((child, "indirect" if arranges else use))
        return frozenset(found)

    def _column(self, parts: list[str], scope: Scope) -> Value:
        """The parts may begin with a table's name, and go on into nested fields."""
        for each in scope.chain():
            for at, alias in enumerate(parts[:-1][:3]):
                if relation := each.source(alias):
                    name = parts[at + 1]
                    if (value := relation.named(name)) is None:
                        value = self._unlisted(name, [(fold(alias), relation)], each)
                    return _within(value, parts[at + 2 :])
        name, chain = parts[0], [each for each in scope.chain() if each.sources or each.aliases]
        for each in chain:
            row = each.source(name) if len(parts) == 1 and name not in each.aliases else None
            if row and row.columns and not row.rest and Relation(tuple(each.star)).named(name) is None:
                return used(row.values, "value")  # a table's name stands for its whole row
            if (value := Relation(tuple(each.star)).named(name)) is None:
                value = each.aliases.get(fold(name))
                if any(fold(source.steps[0]) == fold(name) for source in value or ()):
                    value = None  # the alias is made from a column of its own name, and that comes first
            if value is None and any(relation.rest or relation.anything is not None for _, relation in each.sources):
                value = self._unlisted(name, each.sources, each)
            if value is None and not each.star and len(each.sources) == 1:
                value = each.sources[0][1].named(name)
            if value is not None:
                return _within(value, parts[1:])
        nearest = chain[0] if chain else scope
        return self._unlisted(name, nearest.sources, nearest)

    def _unlisted(self, name: str, sources: list[tuple[str, Relation]], scope: Scope) -> Value:
        """A column that no source is known to have."""
        able = [each for _, each in sources if each.rest] or [each for _, each in sources if each.anything is not None]
        if len(able) == 1:
            return able[0].guessed(name)
        if name.upper() in _BUILT_IN:
            return NOTHING
        if len(sources) == 1 and sources[0][0] in scope.bases:
            return frozenset([Source(scope.bases[sources[0][0]], (name,))])
        self.note(f"The column {name} could be in several tables." if able else f"No table has a column {name}.")
        return NOTHING
