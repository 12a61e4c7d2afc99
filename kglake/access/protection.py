"""What only scans and the commands for files may say, and what nobody may write."""

from __future__ import annotations

from kglake.access.guards import CATALOGED, LINEAGE
from kglake.errors import RefusedError
from kglake.store.declarations import is_declaration
from kglake.store.draft import Draft
from kglake.store.members import is_field
from kglake.store.terms import Pair, Quad, Term, text_of
from kglake.store.traits import having, prefixes_by_value
from kglake.store.view import View
from kglake.store.vocabulary import (
    ACCESS_GRAPH,
    DCAT,
    DCT,
    DIRECTORY,
    EXTERNAL,
    FILE,
    GUARDS_GRAPH,
    KGL,
    RDF,
    RDFS,
    REMOVED_GRAPH,
    SKOS,
    is_system_graph,
    shorten,
)

# The kgl: terms that anyone may say. The others describe what a scan or an upload found.
_ANNOTATIONS, _OF_LINEAGE = having(KGL.AnyoneMaySay), having(KGL.SaidOfLineage)
# How a property starts, and how its subjects do. A namespace stands for all properties in it.
_STRUCTURE = [(p[:-1] if p[-2] in "#/:" else p, kinds) for p, kinds in prefixes_by_value(KGL.structure).items()]
_WITH_STRUCTURE = tuple(each for _, kinds in _STRUCTURE for each in kinds)
_DEEPEST = 64
_MEASURES = frozenset({DCT.isPartOf, DCT.modified, DCT.created, DCAT.byteSize, DCAT.mediaType, DCAT.downloadURL})


def _is_lineage(quad: Quad) -> bool:
    """Anyone may record runs, and the external tables that those name, so long as no scanned thing is involved."""
    s, p, o, _ = quad
    if not s.startswith(LINEAGE):
        return False
    if p == KGL.path:
        return "://" in o
    return o in EXTERNAL if p == KGL.hasField else (o if p == RDF.type else p) in _OF_LINEAGE


def is_structure(quad: Quad) -> bool:
    s, p, o, g = quad
    if g or is_declaration(quad) or _is_lineage(quad):
        return False
    if s.startswith(_WITH_STRUCTURE) and any(p.startswith(it) and s.startswith(kinds) for it, kinds in _STRUCTURE):
        return True
    if p in _MEASURES:
        return s.startswith(CATALOGED) or (p == DCT.isPartOf and o.startswith(CATALOGED))
    term = o if p == RDF.type else p
    return term in KGL and term not in _ANNOTATIONS


def _step_up(view: View, field: Term) -> Pair | None:
    """A field's name and what holds it, or held it until it went."""
    name, holder = view.object(field, KGL.name), min(view.subjects(KGL.hasField, field), default=None)
    if not (name and holder) and is_field(field):
        name = view.object(field, KGL.name, REMOVED_GRAPH) or view.object(field, RDFS.label)
        holder = view.object(field, KGL.formerlyIn, REMOVED_GRAPH) or view.object(field, KGL.placeholderIn)
    return (name, holder) if name and holder else None


def named(view: View, term: Term) -> str:
    steps: list[str] = []
    here = term
    while len(steps) < _DEEPEST and (step := _step_up(view, here)):
        steps, here = [text_of(step[0]), *steps], step[1]
    if path := view.object(here, KGL.path) or view.object(here, KGL.path, REMOVED_GRAPH):
        return text_of(path) + ("#" + ".".join(steps) if steps else "")
    label = view.object(term, SKOS.prefLabel)
    return text_of(label) if label else shorten(term)


def protect(draft: Draft, actor: str) -> None:
    """What nobody may do, with or without accounts: write kglake's own graphs, or rewrite a managed file's record."""
    for graph in draft.asked_graphs:
        if is_system_graph(graph):
            raise RefusedError(
                f"{actor} may not write to {graph}: graphs named urn:kglake:… are kglake's own. Nothing was stored. "
                "Write to the default graph, or to a graph with a name of your own."
            )
    base = draft.base
    if not base.has(g=ACCESS_GRAPH):
        return
    for quad in (quad for side in (draft.removed, draft.added) for quad in side):
        for term in (quad[0], quad[2]) if quad[1] == DCT.isPartOf else quad[:1]:
            if (term in FILE or term in DIRECTORY) and is_structure(quad) and _is_managed(base, term):
                raise RefusedError(
                    f"Nothing was stored: {shorten(quad[1])} of {named(draft, quad[0])} is kept by kglake. Change a "
                    "managed file or directory with `kglake file` or `kglake directory`."
                )


def _is_managed(view: View, term: Term) -> bool:
    """A record that only came from a dump is not."""
    is_record = any(view.has(term, RDF.type, kind) for kind in (KGL.ManagedFile, KGL.ManagedDirectory))
    return is_record and view.has(term, g=GUARDS_GRAPH)
