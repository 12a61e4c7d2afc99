"""The W3C's suites for SHACL Core and SHACL-SPARQL, and DCAT-AP's shapes, through `validate`."""

from collections import Counter

import pyshacl
import pytest
import rdflib
from rdflib import RDF, SH

from kglake import KglakeError
from kglake.store.literals import rewritten
from kglake.store.rdflib_view import from_rdflib

MF = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
SHT = rdflib.Namespace("http://www.w3.org/ns/shacl-test#")
COMPARED = (SH.focusNode, SH.resultPath, SH.value, SH.sourceShape, SH.sourceConstraintComponent, SH.resultSeverity)
EXCEPTIONS = {
    "shacl-core": {
        "property/datatype-ill-formed": "The store keeps 55 and 55 as an xsd:byte alike, so both pass as an xsd:byte",
    }
}


def spelled(graph, node, p):
    """A literal as the store keeps it, and a path by its structure. Other blank nodes count as the same."""
    if isinstance(node, rdflib.BNode) and p == SH.resultPath:
        return frozenset((key, spelled(graph, value, p)) for key, value in graph.predicate_objects(node))
    term = "_" if node is None or isinstance(node, rdflib.BNode) else from_rdflib(node)
    return node is not None and rewritten([term]).get(term, term)


def results(graph, report):
    found = graph.objects(report, SH.result)
    return Counter(tuple(spelled(graph, graph.value(each, p), p) for p in COMPARED) for each in found)


def reported(report):
    graph = rdflib.Graph().parse(data=report.turtle)
    node = graph.value(None, RDF.type, SH.ValidationReport)
    assert graph.value(node, SH.conforms).value == report.conforms
    return results(graph, node)


@pytest.mark.filterwarnings("ignore:Parsing weird boolean")
@pytest.mark.parametrize(("suite", "size"), [("shacl-core", 98), ("shacl-sparql", 23)])
def test_the_w3c_s_suite(lake, shared_data, monkeypatch, suite, size):
    monkeypatch.setattr(rdflib, "NORMALIZE_LITERALS", False)
    passed = {}
    for file in sorted((shared_data / "w3c" / suite).glob("*/*.ttl")):
        manifest = rdflib.Graph().parse(file)
        for test in manifest.subjects(RDF.type, SHT.Validate):
            name, action = f"{file.parent.name}/{file.stem}", manifest.value(test, MF.action)
            data, shapes = (
                file.with_name(manifest.value(action, p).rpartition("/")[2]) for p in (SHT.dataGraph, SHT.shapesGraph)
            )
            lake.load(data, graph=(graph := f"urn:x:{name}"))
            expected = manifest.value(test, MF.result)
            try:
                found = reported(lake.validate(shapes, graph=graph))
            except KglakeError:
                passed[name] = expected == SHT.Failure
            else:
                passed[name] = expected != SHT.Failure and found == results(manifest, expected)
    assert len(passed) == size
    assert {name for name in passed if not passed[name]} == EXCEPTIONS.get(suite, {}).keys()


def test_dcat_ap_s_shapes_load_as_they_are_and_find_what_pyshacl_finds(lake, shared_data):
    folder, data = shared_data / "dcat/shapes/dcat-ap-3.0.1", shared_data / "dcat/spec-examples/series-versions.ttl"
    lake.load(data, graph="urn:x:examples")
    for name in ("dcat-ap-SHACL", "ranges", "shapes", "range"):
        shapes = rdflib.Graph().parse(file := folder / f"{name}.ttl")
        for shape, _, listed in list(shapes.triples((None, SH.property, None))):
            if (listed, SH.path, None) not in shapes:  # which pySHACL refuses
                shapes.remove((shape, SH.property, listed))
        _, report, _ = pyshacl.validate(rdflib.Graph().parse(data), shacl_graph=shapes)
        expected = results(report, report.value(None, RDF.type, SH.ValidationReport))
        assert reported(lake.validate(file, graph="urn:x:examples")) == expected, name
        assert expected or name.startswith("range")
    assert "is not defined, nor are 205 more" in lake.schemas.set("ranges", folder / "ranges.ttl").warnings[0]
    assert lake.schemas.set("dcat-ap", folder / "dcat-ap-SHACL.ttl").commit
    with pytest.raises(KglakeError, match="dct:title is missing"):
        lake.update("INSERT DATA { <urn:x:d> a dcat:Dataset }")
