"""Has threads fetch the small objects and the footers that are to be read next."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from kglake.sources.files import formats
from kglake.sources.files.folders import Entry
from kglake.sources.files.needs import FOOTER_READERS, is_profiled
from kglake.sources.files.options import ReadOptions

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# botocore keeps 10 connections.
_THREADS = 10
_SMALL_BYTES = 4 << 20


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
