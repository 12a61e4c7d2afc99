"""The tree of topics as one caller sees it now: without tables that are gone, and with those that are new."""

from __future__ import annotations

import threading
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from kglake.access.shared_view import SharedView
from kglake.access.view import AccountView
from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.features.topics.inventory import InventoryTable
from kglake.features.topics.places import Guesser, Places
from kglake.features.topics.settings import TopicSettings
from kglake.features.topics.subjects import OTHER, SUBJECTS
from kglake.features.topics.words import folder_stems, in_title_case, own_phrases, stems
from kglake.kernel.operation import Session
from kglake.model.refs import fold
from kglake.store.patch import Patch
from kglake.store.states import States
from kglake.store.store import Store
from kglake.store.terms import Term
from kglake.store.vocabulary import KGL


@dataclass(eq=False)
class Branch:
    """`tables` are directly in it, and `covered` are those and all below, by name."""

    iri: Term
    label: str
    broader: Branch | None = field(default=None, repr=False)
    narrower: list[Branch] = field(default_factory=list)
    tables: list[InventoryTable] = field(default_factory=list)
    covered: list[InventoryTable] = field(default_factory=list)

    def trail(self) -> Iterator[Branch]:
        """Itself, and the topics above it."""
        here: Branch | None = self
        while here:
            yield here
            here = here.broader


def by_name(table: InventoryTable) -> str:
    return f"{table.name.casefold()[:200]}\t{table.path}\t{table.iri}"


class Outline:
    """It never changes. `unstored` are the tables that came after the last `organize`.

    It shares with the `earlier` outline all that the `changed` tables have no part in. So its tables' tags may be old.
    """

    def __init__(self, places: Places, earlier: Outline | None = None, changed: Collection[Term] = ()) -> None:
        self._by_iri: dict[Term, Branch] = {}
        for iri, (label, broader) in places.topics.items():
            self._by_iri[iri] = Branch(iri, label, self._by_iri[broader] if broader else None)
        self.top = self._by_iri[KGL.Topics]
        self.homes = {table: self._by_iri[topic] for table, topic in places.homes.items()}
        self.unstored = frozenset(places.unstored)
        self._tables = places.tables.copy()
        self._topics = places.topics
        touched = self._amend(earlier, changed) if earlier else self._fill()
        if earlier and earlier._topics is not self._topics:  # a layer shows further labels
            touched.update(
                self._by_iri[it[1]] for iri, it in self._topics.items() if it[1] and it != earlier._topics.get(iri)
            )
        self._by_iri = {iri: each for iri, each in self._by_iri.items() if each.covered or each is self.top}
        self.branches = list(self._by_iri.values())
        for branch in self.branches:
            if branch.broader:
                branch.broader.narrower.append(branch)
                if earlier and branch.broader not in touched:
                    branch.label = earlier._by_iri[branch.iri].label
        for branch in self.branches:
            if branch.narrower:
                _name_the_unlabelled(branch, places.tables)
                branch.narrower.sort(
                    key=lambda each: (each.iri == KGL.Unplaced, each.label == OTHER, each.label.casefold(), each.iri)
                )

    def _fill(self) -> set[Branch]:
        for table in sorted(self._tables.values(), key=by_name):
            self.homes[table.iri].tables.append(table)
            for branch in self.homes[table.iri].trail():
                branch.covered.append(table)
        return set(self._by_iri.values())

    def _amend(self, earlier: Outline, changed: Collection[Term]) -> set[Branch]:
        """Gives the branches whose tables changed."""
        gone, come = defaultdict[Branch, list[InventoryTable]](list), defaultdict[Branch, list[InventoryTable]](list)
        for outline, moved in ((earlier, gone), (self, come)):
            for table in filter(outline.homes.__contains__, changed):
                for branch in outline.homes[table].trail():
                    moved[self._by_iri[branch.iri]].append(outline._tables[table])
        for old in earlier.branches:
            branch = self._by_iri[old.iri]
            branch.tables, branch.covered = old.tables, old.covered
        for branch in (touched := {*gone, *come}):
            left = [each for each in gone[branch] if earlier.homes[each.iri].iri == branch.iri]
            joined = [each for each in come[branch] if self.homes[each.iri] is branch]
            branch.tables = _amended(branch.tables, left, joined)
            branch.covered = _amended(branch.covered, gone[branch], come[branch])
        return touched

    def home_of(self, table: Term, ref: str) -> Branch:
        if not (home := self.homes.get(table)):
            raise InvalidInputError(f"{ref} is not one of the lake's tables, and only those have topics.")
        return home

    def find(self, topic: str) -> Branch:
        """By its IRI, its label, or the labels that lead to it, with / between."""
        if len(topic) > 2000:
            raise InvalidInputError("A topic's name can be at most 2,000 characters long.")
        if found := self._by_iri.get(Term(f"<{topic.strip().strip('<>')}>")):
            return found
        if topic.startswith(("urn:kglake:", "<urn:kglake:")):
            raise NotFoundError(f"There is no topic {topic}. Start again from the top with `kglake browse`.")
        here, steps = self.top, [step for step in topic.split("/") if step.strip()]
        if not steps:
            return here
        if whole := _named(here.narrower, topic) or _named(self.branches, topic):
            return whole
        for step in steps:
            if not (found := _named(here.narrower, step)):
                choices = "; ".join(each.label for each in here.narrower) or "none"
                raise NotFoundError(f"There is no topic {step!r} in {here.label}. Its topics are: {choices}.")
            here = found
        return here


