"""Imports Atlas's archives, entities and notifications from files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kglake.errors import InvalidInputError
from kglake.features.atlas.archives import INFO, ORDER, entries, is_archive
from kglake.features.atlas.entities import Link
from kglake.features.atlas.envelopes import Envelopes
from kglake.features.atlas.messages import Gathering
from kglake.features.atlas.objects import batch_of
from kglake.features.sync.imports import ImportReport, record_batch
from kglake.kernel.operation import Session, operation
from kglake.model.json_events import unpacked, values_in
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document

EXTENSIONS = ("zip", "json", "jsonl", "ndjson")


def _files(documents: Sequence[Document], settings: Settings) -> Iterator[Document]:
    room = settings.load_mb * MEGABYTE
    for document in documents:
        whole = unpacked(document, settings, room)
        for each in entries(whole, settings, room) if is_archive(whole) else [whole]:
            file = unpacked(each, settings, room)
            room -= len(file.content)
            yield file


def _gather(documents: Sequence[Document], settings: Settings) -> tuple[Gathering, list[str]]:
    gathering, envelopes, warnings = Gathering(), Envelopes(settings), list[str]()
    listed, strange, is_atlas = list[str](), list[str](), False
    for file in _files(documents, settings):
        name = re.split(r"[/\\ ]", file.name)[-1]
        for where, value in values_in(file):
            if name == ORDER:
                listed.append(str(value))
            elif name == INFO:
                if isinstance(value, dict) and value.get("operationStatus") not in (None, "SUCCESS"):
                    warnings.append(f"{file.name} says that the export did not succeed, so it may lack entities.")
            # The streamed layout ends its array with an empty object.
            elif (message := envelopes.open(value, where)) not in (None, {}) and not gathering.read(message, where):
                strange.append(f"{where} is no entity, notification or type definition of Atlas's.")
                continue
            is_atlas = True
    if strange and not is_atlas:
        raise InvalidInputError(f"{strange[0]} Give an export ZIP, or JSON as Atlas writes it. Nothing was stored.")
    if missing := [guid for guid in listed if not gathering.find(Link("", guid))]:
        warnings.append(f"The export lists entities that it lacks ({len(missing):,}), such as {missing[0][:60]}.")
    warnings += [f"Left out the split message {name[:60]}, which lacks parts." for name in envelopes.parts]
    return gathering, [*warnings, *gathering.warnings(), *strange]


@operation("POST", "/import/atlas", role="admin")
def import_atlas(
    session: Session, documents: Sequence[Document], server: str | None = None, dry_run: bool = False
) -> ImportReport:
    """Import Atlas's export ZIPs, entities or notifications, as one commit. `server` is its URL, for links."""
    if server and not re.match(r"https?://", server):
        raise InvalidInputError("The URL of Atlas must start with https:// or http://.")
    gathering, warnings = _gather(documents, session.settings)
    batch = batch_of(gathering, server)
    if not (batch.objects or batch.flows or batch.deleted or batch.broader):
        held = (
            "only records of statements, storage or processes without lineage" if gathering.entities else "no entities"
        )
        warnings.insert(0, f"There is nothing to import: {', '.join(it.name for it in documents[:3])} holds {held}.")
    return record_batch(session, "atlas", replace(batch, warnings=tuple(warnings)), dry_run=dry_run)
