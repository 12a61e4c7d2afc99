"""Changes the types inside a nested Arrow type."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa


def with_leaves(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The same nesting, so that an array can be cast to it. Any member or item may be null."""

    def changed(field: pa.Field) -> pa.Field:
        return field.with_type(with_leaves(field.type, change)).with_nullable(True)

    if pa.types.is_struct(kind):
        return pa.struct([changed(each) for each in kind])
    if pa.types.is_map(kind):
        return pa.map_(changed(kind.key_field).with_nullable(False), changed(kind.item_field), kind.keys_sorted)
    if pa.types.is_large_list(kind):
        return pa.large_list(changed(kind.value_field))
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(changed(kind.value_field), getattr(kind, "list_size", -1))
    return change(kind)


def with_times_as_text(array: pa.Array) -> pa.Array:
    """Python's own times have no nanoseconds, and no year past 9999."""
    kind = with_leaves(array.type, lambda leaf: pa.string() if pa.types.is_temporal(leaf) else leaf)
    return array if kind == array.type else array.cast(kind)
