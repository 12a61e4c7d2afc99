"""Reads what a SKOS thesaurus says of its concepts. Its other triples, such as those on its authors, are left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from kglake import wording
from kglake.model.labels import Labels, label_from_iri
from kglake.store.label_index import LABELS
from kglake.store.terms import Pair, Quad, Term, literal, text_of
from kglake.store.vocabulary import AGENT, DCT, KGL, RDF, RDFS, SKOS, TAG, Namespace

_XL = Namespace("http://www.w3.org/2008/05/skos-xl#")
_TEXTS = (*LABELS, SKOS.definition, SKOS.scopeNote, SKOS.example)
_AS_RESOURCES = dict(zip(LABELS, (_XL.prefLabel, _XL.altLabel, _XL.hiddenLabel), strict=True))
_STAND_INS = {SKOS.prefLabel: (RDFS.label, DCT.title), SKOS.definition: (DCT.description, RDFS.comment)}
_UP, _DOWN = (SKOS.broader, SKOS.broaderTransitive), (SKOS.narrower, SKOS.narrowerTransitive)
_NO_CONCEPTS = frozenset({SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection})


class Thesaurus:
    """`unnamed` are the concepts that it only refers to, and that got a label from their IRI."""

    def __init__(self, quads: Iterable[Quad]) -> None:
        self._said = defaultdict[Term, defaultdict[Term, set[Term]]](lambda: defaultdict(set))
        concepts = set[Term]()
        for s, p, o, _ in quads:
            if p in (*_UP, *_DOWN) and o[0] != '"':
                s, p, o = (s, SKOS.broader, o) if p in _UP else (o, SKOS.broader, s)
                concepts.update((s, o))
            elif (p, o) == (RDF.type, SKOS.Concept) or p in (SKOS.prefLabel, _XL.prefLabel):
                concepts.add(s)
            self._said[s][p].add(o)
        self._concepts = {each for each in concepts if _NO_CONCEPTS.isdisjoint(self._said[each][RDF.type])}
        self.unnamed = set[Term]()
        self.warnings: list[str] = []

    def _texts(self, concept: Term, predicate: Term) -> set[Term]:
        """SKOS lets a label or a note be a resource that holds the text."""
        said = self._said
        for p in (predicate, *_STAND_INS.get(predicate, ())):
            values = said[concept][p] | said[concept][_AS_RESOURCES.get(p, p)]
            values = values.union(*(said[it][RDF.value] | said[it][_XL.literalForm] for it in values if it[0] != '"'))
            if texts := {
                literal(text_of(it)) if it[-1] == ">" else it for it in values if it[0] == '"' and text_of(it).strip()
            }:
                return texts
        return set()

    def _term(self, concept: Term, labels: Labels) -> Term | None:
        """A concept without an IRI is the tag of its label. kglake's own resources, such as topics, are no terms."""
        if concept in TAG:
            return labels.tag(TAG(concept))
        if concept[0] == "_":
            names = sorted(self._texts(concept, SKOS.prefLabel), key=lambda it: (not it.endswith(('"', "@en")), it))
            return labels.tag(text_of(names[0])) if names else None
        return None if concept.startswith("<urn:kglake:") else concept

    def statements(self, labels: Labels) -> dict[Term, set[Pair]]:
        terms = {each: term for each in sorted(self._concepts) if (term := self._term(each, labels))}
        if left := sorted(map(text_of, self._concepts - terms.keys())):
            self.warnings.append(f"These have no name or cannot be tags, and were left out: {wording.some(left, 5)}.")
        found = defaultdict[Term, set[Pair]](set)
        for concept, term in terms.items():
            said, pairs = self._said[concept], found[term]
            pairs.update((p, text) for p in _TEXTS for text in self._texts(concept, p))
            pairs.update((SKOS.broader, terms[it]) for it in said[SKOS.broader] if terms.get(it, term) != term)
            pairs.update((SKOS.related, terms.get(it, it)) for it in said[SKOS.related] if it in terms or it[0] == "<")
            pairs.update((KGL.owner, labels.owner(AGENT(it))) for it in said[KGL.owner] if it in AGENT)
            pairs.update(
                (KGL.followsLineage, literal(it)) for it in (True, False) if said[KGL.followsLineage] == {literal(it)}
            )
            pairs.add((SKOS.inScheme, KGL.Glossary))
            if term in TAG:  # which has its own name as its label without a language
                pairs -= {(p, o) for p, o in pairs if p == SKOS.prefLabel and o[-1] == '"'}
            elif term == concept:
                pairs.update([(RDF.type, SKOS.Concept), (SKOS.inScheme, KGL.Tags)])
                if not self._texts(concept, SKOS.prefLabel):
                    pairs.add((SKOS.prefLabel, label_from_iri(concept)))
                    self.unnamed.add(concept)
        return found
