"""Writes the catalog as a ZIP for Atlas's import, one table at a time."""

from __future__ import annotations

import json
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from graphlib import CycleError, TopologicalSorter
from typing import IO, Any, BinaryIO, TypeAlias, cast

from kglake.errors import ConflictError
from kglake.features.atlas import bodies, originals, own_types, tag_names
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.entities import COPY
from kglake.features.atlas.imports import INFO, ORDER, TYPES
from kglake.features.atlas.objects import HOLDERS
from kglake.features.atlas.own_types import Json
from kglake.features.sync.batches import native_text
from kglake.features.sync.config import Config, ConfigSource, Selection, validated
from kglake.features.sync.items import End, Item, Theirs
from kglake.features.sync.reader import ExportReport, Reading
from kglake.features.sync.state import State
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Session, operation
from kglake.kernel.user_files import PathLike, write_chunks
from kglake.store.sparql.pool import Download

_File: TypeAlias = tuple[str, Any]
# Gives the guid of what a push has made, by its key in the push's state.
_Pushed: TypeAlias = Callable[[str], str | None]


def _never_pushed(key: str) -> None:
    return None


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


def _entities_in(body: Json) -> list[Json]:
    return [body["entity"], *body.get("referredEntities", {}).values()]


def _named(kind: str, name: str) -> Json:
    return {"typeName": kind, "uniqueAttributes": {"qualifiedName": name}}


