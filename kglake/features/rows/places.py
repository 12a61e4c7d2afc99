"""Tells a caller where a table's rows lie and how they are spelled. It opens nothing, and gives no cell."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from typing import cast, get_args

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.catalog.resources import dialect_of
from kglake.features.ingest.locations import require_scanned
from kglake.features.lineage.recorder import require_tag
from kglake.features.uploads.rows import StoredFile, files_of, path_below, pinned_version, require_registered
from kglake.kernel.operation import Session, operation
from kglake.model.concepts import find_concept
from kglake.model.databases import DatabaseTable, database_table
from kglake.model.facts import Facts
from kglake.model.refs import Resolver, field_steps, ref_of
from kglake.model.sources import sources
from kglake.model.status import status_of
from kglake.model.tables import Field, fields_of
from kglake.sources.addresses import parts_of
from kglake.sources.files.descriptions import DataType, FieldDescription, Stamp
from kglake.sources.files.file_tables import FileTable, TableFile
from kglake.store.draft import Draft
from kglake.store.members import Members
from kglake.store.series_tables import is_series_table
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCAT, DCT, EXTERNAL, KGL, RDF


@dataclass(frozen=True)
class PlacedColumn:
    """`name` is the catalog's, and `step` is how a REF spells it. It `has_tag` if it or a member has that tag."""

    name: str
    source_name: str
    step: str
    has_tag: bool = False


@dataclass(frozen=True)
class TablePlace:
    """`deprecation` says why the table should no longer be read. An uploaded `database` has an empty location."""

    ref: str
    columns: tuple[PlacedColumn, ...]
    files: FileTable
    database: DatabaseTable | None = None
    deprecation: str | None = None
    warnings: tuple[str, ...] = ()


def columns_of(view: View, table: Term) -> list[Field]:
    """Those that its source has."""
    return [each for each in fields_of(view, table) if each.position and not each.is_gone]


@operation("GET", "/rows/place", scopes=["lineage"])
def locate_rows(session: Session, ref: str, tag: str | None = None, others: bool = False) -> TablePlace:
    """Say where a table's rows lie, how to read them, and which of its columns have a tag.

    A partition or a data file stands for its share of the table. With `others`, it also lists the files in the
    table's folder that are not its own.
    """
    with session.read() as view:
        asked = Resolver(view).resolve(ref)
        table = asked if view.has(asked, RDF.type, KGL.Table) else Resolver(view).table_around(text_of(asked))
        table = table or Resolver(view).table_around(ref_of(view, asked))
        if table is None or not view.has(table, RDF.type, KGL.Table):
            why = Facts(view, asked).get(KGL.scanError)
            advice = f"Its scan says: {why}." if why else "`kglake ls` lists the tables in a folder or a workbook."
            raise InvalidInputError(f"{ref_of(view, asked)} is not a table. {advice}")
        name, fields = ref_of(view, table), columns_of(view, table)
        tagged, warnings = _tagged(view, table, fields, tag) if tag is not None else ((), ())
        steps = field_steps([(it.name, it.position or 0, view.has(it.iri, KGL.hasField)) for it in fields])
        columns = (
            PlacedColumn(it.name, it.source_name, step, it in tagged) for it, step in zip(fields, steps, strict=True)
        )
        qualified = Facts(view, table).get(KGL.qualifiedName)
        folder = require_scanned(view, table) if view.has(table, KGL.location) and not qualified else None
        # A series that shares its folder lies beside its parts.
        folder = folder.rpartition("/")[0] if folder and is_series_table(table) else folder
        files = [] if table in EXTERNAL else files_of(view, table, folder)
        is_upload = qualified and files and not files[0].url
        database = DatabaseTable("", parts_of(qualified)) if is_upload else database_table(view, table)
        if not files and not folder and not database:
            raise InvalidInputError(f"No scan has found {name}, so it cannot be read. Catalog it with `kglake ingest`.")
        stored = _file_table(view, table, fields, folder, files)
        if others and folder and not stored.table_format:
            stored = replace(stored, others=_others(view, table, folder, files))
        if asked != table:
            inside = reachable([asked], lambda each: view.subjects(DCT.isPartOf, each))
            if not (only := tuple(each.path for each in files if each.iri in inside)):
                raise NotFoundError(f"{ref_of(view, asked)} holds no file of {name}.")
            stored = replace(stored, only=only)
        status = status_of(view, table)
        place = TablePlace(
            name,
            tuple(columns),
            stored,
            database,
            str(status) if status and status.state == "deprecated" else None,
            warnings,
        )
    require_registered(session, files)
    return place


def _others(view: View, table: Term, folder: str, files: list[StoredFile]) -> tuple[str, ...]:
    holders = view.objects(table, DCT.isPartOf) if is_series_table(table) else [table]
    inside = reachable(holders, lambda each: view.subjects(DCT.isPartOf, each)) - {each.iri for each in files}
    return tuple(
        sorted(path_below(folder, text_of(url)) for it in inside for url in view.objects(it, DCAT.downloadURL))
    )


def _tagged(view: Store, table: Term, fields: list[Field], tag: str) -> tuple[tuple[Field, ...], tuple[str, ...]]:
    require_tag(Draft(view), tag, concept := find_concept(view, tag))
    members = Members.of(view)

    def has_tag(*terms: Term) -> bool:
        return any(view.has(each, KGL.effectiveTag, it) for each in terms for it in concept.terms)

    found = tuple(each for each in fields if has_tag(each.iri, *members.inside(each.iri)))
    doubt = f"{ref_of(view, table)} has the tag {concept.label}, but none of its columns has, so nothing is masked."
    return found, (doubt,) * (not found and has_tag(table))


def described(view: View, field: Field) -> FieldDescription:
    facts = Facts(view, field.iri)
    return FieldDescription(
        field.source_name,
        cast(DataType, field.data_type) if field.data_type in get_args(DataType) else "unknown",
        null_count=facts.get(KGL.nullCount, int),
        native_type=facts.get(KGL.nativeType),
        is_partition_key=bool(facts.get(KGL.isPartitionKey, bool)),
        null_markers=tuple(sorted(map(text_of, facts.values[KGL.nullMarker]))),
        value_format=facts.get(KGL.valueFormat),
    )


def _file_table(
    view: Store, table: Term, fields: list[Field], folder: str | None, files: list[StoredFile]
) -> FileTable:
    facts = Facts(view, table)

    def placed(file: StoredFile) -> TableFile:
        own = Facts(view, file.iri)
        rows, size, modified = own if folder else facts, own.get(DCAT.byteSize, int), own.get(DCT.modified, datetime)
        stamp = Stamp(size, modified, file.etag) if modified and size is not None else None
        iri, count = None if file.url else text_of(file.iri), rows.get(KGL.rowCount, int)
        return TableFile(file.path, file.url, file.options, iri, stamp, dialect_of(rows), count, file.is_damaged)

    form = facts.get(KGL.tableFormat)
    stored = FileTable(
        tuple(described(view, each) for each in fields),
        () if form else tuple(map(placed, files)),
        facts.get(KGL.sheet),
        folder,
        form,
        pinned_version(facts),
    )
    if not (folder and files and (scanned := files[0].source)):
        return stored
    source = next(each for each in sources(view) if each.iri == scanned[0])
    return replace(stored, source_path=path_below(scanned[1], folder), exclude=source.exclude, options=source.options)
