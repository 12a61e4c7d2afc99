"""Uploads. All the files of one are stored, with their metadata, as one commit, or none is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeAlias

from kglake.access.transfers import Progress, State
from kglake.catalog.descriptions import PropertyValue, put_properties
from kglake.catalog.rights import verdict_on
from kglake.catalog.statements import FILE
from kglake.errors import ConflictError, InvalidInputError, KglakeError
from kglake.files.content import ContentStore, Staging
from kglake.files.places import Place, check_path, writable_place
from kglake.files.quotas import enforce_quotas
from kglake.files.receiving import Receiver, describe, refuse_large
from kglake.files.records import File, as_seen
from kglake.files.writing import FileWriter
from kglake.graph.marks import Asserted
from kglake.graph.terms import Term, literal
from kglake.graph.vocabulary import CONTENT_GRAPH, DCT, KGL, PROP, PROV
from kglake.operation import Edit, Session, Upload, operation
from kglake.scan.descriptions import FileDescription

Mode: TypeAlias = Literal["create", "overwrite", "append", "archive"]
Metadata: TypeAlias = Mapping[str, PropertyValue]
MODES: tuple[Mode, ...] = ("create", "overwrite", "append", "archive")
MOST_FILES = 500


@dataclass(frozen=True)
class Transfer:
    """An upload. While the server is still `receiving` it, `size` counts the whole request and `names` is empty."""

    names: tuple[str, ...]
    state: State
    size: int | None
    received: int
    error: str | None
    started: datetime


def check_count(files: int) -> None:
    if not 1 <= files <= MOST_FILES:
        raise InvalidInputError(f"An upload takes 1 to {MOST_FILES} files. `kglake file replicate` takes a folder.")


@dataclass(frozen=True)
class _Order:
    """What is asked for. A bundle is one file, made of `members`."""

    names: tuple[str, ...]
    members: tuple[str, ...]
    directory: str | None
    metadata: Mapping[str, Metadata]
    savepoint: str | None
    mode: Mode

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        directory: str | None,
        metadata: Metadata | None,
        file_metadata: Mapping[str, Metadata] | None,
        savepoint: str | None,
        mode: Mode,
        bundle: str | None,
    ) -> _Order:
        check_count(len(names))
        if mode not in MODES:
            raise InvalidInputError(f"{mode!r} is not a mode. Choose one of: {', '.join(MODES)}.")
        for name, times in Counter(names).items():
            if times > 1:
                raise InvalidInputError(f"Two of the files are called {check_path(name, 'A name')}. Rename one.")
            check_path(name, "A file's name")
        if bundle is not None and mode == "append":
            raise InvalidInputError("A bundle cannot be appended to a file. Choose another mode.")
        stored = tuple(names) if bundle is None else (bundle if bundle.lower().endswith(".zip") else f"{bundle}.zip",)
        if unknown := set(file_metadata or ()).difference(stored):
            raise InvalidInputError(f"There is metadata for {min(unknown)[:200]!r}, and no file of that name.")
        each = {name: {**(metadata or {}), **(file_metadata or {}).get(name, {})} for name in stored}
        return cls(stored, () if bundle is None else tuple(names), directory, each, savepoint, mode)


@dataclass(frozen=True)
class _Content:
    """`after` is the location of the content that it was appended to. A rehearsal has only a size."""

    size: int
    location: str = ""
    found: FileDescription | None = None
    after: str | None = None


class _OvertakenError(Exception):
    """Another upload changed the file that this one appends to."""


def _existing(session: Session, edit: Edit, order: _Order, path: str) -> Term | None:
    file = min(edit.draft.subjects(KGL.path, literal(path)), default=None)
    if file is None:
        return None
    if not edit.draft.has(file, g=CONTENT_GRAPH) or "r" not in verdict_on(session, edit.draft, file).rights:
        raise ConflictError(f"The name {path} is taken. Choose another, or a --savepoint.")
    if order.mode == "create":
        raise ConflictError(
            f"The name {path} is taken. Choose another, a --savepoint, or the --mode overwrite, append or archive."
        )
    FileWriter(edit).refuse_fixed(file, "stored")
    return file


def _keep_version(edit: Edit, writer: FileWriter, file: Term, place: Place, name: str) -> None:
    """The old content gets a record of its own, so that the file keeps its URI, links and the tags of its fields."""
    facts = Asserted(edit.draft).match(file)
    kept = writer.make(place, name, writer.free_savepoint(place, name, "archived"), "archived")
    copied = FILE | {KGL.uploadedBy, KGL.rowCount, KGL.bundles, DCT.created}
    writer.say(kept, [(p, o) for _, p, o, _ in facts if p in copied])
    edit.claims.add([(kept, p, o, g) for _, p, o, g in facts if p in PROP or p == KGL.tag])
    writer.say(kept, [(PROV.specializationOf, file)])
    writer.set_content(kept, writer.content(file))
    writer.log(kept, "archive")


def _record(
    session: Session, order: _Order, contents: Sequence[_Content], staging: Staging | None
) -> list[tuple[Term, str, str | None]]:
    """Commit the upload, or without `staging` rehearse it. Gives each file, its path, and the content it had."""
    with session.edit_whole() as edit:
        with session.read() as view:
            place = writable_place(session, view, order.directory)
        writer, files = FileWriter(edit), []
        for name, content in zip(order.names, contents, strict=True):
            path = place.path_of(name, order.savepoint)
            file = _existing(session, edit, order, path)
            old, size = writer.location(file) if file else None, content.size
            if order.mode == "append" and staging and old != content.after:
                raise _OvertakenError
            if file and order.mode == "append" and not staging:
                refuse_large(session.settings, size := size + writer.size(file))
            if file and order.mode == "archive":
                _keep_version(edit, writer, file, place, name)
            action = {"archive": "overwrite"}.get(order.mode, order.mode) if file else "upload"
            file = file or writer.make(place, name, order.savepoint, "stored")
            if content.found:
                writer.describe(file, content.found)
            writer.say(file, [(KGL.bundles, literal(member)) for member in order.members], [KGL.bundles])
            writer.store(file, content.location, size)
            writer.log(file, action, size, content.found.sha256 if content.found else None)
            put_properties(edit, file, order.metadata[name])
            files.append((file, path, old))
        enforce_quotas(edit)
        if staging:
            staging.note([old for _, _, old in files if old])
        verb = "Upload" if order.mode in ("create", "archive") else order.mode.title()
        writer.commit(f"{verb} {', '.join(path for _, path, _ in files)}", dry_run=not staging)
        return files


def _rehearse(session: Session, order: _Order, sizes: Sequence[int]) -> list[tuple[Term, str, str | None]]:
    return _record(session, order, [_Content(size) for size in sizes], None)


@operation("POST", "/files/check", writes=False)
def check_upload(
    session: Session,
    sizes: Mapping[str, int],
    directory: str | None = None,
    metadata: Metadata | None = None,
    file_metadata: Mapping[str, Metadata] | None = None,
    savepoint: str | None = None,
    mode: Mode = "create",
    bundle: str | None = None,
) -> tuple[str, ...]:
    """Say whether files of these names and sizes would be taken, before they are sent. Gives their paths."""
    order = _Order.of(list(sizes), directory, metadata, file_metadata, savepoint, mode, bundle)
    refuse_large(session.settings, sum(sizes.values()))
    stored = [0] if order.members else [max(size, 0) for size in sizes.values()]
    return tuple(path for _, path, _ in _rehearse(session, order, stored))


@operation("POST", "/files/upload")
def upload(
    session: Session,
    files: Sequence[Upload],
    names: Sequence[str] | None = None,
    directory: str | None = None,
    metadata: Metadata | None = None,
    file_metadata: Mapping[str, Metadata] | None = None,
    savepoint: str | None = None,
    mode: Mode = "create",
    bundle: str | None = None,
) -> tuple[File, ...]:
    """Store files in a directory or in your own space, or store them as one ZIP file called `bundle`.

    `metadata` is for all of them, and `file_metadata` for each by its name. `names` replaces the names of the parts.
    `mode` says what to do if the name is taken: `archive` overwrites, and keeps the old content under a savepoint.
    """
    if names is not None and len(names) != len(files):
        raise InvalidInputError(f"There are {len(files)} files and {len(names)} names.")
    uploads = [replace(file, name=name) for file, name in zip(files, names, strict=True)] if names else files
    order = _Order.of([file.name for file in uploads], directory, metadata, file_metadata, savepoint, mode, bundle)
    progress = session.service.transfers.add(_account_key(session), Progress(order.names, "storing"))
    try:
        stored = _store(session, order, uploads, progress)
    except BaseException as error:
        progress.state, progress.error = "failed", str(error) if isinstance(error, KglakeError) else "interrupted"
        raise
    progress.state, progress.size = "stored", progress.received
    return tuple(as_seen(session, file, path, "stored") for file, path, _ in stored)


def _account_key(session: Session) -> tuple[str, ...] | None:
    return session.user.key if session.user else None


def _store(
    session: Session, order: _Order, uploads: Sequence[Upload], progress: Progress
) -> list[tuple[Term, str, str | None]]:
    store, nothing = ContentStore(session.tenant, session.settings.content_url), [0] * len(order.names)
    before = _rehearse(session, order, nothing)
    with store.staging() as staging:
        receiver = Receiver(staging, session.settings, progress)
        paths = [receiver.bundle(order.names[0], uploads)] if order.members else list(map(receiver.file, uploads))

        def stored(name: str, path: Path, after: str | None) -> _Content:
            if order.mode == "append":
                path = receiver.joined(name, store.open(after) if after else None, path)
            found, location = describe(session, path), store.new_location()
            staging.note([location])
            store.put(path, location)
            return _Content(found.stamp.size, location, found, after)

        while True:
            try:
                contents = list(map(stored, order.names, paths, (old for _, _, old in before)))
                return _record(session, order, contents, staging)
            except (_OvertakenError, FileNotFoundError) as error:
                earlier, before = before, _rehearse(session, order, nothing)
                if isinstance(error, FileNotFoundError) and [old for *_, old in earlier] == [old for *_, old in before]:
                    raise


@operation("GET", "/files/transfers")
def list_transfers(session: Session) -> tuple[Transfer, ...]:
    """List your uploads that the server has under way, and the last 100 that it ended, newest first."""
    with session.tenant.lease.hold():  # so that a server which holds the home is the one to answer
        return tuple(Transfer(**vars(each)) for each in session.service.transfers.of(_account_key(session)))
