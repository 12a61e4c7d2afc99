"""Finds what breaks the schemas that people wrote: in what is stored, and through a change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, TypeAlias

from kglake.errors import InvalidInputError, ShapeError
from kglake.store.marks import Asserted
from kglake.store.shacl.data_graphs import Reading, worker_reading
from kglake.store.shacl.findings import Finding, name_in, path_name, wording
from kglake.store.shacl.focus import Focus
from kglake.store.shacl.registry import INDEX, SCHEMA, Registry
from kglake.store.shacl.support import did_you_mean
from kglake.store.store import Store
from kglake.store.terms import NO_TERM, Pair, Quad, Term, Triple, term_of, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, PROP

if TYPE_CHECKING:
    from kglake.store.shacl.trails import Trails

# A resource, the graph of the schema that it breaks (the index, for the strict mode), and how.
Fault: TypeAlias = tuple[Term, Term, Finding]
# By the graph of a schema or rule, the nodes to judge.
Work: TypeAlias = dict[Term, Focus]
State: TypeAlias = Callable[[], AbstractContextManager[Reading]]

_SHOWN, _PROBLEMS = 10, 100
_UNDECLARED, _UNJUDGED = Term("undeclared"), Term("unjudged")


@dataclass(frozen=True)
class SchemaProblem:
    """`message` says all of it. `key` is empty if the fault lies with the resource as a whole.

    It breaks the `schema` of that name, or the rule of that `directory`, or else the strict mode. If a `policy` of the
    schema is broken, that is its name. `paths` are the ways through the catalog that bring it about.
    """

    key: str
    message: str
    schema: str | None = None
    directory: str | None = None
    policy: str | None = None
    paths: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        """The message without the paths."""
        return self.message.removesuffix(_told(self.paths))


def _told(paths: tuple[str, ...]) -> str:
    return f" Path: {'; '.join(paths)}." if paths else ""


@dataclass(frozen=True)
class Task:
    """What to judge of a change: the nodes of the `work`, and for the strict mode the `keys` that resources gain.

    Given the resources that a person `named`, only those can be refused. Given faults `among`, no others count.
    """

    work: Work
    keys: list[Pair]
    named: Collection[Term] | None = None
    among: frozenset[Fault] | None = None


@dataclass(frozen=True)
class Verdict:
    """`binding` are the faults that refuse a person's change, with that `refusal`. `warnings` report all faults."""

    binding: frozenset[Fault] = frozenset()
    refusal: ShapeError | None = None
    warnings: tuple[str, ...] = ()


def affected(registry: Registry, data: View, changed: list[Triple]) -> Work:
    """The nodes whose shapes read a changed triple. `data` is the graph after the change."""
    work = {graph: registry[graph].targets.affected(data, changed) for graph in registry.in_force}
    about = defaultdict(list)
    for triple in changed if registry.has_rules else ():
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
    return {graph: focus for graph, focus in work.items() if focus}


def judge(registry: Registry, before: State, after: State, task: Task) -> Verdict:
    """Only the faults that the change brings about count."""
    with after() as data:
        faults = _judged(registry, data, task.work)
        undeclared = _undeclared(registry, data, task.keys)
    if faults:
        with before() as data:
            suspects: dict[Term, set[Term]] = defaultdict(set)
            for node, graph, _ in faults:
                suspects[graph].add(node)
            work = {
                graph: {root: nodes & suspects[graph] & task.work[graph].get(root, set()) for root, nodes in it.items()}
                for graph, it in registry.applying(data, set().union(*suspects.values())).items()
                if graph in suspects
            }
            faults -= _judged(registry, data, work)
    faults |= undeclared
    if task.among is not None:
        faults &= task.among
    if not faults:
        return Verdict()
    binding = {each for each in faults if each[2].binds and (task.named is None or each[0] in task.named)}
    with after() as data:
        first = list(_first(registry, data, faults))
        refused = first if binding == faults else list(_first(registry, data, binding))
    warnings = [f"{name} does not conform: {' '.join(it.message for it in problems)}" for name, problems in first]
    if (more := len({fault[0] for fault in faults}) - _SHOWN) > 0:
        warnings.append(f"{more:,} more resources do not conform. `kglake schema check` lists them all.")
    return Verdict(frozenset(binding), _refusal(refused, binding) if binding else None, tuple(warnings))


def judge_in_worker(store: Store, removed: list[Quad], added: list[Quad], task: Task) -> Verdict:
    after = partial(worker_reading, store, removed, added)
    with after() as data:
        registry = Registry(data).loaded(task.work)
    return judge(registry, partial(worker_reading, store), after, task)


def _refusal(first: list[tuple[str, list[SchemaProblem]]], binding: set[Fault]) -> ShapeError:
    lines = ["Nothing was stored, because the change breaks a schema:"]
    lines += [f"  {name}: {problem.message}" for name, problems in first for problem in problems]
    if (more := len({fault[0] for fault in binding}) - _SHOWN) > 0:
        lines.append(f"  and {more:,} more resources")
    error = ShapeError("\n".join([*lines, "Mend these in one change. `kglake schema ls` lists what is asked for."]))
    error._faults = tuple(dict.fromkeys((each.key, each.message) for _, problems in first for each in problems))
    return error


