"""Refuses shapes that are malformed, or that use more than the gate can enforce."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable

from kglake.errors import InvalidInputError
from kglake.store.shacl.focus import COMPARING, LISTING, NESTING, REPEATING, TARGETS, list_items, nested_shapes
from kglake.store.shacl.patterns import matcher
from kglake.store.terms import EMPTY, Term, is_literal, text_of, value_of
from kglake.store.view import View
from kglake.store.vocabulary import RDF, SH, shorten

# pySHACL gives up on paths and on shapes that nest much deeper than this.
_DEEPEST = 9
_MOST_STEPS = 5000

_NODE_KINDS = "IRI", "Literal", "BlankNode", "BlankNodeOrIRI", "BlankNodeOrLiteral", "IRIOrLiteral"
_KINDS: dict[str, Callable[[Term], bool]] = {
    "an IRI": lambda term: term[0] == "<",
    "a literal": is_literal,
    "a string": lambda term: term[-1] == '"',
    "true or false": lambda term: isinstance(value_of(term), bool),
    "an integer, 0 or more": lambda term: type(value := value_of(term)) is int and value >= 0,
    "a node kind such as sh:IRI": lambda term: term in SH and SH(term) in _NODE_KINDS,
    "a shape": lambda term: not is_literal(term),
    "a list": lambda term: not is_literal(term),
    "a path": lambda term: not is_literal(term),
    "anything": lambda term: True,
}
_PATH_FORMS = (SH.inversePath, SH.alternativePath, *REPEATING)
_PARAMETERS: dict[Term, str] = {
    **dict.fromkeys((*TARGETS, *COMPARING, SH["class"], SH.datatype, SH.severity), "an IRI"),
    **dict.fromkeys((SH.minInclusive, SH.maxInclusive, SH.minExclusive, SH.maxExclusive, SH.message), "a literal"),
    **dict.fromkeys((SH.pattern, SH.flags), "a string"),
    **dict.fromkeys((SH.closed, SH.uniqueLang, SH.deactivated), "true or false"),
    **dict.fromkeys(
        (SH.minCount, SH.maxCount, SH.minLength, SH.maxLength, SH.qualifiedMinCount, SH.qualifiedMaxCount),
        "an integer, 0 or more",
    ),
    SH.nodeKind: "a node kind such as sh:IRI",
    **dict.fromkeys(NESTING, "a shape"),
    **dict.fromkeys((SH.path, *_PATH_FORMS), "a path"),
    **dict.fromkeys((*LISTING, SH["in"], SH.languageIn, SH.ignoredProperties, SH.alternativePath), "a list"),
    **dict.fromkeys((SH.targetNode, SH.hasValue, SH.name, SH.description, SH.order, SH.group), "anything"),
    SH.defaultValue: "anything",
}
_MEMBERS = {SH.languageIn: "a string", SH.ignoredProperties: "an IRI", **dict.fromkeys(LISTING, "a shape")}
_REPEATABLE = {*TARGETS, *COMPARING, *LISTING, SH.property, SH.node, SH["not"], SH["class"], SH.hasValue}
_REPEATABLE |= {SH.message, SH.name, SH.description}
_NEED_A_PATH = (SH.minCount, SH.maxCount, SH.uniqueLang, SH.lessThan, SH.lessThanOrEquals, SH.qualifiedValueShape)
_CLASSES = (SH.NodeShape, SH.PropertyShape, SH.PropertyGroup)


def did_you_mean(word: str, words: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing."""
    folded = {each.casefold(): each for each in words}
    close = difflib.get_close_matches(word[:200].casefold(), folded, 1, 0.7)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""


def check_shapes(shapes: View) -> None:
    """Raise `InvalidInputError`, whose message is to follow the name of the file."""
    quads = sorted(shapes.match())
    for s, p, o, _ in quads:
        if p in SH:
            _check_parameter(shapes, s, p, o)
        elif p == RDF.type and o in SH and o not in _CLASSES:
            raise _unsupported(o, _CLASSES)
    for s, p, o, _ in quads:
        if p == SH.path and _path_steps(shapes, o, 0, inverted=False) > _MOST_STEPS:
            raise InvalidInputError("a path has too many parts.")
        if p == SH.pattern:
            matcher(text_of(o), text_of(shapes.object(s, SH.flags) or EMPTY))
        if p in _NEED_A_PATH and not shapes.has(s, SH.path):
            raise InvalidInputError(f"a shape with {shorten(p)} needs an sh:path.")
        if p in (SH.property, SH.node) and shapes.has(o, SH.path) != (p == SH.property):
            raise InvalidInputError("the shape after sh:property must have an sh:path, and that after sh:node none.")
    sizes: dict[Term, tuple[int, int]] = {}
    for shape in {quad[0] for quad in quads if quad[1] in SH}:
        _measure(shapes, shape, (), sizes)