def _named(branches: list[Branch], name: str) -> Branch | None:
    name = fold(name.strip())
    found = [each for each in branches if fold(each.label) == name]
    # Earlier releases stored labels of several phrases, and one of those names the topic.
    found = found or [each for each in branches if name in fold(each.label).split(", ")]
    if len(found) > 1:
        paths = ("/".join(above.label for above in reversed(list(each.trail())[:-1])) for each in found[:10])
        raise InvalidInputError(f"Several topics go by {name!r}. Say which: {'; '.join(paths)}.")
    return found[0] if found else None


def _amended(
    tables: list[InventoryTable], gone: list[InventoryTable], come: list[InventoryTable]
) -> list[InventoryTable]:
    tables = tables.copy()
    for table in gone:
        del tables[bisect_left(tables, by_name(table), key=by_name)]
    for table in come:
        insort(tables, table, key=by_name)
    return tables


def _name_the_unlabelled(parent: Branch, tables: Mapping[Term, InventoryTable]) -> None:
    """A label that only hidden tables show gives way to a phrase of the visible ones, if possible a general subject."""
    taken = {each.label.casefold() for each in parent.narrower}
    unlabelled = sorted((each for each in parent.narrower if not each.label), key=lambda each: by_name(each.covered[0]))
    for number, branch in enumerate(unlabelled, 1):
        some = [tables[each.iri] for each in branch.covered[:: 1 + len(branch.covered) // 500]]
        counts = Counter(phrase for table in some for phrase in own_phrases(table.name, table.tags) - taken)
        folders = {each for table in some for each in folder_stems(table.path)}
        common = [it for it in counts if 2 * counts[it] >= len(some) and (it in SUBJECTS or stems(it) not in folders)]
        best = min(common, key=lambda each: (each not in SUBJECTS, -counts[each], -len(each), each), default="")
        branch.label = in_title_case(best) or f"Topic {number}"
        taken.add(best)


@dataclass
class _Kept:
    """`layered` are the outlines of the accounts that last asked with these layers over the same view."""

    guesser: Guesser
    lock: threading.Lock = field(default_factory=threading.Lock)
    last: tuple[Places, Outline] | None = None
    layered: dict[Patch, Outline] = field(default_factory=dict)

    def outline(self, store: Store, states: States) -> tuple[Places, Outline]:
        last, self.last = self.last, None  # a failure leaves nothing half changed
        changed = last[0].catch_up(store, states) if last else None
        if last and changed is not None:
            self.last = (last[0], Outline(last[0], last[1], changed)) if changed else last
        else:
            self.last = (places := Places(store, states, self.guesser)), Outline(places)
        if self.last is not last:
            self.layered = {}
        return self.last

    def with_layer(self, store: Store, shared: SharedView, layer: Patch) -> Outline:
        try:
            places, outline = self.outline(shared.store, shared)
        except ConflictError:
            places = None
        if not places or len(places.topics) == 1:  # all its topics are of what is private
            return Outline(Places(store, shared, self.guesser))
        if not (own := self.layered.pop(layer, None)):
            its, changed = places.with_layer(store, layer)
            own = outline if its is places else Outline(its, outline, changed)
        self.layered[layer] = own
        if len(self.layered) > _MOST_LAYERED:
            del self.layered[next(iter(self.layered))]
        return own


# Of one view. Each takes about 60 bytes a table.
_MOST_LAYERED = 8
_kept: WeakKeyDictionary[object, _Kept] = WeakKeyDictionary()
_guard = threading.Lock()


def guesser_of(session: Session) -> Guesser:
    model, cache = session.settings.of(TopicSettings).embedding_model, session.tenant.home.cache

    def guess(view: Store, tables: list[InventoryTable]) -> dict[Term, Term]:
        from kglake.features.topics.placement import guess_topics  # here, since it loads the numeric libraries

        return guess_topics(model, cache, view, tables)

    return guess


def _kept_for(key: object, session: Session) -> _Kept:
    with _guard:
        return _kept.setdefault(key, _Kept(guesser_of(session)))


def outline_of(session: Session) -> Outline:
    """After a small commit it reads only the tables that the commit changed. Callers do not change it."""
    with session.lease.hold() as states, states.read() as store:
        if not isinstance(states, AccountView):
            # A home that is not served is opened anew after each pause, under the same lease.
            with (kept := _kept_for(session.lease, session)).lock:
                return kept.outline(store, states)[1]
        with (kept := _kept_for(shared := states.shared, session)).lock:
            return kept.with_layer(store, shared, states.layer) if states.layer else kept.outline(store, shared)[1]
