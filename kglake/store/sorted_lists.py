"""Long sorted lists that a store keeps between pages, so that a page does not pay for the whole list."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from kglake.store.patch import Patch

T = TypeVar("T")

_SHORTEST, _MOST_LISTS = 100, 32


class SortedLists:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[frozenset[bytes], Sequence[Any]]] = {}
        self._guard = threading.Lock()

    def get(
        self, key: Hashable, signs: Sequence[str], make: Callable[[], Sequence[T]], *, is_costly: bool = False
    ) -> Sequence[T]:
        """The list, made anew if a patch has held one of the `signs`: terms, or their starts.

        Every triple that `make` depends on must hold one. The caller keeps writers out.
        A short list is kept only if it `is_costly` to make.
        """
        kept = self._kept.get(key) or (frozenset(sign.encode() for sign in signs), make())
        if is_costly or len(kept[1]) >= _SHORTEST:
            with self._guard:
                self._kept.pop(key, None)
                self._kept[key] = kept
                if len(self._kept) > _MOST_LISTS:
                    del self._kept[next(iter(self._kept))]
        return kept[1]

    def copy(self) -> SortedLists:
        (twin := SortedLists())._kept = dict(self._kept)
        return twin

    def apply(self, patch: Patch) -> None:
        signs = {sign for signs, _ in self._kept.values() for sign in signs}
        held = {sign for sign in signs if sign in patch.added or sign in patch.removed}
        self._kept = {key: kept for key, kept in self._kept.items() if held.isdisjoint(kept[0])}
