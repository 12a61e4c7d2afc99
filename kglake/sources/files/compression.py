"""Opens compressed streams, with a bound on how far they may expand."""

from __future__ import annotations

import bz2
import gzip
import io
from typing import IO, Any, BinaryIO

from kglake.sources.files.limits import check_expansion


def decompressed(stream: BinaryIO, compression: str) -> BinaryIO:
    """The content of `stream`. Reading a cut-off stream raises an error."""
    inner: IO[bytes] | io.BufferedIOBase
    if compression == "gzip":
        inner = gzip.GzipFile(fileobj=stream)
    elif compression == "bzip2":
        inner = bz2.BZ2File(stream)
    else:
        # Arrow's reader reports a truncated frame, where zstandard's takes it for the end.
        import pyarrow as pa

        inner = pa.CompressedInputStream(pa.PythonFile(_Bounded(stream, stream), mode="r"), "zstd")
    return io.BufferedReader(_Bounded(inner, stream), 1 << 16)


class _Bounded(io.RawIOBase):
    """Weighs what it has given against what was taken from `stored`, and leaves both streams open."""

    def __init__(self, inner: IO[bytes] | io.BufferedIOBase, stored: BinaryIO) -> None:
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
