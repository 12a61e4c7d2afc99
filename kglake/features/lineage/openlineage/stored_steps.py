"""A plan's IRI comes from its content, so a plan with other ends or another pipeline is a new one."""

from __future__ import annotations

from collections.abc import Mapping

from kglake.model.plans import End, InFlight, PlanStep
from kglake.store.terms import EMPTY, Term, decode, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, RDF, RDFS

_NOT_SAID = frozenset({RDF.type, RDFS.label, KGL.inPlan, KGL.derivedFrom, KGL.copiedFrom, KGL.influencedBy})


def steps_of(view: View, plan: Term, moved: Mapping[Term, Term]) -> list[PlanStep]:
    """The steps of a stored plan, with the ends that have `moved` in their new places."""
    inside = f"{plan[:-1]}/"

    def end(term: Term) -> End:
        if term.startswith(inside):
            return InFlight(*map(decode, term[len(inside) : -1].split("/")))
        return moved.get(term, term)

    steps = []
    for part in view.subjects(KGL.inPlan, plan):
        facts = view.describe(part)
        if KGL.Operation not in facts[RDF.type]:
            continue
        name, kind, description, stage = (
            text_of(min(facts[p], default=EMPTY)) for p in (RDFS.label, KGL.operationKind, RDFS.comment, KGL.stage)
        )
        inputs, outputs, indirect = (tuple(map(end, facts[p])) for p in (KGL.input, KGL.output, KGL.indirectInput))
        said = {quad[1:3] for each in facts[KGL.output] if each.startswith(inside) for quad in view.match(each)}
        says = tuple(pair for pair in said if pair[0] not in _NOT_SAID)
        keeps = bool(facts[KGL.keptInput])
        steps.append(PlanStep(name, kind, inputs, outputs, indirect, keeps, description or None, stage or None, says))
    return steps
