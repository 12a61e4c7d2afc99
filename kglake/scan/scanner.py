"""Scans a location: lists it, reads what changed, and assembles partitioned tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from kglake.scan.descriptions import FileDescription, KnownFile, PartitionedTable, Scan
from kglake.scan.listing import Entry, Listing, list_files
from kglake.scan.locations import to_url
from kglake.scan.options import ReadOptions, options_for
from kglake.scan.partitions import all_partitions, table_of

if TYPE_CHECKING:
    from kglake.scan.files import Outcome

Progress = Callable[[int, int, str], None]


def scan(
    location: str,
    *,
    known: Mapping[str, KnownFile] = MappingProxyType({}),
    exclude: Sequence[str] = (),
    options: Sequence[ReadOptions] = (),
    cache: Path | None = None,
    skip: Sequence[Path] = (),
    within: Sequence[Path] | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Describes the folder or file at `location`, a local path or a `file:` URL.

    A file that is as `known` has it is not opened. To have a file read again, as when its options change, leave it out
    of `known`. `cache` is a folder for the profiles of table parts, `skip` are folders never entered, and `within` are
    the only folders that may be opened. `progress(done, total, path)` is called after each new or changed file.

    Raises NotFoundError or InvalidInputError if the location cannot be listed. A file's own fault is its `error`.
    """
    url = to_url(location)
    listing = list_files(url, exclude, skip, within)
    return _Run(listing, known, options, cache, progress).scan(url)


class _Run:
    def __init__(
        self,
        listing: Listing,
        known: Mapping[str, KnownFile],
        options: Sequence[ReadOptions],
        cache: Path | None,
        progress: Progress | None,
    ) -> None:
        self._listing = listing
        self._options = options
        self._cache = cache
        self._progress = progress
        self._groups: defaultdict[str | None, list[Entry]] = defaultdict(list)
        self._changed: set[str] = set()
        for entry in listing.entries:
            table = table_of(entry.path)
            self._groups[table].append(entry)
            if known.get(entry.path) != KnownFile(entry.stamp, table):
                self._changed.add(entry.path)
        self._known_parts: defaultdict[str | None, set[str]] = defaultdict(set)
        for path, file in known.items():
            self._known_parts[file.table].add(path)
        self._files: list[FileDescription] = []
        self._done = 0

    def scan(self, url: str) -> Scan:
        for entry in self._groups[None]:
            if entry.path in self._changed:
                self._read(entry, is_part=False)
        tables = [self._table(path, self._groups[path]) for path in sorted(p for p in self._groups if p is not None)]
        if self._cache is not None and any(table.table for table in tables):
            from kglake.scan.part_cache import PartCache

            PartCache(self._cache).prune()
        return Scan(
            location=url,
            files=tuple(sorted(self._files, key=lambda file: file.path)),
            unchanged=tuple(entry.path for entry in self._listing.entries if entry.path not in self._changed),
            partitioned=tuple(table for table in tables if table.files),
            unreadable=tuple(self._listing.unreadable),
            empty_folders=self._listing.empty_folders(),
            warnings=tuple(self._listing.warnings),
        )

    def _options_of(self, entry: Entry) -> ReadOptions:
        return options_for(entry.path or entry.name, self._options)

    def _read(self, entry: Entry, *, is_part: bool) -> Outcome | None:
        from kglake.scan.files import read_file

        outcome = read_file(entry, self._options_of(entry), is_part)
        if entry.path in self._changed:
            if outcome is not None:
                self._files.append(outcome[0])
            self._done += 1
            if self._progress is not None:
                self._progress(self._done, len(self._changed), entry.path)
        return outcome

    def _table(self, path: str, entries: list[Entry]) -> PartitionedTable:
        paths = [entry.path for entry in entries]
        missing = self._known_parts[path].difference(paths)
        hidden = {part for part in missing if self._is_unreadable(part)}
        if missing == hidden and self._changed.isdisjoint(paths):
            return PartitionedTable(path, tuple(paths), all_partitions(path, paths), None)
        table = self._merge(path, entries)
        warnings = table.warnings
        if hidden:
            warnings += (f"{len(hidden):,} part(s) are in folders that cannot be listed, and are not counted",)
        if any(entry.path.startswith(f"{path}/_delta_log/".lstrip("/")) for entry in self._groups[None]):
            warnings += ("the Delta log is not read, so files of earlier versions of the table are counted too",)
        return PartitionedTable(path, table.files, table.partitions, table.table, warnings)

    def _is_unreadable(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{item.path}/") for item in self._listing.unreadable)

    def _merge(self, path: str, entries: list[Entry]) -> PartitionedTable:
        from kglake.scan.part_cache import PartCache
        from kglake.scan.profiling.profile import TableProfile
        from kglake.scan.union import Union

        cache, union = PartCache(self._cache), Union(path)
        paths = []
        for entry in entries:
            options = self._options_of(entry)
            try:
                if entry.path in self._changed:
                    raise KeyError(entry.path)
                profile = cache.load(entry, options)
            except KeyError:
                if (outcome := self._read(entry, is_part=True)) is None:
                    continue
                file, profile = outcome
                profile = None if file.error else profile or TableProfile()
                if file.sha256 is not None and file.stamp == entry.stamp:
                    cache.store(entry, options, profile)
            union.add(entry.path, profile)
            paths.append(entry.path)
        table, warnings = union.describe(self._options_of(entries[0]))
        return PartitionedTable(path, tuple(paths), all_partitions(path, paths), table, warnings)
