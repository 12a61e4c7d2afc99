"""Lists an open database, and turns what it finds into the descriptions that a scan reports."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module

from kglake.sources.databases.connections import Database
from kglake.sources.databases.listing import Listed, Listing, Wanted
from kglake.sources.databases.profiles import Profile
from kglake.sources.files.descriptions import DatabaseObject, FieldDescription, TableDescription
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.samples import ValueSample, is_key_name, is_secret_name
from kglake.sources.files.profiles.sensitive import Sample, Traits, suggest

# These have modules of their own, which read what the inspector cannot give, or not in bulk.
OWN_READERS = ("postgres", "mysql", "sqlite", "duckdb")
_NO_SAMPLE = Sample()


def listed(database: Database, wanted: Wanted) -> Listing:
    reader = import_module(f"{__package__}.{database.system if database.system in OWN_READERS else 'reflection'}")
    listing: Listing = reader.read(database, wanted)
    return listing


def names_of(database: Database, schema: str, table: str) -> tuple[str, ...]:
    return (database.name, schema, table) if database.name else (schema, table)


def describe(
    database: Database,
    table: Listed,
    found: Profile,
    host: str,
    options: ReadOptions,
    path_of: Callable[[str, str], str],
) -> TableDescription:
    """`path_of` spells a schema's table."""
    columns = list(table.columns.values())
    samples = (found.samples.get(each.name, _NO_SAMPLE) for each in columns)
    traits = [
        Traits(each.name, each.data_type, sample, found.distinct.get(each.name), is_unread=not sample.size)
        for each, sample in zip(columns, samples, strict=True)
    ]
    fields = []
    for column, tags in zip(columns, suggest(traits), strict=True):
        kept = ValueSample()
        if options.samples and not tags and not is_secret_name(column.name):
            is_sampled = column.data_type == "string" or (column.data_type == "integer" and is_key_name(column.name))
            kept.add(set(found.texts.get(column.name, ())) if is_sampled else ())
        fields.append(
            FieldDescription(
                column.name,
                column.data_type,
                null_count=found.nulls.get(column.name),
                distinct_count=found.distinct.get(column.name),
                native_type=column.native_type or None,
                is_partition_key=column.is_partition_key,
                suggested_tags=tags,
                sample=kept.values() if options.samples else (),
                column_id=column.id,
                description=column.comment or None,
                in_primary_key=column.in_primary_key,
                references=tuple((path_of(schema, name), key) for schema, name, key in sorted(column.references)),
                not_null=column.not_null,
            )
        )
    is_estimate = found.rows is None and found.estimate is not None
    names = names_of(database, table.schema, table.name)
    origin = DatabaseObject(
        database.system, host, names, table.kind, table.definition, is_estimate, table.error, bool(found.unsampled)
    )
    rows = found.estimate if is_estimate else found.rows
    return TableDescription(rows, tuple(fields), description=table.comment or None, database=origin)
