"""Reads and writes gzip, bzip2 and zstd, with a bound on how far a file may expand."""

from __future__ import annotations

import io
import re
import sys
import zlib
from typing import Any, BinaryIO, Literal, cast

from kglake.errors import LimitError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_EXPANSION = 750
FREE_EXPANSION_BYTES = 32 << 20
MEDIA_TYPES = {"gzip": "application/gzip", "bzip2": "application/x-bzip2", "zstd": "application/zstd"}
# What reading raises for a file that is cut short or damaged.
DAMAGE = (OSError, EOFError, zlib.error, zstd.ZstdError)
_SUFFIX = re.compile(r"\.(?:gz|gzip|bz2|zst|zstd)$", re.IGNORECASE)
_MAGIC = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bzip2": re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}


def without_suffix(name: str) -> str:
    """`sales.csv` for `sales.csv.gz`."""
    return _SUFFIX.sub("", name)


def compression_of(head: bytes) -> str | None:
    """By the first ten bytes, since a name may lie."""
    return next((name for name, magic in _MAGIC.items() if magic.match(head)), None)


def open_compressed(stream: BinaryIO, compression: str, mode: Literal["rb", "wb"] = "rb") -> BinaryIO:
    """Reading has no bound, so the caller must set one. Closing the result leaves `stream` open."""
    import bz2
    import gzip

    if compression == "gzip":
        return cast(BinaryIO, gzip.GzipFile("", mode, 6, stream))
    return cast(BinaryIO, bz2.BZ2File(stream, mode) if compression == "bzip2" else zstd.ZstdFile(stream, mode))


def decompressed(stream: BinaryIO) -> BinaryIO:
    """The content of a seekable stream, compressed or not. Reading it raises LimitError if it expands too far."""
    compression = compression_of(stream.read(10))
    stream.seek(0)
    return io.BufferedReader(_Bounded(open_compressed(stream, compression), stream), 1 << 16) if compression else stream


def check_expansion(stored: int, expanded: int) -> None:
    if expanded > max(FREE_EXPANSION_BYTES, stored * MAX_EXPANSION):
        raise LimitError(
            f"the file expands to more than {MAX_EXPANSION:,} times its size, which is the limit; "
            "store it uncompressed to have it profiled"
        )


class _Bounded(io.RawIOBase):
    """Weighs what it has given against what was taken from `stored`, and leaves both streams open."""

    def __init__(self, inner: BinaryIO, stored: BinaryIO) -> None:
        self._inner = inner
        self._stored = stored
        self._expanded = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._inner.read(len(buffer))
        self._expanded += len(data)
        check_expansion(self._stored.tell(), self._expanded)
        buffer[: len(data)] = data
        return len(data)
