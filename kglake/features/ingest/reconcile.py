"""Brings a source's resources in line with a scan, replacing only what earlier scans said."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kglake.errors import ConflictError
from kglake.features.ingest.declarations import record_declarations
from kglake.features.ingest.identity import pair_up
from kglake.features.ingest.plan import plan_tree
from kglake.kernel.operation import Edit
from kglake.model import statements
from kglake.model.fields import FieldChange
from kglake.model.iris import mint, path_iri
from kglake.model.removed import gone_nodes, retire_node, unbury
from kglake.model.sources import Source
from kglake.model.table_writer import TableWriter
from kglake.model.tree import Node, lineage_of, sheet_path
from kglake.sources.files.descriptions import Scan, TableDescription
from kglake.sources.files.locations import child_url
from kglake.store.marks import Asserted
from kglake.store.terms import Pair, Term, iri, literal
from kglake.store.vocabulary import DCAT, DCT, EXTERNAL, KGL, RDF

_CLASSES = {
    "directory": KGL.Directory,
    "partitioned": KGL.Table,
    "partition": KGL.Partition,
    "file": KGL.File,
    "sheet": KGL.Table,
}
_EVERYTHING = statements.PLACE | statements.FILE | statements.PROBLEMS | statements.ROWS


@dataclass(frozen=True)
class Move:
    old_path: str
    new_path: str


def placement(node: Node) -> list[Pair]:
    pairs = [(KGL.path, literal(node.path)), (KGL.name, literal(node.name))]
    if node.parent:
        pairs.append((DCT.isPartOf, node.parent.iri))
    if node.is_displaced:
        pairs.append((KGL.sourcePath, literal(node.source_path)))
    return pairs


class Reconciliation:
    """Making one only compares. `write` then edits the draft. `old` is the source's stored tree."""

    def __init__(self, edit: Edit, source: Source, scan: Scan, old: list[Node]) -> None:
        self._edit, self.source, self._scan = edit, source, scan
        self.old = old
        self._stored = set(self.old)
        known = {node.source_path for node in self.old if node.kind == "file"}
        if not known.issuperset(scan.unchanged):
            raise ConflictError(f"{source.name} changed in the catalog while it was being scanned. Scan it again.")
        self.planned = plan_tree(source.name, scan, self.old, edit.warnings)
        self._was = pair_up(
            self.planned, self.old, gone_nodes(edit.draft.base, source, self.old), set(scan.empty_folders)
        )
        kept = set(self._was.values())
        self.removed = [node for node in self.old if node not in kept]
        self._at = {node.source_path: node for node in self.planned if node.kind == "file"}
        self._files = {file.path: file for file in scan.files}
        self._sheets = {
            sheet_path(file.path, table.sheet, number): table
            for file in scan.files
            for number, table in enumerate(file.tables)
        }
        self._partitioned = {table.path: table for table in scan.partitioned}
        self._partitions = {partition.path: partition for table in scan.partitioned for partition in table.partitions}
        self._table_of = {path: table.path for table in scan.partitioned for path in table.files}
        self._hidden = {path: each for each in reversed(scan.unreadable) for path in lineage_of(each.path)}
        self._listed = {*scan.unchanged, *self._files}
        self._writer = TableWriter(edit, source.origin())
        self._tables: dict[str, Term] = {}
        self._former_tables: list[Node] = []
        self._described: dict[Node, TableDescription] = {}
        self.table_count = 0

    @property
    def field_changes(self) -> list[FieldChange]:
        return self._writer.field_changes

    def was(self, node: Node) -> Node | None:
        """What a planned node is in the catalog now."""
        earlier = self._was.get(node)
        return earlier if earlier in self._stored else None

    def write(self) -> None:
        edit, minted, vetoed = self._edit, set[Term](), set[Node]()
        for node in self.planned:
            earlier = self._was.get(node)
            node.iri = earlier.iri if earlier else mint(edit.draft, path_iri(node.path), minted)
            if node.parent and not self.was(node) and (node.parent in vetoed or edit.claims.is_vetoed(node.iri)):
                if node.parent not in vetoed:
                    edit.warnings.append(f"{node.path} was left out, because a person deleted it from the catalog.")
                vetoed.add(node)
                continue
            if not self.was(node):
                self._check_free(node)
                unbury(edit.draft, node.iri)
            self._write(node)
        self.planned = [node for node in self.planned if node not in vetoed]
        for node in self._former_tables:
            self._writer.retire_fields(node.iri, node.facts[KGL.hasField])
        self._warn_of_copies()
        for node in self.removed:
            self._writer.retire_fields(node.iri, Asserted(edit.draft).objects(node.iri, KGL.hasField))
            retire_node(edit.claims, self.source, node)
        record_declarations(edit, self.source.origin("declared"), self.planned, self._described)
        self.source = replace(self.source, root=self.planned[0].iri)
        self.source.store(edit.claims)

    def _warn_of_copies(self) -> None:
        """A file's old content under a new name may be a move or a copy. The path wins, as it does for a backup."""
        changed = {
            was.checksum: node
            for node in self.planned
            if (was := self.was(node)) and was.checksum and node.checksum not in (None, was.checksum)
        }
        for node in self.planned:
            if node not in self._was and (other := changed.get(node.checksum or "")):
                self._edit.warnings.append(
                    f"{node.path} holds what {other.path} held. What was said about that stays with {other.path}."
                )

    def _check_free(self, node: Node) -> None:
        holders = self._edit.draft.base.subjects(KGL.path, literal(node.path))
        if node.kind not in ("directory", "partition"):  # an imported table of that path is merged into it afterwards
            holders = [each for each in holders if each not in EXTERNAL]
        if holders and (others := set(holders) - {old.iri for old in self.old}):
            raise ConflictError(
                f"The path {node.path} already belongs to {min(others)}, which is not from this source. "
                "Choose another --name, or delete that resource."
            )

    def _write(self, node: Node) -> None:
        was = self.was(node)
        pairs, scope = self._content(node, was)
        scope |= statements.PLACE
        pairs += placement(node)
        if node.kind == "partitioned":
            self._tables[node.source_path] = node.iri
            pairs.append((KGL.location, iri(child_url(self._scan.location, node.source_path))))
        elif node.kind == "file":
            pairs.append((DCAT.downloadURL, iri(child_url(self._scan.location, node.source_path))))
            if node.source_path not in self._listed and was:
                pairs += [(KGL.dataFileOf, table) for table in was.facts[KGL.dataFileOf]]
            elif table := self._tables.get(self._table_of.get(node.source_path, "/")):
                pairs.append((KGL.dataFileOf, table))
        if (kind := (RDF.type, _CLASSES[node.kind])) not in pairs:
            pairs.append(kind)
        if was and not scope >= statements.ROWS and node.kind == "file" and KGL.Table in was.facts[RDF.type]:
            pairs.append((RDF.type, KGL.Table))
        is_table = (RDF.type, KGL.Table) in pairs
        self.table_count += is_table
        if was and not is_table:
            self._former_tables.append(was)

        def in_scope(pair: Pair) -> bool:
            return pair[0] in scope or (pair[0] == RDF.type and pair[1] in _CLASSES.values())

        self._edit.claims.describe(self.source.origin(), node.iri, pairs, in_scope)

    def _content(self, node: Node, was: Node | None) -> tuple[list[Pair], frozenset[Term]]:
        """What the scan found out about a node, and the properties that this replaces."""
        path = node.source_path
        if node.kind == "directory":
            return [], _EVERYTHING
        if node.kind == "partition" and path in self._partitions:
            return statements.about_partition(self._partitions[path]), _EVERYTHING
        if node.kind == "sheet" and path in self._sheets:
            return self._table(node, self._sheets[path]), _EVERYTHING
        if node.kind == "partitioned":
            hidden = self._hidden.get(path)
            error = f"{hidden.path or node.name} could not be read: {hidden.error}" if hidden else None
            found = self._partitioned.get(path)
            if found and found.table and not (error and was):
                pairs = self._table(node, found.table) + (statements.about_log(found.log) if found.log else [])
                return pairs + statements.about_problems(error, found.warnings), _EVERYTHING
            return statements.about_problems(error, ()), frozenset({KGL.scanError})
        if node.kind == "file" and (file := self._files.get(path)):
            pairs = statements.about_file(file) + statements.about_problems(file.error, file.warnings)
            if file.is_unreachable or (file.error and path not in self._table_of):
                return pairs, statements.FILE | statements.PROBLEMS  # a half-written file does not lose its fields
            if len(file.tables) == 1:
                return pairs + self._table(node, file.tables[0]), _EVERYTHING
            return pairs + statements.about_rows(file.row_count, file.dialect), _EVERYTHING
        return [], frozenset()

    def _table(self, node: Node, table: TableDescription) -> list[Pair]:
        self._described[node], before = table, self._was.get(node)
        if not (before and before.facts[KGL.hasField]):
            donors = (each for each in self._donors(node, table, before) if each.facts[KGL.hasField])
            before = next((each for each in donors if not self._writer.has_taken(each.facts[KGL.hasField])), before)
        reported = node.path if before in self._stored else None
        return self._writer.describe(node.iri, table, before.iri if before else None, reported)

    def _donors(self, node: Node, table: TableDescription, before: Node | None) -> Iterator[Node]:
        """Where a new table's rows were before, so that their fields, with their tags, can change hands."""
        if node.kind == "partitioned" and self.old:  # a lone file became one of its parts
            members = self._partitioned[node.source_path].files
            yield from (was for path in members if (was := self.was(self._at[path])))
        elif node.kind == "sheet":  # a workbook's only sheet is the file itself
            workbook = self.was(node.parent) if node.parent else None
            if workbook and table.sheet and workbook.text(KGL.sheet) == table.sheet:
                yield workbook
        elif before and table.sheet:
            yield from (old for old in self.removed if old.parent is before and old.text(KGL.sheet) == table.sheet)
        elif before and (tables := before.facts[KGL.dataFileOf]):  # the last part of a table stands alone
            lasting = {self._was.get(each) for each in self.planned if each.kind == "partitioned"}
            yield from (old for old in self.old if old.iri in tables and old not in lasting)
