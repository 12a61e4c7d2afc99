"""The stand-in's REST API: a method for each route, which returns the reply's body, or None for 204."""

import base64
import email
import io
import json
import re
import zipfile

from tests.atlas.atlas_stand_in.registry import Rejection
from tests.atlas.atlas_stand_in.store import check_labels

ROUTES = []


def route(methods, pattern):
    def register(function):
        prefix = "" if pattern.startswith("/admin") else "/v2"
        ROUTES.append((methods.split(), re.compile(f"/api/atlas{prefix}{pattern.replace('*', '([^/]+)')}"), function))
        return function

    return register


class Call:
    """One request."""

    def __init__(self, store, page_cap, method, query, content_type, content):
        self.store, self.types, self.page_cap = store, store.types, page_cap
        self.method, self.query, self.content_type, self.content = method, query, content_type, content

    @property
    def body(self):
        if not self.content_type.startswith("application/json"):
            raise Rejection("415-00-000", "Unsupported Media Type")
        return json.loads(self.content)

    def flag(self, name):
        return self.query.get(name, [""])[0].lower() == "true"

    @route("GET", "/types/typedefs/headers")
    def type_headers(self):
        return [{"name": name, "category": each["category"]} for name, each in self.types.defs.items()]

    @route("GET", "/types/typedefs")
    def all_types(self):
        return self.types.body(self.types.defs)

    @route("POST PUT", "/types/typedefs")
    def store_types(self):
        return self.types.store(self.body, updating=self.method == "PUT")

    @route("GET", "/types/(?:type|entity|classification)def/name/*")
    def one_type(self, name):
        if name not in self.types.defs:
            raise Rejection("404-00-001", f"Given typename {name} was invalid")
        return self.types.defs[name]

    @route("POST", "/entity(?:/bulk)?")
    def upsert(self):
        return self.store.upsert(self.body)

    def _entities(self, guids):
        """An entity is mapped once, so one that is asked for after its owner is as minimal as any owned one."""
        related, mapped = not self.flag("ignoreRelationships"), {}
        for guid in guids:
            if guid not in mapped:
                mapped[guid] = self.store.whole(guid, related)
                for each in self.store.owned(guid, ("ACTIVE", "DELETED")) if related else ():
                    mapped.setdefault(each, (self.store.minimal if self.flag("minExtInfo") else self.store.whole)(each))
        self.store.check_access(guids)
        entities, referred = [mapped[it] for it in guids], {key: it for key, it in mapped.items() if key not in guids}
        return {"referredEntities": referred} | ({"entities": entities} if entities else {})

    @route("GET DELETE", "/entity/bulk")
    def by_guids(self):
        if not (guids := self.query.get("guid")):
            raise Rejection("404-00-005", "Given instance guid [] is invalid/not found")
        if self.method == "GET":
            return self._entities(guids)
        self.store.check_access(guids, writing=True)
        deleted = [each for guid in guids if guid in self.store.entities for each in self.store.delete(guid)]
        return {"mutatedEntities": {"DELETE": deleted}} if deleted else {}

    @route("GET", "/entity/bulk/uniqueAttribute/type/*")
    def by_names(self, kind):
        names = [values[0] for key, values in self.query.items() if re.fullmatch(r"attr_\d+:qualifiedName", key)]
        return self._entities([found["guid"] for name in names if (found := self.store.find(kind, name))])

    @route("GET DELETE", "/entity/guid/*")
    def by_guid(self, guid):
        self.query["guid"] = [guid]
        reply = self.by_guids()
        return reply | {"entity": reply.pop("entities")[0]} if self.method == "GET" else reply

    @route("GET DELETE", "/entity/uniqueAttribute/type/*")
    def by_name(self, kind):
        if not (found := self.store.find(kind, self.query["attr:qualifiedName"][0])):
            raise Rejection("404-00-009", f"Instance {kind} with that unique attribute does not exist")
        return self.by_guid(found["guid"])

    @route("GET POST", "/entity/guid/*/classifications")
    def classifications(self, guid):
        if self.method == "POST":
            return self.store.classify(guid, self.body)
        return {"list": self.store.whole(guid)["classifications"]}

    @route("DELETE", "/entity/guid/*/classification/*")
    def declassify(self, guid, name):
        self.store.declassify(guid, name)

    @route("POST PUT DELETE", "/entity/guid/*/labels")
    def labels(self, guid):
        entity, given = self.store.get(guid), set(self.body)
        self.store.check_access([guid], writing=True)
        check_labels(given)
        self.store.touch(guid)
        old = set(entity["labels"])
        entity["labels"] = sorted({"POST": given, "PUT": old | given, "DELETE": old - given}[self.method])

    @route("POST", "/entity/guid/*/businessmetadata")
    def business_attributes(self, guid):
        entity = self.store.get(guid)
        entity["businessAttributes"] = entity["businessAttributes"] | self.body
        self.store.touch(guid)

    def _offset(self, marker):
        """SearchContext.MarkerUtil: a marker is an offset and a hash of the request, whose limit may have been cut."""
        if marker == "*":
            return 0
        limit, _, offset = base64.b64decode(marker).decode().partition(":")
        if int(limit) != self.body.get("limit"):
            raise Rejection("400-00-029", "Invalid marker!")
        return int(offset)

    def _listed(self, guid):
        header = self.store.header(guid, self.body.get("attributes") or ())
        scrubbed = {"guid": "-1", "attributes": {}, "classifications": []}  # AtlasAuthorizer.scrubEntityHeader
        return header | scrubbed if guid in self.store.unreadable else header

    @route("POST", "/search/basic")
    def search(self):
        asked = self.body
        if not self.types.is_a(kind := asked.get("typeName"), "ENTITY"):
            raise Rejection("400-00-073", f"{kind}: Unknown/invalid typename")
        found = [
            guid
            for guid, each in self.store.entities.items()
            if kind in self.types.lineage(each["typeName"])
            if each["status"] == "ACTIVE" or not asked.get("excludeDeletedEntities")
        ]
        if since := asked.get("entityFilters"):
            assert (since["attributeName"], since["operator"]) == ("__modificationTimestamp", "gt")
            found = [guid for guid in found if self.store.entities[guid]["updateTime"] > int(since["attributeValue"])]
        marker = asked.get("marker") if self.store.knows_markers else None
        start, limit = self._offset(marker) if marker else asked.get("offset") or 0, asked.get("limit") or 100
        end = start + (limit := min(limit, self.page_cap))
        page = list(map(self._listed, found[start:end]))
        reply = {"queryType": "BASIC", "approximateCount": len(found)} | ({"entities": page} if page else {})
        following = base64.b64encode(f"{limit}:{end}".encode()).decode() if len(page) == limit else "-1"
        return reply | ({"nextMarker": following} if marker else {})

    @route("GET", "/lineage/*")
    def lineage(self, guid):
        reached, relations = [self.store.get(guid)["guid"]], []
        for each in reached:
            for link, other in self.store.linked(each, "outputFromProcesses") + self.store.linked(each, "inputs"):
                if self.store.entities[other]["status"] == "ACTIVE":
                    relations.append({"fromEntityId": other, "toEntityId": each, "relationshipId": link["guid"]})
                    reached += {other} - set(reached)
        return {"guidEntityMap": {each: self.store.header(each) for each in reached}, "relations": relations}

    def _glossary_entity(self, kind, code, qualified, related):
        name = self.body["name"]
        if re.search(r"[@.<>]", name):
            raise Rejection("400-00-083", "name cannot contain following special chars ('@', '.', '<', '>')")
        if self.store.find(kind, qualified):
            raise Rejection(code, f"{qualified} already exists")
        attributes = {key: self.body.get(key) for key in ("shortDescription", "longDescription")}
        attributes |= {"name": name, "qualifiedName": qualified}
        entity = {"typeName": kind, "guid": "-1", "attributes": attributes, "relationshipAttributes": related}
        return attributes | {"guid": self.store.upsert({"entity": entity})["guidAssignments"]["-1"]}

    @route("POST", "/glossary")
    def add_glossary(self):
        return self._glossary_entity("AtlasGlossary", "409-00-007", self.body["name"], {})

    @route("POST", "/glossary/term")
    def add_term(self):
        if not (anchor := (self.body.get("anchor") or {}).get("glossaryGuid")):
            raise Rejection("400-00-072", "Mandatory anchor attribute is missing")
        qualified = f"{self.body['name']}@{self.store.get(anchor)['attributes']['qualifiedName']}"
        return self._glossary_entity("AtlasGlossaryTerm", "409-00-009", qualified, {"anchor": {"guid": anchor}})

    @route("POST PUT", "/glossary/terms/*/assignedEntities")
    def assign(self, term):
        """POST assigns, and skips what is assigned. PUT takes off, and needs each assignment's own guid."""
        links = {other: link for link, other in self.store.linked(self.store.get(term)["guid"], "assignedEntities")}
        for each in self.body:
            guid = self.store.get(each["guid"])["guid"]
            if self.method == "POST" and guid not in links:
                self.store.link(term, "assignedEntities", guid)
            elif self.method == "PUT":
                if guid not in links or links[guid]["guid"] != each.get("relationshipGuid"):
                    raise Rejection("400-00-080", f"Given relationshipGuid is invalid for entity {guid}")
                links[guid]["status"] = "DELETED"
            self.store.touch(guid)  # and no notification (EntityNotificationListenerV2.onTermAdded)

    @route("PUT", "/admin/purge")
    def purge(self):
        for guid in self.body:
            self.store.purge(guid)
        return {}

    @route("POST", "/admin/import")
    def import_zip(self):
        """ZipSource and ImportService: types first, then each listed entry in its turn. Other files are passed over."""
        form = email.message_from_bytes(f"Content-Type: {self.content_type}\r\n\r\n".encode() + self.content)
        [data] = [part for part in form.get_payload() if part.get_param("name", header="content-disposition") == "data"]
        archive = zipfile.ZipFile(io.BytesIO(data.get_payload(decode=True)))
        # ZipSource decodes with the platform's charset, so only ASCII is safe.
        files = {
            name.removesuffix(".json"): json.loads(archive.read(name).decode("ascii")) for name in archive.namelist()
        }
        if streamed := [each for each in files.get("entities", ()) if each]:  # ZipSourceDirect
            files["atlas-export-order"] = [each["entity"]["guid"] for each in streamed]
            files |= zip(files["atlas-export-order"], streamed, strict=True)
        if not files.get("atlas-export-order") or len({*archive.namelist()}) != len(archive.namelist()):
            raise Rejection("400-00-04E", "Attempting to import an empty ZIP file, or one that repeats an entry.")
        known = self.types.defs.keys() & self.types.named(files["atlas-typesdef"]).keys()
        self.types.store(
            {k: [d for d in v or () if d["name"] not in known] for k, v in files["atlas-typesdef"].items()}, False
        )
        for guid in files["atlas-export-order"]:
            self.store.upsert(files[guid], importing=True)
        return {"operationStatus": "SUCCESS", "exportResult": {"request": files["atlas-export-info"].get("request")}}
