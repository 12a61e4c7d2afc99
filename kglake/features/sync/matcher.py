"""Finds the resource that a remote object is, or names a new external one."""

from __future__ import annotations

from contextlib import suppress
from itertools import chain, count

from kglake.access.folders import ALIAS
from kglake.errors import InvalidInputError
from kglake.features.sync.batches import Incoming
from kglake.features.sync.records import records_of
from kglake.model.iris import field_iri, mint
from kglake.model.locations import cataloged, redirected
from kglake.model.refs import choose, fold
from kglake.model.table_writer import LONGEST_URL
from kglake.model.tables import fields_of
from kglake.sources.addresses import key_of, spelled
from kglake.store.draft import Draft
from kglake.store.terms import NO_TERM, Term, encode, iri, literal, text_of
from kglake.store.vocabulary import EXTERNAL, KGL, RDF, REMOVED_GRAPH


def _key(path: str) -> str:
    return key_of(path) if "://" in path else path


class Matcher:
    """`paths` has the path of each external resource that it gave out."""

    def __init__(self, draft: Draft, system: str) -> None:
        self._draft, self._view, self._system = draft, draft.base, system
        self._minted: set[Term] = set()
        self._at: dict[str, Term] = {}
        self._members: dict[Term, list[tuple[str, Term]]] = {}
        self._taken: set[tuple[str | None, Term]] = set()
        self.paths: dict[Term, str] = {}

    def present(self, text: str | None) -> Term | None:
        with suppress(InvalidInputError):
            if text and self._view.has(term := iri(text), RDF.type):
                return term
        return None

    def _holder(self, path: str) -> Term | None:
        """What is at this path once the renames so far are done."""
        key = _key(path)
        there = self._view.subjects(KGL.path, literal(path)) or self._view.subjects(KGL.address, literal(key))
        return self._at.get(key) or min((it for it in there if _key(self.paths.get(it, path)) == key), default=None)

    def _is_taken(self, term: Term) -> bool:
        return term in self.paths or bool(records_of(self._view, term, self._system))

    def _is_data(self, term: Term) -> bool:
        return term in EXTERNAL or any(self._view.has(term, RDF.type, kind) for kind in (KGL.Table, KGL.File))

    def unit(self, said: Incoming, known: Term | None) -> Term | None:
        """None for what a kglake exported and a scan has since found gone."""
        view = self._view
        urls = [spelled(url) for url in said.urls if "://" in spelled(url) and len(url) <= LONGEST_URL]
        path = (said.path or "").strip("/")[:LONGEST_URL].removeprefix("@") if said.path else None
        ours = [self.present(said.iri), self._holder(said.path.strip("/")) if said.path else None]
        scanned = [*ours, *(match.table for url in urls if (match := cataloged(view, url)))]
        if found := next((each for each in scanned if each and each not in EXTERNAL and self._is_data(each)), None):
            return found
        if said.path and view.has(None, KGL.path, literal(said.path), REMOVED_GRAPH):
            return None
        fallback = f"{self._system}://{encode(said.type)}/{encode(said.id)}"
        names = [path] if path else [redirected(view, url) for url in urls]
        aliased = (each for url in names for each in sorted(view.subjects(ALIAS, literal(key_of(url)))))
        # Two of the system's objects can share a location, as a table and its folder do.
        shared = (each for each in map(self._holder, names[1:]) if each and not self._is_taken(each))
        others = [known, *map(self._holder, names[:1]), *shared, *aliased]
        found = next((each for each in others if each and each in EXTERNAL), None)
        if found and found != known and (old := view.object(found, KGL.path)):
            free = text_of(old)
        else:
            choices = chain(names, urls, [fallback], (f"{fallback};{number}" for number in count(2)))
            free = next(each for each in choices if self._holder(each) in (None, found))
        found = found or mint(
            self._draft, EXTERNAL[key_of(urls[0] if urls else f"kglake://{path}" if path else free)][1:-1], self._minted
        )
        self._at[_key(self.paths.setdefault(found, free))] = found
        return found

    def field(self, said: Incoming, parent: Term, known: Term | None) -> Term | None:
        """None if a scanned table lacks it. Hive lowers the case of names, so a unique case fold counts there."""
        if parent not in self._members:
            self._members[parent] = sorted((each.name, each.iri) for each in fields_of(self._view, parent))
        members, name, found = self._members[parent], said.name or "", None
        own = known if parent in EXTERNAL else self.present(said.iri)
        if own and self._view.has(parent, KGL.hasField, own):
            found = own
        elif same := [each for text, each in members if text == name and (said.parent, each) not in self._taken]:
            found = next(
                (each for each in same if self._view.has(each, KGL.position, literal(said.position or 0))), same[0]
            )
        elif parent in EXTERNAL:
            alike = (it for text, it in members if fold(text) == fold(name) and (said.parent, it) not in self._taken)
            if not (found := next(alike, None)):
                found = mint(self._draft, field_iri(parent, name), self._minted)
                members.append((name, found))
        else:
            with suppress(InvalidInputError):
                found = choose(name, members, text_of)
        self._taken.add((said.parent, found or NO_TERM))
        return found
