"""Holds a change to the schemas that people wrote."""

from __future__ import annotations

from kglake.graph.draft import Draft


def enforce(draft: Draft, *, refuse: bool) -> None:
    """Raise `ShapeError` for each violation that the draft brings about, or else add them to its warnings."""
