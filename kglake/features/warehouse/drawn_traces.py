"""The boxes and arrows of traces, for the page and for Mermaid."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from kglake.features.warehouse.impact.traces import Affected

# A box is known by its path, since a process and a requirement can share a name.
Path: TypeAlias = tuple[str, ...]


def boxes_and_arrows(
    affected: Iterable[Affected], ends: Iterable[str] = ()
) -> tuple[dict[Path, Affected | None], list[tuple[Path, Path]]]:
    """Only the ways to the kinds of element in `ends`, if there are any. Instances would hide the rest."""
    shown = {each.path: each for each in affected if each.kind != "instance"}
    kinds = set(ends)
    boxes: dict[Path, Affected | None] = {path: it for path, it in shown.items() if it.kind in kinds} or {**shown}
    queue, arrows = list(boxes), []
    for path in queue:  # grows as it is walked
        for earlier in shown[path].links if path in shown else filter(None, [path[:-1]]):
            arrows.append((earlier, path))
            if earlier not in boxes:
                boxes[earlier] = shown.get(earlier)
                queue.append(earlier)
    return {path: boxes[path] for path in sorted(boxes, key=len)}, arrows
