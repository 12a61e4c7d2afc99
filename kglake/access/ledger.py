"""What every view of a tenant needs to know of its log: who guards what, and which terms each commit named."""

from __future__ import annotations

import copy
import hashlib
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kglake.access.external_fields import ExternalFields
from kglake.access.graphs import is_owned_graph
from kglake.access.guards import GUARDING, LINEAGE, RECORDS, can_be_hidden
from kglake.access.veils import veil_of
from kglake.access.works import TIES, Works
from kglake.store.collector import collector_paused
from kglake.store.declarations import DECLARED, is_declaration
from kglake.store.delta import Delta, in_parts
from kglake.store.follower import cursor_at
from kglake.store.heap import trim_heap
from kglake.store.log import START, Log, Position, Record
from kglake.store.log_index import Entry
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term, intern
from kglake.store.traits import having, stated
from kglake.store.vocabulary import (
    ACCESS_GRAPH,
    COMMIT,
    CONTENT_GRAPH,
    GUARDS_GRAPH,
    HISTORY_GRAPH,
    KGL,
    PROP,
    SAMPLES_GRAPH,
    SKETCHES_GRAPH,
)

IN_NO_VIEW = having(KGL.InNoView) | {CONTENT_GRAPH}
_RECENT_COMMITS, _RECENT_QUADS = 64, 2000
# A commit with more of the log than this is never in memory whole.
LARGE_BYTES = 1 << 18
_TELLING_GRAPHS = frozenset({ACCESS_GRAPH, GUARDS_GRAPH, HISTORY_GRAPH})
_TELLING = frozenset({KGL.path, *TIES, *(p for p, when in stated(KGL.tracking) if when != KGL.Never)})


@dataclass(frozen=True, slots=True)
class ChangeRecord:
    """One of the history graph's records. `values` are the old and new ones that were asserted."""

    iri: Term
    resource: Term
    predicate: Term
    values: tuple[Pair, ...]


@dataclass(frozen=True, slots=True)
class Digest:
    """A commit, without its declarations, its inferences and the places of content.

    A subject is `plain` if some changed quad of it names nothing else that can be hidden. For the other subjects,
    `linked` has what each quad names. `guards` were those of all that it `named`, at the time. `changed` is from the
    history graph, and `retagged` had their effective tags changed. `told` is a hash of its history triples.
    The `withheld` were named only since their samples or sketches went, which follows from the rest as inferences do.
    """

    entry: Entry
    plain: tuple[Term, ...]
    linked: tuple[tuple[Term, ...], ...]
    named: tuple[Term, ...]
    guards: tuple[Term, ...]
    changed: frozenset[Term]
    retagged: tuple[Term, ...]
    withheld: frozenset[Term]
    records: tuple[ChangeRecord, ...]
    told: int
    reguarded: tuple[Term, ...]
    regranted: tuple[Term, ...]

    def subjects(self) -> set[Term]:
        return {*self.plain, *(terms[0] for terms in self.linked)}


def is_shown(quad: Quad) -> bool:
    """Whether a view takes this quad from the catalog. It makes its own declarations, and finds hidden sources."""
    return quad[3] not in IN_NO_VIEW and quad[1] != KGL.tagFromHidden and not is_declaration(quad)


def fingerprint(quads: Iterable[Quad]) -> int:
    """Of quads in any order. Unlike `hash`, it is the same in every process."""
    return int.from_bytes(hashlib.sha256("\n".join(sorted(map(" ".join, quads))).encode()).digest()[:12])


def _is_telling(quad: Quad) -> bool:
    """Whether the ledger takes more from a quad than its terms: permissions, lineage, or a change that is recorded."""
    return quad[3] in _TELLING_GRAPHS or quad[1] in _TELLING or quad[1] in PROP or quad[0].startswith(LINEAGE)


