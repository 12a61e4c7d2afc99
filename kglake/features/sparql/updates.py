"""Writing raw RDF: `update`, `load` and whole graphs. All of it meets the shapes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from kglake.errors import ShapeError
from kglake.features.sparql.queries import Syntax, graph_term, sparql_text
from kglake.kernel.notices import notices_of, with_notices
from kglake.kernel.operation import Edit, Outcome, Session, operation, repeatable
from kglake.store.documents import Document, parse_all
from kglake.store.literals import normalise
from kglake.store.sparql.guard import Sparql
from kglake.store.sparql.messages import Dataset, Difference, Update
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, iri
from kglake.store.vocabulary import KGL

_OTHER_CATALOG = (
    "If this is another catalog's dump, load it into a named graph with --graph IRI. To merge it into the catalog "
    "itself, first `kglake rename` each source that has the same name in both."
)


@operation("POST", "/update")
def update(session: Session, text: str, *, message: str | None = None, dry_run: bool = False) -> Outcome:
    """Run a SPARQL update as one commit."""
    return run_update(session, sparql_text(text, is_update=True), Dataset(), message, dry_run=dry_run)


@repeatable
@with_notices
def run_update(session: Session, sparql: Sparql, dataset: Dataset, message: str | None, *, dry_run: bool) -> Outcome:
    """The difference is found while others go on writing. If one of them does, it is found again with them held off."""
    request = Update(sparql, dataset)
    with session.pool.turn():
        difference, position = session.pool.difference(request)
        with session.edit() as edit:
            if edit.states.head != position:
                difference, _ = session.pool.difference(request)
            _apply(edit, difference)
            edit.warnings += difference.warnings
            return edit.commit(message or "SPARQL update", dry_run=dry_run, trusted=False)


def _apply(edit: Edit, difference: Difference, *, endorse: bool = True) -> None:
    edit.claims.remove(difference.removed)
    edit.claims.remove(difference.cleared, veto=False)
    if any(quad[3] == DEFAULT_GRAPH for quad in difference.cleared):
        edit.claims.drop_absent()
    edit.claims.add(difference.added, endorse=endorse)


@operation("POST", "/load")
@with_notices
def load(
    session: Session,
    files: Sequence[Document],
    graph: str = "default",
    format: Syntax | None = None,
    base: str | None = None,
    message: str | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Add the triples of RDF files, compressed or not, as one commit. Each file's syntax is detected unless given."""
    quads = parse_all(list(files), session.settings, format, graph_term(graph), base and iri(base)[1:-1])
    with session.edit() as edit:
        edit.claims.add(quads, endorse=False)
        names = ", ".join(file.name.rpartition("/")[2] for file in files)
        try:
            return edit.commit(message or f"Load {names}", dry_run=dry_run, trusted=False)
        except ShapeError as error:
            if any(p == KGL.path and s.startswith("<http") and g == DEFAULT_GRAPH for s, p, _, g in quads):
                raise ShapeError(f"{error}\n{_OTHER_CATALOG}") from None
            raise


@repeatable
def write_graph(
    session: Session, graph: Term, quads: list[Quad], message: str, *, replace: bool
) -> tuple[bool, Outcome]:
    """Add to a graph, or make these its only triples. Says whether the graph was there before."""
    with session.edit() as edit:
        existed = graph == DEFAULT_GRAPH or edit.draft.has(g=graph)
        cleared = list(set(edit.draft.match(g=graph)).difference(normalise(quads))) if replace else []
        edit.draft.asked_graphs.add(graph)
        _apply(edit, Difference(quads, [], cleared), endorse=False)
        outcome = edit.commit(message, trusted=False)
    return existed, dataclasses.replace(outcome, warnings=(*outcome.warnings, *notices_of(session, outcome.commit)))
