"""`lake.triples` and `lake.exports.csvw`."""

from __future__ import annotations

from typing import BinaryIO

from kglake.features.linked_data import csvw, triples
from kglake.features.linked_data.csvw import CsvwExport
from kglake.features.linked_data.triples import TripleEntry
from kglake.kernel.calls import Calls
from kglake.kernel.operation import gather
from kglake.kernel.times import State, spell_state
from kglake.kernel.user_files import PathLike, write_chunks


class Triples(Calls):
    def triples(
        self, ref: str, *, incoming: bool = False, at: State | None = None, limit: int | None = None
    ) -> tuple[TripleEntry, ...]:
        """The triples about any resource, or with `incoming` those that have it as their value."""
        state = spell_state(at)
        return gather(lambda cursor, size: self._run(triples.triples, ref, incoming, state, cursor, size), limit)


class Exports(Calls, under="exports"):
    def csvw(self, ref: str, output: PathLike | BinaryIO) -> CsvwExport:
        """Write the CSVW metadata of a table, or of the CSV tables in a folder."""
        document = self._run(csvw.export_csvw, ref)
        write_chunks(output, [document.content.encode()])
        return document.report