class _Entries:
    """Gives the files of an archive, by name. Atlas imports only those that are listed, each after all it refers to.

    Without `copies`, Atlas's own entities are listed only to gain tags. The files that are not listed are there for
    an import into another kglake. Nor are our terms and processes listed once Atlas is known to have them, since a
    pull does not keep what stewards put on those.
    """

    def __init__(self, config: AtlasConfig, copies: bool, pushed: _Pushed) -> None:
        self._config, self._catalog, self._copies, self._pushed = config, config.name, copies, pushed
        self._glossary = tag_names.term_name(config.name)
        self._terms, self._terms_there = set[str](), dict[str, str]()
        self._data, self._lineage = list[str](), list[str]()
        self._holders: dict[str, list[str]] = {}  # of each entity that came from Atlas
        self._types: set[str] = set()
        self._counts: Counter[str] = Counter()
        self.classifications: set[str] = set()

    def _guid(self, key: str) -> str:
        return self._pushed(key) or bodies.archive_guid(key, self._catalog)

    def _guid_of(self, theirs: Theirs) -> str:
        return bodies.reference_to(theirs).get("guid") or self._guid(theirs.id)

    def _reference(self, end: End) -> Json:
        return bodies.reference_to(end.theirs) if end.theirs else {"guid": self._guid(end.iri), "typeName": "DataSet"}

    def _of_glossary(self, kind: str, name: str, qualified: str, related: Json) -> Json:
        attributes = {"qualifiedName": qualified, "name": name, "shortDescription": own_types.OF_TAGS}
        entity = {"typeName": kind, "guid": self._guid(qualified), "attributes": attributes, "status": "ACTIVE"}
        return {"entity": entity | {"relationshipAttributes": related}}

    def _term_there(self, name: str) -> str | None:
        return self._terms_there.get(name) or self._pushed(f"{own_types.TERM}:{name}@{self._glossary}")

    def _term(self, name: str) -> Json:
        """A reference. It is by name while a later table may still show that Atlas has the term, under another guid."""
        self._terms.add(name)
        if guid := self._term_there(name):
            return {"guid": guid, "typeName": own_types.TERM, "displayText": name}
        return _named(own_types.TERM, f"{name}@{self._glossary}")

    def glossary(self) -> Iterator[_File]:
        """Those of its entities that Atlas lacks. Call it after all tables."""
        glossary = self._glossary
        anchor = {"anchor": _named(own_types.GLOSSARY, glossary)}
        new = [name for name in sorted(self._terms) if not self._term_there(name)]
        made = [self._of_glossary(own_types.TERM, name, f"{name}@{glossary}", anchor) for name in new]
        if made and not (self._terms_there or self._pushed(f"{own_types.GLOSSARY}:{glossary}")):
            made.insert(0, self._of_glossary(own_types.GLOSSARY, glossary, glossary, {}))
        self._data[:0] = [each["entity"]["guid"] for each in made]
        return map(self._listed, made)

    def _entity(self, item: Item, table: str, held: Json | None = None) -> Json:
        """With what is `held` there, only the catalog's own part of the item is marked as ours."""
        item = item.own if item.own and held is not None and not self._copies else item
        marks = {f"classification:{tag_names.classification_name(tag)}" for tag in item.tags}
        marks = (marks | bodies.copies_of_tags(item, self._config)) - originals.marks_in(held or {})
        entity = bodies.entity(item, self._guid(item.iri), self._catalog, marks)
        # An empty list would take off the terms that stewards have assigned since an earlier import.
        meanings = list(map(self._term, bodies.names_in(marks, "term")))
        related = {"meanings": meanings} if meanings else {}
        links = bodies.place(table, self._guid(item.parent)) if item.parent else {}
        entity |= {"status": "ACTIVE", "relationshipAttributes": related | links}
        return entity if held is None else originals.keeping(entity, held)

    def _listed(self, body: Json) -> _File:
        for entity in _entities_in(body):
            self.classifications.update(each["typeName"] for each in entity.get("classifications", ()))
        return f"{body['entity']['guid']}.json", body

    def _unlisted(self, body: Json) -> _File:
        """Its name sorts after that of the entity's listed file, over which an import into kglake lays it."""
        return f"{body['entity']['guid']}.whole.json", body

    def _copy(self, entity: Json) -> _File:
        related = entity["relationshipAttributes"]
        ends = [*related.get("inputs", ()), *related.get("outputs", ())]
        self._holders[entity["guid"]] = [
            it.get("guid") or self._guid(f"{it['typeName']}:{it['uniqueAttributes']['qualifiedName']}")
            for it in [*ends, *(related[name] for name in HOLDERS if isinstance(related.get(name), dict))]
        ]
        self._types.add(entity["typeName"])
        return (self._listed if self._copies else self._unlisted)({"entity": entity})

    def _originals(self, unit: Item) -> Iterator[_File]:
        """Each column is an entry, since a table's list of them would delete those that Atlas has gained since."""
        known = {item.iri: bodies.reference_to(item.theirs) for item in unit.walk() if item.theirs}
        for item in unit.walk():
            if not (item.theirs and (said := item.original)):
                continue
            if not self._copies and originals.gains_tags(item, said):
                update = originals.tagged(item, said, self._config.send)
                self._counts["rewritten" if update else "spared"] += 1
                if update:
                    self._counts["tagged"] += 1
                    self._data.append(update["guid"])
                    yield self._listed({"entity": update})
            self._counts["shells"] += originals.is_only_named(said)
            links = {"table": known[unit.iri]} if item.parent else {}
            links |= {"parent": known[item.parent]} if item.parent and item.parent != unit.iri else {}
            yield self._copy(originals.copied(item, said, self._guid_of(item.theirs), links, self._config))

    def _table(self, unit: Item, held: Mapping[str, Json | None]) -> Json:
        table, *fields = (self._entity(item, self._guid(unit.iri), held.get(item.iri)) for item in unit.walk())
        table["relationshipAttributes"]["columns"] = [{"guid": it["guid"], "typeName": it["typeName"]} for it in fields]
        return {"entity": table, "referredEntities": {each["guid"]: each for each in fields}}

    def _can_update(self, unit: Item) -> bool:
        """Not if a push made it and no pull has said what it has there, or if an import would make a second one."""
        if not unit.original:
            return not self._pushed(unit.iri)
        return not any(
            originals.is_under_another_name(it.original, self._guid(it.iri), bodies.qualified_name(it, self._catalog))
            for it in unit.walk()
            if it.original
        )

    def _own(self, unit: Item) -> Iterator[_File]:
        send = self._config.send
        for said in (item.original for item in unit.walk() if item.original and not self._copies):
            self._terms_there |= originals.our_terms(said)
        held = {item.iri: originals.added_by_others(item.original, send) for item in unit.walk() if item.original}
        if self._copies or (None not in held.values() and self._can_update(unit)):
            self._counts["rewritten"] += len(held)
            self._data.append(self._guid(unit.iri))
            yield self._listed(self._table(unit, held))
        else:
            self._counts["spared"] += 1
        if (held or self._pushed(unit.iri)) and not self._copies:
            body = self._table(unit, {})
            for entity in _entities_in(body):
                entity["attributes"][COPY] = True
            yield self._unlisted(body)

    def _processes(self, item: Item) -> Iterator[_File]:
        """Those that came from Atlas, and ours for the edges that they lack."""
        output = self._guid_of(item.theirs) if item.theirs else self._guid(item.iri)
        ours = {native_text(bodies.process_name(item, output, each, self._catalog)) for each in bodies.DEPENDENCIES}
        kept = [each for each in item.processes if each.native.get("qualifiedName") not in ours]
        for each in kept:
            if (guid := self._guid_of(each.theirs)) not in self._holders:
                inputs, outputs = (list(map(self._reference, ends)) for ends in (each.inputs, each.outputs))
                yield self._copy(originals.copied_process(each, guid, inputs, outputs))
        covered = {end.iri for each in kept for end in each.inputs}
        for dependency, ends in bodies.edges(item).items():
            if inputs := [self._reference(end) for end in ends if end.iri not in covered]:
                guid = self._guid(key := f"{dependency} of {item.iri}")
                process = bodies.process(item, guid, output, dependency, inputs, self._catalog)
                process["status"] = "ACTIVE"
                if item.theirs:
                    process["relationshipAttributes"]["outputs"] = [bodies.reference_to(item.theirs)]
                is_ours = bool(bodies.edges(item.own or item)[dependency])
                is_there = bool(self._pushed(key)) or originals.has_our_process(item.original, dependency)
                self._counts["linked"] += is_ours and is_there
                if self._copies or (is_ours and not is_there):
                    self._lineage.append(guid)
                    yield self._listed({"entity": process})
                else:  # Atlas has this process, or has all of these edges in processes of its own
                    yield self._unlisted({"entity": process})

    def of(self, unit: Item) -> Iterator[_File]:
        yield from self._originals(unit) if unit.theirs else self._own(unit)
        for item in unit.walk():
            if item.derived_from or item.influenced_by:
                yield from self._processes(item)

    def order(self) -> list[str]:
        copies = list(self._holders) * self._copies
        with suppress(CycleError):
            copies = copies and [it for it in TopologicalSorter(self._holders).static_order() if it in self._holders]
        return self._data + copies + self._lineage

    def warnings(self) -> Iterator[str]:
        return self._warnings_of_copies() if self._copies else self._warnings_of_updates()

    def _warnings_of_updates(self) -> Iterator[str]:
        if rewritten := self._counts["rewritten"]:
            yield (
                f"An import gives entities that Atlas has already ({rewritten:,}) the classifications and business "
                "attributes that they had when last fetched, and our tags. To keep later changes too, use "
                "`kglake push atlas`."
            )
        if spared := self._counts["spared"]:
            yield (
                f"An import does not update some entities ({spared:,}), since it would erase what they have in Atlas: "
                "that is not known in full, or is not selected under `send`. Use `kglake push atlas` for those, "
                "or --copies to fill another Atlas."
            )
        if linked := self._counts["linked"]:
            yield (
                f"An import does not update the processes of ours that Atlas has already ({linked:,}), since it would "
                "erase their classifications. `kglake push atlas` sends changes of lineage."
            )
        if tagged := self._counts["tagged"]:
            yield (
                f"Tags that an import puts on Atlas's own entities ({tagged:,}) count as the stewards' from then on, "
                "and stay there when you remove them here. A push can take its own tags off again."
            )
        if self._holders:
            yield (
                f"An import does not copy the entities that came from Atlas ({len(self._holders):,}). To fill another "
                "Atlas, export with --copies."
            )

    def _warnings_of_copies(self) -> Iterator[str]:
        if orphans := sum(any(each not in self._holders for each in holders) for holders in self._holders.values()):
            yield (
                f"Entities that came from Atlas ({orphans:,}) belong to others, such as databases, that were not "
                "imported or are not selected. Another Atlas needs those first."
            )
        if shells := self._counts["shells"]:
            yield (
                f"Entities that came from Atlas ({shells:,}) are known only by name, and Atlas refuses those whose "
                "types need more. Pull them first, or leave them out under `send`."
            )
        if custom := sorted(kind for kind in self._types if not tag_names.is_stock(kind)):
            yield f"Another Atlas needs the definitions of these types first: {', '.join(custom[:20])}."


