"""The form of query that Oxigraph's planner makes quadratic: a UNION that is joined with other patterns."""

import ast
import re
from pathlib import Path

import pytest

from kglake import Lake, LimitError
from kglake.store.sparql.unions import joins_a_union

ROOT = Path(__file__).parents[2]
BOTH = "{ ?g :in ?p ; a :Goat BIND (?g AS ?x) } UNION { ?h :in ?p ; a :Hen }"


@pytest.mark.parametrize(
    ("pattern", "is_joined"),
    [
        (f"?p a :Pen . {BOTH}", True),
        (f"{BOTH.lower()} ?p a :Pen", True),
        (f"?p a :Pen GRAPH ?graph {{ {{ {BOTH} }} }}", True),
        (f"{BOTH} {BOTH}", True),
        (f"?a :b ?c FILTER NOT EXISTS {{ ?p a :Pen {BOTH} }}", True),
        (f"{{ SELECT ?p {{ ?p a :Pen {BOTH} }} }}", True),
        (f"{BOTH} UNION {{ ?p a :Pen }} FILTER (?p != ?g) BIND (?p AS ?q) OPTIONAL {{ ?p a :Pen }}", False),
        (f"GRAPH ?graph {{ VALUES ?p {{ :a }} VALUES (?g ?h) {{ (:a :b) }} {BOTH} }}", False),
        (f"?p a :Pen {{ SELECT ?p WHERE {{ {BOTH} }} ORDER BY ?p }}", False),
        (f"?p a :Pen OPTIONAL {{ {BOTH} }}", False),
        (f'?p :says "{BOTH}" # {BOTH}\n', False),
    ],
)
def test_the_form_is_recognised(pattern, is_joined):
    assert joins_a_union(f"SELECT ?p {{ {pattern} }} ORDER BY ?p") == is_joined


def _texts(path):
    """What may be SPARQL in a file. What is put into an f-string or a template stands for a triple pattern."""
    text = path.read_text()
    if path.suffix == ".py":
        for node in ast.walk(ast.parse(text) if "UNION" in text else ast.Module([], [])):
            if isinstance(node, ast.JoinedStr | ast.Constant):
                parts = getattr(node, "values", [node])
                yield "".join(str(each.value) if isinstance(each, ast.Constant) else " ?value " for each in parts)
    elif path.suffix == ".md":
        yield from (block for block in re.findall(r"(?s)```.*?```", text) if "# Slow" not in block)
    elif path.suffix == ".ttl":
        yield from re.findall(r'(?s)"""(.*?)"""', text)
    elif path.suffix == ".html":
        yield from (re.sub(r"' ~ \w+ ~ '", " ?value ", each) for each in re.findall(r"query='(.*?)'\)", text))
    else:
        yield text


def test_no_query_of_ours_has_the_form():
    folders = ("kglake", "queries", "shapes", "ontology", "docs", "examples")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    files = [path for path in files if path.suffix in (".py", ".md", ".html", ".rq", ".ru", ".ttl")]
    unions = [(path, text) for path in files for text in _texts(path) if re.search(r"(?i)\}\s*UNION\s*\{", text)]
    assert {".py", ".rq"} <= {path.suffix for path, _ in unions}
    assert [path.name for path, text in unions if joins_a_union(text)] == []


def test_the_time_out_says_how_to_rewrite_it(home):
    numbers = " ".join(f"VALUES ?{name} {{ {' '.join(map(str, range(100)))} }}" for name in "abcdefg")
    with Lake.open(home, settings={"query_seconds": 0.2}) as lake:
        lake.update("INSERT DATA { <urn:s> <urn:p> 1 }")
        with pytest.raises(LimitError, match=r"limit of 0.2 s. It joins a UNION.*inside each branch.*query_seconds"):
            lake.query(f"SELECT (COUNT(*) AS ?n) {{ ?s ?p ?o {{ {numbers} }} UNION {{ ?s ?p ?q }} }}")
        with pytest.raises(LimitError, match=r"limit of 0.2 s. Narrow it"):
            lake.query(f"SELECT (COUNT(*) AS ?n) {{ {numbers} }}")
