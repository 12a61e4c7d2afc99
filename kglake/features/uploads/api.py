"""`lake.users.clear`, `lake.files`, `lake.directories` and `lake.quotas`."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import BinaryIO

from kglake.features.accounts import grants
from kglake.features.uploads import directories, downloads, external, file_actions, listings, quotas, usage
from kglake.features.uploads import uploads as uploading
from kglake.features.uploads.commits import Metadata, Mode, check_count
from kglake.features.uploads.quotas import Quota
from kglake.features.uploads.records import File
from kglake.features.uploads.replication import Replication, Replicator
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.operation import gather
from kglake.kernel.times import moment
from kglake.kernel.user_files import PathLike, Source, open_upload, verified, write_chunks
from kglake.model.files import Status
from kglake.model.properties import property_literal
from kglake.settings import MEGABYTE

# A refusal is worth a request of its own before this much is sent.
_CHECK_FIRST = 4 * MEGABYTE


class Users(Calls, under="users"):
    clear = forward(quotas.clear_user)


class Files(Calls, under="files"):
    check = forward(uploading.check_upload)
    register = forward(external.register)
    show = forward(listings.show_file)
    statistics = forward(usage.statistics)
    transfers = forward(uploading.list_transfers)
    move = forward(file_actions.move)
    lock = forward(file_actions.lock)
    unlock = forward(file_actions.unlock)
    archive = forward(file_actions.archive)
    restore = forward(file_actions.restore)
    delete = forward(file_actions.delete)
    history = listing(usage.file_history)
    versions = listing(listings.list_versions)
    share = forward(grants.share)
    unshare = forward(grants.unshare)

    def upload(
        self,
        *files: PathLike | tuple[str, Source],
        directory: str | None = None,
        metadata: Metadata | None = None,
        file_metadata: Mapping[str, Metadata] | None = None,
        savepoint: str | None = None,
        mode: Mode = "create",
        bundle: str | None = None,
    ) -> tuple[File, ...]:
        """Store files as one commit. Each is a path, or a name with a path, bytes or a stream.

        `mode` says what to do if a name is taken. With `bundle` they are stored as one ZIP file of that name.
        """
        for each in (metadata or {}, *(file_metadata or {}).values()):
            for key, value in each.items():
                property_literal(key, value)  # refuses here what JSON would quietly convert
        order = directory, metadata, file_metadata, savepoint, mode, bundle
        with ExitStack() as stack:
            check_count(len(files))
            opened = [open_upload(file, stack) for file in files]
            if sum(size for _, size in opened) > _CHECK_FIRST:
                self._run(uploading.check_upload, {each.name: size for each, size in opened}, *order)
            uploads = [each for each, _ in opened]
            return self._run(uploading.upload, uploads, [each.name for each in uploads], *order)

    def download(self, ref: str, output: PathLike | BinaryIO, *, range: str | None = None) -> None:
        """Write a file's content, checked against its SHA-256, or a `range` of its bytes: `0-99`, `100-` or `-100`."""
        found = self._run(downloads.download, ref, range)
        write_chunks(output, found.chunks if range else verified(found.chunks, found.sha256, ref))

    def read(self, ref: str, *, range: str | None = None) -> bytes:
        """A file's content, or a `range` of it."""
        self.download(ref, output := io.BytesIO(), range=range)
        return output.getvalue()

    def ls(
        self,
        text: str = "",
        *,
        directory: str | None = None,
        name: str | None = None,
        extension: str | None = None,
        since: date | None = None,
        until: date | None = None,
        min_size: int | None = None,
        max_size: int | None = None,
        metadata: Metadata | None = None,
        status: Status | None = None,
        shared: bool = False,
        limit: int | None = None,
    ) -> tuple[File, ...]:
        """The files that pass every filter, by path. `text` is searched for in paths, titles, tags and metadata."""
        named = text, directory, name, extension
        measured = moment(since), moment(until), min_size, max_size
        return gather(
            lambda at, size: self._run(listings.list_files, *named, *measured, metadata, status, shared, at, size),
            limit,
        )

    def replicate(
        self,
        folder: PathLike,
        *,
        directory: str | None = None,
        metadata: Metadata | Callable[[Path], Metadata] | None = None,
        mode: Mode = "overwrite",
        exclude: Sequence[str] = (),
        dry_run: bool = False,
    ) -> Replication:
        """Upload a folder's new and changed files. `metadata` can be a function of each file's path."""
        replicator = Replicator(self._run, str(folder), directory, metadata, mode, exclude, self._connection.home)
        return replicator.once(dry_run=dry_run)

    def watch(
        self,
        folder: PathLike,
        *,
        directory: str | None = None,
        metadata: Metadata | Callable[[Path], Metadata] | None = None,
        mode: Mode = "overwrite",
        exclude: Sequence[str] = (),
        every: float = 2,
    ) -> Iterator[Replication]:
        """Replicate a folder for as long as you iterate, with a look and a report `every` so many seconds."""
        return Replicator(self._run, str(folder), directory, metadata, mode, exclude, self._connection.home).watch(
            every
        )


class Directories(Calls, under="directories"):
    add = forward(directories.add_directory)
    remove = forward(directories.remove_directory)
    ls = listing(directories.list_directories)


class Quotas(Calls, under="quotas"):
    ls = forward(quotas.list_quotas)

    def set(self, limit: int | None, *, user: str | None = None) -> Quota:
        """Set a user's quota in bytes, or without a user the tenant's. None removes it."""
        return self._run(quotas.set_quota, limit, user)
