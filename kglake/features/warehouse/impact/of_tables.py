"""Matches changes to the catalog's tables with the processes that read them, directly or through field lineage."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.events.event import Action, Event, undone
from kglake.features.warehouse.impact.hits import Hit
from kglake.model.refs import ref_of
from kglake.store.terms import EMPTY, Quad, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, KGL

_CONTENT = frozenset({
    KGL.sha256, KGL.rowCount, KGL.dataFileOf, KGL.delimiter, KGL.encoding, KGL.decimal, KGL.skipRows, KGL.headerRows,
    KGL.footerRows, KGL.nullCount, KGL.scanError, KGL.etag,
})  # fmt: skip
_UNKNOWN = literal("unknown")


def _upstream(view: View, start: Term) -> dict[Term, tuple[Term, ...]]:
    """Each field or table that it comes from, with those that lie after that on the way here."""
    ways: dict[Term, tuple[Term, ...]] = {start: ()}
    queue = [start]
    for here in queue:  # grows as it is walked
        for there in sorted(view.objects(here, KGL.derivedFrom) + view.objects(here, KGL.influencedBy)):
            if there not in ways:
                ways[there] = (here, *ways[here][-20:])
                queue.append(there)
    return ways


def table_hits(links: Links, view: View, removed: Collection[Quad], added: Collection[Quad]) -> Iterator[Hit]:
    """`removed` and `added` are the net change to the default graph that led to `view`."""
    design, before = links.design, undone(view, removed, added)
    ended = {s for s, p, _, _ in removed if p == KGL.name and not view.has(s, KGL.name)}
    retyped = {s: o for s, p, o, _ in removed if p == KGL.dataType and s not in ended and o != _UNKNOWN}
    rewritten = {s for side in (removed, added) for s, p, _, _ in side if p in _CONTENT}
    rewritten.update(o for side in (removed, added) for _, p, o, _ in side if p == KGL.dataFileOf)
    # A file's folders give the values of its partition's fields.
    rewritten.update(s for s, p, _, _ in added if p == DCAT.downloadURL and view.has(s, KGL.dataFileOf))
    for source, table in ((name, each.table) for name, each in design.sources.items() if each.table):
        readers = {name: flow.reads[source].named for name, flow in links.flows.items() if source in flow.reads}
        hits: dict[Term, Hit] = {}
        for name, terms in readers.items():
            for term in sorted({table} if table in ended else terms) if ended or retyped else ():
                for origin, way in _upstream(before, term).items():
                    if origin in ended or (origin in retyped and not way):
                        hit = hits.setdefault(origin, _schema_hit(view, before, source, origin, retyped))
                        hit.reach(name, {term})
                        hit.upstream_of = term if way else None
                        hit.starts[design.process(name)] = way
        yield from (hits[origin] for origin in sorted(hits))
        # A sheet's content is its workbook's, and a partitioned table's is its files'.
        holders = set(view.subjects(KGL.dataFileOf, table) if rewritten else ())
        holders |= {table, *(view.objects(table, DCT.isPartOf) if view.has(table, KGL.sheet) else ())}
        holders.update(term for terms in readers.values() for term in terms)
        if readers and table not in ended and holders & rewritten:
            starts = {design.process(name): () for name in readers}
            event = Event("modify", "instance", table, source, f"the content of {ref_of(view, table)} changed")
            yield Hit(event, "harmless", dict(starts), set(readers))


def _schema_hit(view: View, before: View, source: str, origin: Term, retyped: dict[Term, Term]) -> Hit:
    action: Action = "retype" if origin in retyped else "delete"
    now = text_of(view.object(origin, KGL.dataType) or EMPTY)
    detail = f"was {text_of(retyped[origin])}, and is now {now}" if origin in retyped else "gone from the lake"
    return Hit(Event(action, "concept" if before.has(origin, KGL.path) else "role", origin, source, detail), "breaking")
