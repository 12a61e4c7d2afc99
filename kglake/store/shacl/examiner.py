"""Runs pySHACL with people's shapes, which are compiled once."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import rdflib
from pyshacl.errors import ReportableRuntimeError
from pyshacl.pytypes import SHACLExecutor
from pyshacl.shapes_graph import ShapesGraph

from kglake.errors import InvalidInputError
from kglake.store.rdflib_view import from_rdflib, read_only_graph, to_rdflib
from kglake.store.shacl.datatypes import INTEGERS, stored_datatype
from kglake.store.shacl.findings import Finding
from kglake.store.shacl.focus import TARGETS, Focus, Targets
from kglake.store.shacl.patterns import matcher
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, NO_TERM, Quad, Term, Triple, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import RDF, SH, XSD

_SILENT = logging.Logger("pyshacl", logging.CRITICAL)
_NO_CONSTRAINTS = {*TARGETS, SH.property, SH.name, SH.description, SH.message, SH.severity, SH.order}
_ZONED = r"(Z|[+-]\d\d:\d\d)$"


class _Matching(View):
    """The data, and a made-up property for each pattern, whose objects are the values that match it."""

    def __init__(self, match: Callable[..., list[Quad]], patterns: dict[Term, Callable[[str], bool]]) -> None:
        self._match, self._patterns = match, patterns

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        if p and o and p in self._patterns:
            return [(p, p, o, DEFAULT_GRAPH)] if o[0] != "_" and self._patterns[p](text_of(o)) else []
        return self._match(s, p, o, g)

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        return bool(self.match(s, p, o, g))


def _about(quads: list[Quad], subject: Term | None, *_: object) -> list[Quad]:
    return [quad for quad in quads if quad[0] == subject]


class Examiner:
    """Raises `InvalidInputError` if pySHACL cannot use the shapes."""

    def __init__(self, shapes: View, targets: Targets) -> None:
        self._shapes, self._targets = shapes, targets
        self._patterns: dict[Term, Callable[[str], bool]] = {}
        self._fresh = (Term(f"_:made{number}") for number in count())
        graph = rdflib.Graph(bind_namespaces="none")
        for quad in shapes.match():
            for s, p, o in self._restated(*quad[:3]):
                graph.add((to_rdflib(s), to_rdflib(p), to_rdflib(o)))
        self._compiled: Any = ShapesGraph(graph, logger=_SILENT)
        nothing = self._graph(partial(_about, []))
        try:
            for shape in self._compiled.shapes:  # pySHACL reads a shape's parameters only when it has a focus node
                shape.validate(SHACLExecutor(), nothing, focus=rdflib.BNode())
        except ReportableRuntimeError as error:
            raise InvalidInputError(str(error.message).splitlines()[0]) from None

    def _restated(self, shape: Term, p: Term, o: Term) -> Iterator[Triple]:
        """The same constraint, in terms of the datatypes that the store keeps and of patterns that cannot hang."""
        if p == SH.pattern:
            yield from self._matching(shape, text_of(o), text_of(self._shapes.object(shape, SH.flags) or EMPTY))
        elif p == SH.datatype:
            yield shape, p, stored_datatype(o)
            for bound, value in zip((SH.minInclusive, SH.maxInclusive), INTEGERS.get(o, ()), strict=False):
                if value is not None:
                    yield from ((shape, SH.node, inner := next(self._fresh)), (inner, bound, literal(value)))
            if o == XSD.dateTimeStamp:
                yield from self._matching(shape, _ZONED, "")
        elif p != SH.flags:
            yield shape, p, o

    def _matching(self, shape: Term, pattern: str, flags: str) -> Iterator[Triple]:
        matches = Term(f"<urn:kglake:pattern:{len(self._patterns)}>")
        self._patterns[matches] = matcher(pattern, flags)
        node, inner, path = next(self._fresh), next(self._fresh), next(self._fresh)
        yield from ((shape, SH.node, node), (node, RDF.type, SH.NodeShape), (node, SH.property, inner))
        yield from ((inner, SH.path, path), (path, SH.inversePath, matches), (inner, SH.minCount, literal(1)))

    def findings(self, data: View, focus: Focus) -> Iterator[tuple[Term, Finding]]:
        """Each focus node with each of its faults. Nodes that give a simple key the same values are judged once."""
        whole = self._graph(data.match)
        for root, nodes in focus.items():
            for shape in self._parts(root):
                key = self._only_key(shape)
                verdicts: dict[object, list[Finding]] = {}
                for node in nodes:
                    quads = data.match(node, key) if key else []
                    case = frozenset(quad[2] for quad in quads) if key else node
                    if case not in verdicts:
                        graph = self._graph(partial(_about, quads)) if key else whole
                        verdicts[case] = list(self._validate(shape, graph, node))
                    yield from ((node, finding) for finding in verdicts[case])

    def _graph(self, match: Callable[..., list[Quad]]) -> rdflib.Graph:
        return read_only_graph(_Matching(match, self._patterns))

    def _parts(self, root: Term) -> list[Term]:
        is_only_a_list = all(p in _NO_CONSTRAINTS or p not in SH for p in self._shapes.describe(root))
        return self._shapes.objects(root, SH.property) if is_only_a_list else [root]

    def _only_key(self, shape: Term) -> Term | None:
        """The property on whose values alone the verdict depends, if there is one."""
        path = self._shapes.object(shape, SH.path)
        return path if self._targets.properties_read(shape) == {path} and self._targets.is_local(shape) else None

    def _validate(self, shape: Term, graph: rdflib.Graph, node: Term) -> Iterator[Finding]:
        compiled = self._compiled.lookup_shape_from_node(to_rdflib(shape))
        try:
            _, results = compiled.validate(SHACLExecutor(), graph, focus=to_rdflib(node))
        except (ReportableRuntimeError, ArithmeticError):  # it compared a blank node, or a decimal that is no number
            yield Finding(shape, "Incomparable", self._shapes.object(shape, SH.path) or NO_TERM)
            return
        for _, result, triples in results:
            said = {
                from_rdflib(p): from_rdflib(o[1] if isinstance(o, tuple) else o) for s, p, o in triples if s == result
            }
            yield Finding(
                shape=said[SH.sourceShape],
                component=SH(said[SH.sourceConstraintComponent]).removesuffix("ConstraintComponent"),
                path=said.get(SH.resultPath, Term("")),
                value=said.get(SH.value, Term("")),
                at=NO_TERM if said[SH.focusNode] == node else said[SH.focusNode],
                binds=said[SH.resultSeverity] not in (SH.Warning, SH.Info),
            )
