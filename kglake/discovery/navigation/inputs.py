"""What is organized: attributes with their topic vectors, tables and tags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from kglake.errors import InvalidInputError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class Inputs:
    """A lake as arrays. Make one with `Inputs.of`, which checks them. An attribute is known by its row."""

    vectors: Floats  # attributes x width: the mean vector of each attribute's values
    counts: Floats  # values in each attribute
    table: Ints  # any number that tells an attribute's table from the others
    tag_attribute: Ints  # with tag_index, the distinct (attribute, tag) pairs, sorted by tag and then attribute
    tag_index: Ints

    @classmethod
    def of(
        cls,
        vectors: ArrayLike,
        counts: ArrayLike,
        table: ArrayLike,
        tag_attribute: ArrayLike = (),
        tag_index: ArrayLike = (),
    ) -> Inputs:
        """Raises InvalidInputError, naming the array at fault. Any or all attributes may be untagged."""
        rows = _numbers("vectors", vectors, 2)
        if not rows.size:
            raise InvalidInputError("There is nothing to organize: `vectors` is empty.")
        if max(float(rows.max()), -float(rows.min())) > 1e9:
            raise InvalidInputError("`vectors` holds a number beyond 1e9. Scale the vectors down.")
        sizes, tables = _numbers("counts", counts, 1), _indices("table", table)
        for name, column in (("counts", sizes), ("table", tables)):
            if len(column) != len(rows):
                raise InvalidInputError(
                    f"`{name}` has {len(column):,} entries and `vectors` has {len(rows):,} rows. Give one per row."
                )
        if sizes.min() < 0 or float(sizes.max()) > 1e15:
            raise InvalidInputError("`counts` must hold numbers of values, from 0 to 1e15.")
        owners, tags = _indices("tag_attribute", tag_attribute), _indices("tag_index", tag_index)
        if len(owners) != len(tags):
            raise InvalidInputError(
                f"`tag_attribute` has {len(owners):,} entries and `tag_index` has {len(tags):,}. They must pair up."
            )
        if len(owners) and owners.max() >= len(rows):
            raise InvalidInputError(
                f"`tag_attribute` names attribute {owners.max()}, but the rows of `vectors` are 0 to {len(rows) - 1}."
            )
        known, ranks = np.unique(tags, return_inverse=True)
        ranks, owners = np.divmod(np.unique(ranks * len(rows) + owners), len(rows))
        return cls(np.ascontiguousarray(rows, np.float32), sizes.astype(np.float64), tables, owners, known[ranks])

    def __len__(self) -> int:
        return len(self.vectors)

    def __reduce__(self) -> tuple[Any, ...]:
        # The cached arrays are larger than the inputs, and quick to make again.
        return Inputs, (self.vectors, self.counts, self.table, self.tag_attribute, self.tag_index)

    @cached_property
    def queries(self) -> Floats:
        """Each attribute's topic vector at length 1."""
        return normalised(self.vectors)

    @cached_property
    def tags(self) -> dict[int, Ints]:
        """Each tag's attributes, sorted."""
        tags, starts = np.unique(self.tag_index, return_index=True)
        return dict(zip(tags.tolist(), np.split(self.tag_attribute, starts)[1:], strict=True))

    @cached_property
    def untagged(self) -> Ints:
        return np.setdiff1d(np.arange(len(self)), self.tag_attribute)

    @cached_property
    def table_rank(self) -> Ints:
        """Each attribute's table, renumbered from 0 without gaps."""
        return np.unique(self.table, return_inverse=True)[1]

    def narrowed(self, width: int) -> Inputs:
        """The same lake, with its vectors projected on their main axes."""
        if width >= min(self.vectors.shape):
            return self
        sample = self.queries[:: 1 + len(self) // 5000]
        axes = np.linalg.eigh(sample.T @ sample)[1][:, -width:]
        return replace(self, vectors=self.vectors @ axes)

    def topics(self, groups: Sequence[Ints]) -> Floats:
        """For each group of attributes, the mean vector of all their values (Def. 4 and 5), at length 1."""
        columns = np.concatenate(groups)
        starts = np.cumsum([0, *map(len, groups)])
        weights = self.counts[columns].astype(np.float32)
        return normalised(sparse.csr_array((weights, columns, starts), (len(groups), len(self))) @ self.vectors)


def normalised(rows: Floats) -> Floats:
    """The rows at length 1. A zero row stays zero, so its cosine with anything is 0."""
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows, dtype=np.float64))
    scaled: Floats = rows / np.maximum(lengths, 1e-30).astype(rows.dtype)[..., None]
    return scaled


def _numbers(name: str, given: ArrayLike, axes: int) -> NDArray[Any]:
    try:
        array = np.asarray(given)
    except ValueError:
        raise InvalidInputError(f"The rows of `{name}` differ in length.") from None
    if array.dtype.kind not in "fiu":
        raise InvalidInputError(f"`{name}` must hold numbers, not {array.dtype.name}.")
    if array.ndim != axes and array.size:
        wanted = "a matrix with a row for each attribute" if axes == 2 else "a flat list"
        raise InvalidInputError(f"`{name}` must be {wanted}, but its shape is {array.shape}.")
    if not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise InvalidInputError(f"`{name}` holds NaN or infinity in row {row}. Replace it with a number.")
    return array if array.size else array.reshape(0)


def _indices(name: str, given: ArrayLike) -> Ints:
    array = _numbers(name, given, 1)
    if array.size and (array.min() < 0 or float(array.max()) >= 2**63 or (array % 1).any()):
        raise InvalidInputError(f"`{name}` must hold whole numbers from 0 up.")
    return array.astype(np.int64)
