"""The rows of a cataloged table, read from where its files lie.

A server reads a file that the operator has scanned only if its checksum is the scan's. A client can report a scan of
any path, but not the checksum of a file that it has never seen.
"""

from __future__ import annotations

import io
import pathlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import unquote

from kglake.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError, UnavailableError
from kglake.features.ingest.locations import (
    is_allowed,
    is_offered,
    is_own,
    own_places,
    require_scanned,
    scanned_location,
)
from kglake.features.uploads.downloads import open_content
from kglake.kernel.operation import Session
from kglake.model.facts import Facts
from kglake.model.files import status_of
from kglake.model.refs import ref_of
from kglake.model.sources import sources
from kglake.model.statements import MEDIA_TYPES
from kglake.sources.files import formats, locations
from kglake.sources.files.filesystems import StoreDownError
from kglake.sources.files.objects import downloaded, object_stamp, sha256_of
from kglake.sources.files.options import ReadOptions, options_for
from kglake.sources.files.partitions import in_force, standing_of
from kglake.store.marks import Asserted
from kglake.store.store import Store
from kglake.store.terms import EMPTY, Term, Value, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import CONTENT_GRAPH, DCAT, DCT, FILE, KGL, RDF

if TYPE_CHECKING:
    from kglake.sources.files.folders import Listing
    from kglake.sources.files.values import Part, Path, Rows


@dataclass(frozen=True)
class StoredFile:
    """`url` is None for a file whose content is kept here. `source` is the one that it was scanned in, and where."""

    iri: Term
    path: str
    url: str | None
    sha256: str | None
    etag: str | None
    options: ReadOptions
    is_damaged: bool
    source: tuple[Term, str] | None


def rows_of(session: Session, table: Term, fields: Sequence[Term]) -> Iterator[tuple[Value | None, ...]]:
    """These fields of each row, with the types and nulls of a scan. The files are held in memory while it is read.

    Of a table of loads, they are those of the last snapshot and then of the later increments, which are not merged.
    A field inside an array gives a row for each item. Times, bytes (in hex) and containers (in JSON) are text.
    """
    from kglake.sources.files.values import Part, Rows

    with session.read() as view:
        if not view.has(table, RDF.type, KGL.Table):
            raise NotFoundError(f"{ref_of(view, table)} is not a table in the catalog.")
        name, facts, columns = ref_of(view, table), Facts(view, table), _columns(view, table, ())
        for field in fields:
            if field not in columns:
                raise NotFoundError(f"{ref_of(view, field)} is not a field that a scan found in {name}.")
        folder = require_scanned(view, table) if facts.values[KGL.location] else None
        files = files_of(view, table, folder)
    require_registered(session, files)
    if not files and not folder:
        raise InvalidInputError(f"{name} has no file that kglake can read. Catalog it with `kglake ingest`.")
    changed, has_past = False, False

    def read(file: StoredFile) -> Part:
        nonlocal changed
        content, is_same = _content(session, file)
        changed |= not is_same
        return Part(file.path, content, file.options)

    if folder and facts.get(KGL.tableFormat):
        version, rows = _logged_rows(session, folder, facts)
        changed = version != facts.get(KGL.tableVersion)
    elif folder:
        by_path = {file.path: file for file in files}
        now = sorted(in_force([standing_of("", path) for path in by_path]), key=lambda each: each.order)
        has_past = len(now) < len(files)
        rows = Rows.of_parts(read(by_path[each.path]) for each in now if not by_path[each.path].is_damaged)
    else:
        rows = Rows.of_file(read(files[0]), facts.get(KGL.sheet))
    # In an unchanged file, a difference is a person's correction of the catalog.
    faults = []
    for path, data_type in columns.values() if changed else map(columns.__getitem__, fields):
        label = ".".join(key[0] for key in path)
        if (found := rows.field(path)) is None:
            faults += [] if has_past and not changed else [f"{label!r} is gone"]
        elif changed and found.data_type != data_type and "unknown" not in (found.data_type, data_type):
            faults.append(f"{label!r} is now {found.data_type}, not {data_type}")
    known = {path[0][0] for path, _ in columns.values()}
    faults += [f"{each.name!r} is new" for each in rows.fields if changed and each.name not in known]
    if faults:
        raise ConflictError(
            f"The columns of {name} no longer match its scan: {'; '.join(faults[:5])}. "
            "Scan it again with `kglake ingest`."
        )
    paths = [columns[field][0] for field in fields]
    present = [path for path in paths if rows.field(path)]
    if present == paths:
        return rows.values(paths)
    # The others are only in superseded files.
    return (tuple(map(dict(zip(present, row, strict=True)).get, paths)) for row in rows.values(present))


