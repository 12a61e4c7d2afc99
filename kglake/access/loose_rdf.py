"""Keeps an ordinary account from changing RDF in the default graph that is part of no resource, such as a thesaurus."""

from __future__ import annotations

from functools import cache

from kglake.access.guards import CATALOGED
from kglake.access.safeguards import Proposal
from kglake.store.claims import PEOPLE, Claims
from kglake.store.declarations import DECLARED
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import Term, Triple
from kglake.store.traits import has_prefix, having, prefixes
from kglake.store.view import View, reachable
from kglake.store.vocabulary import GUARDS_GRAPH, KGL, RDF, VETOED_GRAPH

_OPEN_CLASSES = having(KGL.OpenToAccounts)
_RESOURCES = (*CATALOGED, *DECLARED, *prefixes(filter(has_prefix, _OPEN_CLASSES)))
_KNOWN_BY_TYPE = {each for each in _OPEN_CLASSES if not has_prefix(each)}


def _is_open_by_type(view: View, term: Term) -> bool:
    return not _KNOWN_BY_TYPE.isdisjoint(Asserted(view).objects(term, RDF.type))


def is_resource(view: View, term: Term) -> bool:
    """Whether it is something that the catalog has commands and permissions for."""
    if term.startswith(_RESOURCES) or view.has(term, g=GUARDS_GRAPH):
        return True
    return view.has(term, KGL.name) or _is_open_by_type(view, term)


def is_admins(view: Draft, term: Term) -> bool:
    """Whether it is loose RDF that a person put there, as opposed to an import of data points."""
    return not is_resource(view, term) and any(PEOPLE in origins for origins in Claims(view).holders(term).values())


def check_loose_rdf(change: Proposal) -> None:
    draft, base = change.draft, Draft(change.draft.base)
    holders_before, holders_after = cache(Claims(base).holders), cache(Claims(draft).holders)

    def state_of(term: Term) -> View:
        """What is there already stays loose, whatever the change links it to or says that it is."""
        return base if Asserted(base).has(term) else draft

    @cache
    def is_open(term: Term) -> bool:
        view = state_of(term)
        if is_resource(view, term):
            return True
        above = reachable([term], lambda each: [quad[0] for quad in view.match(o=each)] if each[0] == "_" else [])
        return any(is_resource(state_of(each), each) or is_own_detail(each) for each in above)

    def is_own_detail(term: Term) -> bool:
        """Such as a publisher that came with a data point."""
        view = state_of(term)
        is_linked = term[0] == "<" and any(_is_open_by_type(view, quad[0]) for quad in view.match(o=term))
        return is_linked and all(change.authors.may_withdraw(quad[:3]) for quad in Asserted(base).match(term))

    def is_withdrawn_by_an_import(triple: Triple) -> bool:
        is_by_hand = change.purpose != "revert" and (*triple, VETOED_GRAPH) in draft.added
        return not is_by_hand and PEOPLE not in holders_before(triple[0]).get(triple[1:], ())

    def goes_with_its_object(triple: Triple) -> bool:
        return triple[2][0] == "<" and _is_open_by_type(base, triple[2]) and not Asserted(draft).has(triple[2])

    refused = [
        (s, p, o)
        for s, p, o in change.added
        if not is_open(s) and (PEOPLE in holders_after(s).get((p, o), ()) or is_admins(base, s))
    ]
    refused += [
        it for it in change.removed if not (is_open(it[0]) or is_withdrawn_by_an_import(it) or goes_with_its_object(it))
    ]
    if refused:
        why = "loose RDF in the default graph is the admins'. Keep yours in a named graph, as with `load --graph`"
        raise change.refusal("change", refused[0][0], why)
