"""`lake.imports` and `lake.exports`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import BinaryIO

from kglake.features.atlas import imports
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.exports import archive
from kglake.features.collibra.exports import write_commands
from kglake.features.collibra.imports import import_collibra
from kglake.features.collibra.model import CollibraConfig
from kglake.features.datapoints.dcat import exports
from kglake.features.datapoints.dcat import imports as importing
from kglake.features.datapoints.dcat.exports import DcatExport, DcatSyntax, syntax_of
from kglake.features.datapoints.dcat.imports import DcatImport
from kglake.features.lineage.import_api import SqlImports
from kglake.features.lineage.openlineage import imports as openlineage
from kglake.features.lineage.openlineage.imports import OpenLineageImport, UnresolvedDataset
from kglake.features.sync.config import Config, ConfigSource
from kglake.features.sync.imports import ImportReport
from kglake.features.sync.reader import ExportReport, Reading
from kglake.features.topics.skos import SkosExport, export_skos
from kglake.kernel.operation import Outcome, Runner, gather
from kglake.kernel.user_files import PathLike, read_documents, write_chunks
from kglake.settings import Settings


@dataclass(frozen=True)
class Imports(SqlImports):
    def atlas(self, *paths: PathLike | BinaryIO, config: ConfigSource = None, dry_run: bool = False) -> ImportReport:
        """Import Atlas's export ZIPs, entities or notifications, or folders of them, in order and as one commit."""
        server = Config.read(config, optional=True).section("atlas", AtlasConfig).url
        return self._run(
            imports.import_atlas, read_documents(paths, imports.EXTENSIONS, self._settings), server, dry_run
        )

    def dcat(self, *paths: PathLike | BinaryIO, source: str | None = None, dry_run: bool = False) -> DcatImport:
        """Import DCAT files, or folders of them, as one commit. Each replaces what its earlier version said.

        With `source`, they together replace all that was imported under that name.
        """
        documents = read_documents(paths, [*exports.EXTENSIONS, "n3", "nq", "trig"], self._settings)
        return self._run(importing.import_dcat, documents, source, dry_run)

    def openlineage(self, *paths: PathLike | BinaryIO, dry_run: bool = False) -> OpenLineageImport:
        """Import OpenLineage events as one commit, from JSON, arrays, JSON lines, or folders of those."""
        documents = read_documents(paths, ["json", "jsonl", "ndjson"], self._settings)
        return self._run(openlineage.import_openlineage, documents, dry_run)

    def collibra(self, *paths: PathLike | BinaryIO, config: ConfigSource = None, dry_run: bool = False) -> ImportReport:
        """Import files of commands for Collibra's Import API, or folders of them, in order and as one commit."""
        section = Config.read(config, optional=True).section("collibra", CollibraConfig)
        documents, types = (
            read_documents(paths, ["json"], self._settings),
            {str(k): v for k, v in section.types.items()},
        )
        return self._run(import_collibra, documents, types, section.attributes, dry_run)

    def unresolved(self, *, limit: int | None = None) -> tuple[UnresolvedDataset, ...]:
        """The datasets that lineage names and no scan has found, by URL."""
        return gather(lambda cursor, size: self._run(openlineage.list_unresolved, cursor, size), limit)

    def alias(self, ref: str, url: str, *, remove: bool = False) -> Outcome:
        """Say that events know a table or a directory by this URL too. Lineage that is already there moves over."""
        return self._run(openlineage.declare_alias, ref, url, remove)


@dataclass(frozen=True)
class Exports:
    _run: Runner
    _settings: Settings

    def atlas(self, output: PathLike | BinaryIO, *, config: ConfigSource = None) -> ExportReport:
        """Write the files, tables and fields that the config selects as a ZIP for Atlas's import."""
        section = Config.read(config, optional=True).section("atlas", AtlasConfig)
        reading = Reading(self._run, "atlas", section.send)
        write_chunks(output, archive(reading, section))
        return reading.report()

    def dcat(self, output: PathLike | BinaryIO, *, format: DcatSyntax | None = None) -> DcatExport:
        """Write the data points and tables as DCAT-AP. The syntax goes by the extension, and is Turtle without one."""
        document = self._run(exports.export_dcat, format or syntax_of(output))
        write_chunks(output, [document.content.encode()])
        return document.report

    def collibra(self, output: PathLike | BinaryIO, *, config: ConfigSource = None) -> ExportReport:
        """Write the files, tables and fields that the config selects as commands for Collibra's Import API."""
        section = Config.read(config, optional=True).section("collibra", CollibraConfig)
        reading = Reading(self._run, "collibra", section.send)
        write_chunks(output, write_commands(reading, section))
        return reading.report()

    def skos(self, output: PathLike | BinaryIO, *, format: DcatSyntax | None = None) -> SkosExport:
        """Write the topics and the optimised graph as SKOS. The syntax goes by the extension, or is Turtle."""
        document = self._run(export_skos, format or syntax_of(output))
        write_chunks(output, [document.content.encode()])
        return document.report
