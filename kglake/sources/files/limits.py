"""The bounds that keep a scan's memory and time independent of what a file holds."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.errors import LimitError
from kglake.io.compression import check_expansion

MAX_FIELDS = 20_000
MAX_JSON_FIELDS = 5_000
MAX_DEPTH = 32
MAX_RECORD_CHARS = 8 << 20
MAX_ROW_CHARS = 4 << 20
MAX_SHARED_STRINGS_BYTES = 64 << 20
MAX_WORKBOOK_MEMORY = 2 << 30
MAX_WORKBOOK_SECONDS = 300
MAX_ARCHIVE_FILES = 10_000
MAX_ARCHIVE_BYTES = 16 << 30
MAX_NESTED_FILES = 3
MAX_TEXT_TABLE_BYTES = 32 << 20
MAX_CACHE_BYTES = 1 << 30
EXACT_DISTINCT = 50_000
_EXACT_DISTINCT_PER_TABLE = 64 * EXACT_DISTINCT


class ArchiveLimitError(LimitError):
    """Ends the reading of the whole archive, and not just of one member."""


@dataclass
class Unpacked:
    """What has come out of an archive of `stored` bytes, and of all the archives in it."""

    stored: int
    size: int = 0
    files: int = 0

    def add(self, *, size: int = 0, files: int = 0) -> None:
        self.size += size
        self.files += files
        if self.files > MAX_ARCHIVE_FILES:
            raise ArchiveLimitError(f"the archive holds more than {MAX_ARCHIVE_FILES:,} data files, which is the limit")
        if self.size > MAX_ARCHIVE_BYTES:
            raise ArchiveLimitError(f"the archive holds more than {MAX_ARCHIVE_BYTES >> 30} GiB, which is the limit")
        try:
            check_expansion(self.stored, self.size)
        except LimitError as error:
            raise ArchiveLimitError(str(error)) from None


def distinct_capacity(fields: int) -> int:
    """How many distinct values each of a table's fields counts exactly."""
    return max(256, min(EXACT_DISTINCT, _EXACT_DISTINCT_PER_TABLE // max(fields, 1)))


def check_width(fields: int) -> None:
    if fields > MAX_FIELDS:
        raise LimitError(f"the table has more than {MAX_FIELDS:,} fields, which is the limit")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise too_deep()


def too_deep() -> LimitError:
    return LimitError(f"values are nested more than {MAX_DEPTH} deep, which is the limit")
