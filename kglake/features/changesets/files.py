"""Finds the changeset files at a caller's paths, and names them as the catalog will remember them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.changesets.names import PATCH_EXTENSIONS, RDF_EXTENSIONS, Place, split_name
from kglake.kernel.user_files import PathLike, files_in, read_document
from kglake.settings import Settings
from kglake.sources.files.natural_order import natural
from kglake.store.documents import Document

# A path, a stream, or a name and its content.
Given: TypeAlias = PathLike | BinaryIO | tuple[str, bytes]
# YYYY/MM/DD/HH/FILE
_LIVE_DEPTH = 5


class ChangesetFiles:
    """A file goes by its path from the folder that was given, or that it lies in. That folder's name comes first."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sources: list[Path | bytes] = []
        self.names: list[str] = []
        self.warnings: list[str] = []

    def add(self, given: Given, *, stream_name: str = "input.rdfp", folders: bool = True) -> None:
        if isinstance(given, tuple):
            self._sources.append(given[1])
            self.names.append(given[0])
            return
        if not isinstance(given, str | os.PathLike):
            self._sources.append(read_document(given, self._settings).content)
            self.names.append(stream_name)
            return
        if re.match(r"https?://", str(given)):
            raise InvalidInputError(f"kglake fetches no changesets. Download {given}, and apply the files.")
        path = Path(os.path.abspath(os.path.expanduser(given)))
        if not os.path.exists(path):
            raise NotFoundError(f"There is no file or folder {given}.")
        if folders and path.is_dir():
            self._add_folder(path)
        else:
            self._add_file(path, path.parent)

    def _add_file(self, path: Path, folder: Path) -> None:
        live = "/".join(path.parts[-_LIVE_DEPTH:])
        place = Place.of(split_name(live)[0])
        name = live if place and place.hour else path.relative_to(folder.parent).as_posix()
        self._sources.append(path)
        self.names.append(name.encode(errors="replace").decode().replace("\\", "/").lstrip("/"))

    def _add_folder(self, folder: Path) -> None:
        found = {path: split_name(path.as_posix()) for path in files_in(folder, [*RDF_EXTENSIONS, *PATCH_EXTENSIONS])}
        others = [path for path, (_, kind) in found.items() if kind is None]
        if len(others) == len(found):
            raise NotFoundError(
                f"{folder} holds no file named like x.added.nt, x.removed.nt, x.modified.nt or x.rdfp. "
                "Give other files as --added, --removed or --modified."
            )
        if others:
            self.warnings.append(f"Left out {len(others):,} file(s) not named as of a changeset, such as {others[0]}.")
        for path in sorted(found.keys() - others, key=lambda path: (natural(found[path][0]), path)):
            self._add_file(path, folder)
        self._check_published(folder, (name for name, _ in found.values()))

    def _check_published(self, folder: Path, names: Iterable[str]) -> None:
        with suppress(OSError), (folder / "lastPublishedFile.txt").open(encoding="utf-8-sig", errors="replace") as file:
            last = Place.of(file.read(100).strip())
            if last and last.hour and all(each < last for each in map(Place.of, names) if each and each.hour):
                self.warnings.append(f"{folder} ends before {last.name()}, which its lastPublishedFile.txt names.")

    def document(self, index: int) -> Document:
        source = self._sources[index]
        content = source if isinstance(source, bytes) else read_document(source, self._settings).content
        return Document(self.names[index], content)

    def size(self, index: int) -> int:
        source = self._sources[index]
        return len(source) if isinstance(source, bytes) else source.stat().st_size

    def hold_pipes(self) -> None:
        """Read now what can be read only once."""
        for index, source in enumerate(self._sources):
            if isinstance(source, Path) and not source.is_file():
                self._sources[index] = self.document(index).content
