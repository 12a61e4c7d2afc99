"""Brings a table's fields in line with a scan. A field is known by its id, else its name, else as a renamed one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from kglake.access.sampled import put_sample
from kglake.model import statements
from kglake.model.iris import field_iri, mint
from kglake.model.refs import former
from kglake.model.removed import retire_field, unbury
from kglake.sources.files.descriptions import FieldDescription
from kglake.store.claims import Claims
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Pair, Term, literal, text_of, value_of
from kglake.store.vocabulary import KGL, RDF, REMOVED_GRAPH

# Given the fields that a table had, those that it has, and the old place of each new one that kept its name or id,
# it gives the old places of those that were renamed.
FindRenamed = Callable[[Sequence[Term], Sequence[FieldDescription], Mapping[int, int]], Mapping[int, int]]


@dataclass(frozen=True)
class FieldChange:
    """A difference between two scans of a table. `field` joins the names of a nested field with dots.

    `old_name` is set if it was renamed. A field that was also retyped has a change for each.
    """

    table: str
    field: str
    change: Literal["added", "removed", "renamed", "retyped"]
    old_type: str | None
    new_type: str | None
    old_name: str | None = None


@dataclass(frozen=True)
class _Earlier:
    iri: Term
    name: str
    source_name: str
    data_type: str | None
    is_gone: bool
    column_id: str | None
    native_type: str | None


def _in_scope(pair: Pair) -> bool:
    return pair[0] in statements.FIELD or pair == (RDF.type, KGL.Field)


class FieldWriter:
    def __init__(self, claims: Claims, origin: Term) -> None:
        self._claims, self._draft, self._origin = claims, claims.draft, origin
        self._minted: set[Term] = set()
        self.changes: list[FieldChange] = []
        self.kept: set[Term] = set()
        self.find_renamed: FindRenamed | None = None

    def write(
        self, parent: Term, fields: Sequence[FieldDescription], before: Term | None, table: str | None, above: str = ""
    ) -> list[Pair]:
        """Store the fields, and give the parent's links to them.

        `before` is the resource that had them until now, if any. Changes are reported under `table`, if given.
        """
        earlier = self._earlier(before) if before else []
        matched = _match(fields, earlier)
        matched |= self._renamed(fields, earlier, matched) if len(matched) < len(fields) else {}
        links, spelled = [], {field.name for field in fields}
        for position, field in enumerate(fields, 1):
            was = matched.get(position)
            term = was.iri if was else mint(self._draft, field_iri(parent, field.name), self._minted)
            if not self._draft.is_unknown(term) and self._claims.is_vetoed(term):
                continue
            # A person's rename gives way once the file has another column of that name.
            name = was.name if was and was.name != was.source_name and was.name not in spelled else field.name
            is_new = not was or was.is_gone
            if was and was.is_gone:
                unbury(self._draft, term)
            if table and is_new:
                self.changes.append(FieldChange(table, above + name, "added", None, field.data_type))
            elif table and was and name != was.name and field.name != was.source_name:
                self.changes.append(FieldChange(table, above + name, "renamed", None, None, was.name))
            pairs = statements.about_field(field, name, position)
            if field.fields or (was and self._draft.has(term, KGL.hasField)):
                pairs += self.write(
                    term, field.fields, term if was else None, None if is_new else table, f"{above}{name}."
                )
            self._claims.describe(self._origin, term, pairs, _in_scope)
            if was or field.sample:
                put_sample(self._draft, term, () if field.suggested_tags else field.sample)
            # By the draft, since a type that a person set stands.
            if (
                table
                and was
                and not is_new
                and (term, KGL.dataType, literal(field.data_type), DEFAULT_GRAPH) in self._draft.added
            ):
                self.changes.append(FieldChange(table, above + name, "retyped", was.data_type, field.data_type))
            elif table and was and not is_new and before and was.native_type != field.native_type:
                # In a database, a type's length and precision count too.
                is_stored = was.native_type != (text_of(self._draft.object(term, KGL.nativeType) or EMPTY) or None)
                if is_stored and self._draft.base.has(before, KGL.qualifiedName):
                    self.changes.append(FieldChange(table, above + name, "retyped", was.native_type, field.native_type))
            self.kept.add(term)
            links.append((KGL.hasField, term))
        for was in earlier:
            if before and not was.is_gone and was.iri not in self.kept and self._is_scanned(was.iri):
                retire_field(self._claims, was.iri, parent)
                if table:
                    self.changes.append(FieldChange(table, above + was.name, "removed", was.data_type, None))
        return links

    def _renamed(
        self, fields: Sequence[FieldDescription], earlier: list[_Earlier], matched: dict[int, _Earlier]
    ) -> dict[int, _Earlier]:
        olds = [each for each in earlier if not each.is_gone and self._is_scanned(each.iri)]
        places = {each: at for at, each in enumerate(olds)}
        if not self.find_renamed or places.keys() <= set(matched.values()):
            return {}
        kept = {position - 1: places.get(was, -1) for position, was in matched.items()}
        found = self.find_renamed([each.iri for each in olds], fields, kept)
        return {at + 1: olds[old] for at, old in found.items()}

    def _is_scanned(self, field: Term) -> bool:
        """A field that a person added by hand is not the scan's to remove."""
        return self._claims.keeper(field) == self._origin or self._draft.has(field, KGL.nullCount)

    def _earlier(self, parent: Term) -> list[_Earlier]:
        # From the base, since the parent may already have been rewritten as a workbook.
        present = self._read(Asserted(self._draft.base).objects(parent, KGL.hasField), DEFAULT_GRAPH)
        return present + self._read(former(self._draft.base, parent, fields=True), REMOVED_GRAPH)

    def _read(self, terms: Iterable[Term], graph: Term) -> list[_Earlier]:
        found = []
        for term in terms:
            facts = {p: o for _, p, o, g in self._draft.about(term) if g == graph}
            name, position = text_of(facts.get(KGL.name, EMPTY)), value_of(facts.get(KGL.position, EMPTY))
            source_name = text_of(facts[KGL.sourceName]) if KGL.sourceName in facts else name
            data_type = text_of(facts[KGL.dataType]) if KGL.dataType in facts else None
            column_id = text_of(facts[KGL.columnId]) if KGL.columnId in facts else None
            native_type = text_of(facts.get(KGL.nativeType, EMPTY)) or None
            earlier = _Earlier(term, name, source_name, data_type, graph == REMOVED_GRAPH, column_id, native_type)
            found.append((position if isinstance(position, int) else 0, term, earlier))
        return [earlier for _, _, earlier in sorted(found)]


def _match(fields: Sequence[FieldDescription], earlier: list[_Earlier]) -> dict[int, _Earlier]:
    """By position: the field with that id, else one that the file called so before, else one renamed to that name.

    Of those that match by name, one that was gone comes last.
    """
    # When a Delta table starts to map its columns, each gets the name that it has then as its id.
    by_id = {each.source_name: each for each in reversed(earlier) if not each.column_id}
    by_id |= {each.column_id: each for each in reversed(earlier) if each.column_id}
    matched: dict[int, _Earlier] = {}
    for position, field in enumerate(fields, 1):
        if field.column_id and field.column_id in by_id:
            matched[position] = by_id.pop(field.column_id)
    for is_gone in (False, True) if earlier else ():
        for key in ("source_name", "name"):
            taken = set(matched.values())
            free = defaultdict(list)
            for each in earlier:
                if each.is_gone == is_gone and each not in taken:
                    free[getattr(each, key)].append(each)
            for position, field in enumerate(fields, 1):
                if position not in matched and free.get(field.name):
                    matched[position] = free[field.name].pop(0)
    return matched
