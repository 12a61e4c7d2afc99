"""Refuses shapes that are malformed, or that use more than SHACL Core and SHACL-SPARQL."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable

from kglake.errors import InvalidInputError
from kglake.store.shacl.focus import COMPARING, LISTING, NESTING, TARGETS, is_undefined
from kglake.store.shacl.paths import REPEATING, list_items
from kglake.store.shacl.patterns import matcher
from kglake.store.terms import EMPTY, Term, is_literal, text_of, value_of
from kglake.store.view import View
from kglake.store.vocabulary import RDF, SH, shorten

_DEEPEST = 20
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
    "a resource": lambda term: not is_literal(term),
    "a list": lambda term: not is_literal(term),
    "a path": lambda term: not is_literal(term),
    "anything": lambda term: True,
}
_PATH_FORMS = (SH.inversePath, SH.alternativePath, *REPEATING)
_OF_QUERIES = (SH.sparql, SH.prefixes, SH.declare, SH.parameter, SH.validator, SH.nodeValidator, SH.propertyValidator)
_PARAMETERS: dict[Term, str] = {
    **dict.fromkeys((*TARGETS, *COMPARING, SH["class"], SH.datatype, SH.severity), "an IRI"),
    **dict.fromkeys((SH.minInclusive, SH.maxInclusive, SH.minExclusive, SH.maxExclusive, SH.message), "a literal"),
    **dict.fromkeys((SH.pattern, SH.flags, SH.select, SH.ask, SH.prefix), "a string"),
    **dict.fromkeys(
        (SH.closed, SH.uniqueLang, SH.deactivated, SH.qualifiedValueShapesDisjoint, SH.optional), "true or false"
    ),
    **dict.fromkeys(
        (SH.minCount, SH.maxCount, SH.minLength, SH.maxLength, SH.qualifiedMinCount, SH.qualifiedMaxCount),
        "an integer, 0 or more",
    ),
    SH.nodeKind: "a node kind such as sh:IRI",
    **dict.fromkeys(NESTING, "a shape"),
    SH.path: "a path",
    **dict.fromkeys((*LISTING, SH["in"], SH.languageIn, SH.ignoredProperties), "a list"),
    **dict.fromkeys((SH.targetNode, SH.hasValue, SH.name, SH.description, SH.order, SH.group), "anything"),
    **dict.fromkeys((SH.defaultValue, SH.namespace, SH.labelTemplate, *_PATH_FORMS), "anything"),
    **dict.fromkeys(_OF_QUERIES, "a resource"),
}
_MEMBERS = {SH.languageIn: "a string", SH.ignoredProperties: "an IRI", **dict.fromkeys(LISTING, "a shape")}
_REPEATABLE = {*TARGETS, *COMPARING, *LISTING, SH.property, SH.node, SH["not"], SH["class"], SH.hasValue}
_REPEATABLE |= {SH.message, SH.pattern, *_OF_QUERIES}
_NEED_A_PATH = (SH.minCount, SH.maxCount, SH.uniqueLang, SH.lessThan, SH.lessThanOrEquals)
# Of SHACL's advanced features and of SHACL-JS. To pass over one of these would let data pass that should not.
_BEYOND = (SH.target, SH.expression, SH.js, SH.jsFunctionName, SH.filterShape, SH.returnType)
_OF_RULES = (SH.rule, SH.construct, SH.condition, SH.subject, SH.predicate, SH.object)
_OF_REPORTS = (
    SH.conforms, SH.result, SH.focusNode, SH.resultPath, SH.value, SH.sourceShape, SH.sourceConstraint, SH.detail,
    SH.sourceConstraintComponent, SH.resultSeverity, SH.resultMessage, SH.shapesGraph, SH.suggestedShapesGraph,
)  # fmt: skip


def did_you_mean(word: str, words: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing."""
    folded = {each.casefold(): each for each in words}
    close = difflib.get_close_matches(word[:200].casefold(), folded, 1, 0.7)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""


