"""Pages and search for the RDF that people load."""

import io

import pytest
import rdflib

from kglake import Lake
from kglake.features.search.entries import Reader
from tests.harness import delete, insert, run
from tests.pages.visitor import Visitor, text

PLANT = """:Pump a owl:Class ; rdfs:subClassOf :Machine ; rdfs:label "Pump"@en ; rdfs:comment "Moves <b>fluids</b>." .
    :flowRate rdfs:domain :Pump .
    :p1 rdfs:label "Cooling unit" ; :flowRate 12.5 ; :site [ :city "Lyon" ] ; :maker :acme ."""


def found(lake, words):
    return {(hit.iri, hit.kind) for hit in lake.search(words).hits}


@pytest.fixture(scope="module")
def plant(server):
    with Lake.connect(server.url, actor="ada") as lake:
        insert(lake, PLANT + ' GRAPH :g { :Valve a rdfs:Class . :v1 a :Valve ; skos:prefLabel "Inlet" }')
        yield lake


def test_a_resource_s_page_marks_what_is_inferred_and_opens_the_proof(server, plant):
    visitor = Visitor(server)
    page = visitor.get("/resource", ref="urn:x:p1")
    assert "<h1>Cooling unit</h1>" in page.text
    assert "rdf:type urn:x:Machine inferred Pump inferred" in text(page)
    assert "urn:x:flowRate 12.5 xsd:decimal stated" in text(page)
    proof = text(visitor.follow(page, "inferred"))
    assert "Inferred by" in proof
    assert "Stated by ada" in proof
    assert "Stated by ada" in text(visitor.follow(page, "stated"))


def test_what_the_catalog_does_not_describe_has_a_page_too(server, plant):
    visitor = Visitor(server)
    (site,) = (each.object for each in plant.triples("urn:x:p1") if each.predicate == "<urn:x:site>")
    assert "urn:x:city Lyon" in text(visitor.get("/resource", ref=site))
    assert "Inlet stated in urn:x:g" in text(visitor.get("/resource", ref="urn:x:v1"))
    assert "urn:x:maker Cooling unit" in text(visitor.get("/resource", ref="urn:x:acme"))
    assert "Rows under one set of fields" in text(visitor.get("/resource", ref="kgl:Table"))
    assert visitor.get("/resource", ref="urn:x:nothing").status_code == 404
    assert run(server.home, "triples", "urn:x:p1").stdout.count("inferred") == 2


def test_the_ontology_has_people_s_own_terms_as_a_page_and_as_rdf(server, plant):
    page = text(Visitor(server).get("/ontology"))
    assert "Your classes Pump Moves <b>fluids</b>." in page
    assert page.index("urn:x:Valve") < page.index("Your properties urn:x:flowRate") < page.index("kgl:Table")
    assert "Pump" not in text(Visitor(server).get("/ontology", find="valve"))
    for media_type in ("text/turtle", "application/ld+json"):
        response = server.http.get("/ontology", headers={"Accept": media_type})
        graph = rdflib.Graph().parse(data=response.text, format=media_type)
        classes = set(map(str, graph.subjects(rdflib.RDF.type, rdflib.OWL.Class)))
        assert classes > {"urn:x:Pump", "urn:kglake:vocab:Table"}


def test_search_follows_classes_properties_and_labelled_resources(lake):
    lake.search("")  # so that the index follows each change
    insert(lake, PLANT + ' GRAPH :g { :v1 skos:prefLabel "Inlet" }')
    assert found(lake, "fluids") == {("urn:x:Pump", "class")}
    assert found(lake, "flow rate") == {("urn:x:flowRate", "property")}
    assert found(lake, "cooling") | found(lake, "inlet") == {("urn:x:p1", "resource"), ("urn:x:v1", "resource")}
    lake.tags.add("urn:x:p1", "critical")
    assert found(lake, "tag:critical") == {("urn:x:p1", "resource")}
    delete(lake, ':p1 rdfs:label "Cooling unit"')
    lake.update("DROP GRAPH <urn:x:g>")
    assert found(lake, "kind:resource") == set()


def test_a_new_index_has_them_too(plant):
    assert {kind for _, kind in found(plant, "")} == {"class", "property", "resource"}
    assert found(plant, "valve") == {("urn:x:Valve", "class")}


def test_search_reads_nothing_of_loaded_resources_that_have_no_label(lake, monkeypatch):
    lake.search("")
    read, entries = [], Reader.entries
    monkeypatch.setattr(Reader, "entries", lambda self, unit: (read.append(unit), entries(self, unit))[1])
    lake.load(io.BytesIO("".join(f"<urn:x:{n}> a <urn:x:Reading> ; <urn:x:value> {n} ." for n in range(50)).encode()))
    insert(lake, ':7 rdfs:label "Seventh"')
    assert (found(lake, "seventh"), read) == ({("urn:x:7", "resource")}, ["<urn:x:7>"])


def test_search_and_the_ontology_follow_the_grants_on_a_graph(team):
    team.ann.update("INSERT DATA { GRAPH <urn:x:mine> { <urn:x:Zebra> a owl:Class } }")
    for rights, is_seen in (("none", False), ("r", True), ("none", False)):
        team.ann.access.grant("urn:x:mine", "bob", rights)
        assert bool(found(team.bob, "zebra")) == is_seen
        assert ("Zebra" in Visitor.of(team, "bob").get("/ontology").text) == is_seen
        assert Visitor.of(team, "bob").get("/resource", ref="urn:x:Zebra").is_success == is_seen
