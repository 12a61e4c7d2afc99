"""LUBM, and the OWL 2 RL conformance suite by Schneider and Mainzer."""

import gzip
import io
import json

import pyoxigraph as ox

from tests.harness import run

# Those that owlrl passes and we do not, since their conclusions are trivia that we do not store.
TRIVIA = {
    "rdfbased-sem-class-nothing-term",
    "rdfbased-sem-class-thing-term",
    "rdfbased-sem-eqdis-eqclass-rflxv",
    "rdfbased-sem-eqdis-eqprop-rflxv",
    "rdfbased-sem-eqdis-sameas-rflxv",
    "rdfbased-xtr-reflection-selfsame",
}


def suite(shared_data, kind):
    folder = shared_data / "w3c/owl2rl"
    return folder, [test for test in json.loads((folder / "manifest.json").read_text()) if test["type"] == kind]


def entails(lake, conclusion):
    """What OWL takes for granted is stated once, in the ontology's graph, so the question spans both."""
    pattern = " ".join(f"{quad.triple} ." for quad in ox.parse(path=conclusion))
    output = io.BytesIO()
    both = "CONSTRUCT { ?s ?p ?o } { { ?s ?p ?o } UNION { GRAPH <urn:kglake:ontology> { ?s ?p ?o } } }"
    lake.query_to(output, both, format="ntriples")
    store = ox.Store()
    store.load(output.getvalue(), ox.RdfFormat.N_TRIPLES)
    return bool(store.query(f"ASK {{ {pattern} }}"))


def test_every_entailment_that_owlrl_finds_is_found_apart_from_trivia(lake, shared_data):
    folder, tests = suite(shared_data, "POSITIVE_ENTAILMENT")
    passed = set()
    for test in tests:
        lake.update("CLEAR ALL")
        warnings = lake.load(folder / test["premise"]).warnings
        assert not [warning for warning in warnings if "Inconsistency" in warning], test["id"]
        if entails(lake, folder / test["conclusion"]):
            passed.add(test["id"])
    by_owlrl = {test["id"] for test in tests if test["owlrl_7.6.2"]}
    assert (len(tests), len(by_owlrl), len(passed), by_owlrl - passed) == (209, 174, 170, TRIVIA)


def test_every_inconsistency_is_reported(lake, shared_data):
    folder, tests = suite(shared_data, "INCONSISTENCY")
    missed = []
    for test in tests:
        lake.update("CLEAR ALL")
        if not any("Inconsistency" in warning for warning in lake.load(folder / test["graph"]).warnings):
            missed.append(test["id"])
    assert (len(tests), missed) == (64, [])


def test_the_lubm_queries_return_the_reference_rows(home, lake, shared_data):
    lubm = shared_data / "lubm"
    run(home, "load", lubm / "univ-bench.ttl", lubm / "lubm1.nt.gz")
    queries = sorted(lubm.glob("queries/*.rq"))
    assert len(queries) == 14
    for query in queries:
        header, *rows = gzip.decompress((lubm / f"answers/{query.stem}.txt.gz").read_bytes()).decode().splitlines()
        found = [tuple(row[name] for name in header.split("\t")) for row in lake.query(query.read_text())]
        assert sorted(found) == sorted(tuple(row.split("\t")) for row in rows if row), query.name


def test_a_real_ontology_s_closure_equals_owlrl_s(lake, shared_data):
    assert lake.load(shared_data / "ontology-releases/domain/scholarlydata-conference-ontology.owl").inferred_added
    assert lake.check(full=True).problems == ()
