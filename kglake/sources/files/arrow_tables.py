"""Reads a cataloged table's files into one Arrow table, with the columns, types and nulls that a scan finds."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc

from kglake.sources.files.columns import Column, unite
from kglake.sources.files.descriptions import FieldDescription
from kglake.sources.files.file_tables import TableFile
from kglake.sources.files.found_tables import FoundTable
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.pieces import Piece, read_piece, restored
from kglake.sources.files.profiles.conclusions import Convention
from kglake.sources.files.profiles.profile import Key
from kglake.sources.files.profiles.spellings import DATE_ORDERS, SURE_NULLS
from kglake.sources.files.profiles.value_formats import IRREGULAR
from kglake.sources.files.text_columns import ARROW_TYPES, fitting, typed
from kglake.sources.files.text_guesses import confirm_rows, typed_as_guessed
from kglake.sources.files.values import key_value


class OpenTable(FoundTable):
    """Chooses the files that a read needs, and joins their pieces into columns of one type each."""

    def _key_values(self, key: Key, field: FieldDescription) -> dict[str | None, pa.Scalar]:
        """Each spelling of a partition key in the table's paths or log, as a value of one type."""
        texts = list({text for file in self.files if (text := self.partitions[file.path].get(key)) is not None})
        options = self.files[0].options if self.files else ReadOptions()
        nulls = frozenset(SURE_NULLS if options.keeps_usual_nulls else ()) | options.named_nulls
        given = {each.strip() for each in texts} - nulls - {""}
        order = options.date_order or fitting(given, "datetime ", DATE_ORDERS)
        convention = Convention(nulls, options.decimal or fitting(given, "number", ".,"), order)
        values = restored(field.data_type, [None, *(key_value(each, field, convention) for each in texts)])
        return dict(zip([None, *texts], values, strict=True))

    def read(
        self,
        keys: Sequence[Key],
        *,
        as_text: Collection[Key] = (),
        limit: int | None = None,
        partition: Mapping[Key, Collection[object]] | None = None,
    ) -> pa.Table:
        """These columns. Those `as_text` keep their spelling, where their type was only inferred from it."""
        fields = {
            key: replace(each, data_type="string") if key in as_text and self.is_inferred(each) else each
            for key, each in zip(self.keys, self.fields, strict=True)
            if key in keys or key in (partition or ())
        }
        in_paths = {key: self._key_values(key, each) for key, each in fields.items() if each.is_partition_key}
        files = [each for each in self.files if self.stored.only is None or each.path in self.stored.only]
        for key, wanted in (partition or {}).items():
            passing = {text for text, value in in_paths[key].items() if _is_among(wanted, text, value.as_py())}
            files = [it for it in files if key not in (at := self.partitions[it.path]) or at[key] in passing]
        # A file that is not under a key's folder can still hold the key, as a snapshot or an Iceberg data file does.
        unsettled = {
            key: it
            for key, it in (partition or {}).items()
            if any(key not in self.partitions[file.path] for file in files)
        }
        pieces: list[Piece] = []
        left = None if unsettled else limit
        for file in files:
            pieces.append(piece := read_piece(self, file, fields, in_paths, left))
            if left is not None and (left := left - piece.rows) <= 0:
                break
        is_some = len(files) < len(self.files) or (left is not None and left <= 0)
        if needs_all := is_some and any(_is_ambiguous(key, each, pieces) for key, each in fields.items()):
            pieces = [read_piece(self, file, fields, in_paths, None) for file in self.files]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            columns = dict(zip(fields, pool.map(partial(self._column, pieces), fields, fields.values()), strict=True))
        if self.is_guessed:
            confirm_rows([each for key, each in columns.items() if key not in in_paths])
        ends = list(accumulate((each.rows for each in pieces), initial=0))
        table = pa.table([pa.nulls(ends[-1]), *columns.values()], ["", *map(repr, columns)])
        if needs_all:
            paths = {each.path for each in files}
            kept = (table[ends[at] : ends[at + 1]] for at, file in enumerate(self.files) if file.path in paths)
            table = pa.concat_tables([table[:0], *kept])
        for key, wanted in unsettled.items():
            values = table[repr(key)].unique()
            chosen = values.filter(pa.array([_is_among(wanted, None, it) for it in values.to_pylist()], pa.bool_()))
            table = table.filter(pc.is_in(table[repr(key)], chosen))
        table = table[:limit].select(list(map(repr, keys)))
        return table.rename_columns([name for name, _ in keys]) if keys else table

    def _column(self, pieces: Sequence[Piece], key: Key, field: FieldDescription) -> pa.ChunkedArray:
        spelled = pa.chunked_array(
            [it for each in pieces if key in each.spelled for it in each.columns[key].chunks], pa.string()
        )
        first = self.files[0] if self.files else TableFile("", None, ReadOptions())
        if self.is_guessed:
            spelled = typed_as_guessed(spelled, field)
        else:
            spelled = typed(spelled, field, (first.dialect and first.dialect.decimal) or ".", first.options.date_order)
        parts, start = [], 0
        for piece in pieces:
            if key in piece.spelled:
                parts.append(spelled[start : (start := start + piece.rows)])
            else:
                parts.append(piece.columns.get(key, pa.chunked_array([pa.nulls(piece.rows)])))
        kinds = {each.type for each in parts if each.null_count < len(each)}
        if len(kinds) > 1:
            return unite([Column(each.combine_chunks()) for each in parts], is_key=False)[0]
        stored = (
            it.type for piece in pieces if key not in piece.spelled and (it := piece.columns.get(key)) is not None
        )
        kind = next(iter(kinds or stored), ARROW_TYPES.get(field.data_type, pa.string()))
        chunks = (it for each in parts for it in (each.chunks if each.type == kind else [pa.nulls(len(each), kind)]))
        return pa.chunked_array(list(chunks), kind)


def _is_ambiguous(key: Key, field: FieldDescription, pieces: Sequence[Piece]) -> bool:
    """Whether it takes all of a column's values to tell how to read these, as with 01/02/2024 or 1,234."""
    if field.data_type == "number" and field.value_format == IRREGULAR:
        pattern = r"[.,]\d{3}(\D|$)"
    elif field.data_type in ("date", "datetime") and field.value_format in (None, IRREGULAR):
        pattern = r"^\s*\d\d?[-/.] ?\d\d?[-/.]"
    else:
        return False
    return any(pc.any(pc.match_substring_regex(it.columns[key], pattern)).as_py() for it in pieces if key in it.spelled)


def _is_among(wanted: Collection[object], text: str | None, value: object) -> bool:
    """Whether a partition's value is one of those, as it is spelled or in its type. 1 finds the folder `month=01`."""
    forms = [value, *([] if value is None else [text or str(value), str(value)])]
    forms += [int(value)] if isinstance(value, str) and value.isascii() and value.isdigit() else []
    forms += [float(value)] if isinstance(value, Decimal) else []
    return any(each in forms for each in wanted)
