"""Decides which resource each scanned thing is, so that moves keep tags and history."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial

from kglake.catalog.tree import Node
from kglake.graph.draft import Draft
from kglake.graph.terms import Term, encode
from kglake.graph.vocabulary import REMOVED_GRAPH

RESOURCE = "urn:kglake:resource:"


def pair_up(planned: list[Node], old: list[Node], gone: list[Node]) -> dict[Node, Node]:
    """Each planned node's earlier self, among those that are `old` in the catalog or were found `gone` before."""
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
    match(old, lambda node: node.source_path if node.kind != "sheet" else None)
    match(old, lambda node: node.path if node.kind != "sheet" else None)
    for candidates in (old, gone):
        # Among files with one checksum, the more of its path a file kept, the likelier it is the same one.
        for segments in (3, 2, 1, 0):
            match(candidates, partial(_content, segments))
        if candidates is old:
            _follow_files(pairs, taken, link)
            match(gone, lambda node: node.source_path if node.kind != "sheet" else None)
    _follow_files(pairs, taken, link)
    # What has no checksum to go by follows its parent: a sheet, an empty file, or a file that changed as it moved.
    inside = {(node.parent, node.family, node.source_path.rpartition("/")[2]): node for node in gone + old}
    for node in planned:
        if node not in pairs and node.parent in pairs:
            earlier = inside.get((pairs[node.parent], node.family, node.source_path.rpartition("/")[2]))
            if earlier and earlier not in taken:
                link(node, earlier)
    return pairs


def _content(segments: int, node: Node) -> Hashable | None:
    return (node.sha256, *node.source_path.split("/")[::-1][:segments]) if node.sha256 else None


def _follow_files(pairs: dict[Node, Node], taken: set[Node], link: Callable[[Node, Node], None]) -> None:
    """A new folder is a vanished one if files moved from the one to the other. The strongest ties go first."""
    votes: Counter[tuple[Node, Node]] = Counter()
    for file, was in pairs.items():
        new, old = file.parent, was.parent
        while file.kind == "file" and new and old and new not in pairs and old not in taken:
            votes[new, old] += 1
            new, old = new.parent, old.parent
    for (new, old), _ in votes.most_common():
        if new not in pairs and old not in taken:
            link(new, old)


def mint(draft: Draft, spelled: str, taken: set[Term]) -> Term:
    """A new IRI that spells a name. An IRI outlasts the name, so a newcomer to that name gets a number as well."""
    term, number = f"<{spelled}>", 1
    while term in taken or any(quad[3] in ("", REMOVED_GRAPH) for quad in draft.about(term)):
        number += 1
        term = f"<{spelled};{number}>"
    taken.add(term)
    return term


def path_iri(path: str) -> str:
    return RESOURCE + "/".join(map(encode, path.split("/")))


def field_iri(parent: Term, name: str) -> str:
    return f"{parent[1:-1]}{'/' if '#' in parent else '#'}{encode(name)}"
