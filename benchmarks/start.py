"""How long `kglake ls` and `kglake show` take from process start to exit, beside importing pyoxigraph and click."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from _measuring import KGLAKE, ROOT, timed, verdict

from kglake import Lake

ROUNDS, MOST = 15, 5
PEER = "import pyoxigraph, click"


def make_homes(folder):
    """The example shop without accounts, and with them. Gives each caller's environment, and a table."""
    for name in ("plain", "accounts"):
        with Lake.open(folder / name) as lake:
            lake.ingest(ROOT / "examples/shop", tags=ROOT / "examples/shop-tags.csv")
            table = next(each.path for each in lake.ls(recursive=True) if each.field_count)
    with Lake.open(folder / "accounts") as lake:
        admin = lake.accounts.enable().admin.token
    with Lake.open(folder / "accounts", token=admin) as lake:
        token = lake.users.add("ann").token
        lake.directories.add("closed")
        lake.access.place("shop/reports", "closed")
    callers = {
        "no accounts": {"KGLAKE_HOME": str(folder / "plain")},
        "the operator": {"KGLAKE_HOME": str(folder / "accounts")},
        "an account": {"KGLAKE_HOME": str(folder / "accounts"), "KGLAKE_TOKEN": token},
    }
    return callers, table


def measured(case):
    """Its seconds by the clock and of the processor. Other load on the machine changes the second far less."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return timed(case), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    with tempfile.TemporaryDirectory() as folder:
        callers, table = make_homes(Path(folder))
        start = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
        cases = {PEER: partial(start, [sys.executable, "-c", PEER])}
        for caller, variables in callers.items():
            for words in (["ls"], ["show", table]):
                cases[f"kglake {words[0]}, {caller}"] = partial(start, [*KGLAKE, *words], env=os.environ | variables)
        # The cases take turns, so that other load hits all alike. The first round compiles and fills caches.
        rounds = [{name: measured(case) for name, case in cases.items()} for _ in range(ROUNDS + 1)][1:]
    clock, cpu = ({name: statistics.median(each[name][at] for each in rounds) for name in cases} for at in (0, 1))
    peer = clock.pop(PEER)
    print(f"{PEER}: {peer * 1000:.0f} ms, the median of {ROUNDS}")
    for name, seconds in clock.items():
        ratio = f"{seconds / peer:.1f} times that (at most {MOST}: {verdict(seconds <= MOST * peer)})"
        print(f"{name}: {seconds * 1000:.0f} ms, {ratio}, and {cpu[name] / cpu[PEER]:.1f} times its CPU time")
    return int(max(clock.values()) > MOST * peer)


if __name__ == "__main__":
    main()
