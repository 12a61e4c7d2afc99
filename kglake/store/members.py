"""The fields inside a struct, a list or a map.

A scan nests them with `kgl:hasField`. Lineage names them flat, as `card.mail`, on an external table or as placeholders.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from typing import TypeAlias

from kglake.store.lookups import Lookup, LookupReader
from kglake.store.terms import EMPTY, Term, text_of
from kglake.store.view import breadth_first
from kglake.store.vocabulary import EXTERNAL, KGL, RDFS

# The names that lead from a table or a field down to a member, in lower case.
Path: TypeAlias = tuple[str, ...]


def is_field(term: Term) -> bool:
    """By its IRI, which costs no lookup."""
    return "#" in term and term.startswith("<urn:kglake:") and not term.startswith("<urn:kglake:plan:")


def may_be_member(term: Term) -> bool:
    name = term.partition("#")[2]
    return ("/" in name or "." in name) and is_field(term)


class _Layout:
    def __init__(self, paths: dict[Term, Path]) -> None:
        self.paths, self.at = paths, defaultdict[Path, list[Term]](list)
        self.inside = defaultdict[Path, list[Term]](list)
        for field, path in sorted(paths.items()):
            self.at[path].append(field)
            for depth in range(1, len(path)) if may_be_member(field) else ():
                self.inside[path[:depth]].append(field)


class Members(LookupReader):
    """Good for as long as no field comes or goes."""

    def __init__(self, objects: Lookup, subjects: Lookup) -> None:
        super().__init__(cache(objects), subjects)
        self._own = cache(lambda table: frozenset(self._objects(table, KGL.hasField)))
        self.table, self._flat, self._layout = cache(self._table), cache(self._flat_in), cache(self._layout_of)

    def _table(self, field: Term) -> Term:
        if not is_field(field):
            return field
        if field in EXTERNAL and field in self._own(spelled := Term(f"{field.partition('#')[0]}>")):
            return spelled  # one lookup serves all its fields
        seen = set()
        while is_field(field) and field not in seen:
            seen.add(field)
            field = min(self._subjects(KGL.hasField, field) or self._objects(field, KGL.placeholderIn), default=field)
        return field

    def _flat_in(self, table: Term) -> list[Term]:
        named = self._objects(table, KGL.hasField) if table in EXTERNAL else self._subjects(KGL.placeholderIn, table)
        return list(filter(may_be_member, named))

    def _layout_of(self, table: Term) -> _Layout:
        def name(field: Term) -> Path:
            text = text_of(min(self._objects(field, KGL.name) or self._objects(field, RDFS.label), default=EMPTY))
            return tuple(text.casefold().split(".")) if field in EXTERNAL else (text.casefold(),)

        paths: dict[Term, Path] = {each: name(each) for each in self._subjects(KGL.placeholderIn, table)}
        for field, holder in breadth_first(table, lambda it: sorted(self._objects(it, KGL.hasField))):
            paths[field] = () if field == table else paths[holder] + name(field)
        return _Layout(paths)

    def inside(self, field: Term) -> dict[Term, Path]:
        """Its members at every depth."""
        if not is_field(field) or not (self._objects(field, KGL.hasField) or self._flat(self.table(field))):
            return {}
        layout = self._layout(self.table(field))
        path = layout.paths.get(field, ())
        return {each: layout.paths[each][len(path) :] for each in layout.inside[path]}

    def around(self, field: Term) -> dict[Term, Path]:
        """The fields that hold it, the nearest first, each with the way from there down to it."""
        if not may_be_member(field):
            return {}
        layout = self._layout(self.table(field))
        path = layout.paths.get(field, ())
        return {each: path[depth:] for depth in range(len(path) - 1, 0, -1) for each in layout.at[path[:depth]]}

    def near(self, holder: Term) -> list[Term]:
        """The members whose places can change when this table or field gains, loses or renames a field."""
        if not is_field(holder) and not self._flat(holder):
            return []
        return list(filter(may_be_member, self._layout(self.table(holder)).paths))
