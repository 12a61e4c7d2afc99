"""Describes Parquet and ORC from their footers alone."""

from __future__ import annotations

from typing import Any, BinaryIO

from kglake.sources.files.profiles.profile import TableProfile
from kglake.sources.files.readers.columnar import declared, leaf_count


def read_footer(stream: BinaryIO, reader: str) -> TableProfile:
    """The fields, their types and the rows. Parquet's statistics also give the nulls of fields that are not nested."""
    from pyarrow import orc, parquet

    file = orc.ORCFile(stream) if reader == "orc" else parquet.ParquetFile(stream, pre_buffer=False)
    root = declared(file.schema, file.nrows) if reader == "orc" else declared(file.schema_arrow, file.metadata.num_rows)
    for member in root.descendants():
        member.knows_values = member.knows_nulls = not root.records
    if reader == "parquet":
        groups, leaf = [file.metadata.row_group(number) for number in range(file.num_row_groups)], 0
        for member, field in zip(root.members.values(), file.schema_arrow, strict=True):
            is_flat = not getattr(field.type, "storage_type", field.type).num_fields
            if is_flat and (nulls := _nulls(groups, leaf) if field.nullable else 0) is not None:
                member.filled, member.knows_nulls = root.records - nulls, True
            leaf += leaf_count(field.type)
    return TableProfile(root)


def _nulls(groups: list[Any], leaf: int) -> int | None:
    total = 0
    for group in groups:
        if group.num_rows:
            found = group.column(leaf).statistics
            if found is None or not found.has_null_count or not 0 <= found.null_count <= group.num_rows:
                return None
            total += found.null_count
    return total