def _files(reading: Reading, config: AtlasConfig, copies: bool, pushed: _Pushed) -> Iterator[_File]:
    entries, hierarchy = _Entries(config, copies, pushed), reading.hierarchy
    for unit in reading.units():
        yield from entries.of(unit)
    yield from entries.glossary()
    if not (order := entries.order()):
        reading.warnings.append("There is nothing to add to Atlas, and it refuses an archive that lists no entities.")
    reading.warnings += entries.warnings()
    names = entries.classifications.union(map(tag_names.classification_name, set(hierarchy).union(*hierarchy.values())))
    kinds = [
        own_types.classification_type(name, tag := tag_names.tag_of(name), config.name, hierarchy.get(tag, ()))
        for name in sorted(names)
    ]
    yield TYPES, {kind: [] for kind in own_types.KINDS} | own_types.definitions() | {"classificationDefs": kinds}
    yield ORDER, order
    request = {
        "itemsToExport": [{"typeName": own_types.UNIT}],
        "options": {"fetchType": "full", "matchType": "forType"},
    }
    status = {"userName": config.name, "timeStamp": round(time.time() * 1000), "operationStatus": "SUCCESS"}
    yield INFO, {"request": request, "metrics": {"entitiesWithExtInfo": len(order)}, **status}


def _archive(reading: Reading, config: AtlasConfig, copies: bool, pushed: _Pushed = _never_pushed) -> Iterator[bytes]:
    """The JSON is ASCII, since Atlas reads it in its platform's encoding."""
    sink = _Sink()
    with zipfile.ZipFile(cast(IO[bytes], sink), "w") as output:
        for name, value in _files(reading, config, copies, pushed):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            output.writestr(entry, json.dumps(value, separators=(",", ":")), zipfile.ZIP_DEFLATED)
            if len(sink) > 1 << 18:
                yield sink.drained()
    yield sink.drained()


