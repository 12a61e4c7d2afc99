"""Spells, for an archive, the entities that Atlas holds already.

An import replaces all classifications and business attributes of each entity that it lists, and any labels,
user-defined properties and terms that it gives (AtlasEntityStoreV2.createOrUpdateForImport). So an entity goes back
with all that it had.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

from kglake.features.atlas import bodies, tag_names
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.entities import COPY
from kglake.features.atlas.objects import HELD, HOLDERS, OURS, STORAGE
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.tag_names import tag_of
from kglake.features.atlas.values import flat
from kglake.features.sync.batches import Incoming
from kglake.features.sync.config import Selection
from kglake.features.sync.items import Item, Process

# These are no properties, or Atlas refuses an entity without them.
_ALWAYS = {"qualifiedName", "name", "displayName", "description", "userDescription", "comment", "owner", "position"}
_ALWAYS |= {"type", "data_type", "dataType", "path", "clusterName", "rdbms_type"}


def _parted(native: Mapping[str, str] | None) -> tuple[Json, Json, Json | None]:
    """Attributes, links to holders, and what an import would replace."""
    values = {}
    for key, text in (native or {}).items():
        with suppress(ValueError):  # a purge has replaced a number
            values[key] = json.loads(text)
    held = values.pop(HELD, None)
    links = {
        key: it
        for key in HOLDERS
        if isinstance(it := values.get(key), dict) and it.keys() & {"guid", "uniqueAttributes"}
    }
    return {key: value for key, value in values.items() if key not in links}, links, held


def is_only_named(said: Incoming) -> bool:
    return not said.iri and {*(said.native or ())} <= {"qualifiedName", HELD}


def _selected(values: Json, send: Selection) -> Json:
    return {
        key: value
        for key, value in values.items()
        if key in _ALWAYS or all(send.has_property(name) for name, _ in flat({key: value}))
    }


def _tags_in(held: Json) -> list[str]:
    names = [it["typeName"] for it in held.get("classifications", ())] + held.get("labels", [])
    return [tag_of(name) for name in names + [it["displayText"] or "" for it in held.get("meanings", ())]]


def _can_give_back(held: Json | None, send: Selection) -> bool:
    """Not if it is unknown, or the selection keeps a part of it out of the archive."""
    if held is None:
        return False
    values = held.get("businessAttributes", {}) | held.get("customAttributes", {})
    return all(map(send.has_tag, _tags_in(held))) and _selected(values, send) == values


def _lacking(tags: Iterable[str], classifications: Iterable[Json]) -> list[Json]:
    """Classifications for the tags that are not among these. Letter case does not tell tags apart."""
    present = {tag_of(each["typeName"]).casefold() for each in classifications}
    return [bodies.classification(tag_names.classification_name(tag)) for tag in tags if tag.casefold() not in present]


def gains_tags(item: Item, said: Incoming) -> bool:
    """Whether the catalog has a tag for Atlas's own entity that it lacks there."""
    held = _parted(said.native)[2]
    present = ({"typeName": tag} for tag in said.tags or ()) if held is None else held.get("classifications", ())
    return bool(item.own and _lacking(item.own.tags, present))


def tagged(item: Item, said: Incoming, send: Selection) -> Json | None:
    """The update that adds our tags to Atlas's own entity, or None if no update is safe.

    It gives only the attributes that Atlas insists on, so that the others keep their values, and no status, which
    would bring back an entity that was deleted since.
    """
    given, holders, held = _parted(said.native)
    if held is None or not item.own or said.type in OURS:
        return None
    if "mandatory" in held:
        given = {key: value for key, value in given.items() if key in (*held["mandatory"], "qualifiedName", "name")}
    replaced: Json = {key: held[key] for key in ("classifications", "businessAttributes") if key in held}
    if not _can_give_back(replaced, send) or ("mandatory" in held and _selected(given, send) != given):
        return None
    present = held.get("classifications", [])
    return replaced | {
        "typeName": said.type,
        "guid": said.key,
        "attributes": _selected(given, send),
        "relationshipAttributes": holders | held.get("links", {}),
        "classifications": present + _lacking(item.own.tags, present),
    }


