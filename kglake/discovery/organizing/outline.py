"""The tree of topics as one caller sees it now: without tables that are gone, and with those that are new."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from kglake.catalog.refs import fold
from kglake.discovery.organizing.inventory import Table, tables_in
from kglake.discovery.organizing.words import in_title_case, phrases_in, stems
from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.graph.log import Position
from kglake.graph.terms import Term, text_of
from kglake.graph.view import View
from kglake.graph.vocabulary import KGL, RDF, SKOS, TOPIC
from kglake.operation import Session

_MOST_BEARERS = 300  # of one word, that a new table is compared with


@dataclass(eq=False)
class Branch:
    """`tables` are directly in it, and `covered` are those and all below, by name."""

    iri: Term
    label: str
    broader: Branch | None = field(default=None, repr=False)
    narrower: list[Branch] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    covered: list[Table] = field(default_factory=list)

    def trail(self) -> Iterator[Branch]:
        """Itself, and the topics above it."""
        here: Branch | None = self
        while here:
            yield here
            here = here.broader


def by_name(table: Table) -> str:
    return f"{table.name.casefold()[:200]}\t{table.path}"


class Outline:
    """It needs no model. `unstored` are the tables that came after the last `organize`."""

    def __init__(self, view: View) -> None:
        if not view.has(KGL.Topics, RDF.type, SKOS.ConceptScheme):
            raise ConflictError("The lake has no topics yet. An admin makes them with `kglake organize`.")
        self.top = Branch(KGL.Topics, "All tables")
        self.branches = [self.top]
        tables = {table.iri: table for table in tables_in(view)}
        self.homes: dict[Term, Branch] = {}
        seen = {KGL.Topics}
        for branch in self.branches:  # grows as it is walked
            self.homes |= {each: branch for each in view.objects(branch.iri, KGL.member) if each in tables}
            below = view.subjects(SKOS.topConceptOf if branch is self.top else SKOS.broader, branch.iri)
            for iri in sorted(each for each in below if each in TOPIC and each not in seen):
                seen.add(iri)
                label = view.object(iri, SKOS.prefLabel)
                self.branches.append(Branch(iri, text_of(label) if label else "", branch))
        self.unstored = [table for table in tables.values() if table.iri not in self.homes]
        if self.unstored:
            self._slot([table for table in tables.values() if table.iri in self.homes])
        for table in sorted(tables.values(), key=by_name):
            self.homes[table.iri].tables.append(table)
            for branch in self.homes[table.iri].trail():
                branch.covered.append(table)
        self.branches = [each for each in self.branches if each.covered or each is self.top]
        for branch in self.branches:
            if branch.broader:
                branch.broader.narrower.append(branch)
        for branch in self.branches:
            _name_the_unlabelled(branch)
            branch.narrower.sort(key=lambda each: (each.iri == KGL.Unplaced, each.label.casefold(), each.iri))
        self._by_iri = {text_of(each.iri): each for each in self.branches}

    def _slot(self, placed: list[Table]) -> None:
        """Each new table goes beside the one that shares the rarest words with it."""
        bearers = defaultdict[str, list[int]](list)
        words = list(map(_words, placed))
        for number, own in enumerate(words):
            for word in own:
                bearers[word].append(number)
        rest = self.top
        if len(self.branches) > 1:
            self.branches.append(rest := Branch(KGL.Unplaced, "Not Yet Organized", self.top))
        for table in self.unstored:
            shared = defaultdict[int, float](float)
            for word in sorted(_words(table)):
                having = bearers.get(word, [])
                for number in having[:_MOST_BEARERS] if len(having) * 2 <= len(placed) else ():
                    shared[number] += math.log(len(placed) / len(having)) ** 2 / len(words[number]) ** 0.5
            self.homes[table.iri] = self.homes[placed[max(shared, key=shared.__getitem__)].iri] if shared else rest

    def find(self, topic: str) -> Branch:
        """By its IRI, its label, or the labels that lead to it, with / between. One phrase can stand for a label."""
        if len(topic) > 2000:
            raise InvalidInputError("A topic's name can be at most 2,000 characters long.")
        if found := self._by_iri.get(topic.strip().strip("<>")):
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
    found = found or [each for each in branches if name in fold(each.label).split(", ")]
    if len(found) > 1:
        paths = ("/".join(above.label for above in reversed(list(each.trail())[:-1])) for each in found[:10])
        raise InvalidInputError(f"Several topics go by {name!r}. Say which: {'; '.join(paths)}.")
    return found[0] if found else None


def _words(table: Table) -> set[str]:
    folder, _, name = table.path.rpartition("/")
    return {f"{folder}/"}.union(*map(stems, (table.name, name, *table.tags)))


def _name_the_unlabelled(parent: Branch) -> None:
    """A label that draws on hidden tables gives way to the commonest words of those that are seen."""

    def counted(branch: Branch) -> Counter[str]:
        texts = ((table.name, *table.tags) for table in branch.covered[:: 1 + len(branch.covered) // 500])
        return Counter(word for own in texts for word in {each.lower() for text in own for each in phrases_in(text)})

    unlabelled = [each for each in parent.narrower if not each.label]
    around = {each: counted(each) for each in parent.narrower} if unlabelled else {}
    everywhere = sum(around.values(), Counter[str]())
    taken = set[str]().union(*(stems(each.label) for each in parent.narrower))
    for number, branch in enumerate(sorted(unlabelled, key=lambda each: by_name(each.covered[0])), 1):
        counts, chosen = around[branch], list[str]()
        for phrase in sorted(counts, key=lambda each: (-(counts[each] ** 2) / everywhere[each], len(each), each)):
            if len(chosen) < 3 and taken.isdisjoint(stems(phrase)):
                chosen.append(in_title_case(phrase))
                taken |= stems(phrase)
        branch.label = ", ".join(chosen) or f"Topic {number}"


_OUTLINES: WeakKeyDictionary[object, tuple[Position, Outline]] = WeakKeyDictionary()


def outline_of(session: Session) -> Outline:
    """Kept until the next commit. Callers do not change it."""
    with session.lease.hold() as states, states.read() as store:
        known = _OUTLINES.get(states)
        if not known or known[0] != states.head:
            known = _OUTLINES[states] = states.head, Outline(store)
        return known[1]
