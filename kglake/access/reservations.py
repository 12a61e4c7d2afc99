"""Tells the graphs and triples that a kind of resource reserves for admins from those that only mention it."""

from __future__ import annotations

from kglake.store.terms import Quad, Term, text_of
from kglake.store.traits import prefixes, stated
from kglake.store.view import View
from kglake.store.vocabulary import KGL, RDF

_REASONS = [(kind, prefixes([kind]), text_of(reason)) for kind, reason in stated(KGL.adminsOnly)]


def reservation(view: View, quad: Quad) -> tuple[Term, str] | None:
    """What the quad belongs to and why only admins may change that, if it is so."""
    s, p, o, graph = quad
    for kind, starts, reason in _REASONS:
        if graph:
            named = o if (kind, graph) in stated(KGL.recordedIn) else graph
            if named.startswith(starts):
                return named, reason
        elif (s.startswith(starts) and (kind, p) in stated(KGL.reserves)) or (
            p == RDF.value and any(it == kind and view.has(None, link, s) for it, link in stated(KGL.reservesValuesOf))
        ):
            return s, reason
    return None
