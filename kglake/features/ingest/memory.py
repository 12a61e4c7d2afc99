"""What a scan has read so far, for when it has to look again."""

from __future__ import annotations

from functools import cached_property

from kglake.sources.files.batches import Job
from kglake.sources.files.descriptions import FileDescription
from kglake.sources.files.journal import Journal


class RememberingJournal(Journal):
    """The scan that overtakes this one discards the journal's file, so its notes are kept in memory too."""

    @cached_property
    def _read(self) -> dict[Job, FileDescription]:
        return {}

    def recall(self, job: Job) -> FileDescription | None:
        if file := self._read.get(job) or super().recall(job):
            self._read[job] = file
        return file

    def note(self, job: Job, file: FileDescription) -> None:
        self._read[job] = file
        super().note(job, file)
