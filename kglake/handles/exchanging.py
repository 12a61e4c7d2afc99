"""`lake.imports` and `lake.exports`."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from kglake.errors import InvalidInputError, NotFoundError
from kglake.exchange.dcat import exporting, importing
from kglake.exchange.dcat.exporting import DcatExport, DcatSyntax
from kglake.exchange.dcat.importing import DcatImport
from kglake.graph.documents import Document
from kglake.lineage.openlineage import importing as openlineage
from kglake.lineage.openlineage.importing import OpenLineageImport, UnresolvedDataset
from kglake.operation import Outcome, Runner, gather
from kglake.settings import MEGABYTE, Settings
from kglake.user_files import PathLike, read_document, write_chunks


def _extension(path: PathLike) -> str:
    return Path(path).suffix[1:].lower()


def _files_in(folder: Path, extensions: Collection[str]) -> list[Path]:
    """At any depth, compressed or not, and not hidden."""
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if _extension(re.sub(r"(?i)\.(gz|bz2|zstd?)$", "", path.name)) in extensions and path.is_file()
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise NotFoundError(
            f"{folder} holds no file that ends in .{', .'.join(extensions)}. Name the files themselves."
        )
    return found


def _documents(
    paths: tuple[PathLike | BinaryIO, ...], extensions: Collection[str], settings: Settings
) -> list[Document]:
    if not paths:
        raise InvalidInputError("Name at least one file or folder.")
    documents, size = [], 0
    for path in paths:
        if isinstance(path, str) and re.match(r"https?://", path):
            raise InvalidInputError(f"kglake fetches nothing. Download {path}, and import the file.")
        folder = Path(path).expanduser() if isinstance(path, str | os.PathLike) else None
        for file in _files_in(folder, extensions) if folder and folder.is_dir() else [path]:
            documents.append(read_document(file, settings))
            if (size := size + len(documents[-1].content)) > settings.load_mb * MEGABYTE:
                raise settings.passed("load_mb", "The files to import are larger than {} MB")
    return documents


@dataclass(frozen=True)
class Imports:
    _run: Runner
    _settings: Settings

    def dcat(self, *paths: PathLike | BinaryIO, source: str | None = None, dry_run: bool = False) -> DcatImport:
        """Import DCAT files, or folders of them, as one commit. Each replaces what its earlier version said.

        With `source`, they together replace all that was imported under that name.
        """
        documents = _documents(paths, [*exporting.EXTENSIONS, "n3", "nq", "trig"], self._settings)
        return self._run(importing.import_dcat, documents, source, dry_run)

    def openlineage(self, *paths: PathLike | BinaryIO, dry_run: bool = False) -> OpenLineageImport:
        """Import OpenLineage events as one commit, from JSON, arrays, JSON lines, or folders of those."""
        documents = _documents(paths, ["json", "jsonl", "ndjson"], self._settings)
        return self._run(openlineage.import_openlineage, documents, dry_run)

    def unresolved(self, *, limit: int | None = None) -> tuple[UnresolvedDataset, ...]:
        """The datasets that lineage names and no scan has found, by URL."""
        return gather(lambda cursor, size: self._run(openlineage.list_unresolved, cursor, size), limit)

    def alias(self, ref: str, url: str, *, remove: bool = False) -> Outcome:
        """Say that events know a table or a directory by this URL too. Lineage that is already there moves over."""
        return self._run(openlineage.declare_alias, ref, url, remove)


@dataclass(frozen=True)
class Exports:
    _run: Runner
    _settings: Settings

    def dcat(self, output: PathLike | BinaryIO, *, format: DcatSyntax | None = None) -> DcatExport:
        """Write the data points and tables as DCAT-AP. The syntax goes by the extension, and is Turtle without one."""
        extension = _extension(output) if isinstance(output, str | os.PathLike) else ""
        if not format and extension and extension not in exporting.EXTENSIONS:
            raise InvalidInputError(
                f"No RDF syntax goes by .{extension}. End the name in .{', .'.join(exporting.EXTENSIONS)}, "
                "or give the format (--format)."
            )
        document = self._run(exporting.export_dcat, format or exporting.EXTENSIONS[extension or "ttl"])
        write_chunks(output, [document.content.encode()])
        return document.report
