"""Tags fields as PII in two copies of a catalog, one of which has the example policies, at two sizes.

Give other sizes as arguments, such as `500 2000`.
"""

import random
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from _measuring import KGLAKE, ROOT, call, timed, verdict
from scale import apart, build, source

from kglake import Lake

# The first calls import pySHACL, as each command does.
TAGGED, WARMING, COMMANDS = 420, 20, 7
MOST_TIMES, MOST_GROWTH = 2, 1.5


def prepare(home, tables):
    """The catalog of `scale.py`, with a fifth of its folders in the export zone, and half with an owner."""
    build(home, tables)
    folders = range(tables // 100)
    with Lake.open(home) as lake:
        zones = {f"d{number}": "export" for number in folders[::5]}
        lake.layout.add("lake0/{zone}/{table}", aliases=zones)
        for number in folders[::2]:
            lake.owners.add(f"lake0/d{number}", f"team {number % 7}")
        certified = lake.query("SELECT (STR(?table) AS ?iri) { ?table a kgl:Table }").rows[::10]
        said = (f"<{row[0]}> kgl:tableStatus kgl:Certified ; dct:description 'Checked' ." for row in certified)
        lake.update(f"INSERT DATA {{ {' '.join(said)} }}")


def measure(folder, tables):
    """Gives pairs of seconds, without and with the policies, which take turns.

    They are of all calls, of those that bring a breach about, and of commands. Last come the seconds of a check.
    """
    homes, rng = [folder / "plain", folder / "policed"], random.Random(0)
    files = rng.sample(source("lake0", tables)[0].files, TAGGED + COMMANDS)
    fields = [f"lake0/{file.path}#{rng.choice(file.tables[0].fields).name}" for file in files]
    shutil.copytree(*homes)
    with Lake.open(homes[0]) as plain, Lake.open(homes[1]) as policed:
        policed.schemas.set("governance", ROOT / "examples/policies.yaml")
        breaching = []

        def tag(lake, field):
            """In CPU time, since the wait for the disk is the same for both and would hide the difference."""
            start = time.process_time()
            if any("does not conform" in each for each in lake.tags.add(field, "pii").warnings):
                breaching.append(field)
            return time.process_time() - start

        calls = {field: [tag(lake, field) for lake in (plain, policed)] for field in fields[:TAGGED]}
        listing = timed(policed.schemas.check)
    commands = [
        [timed(call, *KGLAKE, "tag", "add", field, "pii", "--home", home) for home in homes]
        for field in fields[TAGGED:]
    ]
    warm = fields[WARMING:TAGGED]
    return [calls[field] for field in warm], [calls[field] for field in warm if field in breaching], commands, listing


def compared(pairs, average):
    plain, policed = (average(side) for side in zip(*pairs, strict=True))
    return f"{1000 * plain:.1f} ms, and {1000 * policed:.1f} ms with the policies ({policed / plain:.2f} times)"


def main():
    means = []
    for tables in map(int, sys.argv[1:] or (2_000, 20_000)):
        with tempfile.TemporaryDirectory() as name:
            apart(prepare, Path(name) / "plain", tables)
            calls, breaching, commands, listing = apart(measure, Path(name), tables)
        means.append([mean(side) for side in zip(*calls, strict=True)])
        print(f"{tables:,} tables")
        print(f"  A tag, by the mean: {compared(calls, mean)}")
        print(f"  By the median: {compared(calls, median)}")
        print(f"  The {len(breaching)} that bring a breach about, by the mean: {compared(breaching, mean)}")
        print(f"  The command, by the median: {compared(commands, median)}")
        print(f"  Listing all breaches: {listing:.1f} s", flush=True)
    times, growth = means[-1][1] / means[-1][0], means[-1][1] / means[0][1]
    print(f"With the policies: {times:.2f} times as long: {verdict(times <= MOST_TIMES)}")
    print(f"On the largest catalog: {growth:.2f} times as long: {verdict(growth <= MOST_GROWTH)}")
    print(f"Without the policies that is {means[-1][0] / means[0][0]:.2f} times")
    sys.exit(times > MOST_TIMES or growth > MOST_GROWTH)


if __name__ == "__main__":
    main()
