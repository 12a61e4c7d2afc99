"""The tree that a scan calls for, and which resource each of its nodes is, so that moves keep tags and history."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable
from functools import partial

from kglake.model.tree import Kind, Node, join, lineage_of, sheet_path
from kglake.sources.files.descriptions import Scan
from kglake.sources.schemes import is_database
from kglake.store.vocabulary import KGL


def plan_tree(root: str, scan: Scan, old: list[Node], warnings: list[str]) -> list[Node]:
    """Parents come before their children. Renames still apply, and what could not be listed stays."""
    kinds = _kinds(scan, old)
    renames = {node.source_path: node.path for node in old if node.is_displaced and node.path.startswith(f"{root}/")}
    while True:
        nodes, clashing = _place(root, kinds, renames)
        if not clashing:
            break
        for source_path in sorted(clashing):
            warnings.append(
                f"{source_path} has its own name again, since something else is now at {renames.pop(source_path)}."
            )
    checksums = {file.path: file.sha256 or file.stamp.etag for file in scan.files if file.stamp.size}
    for node in nodes:
        node.checksum = checksums.get(node.source_path) if node.kind == "file" else None
    return nodes


def _kinds(scan: Scan, old: list[Node]) -> dict[str, Kind]:
    """All but the plain directories, by their paths under the source's location."""
    unreadable = {each.path for each in scan.unreadable}
    tables = {node.iri: node.source_path for node in old if node.kind == "partitioned"}
    kinds: dict[str, Kind] = {"": "directory"}
    for node in old:
        is_below = ".." not in node.source_path.split("/")  # which a name that RDF has rewritten may not be
        if node.kind != "directory" and is_below and unreadable.intersection(lineage_of(node.source_path)):
            kinds[node.source_path] = node.kind
            kinds.update({tables[table]: "partitioned" for table in node.facts[KGL.dataFileOf] if table in tables})
    if is_database(scan.location):  # a schema or a table that cannot be read shows with its error, even if it is new
        kinds |= {path: "partitioned" if "/" in path else "directory" for path in sorted(unreadable)}
    for table in scan.partitioned:
        kinds[table.path] = "partitioned"
        kinds.update({partition.path: "partition" for partition in table.partitions})
    kinds.update(dict.fromkeys([*scan.unchanged, *(file.path for file in scan.files)], "file"))
    unread = {*scan.unchanged, *(file.path for file in scan.files if file.error)}
    for node in old:
        if node.kind == "sheet" and node.parent and node.parent.source_path in unread:
            kinds[node.source_path] = "sheet"
    for file in scan.files:
        if file.has_sheets:
            for number, sheet in enumerate(file.tables):
                kinds[sheet_path(file.path, sheet.sheet, number)] = "sheet"
    return kinds


def _place(root: str, kinds: dict[str, Kind], renames: dict[str, str]) -> tuple[list[Node], set[str]]:
    """The nodes, and the renames that would put two things at one path."""
    nodes: dict[str, Node] = {}
    used: dict[str, str] = {}
    clashing: set[str] = set()

    def causes(*clash: Node) -> set[str]:
        paths = {path for node in clash for path in lineage_of(node.path)}
        return {renamed for renamed, path in renames.items() if path in paths}

    for source_path, kind in kinds.items():
        renamed = next((path for path in lineage_of(source_path) if path in renames), None) if renames else None
        if renamed is None:
            path = join(root, source_path)
        else:
            path = renames[renamed] + source_path[len(renamed) :]
            used[renames[renamed]] = renamed
        node = Node(kind, path, source_path)
        if path in nodes:
            clashing |= causes(node)
        nodes[path] = node
    for path in list(nodes):
        for above in lineage_of(path)[1:-1]:
            if above in nodes:
                break
            nodes[above] = Node("directory", above, "")
    ordered = sorted(nodes.values(), key=lambda node: node.path.split("/"))
    for node in ordered[1:]:
        node.parent = parent = nodes[node.path.rpartition("/")[0]]
        if node.kind == "directory":
            node.source_path = used.get(node.path) or join(parent.source_path, node.name)
        if (parent.family != "folder") != (node.kind == "sheet"):
            clashing |= causes(node)
    return ordered, clashing


def pair_up(
    planned: list[Node],
    old: list[Node],
    gone: list[Node],
    emptied: Container[str],
    renamed: Callable[[list[Node], list[Node]], Iterable[tuple[Node, Node]]],
) -> dict[Node, Node]:
    """Each planned node's earlier self, among those that are `old` in the catalog or were found `gone` before.

    The `emptied` folders are still on disk, so they did not move with their files. `renamed` pairs new tables with
    lost ones by what they hold.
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

    def follow_parents() -> None:
        for node in planned:
            if node not in pairs and node.parent in pairs:
                earlier = inside.get((pairs[node.parent], node.family, node.source_path.rpartition("/")[2]))
                if earlier and earlier not in taken:
                    link(node, earlier)

    follow_parents()
    for kind in ("partitioned", "file", "sheet"):  # and last, what was renamed and edited at once
        groups = defaultdict[Node | None, tuple[list[Node], list[Node]]](lambda: ([], []))
        for node in (each for each in old if each.kind == kind and each not in taken):
            groups[node.parent if kind == "sheet" else None][1].append(node)
        for node in (each for each in planned if groups and each.kind == kind and each not in pairs):
            groups[pairs.get(node.parent or node) if kind == "sheet" else None][0].append(node)
        if found := [pair for news, olds in groups.values() if news and olds for pair in renamed(news, olds)]:
            for pair in found:
                link(*pair)
            _follow_files(pairs, taken, link, emptied)
            follow_parents()
    return pairs


def _content(segments: int, node: Node) -> Hashable | None:
    return (node.checksum, *node.source_path.split("/")[::-1][:segments]) if node.checksum else None


def _follow_files(
    pairs: dict[Node, Node], taken: set[Node], link: Callable[[Node, Node], None], emptied: Container[str]
) -> None:
    """A new folder is a vanished one if files or tables moved from one to the other. The strongest ties go first."""
    votes: Counter[tuple[Node, Node]] = Counter()
    for file, was in pairs.items():
        new, old = file.parent, was.parent
        while (
            file.kind in ("file", "partitioned")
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
