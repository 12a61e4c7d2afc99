"""The REST API, as a page."""

from __future__ import annotations

import json
from typing import Any

from flask import request
from werkzeug.wrappers import Response

from kglake.web import openapi
from kglake.web.descriptions import about
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.frame import page, viewer

pages = section("references")


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if choices := schema.get("anyOf"):
        return " or ".join(_type(each) for each in choices if each.get("type") != "null")
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    return " | ".join(map(str, schema.get("enum", ()))) or str(schema.get("format") or schema.get("type", "any"))


def _members(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of an object, or of the objects in a list, in the form of OpenAPI's parameters."""
    schema = openapi.not_null(schema)
    schema = schema.get("items", schema)
    schema = openapi.document()["components"]["schemas"][_type(schema)] if "$ref" in schema else schema
    return [
        {**each, "name": name, "schema": each, "required": name in schema.get("required", ())}
        for name, each in schema.get("properties", {}).items()
    ]


def _argument(parameter: dict[str, Any]) -> dict[str, Any]:
    schema = parameter.get("schema") or parameter["content"]["application/json"]["schema"]
    default = schema.get("default")
    notes = [_type(schema), "as JSON" * ("content" in parameter), "required" * parameter["required"]]
    notes += [f"by default {json.dumps(default)}"] * bool(default)
    keys = [each["name"] for each in _members(schema)]
    return {"name": parameter["name"], "meaning": parameter.get("description", ""), "notes": notes, "keys_of": keys}


def _call(source: str) -> str:
    """For this server, and with a token where it asks for one."""
    token = ' -H "Authorization: Bearer $KGLAKE_TOKEN"' if viewer().user else ""
    return source.replace("$KGLAKE_URL", (viewer().settings.public_url or request.url_root).rstrip("/")) + token


@pages.get("/reference")
def reference() -> Response:
    document = openapi.document()
    jobs: dict[str, list[dict[str, Any]]] = {each["name"]: [] for each in document["tags"]}
    for path, methods in sorted(document["paths"].items()):
        for method, entry in methods.items():
            bodies = entry.get("requestBody", {}).get("content", {})
            arguments = [
                *entry.get("parameters", ()),
                *(it for body in bodies.values() for it in _members(body["schema"])),
            ]
            (result,) = (each["schema"] for each in entry["responses"]["200"]["content"].values())
            route = {
                "method": method.upper(),
                "path": path,
                "body": next(iter(bodies), None),
                "arguments": [_argument(each) for each in sorted(arguments, key=lambda it: not it["required"])],
                "gives": _type(result),
                "members": [(each["name"], _type(each["schema"])) for each in _members(result)],
                "calls": [_call(each["source"]) for each in entry.get("x-codeSamples", ())],
            }
            jobs[entry["tags"][0]].append(entry | route)
    return page("reference.html", about=about(), jobs=jobs)


LINKS["menu.query"].append(Link(30, "/reference", "REST API", hint="Call the catalog from a program"))
