"""Spells what came from Atlas under its own type, guid and name, so that the same Atlas takes it as an update."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from kglake.features.atlas import bodies, own_types, tag_names
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.objects import HOLDERS, STORAGE
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.values import flat
from kglake.features.sync.batches import Incoming
from kglake.features.sync.items import Item, Process

# These are no properties, or Atlas refuses an entity without them.
_ALWAYS = {"qualifiedName", "name", "displayName", "description", "userDescription", "comment", "owner", "position"}
_ALWAYS |= {"type", "data_type", "dataType", "path", "clusterName", "rdbms_type"}


def _parted(native: Mapping[str, str] | None) -> tuple[Json, Json]:
    """Attributes, and links."""
    values = {}
    for key, text in (native or {}).items():
        with suppress(ValueError):  # a purge has replaced a number
            values[key] = json.loads(text)
    links = {
        key: it
        for key in HOLDERS
        if isinstance(it := values.get(key), dict) and it.keys() & {"guid", "uniqueAttributes"}
    }
    return {key: value for key, value in values.items() if key not in links}, links


def _as_theirs(item: Item, said: Incoming, given: Json, config: AtlasConfig) -> Json:
    kept = {
        key: value
        for key, value in given.items()
        if key in _ALWAYS or all(config.send.has_property(name) for name, _ in flat({key: value}))
    }
    changed = {
        "displayName": item.title != said.title and item.title,
        "userDescription": item.description != said.description and item.description,
        "owner": ", ".join(item.owners),
    }
    stated = dict(flat(kept))
    others = {key: value for key, value in item.properties.items() if key not in stated or stated[key] != value}
    hints = {
        "kglakeKinds": item.kinds,
        "kglakeProperties": others and json.dumps(others, sort_keys=True),
        "kglakePosition": item.position,
        "kglakeOwners": item.owners,
        "inheritedTags": item.inherited,
        "stoppedTags": item.stopped,
    }
    custom = bodies.custom_attributes({key: it for key, it in others.items() if key not in (*HOLDERS, *STORAGE)})
    attributes = {"name": item.name or "(no name)"} | kept | {key: it for key, it in (changed | hints).items() if it}
    return {"attributes": attributes} | ({"customAttributes": custom} if custom else {})


def entity(item: Item, said: Incoming, guid: str, links: Json, config: AtlasConfig) -> Json:
    """A tag that was a label or a term there goes as a label, and any other as a classification."""
    given, holders = _parted(said.native)
    labels = {tag: name for tag in item.tags if tag in (said.labels or ()) and (name := tag_names.label_name(tag))}
    marks = {f"classification:{tag_names.classification_name(tag)}" for tag in item.tags if tag not in labels}
    if said.type in (own_types.FILE, own_types.TABLE, own_types.FIELD):
        body = bodies.entity(item, guid, config.name, marks)
        body["attributes"] |= given | {"kglakeIri": said.iri}
        del body["attributes"]["kglakeMarks"]  # they are those of the catalog that made it
    else:
        body = _as_theirs(item, said, given, config)
    return body | {
        "typeName": said.type,
        "guid": guid,
        "status": "ACTIVE",
        "relationshipAttributes": holders | links,
        "classifications": list(map(bodies.classification, bodies.names_in(marks, "classification"))),
        "labels": sorted(labels.values()),
    }


def process(original: Process, guid: str, inputs: list[Json], outputs: list[Json]) -> Json:
    attributes, holders = _parted(original.native)
    return {
        "typeName": original.theirs.type,
        "guid": guid,
        "status": "ACTIVE",
        "attributes": attributes,
        "relationshipAttributes": holders | {"inputs": inputs, "outputs": outputs},
    }
