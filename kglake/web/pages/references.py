"""The REST API, as a page."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from werkzeug.wrappers import Response

from kglake.web import openapi
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.frame import page

pages = section("references")


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if choices := schema.get("anyOf"):
        return " or ".join(_type(each) for each in choices if each.get("type") != "null")
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    return " | ".join(map(str, schema.get("enum", ()))) or str(schema.get("format") or schema.get("type", "any"))


@pages.get("/reference")
def reference() -> Response:
    document = openapi.document()

    def members(schema: dict[str, Any]) -> list[tuple[str, str, bool]]:
        schema = schema.get("items", schema)
        schema = document["components"]["schemas"][_type(schema)] if "$ref" in schema else schema
        required = schema.get("required", ())
        return [(name, _type(each), name in required) for name, each in schema.get("properties", {}).items()]

    groups = defaultdict[str, list[dict[str, Any]]](list)
    for path, methods in sorted(document["paths"].items()):
        for method, entry in methods.items():
            arguments = [
                (it["name"], _type(it["schema"]) if "schema" in it else "JSON", it["required"])
                for it in entry.get("parameters", ())
            ]
            bodies = entry.get("requestBody", {}).get("content", {})
            arguments += [each for body in bodies.values() for each in members(body["schema"])]
            (result,) = (each["schema"] for each in entry["responses"]["200"]["content"].values())
            route = {"method": method.upper(), "path": path, "arguments": arguments, "body": next(iter(bodies), None)}
            groups[path.split("/")[3]].append(entry | route | {"gives": _type(result), "members": members(result)})
    return page("reference.html", groups=groups)


LINKS["menu.query"].append(Link(30, "/reference", "REST API", hint="Call the catalog from a program"))
