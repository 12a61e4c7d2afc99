"""Results in Jupyter, in pandas and in rdflib."""

import pickle
from xml.etree import ElementTree

import nbformat
import pytest
import rdflib
from nbclient import NotebookClient

from kglake import RefusedError
from tests.conftest import ROOT


def test_the_example_notebook_runs_in_a_real_kernel():
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
    NotebookClient(
        notebook, timeout=300, startup_timeout=300, resources={"metadata": {"path": ROOT / "examples"}}
    ).execute()
    cells = [each for each in notebook.cells if each.cell_type == "code"]
    listed, found, asked, german, masked, drawn, labels = (each.outputs[-1].data for each in cells)
    assert all(">shop/raw/orders</td>" in each["text/html"] for each in (listed, found, asked))
    assert "<table" in german["text/html"] and "email" in masked["text/html"] and "@" not in masked["text/plain"]
    assert {"items-by-city", "buyers", "newsletter"} <= {
        it.text.rpartition(".")[2]
        for it in ElementTree.fromstring(drawn["image/svg+xml"]).iterfind(".//{*}title")
        if it.text
    }
    assert "'pii'" in labels["text/plain"]


def test_results_become_frames_and_their_text_stays_text(scanned):
    scanned.describe("lake/notes.md", title="<script>")
    listed = scanned.ls("lake")
    assert listed == tuple(listed) == pickle.loads(pickle.dumps(listed))
    frame = listed.to_pandas().set_index("path")
    assert (frame.row_count["lake/people.json"], str(frame.row_count.dtype)) == (1, "Int64")
    asked = scanned.query("SELECT ?title ?none { ?s dct:title ?title }")
    assert asked.to_pandas().to_dict("records") == [{"title": "<script>", "none": None}]
    assert all("&lt;script&gt;" in it._repr_html_() and "<script" not in it._repr_html_() for it in (listed, asked))
    assert list(scanned.search("notes").to_pandas().ref) == ["lake/notes.md"]
    assert "ref" in scanned.search("zzzzzz").to_pandas() and scanned.query("ASK {}").to_pandas().answer[0]
    assert len(scanned.history().to_pandas()) == 2 and scanned.impact("lake/notes.md").to_pandas().empty
    for empty, name in (
        (scanned.impact("lake/notes.md"), "ref"),
        (scanned.runs.ls(), "id"),
        (scanned.links.ls("lake/notes.md"), "target"),
    ):
        assert empty == () and list(pickle.loads(pickle.dumps(empty)).to_pandas()[name]) == []


def test_the_graph_has_what_a_query_sees_and_cannot_change(scanned):
    scanned.tags.add("lake/sales/2024.csv#email", "pii")
    graph = scanned.graph()
    assert len(graph) == len(set(graph)) == scanned.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").rows[0][0]
    found = graph.query("SELECT ?name { ?f kgl:effectiveTag/skos:prefLabel 'pii' ; kgl:name ?name ; kgl:position 3 }")
    assert [str(row.name) for row in found] == ["email"]
    assert (rdflib.Literal("a"), None, None) not in graph and "kgl:Table" in graph.serialize()
    for change in (graph.add, graph.remove):
        with pytest.raises(RefusedError, match="read-only"):
            change(next(iter(graph)))
