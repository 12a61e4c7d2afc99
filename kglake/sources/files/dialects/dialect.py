"""A file's dialect. It stands alone because `kglake show` needs it, and none of a scan's other descriptions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """How a file was read, detected or overridden. What does not apply to its format is None.

    The last four are None unless the file needs them. `escape` stands before a quote in a cell, and `padded` means that
    spaces stand before an opening quote. `skip_columns` are empty ones at the left. `footer_prefix` is a word such as
    "Source" that starts each row of the footer, and no other row.
    """

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    skip_rows: int | None = None
    header_rows: int | None = None
    footer_rows: int | None = None
    escape: str | None = None
    padded: bool | None = None
    skip_columns: int | None = None
    footer_prefix: str | None = None
