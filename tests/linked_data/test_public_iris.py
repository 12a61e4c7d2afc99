"""With `public_url`, others get IRIs under it, can fetch them, and can hand them back."""

import io
import os
from contextlib import closing

import pyoxigraph as ox
import pyshacl
import pytest
import rdflib

from kglake import InvalidInputError, Lake, LimitError, NotFoundError, ShapeError
from kglake.features.sparql.service_description import service_description
from kglake.kernel.operation import Caller, Session
from kglake.kernel.service import Service
from kglake.settings import Settings
from kglake.store.sparql.pool import Pool
from tests.harness import Folder, Server, Team, column, holds, insert, triples

URL, OTHER = "https://a.example.org", "https://b.example.org"
TABLE = f"{URL}/id/resource/lake/sales/2024.csv"
DCAT = rdflib.Namespace("http://www.w3.org/ns/dcat#")


def dump(lake, **options):
    output = io.BytesIO()
    lake.dump(output, **options)
    return output.getvalue()


def filled(home, folder, url):
    lake = Lake.open(home, settings={"public_url": url})
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/sales/2024.csv", "pii")
    lake.owners.add("lake/sales", "Ada")
    lake.load(io.BytesIO(b'<urn:kglake:resource:lake> <urn:x:note> [ <urn:x:text> "urn:kglake:resource:lake" ] .'))
    return lake


@pytest.fixture
def public(home, folder):
    with filled(home, folder, URL + "/") as lake:
        yield lake


def test_two_catalogs_of_the_same_paths_share_only_their_vocabulary(public, folder, tmp_path):
    with filled(tmp_path / "other", folder, OTHER) as other:
        ours, theirs = (list(ox.parse(dump(each), ox.RdfFormat.N_QUADS)) for each in (public, other))
        assert not {each.subject for each in ours} & {each.subject for each in theirs}
        assert {each.predicate for each in ours} == {each.predicate for each in theirs}
        assert ox.NamedNode(f"{TABLE}#email") in {each.subject for each in ours}
        public.load(io.BytesIO(dump(other)), graph="urn:x:theirs")
    assert holds(public, f"GRAPH :theirs {{ <{OTHER}/id/resource/lake/sales/2024.csv> a kgl:Table }}")
    assert TABLE.encode() not in dump(public, stored_iris=True)


@pytest.mark.parametrize("syntax", ["nquads", "jsonld", "rdfxml"])
def test_a_dump_loads_back_into_its_own_catalog_as_nothing_new(public, syntax):
    assert public.load(io.BytesIO(dump(public, format=syntax)), format=syntax).commit is None


def test_a_dump_moves_a_catalog_to_a_home_with_the_same_address(public, tmp_path):
    with Lake.open(tmp_path / "new", settings={"public_url": URL}) as new:
        new.load(io.BytesIO(dump(public)))
        assert triples(new) == triples(public)


def test_a_public_iri_names_its_resource_wherever_a_name_goes(public):
    assert public.show(f"{TABLE}#email").ref == public.show(f"<{TABLE}#email>").ref == "lake/sales/2024.csv#email"
    public.tags.add(f"{TABLE}#email", f"{URL}/id/tag/pii")
    public.owners.add(TABLE, f"{URL}/id/agent/Ada")
    assert (public.show(f"{TABLE}#email").tags, public.show(TABLE).owners) == (("pii",), ("Ada",))
    assert public.search(f'tag:"{URL}/id/tag/pii" kind:field').total == 1
    assert column(public, f"SELECT ?name {{ <{TABLE}> kgl:name ?name }}") == ["2024.csv"]
    assert public.query(f"PREFIX a: <{URL}/id/> ASK {{ ?x kgl:tag a:tag\\/pii }}")
    insert(public, f'<{TABLE}> dct:title "Sales"')
    assert public.show("lake/sales/2024.csv").title == "Sales"
    with pytest.raises(NotFoundError):
        public.show(TABLE.replace(URL, OTHER))