def copy_of(session: Session, file: Term, copy: pathlib.Path) -> StoredFile:
    """Writes a file's content to `copy`. It must be as it was when it was cataloged."""
    with session.read() as view:
        name, found = ref_of(view, file), files_of(view, file, None)
    require_registered(session, found)
    with copy.open("w+b") as output:
        is_same = bool(found) and _fetch(session, found[0], output)
    if not is_same:
        raise ConflictError(f"{name} has changed since it was cataloged. If it is from a scan, run `kglake ingest`.")
    return found[0]


def _columns(view: View, parent: Term, above: Path) -> dict[Term, tuple[Path, str | None]]:
    """Each scanned field's place in a record, and its type."""
    found: dict[Term, tuple[Path, str | None]] = {}
    members = {field: Facts(view, field) for field in view.objects(parent, KGL.hasField)}
    names: list[str] = []
    for field, facts in sorted(members.items(), key=lambda member: member[1].get(KGL.position, int) or 0):
        if (facts.values[KGL.nullCount] or facts.values[KGL.nativeType]) and len(above) < 100:
            name = text_of((facts.values[KGL.sourceName] or facts.values[KGL.name] or [EMPTY])[0])
            path = (*above, (name, names.count(name)))
            names.append(name)
            found[field] = path, facts.get(KGL.dataType)
            found |= _columns(view, field, path) if facts.values[KGL.hasField] else {}
    return found


def files_of(view: Store, table: Term, folder: str | None) -> list[StoredFile]:
    if folder:
        terms = list(view.subjects(KGL.dataFileOf, table))
    else:
        holders = [table, *(view.objects(table, DCT.isPartOf) if view.has(table, KGL.sheet) else ())]
        terms = [each for each in holders if view.has(each, RDF.type, KGL.File)][:1]
    above = reachable([table], lambda each: view.objects(each, DCT.isPartOf))
    source = next((each for each in sources(view) if each.root in above), None)
    top = source and scanned_location(view, source.iri)
    files = []
    for term in terms:
        facts = Facts(view, term)
        if term not in FILE:
            url: str | None = require_scanned(view, term)
        elif status_of(view, term) in ("scanned", "external"):
            url = text_of(Asserted(view).object(term, DCAT.downloadURL) or EMPTY) or None
        else:
            url = None
        if url is None:
            media_type = (facts.get(DCAT.mediaType) or "").removeprefix(MEDIA_TYPES)
            path = formats.name_as(facts.get(KGL.name) or "", media_type)
        else:
            path = path_below(folder, url) if folder else locations.last_segment(url)
        options = options_for(path_below(top, url) or path, source.options) if source and top and url else ReadOptions()
        is_damaged = bool(facts.values[KGL.scanError])
        stamps, scanned = (facts.get(KGL.sha256), facts.get(KGL.etag)), (source.iri, top) if source and top else None
        files.append(StoredFile(term, path, url, *stamps, options, is_damaged, scanned))
    return sorted(files, key=lambda file: file.path)


