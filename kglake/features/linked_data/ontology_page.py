"""`/ontology`: the classes and properties that people loaded, and kglake's own, as a page or as RDF."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from flask import request
from werkzeug.wrappers import Response

from kglake.features.linked_data.documents import asked_syntax, rdf_response
from kglake.model.own_rdf import MEANINGS, NAMES, Said, is_class, is_property, own_terms, said_of, texts
from kglake.store.builtin import ontology
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, text_of
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, OWL, RDF, RDFS, shorten
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.frame import page, viewer
from kglake.web.pages.long_lists import part_of

pages = section("ontology")

_GROUPS = ("Classes", "Properties", "Individuals")


@dataclass(frozen=True)
class _Entry:
    """`axioms` has a property's name, and the terms that are its value: one, or each class of a union."""

    term: Term
    name: str
    label: str
    comment: str
    group: str
    axioms: list[tuple[str, list[tuple[Term, str]]]]


def _own(store: Store) -> dict[Term, Said]:
    """What is stated of people's classes and properties, and of the blank nodes that define them."""
    found = {term: said_of(store, term) for term in own_terms(store)}
    found = {term: said for term, said in found.items() if is_class(said) or is_property(said)}

    def blank_values(term: Term) -> list[Term]:
        said = found[term] if term in found else found.setdefault(term, said_of(store, term))
        return [each for values in said.values() for each in values if each[0] == "_"]

    reachable(list(found), blank_values)
    return found


def _built_in() -> dict[Term, Said]:
    found = defaultdict[Term, Said](lambda: Said(list))
    for s, p, o, _ in sorted(ontology()):
        found[s][p].append(o)
    return dict(found)


def _entry(term: Term, about: Callable[[Term], Said]) -> _Entry:
    def members(value: Term) -> list[Term]:
        cells = reachable(about(value)[OWL.unionOf], lambda cell: about(cell)[RDF.rest]) if value[0] == "_" else ()
        return sorted(each for cell in cells for each in about(cell)[RDF.first]) or [value]

    def name(each: Term) -> str:
        if (short := shorten(each)) != each:
            return short
        ending = re.split("[#/]", text_of(each).rstrip("#/"))[-1]
        return "an expression" if each[0] == "_" else next(iter(texts(about(each), NAMES)), ending)

    said = about(term)
    axioms = [
        (shorten(p), [(each, name(each)) for each in members(o)])
        for p, values in list(said.items())
        for o in values
        if o[0] != '"' and p not in KGL and (o[0] == "<" or p in (RDFS.domain, RDFS.range) or term not in KGL)
    ]
    group = "Properties" if is_property(said) else "Classes" if is_class(said) else "Individuals"
    return _Entry(term, name(term), " ".join(texts(said, NAMES)), next(iter(texts(said, MEANINGS)), ""), group, axioms)


def _quads(described: dict[Term, Said]) -> list[Quad]:
    return [(s, p, o, DEFAULT_GRAPH) for s, said in described.items() for p, values in said.items() for o in values]


@pages.get("/ontology")
def vocabulary() -> Response:
    syntax, own = asked_syntax(is_page_usual=True), viewer().look(None, _own)
    if syntax:
        return rdf_response([*ontology(), *_quads(own)], syntax, viewer().settings)
    known, wanted = _built_in() | own, request.args.get("find", "").strip().casefold()

    def about(term: Term) -> Said:
        return known.get(term) or Said(list)

    entries = [_entry(term, about) for term in known if term[0] == "<" and (term in own or term in KGL)]
    entries = [it for it in entries if wanted in f"{it.term} {it.name} {it.label} {it.comment}".casefold()]
    entries.sort(key=lambda it: (_GROUPS.index(it.group), it.name.casefold(), it.term))
    theirs = [each for each in entries if each.term not in KGL]
    ours = [each for each in entries if each.term in KGL]
    response = page("ontology.html", own=part_of(theirs), own_count=len(theirs), built_in=ours, groups=_GROUPS)
    response.vary.add("Accept")
    return response


LINKS["menu.query"].append(Link(20, "/ontology", "Ontology", hint="The classes and properties to ask with"))
