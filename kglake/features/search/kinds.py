"""The kinds of resource that search finds, as the ontology declares them with `kgl:searchedAs`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from kglake.store.terms import Term, text_of
from kglake.store.traits import having, stated
from kglake.store.vocabulary import KGL


@dataclass(frozen=True, order=True)
class Kind:
    rank: int
    name: str
    term: Term
    other_classes: tuple[Term, ...]
    wider: tuple[str, ...]
    address: str | None


def _kind(term: Term, name: Term) -> Kind:
    def values(predicate: Term) -> list[Term]:
        return [o for s, o in stated(predicate) if s == term]

    rank = min((int(text_of(each)) for each in values(KGL.searchRank)), default=100)
    wider, address = map(text_of, values(KGL.alsoSearchedAs)), min(map(text_of, values(KGL.shownAt)), default=None)
    return Kind(rank, text_of(name), term, tuple(values(KGL.searchedIfAlso)), tuple(wider), address)


KINDS = sorted(_kind(term, name) for term, name in stated(KGL.searchedAs))
BY_PATH = [each for each in KINDS if each.term in having(KGL.NamedByPath)]
# No type is stated for a term of the glossary: see `is_term`.
TERM = next(each for each in KINDS if each.term == KGL.Term)
BY_IRI = [each for each in KINDS if each not in (*BY_PATH, TERM)]


def kind_among(classes: Collection[Term]) -> Kind | None:
    """The kind of a resource that has no path, and is stated to be of these classes."""
    return next((each for each in BY_IRI if {each.term, *each.other_classes}.issubset(classes)), None)