def check_shapes(shapes: View) -> list[str]:
    """Says what has no effect, or raises `InvalidInputError`. Each message is to follow the name of the file."""
    quads, warnings = sorted(shapes.match()), []
    for p in sorted({quad[1] for quad in quads if quad[1] in SH}.difference(_PARAMETERS, _OF_RULES, _OF_REPORTS)):
        if p in _BEYOND:
            raise InvalidInputError(f"{shorten(p)} is not supported, since it is neither SHACL Core nor SHACL-SPARQL.")
        if p == SH.entailment:
            raise InvalidInputError("sh:entailment is not supported. Shapes see what kglake infers, so remove it.")
        if hint := did_you_mean(SH(p), map(SH, _PARAMETERS)):
            raise InvalidInputError(f"{shorten(p)} is not a term of SHACL.{hint}")
        warnings.append(f"{shorten(p)} is not a term of SHACL Core or SHACL-SPARQL, and has no effect.")
    for s, p, o, _ in quads:
        if p in _PARAMETERS:
            _check_parameter(shapes, s, p, o)
    if shapes.has(p=SH.rule):
        warnings.append("its rules (sh:rule) have no effect here. Install them with `kglake rule set`.")
    undefined = {o for _, p, o, _ in quads if p == SH.property and is_undefined(shapes, o)}
    for s, p, o, _ in quads:
        if p == SH.path and _path_steps(shapes, o, 0) > _MOST_STEPS:
            raise InvalidInputError("a path has too many parts.")
        if p == SH.pattern:
            matcher(text_of(o), text_of(shapes.object(s, SH.flags) or EMPTY))
        if p in _NEED_A_PATH and not shapes.has(s, SH.path):
            raise InvalidInputError(f"a shape with {shorten(p)} needs an sh:path.")
        if p == SH.qualifiedValueShape and not shapes.has(s, SH.path):
            warnings.append("sh:qualifiedValueShape has no effect in a shape without an sh:path.")
        if p in (SH.property, SH.node) and o not in undefined and shapes.has(o, SH.path) != (p == SH.property):
            raise InvalidInputError("the shape after sh:property must have an sh:path, and that after sh:node none.")
    undefined.update(o for _, p, o, _ in quads if p in NESTING and o[0] == "<" and not shapes.has(o))
    if undefined:
        more = f", nor are {len(undefined) - 1:,} more" * (len(undefined) > 1)
        warnings.append(f"the shape {shorten(min(undefined))} is not defined{more}. Such a shape asks for nothing.")
    return list(dict.fromkeys(warnings))


def _check_parameter(shapes: View, s: Term, p: Term, o: Term) -> None:
    kind = _PARAMETERS[p]
    if not _KINDS[kind](o):
        raise InvalidInputError(f"{shorten(p)} takes {kind}, not {shorten(o)[:200]}.")
    if p not in _REPEATABLE and (kind != "anything" or p == SH.namespace) and len(shapes.objects(s, p)) > 1:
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


def _path_steps(shapes: View, path: Term, depth: int) -> int:
    if path[0] == "<" and path != RDF.nil:
        return 1
    if depth >= _DEEPEST:
        raise InvalidInputError(f"a path holds itself, or is more than {_DEEPEST} parts deep.")
    facts = shapes.describe(path)
    # A list is a sequence whatever else is said of it, as in the W3C's tests.
    form, *others = [RDF.first] if facts[RDF.first] else [p for p in _PATH_FORMS for _ in facts[p]] or [Term("")]
    is_list = form in (RDF.first, SH.alternativePath)
    parts = _members(shapes, path if form == RDF.first else facts[form][0], SH.path) if is_list else facts[form]
    if others or len(parts) < 1 + is_list:
        raise InvalidInputError("an sh:path is malformed. Give a property, a list of two or more paths, or one form.")
    steps = 0
    for part in parts:
        steps += _path_steps(shapes, part, depth + 1)
        if steps > _MOST_STEPS:
            break
    return steps