@dataclass
class _Names:
    """What the parts of a commit that were read so far name. The fields are those of a `Digest`, and of the ledger."""

    plain: set[Term] = field(default_factory=set)
    linked: set[tuple[Term, ...]] = field(default_factory=set)
    named: set[Term] = field(default_factory=set)
    retagged: set[Term] = field(default_factory=set)
    withheld: set[Term] = field(default_factory=set)
    declared: set[Term] = field(default_factory=set)
    veiled: Counter[Term] = field(default_factory=Counter)

    def read(self, delta: Delta) -> None:
        hideable, linked = dict[Term, bool](), set[tuple[Term, ...]]()
        sides = (delta.removed, delta.added, delta.bookkeeping_removed, delta.bookkeeping_added)
        for quad in (quad for side in sides for quad in side):
            if not is_shown(quad):
                self.declared.update(quad[:1] if quad[3] not in IN_NO_VIEW else ())
                continue
            if quad[3] in (SAMPLES_GRAPH, SKETCHES_GRAPH) and quad in delta.bookkeeping_removed:
                self.withheld.add(intern(quad[0]))
                continue
            others = []
            if veil := veil_of(quad):
                others.append(intern(veil))
                self.veiled[veil] += 1 if quad in delta.added else -1 if quad in delta.removed else 0
            for term in quad[1:]:
                if term[:1] != '"':
                    if term not in hideable:
                        hideable[term] = can_be_hidden(term)
                    if hideable[term]:
                        others.append(intern(term))
            if others:
                linked.add((intern(quad[0]), *others))
                self.named.update(others)
            else:
                self.plain.add(intern(quad[0]))
        self.declared.update(term for term in hideable if term.startswith(DECLARED))
        self.linked.update(terms for terms in linked if terms[0] not in self.plain)
        inferred = (quad for side in (delta.inferred_added, delta.inferred_removed) for quad in side)
        self.retagged.update(intern(s) for s, p, _, g in inferred if p == KGL.effectiveTag and not g)


class Ledger:
    """It is made by reading the log once, and only grows. `first` has the commit that first named each term."""

    def __init__(self, log: Log) -> None:
        self.log, self._end, self._lock = log, START, threading.Lock()
        self.cursor = cursor_at(Position(log.epoch, START), "")
        self.digests: list[Digest] = []
        self._recent: dict[int, Delta] = {}  # the last small commits, by where they start
        self.entries: dict[str, Entry] = {}
        self.first: dict[Term, int] = {}
        self._later: dict[Term, list[int]] = {}  # the other commits that named a term, or what it guarded
        self.declared: set[Term] = set()
        self.veiled: Counter[Term] = Counter()  # how many triples a veil stands for
        self.guards: set[Term] = set()  # all that ever had permissions, apart from the `RECORDS`
        self.former_members: defaultdict[Term, set[Term]] = defaultdict(set)
        self.guard_of: dict[Term, Term] = {}
        self.members: defaultdict[Term, set[Term]] = defaultdict(set)
        self.access: defaultdict[Term, set[Pair]] = defaultdict(set)
        self.dependents: defaultdict[Term, set[Term]] = defaultdict(set)  # the plans and runs that ever did
        self.heirs: set[Term] = set()  # the data points whose guards ever followed others
        self.works, self.external_fields = Works(), ExternalFields()
        # The guard that a resource was under when it was given a path, since a path spells its directory's name.
        self.path_guards: dict[Pair, Term] = {}

    def follow(self, end: int) -> None:
        with self._lock:
            if self._end < end:
                with collector_paused():
                    for record in self.log.records(self._end, end):
                        self._read(record)
                        self._end = record.end
                        self.cursor = cursor_at(Position(self.log.epoch, record.end), record.header.id)

    def commits_naming(self, terms: Iterable[Term]) -> Iterator[int]:
        """Their places among the digests. A commit also names the guards of what it names."""
        for term in terms:
            yield from [self.first[term]] if term in self.first else ()
            yield from self._later.get(term, ())

    @contextmanager
    def contents(self) -> Iterator[dict[str, Any]]:
        """All that it has read, which does not change until the block ends."""
        with self._lock:
            yield {name: value for name, value in vars(self).items() if name not in ("log", "_lock", "_recent")}

    @classmethod
    def holding(cls, log: Log, contents: dict[str, Any]) -> Ledger:
        vars(ledger := cls(log)).update(contents)
        return ledger

    def copy(self) -> Ledger:
        """One that can read on while this one stays. They share the digests, which never change."""
        with self.contents() as contents, collector_paused():
            return Ledger.holding(self.log, _copied(contents))

    def delta(self, digest: Digest) -> Delta:
        entry = digest.entry
        return self._recent.get(entry.start) or Delta.of(
            *next(self.log.records(entry.start, entry.end)).patch().quads()
        )

    def _read(self, record: Record) -> None:
        is_large, names, removed, added = len(record.body) > LARGE_BYTES, _Names(), list[Quad](), list[Quad]()
        for gone, come in in_parts(record) if is_large else [record.patch().quads()]:
            names.read(delta := Delta.of(gone, come))
            removed += filter(_is_telling, gone)
            added += filter(_is_telling, come)
            if not is_large and len(gone) + len(come) <= _RECENT_QUADS:
                self._recent[record.start] = delta
                if len(self._recent) > _RECENT_COMMITS:
                    del self._recent[next(iter(self._recent))]
        self._enter(record, names, Delta.of(removed, added), [quad for quad in added if quad[3] == HISTORY_GRAPH])
        if is_large:
            del names, removed, added
            trim_heap()

    def _enter(self, record: Record, names: _Names, delta: Delta, history: list[Quad]) -> None:
        """`delta` has only the quads that are telling."""
        self.declared |= names.declared
        self.veiled.update(names.veiled)
        named = names.named.union(names.plain, (terms[0] for terms in names.linked))
        guards = set(map(self.guard_of.get, named))
        reguarded, regranted = self._keep_up(delta)
        guards.update(map(self.guard_of.get, named))
        withheld = frozenset(names.withheld - named)
        named |= withheld
        commit, number = COMMIT[record.header.id], len(self.digests)
        digest = Digest(
            Entry(record.header, record.start, record.end),
            tuple(names.plain | names.withheld),
            tuple(terms for terms in names.linked if terms[0] not in names.plain),
            tuple(named),
            tuple(filter(None, guards)),
            frozenset(intern(o) for s, p, o, _ in history if p == KGL.changed and s == commit),
            tuple(names.retagged),
            withheld,
            _records(history, delta),
            fingerprint(quad for quad in history if quad[0].startswith(commit[:-1])),
            reguarded,
            regranted,
        )
        for term in (*digest.named, *digest.retagged):
            self.first.setdefault(term, number)
        for term in named.union(digest.retagged, digest.guards):
            if self.first.get(term) != number and can_be_hidden(term):
                self._later.setdefault(term, []).append(number)
        self.entries[record.header.id] = digest.entry
        self.digests.append(digest)

    def _keep_up(self, delta: Delta) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
        """Gives the terms whose guard changed, and the guards whose permissions did."""
        reguarded, regranted = set(), set()
        guarded = {intern(s): intern(o) for s, p, o, g in delta.bookkeeping_added if (p, g) == GUARDING}
        # A term that changes guards is never without one meanwhile, since others read this as it goes.
        self.guard_of.update(guarded)
        for s, p, o, g in delta.bookkeeping_removed:
            if (p, g) == GUARDING:
                reguarded.add(s)
                self.members[o].discard(s)
                self.former_members[o].add(s)
                if s not in guarded:
                    del self.guard_of[s]
            elif g == ACCESS_GRAPH:
                regranted.add(s)
                self.access[s].discard((p, o))
        for s, guard in guarded.items():
            self.members[guard].add(s)
        for s, p, o, g in delta.bookkeeping_added:
            if g == ACCESS_GRAPH:
                regranted.add(s)
                self.access[s].add((p, o))
                if p == KGL.dependsOn:
                    self.dependents[o].add(s)
                elif p in (KGL.inheritsFrom, KGL.confinedTo):
                    self.heirs.add(s)
        for s, p, o, g in delta.added:
            if p == KGL.path and not g and s in self.guard_of:
                self.path_guards[s, o] = self.guard_of[s]
        self.guards.update(each for each in regranted if not each.startswith(RECORDS))
        self.works.read([quad for quad in delta.added if not (quad[3] and is_owned_graph(quad[3]))])
        self.external_fields.read(delta.added)
        return tuple(reguarded.union(guarded)), tuple(regranted)