def test_a_rule_can_name_a_public_iri(public):
    public.rules.set(
        "r", io.BytesIO(f"CONSTRUCT {{ ?x a <urn:x:Shy> }} WHERE {{ ?x kgl:tag <{URL}/id/tag/pii> }}".encode())
    )
    assert holds(public, "?x a :Shy")


def test_a_catalog_with_other_paths_merges_into_the_default_graph(public, folder, tmp_path):
    with Lake.open(tmp_path / "other", settings={"public_url": OTHER}) as other:
        other.ingest(folder.path, name="theirs")
        other.tags.add("theirs/sales/2023.csv", "pii")
        public.load(io.BytesIO(dump(other)))
    assert public.show("theirs/sales/2023.csv").iri == f"{OTHER}/id/resource/theirs/sales/2023.csv"
    assert {hit.ref for hit in public.search("tag:pii").hits} == {"lake/sales/2024.csv", "theirs/sales/2023.csv"}


def test_equal_paths_are_refused_with_two_ways_out_that_both_work(public, folder, tmp_path):
    with filled(tmp_path / "other", folder, OTHER) as other:
        other.load(io.BytesIO(b"<urn:x:a> <urn:x:p> 1 ."), graph="urn:x:notes")
        theirs = dump(other)
    with pytest.raises(ShapeError, match=r"named graph with --graph IRI.*kglake rename"):
        public.load(io.BytesIO(theirs))
    public.load(io.BytesIO(theirs), graph=OTHER)
    public.rename("lake", "ours")
    public.load(io.BytesIO(theirs))
    assert public.show("lake/sales/2024.csv").iri == TABLE.replace(URL, OTHER)
    assert public.show(TABLE).ref == "ours/sales/2024.csv"
    assert public.ingest(folder.path, name="ours").commit is None


def test_a_dump_without_a_file_name_may_have_its_first_quad_anywhere(lake):
    lines = [f'<urn:x:a> <urn:x:p> "say \\"{n}\\""@en .' for n in range(500)]
    lake.load(io.BytesIO("\n".join([*lines, "<urn:x:a> <urn:x:p> <urn:x:b> <urn:x:g> ."]).encode()))
    assert holds(lake, "GRAPH :g { :a :p :b }")


def test_a_query_can_name_public_iris_relative_to_a_base(public):
    for base, table in (
        (f"{URL}/", "id/resource/lake/sales/2024.csv"),
        (f"{URL}/id/", "resource/lake/sales/2024.csv"),
        (f"{URL}/id/resource/", "lake/sales/2024.csv"),
        (f"{URL}/id/tag/pii", "../resource/lake/sales/2024.csv"),
        (TABLE, ""),
    ):
        pattern = f"<{table}> kgl:hasField t:email ; kgl:rowCount ?n FILTER(?n<9&&?n>0)"
        assert public.query(f"BASE <{base}> PREFIX t: <{table}#> ASK {{ {pattern} }}"), base


def test_a_changeset_can_name_public_iris(public, tmp_path):
    feed, title = Folder(tmp_path / "feed"), f'<{TABLE}> <http://purl.org/dc/terms/title> "Sales" .\n'
    public.changesets.apply(feed.write("1.added.nt", title))
    assert public.show("lake/sales/2024.csv").title == "Sales"
    tag = f"<{TABLE}> <urn:kglake:vocab:tag> <{URL}/id/tag/pii> .\n"
    public.changesets.apply(feed.write("2.rdfp", f"TX .\nD {tag}TC .\n"))
    public.changesets.apply(feed.write("3.removed.nt", title))
    assert (public.show(TABLE).title, public.show(TABLE).tags) == (None, ())
    assert URL.encode() not in dump(public, stored_iris=True)


def test_a_graph_can_be_named_by_its_public_iri(public):
    graph = f"{URL}/id/graph/g"
    insert(public, f"GRAPH <{graph}> {{ :a a :A . :A rdfs:subClassOf :B }}")
    public.reasoning.enable(graph)
    assert holds(public, f"GRAPH <{graph}> {{ :a a :B }}")
    assert len(list(public.explain("urn:x:a", "a", "urn:x:B", graph=graph).walk())) == 3
    shapes = b"""@prefix sh: <http://www.w3.org/ns/shacl#> .
        <urn:x:S> sh:targetClass <urn:x:A> ; sh:property [ sh:path <urn:x:p> ; sh:minCount 1 ] ."""
    assert not public.validate(io.BytesIO(shapes), graph=graph).conforms


