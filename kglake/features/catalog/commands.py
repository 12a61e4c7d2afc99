"""The commands that look at the catalog."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from kglake.cli.output import plain, print_json, print_table, remark, say
from kglake.cli.target import lake_command, open_lake
from kglake.wording import size

if TYPE_CHECKING:
    from kglake.features.catalog.resources import Resource


@lake_command("ls")
@click.argument("path", default="")
@click.option("-r", "--recursive", is_flag=True, help="List everything below it.")
def ls(path: str, recursive: bool, at: str | None, as_json: bool) -> None:
    """List the sources, directories and spaces, or what PATH holds."""
    lake = open_lake()
    entries = lake.ls(path, recursive=recursive, at=at)
    if as_json:
        print_json(entries)
    elif entries:
        rows = (
            (
                it.path,
                "error" if it.error else "gone" if it.gone else _kind(it.kinds) + f" ({it.status})" * bool(it.status),
                it.row_count,
                it.field_count,
                size(it.size),
                it.tags,
            )
            for it in entries
        )
        print_table(("path", "kind", "rows", "fields", "size", "tags"), rows)
    else:
        no_sources = f"{lake.home or 'The catalog'} has no sources. Add one with `kglake ingest FOLDER`."
        remark(f"{path} is empty." if path else no_sources)


def _kind(kinds: tuple[str, ...]) -> str:
    return kinds[-1] if kinds else "resource"


@lake_command("show")
def show(ref: str, at: str | None, as_json: bool) -> None:
    """Show a resource with its tags, properties and fields."""
    resource = open_lake().show(ref, at=at)
    if as_json:
        print_json(resource)
        return
    say(f"{resource.ref} ({', '.join((*resource.kinds, *['gone'] * resource.gone)) or 'resource'})")
    print_table(None, [(label, value) for label, value in facts_of(resource) if value not in (None, "")], "  ")
    if resource.fields:
        say("")
        print_table(("#", "field", "type", "nulls", "distinct", "tags"), _field_rows(resource, 0), "  ")
    if resource.checks:
        say("")
        print_table(("check", "field", "status", "found", "at", "by"), _check_rows(resource), "  ")


def _check_rows(resource: Resource) -> Iterator[tuple[object, ...]]:
    for each in resource.checks:
        field = each.field and each.field.removeprefix(f"{resource.ref}#")
        yield each.name, field, each.status, each.detail, each.time and each.time.replace(microsecond=0), each.by


def _distinct(field: Resource) -> str | None:
    return None if field.distinct_count is None else f"{'~' * field.distinct_is_estimate}{field.distinct_count}"


def _constraints(field: Resource) -> Iterator[str]:
    yield from ["primary key"] if field.in_primary_key else ["not null"] * field.not_null
    yield from (f"references {each}" for each in field.references)


def facts_of(resource: Resource) -> Iterator[tuple[str, object]]:
    yield from (("title", resource.title), ("description", resource.description))
    yield "status", resource.status and str(resource.status).removeprefix(f"{resource.ref} is ")
    yield from (("warning", f"It depends on a deprecated table. {each}") for each in resource.deprecated_sources)
    yield "tags", ", ".join(resource.tags)
    yield "owners", ", ".join(resource.owners) + (f" (from {resource.owners_from})" if resource.owners_from else "")
    yield "suggested tags", ", ".join(resource.suggested_tags)
    yield "implied tags", ", ".join(tag for tag in resource.effective_tags if tag not in resource.tags)
    yield "blocked tags", ", ".join(resource.blocked_tags)
    yield from ((f"property:{key}", value) for key, value in resource.properties.items())
    yield from (("type", resource.data_type), ("native type", resource.native_type), ("position", resource.position))
    yield from (("nulls", resource.null_count), ("distinct", _distinct(resource)))
    yield from (("partition key", resource.partition_key), ("partition value", resource.partition_value))
    yield from (("in database", resource.qualified_name), ("table kind", resource.table_kind))
    yield "constraints", ", ".join(_constraints(resource))
    yield from (("referenced by", each) for each in resource.referenced_by)
    yield "rows", f"~{resource.row_count}" if resource.row_count_is_estimate else resource.row_count
    yield from (("files", resource.file_count), ("sheet", resource.sheet))
    yield from (("table format", resource.table_format), ("table version", resource.table_version))
    yield "quality score", None if resource.quality_score is None else f"{resource.quality_score:g}"
    yield from (("rows written", resource.rows_written), ("warning count", resource.warning_count))
    yield from (("error count", resource.error_count), ("made by run", resource.made_by_run))
    yield from (("made from", each) for each in resource.made_from)
    yield "size", size(resource.size)
    yield "modified", resource.modified and resource.modified.replace(microsecond=0)
    yield from (("media type", resource.media_type), ("compression", resource.compression))
    if resource.dialect:
        given = {key: value for key, value in asdict(resource.dialect).items() if value is not None}
        yield "dialect", ", ".join(f"{key.replace('_', ' ')} {value!r}" for key, value in given.items())
    yield from (("sha256", resource.sha256), ("etag", resource.etag))
    yield from (("location", resource.location), ("url", resource.url), ("iri", resource.iri))
    for remote in resource.remotes:
        yield remote.system, f"{remote.type} {remote.link or remote.id}, fetched {plain(remote.fetched)}"
        yield f"{remote.system} tags", ", ".join(remote.tags)
    yield "error", resource.error
    yield from (("warning", warning) for warning in resource.warnings)


def _with_systems(field: Resource, tag: str) -> str:
    systems = sorted({remote.system for remote in field.remotes if tag in remote.tags})
    return f"{tag} ({', '.join(systems)})" if systems else tag


def _field_rows(parent: Resource, depth: int) -> Iterator[tuple[object, ...]]:
    for field in parent.fields:
        kind = f"{field.data_type or field.native_type or ''}{' (partition key)' * field.is_partition_key}"
        kind += "".join(f" ({each})" for each in _constraints(field))
        name = "  " * depth + (field.name or "(no name)") + " (gone)" * field.gone
        implied = (f"{tag} (implied)" for tag in field.effective_tags if tag not in field.tags)
        assigned = (_with_systems(field, tag) for tag in field.tags)
        blocked = (f"{tag} (blocked)" for tag in field.blocked_tags)
        tags = ", ".join((*assigned, *implied, *blocked, *(f"{tag} (suggested)" for tag in field.suggested_tags)))
        yield field.position, name, kind, field.null_count, _distinct(field), tags
        yield from _field_rows(field, depth + 1)
