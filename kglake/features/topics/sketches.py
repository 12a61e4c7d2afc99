"""The sketches of the fields that a caller sees. One that the cache has lost is made again if it can be, or named."""

from __future__ import annotations

import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from kglake.access.sampled import sampled_fields, sampled_values
from kglake.errors import KglakeError
from kglake.features.uploads.downloads import open_content
from kglake.features.uploads.staged import describe
from kglake.kernel.operation import Session
from kglake.model.facts import Facts
from kglake.model.refs import ref_of
from kglake.model.statements import MEDIA_TYPES
from kglake.sources.files.descriptions import FieldDescription
from kglake.sources.files.formats import name_as
from kglake.sources.files.profiles.sketch import Sketch
from kglake.store.scratch import Workplace
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCAT, DCT, KGL, SKETCHES_GRAPH

_NAMED = 3


def sketches_of(session: Session, among: Collection[Term] | None = None) -> tuple[dict[Term, Sketch], tuple[str, ...]]:
    """With a warning if some are lost. The caller holds no read of the store."""
    with session.lease.hold():
        with session.read() as view:
            fields = sampled_fields(view)
        fields = fields if among is None else fields.intersection(among)
        found = session.tenant.sketches.get(fields)
        if lost := fields - found.keys():
            found |= _from_samples(session, lost)
            found |= _from_uploads(session, lost - found.keys())
        lost -= found.keys()
        return found, (_warning(session, lost),) if lost else ()


def _tables(view: View, fields: Collection[Term]) -> list[Term]:
    holders = reachable(fields, lambda each: view.subjects(KGL.hasField, each))
    return sorted(each for each in holders if view.has(each, KGL.path))


def _warning(session: Session, lost: Collection[Term]) -> str:
    with session.read() as view:
        tables = _tables(view, lost)
        names = ", ".join(ref_of(view, each) for each in tables[:_NAMED])
    more = f" and {len(tables) - _NAMED:,} more" * (len(tables) > _NAMED)
    return (
        f"The values of {names}{more} were left out, since the cache has lost their sketches, as after a restore or "
        "a purge. The next `kglake ingest` of a source makes them again, and each call like this one those of more "
        "uploads. An external file must be registered again."
    )


def _from_samples(session: Session, fields: Collection[Term]) -> dict[Term, Sketch]:
    """In the writer's turn, so that no commit takes a sample away meanwhile."""
    with session.read() as view:
        fields = [each for each in fields if not view.has(each, g=SKETCHES_GRAPH)]
    if not fields:
        return {}
    with session.tenant.lease.hold() as repository, repository.write() as draft:
        return session.tenant.sketches.put({each: it for each in fields if (it := sampled_values(draft.base, each))})


def _from_uploads(session: Session, fields: set[Term]) -> dict[Term, Sketch]:
    """The catalog has their content, so it reads that again, for as long as a query may take."""
    with session.read() as view:
        holders = reachable(_tables(view, fields), lambda each: view.objects(each, DCT.isPartOf))
        files = sorted(each for each in holders if view.has(each, KGL.status) and not view.has(each, KGL.scanError))
    found, deadline = dict[Term, Sketch](), time.monotonic() + session.settings.query_seconds
    for file in files:
        with suppress(KglakeError, OSError):  # the warning names it
            found |= _from_upload(session, file, fields)
        if time.monotonic() > deadline:
            break
    return found


def _from_upload(session: Session, file: Term, fields: set[Term]) -> dict[Term, Sketch]:
    _, facts, stream = open_content(session, text_of(file))
    with stream:
        place = Workplace(session.tenant.home, "uploads")
        try:
            media_type = (facts.get(DCAT.mediaType) or "").removeprefix(MEDIA_TYPES)
            path = place.path / name_as(facts.get(KGL.name) or "", media_type)[-60:]
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            read = describe(session, path)
        finally:
            place.remove()
    with session.tenant.lease.hold() as repository, repository.write() as draft:
        whole = draft.base
        if not whole.has(file, KGL.sha256, literal(read.sha256 or "")):
            return {}
        sheets = {Facts(whole, each).get(KGL.sheet): each for each in (file, *whole.subjects(DCT.isPartOf, file))}
        samples = {
            field: sample
            for table in read.tables
            for field, sample in _samples(whole, sheets.get(table.sheet, file), table.fields)
            if field in fields and whole.has(field, g=SKETCHES_GRAPH)
        }
        return session.tenant.sketches.put(samples)


def _samples(view: View, parent: Term, read: Sequence[FieldDescription]) -> Iterator[tuple[Term, Sequence[str]]]:
    """The content is what it was, so each field is at the position that it had."""
    members = {Facts(view, each).get(KGL.position, int): each for each in view.objects(parent, KGL.hasField)}
    for position, each in enumerate(read, 1):
        if field := members.get(position):
            yield field, () if each.suggested_tags else each.sample
            yield from _samples(view, field, each.fields)
