"""Tells which dated files are one table: first by the files' paths, and then by their columns.

Such files are first read as parts of one table, and again alone if their columns differ. Most such folders are one
table, and are then read only once.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from kglake.io.compression import without_suffix
from kglake.sources.files.descriptions import KnownFile, KnownSeries, Stamp
from kglake.sources.files.loads import load_of
from kglake.sources.files.partitions import is_data_name, is_hidden, table_of

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_ANY_DAY = rf"(?:{_DAY}|[1-9])"
_MONTH_NAME = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
# A year alone is no date: `2023.csv` and `2024.csv` are as often editions as parts.
_DATE = re.compile(
    rf"(?<!\d)(?:{_YEAR}{_MONTH}(?:{_DAY}(?:\d\d){{0,3}}(?:\d{{3}})?)?"
    rf"|{_YEAR}[-_./ ](?:{_MONTH}|[1-9])[-_./ ]{_ANY_DAY}"
    rf"|{_YEAR}[-_./]{_MONTH}(?:{_DAY})?|{_YEAR}/[1-9](?=/)|{_YEAR}[-_]?w[0-5]\d"
    rf"|{_YEAR}[-_./ ]?{_MONTH_NAME}(?:[-_./ ]?{_ANY_DAY})?|(?:{_ANY_DAY}[-_. ]?)?{_MONTH_NAME}[-_. ]?{_YEAR}"
    rf"|{_MONTH_NAME}[-_. ]?{_ANY_DAY},?[-_. ]{_YEAR}|{_ANY_DAY}[-_.]{_ANY_DAY}[-_.]{_YEAR}"
    rf"|(?:{_DAY}{_MONTH}|{_MONTH}{_DAY}){_YEAR})(?!\d)",
    re.IGNORECASE,
)
_YEAR_FOLDER = re.compile(_YEAR)
# What else differs between the files of a series: UUIDs and hashes, times of day, counters, and partitions' values.
_VARYING = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{8,}\b|(?<=#)t(?=\d)|\d+z?|(?<==)[^/]*(?=/)",
    re.IGNORECASE,
)
_GAP = re.compile(r"#(?:[-_.:+ /#]*#)?")

Columns = tuple[str, ...]


class Series(NamedTuple):
    """The files below a `folder` whose paths differ only in dates and numbers, which their `shape` has as `#`."""

    folder: str
    shape: str

    @property
    def is_named_by_folder(self) -> bool:
        """Whether its files' names say nothing of their own, as `guests/2026-11-25.csv` does."""
        words = re.findall(r"[^\W_]+", self.shape.partition(".")[0].replace(self.folder.rpartition("/")[2].lower(), ""))
        return bool(self.folder) and set(words) <= {"part", "data"}


def dated_from(path: str) -> list[int]:
    """Where in a path or a URL each folder or name starts that is a date, has one, or is a year."""
    found = {path.rfind("/", 0, date.start()) + 1 for date in _DATE.finditer(path)}
    return sorted(found.union(year.start() for year in re.finditer(rf"(?<![^/]){_YEAR}(?![^/])", path)))


def series_of(path: str) -> Series | None:
    """Snapshots and increments are none, and nor are partitions that only their own `key=value` folders date."""
    if not _YEAR_FOLDER.search(path) or not (date := _DATE.search(path)):  # the first is far quicker
        return None
    segments, top = path.split("/"), path.count("/", 0, date.start())
    if is_hidden(segments[top:]) or not is_data_name(segments[-1]) or load_of(segments):
        return None
    if (table := table_of(path)) is not None and len(table) <= date.start():
        return None
    while top and _YEAR_FOLDER.fullmatch(segments[top - 1]):
        top -= 1
    return Series("/".join(segments[:top]), _GAP.sub("#", _blanked("/".join(segments[top:])).lower()))


def _blanked(path: str) -> str:
    """With `##` for each date, and `#` for whatever else varies."""
    return _VARYING.sub("#", _DATE.sub("##", without_suffix(path)))


def series_name(below: str) -> str:
    """The name of a series that shares its folder, from the path of one of its files below that."""
    return _GAP.sub(lambda gap: "{date}" if "##" in gap[0] else "{n}", _blanked(below)).replace("/", "_")


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    """They share most of their columns, or one has all of the other's, and at most as many again."""
    shared, every = len(one & other), len(one | other)
    return 2 * shared > every or (2 * shared == every and (one <= other or other <= one))


