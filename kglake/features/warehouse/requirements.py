"""Whether a requirement is satisfied, and how its answer changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeAlias

from kglake.errors import InvalidInputError, LimitError
from kglake.features.warehouse.design.links import Links, needs_of
from kglake.features.warehouse.design.model import Design
from kglake.features.warehouse.reports import RequirementCheck
from kglake.features.warehouse.selections import Row, select
from kglake.kernel.operation import Session
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import PREFIXES, RDF

# Its rows, or why it has none.
Answer: TypeAlias = Counter[Row] | str

_EXAMPLES = 5
_STANDARD = tuple(f"<{PREFIXES[each]}" for each in ("rdf", "rdfs", "owl"))


def answers(session: Session, design: Design, names: Iterable[str]) -> dict[str, Answer]:
    found: dict[str, Answer] = {}
    for name in sorted(names):
        if name in design.requirements and (query := design.requirements[name].query):
            try:
                found[name] = Counter(select(session, design.sparql(query), design.iri)[1])
            except (InvalidInputError, LimitError) as error:
                found[name] = str(error)
    return found


def lacks(view: View, links: Links, name: str) -> tuple[set[Term], set[Term]]:
    """The terms of a requirement that the warehouse does not know, and those that it knows and nothing fills."""
    design, feeds, need = links.design, links.flows.feeds, needs_of(links.design, links.design.requirements[name])
    loaded = {term for flow in links.flows.values() for term in flow.concepts | flow.roles}
    sure, terms = feeds.surely(loaded), {it for it in need.concepts | need.roles if not it.startswith(_STANDARD)}
    empty = {
        term
        for term in terms - sure
        if not view.has(None, RDF.type, term, design.iri) and not view.has(None, term, None, design.iri)
    }
    missing = empty - feeds.classes - feeds.roles - feeds.possibly(loaded) - {s for s, _, _ in design.ontology}
    return missing, empty - missing


def check_requirement(view: View, links: Links, name: str, now: Answer | None, then: Answer | None) -> RequirementCheck:
    spell = links.design.spell
    missing, unfed = (tuple(sorted(map(spell, terms))) for terms in lacks(view, links, name))
    check = RequirementCheck(name, links.design.requirements[name].title, not missing and not unfed, missing, unfed)
    if not isinstance(now, Counter):
        return replace(check, satisfied=False, error=now) if now else check
    then = then if isinstance(then, Counter) else now

    def examples(rows: Counter[Row]) -> tuple[tuple[str | None, ...], ...]:
        return tuple(tuple(term and spell(term) for term in row) for row in sorted(rows, key=str)[:_EXAMPLES])

    gained, lost = now - then, then - now
    return replace(
        check,
        rows=now.total(),
        gained=gained.total(),
        lost=lost.total(),
        gained_examples=examples(gained),
        lost_examples=examples(lost),
    )
