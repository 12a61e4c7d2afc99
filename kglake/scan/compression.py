"""Opens compressed streams, with a bound on how far they may expand."""

from __future__ import annotations

import bz2
import gzip
import io
from typing import IO, Any, BinaryIO

from kglake.scan.limits import check_expansion


def decompressed(stream: BinaryIO, compression: str, stored: int) -> BinaryIO:
    """The content of `stream`, which is `stored` bytes long. Reading a cut-off stream raises an error."""
    inner: IO[bytes] | io.BufferedIOBase
    if compression == "gzip":
        inner = gzip.GzipFile(fileobj=stream)
    elif compression == "bzip2":
        inner = bz2.BZ2File(stream)
    else:
        # Arrow's reader reports a truncated frame, where zstandard's takes it for the end.
        import pyarrow as pa

        inner = pa.CompressedInputStream(pa.PythonFile(_Bounded(stream, stored), mode="r"), "zstd")
    return io.BufferedReader(_Bounded(inner, stored), 1 << 16)


class _Bounded(io.RawIOBase):
    """Counts what is read, and leaves the stream under it open."""

    def __init__(self, inner: IO[bytes] | io.BufferedIOBase, stored: int) -> None:
        self._inner = inner
        self._stored = stored
        self._expanded = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._inner.read(len(buffer))
        self._expanded += len(data)
        check_expansion(self._stored, self._expanded)
        buffer[: len(data)] = data
        return len(data)
