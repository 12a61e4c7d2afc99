"""Pushes to Collibra. Jobs replace each list that they send, so lists that stewards share are edited value by value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from kglake.features.collibra.import_api import Command, Commands, roles_of, values
from kglake.features.collibra.model import CollibraConfig, Types
from kglake.features.collibra.names import entity_id, from_notes
from kglake.features.collibra.pull import Fetch
from kglake.features.collibra.rest import BASE, Api, Jobs, Relations
from kglake.features.sync.batches import Batch
from kglake.features.sync.connector import Change, Connector, Failures, Pulled
from kglake.features.sync.items import End, Item
from kglake.features.sync.refusals import failing_alone
from kglake.features.sync.state import State
from kglake.io.http import Client, RemoteError

CONFIG = CollibraConfig
_REFUSALS = (400, 403, 404)


def _entity(item: Item) -> str:
    return entity_id(item.iri, roles_of(item)[-1])


class _Collibra:
    def __init__(self, config: CollibraConfig, client: Client, state: State) -> None:
        self._config, self._client, self._state = config, client, state
        self._api = Api(config, client, state)
        self._jobs = Jobs(self._api, config, state)
        self._noted: set[str] = set()

    @cached_property
    def _types(self) -> Types:
        return self._api.types()

    @cached_property
    def _commands(self) -> Commands:
        return Commands(self._config, self._types)

    def prepare(self, hierarchy: Mapping[str, tuple[str, ...]]) -> None:
        self._jobs.settle()
        wanted, known = {tag: list(above) for tag, above in hierarchy.items()}, self._state.note("cache:containers")
        if wanted != known:
            is_nested = hierarchy or known or self._state.note("hierarchy")
            if failed := self._jobs.run(self._commands.containers(hierarchy if is_nested else None), "ADD_OR_IGNORE"):
                raise RemoteError(
                    f"Collibra did not take the community {self._config.name!r} and its domains: {failed[min(failed)]}"
                )
            self._state.keep_note("cache:containers", wanted)

    def _run(self, commands: Sequence[tuple[str, Command]], relations: Relations) -> dict[str, str]:
        size, failed = self._config.batch, dict[str, str]()
        for start in range(0, len(commands), size):
            iris, job = zip(*commands[start : start + size], strict=True)
            failed |= {iris[at]: why for at, why in self._jobs.run(job, relations).items()}
        return failed

    def _edit(self, method: str, path: str, body: object = None) -> str | None:
        """Why it was refused, if it was. What is already gone counts as deleted."""
        response = self._client.request(method, BASE + path, allow=_REFUSALS, json=body)
        is_done = response.is_success or (method == "DELETE" and response.status_code == 404)
        return None if is_done else f"{response.status_code} {self._client.scrub(response.text)}"

    def _delete(self, assets: Sequence[tuple[str, str]]) -> dict[str, str]:
        """Given as IRIs and roles. Only our mappings lead to them, so nothing else can be deleted."""
        found = self._api.mapped([entity_id(*each) for each in assets])
        ids = {id: iri for iri, role in assets if (id := found[entity_id(iri, role)])}
        if not ids or self._client.request("DELETE", f"{BASE}/assets/bulk", allow=_REFUSALS, json=list(ids)).is_success:
            return {}
        return {iri: why for id, iri in ids.items() if (why := self._edit("DELETE", f"/assets/{id}"))}

    def remove(self, items: Sequence[Item]) -> Failures:
        return self._delete([(item.iri, role) for item in items for role in roles_of(item)])

    def _ids(self, items: Sequence[Item]) -> dict[str, str | None]:
        """Looks them up afresh."""
        found = self._api.mapped([_entity(item) for item in items if not item.theirs])
        ids = {item.iri: self._api.theirs(item.theirs.id) if item.theirs else found[_entity(item)] for item in items}
        self._state.keep_ids(ids)
        return ids

    def _tags_there(self, item: Item, id: str) -> set[str] | None:
        """In our spelling. None if the asset is gone."""
        rows = self._api.get(f"/assets/{id}/tags", missing=(400, 404))
        names, ours = {row["name"] for row in rows or ()}, self._state.our_tags(item.iri).union(item.tags)
        found = {label for label in ours if self._commands.tag(label) in names}
        return None if rows is None else found | names.difference(map(self._commands.tag, found))

    def _retag(self, item: Item, id: str, there: set[str]) -> str | None:
        planned = self._state.plan_tags([(item, there)])[item.iri]
        wanted, had = (
            {self._commands.tag(each) if each in self._state.our_tags(item.iri) else each for each in side}
            for side in (planned, there)
        )
        steps = (("DELETE", had - wanted), ("POST", wanted - had))
        refusals = [
            self._edit(method, f"/assets/{id}/tags", {"tagNames": sorted(names)}) for method, names in steps if names
        ]
        return next(filter(None, refusals), None)

    def _has_new_notes(self, change: Change) -> bool:
        notes, before = self._commands.notes, change.before
        is_same = before and change.is_sure and notes(before, change.unit) == notes(change.item, change.unit)
        is_renamed = before and before.ref != change.item.ref and change.item.parent not in (None, change.unit.iri)
        return bool(self._types["note"].id) and not change.item.theirs and bool(not is_same or is_renamed)

    def _notes_there(self, id: str) -> list[str]:
        rows = self._api.rows("/attributes", assetId=id, typeIds=self._types["note"].id)
        return [str(row.get("value") or "") for row in rows]

    def _notes(self, change: Change, id: str) -> dict[str | None, list[dict[str, str]]]:
        """Ours, after those that others wrote."""
        there, ours = self._notes_there(id), self._commands.notes(change.item, change.unit)
        wanted = [*from_notes(there)[1], *ours]
        self._noted.add(change.item.iri)
        return {} if sorted(there) == sorted(wanted) else {self._commands.attribute("note"): values(wanted)}

    def _update(self, change: Change, id: str | None) -> list[Command]:
        """The commands for an asset that is there, or none if they would change nothing."""
        made, before = self._commands.assets(change.item, change.unit), change.before
        old = self._commands.assets(before, change.unit) if before else []
        notes = self._notes(change, id) if id and self._has_new_notes(change) else {}
        if before and change.is_sure and made == old and before.ref == change.item.ref and not notes:
            return []
        made[-1]["attributes"] = (
            {key: [] for each in old[-1:] for key in each["attributes"]} | made[-1]["attributes"] | notes
        )
        return made

    def _strip_file(self, before: Item) -> None:
        """A file has become a table, and its Table takes over our tags, notes and description."""
        if id := self._api.mapped([_entity(before)])[_entity(before)]:
            bare = replace(before, tags=())
            self._retag(bare, id, self._tags_there(bare, id) or set())
            cleared: dict[str | None, list[dict[str, str]]] = {
                key: [] for key in self._commands.assets(before, before)[0]["attributes"]
            }
            if note := self._commands.attribute("note"):
                cleared[note] = values(from_notes(self._notes_there(id))[1])
            self._jobs.run([self._commands.bare(before.iri, "file") | {"attributes": cleared}], "ADD_OR_IGNORE")

    def _make_room(self, changes: Sequence[Change]) -> dict[str, str]:
        """Delete the File or Table that an item no longer is, and free the names that pass from one to another."""
        known = [(each.item, each.before) for each in changes if each.before and not each.item.theirs]
        taken = {each.item.ref for each in changes}
        parked = [
            (item.iri, self._commands.bare(item.iri, role) | {"name": entity_id(item.iri, role)})
            for item, before in known
            if before.ref != item.ref and before.ref in taken
            for role in roles_of(before)
        ]
        self._run(parked, "ADD_OR_IGNORE")
        for item, before in known:
            if before.kinds == ("file",) and len(item.kinds) > 1:
                self._strip_file(before)
        return self._delete(
            [(item.iri, role) for item, before in known for role in roles_of(before) if role not in roles_of(item)]
        )

    def send(self, changes: Sequence[Change]) -> Failures:
        return failing_alone(changes, self._send)

    def _send(self, changes: Sequence[Change]) -> Failures:
        failed, commands, new = self._make_room(changes), [], []
        is_known = {
            each.item.iri: each.before and each.is_sure and each.before.kinds == each.item.kinds for each in changes
        }
        shared = {
            each.item.iri: each.item
            for each in changes
            if not is_known[each.item.iri]
            or (each.before and each.before.tags != each.item.tags)
            or self._has_new_notes(each)
        }
        ids = {iri: self._state.id_of(iri) if is_known[iri] else None for iri in shared}
        ids |= self._ids([shared[iri] for iri, id in ids.items() if not id])
        for change in changes:
            item, id = change.item, ids.get(change.item.iri)
            if id and (not is_known[item.iri] or (change.before and change.before.tags != item.tags)):
                there = self._tags_there(item, id)
                if there is None and (id := self._ids([item])[item.iri]):  # it was deleted, and perhaps made again
                    there = self._tags_there(item, id)
                if there is None:
                    id = None
                elif why := self._retag(item, id or "", there):
                    failed[item.iri] = why
            if item.theirs:
                self._client.warnings += [] if id else [f"{item.ref} is not in Collibra, so its tags were not sent."]
            elif item.iri in shared and not id:
                new.append(item)
                commands += [(item.iri, each) for each in self._commands.whole(item, change.unit)]
            else:
                commands += [(item.iri, each) for each in self._update(change, id)]
        self._state.plan_tags((item, ()) for item in new)
        self._noted.update(item.iri for item in new)
        return failed | self._run(commands, "REPLACE")

    def _id_of(self, end: End) -> str | None:
        if end.theirs:
            return self._api.theirs(end.theirs.id)
        entity = self._commands.end(end)["externalEntityId"]
        return self._api.mapped([entity])[entity]

    def _unlink(self, change: Change, id: str, ends: Sequence[End]) -> str | None:
        type_id = self._types[self._commands.lineage(change.item)[0]].id
        for source in filter(None, map(self._id_of, ends)):
            for row in self._api.rows("/relations", relationTypeId=type_id, sourceId=source, targetId=id):
                if why := self._edit("DELETE", f"/relations/{row['id']}"):
                    return why
        return None

    def link(self, changes: Sequence[Change]) -> Failures:
        self._api.forget_mappings()
        return failing_alone(changes, self._link)

    def _link(self, changes: Sequence[Change]) -> Failures:
        failed, commands, cut = {}, [], {}
        for each in changes:
            kept, old = {end.iri for end in each.item.derived_from}, self._commands.lineage(each.before or each.item)[1]
            cut[each.item.iri] = [end for end in old if end.iri not in kept]
        noting = {each.item.iri for each in changes if each.item.iri not in self._noted and self._has_new_notes(each)}
        ids = self._ids(
            [each.item for each in changes if each.item.theirs or cut[each.item.iri] or each.item.iri in noting]
        )
        for change in changes:
            item, id = change.item, ids.get(change.item.iri)
            if id and (why := self._unlink(change, id, cut[item.iri])):
                failed[item.iri] = why
            role, ends = self._commands.lineage(item)
            found = [
                replace(end, theirs=replace(end.theirs, id=self._id_of(end) or "")) if end.theirs else end
                for end in ends
            ]
            sources = [self._commands.end(end) for end in found if not end.theirs or end.theirs.id]
            edits: Command = {"relations": {self._commands.relation(role, "SOURCE"): sources}} if sources else {}
            if id and item.iri in noting and (notes := self._notes(change, id)):
                edits["attributes"] = notes
            if edits and (id or not item.theirs):
                command = self._commands.bare(item.iri, roles_of(item)[-1])
                commands.append((item.iri, command | ({"identifier": {"id": id}} if item.theirs else {}) | edits))
        return failed | self._run(commands, "ADD_OR_IGNORE")

    def fetch(self, pulled: Pulled) -> Iterator[Batch]:
        yield Fetch(self._api, self._config, self._state, self._types).batch(pulled())


def connect(config: CollibraConfig, client: Client, state: State) -> Connector:
    return _Collibra(config, client, state)
