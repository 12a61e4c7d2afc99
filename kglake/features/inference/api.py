"""`lake.reasoning` and `lake.explain`."""

from __future__ import annotations

from kglake.features.inference import explain, graphs
from kglake.features.inference.explain import Proof
from kglake.kernel.calls import Calls, forward
from kglake.kernel.times import State, spell_state


class Reasoning(Calls, under="reasoning"):
    enable = forward(graphs.enable_reasoning)
    disable = forward(graphs.disable_reasoning)
    ls = forward(graphs.list_reasoned_graphs)


class Proofs(Calls):
    def explain(
        self, subject: str, predicate: str, object: str, *, graph: str = "default", at: State | None = None
    ) -> Proof:
        """Why a triple holds. Each term is a REF, a prefixed name or an IRI; the object can be a value or a tag."""
        return self._run(explain.explain, subject, predicate, object, graph, spell_state(at))
