"""The stand-in's types: Atlas's own model files with their patches, and the rules for creating and updating more."""

import json
import re

KINDS = {
    "enumDefs": "ENUM",
    "structDefs": "STRUCT",
    "classificationDefs": "CLASSIFICATION",
    "entityDefs": "ENTITY",
    "relationshipDefs": "RELATIONSHIP",
    "businessMetadataDefs": "BUSINESS_METADATA",
}
NUMBERS = {"byte", "short", "int", "long", "float", "double", "biginteger", "bigdecimal", "date"}
PRIMITIVES = NUMBERS | {"string", "boolean", "objectid"}


class Rejection(Exception):
    """The codes that clients branch on are Atlas's. In the others, only the status is."""

    def __init__(self, code, message):
        super().__init__(f"ATLAS-{code}: {message}")
        self.status, self.body = int(code[:3]), {"errorCode": f"ATLAS-{code}", "errorMessage": message}


class Registry:
    def __init__(self, models):
        self.defs, self._cache = {}, {}
        self.refused = set()  # names of types that the account may not create
        for file in sorted(models.glob("*/*.json")):
            self.defs |= self.named(json.loads(file.read_text()))
        for file in sorted(models.glob("*/patches/*.json")):
            for patch in json.loads(file.read_text())["patches"]:
                if target := self.defs.get(patch["typeName"]):
                    self._patch(target, patch)

    @staticmethod
    def named(body):
        return {each["name"]: each | {"category": KINDS[kind]} for kind in KINDS for each in body.get(kind) or []}

    @staticmethod
    def _patch(target, patch):
        if patch["action"] in ("ADD_ATTRIBUTE", "UPDATE_ATTRIBUTE"):
            merged = {each["name"]: each for each in target.get("attributeDefs", []) + patch["attributeDefs"]}
            target["attributeDefs"] = list(merged.values())
        elif patch["action"] == "ADD_SUPER_TYPES":
            target["superTypes"] = target.get("superTypes", []) + patch["superTypes"]
        elif patch["action"] == "UPDATE_TYPEDEF_OPTIONS":
            target["options"] = target.get("options", {}) | patch["typeDefOptions"]
        elif patch["action"] == "UPDATE_ENUMDEF":
            target["elementDefs"] += patch["elementDefs"]

    def body(self, names):
        return {kind: [self.defs[n] for n in names if self.defs[n]["category"] == KINDS[kind]] for kind in KINDS}

    def is_a(self, name, category):
        return self.defs.get(name, {}).get("category") == category

    def lineage(self, name):
        """The type and all above it."""
        if name not in self._cache:
            self._cache[name] = {name}.union(*map(self.lineage, self.defs[name].get("superTypes") or []))
        return self._cache[name]

    def attributes(self, name):
        return {
            each["name"]: each for kind in self.lineage(name) for each in self.defs[kind].get("attributeDefs") or []
        }

    def minimal(self, name):
        """The attributes that `minExtInfo` leaves of an owned entity (AtlasEntityType.minInfoAttributes)."""
        shown = json.loads((self.defs[name].get("options") or {}).get("schemaAttributes", "[]"))
        return {"qualifiedName", "name", "description", "owner", "createTime", *shown}

    def ends(self, name):
        """By attribute name: each relationship, and which of its ends (0 or 1) this type is at."""
        if ("ends", name) not in self._cache:
            found = self._cache["ends", name] = {}
            for each in self.defs.values():
                for side in (0, 1) if each["category"] == "RELATIONSHIP" else ():
                    if end_of(each, side)["type"] in self.lineage(name):
                        found.setdefault(end_of(each, side)["name"], []).append((each, side))
        return self._cache["ends", name]

    def store(self, body, updating):
        given = self.named(body)
        for name, each in given.items():
            if name in self.defs and not updating:
                raise Rejection("409-00-001", f"Given type {name} already exists")
            if name in self.refused:
                raise Rejection("403-00-001", f"steward is not authorized to perform create type {name}")
            if updating:
                self._check_update(each)
            self._check(each, self.defs | given)
        self.defs |= given
        if body.get("entityDefs") or body.get("relationshipDefs") or updating:
            self._cache.clear()
        return self.body(given)

    def _check_update(self, new):
        if not self.is_a(new["name"], new["category"]):
            raise Rejection("404-00-001", f"Given typename {new['name']} was invalid")
        old = self.defs[new["name"]]
        before, after = ({each["name"]: each for each in d.get("attributeDefs") or []} for d in (old, new))
        if before.keys() - after.keys():
            raise Rejection("400-00-01B", f"{new['name']}: attribute delete is not supported")
        if set(old.get("superTypes") or []) - set(new.get("superTypes") or []):
            raise Rejection("400-00-01C", "superType remove is not supported")
        if any(not after[name].get("isOptional") for name in after.keys() - before.keys()):
            raise Rejection("400-00-01D", f"{new['name']}: can not add mandatory attribute")

    @staticmethod
    def _check(new, known):
        name, dot = new["name"], "." * (new["category"] == "CLASSIFICATION")
        if name in PRIMITIVES:
            raise Rejection("400-00-035", f"Forbidden name: {name}")
        if name in ("description", "version", "options", "name", "servicetype"):  # AtlasAbstractDefStoreV2
            raise Rejection("400-00-102", f"Unsupported {new['category']} name")
        if not re.fullmatch(f"[a-zA-Z][a-zA-Z0-9_ {dot}]*", name):
            raise Rejection("400-00-019", f"{name}: invalid name for {new['category']}")
        used = [word for each in new.get("attributeDefs") or [] for word in re.findall(r"\w+", each["typeName"])]
        used += new.get("superTypes") or []
        if new["category"] == "RELATIONSHIP":
            ends = [end_of(new, side) for side in (0, 1)]
            used += [end["type"] for end in ends]
            containers = sum(bool(end.get("isContainer")) for end in ends)
            if containers != (new["relationshipCategory"] != "ASSOCIATION"):
                raise Rejection("400-00-02B", f"{name} has {containers} containers")
        if missing := set(used) - known.keys() - PRIMITIVES - {"array", "map"}:
            raise Rejection("404-00-001", f"Given typename {min(missing)} was invalid")

    def fits(self, kind, value):
        """Whether an attribute of this type can hold the value. References are the store's to check."""
        if value is None or kind == "string":
            return True
        if kind in NUMBERS:
            return not isinstance(value, bool) and bool(re.fullmatch(r"-?[\d.]+", str(value)))
        if kind.startswith("array<"):
            return isinstance(value, list) and all(self.fits(kind[6:-1], each) for each in value)
        if kind.startswith("map<"):
            return isinstance(value, dict)
        if kind == "boolean":
            return str(value).lower() in ("true", "false")
        if self.is_a(kind, "ENUM"):
            return str(value).upper() in [each["value"].upper() for each in self.defs[kind]["elementDefs"]]
        return isinstance(value, dict)


def end_of(relationship, side):
    return relationship[f"endDef{side + 1}"]
