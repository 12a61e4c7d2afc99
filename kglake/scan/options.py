"""What a person can tell the readers when detection is wrong or a file is ambiguous."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for the files that the glob `match` selects (all, by default). What is None is detected.

    Each is a flag of `kglake ingest`: `skip_rows` is `--skip-rows`.
    """

    match: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    header_rows: int | None = None
    footer_rows: int | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    null_values: tuple[str, ...] | None = None
