"""Lists that are kept on a disk, for work on more rows than fit in memory."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

T = TypeVar("T")
_ROWS_AT_A_TIME = 2000
_file: ContextVar[BinaryIO | None] = ContextVar("spool", default=None)


@contextmanager
def spooling(folder: Path) -> Iterator[None]:
    """The spools that are made within share one file there, which has no name and ends with this context."""
    with tempfile.TemporaryFile(dir=folder) as file:
        token = _file.set(file)
        try:
            yield
        finally:
            _file.reset(token)


class Spool(Generic[T]):
    """Outside `spooling` it is in memory."""

    def __init__(self) -> None:
        self._file = _file.get()
        self._items: list[Any] = []

    def append(self, item: T) -> None:
        if self._file is None:
            self._items.append(item)
        else:
            self._items.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, position: int) -> T:
        item: Any = self._items[position]
        if self._file is not None:
            self._file.seek(item)
            item = pickle.load(self._file)
        found: T = item
        return found

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))


class KeptRows(Generic[T]):
    """The rows that a reader was asked to keep."""

    def __init__(self) -> None:
        self._batches = Spool[list[T]]()

    def extend(self, rows: list[T]) -> None:
        for start in range(0, len(rows), _ROWS_AT_A_TIME):
            self._batches.append(rows[start : start + _ROWS_AT_A_TIME])

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self._batches)
