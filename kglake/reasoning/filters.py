"""Evaluates the filters of admins' rules, with Oxigraph, so that they mean what they do in a query.

This runs in the process that writes, so it takes no text as a person wrote it. A filter here is a short run of
operators, numbers, variables and listed functions. Its strings and IRIs are variables too, and are passed as terms.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate
from typing import Any

import pyoxigraph as ox

from kglake.errors import InvalidInputError
from kglake.reasoning.rule import Guard
from kglake.store.terms import EMPTY, Term, to_oxigraph
from kglake.store.vocabulary import PREFIXES

_MOST_TOKENS, _DEEPEST = 500, 8
_TOKEN = re.compile(r"\?\w+|(?:[0-9]*\.)?[0-9]+(?:[eE][-+]?[0-9]+)?|[A-Za-z][\w:]*|&&|\|\||[<>!]=|\S")
_SYMBOL = re.compile(r"\?\w+|[0-9].*|\.[0-9].*|&&|\|\||[<>!]=|[-+*/<>=!(),]")
# Each gives the same result every time, and no result is much longer than its arguments.
_FUNCTIONS = """
    TRUE FALSE IN NOT IF COALESCE SAMETERM ISIRI ISURI ISBLANK ISLITERAL ISNUMERIC STR LANG DATATYPE IRI URI STRDT
    STRLANG STRLEN SUBSTR UCASE LCASE STRSTARTS STRENDS CONTAINS STRBEFORE STRAFTER CONCAT LANGMATCHES REGEX ABS ROUND
    CEIL FLOOR YEAR MONTH DAY HOURS MINUTES SECONDS TIMEZONE TZ XSD:STRING XSD:BOOLEAN XSD:INTEGER XSD:DECIMAL
    XSD:DOUBLE XSD:FLOAT XSD:DATE XSD:DATETIME
"""
_WORDS = frozenset(_FUNCTIONS.split())
_CHANGING = frozenset({"NOW", "RAND", "UUID", "STRUUID", "BNODE"})
_NOTHING, _VALUE, _CASTS = ox.Store(), ox.NamedNode("urn:kglake:value"), {"xsd": PREFIXES["xsd"]}


def _tokens(expression: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(expression)
    for token in tokens:
        if token.upper() in _CHANGING:
            raise InvalidInputError(f"{token}() changes while the catalog does not, so a rule cannot use it.")
        if token.upper() not in _WORDS and not _SYMBOL.fullmatch(token):
            raise InvalidInputError(
                f"a rule's filter cannot use {token[:80]}. docs/reference/rules.md lists what it can."
            )
    depths = [*accumulate((token == "(") - (token == ")") for token in tokens)] or [0]
    if len(tokens) > _MOST_TOKENS or max(depths) > _DEEPEST:
        raise InvalidInputError(
            f"a filter has over {_MOST_TOKENS} parts, or its brackets nest over {_DEEPEST} deep. Split it."
        )
    if min(depths) < 0:
        raise InvalidInputError("a filter closes a bracket that it did not open.")
    return tokens


def _check_patterns(tokens: list[str], constants: Mapping[Term, Term]) -> None:
    """SPARQL takes a malformed regular expression for one that matches nothing."""
    for start in (at for at, token in enumerate(tokens) if token.upper() == "REGEX"):
        arguments, depth = list[list[str]](), 0
        for token in tokens[start + 1 :]:
            if not (depth := depth + (token == "(") - (token == ")")):
                break
            if depth == 1 and token in "(,":
                arguments.append([])
            else:
                arguments[-1].append(token)
        names = [Term(" ".join(each)) for each in arguments[1:]]
        if all(name in constants for name in names):
            trial = f"REGEX(STR(1), {', '.join(names)})"
            if not _guard(_TOKEN.findall(f"{trial} || !{trial}"), constants).test():
                raise InvalidInputError(
                    f"{constants[names[0]][:80]} is not a regular expression, or its flags are wrong."
                )


def guard_of(expression: str, constants: Mapping[Term, Term]) -> Guard:
    """The test of the expression's variables, apart from those that stand for `constants`."""
    tokens = _tokens(expression)
    guard = _guard(tokens, constants)
    _check_patterns(tokens, constants)
    return guard


def _guard(tokens: list[str], constants: Mapping[Term, Term]) -> Guard:
    names = [Term(token) for token in dict.fromkeys(tokens) if token[0] == "?"]
    variables = tuple(name for name in names if name not in constants)
    # Not by `substitutions`: Oxigraph's optimiser takes those variables for unbound, and makes FILTER (?flag) false.
    bound = "".join(f"BIND({_VALUE}({place}) AS {name}) " for place, name in enumerate(names))
    query = f"ASK {{ {bound}FILTER({' '.join(tokens).replace(' (', '(')}) }}"

    @lru_cache(maxsize=1 << 14)
    def holds(*values: Term) -> bool:
        given = {**constants, **dict(zip(variables, values, strict=True))}
        value: Any = {_VALUE: lambda place: to_oxigraph(given[names[int(place.value)]])}
        return bool(_NOTHING.query(query, prefixes=_CASTS, custom_functions=value))

    try:
        holds(*[EMPTY] * len(variables))
    except (SyntaxError, RuntimeError):
        raise InvalidInputError("a filter is not an expression that a rule can use.") from None
    return Guard(holds, variables, cost=100)
