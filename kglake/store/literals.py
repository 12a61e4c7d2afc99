"""Normalises literals to the form that Oxigraph gives back, so that a difference is a real one.

Oxigraph stores numbers, booleans, dates and durations by value: `"01"^^xsd:int` returns as `"1"^^xsd:integer`.
"""

from __future__ import annotations

import re
from collections.abc import Collection

import pyoxigraph as ox

from kglake.store.terms import Quad, Term, term_of, to_oxigraph

_XSD = r"\^\^<http://www\.w3\.org/2001/XMLSchema#"
_UTC_TIME = r"[12][0-9]{3}-[01][0-9]-[0-3][0-9]T(?:[01][0-9]|2[0-3])(?::[0-5][0-9]){2}(?:\.[0-9]{0,8}[1-9])?Z"
_CANONICAL = rf'(?:0|-?[1-9][0-9]*)"{_XSD}integer>|(?:true|false)"{_XSD}boolean>|{_UTC_TIME}"{_XSD}dateTime>'
_DOUBTFUL = re.compile(rf'"(?!(?:{_CANONICAL})\Z).*+(?<=>)', re.DOTALL)  # any other literal with a datatype


def rewritten(terms: Collection[Term]) -> dict[Term, Term]:
    """The terms that the store would rewrite, with what it makes of them. A scratch store is the judge."""
    doubtful = list(filter(_DOUBTFUL.match, set(terms)))
    if not doubtful:
        return {}
    scratch, predicate = ox.Store(), ox.NamedNode("urn:x")
    scratch.extend(
        ox.Quad(ox.NamedNode(f"urn:{index}"), predicate, to_oxigraph(term))  # type: ignore[arg-type]
        for index, term in enumerate(doubtful)
    )
    stored = ((doubtful[int(str(quad.subject)[5:-1])], term_of(quad.object)) for quad in scratch)
    return {before: after for before, after in stored if before != after}


def respell(quads: Collection[Quad], changes: dict[Term, Term]) -> Collection[Quad]:
    return [(s, p, changes.get(o, o), g) for s, p, o, g in quads] if changes else quads


def normalise(quads: Collection[Quad]) -> Collection[Quad]:
    typed = [o for _, _, o, _ in quads if o[0] == '"' and o[-1] == ">"]
    return respell(quads, rewritten(typed)) if typed else quads
