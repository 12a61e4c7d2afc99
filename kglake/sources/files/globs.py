"""Matches scan paths against patterns in the style of gitignore."""

from __future__ import annotations

from fnmatch import fnmatchcase
from unicodedata import normalize


def matches(pattern: str, path: str) -> bool:
    """Whether `pattern` selects `path` or a folder above it.

    A pattern without a slash, or with only a final one, matches a segment at any depth. `**` spans folders.
    A segment also matches its own spelling, so `report [1].csv` needs no escapes.
    """
    pattern = normalize("NFC", pattern).rstrip("/")
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    if not parts:
        return False
    if "/" not in pattern:
        parts.insert(0, "**")
    segments = normalize("NFC", path).split("/")
    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(segments) + 1))
        else:
            reached = {
                i + 1 for i in reached if i < len(segments) and (segments[i] == part or fnmatchcase(segments[i], part))
            }
        if not reached:
            return False
    return True
