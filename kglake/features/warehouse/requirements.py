"""Whether a requirement is satisfied, and how its answer changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

from kglake.errors import InvalidInputError, LimitError
from kglake.features.warehouse.design.links import Links, needs_of
from kglake.features.warehouse.design.model import Design
from kglake.features.warehouse.impact.traces import Tracer
from kglake.features.warehouse.reports import RequirementCheck, RequirementState
from kglake.features.warehouse.selections import Row, Selector
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PREFIXES, RDF

_EXAMPLES = 5
_STANDARD = tuple(f"<{PREFIXES[each]}" for each in ("rdf", "rdfs", "owl"))
_WORST_FIRST = ("failed", "paused", "waiting", "stale", "due")


@dataclass(frozen=True)
class Rows:
    """It `is_empty` if an empty warehouse would give the same, as with a count of 0."""

    rows: Counter[Row]
    is_empty: bool


# Its rows, or why it has none.
Answer: TypeAlias = Rows | str


def answers(select: Selector, design: Design, names: Iterable[str]) -> dict[str, Answer]:
    found: dict[str, Answer] = {}
    for name in sorted(names):
        if name in design.requirements and (query := design.requirements[name].query):
            try:
                rows = Counter(select(text := design.sparql(query), design.iri)[1])
                found[name] = Rows(rows, not rows or rows == Counter(select(text, design.part("nothing"))[1]))
            except (InvalidInputError, LimitError) as error:
                found[name] = str(error)
    return found


def has_rows(answer: Answer | None) -> bool:
    return isinstance(answer, Rows) and not answer.is_empty


def marked_empty(view: View, design: Design) -> set[str]:
    """The requirements that a change has emptied. Nothing is wrong with one that never had an answer."""
    return {name for name in design.requirements if view.has(design.part("requirement", name), KGL.emptied)}


def erased_terms(view: View, links: Links) -> set[Term]:
    """The concepts and roles that a process has loaded, and that someone has taken out of the warehouse's graph."""
    design = links.design
    return {
        term
        for name, flow in links.flows.items()
        for term in flow.concepts | flow.roles
        if not _is_filled(view, design.iri, term) and _is_filled(view, design.process(name), term)
    }


def lacks(view: View, links: Links, name: str, erased: set[Term]) -> tuple[set[Term], set[Term]]:
    """The terms of a requirement that the warehouse does not know, and those that it knows and nothing fills."""
    design, feeds, need = links.design, links.flows.feeds, needs_of(links.design, links.design.requirements[name])
    loaded = {term for flow in links.flows.values() for term in flow.concepts | flow.roles}
    sure, terms = (
        feeds.surely(loaded - erased),
        {it for it in need.concepts | need.roles if not it.startswith(_STANDARD)},
    )
    empty = {term for term in terms - sure if not _is_filled(view, design.iri, term)}
    missing = empty - feeds.classes - feeds.roles - feeds.possibly(loaded) - {s for s, _, _ in design.ontology}
    return missing, empty - missing


def _is_filled(view: View, graph: Term, term: Term) -> bool:
    return view.has(None, RDF.type, term, graph) or view.has(None, term, None, graph)


def filled_requirements(view: View, design: Design, names: Iterable[str]) -> dict[str, Answer]:
    """What stands for the answer of a requirement without a query: it is empty if one of its concepts is."""
    needs = {name: design.requirements[name] for name in names if name in design.requirements}
    return {
        name: Rows(Counter(), not all(_is_filled(view, design.iri, term) for term in need.concepts))
        for name, need in needs.items()
        if not need.query
    }


def check_requirements(
    view: View,
    links: Links,
    names: Collection[str],
    states: Mapping[str, str],
    now: Mapping[str, Answer],
    then: Mapping[str, Answer],
) -> dict[str, RequirementCheck]:
    """`states` has the processes that are not current. `now` and `then` are the answers after a change and before."""
    design, tracer, marked = links.design, Tracer(view, links, backward=True), marked_empty(view, links.design)
    now, found = {**now, **filled_requirements(view, design, names)}, {}
    erased = erased_terms(view, links) if names else set()
    for name in sorted(set(names).intersection(design.requirements)):
        missing, unfed = (tuple(sorted(map(design.spell, terms))) for terms in lacks(view, links, name, erased))
        late = sorted(tracer.ends([design.part("requirement", name)], "process") & states.keys()) if states else []
        answer, earlier = now.get(name), then.get(name)
        is_emptied = isinstance(answer, Rows) and answer.is_empty and (name in marked or has_rows(earlier))
        faults = {"emptied": is_emptied, "unfed": missing or unfed, "failed": isinstance(answer, str)}
        said = [word for word, holds in faults.items() if holds] + [
            word for word in _WORST_FIRST if word in map(states.get, late)
        ]
        state = cast(RequirementState, said[0] if said else "satisfied")
        need, error = design.requirements[name], answer if isinstance(answer, str) else None
        check = RequirementCheck(name, need.title, not said, missing, unfed, error=error, state=state)
        check = replace(check, not_current=tuple(late))
        found[name] = _compared(check, design, answer, earlier) if need.query and isinstance(answer, Rows) else check
    return found


def _compared(check: RequirementCheck, design: Design, now: Rows, then: Answer | None) -> RequirementCheck:
    def examples(rows: Counter[Row]) -> tuple[tuple[str | None, ...], ...]:
        return tuple(tuple(term and design.spell(term) for term in row) for row in sorted(rows, key=str)[:_EXAMPLES])

    if not isinstance(then, Rows):
        return replace(check, rows=now.rows.total())
    gained, lost = now.rows - then.rows, then.rows - now.rows
    return replace(
        check,
        rows=now.rows.total(),
        rows_before=then.rows.total(),
        gained=gained.total(),
        lost=lost.total(),
        gained_examples=examples(gained),
        lost_examples=examples(lost),
    )
