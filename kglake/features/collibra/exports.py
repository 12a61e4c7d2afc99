"""`export collibra`: the catalog as one file of Import API commands, written as it is read."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

from kglake.features.collibra.additions import Additions
from kglake.features.collibra.import_api import Command, Commands, by_id_or_name, domain_of, identifier_of, values
from kglake.features.collibra.model import CollibraConfig, configured, is_uuid
from kglake.features.collibra.names import from_notes, parts_of, to_notes, to_rich
from kglake.features.sync.batches import Incoming
from kglake.features.sync.config import Config, ConfigSource, Selection, validated
from kglake.features.sync.items import End, Item, Theirs
from kglake.features.sync.reader import ExportReport, Reading
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Session, operation
from kglake.kernel.user_files import PathLike, write_chunks
from kglake.store.sparql.pool import Download

_CHUNK = 1 << 16


def _named(theirs: Theirs) -> str | None:
    """Its present community, domain and name, if they are known."""
    key = next((each for each in (*theirs.aliases, theirs.id) if each.startswith("named/")), "")
    _, community, domain, _ = parts_of(key)
    return key if community or is_uuid(domain) else None


def _portable(theirs: Theirs | None) -> Theirs | None:
    """A mapping or a name also serves in another Collibra, and a UUID does not."""
    if not theirs:
        return None
    mapped = next((each for each in (theirs.id, *theirs.aliases) if each.startswith("mapped/")), None)
    return replace(theirs, id=mapped or _named(theirs) or theirs.id)


def portable(item: Item) -> Item:
    def ends(given: tuple[End, ...]) -> tuple[End, ...]:
        return tuple(replace(end, theirs=_portable(end.theirs)) for end in given)

    if not item.theirs and not any(end.theirs for it in item.walk() for end in it.derived_from + it.influenced_by):
        return item
    return replace(
        item,
        theirs=_portable(item.theirs),
        derived_from=ends(item.derived_from),
        influenced_by=ends(item.influenced_by),
        fields=tuple(map(portable, item.fields)),
    )


class Originals:
    """Spells what came from Collibra under its own mapping or name, to fill another Collibra.

    `domains` says of each, by community and name, whether its type is known.
    """

    def __init__(self, config: CollibraConfig, commands: Commands) -> None:
        self._config, self._commands = config, commands
        self.domains: dict[tuple[str, str], bool] = {}

    def _containers(self, community: str, domain: str, kind: str | None) -> Iterator[Command]:
        """A domain gets no command without its type, since a guess would change it where it came from."""
        if self.domains.get((community, domain)):
            return
        self.domains[community, domain] = bool(kind)
        if kind and community:
            yield {"resourceType": "Community", "identifier": by_id_or_name(community)}
            yield {"resourceType": "Domain", "identifier": domain_of(community, domain), "type": by_id_or_name(kind)}

    def _attributes(self, item: Item, unit: Item, said: Incoming) -> dict[str, list[dict[str, str]]]:
        found, stated, note = dict[str, list[str]](), set[str](), self._commands.attribute("note")
        for name, text in (said.native or {}).items():
            if name.startswith("attribute:"):
                role, key, texts = json.loads(text)
                key = {None: key, "note": "Note", "location": "URL"}.get(role)
                if role == "location" or not key or self._config.send.has_property(key):
                    found.setdefault(note if role == "note" and note else name.partition(":")[2], []).extend(texts)
                    stated.add(key or "")
        if (
            item.description
            and item.description != said.description
            and (key := self._commands.attribute("description"))
        ):
            found[key] = [to_rich(item.description)]
        given = said.properties or {}
        others = {key: it for key, it in item.properties.items() if key not in stated or given.get(key) != it}
        facts = from_notes(self._commands.notes(replace(item, properties=others), unit))[0]
        # Only what a kglake made has a path there, which need not be its path here.
        for fact, iri in (("path", item.iri), ("parent", item.parent)):
            if facts.pop(fact, None) and said.path:
                facts[fact] = next(each.original and each.original.path for each in unit.walk() if each.iri == iri)
        if note and facts:
            found[note] = [*found.get(note, ()), *to_notes(facts)]
        return {key: values(texts) for key, texts in found.items() if texts}

    def whole(self, item: Item, unit: Item) -> list[Command]:
        """The last one is its own asset."""
        assert item.theirs and item.original and unit.theirs
        said, made = item.original, list[Command]()
        main: Command = {"resourceType": "Asset", "identifier": identifier_of(item.theirs.id)}
        if named := _named(item.theirs):
            _, community, domain, name = parts_of(named)
            made += self._containers(community, domain, json.loads((said.native or {}).get("domain type", "null")))
            main |= {"name": name, "domain": domain_of(community, domain)}
            if said.path and said.is_file and said.kind == "table":  # a kglake made it, and a File beside it
                file = {"name": name, "domain": domain_of(community, "Files")}
                made += self._containers(community, "Files", *self._commands.type_of("file_domain").values())
                made.append({"resourceType": "Asset", "identifier": file, "type": self._commands.type_of("file")})
            if item.name.strip():
                main["displayName"] = item.name
        main |= {"type": by_id_or_name(said.type), "attributes": self._attributes(item, unit, said)}
        if item.parent and (key := self._commands.relation("column_in_table", "TARGET")):
            main["relations"] = {key: [identifier_of(unit.theirs.id)]}
        if item.tags:
            main["tags"] = sorted(set(map(self._commands.tag, item.tags)))
        return [*made, main]


def _copy(item: Item, unit: Item, commands: Commands, originals: Originals) -> list[Command]:
    *_, main = made = originals.whole(item, unit) if item.theirs else commands.whole(item, unit)
    role, ends = commands.lineage(item)
    if ends:  # the maker's first tutorial also names an asset before its command
        main.setdefault("relations", {})[commands.relation(role, "SOURCE")] = list(map(commands.end, ends))
    return made


def _commands(reading: Reading, config: CollibraConfig, copies: bool) -> Iterator[Command]:
    commands, has_twins = Commands(config, configured(config)), False
    originals, additions = Originals(config, commands), Additions(config, commands)
    yield from commands.containers(reading.hierarchy or None)
    for unit in map(portable, reading.units()) if copies else reading.units():
        has_twins |= len(unit.kinds) > 1 and not unit.theirs
        for item in unit.walk():
            if copies:
                yield from _copy(item, unit, commands, originals)
            else:
                yield from additions.to_theirs(item) if item.theirs else additions.to_ours(item, unit)
    reading.warnings += additions.warnings()
    if untyped := sorted(name for name, is_typed in originals.domains.items() if not is_typed):
        reading.warnings.append(
            f"Another Collibra needs domains whose types were not imported ({len(untyped):,}), such as "
            f"{untyped[0][1][:200]!r}. Make them there first."
        )
    if has_twins and not commands.relation("table_in_file", "SOURCE") and config.types.get("table_in_file", "stock"):
        reading.warnings.append(
            "Files are not related to their tables, since the id of `File contains Table` is not known. Give it in the "
            "config as collibra.types.table_in_file, or use `kglake push collibra`, which asks the server."
        )


def _written(reading: Reading, config: CollibraConfig, copies: bool) -> Iterator[bytes]:
    """A JSON array with one command a line."""
    chunk, mark = bytearray(), "[\n"
    for command in _commands(reading, config, copies):
        chunk += (mark + json.dumps(command, ensure_ascii=False)).encode()
        mark = ",\n"
        if len(chunk) > _CHUNK:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk) + b"\n]\n"


@operation("POST", "/export/collibra", writes=False)
def export_collibra(
    session: Session,
    selection: Selection | None = None,
    name: str = "kglake",
    types: Mapping[str, str | None] | None = None,
    attributes: Mapping[str, str] | None = None,
    copies: bool = False,
) -> Download:
    """Give what the caller may see as commands for Collibra's Import API. The arguments are as in the config.

    With `copies`, what came from Collibra is copied too, which is for filling another Collibra.
    """
    given = {"send": selection or Selection(), "name": name, "types": types or {}, "attributes": attributes or {}}
    config = validated(CollibraConfig, given, "The request")
    chunks = _written(Reading(session.run, "collibra", config.send), config, copies)
    return Download("application/json", chain([next(chunks)], chunks))


class Exports(Calls, under="exports"):
    def collibra(
        self, output: PathLike | BinaryIO, *, config: ConfigSource = None, copies: bool = False
    ) -> ExportReport:
        """Write the files, tables and fields that the config selects as commands for Collibra's Import API.

        With `copies`, what came from Collibra is copied too, which is for filling another Collibra.
        """
        section = Config.read(config, optional=True).section("collibra", CollibraConfig)
        reading = Reading(self._run, "collibra", section.send)
        write_chunks(output, _written(reading, section, copies))
        return reading.report()
