"""Reads what DDL says of a table: its columns, with their types, comments and keys."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from kglake.features.lineage.sql.parser import argument, name_of_table
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Declared, Name, Table, Topic
from kglake.model.refs import fold

_KINDS = {
    "boolean": ("BOOLEAN", "BIT"),
    "date": ("DATE", "DATE32"),
    "time": ("TIME", "TIMETZ"),
    "array": ("ARRAY", "LIST"),
    "map": ("MAP", "HSTORE"),
    "object": ("STRUCT", "OBJECT"),
    "integer": ("SERIAL", "SMALLSERIAL", "BIGSERIAL", "YEAR"),
    "string": ("UUID", "ENUM", "TINYTEXT", "MEDIUMTEXT", "LONGTEXT", "BPCHAR"),
    "binary": ("BINARY", "VARBINARY", "BLOB", "TINYBLOB", "MEDIUMBLOB", "LONGBLOB", "IMAGE"),
}


def kind_of_type(data_type: exp.DataType) -> str | None:
    """In the words of a scan."""
    named = next((kind for kind, names in _KINDS.items() if getattr(data_type.this, "name", "") in names), None)
    families = {
        "integer": exp.DataType.INTEGER_TYPES,
        "number": exp.DataType.REAL_TYPES,
        "string": exp.DataType.TEXT_TYPES,
        "datetime": exp.DataType.TEMPORAL_TYPES,
    }
    return named or next((kind for kind, family in families.items() if data_type.this in family), None)


def table_named(node: exp.Expr | None) -> Name:
    node = node.this if isinstance(node, exp.Schema) else node
    return name_of_table(node) if isinstance(node, exp.Table) else ()


def listed(node: exp.Expr | None) -> list[str]:
    """The columns in the brackets after a table's name."""
    items = node.expressions if isinstance(node, exp.Schema | exp.Tuple) else []
    return [each.name for each in items if isinstance(each, exp.Identifier | exp.ColumnDef | exp.Column)]


def paths_in(data_type: exp.Expr | None) -> Iterator[Name]:
    """To all that a value of this type holds."""
    if isinstance(data_type, exp.DataType) and data_type.this == exp.DataType.Type.ARRAY:
        yield from (("", *path) for path in [*paths_in(next(iter(data_type.expressions), None))] or [()])
    elif isinstance(data_type, exp.DataType) and data_type.this == exp.DataType.Type.STRUCT:
        for each in data_type.expressions:
            yield from ((each.name, *path) for path in [*paths_in(each.args.get("kind"))] or [()])


def option(properties: Iterable[exp.Expr], kind: type[exp.Expr], *names: str) -> str | None:
    """The text of a clause of that kind, or of an option with one of those names."""
    for each in (inner for outer in properties for inner in outer.walk()):
        if isinstance(each, kind):
            return each.name
        if type(each) is exp.Property and each.name.lower() in names:
            return each.text("value")
    return None


def _key_columns(nodes: Iterable[exp.Expr]) -> list[str]:
    return [found.name for each in nodes if (found := each.find(exp.Identifier))]


