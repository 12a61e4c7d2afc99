"""Finds the terms that a SPARQL query names, and the part that each plays. Only a worker may parse one in full."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from kglake.store.sparql.lexer import Token, tokenize
from kglake.store.terms import Term
from kglake.store.vocabulary import PREFIXES, RDF, RDFS, XSD

_SUBJECT, _PREDICATE, _OBJECT, _DONE = range(4)
_EXPRESSION = -1


@dataclass
class Mentions:
    """It `is_open` if it can read any property or class, as `?s ?p ?o` does."""

    concepts: set[Term] = field(default_factory=set)
    roles: set[Term] = field(default_factory=set)
    others: set[Term] = field(default_factory=set)
    is_open: bool = False

    @property
    def terms(self) -> set[Term]:
        return self.concepts | self.roles | self.others


def resolved(text: str, prefixes: dict[str, str]) -> Iterator[tuple[Token, Term | None]]:
    """The tokens after the prologue, each with the IRI that it stands for."""
    tokens, known, start = tokenize(text), PREFIXES | prefixes, 0
    while start + 2 < len(tokens) and tokens[start].keyword in ("PREFIX", "BASE"):
        if tokens[start].keyword == "PREFIX":
            known[tokens[start + 1].text[:-1]] = tokens[start + 2].text[1:-1]
        start += 2 + (tokens[start].keyword == "PREFIX")
    for token in tokens[start:]:
        prefix, colon, name = token.text.partition(":")
        if token.kind == "word" and colon and prefix in known:
            yield token, Term("<" + known[prefix] + re.sub(r"\\(.)", r"\1", name) + ">")
        else:
            yield token, Term(token.text) if token.kind == "iri" else RDF.type if token.text == "a" else None


@lru_cache(maxsize=512)
def mentions(text: str) -> Mentions:
    found, place, is_typing, is_data = Mentions(), _EXPRESSION, False, False
    stack: list[int] = []
    for (last, _), (token, term) in pairwise([(Token("", "", 0), None), *resolved(text, {})]):
        word = token.keyword
        if last.keyword in ("GRAPH", "FROM", "NAMED") or (term and term in XSD):
            continue
        if word in ("{", "[") or (word == "(" and place != _PREDICATE):
            found.is_open |= word == "[" and place == _OBJECT and is_typing
            stack.append(place)
            place = _EXPRESSION if is_data or word == "(" else _SUBJECT if word == "{" else _PREDICATE
            is_data = is_data and word == "("
        elif word in ("}", "]") or (word == ")" and place == _EXPRESSION):
            place = stack.pop() if stack else _EXPRESSION
            place = place if place == _EXPRESSION else min(place + 1, _DONE) if word == "]" else _SUBJECT
        elif word in ("VALUES", "SELECT", "DESCRIBE"):
            is_data, place = word == "VALUES", place if word == "VALUES" and place == _EXPRESSION else _SUBJECT
            place = _EXPRESSION if word == "SELECT" else place
            found.is_open |= word == "DESCRIBE"
        elif place == _EXPRESSION or is_data:
            found.others.update([term] if term else [])
        elif word in (".", ";", ",", "FILTER", "BIND"):
            place = {";": _PREDICATE, ",": _OBJECT}.get(word, _SUBJECT)
        elif word in ("/", "|", "^", "!") and place in (_PREDICATE, _OBJECT):
            place = _PREDICATE
            found.is_open |= word == "!"
        elif term or token.kind in ("variable", "string") or word[:1].isdigit() or word in ("TRUE", "FALSE"):
            if place == _PREDICATE:
                # A path through rdf:type reads every class's instances, unless it only climbs the hierarchy.
                is_in_path = last.keyword in ("/", "|")
                found.is_open |= is_in_path and is_typing and term != RDFS.subClassOf
                found.is_open |= term == RDF.type and last.keyword in ("|", "^")
                is_typing = term == RDF.type or (is_typing and is_in_path)
                found.roles.update([term] if term and term != RDF.type else [])
            elif term:
                (found.concepts if place == _OBJECT and is_typing else found.others).add(term)
            found.is_open |= not term and (place == _PREDICATE or (place == _OBJECT and is_typing))
            place = min(place + 1, _DONE)
    return found
