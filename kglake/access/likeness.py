"""Finds the restricted files that a new file may be: by its bytes, or else by its name and its columns."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.series_tables import series_table_of
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, GUARDS_GRAPH, KGL, RDF, REMOVED_GRAPH

_CHECKSUMS = (KGL.sha256, KGL.etag)


def is_scanned(term: Term) -> bool:
    return term.startswith("<urn:kglake:resource:")


def guard_before(draft: Draft, resource: Term) -> Term | None:
    return draft.base.object(resource, KGL.guardedBy, GUARDS_GRAPH)


def _text(view: View, resource: Term, predicate: Term) -> str:
    """Of a resource that is there, or gone."""
    return text_of(view.object(resource, predicate) or view.object(resource, predicate, REMOVED_GRAPH) or EMPTY)


def path_of(view: View, resource: Term) -> str:
    return _text(view, resource, KGL.path)


def lineage(view: View, resource: Term) -> list[Term]:
    """The resource and those that it is, or last was, a part of, nearest first."""
    found = [resource]
    while True:
        above = series_table_of(view, found[-1]) or Asserted(view).object(found[-1], DCT.isPartOf)
        above = above or view.object(found[-1], KGL.formerlyIn, REMOVED_GRAPH)
        if above is None or above in found:
            return found
        found.append(above)


def unit_of(view: View, resource: Term) -> Term:
    """The table or workbook whose figures count it, or else itself."""
    unit, *above = lineage(view, resource)
    return next((each for each in reversed(above) if not view.has(each, RDF.type, KGL.Directory)), unit)


def columns_of(view: View, resource: Term) -> frozenset[str]:
    """Those of a table, or of all the sheets of a workbook, whether it is there or gone."""
    if view.has(resource, KGL.path):
        is_file = view.has(resource, RDF.type, KGL.File)
        tables = [resource, *(view.subjects(DCT.isPartOf, resource) if is_file else ())]
        fields = [field for table in tables for field in view.objects(table, KGL.hasField)]
    else:
        parts = view.subjects(KGL.formerlyIn, resource, REMOVED_GRAPH)
        sheets = [each for each in parts if view.has(each, RDF.type, KGL.Table, REMOVED_GRAPH)]
        parts += [field for sheet in sheets for field in view.subjects(KGL.formerlyIn, sheet, REMOVED_GRAPH)]
        fields = [each for each in parts if not view.has(each, KGL.path, g=REMOVED_GRAPH)]
    return frozenset((_text(view, it, KGL.sourceName) or _text(view, it, KGL.name)).casefold() for it in fields)


def _are_alike(old: frozenset[str], new: frozenset[str]) -> bool:
    """They share half of their columns, or the new one only has more."""
    return bool(old & new) and (2 * len(old & new) >= len(old | new) or (len(old) > 1 and old <= new))


def awaited_tables(view: View) -> list[Term]:
    """The restricted tables that are gone, and that nobody and nothing has accounted for. One may return in any shape.

    One was only the oldest of a series if its permissions still cover a table whose path differs just in its numbers.
    """

    def series(table: Term) -> str:
        return re.sub(r"\d+", "0", path_of(view, table))

    found, present = [], dict[Term, set[str]]()
    for gone in view.subjects(KGL.removedFrom, None, REMOVED_GRAPH):
        guard = view.object(gone, KGL.guardedBy, GUARDS_GRAPH)
        if not guard or view.has(gone, KGL.isAccountedFor, g=REMOVED_GRAPH):
            continue
        above = view.object(gone, KGL.formerlyIn, REMOVED_GRAPH) or gone
        if view.has(above, RDF.type, KGL.File, REMOVED_GRAPH) or not columns_of(view, gone):
            continue
        if guard not in present:
            guarded = (each for each in view.subjects(KGL.guardedBy, guard, GUARDS_GRAPH) if "#" not in each)
            present[guard] = {series(each) for each in guarded if view.has(each, KGL.path)}
        if series(gone) not in present[guard]:
            found.append(gone)
    return found


@dataclass(frozen=True)
class _Look:
    resource: Term
    name: PurePosixPath
    columns: frozenset[str]

    @property
    def stem(self) -> str:
        return self.name.name.partition(".")[0] or self.name.name

    @property
    def keys(self) -> set[tuple[str, str]]:
        """Two that are alike share one."""
        return {("stem", self.stem), *({("column", each) for each in self.columns} or {("kind", self.name.suffix)})}


class Likeness:
    """Its answers give each file's guard before the draft, which is None for an open one."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._base = draft, draft.base
        self._compared: set[Term] = set()
        self._tables_in: dict[Term, dict[frozenset[str], set[Term | None]]] = {}

    def new_content(self) -> list[Term]:
        """The files that are new or changed, and the new tables that have no files, as a database's."""
        draft, base = self._draft, self._base
        telling = (quad for quad in draft.added if quad[1] in _CHECKSUMS or quad[1:3] == (RDF.type, KGL.File))
        files = {s for s, p, o, g in telling if not g and is_scanned(s) and not base.has(s, p, o, REMOVED_GRAPH)}
        located = (s for s, p, _, g in draft.added if p == KGL.location and not g and is_scanned(s))
        return sorted(files.union(each for each in located if not draft.has(None, KGL.dataFileOf, each)))

    def twins(self, file: Term) -> dict[Term, Term | None]:
        """The other scanned files that have its bytes, or had them when they went."""
        if self._draft.has(file, DCAT.byteSize, literal(0)):
            return {}
        sums = [(p, o) for p in _CHECKSUMS for o in self._draft.objects(file, p)]
        others = {
            each for p, o in sums for g in (DEFAULT_GRAPH, REMOVED_GRAPH) for each in self._base.subjects(p, o, g)
        }
        return {each: guard_before(self._draft, each) for each in others - {file} if is_scanned(each)}

    def lookalikes(self, unit: Term, guard: Term | None) -> dict[Term, Term | None]:
        """For a file or table that would get this guard. One that was there counts only if it is newly alike."""
        if unit in self._compared:
            return {}
        self._compared.add(unit)
        new = self._look(self._draft, unit)
        is_known = self._base.has(unit, KGL.path) or self._base.has(unit, KGL.path, g=REMOVED_GRAPH)
        # That an open table was renamed and edited at once is a guess, which must not let a restricted one out.
        is_known &= _text(self._base, unit, KGL.name) == _text(self._draft, unit, KGL.name)
        earlier = columns_of(self._base, unit) if is_known else frozenset()
        if is_known and earlier == new.columns:
            return {}
        named = self._base.subjects(KGL.name, literal(_text(self._draft, unit, KGL.name)))
        olds = {self._look(self._base, each) for each in named if self._is_restricted(each)}
        olds.update(old for key in new.keys for old in self._gone.get(key, ()))
        found = [
            old
            for old in olds
            if old.resource != unit and not _are_alike(old.columns, earlier) and self._may_be(old, new, guard, is_known)
        ]
        self.account_for(old.resource for old in found)
        guessed = [old.resource for old in found]
        if not found and not is_known and new.columns:
            guessed = [
                *(old.resource for old in self._vanished),
                *self._awaited.get(lineage(self._draft, unit)[-1], ()),
            ]
            guessed = [] if guessed and self._has_sibling(new, guard) else guessed
        return {old: guard_before(self._draft, old) for old in guessed}

    def account_for(self, olds: Iterable[Term]) -> None:
        """Note that something like each was found, so that a restricted one which is gone is not awaited."""
        restricted = filter(self._is_restricted, olds)
        gone = [each for each in restricted if self._draft.has(each, KGL.removedFrom, g=REMOVED_GRAPH)]
        self._draft.add([(each, KGL.isAccountedFor, literal(True), REMOVED_GRAPH) for each in gone])

    @cached_property
    def _awaited(self) -> dict[Term, list[Term]]:
        """Those that went before this draft and are like nothing that it newly found, by the root of their source."""
        found = defaultdict(list)
        for each in awaited_tables(self._base):
            old = self._look(self._base, each)
            is_back = any(_are_alike(old.columns, new.columns) for new in self._new_units)
            if not self._draft.has(each, KGL.path) and not is_back:
                found[lineage(self._base, each)[-1]].append(each)
        return found

    @cached_property
    def _news(self) -> list[_Look]:
        return [self._look(self._draft, each) for each in {unit_of(self._draft, it) for it in self.new_content()}]

    @cached_property
    def _new_units(self) -> list[_Look]:
        return [new for new in self._news if not self._base.has(new.resource, KGL.path)]

    def _is_back(self, old: _Look) -> bool:
        return any(old.stem == new.stem or _are_alike(old.columns, new.columns) for new in self._news)

    @cached_property
    def _vanished(self) -> list[_Look]:
        """The restricted tables that went in this draft, and are like nothing that it newly found.

        Any new table may be one of them, under another name and with other columns.
        """
        base = self._base
        olds = {old for looks in self._gone.values() for old in looks if base.has(old.resource, KGL.path)}
        olds = {old for old in olds if old.columns and unit_of(base, old.resource) == old.resource}
        return [old for old in olds if not self._is_back(old)]

    def moved_folder(self, resource: Term, origin: Term) -> Term:
        """The topmost new folder above it that stands for a restricted one above its origin, or else itself."""
        draft, guard = self._draft, guard_before(self._draft, origin)
        olds = lineage(self._base, unit_of(self._base, origin) if self._base.has(origin, KGL.path) else origin)[1:]
        for new, old in zip(lineage(draft, resource)[1:], olds, strict=False):
            is_same = not draft.has(old, KGL.path) or _text(draft, old, KGL.name) == _text(draft, new, KGL.name)
            if self._base.has(new, KGL.path) or guard_before(draft, old) != guard or not is_same:
                break
            resource = new
        return resource

    def _is_restricted(self, resource: Term) -> bool:
        return is_scanned(resource) and "#" not in resource and guard_before(self._draft, resource) is not None

    def _look(self, view: View, resource: Term) -> _Look:
        """A part has the columns of its table."""
        columns = next(filter(None, (columns_of(view, each) for each in lineage(view, resource))), frozenset())
        return _Look(resource, PurePosixPath(_text(view, resource, KGL.name).casefold()), columns)

    @cached_property
    def _gone(self) -> dict[tuple[str, str], set[_Look]]:
        found = defaultdict(set)
        for each in filter(self._is_restricted, self._draft.subjects(KGL.removedFrom, None, REMOVED_GRAPH)):
            look = self._look(self._base, each)
            if look.columns or self._draft.has(each, RDF.type, KGL.File, REMOVED_GRAPH):
                for key in look.keys:
                    found[key].add(look)
        return found

    def _may_be(self, old: _Look, new: _Look, guard: Term | None, is_known: bool) -> bool:
        is_gone = not self._draft.has(old.resource, KGL.path)
        has_just_gone = is_gone and self._base.has(old.resource, KGL.path)
        if is_gone and not is_known:
            if old.stem == new.stem and (has_just_gone or old.columns & new.columns):
                return True
            if not old.columns and not new.columns:
                return old.name == new.name or (has_just_gone and old.name.suffix == new.name.suffix)
        if not _are_alike(old.columns, new.columns):
            return False
        # Two folders that each get a file a day with the same columns do not feed one another.
        is_series = self._has_sibling(new, guard)
        return not is_series or (has_just_gone and not self._has_sibling(old, guard_before(self._draft, old.resource)))

    def _has_sibling(self, look: _Look, guard: Term | None) -> bool:
        """Whether its folder has had, and keeps, a table with its columns under this guard."""
        view = self._draft if self._draft.has(look.resource, KGL.path) else self._base
        folder = Asserted(view).object(look.resource, DCT.isPartOf)
        if folder and folder not in self._tables_in:
            tables = self._tables_in[folder] = defaultdict(set)
            for each in self._base.subjects(DCT.isPartOf, folder):
                if self._draft.has(each, DCT.isPartOf, folder):
                    tables[columns_of(self._base, each)].add(guard_before(self._draft, each))
        return bool(folder and guard in self._tables_in[folder].get(look.columns, ()))
