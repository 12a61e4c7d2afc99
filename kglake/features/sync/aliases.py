"""Finds the stored records of objects that a system names now by their key and now by their name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from kglake.features.sync.batches import Batch, Incoming, Sent
from kglake.features.sync.records import id_literal, records_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL


def with_stored_ids(
    view: View, system: str, batch: Batch, sent: Mapping[str, Sent] | None
) -> tuple[Batch, Mapping[str, Sent] | None]:
    """The same, in the ids of the records. A record keeps the id that it first had, whatever it is called later."""

    @cache
    def candidates(name: str) -> list[Incoming]:
        holders = sorted(view.subjects(KGL.remoteId, id_literal(system, name)))
        return [record.said for each in holders for record in records_of(view, each, system).values()]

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
    return settled, sent and {one(id): each for id, each in sent.items()}
