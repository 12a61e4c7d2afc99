"""`lake.files`, `lake.directories`, `lake.links` and `lake.quotas`."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import BinaryIO

from kglake.features.accounts import permissions
from kglake.features.accounts.permissions import Permissions
from kglake.features.catalog import links
from kglake.features.catalog.links import Link, Name
from kglake.features.uploads import changes, directories, downloads, external, listings, quotas, usage, versions
from kglake.features.uploads import uploads as uploading
from kglake.features.uploads.directories import Directory
from kglake.features.uploads.orders import Metadata, Mode, check_count
from kglake.features.uploads.quotas import Quota
from kglake.features.uploads.records import File, Status
from kglake.features.uploads.replication import Replication, Replicator
from kglake.features.uploads.uploads import Transfer
from kglake.features.uploads.usage import FileOperation, Statistics
from kglake.kernel.operation import Outcome, Runner, gather
from kglake.kernel.times import moment
from kglake.kernel.user_files import PathLike, Source, open_upload, verified, write_chunks
from kglake.model.properties import property_literal
from kglake.settings import MEGABYTE

# A refusal is worth a request of its own before this much is sent.
_CHECK_FIRST = 4 * MEGABYTE


@dataclass(frozen=True)
class Files:
    _run: Runner
    _home: Path | None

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

    def check(
        self,
        sizes: Mapping[str, int],
        *,
        directory: str | None = None,
        metadata: Metadata | None = None,
        file_metadata: Mapping[str, Metadata] | None = None,
        savepoint: str | None = None,
        mode: Mode = "create",
        bundle: str | None = None,
    ) -> tuple[str, ...]:
        """Raise what an upload of files with these names and sizes would, or else give their paths."""
        return self._run(uploading.check_upload, sizes, directory, metadata, file_metadata, savepoint, mode, bundle)

    def register(
        self,
        url: str,
        *,
        name: str | None = None,
        directory: str | None = None,
        metadata: Metadata | None = None,
        savepoint: str | None = None,
    ) -> File:
        """Catalog an out-of-band file by its URL, which can be registered only once."""
        return self._run(external.register, url, name, directory, metadata, savepoint)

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

    def show(self, ref: str) -> File:
        """A file's URI, status, checksum, metadata, shares and links."""
        return self._run(listings.show_file, ref)

    def history(self, ref: str, *, action: str | None = None, limit: int | None = None) -> tuple[FileOperation, ...]:
        """The operations on a file, newest first. Those on a directory include a `move out` for each file that left."""
        return gather(lambda cursor, size: self._run(usage.file_history, ref, cursor, size, action), limit)

    def statistics(self) -> Statistics:
        """Counts of the managed files that you can see, their bytes, and the operations on them."""
        return self._run(usage.statistics)

    def transfers(self) -> tuple[Transfer, ...]:
        """Your uploads that are under way, and the last 100 that ended, since the server or this lake started."""
        return self._run(uploading.list_transfers)

    def share(self, ref: str, *users: str) -> Permissions:
        """Let other accounts see and download a file of a personal space."""
        return self._run(permissions.share, ref, users)

    def unshare(self, ref: str, *users: str) -> Permissions:
        """Take a share back."""
        return self._run(permissions.unshare, ref, users)

    def move(self, ref: str, directory: str | None = None, *, name: str | None = None) -> File:
        """Move a file to a directory or a space (`@` is yours), rename it, or both. Its versions go with it."""
        return self._run(changes.move, ref, directory, name)

    def lock(self, ref: str) -> File:
        """Stop everyone from replacing, moving or deleting a file."""
        return self._run(changes.lock, ref)

    def unlock(self, ref: str) -> File:
        """Lift a lock."""
        return self._run(changes.unlock, ref)

    def archive(self, ref: str) -> File:
        """Set a file aside under a savepoint, and free its name."""
        return self._run(changes.archive, ref)

    def versions(self, ref: str, *, limit: int | None = None) -> tuple[File, ...]:
        """A file's other versions, newest first: the current one, savepoints, and what was archived or deleted."""
        return gather(lambda cursor, size: self._run(versions.list_versions, ref, cursor, size), limit)

    def restore(self, ref: str) -> File:
        """Make an archived version the current one. What it replaces is archived."""
        return self._run(versions.restore, ref)

    def delete(self, ref: str) -> File:
        """Delete a file's content for good. Its record stays, and its shares end."""
        return self._run(changes.delete, ref)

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
        return self._replicator(folder, directory, metadata, mode, exclude).once(dry_run=dry_run)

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
        return self._replicator(folder, directory, metadata, mode, exclude).watch(every)

    def _replicator(
        self,
        folder: PathLike,
        directory: str | None,
        metadata: Metadata | Callable[[Path], Metadata] | None,
        mode: Mode,
        exclude: Sequence[str],
    ) -> Replicator:
        globs, skip = [exclude] if isinstance(exclude, str) else exclude, [self._home] if self._home else []
        return Replicator(self._run, str(folder), directory, metadata, mode, globs, skip)


@dataclass(frozen=True)
class Directories:
    _run: Runner

    def add(self, path: str, *, metadata: Metadata | None = None) -> Directory:
        """Make a managed directory that you own, and any that are missing above it."""
        return self._run(directories.add_directory, path, metadata)

    def remove(self, path: str) -> Directory:
        """Remove an empty directory, with its rule and its permissions."""
        return self._run(directories.remove_directory, path)

    def ls(self, path: str = "") -> tuple[Directory, ...]:
        """The tree of the managed directories on which you have a right: all of it, or from a path down."""
        return gather(lambda cursor, size: self._run(directories.list_directories, path, cursor, size))


@dataclass(frozen=True)
class Links:
    _run: Runner

    def add(self, source: str, relation: str, target: str) -> Outcome:
        """Link one resource to another, by a relation of any name."""
        return self._run(links.add_link, source, relation, target)

    def remove(self, source: str, relation: str, target: str) -> Outcome:
        """Remove a link."""
        return self._run(links.remove_link, source, relation, target)

    def ls(self, ref: str) -> tuple[Link, ...]:
        """The links from and to a resource."""
        return self._run(links.list_links, ref)

    def relations(self) -> tuple[Name, ...]:
        """The names of the relations that are in use."""
        return self._run(links.list_relations)


@dataclass(frozen=True)
class Quotas:
    _run: Runner

    def set(self, limit: int | None, *, user: str | None = None) -> Quota:
        """Set a user's quota in bytes, or without a user the tenant's. None removes it."""
        return self._run(quotas.set_quota, limit, user)

    def ls(self) -> tuple[Quota, ...]:
        """The quotas that bind you, or as an admin all of them, with what is used of each."""
        return self._run(quotas.list_quotas)
