"""One graph's triples, indexed in memory for joins. They are read from the store only as they are asked for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from itertools import chain
from operator import itemgetter

from kglake.reasoning.datatypes import datatypes_of
from kglake.reasoning.propagation import Stops
from kglake.reasoning.trivia import merges_catalog
from kglake.store.marks import anonymous_predicate, inferred_graph, is_anonymous, named_predicate
from kglake.store.store import Store
from kglake.store.terms import Pair, Term, Triple
from kglake.store.vocabulary import OWL, RDF

_NONE: frozenset[Term] = frozenset()
# One lookup costs about as much as reading this many triples in a row.
_TRIPLES_PER_LOOKUP = 4
_FEW_CHANGES = 32
# So many tests for one object suggest that more will come, as when a tag leaves many fields.
_MANY_TESTS, _TRIPLES_PER_TEST = 128, 8


class _Side(dict[Term, set[Term]]):
    """The objects of each subject, or the subjects of each object. A key that is present has all its values."""

    def __init__(self, relation: Relation, *, forwards: bool) -> None:
        self._relation, self._forwards = relation, forwards
        self._types_literals = forwards and relation.predicate == RDF.type
        self.changes: defaultdict[Term, dict[Term, bool]] = defaultdict(dict)

    def __missing__(self, key: Term) -> Set[Term]:
        if self._types_literals and key[0] == '"':
            return datatypes_of(key)
        relation, ends = self._relation, (key, None) if self._forwards else (None, key)
        if relation.is_whole:
            return _NONE
        if relation.edges:
            return self.fill(key, relation.edges.pairs(*ends))
        if relation.is_ruled_out(*ends):
            return self.fill(key, ())
        if relation.probe() or relation.count_lookup():
            return self.get(key, _NONE)
        return self.fill(key, relation.stored(*ends) or ())

    def fill(self, key: Term, pairs: Iterable[Pair]) -> set[Term]:
        values = self[key] = {pair[self._forwards] for pair in pairs}
        for value, is_present in self.changes.get(key, {}).items():
            (values.add if is_present else values.discard)(value)
        return values


class Relation:
    """The triples of one predicate."""

    def __init__(self, store: Store | None, graph: Term, predicate: Term) -> None:
        self.predicate, self._store = predicate, store
        # RDF has no blank predicates, so those that the rules derive are kept among the marks under another name.
        self._place = (named_predicate(predicate), inferred_graph(graph)) if predicate[0] == "_" else (predicate, graph)
        self.objects, self.subjects = _Side(self, forwards=True), _Side(self, forwards=False)
        self.is_whole = self._is_probed = store is None
        self._tests: dict[Term, int] = {}
        self._lookups, self._next_try = 0, 64
        self.edges = store.in_memory(predicate, graph) if store else None

    def probe(self) -> bool:
        """Whether it is whole, as it is if the store has none of it. One that is only written to need not ask."""
        if not self._is_probed:
            self._is_probed = True
            assert self._store
            if not self._store.has(None, self._place[0], None, self._place[1]):
                self._become_whole([])
        return self.is_whole

    def is_ruled_out(self, s: Term | None, o: Term | None) -> bool:
        """Whether the store knows without a lookup that it has none of these, which is no reason to read it whole."""
        assert self._store
        return self._store.rules_out(s, self._place[0], o)

    def stored(self, s: Term | None, o: Term | None, most: int | None = None) -> list[Pair] | None:
        """None if there are more than `most`."""
        assert self._store
        pairs = self._store.pairs(s, self._place[0], o, self._place[1], most)
        if pairs and self.predicate == OWL.sameAs:
            return [pair for pair in pairs if not merges_catalog(*pair)]
        return pairs

    def count_lookup(self) -> bool:
        """Reads the whole relation once that is cheaper than the lookups so far. Says whether it did."""
        self._lookups += 1
        if self._lookups >= self._next_try:
            self._next_try *= 4
            self._read_whole(self._lookups * _TRIPLES_PER_LOOKUP)
        return self.is_whole

    def _read_whole(self, most: int | None) -> None:
        pairs = self.stored(None, None, most)
        if pairs is not None:
            self._become_whole(pairs)

    def _become_whole(self, pairs: list[Pair]) -> None:
        self.is_whole = self._is_probed = True
        self.objects.clear()
        self.subjects.clear()
        for s, o in pairs:
            self.add(s, o)
        for s, changes in self.objects.changes.items():
            for o, is_present in changes.items():
                (self.add if is_present else self.discard)(s, o)

    def pairs(self) -> list[Pair]:
        if not self.is_whole:
            self._read_whole(None)
        return [(s, o) for s, objects in self.objects.items() for o in objects]

    def is_empty(self) -> bool:
        """False can also mean that it is not known."""
        return self.probe() and not self.objects

    def has(self, s: Term, o: Term) -> bool:
        objects = self.objects.get(s)
        if objects is not None:
            return o in objects
        # A thing has few classes, and most of them are asked about.
        if self.is_whole or self.probe() or self.predicate == RDF.type:
            return o in self.objects[s]
        changed = self.objects.changes[s].get(o) if s in self.objects.changes else None
        if changed is not None or (self.predicate == OWL.sameAs and merges_catalog(s, o)):
            return bool(changed)
        if o in self.subjects or self._count_test(o):
            return s in self.subjects[o]
        assert self._store
        return self._store.has(s, self._place[0], o, self._place[1])

    def _count_test(self, o: Term) -> bool:
        """Reads all subjects of an object once that is cheaper than testing for more. Says whether it did."""
        tests = self._tests[o] = self._tests.get(o, 0) + 1
        if tests < _MANY_TESTS or tests & (tests - 1):  # it tries at each power of two
            return False
        pairs = self.stored(None, o, tests * _TRIPLES_PER_TEST)
        if pairs is not None:
            self.subjects.fill(o, pairs)
        return pairs is not None

    def add(self, s: Term, o: Term) -> None:
        if not self._is_probed and len(self.objects.changes) > _FEW_CHANGES:
            self.probe()
        if self.is_whole:
            self.objects.setdefault(s, set()).add(o)
            self.subjects.setdefault(o, set()).add(s)
            return
        for side, key, value in ((self.objects, s, o), (self.subjects, o, s)):
            if key in side:
                side[key].add(value)
            side.changes[key][value] = True

    def discard(self, s: Term, o: Term) -> None:
        for side, key, value in ((self.objects, s, o), (self.subjects, o, s)):
            if key in side:
                side[key].discard(value)
            if not self.is_whole:
                side.changes[key][value] = False


class Facts(dict[Term, Relation]):
    """`facts[predicate]` is a relation: what the store has in `graph`, what is `built_in`, and changes to them."""

    def __init__(self, store: Store | None, graph: Term, built_in: Mapping[Term, Set[Pair]], stops: Stops) -> None:
        self._store, self._graph, self._built_in, self.stops = store, graph, built_in, stops
        self.added: set[Triple] = set()
        self.removed: set[Triple] = set()
        self._unindexed: dict[Term, list[Triple]] = {}
        self._predicates: dict[tuple[bool, str], tuple[defaultdict[Term, set[Term]], set[Term]]] = {}

    def __missing__(self, predicate: Term) -> Relation:
        relation = self[predicate] = Relation(self._store, self._graph, predicate)
        for s, o in self._built_in.get(predicate, ()):
            relation.add(s, o)
        for s, _, o in self._unindexed.pop(predicate, ()):
            relation.add(s, o)
        return relation

    def has(self, triple: Triple) -> bool:
        return self[triple[1]].has(triple[0], triple[2])

    def release(self) -> None:
        """Its parts refer to each other, and the collector of such cycles is paused during a write."""
        for relation in self.values():
            del relation.objects, relation.subjects
        self.clear()

    def has_built_in(self, predicate: Term) -> bool:
        return predicate in self._built_in

    def is_built_in(self, triple: Triple) -> bool:
        return (triple[0], triple[2]) in self._built_in.get(triple[1], ())

    def add(self, triple: Triple) -> None:
        """Add a triple that is absent."""
        s, p, o = triple
        self[p].add(s, o)
        if triple in self.removed:
            self.removed.remove(triple)
        else:
            self.added.add(triple)
        for (of_subject, prefix), (index, _) in self._predicates.items():
            if p.startswith(prefix):
                index[s if of_subject else o].add(p)

    def add_all(self, predicate: Term, triples: list[Triple]) -> None:
        """Add absent triples of one predicate. No rule reads most predicates, so indexing waits until one does."""
        if predicate in self or any(predicate.startswith(prefix) for _, prefix in self._predicates):
            for triple in triples:
                self.add(triple)
        else:
            self._unindexed.setdefault(predicate, []).extend(triples)
            self.added.update(triples)

    def remove(self, triple: Triple) -> None:
        """Remove a triple that the store has."""
        self[triple[1]].discard(triple[0], triple[2])
        self.removed.add(triple)

    def _ends_in_memory(self, predicate: Term, *, of_subject: bool) -> Iterable[Term]:
        """At least the subjects, or else the objects, of its triples that are built in or were added."""
        if predicate in self:
            side = self[predicate].objects if of_subject else self[predicate].subjects
            return chain((end for end, values in side.items() if values), side.changes)
        triples = chain(self._built_in.get(predicate, ()), self._unindexed.get(predicate, ()))
        return map(itemgetter(0 if of_subject else -1), triples)

    def predicates(self, term: Term, *, of_subject: bool, prefix: str = "") -> Set[Term]:
        """At least those predicates with this prefix that the term is a subject of, or else an object of."""
        if (of_subject, prefix) not in self._predicates:
            index = defaultdict(set)
            for p in [p for p in {*self._built_in, *self._unindexed, *self} if p.startswith(prefix)]:
                for end in self._ends_in_memory(p, of_subject=of_subject):
                    index[end].add(p)
            self._predicates[of_subject, prefix] = index, set()
        index, looked_up = self._predicates[of_subject, prefix]
        found = index[term]
        if self._store and term not in looked_up:
            looked_up.add(term)
            subject, value = (term, None) if of_subject else (None, term)
            found.update(quad[1] for quad in self._store.match(subject, None, value, self._graph))
            marks = self._store.match(subject, None, value, inferred_graph(self._graph))
            found.update(anonymous_predicate(quad[1]) for quad in marks if is_anonymous(quad[1]))
        return found
