"""Finds the `kgl:` terms that the ontology lacks, which match nothing, and the nearest one that it has."""

from __future__ import annotations

from difflib import get_close_matches
from functools import cache

from kglake.store.sparql.lexer import tokenize
from kglake.store.terms import Term
from kglake.store.traits import stated
from kglake.store.vocabulary import KGL, PREFIXES, RDFS

_MOST_WARNINGS, _LONGEST_NAME = 5, 80


@cache
def _declared() -> frozenset[str]:
    return frozenset(KGL(term) for term, _ in stated(RDFS.label) if term in KGL)


def unknown_term(term: Term) -> str | None:
    """The warning for a `kgl:` term that is not declared."""
    if term not in KGL or (name := KGL(term)) in _declared():
        return None
    name = name[:_LONGEST_NAME]
    # Of kgl:Block and kgl:block, the one that starts in the same case is likelier.
    by_lower = {
        each.lower(): each for each in sorted(_declared(), key=lambda it: it[:1].isupper() == name[:1].isupper())
    }
    nearest = by_lower[get_close_matches(name.lower(), by_lower, 1, cutoff=0)[0]]
    return f"kgl:{name} is not in kglake's ontology. The nearest term is kgl:{nearest}."


def unknown_terms(sparql: str) -> tuple[str, ...]:
    """The warnings for a query or an update. Strings and comments do not count, and its own prefixes do."""
    prefixes, warnings = {"kgl": PREFIXES["kgl"]}, dict[Term, str]()
    tokens = tokenize(sparql)
    for at, token in enumerate(tokens):
        prefix, colon, name = token.text.partition(":")
        if token.kind == "iri" and at >= 2 and tokens[at - 2].keyword == "PREFIX":
            prefixes[tokens[at - 1].text[:-1]] = token.text[1:-1]
        elif token.kind == "iri" or (token.kind == "word" and colon and name and prefix in prefixes):
            term = Term(token.text if token.kind == "iri" else f"<{prefixes[prefix]}{name}>")
            if term not in warnings and (warning := unknown_term(term)):
                warnings[term] = warning
                if len(warnings) == _MOST_WARNINGS:
                    break
    return tuple(warnings.values())
