"""Decides what `apply --watch` runs next: each entry after its own pause, and all of them when the file changes."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from kglake.errors import KglakeError, UnavailableError
from kglake.features.apply.file import ConfigFile, content_of, parse, sections
from kglake.features.apply.rounds import ApplyReport, ApplyStep, Round
from kglake.kernel.calls import Connection

_WHOLE_FILE = "", ""


class Schedule:
    """Call `look` again and again."""

    def __init__(self, connection: Connection, path: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._connection, self._path, self._clock = connection, path, clock
        self._read = self._seen = content_of(path)
        self._file = parse(path, self._read)
        self._due: dict[tuple[str, str], float] = {}

    def look(self) -> ApplyReport:
        """It has no steps if nothing is due. While the file has a mistake, its last good version is followed."""
        try:
            if file := self._new_version():
                report = self._round(file, {})
                self._file = file
                return report
        except UnavailableError:
            self._read = b"\0"  # so that this version is tried again
            raise
        except KglakeError as error:
            return ApplyReport.of(self._file.name, [ApplyStep("", self._path.name, "fail", errors=(str(error),))])
        if self._due and min(self._due.values()) > self._clock():
            return ApplyReport.of(self._file.name, ())
        return self._round(self._file, self._due)

    def _new_version(self) -> ConfigFile | None:
        """It counts once two looks have found it the same, so that a file is not taken while it is being written."""
        try:
            content = content_of(self._path)
        except KglakeError:
            content = b""
        is_steady, self._seen = content == self._seen, content
        if not is_steady or content == self._read:
            return None
        self._read = content
        return parse(self._path, content or content_of(self._path))

    def _round(self, file: ConfigFile, due: dict[tuple[str, str], float]) -> ApplyReport:
        start = self._clock()

        def is_due(section: str, name: str) -> bool:
            return due.get((section, name), start) <= start

        report = ApplyReport.of(file.name, Round(self._connection, file, is_due=is_due).steps())
        pauses = {_WHOLE_FILE: file.every} | {
            (key, name): getattr(entry, "every", None) or file.every
            for key, value in file.values.items()
            for name, entry in sections()[key].entries(value).items()
        }
        self._due = {key: self._clock() + pause if is_due(*key) else due[key] for key, pause in pauses.items()}
        return report
