"""Decides how much of a file a scan needs, and gets that much. Threads fetch small objects and footers ahead."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import BinaryIO, TypeVar, cast

from kglake.io.compression import without_suffix
from kglake.sources.files import formats
from kglake.sources.files.folders import Entry
from kglake.sources.files.formats import Format
from kglake.sources.files.objects import ObjectFile, downloaded
from kglake.sources.files.options import ReadOptions

FOOTER_READERS = ("parquet", "orc")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# botocore keeps 10 connections.
_THREADS = 10
_SMALL_BYTES = 4 << 20


@dataclass(frozen=True)
class Fetched:
    """`head` is empty if the name was enough to go by. Unless `is_whole`, only a footer is to be read."""

    stream: BinaryIO
    head: bytes
    is_whole: bool


def is_profiled(entry: Entry, options: ReadOptions) -> bool:
    return not entry.is_remote if options.profile is None else options.profile


def bytes_needed(entry: Entry, options: ReadOptions) -> int:
    """About how much `fetch` gets, going by the name. A footer counts for nothing."""
    is_whole = is_profiled(entry, options) or formats.format_by_name(entry.name).reader not in (None, *FOOTER_READERS)
    return entry.stamp.size if is_whole else 0


def open_whole(entry: Entry) -> BinaryIO:
    """Raises OSError."""
    return downloaded(entry.source, entry.stamp) if entry.is_remote else open(entry.source, "rb")


def fetch(entry: Entry, options: ReadOptions, is_part: bool) -> Fetched:
    """Parses nothing, so that it can run in a thread. Raises OSError."""
    if not is_profiled(entry, options) and formats.format_by_name(entry.name).reader in (None, *FOOTER_READERS):
        stream = cast(BinaryIO, ObjectFile(entry.source, entry.stamp.size)) if entry.is_remote else open_whole(entry)
        is_told_by_name = formats.extension(entry.name) and without_suffix(entry.name) == entry.name
        head = b"" if is_told_by_name else stream.read(formats.MAGIC_BYTES)
        reader = choose_format(entry.name, head, options, is_part).reader
        if reader in FOOTER_READERS and isinstance(stream, ObjectFile):
            stream.hold_end()
        if reader in (None, *FOOTER_READERS):
            return Fetched(stream, head, is_whole=False)
        stream.close()
    stream = open_whole(entry)
    head = stream.read(formats.MAGIC_BYTES)
    stream.seek(0)
    return Fetched(stream, head, is_whole=True)


def choose_format(name: str, head: bytes, options: ReadOptions, is_part: bool) -> Format:
    named = formats.format_by_name(name)
    has_extension = bool(formats.extension(name))
    if (named.reader or not has_extension) and (found := formats.format_by_magic(head)):
        return found
    if named.reader == "delimited" and head.startswith((formats.ZIP_MAGIC, formats.OLE_MAGIC)):
        return formats.XLS if head.startswith(formats.OLE_MAGIC) else formats.XLSX
    if named == formats.XLS and head and not head.startswith((formats.ZIP_MAGIC, formats.OLE_MAGIC)):
        return formats.TSV  # Many programs name their text exports so, to have Excel open them.
    if named == formats.ARROW and head.startswith(formats.ARROW_STREAM_MAGIC):
        return formats.ARROW_STREAM
    if not has_extension and (is_part or (options.delimiter and head)):
        return formats.TEXT
    return named


def fetched_ahead(
    items: Iterable[_Item], get: Callable[[_Item], _Result], is_wanted: Callable[[_Item], bool]
) -> Generator[tuple[_Item, Future[_Result] | None]]:
    """Each item in order. For those that are wanted, `get` has been started in a thread."""
    waiting: deque[tuple[_Item, Future[_Result] | None]] = deque()
    pool = ThreadPoolExecutor(_THREADS, "fetch")
    try:
        for item in items:
            waiting.append((item, pool.submit(get, item) if is_wanted(item) else None))
            if len(waiting) > 2 * _THREADS:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def is_small(entry: Entry) -> bool:
    """Whether it is an object that takes longer to ask for than to receive."""
    return entry.is_remote and entry.stamp.size <= _SMALL_BYTES


def is_light(entry: Entry, options: ReadOptions) -> bool:
    is_footer = formats.format_by_name(entry.name).reader in FOOTER_READERS and not is_profiled(entry, options)
    return is_small(entry) or (entry.is_remote and is_footer)
