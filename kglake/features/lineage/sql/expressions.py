"""Traces an expression to the columns that it uses, and follows the members of structs and lists through it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, reduce

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from kglake.features.lineage.sql.parser import argument, name_of_dialect
from kglake.features.lineage.sql.scopes import Scope
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import (
    ELEMENT,
    NOTHING,
    Column,
    Name,
    Relation,
    Source,
    Table,
    Use,
    Value,
    either,
    element,
    member,
    placed_in,
    stronger,
    struct_of,
    used,
)
from kglake.model.refs import fold

_HASHES = (
    *("MD5", "SHA", "HASH", "XXHASH", "MURMUR", "FARMFINGERPRINT", "CITYHASH"),
    *("SIPHASH", "FNVHASH", "STANDARDHASH", "ORAHASH", "DIGEST", "HMAC", "CRC32"),
)
_COUNTS = ("COUNT", "COUNTIF", "COUNTBIG", "APPROXDISTINCT", "APPROXCOUNTDISTINCT", "REGRCOUNT")
_BUILT_IN = (
    *("ROWNUM", "ROWID", "SYSDATE", "SYSTIMESTAMP", "DEFAULT", "_PARTITIONTIME", "_PARTITIONDATE", "_TABLE_SUFFIX"),
    *("CTID", "XMIN", "XMAX", "TABLEOID", "LEVEL", "USER", "CURRENT_USER", "SESSION_USER", "NEXTVAL", "CURRVAL"),
)
# In these, an item of the select list and WHERE never see an alias. Elsewhere they do, if no column has its name.
_WITHOUT_LATERAL_ALIASES = (
    *("postgres", "mysql", "tsql", "fabric", "oracle", "bigquery", "trino", "presto", "athena", "hive"),
    *("materialize", "risingwave", "doris", "starrocks"),
)
_WITHOUT_DOTTED_MEMBERS = ("postgres", "mysql", "tsql", "oracle", "snowflake", "sqlite")
_WITH_ROW_VALUES = ("", "postgres", "duckdb", "bigquery")  # where a table's alias can stand for its row
_TAKES_ROWS = re.compile(r"(?i)json|hstore|array_?agg|any_?value")
_WITH_METHODS = ("duckdb", "tsql", "fabric", "oracle")
_METHODS = re.compile(r"(?i:value|query|nodes|exist|ToString|GetAncestor|GetLevel|get(String|Clob)Val)|ST[A-Z][a-z]\w+")
_SLOW_PATTERN = re.compile(r"\)[*+{]|(?:[*+?{][^*+?{]*){5}")  # Python's matcher could take very long over these
VARIABLES = "It puts a table's values in a variable, and variables are not traced."
# These give one of their first argument's values, with its members.
_PICKERS = (exp.AnyValue, exp.First, exp.Last, exp.FirstValue, exp.LastValue, exp.Max, exp.Min, exp.IgnoreNulls)


@cache
def _use_by(function: str) -> Use:
    name = function.upper().replace("_", "")
    if name.startswith(_HASHES) and not (name.startswith("SHA") and name[3:4].isalpha()):
        return "hashed"
    return "indirect" if name in _COUNTS else "value"


def _dotted(node: exp.Expr) -> list[str]:
    """The parts of `a.b.c`, if it is nothing else."""
    parts = list(node.flatten()) if isinstance(node, exp.Dot) else [node]
    return [each.name for each in parts] if all(isinstance(each, exp.Identifier) for each in parts) else []


def _was_a_column(name: exp.Identifier) -> bool:
    """In `(a || b).lower()` sqlglot turns each column before the method into a bare name."""
    if name.arg_key == "alias" or (name.arg_key == "this" and isinstance(name.parent, exp.PropertyEQ)):
        return False
    node: exp.Expr = name
    while node.parent:
        if node.arg_key == "this" and isinstance(node.parent, exp.Dot) and isinstance(node.parent.expression, exp.Func):
            return True
        node = node.parent
    return False


class Expressions(ABC):
    def __init__(
        self, tables: Tables, find: Callable[[Name], Table], note: Callable[[str], None], dialect: Dialect | None = None
    ) -> None:
        self.tables, self.find, self.note = tables, find, note
        self.dialect = name_of_dialect(dialect) if dialect else ""
        self.reads: set[Table] = set()

    @abstractmethod
    def query(self, node: exp.Expr, outer: Scope | None) -> Relation: ...

    def note_unknown(self, relation: Relation) -> None:
        for name in sorted(table.name for table in relation.rest):
            self.note(f"The columns of {name} are not known, so * is not fully traced.")
        if relation.is_open:
            self.note("The members of a nested value or the columns of a function are not known, so * lacks them.")

    def _shape(self, value: Value) -> list[str]:
        """The names of its members in their order, or the empty name for a list."""
        names = {fold(name): name for _, name in sorted({each.into[0] for each in value if each.into})}
        for each in sorted(value, key=lambda it: (it.table.name, it.steps)):
            if not each.into and each.steps and each.use in ("copy", "picked"):
                names |= self.tables.shape(each.table, each.steps)
        return list(names.values())

    def is_list(self, value: Value) -> bool:
        return "" in self._shape(value)

    def members(self, value: Value) -> list[Column]:
        """As far as they are known."""
        return [(name, member(value, name)) for name in self._shape(value) if name]

    def paths(self, value: Value, depth: int = 8) -> list[Name]:
        """To all that is known to lie within it."""
        below = [(name, member(value, name) if name else element(value)) for name in self._shape(value) if depth]
        return [(name, *path) for name, part in below for path in self.paths(part, depth - 1) or [()]]

    def either(self, *values: Value) -> Value:
        """One of several values. Structs with the same members keep them apart, whether built or stored."""
        if any(each.into for value in values for each in value):
            shapes = {tuple(tuple(map(fold, path)) for path in self.paths(value)) for value in values if value}
            if len(shapes) == 1:
                return NOTHING.union(*values)
        return either(*values)

    def chosen_columns(self, node: exp.Columns, scope: Scope) -> list[Column]:
        """Those that DuckDB's COLUMNS(…) stands for."""
        choice = node.this
        self.note_unknown(row := self.star(choice if choice.is_star else exp.Star(), scope))
        if choice.is_star:
            return list(row.columns)
        if isinstance(choice, exp.Array) and all(each.is_string for each in choice.expressions):
            names = {fold(each.name) for each in choice.expressions}
            return [each for each in row.columns if fold(each[0]) in names]
        if choice.is_string and not _SLOW_PATTERN.search(choice.name):
            return [each for each in row.columns if re.search(choice.name, each[0])]
        self.note("This form of COLUMNS(…) is not traced.")
        return []

    def opened(self, value: Value) -> Relation:
        """A struct's members as columns."""
        members = self.members(value)
        return Relation(tuple(members), anything=value, is_open=not members and bool(used(value, "value")))

    @staticmethod
    def joined(relations: Sequence[Relation]) -> Relation:
        """What they have beyond their listed columns."""
        others = [each.anything for each in relations if each.anything is not None]
        hidden = [each.without for each in relations if each.rest]
        return Relation(
            rest=frozenset(table for each in relations for table in each.rest),
            anything=either(*others) if others else None,
            is_open=any(each.is_open for each in relations),
            without=frozenset.intersection(*hidden) if hidden else frozenset(),
        )

    def star(self, node: exp.Expr, scope: Scope) -> Relation:
        """`*`, `table.*` or `struct.*`."""
        if isinstance(node, exp.Dot):
            whole, node = self.opened(self.value(node.this, scope)), node.expression
        elif isinstance(node, exp.Column):
            parts = [part.name for part in node.parts[:-1]]
            found = next((it for each in scope.chain() if (it := each.source(parts[-1]))), None)
            if found and found.anything is not None and [fold(name) for name, _ in found.columns] == [fold(parts[-1])]:
                found = self.opened(found.anything) if self.members(found.anything) else found
            whole, node = found or self.opened(self.column(parts, scope)), node.this
        else:
            whole = replace(self.joined([each for _, each in scope.sources]), columns=tuple(scope.star))
        if not any(node.args.values()):
            return whole
        dropped = {fold(each.name) for each in argument(node, "except") if not each.text("table")}
        partly = {  # EXCLUDE (a.id) keeps b.id
            (fold(each.name), self.value(each, scope)) for each in argument(node, "except") if each.text("table")
        }
        values = {fold(each.alias): self.value(each.this, scope) for each in argument(node, "replace")}
        names = {fold(each.this.name): each.alias for each in argument(node, "rename")}
        kept = [(n, values.pop(fold(n), v)) for n, v in whole.columns if fold(n) not in dropped]
        for pattern in argument(node, "ilike"):
            like = fold(pattern.name).replace("%", "*").replace("_", "?")
            kept = [each for each in kept if fnmatchcase(fold(each[0]), like)]
        kept = [each for each in kept if (fold(each[0]), each[1]) not in partly]
        kept += [(each, whole.guessed(each)) for each in names if whole.named(each) is None]
        columns = tuple((names.get(fold(name), name), value) for name, value in (*kept, *values.items()))
        return replace(whole, columns=columns, without=whole.without.union(dropped, names))

    def value(self, root: exp.Expr, scope: Scope) -> Value:
        if (exact := self._exact(root, scope)) is not None:
            return exact
        found = set[Source]()
        stack: list[tuple[exp.Expr, Use]] = [(root, "value")]
        while stack:  # not by recursion, since a sum can have thousands of terms
            node, use = stack.pop()
            if node is not root and (exact := self._exact(node, scope)) is not None:
                found |= used(exact, use)
                continue
            if isinstance(node, exp.Func):
                use = stronger(use, _use_by(node.name if isinstance(node, exp.Anonymous) else node.key))
            stack += [(child, use) for child in node.iter_expressions()]
        return frozenset(found)

    def _exact(self, node: exp.Expr, scope: Scope) -> Value | None:
        """None for an ordinary function or operator, whose result comes from all its arguments."""
        if isinstance(node, exp.Column) and not isinstance(node.this, exp.Star):
            if not node.table and isinstance(call := node.parent, exp.Func) and self.dialect in _WITH_ROW_VALUES:
                row = scope.source(node.name)
                if row and _TAKES_ROWS.search(call.name if isinstance(call, exp.Anonymous) else call.key):
                    self.note_unknown(row)  # to_json(guests) may be given the table's whole row
            return self.column([part.name for part in node.parts], scope)
        if isinstance(node, exp.Literal | exp.DataType):
            return NOTHING
        if isinstance(node, exp.Identifier):
            is_parameter = any(fold(node.name) in each.parameters for each in scope.chain())
            return self.column([node.name], scope) if is_parameter or _was_a_column(node) else NOTHING
        if isinstance(node, exp.Dot) and (parts := _dotted(node)):
            return self.column(parts, scope)
        if node.key == "dynamicidentifier" or (isinstance(node, exp.Anonymous) and node.name.upper() == "IDENTIFIER"):
            if (spelled := next(node.iter_expressions())).is_string:
                return self.column([part.strip('"`') for part in spelled.name.split(".")], scope)
            self.note("A column that a variable names is not traced.")
            return NOTHING
        if isinstance(node, exp.PropertyEQ) and isinstance(node.this, exp.Parameter):  # MySQL's @last := mail
            if value := self.value(node.expression, scope):
                self.note(VARIABLES)
            return value
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func) and (parts := _dotted(node.this)):
            # In name.lower() it is a column, and in public.f(x) a schema.
            is_method = self.dialect == "duckdb" or _METHODS.fullmatch(node.expression.name)
            is_column = self.dialect in _WITH_METHODS and any(
                each.listed(parts[0]) is not None
                or each.source(parts[0])
                or (is_method and any(it.rest for _, it in each.sources))
                for each in scope.chain()
            )
            own = self.column(parts, scope) if is_column else NOTHING
            return used(own, _use_by(node.expression.name)) | used(self.value(node.expression, scope), "value")
        if isinstance(node, exp.Paren):
            return self.value(node.this, scope)
        if isinstance(node, exp.Query):
            return self._subquery(node, scope)
        if isinstance(node, exp.Star | exp.Column) or (isinstance(node, exp.Dot) and node.is_star):
            if isinstance(node.parent, exp.Count):
                return NOTHING
            self.note_unknown(row := self.star(node, scope))
            return struct_of(row.columns) | used(row.anything if row.is_open and row.anything else NOTHING, "value")
        if isinstance(node, exp.Columns):
            if scope.chosen is not None and not node.args.get("unpack"):
                return scope.chosen
            return used(Relation(tuple(self.chosen_columns(node, scope))).values, "value")
        if isinstance(node, exp.PositionalColumn | exp.Parameter) and node.name.isdigit():
            if any(each.rest for _, each in scope.sources):
                self.note(f"The column at position {node.name} is not known.")
            return Relation(tuple(scope.star[int(node.name) - 1 : int(node.name)])).values
        if isinstance(node, exp.Window | exp.Filter | exp.Order | exp.Limit | exp.HavingMax) and node.this:
            arranging = (self.value(each, scope) for each in node.iter_expressions() if each.arg_key != "this")
            return used(self.value(node.this, scope), "picked") | used(NOTHING.union(*arranging), "indirect")
        if isinstance(node, exp.Anonymous) and node.name.upper() == "VALUES" and node.expressions:  # MySQL
            return self.column(["excluded", node.expressions[0].name], scope)
        if isinstance(node, exp.Lambda | exp.Comprehension):
            return self._lambda(node, scope)
        return self._nested(node, scope)

    def _subquery(self, node: exp.Query, scope: Scope) -> Value:
        result = self.query(node, scope)
        if isinstance(node.parent, exp.Exists):
            return result.indirect
        self.note_unknown(result)
        if node.unnest().text("kind").upper() == "STRUCT" or len(result.columns) > 1:
            return used(struct_of(result.columns), "picked") | result.indirect
        return used(result.values, "picked") | result.indirect

    def _lambda(self, node: exp.Expr, scope: Scope) -> Value:
        """A lambda's parameters hold nothing but the other arguments of its function, which are traced anyway."""
        if isinstance(node, exp.Lambda):
            names, parts = [each.name for each in node.expressions], [node.this]
        else:
            names = [each.name for each in (node.expression, *argument(node, "position"))]
            parts = [node.this, *argument(node, "condition")]
        inner = Scope(scope.ctes, scope, parameters={fold(name): NOTHING for name in names})
        values = [
            *(self.value(it, inner) for it in parts),
            *(self.value(it, scope) for it in argument(node, "iterator")),
        ]
        return used(NOTHING.union(*values), "value")

    def _nested(self, node: exp.Expr, scope: Scope) -> Value | None:
        """What builds a struct or a list, takes one apart, or passes one on."""
        if isinstance(node, exp.Struct):
            return self._struct(node, scope)
        if isinstance(node, exp.Anonymous) and node.name.lower() in ("json_build_object", "jsonb_build_object"):
            keys, values = node.expressions[::2], node.expressions[1::2]
            pairs = ((key.name, self.value(each, scope)) for key, each in zip(keys, values, strict=False))
            return struct_of(pairs) if all(key.is_string and key.name for key in keys) else None
        if isinstance(node, exp.Dot | exp.StructExtract) and isinstance(node.expression, exp.Identifier | exp.Literal):
            is_position = node.expression.is_number
            whole = self.value(node.this, scope)
            return used(whole, "value") if is_position else member(whole, node.expression.name)
        if isinstance(node, exp.Bracket) and len(node.expressions) == 1:
            whole, key = self.value(node.this, scope), node.expressions[0]
            if key.is_string:
                return member(whole, key.name)
            if not isinstance(key, exp.Slice) and (key.is_number or self.is_list(whole)):
                return element(whole) | used(self.value(key, scope), "value")
            return used(whole | self.value(key, scope), "value")
        if isinstance(node, exp.JSONExtract | exp.JSONExtractScalar) and isinstance(node.expression, exp.JSONPath):
            value = self.value(node.this, scope)
            for step in node.expression.expressions[1:]:
                if isinstance(step, exp.JSONPathKey) and isinstance(step.this, str):
                    value = member(value, step.this)
                elif isinstance(step, exp.JSONPathSubscript) and isinstance(step.this, int):
                    value = element(value)
                else:
                    return None
            return None if node.expressions else used(value, "picked")
        if isinstance(node, exp.Array):
            items = self.either(*(self.value(each, scope) for each in node.expressions))
            return placed_in(ELEMENT, used(items, "picked"))
        if isinstance(node, exp.ArrayAgg):
            return placed_in(ELEMENT, used(self.value(node.this, scope), "picked"))
        if type(node) is exp.Explode and not node.expressions:
            return element(self.value(node.this, scope))
        if isinstance(node, exp.Coalesce | exp.ArrayConcat) or (
            isinstance(node, _PICKERS) and len(list(node.iter_expressions())) == 1
        ):
            return used(self.either(*(self.value(each, scope) for each in node.iter_expressions())), "picked")
        if isinstance(node, exp.Case | exp.If):
            parts = [node, *argument(node, "ifs")]
            results = (it for each in parts for key in ("true", "false", "default") for it in argument(each, key))
            conditions = (self.value(it, scope) for each in parts for it in argument(each, "this"))
            chosen = used(self.either(*(self.value(each, scope) for each in results)), "picked")
            return chosen.union(*(used(each, "value") for each in conditions))
        if isinstance(node, exp.Cast) and isinstance(node.this, exp.Struct) and node.to.is_type("struct"):
            members = self.members(self.value(node.this, scope))
            names = [each.name for each in node.to.expressions if isinstance(each, exp.ColumnDef)]
            if len(names) == len(members) and not node.this.find(exp.PropertyEQ):
                return struct_of(zip(names, (used(value, "picked") for _, value in members), strict=True))
        return None

    def _struct(self, node: exp.Struct, scope: Scope) -> Value | None:
        members = list[Column]()
        for at, each in enumerate(node.expressions):
            if each.is_star:
                self.note_unknown(row := self.star(each, scope))
                members += row.columns
            elif not isinstance(each, exp.PropertyEQ):
                members.append((each.output_name or f"_{at}", self.value(each.unalias(), scope)))
            elif isinstance(each.this, exp.Identifier | exp.Literal):
                members.append((each.this.name or f"_{at}", self.value(each.expression, scope)))
            else:
                return None
        return struct_of(members)

    def column(self, parts: list[str], scope: Scope) -> Value:
        """The parts may begin with a table's name, and go on into nested fields."""
        for each in scope.chain():
            if (value := each.parameters.get(fold(parts[0]))) is not None:
                return value
            for at, alias in enumerate(parts[:-1][:3]):
                if at and each.listed(parts[0]) is not None:
                    break  # a struct with a member that is named like a table
                if relation := each.source(alias):
                    if (value := relation.named(name := parts[at + 1])) is None:
                        value = self._unlisted(name, [(fold(alias), relation)], each)
                    return reduce(member, parts[at + 2 :], value)
        if parts[-1].upper() in ("NEXTVAL", "CURRVAL"):
            return NOTHING
        if parts[1:] and self.dialect in _WITHOUT_DOTTED_MEMBERS and scope.listed(parts[0]) is None:
            if sum(bool(each.rest) for _, each in scope.sources) != 1:
                self.note(f"No table is called {parts[-2]}, so its column {parts[-1]} is not traced.")
                return NOTHING
            self.note(f"No table is called {parts[-2]}, so {parts[0]} is taken for a column with members.")
        return reduce(member, parts[1:], self._bare(parts[0], scope))

    def _bare(self, name: str, scope: Scope) -> Value:
        chain = [each for each in scope.chain() if each.sources or each.aliases]
        for at, each in enumerate(chain):
            alias, value = each.aliases.get(fold(name)), each.listed(name)
            if alias is not None and self.dialect == "clickhouse":
                return either(alias, value or NOTHING)  # the alias wins, unless a setting says otherwise
            if value is not None:
                return value
            is_unknown = any(relation.rest for _, relation in each.sources)
            if alias is not None:
                if not is_unknown:
                    return alias
                if (value := self._alias_or_column(name, alias, each)) is not None:
                    return value
            if (row := each.source(name)) and self._is_row(name, row, each):
                self.note_unknown(row)
                return row.anything if row.anything is not None and len(row.columns) == 1 else struct_of(row.columns)
            further = next((it for outer in chain[at + 1 :] if (it := outer.listed(name)) is not None), None)
            is_open = any(it.is_open for _, it in each.sources)
            if is_unknown or is_open or (further is None and any(it.anything is not None for _, it in each.sources)):
                is_outside = not is_unknown and any(it.rest for outer in chain[at + 1 :] for _, it in outer.sources)
                further = self._bare(name, chain[at + 1]) if is_outside else further
                return either(self._unlisted(name, each.sources, each), further or NOTHING)
        nearest = chain[0] if chain else scope
        return self._unlisted(name, nearest.sources, nearest)

    def _is_row(self, name: str, relation: Relation, scope: Scope) -> bool:
        """Whether a table's name stands for its row. One of unknown columns may well have a column of its own name."""
        base = scope.bases.get(fold(name))
        is_aliased = not base or re.split(r"[./]", base.name)[-1] != fold(name)
        return not relation.rest or (is_aliased and self.dialect in _WITH_ROW_VALUES)

    def _alias_or_column(self, name: str, alias: Value, scope: Scope) -> Value | None:
        """For an alias that a table of unknown columns may have as a column too. None if it means the column."""
        if any(each.steps and fold(each.steps[0]) == fold(name) for each in alias):
            return None
        if scope.clause not in ("select", "where", "prewhere"):
            return None if scope.clause == "group" and self.dialect in ("tsql", "fabric", "trino", "presto") else alias
        if self.dialect in _WITHOUT_LATERAL_ALIASES or (self.dialect, scope.clause) == ("sqlite", "select"):
            return None
        if scope.clause != "select":
            return None if self.dialect in ("spark", "databricks") else alias
        names = ", ".join(sorted(table.name for _, each in scope.sources for table in each.rest))
        self.note(f"{name} is an alias, unless {names} has such a column. Both are recorded.")
        return either(alias, *(each.guessed(name) for _, each in scope.sources if each.rest))

    def _unlisted(self, name: str, sources: list[tuple[str, Relation]], scope: Scope) -> Value:
        """A column that no source is known to have."""
        unknown = [each for _, each in sources if each.rest and fold(name) not in each.without]
        is_built_in = name.upper() in _BUILT_IN
        if is_built_in and (len(unknown) != 1 or name.upper() not in ("LEVEL", "USER")):
            return NOTHING
        able = [each for _, each in sources if each.is_open or (each.anything is not None and not unknown)]
        if len(unknown) > 1:
            self.note(f"The column {name} could be in several tables.")
            return NOTHING
        for alias, each in sources if unknown and self.dialect in ("bigquery", "postgres") else ():
            is_unnamed = [fold(column) for column, _ in each.columns[:1]] == [alias]
            if each.anything and is_unnamed and any(it.use == "picked" for it in each.anything):
                self.note(f"{name} is taken for a table's column, but could be a member of {alias}.")
        if unknown or able:
            return either(*(each.guessed(name) for each in (*unknown, *able)))
        if len(sources) == 1 and (table := scope.bases.get(sources[0][0])):
            if table.path:  # in a scanned table it becomes a placeholder, with a warning
                self.note(f"{table.name} is not known to have a column {name}, so where that comes from is not known.")
            return frozenset([Source(table, (name,))])
        self.note(f"No table has a column {name}.")
        return NOTHING
