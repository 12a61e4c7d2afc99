"""Reads the tags, texts and properties of an entity."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from kglake.features.atlas.entities import Entity
from kglake.features.atlas.tag_names import tag_of
from kglake.features.sync.batches import Incoming
from kglake.model.properties import PropertyValue

_TEXTS = {"qualifiedName", "name", "displayName", "description", "userDescription", "comment", "owner"}
# What an export adds to an entity of Atlas's own type. Atlas passes over attributes that a type lacks.
HINTS = {"kglakeKinds", "kglakeProperties", "kglakePosition", "kglakeOwners", "inheritedTags", "stoppedTags"}
_OF_FIELDS = {"position", "type", "data_type", "dataType"}


def whole_number(value: Any) -> int | None:
    text = str(value)
    return int(text) if text.isdecimal() and len(text) < 19 else None


def texts(entity: Entity, name: str) -> list[str]:
    value = entity.attributes.get(name)
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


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
    marks, implied = set(texts(entity, "kglakeMarks")), set(texts(entity, "inheritedTags"))
    # Our own labels and terms only repeat our classifications.
    named = {"label": entity.labels, "term": terms}
    labels = {tag_of(name) for kind, names in named.items() for name in names or () if f"{kind}:{name}" not in marks}
    if entity.classifications is not None:
        own, heard = (set(map(tag_of, names or ())) for names in (entity.classifications, entity.inherited))
        assigned = (own - implied) | labels
        said = replace(said, tags=tuple(sorted(assigned)), inherited=tuple(sorted((own | heard) - assigned)))
    elif labels:
        said = replace(said, tags=tuple(sorted(labels)))
    owner, owners, blank = entity.text("owner"), texts(entity, "owners"), "" if entity.whole else None
    if is_ours:
        properties = dict(flat(entity.custom or {})) | sent_properties(entity)
    else:
        used = HINTS | (_TEXTS | _OF_FIELDS if said.kind == "field" else _TEXTS)
        properties = dict(flat({key: value for key, value in entity.attributes.items() if key not in used}))
        properties |= dict(flat(entity.custom or {})) | sent_properties(entity)
        owners = texts(entity, "kglakeOwners")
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
