"""`lake.imports.atlas` and `lake.exports.atlas`."""

from __future__ import annotations

from typing import BinaryIO

from kglake.features.atlas import imports
from kglake.features.atlas.config import AtlasConfig
from kglake.features.atlas.exports import archive
from kglake.features.sync.config import Config, ConfigSource
from kglake.features.sync.imports import ImportReport
from kglake.features.sync.reader import ExportReport, Reading
from kglake.kernel.calls import Calls
from kglake.kernel.user_files import PathLike, read_documents, write_chunks


class Imports(Calls, under="imports"):
    def atlas(
        self,
        *paths: PathLike | BinaryIO,
        config: ConfigSource = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> ImportReport:
        """Import Atlas's export ZIPs, entities or notifications, or folders of them, in order and as one commit."""
        server = Config.read(config, optional=True).section("atlas", AtlasConfig).url
        return self._run(
            imports.import_atlas, read_documents(paths, imports.EXTENSIONS, self._settings, encoding), server, dry_run
        )


class Exports(Calls, under="exports"):
    def atlas(self, output: PathLike | BinaryIO, *, config: ConfigSource = None) -> ExportReport:
        """Write the files, tables and fields that the config selects as a ZIP for Atlas's import."""
        section = Config.read(config, optional=True).section("atlas", AtlasConfig)
        reading = Reading(self._run, "atlas", section.send)
        write_chunks(output, archive(reading, section))
        return reading.report()
