"""Runs a process's steps on its sources, and gives the triples that it loads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from kglake.errors import InvalidInputError, KglakeError, StorageError
from kglake.features.warehouse.design.flows import Flows
from kglake.features.warehouse.design.grammar import ID
from kglake.features.warehouse.design.model import ITSELF, MIRROR, Design, Source, Step
from kglake.features.warehouse.etl.inputs import Columns, Inputs, columns_of
from kglake.features.warehouse.etl.operators import NOTHING, Operators, Record, by_id, minted, single_id
from kglake.features.warehouse.hierarchy import Hierarchy
from kglake.store.literals import normalise
from kglake.store.terms import DEFAULT_GRAPH, Term, Triple, literal, text_of
from kglake.store.vocabulary import RDF

# A process can change what it reads itself, as when it makes two instances one. It stays due after this many runs.
MOST_RUNS = 5
# One lookup costs about as much as reading this many triples in a row.
_TRIPLES_PER_LOOKUP = 4


class _Graph:
    """An RDF source. A concept or a role stands for all that lie below it."""

    def __init__(self, inputs: Inputs, graph: Term, source: Source) -> None:
        self._inputs, self.graph, self._source = inputs, graph, source

    def extract(self, step: Step, only: Collection[Term] | None) -> list[Record]:
        with self._inputs.read() as store:
            hierarchy, wanted = Hierarchy(store, self.graph, self._source.equivalences), step.operands
            if only is None:
                ids = {it for kind in hierarchy.below(wanted) for it in store.subjects(RDF.type, kind, self.graph)}
            else:
                kinds = {it: store.objects(it, RDF.type, self.graph) for it in only}
                ids = {it for it in only if not hierarchy.above(kinds[it]).isdisjoint(wanted)}
        return [{ID: frozenset([each])} for each in sorted(ids)]

    def values(self, role: Term, ids: set[Term]) -> dict[Term, set[Term]]:
        found = defaultdict(set)
        with self._inputs.read() as store:
            for p in Hierarchy(store, self.graph, self._source.equivalences).below([role]):
                pairs = store.pairs(None, p, None, self.graph, len(ids) * _TRIPLES_PER_LOOKUP)
                if pairs is None:
                    pairs = [(s, o) for s in ids for o in store.objects(s, p, self.graph)]
                for s, o in pairs:
                    found[s].add(o)
        return found


class _Table:
    """A cataloged table. Rows with the same key are one record, and a row without its key is none."""

    def __init__(self, inputs: Inputs, columns: Columns, minting: Term) -> None:
        self._minting, self._fields, self._ids = minting, columns[1], list[Term | None]()
        self._rows = inputs.rows(columns)

    def extract(self, step: Step, only: Collection[Term] | None) -> list[Record]:
        places, prefix = list(map(self._fields.index, step.all("key"))), step.one("as") or self._minting
        keys = ([row[at] for at in places] or [literal(number)] for number, row in enumerate(self._rows, 1))
        self._ids = [minted(prefix, filter(None, key)) if all(key) else None for key in keys]
        return [{ID: frozenset([each])} for each in dict.fromkeys(self._ids) if each]

    def values(self, role: Term, ids: set[Term]) -> dict[Term, set[Term]]:
        found, place = defaultdict(set), self._fields.index(role)
        for key, row in zip(self._ids, self._rows, strict=True):
            if key and (value := row[place]):
                found[key].add(value)
        return found


class Runner:
    """For one state of the sources: a process that several others take records from runs once."""

    def __init__(self, inputs: Inputs, design: Design, flows: Flows) -> None:
        self._inputs, self._design, self._flows = inputs, design, flows
        self._done: dict[str, list[Record]] = {}
        self.warnings: list[str] = []

    def outputs(self, processes: Mapping[str, Collection[Term] | None]) -> dict[str, set[Triple] | str]:
        """What each loads, or why it fails. One that works instance by instance can be given the instances."""
        found: dict[str, set[Triple] | str] = {}
        for name, only in processes.items():
            try:
                found[name] = self._loaded(name, only)
            except StorageError:
                raise
            except KglakeError as error:
                found[name] = str(error)
        return found

    def _loaded(self, name: str, only: Collection[Term] | None) -> set[Triple]:
        quads: list[tuple[Term, Term, Term, Term]] = []
        for step, records in self._steps(name, only):
            for record in records if step.operator == "load" else ():
                if subject := single_id(record):
                    quads += [(subject, RDF.type, concept, DEFAULT_GRAPH) for concept in step.operands]
                    quads += [
                        (subject, p, o, DEFAULT_GRAPH) for p, values in record.items() if p[0] == "<" for o in values
                    ]
        return {quad[:3] for quad in normalise(quads)}

    def _records(self, name: str) -> list[Record]:
        if name not in self._done:
            *_, (_, self._done[name]) = self._steps(name, None)
        return self._done[name]

    def _source(self, process: str, name: str) -> _Graph | _Table:
        source = self._design.sources.get(name, Source())
        if source.table:
            columns = columns_of(source.table, self._flows[process].reads[name].named)
            return _Table(self._inputs, columns, Term(f"{self._design.part('row', name)[:-1]}/>"))
        return _Graph(self._inputs, self._design.iri if name == ITSELF else MIRROR[name], source)

    def _steps(self, name: str, only: Collection[Term] | None) -> Iterator[tuple[Step, list[Record]]]:
        """Each step, with the records after it."""
        operators, records = (
            Operators(self._records, Term(f"{self._design.part('group', name)[:-1]}/>")),
            list[Record](),
        )
        source, opened = None, dict[str, _Graph | _Table]()
        for step in self._design.processes[name]:
            if step.operator == "context":
                context = text_of(step.operands[0])
                if context in self._flows[name].reads and context not in opened:
                    opened[context] = self._source(name, context)
                source = opened.get(context)
            elif step.operator == "extract" and source:
                records = by_id(records + source.extract(step, only))
            elif step.operator == "retrieve" and source:
                ids = {each for record in records for each in record.get(ID, NOTHING)}
                for attribute, role in step.assignments():
                    records = _with_values(records, attribute, source.values(role, ids))
            elif step.operator == "query" and isinstance(source, _Graph):
                records = by_id(records + self._queried(text_of(step.operands[0]), source.graph))
            elif step.operator != "load":
                records = operators.apply(step, records)
            yield step, records
        for attribute, values in operators.dropped.items():
            if values:
                what = f"{len(values):,} values of {self._design.spell(attribute)}"
                self.warnings.append(f"The process {name} left out {what}, which it could not convert or add up.")

    def _queried(self, text: str, graph: Term) -> list[Record]:
        names, rows = self._inputs.select(self._design.sparql(text), graph)
        if "id" not in names:
            raise InvalidInputError("its query must select ?id.")
        attributes = list(map(literal, names))
        return [{name: frozenset([it]) for name, it in zip(attributes, row, strict=True) if it} for row in rows]


def _with_values(records: list[Record], attribute: Term, found: dict[Term, set[Term]]) -> list[Record]:
    return [
        record | {attribute: record.get(attribute, NOTHING).union(*(found.get(it, ()) for it in record.get(ID, ())))}
        for record in records
    ]
