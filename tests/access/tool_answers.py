"""What each MCP tool tells an account, through the SDK's client."""

import re

from tests.assistants.client import assistant_of

TABLE, FIELD, SECRET = "lake/sales/2024.csv", "lake/sales/2024.csv#email", "secret-scan/sales/2024.csv"
_COUNTS = "SELECT ?p (COUNT(*) AS ?n) { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } } GROUP BY ?p ORDER BY ?p"
_READS = [
    *((tool, {"ref": ref}) for tool in ("show", "lineage", "impact", "health", "joins") for ref in (TABLE, SECRET)),
    *(("search", {"text": text}) for text in ("secret kind:table", "sceret sales", "tag:pii")),
    *((tool, {}) for tool in ("show", "health", "glossary")),
    ("show", {"ref": "shared"}),
    ("joins", {"ref": TABLE, "to": "shared/full-20250101.csv"}),
    ("why", {"ref": FIELD, "tag": "pii"}),
    ("tagged", {"tag": "pii"}),
    ("glossary", {"term": "secret-tag"}),
    ("history", {}),
    ("history", {"ref": TABLE}),
    ("sparql", {"query": _COUNTS}),
    ("sparql", {"name": "pii-fields"}),
]
_EDITS = [
    ("describe", {"title": "Sales"}),
    ("tag", {"tags": ["secret-tag"]}),
    ("owner", {"owners": ["secret-owner"]}),
    ("status", {"state": "deprecated"}),
]


def tool_answers(team, name, *, may_edit=False):
    """Lines by call. Each edit is reverted."""
    found = {}
    with assistant_of(team.server.url, write=may_edit, token=team.tokens[name]) as assistant:

        def ask(tool, arguments):
            text = "\n".join(assistant.pages(tool, **arguments))
            found[" ".join([tool, *map(str, arguments.values())])] = text.split("\n")
            return text

        for tool, arguments in _READS:
            ask(tool, arguments)
        edits = [(tool, {"ref": ref, **more}) for tool, more in _EDITS for ref in ("shared/full-20250101.csv", SECRET)]
        for tool, arguments in [*edits, ("define", {"term": "secret-tag"})] if may_edit else ():
            is_error, text = assistant.call(tool, **arguments)
            if commit := re.search(r"Stored as commit (\w+)", text):
                text += assistant.revert(commit=commit[1])
                found["revert"] = True
            found[f"{tool} {arguments}"] = [is_error, re.sub(r"\b[0-9a-f]{16}\b", "COMMIT", text)]
        assert {key.split()[0] for key in found} == set(assistant.tools()), "add the new tool here"
    return found
