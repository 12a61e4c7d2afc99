"""Puts what the catalog has and what a scan found side by side, so that `evidence.py` can find what was renamed."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kglake.access.sketches import SketchCache
from kglake.features.ingest.evidence import Column, Shape, renamed_columns, renamed_tables
from kglake.model.facts import Facts
from kglake.model.refs import children, fold
from kglake.model.tables import fields_of
from kglake.model.tree import Node, sheet_path
from kglake.sources.files.descriptions import FieldDescription, FileDescription, Scan, TableDescription
from kglake.sources.files.profiles.sketch import Sketch, sketch_each
from kglake.store.marks import Asserted
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, KGL, RDF


def _hashes(sketch: Sketch | None) -> frozenset[int]:
    return frozenset(each for (each,) in struct.iter_unpack("<Q", sketch.hashes if sketch else b""))


def _found_columns(fields: Sequence[FieldDescription]) -> list[Column]:
    sketches = iter(sketch_each(samples) if (samples := [each.sample for each in fields if each.sample]) else ())
    return [
        Column(
            it.name, it.data_type, it.native_type, it.column_id, it.null_count, it.distinct_count,
            frozenset(it.suggested_tags), it.description, _hashes(sketch), bool(sketch and sketch.is_digits),
            frozenset(each.name for each in it.fields),
        )
        for it, sketch in ((each, next(sketches) if each.sample else None) for each in fields)
    ]  # fmt: skip


class Renames:
    """`view` is the catalog before the scan."""

    def __init__(self, view: View, sketches: SketchCache, scan: Scan) -> None:
        self._view, self._sketches = Asserted(view), sketches
        self._files = {file.path: file for file in scan.files}
        self._tables = {each.path: each.table for each in scan.partitioned if each.table}
        self._with_files = {each.path for each in scan.partitioned if each.files}
        self._tables |= {
            sheet_path(file.path, table.sheet, number) if file.has_sheets else file.path: table
            for file in scan.files
            for number, table in enumerate(file.tables)
        }
        self._writing: tuple[Term, Node] | None = None

    def _stored_columns(self, fields: Sequence[Term]) -> list[Column]:
        sketches, columns = self._sketches.get(fields), []
        for field in fields:
            get, sketch = (facts := Facts(self._view, field)).get, sketches.get(field)
            members = fields_of(self._view, field) if facts.values[KGL.hasField] else []
            column = Column(
                get(KGL.sourceName) or get(KGL.name) or "", get(KGL.dataType), get(KGL.nativeType), get(KGL.columnId),
                get(KGL.nullCount, int), get(KGL.distinctCount, int),
                frozenset(map(text_of, facts.values[KGL.suggestedTag])), get(DCT.description), _hashes(sketch),
                bool(sketch and sketch.is_digits), frozenset(each.source_name for each in members),
            )  # fmt: skip
            columns.append(column)
        return columns

    def _stored(self, table: Term, name: str, columns: Mapping[str, Column]) -> Shape:
        facts = Facts(self._view, table)
        is_text = facts.values[KGL.delimiter] and not facts.values[KGL.compression]
        is_declared = KGL.File not in facts.values[RDF.type] and not self._view.has(None, KGL.dataFileOf, table)
        is_declared &= not facts.values[KGL.sheet] or bool(facts.values[KGL.qualifiedName])
        size = facts.get(DCAT.byteSize, int) if is_text else None
        return Shape(name, facts.get(KGL.rowCount, int), is_declared, size, columns)

    def _found(self, node: Node, columns: Mapping[str, Column]) -> Shape:
        table, file = self._tables.get(node.source_path), self._files.get(node.source_path)
        is_declared = node.kind == "partitioned" and node.source_path not in self._with_files
        is_declared |= bool(table and table.database)
        return Shape(_name(node), table.row_count if table else None, is_declared, _text_size(file, table), columns)

    def tables(self, news: Iterable[Node], olds: Iterable[Node]) -> Iterator[tuple[Node, Node]]:
        """Among nodes of one kind. A workbook has the columns of all its sheets."""
        news = [node for node in news if node.source_path in self._tables or self._sheets(node)]
        lost = {node: shape for node in olds if news and (shape := self._lost_table(node)).columns}
        return renamed_tables(lost, {node: self._new_table(node) for node in news if lost})

    def _sheets(self, node: Node) -> Sequence[TableDescription]:
        return file.tables if (file := self._files.get(node.source_path)) else ()

    def _lost_table(self, node: Node) -> Shape:
        holders = children(self._view, node.iri) if node.kind == "file" and not node.facts[KGL.hasField] else []
        fields = [field.iri for each in holders or [node.iri] for field in fields_of(self._view, each)]
        return self._stored(node.iri, _name(node), {fold(each.name): each for each in self._stored_columns(fields)})

    def _new_table(self, node: Node) -> Shape:
        fields = [field for table in self._sheets(node) or [self._tables[node.source_path]] for field in table.fields]
        return self._found(node, {fold(each.name): each for each in _found_columns(fields)})

    def turn_to(self, before: Term | None, node: Node) -> None:
        """Say which table's fields are written next, and what had them."""
        self._writing = (before, node) if before else None

    def fields(self, olds: Sequence[Term], news: Sequence[FieldDescription], kept: Mapping[int, int]) -> dict[int, int]:
        """As `renamed_columns`."""
        if not self._writing:
            return {}
        before, now = self._stored(self._writing[0], "", {}), self._found(self._writing[1], {})
        return renamed_columns(self._stored_columns(olds), _found_columns(news), kept, before, now)

    def uploaded_fields(
        self, olds: Sequence[Term], news: Sequence[FieldDescription], kept: Mapping[int, int]
    ) -> dict[int, int]:
        """Likewise, if the scan is of one file that replaces another."""
        (file,) = self._files.values()
        table = next((each for each in file.tables if each.fields is news), None)  # none for a field's members
        before = self._stored(min(self._view.subjects(KGL.hasField, olds[0])), "", {})
        now = Shape("", table.row_count if table else None, False, _text_size(file, table))
        return renamed_columns(self._stored_columns(olds), _found_columns(news), kept, before, now)


def _name(node: Node) -> str:
    return node.source_path.rpartition("/")[2]


def _text_size(file: FileDescription | None, table: TableDescription | None) -> int | None:
    is_text = table and table.dialect and table.dialect.delimiter
    return file.stamp.size if file and is_text and not file.compression else None
