"""Holds a real server to its promises under kills, a full disk, many clients and generated requests."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import _fault_disk
import _fault_fuzzing
import _fault_kills
import _fault_load
from _measuring import verdict

CALLERS = ("nobody", "admin", "operator")
TRIALS = {
    "kills": lambda folder, given: _fault_kills.run(folder, given.kills, given.seed),
    "disk": lambda folder, given: _fault_disk.run(folder, given.seed),
    "load": lambda folder, given: _fault_load.run(folder, given.clients, max(given.seconds, 6), given.seed),
    "fuzzing": lambda folder, given: _fault_fuzzing.run(
        folder, given.examples, given.seed, given.caller or CALLERS, given.routes
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"any of {', '.join(TRIALS)} (default: all)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", default="/var/tmp", help="where the homes go: on a disk, and not in memory")
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=300, help="how long the clients go on")
    parser.add_argument("--examples", type=int, default=25, help="random requests for each route, beyond edge cases")
    parser.add_argument("--caller", action="append", choices=CALLERS, help="who sends them; nobody means no accounts")
    parser.add_argument("--routes", default="", metavar="REGEX", help="send them only to these routes")
    given = parser.parse_args()
    if unknown := set(given.trials) - set(TRIALS):
        parser.error(f"there is no trial {min(unknown)}")
    failed = False
    for name in given.trials or TRIALS:
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="kglake-faults-", dir=given.folder) as folder:
            faults = TRIALS[name](Path(folder), given)
        outcome = "skipped" if faults is None else verdict(not faults)
        print(*faults or (), f"{name}: {outcome}, in {time.monotonic() - start:.0f} s\n", sep="\n", flush=True)
        failed |= bool(faults)
    sys.exit(failed)


if __name__ == "__main__":
    main()
