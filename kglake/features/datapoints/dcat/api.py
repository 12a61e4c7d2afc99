"""`lake.imports.dcat` and `lake.exports.dcat`."""

from __future__ import annotations

from typing import BinaryIO

from kglake.features.datapoints.dcat import exports
from kglake.features.datapoints.dcat import imports as importing
from kglake.features.datapoints.dcat.exports import DcatExport
from kglake.features.datapoints.dcat.imports import DcatImport
from kglake.kernel.calls import Calls
from kglake.kernel.user_files import PathLike, read_documents, write_chunks
from kglake.model.rdf_exports import EXTENSIONS, Syntax, syntax_of


class Imports(Calls, under="imports"):
    def dcat(
        self, *paths: PathLike | BinaryIO, source: str | None = None, encoding: str | None = None, dry_run: bool = False
    ) -> DcatImport:
        """Import DCAT files, or folders of them, as one commit. Each replaces what its earlier version said.

        With `source`, they together replace all that was imported under that name.
        """
        documents = read_documents(paths, [*EXTENSIONS, "n3", "nq", "trig"], self._settings, encoding)
        return self._run(importing.import_dcat, documents, source, dry_run)


class Exports(Calls, under="exports"):
    def dcat(self, output: PathLike | BinaryIO, *, format: Syntax | None = None) -> DcatExport:
        """Write the data points and tables as DCAT-AP. The syntax goes by the extension, and is Turtle without one."""
        document = self._run(exports.export_dcat, format or syntax_of(output))
        write_chunks(output, [document.content.encode()])
        return document.report
