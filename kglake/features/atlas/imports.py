"""Imports Atlas's archives, entities and notifications from files. Nothing is extracted to disk."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

from kglake.errors import InvalidInputError
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.entities import Link
from kglake.features.atlas.messages import Envelopes, Gathering
from kglake.features.atlas.objects import batch_of
from kglake.features.sync.config import Config, ConfigSource
from kglake.features.sync.imports import ImportReport, record_batch
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Session, operation
from kglake.kernel.user_files import PathLike, read_documents
from kglake.model.json_events import unpacked, values_in
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document

TYPES, ORDER, INFO = "atlas-typesdef.json", "atlas-export-order.json", "atlas-export-info.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_EXTENSIONS = ("zip", "json", "jsonl", "ndjson")


def is_archive(document: Document) -> bool:
    return document.content[:4] in (b"PK\x03\x04", b"PK\x05\x06")


def _escapes(name: str) -> bool:
    return bool(re.match(r"[/\\]|[A-Za-z]:", name)) or ".." in re.split(r"[/\\]", name)


def _is_content(name: str) -> bool:
    """An archive that was unpacked and zipped again has a folder around its files, and its system's own files."""
    return name.lower().endswith(".json") and not any(re.match(r"\.[^/]|__MACOSX$", part) for part in name.split("/"))


def entries(document: Document, settings: Settings, room: float) -> Iterator[Document]:
    """The JSON files in an export ZIP of either layout, which together fit in `room` bytes."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(document.content))
        listed = archive.infolist()
        if escaping := next((each.filename for each in listed if _escapes(each.filename)), None):
            raise InvalidInputError(
                f"{document.name} has an entry whose path leaves the archive: {escaping[:200]!r}. Atlas writes no "
                "such entry, so export it again. Nothing was stored."
            )
        if sum(each.file_size for each in listed) > room:
            raise settings.passed("load_mb", document.name + " unpacks to more than {} MB")
        for each in listed:
            if each.flag_bits & 1:
                raise InvalidInputError(f"{document.name} is encrypted. Zip it again without a password.")
            if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # Only these two are expanded in bounded steps by `zipfile`, and Java writes no other.
                raise InvalidInputError(f"{document.name} is not compressed with Deflate. Zip it again with that.")
            if _is_content(each.filename):
                with archive.open(each) as entry:
                    # An entry that is longer than it declares is cut here, and fails its checksum.
                    yield Document(f"{document.name}: {each.filename}", entry.read(each.file_size + 1))
    except _DAMAGE as error:
        raise InvalidInputError(
            f"{document.name} is a damaged ZIP: {error}. Export or copy it again. Nothing was stored."
        ) from None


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


class Imports(Calls, under="imports"):
    def atlas(
        self,
        *paths: PathLike | BinaryIO,
        config: ConfigSource = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> ImportReport:
        """Import Atlas's export ZIPs, entities or notifications, or folders of them, in order and as one commit."""
        server = Config.read(config, optional=True).section("atlas", AtlasConfig).url
        return self._run(import_atlas, read_documents(paths, _EXTENSIONS, self._settings, encoding), server, dry_run)
