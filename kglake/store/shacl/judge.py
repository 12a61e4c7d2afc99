"""Runs pySHACL on chosen nodes, letting it read the graph as it goes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyshacl
import rdflib
from rdflib.namespace import SH as SHACL

from kglake.store.rdflib_view import from_rdflib, read_only_graph, to_rdflib
from kglake.store.shacl.paths import list_items
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import SH, shorten


def judge(shapes: View, data: View, focus: dict[Term, set[Term]]) -> Iterator[tuple[str, str, str, str]]:
    """Validate each shape's `focus` nodes. Gives the resource, the property, what was expected and what was found."""
    aimed = rdflib.Graph()
    # Only the shapes in play, since pySHACL's cost of a call follows the size of the shapes graph.
    queue, seen = list(focus), set(focus)
    while queue:
        for s, p, o, _ in shapes.match(queue.pop()):
            if p not in (SH.targetClass, SH.targetSubjectsOf):
                aimed.add((to_rdflib(s), to_rdflib(p), to_rdflib(o)))
                if o not in seen:
                    seen.add(o)
                    queue.append(o)
    for shape, nodes in focus.items():
        for node in nodes:
            aimed.add((to_rdflib(shape), SHACL.targetNode, to_rdflib(node)))
    report: Any
    _, report, _ = pyshacl.validate(read_only_graph(data), shacl_graph=aimed, inplace=True)
    for result in report.objects(None, SHACL.result):
        node = from_rdflib(report.value(result, SHACL.focusNode))
        shape = from_rdflib(report.value(result, SHACL.sourceShape))
        path = shapes.object(shape, SH.path)
        while path and path[0] == "_":
            path = (
                shapes.object(path, SH.inversePath)
                or shapes.object(path, SH.alternativePath)
                or next(list_items(shapes, path))
            )
        message = shapes.object(shape, SH.message)
        value = report.value(result, SHACL.value)
        if value is not None:
            found = shorten(from_rdflib(value))
        elif report.value(result, SHACL.sourceConstraintComponent) == SHACL.MaxCountConstraintComponent:
            found = "more than one"
        else:
            found = "none"
        expected = text_of(message) if message else str(report.value(result, SHACL.resultMessage))
        yield shorten(node), shorten(path) if path else "(itself)", expected, found[:200]
