"""What a person can tell the readers when detection is wrong or a file is ambiguous."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

from kglake.errors import InvalidInputError
from kglake.io.text import check_encoding
from kglake.sources.files.globs import matches

NO_QUOTE = "none"
NO_USUAL_NULLS = "none"
_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_MAX_HEADER_ROWS = 100
_MAX_FOOTER_ROWS = 10_000
_PROFILE_SECONDS, _MOST_PROFILE_SECONDS = 30, 86_400


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for the files that the glob `match` selects (all, by default). What is None is detected.

    Each is a flag of `kglake ingest`: `skip_rows` is `--skip-rows`. `null_values` add to the usual markers,
    unless one of them is "none". With `samples=True`, some values of each text field are recorded, for search.
    With `samples=False`, not even the sketches that `similar` and `organize` use are kept.
    With `profile=False`, which is the default for objects, Parquet and ORC are described from their footers, and files
    that are no tables are not read. Nor are the rows of a database, by default unless it is in a file.
    `schemas` are globs that choose a database's schemas. `profile_seconds` limits each statement that profiles it.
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
    samples: bool | None = None
    profile: bool | None = None
    schemas: tuple[str, ...] | None = None
    profile_seconds: float | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter))
        if self.quote is not None and self.quote.lower() in ("", NO_QUOTE):
            object.__setattr__(self, "quote", NO_QUOTE)
        if self.null_values is not None:
            values = (self.null_values,) if isinstance(self.null_values, str) else tuple(self.null_values)
            object.__setattr__(self, "null_values", values)
        if self.schemas is not None:
            object.__setattr__(
                self, "schemas", (self.schemas,) if isinstance(self.schemas, str) else tuple(self.schemas)
            )
        if self.profile_seconds is not None:
            if not 0 < self.profile_seconds <= _MOST_PROFILE_SECONDS:
                raise InvalidInputError(f"--profile-seconds is above 0 and at most {_MOST_PROFILE_SECONDS:,}")
            object.__setattr__(self, "profile_seconds", float(self.profile_seconds))
        self._check_characters()
        if self.encoding is not None:
            check_encoding(self.encoding)
        _check_rows("--skip-rows", self.skip_rows, None)
        _check_rows("--header-rows", self.header_rows, _MAX_HEADER_ROWS)
        _check_rows("--footer-rows", self.footer_rows, _MAX_FOOTER_ROWS)
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InvalidInputError(f"--date-order is dmy, mdy or ymd, not {self.date_order!r}")
        if not isinstance(self.samples, bool | None):
            raise InvalidInputError(f"samples is True, False or None, not {self.samples!r}")
        if self.match == "":
            raise InvalidInputError("--match is empty; give a pattern such as '*.csv', or leave it out")

    @property
    def named_nulls(self) -> frozenset[str]:
        """The texts that are null in any column."""
        return frozenset(map(str.strip, self.null_values or ())) - {"", NO_USUAL_NULLS}

    @property
    def keeps_usual_nulls(self) -> bool:
        return NO_USUAL_NULLS not in (self.null_values or ())

    @property
    def seconds(self) -> float:
        return self.profile_seconds or _PROFILE_SECONDS

    def has_schema(self, name: str) -> bool:
        """Whether `schemas` choose it, in any case."""
        return not self.schemas or any(it == name or fnmatchcase(name.lower(), it.lower()) for it in self.schemas)

    def _check_characters(self) -> None:
        if self.delimiter is not None and not _is_mark(self.delimiter):
            raise InvalidInputError(f"a delimiter is one character, or 'tab', not {self.delimiter!r}")
        if self.quote not in (None, NO_QUOTE) and (not _is_mark(self.quote) or self.quote == " "):
            raise InvalidInputError(f"--quote is one character, or 'none', not {self.quote!r}")
        if self.delimiter is not None and self.delimiter == (self.quote or '"'):
            raise InvalidInputError(f"the delimiter and the quote cannot both be {self.delimiter!r}")
        if self.decimal not in (None, ".", ","):
            raise InvalidInputError(f"--decimal is '.' or ',', not {self.decimal!r}")


def options_for(path: str, options: Sequence[ReadOptions]) -> ReadOptions:
    """The overrides that apply to one file. Later entries win, field by field."""
    chosen: dict[str, Any] = {}
    for entry in options:
        if entry.match is None or matches(entry.match, path):
            chosen.update((name, value) for name, value in vars(entry).items() if value is not None)
    return ReadOptions(**{**chosen, "match": None})


def stored_options(text: str, name: str) -> tuple[ReadOptions, ...]:
    """Those that the source of this name remembers."""
    try:
        given = json.loads(text)
        for each in given:
            if "null_values" in each:
                each["null_values"] = tuple(each["null_values"])
        return tuple(ReadOptions(**each) for each in given)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InvalidInputError(
            f"The kgl:readOptions of the source {name} are not valid. Delete that triple."
        ) from None


def _is_mark(text: str | None) -> bool:
    return text is not None and len(text) == 1 and text not in "\r\n\0"


def _check_rows(flag: str, rows: int | None, most: int | None) -> None:
    if rows is None:
        return
    if isinstance(rows, bool) or not isinstance(rows, int) or rows < 0:
        raise InvalidInputError(f"{flag} is a whole number of 0 or more, not {rows!r}")
    if most is not None and rows > most:
        raise InvalidInputError(f"{flag} is at most {most:,}, not {rows:,}")
