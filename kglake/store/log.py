"""The commit log: append-only, checksummed and synced. Appending is the commit; the store only follows.

`docs/reference/storage.md` gives the format.
"""

from __future__ import annotations

import io
import json
import os
import secrets
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import zstandard

from kglake.errors import StorageError, UnavailableError
from kglake.store.durable import replace_file, sync
from kglake.store.patch import Patch, split_nquads
from kglake.store.terms import Quad
from kglake.store.tickets import Fate, Ticket, current_ticket

_TITLE = b"kglake commit log "
START = len(_TITLE) + 32 + 1
_MAGIC = b"\xffKGL"
_SIZES = struct.Struct(">4sIQI")  # magic, size of the header, size of the body, CRC-32 of both
_FRAME = _SIZES.size + 4  # and then the CRC-32 of those four
PURGED = "The catalog was purged while the request waited. Try again."


@dataclass(frozen=True)
class Position:
    """A place between two commits. A log that is replaced gets a new epoch, so that nothing follows it blindly."""

    epoch: str
    offset: int


@dataclass(frozen=True)
class Header:
    id: str
    time: datetime
    actor: str
    message: str


@dataclass(frozen=True)
class Record:
    header: Header
    body: bytes
    start: int
    end: int

    def patch(self) -> Patch:
        return Patch.from_rdf_patch(zstandard.decompress(self.body))

    def rows(self) -> Iterator[list[bytes]]:
        """The `D` and `A` rows of its RDF Patch, a few at a time, so that a large one is never in memory whole."""
        with io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(self.body)) as lines:
            while some := lines.readlines(1 << 18):
                yield [row for row in some if row[1:2] == b" "]

    def pieces(self) -> Iterator[Patch]:
        """Its patch, a few hundred kilobytes at a time."""
        with io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(self.body)) as text:
            text.readline()  # which opens the transaction
            while rows := text.read(1 << 18) + text.readline():
                yield Patch.from_rdf_patch((b"TX .\n" + rows).removesuffix(b"\nTC .\n").rstrip() + b"\nTC .\n")

    def touched(self) -> Iterator[list[Quad]]:
        """What it removes or adds, a few quads at a time."""
        return (split_nquads(b"".join([row[2:] for row in some])) for some in self.rows())


class DamagedRecordError(StorageError):
    """`torn` means that nothing follows the record, as when a crash cuts an append short."""

    def __init__(self, path: Path, offset: int, *, torn: bool) -> None:
        super().__init__(f"The commit log {path} is damaged at byte {offset}. Restore a backup with `kglake restore`.")
        self.offset, self.torn = offset, torn


def _compressed(patch: Patch) -> bytes:
    """The frame states its size, which reading it in one call needs."""
    stream = zstandard.ZstdCompressor(level=1).compressobj(sum(map(len, patch.rdf_patch_pieces())))
    return b"".join([*map(stream.compress, patch.rdf_patch_pieces()), stream.flush()])


def encode_record(header: Header, patch: Patch) -> bytes:
    fields = {"id": header.id, "time": header.time.isoformat(), "actor": header.actor, "message": header.message}
    head, body = json.dumps(fields, ensure_ascii=False).encode(), _compressed(patch)
    sizes = _SIZES.pack(_MAGIC, len(head), len(body), zlib.crc32(body, zlib.crc32(head)))
    return b"".join((sizes, zlib.crc32(sizes).to_bytes(4), head, body))


def _sizes(frame: bytes) -> tuple[int, int, int] | None:
    if len(frame) < _FRAME or zlib.crc32(frame[: _SIZES.size]).to_bytes(4) != frame[_SIZES.size : _FRAME]:
        return None
    magic, head, body, checksum = _SIZES.unpack_from(frame)
    return (head, body, checksum) if magic == _MAGIC else None


