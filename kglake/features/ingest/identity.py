"""Decides which resource each scanned thing is, so that moves keep tags and history."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable
from functools import partial

from kglake.model.tree import Node


def pair_up(planned: list[Node], old: list[Node], gone: list[Node], emptied: Container[str]) -> dict[Node, Node]:
    """Each planned node's earlier self, among those that are `old` in the catalog or were found `gone` before.

    The `emptied` folders are still on disk, so they did not move with their files.
    """
    pairs: dict[Node, Node] = {}
    taken: set[Node] = set()

    def link(new: Node, earlier: Node) -> None:
        pairs[new] = earlier
        taken.add(earlier)

    def match(candidates: Iterable[Node], key: Callable[[Node], Hashable | None]) -> None:
        free: dict[Hashable, list[Node]] = defaultdict(list)
        for candidate in candidates:
            if candidate not in taken and (value := key(candidate)) is not None:
                free[candidate.family, value].append(candidate)
        for node in planned if free else ():
            if node not in pairs and (found := free.get((node.family, key(node)))):
                link(node, found.pop(0))

    if old:
        link(planned[0], old[0])
    stays = {node.source_path: node for node in planned if node.kind == "file"}
    # Files whose content has left their path, and those among them whose path is gone or was taken by another's.
    left = [
        node
        for node in old
        if node.checksum
        and (node.source_path not in stays or stays[node.source_path].checksum not in (None, node.checksum))
    ]
    loose = {node.checksum for node in left}
    displaced = [node for node in left if node.source_path not in stays or stays[node.source_path].checksum in loose]
    match(set(old).difference(left), lambda node: node.source_path if node.kind == "file" else None)
    for segments in (3, 2, 1, 0):  # among files with one checksum, the one that kept most of its path is likeliest
        match(displaced, partial(_content, segments))
    match(old, lambda node: node.source_path if node.kind != "sheet" else None)
    match(old, lambda node: node.path if node.kind != "sheet" else None)
    _follow_files(pairs, taken, link, emptied)
    match(gone, lambda node: node.source_path if node.kind != "sheet" else None)
    for segments in (3, 2, 1):  # after a time, the content alone is too little to go by
        match(gone, partial(_content, segments))
    _follow_files(pairs, taken, link, emptied)
    # What has no checksum to go by follows its parent: a sheet, an empty file, or a file that changed as it moved.
    inside = {(node.parent, node.family, node.source_path.rpartition("/")[2]): node for node in gone + old}
    for node in planned:
        if node not in pairs and node.parent in pairs:
            earlier = inside.get((pairs[node.parent], node.family, node.source_path.rpartition("/")[2]))
            if earlier and earlier not in taken:
                link(node, earlier)
    return pairs


def _content(segments: int, node: Node) -> Hashable | None:
    return (node.checksum, *node.source_path.split("/")[::-1][:segments]) if node.checksum else None


def _follow_files(
    pairs: dict[Node, Node], taken: set[Node], link: Callable[[Node, Node], None], emptied: Container[str]
) -> None:
    """A new folder is a vanished one if files moved from the one to the other. The strongest ties go first."""
    votes: Counter[tuple[Node, Node]] = Counter()
    for file, was in pairs.items():
        new, old = file.parent, was.parent
        while (
            file.kind == "file"
            and new
            and old
            and new not in pairs
            and old not in taken
            and old.source_path not in emptied
        ):
            votes[new, old] += 1
            new, old = new.parent, old.parent
    for (new, old), _ in votes.most_common():
        if new not in pairs and old not in taken:
            link(new, old)
