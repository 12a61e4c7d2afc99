"""Finds the tags, concepts and agents that may go by a name, however it is spelled."""

from __future__ import annotations

import threading
import unicodedata
from collections.abc import Iterable

from kglake.store.patch import Patch, rows_with, split_nquads
from kglake.store.terms import Quad, Term, is_literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, KGL, PROV, RDF, RDFS, SKOS, TAG

LABELS = (SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel)
_SIGNS = (b"Label> ", KGL.Tags.encode(), PROV.Agent.encode())


def name_key(name: str) -> str:
    """What all spellings of a name share: letter case, Unicode form, invisible marks and spacing do not count."""
    if not name.isascii():
        shown = "".join(each for each in name if unicodedata.category(each) != "Cf")
        name = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", shown).casefold())
    return " ".join(name.lower().split())


def names_of(view: View, concept: Term) -> set[str]:
    """Its labels in every language, and the name that a tag's IRI spells."""
    labels = {text_of(o) for p in LABELS for o in view.objects(concept, p) if is_literal(o)}
    return labels | {TAG(concept)} if concept in TAG else labels


def preferred_label(view: View, term: Term) -> str | None:
    """The one without a language, or else the English one."""
    labels = view.objects(term, SKOS.prefLabel) or view.objects(term, RDFS.label)
    return text_of(min(labels, key=lambda it: (it[-1] != '"', not it.endswith("@en"), it))) if labels else None


class LabelIndex:
    """A store's labels are read once, when first needed. It then only grows, so the caller checks what it gives."""

    def __init__(self) -> None:
        self._terms: dict[str, frozenset[Term]] = {}
        self._is_read, self._lock = False, threading.RLock()

    def get(self, store: View, key: str) -> frozenset[Term]:
        with self._lock:
            if not self._is_read:
                patterns = [*((p, None) for p in LABELS), (SKOS.inScheme, KGL.Tags), (RDF.type, PROV.Agent)]
                self.learn(quad for p, o in patterns for quad in store.match(None, p, o))
                self._is_read = True
            return self._terms.get(key, frozenset())

    def learn(self, quads: Iterable[Quad]) -> None:
        with self._lock:
            for s, p, o, _ in (quad for quad in quads if not quad[3]):
                labels = [text_of(o)] if p in LABELS else []
                for key in map(name_key, labels + [space(s) for space in (TAG, AGENT) if s in space]):
                    self._terms[key] = self._terms.get(key, frozenset()) | {s}

    def apply(self, patch: Patch) -> None:
        if self._is_read:
            self.learn(split_nquads(b"".join(row for sign in _SIGNS for row in rows_with(sign, patch.added))))
