"""The named queries in `queries/`.

A file opens with the question that it answers. Each `# ?name type: meaning` line after that declares a parameter,
and `# ?name type = default: meaning` an optional one. With the line `# Blind spots: those of ?name`, answers come with
the blind spots of the tag that this parameter names.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.sparql.parameters import Look, Spelled, read_parameter
from kglake.kernel.operation import Session, operation
from kglake.packaged import packaged_files
from kglake.store.terms import Term

_PARAMETER = re.compile(r"^# \?(\w+) (text|integer|number|time|ref|tag|owner)(?: = (.*?))?: (.*)$", re.MULTILINE)
_BLIND_SPOTS = re.compile(r"^# Blind spots: those of \?(\w+)$", re.MULTILINE)


@dataclass(frozen=True)
class Parameter:
    """`type` is `text`, `integer`, `number`, `time` (ISO 8601), `ref`, `tag` or `owner`.

    One with no default must be given.
    """

    name: str
    type: str
    default: str | None
    meaning: str


@dataclass(frozen=True)
class NamedQuery:
    name: str
    question: str
    parameters: tuple[Parameter, ...]
    text: str


@cache
def _library() -> dict[str, NamedQuery]:
    queries = {}
    for path in packaged_files("queries", "*.rq"):
        text = path.read_text(encoding="utf-8")
        parameters = tuple(Parameter(*found.groups()) for found in _PARAMETER.finditer(text))
        queries[path.stem] = NamedQuery(path.stem, text.partition("\n")[0].removeprefix("# "), parameters, text)
    return queries


def named_queries() -> tuple[NamedQuery, ...]:
    return tuple(_library().values())


@operation("GET", "/queries")
def list_queries(session: Session) -> tuple[NamedQuery, ...]:
    """List the named queries, with their parameters."""
    return named_queries()


def surveyed_tag(name: str | None, given: Mapping[str, object]) -> str | None:
    """The tag whose blind spots go with the answer of a named query, if it asks for those."""
    if not (query := _library().get(name or "")) or not (found := _BLIND_SPOTS.search(query.text)):
        return None
    values = {each.name: each.default for each in query.parameters} | {it.partition(":")[0]: given[it] for it in given}
    return None if values[found[1]] is None else str(values[found[1]])


def is_empty(parameter: Parameter, value: Spelled) -> bool:
    """Whether the value is missing. A space is a text to look for, and an empty default may be given."""
    return parameter.default != "" and not (str(value) if parameter.type == "text" else str(value).strip())


def prepare(name: str, given: Mapping[str, Spelled], look: Look) -> tuple[str, dict[str, Term]]:
    """The text of a named query, and a term for each of its parameters."""
    query = _library().get(name)
    if query is None:
        raise NotFoundError(f"There is no query named {name!r}. The names are: {', '.join(_library())}.")
    names = [parameter.name for parameter in query.parameters]
    if unknown := sorted(given.keys() - names):
        raise InvalidInputError(f"{name} has no parameter {unknown[0]!r}. It takes: {', '.join(names) or 'none'}.")
    terms = {}
    for parameter in query.parameters:
        value = given.get(parameter.name, parameter.default)
        if value is None:
            raise InvalidInputError(f"{name} needs --param {parameter.name}=…: {parameter.meaning}.")
        if is_empty(parameter, value):
            raise InvalidInputError(
                f"The parameter {parameter.name} of {name} is empty. It needs a value: {parameter.meaning}."
            )
        terms[parameter.name] = read_parameter(parameter.name, parameter.type, value, look)
    return query.text, terms