def added_by_others(said: Incoming, send: Selection) -> Json | None:
    """What stewards have put on an entity of ours, or None if an archive cannot give all of it back."""
    held = _parted(said.native)[2]
    return held if _can_give_back(held, send) else None


def our_terms(said: Incoming) -> dict[str, str]:
    """The guids, by name, of the terms of our glossary that an entity of ours has in Atlas."""
    return dict((_parted(said.native)[2] or {}).get("terms", {}))


def has_our_process(said: Incoming | None, dependency: str) -> bool:
    return dependency in ((said and _parted(said.native)[2]) or {}).get("lineage", ())


def is_under_another_name(said: Incoming, guid: str, name: str) -> bool:
    """Whether an import would find the entity neither by this guid nor by this name, and so make a second one."""
    return said.key != guid and _parted(said.native)[0].get("qualifiedName") != name


def marks_in(held: Json) -> set[str]:
    """What is a steward's must not be marked as ours, or a later push would take it off."""
    kinds = {f"classification:{it['typeName']}" for it in held.get("classifications", ())}
    return kinds | {f"label:{name}" for name in held.get("labels", ())}


def keeping(entity: Json, held: Json) -> Json:
    """An entity of ours, with what others added."""
    related = entity["relationshipAttributes"]
    return entity | {
        "classifications": held.get("classifications", []) + entity["classifications"],
        "businessAttributes": held.get("businessAttributes", {}),
        "labels": held.get("labels", []) + entity["labels"],
        "customAttributes": held.get("customAttributes", {}) | entity["customAttributes"],
        "relationshipAttributes": related | {"meanings": held.get("meanings", []) + related.get("meanings", [])},
    }


def _as_theirs(item: Item, said: Incoming, given: Json, held: Json, send: Selection) -> Json:
    kept = _selected(given, send)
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
    business = _selected(held.get("businessAttributes", {}), send)
    attributes = {"name": item.name or "(no name)"} | kept | {key: it for key, it in (changed | hints).items() if it}
    return {"attributes": attributes, "businessAttributes": business} | ({"customAttributes": custom} if custom else {})


def copied(item: Item, said: Incoming, guid: str, links: Json, config: AtlasConfig) -> Json:
    """What came from Atlas as the catalog has it now, under its own type, guid and name, for another Atlas or kglake.

    A tag that was a label or a term there goes as a label, and any other as a classification.
    """
    given, holders, held = _parted(said.native)
    held, tags = held or {}, {tag.casefold() for tag in item.tags}
    labels = {tag: name for tag in item.tags if tag in (said.labels or ()) and (name := tag_names.label_name(tag))}
    present = [it for it in held.get("classifications", ()) if tag_of(it["typeName"]).casefold() in tags]
    if said.type in OURS:
        body = bodies.entity(item, guid, config.name, ())
        body["attributes"] |= given | {"kglakeIri": said.iri}
        del body["attributes"]["kglakeMarks"]  # they are those of the catalog that made it
    else:
        body = _as_theirs(item, said, given, held, config.send)
    # A link that has not changed keeps the type of its relationship.
    links = {name: holders[name] if it.items() <= holders.get(name, {}).items() else it for name, it in links.items()}
    return body | {
        "typeName": said.type,
        "guid": guid,
        "attributes": body["attributes"] | {COPY: True},
        "relationshipAttributes": held.get("links", {}) | holders | links,
        "classifications": present + _lacking((tag for tag in item.tags if tag not in labels), present),
        "labels": sorted(labels.values()),
    }


def copied_process(original: Process, guid: str, inputs: list[Json], outputs: list[Json]) -> Json:
    attributes, holders, _ = _parted(original.native)
    return {
        "typeName": original.theirs.type,
        "guid": guid,
        "attributes": attributes,
        "relationshipAttributes": holders | {"inputs": inputs, "outputs": outputs},
    }
