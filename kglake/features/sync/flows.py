"""Records another system's lineage. Each of its processes is a pipeline with one plan, from which edges follow."""

from __future__ import annotations

from collections.abc import Collection

from kglake.features.sync.batches import Flow, native_text
from kglake.features.sync.own import pipeline_of, pipeline_prefix
from kglake.kernel.operation import Edit
from kglake.model.labels import LONGEST_LABEL, LONGEST_TEXT
from kglake.model.plans import PlanStep, PlanWriter
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Term, decode, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import EXTERNAL, KGL, RDF, RDFS

_ENDS = (KGL.input, KGL.output, KGL.indirectInput)


def pulled_flows(view: View, system: str) -> set[str]:
    """The ids of those that came by a pull."""
    prefix, found = pipeline_prefix(system), view.subjects(KGL.pulledFrom, literal(system))
    return {decode(each[len(prefix) : -1]) for each in found if each.startswith(prefix)}


class Flows:
    """Call `finish` before the commit."""

    def __init__(self, edit: Edit, system: str) -> None:
        self._edit, self._draft, self._system, self._plans = edit, edit.draft, system, PlanWriter(edit)
        self._prefix = pipeline_prefix(system)

    def put(self, flow: Flow, inputs: list[Term], outputs: list[Term], indirect: list[Term], *, pulled: bool) -> bool:
        """Says whether it gives any edge. It keeps its ends that are gone, until it reads something new."""
        had = self._ends(flow.id) if self._draft.has(p=KGL.gone) else None
        if had and set(inputs) <= set(had[0]):
            inputs, outputs, indirect = (
                now + [each for each in old if each not in now and self._is_gone(each)]
                for now, old in zip((inputs, outputs, indirect), had, strict=True)
            )
        if not outputs or not (inputs or indirect):
            self.remove(flow.id)
            return False
        pipeline, claims = pipeline_of(self._system, flow.id), self._edit.claims
        name = (flow.name.strip() or "process")[:LONGEST_LABEL]
        pairs = [(RDF.type, KGL.Pipeline), (RDFS.label, literal(name)), (KGL.namespace, literal(self._system))]
        pairs += [(KGL.pulledFrom, literal(self._system))] * pulled
        ends = {*inputs, *outputs, *indirect}
        if flow.native and all(end in EXTERNAL for end in ends):
            kept = {
                "ends": len({*flow.inputs, *flow.outputs, *flow.indirect}),
                "type": flow.kind,
                "native": flow.native,
            }
            pairs.append((KGL.remoteRecord, literal(native_text(kept))))
        stated = [quad for p in (RDFS.label, KGL.remoteRecord) for quad in self._draft.match(pipeline, p)]
        claims.remove([quad for quad in stated if quad[1:3] not in pairs], veto=False)
        claims.add([(pipeline, p, o, DEFAULT_GRAPH) for p, o in pairs])
        kind, description = (flow.kind.strip() or "process")[:LONGEST_LABEL], (flow.description or "")[:LONGEST_TEXT]
        step = PlanStep(name, kind, tuple(inputs), tuple(outputs), tuple(indirect), description=description or None)
        self._plans.follow(pipeline, [self._plans.plan(pipeline, [step])])
        return True

    def _ends(self, id: str) -> list[list[Term]]:
        """Its inputs, outputs and indirect inputs, as they are stored."""
        draft = self._draft
        plans = draft.objects(pipeline_of(self._system, id), KGL.followed)
        steps = [step for plan in plans for step in draft.subjects(KGL.inPlan, plan)]
        return [[each for step in steps for each in draft.objects(step, end)] for end in _ENDS]

    def _is_gone(self, end: Term) -> bool:
        return self._draft.has(end, KGL.gone)

    def delete(self, id: str) -> None:
        """A process can be deleted along with its output, whose tags still pass to what was made from that."""
        if not any(map(self._is_gone, self._ends(id)[1])):
            self.remove(id)

    def remove(self, id: str) -> None:
        self._drop(pipeline_of(self._system, id))

    def _drop(self, pipeline: Term) -> None:
        if self._draft.has(pipeline):
            self._plans.follow(pipeline, [])
            self._edit.claims.erase(pipeline)

    def cut(self, gone: Collection[Term]) -> None:
        """Take deleted objects out of the system's flows."""
        draft = self._draft
        for step in sorted({step for each in gone for end in _ENDS for step in draft.subjects(end, each)}):
            facts = draft.describe(step)
            for pipeline in [each for plan in facts[KGL.inPlan] for each in draft.objects(plan, KGL.pipeline)]:
                if pipeline.startswith(self._prefix):
                    inputs, outputs, indirect = ([each for each in facts[end] if each not in gone] for end in _ENDS)
                    name, kind, text = (
                        text_of(min(facts[p], default=EMPTY)) for p in (RDFS.label, KGL.operationKind, RDFS.comment)
                    )
                    flow = Flow(decode(pipeline[len(self._prefix) : -1]), name, (), (), (), kind, text)
                    self.put(flow, inputs, outputs, indirect, pulled=False)

    def finish(self) -> None:
        self._plans.finish()
