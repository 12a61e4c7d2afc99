"""`/sparql` and `/store` as clients meet them."""

import socket

import httpx
import pytest
import rdflib
from rdflib.plugins.stores.sparqlstore import SPARQLUpdateStore
from SPARQLWrapper import CSV, JSON, POST, POSTDIRECTLY, XML, SPARQLWrapper

from kglake import Lake
from tests.harness import run

NUMBERS = "VALUES ?%s { " + " ".join(map(str, range(100))) + " }"
ENDLESS = " ".join(NUMBERS % name for name in "abcdefg")


def test_sparqlwrapper_works(server):
    client = SPARQLWrapper(f"{server.url}/sparql")
    client.setMethod(POST)
    client.setQuery('INSERT DATA { <urn:w> <urn:says> "grüß" }')
    client.query()
    client.resetQuery()
    client.setQuery("SELECT ?o { <urn:w> ?p ?o }")
    client.setReturnFormat(XML)
    assert client.queryAndConvert().getElementsByTagName("literal")[0].firstChild.data == "grüß"
    client.setReturnFormat(CSV)
    assert client.queryAndConvert() == "o\r\ngrüß\r\n".encode()
    client.setMethod(POST)
    client.setRequestMethod(POSTDIRECTLY)
    client.setReturnFormat(JSON)
    assert client.queryAndConvert()["results"]["bindings"] == [{"o": {"type": "literal", "value": "grüß"}}]
    client.setQuery("DESCRIBE <urn:w>")
    client.setReturnFormat(XML)
    assert len(client.queryAndConvert()) == 1


@pytest.mark.parametrize("name", [rdflib.URIRef("urn:rdflib"), rdflib.graph.DATASET_DEFAULT_GRAPH_ID])
def test_rdflib_s_update_store_works(server, name):
    store = SPARQLUpdateStore(f"{server.url}/sparql", f"{server.url}/sparql", autocommit=False)
    graph, subject = rdflib.Graph(store, identifier=name), rdflib.URIRef("urn:r")
    values = {rdflib.Literal('two\nlines "quoted" }'), rdflib.Literal(5), rdflib.Literal("x", lang="en")}
    for value in values:
        graph.add((subject, rdflib.RDF.value, value))
    graph.commit()
    assert set(graph.objects(subject, rdflib.RDF.value)) == values
    # rdflib would wrap an update of the default graph in a GRAPH clause of its own.
    (graph if name == rdflib.URIRef("urn:rdflib") else store).update(
        "DELETE { ?s ?p 5 } INSERT { ?s ?p 6 } WHERE { ?s ?p 5 }"
    )
    assert (subject, rdflib.RDF.value, rdflib.Literal(6)) in graph
    graph.remove((subject, None, None))
    assert list(graph.objects(subject, None)) == []


@pytest.mark.parametrize(
    ("query", "accept", "served"),
    [
        ("ASK {}", "*/*", "application/sparql-results+json"),
        ("ASK {}", "text/csv;q=0.2, application/sparql-results+xml;q=0.8", "application/sparql-results+xml"),
        ("ASK {}", "application/sparql-results+json;q=0, */*", "application/sparql-results+xml"),
        ("SELECT * {}", "text/tab-separated-values; charset=utf-8", "text/tab-separated-values; charset=utf-8"),
        ("DESCRIBE <urn:a>", "text/html, */*;q=0.1", "text/turtle; charset=utf-8"),
        ("DESCRIBE <urn:a>", "application/ld+json", "application/ld+json"),
        ("DESCRIBE <urn:a>", "text/csv", "application/problem+json"),
    ],
)
def test_content_is_negotiated(server, query, accept, served):
    response = server.query(query, accept)
    assert (response.status_code, response.headers["Content-Type"]) == (406 if "problem" in served else 200, served)


def test_a_bare_get_describes_the_service(server):
    description = rdflib.Graph().parse(data=server.http.get("/sparql").text)
    assert rdflib.URIRef(f"{server.url}/sparql") in set(description.objects())


