"""Follows each attribute through a process's operators, to the terms of the sources that it depends on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from kglake.features.warehouse.design import grammar
from kglake.features.warehouse.design.model import Construct, Step
from kglake.store.terms import Term


class Origins:
    """`loaded` has, for each concept and role that the process loads, the source terms that can change its triples.

    Those in `records` decide which records there are, and so bear on every attribute.
    """

    def __init__(self) -> None:
        self.loaded: defaultdict[Term, set[Construct]] = defaultdict(set)
        self._values: dict[Term, set[Construct]] = {}
        self.records: set[Construct] = set()

    def _of(self, attributes: Iterable[Term]) -> set[Construct]:
        return {each for name in attributes for each in self._values.get(name, ())}

    def _add(self, attribute: Term, origins: set[Construct]) -> None:
        self._values[attribute] = self._of([attribute]) | origins

    def read(self, step: Step, source: str, terms: Iterable[Term]) -> None:
        """An `extract`, a `retrieve` or a `query`, which reads these terms."""
        if step.operator == "retrieve":
            for attribute, role in step.assignments():
                self._add(attribute, {(source, role)})
        else:
            self.records.update((source, term) for term in terms)

    def transform(self, step: Step, attributes: Iterable[Term], inputs: Mapping[str, Origins]) -> None:
        """Any step. The records have `attributes` after it, and `inputs` are the processes that it names."""
        used = self._of(grammar.attributes_used(step))
        match step.operator:
            case "filter":
                self.records |= used
            case "merge" | "aggregate":
                made: defaultdict[Term, set[Construct]] = defaultdict(set)
                is_merge = step.operator == "merge"
                for name, template in step.assignments(*grammar.OPERATORS[step.operator].words):
                    made[name] |= self._of(grammar.attributes_in(template))
                self.records |= set() if is_merge else self._of(step.all("by"))
                self._values = (self._values if is_merge else {}) | made
            case "split" | "sort":
                self._values |= dict.fromkeys(grammar.attributes_set(step), used)
                self.records |= used if step.text("limit") else set()
            case "union" | "join" | "synchronize":
                for other in inputs.values():
                    matching = used | other.records | other._of(step.all("equals" if step.operator == "join" else "on"))
                    self.records |= set() if step.text("keep") == "all" else matching
                    for name, origins in other._values.items():
                        if name != grammar.ID:
                            self._add(name, origins | matching)
            case "load":
                for concept in step.operands:
                    self.loaded[concept] |= self.records
                for role in (each for each in attributes if each[0] == "<"):
                    self.loaded[role] |= self.records | self._of([role])
        self.records |= self._of([grammar.ID])
