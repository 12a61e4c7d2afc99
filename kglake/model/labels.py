"""Finds the tag, owner, key or relation that a name stands for."""

from __future__ import annotations

import unicodedata

from kglake.errors import InvalidInputError
from kglake.store.claims import Claims
from kglake.store.declarations import declare, tidy
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, GUARDS_GRAPH, KGL, PROP, RDF, RDFS, REL, SKOS, TAG

LONGEST_LABEL = 500
LONGEST_TEXT = 100_000


def clean_label(label: str, what: str) -> str:
    label = unicodedata.normalize("NFC", label.strip())
    if not label or len(label) > LONGEST_LABEL:
        raise InvalidInputError(f"{what} must be 1 to {LONGEST_LABEL} characters long.")
    return label


def check_text(text: str, what: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise InvalidInputError(f"{what} can be at most {LONGEST_TEXT} characters long.")
    return text


def label_of(view: View, term: Term) -> str:
    labels = view.objects(term, SKOS.prefLabel) or view.objects(term, RDFS.label)
    if labels:
        return text_of(min(labels, key=lambda label: (label[-1] != '"', not label.endswith("@en"), label)))
    return next((space(term) for space in (TAG, AGENT, PROP, REL) if term in space), text_of(term))


class Labels:
    """Finds or declares the resource for a name."""

    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._tags: dict[str, Term] = {}
        self._new: set[Term] = set()

    def _declared(self, term: Term) -> Term:
        if declare(self._claims, term):
            self._new.add(term)
        return term

    def tag(self, label: str) -> Term:
        """Spelling is kept, so `PII` and `pii` are two tags. A concept that is in use as a tag keeps its own IRI."""
        if label not in self._tags:
            clean, draft = clean_label(label, "A tag"), self._claims.draft
            known = [
                concept
                for concept in sorted(draft.subjects(SKOS.prefLabel, literal(clean)))
                if draft.has(concept, RDF.type, SKOS.Concept)
                and not draft.has(concept, g=GUARDS_GRAPH)  # whose owner could hide every use of it
                and (draft.has(concept, SKOS.inScheme, KGL.Tags) or draft.has(None, KGL.tag, concept))
            ]
            self._tags[label] = known[0] if known else self._declared(TAG[clean])
        return self._tags[label]

    def owner(self, name: str) -> Term:
        return self._declared(AGENT[clean_label(name, "An owner's name")])

    def key(self, key: str) -> Term:
        return self._declared(PROP[clean_label(key, "A property's key")])

    def relation(self, name: str) -> Term:
        return self._declared(REL[clean_label(name, "A relation's name")])

    def tidy(self) -> None:
        """Remove those that the draft leaves without a use, unless someone has said more about them."""
        tidy(self._claims, self._new)


def open_suggestions(view: View, field: Term) -> list[Term]:
    """Those for tags that the field does not have."""
    suggested = view.objects(field, KGL.suggestedTag)
    assigned = {label_of(view, tag) for tag in view.objects(field, KGL.tag)} if suggested else set()
    return sorted(tag for tag in suggested if text_of(tag) not in assigned)
