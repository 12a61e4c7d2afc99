"""Matches an RDF source's events with the processes that read it, through its hierarchies and not only by name."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from kglake.features.warehouse.design.flows import Reads
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.events.event import Action, Event, Severity
from kglake.features.warehouse.events.of_graphs import GraphChange
from kglake.features.warehouse.events.renames import local_name
from kglake.features.warehouse.hierarchy import LEVEL, Hierarchy
from kglake.features.warehouse.impact.hits import Hit
from kglake.store.terms import Term
from kglake.store.vocabulary import RDF, RDFS

_MOST_SUGGESTIONS = 20


class Matcher:
    def __init__(self, links: Links, change: GraphChange) -> None:
        self._links, self._design, self._change = links, links.design, change
        same = self._design.sources[change.source].equivalences
        self._now = Hierarchy(change.view, change.graph, same)
        self._then = Hierarchy(change.before, change.graph, same) if change.has_schema else self._now
        self._reads = {name: it.reads[change.source] for name, it in links.flows.items() if change.source in it.reads}
        self._named = {term for reads in self._reads.values() for term in reads.named}
        self._is_open = any(reads.is_open for reads in self._reads.values())
        self._reached = cache(lambda it: frozenset((self._now.above([it]) | self._then.above([it])) & self._named))
        self._covers = cache(lambda it: (self._then.below([it]), self._now.below([it])))

    def _named_above(self, terms: Iterable[Term]) -> set[Term]:
        return set().union(*map(self._reached, terms))

    def is_in_use(self, term: Term) -> bool:
        """Whether the source has instances or values of it, or of a term below it."""
        return any(map(self._change.uses, self._now.below([term])))

    def is_back(self, term: Term) -> bool:
        """Whether the change brings it into use."""
        return self.is_in_use(term) and not any(map(self._change.used, self._then.below([term])))

    def hits(self) -> list[Hit]:
        found, groups = [], dict[tuple[str, Term], Hit]()
        for event in self._change.events:
            if is_of_term := event.construct in ("concept", "role"):
                found += self._of_term(event)
            for process, term, action, through in self._of_instance(event, extracted_only=is_of_term):
                if (hit := groups.get((action, term))) is None:
                    whole = Event(action, "instance", term, event.source)
                    hit = groups[action, term] = Hit(whole, "additive" if action == "add" else "harmless", count=0)
                hit.count += event.subject not in hit.instances
                hit.instances.update(filter(None, (event.subject, event.successor)))
                hit.reach(process, through)
                hit.starts[self._design.process(process)] = ()
        return found + [groups[key] for key in sorted(groups)]

    def _of_instance(self, event: Event, *, extracted_only: bool) -> Iterator[tuple[str, Term, Action, set[Term]]]:
        """To a process, an instance is added or deleted when it enters or leaves the concepts that it extracts.

        A class or a property is an instance only to one that extracts such.
        """
        kinds, roles = self._named_above(event.kinds), self._named_above(event.predicates)
        if not (kinds or roles or self._is_open):
            return
        subjects = filter(None, (event.subject, event.successor))
        types = self._named_above(kind for subject in subjects for kind in self._change.types(subject))
        for name, reads in self._reads.items():
            concepts = reads.concepts & (types if roles & reads.roles else kinds)
            action: Action = "modify" if event.action == "retype" else event.action
            if concepts & kinds and action == "modify" and not event.successor:
                now = set(self._change.types_now(event.subject))
                was, still = (bool(reads.concepts & self._named_above(it)) for it in (now ^ event.kinds, now))
                action = "modify" if was == still else "delete" if was else "add"
            others = reads.terms & (kinds | roles) or ({self._change.graph} if reads.is_open else set())
            if terms := concepts or (None if extracted_only else others):
                yield name, min(terms), action, reads.named & (kinds | roles)

    def _terms_hit(self, event: Event, reads: Reads) -> set[Term]:
        terms = self._named_above(filter(None, (event.subject, event.successor))) & reads.named
        terms |= reads.terms & (event.predicates - {RDF.type} | event.kinds)  # a query can read the schema itself
        if event.action == "add" and event.construct == "role":
            domains = self._change.view.objects(event.subject, RDFS.domain, self._change.graph)
            terms |= self._named_above(domains) & reads.concepts
        return terms or ({self._change.graph} if reads.is_open else set())

    def _of_term(self, event: Event) -> list[Hit]:
        hit, terms = Hit(event, "harmless"), set[Term]()
        for name, reads in self._reads.items():
            found = self._terms_hit(event, reads)
            if event.is_disuse:  # which takes nothing from a process while the terms below its own are still in use
                found = {term for term in found if term != self._change.graph and not self.is_in_use(term)}
            if found:
                terms |= found
                hit.reach(name, found)
                hit.starts[self._design.process(name)] = () if event.subject in found else (min(found),)
        if not terms:
            is_new = (event.action, event.construct) == ("add", "concept") and event.subject[0] == "<"
            return [Hit(replace(event, construct="new-concept"), "harmless")] if is_new else []
        lost = {each for term in terms for each in self._covers(term)[0] - self._covers(term)[1]}
        gained = {each for term in terms for each in self._covers(term)[1] - self._covers(term)[0]}
        hit.severity = self._severity(event, terms, lost, gained)
        moved = lost | gained | (self._covers(event.subject)[0] if hit.severity == "breaking" else set())
        for view in (self._change.before, self._change.view):
            for term in moved:
                p, o = (RDF.type, term) if event.construct == "concept" else (term, None)
                hit.instances.update(view.subjects(p, o, self._change.graph))
        return [hit]

    def _severity(self, event: Event, terms: set[Term], lost: set[Term], gained: set[Term]) -> Severity:
        # Of all that moved in one changeset, an equivalence answers only for what it ties to its own term.
        then, now = self._covers(event.subject) if event.predicates.intersection(LEVEL) else (set(), set())
        if event.successor:
            return "breaking" if event.subject in terms else "harmless"
        if event.action in ("delete", "retype") or event.subject in lost or lost & (then - now):
            return "breaking"
        return "additive" if event.action == "add" or event.subject in gained or gained & (now - then) else "harmless"

    def suggestions(self) -> list[str]:
        """Concepts that no process reads, and whose names are near to those of the warehouse's."""
        unread = {
            term
            for event in self._change.events
            if event.action != "delete"
            for term in (
                [event.subject]
                if event.construct == "concept"
                else event.kinds
                if event.construct == "instance"
                else ()
            )
            if term[0] == "<" and not self._reached(term)
        }
        ours = {term for term in self._links.flows.feeds.classes if term[0] == "<"}
        ours.update(*(flow.concepts for flow in self._links.flows.values()))
        by_name = {" ".join(_words(term)): term for term in sorted(ours)} if unread else {}
        found, spell = [], self._design.spell
        for term in sorted(unread):
            words = _words(term)
            endings = [name for at in range(len(words)) if (name := " ".join(words[at:])) in by_name]
            if near := endings or difflib.get_close_matches(" ".join(words), by_name, 1, 0.85):
                found.append(f"{spell(term)} of {self._change.source} may belong in {spell(by_name[near[0]])}.")
        return found[:_MOST_SUGGESTIONS]


def _words(term: Term) -> list[str]:
    return [word.lower().removesuffix("s") for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", local_name(term))]
