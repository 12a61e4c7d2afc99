"""Gathers entities from bodies, hook messages and notifications, each later message laid over the earlier."""

from __future__ import annotations

import base64
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from kglake.errors import InvalidInputError
from kglake.features.atlas.entities import Entity, Link, entities_in, is_placeholder
from kglake.features.atlas.known_types import KnownTypes
from kglake.features.atlas.own_types import KINDS
from kglake.model.json_events import parse, unpacked
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document

_DEEPEST = 8
COLUMN_LISTS = ("columns", "partitionKeys")
NEEDED_LINKS = ("table", "inputs", "outputs")
OF_RELATIONSHIPS = "about relationships. Only a pull with Atlas's url can follow those up"
_V1 = ("ENTITY_CREATE", "ENTITY_FULL_UPDATE", "ENTITY_PARTIAL_UPDATE", "ENTITY_DELETE", "ENTITY_NOTIFICATION_V1")


def is_envelope(value: Any) -> bool:
    """Or a record of Kafka's around one, as console tools and connectors print it."""
    return isinstance(value, dict) and ("message" in value or bool({"value", "payload"} & value.keys()))


@dataclass
class Envelopes:
    """Takes notifications out of their envelopes (AtlasNotificationMessageDeserializer).

    It holds the parts of split messages until each is whole. They can come in any order, and twice.
    """

    settings: Settings
    parts: dict[str, dict[int, str]] = field(default_factory=dict)
    _expanded: int = 0

    def open(self, value: Any, where: str) -> Any:
        """The message, or None if more parts are to come."""
        for _ in range(_DEEPEST):
            if not is_envelope(value):
                return value
            if "message" not in value:
                value = value.get("value", value.get("payload"))
                value = parse(value, where) if isinstance(value, str) else value
            elif not isinstance(value["message"], str):
                value = value["message"]
            elif (text := self._joined(value, where)) is None:
                return None
            else:
                value = self._decoded(text, where)
        raise InvalidInputError(f"{where} is an envelope inside {_DEEPEST} others, which Atlas never sends.")

    def _joined(self, envelope: dict[str, Any], where: str) -> str | None:
        # A message that is not split says index 1 of 1, but the parts of one that is count from 0.
        count, index, name = envelope.get("msgSplitCount") or 1, envelope.get("msgSplitIdx"), envelope.get("msgId")
        if count == 1:
            return str(envelope["message"])
        if not (isinstance(count, int) and isinstance(index, int) and 0 <= index < count and isinstance(name, str)):
            raise InvalidInputError(f"{where} is part of a split message, and its msgId or msgSplitIdx is wrong.")
        parts = self.parts.setdefault(name, {})
        parts[index] = envelope["message"]
        if len(parts) < count:
            return None
        return "".join(part for _, part in sorted(self.parts.pop(name).items()))

    def _decoded(self, text: str, where: str) -> Any:
        try:
            content = base64.b64decode(text)
        except ValueError:
            raise InvalidInputError(f"{where} has a message that is neither an object nor base64.") from None
        room = self.settings.load_mb * MEGABYTE - self._expanded
        content = unpacked(Document(where, content), self.settings, room).content
        self._expanded += len(content)
        return parse(content, where)


def alias_of(link: Link) -> str | None:
    """A qualified name is unique within its type."""
    return f"{link.type}:{link.qualified_name}" if link.qualified_name else None


