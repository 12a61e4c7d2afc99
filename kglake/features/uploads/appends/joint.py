"""Adds one staged file to the end of another, in that one's encoding and compression."""

from __future__ import annotations

import io
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from kglake.errors import InvalidInputError, KglakeError
from kglake.features.uploads.appends.columns import MisfitError, StoredTable
from kglake.io.compression import DAMAGE, compression_of, decompressed, open_compressed
from kglake.io.text import WESTERN, NotTextError, TextStream
from kglake.sources.files import formats
from kglake.sources.files.limits import MAX_RECORD_CHARS
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.readers.delimited import PYTHON_BLOCK, read_delimited
from kglake.sources.files.readers.json_records import read_json_lines

_BLOCK = 1 << 20
_ARRAY = re.compile(r"\s*\[\s*\{")
_UNREADABLE = (KglakeError, ValueError, *DAMAGE)


def _compression(path: Path) -> str | None:
    with path.open("rb") as file:
        return compression_of(file.read(formats.MAGIC_BYTES))


@contextmanager
def _unpacked(path: Path) -> Iterator[BinaryIO]:
    with path.open("rb") as file:
        yield decompressed(file)


@contextmanager
def _end_of(path: Path) -> Iterator[BinaryIO]:
    """Each of these compressions reads a second stream after the first as more of the same content."""
    compression = _compression(path)
    with path.open("ab") as file, open_compressed(file, compression, "wb") if compression else file as end:
        yield end


@dataclass(frozen=True)
class _Text:
    """`encoding` is "ascii" while nothing tells it. It `is_sure` if it is one of Unicode's."""

    path: Path
    encoding: str
    is_sure: bool
    start: str
    last: str

    @classmethod
    def read(cls, path: Path) -> _Text:
        with _unpacked(path) as stream:
            source = TextStream(stream, None, lenient=True)
            start = text = source.read(PYTHON_BLOCK)
            last = ""
            while text:
                last, text = text[-1], source.read(_BLOCK)
        encoding = "ascii" if source.is_ascii else source.encoding
        return cls(path, encoding, encoding.startswith(("ascii", "utf")), start, last)

    def lines(self, encoding: str) -> Iterator[str]:
        """Bytes that mean nothing in an older encoding pass through as they are."""
        with _unpacked(self.path) as stream:
            text = io.TextIOWrapper(stream, encoding, _errors(encoding), newline="")
            while line := text.readline(MAX_RECORD_CHARS):
                if len(line) == MAX_RECORD_CHARS:
                    raise MisfitError(f"a line is longer than {MAX_RECORD_CHARS:,} characters")
                yield line.lstrip("\ufeff")


def _errors(encoding: str) -> str:
    return "strict" if encoding.startswith("utf") else "surrogateescape"


def _encodings(old: _Text, new: _Text) -> tuple[str, str]:
    """To read the new text with, and to write it with. A guess is never converted."""
    if new.is_sure:
        return new.encoding.replace("ascii", "utf-8"), old.encoding.replace("ascii", "utf-8")
    if not new.encoding.startswith("utf"):
        if old.encoding == "ascii":
            return new.encoding, new.encoding
        # Too little text gives a wrong guess, but hardly a western one for text of another script.
        if not old.encoding.startswith("utf") and (old.encoding != WESTERN or new.encoding == WESTERN):
            return old.encoding, old.encoding
    raise MisfitError(f"it is in {old.encoding}, and what you append is not. Save that as UTF-8")


def _keys(line: str) -> set[str] | None:
    """None if the line is JSON and no object."""
    record = json.loads(line)
    return set(record) if isinstance(record, dict) else None


def _records(known: set[str], lines: Iterable[str]) -> Iterator[str]:
    """Records name their own fields, so they may differ. Those that share none with the table are another table's."""
    is_related, has_keys = not known, False
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                keys = _keys(line)
            except (ValueError, RecursionError):
                raise MisfitError(f"line {number:,} of what you append is not JSON. Give one record a line") from None
            if known and keys is None:
                raise MisfitError(f"line {number:,} of what you append is not an object, as its records are")
            is_related, has_keys = is_related or not known.isdisjoint(keys or ()), has_keys or bool(keys)
        yield line
    if has_keys and not is_related:
        raise MisfitError("the records that you append have none of its fields")


