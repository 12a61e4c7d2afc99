"""What an entity's type is, going by the type definitions at hand, and else by its name."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from kglake.features.atlas.own_types import KINDS, Json
from kglake.features.atlas.tag_names import tag_of
from kglake.model.json_events import listed, texts_in
from kglake.store.view import reachable


class KnownTypes:
    """`definitions` has each by name, with the key of the list that it was in."""

    def __init__(self) -> None:
        self.definitions: dict[str, tuple[str, Json]] = {}
        self._families: dict[str, set[str]] = {}

    def add(self, body: Json) -> None:
        self._families.clear()
        for kind in KINDS:
            for each in body[kind] if isinstance(body.get(kind), list) else ():
                if isinstance(each, dict) and isinstance(each.get("name"), str):
                    self.definitions[each["name"]] = kind, each

    def _supertypes(self, name: str) -> list[str]:
        return texts_in(self.definitions.get(name, ("", {}))[1].get("superTypes"))

    def family(self, name: str) -> set[str]:
        """The type and all above it."""
        if name not in self._families:
            self._families[name] = reachable([name], self._supertypes) | {name}
        return self._families[name]

    def fits(self, name: str, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, self.family(name)))

    def option(self, name: str, key: str) -> str | None:
        options = self.definitions.get(name, ("", {}))[1].get("options")
        return value if isinstance(options, dict) and isinstance(value := options.get(key), str) else None

    def can_be_attached(self, name: str) -> bool:
        """Whether it is a classification that fits any entity, and asks for no value."""
        family = [self.definitions[each] for each in self.family(name) if each in self.definitions]
        return all(
            kind == "classificationDefs"
            and not each.get("entityTypes")
            and all(attribute.get("isOptional") for attribute in each.get("attributeDefs") or ())
            for kind, each in family
        )

    def _attributes(self, name: str) -> list[Json]:
        family = (self.definitions[each][1] for each in self.family(name) if each in self.definitions)
        return [it for each in family for it in listed(each.get("attributeDefs")) if isinstance(it, dict)]

    def mandatory(self, name: str) -> list[str] | None:
        """The attributes that even an update must give. None if a definition that would tell is missing."""
        if not self.family(name) <= self.definitions.keys():
            return None
        return sorted({str(it.get("name")) for it in self._attributes(name) if not it.get("isOptional")})

    def is_list(self, name: str, attribute: str) -> bool:
        kinds = (str(it.get("typeName")) for it in self._attributes(name) if it.get("name") == attribute)
        return any(kind.startswith("array<") for kind in kinds)

    def broader(self, catalog: str | None) -> dict[str, tuple[str, ...]]:
        """The hierarchy of classifications, as tags, without the part that `catalog` sent."""
        found = {}
        for name, (kind, _) in self.definitions.items():
            above = list(map(tag_of, self._supertypes(name)))
            if self.option(name, "kglakeCatalog") != catalog:
                with suppress(ValueError, RecursionError):
                    above += texts_in(json.loads(self.option(name, "kglakeBroader") or "[]"))
            if kind == "classificationDefs" and above:
                found[tag_of(name)] = tuple(sorted(above))
        return found
