"""Tags, owners and property keys: resources that come into being when first named, and go when last used."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

from kglake.errors import InvalidInputError
from kglake.graph.claims import Claims
from kglake.graph.marks import Asserted
from kglake.graph.terms import DEFAULT_GRAPH, Pair, Quad, Term, literal, text_of
from kglake.graph.view import View
from kglake.graph.vocabulary import AGENT, KGL, ORIGIN, PROP, PROV, RDF, RDFS, SKOS, Namespace

TAG = Namespace("urn:kglake:tag:")
_OURS = ("<urn:kglake:tag:", "<urn:kglake:agent:", "<urn:kglake:property:")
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
    return next((space(term) for space in (TAG, AGENT, PROP) if term in space), text_of(term))


def _declaration(term: Term) -> list[Pair]:
    if term in TAG:
        return [(RDF.type, SKOS.Concept), (SKOS.prefLabel, literal(TAG(term))), (SKOS.inScheme, KGL.Tags)]
    if term in AGENT:
        return [(RDF.type, PROV.Agent), (RDFS.label, literal(AGENT(term)))]
    return [(RDF.type, KGL.Property), (RDFS.label, literal(PROP(term)))] if term in PROP else []


def is_declaration(quad: Quad) -> bool:
    return not quad[3] and quad[0].startswith(_OURS) and quad[1:3] in _declaration(quad[0])


class Labels:
    """Finds or declares the resource for a name."""

    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._tags: dict[str, Term] = {}
        self._new: set[Term] = set()

    def _declared(self, term: Term) -> Term:
        if not Asserted(self._claims.draft).has(term, RDF.type):
            self._claims.add([(term, p, o, DEFAULT_GRAPH) for p, o in _declaration(term)])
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
                and (draft.has(concept, SKOS.inScheme, KGL.Tags) or draft.has(None, KGL.tag, concept))
            ]
            self._tags[label] = known[0] if known else self._declared(TAG[clean])
        return self._tags[label]

    def owner(self, name: str) -> Term:
        return self._declared(AGENT[clean_label(name, "An owner's name")])

    def key(self, key: str) -> Term:
        return self._declared(PROP[clean_label(key, "A property's key")])

    def declare_used(self) -> None:
        """Declare those that the draft brings into use."""
        draft = self._claims.draft
        for term in _ours({term for quad in draft.added if not quad[3] or quad[3] in ORIGIN for term in quad[:3]}):
            self._declared(term)

    def tidy(self) -> None:
        """Remove those that the draft leaves without a use, unless someone has said more about them."""
        draft = self._claims.draft
        dropped = {term for quad in draft.removed for term in (quad[:3] if quad[1] == SKOS.broader else quad[1:3])}
        for term in _ours(dropped | self._new):
            declaration = {(term, p, o, DEFAULT_GRAPH) for p, o in _declaration(term)}
            if set(Asserted(draft).match(term)) == declaration and not self._in_use(term):
                self._claims.remove(declaration)

    def _in_use(self, term: Term) -> bool:
        """Dormant claims count, since they may wake."""
        draft = self._claims.draft
        p, o = (term, None) if term in PROP else (None, term)
        return Asserted(draft).has(None, p, o) or any(quad[3] in ORIGIN for quad in draft.match(None, p, o, None))


def _ours(terms: Iterable[Term]) -> list[Term]:
    return [term for term in terms if term.startswith(_OURS)]
