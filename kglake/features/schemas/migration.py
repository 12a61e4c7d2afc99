"""Keeps what the schemas of a catalog of format 1 meant."""

from __future__ import annotations

from kglake.features.schemas.keys import EXEMPT
from kglake.kernel.operation import Edit
from kglake.store.shacl.registry import Registry, choose_mode, put, shapes_of
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PROP, SH


def migrate(edit: Edit) -> None:
    """Having a schema made that catalog strict, and a schema's keys for data points bound no table or file."""
    registry = Registry(edit.draft)
    if registry.named and not registry.chosen_mode:
        choose_mode(edit.draft, "strict")
    for graph in registry.named:
        shapes = registry[graph]
        exempt = {
            (shape, KGL.exemptClass, EXEMPT[target])
            for shape, _, target in shapes.targets.declared
            if target in EXEMPT and _has_only_keys(shapes.view, shape)
            if not shapes.view.has(shape, SH.targetClass, EXEMPT[target])
        }
        if exempt:
            put(edit.draft, graph, shapes_of(shapes.triples | exempt))


def _has_only_keys(shapes: View, shape: Term) -> bool:
    paths = [path for each in shapes.objects(shape, SH.property) for path in shapes.objects(each, SH.path)]
    return bool(paths) and all(path in PROP for path in paths)
