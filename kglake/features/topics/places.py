"""The stored topics and each table's place among them, kept in step with the commits."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from functools import cached_property
from itertools import islice

from kglake.errors import ConflictError
from kglake.features.topics.inventory import InventoryTable, tables_in
from kglake.features.topics.topic_triples import TOPIC
from kglake.features.topics.words import stems
from kglake.store.follower import follow
from kglake.store.patch import Patch
from kglake.store.states import States
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, GUARDS_GRAPH, KGL, PROV, RDF, RDFS, SKOS

_MOST_BEARERS = 300  # of one word, that a new table is compared with
_MOST_BYTES = 4_000_000  # of commits. Beyond it, reading every table is quicker.
_OF_TABLES = frozenset({KGL.path, DCT.title, KGL.status, PROV.specializationOf, KGL.tag})
_OF_TOPICS = frozenset({RDF.type, SKOS.broader, SKOS.topConceptOf, SKOS.prefLabel})


class Places:
    """`topics` has each one's label, if it is seen, and the topic above it, which comes earlier.

    `homes` has each table's topic. That of an `unstored` table is a guess, made when it comes or changes.
    """

    def __init__(self, view: View, states: States) -> None:
        if not view.has(KGL.Topics, RDF.type, SKOS.ConceptScheme):
            raise ConflictError("The lake has no topics yet. An admin makes them with `kglake organize`.")
        self._cursor = follow(states, view, None).cursor
        self.tables = {table.iri: table for table in tables_in(view)}
        self.topics, self.homes = _topics_in(view), dict[Term, Term]()
        for topic in self.topics:
            for table in filter(self.tables.__contains__, view.objects(topic, KGL.member)):
                self.homes[table] = max(topic, self.homes.get(table, topic))
        self.unstored = self.tables.keys() - self.homes.keys()
        self.homes |= {table: self._guess(self.tables[table]) for table in self.unstored}

    def catch_up(self, view: View, states: States) -> set[Term] | None:
        """Gives the tables that now show differently, or None if all must be read again."""
        news = follow(states, view, self._cursor)
        self._cursor = news.cursor
        if not news.is_within(_MOST_BYTES):
            return None
        doubted, is_new_tree = _doubted(view, (record.patch() for record in news.records()))
        if is_new_tree or len(doubted) > max(100, len(self.tables) // 5):
            return None
        return self._read_again(view, doubted)

    def with_layer(self, view: View, layer: Patch) -> tuple[Places, set[Term]]:
        """Those of a view that has this layer over its own, and the tables that show differently there."""
        doubted, is_new_tree = _doubted(view, [layer])
        found = tables_in(view, doubted)
        known = [self.tables[each] for each in doubted & self.tables.keys()]
        if not (found or known or is_new_tree):
            return self, set()
        places = copy(self)
        places.tables, places.homes, places.unstored = self.tables.copy(), self.homes.copy(), self.unstored.copy()
        places._bearers = self._bearers.copy()
        for word in {word for table in (*found, *known) for word in _words(table)}:
            places._bearers[word] = places._bearers[word].copy()
        if is_new_tree:
            places.topics = _topics_in(view)
        return places, places._read_again(view, {table.iri for table in (*found, *known)})

    def _read_again(self, view: View, doubted: set[Term]) -> set[Term]:
        if not doubted:
            return set()
        before = {iri: self._shown(iri) for iri in doubted}
        for iri in doubted & self.tables.keys():
            self._remove(iri)
        for table in tables_in(view, doubted):
            self._add(table, max(filter(self.topics.__contains__, view.subjects(KGL.member, table.iri)), default=None))
        self.homes |= {table: self._guess(self.tables[table]) for table in doubted & self.unstored}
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

    def _remove(self, iri: Term) -> None:
        table = self.tables.pop(iri)
        del self.homes[iri]
        if iri in self.unstored:
            self.unstored.remove(iri)
        elif "_bearers" in vars(self):
            for word in _words(table):
                del self._bearers[word][iri]

    def _add(self, table: InventoryTable, topic: Term | None) -> None:
        self.tables[table.iri] = table
        if not topic:
            self.unstored.add(table.iri)
            return
        self.homes[table.iri] = topic
        if "_bearers" in vars(self):
            _enter(self._bearers, table)

    @cached_property
    def _bearers(self) -> defaultdict[str, dict[Term, float]]:
        """The stored tables that have each word, with its weight in them. Made for the first guess."""
        bearers = defaultdict[str, dict[Term, float]](dict)
        for table in self.tables.values():
            if table.iri not in self.unstored:
                _enter(bearers, table)
        return bearers

    def _guess(self, table: InventoryTable) -> Term:
        """A new table goes beside the one that shares the rarest words with it."""
        placed, shared = len(self.tables) - len(self.unstored), defaultdict[Term, float](float)
        for word in sorted(_words(table)):
            if 0 < len(having := self._bearers.get(word, {})) * 2 <= placed:
                rarity = math.log(placed / len(having)) ** 2
                for other, weight in islice(having.items(), _MOST_BEARERS):
                    shared[other] += rarity * weight
        if shared:
            return self.homes[max(shared, key=lambda other: (shared[other], other))]
        return KGL.Unplaced if KGL.Unplaced in self.topics else KGL.Topics


def _topics_in(view: View) -> dict[Term, tuple[str, Term | None]]:
    topics: dict[Term, tuple[str, Term | None]] = {KGL.Topics: ("All tables", None)}
    for topic in (queue := [KGL.Topics]):  # grows as it is walked
        below = view.subjects(SKOS.topConceptOf if topic == KGL.Topics else SKOS.broader, topic)
        for iri in sorted(each for each in below if each in TOPIC and each not in topics):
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


def _enter(bearers: defaultdict[str, dict[Term, float]], table: InventoryTable) -> None:
    for word in (words := _words(table)):
        bearers[word][table.iri] = len(words) ** -0.5


def _words(table: InventoryTable) -> set[str]:
    folder, _, name = table.path.rpartition("/")
    return {f"{folder}/"}.union(*map(stems, (table.name, name, *table.tags)))
