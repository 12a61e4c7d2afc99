"""The SPARQL editor, with the named queries as its examples."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import date
from typing import Any, cast, get_args

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, LimitError, NotFoundError, RefusedError
from kglake.features.sparql.library import NamedQuery, Parameter, surveyed_tag
from kglake.features.sparql.queries import ResultFormat, query
from kglake.features.sparql.results import IRI, read_result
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


def _parameters(example: NamedQuery | None, text: str) -> list[Parameter]:
    """Those of an example that its text still has, since that can be edited."""
    return [it for it in (example.parameters if example else ()) if re.search(rf"[?$]{it.name}\b", text)]


def _run(format: ResultFormat | None) -> Download | None:
    """An example's parameters are typed as it declares, also once its text is edited."""
    example = _example()
    if not (text := asked("query") or (example and example.text)):
        return None
    values = {it: asked(f"param.{it.name}") or it.default for it in _parameters(example, text)}
    missing = [it.name for it, value in values.items() if value is None]
    if missing and example and text.split() == example.text.split():
        if asked("query"):
            raise InvalidInputError(f"Give a value for {' and '.join(missing)}, below the query.")
        return None
    parameters: dict[str, Any] = {f"{it.name}:{it.type}": value for it, value in values.items() if value is not None}
    return query(viewer(), text, None, parameters, format, asked("at"))


@pages.get("/query")
def editor() -> Response:
    example, result, error, status = _example(), None, None, 200
    text = request.args.get("query") or (example.text if example else _FIRST)
    try:
        download = _run(None)
        result = read_result(download, _SHOWN_ROWS) if download else None
    except (InvalidInputError, LimitError, NotFoundError, RefusedError) as failure:
        error, status = str(failure), failure.status
    place, lines = re.search(r"line (\d+), column (\d+)", error or ""), re.split(r"\r\n?|\n", text)
    wrong = (int(place[1]), int(place[2]), lines[int(place[1]) - 1]) if place and int(place[1]) <= len(lines) else None
    values = {"text": text, "example": example, "result": result, "error": error, "wrong": wrong}
    given = {key.removeprefix("param."): it for key, it in request.args.items() if key.startswith("param.") and it}
    tag = surveyed_tag(example.name, given) if example and result is not None else None
    return page(
        "query.html",
        status,
        examples=lake().queries.ls(),
        parameters=_parameters(example, text),
        most=_SHOWN_ROWS,
        blind_spots=lake().blind_spots(tag=tag, at=asked("at")) if tag else (),
        **values,
    )


@pages.get("/query/download")
def download() -> Response:
    format = request.args.get("format", "")
    is_standard = format in get_args(ResultFormat)
    if not (found := _run(cast(ResultFormat, format) if is_standard else None)):
        raise InvalidInputError("There is no query to run.")
    if is_standard:
        return send(replace(found, name=f"results.{_EXTENSIONS.get(format, format)}"))
    result = read_result(found)
    if result.kind == "ask":
        return spreadsheet("results.csv", ["answer"], [[result.boolean]])
    return spreadsheet("results.csv", result.columns, result.rows)


LINKS["menu.query"].append(Link(10, "/query", "SPARQL", hint="Ask the catalog anything"))
