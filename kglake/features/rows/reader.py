"""Opens a cataloged table in the caller's process, with the caller's own credentials."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from kglake.features.rows.places import TablePlace
from kglake.features.uploads.downloads import download
from kglake.kernel.operation import Runner
from kglake.kernel.user_files import verified
from kglake.sources.files.arrow_tables import OpenTable


@contextmanager
def opened(run: Runner, place: TablePlace, seconds: float, *, is_fresh: bool = False) -> Iterator[OpenTable]:
    """A statement in a database gets so many `seconds`. With `is_fresh`, files that came since the scan count too."""

    def fetch(iri: str) -> bytes:
        found = run(download, iri)
        return b"".join(verified(found.chunks, found.sha256, place.ref))

    yield OpenTable(place.files, fetch, is_fresh)
