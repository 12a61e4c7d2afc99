"""The source plug-in for databases. Their tables are SCHEMA/TABLE."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from kglake.errors import InvalidInputError, NotFoundError, RefusedError
from kglake.sources.databases.names import names_in, segment
from kglake.sources.databases.urls import IN_A_FILE, parse
from kglake.sources.files.descriptions import PartitionDescription, PartitionedTable, Scan, Unreadable
from kglake.sources.files.options import ReadOptions, options_for
from kglake.sources.schemes import ScanRequest
from kglake.wording import some

if TYPE_CHECKING:
    from kglake.sources.databases.connections import Database
    from kglake.sources.databases.listing import Listed, Listing

_LISTING_SECONDS = 120


def locate(url: str) -> str:
    return parse(url).location


def scan(request: ScanRequest) -> Scan:
    from kglake.sources.databases.connections import connected
    from kglake.sources.databases.tables import listed

    url, general = parse(request.url), options_for("", [each for each in request.options if each.match is None])
    # MySQL's database is a schema, and so is what follows the database for Snowflake and Trino.
    named = url.database if url.system in ("mysql", "bigquery") else url.database.partition("/")[2]

    def is_wanted(schema: str) -> bool:
        is_named = general.schemas or url.system in IN_A_FILE or named in ("", schema)
        is_named = is_named or (url.system == "snowflake" and named.upper() == schema)
        return bool(is_named) and general.has_schema(schema) and not request.is_excluded(segment(schema))

    with connected(request.url, max(_LISTING_SECONDS, general.seconds)) as database:
        listing = listed(database, is_wanted)
        known = [it for it in request.tables if is_wanted(names_in(it)[0]) and not request.is_excluded(it)]
        unreadable = [Unreadable(segment(schema), reason) for schema, reason in listing.unreadable.items()]
        unreadable += _hidden(database, listing, known)
        chosen = {path: it for it in listing.tables if not request.is_excluded(path := _path(it.schema, it.name))}
        unreadable += [Unreadable(path, table.error) for path, table in chosen.items() if table.error]
        chosen = {path: chosen[path] for path in sorted(chosen) if not chosen[path].error}
        tables, warnings = _described(database, chosen, request)
    schemas = {each.schema for each in listing.tables}.union(listing.unreadable)
    idle = [it for it in general.schemas or () if not any(map(replace(general, schemas=(it,)).has_schema, schemas))]
    if idle and not (tables or unreadable):
        raise InvalidInputError(f"Nothing was stored: {url.place} has no table in a schema {' or '.join(idle)}.")
    warnings += [f"--schema {each} selects no schema that has tables." for each in idle]
    return Scan(request.location, (), (), tuple(tables), tuple(unreadable), warnings=tuple(warnings))


def _described(
    database: Database, chosen: Mapping[str, Listed], request: ScanRequest
) -> tuple[list[PartitionedTable], list[str]]:
    """The tables by path, and one warning for each reason why samples are missing, since a role may lack them all."""
    from kglake.sources.databases.profiles import profiles
    from kglake.sources.databases.tables import describe

    alike, unsampled = defaultdict[ReadOptions, list[str]](list), defaultdict[str, list[str]](list)
    for path in chosen:
        alike[options_for(path, request.options)].append(path)
    host, tables = _host(database), dict[str, PartitionedTable]()
    for options, paths in alike.items():
        for path, profile in zip(paths, profiles(database, [chosen[it] for it in paths], options), strict=True):
            found = describe(database, chosen[path], profile, host, options, _path)
            partitions = tuple(_partitions(database, path, chosen[path]))
            tables[path] = PartitionedTable(path, (), partitions, found, (profile.problem,) if profile.problem else ())
            if profile.unsampled and not profile.problem:
                unsampled[profile.unsampled].append(path)
            if request.progress and profile.texts:
                request.progress(len(tables), len(chosen), path)
    warnings = [
        f"{some(paths, 5)}: not sampled, so new tags are suggested from names alone: {reason}. "
        "With --no-profile no rows are asked for."
        for reason, paths in unsampled.items()
    ]
    return [tables[path] for path in chosen], warnings


def _path(schema: str, table: str) -> str:
    return f"{segment(schema)}/{segment(table)}"


def _host(database: Database) -> str:
    """As OpenLineage names the server. A file has none."""
    if (url := database.url).system in IN_A_FILE:
        return ""
    host, port = url.host, url.port
    if url.system == "postgres":  # which may have taken them from the environment or from a service file
        host, port = host or database.driver.info.host, database.driver.info.port
        host = f"[{host}]" if ":" in host and not host.startswith(("[", "/")) else host
    return ("localhost" if not host or host.startswith("/") else host) + (f":{port}" if port else "")


def _partitions(database: Database, path: str, table: Listed) -> Iterator[PartitionDescription]:
    from kglake.sources.databases.tables import names_of

    for each in table.partitions:
        name = each.name if each.schema in (None, table.schema) else f"{each.schema}.{each.name}"
        names = names_of(database, each.schema, each.name) if each.schema else ()
        yield PartitionDescription(f"{path}/{segment(name)}", each.key, each.bound, names)


def _hidden(database: Database, listing: Listing, known: Iterable[str]) -> Iterator[Unreadable]:
    """Most systems list only what the user has rights on. So each known table that is missing now is asked for."""
    from kglake.sources.databases.tables import OWN_READERS

    if database.system in ("postgres", *IN_A_FILE):
        return
    present, schemas = {_path(it.schema, it.name) for it in listing.tables}, {it.schema for it in listing.tables}
    for path in known:
        schema, *_ = names = names_in(path)
        if path in present or schema in listing.unreadable:
            continue
        try:
            database.rows(f"SELECT 1 FROM {database.quoted(*names)} WHERE 1 = 0")
        except RefusedError:
            yield Unreadable(path, "this user has no rights on it")
        except NotFoundError:
            # Snowflake, for one, gives the same answer for what is missing and for what is forbidden.
            if database.system not in OWN_READERS and schema not in schemas:
                yield Unreadable(path, "its whole schema is gone or hidden; if it is gone, --exclude it")
        else:
            yield Unreadable(path, "the database has it, and does not list it")
