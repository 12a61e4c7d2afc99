"""Finds the `kgl:` terms that the ontology lacks, which match nothing, and the nearest one that it has."""

from __future__ import annotations

from difflib import SequenceMatcher
from functools import cache

from kglake.store.sparql.lexer import Token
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

    def likeness(other: str) -> float:
        """A small first letter makes it a property, so one that starts in the same case is likelier."""
        is_same_case = name[0].isupper() == other[0].isupper()
        return SequenceMatcher(None, name.lower(), other.lower()).ratio() + 0.2 * is_same_case

    nearest = max(sorted(filter(None, _declared())), key=likeness)
    return f"kgl:{name} is not in kglake's ontology. The nearest term is kgl:{nearest}."


def unknown_terms(tokens: list[Token]) -> tuple[str, ...]:
    """The warnings for a query or an update. Strings and comments do not count, and its own prefixes do."""
    prefixes, warnings = {"kgl": PREFIXES["kgl"]}, dict[Term, str]()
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
