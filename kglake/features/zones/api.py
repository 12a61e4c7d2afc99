"""`lake.layout` and `lake.compact`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import date, datetime, time

from kglake.errors import InvalidInputError
from kglake.features.uploads.commits import Metadata, check_count
from kglake.features.uploads.records import File
from kglake.features.zones import findings
from kglake.features.zones import uploads as placing
from kglake.features.zones.compaction import Compaction, compact
from kglake.features.zones.members import in_utc
from kglake.features.zones.patterns import add_rules, layout_rules, remove_rules
from kglake.features.zones.tables import TableFile, list_table_files, list_tables, list_zones, show_table
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.operation import Outcome, gather
from kglake.kernel.user_files import PathLike, Source, open_upload
from kglake.model.properties import property_literal
from kglake.sources.files.loads import LoadKind


def load_time(given: date | None) -> datetime | None:
    """A day is its first moment. Without an offset it is in UTC, as times in paths are."""
    if given is None:
        return None
    if not isinstance(given, date):
        raise InvalidInputError(f"A time must be a date or a datetime, not {given!r}.")
    return in_utc(given if isinstance(given, datetime) else datetime.combine(given, time.min))


def listed(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class Layout(Calls, under="layout"):
    rules = forward(layout_rules)
    zones = forward(list_zones)
    show = forward(show_table)
    add = forward(add_rules)
    tables = listing(list_tables)
    check = listing(findings.check_layout)

    def remove(self, *patterns: str, aliases: str | Sequence[str] = (), dry_run: bool = False) -> Outcome:
        """Remove path patterns, and the aliases of these folder names."""
        return self._run(remove_rules, patterns, listed(aliases), dry_run)

    def files(
        self, ref: str, *, as_of: date | None = None, where: str | Sequence[str] = (), limit: int | None = None
    ) -> tuple[TableFile, ...]:
        """The files that make up a table, now or `as_of` a time, in the partitions `where` such as `year>=2024`."""
        asked = ref, load_time(as_of), listed(where)
        return gather(lambda cursor, size: self._run(list_table_files, *asked, cursor, size), limit)

    def place(
        self,
        *names: str,
        zone: str,
        table: str,
        source: str | None = None,
        environment: str | None = None,
        kind: LoadKind | None = None,
        time: date | None = None,
        partition: Mapping[str, str] | None = None,
        pattern: str | None = None,
    ) -> tuple[str, ...]:
        """The paths that `upload` would give files of these names."""
        where = zone, table, source, environment, kind, load_time(time), partition, pattern
        return self._run(placing.place_upload, names, *where)

    def upload(
        self,
        *files: PathLike | tuple[str, Source],
        zone: str,
        table: str,
        source: str | None = None,
        environment: str | None = None,
        kind: LoadKind | None = None,
        time: date | None = None,
        partition: Mapping[str, str] | None = None,
        pattern: str | None = None,
        metadata: Metadata | None = None,
    ) -> tuple[File, ...]:
        """Store files where the patterns put a table. With a `kind`, they are its snapshot or increment of a `time`."""
        for key, value in (metadata or {}).items():
            property_literal(key, value)
        check_count(len(files))
        where = zone, table, source, environment, kind, load_time(time), partition, pattern
        with ExitStack() as stack:
            uploads = [open_upload(file, stack)[0] for file in files]
            return self._run(placing.upload_placed, uploads, *where, metadata, [each.name for each in uploads])


class Compactions(Calls):
    def compact(
        self,
        ref: str,
        *,
        key: str | Sequence[str],
        delete_column: str | None = None,
        delete_value: str | None = None,
        as_of: date | None = None,
        dry_run: bool = False,
    ) -> Compaction:
        """Merge a table's last snapshot and later increments by `key` into a new Parquet snapshot, with lineage."""
        return self._run(compact, ref, listed(key), delete_column, delete_value, load_time(as_of), dry_run)