def test_graphs_that_take_too_long_to_count_are_still_listed(lake, home, monkeypatch):
    def too_slow(*_):
        raise LimitError("The query was stopped.")

    insert(lake, "GRAPH :g { :a :p :b }")
    lake.close()
    monkeypatch.setattr(Pool, "call", too_slow)
    with closing(Service(home, Settings())) as service:
        described = service_description(Session.open(service, Caller("ada"), "user"), URL, "text/turtle").decode()
    assert ("<urn:x:g>" in described, "void:triples" in described, "too large" in described) == (True, False, True)


def test_an_address_that_can_start_no_iri_is_refused(home):
    with (
        pytest.raises(InvalidInputError, match="public_url must be"),
        Lake.open(home, settings={"public_url": "a.org"}) as lake,
    ):
        lake.ls()


def test_a_dcat_export_keeps_concepts_iris_and_imports_back_as_nothing_new(public, tmp_path):
    insert(public, '<https://w3id.org/x#Money> a skos:Concept ; skos:prefLabel "Money"@en, "Geld"@de')
    public.tags.add(TABLE, "Money")
    public.exports.dcat(path := tmp_path / "catalog.ttl")
    graph = rdflib.Graph().parse(path)
    themes = {
        str(it): sorted(map(str, graph[it : rdflib.SKOS.prefLabel])) for it in graph[rdflib.URIRef(TABLE) : DCAT.theme]
    }
    assert themes == {"https://w3id.org/x#Money": ["Geld", "Money"], f"{URL}/id/tag/pii": ["pii"]}
    assert not [term for triple in graph for term in triple if term.startswith("urn:kglake:")]
    assert public.imports.dcat(path).commit is None


