"""`export collibra`: the catalog as one file of Import API commands, written as it is read."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from itertools import chain

from kglake.features.collibra.import_api import Command, Commands
from kglake.features.collibra.model import CollibraConfig, configured
from kglake.features.collibra.originals import Originals, portable
from kglake.features.sync.config import Selection, validated
from kglake.features.sync.reader import Reading
from kglake.kernel.operation import Session, operation
from kglake.store.sparql.pool import Download

_CHUNK = 1 << 16


def _commands(reading: Reading, config: CollibraConfig) -> Iterator[Command]:
    commands, has_twins = Commands(config, configured(config)), False
    originals = Originals(config, commands)
    yield from commands.containers(reading.hierarchy or None)
    for unit in map(portable, reading.units()):
        has_twins |= len(unit.kinds) > 1 and not unit.theirs
        for item in unit.walk():
            *_, main = made = originals.whole(item, unit) if item.theirs else commands.whole(item, unit)
            role, ends = commands.lineage(item)
            if ends:  # the maker's first tutorial also names an asset before its command
                main.setdefault("relations", {})[commands.relation(role, "SOURCE")] = list(map(commands.end, ends))
            yield from made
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


def write_commands(reading: Reading, config: CollibraConfig) -> Iterator[bytes]:
    """A JSON array with one command a line."""
    chunk, mark = bytearray(), "[\n"
    for command in _commands(reading, config):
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
) -> Download:
    """Give what the caller may see as commands for Collibra's Import API. The arguments are as in the config."""
    given = {"send": selection or Selection(), "name": name, "types": types or {}, "attributes": attributes or {}}
    config = validated(CollibraConfig, given, "The request")
    chunks = write_commands(Reading(session.run, "collibra", config.send), config)
    return Download("application/json", chain([next(chunks)], chunks))
