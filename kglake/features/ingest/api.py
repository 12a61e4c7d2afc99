"""`lake.ingest`, `lake.rename`, `lake.forget` and `lake.lost`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from kglake.features.catalog.annotation_file import read_annotations
from kglake.features.ingest import forget, losses, rename
from kglake.features.ingest.records import IngestReport
from kglake.features.ingest.scanner import Scanner
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.user_files import PathLike
from kglake.sources.files.options import ReadOptions


class Losses(Calls, under="lost"):
    ls = listing(losses.list_losses)
    dismiss = forward(losses.dismiss_loss)


class Sources(Calls):
    rename = forward(rename.rename)
    forget = forward(forget.forget)

    def ingest(
        self,
        location: PathLike,
        *,
        name: str | None = None,
        tags: PathLike | None = None,
        tags_options: ReadOptions | None = None,
        tags_separator: str | None = None,
        exclude: Sequence[str] = (),
        options: ReadOptions | Sequence[ReadOptions] = (),
        reset_options: bool = False,
        reread: bool = False,
        force: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int, str], None] | None = None,
        scheduler: str | None = None,
    ) -> IngestReport:
        """Catalog a file, a folder or a URL such as `s3://bucket/prefix` in place. This process reads what changed.

        The source remembers `exclude` and `options` until `reset_options`. `progress` gets the number of files read,
        the number to read and a path. With the address of a Dask `scheduler`, its workers read the files.
        """
        rows, notes = read_annotations(Path(tags), tags_options, tags_separator, "--tags-") if tags else (None, [])
        exclude = [exclude] if isinstance(exclude, str) else exclude
        options = [options] if isinstance(options, ReadOptions) else options
        url = os.fspath(location)
        report = Scanner.at_caller(self._connection, progress, scheduler).ingest(
            url, name, rows, exclude, options, reset_options=reset_options, reread=reread, force=force, dry_run=dry_run
        )
        return replace(report, warnings=(*notes, *report.warnings))
