"""A fault that a schema finds in a resource, and how to say it in plain words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from kglake.store.lexical_forms import is_ill_typed
from kglake.store.shacl.datatypes import NUMBERS, datatypes_of
from kglake.store.shacl.focus import TRUE
from kglake.store.shacl.paths import list_items, read_path, spelled
from kglake.store.terms import EMPTY, Term, datatype_of, is_literal, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PROP, SH, XSD, shorten

_SHOWN = 20
_MOST_NESTED = 40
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
    """`at` is the node with the fault, if the shape led away from the resource.

    One that a query found has that query's `messages`, and the `constraint` that holds the query.
    """

    shape: Term
    component: Term
    path: Term = Term("")
    value: Term = Term("")
    at: Term = Term("")
    severity: Term = SH.Violation
    constraint: Term = Term("")
    messages: tuple[Term, ...] = ()

    @property
    def binds(self) -> bool:
        """Whether it refuses a change, and is not only reported."""
        return self.severity not in (SH.Warning, SH.Info)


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


def path_name(shapes: View, path: Term, name: Callable[[Term], str] = _spelled) -> str:
    """A key's name, or another path as SPARQL spells it."""
    return spelled(read_path(shapes, path), name) if path else ""


def expectation(shapes: View, shape: Term) -> str:
    """What a shape wants each value to be."""
    return ", ".join(_demands(shapes, shape, [shape])) or "any value"


def _demands(shapes: View, shape: Term, told: list[Term]) -> Iterator[str]:
    """`told` are the shapes that were put in words already."""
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
    yield from sorted(_nested(shapes, each, told) for each in facts[SH.node] + facts[SH.property])
    yield from (f"not ({_nested(shapes, each, told)})" for each in facts[SH["not"]])
    for p, opening, word in ((SH["and"], "", "and"), (SH["or"], "", "or"), (SH.xone, "just one of ", "or")):
        for members in facts[p] if not (is_number and p == SH["or"] and len(facts[p]) == 1) else ():
            yield opening + f" {word} ".join(f"({_nested(shapes, each, told)})" for each in list_items(shapes, members))
    for inner in facts[SH.qualifiedValueShape]:
        yield f"({_nested(shapes, inner, told)}) for {_counts(shapes, shape, _QUALIFIED_COUNTS)} of its values"


def _counts(shapes: View, shape: Term, bounds: dict[Term, str]) -> str:
    return " and ".join(f"{words} {text_of(n)}" for p, words in bounds.items() for n in shapes.objects(shape, p))


def _nested(shapes: View, shape: Term, told: list[Term]) -> str:
    if shape in told or len(told) > _MOST_NESTED:
        return f"as the shape {shorten(shape)} asks" if shape[0] == "<" else "as another shape asks"
    told.append(shape)
    demands = ", ".join(_demands(shapes, shape, told))
    if not (path := shapes.object(shape, SH.path)):
        return demands or "any value"
    having = " ".join(filter(None, ["with", _counts(shapes, shape, _COUNTS), path_name(shapes, path)]))
    return f"{having} as {demands}" if demands else having


def own_messages(shapes: View, finding: Finding) -> tuple[Term, ...]:
    """Those that the shapes' author wrote, with the one that has no language, or else the English one, first."""
    messages = finding.messages or shapes.objects(finding.shape, SH.message)
    return tuple(sorted(messages, key=lambda it: (it[-1] != '"', not it.endswith("@en"), it)))


def wording(shapes: View, data: View, finding: Finding) -> str:
    """A clause that starts with the key, if the fault has one."""
    key = path_name(shapes, finding.path) or "it"
    if finding.at:
        key = f"{key} of {name_in(data, finding.at)}" if finding.path else name_in(data, finding.at)
    found = name_in(data, finding.value) if finding.value and finding.path else ""
    if finding.value[-1:] == '"' and XSD.string not in (datatypes_of(shapes, finding.shape) or [XSD.string]):
        found = f"the text {found}"
    if messages := own_messages(shapes, finding):
        message = text_of(messages[0]).rstrip(". ")
        return message if key == "it" else f"{key}: {message}" + f" (found {found})" * bool(found)
    expected, component = expectation(shapes, finding.shape), finding.component
    if component == SH.MinCountConstraintComponent and shapes.object(finding.shape, SH.minCount) == literal(1):
        return f"{key} is missing: give {expected}"
    if component in (SH.MinCountConstraintComponent, SH.MaxCountConstraintComponent):
        return f"{key} must have {_counts(shapes, finding.shape, _COUNTS)} value(s)"
    if component == SH.ClosedConstraintComponent:
        return f"{key} is not allowed"
    if component not in SH or finding.constraint:
        named = [shorten(each) for each in (finding.constraint or component, finding.shape) if each[0] == "<"]
        return f"{key} fails the query of {next(iter(named), 'a shape')}" + f"; found {found}" * bool(found)
    if component == SH.DatatypeConstraintComponent and found and is_ill_typed(finding.value):
        found += ", which is not a valid one"
    return f"{key} must be {expected}" + f"; found {found}" * bool(found)
