"""Writes the catalog as a ZIP for Atlas's import, one table at a time."""

from __future__ import annotations

import json
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import IO, Any, BinaryIO, cast

from kglake.features.atlas import bodies, own_types, tag_names
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.imports import INFO, ORDER, TYPES
from kglake.features.atlas.own_types import Json
from kglake.features.sync.batches import native_text
from kglake.features.sync.config import Config, ConfigSource, Selection, validated
from kglake.features.sync.items import End, Item, Theirs
from kglake.features.sync.reader import ExportReport, Reading
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Session, operation
from kglake.kernel.user_files import PathLike, write_chunks
from kglake.store.sparql.pool import Download


class _Sink(bytearray):
    """Takes what `zipfile` writes, until it is passed on."""

    def write(self, data: bytes) -> int:
        self.extend(data)
        return len(data)

    def flush(self) -> None:
        pass

    def drained(self) -> bytes:
        data = bytes(self)
        self.clear()
        return data


class _Entries:
    """Atlas imports entries in their listed order, so each is listed after all that it refers to."""

    def __init__(self, config: AtlasConfig) -> None:
        self._config, self._catalog = config, config.name
        self._space = uuid.uuid5(uuid.NAMESPACE_URL, f"urn:kglake:atlas:{config.name}")
        self._terms: set[str] = set()
        self.tags: set[str] = set()
        self.data, self._lineage = list[str](), list[str]()
        self.types: set[str] = set()
        self.shells = 0
        self._holders: dict[str, list[str]] = {}  # of each entity that came from Atlas

    def _guid(self, key: str) -> str:
        """Atlas keeps it, so a later export updates the same entity, even after a rename."""
        return str(uuid.uuid5(self._space, key))

    def _guid_of(self, theirs: Theirs) -> str:
        return bodies.reference_to(theirs).get("guid") or self._guid(theirs.id)

    def _reference(self, end: End) -> Json:
        return bodies.reference_to(end.theirs) if end.theirs else {"guid": self._guid(end.iri), "typeName": "DataSet"}

    def _of_glossary(self, kind: str, name: str, qualified: str, related: Json) -> Json:
        attributes = {"qualifiedName": qualified, "name": name, "shortDescription": own_types.OF_TAGS}
        entity = {"typeName": kind, "guid": self._guid(qualified), "attributes": attributes, "status": "ACTIVE"}
        self.data.append(self._guid(qualified))
        return {"entity": entity | {"relationshipAttributes": related}}

    def _new_terms(self, unit: Item) -> Iterator[Json]:
        glossary = tag_names.term_name(self._catalog)
        marks = set[str]().union(*(bodies.copies_of_tags(item, self._config) for item in unit.walk() if item.tags))
        for name in bodies.names_in(marks, "term"):
            if not self._terms:
                yield self._of_glossary(own_types.GLOSSARY, glossary, glossary, {})
            if name not in self._terms:
                self._terms.add(name)
                anchor = {"anchor": {"guid": self._guid(glossary), "typeName": own_types.GLOSSARY}}
                yield self._of_glossary(own_types.TERM, name, f"{name}@{glossary}", anchor)

    def _entity(self, item: Item, table: str) -> Json:
        self.tags.update(item.tags)
        marks = {f"classification:{tag_names.classification_name(tag)}" for tag in item.tags}
        marks |= bodies.copies_of_tags(item, self._config)
        entity = bodies.entity(item, self._guid(item.iri), self._catalog, marks)
        terms = (f"{name}@{tag_names.term_name(self._catalog)}" for name in bodies.names_in(marks, "term"))
        # An empty list would take off the terms that stewards have assigned since an earlier import.
        meanings = [{"guid": self._guid(term), "typeName": own_types.TERM} for term in terms]
        related = {"meanings": meanings} if meanings else {}
        links = bodies.place(table, self._guid(item.parent)) if item.parent else {}
        return entity | {"status": "ACTIVE", "relationshipAttributes": related | links}

    def _original(self, entity: Json) -> Json:
        related = entity["relationshipAttributes"]
        ends = [*related.get("inputs", ()), *related.get("outputs", ())]
        self._holders[entity["guid"]] = [
            it.get("guid") or self._guid(f"{it['typeName']}:{it['uniqueAttributes']['qualifiedName']}")
            for it in [*ends, *(each for each in related.values() if isinstance(each, dict))]
        ]
        self.types.add(entity["typeName"])
        return {"entity": entity}

    def _originals(self, unit: Item) -> Iterator[Json]:
        """Each column is an entry, since a table's list of them would delete those that Atlas has gained since."""
        known = {item.iri: bodies.reference_to(item.theirs) for item in unit.walk() if item.theirs}
        for item in unit.walk():
            if item.theirs and item.original:
                self.tags.update(item.tags)
                self.shells += not item.original.iri and {*(item.original.native or ())} <= {"qualifiedName"}
                links = {"table": known[unit.iri]} if item.parent else {}
                links |= {"parent": known[item.parent]} if item.parent and item.parent != unit.iri else {}
                guid = self._guid_of(item.theirs)
                yield self._original(bodies.original_entity(item, item.original, guid, links, self._config))

    def _own(self, unit: Item) -> Iterator[Json]:
        yield from self._new_terms(unit)
        guid = self._guid(unit.iri)
        table, *fields = (self._entity(item, guid) for item in unit.walk())
        table["relationshipAttributes"]["columns"] = [{"guid": it["guid"], "typeName": it["typeName"]} for it in fields]
        self.data.append(guid)
        yield {"entity": table, "referredEntities": {each["guid"]: each for each in fields}}

    def _processes(self, item: Item) -> Iterator[Json]:
        """Those that came from Atlas, and ours for the edges that they lack."""
        output = self._guid_of(item.theirs) if item.theirs else self._guid(item.iri)
        ours = {native_text(bodies.process_name(output, each, self._catalog)) for each in bodies.DEPENDENCIES}
        kept = [each for each in item.processes if each.native.get("qualifiedName") not in ours]
        for each in kept:
            if (guid := self._guid_of(each.theirs)) not in self._holders:
                inputs, outputs = (list(map(self._reference, ends)) for ends in (each.inputs, each.outputs))
                yield self._original(bodies.original_process(each, guid, inputs, outputs))
        covered = {end.iri for each in kept for end in each.inputs}
        for dependency, ends in bodies.edges(item).items():
            if inputs := [self._reference(end) for end in ends if end.iri not in covered]:
                self._lineage.append(guid := self._guid(f"{dependency} of {item.iri}"))
                process = bodies.process(item, guid, output, dependency, inputs, self._catalog)
                if item.theirs:
                    process["relationshipAttributes"]["outputs"] = [bodies.reference_to(item.theirs)]
                yield {"entity": process | {"status": "ACTIVE"}}

    def of(self, unit: Item) -> Iterator[Json]:
        yield from self._originals(unit) if unit.theirs else self._own(unit)
        for item in unit.walk():
            if item.derived_from or item.influenced_by:
                yield from self._processes(item)

    def order(self) -> list[str]:
        originals = list(self._holders)
        with suppress(CycleError):
            originals = [it for it in TopologicalSorter(self._holders).static_order() if it in self._holders]
        return self.data + originals + self._lineage

    def orphans(self) -> int:
        return sum(any(each not in self._holders for each in holders) for holders in self._holders.values())


