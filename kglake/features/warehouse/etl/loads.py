"""Keeps a warehouse's graph equal to its ontology plus what each process last loaded.

Each process keeps its output in a graph of its own. A triple can then leave the warehouse as soon as no process loads
it, without running the others.
"""

from __future__ import annotations

from collections.abc import Collection

from kglake.features.warehouse.design.model import Design
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import Term, Triple


def _is_contributed(draft: Draft, design: Design, triple: Triple) -> bool:
    inside = design.iri[:-1] + "/"
    return any(quad[3].startswith(inside) for quad in draft.match(*triple, None))


def settle_graph(draft: Draft, design: Design, gone: Collection[Triple], come: Collection[Triple]) -> None:
    """After these left or entered the ontology or a process's graph."""
    draft.retract_quads([(*each, design.iri) for each in gone if not _is_contributed(draft, design, each)])
    if draft.base.has(g=design.iri):
        draft.assert_quads([(*each, design.iri) for each in come])
    else:
        draft.add_new([(*each, design.iri) for each in come])


def replace_output(
    draft: Draft, graph: Term, triples: set[Triple], only: Collection[Term] | None = None
) -> tuple[set[Triple], set[Triple]]:
    """Of all subjects, or `only` of these. Gives what went and what came."""
    stored = {quad[:3] for subject in ([None] if only is None else only) for quad in draft.base.match(subject, g=graph)}
    gone, come = stored - triples, triples - stored
    draft.remove_stored((*each, graph) for each in gone)
    draft.add_new([(*each, graph) for each in come])
    return gone, come


def _drop_outputs(draft: Draft, design: Design, kept: Collection[str]) -> set[Triple]:
    """Those of the processes that are gone, or no longer load."""
    start, wanted = design.part("process")[:-1] + "/", set(map(design.process, kept))
    unwanted = [graph for graph in draft.base.graphs() if graph.startswith(start) and graph not in wanted]
    return {triple for graph in unwanted for triple in replace_output(draft, graph, set())[0]}


def settle_design(draft: Draft, design: Design, loaders: Collection[str], ontology: frozenset[Triple]) -> set[Triple]:
    """Follow a design whose earlier one had this `ontology`. Gives what only the processes that are gone had loaded."""
    gone = _drop_outputs(draft, design, loaders)
    stored = design.part("ontology")
    draft.remove([(*each, stored) for each in ontology - design.ontology])
    draft.add([(*each, stored) for each in design.ontology - ontology])
    settle_graph(draft, design, gone | (ontology - design.ontology), design.ontology - ontology)
    return gone


def mend_graph(draft: Draft, design: Design, loaders: Collection[str]) -> None:
    """Undo what was written into the warehouse's graph by hand."""
    wanted = {quad[:3] for name in loaders for quad in draft.match(g=design.process(name))} | design.ontology
    asserted = {quad[:3] for quad in Asserted(draft).match(g=design.iri)}
    settle_graph(draft, design, asserted - wanted, wanted - asserted)
