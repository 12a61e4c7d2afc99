"""Joins the pages of a long list."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

from kglake.errors import InvalidInputError
from kglake.operation import PAGE_SIZE, Page

T = TypeVar("T")


def gather(fetch: Callable[[str | None, int], Page[T]], limit: int | None = None) -> tuple[T, ...]:
    """The items of all pages, or the first `limit` of them. `fetch` takes a cursor and a page size."""
    if limit is not None and limit < 1:
        raise InvalidInputError(f"A limit must be 1 or more, not {limit}.")

    def items() -> Iterator[T]:
        cursor = None
        while True:
            page = fetch(cursor, min(limit or PAGE_SIZE, PAGE_SIZE))
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return

    return tuple(islice(items(), limit))
