"""Puts what makes a table before what reads it."""

from __future__ import annotations

from collections.abc import Collection, Mapping


def in_order(needs: Mapping[str, Collection[str]]) -> list[str]:
    """Each key comes after the keys that it needs, as far as cycles allow."""
    order, seen = [], set()
    stack = [(key, False) for key in sorted(needs, reverse=True)]
    while stack:
        key, is_ready = stack.pop()
        if is_ready:
            order.append(key)
        elif key in needs and key not in seen:
            seen.add(key)
            stack += [(key, True), *((each, False) for each in sorted(needs[key], reverse=True))]
    return order
