"""`lake.apply` and `lake.watch`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from kglake.errors import KglakeError
from kglake.features.apply.file import content_of, parse
from kglake.features.apply.rounds import ApplyReport, ApplyStep, Round
from kglake.features.apply.schedule import Schedule
from kglake.kernel.calls import Calls
from kglake.kernel.user_files import PathLike
from kglake.kernel.watch import rounds

_SECONDS_BETWEEN_LOOKS = 0.5


def _path(file: PathLike) -> Path:
    path = Path(os.path.abspath(os.path.expanduser(file)))
    return path / "kglake.yaml" if os.path.isdir(path) else path


class ConfigFiles(Calls):
    def apply(
        self,
        file: PathLike = "kglake.yaml",
        *,
        force: bool = False,
        dry_run: bool = False,
        progress: Callable[[ApplyStep], None] | None = None,
    ) -> ApplyReport:
        """Make the catalog follow a file. An entry that fails is reported in `failures`, and the others go on.

        A mistake in the file raises before anything is applied. `progress` gets each step as it ends.
        """
        read, steps = parse(path := _path(file), content_of(path)), []
        for step in Round(self._connection, read, dry_run=dry_run, force=force).steps():
            steps.append(step)
            if progress:
                progress(step)
        return ApplyReport.of(read.name, steps)

    def watch(self, file: PathLike = "kglake.yaml") -> Iterator[ApplyReport | KglakeError]:
        """Apply a file without end, each entry at its own interval. It gives each round's report, or its failure."""
        looks = rounds(Schedule(self._connection, _path(file)).look, _SECONDS_BETWEEN_LOOKS)
        return (each for each in looks if isinstance(each, KglakeError) or each.steps)
