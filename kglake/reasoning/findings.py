"""Puts into words what reasoning finds: inconsistencies, and removed triples that still follow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from kglake.reasoning.closure import Closure
from kglake.reasoning.meanings import MEANINGS
from kglake.reasoning.proofs import Prover, spell
from kglake.store.lexical_forms import is_ill_typed
from kglake.store.terms import Term, Triple

_CAUSES_SHOWN = 20


def capped(messages: Iterable[str], most: int, what: str) -> list[str]:
    found = list(islice(messages, most + 1))
    return found if len(found) <= most else [*found[:most], f"There are more {what}."]


def _listed(closure: Closure, triples: list[Triple]) -> str:
    return "; ".join(capped((spell(closure.facts, triple) for triple in triples), _CAUSES_SHOWN, "causes"))


def inconsistencies(closure: Closure, prover: Prover, asserted: Iterable[Triple], graph: Term) -> Iterator[str]:
    """Those that the closure met, with the asserted triples that cause them, and ill-typed literals in `asserted`."""
    where = f" in {graph}" if graph else ""
    told: set[frozenset[Triple]] = set()
    for clash in sorted(closure.clashes.values(), key=lambda clash: (-len(clash.triples), sorted(clash.triples))):
        found = prover.causes(clash.triples)
        if any(earlier.issuperset(found) for earlier in told):
            continue
        told.add(frozenset(found))
        causes = _listed(closure, found)
        yield f"Inconsistency{where}: {MEANINGS[clash.rule]} ({clash.rule}). It comes from: {causes}"
    typed = [triple for triple in asserted if triple[2][-1] == ">" and triple[2][0] == '"']
    ill_typed = set(filter(is_ill_typed, {triple[2] for triple in typed}))
    for triple in sorted(triple for triple in typed if triple[2] in ill_typed):
        cause = spell(closure.facts, triple)
        yield f"Inconsistency{where}: a literal is ill-typed (dt-not-type). It comes from: {cause}"


def survivors(closure: Closure, prover: Prover, removed: Iterable[Triple]) -> Iterator[str]:
    for triple in sorted(triple for triple in removed if triple not in closure.facts.removed):
        if closure.facts.has(triple) and not prover.is_given(triple):
            yield (
                f"{spell(closure.facts, triple)} remains, because it is inferred from: "
                f"{_listed(closure, prover.causes([triple]))}. Remove one of those; `kglake explain` shows the rules."
            )
