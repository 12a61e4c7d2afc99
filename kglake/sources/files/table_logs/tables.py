"""Finds the Delta and Iceberg tables in a listing, and takes out of it their logs and their former data files."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from kglake.errors import KglakeError, UnavailableError
from kglake.sources.files.descriptions import KnownFile, TableLog, Unreadable
from kglake.sources.files.filesystems import StoreDownError
from kglake.sources.files.folders import Entry, Listing, folders_of
from kglake.sources.files.limits import check_width
from kglake.sources.files.locations import child_url, printable
from kglake.sources.files.problems import cause_of

if TYPE_CHECKING:
    from kglake.sources.files.table_logs.snapshot import Snapshot

TableFormat = Literal["delta", "iceberg"]
_LOG_FOLDERS: dict[TableFormat, str] = {"delta": "_delta_log/", "iceberg": "metadata/"}
_MAYBE_LOG = re.compile(r"(?:(.*)/)?((?:_delta_log|metadata)/v?[0-9a-f][^/]*)", re.DOTALL)
_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_OF_DELTA = re.compile(rf"(?:_delta_log|_change_data)/.*|(?:.*/)?deletion_vector_{_UUID}\.bin", re.DOTALL)
# Trino gives its files no extension.
_MAYBE_DATA = re.compile(rf".*(?:\.(?:parquet|orc|avro)|{_UUID})", re.DOTALL)
# Starts the digest of a table whose log may lie outside its folder.
_APART = "+"
_BY_A_WRITER = re.compile(rf"{_UUID}[^/]*\Z")


@dataclass(frozen=True)
class LoggedTable:
    """`log` and `snapshot` are None for a table that is as the last scan found it.

    `others` lie in its folder, and are files of their own.
    """

    entries: list[Entry]
    others: Sequence[Entry] = ()
    format: TableFormat | None = None
    log: TableLog | None = None
    snapshot: Snapshot | None = None


def take_logged_tables(
    url: str, listing: Listing, known: Mapping[str, KnownFile], digests: Mapping[str, str], *, is_one: bool = False
) -> dict[str, LoggedTable]:
    """A table whose log cannot be read moves to the listing's `unreadable`, so that what is known of it stays.

    If the listing `is_one` table's, its log is taken to be in the usual folder.
    """
    places = {} if is_one else _displaced(url, listing.entries)
    moved = {entry.path for place in places.values() for entry in place.values()}
    usual = [entry for entry in listing.entries if entry.path not in moved]
    forms: dict[str, TableFormat] = dict.fromkeys(places, "iceberg")
    forms |= _roots(usual)
    unlisted = {folder: each for each in listing.unreadable for folder in folders_above(each.path)}
    if listing.unreadable:  # a log that is no longer found may lie in what cannot be listed
        filled = folders_of(entry.path for entry in usual)
        lost = (root for root, digest in digests.items() if digest[:1] in ("", _APART) and (root in filled or not root))
        unlisted = {root: listing.unreadable[0] for root in lost if root not in forms} | unlisted
    held: dict[str, dict[str, Entry]] = {root: {} for root in (*forms, *filter(unlisted.__contains__, digests))}
    if not held:
        return {}
    kept, tables = [], {}
    for folder, log in places.items():
        held[folder] |= log
    for entry in usual:
        if (root := next(filter(held.__contains__, folders_above(entry.path)), None)) is None:
            kept.append(entry)
        else:
            held[root][entry.path[len(root) :].lstrip("/")] = entry
    for root, entries in held.items():
        if root in unlisted:
            listing.unreadable.append(Unreadable(root, f"{unlisted[root].path}: {unlisted[root].error}"))
            continue
        try:
            tables[root] = _table(url, root, forms[root], entries, root in places, known, digests.get(root))
        except StoreDownError as error:
            raise UnavailableError(
                f"Cannot read {child_url(url, root)}: {error.strerror}. Nothing was changed."
            ) from None
        # A damaged log can lack any key or have any type in it, and none of that may stop the scan.
        except Exception as error:
            listing.unreadable.append(Unreadable(root, f"its {forms[root].title()} log cannot be read: {_why(error)}"))
            continue
        kept += [*tables[root].entries, *tables[root].others]
    listing.entries = sorted(kept, key=lambda entry: entry.path)
    return tables


def _displaced(url: str, entries: Sequence[Entry]) -> dict[str, dict[str, Entry]]:
    if not any(".metadata.json" in entry.path for entry in entries):
        return {}
    from kglake.sources.files.table_logs.places import displaced_tables

    try:
        return displaced_tables(entries)
    except StoreDownError as error:
        raise UnavailableError(f"Cannot read {url}: {error.strerror}. Nothing was changed.") from None


def _roots(entries: Iterable[Entry]) -> dict[str, TableFormat]:
    """A table with both logs is Delta, which writes the other for Iceberg's readers."""
    forms: dict[str, TableFormat] = {}
    for entry in entries:
        if ("_delta_log/" in entry.path or "metadata/" in entry.path) and (found := _MAYBE_LOG.fullmatch(entry.path)):
            from kglake.sources.files.table_logs import delta, iceberg

            if delta.LOG_FILE.fullmatch(found[2]):
                forms[found[1] or ""] = "delta"
            elif iceberg.LOG_FILE.fullmatch(found[2]):
                forms.setdefault(found[1] or "", "iceberg")
    return forms


