"""The ontology declares all that kglake uses, and its domains and ranges are true of what kglake writes."""

import re
import shutil
from pathlib import Path

import pytest

import kglake
from kglake import Lake, ShapeError
from kglake.store.builtin import ontology
from kglake.store.patch import Patch
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, datatype_of, literal
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, OWL, RDF, RDFS, XSD, shorten
from tests.harness import holds, insert, run, triples
from tests.pages.visitor import Visitor, text

ROOT = Path(__file__).parents[2]
USERS = ["kglake/**/*.py", "kglake/**/*.html", "shapes/*", "queries/*", "ontology/*", "examples/**/*.py", "README.md"]
PROPERTIES = {OWL.ObjectProperty, OWL.DatatypeProperty, RDF.Property}
ANYTHING = {OWL.Thing, RDFS.Resource, RDFS.Literal}


@pytest.fixture(scope="module")
def terms():
    store = Store()
    store.apply(Patch.of([], [(*quad[:3], DEFAULT_GRAPH) for quad in ontology()]))
    return store


def test_every_term_in_use_is_declared_with_a_kind_a_label_and_a_definition(terms):
    texts = (file.read_text(encoding="utf-8") for pattern in USERS for file in ROOT.glob(pattern))
    used = {KGL[name] for text in texts for name in re.findall(r"(?:KGL\.|\bkgl:|urn:kglake:vocab:)(\w+)", text)}
    for predicate in (RDF.type, RDFS.label, RDFS.comment):
        assert {term for term in used if not terms.has(term, predicate)} == set(), predicate


def test_every_property_has_one_domain_and_one_range_of_its_kind(terms):
    for kind in PROPERTIES:
        for each in terms.subjects(RDF.type, kind):
            domains, ranges = terms.objects(each, RDFS.domain), terms.objects(each, RDFS.range)
            assert (len(domains), len(ranges)) == (1, 1), f"{shorten(each)} needs an rdfs:domain and an rdfs:range"
            assert (ranges[0] in XSD or ranges[0] == RDFS.Literal) == (kind == OWL.DatatypeProperty), each


def test_the_ontology_has_the_release_s_version(terms):
    assert terms.objects(KGL[""], OWL.versionInfo) == [literal(kglake.__version__)]


def test_what_a_catalog_holds_is_in_its_properties_domains_and_ranges(home, lake, terms):
    shutil.copytree(Path(__file__).parent / "homes/format-2-features", home)
    found = triples(lake)
    classes = {}
    for s, p, o in found:
        classes.setdefault(s, set()).update([o] * (p == RDF.type))

    def fits(term, wanted):
        cells = reachable(terms.objects(wanted, OWL.unionOf), lambda cell: terms.objects(cell, RDF.rest))
        allowed = {wanted}.union(*(terms.objects(cell, RDF.first) for cell in cells))
        had = {datatype_of(Term(term)) or XSD.string} if term[0] == '"' else classes.get(term)
        return not had or bool(allowed & (had | ANYTHING))

    judged = [
        (end, p, it)
        for s, p, o in found
        for end, side in ((s, RDFS.domain), (o, RDFS.range))
        for it in terms.objects(p, side)
    ]
    assert len({p for _, p, _ in judged}) > 70
    assert [each for each in judged if not fits(each[0], each[2])] == []


def test_a_domain_does_not_make_anything_a_table_or_a_field(lake):
    insert(lake, ":a kgl:rowCount 3 ; kgl:derivedFrom :b . :link kgl:traceSource :a")
    assert lake.query("SELECT ?class ?thing { ?thing a ?class }").rows == (
        ("urn:kglake:vocab:TraceLink", "urn:x:link"),
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("INSERT { ?run kgl:runStatus 'done' }", "at most one of running"),
        ("INSERT { ?run prov:endedAtTime 'yesterday' }", "at most one xsd:dateTime"),
        ("DELETE { ?run kgl:pipeline ?pipeline }", "exactly one kgl:Pipeline"),
        ("DELETE { ?plan a kgl:Plan }", "a kgl:Plan"),
        ("INSERT { ?step kgl:output 'text' }", "the IRI of a field or a table"),
    ],
)
def test_raw_rdf_cannot_break_a_run_or_a_plan(lake, change, expected):
    with lake.run("job") as job:
        job.write("postgres://db/a.out", job.read("postgres://db/a.in", ["id"]))
    where = "?run a kgl:Run ; kgl:pipeline ?pipeline ; kgl:followed ?plan . ?step kgl:inPlan ?plan ; a kgl:Operation"
    assert holds(lake, where)
    with pytest.raises(ShapeError, match=expected):
        lake.update(f"{change} WHERE {{ {where} }}")


TYPO = "SELECT * { ?table kgl:hasFeild ?field }"
WARNING = "kgl:hasFeild is not in kglake's ontology. The nearest term is kgl:hasField."


def test_an_unknown_term_gets_a_warning_with_the_nearest_one(lake):
    def nearest(query):
        return [each.rpartition(" ")[2] for each in lake.query(query).warnings]

    assert lake.query(TYPO).warnings == lake.update("DELETE WHERE { ?a kgl:hasFeild ?b }").warnings == (WARNING,)
    assert nearest("ASK { ?a a kgl:table ; <urn:kglake:vocab:rowcount> 1 }") == ["kgl:Table.", "kgl:rowCount."]
    assert nearest("PREFIX k: <urn:kglake:vocab:> CONSTRUCT WHERE { ?a k:tags ?b ; k:tags ?c }") == ["kgl:tag."]
    assert nearest("ASK { ?a kgl:path 'kgl:none' ; kgl:hasField/kgl:name ?b.} # kgl:none") == []
    assert nearest("PREFIX kgl: <urn:x:> ASK { ?a kgl:own ?b }") == []


def test_the_warning_reaches_the_shell_the_page_the_protocol_and_a_remote_lake(server):
    for options in ([], ["--format", "csv"]):
        assert WARNING in run(server.home, "query", TYPO, *options).stderr
    assert WARNING in text(Visitor(server).get("/query", query=TYPO))
    assert server.query(TYPO).headers["Kglake-Warning"] == WARNING
    with Lake.connect(server.url) as lake:
        assert [each[:9] for each in lake.query("ASK { ?a kgl:größe <urn:kglake:vocab:a,b> }").warnings] == [
            "kgl:größe",
            "kgl:a,b i",
        ]
