"""What each ETL operator takes."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from kglake.errors import InvalidInputError
from kglake.features.warehouse.design.model import Step
from kglake.store.shacl.patterns import matcher
from kglake.store.terms import Term, literal, text_of

# A `column` is a property in an RDF source, and a field in a table. A `template` has attributes in braces.
Kind: TypeAlias = Literal["text", "term", "attribute", "column", "template"]

ID = literal("id")
COMPARISONS = ("=", "!=", "<", "<=", ">", ">=", "matches")
PRESENCES = ("exists", "missing")
CONVERSIONS = ("string", "integer", "decimal", "double", "boolean", "date", "datetime", "iri", "lower", "upper", "trim")
AGGREGATES = ("count", "sum", "average", "min", "max")
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Signature:
    """`words` are its options, and `assigns` the kind of value that other keys, which are attributes, take."""

    example: str
    operands: Kind | None = None
    words: dict[str, Kind] = field(default_factory=dict)
    assigns: Kind | None = None
    needs: tuple[str, ...] = ()


OPERATORS = {
    "context": Signature("SOURCE", "text"),
    "extract": Signature("CONCEPT, or from a table {key: FIELD, as: PREFIX}", "term", {"key": "column", "as": "term"}),
    "retrieve": Signature("{ATTRIBUTE: PROPERTY or FIELD}", "term", assigns="column"),
    "query": Signature("SELECT ?id ?other {...}", "text"),
    "filter": Signature("ATTRIBUTE > 10", "attribute"),
    "convert": Signature(f"{{ATTRIBUTE: {' or '.join(CONVERSIONS)} or PREFIX}}", assigns="attribute"),
    "merge": Signature("{ATTRIBUTE: '{first} {last}'}", assigns="template"),
    "split": Signature(
        "{of: ATTRIBUTE, at: ',', into: [ATTRIBUTES]}",
        words={"of": "attribute", "at": "text", "into": "attribute"},
        needs=("of", "into"),
    ),
    "aggregate": Signature(
        "{by: ATTRIBUTE, ATTRIBUTE: count, ATTRIBUTE: 'sum {ATTRIBUTE}'}",
        words={"by": "attribute", "as": "term"},
        assigns="template",
    ),
    "sort": Signature(
        "{by: ATTRIBUTE, order: descending, limit: 10, rank: ATTRIBUTE}",
        words={"by": "attribute", "order": "text", "limit": "text", "rank": "attribute"},
        needs=("by",),
    ),
    "union": Signature("PROCESS", "text"),
    "join": Signature(
        "{with: PROCESS, on: ATTRIBUTE, equals: ATTRIBUTE, keep: matched or all}",
        words={"with": "text", "on": "attribute", "equals": "attribute", "keep": "text"},
        needs=("with", "on"),
    ),
    "synchronize": Signature(
        "{with: PROCESS, on: ATTRIBUTE}", words={"with": "text", "on": "attribute"}, needs=("with", "on")
    ),
    "load": Signature("CONCEPT", "term"),
}


def attribute_named(name: str) -> Term:
    """Inside a template or an aggregate."""
    return Term(name if name.startswith("<") else literal(name))


def attributes_in(template: Term) -> list[Term]:
    return [attribute_named(name) for name in PLACEHOLDER.findall(text_of(template))]


def flows_into(step: Step) -> list[str]:
    """The other processes whose records it takes."""
    return list(map(text_of, step.operands if step.operator == "union" else step.all("with")))


def attributes_set(step: Step, lacking: Collection[Term] = ()) -> list[Term]:
    """But for those that it would make from attributes that are `lacking`."""
    if step.operator in ("split", "sort"):
        return ([] if lacking else step.all("into")) + step.all("rank")
    signature = OPERATORS[step.operator]
    return [
        key
        for key, value in (step.assignments(*signature.words) if signature.assigns else ())
        if set(lacking).isdisjoint([key] if step.operator == "convert" else attributes_in(value))
    ]


def attributes_used(step: Step) -> list[Term]:
    if step.operator == "filter":
        return step.operands[:1]
    if step.operator == "convert":
        return attributes_set(step)
    templates = step.assignments("by", "as") if step.operator in ("merge", "aggregate") else []
    named = step.all("of") + step.all("by") + step.all("on") if step.operator not in ("retrieve", "merge") else []
    return named + [each for _, template in templates for each in attributes_in(template)]


def _is_well_formed(step: Step) -> bool:
    signature, operands = OPERATORS[step.operator], [text_of(each) for each in step.operands]
    for key, value in step.arguments:
        kind = signature.words.get(text_of(key), signature.assigns) if key else signature.operands
        if not kind or (kind == "term" and value[0] != "<"):
            return False
    values = [value for _, value in step.assignments(*signature.words)]
    match step.operator:
        case "context" | "query":
            return len(operands) == 1
        case "filter":
            return len(operands) in (2, 3) and operands[1] in (PRESENCES, COMPARISONS)[len(operands) - 2]
        case "convert":
            return bool(values) and all(each[0] == "<" or text_of(each) in CONVERSIONS for each in values)
        case "aggregate":
            formula = re.compile(rf"count|(?:{'|'.join(AGGREGATES)}) {PLACEHOLDER.pattern}")
            return bool(step.arguments) and all(formula.fullmatch(text_of(each)) for each in values)
        case "sort" if step.text("order") not in ("", "ascending", "descending"):
            return False
        case "sort" if not re.fullmatch("[0-9]{0,9}", step.text("limit")):
            return False
        case "join" if step.text("keep") not in ("", "matched", "all"):
            return False
    return all(map(step.all, signature.needs)) and bool(step.arguments or step.operator in ("load", "extract"))


def check_step(step: Step) -> None:
    if step.operator not in OPERATORS:
        raise InvalidInputError(f"{step.operator[:80]!r} is not an operator. Use one of: {', '.join(OPERATORS)}.")
    if not _is_well_formed(step):
        raise InvalidInputError(f"write this step as `{step.operator}: {OPERATORS[step.operator].example}`.")
    if step.operator == "filter" and text_of(step.operands[1]) == "matches":
        matcher(text_of(step.operands[2]))