def folders_above(path: str) -> Iterator[str]:
    while path:
        yield (path := path.rpartition("/")[0])


def _table(
    url: str,
    root: str,
    form: TableFormat,
    entries: dict[str, Entry],
    is_displaced: bool,
    known: Mapping[str, KnownFile],
    digest: str | None,
) -> LoggedTable:
    from kglake.sources.files.table_logs.delta import read_delta
    from kglake.sources.files.table_logs.iceberg import LOG_FILE, OF_LOG, read_iceberg
    from kglake.sources.files.table_logs.snapshot import TableFolder

    has_iceberg = any(map(LOG_FILE.fullmatch, entries))
    files = [path for path in entries if not (_OF_DELTA.fullmatch(path) or (has_iceberg and OF_LOG.fullmatch(path)))]
    maybe_data = set(filter(_MAYBE_DATA.fullmatch, files))
    log = [(path, entry.stamp.version) for path, entry in entries.items() if path.startswith(_LOG_FOLDERS[form])]

    def found(current: set[str], strays: set[str]) -> tuple[LoggedTable, str]:
        others = [entries[path] for path in files if path not in current and (path in strays or path not in maybe_data)]
        table = LoggedTable([entry for path, entry in entries.items() if path in current], others, form)
        state = log, sorted(current), sorted(strays), sorted(maybe_data)
        return table, _APART * is_displaced + hashlib.sha256(ascii(state).encode()).hexdigest()

    unchanged = {path for path, entry in entries.items() if known.get(entry.path) == KnownFile(entry.stamp, root)}
    table, seen = found(unchanged, {path for path in maybe_data - unchanged if entries[path].path in known})
    if digest == seen:
        return table
    folder = TableFolder(child_url(url, root), root, entries)
    snapshot = (read_delta if form == "delta" else read_iceberg)(folder)
    columns = list(snapshot.columns)
    for column in columns:  # grows as it is walked
        columns += column.members
    check_width(len(columns))
    unnamed = _unnamed(maybe_data, snapshot)
    orphans = set(filter(_BY_A_WRITER.search, unnamed))
    table, seen = found(set(snapshot.files), unnamed - orphans)
    snapshot = replace(snapshot, warnings=(*snapshot.warnings, *_orphan_warnings(orphans)), recent=())
    return replace(table, log=TableLog(form, snapshot.version, seen), snapshot=snapshot)


def _unnamed(paths: set[str], snapshot: Snapshot) -> set[str]:
    """Those that neither the present version has nor a recent one. No more of the log is read than that takes."""
    unnamed, recent = paths.difference(snapshot.files), iter(snapshot.recent)
    while unnamed and (path := next(recent, None)) is not None:
        unnamed.discard(path)
    return unnamed


def _orphan_warnings(paths: set[str]) -> Iterator[str]:
    from kglake.sources.files.profiles.conclusions import name_list

    if paths:
        yield (
            "data files that no recent version of the table has are left out: "
            f"{name_list([path[-60:] for path in sorted(paths)])}. Vacuum the table, or move them out of its folder"
        )


def _why(error: Exception) -> str:
    if isinstance(error, KeyError):
        return printable(f"it lacks {str(error)[:80]}")
    # Arrow's errors are OSErrors too, but have no `strerror`.
    said = str(error) if isinstance(error, KglakeError) else getattr(error, "strerror", None)
    return printable(" ".join(str(said).split())[:300]) if said else cause_of(error)
