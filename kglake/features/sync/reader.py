"""Streams what the caller may see as items, page by page: all of it, or what changed since a commit."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from kglake.errors import NotFoundError
from kglake.features.lineage.names import is_in_flight
from kglake.features.sync.config import Selection, System
from kglake.features.sync.describer import Describer
from kglake.features.sync.items import Item
from kglake.kernel.operation import Runner, Session, check_limit, operation
from kglake.store.collector import collector_paused
from kglake.store.follower import commits_after, last_commit_id
from kglake.store.plan_edges import table_of
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, iri, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import ACCESS_GRAPH, COMMIT, DCT, EXTERNAL, HISTORY_GRAPH, KGL, RDF, SKOS

_PAGE = 200
_MAY_BE_UNITS = tuple(f"<urn:kglake:{kind}:" for kind in ("resource", "file", "external"))


class _Prefetched(View):
    """Some tables and their fields read ahead, which is several times quicker than a lookup for each fact."""

    def __init__(self, store: Store, tables: Iterable[Term]) -> None:
        self._store, self._about = store, dict[Term, list[Quad]]()
        level = set(tables)
        while level:
            self._about |= {each: [] for each in level}
            for quad in (quads := store.about(level)):
                self._about[quad[0]].append(quad)
            level = {o for _, p, o, g in quads if p == KGL.hasField and not g and o[0] == "<" and o not in self._about}

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        if s not in self._about:
            return self._store.match(s, p, o, g)
        return [it for it in self._about[s] if p in (None, it[1]) and o in (None, it[2]) and g in (None, it[3])]

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        return bool(self.match(s, p, o, g)) if s in self._about else self._store.has(s, p, o, g)

    def describe(self, s: Term, g: Term = DEFAULT_GRAPH) -> defaultdict[Term, list[Term]]:
        values = defaultdict(list)
        for _, p, o, graph in self._about[s] if s in self._about else self._store.match(s, g=g):
            if graph == g:
                values[p].append(o)
        return values


@dataclass(frozen=True)
class Candidates:
    """The IRIs of the units to read: all if `is_whole`, and else those that may have changed or gone.

    Next time, pass `cursor` as `since`, and `sight` as it is.
    """

    iris: tuple[str, ...]
    is_whole: bool
    cursor: str | None
    sight: str | None = None


def _affected(view: View, subjects: set[Term]) -> set[Term]:
    def fed(term: Term) -> list[Term]:
        return [*view.subjects(KGL.derivedFrom, term), *view.subjects(KGL.influencedBy, term)]

    def parts(term: Term) -> list[Term]:
        return view.subjects(DCT.isPartOf, term)

    tags = [each for each in subjects if view.has(each, SKOS.prefLabel)]
    subjects |= {each for tag in tags for each in view.subjects(KGL.effectiveTag, tag)}
    subjects |= reachable([each for each in subjects if view.has(each, g=ACCESS_GRAPH)], parts)
    # An item names its sources, whose REFs change with their table's.
    members = reachable(subjects, lambda term: view.objects(term, KGL.hasField))
    subjects |= reachable(
        {each for term in members for each in fed(term)}, lambda it: fed(it) if is_in_flight(it) else ()
    )
    units = {table_of(view, each) for each in subjects}
    return {each for each in units if each.startswith(_MAY_BE_UNITS) or view.has(each, KGL.path) or not view.has(each)}


def _sight(view: View) -> str:
    """A digest of what can change for an account by a commit that it does not see, such as a revocation."""
    quads = sorted([*view.match(g=ACCESS_GRAPH), *view.match(p=KGL.tagFromHidden)])
    return hashlib.sha256(repr(quads).encode()).hexdigest()


@operation("GET", "/sync/candidates")
def list_candidates(session: Session, since: str | None = None, sight: str | None = None) -> Candidates:
    """First step of a push or an export that a client runs itself: the files and tables to read, by IRI."""
    with session.lease.hold() as repository, repository.read() as store:
        cursor = last_commit_id(repository) or None
        found, is_whole = set[Term](), True
        seen = _sight(store) if session.account else None
        if since and sight == seen:
            with suppress(NotFoundError):  # as after a restore
                entries = commits_after(repository, since)
                changed = (store.objects(COMMIT[each.header.id], KGL.changed, HISTORY_GRAPH) for each in entries)
                found, is_whole = _affected(store, set().union(*changed)), False
        if is_whole:
            found = {each for kind in (KGL.File, KGL.Table) for each in store.subjects(RDF.type, kind)}
            found.update(each for each in store.subjects(RDF.type, KGL.External) if each in EXTERNAL)
        return Candidates(tuple(sorted(text_of(each) for each in found if each[0] == "<")), is_whole, cursor, seen)


@operation("POST", "/sync/items", writes=False)
def read_items(
    session: Session, system: System, iris: Sequence[str], selection: Selection, echoes: bool = False
) -> tuple[Item, ...]:
    """Next step: up to 1,000 of those, with their fields. What is gone or not selected is left out.

    So is what came from that system, unless `echoes`.
    """
    check_limit(len(iris))
    with session.read() as store, collector_paused():
        terms = list(map(iri, iris))
        describer = Describer(_Prefetched(store, terms), selection, system, echoes=echoes)
        return tuple(item for each in terms if (item := describer.unit(each)))


@operation("POST", "/sync/hierarchy", writes=False)
def read_hierarchy(
    session: Session, system: System, selection: Selection, echoes: bool = False
) -> Mapping[str, tuple[str, ...]]:
    """The selected tags that are under others, each with its broader tags."""
    with session.read() as store:
        return Describer(store, selection, system, echoes=echoes).hierarchy()


@dataclass(frozen=True)
class ExportReport:
    """What was exported. A file that is a table counts as a table, and `edges` counts steps of lineage.

    `objects` are of other types, and came from that system.
    """

    files: int
    tables: int
    fields: int
    objects: int
    edges: int
    warnings: tuple[str, ...]


class Reading:
    """The catalog as it is sent to one system. A writer adds to `warnings` what it cannot carry.

    An export `echoes` what came from that system, and a push does not.
    """

    def __init__(self, run: Runner, system: System, selection: Selection, *, echoes: bool = True) -> None:
        self._run, self._system, self._selection, self._echoes = run, system, selection, echoes
        self._counts: Counter[str] = Counter()
        self.warnings: list[str] = []

    @cached_property
    def hierarchy(self) -> Mapping[str, tuple[str, ...]]:
        """Each tag that has broader ones, with those."""
        return self._run(read_hierarchy, self._system, self._selection, self._echoes)

    def read(self, iris: Iterable[str]) -> Iterator[Item]:
        rest = iter(iris)
        while page := list(islice(rest, _PAGE)):
            yield from self._run(read_items, self._system, page, self._selection, self._echoes)

    def units(self) -> Iterator[Item]:
        """All of them, for an export."""
        self._counts.clear()
        for unit in self.read(self._run(list_candidates).iris):
            for item in unit.walk():
                self._counts[item.kinds[-1] if item.kinds else "object"] += 1
                self._counts["edge"] += len(item.derived_from) + len(item.influenced_by)
            yield unit

    def report(self) -> ExportReport:
        files, tables, fields, objects, edges = (
            self._counts[key] for key in ("file", "table", "field", "object", "edge")
        )
        return ExportReport(files, tables, fields, objects, edges, tuple(self.warnings))
