"""What a view shows of terms, quads and commits. The present permissions decide, for the past too."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import filterfalse

from kglake.access.guards import RECORDS
from kglake.access.ledger import ChangeRecord, Digest, Ledger, is_shown
from kglake.access.veils import veil_of
from kglake.store.delta import Delta
from kglake.store.log import Header
from kglake.store.marks import mark_of
from kglake.store.patch import Patch
from kglake.store.terms import NO_TERM, Quad, Term, literal, text_of
from kglake.store.vocabulary import COMMIT, KGL

# A message can name anything that its commit touched, so it shows only to those who see all of that.
PLAIN_MESSAGE = "Edit"


@dataclass(frozen=True)
class SeenCommit:
    header: Header
    changed: frozenset[Term]
    records: tuple[ChangeRecord, ...]


class Sight(ABC):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._guard_of = ledger, ledger.guard_of

    @abstractmethod
    def hides(self, term: Term) -> bool: ...

    def sees(self, quad: Quad) -> bool:
        return not any(map(self.hides, quad)) and is_shown(quad) and not self.hides(veil_of(quad) or NO_TERM)

    def _value(self, subject: Term, predicate: Term, value: Term) -> Term:
        """A path that a resource had in a directory which is hidden loses all but its last name."""
        guard = self._ledger.path_guards.get((subject, value)) if predicate == KGL.path else None
        if guard and guard != self._guard_of.get(subject) and self.hides(guard):
            return literal("…/" + text_of(value).rpartition("/")[2])
        return value

    def patch(self, whole: Patch) -> Patch:
        """Asserted triples and their bookkeeping. Of the inferred ones only tags, whose proofs need not be visible."""
        delta = Delta.of(*whole.quads())
        sides = []
        for asserted, booked, inferred in (
            (delta.removed, delta.bookkeeping_removed, delta.inferred_removed),
            (delta.added, delta.bookkeeping_added, delta.inferred_added),
        ):
            seen = {(s, p, self._value(s, p, o), g) for s, p, o, g in filter(self.sees, asserted | booked)}
            tags = {quad for quad in inferred if quad[1] == KGL.effectiveTag and not quad[3] and self.sees(quad)}
            tags = tags - delta.added - delta.removed
            sides.append(seen.union(tags, map(mark_of, tags)))
        return Patch.of(sides[0] - sides[1], sides[1] - sides[0])

    def commit(self, digest: Digest) -> SeenCommit | None:
        """None if all that it changed is hidden."""
        hides = self.hides
        subjects = {each for each in digest.plain if not hides(each)}
        subjects.update(terms[0] for terms in digest.linked if not any(map(hides, terms)))
        if not subjects:
            return None
        header = digest.entry.header
        if any(map(hides, digest.guards)) or any(map(hides, filterfalse(digest.withheld.__contains__, digest.named))):
            header = replace(header, message=PLAIN_MESSAGE)
        subjects.update(each for each in digest.retagged if not hides(each))
        records = [seen for record in digest.records if (seen := self._record(record))]
        if len(records) < len(digest.records):  # a gap in their numbers would count the hidden ones
            ordered = enumerate(sorted(records, key=lambda record: (record.resource, record.predicate)), 1)
            records = [replace(record, iri=Term(f"{COMMIT[header.id][:-1]}/{number}>")) for number, record in ordered]
        return SeenCommit(header, digest.changed.intersection(subjects), tuple(records))

    def _record(self, record: ChangeRecord) -> ChangeRecord | None:
        s, p = record.resource, record.predicate
        values = tuple((role, self._value(s, p, o)) for role, o in record.values if not self.hides(o))
        if not values or self.hides(s):
            return None
        return record if values == record.values else replace(record, values=values)


class SharedSight(Sight):
    """That of a shared view. It is told the rights under each guard, and works out what follows from those."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self._rights: dict[Term, str] = {}
        self._without_work: set[Term] = set()
        self._without_source: set[Term] = set()

    def contents(self) -> tuple[dict[Term, str], set[Term], set[Term]]:
        return self._rights, self._without_work, self._without_source

    def hold(self, contents: tuple[dict[Term, str], set[Term], set[Term]]) -> None:
        self._rights, self._without_work, self._without_source = contents

    def reconsider(self, levels: Mapping[Term, str], regranted: Iterable[Term]) -> list[Term]:
        """Take new rights, and the guards that commits have changed. Gives those of which it sees more or less."""
        turned, access = [guard for guard, level in levels.items() if self._set(guard, level)], self._ledger.access
        records = {guard for guard in regranted if guard.startswith(RECORDS)}
        for record in records.union(*(self._ledger.dependents.get(each, ()) for each in turned)):
            if self._set(record, "r" * all(self._rights.get(guard) == "r" for _, guard in access[record])):
                turned.append(record)
        return turned

    def reconsider_fields(self, terms: set[Term]) -> set[Term]:
        """The external fields among these terms or made from them, and what names those. Gives those that turned."""
        turned = self._ledger.external_fields.reconsider(terms, self._without_source, self._is_closed)
        self._without_source ^= turned
        return turned

    def reconsider_works(self, terms: set[Term]) -> set[Term]:
        """What shows only with one of its runs or plans, among these terms or by them. Gives those that turned."""
        works = self._ledger.works
        turned = {it for it in self._tied_to(terms) if works.is_hidden(it, self.hides) != (it in self._without_work)}
        self._without_work ^= turned
        return turned

    def _tied_to(self, terms: set[Term]) -> set[Term]:
        works = self._ledger.works
        return {each for each in terms if each in works.of}.union(*(works.shown.get(each, ()) for each in terms))

    def _set(self, guard: Term, level: str) -> bool:
        old = self._rights.get(guard, "")
        if level:
            self._rights[guard] = level
        elif old:
            del self._rights[guard]
        return old != level

    def hides(self, term: Term) -> bool:
        if term in self._without_source:
            return True
        return self._is_closed(term) if term in self._guard_of else term in self._without_work

    def _is_closed(self, term: Term) -> bool:
        """A guard itself shows to an account with any right on it, and what it holds only to one that may read."""
        guard = self._guard_of.get(term)
        if guard is None:
            return False
        level = self._rights.get(guard)
        return not (level and (guard == term or level == "r"))

    def shown_by(self, private: Mapping[Term, str]) -> set[Term]:
        """The hidden terms that these further rights show. More rights never hide anything."""
        ledger, levels = self._ledger, dict(private)
        for record in {each for guard in private for each in ledger.dependents.get(guard, ())}:
            if all("r" in (private.get(guard), self._rights.get(guard)) for _, guard in ledger.access[record]):
                levels[record] = "r"
        members = ((term, guard) for guard in levels for term in ledger.members.get(guard, ()))
        opened = {term for term, guard in members if term == guard or levels[guard] == "r"}
        sourced, worked = set[Term](), set[Term]()

        def is_closed(term: Term) -> bool:
            return term not in opened and self._is_closed(term)

        def hides(term: Term) -> bool:
            if term in self._without_source and term not in sourced:
                return True
            return is_closed(term) if term in self._guard_of else term in self._without_work and term not in worked

        if self._without_source:
            sourced = ledger.external_fields.reconsider(opened, self._without_source, is_closed)
        found = opened | sourced
        while found and self._without_work:
            doubted = self._tied_to(found).intersection(self._without_work) - worked
            worked |= (found := {each for each in doubted if not ledger.works.is_hidden(each, hides)})
        return {term for term in opened | sourced | worked if self.hides(term) and not hides(term)}


class LayerSight(Sight):
    """That of an account: the terms that its `private` rights have `shown`, and all that the shared view sees."""

    def __init__(self, shared: SharedSight, private: Mapping[Term, str]) -> None:
        super().__init__(shared._ledger)
        self._shared, self.shown = shared, shared.shown_by(private)

    def hides(self, term: Term) -> bool:
        return term not in self.shown and self._shared.hides(term)
