"""Spells, for an export, what the catalog adds to the assets that Collibra has already."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from kglake.features.collibra.import_api import Command, Commands, identifier_of, values
from kglake.features.collibra.model import CollibraConfig
from kglake.features.sync.batches import Incoming
from kglake.features.sync.items import Item
from kglake.model.json_events import texts_in


class Additions:
    """An import replaces each list that a command names, so a list goes with all that it held, or not at all."""

    def __init__(self, config: CollibraConfig, commands: Commands) -> None:
        self._config, self._commands = config, commands
        self._counts: Counter[str] = Counter()

    def _tags(self, ours: Collection[str], held: Collection[str] | None) -> Command:
        if held is None or not all(map(self._config.send.has_tag, held)):
            self._counts["spared"] += 1
            return {}
        return {"tags": sorted(set(map(self._commands.tag, ours)).union(map(self._commands.tag, held)))}

    def _relations(self, item: Item, held: Collection[str]) -> Command:
        role, ends = self._commands.lineage(item)
        sources = list(map(self._commands.end, ends))
        sources += [{"id": id} for id in held if {"id": id} not in sources]
        return {self._commands.relation(role, "SOURCE") or "": sources} if ends else {}

    def to_theirs(self, item: Item) -> list[Command]:
        assert item.theirs and item.original
        own, said, edits = item.own or item, item.original, dict[str, Any]()
        tags, sources = _held(said, "tags"), _held(said, "sources")
        present = {tag.casefold() for tag in ((said.tags or ()) if tags is None else tags)}
        if new := [tag for tag in own.tags if tag.casefold() not in present]:
            edits |= self._tags(new, tags)
        if relations := self._relations(own, sources or ()):
            self._counts["spared"] += sources is None
            edits |= {} if sources is None else {"relations": relations}
        self._counts.update(theirs=1, rewritten=bool(edits))
        return [{"resourceType": "Asset", "identifier": identifier_of(item.theirs.id)} | edits] if edits else []

    def to_ours(self, item: Item, unit: Item) -> list[Command]:
        said, own, note = item.original, item.own or item, self._commands.attribute("note")
        *_, main = made = self._commands.whole(own, unit)
        if relations := self._relations(item, (said and _held(said, "sources")) or ()):
            main["relations"] = main.get("relations", {}) | relations
        if said:
            self._counts["rewritten"] += 1
            if main.pop("tags", None):
                held = _held(said, "tags")
                main |= self._tags(own.tags, held and [tag for tag in held if tag in (said.tags or ())])
            attributes = (json.loads(it) for name, it in (said.native or {}).items() if name.startswith("attribute:"))
            notes = [text for role, _, texts in attributes if role == "note" for text in texts]
            if ours := main["attributes"].pop(note, None):
                is_whole = said.native is not None and (not notes or self._config.send.has_property("Note"))
                self._counts["spared"] += not is_whole
                main["attributes"] |= {note: values(notes) + ours} if is_whole else {}
        return made

    def warnings(self) -> Iterator[str]:
        if rewritten := self._counts["rewritten"]:
            yield (
                f"An import gives assets that Collibra has already ({rewritten:,}) the tags, notes and lineage that "
                "they had when last fetched, and ours. To keep later changes too, use `kglake push collibra`."
            )
        if self._counts["spared"]:
            yield (
                "An import does not update some assets in full, since it would erase what they have in Collibra: that "
                "is not known, or is not selected under `send`. Use `kglake push collibra` for those."
            )
        if theirs := self._counts["theirs"]:
            yield (
                f"The assets that came from Collibra ({theirs:,}) are not copied. To fill another Collibra or kglake, "
                "export with --copies."
            )


def _held(said: Incoming, name: str) -> list[str] | None:
    """A list as Collibra last gave it, or None if that is not known."""
    text = (said.native or {}).get(name)
    return None if text is None else texts_in(json.loads(text))
