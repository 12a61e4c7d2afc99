"""Times SPARQL over HTTP for accounts that see 1%, 50% and 99% of a million triples, beside the operator."""

import random
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median

import psutil
from _measuring import KGLAKE, ask, start, timed, verdict

from kglake import Lake

DIRECTORIES, FILES, FIELDS, USERS, ROUNDS = 1000, 9, 16, 100, 21
SHARES = {"1%": 10, "50%": 500, "99%": 990}
QUERIES = {
    "one table's fields": 'SELECT ?name { ?t kgl:path "d0/t0.csv"; kgl:hasField/kgl:name ?name }',
    "tables of a batch": "SELECT ?path { ?t prop:batch 3; kgl:path ?path }",
    "fields by type": "SELECT ?type (COUNT(*) AS ?n) { ?f kgl:dataType ?type } GROUP BY ?type",
}


def fill(home):
    """Gives each account's token. Every account may read d0, and only the admin d999."""
    rng = random.Random(0)
    with Lake.open(home) as lake:
        for number in range(DIRECTORIES):
            lake.directories.add(f"d{number}")
            tables = {}
            for table in range(FILES):
                header = ",".join(f"column_{rng.randrange(10**4)}_{n}" for n in range(FIELDS))
                row = ",".join(rng.choice(["1", "2.5", "text", "2024-01-31"]) for _ in range(FIELDS))
                tables[f"t{table}.csv"] = f"{header}\n{row}\n{row}\n".encode()
            batches = {name: {"batch": batch} for batch, name in enumerate(tables)}
            lake.files.upload(*tables.items(), directory=f"d{number}", file_metadata=batches)
        tokens = {"operator": lake.accounts.enable().operator.token}
        for name, seen in [*SHARES.items(), *((f"user{n}", 10) for n in range(USERS - len(SHARES)))]:
            tokens[name] = lake.users.add(name).token
            for number in [0, *rng.sample(range(1, DIRECTORIES - 1), seen - 1)]:
                lake.access.grant(f"d{number}", name, "r")
        tokens["admin"] = lake.tokens.add(user="admin").token
        triples = lake.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").rows[0][0]
        print(f"{triples:,} triples in the default graph, {DIRECTORIES:,} directories, {USERS} users")
    return tokens


def memory(server):
    """Of the server and of its workers, without what they share, in MB."""
    return [sum(each.memory_full_info().uss for each in part) / 2**20 for part in ([server], server.children())]


def measure(home, tokens):
    missed = False
    with ExitStack() as stack:
        connection, process = start(stack, [*KGLAKE, "serve", "--home", home, "--port", "{}"])
        server, url = psutil.Process(process.pid), f"http://127.0.0.1:{connection.port}"
        admin = stack.enter_context(Lake.connect(url, token=tokens["admin"]))

        def time_of(name, query):
            return timed(ask, connection, "/sparql", query, tokens[name])

        first = QUERIES["one table's fields"]
        for name in ["operator", "user0", *SHARES]:  # the first account's query also reads the log
            before, seconds = memory(server), time_of(name, first)
            time_of(name, QUERIES["fields by type"])
            grown = [f"{new - old:+.0f} MB" for old, new in zip(before, memory(server), strict=True)]
            print(f"First query of {name}: {seconds:.2f} s; server {grown[0]}, workers {grown[1]}")
        before = memory(server)[0]
        seconds = median(time_of(f"user{n}", first) for n in range(1, 41))
        print(
            f"40 more accounts at 1%: {seconds:.2f} s and {(memory(server)[0] - before) / 40:.1f} MB of the server each"
        )

        values = count(time.time_ns())
        commits = {
            "repeated": lambda: None,
            "after a hidden commit": lambda: admin.properties.set("d999/t0.csv", {"note": next(values)}),
            "after a visible commit": lambda: admin.properties.set("d0/t0.csv", {"note": next(values)}),
            "after an upload": lambda: admin.files.upload((f"{next(values)}.csv", b"a,b\n1,2\n"), directory="d0"),
        }
        for label, query in QUERIES.items():
            for when, commit in commits.items():
                times = {name: [] for name in ["operator", *SHARES]}
                for _ in range(ROUNDS):
                    for name, taken in times.items():
                        time_of(name, "ASK {}")  # so that only this commit is news to its worker
                        commit()
                        taken.append(time_of(name, query))
                whole, *others = (median(taken) for taken in times.values())
                missed |= not (met := max(others) <= 2 * whole)
                figures = ", ".join(f"{name} {each * 1000:.1f} ms" for name, each in zip(SHARES, others, strict=True))
                print(f"{label}, {when}: unrestricted {whole * 1000:.1f} ms; {figures} ({verdict(met)})")
        for rights in ("r", "none"):
            admin.access.grant("d999", "50%", rights)
            print(f"First query of 50% after a grant of {rights}: {time_of('50%', first):.2f} s")
    return missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure(home := Path(scratch, "home"), fill(home)))
