"""Times queries over HTTP against `kglake serve` and Oxigraph's own server, holding the same triples."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from _measuring import KGLAKE, ask, call, shared_data, start, timed, verdict

OXIGRAPH = Path(sys.executable).with_name("oxigraph")
QUERIES = {
    "ASK {}": "ASK {}",
    "one table's size": 'SELECT ?n { ?t kgl:path "lake/corgis/aids.csv" ; kgl:rowCount ?n }',
    "tables tagged health": 'SELECT ?path { ?t kgl:path ?path; kgl:tag/skos:prefLabel "health" }',
    "fields by type": "SELECT ?type (COUNT(*) AS ?n) { ?f kgl:dataType ?type } GROUP BY ?type",
    "names by pattern": 'SELECT ?f { ?f kgl:name ?name FILTER REGEX(?name, "year|date", "i") }',
    "every field of every table": (
        "SELECT ?path ?name ?type { ?t kgl:path ?path; kgl:hasField ?f . ?f kgl:name ?name; kgl:dataType ?type }"
    ),
    "tables that share tags": (
        "SELECT ?a ?b (COUNT(*) AS ?n) { ?a kgl:tag ?t . ?b kgl:tag ?t FILTER (?a != ?b) } "
        "GROUP BY ?a ?b ORDER BY DESC(?n) ?a ?b LIMIT 20"
    ),
    "all triples": "SELECT * { ?s ?p ?o }",
}


def main():
    lake, missed = shared_data() / "lake", False
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        home, peer, dump = (Path(scratch) / name for name in ("home", "peer", "dump.nt"))
        call(*KGLAKE, "ingest", lake / "tables", "--name", "lake", "--tags", lake / "tags.csv", "--home", home)
        ours = start(stack, [*KGLAKE, "serve", "--home", home, "--port", "{}"])[0], "/sparql"
        ours[0].request("GET", "/store?default", headers={"Accept": "application/n-triples"})
        dump.write_bytes(ours[0].getresponse().read())
        call(OXIGRAPH, "load", "--location", peer, "--file", dump)
        call(OXIGRAPH, "optimize", "--location", peer)
        theirs = start(stack, [OXIGRAPH, "serve", "--location", peer, "--bind", "127.0.0.1:{}"])[0], "/query"
        print(f"{len(dump.read_bytes().splitlines()):,} triples; median milliseconds, taking turns")
        print(f"{'query':28} {'Oxigraph':>9} {'kglake':>9}")
        for name, query in QUERIES.items():
            assert len(ask(*ours, query)) == len(ask(*theirs, query)), f"the answers to {name} differ"
            rounds = 7 if timed(ask, *theirs, query) > 0.2 else 51
            times = [(timed(ask, *theirs, query), timed(ask, *ours, query)) for _ in range(rounds)]
            base, own = (1000 * median(side) for side in zip(*times, strict=True))
            met = own <= 1.5 * base if base > 20 else own <= base + 5
            measure = f"{own / base:.2f} times, at most 1.5" if base > 20 else f"{own - base:+.1f} ms, at most 5"
            print(f"{name:28} {base:9.1f} {own:9.1f}  {measure}: {verdict(met)}")
            missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
