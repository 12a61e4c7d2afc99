"""Which tables and fields a contract describes, and what it says of them in the catalog."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from kglake.errors import InvalidInputError
from kglake.features.contracts.odcs import Document, Property, SchemaObject, read_contract
from kglake.features.contracts.rules import Path, find, objects_of, walk
from kglake.model.facts import Facts
from kglake.model.labels import Labels, check_text
from kglake.model.locations import sql_names
from kglake.model.refs import children, fold, ref_of
from kglake.model.tables import fields_of
from kglake.store.terms import Pair, Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, KGL, RDF


def document_of(view: View, contract: Term) -> Document:
    return read_contract(Facts(view, contract).get(KGL.contractText) or "")


def tables_in(view: View, target: Term) -> dict[str, Term]:
    """By their paths below it. A table has only itself, under its own name."""
    top = ref_of(view, target)
    if view.has(target, RDF.type, KGL.Table):
        return {top.rpartition("/")[2]: target}
    below = reachable([target], lambda it: [] if view.has(it, RDF.type, KGL.Table) else children(view, it))
    tables = {ref_of(view, it)[len(top) + 1 :]: it for it in below if view.has(it, RDF.type, KGL.Table)}
    if not tables:
        raise InvalidInputError(f"{top} is not a table, and holds none. A contract is set on a table or on its folder.")
    return dict(sorted(tables.items()))


def match_objects(view: View, target: Term, document: Document) -> dict[str, Term]:
    """The table of each schema object that has one. A lone object describes the table it is set on, by any name."""
    tables, objects = tables_in(view, target), objects_of(document)
    if len(objects) == 1 and (target in tables.values() or (not document.objects and len(tables) == 1)):
        return {objects[0].name: min(tables.values())}
    by_name: dict[str, list[str]] = {}
    for path in tables:
        for steps in (re.split("[/.]", each) for each in sql_names(fold(path))):
            for ending in {".".join(steps[start:]) for start in range(len(steps))}:
                by_name.setdefault(ending, []).append(path)
    found = {}
    for each in objects:
        names = (each.stored_name, each.name)
        exact = [name for name in names if name in tables][:1]
        paths = exact or next(
            filter(None, (sorted(set(by_name.get(fold(it).replace("/", "."), ()))) for it in names)), []
        )
        if len(paths) > 1:
            raise InvalidInputError(
                f"The object {each.name!r} could be {paths[0]} or {paths[1]}. Give one of these as its physicalName."
            )
        if paths:
            found[each.name] = tables[paths[0]]
    return found


def bound_tables(view: View, contract: Term, document: Document) -> dict[str, Term]:
    """The table of each schema object that was bound to one which is still there."""
    names = {each.name for each in objects_of(document)}
    tables = (each for each in sorted(view.objects(contract, KGL.boundTable)) if view.has(each, RDF.type, KGL.Table))
    return {name: it for it in tables for name in map(text_of, view.objects(it, KGL.contractObject)) if name in names}


class FieldFinder:
    """Finds the field at a property's path. It reads each table's fields once."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._members: dict[Term, tuple[dict[tuple[str, int], Term], dict[str, str]]] = {}

    def at(self, table: Term, path: Path) -> Term | None:
        here = table
        for step in filter(None, path):  # the items of an array are no field of their own
            if here not in self._members:
                fields = [each for each in fields_of(self._view, here) if not each.is_gone]
                names = [each.source_name for each in fields]
                keyed = {(name, names[:at].count(name)): fields[at].iri for at, name in enumerate(names)}
                self._members[here] = keyed, {each.name: each.source_name for each in fields}
            keyed, aliases = self._members[here]
            if not (key := find(step, keyed, aliases)):
                return None
            here = keyed[key]
        return here if path else None


def _owners(document: Document) -> list[str]:
    """The members whose role is that of an owner and who have not left, or else the team."""
    today = datetime.now(UTC).date().isoformat()
    present = (each for each in document.team.members if not each.date_out or each.date_out > today)
    owners = [each.username for each in present if "owner" in each.role.lower()]
    return owners or [*filter(None, [document.team.name])]


def statements(
    view: View, labels: Labels, document: Document, tables: Mapping[str, Term]
) -> Iterator[tuple[Term, list[Pair]]]:
    """The descriptions, owners and tags that it gives. A classification is a tag."""

    def about(it: SchemaObject | Property, description: str | None, tags: Sequence[str | None]) -> list[Pair]:
        pairs = [(KGL.tag, labels.tag(each)) for each in (*it.tags, *tags) if each and each.strip()]
        text = (it.description or description or "").strip()
        return pairs + [(DCT.description, literal(check_text(text, "A description")))] * bool(text)

    fields, is_alone = FieldFinder(view), len(document.objects) <= 1
    for each in objects_of(document):
        if table := tables.get(each.name):
            owners = [(KGL.owner, labels.owner(name)) for name in _owners(document)]
            own = about(each, document.description.purpose if is_alone else None, document.tags)
            yield table, [(KGL.contractObject, literal(each.name)), *owners, *own]
            for path, it in walk(each.properties):
                if field := fields.at(table, path):
                    yield field, about(it, None, [it.classification])
