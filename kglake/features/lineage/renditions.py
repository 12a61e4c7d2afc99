"""Lineage as a tree, as Mermaid and as DOT. Names stay text in each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from kglake.features.lineage.walks import Direction, Lineage, LineageEdge, LineageNode
from kglake.wording import mermaid_text

_DEEPEST_INDENT = 30


def _label(edge: LineageEdge) -> str:
    return ", ".join(dict.fromkeys(each.name for each in edge.operations))


def _name(node: LineageNode) -> str:
    return node.ref + " (gone)" * node.gone


def tree(lineage: Lineage, direction: Direction = "both") -> Iterator[str]:
    """Each node's own branches are shown once."""
    root, refs = lineage.nodes[0], {node.iri: _name(node) for node in lineage.nodes}
    yield _name(root)
    for arrow, upstream in (("<-", True), ("->", False)):
        if direction == ("downstream" if upstream else "upstream"):  # a circle would show on the other side too
            continue
        branches = defaultdict(list)
        for edge in lineage.edges:
            branches[edge.target if upstream else edge.source].append(edge)
        stack, seen = [(edge, 1) for edge in reversed(branches[root.iri])], {root.iri}
        while stack:
            edge, level = stack.pop()
            end = edge.source if upstream else edge.target
            said = (f"{it.name}: {it.description}" if it.description else it.name for it in edge.operations)
            notes = [*dict.fromkeys(said), *["indirect"] * edge.indirect, *["see above"] * (end in seen)]
            yield f"{'  ' * min(level, _DEEPEST_INDENT)}{arrow} {refs[end]}" + (
                f"  ({'; '.join(notes)})" if notes else ""
            )
            if end not in seen:
                seen.add(end)
                stack += [(each, level + 1) for each in reversed(branches[end])]


def mermaid(lineage: Lineage) -> Iterator[str]:
    ids = {node.iri: f"n{number}" for number, node in enumerate(lineage.nodes)}
    yield "flowchart LR"
    for node in lineage.nodes:
        yield f"  {ids[node.iri]}" + ("([{}])" if node.in_flight else "[{}]").format(mermaid_text(_name(node)))
    for edge in lineage.edges:
        label = f"|{mermaid_text(_label(edge))}|" if edge.operations else ""
        yield f"  {ids[edge.source]} {'-.->' if edge.indirect else '-->'}{label} {ids[edge.target]}"


def dot(lineage: Lineage) -> Iterator[str]:
    def text(name: str) -> str:
        return (
            '"'
            + re.sub(r"[\x00-\x1f]", " ", name).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
            + '"'
        )

    ids = {node.iri: f"n{number}" for number, node in enumerate(lineage.nodes)}
    yield from ("digraph lineage {", "  rankdir=LR;")
    for node in lineage.nodes:
        yield f"  {ids[node.iri]} [label={text(_name(node))}, shape={'ellipse' if node.in_flight else 'box'}];"
    for edge in lineage.edges:
        style = "dashed" if edge.indirect else "solid"
        yield f"  {ids[edge.source]} -> {ids[edge.target]} [label={text(_label(edge))}, style={style}];"
    yield "}"
