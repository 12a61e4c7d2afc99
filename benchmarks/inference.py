"""Times loading LUBM(1), single commits and an axiom edit, beside recomputation by owlrl and by reasonable."""

import gzip
import sys
import tempfile
from pathlib import Path
from statistics import median

import owlrl
import rdflib
import reasonable
from _measuring import KGLAKE, call, shared_data, timed, verdict

from kglake import Lake

UB = "PREFIX ub: <http://swat.cse.lehigh.edu/onto/univ-bench.owl#> PREFIX d: <http://www.Department3.University0.edu/> "
DEPARTMENT = "<http://www.Department3.University0.edu>"
# A type, a property with an inverse, a transitive property, and one that a class definition rests on.
FACTS = {
    "type": "d:Newcomer a ub:FullProfessor",
    "membership": f"d:Newcomer ub:worksFor {DEPARTMENT}",
    "transitive": f"d:NewGroup ub:subOrganizationOf {DEPARTMENT}",
    "course": "d:Lecturer0 ub:takesCourse d:GraduateCourse1",
}
AXIOMS = [("Person", "Animal"), ("Athlete", "Person"), ("Organisation", "Agent"), ("City", "Settlement")]
ROUNDS = 15


def parse(*files):
    graph = rdflib.Graph()
    for file in files:
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        graph.parse(data=content, format="nt" if ".nt" in file.suffixes else "turtle")
    return graph


def by_owlrl(graph):
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)


def by_reasonable(*files):
    reasoner = reasonable.PyReasoner()
    reasoner.from_graph(parse(*files))
    reasoner.reason()


def change(lake, update):
    outcome = lake.update(update)
    assert outcome.commit and (outcome.inferred_added or outcome.inferred_removed), update


def single_facts(lakes):
    """For each lake, the median seconds to commit and to retract each fact. The lakes take turns."""
    times = [{(name, verb): [] for name in FACTS for verb in ("INSERT", "DELETE")} for _ in lakes]
    for _ in range(ROUNDS):
        for name, verb in times[0]:
            for lake, own in zip(lakes, times, strict=True):
                own[name, verb].append(timed(change, lake, f"{UB}{verb} DATA {{ {FACTS[name]} }}"))
    return [{key: median(each) for key, each in own.items()} for own in times]


def report(name, figure, met):
    print(f"{name}: {figure}: {verdict(met)}")
    return met


def main():
    data, results = shared_data(), []
    lubm = data / "lubm/univ-bench.ttl", data / "lubm/lubm1.nt.gz"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        load = median(timed(call, *KGLAKE, "load", *lubm, "--home", scratch / f"load{n}") for n in range(3))
        peer = timed(lambda: by_owlrl(parse(*lubm)))
        print(f"LUBM(1): rdflib and owlrl {peer:.1f} s; rdflib and reasonable {timed(by_reasonable, *lubm):.1f} s")
        results.append(
            report("kglake load", f"{load:.1f} s, {peer / load:.1f} times faster, at least 8", peer / load >= 8)
        )

        text = gzip.decompress(lubm[1].read_bytes())
        with Lake.open(scratch / "load0") as small, Lake.open(scratch / "load1") as large:
            for number in range(1, 10):  # nine more universities like the first
                (scratch / "more.nt").write_bytes(text.replace(b"University0.edu", b"Copy%d.edu" % number))
                large.load(scratch / "more.nt")
            once, tenfold = single_facts([small, large])
        for key, seconds in once.items():
            growth = tenfold[key] / seconds
            figure = (
                f"{seconds * 1000:.1f} ms, {peer / seconds:,.0f} times faster, at least 5,000; "
                f"on ten times the data {tenfold[key] * 1000:.1f} ms, {growth:.2f} times, at most 1.5"
            )
            results.append(report(f"{key[1].lower()} {key[0]}", figure, peer / seconds >= 5000 and growth <= 1.5))

        ontology = data / "ontology-releases/dbpedia-2023-04-20.ttl.gz"
        peer = timed(by_owlrl, parse(ontology))
        print(f"DBpedia ontology: owlrl {peer:.1f} s")
        with Lake.open(scratch / "dbpedia") as lake:
            lake.load(ontology)
            for narrow, broad in AXIOMS:
                for verb in ("DELETE", "INSERT"):
                    update = (
                        f"PREFIX : <http://dbpedia.org/ontology/> {verb} DATA {{ :{narrow} rdfs:subClassOf :{broad} }}"
                    )
                    seconds = timed(change, lake, update)
                    figure = f"{seconds:.2f} s, {peer / seconds:.0f} times faster, at least 40"
                    results.append(report(f"{verb.lower()} {narrow} under {broad}", figure, peer / seconds >= 40))
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
