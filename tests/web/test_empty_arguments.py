"""An empty value, as from a script's unset variable, never stands for "all" or for another place."""

import inspect

import pytest

from kglake import InvalidInputError
from kglake.kernel.features import load
from kglake.kernel.operation import ROUTES
from tests.harness import run

# The optional arguments of reads that select nothing, or for which an empty value has a stated meaning.
MAY_BE_EMPTY = {"cursor", "topic", "upload", "text", "savepoint", "bundle", "pattern", "range", "if_range", "part"}
MAY_BE_EMPTY |= {"sha256", "since", "sight"}


def test_no_read_takes_an_empty_filter_for_none(server):
    load("calls")
    tried = set()
    for function, route in ROUTES.items():
        _, *parameters = inspect.signature(function).parameters.values()
        required = [each for each in parameters if each.default is each.empty]
        if route.method != "GET" or any(each.annotation != "str" for each in required):
            continue
        for each in parameters:
            if each.annotation == "str | None" and each.name not in MAY_BE_EMPTY:
                answer = server.http.get(route.path, params={it.name: "x" for it in required} | {each.name: ""})
                assert f"{each.name!r} is empty" in answer.text, f"{route.path}: add {each.name} to empty_arguments.py"
                tried.add((route.path, each.name))
    assert {("/api/v1/findings", "ref"), ("/api/v1/runs", "pipeline"), ("/api/v1/dump", "graph")} <= tried


def test_python_and_the_shell_refuse_one_and_store_nothing(scanned, home):
    before = scanned.history()
    for call in (
        lambda: scanned.tiers.apply(""),
        lambda: scanned.tiers.set("all", "cold", tag=" ", age_days=1),
        lambda: scanned.why("lake/people.json", ""),
        lambda: scanned.datapoints.ls(parent=""),
        lambda: scanned.query("SELECT * { VALUES ?c { ?t } }", parameters={"t:tag": ""}),
    ):
        with pytest.raises(InvalidInputError, match="is empty"):
            call()
    assert "is empty" in run(home, "query", "--name", "find-field", "--param", "text=", status=1).stderr
    assert "is empty" in run(home, "tag", "add", "lake", "t", "--url", "", status=2).stderr
    assert scanned.history() == before
    assert len(scanned.query(name="tables", parameters={"under": ""})) == 3
    assert scanned.query("ASK { FILTER (?x = '') }", parameters={"x": ""}).boolean


def test_rest_and_the_protocol_drop_no_value(server):
    update = {"update": "DELETE { ?s ?p ?o } WHERE { ?s ?p ?o }", "using-graph-uri": ""}
    for answer, words in (
        (server.http.post("/api/v1/query", json={"name": "tagged", "parameters": {"tag": ""}}), "is empty"),
        (server.http.post("/sparql", data=update), "using-graph-uri is empty"),
        (server.http.get("/api/v1/layout/tables?zone=raw&zone=curated"), "zone is given twice"),
    ):
        assert answer.status_code == 400 and words in answer.json()["detail"]
    assert server.http.get("/sparql", params={"query": "ASK {}", "at": ""}).is_client_error
