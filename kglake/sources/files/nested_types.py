"""Changes the types inside a nested Arrow type."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Arrow misspells a time that is further from 1970 than about this. Some writers store infinity as such a time.
_FAR_DAYS = 30_000 * 365
_TICKS_A_DAY = {"D": 1, "s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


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


def cast_members(array: pa.Array, kind: pa.DataType, cast: Callable[[pa.Array, pa.DataType], pa.Array]) -> pa.Array:
    """A nested array with `cast` applied to each of its members, or to its items. A member that it lacks is null."""
    if pa.types.is_struct(kind):
        held = dict(zip((each.name for each in array.type), array.flatten(), strict=True))
        members = [cast(held.get(each.name, pa.nulls(len(array))), each.type) for each in kind]
        return pa.StructArray.from_arrays(members, fields=list(kind), mask=array.is_null())
    if pa.types.is_map(kind):
        array = array.cast(pa.list_(array.type.field(0)))
    items = cast(array.flatten(), kind.field(0).type)
    ends = np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy())
    is_null = np.append(array.is_null().to_numpy(zero_copy_only=False), False)
    offsets = pa.array(np.append(0, ends), mask=is_null)
    if pa.types.is_map(kind):
        return pa.MapArray.from_arrays(offsets, *items.flatten(), type=kind)
    return pa.LargeListArray.from_arrays(offsets, items, type=pa.large_list(kind.field(0))).cast(kind)


def with_times_as_text(array: pa.Array) -> pa.Array:
    """Python's own times have no nanoseconds, and no year past 9999."""
    kind = with_leaves(array.type, lambda leaf: pa.string() if pa.types.is_temporal(leaf) else leaf)
    return _spelled(array, kind)


def _spelled(array: pa.Array, kind: pa.DataType) -> pa.Array:
    if array.type == kind:
        return array
    if pa.types.is_nested(kind):
        return cast_members(array, kind, _spelled)
    if not (pa.types.is_timestamp(array.type) or pa.types.is_date(array.type)):
        return array.cast(kind)
    unit = "D" if pa.types.is_date32(array.type) else getattr(array.type, "unit", "ms")
    ticks = array.view(pa.int32() if unit == "D" else pa.int64()).fill_null(0).to_numpy().astype(np.int64)
    is_far = np.abs(ticks / _TICKS_A_DAY[unit]) > _FAR_DAYS
    if not is_far.any():
        return array.cast(kind)
    # The least tick is NumPy's "not a time".
    far = np.maximum(ticks[is_far], -(2**63) + 1).astype(f"datetime64[{unit}]")
    zone = "Z" if getattr(array.type, "tz", None) else ""
    texts = [text.replace("T", " ") + zone for text in np.datetime_as_string(far).tolist()]
    return pc.replace_with_mask(pc.if_else(is_far, None, array).cast(kind), pa.array(is_far), pa.array(texts, kind))
