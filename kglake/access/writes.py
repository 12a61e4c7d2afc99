"""Holds a change to the rule, triple by triple, so that raw RDF needs what the matching command needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from kglake.access.external_fields import table_of_field
from kglake.access.folders import ALIAS, placements_among
from kglake.access.graphs import GRAPH_GUARD, graph_content, graph_guard, owned_graph
from kglake.access.guards import CATALOGED, GUARDING, MEMBER_LINKS, OWNED_CLASSES, RECORDS, is_new, read_guard
from kglake.access.protection import is_structure, named
from kglake.access.reservations import reservation
from kglake.access.rule import VERBS, Account, Verdict, decide
from kglake.errors import ConflictError, RefusedError
from kglake.reasoning.reasoner import reasoned_graphs
from kglake.reasoning.rulebook import CELL_PREDICATES, is_axiom
from kglake.sources.addresses import address_of
from kglake.store.claims import ASSIGNER
from kglake.store.declarations import is_declaration
from kglake.store.delta import Delta
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import Quad, Term, literal, text_of
from kglake.store.traits import having
from kglake.store.view import View
from kglake.store.vocabulary import (
    ACCESS_GRAPH,
    DCT,
    DIRECTORY,
    EXTERNAL,
    FILE,
    GUARDS_GRAPH,
    KGL,
    ORIGIN,
    ORIGINS_GRAPH,
    OWL,
    PROV,
    RDF,
    REMOVED_GRAPH,
    SAMPLES_GRAPH,
    SERVICE_GRAPHS,
    SKETCHES_GRAPH,
    SPACE,
    VETOED_GRAPH,
    is_system_graph,
    shorten,
)

if TYPE_CHECKING:
    from kglake.access.view import AccountView

_EQUALITIES = frozenset({OWL.sameAs, OWL.equivalentClass, OWL.equivalentProperty})
_DELETABLE = OWNED_CLASSES | {KGL.File, KGL.Directory, KGL.Source}
_CLAIMS = (ORIGINS_GRAPH, VETOED_GRAPH, REMOVED_GRAPH, SAMPLES_GRAPH, SKETCHES_GRAPH, *having(KGL.NotesOnItsSubjects))
_SPELLED = ("<urn:kglake:resource:", "<urn:kglake:scan:")


class Permit:
    """Raises unless an account may make the change that it `asked` for in its view.

    `draft` is that change to the whole catalog, with its guards settled. A hidden term is judged as an unknown one
    is, until the last step.
    """

    def __init__(self, account: Account, view: AccountView, asked: Delta, draft: Draft) -> None:
        self._account, self._view, self._asked, self._draft = account, view, asked, draft
        changed = asked.added | asked.removed | asked.bookkeeping_added | asked.bookkeeping_removed
        # An external table that goes, as in a merge, takes its place in the folders along.
        gone = {quad[0] for quad in asked.removed if quad[1:] == (RDF.type, KGL.External, "")}
        unplaced = placements_among({quad for quad in asked.removed if quad[0] in gone})
        self._quads = [quad for quad in changed - unplaced if not is_declaration(quad)]
        self._verdicts: dict[Term | None, Verdict] = {}

    def check(self) -> None:
        self._check_graphs()
        for quad in self._quads:
            self._check_kind(quad)
        self._check_rights()
        self._check_moves()
        self._check_aliases()
        _refuse_taken(self._account, self._view, self._quads, self._draft)

    def _guard(self, term: Term, source: View) -> Term | None:
        return None if self._view.sight.hides(term) else source.object(term, KGL.guardedBy, GUARDS_GRAPH)

    def _verdict(self, guard: Term | None) -> Verdict:
        if guard not in self._verdicts:
            self._verdicts[guard] = decide(self._account, read_guard(self._draft, guard) if guard else None)
        return self._verdicts[guard]

    def _refusal(self, what: str, term: Term, why: str) -> RefusedError:
        name = named(self._view.store, term)
        return RefusedError(f"Nothing was stored: {self._account.name} may not {what} {name}, since {why}.")

    @cached_property
    def _reasoned(self) -> set[Term]:
        return reasoned_graphs(self._draft.base)

    def _check_graphs(self) -> None:
        """Changing a graph needs `w`, and emptying it `d`, whatever its triples are about."""
        added, removed = defaultdict[Term, set[Quad]](set), defaultdict[Term, set[Quad]](set)
        for side, quads in ((added, self._asked.added), (removed, self._asked.removed)):
            for quad in quads:
                if graph := owned_graph(quad):
                    side[graph].add(quad)
        for graph in sorted({*added, *removed}):
            guard, gone = graph_guard(graph), {quad for quad in removed[graph] if quad[3]}
            if graph_content(guard) not in self._view.ledger.first and guard not in self._view.ledger.first:
                continue  # it is new, and the account's own
            if self._view.sight.hides(guard):
                raise ConflictError(f"Nothing was stored: the name {graph} is taken. Choose another.")
            verdict = decide(self._account, read_guard(self._draft.base, guard))
            is_only_removal = not added[graph] and gone == removed[graph]
            if not is_only_removal:
                right = "w"
            elif "d" in verdict.rights:
                continue
            else:
                right = "d" if self._is_all(graph, gone) else "w"
            if right not in verdict.rights:
                raise self._refusal(f"{VERBS[right]} the graph", graph, verdict.reason)

    def _is_all(self, graph: Term, quads: set[Quad]) -> bool:
        store = self._view.store
        if graph not in self._reasoned and store.has_more_than(len(quads), graph):
            return False
        return quads.issuperset(Asserted(store).match(g=graph))

    def _check_kind(self, quad: Quad) -> None:
        s, p, o, graph = quad
        if graph in SERVICE_GRAPHS:
            raise self._refusal("change", graph, "only the commands for files and permissions do")
        is_schema = is_system_graph(graph) and graph not in ORIGIN and graph not in ASSIGNER and graph not in _CLAIMS
        if (is_schema or (s in DIRECTORY and not owned_graph(quad))) and not self._verdict(
            self._guard(graph if is_schema else s, self._draft)
        ).manages:
            raise self._refusal("change", graph if is_schema else s, "only an admin with every right on it does")
        if is_structure(quad):
            is_managed = o in (KGL.ManagedFile, KGL.ManagedDirectory) or o in SPACE or (p == KGL.path and o[1] == "@")
            if is_managed:
                raise self._refusal("make up a record of", s, "only `kglake file` and `kglake directory` make those")
            is_own_field = p in (KGL.name, KGL.sourceName) and s in FILE and self._guard(s, self._draft.base)
            if not self._account.is_admin and not is_own_field:
                raise self._refusal("change what a scan records of", s, "only admins keep sources")
        if not self._account.is_admin and (reserved := reservation(self._view.store, quad)):
            raise self._refusal("change", *reserved)
        if not self._account.is_admin and graph in self._reasoned and _is_axiom(self._view.store, quad):
            raise self._refusal(f"change the axiom {shorten(p)} of", s, "only admins write axioms")

    def _check_rights(self) -> None:
        draft, removed = self._draft, [quad for quad in self._asked.removed if not quad[3]]
        deleted = {s for s, p, o, _ in removed if p == RDF.type and o in _DELETABLE}
        # A link goes with what it points to, whoever made it.
        scanned = {s for s, p, _, _ in removed if p == RDF.type and s.startswith(_SPELLED)}
        ended = {each for each in deleted | scanned if not Asserted(draft).has(each)}
        dangling = {quad[:3] for quad in removed if quad[2] in ended and quad[0] not in ended}
        # Whoever sees one of the records may add to it. Its edges need a right on what they lead into.
        judged = (quad for quad in self._quads if quad[:3] not in dangling and not owned_graph(quad))
        needs = {(quad[0], "w") for quad in judged if not quad[0].startswith(RECORDS)}
        taken_out = {o for _, p, o, _ in removed if p in MEMBER_LINKS and not o.startswith(CATALOGED)}
        needs.update((each, "d") for each in deleted | taken_out)
        for term, right in sorted(needs):
            before, after = self._guard(term, draft.base), self._guard(term, draft)
            for guard in {before, after} if right == "w" else {before}:
                if right not in self._verdict(guard).rights:
                    raise self._refusal(VERBS[right], term, self._verdict(guard).reason)

    def _check_moves(self) -> None:
        """To change the guard of what is already there needs what `access place` needs."""
        draft, known = self._draft, self._view.ledger.first
        moved = {s for side in (draft.added, draft.removed) for s, p, _, g in side if (p, g) == GUARDING and s in known}
        moved = {each for each in moved if each not in GRAPH_GUARD}
        confined = {s for s, p, _, g in draft.added if (p, g) == (KGL.confinedTo, ACCESS_GRAPH)}
        for term in sorted(each for each in moved if not each.startswith(RECORDS)):
            verdict = self._verdict(self._guard(term, draft.base))
            is_confined = "d" in verdict.rights and self._guard(term, draft) in confined
            if not (verdict.manages or is_confined or self._is_back(term)):
                raise self._refusal("change the permissions of", term, verdict.reason)

    def _check_aliases(self) -> None:
        """An alias draws later imports to its holder, so it needs the right to make a table at that URL."""
        base = self._draft.base
        for url in sorted(text_of(o) for _, p, o, g in self._asked.added if p == ALIAS and not g):
            keys = [literal(each.key) for each in (address_of(url), *address_of(url).above())]
            there = (it for key in keys for p in (ALIAS, KGL.address) for it in base.subjects(p, key) if it in EXTERNAL)
            if (nearest := next(there, None)) and "w" not in self._verdict(base.object(nearest, *GUARDING)).rights:
                raise ConflictError(f"Nothing was stored: the name {url} is taken. Choose another.")

    def _is_back(self, term: Term) -> bool:
        """An open thing that was removed, and that nothing names, may come back as part of something else."""
        return not self._draft.base.has(term, g=GUARDS_GRAPH) and is_new(self._draft.base, term)


def _is_axiom(view: View, quad: Quad) -> bool:
    s, p, o, g = quad
    is_old_list = p in CELL_PREDICATES and view.has(s, g=g)
    return is_axiom((s, p, o)) or p in _EQUALITIES or is_old_list


def _refuse_taken(account: Account, view: AccountView, quads: Collection[Quad], draft: Draft) -> None:
    """A scanned resource's IRI spells its name, so users who guess at one get the same answer, right or wrong."""
    hides, base = view.sight.hides, draft.base
    written = {table_of_field(o) for _, p, o, g in quads if p in (KGL.output, PROV.generated) and not g}
    for term in sorted({term for quad in quads for term in quad}):
        is_guess = term.startswith(_SPELLED) and term not in view.ledger.first and not draft.has(term, g=GUARDS_GRAPH)
        # A pipeline's name is shared, as a tag's is: another account's hidden runs do not take it.
        # Nor do they take the name of a field in an external table that this account writes too.
        is_written = term in view.ledger.external_fields.sources and table_of_field(term) in written
        is_shared = term in view.ledger.works.of or (is_written and term not in view.ledger.guard_of)
        if hides(term) and not is_shared and term in view.ledger.external_fields.sources:
            raise ConflictError(
                f"Nothing was stored: the name {term} is taken. Ask an admin for the right to read what its table is "
                "made from."
            )
        if (hides(term) and not is_shared) or (is_guess and not account.is_admin) or term in GRAPH_GUARD:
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
