"""Spells items and their lineage as Atlas entities, for an archive and for REST alike."""

from __future__ import annotations

import json
import uuid
from collections.abc import Collection, Mapping, Sequence

from kglake.features.atlas import own_types, tag_names
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.own_types import Json
from kglake.features.sync.items import End, Item, Theirs

DEPENDENCIES = ("derivation", "influence")


def type_of(item: Item) -> str:
    return own_types.FIELD if item.parent else own_types.TABLE if "table" in item.kinds else own_types.FILE


def qualified_name(item: Item, catalog: str) -> str:
    return f"{item.ref}@{catalog}"


def archive_guid(key: str, catalog: str) -> str:
    """Atlas's import keeps it, so a later export updates the same entity, even after a rename."""
    return str(uuid.uuid5(uuid.uuid5(uuid.NAMESPACE_URL, f"urn:kglake:atlas:{catalog}"), key))


def process_name(item: Item, guid: str, dependency: str, catalog: str) -> str:
    """It is the same in a push and in an archive, and after a rename. `guid` is that of the item, its output."""
    return f"{guid if item.theirs else archive_guid(item.iri, catalog)}:{dependency}@{catalog}"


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
        attributes |= {"location": item.location, "mediaType": item.media_type, "modifiedTime": modified}
        # Atlas stores 0 for a missing number, which would read as an empty table.
        numbers = {"size": item.size, "rowCount": item.row_count}
        attributes |= {name: -1 if number is None else number for name, number in numbers.items()}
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
            "qualifiedName": process_name(item, output, dependency, catalog),
            "name": f"{dependency.title()} of {item.ref}",
            "dependency": dependency,
        },
        "relationshipAttributes": {"inputs": list(inputs), "outputs": [{"guid": output, "typeName": "DataSet"}]},
    }
