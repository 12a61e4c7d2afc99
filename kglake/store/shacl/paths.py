"""SHACL's property paths: reading them from a shapes graph, spelling them, and following them through data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import RDF, SH

# The marks that SPARQL has for them.
REPEATING = {SH.zeroOrMorePath: "*", SH.oneOrMorePath: "+", SH.zeroOrOnePath: "?"}


class Step(NamedTuple):
    """One triple of a walk, taken from its subject if `forwards`, and else from its object."""

    start: Term
    property: Term
    forwards: bool
    end: Term


# The last step, as a plain tuple, and the walk before it. Walks that start alike share that part.
Walk: TypeAlias = "tuple[Walk, tuple[Term, Term, bool, Term]] | None"


class Path(NamedTuple):
    """`form` is a property, or the mark that joins or repeats the `parts`. Only a property is ever inverted."""

    form: str
    parts: tuple[Path, ...] = ()
    forwards: bool = True


def list_items(view: View, node: Term | None) -> Iterator[Term]:
    while node and (item := view.object(node, RDF.first)):
        yield item
        node = view.object(node, RDF.rest)


def read_path(shapes: View, node: Term, forwards: bool = True) -> Path:
    """The path must have passed `check_shapes`."""
    if node[0] == "<":
        return Path(node, (), forwards)
    facts = shapes.describe(node)
    if facts[RDF.first]:
        parts = [read_path(shapes, part, forwards) for part in list_items(shapes, node)]
        return Path("/", tuple(parts if forwards else reversed(parts)))
    for inverted in facts[SH.inversePath]:
        return read_path(shapes, inverted, not forwards)
    for choices in facts[SH.alternativePath]:
        return Path("|", tuple(read_path(shapes, choice, forwards) for choice in list_items(shapes, choices)))
    return next(Path(mark, (read_path(shapes, it, forwards),)) for p, mark in REPEATING.items() for it in facts[p])


def spelled(path: Path, name: Callable[[Term], str] = str) -> str:
    """As SPARQL spells it."""
    if not path.parts:
        return "^" * (not path.forwards) + name(Term(path.form))
    parts = [spelled(part, name) for part in path.parts]
    if len(parts) > 1:
        return f"({path.form.join(parts)})"
    return (f"({parts[0]})" if len(path.parts[0].parts) == 1 else parts[0]) + path.form


def follow(data: View, path: Path, starts: dict[Term, Walk]) -> dict[Term, Walk]:
    """Each node that the path leads to, with one walk that gets there."""
    form, parts, forwards = path
    if not parts:
        p = Term(form)
        return {
            end: (walk, (start, p, forwards, end))
            for start, walk in starts.items()
            for end in (data.objects(start, p) if forwards else data.subjects(p, start))
        }
    if form == "/":
        for part in parts:
            starts = follow(data, part, starts)
        return starts
    if form == "|":
        return {end: walk for part in reversed(parts) for end, walk in follow(data, part, starts).items()}
    found = {} if form == "+" else dict(starts)
    while starts:
        starts = {end: walk for end, walk in follow(data, parts[0], starts).items() if end not in found}
        found.update(starts)
        if form == "?":
            break
    return found


def steps_of(walk: Walk) -> tuple[Step, ...]:
    steps = []
    while walk:
        walk, step = walk
        steps.append(Step(*step))
    return tuple(reversed(steps))
