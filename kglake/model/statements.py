"""A scan's descriptions as triples. Each function fills one group of properties, which a later scan replaces whole."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote

from kglake.sources.addresses import qualified
from kglake.sources.files.dialects.dialect import Dialect
from kglake.store.terms import Pair, Term, Value, literal
from kglake.store.vocabulary import DCAT, DCT, KGL, RDF

if TYPE_CHECKING:
    from kglake.sources.files.descriptions import (
        FieldDescription,
        FileDescription,
        PartitionDescription,
        PartitionedTable,
        TableDescription,
        TableLog,
    )

MEDIA_TYPES = "https://www.iana.org/assignments/media-types/"
DIALECT = {
    "encoding": KGL.encoding, "delimiter": KGL.delimiter, "quote": KGL.quote, "decimal": KGL.decimal,
    "thousands": KGL.thousands, "skip_rows": KGL.skipRows, "header_rows": KGL.headerRows, "footer_rows": KGL.footerRows,
    "escape": KGL.escape, "padded": KGL.padded, "skip_columns": KGL.skipColumns, "footer_prefix": KGL.footerPrefix,
}  # fmt: skip

PLACE = frozenset({KGL.path, KGL.name, KGL.sourcePath, KGL.dataFileOf, KGL.location, DCT.isPartOf, DCAT.downloadURL})
FILE = frozenset({DCAT.byteSize, DCAT.mediaType, DCT.modified, KGL.sha256, KGL.etag, KGL.compression})
PROBLEMS = frozenset({KGL.scanError, KGL.scanWarning})
ROWS = frozenset({
    KGL.rowCount, KGL.sheet, KGL.hasField, KGL.partitionKey, KGL.partitionValue, *DIALECT.values(),
    KGL.tableFormat, KGL.tableVersion, KGL.logDigest, KGL.fileCount, KGL.partitionCount,
    KGL.databaseSystem, KGL.tableKind, KGL.qualifiedName,
    KGL.databaseAddress, KGL.rowCountIsEstimate, KGL.fieldsDigest,
})  # fmt: skip
FIELD = frozenset({
    KGL.name, KGL.sourceName, KGL.position, KGL.dataType, KGL.nativeType, KGL.nullCount, KGL.distinctCount,
    KGL.distinctIsEstimate, KGL.isPartitionKey, KGL.hasField, KGL.suggestedTag, KGL.columnId, KGL.nullMarker,
    KGL.valueFormat, KGL.notNull,
})  # fmt: skip

_literal = lru_cache(maxsize=4096, typed=True)(literal)


def _present(*pairs: tuple[Term, Value | None]) -> list[Pair]:
    return [(predicate, _literal(value)) for predicate, value in pairs if value is not None]


def about_file(file: FileDescription) -> list[Pair]:
    return [
        (DCAT.mediaType, Term(f"<{MEDIA_TYPES}{quote(file.media_type, safe='/+')}>")),
        *_present(
            (DCAT.byteSize, file.stamp.size),
            (DCT.modified, file.stamp.modified),
            (KGL.sha256, file.sha256),
            (KGL.etag, file.stamp.etag),
            (KGL.compression, file.compression),
        ),
    ]


def about_problems(error: str | None, warnings: tuple[str, ...]) -> list[Pair]:
    return _present((KGL.scanError, error), *((KGL.scanWarning, warning) for warning in warnings))


def about_rows(row_count: int | None, dialect: Dialect | None) -> list[Pair]:
    """Delimited text always states its skipped columns. That tells it from a scan of format 1, which has no formats."""
    if dialect and dialect.delimiter:
        dialect = replace(dialect, skip_columns=dialect.skip_columns or 0)
    return _present((KGL.rowCount, row_count), *((term, getattr(dialect, key, None)) for key, term in DIALECT.items()))


def about_table(table: TableDescription) -> list[Pair]:
    pairs = about_rows(table.row_count, table.dialect) + _present((KGL.sheet, table.sheet))
    if found := table.database:
        pairs += _present(
            (KGL.databaseSystem, found.system),
            (KGL.tableKind, found.kind),
            (KGL.qualifiedName, qualified(found.names)),
            (KGL.rowCountIsEstimate, found.rows_are_estimated or None),
        )
    return pairs


def about_log(log: TableLog) -> list[Pair]:
    return _present((KGL.tableFormat, log.format), (KGL.tableVersion, log.version), (KGL.logDigest, log.digest))


def about_parts(table: PartitionedTable) -> list[Pair]:
    """Only a table without snapshots and increments counts its partitions, since all of those are in force."""
    from kglake.sources.files.loads import load_of

    has_loads = not table.log and any(load_of(path[len(table.path) :].lstrip("/").split("/")) for path in table.files)
    folders = {path.rpartition("/")[0] for path in table.files}.intersection(each.path for each in table.partitions)
    return _present((KGL.fileCount, len(table.files)), (KGL.partitionCount, None if has_loads else len(folders)))


def about_partition(partition: PartitionDescription) -> list[Pair]:
    name = qualified(partition.names) or None
    return _present((KGL.partitionKey, partition.key), (KGL.partitionValue, partition.value), (KGL.qualifiedName, name))


def about_field(field: FieldDescription, name: str, position: int) -> list[Pair]:
    """`name` differs from the description's if a person renamed the field."""
    return [
        (RDF.type, KGL.Field),
        *_present(
            (KGL.name, name),
            (KGL.sourceName, field.name if name != field.name else None),
            (KGL.columnId, field.column_id),
            (KGL.position, position),
            (KGL.dataType, field.data_type),
            (KGL.nativeType, field.native_type),
            (KGL.nullCount, field.null_count),
            (KGL.distinctCount, field.distinct_count),
            (KGL.distinctIsEstimate, field.distinct_is_estimate or None),
            (KGL.isPartitionKey, field.is_partition_key or None),
            (KGL.valueFormat, field.value_format),
            (KGL.notNull, field.not_null or None),
            *((KGL.nullMarker, marker) for marker in field.null_markers),
            *((KGL.suggestedTag, tag) for tag in field.suggested_tags),
        ),
    ]


def about_external(path: str, name: str | None = None) -> list[Pair]:
    """What makes a resource of something that is only known by its URL."""
    return [(RDF.type, KGL.External), *_present((KGL.path, path), (KGL.name, name or path.rpartition("/")[2]))]
