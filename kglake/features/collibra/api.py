"""`lake.imports.collibra` and `lake.exports.collibra`."""

from __future__ import annotations

from typing import BinaryIO

from kglake.features.collibra.exports import write_commands
from kglake.features.collibra.imports import import_collibra
from kglake.features.collibra.model import CollibraConfig
from kglake.features.sync.config import Config, ConfigSource
from kglake.features.sync.imports import ImportReport
from kglake.features.sync.reader import ExportReport, Reading
from kglake.kernel.calls import Calls
from kglake.kernel.user_files import PathLike, read_documents, write_chunks


class Imports(Calls, under="imports"):
    def collibra(
        self,
        *paths: PathLike | BinaryIO,
        config: ConfigSource = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> ImportReport:
        """Import files of commands for Collibra's Import API, or folders of them, in order and as one commit."""
        section = Config.read(config, optional=True).section("collibra", CollibraConfig)
        documents, types = (
            read_documents(paths, ["json"], self._settings, encoding),
            {str(k): v for k, v in section.types.items()},
        )
        return self._run(import_collibra, documents, types, section.attributes, dry_run)


class Exports(Calls, under="exports"):
    def collibra(self, output: PathLike | BinaryIO, *, config: ConfigSource = None) -> ExportReport:
        """Write the files, tables and fields that the config selects as commands for Collibra's Import API."""
        section = Config.read(config, optional=True).section("collibra", CollibraConfig)
        reading = Reading(self._run, "collibra", section.send)
        write_chunks(output, write_commands(reading, section))
        return reading.report()
