"""Takes an upload's bytes into the staging folder, within the size limit, and reads what they hold."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, TypeVar

from kglake.errors import InvalidInputError, LimitError, UnavailableError
from kglake.features.uploads.content import Staging
from kglake.kernel.operation import Session, Upload
from kglake.kernel.transfers import Progress
from kglake.settings import MEGABYTE, Settings
from kglake.sources.files import formats
from kglake.sources.files.descriptions import FileDescription
from kglake.sources.files.objects import sha256_of
from kglake.store.sparql.messages import Call
from kglake.store.sparql.pool import Pool
from kglake.store.store import Store

# Reading a table gets the time of a query, and a second more for each so many bytes.
_BYTES_PER_SECOND = 2 * MEGABYTE
T = TypeVar("T")


def refuse_large(settings: Settings, size: int) -> None:
    if size > settings.file_mb * MEGABYTE:
        raise settings.passed("file_mb", "Nothing was stored: the upload is larger than {} MB")


class Receiver:
    def __init__(self, staging: Staging, settings: Settings, progress: Progress) -> None:
        self._staging, self._settings, self._progress = staging, settings, progress

    def _chunks(self, upload: Upload) -> Iterator[bytes]:
        while True:
            try:
                chunk = upload.stream.read(MEGABYTE)
            except OSError as error:
                raise InvalidInputError(f"Nothing was stored: {upload.name} cannot be read: {error}.") from None
            if not chunk:
                return
            self._progress.received += len(chunk)
            refuse_large(self._settings, self._progress.received)
            self._staging.require_room(len(chunk))
            yield chunk

    def file(self, upload: Upload) -> Path:
        path = self._staging.new_path(upload.name)
        with path.open("wb") as file:
            file.writelines(self._chunks(upload))
        return path

    def bundle(self, name: str, uploads: Sequence[Upload]) -> Path:
        path = self._staging.new_path(name)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for upload in uploads:
                with archive.open(upload.name, "w", force_zip64=True) as member:
                    member.writelines(self._chunks(upload))
        return path

    def joined(self, session: Session, name: str, first: BinaryIO, then: Path) -> tuple[Path, tuple[str, ...]]:
        """With it, notes of what was left out. What may be a table is read by a worker."""
        path = self._staging.new_path(name)
        with first, path.open("wb") as file:
            while chunk := first.read(MEGABYTE):
                self._staging.require_room(len(chunk))
                file.write(chunk)
        self._staging.require_room(then.stat().st_size)
        if formats.format_by_name(name).reader:
            notes = _aside(session, path.stat().st_size + then.stat().st_size, _extend, name, path, then)
        else:
            notes = _extend(None, name, path, then)
        refuse_large(self._settings, path.stat().st_size)
        return path, tuple(notes)


def _aside(session: Session, size: int, function: Callable[..., T], *arguments: object) -> T:
    """Reading needs no catalog, so all accounts share the few workers that have loaded the readers' libraries."""
    seconds = session.settings.query_seconds + size / _BYTES_PER_SECOND
    value: T = Pool(session.service.workers, session.tenant.lease, session.settings).call_aside(
        Call(function, arguments, seconds=seconds)
    )
    return value


def _extend(_: Store | None, name: str, path: Path, addition: Path) -> list[str]:
    from kglake.features.uploads.appends.joint import extend

    return extend(name, path, addition)


def _read(_: Store | None, path: Path) -> FileDescription:
    from kglake.sources.files.files import read_file
    from kglake.sources.files.folders import Entry, current_stamp
    from kglake.sources.files.options import ReadOptions

    outcome = read_file(Entry("", str(path), current_stamp(str(path))), ReadOptions())
    if outcome is None or outcome[0].sha256 is None:
        raise OSError(outcome[0].error if outcome else "the file is gone")
    return outcome[0]


def describe(session: Session, path: Path) -> FileDescription:
    """What may be a table is read by a worker, which can be stopped. The file is stored even then."""
    from kglake.sources.files.folders import current_stamp

    named = formats.format_by_name(path.name)
    if formats.extension(path.name) and not named.reader:
        return _read(None, path)
    try:
        return _aside(session, path.stat().st_size, _read, path)
    except (LimitError, UnavailableError):
        error = "reading its fields took too long or too much memory"
        return FileDescription("", current_stamp(str(path)), sha256_of(path), named.media_type, error=error)
