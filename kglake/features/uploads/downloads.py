"""Reads content back, whole or by range.

Content can move to another tier while it is read. An open object, unlike an open file, goes with it.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from kglake.errors import ConflictError, InvalidInputError, RangeError, StorageError
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.download_log import note_download
from kglake.features.uploads.families import require_file_too
from kglake.kernel.operation import Session, operation
from kglake.model.facts import Facts
from kglake.model.files import find_managed_file
from kglake.store.log import read_bytes
from kglake.store.sparql.pool import Download
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import CONTENT_GRAPH, DCAT, KGL


def explained(error: BaseException) -> str:
    """Why content cannot be read or stored, as a clause."""
    cause: BaseException | None = error
    while cause:
        if "InvalidObjectState" in str(cause):
            return (
                "it is in an S3 archive class. The operator must restore it (aws s3api restore-object), and keep the "
                "bucket's own lifecycle rules off managed content"
            )
        cause = cause.__cause__ or cause.__context__
    return str(getattr(error, "strerror", None) or error).rstrip(".")


def locations_of(whole: View, sha256: str) -> list[str]:
    """Where content with this checksum lies."""
    files = whole.subjects(KGL.sha256, literal(sha256))
    return sorted(text_of(each) for file in files for each in whole.objects(file, KGL.storedAs, CONTENT_GRAPH))


class _Following(io.RawIOBase):
    def __init__(self, session: Session, location: str, sha256: str, name: str) -> None:
        self._session, self._sha256, self._name, self._location = session, sha256, name, location
        self._stream: BinaryIO | None = None
        self._stream = ContentStore(session).open(location)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = self._opened().seek(offset, whence)
        return self._position

    def _opened(self) -> BinaryIO:
        if self._stream is None:
            self._stream = ContentStore(self._session).open(self._location)
            self._stream.seek(self._position)
        return self._stream

    def readinto(self, buffer: Any) -> int:
        while True:
            try:
                chunk = self._opened().read(len(buffer))
                break
            except (OSError, StorageError) as error:
                with self._session.tenant.lease.hold() as repository, repository.read() as whole:
                    present = locations_of(whole, self._sha256)
                if self._location in present or not present:
                    why = explained(error) if present else "it was replaced or deleted meanwhile"
                    raise StorageError(f"The content of {self._name} cannot be read: {why}.") from error
                self._release()
                self._location = present[0]
        buffer[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)

    def _release(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None

    def close(self) -> None:
        self._release()
        super().close()


def open_following(session: Session, location: str, sha256: str, name: str) -> BinaryIO:
    """If the location goes, it reads on wherever the same bytes now are. `name` is for its errors."""
    return cast(BinaryIO, io.BufferedReader(_Following(session, location, sha256, name)))


def try_reading(stream: BinaryIO) -> None:
    """An object that opens can still refuse to be read, and an answer that has begun can no longer say why."""
    cast(io.BufferedReader, stream).peek(1)


def _span(text: str, size: int) -> tuple[int, int]:
    """The first byte, and the one after the last."""
    found = re.fullmatch(r"([0-9]{1,19})-([0-9]{0,19})|-([0-9]{1,19})", text.strip())
    if not found or (found[2] and int(found[2]) < int(found[1])):
        raise InvalidInputError(f"A range is FIRST-LAST, FIRST- or -COUNT, in bytes from 0, and not {text[:40]!r}.")
    start = max(size - int(found[3]), 0) if found[3] else int(found[1])
    if start >= size:
        raise RangeError(f"The range {text} lies outside the file, which has {size:,} bytes.")
    return start, min(int(found[2]) + 1, size) if found[2] else size


def open_content(session: Session, ref: str) -> tuple[Term, Facts, BinaryIO]:
    """The record and the content of one version. Content is deleted only after the commit that replaces it."""
    missed = None
    while True:
        with session.tenant.lease.hold() as repository:
            head = repository.head
            with session.read() as view:
                facts = Facts(view, file := find_managed_file(view, ref, session.actor))
            with repository.read() as whole:
                if repository.head != head:
                    continue
                require_file_too(session, whole, file)
                location = Facts(whole, file, CONTENT_GRAPH).get(KGL.storedAs)
        path = facts.get(KGL.path)
        if facts.get(KGL.status) == "external":
            raise ConflictError(f"{path} is not kept here. Fetch it from {facts.get(DCAT.downloadURL)}.")
        if location is None:
            raise ConflictError(f"{path} was deleted. Only its record is left.")
        try:
            return file, facts, open_following(session, location, facts.get(KGL.sha256), path)
        except OSError as error:
            if location == missed:
                raise StorageError(f"The content of {path} cannot be read: {error.strerror or error}.") from None
            missed = location


@operation("GET", "/files/download")
def download(session: Session, ref: str, range: str | None = None, if_range: str | None = None) -> Download:
    """Give a stored file's content, or the bytes in `range`. The headers Range and If-Range do the same.

    With `if_range`, the range holds only if that is still the file's SHA-256. A download from the first byte on is
    recorded in the file's history.
    """
    file, facts, stream = open_content(session, ref)
    size, sha256 = facts.get(DCAT.byteSize, int), facts.get(KGL.sha256)
    try:
        is_part = range is not None and (if_range is None or if_range.strip('"') == sha256)
        start, end = _span(range, size) if range is not None and is_part else (0, size)
        stream.seek(start)
        try_reading(stream)
    except BaseException:
        stream.close()
        raise

    def chunks() -> Iterator[bytes]:
        """It is recorded once the content is asked for, which a HEAD request never does."""
        with stream:
            if start == 0:
                note_download(session, file, end)
            yield from read_bytes(stream, end - start)

    # Never its own media type, so that no browser shows an upload as a page of ours.
    name = facts.get(KGL.name)
    return Download("application/octet-stream", chunks(), end - start, name, sha256, start, size if is_part else None)
