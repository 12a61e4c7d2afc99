"""Holds a change to the rule, triple by triple, so that raw RDF needs what the matching command needs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from kglake.access.guards import CATALOGED, DATA_POINTS, read_guard
from kglake.access.rule import VERBS, Account, Verdict, decide
from kglake.access.view import AccountView
from kglake.errors import ConflictError, RefusedError
from kglake.graph.declarations import is_declaration
from kglake.graph.delta import Delta
from kglake.graph.draft import Draft
from kglake.graph.terms import Quad, Term, text_of
from kglake.graph.view import View
from kglake.graph.vocabulary import (
    ACCESS_GRAPH,
    DCAT,
    DCT,
    DIRECTORY,
    FILE,
    GUARDS_GRAPH,
    KGL,
    ORIGIN,
    ORIGINS_GRAPH,
    OWL,
    RDF,
    REMOVED_GRAPH,
    SERVICE_GRAPHS,
    VETOED_GRAPH,
    is_system_graph,
    shorten,
)
from kglake.reasoning.reasoner import reasoned_graphs
from kglake.reasoning.rulebook import CELL_PREDICATES, is_axiom

# The kgl: terms that anyone may say. The others describe what a scan or an upload found.
_ANNOTATIONS = frozenset({
    KGL.tag, KGL.effectiveTag, KGL.owner, KGL.tracesTo, KGL.traceSource, KGL.traceSourceOf, KGL.traceTarget,
    KGL.TraceLink, KGL.Repository, KGL.Property, KGL.Relation,
})  # fmt: skip
_MEASURES = frozenset({DCT.isPartOf, DCT.modified, DCT.created, DCAT.byteSize, DCAT.mediaType, DCAT.downloadURL})
_EQUALITIES = frozenset({OWL.sameAs, OWL.equivalentClass, OWL.equivalentProperty})
_DELETABLE = DATA_POINTS | {KGL.File, KGL.Directory, KGL.Source}
_CLAIMS = (ORIGINS_GRAPH, VETOED_GRAPH, REMOVED_GRAPH)
_SPELLED = ("<urn:kglake:resource:", "<urn:kglake:scan:")


def _is_structure(quad: Quad) -> bool:
    s, p, o, g = quad
    if g or is_declaration(quad):
        return False
    if p in _MEASURES:
        return s.startswith(CATALOGED) or (p == DCT.isPartOf and o.startswith(CATALOGED))
    term = o if p == RDF.type else p
    return term in KGL and term not in _ANNOTATIONS


def _name(view: View, term: Term) -> str:
    path = view.object(term, KGL.path)
    return text_of(path) if path else shorten(term)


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
            if (term in FILE or term in DIRECTORY) and _is_structure(quad) and _is_managed(base, term):
                raise RefusedError(
                    f"Nothing was stored: {shorten(quad[1])} of {_name(draft, quad[0])} is kept by kglake. Change a "
                    "managed file or directory with `kglake file` or `kglake directory`."
                )


def _is_managed(view: View, term: Term) -> bool:
    """A record that only came from a dump is not."""
    is_record = any(view.has(term, RDF.type, kind) for kind in (KGL.ManagedFile, KGL.ManagedDirectory))
    return is_record and view.has(term, g=GUARDS_GRAPH)


def permit(account: Account, view: AccountView, asked: Delta, draft: Draft) -> None:
    """Raise unless the account may make the change that it `asked` for in its view.

    `draft` is that change to the whole catalog, with its guards settled. A hidden term is judged as an unknown one
    is, until the last step.
    """
    hides, reasoned = view.sight.hides, reasoned_graphs(view.store)

    @cache
    def verdict(guard: Term | None) -> Verdict:
        return decide(account, read_guard(draft, guard) if guard else None)

    def guard_of(term: Term, source: View) -> Term | None:
        return None if hides(term) else source.object(term, KGL.guardedBy, GUARDS_GRAPH)

    def refuse(what: str, why: str) -> RefusedError:
        return RefusedError(f"Nothing was stored: {account.name} may not {what}, since {why}.")

    booked = asked.bookkeeping_added | asked.bookkeeping_removed
    quads = [quad for quad in asked.added | asked.removed | booked if not is_declaration(quad)]
    needs = {(quad[0], "w") for quad in quads}
    needs.update((s, "d") for s, p, o, g in asked.removed if p == RDF.type and o in _DELETABLE and not g)
    structural = {quad[0] for quad in quads if _is_structure(quad)}
    # To change the guard of what is already there is to move it.
    moved = {s for side in (draft.added, draft.removed) for s, _, _, g in side if g == GUARDS_GRAPH}
    moved = {each for each in moved if view.store.has(each)}
    needs.update((each, "d") for each in moved if guard_of(each, draft.base))
    for quad in quads:
        graph = quad[3]
        if graph in SERVICE_GRAPHS:
            raise refuse(f"change {graph}", "only the commands for files and permissions do")
        if graph in reasoned and not account.is_admin and _is_axiom(view.store, quad):
            raise refuse(f"change the axiom {' '.join(map(shorten, quad[:3]))}", "only admins write axioms")
        is_schema = is_system_graph(graph) and graph not in ORIGIN and graph not in _CLAIMS
        if is_schema and not verdict(guard_of(graph, draft) or guard_of(quad[0], draft)).manages:
            raise refuse("change that schema or rule", "only an admin with every right on what it binds does")
    for term, right in sorted(needs):
        before, after = guard_of(term, draft.base), guard_of(term, draft)
        for guard in {before, after} if right == "w" else {before}:
            if guard and right not in verdict(guard).rights:
                raise refuse(f"{VERBS[right]} {_name(view.store, term)}", verdict(guard).reason)
    for term in sorted(structural | moved):
        is_open = not guard_of(term, draft) or (view.store.has(term) and not guard_of(term, draft.base))
        if is_open and not account.is_admin:
            raise refuse(f"change what a scan records of {_name(view.store, term)}", "only admins keep open sources")
    _refuse_taken(account, view, quads, draft)


def _is_axiom(view: View, quad: Quad) -> bool:
    s, p, o, g = quad
    is_old_list = p in CELL_PREDICATES and view.has(s, g=g)
    return is_axiom((s, p, o)) or p in _EQUALITIES or o == KGL.ReasonedGraph or is_old_list


def _refuse_taken(account: Account, view: AccountView, quads: Iterable[Quad], draft: Draft) -> None:
    """A scanned resource's IRI spells its name, so users who guess at one get the same answer, right or wrong."""
    hides, base = view.sight.hides, draft.base
    for term in sorted({term for quad in quads for term in quad}):
        is_guess = term.startswith(_SPELLED) and term not in view.ledger.first and not draft.has(term, g=GUARDS_GRAPH)
        if hides(term) or (is_guess and not account.is_admin):
            raise ConflictError(f"Nothing was stored: the name {term} is taken. Choose another.")
    for s, p, o, g in quads:
        if p != KGL.path or g:
            continue
        if (s, p, o, g) in draft.added and any(map(hides, base.subjects(p, o))):
            raise ConflictError(f"Nothing was stored: the name {text_of(o)} is taken. Choose another.")
        if (s, p, o, g) in draft.removed and any(
            hides(part) and base.has(part, KGL.path) for part in base.subjects(DCT.isPartOf, s)
        ):
            raise ConflictError(f"Nothing was stored: the name {text_of(o)} is taken, and cannot be given up by you.")
