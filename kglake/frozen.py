"""The mapping and the list that results use."""

from __future__ import annotations

from typing import Any, TypeVar

T = TypeVar("T", covariant=True)


class FrozenDict(dict[str, Any]):
    """A dict that cannot change, and so can be hashed, pickled and written as JSON."""

    def _refuse(self, *_: object, **__: object) -> Any:
        raise TypeError("a result cannot be changed")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class ResultList(tuple[T, ...]):
    """A tuple of results, which Jupyter shows as a table."""

    _kind: type | None = None

    @staticmethod
    def empty(kind: type) -> ResultList[Any]:
        """One whose table still has the columns of this class."""
        made: ResultList[Any] = ResultList()
        made._kind = kind
        return made

    def to_pandas(self) -> Any:
        """A row for each result, and a column for each of its attributes."""
        from kglake import frames

        return frames.to_pandas(*frames.rows_of(self, self._kind))

    def _repr_html_(self) -> str:
        from kglake import frames

        return frames.to_html(*frames.rows_of(self, self._kind))
