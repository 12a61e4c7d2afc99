"""The tags that a shell offers for what was typed so far."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kglake.lake import Lake


def complete(lake: Lake, start: str) -> list[str]:
    return [each.label for each in lake.tags.ls() if each.label.casefold().startswith(start.casefold())]
