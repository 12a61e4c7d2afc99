"""A fault that a schema finds in a resource, and how to say it in plain words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kglake.store.shacl.datatypes import NUMBERS, datatypes_of
from kglake.store.shacl.focus import REPEATING, TRUE, list_items
from kglake.store.terms import EMPTY, Term, datatype_of, is_literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PROP, SH, XSD, shorten

_SHOWN = 20
_TYPES = {
    XSD.string: "text", XSD.integer: "an integer", XSD.boolean: "true or false", XSD.date: "a date (YYYY-MM-DD)",
    XSD.dateTime: "a date and time (YYYY-MM-DDThh:mm:ssZ)",
}  # fmt: skip
_PHRASES = {
    SH["class"]: "a {}", SH.nodeKind: "of the kind {}", SH.minInclusive: "at least {}", SH.minExclusive: "above {}",
    SH.maxInclusive: "at most {}", SH.maxExclusive: "below {}", SH.minLength: "of length {} or more",
    SH.maxLength: "of length {} or less", SH.hasValue: "with the value {}", SH.equals: "the same as {}",
    SH.disjoint: "different from {}", SH.lessThan: "below {}", SH.lessThanOrEquals: "at most {}",
}  # fmt: skip
_COUNTS = {SH.minCount: "at least", SH.maxCount: "at most"}
_QUALIFIED_COUNTS = {SH.qualifiedMinCount: "at least", SH.qualifiedMaxCount: "at most"}


class Finding(NamedTuple):
    """`at` is the node with the fault, if the shape led away from the resource. Only one that `binds` refuses."""

    shape: Term
    component: str
    path: Term = Term("")
    value: Term = Term("")
    at: Term = Term("")
    binds: bool = True


def name_in(view: View, node: Term) -> str:
    """A resource's path, its table's path and its name, or else the term."""
    names: list[str] = []
    here: Term | None = node
    while here and len(names) < 100:
        if path := view.object(here, KGL.path):
            return text_of(path) + ("#" + ".".join(reversed(names)) if names else "")
        names.append(text_of(view.object(here, KGL.name) or EMPTY))
        here = min(view.subjects(KGL.hasField, here), default=None)
    return _spelled(node) if is_literal(node) else text_of(node)


def _spelled(term: Term) -> str:
    if not is_literal(term):
        return PROP(term) if term in PROP else shorten(term)
    text = text_of(term)
    text = text if len(text) <= 100 else text[:99] + "…"
    return text if datatype_of(term) else repr(text) + term[term.rindex('"') + 1 :]


def _listed(terms: Iterable[Term]) -> str:
    words = list(map(_spelled, terms))
    return ", ".join(words[:_SHOWN]) + f" and {len(words) - _SHOWN} more" * (len(words) > _SHOWN)


def path_name(shapes: View, path: Term) -> str:
    """A key's name, or another path as SPARQL spells it."""
    if path[:1] != "_":
        return _spelled(path) if path else ""
    if inverted := shapes.object(path, SH.inversePath):
        return "^" + path_name(shapes, inverted)
    for form, mark in zip(REPEATING, "*+?", strict=True):
        if repeated := shapes.object(path, form):
            return path_name(shapes, repeated) + mark
    choices = shapes.object(path, SH.alternativePath)
    return f"({('|' if choices else '/').join(path_name(shapes, p) for p in list_items(shapes, choices or path))})"


def expectation(shapes: View, shape: Term) -> str:
    """What a shape wants each value to be."""
    return ", ".join(_demands(shapes, shape)) or "any value"


def _demands(shapes: View, shape: Term) -> Iterator[str]:
    facts = shapes.describe(shape)
    is_number = set(datatypes_of(shapes, shape)) == set(NUMBERS)
    yield from ["a number"] * is_number
    yield from (f"one of {_listed(list_items(shapes, each))}" for each in facts[SH["in"]])
    yield from (_TYPES.get(each, f"an {shorten(each)}") for each in facts[SH.datatype] if not facts[SH["in"]])
    for p, phrase in _PHRASES.items():
        for value in sorted(facts[p]):
            yield "not empty" if (p, text_of(value)) == (SH.minLength, "1") else phrase.format(_spelled(value))
    yield from (f"matching {text_of(each)}" for each in facts[SH.pattern])
    yield from (f"in one of the languages {_listed(list_items(shapes, each))}" for each in facts[SH.languageIn])
    yield from ["one for each language"] * (TRUE in facts[SH.uniqueLang])
    yield from ["with no other properties"] * (TRUE in facts[SH.closed])
    yield from sorted(_nested(shapes, each) for each in facts[SH.node] + facts[SH.property])
    yield from (f"not ({_nested(shapes, each)})" for each in facts[SH["not"]])
    for p, opening, word in ((SH["and"], "", "and"), (SH["or"], "", "or"), (SH.xone, "just one of ", "or")):
        for members in facts[p] if not (is_number and p == SH["or"] and len(facts[p]) == 1) else ():
            yield opening + f" {word} ".join(f"({_nested(shapes, each)})" for each in list_items(shapes, members))
    for inner in facts[SH.qualifiedValueShape]:
        yield f"({_nested(shapes, inner)}) for {_counts(shapes, shape, _QUALIFIED_COUNTS)} of its values"


def _counts(shapes: View, shape: Term, bounds: dict[Term, str]) -> str:
    return " and ".join(f"{words} {text_of(n)}" for p, words in bounds.items() for n in shapes.objects(shape, p))


def _nested(shapes: View, shape: Term) -> str:
    if not (path := shapes.object(shape, SH.path)):
        return expectation(shapes, shape)
    having = " ".join(filter(None, ["with", _counts(shapes, shape, _COUNTS), path_name(shapes, path)]))
    return f"{having} as {demands}" if (demands := ", ".join(_demands(shapes, shape))) else having


def wording(shapes: View, data: View, finding: Finding) -> str:
    """A clause that starts with the key."""
    key = path_name(shapes, finding.path) or "it"
    key += f" of {name_in(data, finding.at)}" if finding.at else ""
    found = name_in(data, finding.value) if finding.value and finding.path else ""
    if finding.value[-1:] == '"' and XSD.string not in (datatypes_of(shapes, finding.shape) or [XSD.string]):
        found = f"the text {found}"
    if message := shapes.object(finding.shape, SH.message):
        return f"{key}: {text_of(message)}" + f" (found {found})" * bool(found)
    expected = expectation(shapes, finding.shape)
    if finding.component == "MinCount" and text_of(shapes.object(finding.shape, SH.minCount) or EMPTY) == "1":
        return f"{key} is missing: give {expected}"
    if finding.component in ("MinCount", "MaxCount"):
        return f"{key} must have {_counts(shapes, finding.shape, _COUNTS)} value(s)"
    if finding.component == "Closed":
        return f"{key} is not allowed"
    return f"{key} must be {expected}" + f"; found {found}" * bool(found)
