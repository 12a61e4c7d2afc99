"""What a rebuild takes over from the stored topics: those that stewards have changed, and the IRIs of the others."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from kglake.errors import ConflictError
from kglake.features.topics import topic_triples as stored
from kglake.features.topics.inventory import InventoryTable
from kglake.features.topics.tree import Node
from kglake.kernel.operation import Session
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, RDF, SKOS

_SAME_TOPIC = 0.5  # the least Jaccard index of the tables that it had and has


def _stewards_work(view: View, topics: Iterable[Term]) -> set[Quad]:
    return stored.quads_of(view, topics, {SKOS.broader, SKOS.topConceptOf, *stored.OF_LABELS, *stored.OF_STEWARDS})


def _held(view: View, topic: Term) -> list[Term]:
    return view.objects(topic, KGL.covers) if view.has(topic, KGL.curated) else []


class Rebuild:
    """`root` starts with only the kept topics, and `tree.build_tree` fills it in.

    Those are read from the whole catalog, since some may be hidden from this admin. Their labels are not.
    """

    def __init__(self, session: Session, tables: Sequence[InventoryTable]) -> None:
        self._session, self._tables = session, tables
        self._rows = {table.iri: row for row, table in enumerate(tables)}
        with session.tenant.lease.hold() as repository, repository.read() as whole:
            self._kept = stored.kept_topics(whole)
            self._work = _stewards_work(whole, self._kept)
            self.root = self._kept_node(whole, KGL.Topics)
        with session.read() as view:
            for node in self.root.walk()[1:]:
                node.names = stored.names_of(view, node.iri or KGL.Topics)
                node.label = node.names[0] if view.has(node.iri, SKOS.prefLabel) else ""

    def _kept_node(self, whole: View, topic: Term) -> Node:
        placed, held = (
            sorted(self._rows[each] for each in tables if each in self._rows)
            for tables in (whole.objects(topic, KGL.keeps), _held(whole, topic))
        )
        below = [self._kept_node(whole, each) for each in stored.narrower(whole, topic) if each in self._kept]
        return Node(tables=placed, narrower=below, iri=topic, held=held)

    def keep_iris(self) -> None:
        """Gives a new topic the IRI of an old one with much the same tables. Those that came or went do not count."""
        with self._session.read() as view:
            old = {topic: tables for topic, tables in stored.stored_topics(view).items() if topic not in self._kept}
        sizes, were_under = Counter[Term](), defaultdict[Term, list[Term]](list)
        for topic, covered in old.items():
            for table in covered & self._rows.keys():
                sizes[topic] += 1
                were_under[table].append(topic)
        nodes, pairs = [node for node in self.root.walk() if not node.iri], []
        for number, node in enumerate(nodes):
            known = [were_under[iri] for row in node.covered() if (iri := self._tables[row].iri) in were_under]
            shared = Counter(topic for topics in known for topic in topics)
            pairs += [(-both / (len(known) + sizes[topic] - both), number, topic) for topic, both in shared.items()]
        for unlikeness, number, topic in sorted(pairs):
            if -unlikeness >= _SAME_TOPIC and not nodes[number].iri and topic in old:
                nodes[number].iri = topic
                del old[topic]

    def quads(self, whole: View) -> set[Quad]:
        """Of the whole tree, as it is to be stored over this state of the catalog."""
        if _stewards_work(whole, stored.kept_topics(whole)) != self._work:
            raise ConflictError("Nothing was stored, since someone changed a topic meanwhile. Organize again.")
        quads = {(KGL.Topics, RDF.type, SKOS.ConceptScheme, DEFAULT_GRAPH)}
        self._write(whole, self.root, KGL.Topics, quads)
        return quads

    def _write(self, whole: View, node: Node, topic: Term, quads: set[Quad]) -> set[Term]:
        """Gives the tables in and under the topic."""
        below: set[Term] = set()
        for child in node.narrower:
            iri = child.iri or stored.new_topic()
            if not (covered := self._write(whole, child, iri, quads)):  # a kept topic that no table is left for
                continue
            below |= covered
            quads.update(stored.topic_quads(iri, topic))
            if iri in self._kept:
                quads.update(_stewards_work(whole, [iri]))
            else:
                witnesses = [self._tables[row].iri for row in child.witnesses]
                quads.update(stored.label_quads(whole, iri, child.label, witnesses))
        members = {self._tables[row].iri for row in node.tables}
        if topic in self._kept:  # it keeps the tables that this admin does not see, too
            members |= {*whole.objects(topic, KGL.keeps), *_held(whole, topic)} - self._rows.keys() - below
        quads.update((topic, KGL.member, each, DEFAULT_GRAPH) for each in members)
        quads.update((topic, KGL.covers, each, DEFAULT_GRAPH) for each in members | below if topic != KGL.Topics)
        return members | below
