"""Serves many accounts that share a few sets of rights, beside the operator.

Without arguments it runs both trials at full size. `same TABLES` runs the first, and `sets TABLES ACCOUNTS` the second.
"""

import argparse
import http.client
import os
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import psutil
from _measuring import KGLAKE, start, verdict

from kglake import Lake

FEW, MANY, SETS, UPLOADS, RESTARTS = 5, 50, 10, 3, 3
MOST_GROWTH, MOST_TIMES, MOST_MEMORY = 1.3, 2, 3072
SEARCH = "/api/v1/search?text=t500"
PAGES = {
    "Home": "/",
    "A table": "/resource?ref=lake/d0/t50.csv",
    "A folder": "/tree?path=lake/d0",
    "Search": "/search?q=amount",
    "Search by REST": SEARCH,
    "SPARQL": "/sparql?query=ASK%7B%7D",
}


def fill(scratch, tables, accounts, sets, uploads):
    """Gives the home and each name's token. Tables lie in 20 or more folders, of which the last `sets` are restricted.

    Each set of accounts may read one of those, and no set all that another may. With one set, none may.
    """
    home, size = scratch / "home", min(100, tables // 20)
    for number in range(tables):
        (folder := scratch / f"files/d{number // size}").mkdir(parents=True, exist_ok=True)
        rows = "".join(f"{number + row},n{row},{row}.5,2025-01-0{row + 1},c{row},a,b\n" for row in range(3))
        (folder / f"t{number}.csv").write_text(f"id,name,amount,day,city,x{number % 50},y{number}\n{rows}")
    with Lake.open(home) as lake:
        lake.ingest(scratch / "files", name="lake")
        tokens = {"operator": lake.accounts.enable().operator.token}
        tokens |= {f"user{n}": lake.users.add(f"user{n}").token for n in range(accounts)}
        for number in range(sets):
            lake.directories.add(secret := f"secret{number}")
            lake.access.place(f"lake/d{tables // size - 1 - number}", secret)
            if sets > 1:
                lake.groups.add(f"set{number}", *(f"user{n}" for n in range(number, accounts, sets)))
                lake.access.grant(secret, f"set{number}", "r")
        for number in range(accounts if uploads else 0):
            files = ((f"own{n}.csv", f"id,amount,note{number}\n1,2.5,a\n2,3.5,b\n".encode()) for n in range(uploads))
            lake.files.upload(*files, directory=f"@user{number}")
    return home, tokens


class Served:
    def __init__(self, home, tokens, port, process):
        self.home, self.tokens, self.url = home, tokens, f"http://127.0.0.1:{port}"
        self._port, self._server = port, psutil.Process(process.pid)

    def get(self, name, path):
        """Gives the seconds that it took."""
        connection, began = http.client.HTTPConnection("127.0.0.1", self._port), time.perf_counter()
        connection.request("GET", path, headers={"Authorization": f"Bearer {self.tokens[name]}"})
        response = connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        connection.close()
        return time.perf_counter() - began

    def visit(self, name):
        """The search by REST comes first, since it waits for the index."""
        for path in dict.fromkeys((SEARCH, *PAGES.values())):
            self.get(name, path)

    def _processes(self):
        return [self._server, *self._server.children(recursive=True)]

    def memory(self):
        """The proportional set size of the server and its workers, in MiB."""
        return sum(each.memory_full_info().pss for each in self._processes()) / 2**20

    def cpu(self):
        return sum(sum(each.cpu_times()[:4]) for each in self._processes())

    def disk(self):
        """Of the whole home, in MiB. A file with several links counts once."""
        found = (os.lstat(Path(folder, name)) for folder, _, names in os.walk(self.home) for name in names)
        return sum({each.st_ino: each.st_blocks for each in found}.values()) * 512 / 2**20


@contextmanager
def serving(home, tokens):
    with ExitStack() as stack:
        connection, process = start(stack, [*KGLAKE, "serve", "--home", home, "--port", "{}"])
        served = Served(home, tokens, connection.port, process)
        served.get("operator", "/health")
        yield served


def first_searches(home, tokens):
    """Each on a server that has just started. Says whether the target was missed."""

    def first_search(name):
        with serving(home, tokens) as served:
            return served.get(name, SEARCH)

    rounds = [(first_search("operator"), first_search(f"user{n}")) for n in range(RESTARTS)]
    whole, own = map(median, zip(*rounds, strict=True))
    met = own <= MOST_TIMES * whole
    print(f"First search after a restart: operator {whole * 1000:.0f} ms, account {own * 1000:.0f} ms ({verdict(met)})")
    return not met


def same_rights(scratch, tables):
    home, tokens = fill(scratch, tables, MANY, 1, 0)
    with serving(home, tokens) as served:
        costs = {}
        for number in range(MANY):
            served.visit(f"user{number}")
            if number + 1 in (FEW, MANY):
                costs[number + 1] = served.memory(), served.disk(), served.cpu()
        served.visit("operator")
    missed = False
    for what, few, many in zip(("Memory, MiB", "Disk, MiB", "CPU, s"), costs[FEW], costs[MANY], strict=True):
        missed |= not (met := many <= MOST_GROWTH * few)
        print(f"{what}: {few:.1f} for {FEW} accounts, {many:.1f} for {MANY}; {many / few:.2f} times ({verdict(met)})")
    return first_searches(home, tokens) or missed


def sets_of_rights(scratch, tables, accounts):
    home, tokens = fill(scratch, tables, accounts, SETS, UPLOADS)
    names, missed = [f"user{n}" for n in range(accounts)], False
    with serving(home, tokens) as served, Lake.connect(served.url, token=tokens["operator"]) as operator:
        print(f"{tables:,} tables, {accounts} accounts in {SETS} sets: {served.memory():.0f} MiB before any view")
        peak = 0
        for label, group in {
            "The operator": ["operator"],
            "One of each set": names[:SETS],
            "The rest": names[SETS:],
        }.items():
            before = served.cpu()
            for number, name in enumerate(group):
                served.visit(name)
                peak = max(peak, served.memory()) if number < SETS else peak
            each = (served.cpu() - before) / len(group)
            print(
                f"{label}: {each:.2f} CPU s each, then {served.memory():.0f} MiB, and {served.disk():.0f} MiB of disk"
            )
        values = count()
        edits = {
            "": lambda: None,
            ", after an edit": lambda: operator.properties.set("lake/d0/t1.csv", {"n": next(values)}),
        }
        for when, edit in edits.items():
            for label, path in PAGES.items():
                rounds = []
                for name in names[:: max(1, accounts // 20) | 1][:21]:  # each time another account, and another set
                    served.get(name, path) if when else None  # so that one commit is news, as to the operator
                    served.get("operator", path)
                    edit()
                    rounds.append((served.get("operator", path), served.get(name, path)))
                whole, own = map(median, zip(*rounds, strict=True))
                missed |= not (met := own <= MOST_TIMES * whole)
                print(f"{label}{when}: operator {whole * 1000:.1f} ms, account {own * 1000:.1f} ms ({verdict(met)})")
        missed |= not (met := (peak := max(peak, served.memory())) <= MOST_MEMORY)
        print(f"Memory: {peak:.0f} MiB at the most ({verdict(met)})", flush=True)
    return first_searches(home, tokens) or missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", nargs="?", choices=["same", "sets"])
    parser.add_argument("sizes", nargs="*", type=int)
    asked, missed = parser.parse_args(), False
    for name, trial, sizes in (("same", same_rights, [2000]), ("sets", sets_of_rights, [20_000, 500])):
        if asked.trial in (None, name):
            with tempfile.TemporaryDirectory() as scratch:
                missed |= trial(Path(scratch), *asked.sizes, *sizes[len(asked.sizes) :])
    return missed


if __name__ == "__main__":
    sys.exit(main())
