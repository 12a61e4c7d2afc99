"""Times queries over HTTP against `kglake serve` and Oxigraph's own server, holding the same triples."""

import http.client
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from _measuring import KGLAKE, call, shared_data, timed, verdict

from kglake.graph.vocabulary import PREFIXES

OXIGRAPH = Path(sys.executable).with_name("oxigraph")
PROLOGUE = "".join(f"PREFIX {name}: <{base}> " for name, base in PREFIXES.items())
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


def start(stack, command):
    """Starts a server on a free loopback port, which stands for {} in the command, and connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(word).replace("{}", str(port)) for word in command]
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.terminate)
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for _ in range(600):
        try:
            connection.connect()
            return connection
        except ConnectionError:
            time.sleep(0.05)
    sys.exit(f"{command[0]} did not start")


def ask(connection, path, query):
    headers = {"Content-Type": "application/sparql-query", "Accept": "application/sparql-results+json"}
    connection.request("POST", path, (PROLOGUE + query).encode(), headers)
    # Oxigraph's server writes in small pieces, and would otherwise wait 40 ms for a delayed acknowledgement.
    if hasattr(socket, "TCP_QUICKACK"):
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200, body
    return body


def main():
    lake, missed = shared_data() / "lake", False
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        home, peer, dump = (Path(scratch) / name for name in ("home", "peer", "dump.nt"))
        call(*KGLAKE, "ingest", lake / "tables", "--name", "lake", "--tags", lake / "tags.csv", "--home", home)
        ours = start(stack, [*KGLAKE, "serve", "--home", home, "--port", "{}"]), "/sparql"
        ours[0].request("GET", "/store?default", headers={"Accept": "application/n-triples"})
        dump.write_bytes(ours[0].getresponse().read())
        call(OXIGRAPH, "load", "--location", peer, "--file", dump)
        call(OXIGRAPH, "optimize", "--location", peer)
        theirs = start(stack, [OXIGRAPH, "serve", "--location", peer, "--bind", "127.0.0.1:{}"]), "/query"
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
