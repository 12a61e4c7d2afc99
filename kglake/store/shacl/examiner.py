"""Judges nodes by people's shapes, with pySHACL's constraint components, each of which is set up once.

pySHACL's own driver is not used: it sets each component up again for every node, follows an inverted sequence in the
wrong order, and stops a recursion without saying so. Patterns, datatypes, `sh:or` and SPARQL constraints have
components of ours, because pySHACL's can hang, pass ill-typed literals, try every choice, and run on rdflib. Tests
compare our results with pySHACL's.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeAlias

import rdflib
from pyshacl.constraints import CONSTRAINT_PARAMETERS_MAP
from pyshacl.errors import ConstraintLoadWarning, ReportableRuntimeError
from pyshacl.pytypes import SHACLExecutor
from pyshacl.shape import Shape
from pyshacl.shapes_graph import ShapesGraph

from kglake.errors import InvalidInputError
from kglake.store.rdflib_view import from_rdflib, read_only_graph, to_rdflib
from kglake.store.shacl.data_graphs import Reading
from kglake.store.shacl.datatypes import has_datatype
from kglake.store.shacl.findings import Finding
from kglake.store.shacl.focus import Focus, Targets, is_undefined
from kglake.store.shacl.paths import Walk, follow, list_items, read_path
from kglake.store.shacl.patterns import matcher
from kglake.store.shacl.queries import QueryConstraint, query_constraints
from kglake.store.terms import EMPTY, NO_TERM, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import SH

_REMEMBERED = 200_000
_SILENT = logging.Logger("pyshacl", logging.CRITICAL)
# pySHACL's patterns can hang, it takes "1E1" for a decimal, and it tries every choice of an sh:or.
_OUR_OWN = (SH.pattern, SH.flags, SH.datatype, SH["or"], SH.sparql)

# Given the run, a focus node and its value nodes.
_Check: TypeAlias = Callable[["Run", Term, dict[Term, Walk]], list[Finding]]


@dataclass
class Run(SHACLExecutor):
    """What one examination of one state of the data remembers. pySHACL hands it on from shape to shape."""

    data: Reading = field(kw_only=True)
    # By constraint, the values that were found to meet it.
    passed: defaultdict[object, set[Term]] = field(default_factory=lambda: defaultdict(set))
    # Whether it keeps `verdicts` for shapes that are not recursive too.
    remembers: bool = False
    # By shape and node, in the order in which they were reached.
    verdicts: dict[tuple[Term, Term], list[Finding]] = field(default_factory=dict)
    assumed: set[tuple[Term, Term]] = field(default_factory=set)

    def forget(self) -> None:
        """Between two focus nodes, so that memory stays bounded."""
        if len(self.verdicts) > _REMEMBERED:
            self.verdicts.clear()
            self.assumed.clear()

    @cached_property
    def graph(self) -> rdflib.Graph:
        return read_only_graph(self.data)


class _Shape(Shape):
    """pySHACL's own sets its components up for each node, words each result, and gives up on recursion unnoticed."""

    def __init__(self, examiner: Examiner, term: Term) -> None:
        self._examiner, self._term, shapes = examiner, term, examiner.shapes
        self._facts = shapes.describe(term)
        self._path_term = min(self._facts[SH.path], default=NO_TERM)
        self._steps = read_path(shapes, self._path_term) if self._path_term else None
        self._severity_term = min(self._facts[SH.severity], default=SH.Violation)
        path: Any = to_rdflib(self._path_term) if self._path_term else None
        node: Any = to_rdflib(term)
        super().__init__(examiner, node, bool(self._path_term), path, _SILENT)
        self._checks = [] if self.deactivated else list(self._set_up())

    def _set_up(self) -> Iterator[_Check]:
        facts, examiner = self._facts, self._examiner
        used = (CONSTRAINT_PARAMETERS_MAP.get(to_rdflib(p)) for p in sorted(facts) if p not in _OUR_OWN)
        for kind in dict.fromkeys(filter(None, used)):
            try:
                component: Any = kind(self)
            except ConstraintLoadWarning:
                continue
            except ReportableRuntimeError as error:
                if kind is CONSTRAINT_PARAMETERS_MAP[to_rdflib(SH.property)]:
                    continue  # all of its property shapes are undefined
                raise InvalidInputError(str(error.message).splitlines()[0]) from None
            component.make_v_result = partial(self._result, component.shacl_constraint_component)
            is_of_class = component.shacl_constraint_component == rdflib.SH.ClassConstraintComponent
            yield partial(self._by_value if is_of_class else self._by_pyshacl, component)
        for datatype in facts[SH.datatype]:
            yield self._each(SH.DatatypeConstraintComponent, partial(_is_of, datatype))
        for pattern in facts[SH.pattern]:
            matches = matcher(text_of(pattern), text_of(min(facts[SH.flags], default=EMPTY)))
            yield self._each(SH.PatternConstraintComponent, partial(_is_matched, matches))
        for members in facts[SH["or"]]:
            yield self._each(
                SH.OrConstraintComponent, partial(self._meets_any, [*list_items(examiner.shapes, members)])
            )
        yield from (partial(self._by_query, each) for each in query_constraints(examiner.shapes, self._term))

    def _finding(self, component: Term, node: Term, value: Term = NO_TERM, path: Term = NO_TERM) -> Finding:
        return Finding(self._term, component, path or self._path_term, value, node, self._severity_term)

    def _result(self, kind: Any, _graph: Any, focus: Any, value_node: Any = None, **said: Any) -> tuple[Any, ...]:
        """In the form that pySHACL's components pass around: a text, the result, and triples about it."""
        value, path = (NO_TERM if it is None else from_rdflib(it) for it in (value_node, said.get("result_path")))
        component = from_rdflib(said.get("constraint_component") or kind)
        return "", self._finding(component, from_rdflib(focus), value, path), []

    def _by_pyshacl(self, component: Any, run: Run, node: Term, values: dict[Term, Walk]) -> list[Finding]:
        try:
            _, results = component.evaluate(run, run.graph, {to_rdflib(node): set(map(to_rdflib, values))}, [])
        except (ReportableRuntimeError, ArithmeticError, TypeError):
            # It compared a blank node, or a number that is none. SHACL has that fail, for that value alone.
            if len(values) > 1:
                return [each for value in values for each in self._by_pyshacl(component, run, node, {value: None})]
            return [
                self._finding(from_rdflib(component.shacl_constraint_component), node, min(values, default=NO_TERM))
            ]
        return [result[1] for result in results]

    def _by_value(self, component: Any, run: Run, node: Term, values: dict[Term, Walk]) -> list[Finding]:
        """For a component that judges each value alone, since long paths lead many nodes to the same values."""
        new = values.keys() - run.passed[component]
        found = self._by_pyshacl(component, run, node, dict.fromkeys(new))
        run.passed[component] |= new.difference(each.value for each in found)
        return found

    def _each(self, component: Term, passes: Callable[[Run, Term], bool]) -> _Check:
        return lambda run, node, values: [self._finding(component, node, it) for it in values if not passes(run, it)]

    def _meets_any(self, shapes: list[Term], run: Run, value: Term) -> bool:
        for shape in shapes:  # noqa: SIM110  `any` would put each level of a recursion on the C stack
            if not self._examiner.faults(run, shape, value):
                return True
        return False

    def _by_query(self, query: QueryConstraint, run: Run, node: Term, values: dict[Term, Walk]) -> list[Finding]:
        found = []
        for bindings in [{"this": node, "value": value} for value in values] if query.is_ask else [{"this": node}]:
            for row in run.data.solutions(query, bindings, self._examiner.shapes):
                path = row["path"] if row.get("path", "").startswith("<") else NO_TERM
                value = row.get("value", NO_TERM if self._steps else node)
                finding = self._finding(query.component, node, value, path)
                found.append(finding._replace(constraint=query.source, messages=query.messages_for(row)))
        return list(dict.fromkeys(found))

    def values(self, run: Run, node: Term) -> dict[Term, Walk]:
        return follow(run.data, self._steps, {node: None}) if self._steps else {node: None}

    def faults(self, run: Run, node: Term) -> list[Finding]:
        run.data.watch()
        values, found = self.values(run, node) if self._checks else {}, []
        for check in self._checks:
            found += check(run, node, values)
        return found

    def validate(self, executor: Any, target_graph: Any, focus: Any = None, _evaluation_path: Any = None) -> Any:
        found = self._examiner.faults(executor, self._term, from_rdflib(focus))
        return not found, [("", finding, []) for finding in found]