class Gathering:
    """`entities` are by the id that each has in a batch. `announced` are the guids, with types, of notifications."""

    def __init__(self) -> None:
        self.types, self.entities = KnownTypes(), dict[str, Entity]()
        self.announced: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self._by_guid: dict[str, str] = {}
        self._by_alias: dict[str, str] = {}
        self._scopes = count()

    def find(self, link: Link) -> str | None:
        if link.guid and self._by_guid.get(link.guid) in self.entities:
            return self._by_guid[link.guid]
        id = self._by_alias.get(alias_of(link) or "")
        # Two real guids are two entities, even under one name.
        return id if id and (is_placeholder(link.guid) or is_placeholder(self.entities[id].guid)) else None

    def add(self, entity: Entity, target: Link | None = None) -> str:
        """Gives its id. `target` is what it was called before this message."""
        link = target or entity.link
        if id := self.find(link):
            known = self.entities[id]
            self._drop_columns(known, entity)
            self._unname(id)
            known.take(entity)
        else:
            id = (alias_of(link) if is_placeholder(link.guid) else None) or link.guid or f"-{len(self.entities)}"
            id = id if id not in self.entities else f"{id};{len(self.entities)}"
            known = self.entities[id] = entity
        if entity.guid:
            self._by_guid[entity.guid] = id
        if not known.deleted and (alias := alias_of(known.link)):
            self._by_alias[alias] = id
        return id

    def discard(self, guid: str) -> None:
        """Forget what was said of an entity, unless that it is deleted."""
        if (id := self._by_guid.get(guid)) and not self.entities[id].deleted:
            self._unname(id)
            del self._by_guid[guid], self.entities[id]

    def warnings(self) -> list[str]:
        return [f"Left out messages ({number:,}) {why}." for why, number in self.skipped.items()]

    def _unname(self, id: str) -> None:
        if self._by_alias.get(alias := alias_of(self.entities[id].link) or "") == id:
            del self._by_alias[alias]

    def _drop_columns(self, known: Entity, later: Entity) -> None:
        """A list that is sent replaces the stored one, and the columns of a table go with it."""
        for name in COLUMN_LISTS:
            if known.links.get(name) and "table" in known.type.lower() and (later.deleted or name in later.links):
                kept = set() if later.deleted else set(map(self.find, later.links[name]))
                for id in filter(None, set(map(self.find, known.links[name])) - kept):
                    self._unname(id)
                    self.entities[id].deleted = True

    def _body(self, body: Any, where: str, *, stored: bool) -> None:
        # What a table refers to comes first, so that its list of columns can be compared with the earlier one.
        entities = list(entities_in(body, where, str(next(self._scopes)), stored=stored))
        for id in [self.add(entity) for entity in reversed(entities)]:
            links = self.entities[id].links
            links |= {name: list(map(self._pinned, links[name])) for name in NEEDED_LINKS if name in links}

    def shell(self, link: Link) -> str | None:
        """The id of the entity. Like Atlas for a hook, this makes a shell of one that is named and not given."""
        if (id := self.find(link)) or not (link.qualified_name and link.type):
            return id
        return self.add(Entity(link.type, link.guid, {"qualifiedName": link.qualified_name}))

    def _pinned(self, link: Link) -> Link:
        """A name means the entity that has it now, which a later message may rename or delete."""
        if not is_placeholder(link.guid) or not (id := self.shell(link)):
            return link
        self._by_guid[guid := f"-{id}"] = id
        return replace(link, guid=guid)

    def read(self, value: Any, where: str) -> bool:
        """Says whether it is anything of Atlas's."""
        if not isinstance(value, dict):
            return False
        kind = value.get("type")
        if kind in ("ENTITY_CREATE_V2", "ENTITY_FULL_UPDATE_V2"):
            self._body(value.get("entities"), where, stored=False)
        elif kind == "ENTITY_PARTIAL_UPDATE_V2":
            self._partial(value, where)
        elif kind == "ENTITY_DELETE_V2":
            for entity in entities_in({"entities": value.get("entities")}, where, stored=False):
                entity.deleted = True
                self.add(entity)
        elif kind == "ENTITY_NOTIFICATION_V2":
            self._notification(value, where)
        elif kind in _V1 or kind in ("TYPE_CREATE", "TYPE_UPDATE"):
            self.skipped["in the layout of Atlas 0.x. Have the sender use version 2"] += 1
        elif value.keys() & {"entity", "entities", "referredEntities"}:
            self._body(value, where, stored="queryType" not in value)
        elif "typeName" in value and "attributes" in value:
            self._body({"entity": value}, where, stored="relationshipAttributes" in value)
        elif value.keys() & set(KINDS):
            self.types.add(value)
        else:
            return False
        return True

    def _partial(self, message: dict[str, Any], where: str) -> None:
        scope = str(next(self._scopes))
        [target] = entities_in({"entities": [message.get("entityId")]}, where, scope, stored=False)
        changed = list(entities_in(message.get("entity"), where, scope, stored=False))
        for entity in changed[1:]:
            self.add(entity)
        for entity in changed[:1]:
            link = target.link
            target.take(entity)
            self.add(target, link)

    def _notification(self, message: dict[str, Any], where: str) -> None:
        operation = str(message.get("operationType"))
        if isinstance(relationship := message.get("relationship"), dict):
            ends = {"entities": [relationship.get("end1"), relationship.get("end2")]}
            self.announced |= {end.guid: end.type for end in entities_in(ends, where, stored=False) if end.guid}
            self.skipped[OF_RELATIONSHIPS] += 1
            return
        [entity] = entities_in({"entities": [message.get("entity")]}, where, stored=False)
        entity.deleted |= operation in ("ENTITY_DELETE", "ENTITY_PURGE")
        if operation.startswith("CLASSIFICATION") and entity.classifications is None:
            entity.classifications, entity.inherited = [], []  # a header lists all that are left
        self.add(entity)
        if entity.guid and not entity.deleted:
            self.announced[entity.guid] = entity.type
