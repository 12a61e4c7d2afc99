"""Scans a location: lists it, reads what changed, and assembles partitioned tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from kglake.sources.files.batches import Job, Reader, is_settled, read_here, read_in_order
from kglake.sources.files.descriptions import (
    FileDescription,
    KnownFile,
    KnownSeries,
    PartitionDescription,
    PartitionedTable,
    Scan,
    Unreadable,
)
from kglake.sources.files.folders import Entry, Listing, list_files
from kglake.sources.files.locations import to_url
from kglake.sources.files.newest_parts import Shape, compare, pairs_to_compare, shape_of
from kglake.sources.files.options import ReadOptions, options_for
from kglake.sources.files.part_groups import PartGroup, groups_of
from kglake.sources.files.partitions import all_partitions, superseded, table_of
from kglake.sources.files.series import Columns, DatedFolders
from kglake.sources.files.table_logs.tables import LoggedTable, folders_above, take_logged_tables

if TYPE_CHECKING:
    from kglake.sources.files.files import Outcome
    from kglake.sources.files.journal import Journal
    from kglake.sources.files.part_cache import PartCache
    from kglake.sources.files.profiles.profile import TableProfile
    from kglake.sources.files.table_logs.union import LoggedUnion
    from kglake.sources.files.union import PartHeaders, Union

Progress = Callable[[int, int, str], None]
_PATH = attrgetter("path")
_SMALL_FILE_BYTES = 1_000_000


def scan(
    location: str,
    *,
    known: Mapping[str, KnownFile] = MappingProxyType({}),
    logs: Mapping[str, str] = MappingProxyType({}),
    series: KnownSeries | None = None,
    exclude: Sequence[str] = (),
    options: Sequence[ReadOptions] = (),
    cache: Path | None = None,
    skip: Sequence[Path] = (),
    within: Sequence[Path] | None = None,
    progress: Progress | None = None,
    reader: Reader = read_here,
    journal: Journal | None = None,
) -> Scan:
    """Describes the folder or file at `location`, a local path or a URL.

    A file that is as `known` has it is not opened. To have a file read again, as when its options change, leave it out
    of `known`. `cache` is a folder for the profiles of table parts, `skip` are folders never entered, and `within` are
    the only folders that may be opened. `progress(done, total, path)` is called after each new or changed file.
    The `reader` reads the files, apart from those that the `journal` has from an interrupted scan.
    `logs` are the digests that the last scan gave the Delta and Iceberg tables, and `series` what it found of
    dated files.

    Raises a KglakeError if the location cannot be listed. A file's own fault is its `error`.
    """
    url = to_url(location)
    listing = list_files(url, exclude, skip, within)
    logged = take_logged_tables(url, listing, known, logs)
    dated = DatedFolders({it.path: it.stamp for it in listing.entries}, logged, known, series or KnownSeries())
    first = _Run(listing, logged, dated.tables, known, options, cache, progress, reader, journal)
    found = first.scan(url)
    if not (revised := dated.settle(first.columns)):
        return found
    # Dated files were read as parts, and some turned out to differ. Their folders are described anew.
    paths = set[str]().union(*revised.values())
    redone = {*revised, *map(table_of, paths)} - {None}
    paths.update(entry.path for entry in listing.entries if table_of(entry.path) in redone)
    again = replace(listing, entries=[entry for entry in listing.entries if entry.path in paths])
    second = _Run(again, {}, dated.tables, known, options, cache, None, reader, journal).scan(url)
    tables = [table for table in found.partitioned if table.path not in redone]
    # A new file that has lost too many columns to be a part is still news of its table.
    newest = {table.path: table.newest for table in found.partitioned}
    tables += [replace(table, newest=newest.get(table.path)) for table in second.partitioned]
    return replace(
        found,
        files=tuple(sorted([*(it for it in found.files if it.path not in paths), *second.files], key=_PATH)),
        unchanged=(*(path for path in found.unchanged if path not in paths), *second.unchanged),
        partitioned=tuple(sorted(tables, key=_PATH)),
        unreadable=tuple(dict.fromkeys([*(it for it in found.unreadable if it.path not in paths), *second.unreadable])),
    )


class _Run:
    """`dated` has the table of each dated file that is taken for a part. `columns` gathers those of these files."""

    def __init__(
        self,
        listing: Listing,
        logged: Mapping[str, LoggedTable],
        dated: Mapping[str, str],
        known: Mapping[str, KnownFile],
        options: Sequence[ReadOptions],
        cache: Path | None,
        progress: Progress | None,
        reader: Reader,
        journal: Journal | None,
    ) -> None:
        self._listing, self._logged, self._dated = listing, logged, dated
        self.columns: dict[str, Columns] = {}
        self._options = options
        self._cache = cache
        self._progress = progress
        self._reader, self._journal = reader, journal
        self._groups: defaultdict[str | None, list[Entry]] = defaultdict(list)
        self._changed: set[str] = set()
        self._written: set[str] = set()  # which leaves out those that have only joined or left a table
        owners: dict[str, str | None] = {entry.path: path for path, each in logged.items() for entry in each.entries}
        self._groups.update({path: [] for path in logged})
        owners |= _tables_of_others(logged)
        owners |= dated
        for entry in listing.entries:
            table = owners[entry.path] if entry.path in owners else table_of(entry.path)
            self._groups[table].append(entry)
            if known.get(entry.path) != KnownFile(entry.stamp, table):
                self._changed.add(entry.path)
                if entry.path not in known or known[entry.path].stamp != entry.stamp:
                    self._written.add(entry.path)
        self._known_parts: defaultdict[str | None, set[str]] = defaultdict(set)
        for path, file in known.items():
            self._known_parts[file.table].add(path)
        self._files: dict[str, FileDescription | None] = {}
        self._unreached: list[Unreadable] = []
        self._unsettled: set[str] = set()
        self._shapes: dict[str, Shape | None] = {}  # of the parts that are to be compared
        self._part_groups: dict[str, tuple[Collection[str], list[PartGroup]]] = {}
        # Most sources have the same options for every file.
        self._same_options = None if any(each.match for each in options) else options_for("", options)

    def scan(self, url: str) -> Scan:
        paths = sorted(path for path in self._groups if path is not None)
        jobs = self._plan(list(filter(self._is_stale, paths)))
        self._planned = {job.entry.path for job in jobs}
        with closing(read_in_order(jobs, self._reader, self._arrived)) as self._outcomes:
            for job in jobs:
                if not job.is_part:
                    next(self._outcomes)
            tables = [self._table(path, self._groups[path]) for path in paths]
        if self._cache is not None and any(table.table for table in tables):
            self._parts.prune()
        return Scan(
            location=url,
            files=tuple(file for _, file in sorted(self._files.items()) if file),
            unchanged=tuple(entry.path for entry in self._listing.entries if entry.path not in self._changed),
            partitioned=tuple(table for table in tables if table.files or table.path in self._logged),
            unreadable=(*self._listing.unreadable, *dict.fromkeys(self._unreached)),
            empty_folders=self._listing.empty_folders(),
            warnings=tuple(self._listing.warnings),
        )

    def _options_of(self, entry: Entry) -> ReadOptions:
        return self._same_options or options_for(entry.path or entry.name, self._options)

    def _job(self, entry: Entry, *, is_part: bool) -> Job:
        return Job(entry, self._options_of(entry), is_part)

    def _plan(self, tables: list[str]) -> list[Job]:
        """All that has to be read, in the order in which it is asked for."""
        jobs = [self._job(entry, is_part=False) for entry in self._groups[None] if entry.path in self._changed]
        kept = (group for path in tables for group in self._grouped(path)[1] if self._is_kept(group))
        self._in_kept_groups = {entry.path for group in kept for entry in group.parts}
        parts = (entry for path in tables for entry in self._groups[path] if entry.path not in self._in_kept_groups)
        jobs += [self._job(entry, is_part=True) for entry in parts]
        return [job for job in jobs if not self._is_at_hand(job)]

    def _is_at_hand(self, job: Job) -> bool:
        if job.is_part and not self._parts.has(job.entry, job.options):
            return False
        if job.entry.path not in self._changed:
            return True
        if file := self._journal and self._journal.recall(job):
            self._take(job, file)
        return bool(file)

    def _arrived(self, job: Job, outcome: Outcome | None) -> None:
        if outcome is not None and is_settled(job, outcome):
            if job.is_part:
                self._parts.store(job.entry, job.options, _profile_of(outcome))
            # Preparing the journal takes longer than reading one small file again.
            is_worth_noting = len(self._changed) > 1 or job.entry.stamp.size > _SMALL_FILE_BYTES
            if self._journal and job.entry.path in self._changed and is_worth_noting:
                self._journal.note(job, outcome[0])
        else:
            self._unsettled.add(job.entry.path)
        self._take(job, outcome[0] if outcome else None)

    def _take(self, job: Job, file: FileDescription | None) -> None:
        if (path := job.entry.path) in self._changed:
            self._files[path] = file
            if self._progress is not None:
                self._progress(len(self._files), len(self._changed), path)

    @cached_property
    def _parts(self) -> PartCache:
        from kglake.sources.files.part_cache import PartCache

        return PartCache(self._cache)

    def _is_stale(self, path: str) -> bool:
        if path in self._logged:
            return self._logged[path].snapshot is not None
        paths = {entry.path for entry in self._groups[path]}
        return not (self._changed.isdisjoint(paths) and all(map(self._is_unreadable, self._known_parts[path] - paths)))

    def _table(self, path: str, entries: list[Entry]) -> PartitionedTable:
        paths = [entry.path for entry in entries]
        hidden = {part for part in self._known_parts[path].difference(paths) if self._is_unreadable(part)}
        if not self._is_stale(path):
            return PartitionedTable(path, tuple(paths), self._partitions(path, paths), None)
        table = self._merge(path, entries)
        warnings = table.warnings
        if hidden:
            warnings += (f"{len(hidden):,} part(s) are in folders that cannot be listed, and are not counted",)
        return replace(table, warnings=warnings)

    def _partitions(self, path: str, paths: list[str]) -> tuple[PartitionDescription, ...]:
        return all_partitions(path, paths, self._logged[path].format if path in self._logged else None)

    def _is_unreadable(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{item.path}/") for item in self._listing.unreadable)

    def _merge(self, path: str, entries: list[Entry]) -> PartitionedTable:
        from kglake.sources.files.table_logs.union import LoggedUnion
        from kglake.sources.files.union import PartHeaders, Union

        logged, headers = self._logged.get(path, LoggedTable([])), PartHeaders()
        past, groups = self._grouped(path)
        pairs = {} if path in self._logged else pairs_to_compare(path, entries, self._written)
        self._shapes = dict.fromkeys([*pairs, *(each for earlier in pairs.values() for each in earlier)])
        for _ in headers.passes():
            union, paths = LoggedUnion(path, logged.snapshot) if logged.snapshot else Union(path, past), []
            if not groups or headers.is_rereading or not isinstance(union, Union):
                paths += self._add(union, entries, headers)[0]
                continue
            for group in groups:
                merged, found = self._merge_group(group, headers)
                is_absorbed = union.absorb(merged, is_superseded=group.is_superseded)
                paths += found if is_absorbed else self._add(union, group.parts, headers)[0]
        table, warnings = union.describe(self._options_of(entries[0]) if entries else ReadOptions())
        warnings += headers.warnings
        names = [each.name for each in table.fields if not each.is_partition_key]
        newest = compare(pairs, self._known_shapes(entries), names)
        partitions = self._partitions(path, paths)
        return PartitionedTable(path, tuple(paths), partitions, table, warnings, logged.log, newest)

    def _known_shapes(self, entries: list[Entry]) -> dict[str, Shape]:
        """A part of a group that the cache has kept was not looked at in the merge."""
        for entry in entries if None in self._shapes.values() else ():
            if self._shapes.get(entry.path, {}) is None:
                with suppress(KeyError):
                    self._shapes[entry.path] = shape_of(self._parts.load(entry, self._options_of(entry)))
        return {path: shape for path, shape in self._shapes.items() if shape}

    def _add(self, union: Union | LoggedUnion, entries: list[Entry], headers: PartHeaders) -> tuple[list[str], bool]:
        """Gives the paths of those that are there, and whether the cache may keep all of them."""
        from kglake.sources.files.part_cache import may_be_kept

        paths, is_keepable = [], True
        for entry in entries:
            with suppress(FileNotFoundError):
                profile = headers.read(entry.path, self._options_of(entry), partial(self._part_profile, entry))
                # As the file itself has them. A second pass may lend it the names of the other parts.
                if entry.path in self._dated and entry.path not in self.columns:
                    self.columns[entry.path] = tuple(name for name, _ in profile.root.members) if profile else ()
                if entry.path in self._shapes:
                    self._shapes[entry.path] = shape_of(profile)
                is_keepable = is_keepable and entry.path not in self._unsettled and may_be_kept(profile)
                union.add(entry.path, profile)
                paths.append(entry.path)
        return paths, is_keepable and len(paths) == len(entries)

    def _grouped(self, table: str) -> tuple[Collection[str], list[PartGroup]]:
        """A table's superseded parts, and its groups. One with a log has neither."""
        if table not in self._part_groups and table not in self._logged:
            past = superseded(table, [entry.path for entry in self._groups[table]])
            self._part_groups[table] = past, groups_of(table, self._groups[table], past, self._options_of)
        return self._part_groups.get(table, ((), []))

    def _is_kept(self, group: PartGroup) -> bool:
        is_unchanged = self._changed.isdisjoint(each.path for each in group.parts)
        return is_unchanged and self._parts.has(group.entry, group.options)

    def _merge_group(self, group: PartGroup, headers: PartHeaders) -> tuple[Union, list[str]]:
        from kglake.sources.files.union import Union

        paths = [each.path for each in group.parts]
        dated = [path for path in paths if path in self._dated]
        if paths[0] in self._in_kept_groups and (kept := self._parts.load_group(group)):
            profile, (notes, tops, columns) = kept
            if len(columns) == len(dated):
                headers.restore(tops)
                self.columns.update(zip(dated, map(tuple, columns), strict=True))
                return Union.restored(group.table, profile, notes), paths
        paths, is_keepable = self._add(union := Union(group.table), group.parts, headers)
        if is_keepable:
            notes = union.notes(), headers.notes(paths), [self.columns[path] for path in dated]
            self._parts.store(group.entry, group.options, union.profile, notes)
        return union, paths

    def _part_profile(self, entry: Entry, header_rows: int | None) -> TableProfile | None:
        job = self._job(entry, is_part=True)
        if header_rows is not None:  # the cache and the journal keep the part as its own options have it
            job = Job(entry, replace(job.options, header_rows=header_rows), is_part=True)
            (outcome,) = read_in_order(
                [job], self._reader, lambda job, read: self._take(job, read[0] if read else None)
            )
        elif entry.path in self._planned:
            self._planned.remove(entry.path)
            outcome = next(self._outcomes)
        else:
            with suppress(KeyError):  # unless it has left the cache since the plan was made
                return self._parts.load(entry, job.options)
            (outcome,) = read_in_order([job], self._reader, self._arrived)
        if outcome is None:
            raise FileNotFoundError(entry.path)
        if outcome[0].is_unreachable:  # so that the table keeps the fields that only this part may have
            self._unreached.append(Unreadable(entry.path, (outcome[0].error or "").removeprefix("cannot be read: ")))
        return _profile_of(outcome)


def _tables_of_others(logged: Mapping[str, LoggedTable]) -> dict[str, str | None]:
    """A stray file in a logged table's folder is a part only of a table in a folder of its own."""
    tables: dict[str, str | None] = {}
    for root, each in logged.items():
        taken = {root, *folders_above(root), *(folder for it in each.entries for folder in folders_above(it.path))}
        tables |= {it.path: None if (table := table_of(it.path)) in taken else table for it in each.others}
    return tables


def _profile_of(outcome: Outcome) -> TableProfile | None:
    from kglake.sources.files.profiles.profile import TableProfile

    return None if outcome[0].error else outcome[1] or TableProfile()
