"""Brings a source's resources in line with a scan, replacing only what earlier scans said."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from kglake.access.sketches import SketchCache
from kglake.errors import ConflictError
from kglake.features.ingest.databases import addressed, fields_digest, settled
from kglake.features.ingest.declarations import record_declarations
from kglake.features.ingest.listings import catalog_alias
from kglake.features.ingest.parts import Merger
from kglake.features.ingest.plan import pair_up, plan_tree
from kglake.features.ingest.renames import Renames
from kglake.kernel.operation import Edit
from kglake.model import statements
from kglake.model.fields import FieldChange
from kglake.model.file_writer import IS_TABLE, FileWriter, keeps_fields, only_table, placed
from kglake.model.iris import mint, path_iri
from kglake.model.removed import gone_nodes, retire_node, unbury
from kglake.model.sources import Source
from kglake.model.tree import Node, lineage_of, sheet_path
from kglake.sources import schemes
from kglake.sources.files.descriptions import Scan, TableDescription, Unreadable
from kglake.sources.files.locations import child_url
from kglake.store.marks import Asserted
from kglake.store.series_tables import is_series_table
from kglake.store.terms import Pair, Term, iri, literal
from kglake.store.vocabulary import DCAT, EXTERNAL, KGL, RDF

_CLASSES = {
    "directory": KGL.Directory,
    "partitioned": KGL.Table,
    "partition": KGL.Partition,
    "file": KGL.File,
    "sheet": KGL.Table,
}
# From this many on, a table states how many it has, so that its page need not count them.
_MANY_PARTS = 200
_PLACE: frozenset[Term | Pair] = statements.PLACE | {(RDF.type, each) for each in _CLASSES.values()}
_EVERYTHING = _PLACE | statements.FILE | statements.PROBLEMS | statements.ROWS


@dataclass(frozen=True)
class Move:
    old_path: str
    new_path: str


def placement(node: Node) -> list[Pair]:
    pairs = placed(node.path, node.name, node.parent.iri if node.parent else None)
    return [*pairs, (KGL.sourcePath, literal(node.source_path))] if node.is_displaced else pairs


class Reconciliation:
    """Making one only compares. `write` then edits the draft. `old` is the source's stored tree."""

    def __init__(self, edit: Edit, source: Source, scan: Scan, old: list[Node], sketches: SketchCache) -> None:
        self._edit, self.source, self._scan = edit, source, scan
        self.old, self._place = old, schemes.place_of(scan.location)
        self._stored = set(self.old)
        known = {node.source_path for node in self.old if node.kind == "file"}
        if not known.issuperset(scan.unchanged):
            raise ConflictError(f"{source.name} changed in the catalog while it was being scanned. Scan it again.")
        self.planned = plan_tree(source.name, scan, self.old, edit.warnings)
        self._renames, gone = Renames(edit.draft.base, sketches, scan), gone_nodes(edit.draft.base, source, self.old)
        self._was = pair_up(self.planned, self.old, gone, set(scan.empty_folders), self._renames.tables)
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
        self._hidden |= self._series_with_unreadable_parts()
        self._listed = {*scan.unchanged, *self._files}
        self._writer = FileWriter(edit, source.origin())
        self._writer.tables.follow_renames(self._renames.fields)
        self._tables: dict[str, Term] = {}
        self._former_tables: list[Node] = []
        self.described: dict[Node, TableDescription] = {}
        self.table_count = 0
        # Not so for a source from a dump, which this scan adopts, or for one that has moved.
        self._is_kept = bool(old) and edit.claims.keeper(old[0].iri) == source.origin()
        self._is_kept &= edit.draft.base.has(source.iri, KGL.location, iri(scan.location))

    def _series_with_unreadable_parts(self) -> dict[str, Unreadable]:
        """A table that lies beside its parts is not on their paths."""
        unreadable = {each.path: each for each in self._scan.unreadable}
        series = {node.iri: node.source_path for node in self.old if unreadable and is_series_table(node.iri)}
        return {
            series[table]: unreadable[path]
            for node in self.old
            for table in node.facts[KGL.dataFileOf]
            if table in series
            for path in lineage_of(node.source_path)
            if path in unreadable
        }

    @property
    def field_changes(self) -> list[FieldChange]:
        return self._writer.tables.field_changes

    def was(self, node: Node) -> Node | None:
        """What a planned node is in the catalog now."""
        earlier = self._was.get(node)
        return earlier if earlier in self._stored else None

    def write(self) -> None:
        edit, minted, vetoed = self._edit, set[Term](), set[Node]()
        # Folders come first, since a part that was renamed may lie outside its table.
        for node in sorted(self.planned, key=lambda node: node.family != "folder"):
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
            if not self._is_untouched(node):
                self._write(node)
        self.planned = [node for node in self.planned if node not in vetoed]
        merged = self._merge_parts()
        for node in self._former_tables:
            self._writer.tables.retire_fields(node.iri, set(node.facts[KGL.hasField]).difference(merged))
        self._warn_of_copies()
        for node in self.removed:
            self._writer.tables.retire_fields(node.iri, Asserted(edit.draft).objects(node.iri, KGL.hasField))
            retire_node(edit.claims, self.source, node)
        self.source = replace(self.source, root=self.planned[0].iri)
        self.source.store(edit.claims)
        record_declarations(edit, self.source.origin("declared"), self.planned, self.described)

    def _is_untouched(self, node: Node) -> bool:
        """Whether it is a part or a partition that is as it was, in the same place. Most of a large table's are."""
        was, path = self._was.get(node), node.source_path
        if not (self._is_kept and was and was.parent and node.parent and was in self._stored):
            return False
        if (was.kind, was.path, was.source_path, was.parent.iri) != (node.kind, node.path, path, node.parent.iri):
            return False
        if was.parent.source_path != node.parent.source_path:
            return False
        if node.kind == "partition":
            found = self._partitions.get(path)
            stored = was.text(KGL.partitionKey), was.text(KGL.partitionValue)
            return found is not None and not found.names and (found.key, found.value) == stored
        table = self._tables.get(self._table_of.get(path, "/"))
        return node.kind == "file" and path not in self._files and was.facts.get(KGL.dataFileOf) == [table]

    def _merge_parts(self) -> Collection[Term]:
        """For the files that join a table or leave one. Gives the fields that were merged into others."""
        merger, formers = Merger(self._edit, self.source.origin()), defaultdict[str, dict[Term, None]](dict)
        ended = {node.iri for node in self._former_tables}
        for node in self.planned:
            if node.kind != "file" or not (was := self.was(node)):
                continue
            held_by = min(was.facts[KGL.dataFileOf], default=was.iri)
            if (folder := self._table_of.get(node.source_path)) in self._tables and held_by in ended:
                formers[folder or ""][held_by] = None
            elif held_by != was.iri and node in self.described:
                merger.leave(held_by, node.iri)
        for folder, tables in formers.items():
            table = self._tables[folder]
            merger.join(table, list(tables), is_new=not self._edit.draft.base.has(table, RDF.type, KGL.Table))
        merger.finish()
        return merger.moved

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
        was, pairs = self.was(node), [(RDF.type, _CLASSES[node.kind]), *placement(node)]
        if node.kind == "partitioned":
            self._tables[node.source_path] = node.iri
            pairs += self._whereabouts(node, was)
        elif node.kind == "file":
            pairs.append((DCAT.downloadURL, iri(child_url(self._scan.location, node.source_path))))
            if node.source_path not in self._listed and was:
                pairs += [(KGL.dataFileOf, table) for table in was.facts[KGL.dataFileOf]]
            elif table := self._tables.get(self._table_of.get(node.source_path, "/")):
                pairs.append((KGL.dataFileOf, table))
        (self._write_file if node.kind == "file" else self._write_other)(node, was, pairs)
        is_table = node in self.described or IS_TABLE in pairs
        self.table_count += is_table
        if was and not is_table:
            self._former_tables.append(was)

    def _whereabouts(self, node: Node, was: Node | None) -> list[Pair]:
        """A catalog's table lies in a store, where it stays while it cannot be read."""
        found = self._partitioned.get(node.source_path)
        if found and found.log and found.log.location:
            return [(KGL.location, iri(found.log.location)), *catalog_alias(self._scan.location, node.source_path)]
        if not found and was and was.text(KGL.logDigest) == "":
            return [(KGL.location, each) for each in was.facts[KGL.location]]
        return [(KGL.location, iri(child_url(self._place, node.source_path)))]

    def _write_file(self, node: Node, was: Node | None, pairs: list[Pair]) -> None:
        file, is_part = self._files.get(node.source_path), node.source_path in self._table_of
        is_read = file and not keeps_fields(file, is_part=is_part)
        if was and not is_read and KGL.Table in was.facts[RDF.type]:
            pairs.append(IS_TABLE)
        if file is None:
            self._writer.say(node.iri, pairs, _PLACE)
            return
        table = only_table(file) if is_read else None
        before, reported = self._predecessor(node, table) if table else (None, None)
        self._writer.write_file(node.iri, file, before, pairs, _PLACE, reported, is_part=is_part)

    def _write_other(self, node: Node, was: Node | None, pairs: list[Pair]) -> None:
        """A folder or a sheet. What the scan did not read of it stays as it is."""
        path, table, replacing = node.source_path, None, _PLACE
        if node.kind == "directory":
            hidden, replacing = self._hidden.get(path), _EVERYTHING
            if hidden and hidden.path == path and schemes.is_database(self._scan.location):
                pairs += statements.about_problems(hidden.error, ())
        elif node.kind == "partition" and path in self._partitions:
            pairs, replacing = pairs + statements.about_partition(self._partitions[path]), _EVERYTHING
            if node.parent and (whole := self.described.get(node.parent)) and whole.database:
                pairs += addressed(self._scan.location, node, whole.database, self._partitions[path].names)
        elif node.kind == "sheet":
            table = self._sheets.get(path)
            if table and table.database and table.database.error:
                pairs, table = pairs + statements.about_problems(table.database.error, ()), None
        elif node.kind == "partitioned":
            hidden, found = self._hidden.get(path), self._partitioned.get(path)
            error = f"{hidden.path or node.name} could not be read: {hidden.error}" if hidden else None
            pairs, replacing = pairs + statements.about_problems(error, ()), _PLACE | {KGL.scanError}
            if found and found.table and not (error and was):
                table = found.table
                pairs += statements.about_problems(None, found.warnings)
                pairs += statements.about_log(found.log) if found.log else []
                pairs += statements.about_parts(found) if len(found.files) >= _MANY_PARTS else []
        if table and table.database:
            pairs += addressed(self._scan.location, node, table.database, table.database.names)
            table = settled(self._edit.draft.base, table, was)
            if node.kind == "partitioned" and (digest := fields_digest(table)):
                pairs.append((KGL.fieldsDigest, digest))
                # A revert of an earlier scan leaves two digests, and so the fields are compared one by one.
                if self._is_kept and not self._scan.is_reread and was and was.facts[KGL.fieldsDigest] == [digest]:
                    self.described[node] = table
                    self._writer.say(node.iri, pairs + statements.about_table(table), _EVERYTHING - {KGL.hasField})
                    return
        if table:
            before, reported = self._predecessor(node, table)
            pairs = [pair for pair in pairs if pair != IS_TABLE]  # which the writer says itself
            self._writer.write_table(node.iri, table, before, pairs, _EVERYTHING, reported)
        else:
            self._writer.say(node.iri, pairs, replacing)

    def _predecessor(self, node: Node, table: TableDescription) -> tuple[Term | None, str | None]:
        """What had the table's fields until now, and the path under which their changes are reported, if they are."""
        self.described[node], before = table, self._was.get(node)
        if not (before and before.facts[KGL.hasField]):
            donors = (each for each in self._donors(node, table, before) if each.facts[KGL.hasField])
            free = (each for each in donors if not self._writer.tables.has_taken(each.facts[KGL.hasField]))
            before = next(free, before)
        self._renames.turn_to(before.iri if before else None, node)
        return before.iri if before else None, node.path if before in self._stored else None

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
