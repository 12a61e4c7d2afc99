"""Times real changesets beside bare Oxigraph, on two sizes of mirror, and scores impact beside matching by name."""

import gzip
import io
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import pyoxigraph as ox
from _evolution import Score, follow
from _measuring import shared_data, timed, verdict

from kglake import Lake

MIRROR = "urn:kglake:source:dbpedia"
ROUNDS = 5
DESIGN = """
warehouse: culture
prefixes: {dbo: "http://dbpedia.org/ontology/", w: "urn:w:"}
sources: {dbpedia: external}
processes:
  people: [context: dbpedia, extract: dbo:Person, retrieve: {w:name: rdfs:label, w:born: dbo:birthDate}, load: w:Person]
  works: [context: dbpedia, extract: dbo:Work, retrieve: {w:name: rdfs:label, w:by: dbo:author}, load: w:Work]
  places: [context: dbpedia, extract: dbo:Place, retrieve: {w:name: rdfs:label, w:in: dbo:country}, load: w:Place]
requirements:
  people: SELECT (COUNT(*) AS ?n) { ?person a w:Person }
  credits: SELECT ?work ?name { ?work a w:Work ; w:by/w:name ?name }
  places: SELECT ?country (COUNT(*) AS ?n) { ?place a w:Place ; w:in ?country } GROUP BY ?country
"""


def lines(path):
    return [line for line in gzip.decompress(path.read_bytes()).decode().split("\n") if line.startswith("<")]


def mirror(files, copies):
    """DBpedia's ontology, all that the changesets remove, and copies of their triples under other subjects."""
    ontology = gzip.decompress((shared_data() / "ontology-releases/dbpedia-2019-08-29.ttl.gz").read_bytes())
    rows = {f"{quad} ." for quad in ox.parse(ontology, ox.RdfFormat.TURTLE)}
    rows.update(line for path in files if "removed" in path.name for line in lines(path))
    about = {line for path in files for line in lines(path) if line.startswith("<http://dbpedia.org/resource/")}
    return "\n".join(rows.union(line.replace("> ", f"_{copy}> ", 1) for line in about for copy in range(copies)))


def measure(copies):
    """Seconds for the seven changesets: with impact, with the warehouse's sync too, and bare."""
    folder = shared_data() / "changesets/2014"
    files = sorted(folder.rglob("*.nt.gz"), key=lambda path: (path.name[:6], "added" in path.name))
    blocks = [
        f"{'INSERT' if 'added' in it.name else 'DELETE'} DATA {{ GRAPH <{MIRROR}> {{ {' '.join(lines(it))} }} }}"
        for it in files
    ]
    updates = [" ; ".join(blocks[at : at + 2]) for at in range(0, len(blocks), 2)]
    seed, times = mirror(files, copies).encode(), {"impact": [], "sync": [], "bare": []}
    with tempfile.TemporaryDirectory() as scratch, Lake.open(Path(scratch, "home")) as lake:
        (bare := ox.Store(Path(scratch, "bare"))).bulk_load(seed, ox.RdfFormat.N_TRIPLES, to_graph=ox.NamedNode(MIRROR))
        lake.load(io.BytesIO(seed), graph=MIRROR, format="ntriples")
        lake.warehouses.define(io.BytesIO(DESIGN.encode()))
        start = lake.history(limit=1)[0].id
        for mode in ["impact", "sync"] * ROUNDS:
            lake.warehouses.sync("culture")
            apply = partial(lake.changesets.apply, folder, source="dbpedia", sync=mode == "sync", again=True)
            times[mode].append(timed(apply))
            times["bare"].append(sum(timed(bare.update, each) for each in updates))
            # Both go back to where they started.
            lake.changesets.diff(lake.history(limit=1)[0].id, start, source="dbpedia", output=(back := io.BytesIO()))
            lake.changesets.apply(io.BytesIO(back.getvalue()), source="dbpedia", again=True)
            for mark, change in ((b"D ", bare.remove), (b"A ", bare.add)):
                rows = b"\n".join(row[2:] for row in back.getvalue().split(b"\n") if row.startswith(mark))
                for quad in ox.parse(rows, ox.RdfFormat.N_QUADS):
                    change(ox.Quad(*quad.triple, ox.NamedNode(MIRROR)))
        return len(bare), {mode: median(each) for mode, each in times.items()}


def speed():
    (few, small), (many, large) = measure(2), measure(49)
    for triples, it in ((few, small), (many, large)):
        ratio = it["impact"] / it["bare"]
        print(
            f"{triples:,} triples: {it['impact']:.2f} s with impact, {it['sync']:.2f} s with sync, "
            f"bare {it['bare']:.2f} s; {ratio:.1f} times ({verdict(ratio <= 4)})"
        )
    growth = large["impact"] / small["impact"]
    print(f"{growth:.2f} times as long on {many / few:.1f} times the mirror ({verdict(growth <= 1.5)})")
    return growth <= 1.5 and all(it["impact"] <= 4 * it["bare"] for it in (small, large))


def accuracy(seeds=(1,), changesets=60):
    ours, theirs, unequal, emptied = Score(), Score(), 0, []
    for seed in seeds:
        with Lake.temporary() as lake:
            for is_equal, changed, predicted, by_name, told in follow(lake, seed, changesets, by_name=True):
                unequal += not is_equal
                emptied += told
                ours.add(changed, predicted)
                theirs.add(changed, by_name)
    print(f"{len(seeds) * changesets} changesets: the warehouse differed from a rebuilt one after {unequal}")
    for kind, changed in sorted(ours.changed.items()):
        said = (
            f"recall {it.both[kind] / changed:.0%}, precision {it.both[kind] / it.predicted[kind]:.0%}"
            for it in (ours, theirs)
        )
        print(f"{kind}, {changed} changed: " + "; by name: ".join(said))
    is_precise = ours.both["requirement"] >= 0.9 * ours.predicted["requirement"]
    print(f"Precision for requirements is at least 90% ({verdict(is_precise)})")
    told = sum(map(bool, emptied))
    print(f"Of {len(emptied)} emptied answers, {told} were called breaking and waited ({verdict(all(emptied))})")
    return not unequal and ours.both == ours.changed and is_precise and all(emptied)


if __name__ == "__main__":
    sys.exit(not all([speed(), accuracy()]))
