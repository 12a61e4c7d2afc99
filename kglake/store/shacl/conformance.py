"""Holds a change to the schemas that people wrote."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from kglake.errors import InvalidInputError, ShapeError
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.shacl.findings import Finding, name_in, path_name, wording
from kglake.store.shacl.focus import Focus, changed_triples
from kglake.store.shacl.registry import INDEX, SCHEMA, Registry, keep_whole
from kglake.store.shacl.support import did_you_mean
from kglake.store.store import Store
from kglake.store.terms import Pair, Term, Triple, term_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, PROP

# A resource, the graph of the schema that it breaks (the index, for the strict mode), and how.
Fault: TypeAlias = tuple[Term, Term, Finding]

_SHOWN = 10
_UNDECLARED, _DAMAGED = "Undeclared", "Damaged"


@dataclass(frozen=True)
class SchemaProblem:
    """`message` says all of it. `key` is empty if the fault lies with the resource as a whole.

    It breaks the `schema` of that name, or the rule of that `directory`, or else the strict mode.
    """

    key: str
    message: str
    schema: str | None = None
    directory: str | None = None


def enforce(draft: Draft, *, refuse: bool, named: Collection[Term] | None = None) -> None:
    """Raise `ShapeError` for each violation that the draft brings about, or else add them to its warnings.

    Given the resources that a person `named`, only those are refused, and only their parts are reported.
    """
    if not draft.base.has(g=INDEX) and not any(quad[3] == INDEX for quad in draft.added):
        return
    registry = Registry(draft if keep_whole(draft) else draft.base)
    after, before, changed = Asserted(draft), Asserted(draft.base), changed_triples(draft)
    faults = _judged(registry, after, _affected(registry, after, changed))
    if faults:
        faults -= _judged(registry, before, registry.applying(before, {fault[0] for fault in faults}))
    if registry.mode == "strict":
        keys = {(s, p) for s, p, _ in changed if p in PROP}
        faults |= _undeclared(registry, after, [key for key in keys if after.has(*key) and not before.has(*key)])
    if named is not None:
        faults = {fault for fault in faults if fault[0].startswith(tuple(each[:-1] for each in named))}
    if refuse and (binding := {each for each in faults if each[2].binds and (named is None or each[0] in named)}):
        lines = ["Nothing was stored, because the change breaks a schema:"]
        for name, problems in (first := list(_first(registry, after, binding))):
            lines += [f"  {name}: {problem.message}" for problem in problems]
        if (more := len({fault[0] for fault in binding}) - _SHOWN) > 0:
            lines.append(f"  and {more:,} more resources")
        error = ShapeError("\n".join([*lines, "Mend these in one change. `kglake schema ls` lists what is asked for."]))
        error._faults = tuple(dict.fromkeys((each.key, each.message) for _, problems in first for each in problems))
        raise error
    for name, problems in _first(registry, after, faults):
        draft.warnings.append(f"{name} does not conform: {' '.join(problem.message for problem in problems)}")
    if (more := len({fault[0] for fault in faults}) - _SHOWN) > 0:
        draft.warnings.append(f"{more:,} more resources do not conform. `kglake schema check` lists them all.")


def _affected(registry: Registry, data: View, changed: list[Triple]) -> dict[Term, Focus]:
    work = {graph: registry[graph].targets.affected(data, changed) for graph in registry.in_force}
    if not registry.has_rules:
        return work
    about = defaultdict(list)
    for triple in changed:
        about[triple[0]].append(triple)
    touched, far = registry.ruled_files(data, about), registry.scoped(KGL.BeyondOwnFiles)
    for directory in {*touched, *far}:
        targets = registry[directory].targets
        own = [triple for file in touched.get(directory, ()) for triple in about[file]]
        files = {s for s, p, _ in own if p == DCT.isPartOf}
        files.update(*targets.affected(data, changed if directory in far else own).values())
        if directory in far:
            files = registry.ruled_files(data, files).get(directory, set())
        work[directory] = dict.fromkeys(targets.roots, files) if files else {}
    return work


def _judged(registry: Registry, data: View, work: dict[Term, Focus]) -> set[Fault]:
    faults: set[Fault] = set()
    for graph, focus in work.items():
        try:
            found = registry[graph].examiner.findings(data, focus) if focus else ()
            faults.update((node, graph, finding) for node, finding in found)
        except InvalidInputError:  # a purge has rewritten a pattern or a number
            faults.update((node, graph, Finding(Term(""), _DAMAGED)) for nodes in focus.values() for node in nodes)
    return faults


def _declared(registry: Registry, data: View, nodes: Collection[Term]) -> dict[Term, set[Term]]:
    declared: dict[Term, set[Term]] = defaultdict(set)
    for graph, focus in registry.applying(data, nodes).items():
        for shape, members in focus.items():
            keys = {p for p in registry[graph].targets.properties_read(shape) if p in PROP}
            for node in members:
                declared[node] |= keys
    return declared


def _undeclared(registry: Registry, data: View, keys: Collection[Pair]) -> set[Fault]:
    declared = _declared(registry, data, {node for node, _ in keys})
    return {(node, INDEX, Finding(Term(""), _UNDECLARED, key)) for node, key in keys if key not in declared[node]}


def _first(registry: Registry, data: View, faults: set[Fault]) -> Iterator[tuple[str, list[SchemaProblem]]]:
    nodes = set(sorted({fault[0] for fault in faults})[:_SHOWN])
    for node, problems in worded(registry, data, [fault for fault in faults if fault[0] in nodes]).items():
        yield name_in(data, node), problems


def worded(registry: Registry, data: View, faults: Iterable[Fault]) -> dict[Term, list[SchemaProblem]]:
    """Each resource's problems, in a stable order."""

    @cache
    def problem(graph: Term, finding: Finding) -> SchemaProblem:
        shapes = registry[graph].view
        schema, directory = (SCHEMA(graph), None) if graph in SCHEMA else (None, name_in(data, graph))
        is_damaged = finding.component == _DAMAGED
        clause = "it cannot be judged until the damaged shapes are set again" if is_damaged else ""
        source = f"schema {schema}" if schema else f"rule of {directory}"
        message = f"{clause or wording(shapes, data, finding)} ({source})."
        return SchemaProblem(path_name(shapes, finding.path), message, schema, directory)

    found = defaultdict(set)
    for node, graph, finding in faults:
        if finding.component == _UNDECLARED:
            key = PROP(finding.path)
            hint = did_you_mean(key, map(PROP, _declared(registry, data, [node])[node]))
            hint = hint or " Declare it, or allow other keys with `kglake schema mode schematic`."
            found[node].add(SchemaProblem(key, f"{key} is in no schema for it, and the catalog is strict.{hint}"))
        else:
            found[node].add(problem(graph, finding))
    return {node: sorted(found[node], key=lambda each: (each.key, each.message)) for node in sorted(found)}


