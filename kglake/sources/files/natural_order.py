"""The order in which people and programs mean numbered files."""

from __future__ import annotations

import re


def natural(name: str) -> list[str | int]:
    """A sort key by which 2 comes before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,30})", name))]
