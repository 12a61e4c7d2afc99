"""Writes pipelines, runs and plans. Edges are never written by themselves: they follow from the plans in force."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from kglake import wording
from kglake.access.protection import named
from kglake.errors import InvalidInputError
from kglake.kernel.operation import Edit
from kglake.model.labels import check_text, clean_label, label_of
from kglake.model.properties import set_value
from kglake.model.status import deprecated_among, status_of
from kglake.store.declarations import declare_used, tidy
from kglake.store.marks import Asserted
from kglake.store.plan_edges import LINEAGE_ORIGIN, PlanEdges
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Pair, Quad, Term, decode, encode, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PIPELINE, PLAN, PROV, RDF, RDFS, RUN, VETOED_GRAPH

RunStatus: TypeAlias = Literal["running", "complete", "failed", "aborted"]
_NOT_SAID = frozenset({RDF.type, RDFS.label, KGL.inPlan, KGL.derivedFrom, KGL.copiedFrom, KGL.influencedBy})


@dataclass(frozen=True, order=True)
class InFlight:
    """A field that is in no table, by the operation that makes it and its name."""

    operation: str
    name: str


End: TypeAlias = Term | InFlight


@dataclass(frozen=True)
class PlanStep:
    """Each output is derived from all `inputs`, and influenced by all `indirect` ones. Ends are fields, or tables.

    Several steps can share a name, as those of one write do. With `keeps_properties` the outputs are copies of the
    inputs. `says` holds for each in-flight output, such as a tag that it adds or stops, or `kgl:masks`.
    """

    name: str
    kind: str
    inputs: tuple[End, ...] = ()
    outputs: tuple[End, ...] = ()
    indirect: tuple[End, ...] = ()
    keeps_properties: bool = False
    description: str | None = None
    stage: str | None = None
    says: tuple[Pair, ...] = ()


def _ends(ends: Iterable[End]) -> list[str]:
    return sorted(set(map(repr, ends)))


def _spelled(step: PlanStep) -> str:
    texts = step.name, step.kind, step.keeps_properties, step.description, step.stage, sorted(step.says)
    return repr((*texts, _ends(step.inputs), _ends(step.outputs), _ends(step.indirect)))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def in_flight_iri(plan: Term, field: InFlight) -> Term:
    return Term(f"{plan[:-1]}/{encode(field.operation)}/{encode(field.name)}>")


def pipeline_iri(name: str, namespace: str) -> Term:
    return Term(f"{PIPELINE[namespace][:-1]}/{encode(name)}>")


class PlanWriter:
    """Each method can be repeated without effect. Call `finish` before the commit."""

    def __init__(self, edit: Edit) -> None:
        self._edit, self._draft, self._claims, self._view = edit, edit.draft, edit.claims, Asserted(edit.draft)
        self._touched: set[Term] = set()
        self._confirmed: set[Term] = set()
        self._rebuilt: set[Term] = set()
        self._read: set[Term] = set()
        edit.purpose = "lineage"

    def _say(self, subject: Term, pairs: Iterable[Pair]) -> None:
        self._claims.add([(subject, p, o, DEFAULT_GRAPH) for p, o in pairs])

    def pipeline(self, name: str, namespace: str = "") -> Term:
        name = clean_label(name, "A pipeline's name")
        pipeline = pipeline_iri(name, namespace)
        self._say(pipeline, [(RDF.type, KGL.Pipeline), (RDFS.label, literal(name))])
        self._say(pipeline, [(KGL.namespace, literal(namespace))] if namespace else [])
        return pipeline

    def run(
        self, id: str, pipeline: Term, status: RunStatus | None, started: datetime | None, ended: datetime | None
    ) -> Term:
        """What is None stays as it was."""
        run = RUN[clean_label(id, "A run's id")]
        self._say(run, [(RDF.type, KGL.Run)])
        set_value(self._edit, run, KGL.pipeline, pipeline)
        for predicate, value in ((KGL.runStatus, status), (PROV.startedAtTime, started), (PROV.endedAtTime, ended)):
            if value is not None:
                set_value(self._edit, run, predicate, literal(value))
        return run

    def touches(self, run: Term, used: Iterable[Term], generated: Iterable[Term]) -> None:
        self._read.update(used := list(used))
        self._say(run, [*((PROV.used, each) for each in used), *((PROV.generated, each) for each in generated)])

    def plan(self, pipeline: Term, steps: Sequence[PlanStep]) -> Term:
        """Its IRI comes from its content, whatever the order of the steps. It gives edges once it is followed."""
        self._read.update(end for step in steps for end in (*step.inputs, *step.indirect) if isinstance(end, str))
        by_key = {_spelled(step): step for step in steps}
        plan = PLAN[_hash("\n".join([pipeline, *sorted(by_key)]))]
        if self._view.has(plan):
            if not (self._view.has(plan, KGL.lostEnds) and self._edit.authors.may_change_plan(plan)):
                return plan
            self._claims.remove(self._view.match(plan, KGL.lostEnds), veto=False)
        made = {each for step in steps for each in step.outputs}
        quads: list[Quad] = [(plan, RDF.type, KGL.Plan, DEFAULT_GRAPH), (plan, KGL.pipeline, pipeline, DEFAULT_GRAPH)]

        def term(end: End) -> Term:
            if isinstance(end, InFlight) and end not in made:
                raise InvalidInputError(f"No operation {end.operation!r} of this run makes a field {end.name!r}.")
            return in_flight_iri(plan, end) if isinstance(end, InFlight) else end

        for key, step in by_key.items():
            texts = (
                (RDFS.label, clean_label(step.name, "An operation's name")),
                (KGL.operationKind, clean_label(step.kind, "An operation's kind")),
                (RDFS.comment, step.description),
                (KGL.stage, step.stage),
            )
            pairs = [(RDF.type, KGL.Operation), (KGL.inPlan, plan)]
            pairs += [(p, literal(check_text(text, "A description or stage"))) for p, text in texts if text]
            kept = step.inputs if step.keeps_properties else ()
            roles = {KGL.input: step.inputs, KGL.keptInput: kept, KGL.indirectInput: step.indirect}
            pairs += [(p, term(end)) for p, ends in (roles | {KGL.output: step.outputs}).items() for end in ends]
            quads += [(Term(f"{plan[:-1]}#{_hash(key)[:12]}>"), p, o, DEFAULT_GRAPH) for p, o in pairs]
            for end in step.outputs:
                if isinstance(end, InFlight):
                    pairs = [(RDF.type, KGL.InFlightField), (KGL.inPlan, plan), (RDFS.label, literal(end.name))]
                    quads += [(term(end), p, o, DEFAULT_GRAPH) for p, o in (*pairs, *step.says)]
        self._claims.add(quads)
        if self._draft.base.has(plan, KGL.lostEnds):
            self._touched |= self.outputs(plan)
        return plan

    def outputs(self, plan: Term) -> set[Term]:
        return {each for part in self._view.subjects(KGL.inPlan, plan) for each in self._view.objects(part, KGL.output)}

    def follow(self, follower: Term, plans: Sequence[Term]) -> None:
        """Make these the plans of a run, or of a pipeline that has no runs. A plan that nothing follows is removed."""
        authors = self._edit.authors
        for plan in sorted(set(self._view.objects(follower, KGL.followed)).difference(plans)):
            if not authors.may_unfollow(follower, plan):
                self.spare(plan)
                continue
            self._claims.remove([(follower, KGL.followed, plan, DEFAULT_GRAPH)], veto=False)
            if not self._view.has(None, KGL.followed, plan) and authors.may_change_plan(plan):
                self._touched |= self.outputs(plan)
                for each in (*self._view.subjects(KGL.inPlan, plan), plan):
                    self._claims.erase(each)
        for plan in plans:
            superseded = self._view.match(plan, KGL.supersededFor)
            if superseded or not self._view.has(follower, KGL.followed, plan):
                self._claims.remove(superseded, veto=False)
                self._touched |= self.outputs(plan)
            self._say(follower, [(KGL.followed, plan)])

    def confirm(self, plan: Term, *, replaces: bool = False) -> None:
        """A run has just followed the plan. That is new evidence, so its edges hold even if a person removed them.

        If the run `replaces` what it wrote, that no longer holds members which its inputs have lost.
        """
        self._confirmed.add(plan)
        self._touched |= (outputs := self.outputs(plan))
        self._rebuilt |= outputs if replaces else set()
        for output in outputs if self._view.has(p=KGL.gone) else ():  # what a run writes is there again
            self._claims.remove(self._view.match(output, KGL.gone), veto=False)

    def review(self, output: Term) -> None:
        """Have its edges worked out again, though its plans are the same."""
        self._touched.add(output)

    def spare(self, plan: Term) -> None:
        """Say that a plan stays in force, though the actor's lineage would have replaced it."""
        pipeline = label_of(self._view, self._view.object(plan, KGL.pipeline) or plan)
        warning = (
            f"Earlier lineage of {pipeline} stays, since another account recorded it. It or an admin can replace it."
        )
        self._edit.warnings += [warning] * (warning not in self._edit.warnings)

    def supersede(self, plan: Term, table: Term) -> None:
        """The plan stays on record, and no longer gives edges into this table or its fields."""
        self._say(plan, [(KGL.supersededFor, table)])
        self._touched |= self.outputs(plan)

    def finish(self) -> None:
        """Work out the edges into all that changed plans make. What a person said of one stands."""
        rebuilt = set[Term]()
        edges = PlanEdges(self._draft, rebuilt=rebuilt)
        rebuilt.update(self._rebuilt, *map(edges.members.inside, self._rebuilt))
        has_vetoes, restored = bool(self._confirmed) and self._draft.base.has(g=VETOED_GRAPH), set[Term]()
        for output in sorted(self._touched.union(*map(edges.members.inside, self._touched))):
            given = edges.into(output) if self._view.has(output) else {}
            vetoed = [quad[1:3] for quad in self._draft.match(output, g=VETOED_GRAPH)] if has_vetoes else []
            if lifted := [edge for edge in vetoed if not self._confirmed.isdisjoint(given.get(edge, ()))]:
                self._claims.lift_vetoes(output, lifted)
                restored.add(output)
            self._claims.annotate(LINEAGE_ORIGIN, output, sorted(given))
        if names := sorted(named(self._view, each) for each in restored if each not in PLAN):
            self._edit.warnings.append(f"A new run brings back deleted edges into {wording.some(names)}.")
        for table in sorted(deprecated_among(self._draft, self._read)):
            warning = f"This reads a deprecated table. {status_of(self._draft, table)}"
            self._edit.warnings += [warning] * (warning not in self._edit.warnings)
        for each in (self._touched, self._confirmed, self._rebuilt, self._read):
            each.clear()
        declare_used(self._claims)
        tidy(self._claims)


def steps_of(view: View, plan: Term, moved: Mapping[Term, Term] | None = None) -> list[PlanStep]:
    """The steps of a stored plan, with the ends that have `moved` in their new places.

    A plan's IRI comes from its content, so a plan with other ends or another pipeline is a new one.
    """
    inside = f"{plan[:-1]}/"

    def end(term: Term) -> End:
        if term.startswith(inside):
            return InFlight(*map(decode, term[len(inside) : -1].split("/")))
        return moved.get(term, term) if moved else term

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
