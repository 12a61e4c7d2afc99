"""Hashes whole arrays to 64 bits, the same way on every machine and in every run."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, cast

import numpy as np
import xxhash
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa

Hashes = NDArray[np.uint64]
# Texts end to end in UTF-8, and the offsets between which each lies.
Packed = tuple[memoryview, NDArray[np.int64]]

_LONG_TEXT = 128
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BYTE_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=np.uint64)
_EXACT_IN_FLOAT = 1 << 53


def hash_values(values: Collection[str] | Collection[float]) -> Hashes:
    """Hashes of Python texts, or of Python numbers."""
    if isinstance(next(iter(values), 0.0), str):
        return hash_packed(*pack(cast(Collection[str], values)))
    return hash_floats(np.fromiter(values, np.float64, len(values)))


def pack(values: Collection[str]) -> Packed:
    """Without Arrow, which takes longer to load than a small table to scan."""
    data = (joined := "".join(values)).encode("utf-8", "surrogatepass")
    sized = values if len(data) == len(joined) else [value.encode("utf-8", "surrogatepass") for value in values]
    offsets = np.zeros(len(values) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, sized), np.int64, len(values)), out=offsets[1:])
    return memoryview(data), offsets


def unwrap(texts: pa.Array) -> Packed:
    """A string or binary array without nulls."""
    if len(texts) == 0:
        return pack(())
    _, offsets, data = (texts := texts.cast("large_binary")).buffers()
    return memoryview(data or b""), np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)


def hash_floats(values: NDArray[np.float64]) -> Hashes:
    # Adding zero turns -0.0 into 0.0, and every NaN is one value.
    canonical = np.where(np.isnan(values), np.nan, values) + 0.0
    return hash_words(canonical.view(np.uint64))


def hash_integers(values: NDArray[np.int64]) -> Hashes:
    """An integer hashes like the float that equals it, so a column widened between parts is counted once."""
    small = (values > -_EXACT_IN_FLOAT) & (values < _EXACT_IN_FLOAT)
    return hash_words(np.where(small, values.astype(np.float64).view(np.uint64), values.view(np.uint64) * _GOLDEN))


def hash_words(words: Hashes) -> Hashes:
    """The SplitMix64 step (Steele, Lea and Flood, 2014)."""
    mixed = words + _GOLDEN
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def hash_texts(texts: pa.Array) -> Hashes:
    return hash_packed(*unwrap(texts))


def hash_packed(data: memoryview, offsets: NDArray[np.int64]) -> Hashes:
    """Short values are mixed together, eight bytes at a time."""
    size = int(offsets[-1] - offsets[0])
    padded = np.zeros(size + 8, np.uint8)
    if size:
        padded[:size] = np.frombuffer(data, np.uint8, size, int(offsets[0]))
    word_at: Hashes = np.ndarray((size + 1,), "<u8", padded, strides=(1,))
    starts, lengths = offsets[:-1] - offsets[0], np.diff(offsets)

    hashes = hash_words((lengths.astype(np.uint64) * _GOLDEN) ^ (word_at[starts] & _BYTE_MASKS[np.minimum(lengths, 8)]))
    done = 8
    # While every value has another whole word, none needs to be picked out or cut.
    while done + 8 <= (lengths.min() if len(lengths) else 0) <= _LONG_TEXT:
        hashes = hash_words(hashes ^ word_at[starts + done])
        done += 8
    active = np.flatnonzero((lengths > done) & (lengths <= _LONG_TEXT))
    while len(active):
        left = lengths[active] - done
        words = word_at[starts[active] + done] & _BYTE_MASKS[np.minimum(left, 8)]
        hashes[active] = hash_words(hashes[active] ^ words)
        active = active[left > 8]
        done += 8
    long = np.flatnonzero(lengths > _LONG_TEXT)
    if len(long):
        spans = map(slice, offsets[long].tolist(), offsets[long + 1].tolist())
        hashes[long] = np.fromiter((xxhash.xxh3_64_intdigest(data[span]) for span in spans), np.uint64, len(long))
    return hashes
