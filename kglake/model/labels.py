"""Labels: those that things are shown by, and the writer of the tags, owners, keys and relations that people name."""

from __future__ import annotations

import re
import unicodedata

from kglake.errors import InvalidInputError
from kglake.model.agents import find_agent
from kglake.model.concepts import AmbiguousNameError, find_concept, plain_tag
from kglake.store.claims import Claims
from kglake.store.declarations import declare, tidy
from kglake.store.label_index import name_key, names_of, preferred_label
from kglake.store.terms import DEFAULT_GRAPH, Term, decode, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, KGL, PROP, RDF, REL, SKOS, TAG

LONGEST_LABEL = 500
LONGEST_TEXT = 100_000


def clean_label(label: str, what: str) -> str:
    label = unicodedata.normalize("NFC", label.strip())
    literal(label)  # refuses what is not Unicode
    if not name_key(label) or len(label) > LONGEST_LABEL:
        raise InvalidInputError(f"{what} must be 1 to {LONGEST_LABEL} characters long.")
    return label


def check_text(text: str, what: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise InvalidInputError(f"{what} can be at most {LONGEST_TEXT} characters long.")
    return text


def label_of(view: View, term: Term) -> str:
    if (label := preferred_label(view, term)) is not None:
        return label
    return next((space(term) for space in (TAG, AGENT, PROP, REL) if term in space), text_of(term))


def label_from_iri(concept: Term) -> Term:
    """For a concept that comes without a label: `…#PersonalData` is "Personal Data"."""
    name = decode(re.split(r"[#/:]", text_of(concept).rstrip("#/:"))[-1])
    return literal(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).strip() or text_of(concept))


class Labels:
    """Finds or declares the resource for a name.

    What was `observed` is evidence, which is never refused: an ambiguous name becomes a plain tag, with a warning.
    """

    def __init__(self, claims: Claims, *, observed: bool = False) -> None:
        self._claims, self._observed = claims, observed
        self._tags: dict[str, Term] = {}
        self._new: set[Term] = set()

    def _declared(self, term: Term) -> Term:
        if declare(self._claims, term):
            self._new.add(term)
        return term

    def tag(self, name: str) -> Term:
        """A tag keeps the spelling that it was first given, and a thesaurus's concept its own IRI."""
        if name not in self._tags:
            clean, draft = clean_label(name, "A tag"), self._claims.draft
            try:
                concept = find_concept(draft, clean)
            except AmbiguousNameError as error:
                if not self._observed:
                    raise
                concept = plain_tag(draft, clean)
                draft.warnings.append(f"{error} Until then it is a tag of its own.")
            self._tags[name] = term = concept.term
            if term not in TAG and not draft.has(term, SKOS.prefLabel):  # a thesaurus names it only as a broader one
                if self._observed:  # only an admin may label it
                    self._tags[name] = plain_tag(draft, clean).term
                else:
                    said = (RDF.type, SKOS.Concept), (SKOS.prefLabel, label_from_iri(term))
                    self._claims.add([(term, p, o, DEFAULT_GRAPH) for p, o in said])
        # Each time, since a merge within the edit may have removed it while it had no use.
        return self._declared(term) if (term := self._tags[name]) in TAG else term

    def owner(self, name: str) -> Term:
        term = find_agent(self._claims.draft, clean_label(name, "An owner's name")).term
        return self._declared(term) if term in AGENT else term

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
    tags = view.objects(field, KGL.tag) if suggested else ()
    assigned = {name_key(name) for tag in tags for name in names_of(view, tag)}
    return sorted(tag for tag in suggested if name_key(text_of(tag)) not in assigned)
