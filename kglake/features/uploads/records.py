"""A file's record, as a value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, TypeAlias

from kglake.access.guards import guard_of
from kglake.frozen import FrozenDict
from kglake.kernel.operation import Session
from kglake.model.facts import Facts
from kglake.model.files import Status, download_route, status_of
from kglake.model.links import Link, links_of
from kglake.model.properties import PropertyValue
from kglake.model.refs import ref_of
from kglake.model.statements import MEDIA_TYPES
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, FILE, KGL

Tier: TypeAlias = Literal["hot", "warm", "cold"]


@dataclass(frozen=True)
class File:
    """`uri` never changes. `url` is where an external or scanned file lies, and `download` the route of a stored one.

    Of a file that you may write or delete and not read, only the first four are given.
    """

    path: str
    uri: str
    name: str
    status: Status
    savepoint: str | None = None
    directory: str | None = None
    size: int | None = None
    sha256: str | None = None
    media_type: str | None = None
    row_count: int | None = None
    url: str | None = None
    download: str | None = None
    owner: str | None = None
    uploaded_by: str | None = None
    created: datetime | None = None
    modified: datetime | None = None
    locked_by: str | None = None
    shared_with: tuple[str, ...] = ()
    metadata: Mapping[str, PropertyValue] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    bundled: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    tier: Tier | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "metadata", FrozenDict(self.metadata))


def file_of(view: View, file: Term) -> File:
    facts, guard = Facts(view, file), guard_of(view, file)
    status, parent = status_of(view, file), min(facts.values[DCT.isPartOf], default=None)
    media_type = facts.get(DCAT.mediaType)
    has_content = status in ("stored", "archived") and file in FILE
    return File(
        path=facts.get(KGL.path) or text_of(file),
        uri=text_of(file),
        name=facts.get(KGL.name) or "",
        status=status,
        savepoint=facts.get(KGL.savepoint),
        directory=ref_of(view, parent) if parent else None,
        size=facts.get(DCAT.byteSize, int),
        sha256=facts.get(KGL.sha256),
        media_type=media_type and media_type.removeprefix(MEDIA_TYPES),
        row_count=facts.get(KGL.rowCount, int),
        url=facts.get(DCAT.downloadURL),
        download=download_route(file) if has_content else None,
        owner=guard.holder if guard else None,
        uploaded_by=min(facts.labels(KGL.uploadedBy), default=None),
        created=facts.get(DCT.created, datetime),
        modified=facts.get(DCT.modified, datetime),
        locked_by=min(facts.labels(KGL.lockedBy), default=None),
        shared_with=tuple(sorted(guard.grants)) if guard and guard.iri == file else (),
        metadata=facts.properties(),
        tags=facts.labels(KGL.tag),
        links=links_of(view, file),
        bundled=tuple(sorted(map(text_of, facts.values[KGL.bundles]))),
        warnings=tuple(sorted(map(text_of, facts.values[KGL.scanError] + facts.values[KGL.scanWarning]))),
        tier=(facts.get(KGL.tier) or "hot") if has_content else None,
    )


def as_seen(session: Session, file: Term, path: str, status: Status, warnings: tuple[str, ...] = ()) -> File:
    """The file that an operation has just changed, as far as its caller may see it."""
    with session.read() as view:
        seen = file_of(view, file) if view.has(file) else File(path, text_of(file), path.rpartition("/")[2], status)
    return replace(seen, warnings=seen.warnings + warnings)
