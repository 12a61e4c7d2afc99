"""Reads dbt's manifest.json and catalog.json."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kglake.errors import InvalidInputError
from kglake.features.lineage.sql.values import Name
from kglake.model.annotations import Annotation
from kglake.model.properties import PropertyValue

BUILT = ("model", "snapshot")


@dataclass(frozen=True)
class Node:
    """A model, snapshot, seed or source. `columns` are the warehouse's, and `said` has the table's own under None."""

    id: str
    is_built: bool
    is_ephemeral: bool
    name: Name
    relation: str
    sql: str
    parents: tuple[str, ...]
    columns: Name
    said: Mapping[str | None, Annotation]


@dataclass(frozen=True)
class Project:
    name: str
    adapter: str
    nodes: Mapping[str, Node]


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _texts(value: Any) -> list[str]:
    return [text for each in (value if isinstance(value, list) else [value]) if (text := _text(each))]


def read_project(texts: Mapping[str, str]) -> Project:
    found: dict[str, list[dict[str, Any]]] = {"manifest": [], "catalog": []}
    for file, text in texts.items():
        try:
            content = _mapping(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"{file} is not JSON that can be read: {error}. Nothing was stored.") from None
        version = _text(_mapping(content.get("metadata")).get("dbt_schema_version"))
        kind = next((each for each in found if f"/{each}/" in version), None)
        if kind is None or not isinstance(content.get("nodes"), dict):
            raise InvalidInputError(f"{file} is neither dbt's manifest.json nor its catalog.json. Nothing was stored.")
        found[kind].append(content)
    if len(found["manifest"]) != 1 or len(found["catalog"]) > 1:
        raise InvalidInputError("Give one manifest.json, and at most one catalog.json. Nothing was stored.")
    listed, seen = _entries(found["manifest"][0]), _entries(found["catalog"][0]) if found["catalog"] else {}
    nodes = {
        id: _node(id, entry, seen.get(id, {}))
        for id, entry in listed.items()
        if entry.get("resource_type") in (*BUILT, "seed", "source")
    }
    metadata = found["manifest"][0]["metadata"]
    name = _text(metadata.get("project_name")) or _text(metadata.get("project_id"))
    return Project(name, _text(metadata.get("adapter_type")), nodes)


def _entries(content: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {_text(id): _mapping(each) for id, each in (content["nodes"] | _mapping(content.get("sources"))).items()}


def _node(id: str, entry: dict[str, Any], seen: dict[str, Any]) -> Node:
    table = entry.get("identifier") or entry.get("alias") or entry.get("name")
    placed = [
        (each["index"] if isinstance(each.get("index"), int) else 0, _text(each.get("name") or key))
        for key, value in _mapping(seen.get("columns")).items()
        if (each := _mapping(value))
    ]
    said: dict[str | None, Annotation] = {None: _said(id, entry)}
    for key, each in _mapping(entry.get("columns")).items():
        if name := _text(_mapping(each).get("name") or key).strip('"`'):
            said[name] = _said(f"{id}, column {name}", _mapping(each))
    is_sql = entry.get("language", "sql") == "sql"
    return Node(
        id,
        is_built=entry["resource_type"] in BUILT,
        is_ephemeral=_mapping(entry.get("config")).get("materialized") == "ephemeral",
        name=(*_texts([entry.get("database"), entry.get("schema")]), _text(table) or id),
        relation=_text(entry.get("relation_name")),
        sql=_text(entry.get("compiled_code") or entry.get("compiled_sql")) if is_sql else "",
        parents=tuple(_texts(_mapping(entry.get("depends_on")).get("nodes"))),
        columns=tuple(name for _, name in sorted(placed, key=lambda each: each[0]) if name),
        said=said,
    )


def _property(value: Any) -> PropertyValue:
    is_plain = isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _said(place: str, entry: dict[str, Any]) -> Annotation:
    config = _mapping(entry.get("config"))
    meta = _mapping(entry.get("source_meta")) | _mapping(config.get("meta")) | _mapping(entry.get("meta"))
    return Annotation(
        place,
        description=_text(entry.get("description")).strip() or None,
        tags=(*_texts(entry.get("tags")), *_texts(config.get("tags"))),
        properties={key: _property(value) for key, value in meta.items() if value is not None},
    )
