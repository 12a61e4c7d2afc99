"""Turns gathered entities into tables, fields, files, other objects and lineage."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Literal, TypeAlias

from kglake.features.atlas import own_types
from kglake.features.atlas.entities import Entity, Link, is_placeholder
from kglake.features.atlas.messages import COLUMN_LISTS, Gathering, alias_of
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.tag_names import term_name
from kglake.features.atlas.values import (
    HINTS,
    address_of,
    described,
    flat,
    implied_name,
    implied_table,
    location_of,
    sent_properties,
    url_of,
    whole_number,
)
from kglake.features.sync.batches import Batch, Flow, Incoming, native_text

Role: TypeAlias = Literal["table", "file", "field", "object", "process", "part"]

# A storage descriptor is read with its table. Audit records of statements are left out.
PART = re.compile(r"(hive|spark)_storagedesc|ddl|\w+_ddl|ProcessExecution|\w+_process_execution|__Atlas\w+")
COLUMN = re.compile(r"(?i)(\w+_)?(column|field)(_v\d+)?")
_PROCESS = re.compile(r"(?i)\w*(process|lineage)(_v\d+)?")
_TABLE = re.compile(r"(hive|spark|rdbms|iceberg)_table")
_LIKE_TABLE = re.compile(r"(?i)\w*(table|view)(_v\d+)?")
_FILE = re.compile(r"fs_path|hdfs_path|aws_s3(_v2)?_object|adls_gen2_blob|gcp_storage_object|ozone_key")
_FOLDER = re.compile(r"\w+_(directory|pseudo_dir|bucket|container)")
OURS = (own_types.FILE, own_types.TABLE, own_types.FIELD)
# The key under which a record keeps what an import into Atlas would replace. No attribute's name has a colon.
HELD = "kglake:held"
STORAGE = ("location", "inputFormat", "outputFormat")
# The links from an entity to the one that holds it, in Atlas's models. Many of them are mandatory.
HOLDERS = (
    "db", "instance", "table", "anchor", "query", "process", "container", "bucket", "pseudoDirectory", "namespace",
    "column_family", "account", "volume", "parent",
)  # fmt: skip


def _texts(values: Json) -> dict[str, str]:
    return {key: native_text(value) for key, value in values.items()}


class _Mapper:
    def __init__(self, gathering: Gathering, server: str | None) -> None:
        self._gathering, self._types, self._server = gathering, gathering.types, server
        self._entities = gathering.entities
        self._listed: dict[str, tuple[str, int]] = {}
        for id, entity in self._entities.items():
            if not entity.deleted and self._is_table(entity):
                self._place_columns(id, entity)

    def _lists(self, table: Entity) -> list[str]:
        names = [self._types.option(table.type, "schemaElementsAttribute"), *COLUMN_LISTS]
        return [name for name in dict.fromkeys(names) if name and name in table.links]

    def _is_table(self, entity: Entity) -> bool:
        """A type that we do not know is a table if it says so, or is called one and has columns."""
        if entity.type in (own_types.FILE, own_types.TABLE) or entity.texts("kglakeKinds"):
            return "table" in (entity.texts("kglakeKinds") or [entity.type.removeprefix("kglake_")])
        return self._types.fits(entity.type, _TABLE) or (
            bool(self._lists(entity))
            and bool(self._types.option(entity.type, "schemaElementsAttribute") or _LIKE_TABLE.fullmatch(entity.type))
        )

    def _place_columns(self, id: str, table: Entity) -> None:
        """Hive counts from 0, and again from 0 for partition keys."""
        found = [
            (rank, position if position is not None else index, column)
            for rank, name in enumerate(self._lists(table))
            for index, column in enumerate(map(self._gathering.find, table.links[name]))
            if column and not self._entities[column].deleted
            for position in [whole_number(self._entities[column].attributes.get("position"))]
        ]
        self._listed |= {column: (id, place) for place, (_, _, column) in enumerate(sorted(found), 1)}

    def role(self, id: str) -> Role:
        entity, fits = self._entities[id], self._types.fits
        if fits(entity.type, PART) or entity.text("shortDescription") == own_types.OF_TAGS:
            return "part"
        if self._is_table(entity):
            return "table"
        is_column = fits(entity.type, COLUMN) or "field" in entity.texts("kglakeKinds")
        if id in self._listed or (is_column and self._parent(entity)):
            return "field"
        if entity.type in (own_types.FILE, own_types.TABLE):
            return "file"
        if fits(entity.type, _PROCESS) or {"inputs", "outputs"} <= entity.links.keys():
            return "process"
        return "file" if fits(entity.type, _FILE) and not _FOLDER.fullmatch(entity.type) else "object"

    @staticmethod
    def _parent(column: Entity) -> Link | None:
        links = column.links.get("parent") if column.type == own_types.FIELD else None
        return next(iter(links or column.links.get("table") or ()), implied_table(column))

    def _id(self, link: Link) -> str:
        return self._gathering.shell(link) or link.guid or "-"

    def _target(self, entity: Entity | None, name: str) -> Entity | None:
        ids = map(self._gathering.find, entity.links.get(name, ()) if entity else ())
        return next((self._entities[id] for id in ids if id and not self._entities[id].deleted), None)

    def _name(self, link: Link) -> str | None:
        id = self._gathering.find(link)
        return (self._entities[id].text("name") if id else None) or link.label or link.qualified_name

    def _reference(self, link: Link) -> Json | None:
        """With its relationship, since a partition key and a column both call their table `table`."""
        id = self._gathering.find(link)
        found = self._entities[id].link if id else link
        kinds = {"typeName": found.type} | ({"relationshipType": link.relationship} if link.relationship else {})
        if not is_placeholder(found.guid):
            return kinds | {"guid": found.guid}
        return kinds | {"uniqueAttributes": {"qualifiedName": found.qualified_name}} if found.qualified_name else None

    def _native(self, entity: Entity) -> Json:
        """Its attributes as Atlas gave them, and its holders."""
        if entity.type in OURS:
            return {"qualifiedName": name} if (name := entity.text("qualifiedName")) else {}
        values = {key: it for key, it in entity.attributes.items() if it not in (None, []) and key not in HINTS}
        holders = ((name, self._reference(link)) for name in HOLDERS for link in entity.links.get(name, ())[:1])
        return values | {name: reference for name, reference in holders if reference}

    def _held(self, entity: Entity) -> Json | None:
        """What an archive must give back with it, or None if that is not known. Of ours, only what others put on it.

        `terms` and `lineage` say which of our terms and processes it has, so that an archive does not write them again.
        """
        if entity.held is None:
            return None
        held = dict(entity.held)
        held["lineage"] = sorted({
            (self._name(link) or "").partition(" ")[0].lower()
            for link in entity.links.get("outputFromProcesses", ())
            if link.type in (own_types.PROCESS, own_types.COLUMN_LINEAGE)
        })  # fmt: skip
        if entity.type in OURS:
            marks, sent = entity.texts("kglakeMarks"), sent_properties(entity)
            catalog = term_name((entity.text("qualifiedName") or "").removeprefix(f"{entity.text('kglakeRef')}@"))
            held["classifications"] = [
                it for it in held["classifications"] if f"classification:{it['typeName']}" not in marks
            ]
            held["labels"] = [it for it in held["labels"] or () if f"label:{it}" not in marks]
            held["customAttributes"] = {k: it for k, it in (held["customAttributes"] or {}).items() if k not in sent}
            held["meanings"] = [
                {"guid": link.guid, "typeName": own_types.TERM, "displayText": name}
                for link in entity.links.get("meanings", ())
                if f"term:{(name := self._name(link))}" not in marks
                or link.qualified_name not in (None, f"{name}@{catalog}")
            ]
            others = {each["guid"] for each in held["meanings"]}
            held["terms"] = {
                self._name(link): link.guid for link in entity.links.get("meanings", ()) if link.guid not in others
            }
        else:
            held["mandatory"] = self._types.mandatory(entity.type)
            held["links"] = {
                name: references[0] if references and not self._types.is_list(entity.type, name) else references
                for name in held["mandatory"] or ()
                if name in entity.links and name not in HOLDERS
                for references in [list(filter(None, map(self._reference, entity.links[name])))]
            }
        return {key: value for key, value in held.items() if value}

    def flow(self, id: str) -> Flow | None:
        entity = self._entities[id]
        if not entity.whole and not {"inputs", "outputs"} <= entity.links.keys():
            return None
        inputs, outputs = (tuple(map(self._id, entity.links.get(name, ()))) for name in ("inputs", "outputs"))
        is_indirect = entity.text("dependency", "dependencyType") in ("influence", "PREDICATE")
        direct, indirect = ((), inputs) if is_indirect else (inputs, ())
        name, text = entity.text("name", "qualifiedName") or id, entity.text("expression", "queryText", "description")
        return Flow(self.flow_id(id), name, direct, outputs, indirect, entity.type, text, _texts(self._native(entity)))

    def flow_id(self, id: str) -> str:
        guid = self._entities[id].guid
        return guid if guid and not is_placeholder(guid) else id

    def identity(self, id: str) -> Incoming:
        entity = self._entities[id]
        key = None if is_placeholder(entity.guid) else entity.guid
        link = f"{self._server}/index.html#!/detailPage/{key}" if self._server and key else None
        alias = None if key and entity.type in OURS else alias_of(entity.link)
        return Incoming(id, entity.type, "object", entity.text("name"), link=link, key=key, alias=alias)

    def incoming(self, id: str, kind: Literal["table", "file", "field", "object"]) -> Incoming:
        entity = self._entities[id]
        meanings = entity.links.get("meanings")
        terms = None if meanings is None else [name.partition("@")[0] for it in meanings if (name := self._name(it))]
        said = described(replace(self.identity(id), kind=kind), entity, terms, is_ours=entity.type in OURS)
        stopped = tuple(entity.texts("stoppedTags")) if entity.whole else None
        native = _texts(self._native(entity) | {HELD: self._held(entity)})
        said = replace(said, name=said.name or implied_name(entity), stopped=stopped, native=native)
        if entity.type in OURS:
            return self._ours(said, entity)
        return self._field(said, entity) if kind == "field" else self._unit(said, entity)

    def _field(self, said: Incoming, entity: Entity) -> Incoming:
        parent, position = self._listed.get(said.id, (None, None))
        if not parent and (link := self._parent(entity)):
            parent, position = self._id(link), whole_number(entity.attributes.get("position"))
            position = None if position is None else position + entity.type.startswith("hive")
        position = whole_number(entity.attributes.get("kglakePosition")) or position
        return replace(said, parent=parent, position=position, native_type=entity.text("type", "data_type", "dataType"))

    def _members(self, table: Entity) -> tuple[str, ...] | None:
        """None unless all are given."""
        links = [each for name in self._lists(table) for each in table.links[name]]
        ids = tuple(self._gathering.find(each) or alias_of(each) or each.guid or "-" for each in links)
        return ids if set(self._lists(table)) - {"partitionKeys"} else None

    def _unit(self, said: Incoming, entity: Entity) -> Incoming:
        is_path = self._types.fits(entity.type, _FILE) or _FOLDER.fullmatch(entity.type)
        urls = [(location_of(entity) if is_path else None) or url_of(entity)]
        properties = dict(said.properties or {})
        for name in ("db", "anchor"):
            properties.update((name, text) for link in entity.links.get(name, ()) if (text := self._name(link)))
        if said.kind != "table":
            return replace(said, urls=tuple(filter(None, urls)), properties=properties)
        storage, database = self._target(entity, "sd"), self._target(entity, "db")
        if storage and PART.fullmatch(storage.type):
            properties |= flat({key: storage.attributes.get(key) for key in STORAGE})
            urls.append(storage.text("location"))
        if database and (instance := self._target(database, "instance")):
            urls.append(address_of(entity, database, instance))
        rows = whole_number(properties.get("parameters.numRows"))
        said = replace(said, urls=tuple(filter(None, urls)), properties=properties, row_count=rows)
        return replace(said, members=self._members(entity))

    def _ours(self, said: Incoming, entity: Entity) -> Incoming:
        values, ref = entity.attributes, entity.text("kglakeRef")
        said = replace(said, iri=entity.text("kglakeIri"))
        if said.kind == "field":
            parent = self._parent(entity)
            return replace(
                said,
                name="" if "nameless" in entity.texts("kglakeKinds") else values.get("name") and str(values["name"]),
                parent=self._id(parent) if parent else None,
                position=whole_number(values.get("position")),
                data_type=entity.text("dataType"),
                native_type=entity.text("nativeType"),
                members=tuple(map(self._id, entity.links["members"])) if "members" in entity.links else None,
            )
        return replace(
            said,
            path=ref or (entity.text("qualifiedName") or "").rpartition("@")[0] or None,
            urls=tuple(filter(None, [entity.text("location")])),
            is_file="file" in entity.texts("kglakeKinds") if ref else None,
            row_count=whole_number(values.get("rowCount")),
            members=self._members(entity),
        )


def batch_of(gathering: Gathering, server: str | None, catalog: str | None = None) -> Batch:
    """`server` is for links. `catalog` is our name there, if this is a pull."""
    mapper, objects, flows, deleted = _Mapper(gathering, server), list[Incoming](), list[Flow](), list[str]()
    done = 0
    while ids := list(gathering.entities)[done:]:  # mapping adds shells
        done += len(ids)
        for id in ids:
            if (role := mapper.role(id)) == "part":
                continue
            if gathering.entities[id].deleted:
                deleted.append(mapper.flow_id(id) if role == "process" else id)
                objects += [mapper.identity(id)] * (role != "process")
            elif role == "process":
                flows += filter(None, [mapper.flow(id)])
            else:
                objects.append(mapper.incoming(id, role))
    # What was made from a table or a column that came and went within this batch still holds its data.
    passed = {id for flow in flows for id in (*flow.inputs, *flow.indirect)}.intersection(deleted)
    gone = {id: mapper.incoming(id, role) for id in sorted(passed) if (role := mapper.role(id)) in ("table", "field")}
    tables = {each.parent for each in gone.values() if each.parent}.intersection(deleted)
    gone |= {id: mapper.incoming(id, "table") for id in sorted(tables) if mapper.role(id) == "table"}
    objects = [gone.get(each.id, each) for each in objects]
    broader = gathering.types.broader(catalog or "")
    objects.sort(key=lambda each: (each.position or 0, each.id))
    return Batch(tuple(objects), tuple(flows), tuple(deleted), broader, has_aliases=True)