def _is_of(datatype: Term, _run: Run, value: Term) -> bool:
    return has_datatype(value, datatype)


def _is_matched(matches: Callable[[str], bool], _run: Run, value: Term) -> bool:
    return value[0] != "_" and matches(text_of(value))


class Examiner(ShapesGraph):
    """Raises `InvalidInputError` if pySHACL cannot use the shapes. Threads may share one, each with its own `Run`."""

    def __init__(self, shapes: View, targets: Targets) -> None:
        graph = rdflib.Graph(bind_namespaces="none")
        for s, p, o, _ in shapes.match():
            if not (p == SH.property and is_undefined(shapes, o)):
                graph.add((to_rdflib(s), to_rdflib(p), to_rdflib(o)))
        super().__init__(graph, logger=_SILENT)
        self._view, self._is_deep = shapes, targets.is_deep
        self._set_up: dict[Term, _Shape] = {}
        for shape in targets.in_use:
            self._shape(shape)

    @property
    def shapes(self) -> View:
        return self._view

    def _shape(self, term: Term) -> _Shape:
        return self._set_up.get(term) or self._set_up.setdefault(term, _Shape(self, term))

    def lookup_shape_from_node(self, node: Any) -> Shape:
        return self._shape(from_rdflib(node))

    def values(self, run: Run, shape: Term, node: Term) -> dict[Term, Walk]:
        return self._shape(shape).values(run, node)

    def faults(self, run: Run, shape: Term, node: Term) -> list[Finding]:
        """Each is `at` its own focus node. A node that a recursive shape leads back to counts as conforming there."""
        if not (self._is_deep or run.remembers):
            return self._shape(shape).faults(run, node)
        if (shape, node) in run.verdicts:
            run.assumed.add((shape, node))
            return run.verdicts[shape, node]
        known, run.verdicts[shape, node] = len(run.verdicts), []
        if found := self._shape(shape).faults(run, node):
            # What was judged since then may have counted on this node's conforming.
            while (shape, node) in run.assumed and len(run.verdicts) > known:
                run.verdicts.popitem()
            run.verdicts[shape, node] = found
        return found

    def findings(self, data: Reading, focus: Focus) -> Iterator[tuple[Term, Finding]]:
        """Each focus node with each of its faults."""
        run = Run(data=data)
        for root, nodes in focus.items():
            for node in nodes:
                run.forget()
                for finding in self.faults(run, root, node):
                    yield node, finding._replace(at=NO_TERM) if finding.at == node else finding
