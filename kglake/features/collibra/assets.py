"""Turns Collibra's assets, from a file or from a server, into what the catalog records."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from kglake.features.collibra.import_api import exported_key
from kglake.features.collibra.model import STOCK, CollibraConfig, Role, Types, stock_id
from kglake.features.collibra.names import from_notes, from_rich, key_of, short_name
from kglake.features.sync.batches import Flow, Incoming, native_text
from kglake.model.json_events import texts_in
from kglake.model.properties import PropertyValue

Kind = Literal["table", "file", "field", "object"]
_KINDS: dict[Role, Kind] = {"table": "table", "file": "file", "column": "field"}
_ALSO: dict[str, Kind] = {"database view": "table"}
_OTHERS = {
    "description": "text",
    stock_id(3114): "text",
    "definition": "text",
    "url": "location",
    stock_id(258): "location",
}
_READ: tuple[Role, ...] = ("description", "location", "data_type", "position", "note")


@dataclass
class Asset:
    """What is None was not mentioned. `attributes` go by the name or id of their type.

    `sources` are the ids of the assets with lineage into it, without those of lineage between our own assets.
    """

    id: str
    name: str | None = None
    domain: str = ""
    community: str = ""
    display: str | None = None
    type: str | None = None
    type_id: str | None = None
    link: str | None = None
    tags: list[str] | None = None
    attributes: dict[str, list[str]] = field(default_factory=dict)
    table: str | None = None
    file: str | None = None
    schema: str | None = None
    terms: list[str] = field(default_factory=list)
    aliases: set[str] = field(default_factory=set)
    earlier: Incoming | None = None
    domain_type: str | None = None
    sources: list[str] | None = None

    @property
    def named(self) -> str:
        return key_of("named", self.community, self.domain, self.name or self.id)

    @property
    def short(self) -> str:
        return self.display if self.display and self.display != self.name else short_name(self.name or self.id)


def relate(assets: Mapping[str, Asset], role: Role, head: str, tail: str) -> None:
    """Note a relation of containment or meaning, if both of its ends were read."""
    source, target = assets.get(head), assets.get(tail)
    if source and role == "column_in_table":
        source.table = tail
    elif source and target and role == "table_in_file":
        target.file = head
    elif source and target and role == "table_in_schema":
        target.schema = source.short
    elif source and target and role == "represents":
        target.terms.append(source.short)


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def hierarchy_in(descriptions: Iterable[str]) -> dict[str, tuple[str, ...]]:
    found = (from_notes([each])[0].get("broader tags") for each in descriptions)
    return {tag: tuple(texts_in(above)) for each in found if isinstance(each, dict) for tag, above in each.items()}


class Translation:
    """With `is_whole`, an asset has nothing but what it was given. Our pushes made those that are `ours`."""

    def __init__(
        self,
        assets: Mapping[str, Asset],
        config: CollibraConfig,
        types: Types,
        *,
        is_whole: bool,
        ours: Iterable[str] = (),
    ) -> None:
        self._assets, self._is_whole, self._ours = assets, is_whole, set(ours)
        self._kinds, self._roles = dict(_ALSO), dict(_OTHERS)
        for known in (STOCK, types):
            self._kinds |= {
                key.lower(): kind for role, kind in _KINDS.items() for key in (known[role].name, known[role].id) if key
            }
            self._roles |= {key.lower(): role for role in _READ for key in (known[role].name, known[role].id) if key}
        self._keys = {name.lower(): key for key, name in config.attributes.items()}
        self._read = {id: self._attributes(asset) for id, asset in assets.items()}
        self._notes = {id: from_notes(read.get("note", ())) for id, (read, _) in self._read.items()}
        self._paths = {id: self._path(id) for id in assets}
        self._by_ref = {exported_key(path): id for id, path in self._paths.items() if path}
        self._locations = Counter((self._kind(asset), self._location(id)) for id, asset in assets.items())
        self._held = Counter(asset.file for asset in assets.values())

    def _attributes(self, asset: Asset) -> tuple[dict[str, list[str]], dict[str, PropertyValue]]:
        read: dict[str, list[str]] = {}
        properties: dict[str, PropertyValue] = {}
        for name, texts in asset.attributes.items():
            if name.lower() in self._roles and name.lower() not in self._keys:
                read.setdefault(self._roles[name.lower()], []).extend(texts)
            else:
                properties[self._keys.get(name.lower(), name)] = ", ".join(map(from_rich, texts))
        return read, properties

    def _kind(self, asset: Asset) -> Kind:
        found = (self._kinds.get(key.lower()) for key in (asset.type_id, asset.type) if key)
        is_typed = asset.type or asset.type_id
        return next(filter(None, found), asset.earlier.kind if asset.earlier and not is_typed else "object")

    def _path(self, id: str) -> str | None:
        """Its REF, if a kglake exported it."""
        asset = self._assets[id]
        if asset.table in self._assets and (table := _text(self._notes[asset.table or ""][0].get("path"))):
            is_exported = (asset.name or "").startswith(f"{table}>") and (asset.name or "").endswith("(column)")
            return f"{table}#{(asset.name or '')[len(table) + 1 : -len('(column)')]}" if is_exported else None
        return _text(self._notes[id][0].get("path"))

    def _location(self, id: str) -> str | None:
        found = (text.strip() for text in self._read[id][0].get("location", ()))
        return next((text for text in found if re.match(r"(?!https?:)[a-z][a-z0-9+.-]*:/", text, re.IGNORECASE)), None)

    def _urls(self, asset: Asset, kind: Kind) -> tuple[str, ...]:
        """A location that several assets share does not say which of them is the table there."""
        location = self._location(asset.id)
        location = location if self._locations[kind, location] == 1 else None
        if asset.file and self._held[asset.file] == 1:
            location = location or self._location(asset.file)
        known = asset.earlier.urls[:-1] if asset.earlier else ()
        named = "collibra://" + "/".join(
            part.replace("%", "%25").replace("/", "%2F").replace("#", "%23") or "-"
            for part in (asset.community, asset.domain, asset.name or asset.id)
        )
        return (*([location] if location and kind in ("table", "file") else known), named)

    def _native(self, asset: Asset) -> dict[str, str]:
        """Its attributes as Collibra gave them, by role or property, each with its type.

        Also its domain's type, and the lists that an export must give back whole if it adds to them.
        """
        found = dict(asset.earlier.native or {}) if asset.earlier else {}
        for name, texts in asset.attributes.items():
            key, role = self._keys.get(name.lower()), self._roles.get(name.lower())
            texts = from_notes(texts)[1] if role == "note" else texts
            found[f"attribute:{name}"] = native_text([None if key else role, key or name, texts])
        lists = {"tags": asset.tags, "sources": asset.sources}
        found |= {name: native_text(sorted(each)) for name, each in lists.items() if each is not None}
        return found | ({"domain type": native_text(asset.domain_type)} if asset.domain_type else {})

    def _incoming(self, asset: Asset) -> Incoming:
        kind, path, is_ours = self._kind(asset), self._paths[asset.id], asset.id in self._ours
        (read, properties), (facts, notes) = self._read[asset.id], self._notes[asset.id]
        facts, is_whole = {} if is_ours else facts, self._is_whole or bool(path)
        given = facts.get("properties")
        noted = (
            {key: it for key, it in given.items() if isinstance(it, str | int | float)}
            if isinstance(given, dict)
            else {}
        )
        extra = {
            "Note": "\n".join(map(from_rich, notes)),
            "Schema": asset.schema,
            "URL": next((it for it in read.get("location", ()) if it.startswith("http")), None),
        }
        earlier = asset.earlier.properties if asset.earlier and not is_whole else None
        properties = {**(earlier or {}), **{key: it for key, it in extra.items() if it}, **noted, **properties}
        cleared = {key for key, it in properties.items() if it == "" and key not in noted}
        texts = [*read.get("text", ()), *([] if is_ours else read.get("description", ()))]
        is_described = is_whole or "text" in read or "description" in read
        tags = asset.tags if asset.tags is not None or is_whole else asset.earlier and asset.earlier.tags
        inherited, declared = texts_in(facts.get("inherited tags")), next(iter(read.get("data_type", ())), None)
        parent = self._by_ref.get(exported_key(_text(self._notes[asset.id][0].get("parent")) or ""), asset.table)
        # A kglake gives its own type alone, or in a note beside the native one.
        data_type = _text(facts.get("data type")) or (declared if path else None)
        return Incoming(
            id=asset.id,
            type=asset.type or asset.type_id or (asset.earlier.type if asset.earlier else "Asset"),
            kind=kind,
            name=facts["name"] if isinstance(facts.get("name"), str) else asset.short,
            urls=self._urls(asset, kind),
            aliases=tuple(sorted({*asset.aliases, asset.named, *([exported_key(path)] if path else [])} - {asset.id})),
            parent=parent,
            path=path,
            link=asset.link,
            title=_text(facts.get("title")) or ("" if is_whole else None),
            description=from_rich(next(iter(texts), "")) if is_described else None,
            tags=tuple(sorted({*(tags or ()), *asset.terms}.difference(inherited))),
            inherited=tuple(sorted(set(inherited).intersection(tags or ()))),
            stopped=tuple(texts_in(facts.get("stopped tags"))),
            owners=tuple(texts_in(facts.get("owners"))),
            properties={key: it for key, it in properties.items() if key not in cleared},
            position=_number(read.get("position", ())),
            data_type=data_type,
            native_type=None if declared == data_type and "data type" not in facts else declared,
            native=self._native(asset),
        )

    def objects(self) -> tuple[Incoming, ...]:
        """The File asset that a kglake makes for a table is that table, and counts only if someone has described it."""
        found = {id: self._incoming(asset) for id, asset in self._assets.items()}
        tables = {
            (self._assets[id].community, it.path): id for id, it in found.items() if it.kind == "table" and it.path
        }
        for id, file in list(found.items()):
            asset = self._assets[id]
            if file.kind == "file" and (table := tables.get((asset.community, asset.name or ""))):
                found[table] = replace(found[table], is_file=True)
                if file.tags or file.description or file.properties:
                    found[id] = replace(file, path=asset.name)
                else:
                    del found[id]
        return tuple(found.values())

    def noted_flows(self) -> list[Flow]:
        """The lineage that a kglake could not spell as relations."""

        def ids(refs: Any) -> tuple[str, ...]:
            return tuple(self._by_ref.get(key, key) for key in map(exported_key, texts_in(refs)))

        return [
            Flow(f"{id}/noted", "lineage", ids(facts.get("derived from")), (id,), ids(facts.get("influenced by")))
            for id, (facts, _) in self._notes.items()
            if (self._paths[id] or facts.keys() & {"derived from", "influenced by"}) and id not in self._ours
        ]


def _number(texts: Iterable[str]) -> int | None:
    """A numeric attribute comes as a float."""
    try:
        number = float(next(iter(texts), ""))
    except ValueError:
        return None
    return int(number) if math.isfinite(number) and 0 < number < 1e9 else None