def _alike(columns: Mapping[str, Columns], anchors: Collection[str] = ()) -> set[str]:
    """The files that are like the `anchors`, or else the most that are like each other. Columns may drift by steps.

    A file without a header goes with those that have as many columns, and an empty or damaged one with any.
    """
    named = {path: frozenset(map(str.casefold, names)) for path, names in columns.items() if any(names)}
    counts, groups = Counter(named.values()), list[list[frozenset[str]]]()
    left = list(counts)
    while left:
        groups.append(group := [left.pop(0)])
        for each in group:  # grows as it is walked
            fits = [_are_alike(each, other) for other in left]
            group += [other for other, fit in zip(left, fits, strict=True) if fit]
            left = [other for other, fit in zip(left, fits, strict=True) if not fit]
    anchored = {named[path] for path in anchors if path in named}
    chosen = [group for group in groups if anchored.intersection(group)]
    chosen = chosen or sorted(groups, key=lambda group: -sum(map(counts.__getitem__, group)))[:1]
    shapes = {each for group in chosen for each in group}
    found = {path for path, shape in named.items() if shape in shapes}.union(anchors)
    widths = {len(columns[path]) for path in found if path in columns}
    widths = widths or {width for width, _ in Counter(filter(None, map(len, columns.values()))).most_common(1)}
    return found | {path for path, names in columns.items() if not any(names) and len(names) in (0, *widths)}


class DatedFolders:
    """`parts` has the files of each series that is taken for a table. Once their columns are read, `settle` it.

    A table's path is that of its folder, or if the folder holds other data, its `series_name` in that folder.
    `stamps` are those of all files that no table's log has, and `logged` the folders of the tables that have one.
    """

    def __init__(
        self, stamps: Mapping[str, Stamp], logged: Collection[str], known: Mapping[str, KnownFile], earlier: KnownSeries
    ) -> None:
        self._earlier = earlier
        self._unchanged = {path: known[path] for path in stamps if path in known and known[path].stamp == stamps[path]}
        self._dated, self._lasting = dict[str, list[str]](), set[str]()
        self.parts: dict[str, set[str]] = {}
        by_folder = defaultdict[str, defaultdict[Series, list[str]]](lambda: defaultdict(list))
        for path in sorted(stamps):
            if (series := series_of(path)) and not any(_lies_in(path, each) for each in logged):
                by_folder[series.folder][series].append(path)
        if not by_folder:
            return
        data = [path for path in stamps if is_data_name(path.rpartition("/")[2]) and not is_hidden(path.split("/"))]
        held = Counter(folder for path in (*data, *logged) for folder in _folders_above(path))
        taken, apart = set(map(table_of, data)), set(earlier.apart)
        lasting = {series_of(part): table for table, part in earlier.tables.items()}
        used = {*stamps, *held}
        for folder, candidates in by_folder.items():
            for series, found in sorted(candidates.items(), key=lambda each: each[0] not in lasting):
                is_alone = len(candidates) == 1 and (len(found) >= held[folder] or series.is_named_by_folder)
                table = lasting.get(series, folder if is_alone else _beside(folder, found[0]))
                # Partitions' folders would be shared between the tables.
                if folder in taken or (table != folder and (table in used or "=" in series.shape)):
                    continue
                used.add(table)
                self._lasting.update([table] * (series in lasting))  # whatever else comes into its folder
                below = ((path, (path, *_folders_above(path))) for path in found)
                paths = [path for path, ups in below if apart.isdisjoint(it for it in ups if len(it) > len(folder))]
                self._dated[table] = paths
                if parts := self._presumed(table, paths):
                    self.parts[table] = parts

    def _anchors(self, table: str, paths: Collection[str]) -> set[str]:
        return {path for path in paths if path in self._unchanged and self._unchanged[path].table == table}

    def _presumed(self, table: str, paths: list[str]) -> set[str]:
        """What the catalog knows of unchanged files spares reading those that were found to differ."""
        earlier = self._earlier.columns
        columns = {path: earlier[path] for path in paths if path in self._unchanged and path in earlier}
        unread = set(paths).difference(columns)
        if self._anchors(table, paths):
            return unread
        alike = _alike(columns)
        empty = {path for path in columns if not columns[path]}
        if not self._is_table(table, len(alike - empty) + len(unread), len(paths) - len(empty)):
            return set()
        return set(paths) if unread else alike

    def _is_table(self, table: str, alike: int, readable: int) -> bool:
        return table in self._lasting or (alike >= 2 and 2 * alike > readable)

    def settle(self, columns: Mapping[str, Columns]) -> dict[str, set[str]]:
        """Leave out the files whose `columns` differ. Gives the tables that lose some, with their former parts."""
        revised = {}
        for table, paths in list(self.parts.items()):
            if not (read := {path: columns[path] for path in sorted(paths) if path in columns}):
                continue
            alike, empty = _alike(read, self._anchors(table, read)), {path for path in read if not read[path]}
            is_table = self._is_table(table, len(alike - empty), len(self._dated[table]) - len(empty))
            if not is_table or alike != set(read):
                revised[table], self.parts[table] = paths, alike if is_table else set()
        return revised

    @property
    def tables(self) -> dict[str, str]:
        """The table of each part."""
        return {path: table for table, paths in self.parts.items() for path in paths}


def _beside(folder: str, part: str) -> str:
    start = f"{folder}/" if folder else ""
    return start + series_name(part.removeprefix(start))


def _folders_above(path: str) -> list[str]:
    return ["", *(path[: slash.start()] for slash in re.finditer("/", path))]


def _lies_in(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")
