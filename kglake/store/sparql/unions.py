"""Finds a UNION that is joined with other patterns, which Oxigraph's planner can make quadratic.

Oxigraph 0.5 runs each branch once for every row of the other patterns, whether those stand before or after it, and
starts it with the pattern that would be best without that row. It does not do so for a subquery.
"""

from __future__ import annotations

from dataclasses import dataclass

from kglake.store.sparql.lexer import Token, tokenize

ADVICE = (
    "It joins a UNION with other patterns, which can be very slow. Repeat those patterns inside each branch, or make "
    "the UNION a subquery: { SELECT * { {...} UNION {...} } }"
)
_NOT_JOINED = ("OPTIONAL", "MINUS", "EXISTS")


@dataclass
class _Group:
    """`opener` is the keyword before its brace, and `groups` counts those that are joined in it."""

    opener: str
    is_query: bool = False
    has_union: bool = False
    has_triples: bool = False
    is_at_values: bool = False
    groups: int = 0
    parentheses: int = 0


def joins_a_union(sparql: str) -> bool:
    stack, last = [_Group("", is_query=True)], Token("mark", "", 0)
    for token in tokenize(sparql):
        group = stack[-1]
        if token.text == "{":
            stack.append(_Group("VALUES" if group.is_at_values else last.keyword))
            group.is_at_values = False
        elif token.text == "}" and len(stack) > 1:
            stack.pop()
            if group.has_union and not group.is_query and group.groups + group.has_triples > 1:
                return True
            if group.opener == "UNION":
                stack[-1].has_union = True
            elif group.opener not in (*_NOT_JOINED, "VALUES"):
                stack[-1].groups += 1
                stack[-1].has_union |= group.has_union and not group.is_query
        elif token.text in ("(", ")"):
            group.parentheses += 1 if token.text == "(" else -1
        elif token.kind == "variable":
            group.has_triples |= not (group.parentheses or group.is_at_values or last.keyword == "GRAPH")
        else:
            group.is_query |= token.keyword == "SELECT"
            group.is_at_values |= token.keyword == "VALUES"
        last = token
    return False
