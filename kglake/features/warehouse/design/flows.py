"""What each process reads and writes, and the order in which processes can run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from kglake.errors import InvalidInputError
from kglake.features.warehouse.design import grammar
from kglake.features.warehouse.design.feeds import Feeds
from kglake.features.warehouse.design.mentions import mentions, resolved
from kglake.features.warehouse.design.model import ITSELF, Design, Step
from kglake.features.warehouse.design.origins import Origins
from kglake.store.shacl.support import did_you_mean
from kglake.store.terms import Term, Triple, literal, text_of
from kglake.store.view import reachable
from kglake.store.vocabulary import RDF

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
    """`inputs` are processes, and `attributes` those that its records can have in the end.

    `unset` has those that a step uses and no earlier one sets, each with the words to say so.
    """

    reads: defaultdict[str, Reads] = field(default_factory=lambda: defaultdict(Reads))
    inputs: set[str] = field(default_factory=set)
    attributes: set[Term] = field(default_factory=lambda: {grammar.ID})
    concepts: set[Term] = field(default_factory=set)
    roles: set[Term] = field(default_factory=set)
    unset: dict[Term, str] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)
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
    """By process. Raises unless the processes can run."""

    def __init__(self, design: Design) -> None:
        self._design, self.feeds = design, Feeds.of(design.ontology)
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

    def _reads_any(self, name: str, terms: set[Term]) -> bool:
        """Whether what it reads of the warehouse can change with the triples of these concepts and roles."""
        reads = [self[each].reads[ITSELF] for each in self.upstream(name) if ITSELF in self[each].reads]
        fed = self.feeds.possibly(terms) if reads else set()
        return any(each.is_open or each.named & fed for each in reads)

    def _reads_itself(self, name: str) -> bool:
        return any(ITSELF in self[each].reads for each in self.upstream(name))

    def readers_of(self, triples: Collection[Triple]) -> set[str]:
        """The processes that load, and must run again after these triples have come into the warehouse or left it."""
        readers = set(filter(self._reads_itself, self.waits_for)) if triples else set()
        terms = {o if p == RDF.type else p for _, p, o in triples} if readers else set()
        return (
            readers
            if self.feeds.is_sweeping(terms)
            else {it for it in readers if self._reads_any(it, terms | {RDF.type})}
        )

    def _loaders_read_by(self, name: str) -> set[str]:
        loaders = {other: it.concepts | it.roles for other, it in self.items() if it.loads}
        return {
            other
            for other, terms in (loaders.items() if self._reads_itself(name) else ())
            if self._reads_any(name, terms) or (self.feeds.is_sweeping(terms) and not self._reads_itself(other))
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
                self._transform(flow, step, f"The process {name}, step {number}")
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
            reads.terms |= (values := mentions(text).terms)
            reads.is_open |= mentions(text).is_open
            flow.attributes |= {literal(token.text[1:]) for token, _ in resolved(text, {}) if token.kind == "variable"}
        elif any(value[0] != "<" for value in values):
            raise InvalidInputError("a property must be an IRI, such as ex:name.")
        elif step.operator == "extract":
            if bool(step.operands) == bool(table) or (not table and len(step.operands) < len(step.arguments)):
                raise InvalidInputError(f"write this step as `extract: {grammar.OPERATORS['extract'].example}`.")
            reads.concepts |= (values := {table, *values} if table else values)
            origins.add(context)
        elif table and table not in reads.concepts:
            raise InvalidInputError("extract the table's rows before retrieving their fields.")
        else:
            (reads.roles if origins == {context} else reads.terms).update(values)
        flow.origins.read(step, context, values)

    def _transform(self, flow: Flow, step: Step, place: str) -> None:
        unset = [each for each in grammar.attributes_used(step) if each not in flow.attributes]
        for each in unset:
            spelled, known = self._design.spell(each), ", ".join(sorted(map(self._design.spell, flow.attributes)))
            flow.unset.setdefault(each, f"{place}: no earlier step sets {spelled}. There are: {known}.")
        if step.operator == "aggregate":
            flow.attributes = {grammar.ID, *step.all("by")}.difference(unset)
        made = grammar.attributes_set(step, lacking=unset)
        flow.attributes.update(made, *(self[it].attributes for it in grammar.flows_into(step)))
        flow.origins.transform(step, flow.attributes, {it: self[it].origins for it in grammar.flows_into(step)})
        if step.operator == "load":
            flow.loads = True
            flow.concepts.update(step.operands)
            flow.roles.update(each for each in flow.attributes if each[0] == "<")
