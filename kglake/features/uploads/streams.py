"""Reads content that can move to another tier while it is read. An open object, unlike an open file, goes with it."""

from __future__ import annotations

import io
from typing import Any, BinaryIO, cast

from kglake.errors import StorageError
from kglake.features.uploads.content import ContentStore
from kglake.kernel.operation import Session
from kglake.store.terms import literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import CONTENT_GRAPH, KGL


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
