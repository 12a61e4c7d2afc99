"""Works out the changes that bring a view's store in line with the catalog."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, filterfalse
from typing import TYPE_CHECKING

from kglake.access.ledger import Digest, Ledger, is_shown
from kglake.access.veils import veil_of, veiled_subjects
from kglake.reasoning.reasoner import Reasoner
from kglake.store.declarations import declaration, is_declaration, is_used, used_by
from kglake.store.delta import fold_in
from kglake.store.draft import Draft
from kglake.store.marks import Asserted, mark_of, marked_graph
from kglake.store.remains import may_be_remains, settle_seen_remains
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.vocabulary import HISTORY_GRAPH, KGL, ONTOLOGY_GRAPH, RDF, REMOVED_GRAPH, SKOS, STATE_GRAPH

if TYPE_CHECKING:
    from kglake.access.sight import Sight

_MADE_BY_A_VIEW = (HISTORY_GRAPH, ONTOLOGY_GRAPH, STATE_GRAPH)


def asserted_about(store: Store, subjects: Iterable[Term]) -> set[Quad]:
    """The quads of these subjects that a view may take."""
    quads, inferred = set(), set()
    for quad in store.about(subjects):
        if (graph := marked_graph(quad[3])) is not None:
            inferred.add((*quad[:3], graph))
        elif quad[3] not in _MADE_BY_A_VIEW:
            quads.add(quad)
    return set(filter(is_shown, quads - inferred))


def seen_about(whole: Store, sight: Sight, subjects: Iterable[Term]) -> set[Quad]:
    return set(filter(sight.sees, asserted_about(whole, filterfalse(sight.hides, subjects))))


def replayed(
    ledger: Ledger, news: list[Digest], hidden: set[Term], most: float = float("inf")
) -> Iterator[tuple[set[Quad], set[Quad]]]:
    """What these commits remove and add that names nothing `hidden`: in one batch, or in several of `most` quads."""
    gone, come = set[Quad](), set[Quad]()
    for digest in news:
        if hidden.issuperset(digest.subjects()):
            continue
        if len(gone) + len(come) > most:
            yield gone, come
            gone, come = set(), set()
        delta = ledger.delta(digest)
        removed, added = (
            {quad for quad in chain(*parts) if hidden.isdisjoint((*quad, veil_of(quad))) and is_shown(quad)}
            for parts in ((delta.removed, delta.bookkeeping_removed), (delta.added, delta.bookkeeping_added))
        )
        fold_in(gone, come, removed, added)
    yield gone, come


def naming(store: Store, terms: Iterable[Term]) -> set[Term]:
    """The subjects of the quads that name these terms in any place, or have one as their veil."""
    subjects = set[Term]()
    for term in terms:
        subjects.update(veiled_subjects(store, term))
        quads = (*store.match(o=term, g=None), *store.match(p=term, g=None), *store.match(g=term))
        subjects.update([term], (quad[0] for quad in quads if quad[3] != HISTORY_GRAPH))
    return subjects


def changed(store: Store, gone: set[Quad], come: set[Quad]) -> Draft:
    """`gone` are asserted in the store, and `come` are not, though they may be inferred there.

    The remains of what is gone are an exception, since a view settles those for itself.
    """
    if store.has(g=REMOVED_GRAPH):
        held = Asserted(store)
        gone = {quad for quad in gone if not may_be_remains(quad) or held.has(*quad)}
        come = {quad for quad in come if not (may_be_remains(quad) and held.has(*quad))}
    known = {subject for subject in {quad[0] for quad in come} if store.has(subject, g=None)}
    draft, inferred = Draft(store), {quad for quad in come if quad[0] in known and store.has(*mark_of(quad))}
    draft.remove_stored([*gone, *map(mark_of, inferred)])
    draft.add_new(come - inferred)
    return draft


def made_equal(store: Store, subjects: Iterable[Term], wanted: set[Quad]) -> Draft:
    held = asserted_about(store, subjects)
    return changed(store, held - wanted, wanted - held)


def _replaced(said: list[Quad]) -> set[Term]:
    """The properties of a declaration that these take the place of. A term's translations stand beside its name."""
    is_term = any(quad[1:3] == (SKOS.inScheme, KGL.Glossary) for quad in said)
    return {p for _, p, o, _ in said if not is_term or o[-1] == '"'} - {RDF.type, SKOS.inScheme}


def finish(draft: Draft, reasoner: Reasoner, others: Collection[Term] = (), *, is_copy: bool = False) -> None:
    """Declare exactly what is in use, so that a hidden use changes nothing, and then infer.

    `others` are terms whose declarations may be wrong already. The store may be a fresh copy of the catalog.
    """
    settle_seen_remains(draft, is_copy=is_copy)
    # A mark goes when its triple, which was only inferred, is asserted.
    used = used_by([*draft.added, *((s, p, o, DEFAULT_GRAPH) for s, p, o, g in draft.removed if marked_graph(g) == "")])
    for term in used_by(draft.removed).union(used, others):
        said = Asserted(draft).match(term)
        replaced = _replaced([quad for quad in said if not is_declaration(quad)])
        wanted = declaration(term) if term in used or is_used(draft, term) else set()
        wanted = {quad for quad in wanted if quad[1] not in replaced}
        draft.retract_quads(set(filter(is_declaration, said)) - wanted)
        draft.assert_quads(wanted.difference(said))
    if draft:
        reasoner.infer(draft)
