"""Opens a cataloged table in the caller's process, with the caller's own credentials."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kglake.features.rows.places import TablePlace
from kglake.features.uploads.downloads import download
from kglake.kernel.operation import Runner
from kglake.kernel.user_files import verified
from kglake.sources.databases import connections
from kglake.sources.files import locations
from kglake.sources.files.arrow_tables import OpenTable
from kglake.sources.files.found_tables import reading
from kglake.sources.files.objects import downloaded, object_stamp

if TYPE_CHECKING:
    from kglake.sources.databases.arrow_rows import DatabaseRows


def _upload(run: Runner, place: TablePlace, iri: str) -> bytes:
    found = run(download, iri)
    return b"".join(verified(found.chunks, found.sha256, place.ref))


def open_files(run: Runner, place: TablePlace, *, is_fresh: bool = False, may_guess: bool = False) -> OpenTable:
    """With `is_fresh`, the files that came since the scan count too."""
    return OpenTable(place.files, partial(_upload, run, place), is_fresh, may_guess)


@contextmanager
def open_database(run: Runner, place: TablePlace, seconds: float) -> Iterator[connections.Database]:
    """A statement gets so many `seconds`. A database's file that was uploaded, or is an object, is copied here."""
    assert place.database
    if (location := place.database.location) and not locations.is_remote(location):
        with connections.connected(location, seconds) as database:
            yield database
        return
    with tempfile.TemporaryDirectory() as folder:
        if location:
            with reading(location), downloaded(location, object_stamp(location)) as stream:
                content = stream.read()
        else:
            content = _upload(run, place, place.files.files[0].iri or "")
        (copy := Path(folder, "copy")).write_bytes(content)
        with connections.opened(copy, place.files.files[0].path, seconds) as database:
            yield database


@contextmanager
def opened(run: Runner, place: TablePlace, seconds: float) -> Iterator[OpenTable | DatabaseRows]:
    if not place.database:
        yield open_files(run, place)
        return
    from kglake.sources.databases.arrow_rows import DatabaseRows

    with open_database(run, place, seconds) as database:
        yield DatabaseRows(database, place.database.names, place.files.fields)
