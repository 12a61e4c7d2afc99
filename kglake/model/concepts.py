"""A concept: what a tag is, whether it was made by naming it or came with a thesaurus."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from kglake.errors import InvalidInputError
from kglake.store.draft import Draft
from kglake.store.label_index import preferred_label
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.twins import as_iri, concepts_named, is_concept, spelled_like
from kglake.store.vocabulary import KGL, SKOS, TAG

_SHOWN = 10


class AmbiguousNameError(InvalidInputError):
    """Its message lists the candidates."""


@dataclass(frozen=True)
class Concept:
    """Write its `term`, and look for any of its `terms`: accounts that cannot see each other's use each make one.

    If the catalog does not have it, `term` is what it would get.
    """

    label: str
    terms: tuple[Term, ...]

    @property
    def term(self) -> Term:
        return self.terms[0]


def plain_tag(view: Store | Draft, name: str) -> Concept:
    """The tag that naming makes, whatever other concepts have that label."""
    name = TAG(given) if (given := as_iri(view.iris.stored_name(name.strip()))) and given in TAG else name
    terms = spelled_like(view, TAG, name := " ".join(name.split()))
    return _concept(view, terms) if terms else Concept(name, (TAG[name],))


def find_concept(view: Store | Draft, name: str, among: Collection[Term] = ()) -> Concept:
    """By its IRI, or by any of its labels in any language and spelling. An ambiguous name is refused.

    It is not ambiguous if only one candidate is `among` those that the caller can mean, such as a resource's tags.
    """
    found = concepts_named(view, name.strip())
    found = [terms for terms in found if any(term in among for term in terms)] or found
    if len(found) > 1:
        listed = [f"{text_of(it.term)} ({it.label})" for it in (_concept(view, terms) for terms in found[:_SHOWN])]
        more = f", and {len(found) - _SHOWN} more" * (len(found) > _SHOWN)
        raise AmbiguousNameError(f"The tag {name!r} is ambiguous. Say which, by its IRI: {', '.join(listed)}{more}.")
    return _concept(view, found[0]) if found else plain_tag(view, name)


def concept_of(view: Store | Draft, term: Term) -> Concept:
    """The one that a stored term stands for."""
    twins = spelled_like(view, TAG, TAG(term)) if term in TAG else []
    return _concept(view, twins if term in twins else [term])


def is_term(view: Store | Draft, term: Term) -> bool:
    """Whether it was defined or came with a thesaurus, and is not a tag that was merely named."""
    signs = (SKOS.inScheme, KGL.Glossary), (SKOS.definition, None), (SKOS.altLabel, None)
    return is_concept(view, term) and (term not in TAG or any(view.has(term, p, o) for p, o in signs))


def _concept(view: Store | Draft, terms: list[Term]) -> Concept:
    return Concept(preferred_label(view, terms[0]) or text_of(terms[0]), tuple(terms))
