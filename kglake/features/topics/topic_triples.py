"""Writes the tree of topics into the default graph, where a topic that outlasts a rebuild keeps its IRI."""

from __future__ import annotations

import hashlib
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from kglake.features.topics.inventory import InventoryTable
from kglake.features.topics.tree import Node
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, RDF, SKOS, Namespace

TOPIC = Namespace("urn:kglake:topic:")
_SAME_TOPIC = 0.5  # the least Jaccard index of the tables that it had and has
_OURS = frozenset({RDF.type, SKOS.inScheme, SKOS.broader, SKOS.topConceptOf, KGL.member, KGL.covers, KGL.labelledBy})


def stored_topics(view: View) -> dict[Term, set[Term]]:
    """Each topic's tables."""
    topics = (each for each in view.subjects(SKOS.inScheme, KGL.Topics) if each in TOPIC)
    return {topic: set(view.objects(topic, KGL.covers)) for topic in topics}


def surviving(root: Node, tables: Sequence[InventoryTable], old: Mapping[Term, set[Term]]) -> dict[Node, Term]:
    """The IRIs that topics keep. Tables that came or went since do not count against a topic."""
    present = {table.iri for table in tables}
    sizes, were_under = Counter[Term](), defaultdict[Term, list[Term]](list)
    for topic, covered in old.items():
        for table in covered & present:
            sizes[topic] += 1
            were_under[table].append(topic)
    nodes, pairs = root.walk()[1:], []
    for number, node in enumerate(nodes):
        known = [were_under[iri] for row in node.covered() if (iri := tables[row].iri) in were_under]
        shared = Counter(topic for topics in known for topic in topics)
        pairs += [(-both / (len(known) + sizes[topic] - both), number, topic) for topic, both in shared.items()]
    kept: dict[Node, Term] = {}
    free = set(old)
    for unlikeness, number, topic in sorted(pairs):
        if -unlikeness >= _SAME_TOPIC and nodes[number] not in kept and topic in free:
            kept[nodes[number]] = topic
            free.remove(topic)
    return kept


def tree_quads(root: Node, tables: Sequence[InventoryTable], kept: Mapping[Node, Term]) -> set[Quad]:
    iris = {node: kept.get(node) or TOPIC[secrets.token_hex(8)] for node in root.walk()} | {root: KGL.Topics}
    said: dict[Term, list[Pair]] = {KGL.Topics: [(RDF.type, SKOS.ConceptScheme)]}
    for node in root.walk():
        said[iris[node]] += [(KGL.member, tables[row].iri) for row in node.tables]
        for child in node.narrower:
            witnesses = sorted({tables[row].iri for row in child.witnesses})
            # What a label has once drawn on hides it for good, so another source makes another label.
            digest = hashlib.sha256(repr((child.label, witnesses)).encode()).hexdigest()[:16]
            label = Term(f"{iris[child][:-1]}/{digest}>")
            said[label] = [(KGL.labelText, literal(child.label)), *((KGL.drawsOn, each) for each in witnesses)]
            said[iris[child]] = [
                (RDF.type, SKOS.Concept),
                (SKOS.inScheme, KGL.Topics),
                (SKOS.topConceptOf if node is root else SKOS.broader, iris[node]),
                (KGL.labelledBy, label),
                *((KGL.covers, tables[row].iri) for row in child.covered()),
            ]
    return {(s, p, o, DEFAULT_GRAPH) for s, pairs in said.items() for p, o in pairs}


def quads_of(view: View, topics: Iterable[Term]) -> set[Quad]:
    """Those that `organize` wrote, with the labels. What people said about a topic is not among them."""
    view = Asserted(view)
    own = {quad for topic in topics for quad in view.match(topic) if quad[1] in _OURS}
    return own.union(*(view.match(o) for _, p, o, _ in own if p == KGL.labelledBy and o in TOPIC))


def place(draft: Draft, table: Term, topic: Term) -> None:
    above = reachable([topic], lambda each: draft.objects(each, SKOS.broader))
    covering = [(each, KGL.covers, table, DEFAULT_GRAPH) for each in above if each in TOPIC]
    draft.add([(topic, KGL.member, table, DEFAULT_GRAPH), *covering])
