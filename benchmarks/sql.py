"""Times `import sql` on 300 and 3,000 statements beside sqlglot's parse and qualify, in CPU time.

With `recall N`, it instead runs N generated scripts in DuckDB, and compares where marks arrive with the lineage.
`precision N` does so with scripts in which a run discards no value.
"""

import io
import random
import sys
import tempfile
import time
from statistics import median

import sqlglot
from _measuring import ROOT, verdict
from sqlglot.optimizer.qualify import qualify

from kglake import Lake

COLUMNS = ["id", "parent", "name", "town", "amount", "day"]


def script(count):
    """Each table joins two earlier ones, through a CTE."""
    rng = random.Random(0)
    statements = [f"CREATE TABLE t{n} ({', '.join(f'{each} TEXT' for each in COLUMNS)})" for n in range(10)]
    for n in range(10, count):
        one, other = rng.randrange(n), rng.randrange(n)
        statements.append(
            f"CREATE TABLE t{n} AS WITH recent AS (SELECT * FROM t{one} WHERE day > '2026-01-01') "
            "SELECT a.id, b.parent, lower(a.name) AS name, coalesce(a.town, b.town) AS town, "
            f"a.amount + b.amount AS amount, b.day FROM recent a JOIN t{other} b ON a.parent = b.id"
        )
    return ";\n".join(statements)


def cpu(action, *arguments):
    start = time.process_time()
    action(*arguments)
    return time.process_time() - start


def peer(text, count):
    schema = sqlglot.MappingSchema({f"t{n}": dict.fromkeys(COLUMNS, "text") for n in range(count)}, dialect="postgres")
    for tree in sqlglot.parse(text, read="postgres"):
        qualify(tree, schema=schema, dialect="postgres")


def ours(text):
    with tempfile.TemporaryDirectory() as home, Lake.open(home) as lake:
        lake.imports.sql(io.BytesIO(b"CREATE VIEW warm AS SELECT a FROM up"), namespace="warm")
        return cpu(lambda: lake.imports.sql(io.BytesIO(text.encode()), dialect="postgres"))


def speed():
    before, large, after = (
        [ours(script(300)) for _ in range(3)],
        ours(script(3000)),
        [ours(script(300)) for _ in range(2)],
    )
    small, parsed = median(before + after), cpu(peer, script(3000), 3000)
    print(f"300 statements: {small:.2f} s. 3,000: {large:.2f} s. sqlglot's parse and qualify: {parsed:.2f} s")
    print(f"3,000 to 300: {large / small:.1f} times, at most 11: {verdict(large <= 11 * small)}")
    print(f"3,000 to sqlglot: {large / parsed:.1f} times, at most 3: {verdict(large <= 3 * parsed)}")
    return large <= min(11 * small, 3 * parsed)


def recall(seeds, choices):
    sys.path.insert(0, str(ROOT))
    from tests.lineage.test_sql_by_running import compare

    arrived = traced = both = problems = 0
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as home, Lake.open(home) as lake:
            ran, found, noted = compare(lake, seed, 10 if choices else 5, choices)
        if ran - found or noted:
            print(f"Seed {seed}: missed {sorted(ran - found)}, with the problems {noted}")
        arrived, traced, both = arrived + len(ran), traced + len(found), both + len(ran & found)
        problems += len(noted)
    print(f"{arrived} marks arrived. Recall {both / arrived:.1%}, precision {both / traced:.1%}, {problems} problems")
    return both == arrived


if __name__ == "__main__":
    is_run = sys.argv[1:2] in (["recall"], ["precision"])
    sys.exit(not (recall(int(sys.argv[2]), sys.argv[1] == "recall") if is_run else speed()))
