"""What one account sees of terms, quads and commits. Its present permissions decide, for the past too."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from kglake.access.guards import RECORDS
from kglake.access.ledger import ChangeRecord, Digest, Ledger, is_shown
from kglake.access.rule import Account, assemble, decide
from kglake.access.veils import veil_of
from kglake.store.delta import Delta
from kglake.store.log import Header
from kglake.store.marks import mark_of
from kglake.store.patch import Patch
from kglake.store.terms import NO_TERM, Quad, Term, literal, text_of
from kglake.store.vocabulary import COMMIT, DIRECTORY, FILE, KGL

# A message can name anything that its commit touched, so it shows only to those who see all of that.
PLAIN_MESSAGE = "Edit"


@dataclass(frozen=True)
class SeenCommit:
    header: Header
    changed: frozenset[Term]
    records: tuple[ChangeRecord, ...]


class Sight:
    def __init__(self, ledger: Ledger, account: Account) -> None:
        self._ledger, self._account, self._guard_of = ledger, account, ledger.guard_of
        self._rights: dict[Term, str] = {}
        self._without_work: set[Term] = set()
        self._without_source: set[Term] = set()

    def reconsider(self, guards: Iterable[Term]) -> list[Term]:
        """Apply the rule to these guards as they are now. Gives those of which the account sees more or less."""
        guards, access = set(guards), self._ledger.access
        dependent = {guard for guard in guards if guard.startswith(RECORDS)}
        plain = guards - dependent
        if not all(guard in FILE or guard in DIRECTORY for guard in plain):
            plain |= self._ledger.heirs
        turned = [each for each in plain if self._set(each, self._rights_under(each))]
        for record in dependent.union(*(self._ledger.dependents[each] for each in turned)):
            if self._set(record, "r" * all("r" in self._rights.get(guard, "") for _, guard in access[record])):
                turned.append(record)
        return turned

    def _rights_under(self, guard: Term) -> str:
        return decide(self._account, assemble(guard, self._ledger.access.__getitem__, self._guard_of.get)).rights

    def reconsider_fields(self, terms: set[Term]) -> set[Term]:
        """The external fields among these terms or made from them, and what names those. Gives those that turned."""
        turned = self._ledger.external_fields.reconsider(terms, self._without_source, self._is_closed)
        self._without_source ^= turned
        return turned

    def reconsider_works(self, terms: set[Term]) -> set[Term]:
        """What shows only with one of its runs or plans, among these terms or by them. Gives those that turned."""
        works = self._ledger.works
        doubted = {each for each in terms if each in works.of}.union(*(works.shown.get(each, ()) for each in terms))
        turned = {each for each in doubted if works.is_hidden(each, self.hides) != (each in self._without_work)}
        self._without_work ^= turned
        return turned

    def _set(self, guard: Term, rights: str) -> bool:
        old = self._rights.pop(guard, "")
        if rights:
            self._rights[guard] = rights
        return (bool(old), "r" in old) != (bool(rights), "r" in rights)

    def hides(self, term: Term) -> bool:
        if term in self._without_source:
            return True
        return self._is_closed(term) if term in self._guard_of else term in self._without_work

    def _is_closed(self, term: Term) -> bool:
        """A guard itself shows to an account with any right on it, and what it holds only to one that may read."""
        guard = self._guard_of.get(term)
        if guard is None:
            return False
        rights = self._rights.get(guard, "")
        return not (rights and (guard == term or "r" in rights))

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
        if any(map(hides, digest.guards)) or any(map(hides, digest.named)):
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