def _copied(value: Any) -> Any:
    """With all in it that can change. `copy.deepcopy` would take seconds, and copy each digest."""
    if isinstance(value, dict):
        twin = value.copy()
        for key, each in value.items():
            if not isinstance(each, (str, int)):
                twin[key] = _copied(each)
        return twin
    if isinstance(value, (Works, ExternalFields)):
        vars(part := copy.copy(value)).update(_copied(vars(value)))
        return part
    return value.copy() if isinstance(value, (set, list)) else value


def _records(history: list[Quad], delta: Delta) -> tuple[ChangeRecord, ...]:
    facts: dict[Term, list[Pair]] = {s: [] for s, p, _, _ in history if p == KGL.inCommit}
    for s, p, o, _ in history if facts else ():
        if s in facts:
            facts[s].append((p, o))
    sides = {
        KGL.oldValue: (delta.removed, delta.bookkeeping_removed),
        KGL.newValue: (delta.added, delta.bookkeeping_added),
    }
    records = []
    for iri, pairs in facts.items():
        s, p = dict(pairs)[KGL.resource], dict(pairs)[KGL.property]
        values = sorted(
            (role, o)
            for role, o in pairs
            if role in sides and ((s, p, o, "") in sides[role][0] or (s, p, o, ACCESS_GRAPH) in sides[role][1])
        )
        kept = [(role, o) for role, o in values if not is_declaration((s, p, o, DEFAULT_GRAPH))]
        records.append(ChangeRecord(iri, intern(s), intern(p), tuple(kept)))
    return tuple(records)
