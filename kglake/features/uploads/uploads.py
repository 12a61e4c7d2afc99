"""Uploads. All the files of one are stored, with their metadata, as one commit, or none is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from kglake.errors import InvalidInputError, KglakeError
from kglake.features.uploads.commits import Content, Metadata, Mode, Order, OvertakenError, Recorded, record, rehearse
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.records import File, as_seen
from kglake.features.uploads.staged import Receiver, describe, refuse_large
from kglake.kernel.notices import notices_of
from kglake.kernel.operation import Session, Upload, operation
from kglake.kernel.transfers import Progress, State


@dataclass(frozen=True)
class Transfer:
    """An upload. While the server is still `receiving` it, `size` counts the whole request and `names` is empty."""

    names: tuple[str, ...]
    state: State
    size: int | None
    received: int
    error: str | None
    started: datetime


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
    order = Order.of(list(sizes), directory, metadata, file_metadata, savepoint, mode, bundle)
    refuse_large(session.settings, sum(sizes.values()))
    stored = [0] if order.members else [max(size, 0) for size in sizes.values()]
    return tuple(each.path for each in rehearse(session, order, stored))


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
    order = Order.of([file.name for file in uploads], directory, metadata, file_metadata, savepoint, mode, bundle)
    return store_files(session, order, uploads)


def store_files(session: Session, order: Order, uploads: Sequence[Upload]) -> tuple[File, ...]:
    progress = session.service.transfers.add(_account_key(session), Progress(order.names, "storing"))
    try:
        stored = _store(session, order, uploads, progress)
    except BaseException as error:
        progress.state, progress.error = "failed", str(error) if isinstance(error, KglakeError) else "interrupted"
        raise
    progress.state, progress.size = "stored", progress.received
    return tuple(
        as_seen(session, each.file, each.path, "stored", each.warnings + notices_of(session, each.commit))
        for each in stored
    )


def _account_key(session: Session) -> tuple[str, ...] | None:
    return session.user.key if session.user else None


def _store(session: Session, order: Order, uploads: Sequence[Upload], progress: Progress) -> list[Recorded]:
    store, nothing = ContentStore(session), [0] * len(order.names)
    before = rehearse(session, order, nothing)
    with store.staging() as staging:
        receiver = Receiver(staging, session.settings, progress)
        paths = [receiver.bundle(order.names[0], uploads)] if order.members else list(map(receiver.file, uploads))

        def stored(name: str, path: Path, after: str | None) -> Content:
            notes: tuple[str, ...] = ()
            if order.mode == "append" and after:
                path, notes = receiver.joined(session, name, store.open(after), path)
            found, location = describe(session, path), store.new_location()
            staging.note([location])
            store.put(path, location)
            return Content(found.stamp.size, location, found, after, notes)

        while True:
            try:
                contents = list(map(stored, order.names, paths, (each.old for each in before)))
                return record(session, order, contents, staging)
            except (OvertakenError, FileNotFoundError) as error:
                earlier, before = before, rehearse(session, order, nothing)
                if isinstance(error, FileNotFoundError) and [it.old for it in earlier] == [it.old for it in before]:
                    raise


@operation("GET", "/files/transfers")
def list_transfers(session: Session) -> tuple[Transfer, ...]:
    """List your uploads that the server has under way, and the last 100 that it ended, newest first."""
    with session.tenant.lease.hold():  # so that a server which holds the home is the one to answer
        return tuple(Transfer(**vars(each)) for each in session.service.transfers.of(_account_key(session)))
