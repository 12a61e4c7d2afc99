"""The stand-in's entities, with the rules of AtlasEntityStoreV2 and EntityGraphMapper."""

import re
import uuid
from collections import defaultdict
from itertools import count

from tests.atlas.atlas_stand_in.registry import Rejection, end_of


def listed(value):
    return value if isinstance(value, list) else [] if value is None else [value]


def check_labels(labels):
    for label in labels:
        if not re.fullmatch(r"[a-zA-Z0-9_\u4e00-\u9fff-]{1,50}", label):
            raise Rejection("400-00-9B", f"Invalid label: {label}")


class Store:
    def __init__(self, types):
        self.types, self.entities, self.notifications = types, {}, []
        self.knows_markers = True  # servers before 2.2 page by offset only
        self.unreadable, self.unwritable = set(), set()  # guids, as an authorizer such as Ranger would decide
        self.links = defaultdict(list)  # by guid: {"type", "ends": (guid, guid), "guid", "status"}
        self._named, self._clock = defaultdict(set), count(1_700_000_000_000, 1000)

    def get(self, guid):
        if guid not in self.entities:
            raise Rejection("404-00-005", f"Given instance guid {guid} is invalid/not found")
        return self.entities[guid]

    def check_access(self, guids, *, writing=False):
        """One entity fails the whole request."""
        for guid in (self.unreadable | self.unwritable if writing else self.unreadable).intersection(guids):
            raise Rejection("403-00-001", f"steward is not authorized to perform this on the entity {guid}")

    def touch(self, guid):
        self.entities[guid]["updateTime"] = next(self._clock)

    def find(self, kind, name):
        """The live entity of this type, or of one below it."""
        if not self.types.is_a(kind, "ENTITY"):
            raise Rejection("400-00-014", f"Type ENTITY with name {kind} does not exist")
        found = (self.entities[guid] for guid in self._named[name])
        return next((each for each in found if kind in self.types.lineage(each["typeName"])), None)

    def _references(self, entity):
        given = (entity.get("attributes") or {}) | (entity.get("relationshipAttributes") or {})
        return {name: listed(given[name]) for name in self.types.ends(entity["typeName"]) if name in given}

    def _end(self, kind, name, references):
        """Without a `relationshipType`, Atlas takes the first relationship that has an attribute of this name."""
        ends, wanted = self.types.ends(kind)[name], {each.get("relationshipType") for each in references}
        return next((each for each in ends if each[0]["name"] in wanted), ends[0])

    def _validate(self, entity, importing):
        kind, attributes = entity["typeName"], entity.get("attributes") or {}
        references, ends = self._references(entity), self.types.ends(kind)
        for name, each in self.types.attributes(kind).items():
            is_given = any(
                (entity.get(key) or {}).get(name) is not None for key in ("attributes", "relationshipAttributes")
            )
            if name not in ends and not is_given and not each.get("isOptional"):
                raise Rejection("404-00-007", f"{kind}.{name}: mandatory attribute value missing in type {kind}")
            if name not in ends and not self.types.fits(each["typeName"], attributes.get(name)):
                raise Rejection("404-00-007", f"{kind}.{name}={attributes[name]}: invalid value for {each['typeName']}")
        for name, [(relationship, side), *_] in ends.items():
            owned = relationship["relationshipCategory"] == "COMPOSITION"
            is_old = importing and "relationshipAttributes" not in entity  # an archive from before relationships
            if owned and not end_of(relationship, side).get("isContainer") and not (references.get(name) or is_old):
                raise Rejection("404-00-007", f"{kind}.{name}: mandatory attribute value missing in type {kind}")
        for key, value in (entity.get("customAttributes") or {}).items():
            if not re.fullmatch(r"[a-zA-Z0-9_-]{1,50}", key) or len(value.encode("utf-16-le")) > 1000:
                raise Rejection("400-00-089", f"Invalid custom attribute {key}")
        check_labels(entity.get("labels") or [])
        for each in [] if importing else entity.get("classifications") or []:
            self._check_classification(each, kind)

    def _check_classification(self, classification, kind):
        name = classification["typeName"]
        if not self.types.is_a(name, "CLASSIFICATION"):
            raise Rejection("404-00-008", f"Given classification {name} was invalid")
        if (allowed := self.types.defs[name].get("entityTypes")) and not self.types.lineage(kind) & set(allowed):
            raise Rejection("400-00-055", f"Entity ({kind}) cannot be classified by {name}")
        for key, each in self.types.attributes(name).items():
            if not each.get("isOptional") and (classification.get("attributes") or {}).get(key) is None:
                raise Rejection("400-00-01A", f"{name}.{key}: mandatory attribute value missing")

    def upsert(self, body, importing=False):
        """All or nothing: every check comes before the first change."""
        if not (given := body.get("entities") or listed(body.get("entity"))):
            raise Rejection("400-00-01A", "no entities to create/update.")
        given = [each | {"guid": each.get("guid") or f"-x{n}"} for n, each in enumerate(given)]
        referred = {each["guid"]: each for each in (body.get("referredEntities") or {}).values()}
        guids, kinds, claimed = {}, {}, {}
        for entity in given:  # grows: a referred entity is stored only if something refers to it
            guid, name = entity["guid"], (entity.get("attributes") or {}).get("qualifiedName")
            name = None if entity.get("status") == "DELETED" else name  # a deleted entity has let go of its name
            holder = self.find(entity["typeName"], name)
            self._validate(entity, importing)
            if importing and holder and guid not in self.entities:
                self._change_guid(holder["guid"], guid)
            if not importing:
                self.check_access([guid, holder and holder["guid"]], writing=True)
            if not guid.startswith("-") and guid not in self.entities and not holder and not importing:
                raise Rejection("404-00-00A", f"Referenced entity {guid} is not found")
            made = guid if importing else str(uuid.uuid4())
            guids[guid] = guid if guid in self.entities else holder["guid"] if holder else made
            kinds[guids[guid]] = entity["typeName"]
            if guids[guid] in self.entities and self.entities[guids[guid]]["typeName"] != entity["typeName"]:
                raise Rejection("400-00-01A", f"{guid} is not of type {entity['typeName']}")
            rival = holder["guid"] if holder else claimed.setdefault((entity["typeName"], name), guids[guid])
            if name and rival != guids[guid]:
                raise Rejection("500-00-001", f"Adding this property violates a uniqueness constraint: {name}")
            for references in self._references(entity).values():
                given += [referred.pop(each["guid"]) for each in references if each.get("guid") in referred]
            for value in (entity.get("attributes") or {}).values():  # a reference that has no relationship type
                found = [each.get("guid") for each in listed(value) if isinstance(each, dict)]
                given += [referred.pop(each) for each in found if each in referred]
        planned = [(each, self._plan_links(each, guids, kinds, importing)) for each in given]
        changed = {guids[each["guid"]]: self._write(each, guids[each["guid"]], importing) for each in given}
        for entity, links in planned:
            for name, (end, targets) in links.items():
                if self._relink(guids[entity["guid"]], name, end, targets):
                    changed[guids[entity["guid"]]] = changed[guids[entity["guid"]]] or "UPDATE"
        mutated = defaultdict(list)
        for guid in filter(changed.get, changed):
            mutated[changed[guid]].append(self.notify(f"ENTITY_{changed[guid]}", guid))
        assigned = {old: new for old, new in guids.items() if old.startswith("-")}
        return {"guidAssignments": assigned} | ({"mutatedEntities": mutated} if mutated else {})

    def _change_guid(self, old, new):
        """RegularImport.updateVertexGuid: the entity that has the name takes the archive's guid."""
        entity = self.entities[new] = self.entities.pop(old)
        entity["guid"], self.links[new] = new, self.links.pop(old, [])
        self._named[entity["attributes"]["qualifiedName"]] ^= {old, new}
        for link in self.links[new]:
            link["ends"] = tuple(new if end == old else end for end in link["ends"])

    def _plan_links(self, entity, guids, kinds, importing):
        plan = {}
        for name, references in self._references(entity).items():
            relationship, side = end = self._end(entity["typeName"], name, references)
            plan[name] = end, []
            for each in references:
                guid = guids.get(each.get("guid"), each.get("guid"))
                if not guid:
                    guid = (self.find(each["typeName"], each["uniqueAttributes"]["qualifiedName"]) or {}).get("guid")
                if guid not in kinds and guid not in self.entities:
                    if importing and guid:  # mapObjectIdValueUsingRelationship drops it without a word
                        continue
                    raise Rejection("404-00-00A", f"Referenced entity {each} is not found")
                kind = kinds.get(guid) or self.entities[guid]["typeName"]
                if end_of(relationship, 1 - side)["type"] not in self.types.lineage(kind):
                    raise Rejection("400-00-036", f"invalid relationshipDef: {relationship['name']}: end type {kind}")
                plan[name][1].append(guid)
        return plan

    def _write(self, entity, guid, importing):
        kind, old = entity["typeName"], self.entities.get(guid)
        known = self.types.attributes(kind).keys() - self.types.ends(kind).keys()
        attributes = {name: value for name, value in (entity.get("attributes") or {}).items() if name in known}
        for name in known & attributes.keys() if old else known:  # EntityGraphMapper.mapAttribute
            if attributes.get(name) is None and self.types.attributes(kind)[name]["typeName"] in ("int", "long"):
                attributes[name] = 0
        new = old or {"typeName": kind, "guid": guid, "status": "ACTIVE", "attributes": {}, "customAttributes": {}}
        new = {"labels": []} | new | {"attributes": new["attributes"] | attributes}
        replaced = ["customAttributes"]
        # Over REST these count only on creation. An import replaces them, and the first two even if it lacks them.
        if importing or not old:
            own = [it for it in entity.get("classifications") or [] if not self._is_propagated(it, entity["guid"])]
            new["classifications"] = [self._own(each, guid, not importing) for each in own]
            new["businessAttributes"] = entity.get("businessAttributes") or {}
            replaced += ["labels", "status"] if importing else ["labels"]
        new |= {key: entity[key] for key in replaced if entity.get(key) is not None}
        self.entities[guid] = new
        if old:
            self._named[old["attributes"].get("qualifiedName")].discard(guid)
        if new["status"] == "ACTIVE" and (name := new["attributes"].get("qualifiedName")):
            self._named[name].add(guid)
        return None if new == old else "UPDATE" if old else "CREATE"

    @staticmethod
    def _is_propagated(classification, guid):
        return classification.get("propagate") and classification.get("entityGuid") not in (None, guid)

    @staticmethod
    def _own(classification, guid, default):
        propagate = classification.get("propagate")
        return classification | {"entityGuid": guid, "propagate": default if propagate is None else propagate}

    def linked(self, guid, name, status=("ACTIVE",)):
        """The links under an attribute, each with the guid at its other end."""
        return [
            (link, link["ends"][1 - side])
            for relationship, side in self.types.ends(self.entities[guid]["typeName"]).get(name, ())
            for link in self.links[guid]
            if link["type"] == relationship["name"] and link["ends"][side] == guid and link["status"] in status
        ]

    def link(self, guid, name, other, end=None):
        relationship, side = end or self.types.ends(self.entities[guid]["typeName"])[name][0]
        ends = (other, guid) if side else (guid, other)
        if end_of(relationship, 1 - side)["cardinality"] == "SINGLE":
            for link, _ in self.linked(other, end_of(relationship, 1 - side)["name"]):
                link["status"] = "DELETED"
        link = {"type": relationship["name"], "ends": ends, "guid": str(uuid.uuid4()), "status": "ACTIVE"}
        for each in {guid, other}:
            self.links[each].append(link)

    def _owns(self, guid, name):
        relationship, side = self.types.ends(self.entities[guid]["typeName"])[name][0]
        return relationship["relationshipCategory"] == "COMPOSITION" and end_of(relationship, side).get("isContainer")

    def _relink(self, guid, name, end, targets):
        """A list that is sent replaces the stored one, and an owned entity that it leaves out is deleted."""
        present = {other: link for link, other in self.linked(guid, name) if link["type"] == end[0]["name"]}
        for other in present.keys() - set(targets):
            present[other]["status"] = "DELETED"
            if self._owns(guid, name):
                self.delete(other)
        for other in dict.fromkeys(targets):
            if other not in present:
                self.link(guid, name, other, end)
        return present.keys() != set(targets)

    def owned(self, guid, status=("ACTIVE",)):
        names = [name for name in self.types.ends(self.entities[guid]["typeName"]) if self._owns(guid, name)]
        children = [other for name in names for _, other in self.linked(guid, name, status)]
        return [each for child in children for each in (child, *self.owned(child, status))]

    def delete(self, guid):
        """Soft, and with what it owns. Links to the dead stay active, as a process's do in Atlas."""
        alive = [each for each in (guid, *self.owned(guid)) if self.entities[each]["status"] == "ACTIVE"]
        for each in alive:
            self.entities[each]["status"] = "DELETED"
            self._named[self.entities[each]["attributes"].get("qualifiedName")].discard(each)
        return [self.notify("ENTITY_DELETE", each) for each in alive]

    def purge(self, guid):
        if self.get(guid)["status"] == "DELETED":
            for link in self.links.pop(guid, []):
                for end in set(link["ends"]) - {guid}:
                    self.links[end].remove(link)
            del self.entities[guid]

    def classify(self, guid, classifications):
        entity = self.get(guid)
        self.check_access([guid], writing=True)
        if not classifications:
            raise Rejection("400-00-01A", "classifications(s) not specified")
        for each in classifications:
            self._check_classification(each, entity["typeName"])
            if each["typeName"] in [own["typeName"] for own in entity["classifications"]]:
                raise Rejection("400-00-01A", f"entity: {guid}, already associated with classification: {each}")
        entity["classifications"] += [self._own(each, guid, True) for each in classifications]
        self.notify("CLASSIFICATION_ADD", guid)

    def declassify(self, guid, name):
        entity = self.get(guid)
        self.check_access([guid], writing=True)
        if not entity["classifications"]:
            raise Rejection("404-00-003", f"No classifications associated with entity: {guid}")
        if name not in [each["typeName"] for each in entity["classifications"]]:
            raise Rejection("400-00-06D", f"Classification {name} is not associated with entity")
        entity["classifications"] = [each for each in entity["classifications"] if each["typeName"] != name]
        self.notify("CLASSIFICATION_DELETE", guid)

    def classifications(self, guid):
        """Its own, and those that flow to it along relationships whose definition says so."""
        sources = [guid]
        for each in sources:
            for link in self.links[each]:
                flow = {"ONE_TO_TWO": 1, "TWO_TO_ONE": 0}.get(self.types.defs[link["type"]].get("propagateTags"))
                if flow is not None and link["status"] == "ACTIVE" and link["ends"][flow] == each:
                    sources += {link["ends"][1 - flow]} - set(sources)
        found = [each for source in sources for each in self.entities[source]["classifications"]]
        return [each for each in found if each["propagate"] or each["entityGuid"] == guid]

    def header(self, guid, more=()):
        entity, names = self.entities[guid], ("qualifiedName", "name", "owner", "description", "createTime", *more)
        values = entity["attributes"] | {"__modificationTimestamp": entity["updateTime"]}
        return {key: entity[key] for key in ("typeName", "guid", "status", "labels")} | {
            "attributes": {name: values[name] for name in names if name in values},
            "displayText": entity["attributes"].get("name"),
            "classifications": self.classifications(guid),
        }

    def minimal(self, guid):
        """EntityGraphRetriever.mapVertexToAtlasEntityMin."""
        entity = {key: value for key, value in self.entities[guid].items() if key != "businessAttributes"}
        kept = self.types.minimal(entity["typeName"])
        attributes = {name: value for name, value in entity["attributes"].items() if name in kept}
        return entity | {"attributes": attributes, "classifications": self.classifications(guid)}

    def whole(self, guid, relationships=True):
        entity, related = self.get(guid), {}
        for name, [(relationship, side), *_] in self.types.ends(entity["typeName"]).items() if relationships else ():
            entries = [
                {
                    "guid": other,
                    "typeName": self.entities[other]["typeName"],
                    "displayText": self.entities[other]["attributes"].get("name"),
                    "qualifiedName": self.entities[other]["attributes"].get("qualifiedName"),
                    "entityStatus": self.entities[other]["status"],
                    "relationshipType": link["type"],
                    "relationshipGuid": link["guid"],
                    "relationshipStatus": link["status"],
                }
                for link, other in self.linked(guid, name, ("ACTIVE", "DELETED"))
            ]
            single = end_of(relationship, side)["cardinality"] == "SINGLE"
            related[name] = (entries or [None])[-1] if single else entries
        return entity | {"relationshipAttributes": related, "classifications": self.classifications(guid)}

    def notify(self, operation, guid):
        """What Atlas would put on ATLAS_ENTITIES: only a header, and without labels."""
        self.touch(guid)
        header = {key: value for key, value in self.header(guid).items() if key != "labels"}
        if "__internal" not in self.types.lineage(header["typeName"]):
            self.notifications.append({"type": "ENTITY_NOTIFICATION_V2", "operationType": operation, "entity": header})
        return header