def test_the_graph_store_meets_the_shapes_and_spares_history(server):
    turtle = {"Content-Type": "text/turtle"}
    assert (
        server.http.post("/store?default", content="<urn:t> a <urn:kglake:vocab:Table> .", headers=turtle).status_code
        == 422
    )
    assert "line 1, column 9" in server.http.put("/store/g", content="<urn:t> oops", headers=turtle).json()["detail"]
    assert server.http.put("/store/g", content="x", headers={"Content-Type": "image/png"}).status_code == 415
    assert server.http.delete("/store?graph=urn:kglake:history").status_code == 403
    assert server.http.get("/store?graph=not an iri").status_code == 400
    assert server.http.put("/store/g", content="<urn:a> <urn:b> [] .", headers=turtle).status_code == 201
    with Lake.connect(server.url) as lake:
        latest = lake.history(limit=1)
        assert server.http.put("/store/g", content="<urn:a> <urn:b> [] .", headers=turtle).status_code == 204
        assert lake.history(limit=1) == latest


def test_each_refusal_is_clear_and_the_next_query_is_answered(serve):
    server = serve("--set", "query_seconds=2", "--set", "result_mb=2")
    for send, text, status, words in [
        (server.query, f"SELECT (COUNT(*) AS ?n) {{ {ENDLESS} }}", 422, "time limit of 2 s"),
        (server.query, f"SELECT * {{ {ENDLESS} }}", 422, "larger than 2 MB"),
        (server.query, "ASK {" + "{" * 20_000 + "}" * 20_001, 422, "brackets nest"),
        (server.query, f"ASK {{ SERVICE <{server.url}/sparql> {{}} }}", 403, "SERVICE is refused"),
        (server.update, f"LOAD <{server.url}/store?default>", 403, "LOAD is refused"),
    ]:
        response = send(text)
        assert (response.status_code, words in response.json()["detail"]) == (status, True)
        assert server.query("ASK {}").json()["boolean"]


def test_a_streamed_result_is_whole_or_visibly_cut_off(serve):
    server = serve("--set", "result_hold_seconds=0", "--set", "result_mb=8")
    whole = server.query(f"SELECT * {{ {NUMBERS % 'a'} {NUMBERS % 'b'} {NUMBERS % 'c'} }} LIMIT 500000", "text/csv")
    assert (whole.headers["Transfer-Encoding"], whole.text.count("\n")) == ("chunked", 500_001)
    received, endless = b"", {"query": f"SELECT * {{ {ENDLESS} }}"}
    with (
        pytest.raises(httpx.RemoteProtocolError),
        server.http.stream("POST", "/sparql", data=endless, headers={"Accept": "text/csv"}) as response,
    ):
        for chunk in response.iter_bytes():
            received = received[-500:] + chunk
    assert b"THIS RESULT IS INCOMPLETE. The result is larger than 8 MB" in received
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as old_client:
        old_client.sendall(f"GET /sparql?{httpx.QueryParams(endless)} HTTP/1.0\r\n\r\n".encode())
        assert old_client.recv(12) == b"HTTP/1.0 422"


def test_foreign_hosts_and_origins_are_refused_unless_invited(server, serve, home):
    assert server.http.get("/sparql", headers={"Host": "example.org"}).status_code == 403
    assert server.http.get("/sparql", headers={"Origin": server.url}).status_code == 200
    site = {"Origin": "https://example.org"}
    refused = server.http.post("/sparql", data={"update": "DROP ALL"}, headers=site)
    assert (refused.status_code, refused.headers.get("Access-Control-Allow-Origin")) == (403, None)
    assert "loopback only" in run(home, "serve", "--host", "0.0.0.0", status=1).stderr
    inviting = serve("--cors", "https://example.org")
    preflight = inviting.http.options("/sparql", headers=site)
    assert preflight.headers["Access-Control-Allow-Origin"] == "https://example.org"
    assert "POST" in preflight.headers["Access-Control-Allow-Methods"]
    assert inviting.http.get("/sparql", headers={"Origin": "https://other.example.org"}).status_code == 403
