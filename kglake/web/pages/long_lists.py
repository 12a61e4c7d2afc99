"""Pages through a list that an operation gives whole, such as a table's fields."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from flask import request

from kglake.kernel.operation import Page

T = TypeVar("T")

_ROWS = 100


def part_of(items: Sequence[T], rows: int = _ROWS) -> Page[T]:
    """The part that this request asks for."""
    start = max(request.args.get("start", 0, int), 0)
    return Page(tuple(items[start : start + rows]), str(start + rows) if len(items) > start + rows else None)