def _table_in(path: Path, name: str) -> tuple[_Text, StoredTable | set[str]] | None:
    """With its columns, or the fields of its records. None if it holds no table that rows can be added to."""
    form = formats.format_by_name(name)
    try:
        if form.reader == "jsonl":
            with _unpacked(path) as stream:
                fields = read_json_lines(stream, ReadOptions()).root.members
            text = _Text.read(path)
            return None if _ARRAY.match(text.start) else (text, {key[0] for key in fields})
        with _unpacked(path) as stream:
            profile = read_delimited(stream, ReadOptions(), form.delimiter, only_if_clear=form.reader == "text")
        return (
            (text := _Text.read(path), StoredTable(profile, text.start)) if profile and profile.root.members else None
        )
    except (*_UNREADABLE, MisfitError):
        return None


def _add_rows(old: _Text, table: StoredTable | set[str], addition: Path) -> list[str]:
    notes = list[str]()
    new = _Text.read(addition)
    reading, writing = _encodings(old, new)
    lines = new.lines(reading)
    rows = _records(table, lines) if isinstance(table, set) else table.fitted(new.start, lines, notes)
    ending = "\n" if isinstance(table, set) else table.line_end
    is_open = old.last not in "\r\n"
    with _end_of(old.path) as end:
        for row in rows:
            text = row.rstrip("\r\n")
            if is_open and text:
                # Without a header, it may be the rest of the last row.
                if not isinstance(table, set) and not table.was_repeated:
                    raise MisfitError("its last row has no line end. Start what you append with one, or the header")
                text = ending + text
            is_open = False
            end.write((text + ending * row.endswith(("\r", "\n"))).encode(writing, _errors(writing)))
    return notes


def _is_whole_stream(path: Path) -> bool:
    try:
        with _unpacked(path) as stream:
            while stream.read(_BLOCK):
                pass
    except _UNREADABLE:
        return False
    return True


def _add_bytes(path: Path, addition: Path) -> None:
    """They are compressed if the file is, unless they are the rest of a compressed stream that was sent in pieces."""
    is_packed = _compression(path) not in (None, _compression(addition)) and _is_whole_stream(path)
    with (
        _unpacked(addition) if is_packed else addition.open("rb") as source,
        _end_of(path) if is_packed else path.open("ab") as end,
    ):
        shutil.copyfileobj(source, end, _BLOCK)


def extend(name: str, path: Path, addition: Path) -> list[str]:
    """Add to the file at `path`, and say what was left out. After a refusal, that file is spoilt."""
    with path.open("rb") as file:
        start = file.read(formats.MAGIC_BYTES)
    if not addition.stat().st_size:
        return []
    is_binary = formats.format_by_magic(start) or start.startswith((formats.ZIP_MAGIC, formats.OLE_MAGIC))
    if is_binary or formats.format_by_name(name).reader == "arrow":
        raise InvalidInputError(f"{name} is of a format that cannot be appended to. Use the --mode overwrite.")
    try:
        if formats.format_by_name(name).reader in ("delimited", "text", "jsonl") and (found := _table_in(path, name)):
            return _add_rows(*found, addition)
        _add_bytes(path, addition)
        return []
    except MisfitError as misfit:
        reason = str(misfit)
    except NotTextError:
        reason = "what you append is not text"
    except UnicodeEncodeError:
        reason = "its encoding lacks a character that you append. Overwrite it with UTF-8 first"
    except UnicodeDecodeError:
        reason = "what you append is in another encoding. Save that as UTF-8"
    except DAMAGE as error:
        if getattr(error, "errno", None):
            raise
        reason = "what you append is compressed, and cut short or damaged"
    raise InvalidInputError(f"Nothing was appended to {name}: {reason}.")
