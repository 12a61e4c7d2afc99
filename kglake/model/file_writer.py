"""Writes files, with their sheets and the folders around them, whether a scan found them or a person uploaded them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from kglake.kernel.operation import Edit
from kglake.model import statements
from kglake.model.table_writer import TableWriter
from kglake.sources.files.descriptions import FileDescription, TableDescription
from kglake.store.terms import Pair, Term, literal
from kglake.store.vocabulary import DCT, KGL, RDF

IS_TABLE = (RDF.type, KGL.Table)
_BYTES = statements.FILE | statements.PROBLEMS
_ROWS = frozenset[Term | Pair]({*statements.ROWS, IS_TABLE})


def placed(path: str, name: str, parent: Term | None) -> list[Pair]:
    return [(KGL.path, literal(path)), (KGL.name, literal(name)), *([(DCT.isPartOf, parent)] if parent else [])]


class FileWriter:
    """`origin` asserts what is written, and replaces only what it said itself.

    Each method is one write, so what the caller has to say or replace besides goes with it, as `also` and `replacing`.
    `before` and `reported_as` are those of `TableWriter.describe`.
    """

    def __init__(self, edit: Edit, origin: Term) -> None:
        self._claims, self._origin = edit.claims, origin
        self.tables = TableWriter(edit, origin)

    def say(self, resource: Term, pairs: Sequence[Pair], replacing: Iterable[Term | Pair] = ()) -> None:
        """Give these properties these values, and take away those of `replacing`: properties, or single pairs."""
        scope = {*replacing, *dict(pairs)} - {RDF.type}
        self._claims.describe(self._origin, resource, pairs, lambda pair: pair[0] in scope or pair in scope)

    def write_table(
        self,
        holder: Term,
        table: TableDescription | None,
        before: Term | None,
        also: Sequence[Pair] = (),
        replacing: Iterable[Term | Pair] = (),
        reported_as: str | None = None,
    ) -> None:
        """The rows and fields of a file, a sheet or a folder of parts. Without a table, it is none any more."""
        self.say(holder, [*also, *self.tables.describe(holder, table, before, reported_as)], (*_ROWS, *replacing))

    def write_file(
        self,
        file: Term,
        found: FileDescription,
        before: Term | None,
        also: Sequence[Pair] = (),
        replacing: Iterable[Term | Pair] = (),
        reported_as: str | None = None,
        *,
        is_part: bool = False,
    ) -> None:
        """What was read from its content. Its only table is the file itself, and the caller writes several as sheets.

        Without `before`, a file that is no table any more leaves its fields for others to take, or to retire.
        """
        pairs = [*also, *statements.about_file(found), *statements.about_problems(found.error, found.warnings)]
        if keeps_fields(found, is_part=is_part):
            self.say(file, pairs, (*_BYTES, *replacing))
        elif table := only_table(found):
            self.write_table(file, table, before, pairs, (*_BYTES, *replacing), reported_as)
        else:
            pairs += statements.about_rows(found.row_count, found.dialect)
            self.write_table(file, None, before, pairs, (*_BYTES, *replacing))


def only_table(found: FileDescription) -> TableDescription | None:
    return found.tables[0] if found.tables and not found.has_sheets else None


def keeps_fields(found: FileDescription, *, is_part: bool = False) -> bool:
    """A half-written file does not lose its fields. A part of a table has none of its own."""
    return found.is_unreachable or (bool(found.error) and not is_part)
