"""What the stand-in for Collibra holds, and how import commands change it."""

import uuid
from dataclasses import dataclass, field


def stock(number, series=0):
    return f"00000000-0000-0000-{series:04d}-{number:012d}"


def new_id():
    return str(uuid.uuid4())


class RejectedError(Exception):
    pass


@dataclass
class Asset:
    id: str
    name: str
    domain: str
    type: str
    display: str | None = None
    tags: set = field(default_factory=set)
    attributes: dict = field(default_factory=dict)


_PARENTS = {
    "Column": "Data Element",
    "Data Element": "Data Asset",
    "Table": "Data Asset",
    "Business Term": "Business Asset",
}
_ALLOWED = {
    "Storage Catalog": {"File"},
    "Physical Data Dictionary": {"Schema", "Table", "Column"},
    "Glossary": {"Business Term", "Acronym"},
}


class Catalog:
    def __init__(self):
        assets = {"File": 31304, "Table": 31007, "Column": 31008, "Business Term": 11001, "Acronym": 11003}
        attributes = {"Location": 203, "Technical Data Type": 219, "Note": 3116, "Description": 3114, "Definition": 202}
        self.types = {
            "domain": {new_id(): name for name in _ALLOWED},
            "asset": {stock(number): name for name, number in assets.items()} | {stock(400000002, 1): "Schema"},
            "attribute": {stock(number): name for name, number in attributes.items()}
            | {stock(500000074, 1): "Description from source system", stock(500000020, 1): "Column Position"}
            | {new_id(): "Retention"},
        }
        self.relation_types = {
            stock(7042): ("Column", "is part of", "Table"),
            stock(7043): ("Schema", "contains", "Table"),
            stock(7069): ("Data Element", "targets", "Data Element"),
            stock(7038): ("Business Asset", "represents", "Data Asset"),
            new_id(): ("File", "contains", "Table"),
            new_id(): ("Table", "is source for", "Table"),
        }
        self.stock_names = dict(self.types["asset"])
        self.communities, self.domains, self.assets, self.mappings, self.relations = {}, {}, {}, {}, {}
        self.refused_names = set()

    def type_id(self, family, given):
        key = given if isinstance(given, str) else given.get("id") or given.get("name")
        for id, name in self.types[family].items():
            if key in (id, name):
                return id
        raise RejectedError(f"The {family} type {key} does not exist.")

    def _is_a(self, asset, wanted):
        name = self.stock_names[asset.type]
        while name and name != wanted:
            name = _PARENTS.get(name)
        return bool(name)

    def _domain(self, identifier):
        key = identifier["community"]["name"], identifier["name"]
        found = (id for id, it in self.domains.items() if (self.communities[it["community"]], it["name"]) == key)
        return next(found, None)

    def find(self, identifier):
        if set(identifier) not in ({"id"}, {"externalSystemId", "externalEntityId"}, {"name", "domain"}):
            raise RejectedError("An identifier takes exactly one form.")
        if "name" in identifier:
            key = identifier["name"], self._domain(identifier["domain"])
            return next((each for each in self.assets.values() if (each.name, each.domain) == key), None)
        mapped = self.mappings.get((identifier.get("externalSystemId"), identifier.get("externalEntityId")))
        return self.assets.get(identifier.get("id", mapped))

    def named(self, name, type=None):
        (found,) = (
            it
            for it in self.assets.values()
            if it.name == name and self.stock_names[it.type] == (type or self.stock_names[it.type])
        )
        return found

    def delete(self, id):
        del self.assets[id]
        self.mappings = {key: each for key, each in self.mappings.items() if each != id}
        self.relations = {key: each for key, each in self.relations.items() if id not in key}

    def _merge_asset(self, command):
        identifier, asset = command["identifier"], self.find(command["identifier"])
        name = command.get("name") or (asset.name if asset else identifier.get("name"))
        place = command.get("domain") or identifier.get("domain")
        domain = self._domain(place) if place else asset and asset.domain
        type = self.type_id("asset", command["type"]) if "type" in command else asset and asset.type
        if not (name and domain and type):
            raise RejectedError("A new asset needs a name, a domain that exists and a type.")
        if name in self.refused_names or not all(
            0 < len(each) <= 2000 for each in (name, command.get("displayName", "-"))
        ):
            raise RejectedError("The name is not allowed.")
        if self.stock_names[type] not in _ALLOWED[self.types["domain"][self.domains[domain]["type"]]]:
            raise RejectedError("The asset type is not allowed in this domain.")
        if any((it.name, it.domain) == (name, domain) and it is not asset for it in self.assets.values()):
            raise RejectedError(f"An asset named {name} already exists in the domain.")
        given = command.get("attributes", {}).items()
        attributes = {
            self.type_id("attribute", key): [text for it in each for text in it.get("values") or [it["value"]]]
            for key, each in given
        }
        asset = asset or Asset(new_id(), name, domain, type)
        asset.name, asset.domain, asset.type, asset.display = (
            name,
            domain,
            type,
            command.get("displayName", asset.display),
        )
        asset.tags = set(command.get("tags", asset.tags))
        asset.attributes = {key: texts for key, texts in (asset.attributes | attributes).items() if texts}
        self.assets[asset.id] = asset
        if "externalSystemId" in identifier:
            self.mappings[identifier["externalSystemId"], identifier["externalEntityId"]] = asset.id

    def _merge(self, command):
        identifier, kind = command["identifier"], command["resourceType"]
        communities = {name: id for id, name in self.communities.items()}
        if kind == "Community":
            self.communities[communities.get(identifier["name"]) or new_id()] = identifier["name"]
        elif kind == "Domain":
            if not (community := communities.get(identifier["community"]["name"])):
                raise RejectedError("The community does not exist.")
            values = {
                "name": identifier["name"],
                "community": community,
                "type": self.type_id("domain", command["type"]),
            }
            domain = self.domains.setdefault(self._domain(identifier) or new_id(), {"description": ""})
            domain |= values | {"description": command.get("description", domain["description"])}
        else:
            self._merge_asset(command)

    def _relate(self, command, replaces):
        for key, identifiers in command.get("relations", {}).items():
            type, _, end = key.partition(":")
            asset, others = self.find(command["identifier"]), list(map(self.find, identifiers))
            if type not in self.relation_types or end not in ("SOURCE", "TARGET") or not all((asset, *others)):
                raise RejectedError(f"The relation {key} names a type or an asset that does not exist.")
            pairs = [(each, asset) if end == "SOURCE" else (asset, each) for each in others]
            head, _, tail = self.relation_types[type]
            if not all(self._is_a(source, head) and self._is_a(target, tail) for source, target in pairs):
                raise RejectedError(f"The relation {key} cannot join assets of these types.")
            wanted, own = {(type, source.id, target.id) for source, target in pairs}, 2 if end == "SOURCE" else 1
            stale = {it for it in self.relations if replaces and (it[0], it[own]) == (type, asset.id)} - wanted
            self.relations = {it: new_id() for it in wanted} | {
                it: id for it, id in self.relations.items() if it not in stale
            }

    def apply(self, commands, replaces=True):
        """Relations come after all assets, since the maker's first tutorial names an asset before its command."""
        errors = {}
        for step in (self._merge, lambda command: self._relate(command, replaces)):
            for index, command in enumerate(commands):
                try:
                    if index not in errors:
                        step(command)
                except RejectedError as error:
                    errors[index] = str(error)
        return errors

    def picture(self):
        """All that it holds, without the ids that it drew."""

        def name(id):
            return self.assets[id].name, self.stock_names[self.assets[id].type]

        assets = {
            name(id): (
                it.display,
                sorted(it.tags),
                {self.types["attribute"][key]: sorted(texts) for key, texts in it.attributes.items()},
            )
            for id, it in self.assets.items()
        }
        assert len(assets) == len(self.assets)
        return assets, {
            (name(head)[0], self.relation_types[type][1], name(tail)[0]) for type, head, tail in self.relations
        }
