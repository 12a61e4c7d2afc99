"""Remembers what scans found gone, so that it can be looked up, and is itself again if it comes back."""

from __future__ import annotations

from collections.abc import Iterable

from kglake.model.sources import Source
from kglake.model.tree import Kind, Node
from kglake.store.claims import Claims
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.series_tables import series_table_of
from kglake.store.terms import EMPTY, Pair, Term, iri, literal, text_of
from kglake.store.view import View, breadth_first
from kglake.store.vocabulary import KGL, RDF, REMOVED_GRAPH

_CLASSES: dict[str, Term] = {"file": KGL.File, "sheet": KGL.Table, "folder": KGL.Directory}
_KINDS: dict[Term, Kind] = {KGL.File: "file", KGL.Table: "sheet", KGL.Directory: "directory"}


def _bury(claims: Claims, resource: Term, parent: Term, pairs: list[Pair]) -> None:
    draft = claims.draft
    pairs += [
        (p, o)
        for _, p, o, _ in Asserted(draft).match(resource)
        if p in (KGL.name, KGL.sourceName, KGL.columnId, KGL.position, KGL.sha256, KGL.etag)
    ]
    draft.add([(resource, p, o, REMOVED_GRAPH) for p, o in [(KGL.formerlyIn, parent), *pairs]])
    claims.retire(resource)
    unplace(draft, [resource])


def unplace(draft: Draft, resources: Iterable[Term]) -> None:
    """Take tables and fields that are gone out of the organization."""
    if draft.base.has(p=KGL.member):
        links = (
            draft.base.match(None, p, each, None) for each in resources for p in (KGL.member, KGL.covers, KGL.keeps)
        )
        draft.remove([quad for found in links for quad in found])


def retire_field(claims: Claims, field: Term, parent: Term) -> None:
    """Retire a field and its members."""
    for here, above in list(breadth_first(field, lambda it: Asserted(claims.draft).objects(it, KGL.hasField))):
        _bury(claims, here, parent if here == field else above, [])


def retire_node(claims: Claims, source: Source, node: Node) -> None:
    """Retire a folder, file or sheet. The root was formerly in the source itself."""
    parent = node.parent.iri if node.parent else source.iri
    pairs = [(KGL.path, literal(node.path)), (KGL.sourcePath, literal(node.source_path))]
    pairs += [(KGL.dataFileOf, table)] if (table := series_table_of(claims.draft, node.iri)) else []
    _bury(claims, node.iri, parent, [*pairs, (KGL.removedFrom, source.iri), (RDF.type, _CLASSES[node.family])])


def retire_source(claims: Claims, source: Source) -> None:
    """Call it once its nodes are retired. A later scan under its name, or of its location, brings it back."""
    claims.retire(source.iri)
    said = (KGL.name, literal(source.name)), (KGL.location, iri(source.location))
    claims.draft.add([(source.iri, p, o, REMOVED_GRAPH) for p, o in said])


def retired_sources(view: View) -> list[Source]:
    return [
        Source(term, text_of(view.object(term, KGL.name, REMOVED_GRAPH) or EMPTY), text_of(location))
        for term, _, location, _ in sorted(view.match(p=KGL.location, g=REMOVED_GRAPH))
    ]


def unbury(draft: Draft, resource: Term) -> None:
    draft.remove(draft.match(resource, g=REMOVED_GRAPH))


def gone_nodes(view: View, source: Source, old: list[Node]) -> list[Node]:
    nodes = []
    for term in sorted(view.subjects(KGL.removedFrom, source.iri, REMOVED_GRAPH)):
        facts = view.describe(term, REMOVED_GRAPH)
        paths = text_of(facts[KGL.path][0]), text_of(facts[KGL.sourcePath][0])
        nodes.append(node := Node(_KINDS[facts[RDF.type][0]], *paths, iri=term, facts=facts))
        node.checksum = node.text(KGL.sha256) or node.text(KGL.etag)
    by_iri = {node.iri: node for node in old + nodes}
    for node in nodes:
        node.parent = by_iri.get(node.facts[KGL.formerlyIn][0])
    return nodes
