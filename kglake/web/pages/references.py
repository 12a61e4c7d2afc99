"""The ontology and the REST API, as pages."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from werkzeug.wrappers import Response

from kglake.store.builtin import ontology
from kglake.store.terms import Term, text_of
from kglake.store.vocabulary import KGL, OWL, RDF, RDFS, shorten
from kglake.web import openapi
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.frame import page

pages = section("references")


@pages.get("/ontology")
def vocabulary() -> Response:
    said = defaultdict[Term, list[tuple[Term, Term]]](list)
    for s, p, o, _ in sorted(ontology()):
        said[s].append((p, o))

    def members(value: Term) -> list[Term]:
        """Each class of a union, which a domain or a range can be."""
        pairs = dict(said.get(value, ()))
        if OWL.unionOf in pairs:
            return members(pairs[OWL.unionOf])
        return [pairs[RDF.first], *members(pairs[RDF.rest])] if RDF.first in pairs else [value] * (value != RDF.nil)

    groups = {name: list[dict[str, Any]]() for name in ("Classes", "Properties", "Individuals")}
    for term, pairs in said.items():
        if term in KGL:
            kinds = "".join(o for p, o in pairs if p == RDF.type)
            axioms = [
                (shorten(p), [shorten(each) for each in members(o)])
                for p, o in pairs
                if (o[0] == "<" or p in (RDFS.domain, RDFS.range)) and p not in KGL
            ]
            comment = "".join(text_of(o) for p, o in pairs if p == RDFS.comment)
            group = "Properties" if "Property>" in kinds else "Classes" if "#Class>" in kinds else "Individuals"
            groups[group].append({"name": KGL(term), "comment": comment, "axioms": axioms})
    return page("ontology.html", groups=groups)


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


LINKS["query.tabs"] += [Link(20, "/ontology", "Ontology"), Link(30, "/reference", "REST API")]