@operation("POST", "/export/atlas", writes=False)
def export_atlas(
    session: Session, selection: Selection | None = None, name: str = "kglake", copies: bool = False
) -> Download:
    """Give what the caller may see as a ZIP for Atlas's import. `name` ends each qualified name.

    With `copies`, an import also copies what came from Atlas, which is for filling another Atlas.
    """
    config = validated(AtlasConfig, {"name": name, "send": selection or Selection()}, "The request")
    chunks = _archive(Reading(session.run, "atlas", config.send), config, copies)
    return Download("application/zip", chunks, name="atlas.zip")


class Exports(Calls, under="exports"):
    def atlas(self, output: PathLike | BinaryIO, *, config: ConfigSource = None, copies: bool = False) -> ExportReport:
        """Write the files, tables and fields that the config selects as a ZIP for Atlas's import.

        With `copies`, an import also copies what came from Atlas, which is for filling another Atlas.
        """
        section = (given := Config.read(config, optional=True)).section("atlas", AtlasConfig)
        reading = Reading(self._run, "atlas", section.send)
        pushed: _Pushed = _never_pushed
        with ExitStack() as stack:
            if given.state and section.url and not copies:
                with suppress(ConflictError):  # the state is of another Atlas
                    pushed = stack.enter_context(State.of(given.state, "atlas", section, dry_run=True)).id_of
            write_chunks(output, _archive(reading, section, copies, pushed))
        return reading.report()
