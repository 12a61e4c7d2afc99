"""Records what a source declares of its own tables: comments, primary keys and foreign keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kglake.kernel.operation import Edit
from kglake.model.labels import LONGEST_TEXT
from kglake.model.tables import fields_of
from kglake.model.tree import Node, sheet_path
from kglake.sources.files.descriptions import TableDescription
from kglake.store.terms import Pair, Term, literal
from kglake.store.vocabulary import DCT, KGL


def record_declarations(
    edit: Edit, origin: Term, nodes: Sequence[Node], described: Mapping[Node, TableDescription]
) -> None:
    """They have an `origin` apart from the scan's, so they never replace a description that anyone else gave."""
    said_before = {quad[0] for quad in edit.draft.base.match(g=origin)}
    at = {node.source_path: node for node in nodes}

    def fields(node: Node | None) -> dict[str, Term]:
        return {field.source_name: field.iri for field in fields_of(edit.draft, node.iri)} if node else {}

    def referred(node: Node, path: str) -> Node | None:
        if node.kind == "sheet" and node.parent:
            return at.get(sheet_path(node.parent.source_path, path, 0))
        return node if path == described[node].sheet else at.get(path)

    def say(subject: Term, description: str | None, pairs: list[Pair]) -> None:
        if description and description.strip():
            pairs.append((DCT.description, literal(description[:LONGEST_TEXT])))
        if pairs or subject in said_before:
            edit.claims.annotate(origin, subject, pairs)

    for node, table in described.items():
        say(node.iri, table.description, [])
        if not said_before and not any(it.description or it.in_primary_key or it.references for it in table.fields):
            continue
        own = fields(node)
        for field in (each for each in table.fields if each.name in own):
            pairs = [(KGL.inPrimaryKey, literal(True))] * field.in_primary_key
            for path, name in field.references:
                if target := fields(referred(node, path)).get(name):
                    pairs.append((KGL.references, target))
                else:
                    edit.warnings.append(f"{node.path}#{field.name} refers to {path}#{name}, which the scan lacks.")
            say(own[field.name], field.description, pairs)