class Definitions:
    """Gathers what one script declares. Of several statements about one thing, the last holds."""

    def __init__(
        self, tables: Tables, find: Callable[[Name], Table], declared: Declared, pipeline: str, dialect: Dialect
    ) -> None:
        self._tables, self._find, self._declared = tables, find, declared
        self._pipeline, self._dialect = pipeline, dialect

    def say(self, table: Table, column: str, topic: Topic, value: object) -> None:
        """An empty `column` stands for the table. None takes back what was said."""
        if not table.is_temporary:
            self._declared.facts[table].setdefault(fold(column), {})[topic] = self._pipeline, value

    def restart(self, table: Table) -> None:
        self._declared.facts.pop(table, None)
        self._tables.types.pop(table, None)
        self._tables.generated.pop(table, None)
        self.say(table, "", "made", True)

    def carry(self, old: Table, new: Table) -> None:
        """A table's declarations go to its new name."""
        for column, facts in list(self._declared.facts.get(old, {}).items()):
            self.carry_column(new, column, facts)

    def swap(self, one: Table, other: Table) -> None:
        facts, types = self._declared.facts, self._tables.types
        facts[one], facts[other], types[one], types[other] = facts[other], facts[one], types[other], types[one]

    def carry_column(self, table: Table, column: str, facts: dict[Topic, tuple[str, object]]) -> None:
        for topic, (_, value) in list(facts.items()):
            self.say(table, column, topic, value)
            if topic == "type" and isinstance(value, str):
                self._tables.types[table][fold(column)] = value

    def rename_column(self, table: Table, old: str, new: str) -> None:
        self.carry_column(table, new, self._declared.facts.get(table, {}).get(fold(old), {}))

    def type(self, table: Table, column: str, data_type: exp.Expr | None) -> None:
        if isinstance(data_type, exp.DataType) and column:
            self._tables.types[table][fold(column)] = spelled = data_type.sql(self._dialect)
            self.say(table, column, "type", spelled)
            self.say(table, column, "kind", kind_of_type(data_type))

    def column(self, table: Table, node: exp.ColumnDef) -> None:
        self.type(table, node.name, node.args.get("kind"))
        if node.find(
            exp.ComputedColumnConstraint, exp.GeneratedAsIdentityColumnConstraint, exp.AutoIncrementColumnConstraint
        ):
            self._tables.generated[table].add(fold(node.name))
        if comment := option(node.constraints, exp.CommentColumnConstraint, "description"):
            self.say(table, node.name, "comment", comment)
        for each in (constraint.args.get("kind") for constraint in node.constraints):
            if isinstance(each, exp.PrimaryKeyColumnConstraint):
                self.say(table, node.name, "key", True)
            elif isinstance(each, exp.Reference):
                self._refer(table, [node.name], each)
            elif isinstance(each, exp.ForeignKey):
                self._refer(table, [node.name], each.args.get("reference"))

    def constraint(self, table: Table, node: exp.Expr) -> None:
        for each in node.find_all(exp.PrimaryKey, exp.ForeignKey, exp.PrimaryKeyColumnConstraint):
            topic: Topic = "references" if isinstance(each, exp.ForeignKey) else "key"
            names = _key_columns(each.expressions)
            if not names and each.parent:  # T-SQL's PRIMARY KEY CLUSTERED (id)
                names = _key_columns(each.parent.find_all(exp.Ordered))
            if isinstance(each, exp.ForeignKey):
                self._refer(table, names, each.args.get("reference"))
            if topic == "key" and names and "made" not in self._declared.facts[table].get("", {}):
                self.drop_key(table, keep=names)  # a table has only one
            for name in names if topic == "key" else ():
                self.say(table, name, "key", True)
            if isinstance(each.parent, exp.Constraint):
                self._declared.constraints[table, fold(each.parent.name)] = topic, tuple(names)

    def drop_key(self, table: Table, keep: Sequence[str] = ()) -> None:
        for name, _ in self._tables.relation(table).columns:
            if fold(name) not in map(fold, keep):
                self.say(table, name, "key", None)

    def drop_constraint(self, table: Table, name: str) -> None:
        if found := self._declared.constraints.pop((table, fold(name)), None):
            for column in found[1]:
                self.say(table, column, found[0], None)
        elif "made" not in self._declared.facts[table].get("", {}):
            # Names of constraints are not stored. These are the ones that PostgreSQL gives.
            own = fold(table.name.rpartition(".")[2])
            if fold(name) == f"{own}_pkey":
                self.drop_key(table)
            for column, _ in self._tables.relation(table).columns:
                if fold(name) == f"{own}_{fold(column)}_fkey":
                    self.say(table, column, "references", None)

    def _refer(self, table: Table, columns: Sequence[str], reference: exp.Expr | None) -> None:
        """Without a list of columns, a foreign key leads to the other table's primary key."""
        if reference and (name := table_named(reference.this)):
            other, keys = self._find(name), listed(reference.this)
            for at, column in enumerate(columns):
                _, before = self._declared.facts.get(table, {}).get(fold(column), {}).get("references", ("", None))
                leads = (other, keys[at] if at < len(keys) else at)
                self.say(table, column, "references", (*(before if isinstance(before, tuple) else ()), leads))

    def table(self, table: Table, tree: exp.Expr) -> None:
        """All that a CREATE statement declares."""
        properties = argument(tree, "properties")
        partitions = [it.this for each in properties for it in each.find_all(exp.PartitionedByProperty)]
        for each in (item for it in (tree.this, *partitions) if isinstance(it, exp.Schema) for item in it.expressions):
            if isinstance(each, exp.ColumnDef):
                self.column(table, each)
            else:
                self.constraint(table, each)
        if comment := option(properties, exp.SchemaCommentProperty, "description", "comment"):
            self.say(table, "", "comment", comment)

    def casts(self, table: Table, query: exp.Expr) -> None:
        """A column that a query casts has that type."""
        for each in query.selects if isinstance(query, exp.Query) else ():
            if isinstance(cast := each.unalias(), exp.Cast) and self._tables.relation(table).named(each.output_name):
                self.type(table, each.output_name, cast.to)

    def comment(self, tree: exp.Comment) -> None:
        kind, text = tree.text("kind").upper(), tree.text("expression") or None
        if kind == "COLUMN" and isinstance(tree.this, exp.Column) and tree.this.table:
            *name, column = (part.name for part in tree.this.parts)
            self.say(self._find(tuple(name)), column, "comment", text)
        elif kind in ("TABLE", "VIEW") and (whole := table_named(tree.this)):
            self.say(self._find(whole), "", "comment", text)
