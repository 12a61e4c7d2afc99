"""Generates scripts for DuckDB over source tables in which each column holds a mark of its own.

A type is TEXT, a list `[type]` or a struct `{name: type}`. A table or a query's result has the type of a struct.
"""

import json
import random

TEXT = "text"
NAMES = "abcde"  # so few that aliases, columns and members often share a name
SOURCES = {f"src{n}": dict.fromkeys(NAMES[n : n + 3], TEXT) for n in range(3)}


def mark(table, column):
    return f"<{table}.{column}>"


def parts(spelled, kind, indexes=True):
    """An expression and each that reaches into it, with their types."""
    yield spelled, kind
    if isinstance(kind, list) and indexes:
        yield from parts(f"{spelled}[1]", kind[0])
    elif isinstance(kind, dict):
        for name, inner in kind.items():
            yield from parts(f"{spelled}.{name}" if len(spelled) % 3 else f"{spelled}['{name}']", inner, indexes)


class Generator:
    """With `choices` off, no value is discarded and no table is filled later, so all that is traced must arrive."""

    def __init__(self, seed, choices=True):
        self.choices = choices
        self.rng, self.tables, self.count = random.Random(seed), dict(SOURCES), 0

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def kind(self, depth=2):
        draw = self.rng.random() if depth else 0
        return TEXT if draw < 0.55 else [self.kind(depth - 1)] if draw < 0.72 else self.row(depth - 1)

    def row(self, depth=2):
        return {name: self.kind(depth) for name in self.rng.sample(NAMES, self.rng.randint(1, 3))}

    def value(self, kind, scope, depth=2):
        rng, alike = self.rng, [spelled for spelled, each in scope if json.dumps(each) == json.dumps(kind)]

        def inner(of=kind):
            return self.value(of, scope, max(0, depth - 1))

        if alike and (not depth or rng.random() < 0.55):
            return rng.choice(alike)
        forms = [
            lambda: f"coalesce({inner()}, {inner()})",
            lambda: f"CASE WHEN random() < 2 THEN {inner()} ELSE {inner()} END",
            lambda: f"({{'p': {inner()}, 'q': {inner(TEXT)}}}).p",
            lambda: f"([{inner()}, {inner()}])[2]",
            lambda: f"(SELECT {self.value(kind, [*scope, ('z', TEXT)], 0)} FROM (SELECT a AS z FROM src0))",
        ]
        if depth and rng.random() < 0.3:
            return rng.choice(forms if self.choices else [forms[2], forms[4]])()
        if isinstance(kind, list):
            return f"list_concat({inner()}, {inner()})" if depth and rng.random() < 0.3 else f"[{inner(kind[0])}]"
        if isinstance(kind, dict):
            return "{" + ", ".join(f"'{name}': {inner(each)}" for name, each in kind.items()) + "}"
        if not (depth or self.choices):
            return f"CAST({rng.choice(scope)[0]} AS VARCHAR)"
        texts = [spelled for spelled, each in scope if each == TEXT]
        return rng.choice(
            [
                lambda: f"concat({inner()}, {inner()})",
                lambda: f"lower({inner()})",
                lambda: f"CAST({rng.choice(scope)[0]} AS VARCHAR)",
                lambda: f"list_transform([{inner()}], lambda v: v || {rng.choice(texts or ['v'])})[1]",
            ]
        )()

    def source(self, tables, depth):
        if depth and self.rng.random() < 0.3:
            query, row = self.query(tables, depth - 1)
            return f"({query})", row
        names = list(tables)
        name = self.rng.choice(names + names[-2:] * 2)
        return name, tables[name]

    def sources(self, tables, depth):
        """A FROM clause, and the row of each alias in it."""
        rng, clause, rows = self.rng, "", {}
        for _ in range(rng.choice([1, 1, 2, 3])):
            (spelled, row), alias = self.source(tables, depth), self.fresh("x")
            joined = f"{clause} {rng.choice(['JOIN', 'LEFT JOIN'])} {spelled} {alias} ON true"
            clause = rng.choice([joined, f"({joined})", f"(({joined}))"]) if clause else f"{spelled} {alias}"
            rows[alias] = row
        lists = [(f"{a}.{name}", it[0]) for a, row in rows.items() for name, it in row.items() if isinstance(it, list)]
        if lists and rng.random() < 0.6:
            (spelled, kind), alias, name = rng.choice(lists), self.fresh("u"), rng.choice(NAMES)
            clause, rows[alias] = f"{clause}, UNNEST({spelled}) {alias}({name})", {name: kind}
        return clause, rows

    def scope(self, rows):
        names = [name for row in rows.values() for name in row]
        return [
            part
            for alias, row in rows.items()
            for name, kind in row.items()
            for spelled in [name if names.count(name) == 1 and self.rng.random() < 0.5 else f"{alias}.{name}"]
            for part in parts(spelled, kind, self.choices)
        ]

    def select(self, tables, depth, row=None):
        rng, (clause, rows) = self.rng, self.sources(tables, depth)
        scope, draw = self.scope(rows), 1 if row else rng.random()
        structs = [(f"{a}.{name}", it) for a, each in rows.items() for name, it in each.items() if isinstance(it, dict)]
        if draw < 0.2:
            alias = rng.choice(list(rows))
            left_out = rng.choice(list(rows[alias])) if len(rows[alias]) > 1 and draw < 0.1 else None
            row = {name: kind for name, kind in rows[alias].items() if name != left_out}
            return f"SELECT {alias}.*{f' EXCLUDE ({left_out})' if left_out else ''} FROM {clause} LIMIT 4", row
        if draw < 0.35 and structs:
            spelled, row = rng.choice(structs)
            return f"SELECT unnest({spelled}) FROM {clause} LIMIT 4", row
        if draw < 0.45:
            row = {name: rng.choice(scope)[1] for name in rng.sample(NAMES, 2)}
            items = ", ".join(f"list({self.value(kind, scope)}) AS {name}" for name, kind in row.items())
            return f"SELECT {items} FROM (SELECT 1) one, {clause}", {name: [kind] for name, kind in row.items()}
        row = row or {name: rng.choice([kind, rng.choice(scope)[1]]) for name, kind in self.row().items()}
        items = []
        for name, kind in row.items():
            value = self.value(kind, scope)
            wrapped = [value] * 8 + [f"first_value({value}) OVER ()"] * self.choices + [f"unnest([{value}])"]
            items.append(f"{value if 'SELECT' in value else rng.choice(wrapped)} AS {name}")
        return f"SELECT {', '.join(items)} FROM {clause} LIMIT 4", row

    def query(self, tables, depth=2, row=None):
        draw = self.rng.random() if depth else 1
        if draw < 0.25:
            (inner, made), name = self.query(tables, depth - 1), self.rng.choice([self.fresh("w"), "w"])
            outer, row = self.select(tables | {name: made}, depth - 1, row)
            return f"WITH {name} AS ({inner}) {outer}", row
        left, row = self.select(tables, depth, row)
        if draw < 0.45:
            return f"({left}) UNION ALL ({self.select(tables, depth - 1, row)[0]})", row
        return left, row

    def statement(self):
        rng, tables = self.rng, self.tables
        made, draw = [name for name in tables if name not in SOURCES], rng.random()
        if draw < 0.55 or not made or (not self.choices and draw < 0.87):
            name = rng.choice(["tmp", self.fresh("t"), self.fresh("t")])
            query, tables[name] = self.query(tables)
            return f"CREATE {'OR REPLACE TEMP ' * (name == 'tmp')}TABLE {name} AS {query}"
        name = rng.choice(made)
        column = rng.choice(list(tables[name]))
        if draw < 0.75:
            return f"INSERT INTO {name} {self.query(tables, 1, tables[name])[0]}"
        if draw < 0.87:
            other = rng.choice(list(tables))
            value = self.value(tables[name][column], self.scope({name: tables[name], "o": tables[other]}))
            return f"UPDATE {name} SET {column} = {value} FROM {other} o"
        if draw < 0.93 and name != "tmp":
            tables[new := self.fresh("t")] = tables.pop(name)
            return f"ALTER TABLE {name} RENAME TO {new}"
        new = self.fresh("c")
        tables[name] = {new if each == column else each: kind for each, kind in tables[name].items()}
        return f"ALTER TABLE {name} RENAME COLUMN {column} TO {new}"

    def script(self, length):
        sources = [
            f"CREATE TABLE {table} ({', '.join(f'{name} TEXT' for name in row)}); "
            f"INSERT INTO {table} VALUES ({', '.join(repr(mark(table, name)) for name in row)})"
            for table, row in SOURCES.items()
        ]
        statements = [self.statement() for _ in range(length)]
        if not self.choices:
            statements = [each.replace(" LIMIT 4", "").replace("SELECT ", "SELECT DISTINCT ") for each in statements]
        return sources + statements
