"""Finds the managed files whose content is lost or damaged."""

from __future__ import annotations

import os
from collections.abc import Iterator

from kglake.errors import StorageError
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.streams import explained
from kglake.kernel.operation import Session
from kglake.model.facts import Facts
from kglake.sources.files.objects import sha256_of
from kglake.store.terms import text_of
from kglake.store.vocabulary import CONTENT_GRAPH, DCAT, KGL


def content_problems(session: Session, *, full: bool) -> Iterator[str]:
    """By size, or if `full` by checksum. For the operator."""
    store = ContentStore(session)
    with session.read() as view:
        stored = [(quad, Facts(view, quad[0])) for quad in view.match(p=KGL.storedAs, g=CONTENT_GRAPH)]
    for quad, facts in stored:
        try:
            with store.open(text_of(quad[2])) as file:
                sha256 = sha256_of(file) if full else facts.get(KGL.sha256)
                found = file.seek(0, os.SEEK_END), sha256
            fault = "" if found == (facts.get(DCAT.byteSize, int), facts.get(KGL.sha256)) else "is damaged"
        except (OSError, StorageError) as error:
            fault = f"cannot be read ({explained(error)})"
        if fault:
            with session.read() as view:
                is_current = view.has(*quad)  # and not replaced meanwhile
            if is_current:
                yield f"The content of {facts.get(KGL.path)} {fault}. Restore a backup, or replace the file."
