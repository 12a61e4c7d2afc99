"""Reads what there is to organize: tables with their titles and tags, and fields with a few of their values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

from kglake.features.topics.words import spaced, without_extension
from kglake.kernel.operation import Session
from kglake.model.labels import label_of
from kglake.sources.addresses import address_of
from kglake.store.terms import EMPTY, Term, literal, text_of, value_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, EXTERNAL, GUARDS_GRAPH, KGL, PROV, RDF

_TEXT = literal("string")
_MOST_FIELDS = 200
_DESCRIPTION = 200  # characters, about as many as the model reads
_TABLES_PER_READ = 200  # writers wait that long


@dataclass(frozen=True)
class InventoryTable:
    iri: Term
    path: str
    title: str | None
    tags: tuple[str, ...]
    guard: Term | None = None
    description: str = ""

    @property
    def name(self) -> str:
        """Its title, or else the words of its name."""
        if self.iri in EXTERNAL and (address := address_of(self.path)).is_dotted and address.steps:
            return (self.title or "").strip() or spaced(address.steps[-1]) or self.path
        return (self.title or "").strip() or spaced(without_extension(self.path.rpartition("/")[2])) or self.path


@dataclass(frozen=True)
class InventoryField:
    """`texts` are the values that its topic vector is made of. They come from its sketch, and go into no answer."""

    iri: Term
    name: str
    tags: tuple[str, ...]
    distinct: int
    is_text: bool
    texts: Sequence[str] = ()


@dataclass(frozen=True)
class Inventory:
    tables: list[InventoryTable]
    fields: list[list[InventoryField]]  # of each table
    warnings: tuple[str, ...] = ()


def tables_in(view: View, among: Collection[Term] | None = None) -> list[InventoryTable]:
    """By path. Temporary tables, deleted files and their earlier versions are left out."""

    def said(p: Term, o: Term | None = None) -> list[tuple[Term, Term]]:
        subjects: Collection[Term | None] = [None] if among is None else among
        return [(quad[0], quad[2]) for s in subjects for quad in view.match(s, p, o)]

    paths, titles, notes = (dict(sorted(said(p), reverse=True)) for p in (KGL.path, DCT.title, DCT.description))
    gone = {each for each, _ in (*said(KGL.status, literal("deleted")), *said(PROV.specializationOf))}
    tables = {each for each, _ in said(RDF.type, KGL.Table) if each in paths} - gone
    tables = {each for each in tables if each not in EXTERNAL or view.has(each, KGL.address)}
    named, tags = cache(lambda tag: _label(view, tag)), defaultdict[Term, set[str]](set)
    for subject, tag in said(KGL.tag):
        if subject in tables and (label := named(tag)):
            tags[subject].add(label)
    guarded = view.has(g=GUARDS_GRAPH)
    found = [
        InventoryTable(
            each,
            text_of(paths[each]),
            text_of(titles[each]) if each in titles else None,
            tuple(sorted(tags[each])),
            view.object(each, KGL.guardedBy, GUARDS_GRAPH) if guarded else None,
            text_of(notes[each])[:_DESCRIPTION] if each in notes else "",
        )
        for each in tables
    ]
    return sorted(found, key=lambda table: (table.path, table.iri))


def _label(view: View, tag: Term) -> str | None:
    """None for a concept with permissions of its own, since not all who see a table see that."""
    return None if view.has(tag, g=GUARDS_GRAPH) else label_of(view, tag)


def fields_of(view: View, table: Term) -> list[InventoryField]:
    """Nested ones too, in the order of their positions."""
    fields: list[InventoryField] = []
    if table in EXTERNAL and view.has(g=GUARDS_GRAPH):  # its fields may be hidden from some who see the table
        return fields
    queue, seen = [(table, view.describe(table))], {table}
    for _, holder in queue:  # grows as it is walked
        members = {each: view.describe(each) for each in holder[KGL.hasField] if each not in seen}
        seen.update(members)
        for iri, facts in sorted(members.items(), key=lambda item: (_number(item[1][KGL.position]), item[0])):
            if len(fields) == _MOST_FIELDS:
                return fields
            queue.append((iri, facts))
            tags = tuple(sorted(filter(None, (_label(view, tag) for tag in facts[KGL.tag]))))
            name = text_of(min(facts[KGL.name], default=EMPTY))
            fields.append(
                InventoryField(iri, name, tags, _number(facts[KGL.distinctCount]), _TEXT in facts[KGL.dataType])
            )
    return fields


def _number(terms: list[Term]) -> int:
    value = value_of(terms[0]) if terms else 0
    return min(max(value, 0), 10**12) if isinstance(value, int) else 0


def take_inventory(session: Session) -> Inventory:
    """In several reads, between which writers go on."""
    with session.read() as store:
        tables = tables_in(store)
    fields = []
    for start in range(0, len(tables), _TABLES_PER_READ):
        with session.read() as store:
            fields += [fields_of(store, table.iri) for table in tables[start : start + _TABLES_PER_READ]]
    return with_texts(session, Inventory(tables, fields))


def with_texts(session: Session, inventory: Inventory) -> Inventory:
    """Sketches have no past, so a past inventory gets the present ones."""
    from kglake.features.topics.sketches import sketches_of

    sketches, warnings = sketches_of(session, {each.iri for own in inventory.fields for each in own if each.is_text})
    fields = [
        [replace(each, texts=sketches[each.iri].texts) if each.iri in sketches else each for each in own]
        for own in inventory.fields
    ]
    return Inventory(inventory.tables, fields, warnings)


def inventory_of(view: View) -> Inventory:
    tables = tables_in(view)
    return Inventory(tables, [fields_of(view, table.iri) for table in tables])
