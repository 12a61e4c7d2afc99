"""`kglake load` beside Oxigraph's bulk load, a group of equal resources beside plain triples, and the memory estimate.

Run `python benchmarks/load.py [plain|same|memory] [SIZE]`, or `limit [SHAPE...]` with places in `SHAPES`. It fails if a
target is missed.
"""

import shutil
import sys
import tempfile
from collections import deque
from itertools import islice
from pathlib import Path

from _measuring import KGLAKE, cost, verdict

from kglake.features.sparql.plain_data import NotPlainError, plain_quads
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document, parse_all
from kglake.store.draft import Draft
from kglake.store.load_memory import INFERRED_BYTES, LoadMemory
from kglake.store.store import Store
from kglake.store.vocabulary import DCT, OWL, RDF, RDFS, XSD

PEER = "import sys, pyoxigraph; pyoxigraph.Store(sys.argv[2]).bulk_load(path=sys.argv[1])"
# The bulk loader's memory grows until a load fills one of its pieces. With small ones, a short run shows the rest.
SMALL_PIECES = [
    sys.executable,
    "-c",
    "import kglake.store.store as s, kglake.cli as c; s._OTHER_BULK_BYTES = 1 << 21; c.main()",
]
CAP = 8 * 10**9
CAPPED = [
    sys.executable,
    "-c",
    f"import resource as r; r.setrlimit(r.RLIMIT_AS, ({CAP}, {CAP})); import kglake.cli as c; c.main()",
]


def e(name):
    return f"<http://example.org/{name}>"


def people(size):
    """Five triples about each."""
    for at in range(count := size // 5):
        person = e(f"person{at}")
        yield person, RDF.type, e(f"Kind{at % 20}")
        yield person, e("name"), f'"person number {at}"'
        yield person, e("knows"), e(f"person{at * 7 % count}")
        yield person, e("town"), e(f"town{at % 999}")
        yield person, e("code"), f'"{at % 5000}"'


def titled_people(size):
    """One triple with a property that kglake reads makes all of them take the usual way."""
    yield e("people"), DCT.title, '"People"'
    yield from people(size)


def classed(size):
    """Each subject has one triple, and gets two more by inference."""
    yield from [(e("A"), RDFS.subClassOf, e("B")), (e("B"), RDFS.subClassOf, e("C"))]
    yield from ((e(at), RDF.type, e("A")) for at in range(size // 3))


def equals(size):
    for at in range(size):
        yield from [(e(at), OWL.sameAs, e(0)), (e(at), e("name"), f'"name {at}"')]


SHAPES = {
    "Plain, five triples a subject": people,
    "Plain, one triple a subject": lambda size: ((e(at), e("p"), f'"{at}"^^{XSD.int}') for at in range(size)),
    "Read, five triples a subject": titled_people,
    "Read, one triple a subject": lambda size: ((e(at), DCT.title, f'"{at} \U0001f426"') for at in range(size)),
    "Read, blank nodes": lambda size: ((f"_:a{at}", DCT.relation, f"_:b{at}") for at in range(size)),
    "Read, with inferences": classed,
}


def loaded(folder, triples, program=KGLAKE):
    """The file, and the CPU seconds and peak MB of loading it into a new home."""
    place = Path(tempfile.mkdtemp(dir=folder))
    with (path := place / "data.nt").open("w") as file:
        file.writelines(f"{s} {p} {o} .\n" for s, p, o in triples)
    return path, *cost(*program, "load", path, "--home", place / "home")


def plain(folder, size=3_000_000):
    path, seconds, peak = loaded(folder, people(size))
    their_seconds, their_peak = cost(sys.executable, "-c", PEER, path, Path(folder, "peer"))
    times, more = seconds / their_seconds, peak / their_peak
    print(f"{size:,} triples. bulk_load: {their_seconds:.1f} s, {their_peak:,.0f} MB")
    print(f"kglake: {seconds:.1f} s, {times:.2f} times (target 2: {verdict(times <= 2)})")
    print(f"kglake: {peak:,.0f} MB, {more:.2f} times (target 1.5: {verdict(more <= 1.5)})")
    return times <= 2 and more <= 1.5


def same(folder, size=300):
    inferred = 2 * size * (size - 1) - (size - 1)
    seconds, base = loaded(folder, equals(size))[1], loaded(folder, people(inferred))[1]
    print(f"{size} equal resources: {seconds:.1f} s. {inferred:,} plain triples: {base:.1f} s")
    print(f"{seconds / base:.2f} times (target 3: {verdict(seconds <= 3 * base)})")
    return seconds <= 3 * base


def estimate(path):
    """In MB, with the inferences that `classed` has."""
    settings, document = Settings(), Document(path.name, path.read_bytes())
    memory = LoadMemory(settings)
    try:
        memory.take(len(document.content))
        plain_quads(Draft(Store()), [document], None, "", None, memory)
    except NotPlainError:
        quads = parse_all([document], settings, None, "", None, memory := LoadMemory(settings))
        memory.take(INFERRED_BYTES * 2 * len(quads) if quads[0][1] == RDFS.subClassOf else 0)
    return settings.load_memory_mb - memory.left / MEGABYTE


def memory(folder, size=100_000):
    """What the second half of a load adds, since the process itself takes the same at any size."""
    met = True
    for name, shape in SHAPES.items():
        (small, _, low), (large, _, high) = (loaded(folder, shape(each), SMALL_PIECES) for each in (size // 2, size))
        allowed = estimate(large) - estimate(small)
        print(f"{name}: {high - low:,.0f} MB more, of an estimated {allowed:,.0f}: {verdict(high - low <= allowed)}")
        met &= high - low <= allowed
    return met


def admitted(folder, shape):
    """99% of the size that the default limits admit, by samples of its last rows, which are the longest."""
    settings, path, size, rows = Settings(), Path(folder, "sample.nt"), 100_000, 30_000
    for _ in range(2):
        triples = shape(size)
        sample = [*islice(triples, 2), *deque(triples, rows)]
        path.write_text("".join(f"{s} {p} {o} .\n" for s, p, o in sample))
        share = max(estimate(path) / settings.load_memory_mb, path.stat().st_size / (settings.load_mb * MEGABYTE))
        size = int(0.99 * rows / share * (3 if shape is classed else 1))
    return size


def limit(folder, *places):
    """The largest loads that are admitted, with the address space capped. One that fails ends the run."""
    for name, shape in (list(SHAPES.items())[each] for each in places or (0, 2)):
        path, seconds, peak = loaded(folder, shape(size := admitted(folder, shape)), CAPPED)
        print(f"{name}: {size:,} triples in {path.stat().st_size / 1e6:,.0f} MB", end=" ")
        print(f"were loaded under a cap of {CAP / 1e9:.0f} GB, in {seconds:.0f} s and {peak:,.0f} MB", flush=True)
        shutil.rmtree(path.parent)
    return True


if __name__ == "__main__":
    parts = {"plain": plain, "same": same, "memory": memory, "limit": limit}
    with tempfile.TemporaryDirectory() as folder:
        results = [parts[name](folder, *map(int, sys.argv[2:])) for name in sys.argv[1:2] or parts]
    sys.exit(not all(results))
