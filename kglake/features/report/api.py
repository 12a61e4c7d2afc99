"""The operations that make a report, as `lake.report` and `lake.report_to`."""

from __future__ import annotations

import os
import re
from typing import BinaryIO

from kglake.errors import InvalidInputError
from kglake.features.report.findings import TagReport, find
from kglake.features.report.formats import WRITERS, Format
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Session, operation
from kglake.kernel.times import State, spell_state
from kglake.kernel.user_files import PathLike, extension_of, write_chunks
from kglake.store.sparql.pool import Download
from kglake.store.vocabulary import COMMIT


@operation("GET", "/report")
def report(session: Session, tag: str, at: str | None = None) -> TagReport:
    """Give all that holds a tag, with owners, evidence, blocks and blind spots: now, or `at` a commit or a time."""
    if at is not None:
        return session.look(at, find, tag, None, at)
    with session.lease.hold() as states, states.read() as store:
        return find(store, tag, states.last_commit and COMMIT(states.last_commit), None)


@operation("GET", "/report/file")
def report_file(session: Session, tag: str, format: Format = "html", at: str | None = None) -> Download:
    """Give the report on a tag as a file: text, JSON, HTML or a workbook."""
    if format not in WRITERS:
        raise InvalidInputError(f"{format!r} is not a format of reports. Choose one of: {', '.join(WRITERS)}.")
    found, writer = report(session, tag, at), WRITERS[format]
    content, name = writer.write(found), re.sub(r"\W+", "-", found.tag)[:60].strip("-") or "tag"
    return Download(writer.media_type, iter([content]), len(content), f"{name}-report.{writer.extension}")


def _format_of(output: PathLike | BinaryIO) -> Format:
    extension = extension_of(output) if isinstance(output, str | os.PathLike) else ""
    formats: dict[str, Format] = {"": "text", "htm": "html"}
    formats |= {writer.extension: format for format, writer in WRITERS.items()}
    if extension not in formats:
        raise InvalidInputError(
            f"No format of reports goes by .{extension}. End the name in .txt, .json, .html or .xlsx, "
            "or give the format (--format)."
        )
    return formats[extension]


class Reports(Calls):
    def report(self, tag: str, *, at: State | None = None) -> TagReport:
        """All that holds a tag, with owners, evidence, blocks and blind spots: now, or `at` a commit or a time."""
        return self._run(report, tag, spell_state(at))

    def report_to(
        self, output: PathLike | BinaryIO, tag: str, *, format: Format | None = None, at: State | None = None
    ) -> None:
        """Write the report on a tag as text, JSON, HTML or xlsx. The format defaults to the file's extension."""
        write_chunks(output, self._run(report_file, tag, format or _format_of(output), spell_state(at)).chunks)