def test_a_dump_of_valid_dcat_ap_is_valid(lake, shared_data):
    document = b"""@prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
        <urn:x:file> a dcat:Distribution ; dcat:accessURL <urn:x:url> ; dcat:byteSize "5120"^^xsd:nonNegativeInteger ;
          dcat:spatialResolutionInMeters "30.0"^^xsd:decimal ; dcat:temporalResolution "PT60M"^^xsd:duration .
        <urn:x:url> a <http://www.w3.org/2000/01/rdf-schema#Resource> ."""
    shapes = rdflib.Graph().parse(shared_data / "dcat/shapes/dcat-ap-3.0.0/dcat-ap-SHACL.ttl")
    lake.load(io.BytesIO(document))
    for data in (document, dump(lake, format="turtle")):
        conforms, _, report = pyshacl.validate(rdflib.Graph().parse(data=data, format="turtle"), shacl_graph=shapes)
        assert conforms, report
    insert(lake, ":bad dcat:byteSize -1")
    assert b'"-1"^^<http://www.w3.org/2001/XMLSchema#integer>' in dump(lake)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The default tenant, in which Ann sees one of two sources, and a second tenant."""
    files = Folder(tmp_path_factory.mktemp("public") / "files")
    files.write("sales/2024.csv", "id,email\n1,a@example.org\n")
    files.write("größe 100%;#.csv", "a,b\n1,2\n")
    environment = os.environ | {"KGLAKE_PUBLIC_URL": URL}
    with Server(files.path.parent / "home", env=environment) as server, Lake.open(server.home) as local:
        token = local.accounts.enable().operator.token
        ours = Team(server, token, "default", token).add("ann")
        theirs = Team(server, token, "acme", local.tenants.add("acme").token)
        for lake, name in ((ours.admin, "lake"), (ours.admin, "secret"), (theirs.admin, "lake")):
            lake.ingest(files.path, name=name)
        ours.admin.directories.add("closed")
        ours.admin.access.place("secret", "closed")
        yield ours, theirs


def fetch(team, name, iri, accept):
    return team.http(name, "GET", iri.removeprefix(URL).partition("#")[0], {"Accept": accept})


@pytest.mark.parametrize("accept", ["text/turtle", "application/ld+json", "application/rdf+xml", "*/*"])
def test_a_table_is_fetched_with_its_fields_in_the_syntax_that_is_asked_for(served, accept):
    response = fetch(served[0], "ann", TABLE, accept)
    media_type = response.headers["Content-Type"].partition(";")[0]
    assert (media_type, response.headers["Vary"]) == (accept.replace("*/*", "text/turtle"), "Accept")
    graph = rdflib.Graph().parse(data=response.text, format=media_type)
    assert str(graph.value(rdflib.URIRef(f"{TABLE}#email"), rdflib.URIRef("urn:kglake:vocab:name"))) == "email"


def test_every_subject_of_a_dump_can_be_fetched(served):
    for team, name in zip(served, ("ann", "admin"), strict=True):
        subjects = {each.subject.value for each in ox.parse(dump(team[name]), ox.RdfFormat.N_QUADS)}
        assert any("gr%C3%B6" in each for each in subjects)
        for each in subjects:
            assert f"<{each}> " in fetch(team, name, each, "application/n-triples").text


def test_a_browser_gets_the_page_and_what_is_hidden_is_absent(served):
    ours, theirs = served
    response = fetch(ours, "ann", TABLE, "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8")
    assert (response.status_code, response.headers["Location"]) == (
        303,
        "/resource?ref=urn:kglake:resource:lake/sales/2024.csv",
    )
    hidden, absent = (fetch(ours, "ann", TABLE.replace("/lake/", f"/{it}/"), "text/turtle") for it in ("secret", "no"))
    assert (hidden.status_code, hidden.text) == (404, absent.text)
    assert ours.server.http.get(TABLE.removeprefix(URL)).status_code == 401
    assert fetch(ours, "ann", TABLE, "image/png").status_code == 406
    assert fetch(theirs, "admin", TABLE, "text/turtle").status_code == 404
    assert theirs.admin.show(TABLE.replace("/id/", "/id/@acme/")).name == "2024.csv"


def test_the_service_description_counts_what_the_asker_sees(served):
    ours, _ = served
    for graph in ("plain", "reasoned"):
        ours.admin.load(
            io.BytesIO(b"<urn:x:a> <urn:x:p> <urn:x:b> ."),
            graph=f"urn:x:{graph}",
        )
    ours.admin.reasoning.enable("urn:x:reasoned")
    ours.admin.access.grant("urn:x:plain", "ann", "r")
    prefixes = "PREFIX sd: <http://www.w3.org/ns/sparql-service-description#> PREFIX void: <http://rdfs.org/ns/void#>"
    for name, tables, graphs in (("ann", 2, ["plain"]), ("admin", 4, ["plain", "reasoned"])):
        described = rdflib.Graph().parse(data=fetch(ours, name, "/sparql", "text/turtle").text, format="turtle")
        ((endpoint, regime, size, entities),) = described.query(
            prefixes
            + """SELECT ?e ?r ?n ?tables { ?s sd:endpoint ?e ; sd:defaultEntailmentRegime ?r ;
                sd:defaultDataset/sd:defaultGraph [ void:triples ?n ;
                    void:classPartition [ void:class <urn:kglake:vocab:Table> ; void:entities ?tables ] ] }"""
        )
        assert (str(endpoint), regime.split("/")[-1]) == (f"{URL}/sparql", "OWL-RDF-Based")
        assert (int(size), int(entities)) == (len(triples(ours[name])), tables)
        named = described.query(
            prefixes + "SELECT ?g ?r ?n { [] sd:name ?g ; sd:entailmentRegime ?r ; sd:graph/void:triples ?n }"
        )
        regimes = {"plain": "Simple", "reasoned": "OWL-RDF-Based"}
        found = {g[6:]: (r.split("/")[-1], int(n)) for g, r, n in named if g.startswith("urn:x:")}
        assert found == {each: (regimes[each], 1) for each in graphs}
