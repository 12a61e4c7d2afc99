"""Traces as Mermaid. Names stay text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

from kglake.features.warehouse.impact.traces import Affected
from kglake.wording import mermaid_text

_SHAPES = {"process": "([{}])", "requirement": "{{{{{}}}}}", "table": "[({})]"}
_STYLES = {"breaking": "stroke:#c62828,stroke-width:3px", "additive": "stroke:#2e7d32,stroke-width:2px"}


def mermaid(affected: Iterable[Affected], *, backward: bool = False) -> Iterator[str]:
    """Without instances, which would hide the rest."""
    shown = [each for each in affected if each.kind != "instance"]
    by_path = {each.path: each for each in shown}
    ids: dict[tuple[str, ...], str] = {}
    yield "flowchart LR"
    for path in (each.path[:end] for each in shown for end in range(1, len(each.path) + 1)):
        if path not in ids:
            ids[path], found = f"n{len(ids)}", by_path.get(path)
            yield f"  {ids[path]}" + _SHAPES.get(found.kind if found else "", "[{}]").format(mermaid_text(path[-1]))
            if found and found.severity in _STYLES:
                yield f"  style {ids[path]} {_STYLES[found.severity]}"
            for start, end in pairwise([path[:-1], path][:: -1 if backward else 1] if path[1:] else ()):
                yield f"  {ids[start]} --> {ids[end]}"
