"""A commit's triples as changes that people can read: a resource, a property, and its old and new values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from kglake.model.labels import label_of
from kglake.model.refs import name_of, ref_of
from kglake.model.statements import FIELD
from kglake.model.titles import title_of
from kglake.store.declarations import is_declaration
from kglake.store.delta import Delta
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, is_literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, DCAT, DCT, KGL, PROP, RDF, SKOS, shorten

_NAMES = {
    KGL.tag: "tag", KGL.effectiveTag: "effective tag", KGL.owner: "owner", KGL.hasField: "field", KGL.dataType: "type",
    KGL.path: "path", KGL.name: "name", KGL.rowCount: "rows", KGL.nullCount: "nulls", KGL.distinctCount: "distinct",
    KGL.position: "position", KGL.sha256: "sha256", DCAT.byteSize: "size", DCT.modified: "modified",
    DCT.isPartOf: "part of", DCT.title: "title", DCT.description: "description", SKOS.broader: "broader tag",
    KGL.failsCheck: "fails the check", KGL.atRiskFrom: "at risk from",
}  # fmt: skip


@dataclass(frozen=True)
class Change:
    """The values that one commit took from, and gave to, one property of a resource."""

    ref: str
    property: str
    removed: tuple[str, ...]
    added: tuple[str, ...]
    inferred: bool = False
    graph: str | None = None


def property_name(predicate: Term) -> str:
    return f"property:{PROP(predicate)}" if predicate in PROP else _NAMES.get(predicate, shorten(predicate))


def change_of(
    view: View,
    subject: Term,
    predicate: Term,
    removed: Collection[Term],
    added: Collection[Term],
    graph: Term = DEFAULT_GRAPH,
) -> Change:
    def spell(value: Term) -> str:
        if is_literal(value):
            return text_of(value)
        if predicate == KGL.hasField:
            return name_of(view, value) or text_of(value)
        if predicate in (KGL.tag, KGL.effectiveTag, SKOS.broader) or value in AGENT:
            return label_of(view, value)
        if predicate in (KGL.failsCheck, KGL.atRiskFrom):
            return title_of(view, value)
        return ref_of(view, value) if shorten(value) == value else shorten(value)

    old, new = (tuple(sorted(map(spell, side))) for side in (removed, added))
    return Change(ref_of(view, subject), property_name(predicate), old, new, graph=text_of(graph) if graph else None)


def changes_in(view: View, delta: Delta, most: int, skip: int = 0) -> tuple[list[Change], int]:
    """The first changes to asserted triples, or to inferred ones if there are no others; and how many are left out."""
    # A field that comes or goes is one change of its table, unless its table is not among these triples.
    both = (delta.removed, delta.added)
    linked = {quad[2] for side in both for quad in side if quad[1] == KGL.hasField}
    whole = linked.intersection(quad[0] for side in both for quad in side if quad[1:3] == (RDF.type, KGL.Field))
    asserted = [
        [
            quad
            for quad in side
            if not is_declaration(quad) and not (quad[0] in whole and (quad[1] in FIELD or quad[1] == RDF.type))
        ]
        for side in both
    ]
    sides: list[Collection[Quad]] = [*asserted] if any(asserted) else [delta.inferred_removed, delta.inferred_added]
    grouped: dict[tuple[Term, Term, Term], tuple[list[Term], list[Term]]] = defaultdict(lambda: ([], []))
    for index, side in enumerate(sides):
        for s, p, o, g in side:
            grouped[g, s, p][index].append(o)
    changes = [change_of(view, s, p, *grouped[g, s, p], g) for g, s, p in sorted(grouped)[skip : skip + most]]
    if not any(asserted):
        changes = [replace(change, inferred=True) for change in changes]
    return sorted(changes, key=lambda change: (change.ref, change.property)), len(grouped) - skip - len(changes)
