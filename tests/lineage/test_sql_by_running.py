"""Runs generated SQL in DuckDB, and requires that each column where a source's mark arrives has it upstream."""

import io
import re

import duckdb

from tests.harness import seeded
from tests.lineage.marked_sql import SOURCES, Generator
from tests.lineage.upstream import upstream_of


def marks_in(name, value):
    """With the column or member that holds each."""
    yield from ((name, each) for each in re.findall(r"<(src\d\.\w)>", str(value)))
    for each in value if isinstance(value, list) else ():
        yield from marks_in(name, each)
    for key, each in value.items() if isinstance(value, dict) else ():
        yield from marks_in(f"{name}.{key}", each)


def compare(lake, seed, length=10, choices=True):
    """The pairs of field and source that running gives, those that tracing gives, and the problems."""
    generator, arrived = Generator(seed, choices), set()
    script = ";\n".join(generator.script(length))
    options = {"autoinstall_known_extensions": False, "enable_external_access": False, "threads": 1}
    with duckdb.connect(config=options) as database:
        database.execute(script)
        tables = [each for each in generator.tables if each not in ("tmp", *SOURCES)]
        for table in tables:
            rows = database.execute(f"SELECT * FROM {table}")
            for row in rows.fetchall():
                for (column, *_), value in zip(rows.description, row, strict=True):
                    arrived.update(marks_in(f"{table}.{column}", value))
    report = lake.imports.sql(io.BytesIO(script.encode()), dialect="duckdb", namespace=f"s{seed}")
    upstream = upstream_of(lake, f"s{seed}")
    # A member that is no field of its own is judged with the column that holds it.
    arrived = {(name, source) for name, source in arrived if name in upstream or name.count(".") == 1}
    filled = {name for name, _ in arrived}
    traced = {(name, each) for name in filled for each in upstream.get(name, ()) if each.startswith("src")}
    return arrived, traced, report.problems


@seeded(6)
def test_every_mark_that_arrives_is_traced(lake, seed):
    arrived, traced, problems = compare(lake, seed)
    assert arrived and not problems
    assert arrived <= traced


@seeded(4)
def test_nothing_else_is_traced_where_a_run_discards_nothing(lake, seed):
    arrived, traced, _ = compare(lake, seed, length=5, choices=False)
    assert arrived and arrived == traced
