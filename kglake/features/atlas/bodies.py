"""Spells items and their lineage as Atlas entities, for an archive and for REST alike."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from kglake.features.atlas import own_types, tag_names
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.objects import HOLDERS, STORAGE
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.values import flat
from kglake.features.sync.batches import Incoming
from kglake.features.sync.items import End, Item, Process, Theirs

DEPENDENCIES = ("derivation", "influence")
# These are no properties, or Atlas refuses an entity without them.
_ALWAYS = {"qualifiedName", "name", "displayName", "description", "userDescription", "comment", "owner", "position"}
_ALWAYS |= {"type", "data_type", "dataType", "path", "clusterName", "rdbms_type"}


def type_of(item: Item) -> str:
    return own_types.FIELD if item.parent else own_types.TABLE if "table" in item.kinds else own_types.FILE


def qualified_name(item: Item, catalog: str) -> str:
    return f"{item.ref}@{catalog}"


def process_name(guid: str, dependency: str, catalog: str) -> str:
    """After its output's guid, which a rename leaves alone."""
    return f"{guid}:{dependency}@{catalog}"


def edges(item: Item | None) -> dict[str, tuple[End, ...]]:
    return dict(zip(DEPENDENCIES, (item.derived_from, item.influenced_by) if item else ((), ()), strict=True))


def reference_to(theirs: Theirs) -> Json:
    """What came by a hook message is known only by its name."""
    if theirs.id.startswith(f"{theirs.type}:"):
        return {"typeName": theirs.type, "uniqueAttributes": {"qualifiedName": theirs.id.partition(":")[2]}}
    return {"typeName": theirs.type, "guid": theirs.id}


def copies_of_tags(item: Item, config: AtlasConfig) -> set[str]:
    """The marks for its labels and terms, which stand for the tags that it does not inherit."""
    tags = [] if item.theirs else [tag for tag in item.tags if tag not in item.inherited]
    labels = {f"label:{name}" for tag in tags if config.labels and (name := tag_names.label_name(tag))}
    return labels | {f"term:{tag_names.term_name(tag)}" for tag in tags if config.terms}


def names_in(marks: Collection[str], kind: str) -> list[str]:
    return sorted(mark.partition(":")[2] for mark in marks if mark.startswith(f"{kind}:"))


def classification(name: str) -> Json:
    """Tags have followed lineage already, blocks and all. Left out, `propagate` would mean true over REST."""
    return {"typeName": name, "propagate": False, "removePropagationsOnEntityDelete": False}


def custom_attributes(properties: Mapping[str, object]) -> dict[str, str]:
    values = {key: value if isinstance(value, str) else json.dumps(value) for key, value in properties.items()}
    return {key: text for key, text in values.items() if tag_names.fits_custom_attribute(key, text)}


def entity(item: Item, guid: str, catalog: str, marks: Collection[str]) -> Json:
    """Without its links. A text that the item lacks is left out, so that a steward's stays."""
    shared = {"displayName": item.title, "description": item.description, "owner": ", ".join(item.owners)}
    texts = {name: text for name, text in shared.items() if text}
    attributes: Json = {
        "qualifiedName": qualified_name(item, catalog),
        "name": item.name or "(no name)",
        **texts,
        "kglakeIri": item.iri,
        "kglakeRef": item.ref,
        "kglakeKinds": [*item.kinds, *["nameless"] * (not item.name)],
        "kglakeMarks": sorted({*marks, *(f"attribute:{name}" for name in texts)}),
        "kglakeProperties": json.dumps(dict(item.properties), sort_keys=True) if item.properties else None,
        "owners": list(item.owners),
        "inheritedTags": list(item.inherited),
        "stoppedTags": list(item.stopped),
    }
    if item.parent:
        attributes |= {"position": item.position, "dataType": item.data_type, "nativeType": item.native_type}
    else:
        modified = round(item.modified.timestamp() * 1000) if item.modified else None
        attributes |= {"location": item.location, "mediaType": item.media_type, "size": item.size}
        attributes |= {"modifiedTime": modified, "rowCount": item.row_count}
    return {
        "typeName": type_of(item),
        "guid": guid,
        "attributes": attributes,
        "customAttributes": custom_attributes(item.properties),
        "classifications": list(map(classification, names_in(marks, "classification"))),
        "labels": names_in(marks, "label"),
    }


def place(table: str, parent: str) -> Json:
    """A field's links, by guid. Nested fields are columns of the table too, where Atlas's pages list them."""
    above = None if parent == table else {"guid": parent, "typeName": own_types.FIELD}
    return {"table": {"guid": table, "typeName": own_types.UNIT}, "parent": above}


def process(item: Item, guid: str, output: str, dependency: str, inputs: Sequence[Json], catalog: str) -> Json:
    """One for each output, as Hive writes column lineage."""
    return {
        "typeName": own_types.COLUMN_LINEAGE if item.parent else own_types.PROCESS,
        "guid": guid,
        "attributes": {
            "qualifiedName": process_name(output, dependency, catalog),
            "name": f"{dependency.title()} of {item.ref}",
            "dependency": dependency,
        },
        "relationshipAttributes": {"inputs": list(inputs), "outputs": [{"guid": output, "typeName": "DataSet"}]},
    }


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
    custom = custom_attributes({key: it for key, it in others.items() if key not in (*HOLDERS, *STORAGE)})
    attributes = {"name": item.name or "(no name)"} | kept | {key: it for key, it in (changed | hints).items() if it}
    return {"attributes": attributes} | ({"customAttributes": custom} if custom else {})


def original_entity(item: Item, said: Incoming, guid: str, links: Json, config: AtlasConfig) -> Json:
    """What came from Atlas, under its own type, guid and name, so that the same Atlas takes it as an update.

    A tag that was a label or a term there goes as a label, and any other as a classification.
    """
    given, holders = _parted(said.native)
    labels = {tag: name for tag in item.tags if tag in (said.labels or ()) and (name := tag_names.label_name(tag))}
    marks = {f"classification:{tag_names.classification_name(tag)}" for tag in item.tags if tag not in labels}
    if said.type in (own_types.FILE, own_types.TABLE, own_types.FIELD):
        body = entity(item, guid, config.name, marks)
        body["attributes"] |= given | {"kglakeIri": said.iri}
        del body["attributes"]["kglakeMarks"]  # they are those of the catalog that made it
    else:
        body = _as_theirs(item, said, given, config)
    return body | {
        "typeName": said.type,
        "guid": guid,
        "status": "ACTIVE",
        "relationshipAttributes": holders | links,
        "classifications": list(map(classification, names_in(marks, "classification"))),
        "labels": sorted(labels.values()),
    }


def original_process(original: Process, guid: str, inputs: list[Json], outputs: list[Json]) -> Json:
    attributes, holders = _parted(original.native)
    return {
        "typeName": original.theirs.type,
        "guid": guid,
        "status": "ACTIVE",
        "attributes": attributes,
        "relationshipAttributes": holders | {"inputs": inputs, "outputs": outputs},
    }
