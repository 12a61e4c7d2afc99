"""Records what a source declares of its own tables: comments, primary keys and foreign keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kglake.kernel.operation import Edit
from kglake.model.iris import field_iri
from kglake.model.labels import LONGEST_TEXT
from kglake.model.tables import Tables, fields_of
from kglake.model.tree import Node, sheet_path
from kglake.sources.databases.names import address_at, names_in
from kglake.sources.files.descriptions import TableDescription
from kglake.store.terms import Pair, Term, literal
from kglake.store.vocabulary import DCT, KGL


def record_declarations(
    edit: Edit, origin: Term, nodes: Sequence[Node], described: Mapping[Node, TableDescription]
) -> None:
    """They have an origin apart from the scan's, so they never replace a description that anyone else gave."""
    draft = edit.draft
    said_before = {quad[0] for quad in draft.base.match(g=origin)}
    at = {node.source_path: node for node in nodes}
    members: dict[Term, dict[str, Term]] = {}

    def field_of(table: Term, name: str) -> Term | None:
        """By its name in the source. Most fields still have the IRI that spells it, which is quick to test."""
        plain = Term(f"<{field_iri(table, name)}>")
        is_there = draft.has(table, KGL.hasField, plain) and draft.has(plain, KGL.name, literal(name))
        if is_there and not draft.has(plain, KGL.sourceName):
            return plain
        if table not in members:
            members[table] = {field.source_name: field.iri for field in fields_of(draft, table)}
        return members[table].get(name)

    def referred(node: Node, path: str) -> Term | None:
        """A table of this source, or of another that has other schemas of the same server."""
        if node.kind == "sheet" and node.parent:
            found = at.get(sheet_path(node.parent.source_path, path, 0))
        else:
            found = node if path == described[node].sheet else at.get(path)
        if not found and (own := described[node].database) and own.host:
            return Tables(draft).at(address_at(own.system, own.host, (*own.names[:-2], *names_in(path))))
        return found.iri if found else None

    def say(subject: Term, description: str | None, pairs: list[Pair]) -> None:
        if description and description.strip():
            pairs.append((DCT.description, literal(description[:LONGEST_TEXT])))
        if pairs or subject in said_before:
            edit.claims.annotate(origin, subject, pairs)

    for node, table in described.items():
        say(node.iri, table.description, [])
        stale = said_before.intersection(draft.objects(node.iri, KGL.hasField) if said_before else ())
        for field in (it for it in table.fields if it.description or it.in_primary_key or it.references):
            if not (own := field_of(node.iri, field.name)):
                continue
            pairs = [(KGL.inPrimaryKey, literal(True))] * field.in_primary_key
            for path, name in field.references:
                if (other := referred(node, path)) and (target := field_of(other, name)):
                    pairs.append((KGL.references, target))
                else:
                    edit.warnings.append(f"{node.path}#{field.name} refers to {path}#{name}, which the scan lacks.")
            say(own, field.description, pairs)
            stale.discard(own)
        for each in sorted(stale):
            say(each, None, [])
