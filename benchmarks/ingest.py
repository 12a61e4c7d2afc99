"""Times the whole `kglake ingest` of the real lake beside `frictionless.describe(stats=True)` of the same files."""

import contextlib
import sys
import tempfile
import warnings
from statistics import median

import frictionless
from _measuring import KGLAKE, call, shared_data, timed, verdict

ROUNDS = 3


def describe_all(files):
    warnings.simplefilter("ignore")
    for file in files:
        with contextlib.suppress(frictionless.FrictionlessException):
            frictionless.describe(str(file), stats=True)


def main():
    lake = shared_data() / "lake"
    files = sorted(lake.glob("tables/**/*.csv"))
    ours, again, peer = [], [], []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as home:
            command = [
                *KGLAKE,
                "ingest",
                lake / "tables",
                "--name",
                "lake",
                "--tags",
                lake / "tags.csv",
                "--home",
                home,
            ]
            ours.append(timed(call, *command))
            again.append(timed(call, *command))
        peer.append(timed(describe_all, files))
    ratio = median(ours) / median(peer)
    print(f"{len(files)} files, median of {ROUNDS} rounds")
    print(f"frictionless.describe(stats=True), imports not counted: {median(peer):.1f} s")
    print(f"kglake ingest, from process start to exit: {median(ours):.1f} s; a second scan: {median(again):.1f} s")
    print(f"ratio {ratio:.2f}, target at most 0.33: {verdict(ratio <= 1 / 3)}")
    return ratio > 1 / 3


if __name__ == "__main__":
    sys.exit(main())
