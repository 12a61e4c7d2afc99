"""The W3C suites for the SPARQL protocol and the graph store protocol, against a running server.

Nothing is skipped. Where a test names a remote graph, the suite gives its content, which is put in the store first.
"""

from urllib.parse import quote

import pytest
import rdflib
from rdflib.collection import Collection
from rdflib.compare import isomorphic

MF = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
HT = rdflib.Namespace("http://www.w3.org/2011/http#")
CNT = rdflib.Namespace("http://www.w3.org/2011/content#")
UT = rdflib.Namespace("http://www.w3.org/2009/sparql/tests/test-update#")
STATUS = {"OK": "200", "Created": "201", "NoContent": "204", "NotFound": "404"}
FORMATS = {
    "boolean": {"application/sparql-results+json", "application/sparql-results+xml"},
    "tabular": {"application/sparql-results+json", "application/sparql-results+xml", "text/csv"},
    "RDF": {"text/turtle", "application/rdf+xml", "application/n-triples"},
}


def headers_of(manifest, message):
    members = manifest.value(message, HT.headers)
    listed = Collection(manifest, members) if members else ()
    return {str(manifest.value(each, HT.fieldName)): str(manifest.value(each, HT.fieldValue)) for each in listed}


def check_response(manifest, expected, response):
    names = [status.partition("#")[2] for status in manifest.objects(expected, MF.expectedStatus)]
    allowed = tuple(STATUS.get(name) or name.removeprefix("StatusCode")[0] for name in names)
    assert str(response.status_code).startswith(allowed), response.text
    if kind := manifest.value(expected, MF.expectedFormat):
        assert response.headers["Content-Type"].partition(";")[0] in FORMATS[str(kind)]
    if (boolean := manifest.value(expected, MF.expectedBoolean)) is not None:
        assert response.json()["boolean"] is boolean.toPython()
    for name, value in headers_of(manifest, expected).items():
        assert response.headers[name] == value
    if body := manifest.value(expected, HT.body):
        wanted = rdflib.Graph().parse(data=str(manifest.value(body, CNT.chars)))
        assert isomorphic(rdflib.Graph().parse(data=response.text), wanted)


def run_test(server, suite, manifest, test):
    server.update("DROP ALL").raise_for_status()
    for data in manifest.objects(test, UT.graphData):
        content = (suite / manifest.value(data, UT.graph).rpartition("/")[2]).read_bytes()
        graph = str(manifest.value(data, rdflib.RDFS.label))
        server.http.put("/store", params={"graph": graph}, content=content).raise_for_status()
    location = ""
    for request in Collection(manifest, manifest.value(manifest.value(test, MF.action), HT.requests)):
        path = str(manifest.value(request, HT.absolutePath)).replace("$LOCATION$", quote(location))
        body = manifest.value(request, HT.body)
        response = server.http.request(
            str(manifest.value(request, HT.methodName)),
            path.replace("/gsp", "/store", 1) if path.startswith("/gsp") else path,
            headers=headers_of(manifest, request),
            content=body and manifest.value(body, CNT.chars).encode(manifest.value(body, CNT.characterEncoding)),
        )
        expected = manifest.value(request, HT.resp)
        check_response(manifest, expected, response)
        if manifest.value(expected, MF.expectedLocation):
            location = response.headers["Location"]


@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("sparql11-protocol/manifest.ttl", 34),
        # Five are defined, though the manifest lists four.
        ("graph-store-protocol/manifest-direct.ttl", 5),
        ("graph-store-protocol/manifest-indirect.ttl", 9),
    ],
)
def test_a_w3c_suite_passes(server, shared_data, subtests, path, count):
    file = shared_data / "w3c" / path
    manifest = rdflib.Graph().parse(file)
    tests = sorted(manifest.subjects(MF.action))
    assert len(tests) == count
    for test in tests:
        with subtests.test(test.partition("#")[2]):
            run_test(server, file.parent, manifest, test)
