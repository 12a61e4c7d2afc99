"""The named links between resources."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.model.refs import ref_of
from kglake.store.store import Store
from kglake.store.terms import Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PROV, REL


@dataclass(frozen=True, order=True)
class Link:
    source: str
    relation: str
    target: str


def links_of(view: View, resource: Term) -> tuple[Link, ...]:
    def read() -> list[Quad]:
        return list({quad for quad in (*view.match(resource), *view.match(o=resource)) if quad[1] in REL})

    # Each of its many files or runs refers to it.
    is_hub = view.has(resource, KGL.fileCount) or any(view.has(None, p, resource) for p in (PROV.used, PROV.generated))
    if isinstance(view, Store) and is_hub:
        quads = view.lists.get(("links", resource), [REL["x"][:-2]], read, is_costly=True)
    else:
        quads = read()
    return tuple(sorted(Link(ref_of(view, s), REL(p), ref_of(view, o)) for s, p, o, _ in quads if o[0] != '"'))