def _judged(registry: Registry, data: Reading, work: Work) -> set[Fault]:
    faults: set[Fault] = set()
    for graph, focus in work.items():
        try:
            found = registry[graph].examiner.findings(data, focus) if any(focus.values()) else ()
            faults.update((node, graph, finding) for node, finding in found)
            continue
        except InvalidInputError as error:  # a query has failed, or a purge has rewritten a pattern or a number
            reason = str(error).rstrip(".") if registry[graph].targets.queries else ""
        except RecursionError:
            reason = "a recursive shape leads too far from it"
        unjudged = Finding(NO_TERM, _UNJUDGED, value=Term(reason))
        faults.update((node, graph, unjudged) for nodes in focus.values() for node in nodes)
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
    declared = _declared(registry, data, {node for node, _ in keys}) if keys else {}
    return {(node, INDEX, Finding(NO_TERM, _UNDECLARED, key)) for node, key in keys if key not in declared[node]}


def _first(registry: Registry, data: Reading, faults: set[Fault]) -> Iterator[tuple[str, list[SchemaProblem]]]:
    nodes = set(sorted({fault[0] for fault in faults})[:_SHOWN])
    for node, problems in worded(registry, data, [fault for fault in faults if fault[0] in nodes]).items():
        more = [SchemaProblem("", f"It has {len(problems) - _PROBLEMS:,} more problems.")]
        yield name_in(data, node), problems[:_PROBLEMS] + more * (len(problems) > _PROBLEMS)


def worded(registry: Registry, data: Reading, faults: Iterable[Fault]) -> dict[Term, list[SchemaProblem]]:
    """Each resource's problems, in a stable order."""

    @cache
    def trails(graph: Term) -> Trails:
        from kglake.store.shacl.trails import Trails  # it needs pySHACL, which is slow to import

        return Trails(registry[graph].examiner, data)

    @cache
    def problem(graph: Term, finding: Finding, paths: tuple[str, ...]) -> SchemaProblem:
        shapes = registry[graph].view
        schema, directory = (SCHEMA(graph), None) if graph in SCHEMA else (None, name_in(data, graph))
        source, policy = f"schema {schema}" if schema else f"rule of {directory}", None
        if finding.component == _UNJUDGED:
            clause = "it cannot be judged" + (
                f", since {finding.value}" if finding.value else " until the damaged shapes are set again"
            )
        else:
            clause = wording(shapes, data, finding)
            policy = next(map(text_of, shapes.objects(finding.shape, KGL.policyName)), None)
        message = f"{clause} ({f'policy {policy} of ' if policy else ''}{source}).{_told(paths)}"
        return SchemaProblem(path_name(shapes, finding.path), message, schema, directory, policy, paths)

    found = defaultdict(set)
    for node, graph, finding in sorted(faults):
        if finding.component == _UNDECLARED:
            key = PROP(finding.path)
            hint = did_you_mean(key, map(PROP, _declared(registry, data, [node])[node]))
            hint = hint or " Declare it, or allow other keys with `kglake schema mode schematic`."
            found[node].add(SchemaProblem(key, f"{key} is in no schema for it, and the catalog is strict.{hint}"))
        else:
            found[node].add(problem(graph, finding, trails(graph).of(node, finding) if finding.shape else ()))
    return {node: sorted(found[node], key=lambda each: (each.key, each.message)) for node in sorted(found)}


class Survey:
    """Judges what is stored, in a worker: the resources given, or else every one that can have a fault."""

    def __init__(self, store: Store, data: Reading, nodes: Iterable[Term] | None = None) -> None:
        self.registry, self._data = Registry(store), data
        registry = self.registry
        self._keys: dict[Term, list[Term]] | None = None
        self._targets: Work | None = None
        if nodes is None:
            self._keys = _keys_in_use(store) if registry.mode == "strict" else {}
            self._targets = {graph: registry[graph].targets.everywhere(store) for graph in registry.in_force}
            nodes = set(self._keys).union(*(each for focus in self._targets.values() for each in focus.values()))
            nodes.update(*(store.subjects(DCT.isPartOf, directory) for directory in registry.rules()))
        self.nodes = sorted(nodes)

    def faults(self, nodes: Collection[Term]) -> set[Fault]:
        """All that is wrong with some of its nodes."""
        registry, data = self.registry, self._data
        if self._targets is None:
            work = registry.applying(data, nodes)
        else:
            work = {g: {root: it.intersection(nodes) for root, it in each.items()} for g, each in self._targets.items()}
            work |= registry.ruling(data, nodes)
        faults = _judged(registry, data, work)
        if registry.mode == "strict":
            asserted, keys = Asserted(data), self._keys
            said = {node: asserted.describe(node) if keys is None else keys.get(node, ()) for node in nodes}
            faults |= _undeclared(registry, data, [(node, p) for node in nodes for p in said[node] if p in PROP])
        return faults


def _keys_in_use(store: Store) -> dict[Term, list[Term]]:
    """Each resource's own keys. The query decodes no other term, and so is quicker than reading the triples."""
    used = [term_of(row[0]) for row in store.oxigraph.query("SELECT DISTINCT ?p { ?s ?p ?o }")]  # type: ignore[union-attr]
    keys = defaultdict(list)
    for p in filter(PROP.__contains__, used):
        for node in Asserted(store).subjects(p, None):
            keys[node].append(p)
    return keys
