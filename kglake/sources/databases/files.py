"""The format plug-in for SQLite and DuckDB files. Their tables are FILE/TABLE, or FILE/SCHEMA.TABLE outside `main`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kglake.errors import InvalidInputError, LimitError, PluginError, UnavailableError
from kglake.sources.databases.names import MAIN, segment
from kglake.sources.files.descriptions import TableDescription

if TYPE_CHECKING:
    from kglake.sources.files.data_file import DataFile

_MOST_SLOW_TABLES = 3  # since anyone may upload a file of many tables whose generated columns are slow


@dataclass(frozen=True)
class DatabaseFormat:
    """The content decides which of the two a file is, whatever its extension."""

    media_type: str
    has_several_tables: bool = True

    def read(self, file: DataFile) -> Iterator[TableDescription]:
        from kglake.sources.databases.connections import opened
        from kglake.sources.databases.profiles import profiles
        from kglake.sources.databases.tables import describe, listed

        try:
            with file.on_disk() as path, opened(path, file.name.rpartition("/")[2], file.options.seconds) as database:
                tables = listed(database, file.options.has_schema).tables
                file.warnings.extend(() if tables else ["the database has no tables"])
                openings = tuple({f"{each.schema}." for each in tables})

                def name_of(schema: str, table: str) -> str:
                    if schema != MAIN:
                        return f"{segment(schema).replace('.', '%2E')}.{segment(table)}"
                    return segment(table).replace(".", "%2E") if table.startswith(openings) else segment(table)

                options, slow = file.options, 0
                for table in tables:
                    if slow == _MOST_SLOW_TABLES and options is file.options:
                        options = replace(options, profile=False, samples=False)
                        file.warnings.append(f"no further table was profiled, since {slow} ran out of time")
                    name = name_of(table.schema, table.name)
                    (profile,) = profiles(database, [table], options)
                    found, problem = describe(database, table, profile, "", options, name_of), profile.problem
                    slow += "--profile-seconds" in (problem or "")
                    file.warnings.extend(f"table {name!r}: {each}" for each in (problem, table.error) if each)
                    yield replace(found, sheet=name)
        except (UnavailableError, LimitError) as error:
            if "malformed" in str(error) or "not a database" in str(error):
                raise InvalidInputError("it is a damaged database; copy or export it again") from None
            # That says nothing of the content, so what is known stays and the next scan tries again.
            raise PluginError(str(error).rpartition(": ")[2].rstrip(".")) from None


SQLITE = DatabaseFormat("application/vnd.sqlite3")
DUCKDB = DatabaseFormat("application/x-duckdb")
