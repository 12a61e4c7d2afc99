"""The mapping that results use."""

from __future__ import annotations

from typing import Any


class FrozenDict(dict[str, Any]):
    """A dict that cannot change, and so can be hashed, pickled and written as JSON."""

    def _refuse(self, *_: object, **__: object) -> Any:
        raise TypeError("a result cannot be changed")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)
