"""Which named graphs get inference of their own. The default graph always does."""

from __future__ import annotations

from kglake.errors import InvalidInputError
from kglake.kernel.operation import Outcome, Session, operation
from kglake.reasoning.reasoner import reasoned_graphs
from kglake.store.public_iris import PublicIris
from kglake.store.terms import DEFAULT_GRAPH, Quad, iri, text_of
from kglake.store.vocabulary import KGL, RDF


def _opt_in(session: Session, graph: str) -> Quad:
    if graph == "default":
        raise InvalidInputError("The default graph is always reasoned over. Name another graph by its IRI.")
    return PublicIris.of(session.settings).stored(iri(graph)), RDF.type, KGL.ReasonedGraph, DEFAULT_GRAPH


@operation("POST", "/reasoning/enable")
def enable_reasoning(session: Session, graph: str, *, dry_run: bool = False) -> Outcome:
    """Infer in a named graph, from its own triples, now and at every commit."""
    with session.edit() as edit:
        edit.claims.add([_opt_in(session, graph)])
        return edit.commit(f"Enable reasoning in {graph}", dry_run=dry_run)


@operation("POST", "/reasoning/disable")
def disable_reasoning(session: Session, graph: str, *, dry_run: bool = False) -> Outcome:
    """Stop inferring in a named graph, and remove its inferred triples."""
    with session.edit() as edit:
        edit.claims.remove([_opt_in(session, graph)], veto=False)
        return edit.commit(f"Disable reasoning in {graph}", dry_run=dry_run)


@operation("GET", "/reasoning")
def list_reasoned_graphs(session: Session) -> tuple[str, ...]:
    """List the named graphs that are reasoned over."""
    with session.read() as store:
        return tuple(sorted(text_of(graph) for graph in reasoned_graphs(store) if graph))
