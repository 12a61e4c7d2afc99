"""Long sorted lists that a store keeps between pages, so that a page does not pay for the whole list."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeAlias, TypeVar

from kglake.store.patch import Patch, rows_with, split_nquads
from kglake.store.terms import Term

T = TypeVar("T")
Renewal: TypeAlias = Callable[[Sequence[T], frozenset[Term]], Sequence[T]]

_SHORTEST, _MOST_LISTS = 100, 32
# With more changed rows or subjects than this, a list is made anew.
_MOST_CHANGES = 500


class _Kept(NamedTuple):
    signs: frozenset[bytes]
    items: Sequence[Any]
    changed: frozenset[Term] | None  # the subjects that have changed since, if the list can be renewed


class SortedLists:
    def __init__(self) -> None:
        self._kept: dict[Hashable, _Kept] = {}
        self._guard = threading.Lock()

    def get(
        self,
        key: Hashable,
        signs: Sequence[str],
        make: Callable[[], Sequence[T]],
        *,
        is_costly: bool = False,
        renew: Renewal[T] | None = None,
    ) -> Sequence[T]:
        """The list, made anew if a patch has held one of the `signs`: terms, or their starts.

        Every triple that `make` depends on must hold one. The caller keeps writers out.
        A short list is kept only if it `is_costly` to make. After small changes, `renew` is called instead of `make`,
        with the old list and the subjects of those triples.
        """
        kept = self._kept.get(key) or _Kept(frozenset(map(str.encode, signs)), make(), frozenset() if renew else None)
        if kept.changed:
            kept = kept._replace(items=renew(kept.items, kept.changed) if renew else make(), changed=frozenset())
        if is_costly or len(kept.items) >= _SHORTEST:
            with self._guard:
                self._kept.pop(key, None)
                self._kept[key] = kept
                if len(self._kept) > _MOST_LISTS:
                    del self._kept[next(iter(self._kept))]
        return kept.items

    def copy(self) -> SortedLists:
        (twin := SortedLists())._kept = dict(self._kept)
        return twin

    def apply(self, patch: Patch) -> None:
        signs = {sign for kept in self._kept.values() for sign in kept.signs}
        held = {sign for sign in signs if sign in patch.added or sign in patch.removed}
        later = ((key, it if held.isdisjoint(it.signs) else _behind(it, patch)) for key, it in self._kept.items())
        self._kept = {key: kept for key, kept in later if kept}


def _behind(kept: _Kept, patch: Patch) -> _Kept | None:
    """With a note of what the patch changes, unless it must be made anew."""
    if kept.changed is None:
        return None
    found = (row for sign in kept.signs for side in (patch.removed, patch.added) for row in rows_with(sign, side))
    rows = list(islice(found, _MOST_CHANGES + 1))
    changed = kept.changed.union(quad[0] for quad in split_nquads(b"".join(rows)))
    return kept._replace(changed=changed) if max(len(rows), len(changed)) <= _MOST_CHANGES else None
