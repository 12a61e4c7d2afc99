"""What each process reads and writes, and the order in which processes can run."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from kglake.errors import InvalidInputError
from kglake.graph.shacl.support import did_you_mean
from kglake.graph.terms import Term, literal, text_of
from kglake.graph.view import reachable
from kglake.warehouse.design import grammar
from kglake.warehouse.design.feeds import Feeds
from kglake.warehouse.design.mentions import mentions, resolved
from kglake.warehouse.design.model import ITSELF, Design, Step

# With these alone, what is loaded for an instance follows from its own triples.
_PER_INSTANCE = frozenset({"context", "extract", "retrieve", "filter", "convert", "merge", "split", "load"})


@dataclass
class Reads:
    """What a process reads of one source. `roles` are read of the `concepts`' instances only, and `terms` anywhere."""

    concepts: set[Term] = field(default_factory=set)
    roles: set[Term] = field(default_factory=set)
    terms: set[Term] = field(default_factory=set)
    is_open: bool = False

    @property
    def named(self) -> set[Term]:
        return self.concepts | self.roles | self.terms


@dataclass
class Flow:
    """`inputs` are processes, and `attributes` those that its records can have in the end."""

    reads: defaultdict[str, Reads] = field(default_factory=lambda: defaultdict(Reads))
    inputs: set[str] = field(default_factory=set)
    attributes: set[Term] = field(default_factory=lambda: {grammar.ID})
    concepts: set[Term] = field(default_factory=set)
    roles: set[Term] = field(default_factory=set)
    loads: bool = False
    is_per_instance: bool = True


def _in_order(needs: dict[str, set[str]]) -> list[list[str]]:
    sorter, levels = TopologicalSorter(needs), []
    try:
        sorter.prepare()
    except CycleError as cycle:
        names = " -> ".join(cycle.args[1])
        raise InvalidInputError(f"These processes feed each other, so none can run first: {names}.") from None
    while sorter.is_active():
        levels.append(sorted(sorter.get_ready()))
        sorter.done(*levels[-1])
    return levels


class Flows(dict[str, Flow]):
    """By process. Raises unless the processes can run; with `strict`, also for an attribute that nothing sets."""

    def __init__(self, design: Design, *, strict: bool = False) -> None:
        self._design, self._strict, self.feeds = design, strict, Feeds.of(design.ontology)
        inputs = {
            name: {other for step in steps for other in grammar.flows_into(step)}
            for name, steps in design.processes.items()
        }
        for name, others in inputs.items():
            if unknown := min(others - inputs.keys(), default=None):
                hint = did_you_mean(unknown, inputs)
                raise InvalidInputError(f"The process {name} names {unknown!r}, which is no process.{hint}")
        for name in (name for level in _in_order(inputs) for name in level):
            self[name] = self._follow(name, Flow(inputs=inputs[name]))
        self.waits_for = {name: self._loaders_read_by(name) for name, flow in self.items() if flow.loads}
        self.levels = _in_order(self.waits_for)

    def upstream(self, name: str) -> set[str]:
        """The process, and those whose records it takes."""
        return reachable([name], lambda each: self[each].inputs)

    def loaders_of(self, names: set[str]) -> set[str]:
        """The processes that load, among these and those that take their records."""
        return {name for name in self.waits_for if not names.isdisjoint(self.upstream(name))}

    def _loaders_read_by(self, name: str) -> set[str]:
        reads = [self[each].reads[ITSELF] for each in self.upstream(name) if ITSELF in self[each].reads]
        terms, is_open = {term for each in reads for term in each.named}, any(each.is_open for each in reads)
        return {
            other
            for other, flow in (self.items() if reads else ())
            if flow.loads and (is_open or terms & self.feeds.possibly(flow.concepts | flow.roles))
        }

    def _follow(self, name: str, flow: Flow) -> Flow:
        context: str | None = None
        origins: set[str | None] = set()  # the contexts whose instances the records are, and None for any other
        for number, step in enumerate(self._design.processes[name], 1):
            try:
                grammar.check_step(step)
                if step.operator == "context":
                    context = self._source(text_of(step.operands[0]))
                elif step.operator in ("extract", "retrieve", "query"):
                    self._read(flow, step, context, origins)
                self._transform(flow, step)
            except InvalidInputError as error:
                raise InvalidInputError(f"The process {name}, step {number}: {error}") from None
            if step.operator not in _PER_INSTANCE or grammar.ID in grammar.attributes_set(step):
                origins.add(None)
        flow.is_per_instance = None not in origins and all(
            source != ITSELF and not self._design.sources[source].table for source in flow.reads
        )
        return flow

    def _source(self, name: str) -> str:
        if name != ITSELF and name not in self._design.sources:
            hint = did_you_mean(name, self._design.sources)
            raise InvalidInputError(f"{name!r} is not among the sources.{hint}")
        return name

    def _read(self, flow: Flow, step: Step, context: str | None, origins: set[str | None]) -> None:
        if context is None:
            raise InvalidInputError("say which source it reads with a step `context: SOURCE` before it.")
        reads, table = flow.reads[context], context != ITSELF and self._design.sources[context].table
        values = {value for key, value in step.arguments if key != literal("as") or step.operator != "extract"}
        if step.operator == "query":
            if table:
                raise InvalidInputError("a table cannot be queried with SPARQL. Use extract and retrieve.")
            text = self._design.sparql(text_of(step.operands[0]))
            reads.terms |= mentions(text).terms
            reads.is_open |= mentions(text).is_open
            flow.attributes |= {literal(token.text[1:]) for token, _ in resolved(text, {}) if token.kind == "variable"}
        elif any(value[0] != "<" for value in values):
            raise InvalidInputError("a property must be an IRI, such as ex:name.")
        elif step.operator == "extract":
            if bool(step.operands) == bool(table) or (not table and len(step.operands) < len(step.arguments)):
                raise InvalidInputError(f"write this step as `extract: {grammar.OPERATORS['extract'].example}`.")
            reads.concepts |= {table, *values} if table else values
            origins.add(context)
        elif table and table not in reads.concepts:
            raise InvalidInputError("extract the table's rows before retrieving their fields.")
        else:
            (reads.roles if origins == {context} else reads.terms).update(values)

    def _transform(self, flow: Flow, step: Step) -> None:
        unset = [each for each in grammar.attributes_used(step) if each not in flow.attributes]
        if unset and self._strict:
            known = sorted(map(self._design.spell, flow.attributes))
            raise InvalidInputError(
                f"no earlier step sets {self._design.spell(unset[0])}. There are: {', '.join(known)}."
            )
        if step.operator == "aggregate":
            flow.attributes = {grammar.ID, *step.all("by")}
        flow.attributes.update(grammar.attributes_set(step), *(self[it].attributes for it in grammar.flows_into(step)))
        if step.operator == "load":
            flow.loads = True
            flow.concepts.update(step.operands)
            flow.roles.update(each for each in flow.attributes if each[0] == "<")
