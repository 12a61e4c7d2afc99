"""The named links between resources."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.model.refs import ref_of
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import REL


@dataclass(frozen=True, order=True)
class Link:
    source: str
    relation: str
    target: str


def links_of(view: View, resource: Term) -> tuple[Link, ...]:
    quads = {quad for quad in (*view.match(resource), *view.match(o=resource)) if quad[1] in REL}
    return tuple(sorted(Link(ref_of(view, s), REL(p), ref_of(view, o)) for s, p, o, _ in quads if o[0] != '"'))
