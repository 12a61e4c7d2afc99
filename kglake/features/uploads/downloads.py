"""Downloads, whole or by range."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from kglake.errors import ConflictError, InvalidInputError, KglakeError, RangeError, StorageError
from kglake.features.uploads.families import require_file_too
from kglake.features.uploads.streams import open_following, try_reading
from kglake.features.uploads.writer import ManagedFiles
from kglake.kernel.operation import Session, operation
from kglake.model.facts import Facts
from kglake.model.files import find_managed_file
from kglake.store.log import read_bytes
from kglake.store.sparql.pool import Download
from kglake.store.terms import Term
from kglake.store.vocabulary import CONTENT_GRAPH, DCAT, KGL


def _span(text: str, size: int) -> tuple[int, int]:
    """The first byte, and the one after the last."""
    found = re.fullmatch(r"([0-9]{1,19})-([0-9]{0,19})|-([0-9]{1,19})", text.strip())
    if not found or (found[2] and int(found[2]) < int(found[1])):
        raise InvalidInputError(f"A range is FIRST-LAST, FIRST- or -COUNT, in bytes from 0, and not {text[:40]!r}.")
    start = max(size - int(found[3]), 0) if found[3] else int(found[1])
    if start >= size:
        raise RangeError(f"The range {text} lies outside the file, which has {size:,} bytes.")
    return start, min(int(found[2]) + 1, size) if found[2] else size


def open_content(session: Session, ref: str) -> tuple[Term, Facts, BinaryIO]:
    """The record and the content of one version. Content is deleted only after the commit that replaces it."""
    missed = None
    while True:
        with session.tenant.lease.hold() as repository:
            head = repository.head
            with session.read() as view:
                facts = Facts(view, file := find_managed_file(view, ref, session.actor))
            with repository.read() as whole:
                if repository.head != head:
                    continue
                require_file_too(session, whole, file)
                location = Facts(whole, file, CONTENT_GRAPH).get(KGL.storedAs)
        path = facts.get(KGL.path)
        if facts.get(KGL.status) == "external":
            raise ConflictError(f"{path} is not kept here. Fetch it from {facts.get(DCAT.downloadURL)}.")
        if location is None:
            raise ConflictError(f"{path} was deleted. Only its record is left.")
        try:
            return file, facts, open_following(session, location, facts.get(KGL.sha256), path)
        except OSError as error:
            if location == missed:
                raise StorageError(f"The content of {path} cannot be read: {error.strerror or error}.") from None
            missed = location


@operation("GET", "/files/download")
def download(session: Session, ref: str, range: str | None = None, if_range: str | None = None) -> Download:
    """Give a stored file's content, or the bytes in `range`. The headers Range and If-Range do the same.

    With `if_range`, the range holds only if that is still the file's SHA-256. A download from the first byte on is
    recorded in the file's history.
    """
    file, facts, stream = open_content(session, ref)
    size, sha256 = facts.get(DCAT.byteSize, int), facts.get(KGL.sha256)
    try:
        is_part = range is not None and (if_range is None or if_range.strip('"') == sha256)
        start, end = _span(range, size) if range is not None and is_part else (0, size)
        stream.seek(start)
        try_reading(stream)
    except BaseException:
        stream.close()
        raise

    def chunks() -> Iterator[bytes]:
        """It is recorded once the content is asked for, which a HEAD request never does."""
        with stream:
            if start == 0:
                with suppress(KglakeError), session.edit_whole() as edit:  # a full disk must not stop a reader
                    ManagedFiles(edit).log(file, "download", end)
                    edit.commit(f"Download {facts.get(KGL.path)}")
            yield from read_bytes(stream, end - start)

    # Never its own media type, so that no browser shows an upload as a page of ours.
    name = facts.get(KGL.name)
    return Download("application/octet-stream", chunks(), end - start, name, sha256, start, size if is_part else None)