class Survey:
    """Judges what is stored: the resources given, or else every one that can have a fault."""

    def __init__(self, registry: Registry, store: Store, nodes: Iterable[Term] | None = None) -> None:
        self._registry, self._data = registry, Asserted(store)
        self._keys: dict[Term, list[Term]] | None = None
        if nodes is None:
            self._keys = _keys_in_use(store) if registry.mode == "strict" else {}
            nodes = set(self._keys)
            for graph in registry.in_force:
                nodes.update(*registry[graph].targets.everywhere(self._data).values())
            nodes.update(*(self._data.subjects(DCT.isPartOf, directory) for directory in registry.rules()))
        self.nodes = sorted(nodes)

    def faults(self, nodes: Collection[Term]) -> set[Fault]:
        """All that is wrong with some of its nodes."""
        registry, data = self._registry, self._data
        faults = _judged(registry, data, registry.applying(data, nodes))
        if registry.mode == "strict":
            said = {node: data.describe(node) if self._keys is None else self._keys.get(node, ()) for node in nodes}
            faults |= _undeclared(registry, data, [(node, p) for node in nodes for p in said[node] if p in PROP])
        return faults


def _keys_in_use(store: Store) -> dict[Term, list[Term]]:
    """Each resource's keys. The query decodes no other term, and so is quicker than reading the triples."""
    used = [term_of(row[0]) for row in store.oxigraph.query("SELECT DISTINCT ?p { ?s ?p ?o }")]  # type: ignore[union-attr]
    keys = defaultdict(list)
    for p in filter(PROP.__contains__, used):
        for node in Asserted(store).subjects(p, None):
            keys[node].append(p)
    return keys
