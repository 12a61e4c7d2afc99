"""Writing raw RDF: `update`, `load` and whole graphs. All of it meets the shapes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from contextlib import suppress

from kglake.errors import ShapeError
from kglake.features.sparql.queries import Syntax, graph_term, sparql_text
from kglake.kernel.notices import notices_of, with_notices
from kglake.kernel.operation import Edit, Outcome, Session, operation, repeatable
from kglake.store.documents import Document, parse_all, unpack_all
from kglake.store.literals import normalise
from kglake.store.load_memory import LoadMemory
from kglake.store.sparql.guard import Sparql
from kglake.store.sparql.messages import Dataset, Difference, Update
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, iri
from kglake.store.vocabulary import KGL

_LARGE_BYTES, _LARGE_QUADS = 500_000, 5_000
# An account's change is made to its view, to the catalog, and again to the view once it is stored.
_COPIES_OF_AN_ACCOUNT = 3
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
    settings, target, base = session.settings, graph_term(graph), base and iri(base)[1:-1]
    message = message or "Load " + ", ".join(file.name.rpartition("/")[2] for file in files)
    documents = list(unpack_all(dict.fromkeys(files), settings))

    def commit(edit: Edit, quads: list[Quad], memory: LoadMemory) -> Outcome:
        spelled, edit.draft.most_inferred = sum(rows.count(b"\n") for rows in edit.draft.spelled), memory.most_inferred
        edit.claims.add(quads, endorse=False)
        try:
            outcome = edit.commit(message, dry_run=dry_run, trusted=False)
        except ShapeError as error:
            if any(p == KGL.path and s.startswith("<http") and g == DEFAULT_GRAPH for s, p, _, g in quads):
                raise ShapeError(f"{error}\n{_OTHER_CATALOG}") from None
            raise
        return dataclasses.replace(outcome, added=outcome.added + spelled)

    if not session.account and (size := sum(len(each.content) for each in documents)) > _LARGE_BYTES:
        from kglake.features.sparql.plain_data import NotPlainError, plain_quads  # slow to load, with NumPy

        def load_plain(edit: Edit) -> Outcome:
            (memory := LoadMemory(settings)).take(size)
            quads = plain_quads(edit.draft, documents, format, target, base, memory, edit.take_turn)
            return commit(edit, quads, memory)

        with suppress(NotPlainError):
            return session.long_edit(load_plain)
    memory = LoadMemory(settings, _COPIES_OF_AN_ACCOUNT if session.account else 1)
    quads = parse_all(documents, settings, format, target, base, memory)
    return session.long_edit(lambda edit: commit(edit, quads, memory), is_long=len(quads) > _LARGE_QUADS)


@repeatable
def write_graph(
    session: Session, graph: Term, quads: list[Quad], message: str, *, replace: bool
) -> tuple[bool, Outcome]:
    """Add to a graph, or make these its only triples. Says whether the graph was there before."""

    def write(edit: Edit) -> tuple[bool, Outcome]:
        existed = graph == DEFAULT_GRAPH or edit.draft.has(g=graph)
        cleared = list(set(edit.draft.match(g=graph)).difference(normalise(quads))) if replace else []
        edit.draft.asked_graphs.add(graph)
        _apply(edit, Difference(quads, [], cleared), endorse=False)
        return existed, edit.commit(message, trusted=False)

    existed, outcome = session.long_edit(write, is_long=len(quads) > _LARGE_QUADS)
    return existed, dataclasses.replace(outcome, warnings=(*outcome.warnings, *notices_of(session, outcome.commit)))
