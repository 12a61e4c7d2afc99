"""The last imported version of each remote object: how it is kept on its resource, and found again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from datetime import datetime
from functools import cache, partial

from pydantic import TypeAdapter, ValidationError

from kglake.errors import InvalidInputError
from kglake.features.sync.batches import Batch, Incoming, Sent
from kglake.model.labels import LONGEST_TEXT, Labels
from kglake.model.properties import property_literal
from kglake.store.terms import Pair, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL


@dataclass(frozen=True)
class Record:
    """`echo` is the part of it that started here. A record that was `pulled` goes when a whole pull lacks it."""

    system: str
    fetched: datetime
    said: Incoming
    pulled: bool = False
    echo: Sent | None = None


_RECORD = TypeAdapter(Record)


def id_literal(system: str, id: str) -> Term:
    return literal(f"{system}:{id}")


def records_of(view: View, resource: Term, system: str) -> dict[str, Record]:
    found = {}
    for value in view.objects(resource, KGL.remoteRecord):
        with suppress(ValidationError):
            if (record := _RECORD.validate_json(text_of(value))).system == system:
                found[record.said.id] = record
    return found


def pulled_records(view: View, system: str) -> list[Incoming]:
    """What the system last said of each object that came by a pull."""
    holders = set(view.subjects(KGL.remoteId, None))
    return [record.said for each in holders for record in records_of(view, each, system).values() if record.pulled]


def said_under(view: View, system: str, name: str) -> list[Incoming]:
    """What the system said of the resources that it has known by this id, key or alias."""
    holders = sorted(view.subjects(KGL.remoteId, id_literal(system, name)))
    return [record.said for each in holders for record in records_of(view, each, system).values()]


def merged(old: Incoming | None, new: Incoming) -> Incoming:
    if old is None:
        return new
    kept = {each.name: getattr(old, each.name) for each in fields(new) if getattr(new, each.name) is None}
    if new.merges:
        kept["properties"] = {**(old.properties or {}), **(new.properties or {})}
        kept["native"] = {**(old.native or {}), **(new.native or {})}
        kept["urls"] = tuple(dict.fromkeys(new.urls + old.urls)) if old.kind != "field" else ()
    if new.kind == "object" and (new.merges or old.kind == "field"):
        kept |= {"kind": old.kind, "type": new.type or old.type}
    if new.tags is not None and new.labels is None and old.labels:
        kept["tags"] = tuple(sorted({*new.tags, *old.labels}))
    kept.setdefault("urls", new.urls or old.urls)
    return replace(new, **kept)


def statements(record: Record, labels: Labels, warn: Callable[[str], None]) -> list[Pair]:
    """The record itself, and what it says that did not start here. A value that cannot be stored costs only itself."""
    said, echo = record.said, record.echo or Sent("", False)
    text = _RECORD.dump_json(record, exclude_defaults=True).decode()
    pairs = [
        (KGL.remoteId, id_literal(record.system, id))
        for id in {said.id, said.key, said.alias, *(said.aliases or ())}
        if id
    ]
    pairs.append((KGL.remoteRecord, literal(text)))

    def each_of(names: Iterable[str] | None, echoed: tuple[str, ...], make: Callable[[str], Pair]) -> None:
        for name in names or ():
            try:
                pairs.extend([] if name in echoed else [make(name)])
            except InvalidInputError as error:
                warn(f"Left out {name[:60]!r} of {(said.name or said.id)[:200]}. {error}")

    values = said.properties or {}
    each_of(said.tags, echo.tags, lambda tag: (KGL.tag, labels.tag(tag)))
    each_of(() if echo.is_ours else said.stopped, (), lambda tag: (KGL.stops, labels.tag(tag)))
    each_of(said.owners, echo.owners, lambda name: (KGL.owner, labels.owner(name)))
    each_of(values, echo.keys, lambda key: (labels.key(key), property_literal(key, values[key])))
    texts = {DCT.title: said.title, DCT.description: said.description}
    return pairs + [(p, literal(text[:LONGEST_TEXT])) for p, text in texts.items() if text and text not in echo.texts]


def with_stored_ids(
    view: View, system: str, batch: Batch, sent: Mapping[str, Sent] | None
) -> tuple[Batch, Mapping[str, Sent] | None]:
    """The same, in the ids of the records. A record keeps the id that it first had, whatever it is called later."""

    candidates = cache(partial(said_under, view, system))

    def stored(name: str) -> Incoming | None:
        return next((it for it in candidates(name) if name in (it.key, it.alias or it.key or it.id)), None)

    def vacant(name: str) -> str:
        while candidates(name):
            name += "+"
        return name

    ids = {each.id: found.id for each in batch.objects if (found := stored(each.id))}
    taken = set(ids.values())
    for each in batch.objects:
        if each.id not in ids:
            found = stored(each.alias) if each.alias else None
            # Another key under the same name is another object, as when a table is dropped and made again.
            is_same = found and found.id not in taken and not (found.key and each.key)
            ids[each.id] = found.id if found and is_same else vacant(each.id)
            taken.add(ids[each.id])

    def one(name: str) -> str:
        return ids.get(name) or (said.id if (said := stored(name)) else vacant(name))

    def many(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(one, names))

    objects = tuple(
        replace(it, id=ids[it.id], parent=it.parent and one(it.parent), members=it.members and many(it.members))
        for it in batch.objects
    )
    flows = tuple(
        replace(it, inputs=many(it.inputs), outputs=many(it.outputs), indirect=many(it.indirect)) for it in batch.flows
    )
    settled = replace(batch, objects=objects, flows=flows, deleted=many(batch.deleted))
    settled = replace(settled, unread=(*batch.unread, *many(batch.unread)))  # a flow keeps the id that it came with
    return settled, sent and {one(id): each for id, each in sent.items()}
