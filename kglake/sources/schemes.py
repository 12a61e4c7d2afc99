"""What a source plug-in provides, and which one reads a location: that of its URL's scheme."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from urllib.parse import unquote

from kglake.entry_points import OWN, SOURCES
from kglake.errors import InvalidInputError, KglakeError, PluginError
from kglake.settings import Settings
from kglake.sources.databases import urls
from kglake.sources.files.descriptions import (
    KnownFile,
    KnownSeries,
    PartitionedTable,
    Scan,
    TableDescription,
    Unreadable,
)
from kglake.sources.files.globs import matches
from kglake.sources.files.options import ReadOptions

if TYPE_CHECKING:
    from kglake.sources.files.journal import Journal

# SQLAlchemy names a driver after a plus sign, as in postgresql+psycopg://.
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9.-]+)(?:\+[\w.-]+)?://")
# What follows a colon is a port or a password. One that was not escaped may hold an @ or a slash.
_PASSWORD = re.compile(r"(?s)(?<=://)([^:/]*):(?!\d+(?:[/?]|$))([^/]*|[^@]*)@")
_MISTAKEN = re.compile(r"(?i)^jdbc:|(?:^|[\s;])(?:password|pwd)\s*=|^[a-z][\w+]+:/?[^/:]+:.*@")
_DATABASES = (
    "postgresql", "postgres", "mysql", "mariadb", "sqlite", "duckdb", "mssql", "sqlserver", "snowflake", "bigquery",
    "redshift", "databricks", "trino",
)  # fmt: skip


class Source(Protocol):
    """Describes what is at a URL, and never touches the catalog."""

    def locate(self, url: str) -> str:
        """The one spelling of this location, which the catalog stores. It opens no connection."""

    def scan(self, request: ScanRequest) -> Scan:
        """All that is there now. What the result neither holds nor calls unreadable leaves the catalog."""


@dataclass(frozen=True)
class ScanRequest:
    """`url` is as the user gave it, with any password, and `location` is what the catalog stores.

    The fields after `progress` are for sources of files, and `sources.files.scanner.scan` says what they mean.
    `tables` are the paths of the database's tables that the catalog knows.
    """

    url: str = field(repr=False)
    location: str
    exclude: Sequence[str]
    options: Sequence[ReadOptions]
    settings: Settings
    progress: Callable[[int, int, str], None] | None
    known: Mapping[str, KnownFile]
    logs: Mapping[str, str]
    cache: Path
    skip: Sequence[Path]
    within: Sequence[Path] | None
    scheduler: str | None
    journal: Journal
    series: KnownSeries
    tables: Sequence[str] = ()

    def is_excluded(self, path: str) -> bool:
        return any(matches(pattern, path) for pattern in self.exclude)

    def found(
        self,
        tables: Mapping[str, TableDescription],
        *,
        unreadable: Iterable[Unreadable] = (),
        warnings: Iterable[str] = (),
    ) -> Scan:
        """The result for tables that are no files, by their paths, such as `public/orders`."""
        kept = [PartitionedTable(path, (), (), tables[path]) for path in sorted(tables) if not self.is_excluded(path)]
        unread = tuple(each for each in unreadable if not self.is_excluded(each.path))
        return Scan(self.location, (), (), tuple(kept), unread, warnings=tuple(warnings))


def locate(url: str) -> str:
    """The canonical URL of a local path or of any source's URL, without a password."""
    with _source_of(url) as source:
        return without_password(source.locate(url))


def scan(request: ScanRequest) -> Scan:
    with _source_of(request.url) as source:
        found = source.scan(request)
        if not isinstance(found, Scan) or found.location != request.location:
            raise TypeError("scan() must return what request.found() gives")
        return found


def is_database(url: str) -> bool:
    """Whether kglake's own source for databases reads it."""
    scheme = found[1].lower() if (found := _SCHEME.match(url)) else "file"
    return scheme in _DATABASES


def without_password(url: str) -> str:
    return urls.parse(url).location if is_database(url) else _PASSWORD.sub(r"\1@", url, count=1)


def place_of(location: str) -> str:
    """A location without a database's user and options."""
    return urls.parse(location).place if is_database(location) else location


def is_same_place(location: str, other: str) -> bool:
    """A database is the same whoever connects to it."""
    if is_database(location) and is_database(other):
        return urls.parse(location).is_same_database(urls.parse(other))
    return location == other


def _scheme_of(url: str) -> str:
    if not _SCHEME.match(url) and _MISTAKEN.search(url) and not Path(url).exists():  # an error would repeat the path
        raise InvalidInputError("write a database's location as a URL, such as postgresql://USER@HOST/DATABASE")
    scheme = found[1].lower() if (found := _SCHEME.match(url)) else "file"
    if scheme not in SOURCES:
        raise InvalidInputError(
            f"cannot read {scheme}:// locations; give a local path or a URL with one of {', '.join(SOURCES.names())}, "
            "or install a plug-in for it"
        )
    return scheme


@contextmanager
def _source_of(url: str) -> Iterator[Source]:
    """No error repeats the URL's password, and that of another package's source names it."""
    source: Source = SOURCES.load(scheme := _scheme_of(url))
    try:
        yield source
    except Exception as error:
        if SOURCES.packages(scheme) == [OWN] and not isinstance(error, KglakeError):
            raise
        message = str(error)
        if not is_database(url) and (found := _PASSWORD.search(url)) and found[2]:
            message = message.replace(found[2], "***").replace(unquote(found[2]), "***")
        if isinstance(error, KglakeError):
            error.args = (message,)
            raise error from None
        raise PluginError(
            f"Nothing was stored, because {SOURCES.title(scheme)} failed: {type(error).__name__}: {message}"
        ) from None
