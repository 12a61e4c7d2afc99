"""The prefixes and terms that the editor offers: kglake's own, and those of the RDF that the viewer can see."""

from __future__ import annotations

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kglake.errors import LimitError
from kglake.kernel.operation import Session
from kglake.model.own_rdf import MEANINGS, NAMES, Said, is_own_graph, own_terms, said_of, texts
from kglake.store.builtin import ontology
from kglake.store.sparql.messages import Call
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, term_of, text_of, to_oxigraph
from kglake.store.vocabulary import KGL, PREFIXES, RDF, shorten

_MOST_TERMS, _LONGEST_MEANING = 5000, 300
# Data that comes without a schema declares no term, so a part of each graph is read to find the terms that it uses.
_IN_USE = """SELECT DISTINCT ?term {
  { SELECT ?p ?o { ?s ?p ?o } LIMIT 100000 }
  BIND (IF(?p = rdf:type, ?o, ?p) AS ?term) FILTER isIRI(?term)
}"""


@dataclass(frozen=True)
class Completion:
    iri: str
    label: str
    meaning: str


@dataclass(frozen=True)
class Completions:
    """`prefixes` need no declaration. `namespaces` are those of people's own terms, by a name made up for each."""

    prefixes: dict[str, str]
    namespaces: dict[str, str]
    terms: list[Completion]


def completions(session: Session) -> Completions:
    terms = _built_in()
    with suppress(LimitError):  # the built-in terms are still of use
        terms = session.pool.call(Call(_in_store, ()))[0] | terms
    return Completions(PREFIXES, _namespaces(sorted(terms)), [terms[each] for each in sorted(terms)])


def _completion(term: Term, said: Said) -> Completion:
    label, meaning = (next(iter(texts(said, each)), "")[:_LONGEST_MEANING] for each in (NAMES, MEANINGS))
    return Completion(text_of(term), label, meaning)


def _built_in() -> dict[Term, Completion]:
    """kglake's terms, and those of the standards that its ontology names."""
    said = defaultdict[Term, Said](lambda: Said(list))
    for s, p, o, _ in sorted(ontology()):
        said[s][p].append(o)
    named = {term for quad in ontology() for term in quad[:3] if term[0] == "<" and shorten(term) != term}
    return {term: _completion(term, said[term]) for term in named}


def _in_store(store: Store) -> dict[Term, Completion]:
    used = set[Term]()
    for graph in (DEFAULT_GRAPH, *filter(is_own_graph, store.graphs())):
        rows: Any = store.oxigraph.query(_IN_USE, prefixes=PREFIXES, default_graph=to_oxigraph(graph))  # type: ignore[arg-type]
        used.update(term_of(row[0]) for row in rows)
    for kind in (KGL.Property, KGL.Relation):
        used.update(each for each in store.subjects(RDF.type, kind) if store.has(None, each, None, DEFAULT_GRAPH))
    found = [each for each in (*sorted(used), *sorted(own_terms(store) - used)) if each not in KGL]
    return {term: _completion(term, said_of(store, term)) for term in found[:_MOST_TERMS]}


def _namespaces(terms: list[Term]) -> dict[str, str]:
    """Each is named after its last word, so `http://xmlns.com/foaf/0.1/` is `foaf`."""
    found = dict[str, str]()
    bases = (re.sub(r"[^#/:]*$", "", text_of(each)) for each in terms)
    for base in dict.fromkeys(each for each in bases if each not in PREFIXES.values()):
        words = re.findall(r"[/:](?:www\.)?([a-z][a-z0-9]*)", base.lower())
        name = stem = words[-1] if words else "ns"
        number = 1
        while name in found or name in PREFIXES:
            name = f"{stem}{(number := number + 1)}"
        found[name] = base
    return found
