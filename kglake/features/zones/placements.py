"""The rule by which a resource's path and the path patterns give its zone, source system, environment and table.

Like a stop, it reads asserted triples alone. What it gives is then closed under the other rules.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from kglake.features.zones.path_patterns import Patterns, compiled
from kglake.reasoning.facts import Facts
from kglake.reasoning.rule import Rule
from kglake.sources.files.loads import load_of
from kglake.store.draft import Draft
from kglake.store.marks import inferred_graph
from kglake.store.terms import Pair, Term, Triple, literal, text_of
from kglake.store.vocabulary import KGL, RDF

PLACED = frozenset({
    KGL.zone, KGL.sourceSystem, KGL.environment, KGL.tableName, KGL.tablePath, KGL.snapshotTime, KGL.incrementTime,
})  # fmt: skip
_KINDS = frozenset({KGL.File, KGL.Table, KGL.Directory, KGL.Partition})
_READ = frozenset({KGL.path, KGL.savepoint})
MEANINGS = {"path-pattern": "a path that fits a pattern names a zone, source system, environment and table"}
_RULE = Rule("path-pattern", (Term("?resource"), Term("?property"), Term("?value")), ())


def patterns_among(pairs: Iterable[Pair]) -> Patterns:
    """From what is said about `kgl:Layout`."""
    said = [(p, text_of(o)) for p, o in pairs if o[0] == '"']
    texts, aliases = (frozenset(o for p, o in said if p == each) for each in (KGL.pathPattern, KGL.zoneAlias))
    return compiled(texts, aliases)


def _is_read(p: Term, o: Term) -> bool:
    return p in _READ or (o in _KINDS and p == RDF.type)


def _placed(patterns: Patterns, subject: Term, pairs: Collection[Pair]) -> Iterator[tuple[Triple, tuple[Triple, ...]]]:
    """Each triple, with its premises. An earlier version of a file, under a savepoint, is no part of its table."""
    kinds = {o for p, o in pairs if o in _KINDS and p == RDF.type}
    path = min((o for p, o in pairs if p == KGL.path and o[0] == '"'), default=None)
    found = patterns.place(text_of(path), is_file=KGL.File in kinds) if path and kinds else None
    if not (path and found):
        return
    values = {KGL.zone: found.zone, KGL.sourceSystem: found.source, KGL.environment: found.environment}
    said = {p: literal(value) for p, value in values.items() if value}
    if found.table and found.table_path and all(p != KGL.savepoint for p, _ in pairs):
        said[KGL.tablePath] = literal(found.table_path)
        if not found.below:
            said[KGL.tableName] = literal(found.table)
        elif KGL.File in kinds and (load := load_of(found.below)):
            said[KGL.snapshotTime if load.kind == "snapshot" else KGL.incrementTime] = literal(load.time)
    premises = (subject, KGL.path, path), (KGL.Layout, KGL.pathPattern, literal(found.pattern))
    yield from (((subject, p, o), premises) for p, o in said.items())


def given_by(asserted: Collection[Triple]) -> set[Triple]:
    layout = KGL.Layout
    patterns = patterns_among((p, o) for s, p, o in asserted if s == layout)
    about = defaultdict(list)
    for s, p, o in asserted if patterns.all else ():
        if _is_read(p, o):
            about[s].append((p, o))
    return {triple for subject, pairs in about.items() for triple, _ in _placed(patterns, subject, pairs)}


def derivations(facts: Facts, triple: Triple) -> Iterator[tuple[Rule, tuple[Triple, ...]]]:
    subject = triple[0]
    if triple[1] in PLACED:
        layout = ((p, o) for p in (KGL.pathPattern, KGL.zoneAlias) for o in facts[p].objects[KGL.Layout])
        pairs = [(p, o) for p in (*_READ, RDF.type) for o in facts[p].objects[subject]]
        placed = _placed(patterns_among(layout), subject, pairs)
        yield from ((_RULE, premises) for each, premises in placed if each == triple)


class Upkeep:
    """What a draft changes: for the resources that it makes, moves or removes, or for all if it changes a pattern."""

    def __init__(self, draft: Draft, graph: Term, added: Collection[Triple], removed: Collection[Triple]) -> None:
        self._draft, self._graph, self._added = draft, graph, added
        self._wanted: dict[Term, set[Triple]] = {}
        self.gone: list[Triple] = []
        layout = KGL.Layout
        is_new_layout = any(triple[0] == layout for side in (added, removed) for triple in side)
        self._is_idle = not is_new_layout and not draft.base.has(layout, KGL.pathPattern, None, graph)
        if self._is_idle:
            return
        self._patterns = patterns_among(self._about(layout)[0])
        subjects = {s for side in (added, removed) for s, p, o in side if _is_read(p, o)}
        for subject in subjects.union(draft.subjects(KGL.path, None, graph) if is_new_layout else ()):
            self.gone += self._judge(subject)

    def _about(self, subject: Term) -> tuple[set[Pair], set[Pair]]:
        """What is asserted, and what is inferred."""
        quads, marks = self._draft.about(subject), inferred_graph(self._graph)
        inferred = {(p, o) for _, p, o, g in quads if g == marks}
        return {(p, o) for _, p, o, g in quads if g == self._graph} - inferred, inferred

    def _judge(self, subject: Term) -> set[Triple]:
        """Notes what it is to have, and gives what it no longer is to."""
        asserted, inferred = self._about(subject)
        wanted = self._wanted[subject] = {triple for triple, _ in _placed(self._patterns, subject, asserted)}
        return {(subject, p, o) for p, o in inferred if p in PLACED} - wanted

    def missing(self, facts: Facts) -> list[Triple]:
        """What is to be added, once the removals are done. Those may have taken what a pattern gives as well."""
        if self._is_idle:
            return []
        for subject in {s for s, p, _ in facts.removed if p in PLACED}.difference(self._wanted):
            self._judge(subject)
        wanted = set[Triple]().union(*self._wanted.values()).difference(self._added)
        stored = self._draft.stored_about
        return [it for it in wanted if it in facts.removed or (*it, self._graph) not in stored(it[0])]
