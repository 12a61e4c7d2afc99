"""Titles, descriptions, owners and properties: of one resource, or of many at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kglake.errors import InvalidInputError, KglakeError, NotFoundError
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.annotations import Annotation, capped, statements_of
from kglake.model.key_types import KeyTypes
from kglake.model.labels import Labels, check_text, label_of
from kglake.model.names import remove_named, require_some
from kglake.model.owners import Owners
from kglake.model.properties import PropertyValue, put_properties, set_value
from kglake.model.refs import Resolver, choose, ref_of, resolve
from kglake.store.label_index import name_key
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.view import reachable
from kglake.store.vocabulary import DCT, KGL, PROP
from kglake.wording import count


@dataclass(frozen=True)
class FieldNotes:
    """What a field, given by its name or IRI, is to have. None leaves a part as it is, and an empty one removes it."""

    field: str
    title: str | None = None
    description: str | None = None
    tags: tuple[str, ...] | None = None


def _put_texts(edit: Edit, resource: Term, title: str | None, description: str | None) -> None:
    for predicate, text, what in ((DCT.title, title, "A title"), (DCT.description, description, "A description")):
        if text is not None:
            set_value(edit, resource, predicate, literal(check_text(text, what)) if text.strip() else None)


@operation("POST", "/describe")
def describe(session: Session, ref: str, *, title: str | None = None, description: str | None = None) -> Outcome:
    """Set a resource's title, its description or both. An empty one is removed."""
    if title is None and description is None:
        raise InvalidInputError("Give a title, a description or both.")
    with session.edit() as edit:
        resource = resolve(edit.draft, ref)
        _put_texts(edit, resource, title, description)
        return edit.commit(f"Describe {ref_of(edit.draft, resource)}")


def _put_tags(edit: Edit, labels: Labels, field: Term, names: Sequence[str]) -> None:
    """A tag that stays is not assigned again, so it remains the word of whoever gave it."""
    held = {tag: name_key(label_of(edit.draft, tag)) for tag in edit.draft.objects(field, KGL.tag)}
    wanted = {tag for tag, key in held.items() if key in map(name_key, names)}
    wanted.update(labels.tag(name) for name in names if name_key(name) not in held.values())
    dropped = [tag for tag in held if tag not in wanted]
    for tag in dropped:
        if not Asserted(edit.draft).has(field, KGL.tag, tag):
            edit.warnings.append(f"{ref_of(edit.draft, field)} keeps {label_of(edit.draft, tag)}, which is inferred.")
    edit.claims.remove([(field, KGL.tag, tag, DEFAULT_GRAPH) for tag in dropped])
    edit.claims.add([(field, KGL.tag, tag, DEFAULT_GRAPH) for tag in sorted(wanted.difference(held))])


@operation("POST", "/describe/fields")
def describe_fields(session: Session, ref: str, fields: Sequence[FieldNotes]) -> Outcome:
    """Set the titles, descriptions and tags of a table's fields in one commit. The tags replace those assigned."""
    with session.edit() as edit:
        draft, labels = edit.draft, Labels(edit.claims)
        resolver, table = Resolver(draft), resolve(draft, ref)
        members = reachable([table], lambda each: draft.objects(each, KGL.hasField)) - {table}
        for notes in fields:
            field = resolver.find(notes.field) if notes.field.startswith("urn:") else None
            if (field := field or resolver.field(table, notes.field)) not in members:
                raise NotFoundError(f"{ref_of(draft, table)} has no field {notes.field[:200]!r}. Nothing was stored.")
            _put_texts(edit, field, notes.title, notes.description)
            if notes.tags is not None:
                _put_tags(edit, labels, field, notes.tags)
        labels.tidy()
        return edit.commit(f"Describe {count(len(fields), 'field')} of {ref_of(draft, table)}")


@operation("POST", "/owners/add")
def add_owners(session: Session, ref: str, *owners: str) -> Outcome:
    """Name people or teams as owners of a resource."""
    require_some(owners, "owner")
    with session.edit() as edit:
        resource, labels = resolve(edit.draft, ref), Labels(edit.claims)
        edit.claims.add([(resource, KGL.owner, labels.owner(name), DEFAULT_GRAPH) for name in owners])
        return edit.commit(f"Add owners to {ref_of(edit.draft, resource)}: {', '.join(owners)}")


@operation("POST", "/owners/remove")
def remove_owners(session: Session, ref: str, *owners: str) -> Outcome:
    """Remove owners from a resource."""
    require_some(owners, "owner")
    with session.edit() as edit:
        resource = resolve(edit.draft, ref)
        remove_named(edit, resource, KGL.owner, owners, "owner")
        if (holder := Owners(edit.draft).named_on(resource)) and holder != resource:
            edit.warnings.append(f"{ref} has no owner of its own, and so has those of {ref_of(edit.draft, holder)}.")
        return edit.commit(f"Remove owners from {ref_of(edit.draft, resource)}: {', '.join(owners)}")


@operation("POST", "/properties/set")
def set_properties(session: Session, ref: str, properties: Mapping[str, PropertyValue]) -> Outcome:
    """Give keys their values on a resource. Other keys stay as they are."""
    require_some(list(properties), "property")
    with session.edit() as edit:
        resource = resolve(edit.draft, ref)
        put_properties(edit, resource, properties)
        return edit.commit(f"Set properties of {ref_of(edit.draft, resource)}: {', '.join(properties)}")


@operation("POST", "/properties/remove")
def remove_properties(session: Session, ref: str, *keys: str) -> Outcome:
    """Remove keys and their values from a resource."""
    require_some(keys, "key")
    with session.edit() as edit:
        resource = resolve(edit.draft, ref)
        named = [(PROP(predicate), predicate) for predicate in edit.draft.describe(resource) if predicate in PROP]
        for key in keys:
            if predicate := choose(key.strip(), named, PROP):
                set_value(edit, resource, predicate, None)
            else:
                edit.warnings.append(f"{ref_of(edit.draft, resource)} has no property {key!r}.")
        Labels(edit.claims).tidy()
        return edit.commit(f"Remove properties of {ref_of(edit.draft, resource)}: {', '.join(keys)}")


@operation("POST", "/annotate")
def annotate(session: Session, annotations: Sequence[Annotation], dry_run: bool = False) -> Outcome:
    """Add tags and owners, and set titles, descriptions and properties, on many resources in one commit.

    If any row cannot be applied, none is.
    """
    with session.edit() as edit:
        resolver, labels, problems = Resolver(edit.draft.base), Labels(edit.claims), []
        types = KeyTypes(edit.draft.base)
        for number, row in enumerate(annotations, 1):
            try:
                resource = resolver.resolve(row.ref)
                joining, replacing = statements_of(labels, types, resource, row)
            except KglakeError as error:
                problems.append(f"{row.place or f'row {number}'}: {error}")
                continue
            edit.claims.add([(resource, p, o, DEFAULT_GRAPH) for p, o in joining])
            for predicate, value in replacing.items():
                set_value(edit, resource, predicate, value)
        if problems:
            raise InvalidInputError("\n  ".join(["Nothing was stored. Mend or remove these rows:", *capped(problems)]))
        return edit.commit(f"Annotate {len(annotations)} resources", dry_run=dry_run)