def require_registered(session: Session, files: Sequence[StoredFile]) -> None:
    """RDF can spell the record of an external file, but cannot claim its URL. One that was not read then never is."""
    for file in files:
        if file.url and file.iri in FILE:
            with session.tenant.lease.hold() as repository, repository.read() as whole:
                is_registered = whole.has(file.iri, KGL.claimsURL, g=CONTENT_GRAPH)
            if not is_registered or not (file.sha256 or file.etag):
                raise RefusedError(
                    f"{file.url} is not read, since neither a scan nor `kglake file register` has read it. "
                    "Catalog it with `kglake ingest`."
                )


def path_below(folder: str, url: str) -> str:
    return unquote(url.removeprefix(folder).lstrip("/"), errors="backslashreplace")


def _content(session: Session, file: StoredFile) -> tuple[bytes, bool]:
    """With it, whether it is what the scan read."""
    is_same = _fetch(session, file, output := io.BytesIO())
    return output.getvalue(), is_same


def _fetch(session: Session, file: StoredFile, output: BinaryIO) -> bool:
    """Gives whether it is what the scan read."""
    if file.url is None:
        with open_content(session, text_of(file.iri))[2] as stream:
            shutil.copyfileobj(stream, output)
    else:
        is_only_offered = bool(
            session.service.is_serving
            and file.source
            and not is_allowed(session.service, file.url)
            and is_offered(session, *file.source, file.url)
        )
        with _reading(session, file.url, is_offered=is_only_offered):
            if locations.is_remote(file.url):
                with downloaded(file.url, stamp := object_stamp(file.url)) as stream:
                    shutil.copyfileobj(stream, output)
                if file.sha256 is None:
                    return stamp.etag == file.etag
            elif (path := locations.local_path(file.url).resolve()).is_file():
                with path.open("rb") as stream:
                    shutil.copyfileobj(stream, output)
            else:
                raise FileNotFoundError(path)
        # Whoever reported the scan has then seen these very bytes, so a made-up report opens nothing new.
        if is_only_offered and sha256_of(output) != file.sha256:
            raise ConflictError(f"{file.url} has changed since it was scanned. Scan it again with `kglake ingest`.")
    return sha256_of(output) == file.sha256


def logged_listing(session: Session, url: str, table: Facts) -> Listing:
    """The files of a Delta or Iceberg table. If its folder cannot tell its version, that is the one of the scan."""
    from kglake.sources.files.folders import list_files
    from kglake.sources.files.table_logs.places import listing_at

    service, version = session.service, pinned_version(table)

    def listed(folder: str) -> Listing:
        with _reading(session, folder):
            return list_files(folder, (), own_places(service), service.readable if service.is_serving else None)

    return listed(url) if version is None else listing_at(url, version, listed)


def pinned_version(table: Facts) -> str | None:
    """That of the scan, if the table's folder cannot tell which is its newest."""
    version: str = table.get(KGL.tableVersion) or ""
    is_of_a_catalog = table.get(KGL.tableFormat) == "iceberg" and not table.get(KGL.logDigest)
    return version if is_of_a_catalog or "/" in version else None


def _logged_rows(session: Session, url: str, table: Facts) -> tuple[str, Rows]:
    from kglake.sources.files.values import logged_rows

    with _reading(session, url):
        return logged_rows(url, logged_listing(session, url, table))


@contextmanager
def _reading(session: Session, url: str, *, is_offered: bool = False) -> Iterator[None]:
    service = session.service
    if (service.is_serving and not is_offered and not is_allowed(service, url)) or is_own(service, url):
        raise RefusedError(
            f"The catalog may not read {url}. A server reads only what lies outside its home, and then only local "
            "files that its operator has scanned, or a location given to `kglake serve --allow-location`."
        )
    try:
        yield
    except FileNotFoundError:
        raise ConflictError(f"{url} is gone. Scan its source again with `kglake ingest`.") from None
    except OSError as error:
        kind = UnavailableError if isinstance(error, StoreDownError) else InvalidInputError
        raise kind(f"{url} cannot be read: {error.strerror}.") from None
