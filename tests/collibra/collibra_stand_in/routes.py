"""The stand-in's answers to the routes of Collibra's Core and Import APIs. Each method is named for its route."""

import copy
import json
import uuid

from tests.collibra.collibra_stand_in.catalog import Catalog, new_id


class StatusError(Exception):
    def __init__(self, status, message=""):
        self.status, self.message = status, message


def _row(kind, id, **more):
    return {"id": id, "resourceType": kind, **more}


def _fits(query, key, name):
    wanted = query.get(key, "")
    return wanted == name if query.get("nameMatchMode") == "EXACT" else wanted.lower() in name.lower()


def _matches(query, **values):
    return all(query.get(key, value) == value for key, value in values.items())


class Routes:
    """A list that a method returns is paged by the server. `endings` are how the next jobs end, without any effect."""

    def __init__(self, check_command):
        self.catalog, self._check_command = Catalog(), check_command
        self.jobs, self.endings, self.submitted = {}, [], []
        self.polls, self.first_index, self.names_commands, self.aborts_on_error = 1, 0, True, False
        self.forbidden = set()  # assets that lists leave out, and that may not be asked for

    def _asset(self, id):
        if id not in self.catalog.assets:
            raise StatusError(404, "There is no such asset.")
        if id in self.forbidden:
            raise StatusError(403, "You may not view this asset.")
        return self.catalog.assets[id]

    def _reference(self, id):
        return _row("Asset", id, name=self.catalog.assets[id].name)

    def post_import_json_job(self, query, form):
        commands = json.loads(form["file"])
        if (
            "fileName" not in form
            or not isinstance(commands, list)
            or (form.get("simulation") and form.get("continueOnError"))
        ):
            raise StatusError(400, "The request is not valid.")
        for command in commands:
            self._check_command(command)
        self.submitted.append(commands)
        job = {"commands": commands, "form": form, "polls": self.polls, "ending": None, "errors": {}}
        self.jobs[id := new_id()] = job
        return _row("Job", id, state="WAITING", result="NOT_SET")

    def get_jobs_id(self, query, id):
        job = self.jobs[id]
        job["polls"] -= 1
        if job["polls"] > 0:
            return _row("Job", id, state="RUNNING", result="NOT_SET")
        if not job["ending"] and self.endings:
            job["ending"] = self.endings.pop(0)
        if not job["ending"]:
            is_atomic = self.aborts_on_error or job["form"].get("continueOnError") != "true"
            before = copy.deepcopy(self.catalog) if is_atomic else None
            job["errors"] = self.catalog.apply(job["commands"], job["form"].get("relationsAction") != "ADD_OR_IGNORE")
            self.catalog = before if job["errors"] and is_atomic else self.catalog
            job["ending"] = (
                "COMPLETED",
                "SUCCESS" if not job["errors"] else "ABORTED" if is_atomic else "COMPLETED_WITH_ERROR",
            )
        return _row("Job", id, state=job["ending"][0], result=job["ending"][1], message="See the log.")

    def get_import_results_id_errors(self, query, id):
        job = self.jobs[id]
        return [
            {
                "errorType": "VALIDATION",
                "errorMessage": message,
                "command": {"indices": [at + self.first_index]}
                | ({"identifier": json.dumps(job["commands"][at]["identifier"])} if self.names_commands else {}),
            }
            for at, message in job["errors"].items()
        ]

    def _types(self, family, query):
        # Longest first, so that a search that is not exact finds the wrong one first.
        found = sorted(self.catalog.types[family].items(), key=lambda each: -len(each[1]))
        kind = f"{family.title()}Type"
        return [_row(kind, id, name=name) for id, name in found if _fits(query, "name", name)]

    def _type(self, family, id):
        return next((row for row in self._types(family, {}) if row["id"] == id), None)

    def get_assetTypes(self, query):
        return self._types("asset", query)

    def get_assetTypes_id(self, query, id):
        return self._type("asset", id)

    def get_attributeTypes(self, query):
        return self._types("attribute", query)

    def get_attributeTypes_id(self, query, id):
        return self._type("attribute", id)

    def get_domainTypes(self, query):
        return self._types("domain", query)

    def get_relationTypes(self, query):
        return [
            _row(
                "RelationType",
                id,
                role=role,
                sourceType=_row("AssetType", id, name=head),
                targetType=_row("AssetType", id, name=tail),
            )
            for id, (head, role, tail) in self.catalog.relation_types.items()
            if _fits(query, "sourceTypeName", head)
            and _fits(query, "role", role)
            and _fits(query, "targetTypeName", tail)
        ]

    def get_relationTypes_id(self, query, id):
        return next((row for row in self.get_relationTypes({}) if row["id"] == id), None)

    def get_communities(self, query):
        return [
            _row("Community", id, name=name)
            for id, name in self.catalog.communities.items()
            if _fits(query, "name", name)
        ]

    def get_domains(self, query):
        return [
            _row("Domain", id, name=it["name"], description=it["description"], type=self._type("domain", it["type"]))
            | {"community": _row("Community", it["community"], name=self.catalog.communities[it["community"]])}
            for id, it in self.catalog.domains.items()
            if _fits(query, "name", it["name"]) and _matches(query, communityId=it["community"])
        ]

    def get_assets(self, query):
        return [
            _row("Asset", it.id, name=it.name, displayName=it.display or it.name, type=self._type("asset", it.type))
            | {"domain": _row("Domain", it.domain, name=self.catalog.domains[it.domain]["name"])}
            for it in self.catalog.assets.values()
            if _fits(query, "name", it.name) and _matches(query, domainId=it.domain) and it.id not in self.forbidden
            if "tagNames" not in query or query["tagNames"] in it.tags
        ]

    def get_assets_id(self, query, id):
        return next(row for row in self.get_assets({}) if row["id"] == self._asset(id).id)

    def get_attributes(self, query):
        types = {row["id"]: row for row in self._types("attribute", {})}
        return [
            _row(
                "Attribute",
                str(uuid.uuid5(uuid.UUID(it.id), type + text)),
                asset=self._reference(it.id),
                type=types[type],
            )
            | {"value": float(text) if types[type]["name"] == "Column Position" else text}
            for it in self.catalog.assets.values()
            for type, texts in it.attributes.items()
            for text in texts
            if _matches(query, assetId=it.id, typeIds=type)
        ]

    def get_relations(self, query):
        return [
            _row(
                "Relation",
                id,
                type=_row("RelationType", type),
                source=self._reference(head),
                target=self._reference(tail),
            )
            for (type, head, tail), id in self.catalog.relations.items()
            if _matches(query, relationTypeId=type, sourceId=head, targetId=tail)
        ]

    def delete_relations_id(self, query, id):
        if id not in self.catalog.relations.values():
            raise StatusError(404)
        self.catalog.relations = {key: each for key, each in self.catalog.relations.items() if each != id}

    def _tags(self, names):
        return [_row("Tag", str(uuid.uuid5(uuid.NAMESPACE_URL, name)), name=name) for name in sorted(names)]

    def get_tags(self, query):
        return self._tags({tag for each in self.catalog.assets.values() for tag in each.tags})

    def get_assets_id_tags(self, query, id):
        return tuple(self._tags(self._asset(id).tags))

    def post_assets_id_tags(self, query, id, body):
        self._asset(id).tags.update(body["tagNames"])
        return self.get_assets_id_tags(query, id)

    def delete_assets_id_tags(self, query, id, body):
        self._asset(id).tags.difference_update(body["tagNames"])

    def delete_assets_id(self, query, id):
        self.catalog.delete(self._asset(id).id)

    def delete_assets_bulk(self, query, body):
        for asset in list(map(self._asset, body)):
            self.catalog.delete(asset.id)

    def get_mappings(self, query):
        return [
            _row("Mapping", id, externalSystemId=system, externalEntityId=entity, mappedResource=self._reference(id))
            for (system, entity), id in self.catalog.mappings.items()
            if _matches(query, externalSystemId=system)
        ]

    def get_mappings_externalSystem_id_externalEntity_id(self, query, system, entity):
        return next(
            (it for it in self.get_mappings({"externalSystemId": system}) if it["externalEntityId"] == entity), None
        )
