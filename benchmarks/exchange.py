"""Times `kglake export atlas` and `export collibra` at two sizes, with their memory. Give other sizes as arguments."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from _measuring import KGLAKE, call, verdict

SIZES = (2_000, 20_000)
FIELDS = 4
SYSTEMS = ("atlas", "collibra")


def statements(tables):
    """Each table has a tag. Every second one is derived from the one before, whose first field's tag it inherits."""
    yield "@prefix kgl: <urn:kglake:vocab:> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> ."
    for tag in range(20):
        yield f'<urn:kglake:tag:t{tag}> a skos:Concept ; skos:prefLabel "t{tag}" ; skos:inScheme kgl:Tags .'
    for number in range(tables):
        table, source = (f"urn:kglake:resource:lake/{each}.csv" for each in (number, number - 1))
        yield f'<{table}> a kgl:File, kgl:Table ; kgl:path "lake/{number}.csv" ; kgl:name "{number}.csv" .'
        yield f"<{table}> kgl:tag <urn:kglake:tag:t{number % 10}> ; kgl:rowCount {number} ."
        for at in range(1, FIELDS + 1):
            yield f"<{table}> kgl:hasField <{table}#f{at}> ."
            yield f'<{table}#f{at}> a kgl:Field ; kgl:name "f{at}" ; kgl:position {at} ; kgl:dataType "string" .'
        if number % 2:
            yield f"<{table}> kgl:derivedFrom <{source}> . <{table}#f1> kgl:derivedFrom <{source}#f1> ."
        else:
            yield f"<{table}#f1> kgl:tag <urn:kglake:tag:t{10 + number % 10}> ."


def build(home, tables):
    """In a process of its own, since a child's peak memory starts from its parent's."""
    from kglake.kernel.operation import Caller, Session
    from kglake.kernel.service import Service
    from kglake.settings import Settings
    from kglake.store.documents import Document, parse

    service = Service(Path(home), Settings())
    document = Document("catalog.ttl", "\n".join(statements(tables)).encode())
    # As a scan commits: without the shapes, which would take most of the benchmark's time.
    with Session.open(service, Caller("benchmark"), "user").edit() as edit:
        edit.claims.add(parse(document, service.settings, "turtle", "", None))
        edit.commit("Fill the catalog")
    service.close()


def measured(*command):
    """Its seconds, and its peak resident memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors.decode())
    return time.perf_counter() - start, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def main(small, large):
    seconds, extra = {}, {}
    for tables in (small, large):
        with tempfile.TemporaryDirectory() as folder:
            home, output = Path(folder, "home"), Path(folder, "export")
            call(sys.executable, __file__, "--build", home, tables)
            show = (*KGLAKE, "show", "lake/0.csv", "--home", home)
            call(*show)
            start_up, floor = measured(*show)
            print(f"{tables:,} tables of {FIELDS} fields; `kglake show` takes {start_up:.1f} s and {floor:.0f} MB")
            for system in SYSTEMS:
                took, peak = measured(*KGLAKE, "export", system, "--output", output, "--home", home)
                seconds[system, tables], extra[system] = took, peak - floor
                written = output.stat().st_size / 1e6
                print(f"  export {system}: {took:.1f} s, {peak - floor:.0f} MB more, {written:.1f} MB written")
    is_missed, most = False, 1.2 * large / small
    for system in SYSTEMS:
        ratio = seconds[system, large] / seconds[system, small]
        print(f"{system}: {ratio:.1f} times as long, target at most {most:g}: {verdict(ratio <= most)}")
        print(f"{system}: {extra[system]:.0f} MB of extra memory, target at most 300: {verdict(extra[system] <= 300)}")
        is_missed |= ratio > most or extra[system] > 300
    return is_missed


if __name__ == "__main__":
    if sys.argv[1:2] == ["--build"]:
        build(sys.argv[2], int(sys.argv[3]))
    else:
        sys.exit(main(*(map(int, sys.argv[1:]) if sys.argv[1:] else SIZES)))
