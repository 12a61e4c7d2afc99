"""Profiles typed Arrow arrays, as the Parquet and ORC readers give them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kglake.sources.files.descriptions import DataType
from kglake.sources.files.limits import check_depth
from kglake.sources.files.profiles.hashes import hash_floats, hash_integers, hash_texts, hash_words
from kglake.sources.files.profiles.profile import FieldProfile, keys_of
from kglake.sources.files.profiles.samples import is_key_name
from kglake.sources.files.profiles.sensitive import SAMPLE_REACH, SAMPLE_SIZE

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_TYPE_TESTS: dict[DataType, tuple[str, ...]] = {
    "boolean": ("boolean",),
    "integer": ("integer",),
    "number": ("floating", "decimal"),
    "string": ("string", "large_string", "string_view"),
    "binary": ("binary", "large_binary", "fixed_size_binary", "binary_view"),
    "date": ("date",),
    "time": ("time",),
    "datetime": ("timestamp",),
    "duration": ("duration", "interval"),
    "object": ("struct",),
    "map": ("map",),
    "array": ("list", "large_list", "fixed_size_list", "list_view", "large_list_view"),
}


def declare_members(parent: FieldProfile, fields: pa.Schema | pa.StructType, depth: int = 1) -> None:
    """Gives `parent` its members and their types, so that a table with no rows has them too."""
    check_depth(depth)
    for key, arrow_field in zip(keys_of(item.name for item in fields), fields, strict=True):
        member, stored = parent.member(key), storage_of(arrow_field.type)
        data_type = data_type_of(stored)
        member.types.add(data_type)
        notes = arrow_field.metadata or {}
        number = notes.get(b"PARQUET:field_id") or notes.get(b"iceberg.id") or b""
        member.field_id = int(number) if number.isdigit() and len(number) < 20 else None
        member.native_types.add(str(stored).partition("<")[0])
        while data_type_of(stored) == "array":
            stored = storage_of(stored.value_type)
        if pa.types.is_struct(stored):
            declare_members(member, stored, depth + 1)


def add_array(profile: FieldProfile, array: pa.Array, name: str) -> None:
    """Adds values to a field that `declare_members` made."""
    array = _present(array)
    profile.filled += len(array)
    _sample(profile, array)
    data_type = data_type_of(array.type)
    if data_type in ("object", "array"):
        _add_members(profile, array)
    elif data_type not in ("map", "unknown") and len(array):
        _add_scalars(profile, array)
        if data_type == "integer" and is_key_name(name):
            spelled = array.cast(pa.large_string())
            profile.values.add_array(spelled, hash_texts(spelled))


def _sample(profile: FieldProfile, array: pa.Array) -> None:
    if profile.sample.is_full or profile.members:
        return
    while data_type_of(array.type) == "array":
        array = _present(array[:SAMPLE_REACH].flatten())
    # String views arrive as bytes, and a file's strings need not be valid UTF-8.
    if data_type_of(array.type) in ("string", "binary"):
        first = pc.unique(array[:SAMPLE_REACH].cast(pa.large_binary()))[:SAMPLE_SIZE].to_pylist()
        profile.sample.add(value.decode(errors="replace") for value in first)
    elif data_type_of(array.type) in ("integer", "number"):
        profile.sample.add(map(str, array[:SAMPLE_REACH].to_pylist()))


def _add_members(profile: FieldProfile, array: pa.Array) -> None:
    if not profile.members:
        return
    while data_type_of(array.type) == "array":
        array = _present(array.flatten())
    profile.records += len(array)
    for ((name, _), member), values in zip(profile.members.items(), array.flatten(), strict=True):
        add_array(member, values, name)


def _numbers(array: pa.Array) -> NDArray[Any]:
    """Of an array without nulls. Its own `to_numpy` imports pandas where that is installed, which takes 0.4 s."""
    return np.from_dlpack(array.cast(pa.uint8()) if pa.types.is_boolean(array.type) else array)


def _add_scalars(profile: FieldProfile, array: pa.Array) -> None:
    kind = array.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        profile.numbers.add(hash_integers(_numbers(array).astype(np.int64)))
    elif pa.types.is_floating(kind):
        profile.numbers.add(hash_floats(_numbers(array).astype(np.float64)))
    elif pa.types.is_decimal(kind):
        profile.texts.add(hash_texts(array.cast(pa.string())))
    elif pa.types.is_interval(kind):
        profile.texts.add(set(map(str, array.to_pylist())))
    elif pa.types.is_temporal(kind):
        # One unit for all, so that parts written with different precisions agree. Overflow only wraps around.
        unit = 86_400 * 10**9 if pa.types.is_date32(kind) else _NANOSECONDS[getattr(kind, "unit", "ms")]
        ticks = _numbers(array.view(pa.int32() if kind.bit_width == 32 else pa.int64())).astype(np.uint64)
        profile.numbers.add(hash_words(ticks * np.uint64(unit)))
    else:
        profile.texts.add(hashes := hash_texts(array))
        if "string" in profile.types:
            profile.values.add_array(array, hashes)


def _present(array: pa.Array) -> pa.Array:
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_string_view(array.type) or pa.types.is_binary_view(array.type):
        array = array.cast(pa.large_binary())
    return pc.drop_null(array) if array.null_count else array


def storage_of(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        kind = kind.storage_type
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def data_type_of(kind: pa.DataType) -> DataType:
    for data_type, tests in _TYPE_TESTS.items():
        if any(getattr(pa.types, f"is_{test}")(kind) for test in tests):
            return data_type
    return "unknown"
