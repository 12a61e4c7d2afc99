"""A file's dialect. It stands alone because `kglake show` needs it, and none of a scan's other descriptions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """How a file was read, detected or overridden. What does not apply to its format is None."""

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    skip_rows: int | None = None
    header_rows: int | None = None
    footer_rows: int | None = None
