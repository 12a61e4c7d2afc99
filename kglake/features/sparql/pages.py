"""The SPARQL editor, with the named queries as its examples."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import date
from typing import cast, get_args

from flask import jsonify, request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, LimitError, NotFoundError, RefusedError
from kglake.features.sparql.completions import completions
from kglake.features.sparql.library import NamedQuery, Parameter, is_empty, surveyed_tag
from kglake.features.sparql.queries import ResultFormat, query
from kglake.features.sparql.results import IRI, read_result
from kglake.store.sparql.lexer import tokenize
from kglake.store.sparql.pool import Download
from kglake.store.terms import Term, Value
from kglake.store.vocabulary import KGL, RUN, TAG, shorten
from kglake.web.bodies import send
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import lake, page, viewer
from kglake.web.pages.refusals import asked
from kglake.web.pages.spreadsheets import spreadsheet

pages = section("querying")

_FIRST = "SELECT ?path ?rows {\n  ?table a kgl:Table ; kgl:path ?path ; kgl:rowCount ?rows\n}\nLIMIT 20"
_SHOWN_ROWS, _LONGEST_CELL = 10_000, 500
_CATALOGED = re.compile(r"urn:kglake:(resource|file|directory|external|space):")
_EXTENSIONS = {"turtle": "ttl", "ntriples": "nt"}


@pages.app_template_global()
def cell(value: Value | None, column: str) -> tuple[str, str | None]:
    """A result's text, and the page of ours that it leads to."""
    if not isinstance(value, IRI) or value.startswith("_:"):
        text = value.isoformat() if isinstance(value, date) else "" if value is None else str(value)
        address = link("/resource", ref=text) if column == "path" and text else None
        return text[:_LONGEST_CELL] + "…" * (len(text) > _LONGEST_CELL), address
    if _CATALOGED.match(value):
        return value, link("/resource", ref=value)
    if (term := Term(f"<{value}>")) in TAG:
        return value, link("/search", tag=TAG(term))
    if term in RUN:
        return value, link("/runs", id=RUN(term))
    said = f"{{ {term} ?property ?value }}"
    about = f"SELECT ?property ?value ?graph {{\n  {said}\n  UNION {{ GRAPH ?graph {said} }}\n}}"
    return shorten(term).strip("<>"), f"/ontology#{KGL(term)}" if term in KGL else link("/query", query=about)


def _example() -> NamedQuery | None:
    return next((each for each in lake().queries.ls() if each.name == request.args.get("name")), None)


def _text(example: NamedQuery | None) -> str | None:
    return asked("query") or (example.text if example else None)


def _values(example: NamedQuery | None) -> dict[Parameter, str]:
    """The example's parameters that its text still uses, since that can be edited, each with what its box holds."""
    used = {each.text[1:] for each in tokenize(_text(example) or "") if each.kind == "variable"} if example else set()
    parameters = [each for each in (example.parameters if example else ()) if each.name in used]
    return {each: request.args.get(f"param.{each.name}", each.default or "") for each in parameters}


def _run(text: str, values: dict[Parameter, str], format: ResultFormat | None) -> Download:
    """An example's parameters are typed as it declares, also once its text is edited."""
    if empty := [each.name for each, value in values.items() if is_empty(each, value)]:
        raise InvalidInputError(f"Give a value for {' and '.join(empty)}.")
    parameters = {f"{each.name}:{each.type}": value for each, value in values.items()}
    return query(viewer(), text, None, parameters, format, asked("at"))


@pages.get("/query")
def editor() -> Response:
    example, result, error, status = _example(), None, None, 200
    text, values = _text(example), _values(example)
    empty = [each for each, value in values.items() if is_empty(each, value)]
    try:
        # An example that was only just opened waits for its values, and that is no error.
        if text and not (empty and set(request.args) == {"name"}):
            result = read_result(_run(text, values, None), _SHOWN_ROWS)
    except (InvalidInputError, LimitError, NotFoundError, RefusedError) as failure:
        error, status = str(failure), failure.status
    place, lines = re.search(r"line (\d+), column (\d+)", error or ""), re.split(r"\r\n?|\n", text or "")
    wrong = (int(place[1]), int(place[2]), lines[int(place[1]) - 1]) if place and int(place[1]) <= len(lines) else None
    given = {each.name: value for each, value in values.items()}
    tag = surveyed_tag(example.name, given) if example and result is not None else None
    return page(
        "query.html",
        status,
        text=text or _FIRST,
        example=example,
        examples=lake().queries.ls(),
        values=values,
        empty=empty,
        result=result,
        error=error,
        wrong=wrong,
        most=_SHOWN_ROWS,
        blind_spots=lake().blind_spots(tag=tag, at=asked("at")) if tag else (),
    )


@pages.get("/query/terms")
def terms() -> Response:
    return jsonify(completions(viewer()))


@pages.get("/query/download")
def download() -> Response:
    format = request.args.get("format", "")
    is_standard = format in get_args(ResultFormat)
    if not (text := _text(example := _example())):
        raise InvalidInputError("There is no query to run.")
    found = _run(text, _values(example), cast(ResultFormat, format) if is_standard else None)
    if is_standard:
        return send(replace(found, name=f"results.{_EXTENSIONS.get(format, format)}"))
    result = read_result(found)
    if result.kind == "ask":
        return spreadsheet("results.csv", ["answer"], [[result.boolean]])
    return spreadsheet("results.csv", result.columns, result.rows)


LINKS["menu.query"].append(Link(10, "/query", "SPARQL", hint="Ask the catalog anything"))
