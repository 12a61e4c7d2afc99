"""Reads the tags, texts and properties of an entity, and the URLs by which the catalog knows it."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from kglake.features.atlas.entities import COPY, Entity, Link
from kglake.features.atlas.tag_names import tag_of
from kglake.features.sync.batches import Incoming
from kglake.model.properties import PropertyValue

_TEXTS = {"qualifiedName", "name", "displayName", "description", "userDescription", "comment", "owner"}
# What an export adds to an entity of Atlas's own type. Atlas passes over attributes that a type lacks.
HINTS = {"kglakeKinds", "kglakeProperties", "kglakePosition", "kglakeOwners", "inheritedTags", "stoppedTags", COPY}
_OF_FIELDS = {"position", "type", "data_type", "dataType"}
_DATABASE = re.compile(r"(hive|spark|rdbms|iceberg)_(?:table|db)")
_DOTTED_COLUMN = re.compile(r"(hive|spark|iceberg)_column")
_SCHEMES = {"postgresql": "postgres", "mssql": "sqlserver", "mariadb": "mysql"}


def whole_number(value: Any) -> int | None:
    text = str(value)
    return int(text) if text.isdecimal() and len(text) < 19 else None


def flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, PropertyValue]]:
    """A map's keys follow its own name and a dot. Times, which Atlas gives in milliseconds, are spelled out."""
    for key, value in values.items():
        if isinstance(value, dict) and not prefix:
            members = value.get("attributes") if "typeName" in value else None
            yield from flat(members if isinstance(members, dict) else value, f"{key}.")
        elif key.endswith("Time") and type(value) is int:
            with suppress(ValueError, OverflowError, OSError):
                if value > 0:
                    yield prefix + key, datetime.fromtimestamp(value / 1000, UTC).isoformat(timespec="seconds")
        elif isinstance(value, list | dict):
            if value:
                yield prefix + key, json.dumps(value, ensure_ascii=False, sort_keys=True)
        elif value not in (None, "") and not (isinstance(value, float) and not math.isfinite(value)):
            yield prefix + key, value


def sent_properties(entity: Entity) -> dict[str, PropertyValue]:
    """Those that a kglake put on it, in their types."""
    with suppress(ValueError, AttributeError, RecursionError):
        given = json.loads(entity.text("kglakeProperties") or "{}")
        return {key: value for key, value in given.items() if isinstance(value, bool | int | float | str)}
    return {}


def described(said: Incoming, entity: Entity, terms: list[str] | None, *, is_ours: bool) -> Incoming:
    """A message that is not whole leaves what it lacks as it was."""
    marks, implied = set(entity.texts("kglakeMarks")), set(entity.texts("inheritedTags"))
    # Our own labels and terms only repeat our classifications.
    named = {"label": entity.labels, "term": terms}
    labels = {tag_of(name) for kind, names in named.items() for name in names or () if f"{kind}:{name}" not in marks}
    if entity.classifications is not None:
        own, heard = (set(map(tag_of, names or ())) for names in (entity.classifications, entity.inherited))
        assigned = (own - implied) | labels
        said = replace(said, tags=tuple(sorted(assigned)), inherited=tuple(sorted((own | heard) - assigned)))
    elif labels:
        said = replace(said, tags=tuple(sorted(labels)))
    owner, owners, blank = entity.text("owner"), entity.texts("owners"), "" if entity.whole else None
    if is_ours:
        properties = dict(flat(entity.custom or {})) | sent_properties(entity)
    else:
        used = HINTS | (_TEXTS | _OF_FIELDS if said.kind == "field" else _TEXTS)
        properties = dict(flat({key: value for key, value in entity.attributes.items() if key not in used}))
        properties |= dict(flat(entity.custom or {})) | sent_properties(entity)
        owners = entity.texts("kglakeOwners")
    if ", ".join(owners) != owner:
        owners = [owner] if owner else []
    return replace(
        said,
        labels=tuple(sorted(labels)) if labels or entity.whole else None,
        title=entity.text("displayName") or blank,
        description=entity.text("userDescription", "description", "comment", "longDescription") or blank,
        owners=tuple(owners) if owners or entity.whole else None,
        properties=properties,
        merges=not entity.whole,
    )


def _without_cluster(name: str) -> tuple[str, str]:
    found = re.fullmatch(r"(?s)(.+)@([^/@]*)", name)
    return (found[1], found[2]) if found else (name, "")


def _url(text: str) -> str:
    """In a REF, `#` starts the name of a field."""
    return text.replace("#", "%23")


def url_of(entity: Entity) -> str | None:
    """`db.t@prod` in Hive is `hive://prod/db.t`, and what has no better name is `atlas://TYPE/NAME`."""
    if not (qualified := entity.text("qualifiedName")):
        return None
    name, cluster = _without_cluster(qualified)
    if found := _DATABASE.fullmatch(entity.type):
        return _url(f"{found[1]}://{cluster or 'default'}/{name}")
    return _url(f"atlas://{entity.type}/{qualified}")


def location_of(entity: Entity) -> str | None:
    """Of a path or an object in a store. Hooks can lower the case of a qualified name, so `path` comes first."""
    name, cluster = _without_cluster(entity.text("qualifiedName") or "")
    path, bucket = entity.text("path", "url") or name, entity.text("bucketName")
    if found := next((each for each in (path, name) if "://" in each or each.startswith("file:/")), None):
        return _url(found)
    if bucket and (key := entity.text("name")):
        return _url(f"s3://{bucket}/{key.lstrip('/')}")
    if not path.startswith("/"):
        return None
    host = entity.text("nameServiceId", "clusterName") or cluster or "default"
    return _url(f"hdfs://{host}{path}" if entity.type == "hdfs_path" else f"file://{path}")


def address_of(table: Entity, database: Entity, instance: Entity) -> str | None:
    """An RDBMS table as OpenLineage names it."""
    kind, host, names = (
        instance.text("rdbms_type"),
        instance.text("hostname"),
        [database.text("name"), table.text("name")],
    )
    if not (kind and host and all(names)):
        return None
    port = f":{instance.attributes['port']}" if instance.attributes.get("port") else ""
    return _url(f"{_SCHEMES.get(kind.lower(), kind.lower())}://{host}{port}/{names[0]}.{names[1]}")


def implied_name(entity: Entity) -> str | None:
    """For a reference, which has only the qualified name."""
    is_dotted = _DOTTED_COLUMN.fullmatch(entity.type) or entity.type in ("hive_table", "spark_table")
    name = _without_cluster(entity.text("qualifiedName") or "")[0]
    return name.rpartition(".")[2] if is_dotted and name else None


def implied_table(column: Entity) -> Link | None:
    """`db.t.c@prod` is a column of `db.t@prod`."""
    name, cluster = _without_cluster(column.text("qualifiedName") or "")
    if not (found := _DOTTED_COLUMN.fullmatch(column.type)) or "." not in name:
        return None
    return Link(f"{found[1]}_table", None, name.rpartition(".")[0] + f"@{cluster}" * bool(cluster))
