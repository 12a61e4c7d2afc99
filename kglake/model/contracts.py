"""Finds and removes the data contracts on tables. `features/contracts` reads and checks them."""

from __future__ import annotations

from kglake.model.checks import results_on
from kglake.store.claims import Claims
from kglake.store.marks import Asserted
from kglake.store.terms import EMPTY, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, ORIGIN, Namespace

CONTRACT = Namespace("urn:kglake:contract:")


def contracts_on(view: View, resource: Term) -> list[Term]:
    """The one that was set on it, and those of folders that bind it."""
    found = (*view.subjects(KGL.contractOn, resource), *sorted(view.subjects(KGL.boundTable, resource)))
    return [each for each in dict.fromkeys(found) if each in CONTRACT]


def origin_of(contract: Term) -> Term:
    """Who asserts the descriptions, owners and tags that it gives."""
    return ORIGIN[f"contract-{CONTRACT(contract)}"]


def check_id(contract: Term, rule: str) -> str:
    return f"{CONTRACT(contract)}/{rule}"


def results_of(view: View, contract: Term) -> dict[str, Term]:
    """By the ids of their rules."""
    places, start = (
        (*view.objects(contract, KGL.contractOn), *view.objects(contract, KGL.boundTable)),
        check_id(contract, ""),
    )
    ids = {it: text_of(view.object(it, DCT.identifier) or EMPTY) for each in places for it in results_on(view, each)}
    return {id.removeprefix(start): result for result, id in ids.items() if id.startswith(start)}


def erase_contract(claims: Claims, contract: Term) -> None:
    """With its results, and all that only it said of its tables."""
    for subject in sorted(claims.annotated_by(origin := origin_of(contract))):
        claims.annotate(origin, subject, [])
    for each in (*results_of(Asserted(claims.draft), contract).values(), contract):
        claims.erase(each)