def _unsupported(term: Term, known: Iterable[Term]) -> InvalidInputError:
    hint = did_you_mean(SH(term), map(SH, known)) if term != SH.target else ""
    return InvalidInputError(f"{shorten(term)} is not supported: a schema is SHACL Core, without code.{hint}")


def _check_parameter(shapes: View, s: Term, p: Term, o: Term) -> None:
    if p == SH.qualifiedValueShapesDisjoint:
        raise InvalidInputError(f"{shorten(p)} is not supported. Exclude the other shapes with sh:not.")
    if p not in _PARAMETERS:
        raise _unsupported(p, _PARAMETERS)
    kind = _PARAMETERS[p]
    if not _KINDS[kind](o):
        raise InvalidInputError(f"{shorten(p)} takes {kind}, not {shorten(o)[:200]}.")
    if p not in _REPEATABLE and len(shapes.objects(s, p)) > 1:
        raise InvalidInputError(f"a shape has {shorten(p)} more than once. Keep one.")
    for member in _members(shapes, o, p) if kind == "a list" else ():
        if not _KINDS[wanted := _MEMBERS.get(p, "anything")](member):
            raise InvalidInputError(f"each member of {shorten(p)} must be {wanted}, not {shorten(member)[:200]}.")


def _members(shapes: View, head: Term, p: Term) -> list[Term]:
    node, seen = head, set()
    while node != RDF.nil or shapes.has(node):
        facts = shapes.describe(node)
        if node in seen or len(facts[RDF.first]) != 1 or len(facts[RDF.rest]) != 1:
            raise InvalidInputError(f"{shorten(p)} takes a list, written as ( a b ).")
        seen.add(node)
        node = facts[RDF.rest][0]
    return list(list_items(shapes, head))


def _path_steps(shapes: View, path: Term, depth: int, *, inverted: bool) -> int:
    if path[0] == "<" and path != RDF.nil:
        return 1
    if depth >= _DEEPEST:
        raise InvalidInputError(f"a path holds itself, or is more than {_DEEPEST} parts long or deep.")
    facts = shapes.describe(path)
    form, *others = [p for p in (*_PATH_FORMS, RDF.first) if facts[p]] or [Term("")]
    if form == RDF.first and inverted:  # which pySHACL would follow in the wrong order
        raise InvalidInputError("the inverse of a sequence is not supported. Write it as a sequence of inverses.")
    is_list = form in (RDF.first, SH.alternativePath)
    parts = _members(shapes, path if form == RDF.first else facts[form][0], SH.path) if is_list else facts[form]
    if others or len(parts) < 1 + is_list:
        raise InvalidInputError("an sh:path is malformed. Give a property, a list of two or more paths, or one form.")
    steps = 0
    for index, part in enumerate(parts):
        deeper = depth + 1 + index * (form == RDF.first)
        if deeper > _DEEPEST:
            raise InvalidInputError(f"a path is more than {_DEEPEST} parts long or deep.")
        steps += _path_steps(shapes, part, deeper, inverted=inverted != (form == SH.inversePath))
        if steps > _MOST_STEPS:
            break
    return steps


def _measure(shapes: View, shape: Term, trail: tuple[Term, ...], sizes: dict[Term, tuple[int, int]]) -> tuple[int, int]:
    """How deep a shape nests, and how many shapes validating it visits."""
    if shape in trail:
        named = next((shorten(each) for each in trail[trail.index(shape) :] if each[0] == "<"), "a shape")
        raise InvalidInputError(f"{named} refers to itself, and recursion is not supported. Try sh:oneOrMorePath.")
    if shape not in sizes and len(trail) <= _DEEPEST:
        inner = [_measure(shapes, each, (*trail, shape), sizes) for each in nested_shapes(shapes, shape)]
        sizes[shape] = 1 + max((depth for depth, _ in inner), default=0), 1 + sum(size for _, size in inner)
    if shape not in sizes or sizes[shape][0] > _DEEPEST or sizes[shape][1] > _MOST_STEPS:
        raise InvalidInputError(f"shapes may nest {_DEEPEST} deep and hold {_MOST_STEPS} others. Flatten them.")
    return sizes[shape]