def _files(reading: Reading, config: AtlasConfig) -> Iterator[tuple[str, Any]]:
    entries, hierarchy = _Entries(config), reading.hierarchy
    for unit in reading.units():
        yield from ((f"{body['entity']['guid']}.json", body) for body in entries.of(unit))
    if not (order := entries.order()):
        reading.warnings.append("There is nothing to export, and Atlas refuses an archive without entities.")
    if orphans := entries.orphans():
        reading.warnings.append(
            f"Entities that came from Atlas ({orphans:,}) belong to others, such as databases, that were not imported "
            "or are not selected. Another Atlas needs those first."
        )
    if entries.shells:
        reading.warnings.append(
            f"Entities that came from Atlas ({entries.shells:,}) are known only by name, and Atlas refuses those whose "
            "types need more. Pull them first, or leave them out under `send`."
        )
    if custom := sorted(kind for kind in entries.types if not tag_names.is_stock(kind)):
        reading.warnings.append(f"Another Atlas needs the definitions of these types first: {', '.join(custom[:20])}.")
    tags = sorted(entries.tags.union(hierarchy, *hierarchy.values()))
    kinds = [
        own_types.classification_type(tag_names.classification_name(tag), tag, config.name, hierarchy.get(tag, ()))
        for tag in tags
    ]
    yield TYPES, {kind: [] for kind in own_types.KINDS} | own_types.definitions() | {"classificationDefs": kinds}
    yield ORDER, order
    request = {
        "itemsToExport": [{"typeName": own_types.UNIT}],
        "options": {"fetchType": "full", "matchType": "forType"},
    }
    status = {"userName": config.name, "timeStamp": round(time.time() * 1000), "operationStatus": "SUCCESS"}
    yield INFO, {"request": request, "metrics": {"entitiesWithExtInfo": len(order)}, **status}


def _archive(reading: Reading, config: AtlasConfig) -> Iterator[bytes]:
    """The JSON is ASCII, since Atlas reads it in its platform's encoding."""
    sink = _Sink()
    with zipfile.ZipFile(cast(IO[bytes], sink), "w") as output:
        for name, value in _files(reading, config):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            output.writestr(entry, json.dumps(value, separators=(",", ":")), zipfile.ZIP_DEFLATED)
            if len(sink) > 1 << 18:
                yield sink.drained()
    yield sink.drained()


@operation("POST", "/export/atlas", writes=False)
def export_atlas(session: Session, selection: Selection | None = None, name: str = "kglake") -> Download:
    """Give what the caller may see as a ZIP for Atlas's import. `name` ends each qualified name."""
    config = validated(AtlasConfig, {"name": name, "send": selection or Selection()}, "The request")
    return Download("application/zip", _archive(Reading(session.run, "atlas", config.send), config), name="atlas.zip")


class Exports(Calls, under="exports"):
    def atlas(self, output: PathLike | BinaryIO, *, config: ConfigSource = None) -> ExportReport:
        """Write the files, tables and fields that the config selects as a ZIP for Atlas's import."""
        section = Config.read(config, optional=True).section("atlas", AtlasConfig)
        reading = Reading(self._run, "atlas", section.send)
        write_chunks(output, _archive(reading, section))
        return reading.report()
