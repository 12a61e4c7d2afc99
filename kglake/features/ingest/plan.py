"""The directory tree that a scan calls for."""

from __future__ import annotations

from kglake.model.tree import Kind, Node, join, lineage_of, sheet_path
from kglake.sources.files.descriptions import Scan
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
    for table in scan.partitioned:
        kinds[table.path] = "partitioned"
        kinds.update({partition.path: "partition" for partition in table.partitions})
    kinds.update(dict.fromkeys([*scan.unchanged, *(file.path for file in scan.files)], "file"))
    unread = {*scan.unchanged, *(file.path for file in scan.files if file.error)}
    for node in old:
        if node.kind == "sheet" and node.parent and node.parent.source_path in unread:
            kinds[node.source_path] = "sheet"
    for file in scan.files:
        if len(file.tables) > 1:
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
