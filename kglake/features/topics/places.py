"""The stored topics and each table's place among them, kept in step with the commits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property

from kglake.errors import ConflictError
from kglake.features.topics.inventory import InventoryTable, tables_in
from kglake.features.topics.topic_triples import TOPIC, narrower
from kglake.store.follower import follow
from kglake.store.patch import Patch
from kglake.store.states import States
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, GUARDS_GRAPH, KGL, PROV, RDF, RDFS, SKOS

Guesser = Callable[[Store, list[InventoryTable]], dict[Term, Term]]
MOST_GUESSED = 300  # at once, since a reader waits some milliseconds for each
_MOST_BYTES = 4_000_000  # of commits. Beyond it, reading every table is quicker.
_OF_TABLES = frozenset({KGL.path, DCT.title, DCT.description, KGL.status, PROV.specializationOf, KGL.tag})
_OF_TOPICS = frozenset({RDF.type, SKOS.broader, SKOS.topConceptOf, SKOS.prefLabel})


class Places:
    """`topics` has each one's label, if it is seen, and the topic above it, which comes earlier.

    `homes` has each table's topic. That of an `unstored` table is a guess, made when it comes or changes.
    """

    def __init__(self, view: Store, states: States, guesser: Guesser) -> None:
        if not view.has(KGL.Topics, RDF.type, SKOS.ConceptScheme):
            raise ConflictError("The lake has no topics yet. An admin makes them with `kglake organize`.")
        self._cursor, self._guesser = follow(states, view, None).cursor, guesser
        self.tables = {table.iri: table for table in tables_in(view)}
        self.topics, self.homes = _topics_in(view), dict[Term, Term]()
        for topic in self.topics:
            for table in filter(self.tables.__contains__, view.objects(topic, KGL.member)):
                self.homes[table] = max(topic, self.homes.get(table, topic))
        self.unstored = self.tables.keys() - self.homes.keys()
        self._guess(view, self.unstored)

    def catch_up(self, view: Store, states: States) -> set[Term] | None:
        """Gives the tables that now show differently, or None if all must be read again."""
        news = follow(states, view, self._cursor)
        self._cursor = news.cursor
        if not news.is_within(_MOST_BYTES):
            return None
        doubted, is_new_tree = _doubted(view, (record.patch() for record in news.records()))
        if is_new_tree or len(doubted) > max(100, len(self.tables) // 5):
            return None
        return self._read_again(view, doubted)

    def with_layer(self, view: Store, layer: Patch) -> tuple[Places, set[Term]]:
        """Those of a view that has this layer over its own, and the tables that show differently there."""
        doubted, is_new_tree = _doubted(view, [layer])
        found = tables_in(view, doubted)
        known = [self.tables[each] for each in doubted & self.tables.keys()]
        if not (found or known or is_new_tree):
            return self, set()
        places = copy(self)
        places.tables, places.homes, places.unstored = self.tables.copy(), self.homes.copy(), self.unstored.copy()
        doubted = {table.iri for table in (*found, *known)}
        if is_new_tree:
            places.topics, doubted = _topics_in(view), doubted | self.unstored
        return places, places._read_again(view, doubted)

    def _read_again(self, view: Store, doubted: set[Term]) -> set[Term]:
        if not doubted:
            return set()
        before = {iri: self._shown(iri) for iri in doubted}
        for iri in doubted & self.tables.keys():
            del self.tables[iri], self.homes[iri]
        self.unstored -= doubted
        for table in tables_in(view, doubted):
            self.tables[table.iri] = table
            if topic := max(filter(self.topics.__contains__, view.subjects(KGL.member, table.iri)), default=None):
                self.homes[table.iri] = topic
            else:
                self.unstored.add(table.iri)
        self._guess(view, doubted & self.unstored)
        return {iri for iri in doubted if self._shown(iri) != before[iri]}

    def _shown(self, iri: Term) -> object:
        """A table's tags show only in labels that are made for want of stored ones."""
        if not (table := self.tables.get(iri)):
            return None
        tags = table.tags if self._has_unlabelled else ()
        return table.path, table.title, tags, self.homes[iri], iri in self.unstored

    @cached_property
    def _has_unlabelled(self) -> bool:
        return not all(label for label, _ in self.topics.values())

    def _guess(self, view: Store, new: set[Term]) -> None:
        has_topics = KGL.Unplaced in self.topics
        is_tried = has_topics and 0 < len(new) <= MOST_GUESSED
        guesses = self._guesser(view, [self.tables[each] for each in sorted(new)]) if is_tried else {}
        for table in new:
            topic = guesses.get(table, KGL.Topics)
            self.homes[table] = KGL.Unplaced if has_topics and topic == KGL.Topics else topic


def _topics_in(view: View) -> dict[Term, tuple[str, Term | None]]:
    topics: dict[Term, tuple[str, Term | None]] = {KGL.Topics: ("All tables", None)}
    for topic in (queue := [KGL.Topics]):  # grows as it is walked
        for iri in (each for each in narrower(view, topic) if each not in topics):
            label = view.object(iri, SKOS.prefLabel)
            topics[iri] = text_of(label) if label else "", topic
            queue.append(iri)
    if len(topics) > 1:
        topics[KGL.Unplaced] = "Not Yet Organized", KGL.Topics
    return topics


def _doubted(view: View, patches: Iterable[Patch]) -> tuple[set[Term], bool]:
    """What these may have changed as a table, and whether they changed the tree itself."""
    tables, tags, is_new_tree = set[Term](), set[Term](), False
    for s, p, o, g in (quad for patch in patches for side in patch.quads() for quad in side):
        if g:
            tags.update([s] if g == GUARDS_GRAPH else ())
        elif s == KGL.Topics or s in TOPIC:
            is_new_tree |= p in _OF_TOPICS
            tables.update([o] if p == KGL.member else ())
        elif p in _OF_TABLES or (p == RDF.type and o == KGL.Table):
            tables.add(s)
        elif p in (SKOS.prefLabel, RDFS.label):
            tags.add(s)
    return tables.union(*(view.subjects(KGL.tag, tag) for tag in tags)), is_new_tree
