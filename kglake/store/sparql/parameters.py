"""Puts terms in the place of a query's variables, in every scope. Oxigraph substitutes only projected variables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from kglake.errors import InvalidInputError
from kglake.store.sparql.lexer import Token
from kglake.store.terms import Term


@dataclass
class _Scope:
    """What lies between a pair of braces, or outside them all."""

    clause: str = ""
    parentheses: int = 0


def substitute(text: str, tokens: list[Token], bindings: Mapping[str, Term]) -> str:
    used = {token.text[1:] for token in tokens if token.kind == "variable"}
    if unknown := sorted(bindings.keys() - used):
        raise InvalidInputError(f"The query has no variable ?{unknown[0]} to give a value to.")
    scopes, pieces, at = [_Scope()], [], 0
    for index, token in enumerate(tokens):
        scope = scopes[-1]
        if token.text == "{":
            scope.clause = scope.clause if scope.parentheses else ""
            scopes.append(_Scope())
        elif token.text == "}":
            scopes = scopes[:-1] or scopes
        elif token.text in ("(", ")"):
            scope.parentheses += 1 if token.text == "(" else -1
        elif token.keyword in ("SELECT", "BY", "VALUES"):
            scope.clause = token.keyword
        elif token.kind == "variable" and (term := bindings.get(name := token.text[1:])):
            start, end = token.start, token.end
            if scope.clause == "VALUES" or tokens[index - 1].keyword == "AS":
                raise InvalidInputError(f"The query gives ?{name} a value itself, so it cannot be a parameter.")
            if tokens[index - 2].keyword == "BOUND" and index + 1 < len(tokens):
                start, end, term = tokens[index - 2].start, tokens[index + 1].end, Term("(true)")
            elif scope.clause == "SELECT" and not scope.parentheses:
                term = Term(f"({term} AS ?{name if len(scopes) == 1 else f'{name}_{index}_'})")
            elif scope.clause == "BY" and not scope.parentheses:
                term = Term(f"({term})")
            pieces += [text[at:start], f" {term} "]
            at = end
    return "".join(pieces) + text[at:]
