"""Respells the stored triples for a dump that others read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import pyoxigraph as ox

from kglake.store.lexical_forms import IS_VALID
from kglake.store.public_iris import PublicIris
from kglake.store.terms import Term, datatype_of, term_of, text_of, to_oxigraph
from kglake.store.traits import stated
from kglake.store.view import View
from kglake.store.vocabulary import KGL, RDF, XSD


@cache
def _datatypes() -> dict[Any, Term]:
    return {to_oxigraph(predicate): datatype for predicate, datatype in stated(KGL.dumpedAs)}


def _retyped(value: Any, datatype: Term) -> Any:
    """The store keeps every kind of integer as `xsd:integer`. One that is out of range stays so."""
    if datatype_of(term := term_of(value)) != XSD.integer or not IS_VALID[datatype](text_of(term)):
        return value
    return ox.Literal(value.value, datatype=ox.NamedNode(text_of(datatype)))


def for_others(view: View, statements: Iterable[Any], iris: PublicIris) -> Iterator[Any]:
    """Quads or triples with the datatypes that their standards ask for, and with public IRIs.

    The size of a cataloged file stays the `xsd:integer` that kglake states and that its shapes ask for.
    """
    datatypes = _datatypes()

    @lru_cache(maxsize=1 << 14)
    def public(node: Any) -> Any:
        return to_oxigraph(iris.public(term_of(node))) if isinstance(node, ox.NamedNode | ox.BlankNode) else node

    for each in statements:
        datatype = datatypes.get(each.predicate)
        if not datatype and not iris.url:
            yield each
            continue
        s, p, o, *graph = map(public, each)
        if datatype and not view.has(term_of(each.subject), RDF.type, KGL.File):
            o = _retyped(o, datatype)
        # Naming the default graph makes a quad ten times as slow to build.
        yield ox.Quad(s, p, o, *(name for name in graph if not isinstance(name, ox.DefaultGraph)))
