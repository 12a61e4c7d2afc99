"""Makes and updates files, tables and fields in Atlas."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from kglake.features.atlas import bodies
from kglake.features.atlas.counterparts import Locator
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.rest import Api, RejectedError, halving
from kglake.features.atlas.tags import Plan, Tagger, marks_of
from kglake.features.sync.connector import Change
from kglake.features.sync.state import State

NOT_THERE = "Atlas does not have this entity, which came from it. A pull brings the catalog up to date."


def _over(entity: Json, stored: Json) -> Json:
    """The body as an update, which clears only the texts and properties that we set. A type never changes."""
    cleared = dict.fromkeys(bodies.names_in(marks_of(stored), "attribute"))
    custom = dict(stored.get("customAttributes") or {})
    with suppress(ValueError, TypeError):
        for key in json.loads(stored["attributes"].get("kglakeProperties") or "{}"):
            custom.pop(key, None)
    return {
        "typeName": stored["typeName"],
        "guid": stored["guid"],
        "attributes": cleared | entity["attributes"],
        "customAttributes": custom | entity["customAttributes"],
    }


class Sending:
    """One batch. `failures` are by IRI."""

    def __init__(self, api: Api, catalog: str, state: State, tagger: Tagger) -> None:
        self._api, self._catalog, self._state, self._tagger = api, catalog, state, tagger
        self._locator = Locator(api, catalog, state)
        self._found: dict[str, Json] = {}
        self._plans: Mapping[str, Plan] = {}
        self._guids: dict[str, str] = {}
        self.failures: dict[str, str] = {}

    def _locate(self, changes: Sequence[Change]) -> list[Change]:
        """The changes, and with them all of a table that was deleted there."""
        self._found = self._locator.remembered([it.item for it in changes])
        given = {it.item.iri: it for it in changes}
        units = {it.unit.iri: it.unit for it in changes if not it.item.theirs and it.item.iri not in self._found}
        self._found |= self._locator.remembered([unit for iri, unit in units.items() if iri not in given])
        for unit in units.values():
            if unit.iri not in self._found:
                for item in unit.walk():
                    given.setdefault(item.iri, Change(item, unit, None, False))
        self._found |= self._locator.claim([it for it in given.values() if not it.item.theirs], self._found)
        return list(given.values())

    def _upsert(self, units: Sequence[list[Change]]) -> None:
        changes = [change for unit in units for change in unit]
        guids = {
            it.item.iri: self._found[it.item.iri]["guid"] if it.item.iri in self._found else f"-{number}"
            for number, it in enumerate(changes, 1)
        }
        entities = []
        for change in changes:
            item = change.item
            entity = bodies.entity(item, guids[item.iri], self._catalog, self._plans[item.iri].ours)
            entity = _over(entity, self._found[item.iri]) if item.iri in self._found else entity
            if item.parent:  # a table never lists its columns, since that list would replace the stored one
                table, parent = (
                    guids.get(it) or self._state.id_of(it) or "-0" for it in (change.unit.iri, item.parent)
                )
                entity["relationshipAttributes"] = bodies.place(table, parent)
            entities.append(entity)
        assigned = self._api.upsert(entities)
        guids = {iri: assigned[guid] for iri, guid in guids.items()}
        self._state.keep_ids(guids)
        self._guids |= guids

    def run(self, given: Sequence[Change]) -> None:
        changes, units = self._locate(given), defaultdict(list)
        lost = [it.item for it in changes if it.item.theirs and it.item.iri not in self._found]
        self.failures |= {item.iri: NOT_THERE for item in lost if item.tags or any(bodies.edges(item).values())}
        changes = [it for it in changes if not it.item.theirs or it.item.iri in self._found]
        self._guids = {it.item.iri: self._found[it.item.iri]["guid"] for it in changes if it.item.theirs}
        self._state.keep_ids(self._guids)
        self._plans = self._tagger.plan([it.item for it in changes], self._found)
        for change in changes:
            try:
                if off := self._plans[change.item.iri].off:
                    self._tagger.take_off(self._found[change.item.iri], off)
            except RejectedError as error:
                self.failures[change.item.iri] = str(error)
            else:
                if not change.item.theirs:
                    units[change.unit.iri].append(change)
        for unit, refusal in halving(list(units.values()), self._upsert):
            self.failures |= {it.item.iri: str(refusal) for it in unit}
        # A new entity has its classifications and labels from its body.
        marks = {
            guid: {mark for mark in self._plans[iri].on if iri in self._found or mark.startswith("term:")}
            for iri, guid in self._guids.items()
        }
        refused = self._tagger.put_on(marks)
        self.failures |= {iri: refused[guid] for iri, guid in self._guids.items() if guid in refused}
