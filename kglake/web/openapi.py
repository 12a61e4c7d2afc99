"""The OpenAPI description, derived from the operations' signatures and docstrings, and from `descriptions.py`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

from kglake import __version__
from kglake.kernel.features import load
from kglake.kernel.operation import ROUTES
from kglake.kernel.transport.wire import wire_of
from kglake.web.descriptions import HEADINGS, about, describe
from kglake.web.hooks import RECEIVERS


@dataclass(frozen=True)
class Problem:
    """A failure, as in RFC 9457. `code` is stable, and `detail` is for people."""

    type: str
    title: str
    status: int
    code: str
    detail: str


@cache
def document() -> dict[str, Any]:
    load("pages")
    wires = {function: wire_of(function) for function in ROUTES}
    adapters: list[tuple[Any, Literal["validation"], TypeAdapter[Any]]] = [
        ("problem", "validation", TypeAdapter(Problem))
    ]
    for function, wire in wires.items():
        if wire.has_json_body:
            adapters.append(((function, "request"), "validation", TypeAdapter(wire.arguments)))
        if wire.result:
            adapters.append(((function, "result"), "validation", wire.result))
    for receive, request, result in RECEIVERS.values():
        adapters.append(((receive, "request"), "validation", TypeAdapter(request)))
        adapters.append(((receive, "result"), "validation", TypeAdapter(result)))
    found, definitions = TypeAdapter.json_schemas(adapters, ref_template="#/components/schemas/{model}")
    schemas = {key: schema for (key, _), schema in found.items()}
    binary = {"type": "string", "format": "binary"}
    paths: dict[str, dict[str, Any]] = {}

    def described(function: Callable[..., object], path: str) -> dict[str, Any]:
        said = describe(function, path)
        summary, _, description = (inspect.getdoc(function) or "").partition("\n\n")
        request, result = (schemas.get((function, side)) for side in ("request", "result"))
        content = {"*/*": {"schema": binary}} if result is None else {"application/json": {"schema": result}}
        entry: dict[str, Any] = {
            "operationId": function.__name__,
            "tags": [said.heading],
            "summary": summary,
            "description": description or summary,
            "responses": {
                "200": {"description": "Done", "content": content},
                "default": {
                    "description": "Refused or failed",
                    "content": {"application/problem+json": {"schema": schemas["problem"]}},
                },
            },
        }
        if said.call:
            entry["x-codeSamples"] = [{"lang": "Shell", "label": "curl", "source": said.call}]
        if request is not None:
            entry["requestBody"] = {"required": True, "content": {"application/json": {"schema": request}}}
        return entry

    for function, wire in wires.items():
        entry, meanings = described(function, wire.route.path), describe(function, wire.route.path).arguments
        if wire.route.role in ("admin", "operator"):
            entry["x-role"] = wire.route.role
        if wire.route.role is None:
            entry["security"] = []
        if wire.has_json_body:
            body = definitions["$defs"][schemas[function, "request"]["$ref"].rpartition("/")[2]]
            for name, schema in body["properties"].items():
                schema["description"] = meanings.get(name, "")
        else:
            arguments = wire.arguments.model_json_schema()
            entry["parameters"] = [
                {
                    "name": name,
                    "in": "query",
                    "description": meanings.get(name, ""),
                    "required": name in arguments.get("required", ()),
                    **(
                        {"content": {"application/json": {"schema": not_null(schema)}}}
                        if name in wire.structured
                        else {"schema": not_null(schema)}
                    ),
                }
                for name, schema in arguments["properties"].items()
            ]
        if wire.files:
            form = {
                "type": "object",
                "required": [wire.files],
                "properties": {
                    wire.files: {"type": "array", "items": binary, "description": meanings.get(wire.files, "")}
                },
            }
            entry["requestBody"] = {"required": True, "content": {"multipart/form-data": {"schema": form}}}
        paths.setdefault(wire.route.path, {})[wire.route.method.lower()] = entry
    for path, (receive, _, _) in RECEIVERS.items():
        paths.setdefault(path, {})["post"] = described(receive, path)
    paragraphs = ["The catalog's REST API. `/sparql` and `/store` follow the W3C SPARQL 1.1 protocols."]
    paragraphs += [f"## {heading}\n\n{text}" for heading, text in about().items()]
    used = {entry["tags"][0] for methods in paths.values() for entry in methods.values()}
    return {
        "openapi": "3.1.0",
        "info": {"title": "kglake", "version": __version__, "description": "\n\n".join(paragraphs)},
        "tags": [{"name": each} for each in HEADINGS.values() if each in used],
        "paths": paths,
        "security": [{"token": []}, {}],
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def not_null(schema: dict[str, Any]) -> dict[str, Any]:
    """A query string has no null: the parameter is left out instead."""
    return next((choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"), schema)
