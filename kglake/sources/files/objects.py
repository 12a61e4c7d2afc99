"""Reads an object by ranges, so that only the bytes that are wanted cross the network."""

from __future__ import annotations

import errno
import hashlib
import io
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, cast

from kglake.sources.files.descriptions import Stamp
from kglake.sources.files.filesystems import file_system, plain_failures

_LEAST_RANGE, _MOST_RANGE = 64 << 10, 8 << 20
_CHANGED = "it changed while it was being read"


def stamp_of(info: Mapping[str, Any]) -> Stamp:
    """Each store has its own names for these."""
    when = next((info[key] for key in ("LastModified", "last_modified", "mtime") if info.get(key)), 0)
    modified = when.astimezone(UTC) if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)
    etag = str(info.get("ETag") or info.get("etag") or "").strip('"')
    return Stamp(int(info.get("size", info.get("Size")) or 0), modified, etag or None)


def object_stamp(url: str) -> Stamp:
    system, path = file_system(url)
    with plain_failures():
        info = system.info(path)
        if info["type"] != "file":
            raise FileNotFoundError(path)
    return stamp_of(info)


class ObjectFile(io.RawIOBase):
    """Raises only OSError, and keeps it in `failure`, since a parser may take it for damage in the file."""

    def __init__(self, url: str, size: int) -> None:
        self._system, self._path = file_system(url)
        self._size, self._position = size, 0
        self._start, self._held = 0, b""
        self.failure: OSError | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size)[whence] + offset)
        return self._position

    def readall(self) -> bytes:
        return self.read(max(0, self._size - self._position))

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer. The ranges grow while each read follows the last."""
        done, end = 0, min(self._position + len(buffer), self._size)
        while self._position < end:
            offset = self._position - self._start
            if not 0 <= offset < len(self._held):
                ahead = min(2 * offset, _MOST_RANGE) if offset == len(self._held) else 0
                self._hold(self._position, max(end - self._position, ahead, _LEAST_RANGE))
                offset = 0
            piece = memoryview(self._held)[offset : offset + end - self._position]
            memoryview(buffer)[done : done + len(piece)] = piece
            done += len(piece)
            self._position += len(piece)
        return done

    def hold_end(self) -> None:
        """Fetches the last bytes ahead of their use. Most footers fit in them."""
        if len(self._held) < self._size:
            self._hold(max(0, self._size - _LEAST_RANGE), _LEAST_RANGE)

    def _range(self, start: int, end: int) -> bytes:
        if self._system.async_impl:
            return cast(bytes, self._system.cat_file(self._path, start=start, end=end))
        with self._system.open(self._path, "rb", seekable=True) as file:  # HDFS's `cat_file` fails on a range from 0
            file.seek(start)
            return cast(bytes, file.read(end - start))

    def _hold(self, start: int, length: int) -> None:
        end = min(start + length, self._size)
        try:
            with plain_failures():
                data = self._range(start, end + (end == self._size))  # a byte past the end shows if it has grown
            if len(data) != end - start:
                raise OSError(errno.EAGAIN, _CHANGED)
        except OSError as error:
            self.failure = error
            raise
        self._start, self._held = start, data


def downloaded(url: str, stamp: Stamp) -> BinaryIO:
    """The whole object, in memory or in a temporary file, since its readers go through it more than once."""
    source = ObjectFile(url, stamp.size)
    if stamp.size <= _MOST_RANGE:
        return io.BufferedReader(io.BytesIO(source.read()))
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        shutil.copyfileobj(source, copy, _MOST_RANGE)
        if object_stamp(url) != stamp:
            raise OSError(errno.EAGAIN, _CHANGED)
        copy.seek(0)
    except BaseException:
        copy.close()
        raise
    return cast(BinaryIO, copy)


def sha256_of(content: Path | BinaryIO) -> str:
    """A stream is read from its start, and stays open."""
    with content.open("rb") if isinstance(content, Path) else nullcontext(content) as stream:
        stream.seek(0)
        return hashlib.file_digest(cast(io.BufferedReader, stream), "sha256").hexdigest()