class Log:
    """It reads only the log of its epoch: in one that has replaced it, an offset would mean something else."""

    def __init__(self, path: Path, epoch: str | None = None) -> None:
        self.path = path
        if epoch is None:
            with path.open("rb") as file:
                epoch = self._epoch_in(file)
        self.epoch = epoch

    def _epoch_in(self, file: BinaryIO) -> str:
        title = file.read(START)
        if len(title) < START or not title.startswith(_TITLE):
            raise StorageError(f"{self.path} is not a kglake commit log.")
        return title[len(_TITLE) : -1].decode(errors="replace")

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        with self.path.open("rb") as file:
            if self._epoch_in(file) != self.epoch:
                raise UnavailableError(PURGED)
            yield file

    @classmethod
    def write(cls, path: Path, records: Iterable[bytes] = ()) -> Log:
        """Put a log of encoded records in place of whatever is at `path`, all at once."""

        def content() -> Iterator[bytes]:
            yield _TITLE + secrets.token_hex(16).encode() + b"\n"
            yield from records

        replace_file(path, content())
        return cls(path)

    def append(self, offset: int, header: Header, patch: Patch, *, durable: bool = True) -> int:
        """Write a record at `offset`, the end of the log, and give the new end: if `durable`, once it is on disk."""
        record = encode_record(header, patch)
        ticket = current_ticket() if durable else Ticket()
        step = Fate("stored", () if durable and self._is_of_accounts() else (header.id,))
        with self.path.open("r+b", buffering=0) as file:
            try:
                ticket.admit(step)
                file.seek(offset)
                rest = memoryview(record)
                while rest:
                    rest = rest[file.write(rest) :]
                if durable:
                    sync(file.fileno())
            except BaseException:
                file.truncate(offset)
                ticket.withdraw(step)
                raise
        return offset + len(record)

    def _is_of_accounts(self) -> bool:
        """Their store lies in a home, beside that home's own log."""
        return self.path.parent.name == "accounts" and self.path.parent.with_name(self.path.name).exists()

    def sync(self) -> None:
        with self.path.open("rb") as file:
            sync(file.fileno())

    def truncate(self, offset: int) -> None:
        with self.path.open("r+b") as file:
            file.truncate(offset)
            sync(file.fileno())

    def records(self, start: int = START, end: int | None = None) -> Iterator[Record]:
        with self._opened() as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(start)
            while (offset := file.tell()) < (size if end is None else end):
                sizes = _sizes(file.read(_FRAME))
                if sizes is None:
                    raise DamagedRecordError(self.path, offset, torn=not _frame_follows(file, offset + 1))
                head, body = file.read(sizes[0]), file.read(sizes[1])
                if len(head) + len(body) < sizes[0] + sizes[1] or zlib.crc32(body, zlib.crc32(head)) != sizes[2]:
                    raise DamagedRecordError(self.path, offset, torn=file.tell() >= size)
                yield Record(_header(head), body, offset, file.tell())

    def headers(self, start: int, end: int) -> Iterator[tuple[Header, int, int]]:
        """Each commit with its start and end, without reading its patch."""
        if start >= end:
            return
        with self._opened() as file:
            while start < end:
                file.seek(start)
                try:
                    head, body, _ = _sizes(file.read(_FRAME)) or (0, 0, 0)
                    header = _header(file.read(head))
                except (ValueError, KeyError):
                    raise DamagedRecordError(self.path, start, torn=False) from None
                yield header, start, (start := start + _FRAME + head + body)


def _header(encoded: bytes) -> Header:
    fields = json.loads(encoded)
    return Header(fields["id"], datetime.fromisoformat(fields["time"]), fields["actor"], fields["message"])


def _frame_follows(file: BinaryIO, offset: int) -> bool:
    file.seek(offset)
    rest, at = file.read(), -1
    while (at := rest.find(_MAGIC, at + 1)) >= 0:
        if _sizes(rest[at : at + _FRAME]):
            return True
    return False


def read_bytes(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The next `size` bytes of a file, in chunks. Closes it."""
    with file:
        while size > 0 and (chunk := file.read(min(size, 1 << 18))):
            size -= len(chunk)
            yield chunk
