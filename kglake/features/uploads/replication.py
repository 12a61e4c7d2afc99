"""Copies a folder's new and changed files into the catalog, once or as they appear. Nothing is ever deleted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from kglake.errors import InvalidInputError, KglakeError, NotFoundError, SignInError, UnavailableError
from kglake.features.accounts.users import whoami
from kglake.features.ingest.scanner import require_allowed
from kglake.features.uploads.commits import Metadata, Mode
from kglake.features.uploads.directories import add_directory, list_directories
from kglake.features.uploads.listings import list_files
from kglake.features.uploads.records import File
from kglake.features.uploads.uploads import check_upload, upload
from kglake.kernel.operation import Runner, Session, Upload, gather, operation
from kglake.kernel.watch import rounds
from kglake.sources.files import locations
from kglake.sources.files.descriptions import Stamp
from kglake.sources.files.filesystems import StoreDownError
from kglake.sources.files.objects import sha256_of

if TYPE_CHECKING:
    from kglake.sources.files.folders import Entry


@dataclass(frozen=True)
class Replication:
    """Paths under the folder. A file that is in `errors` does not stop the others."""

    added: tuple[str, ...]
    changed: tuple[str, ...]
    unchanged: int
    errors: tuple[str, ...]


@dataclass
class Replicator:
    """Without a `directory`, files go to the caller's space, under the folder's name.

    `metadata` can be a function of a file's path. The replicator never enters `home`, nor leaves `within`.
    """

    run: Runner
    location: str
    directory: str | None
    metadata: Metadata | Callable[[Path], Metadata] | None
    mode: Mode
    exclude: Sequence[str]
    home: Path | None
    within: Sequence[Path] | None = None
    _handled: dict[str, Stamp] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.mode not in ("overwrite", "archive"):
            raise InvalidInputError("A changed file is replicated in the mode overwrite or archive.")
        self._url, self._top = locations.to_url(self.location), (self.directory or "@").strip("/")

    def _list(self) -> tuple[list[Entry], list[str]]:
        from kglake.sources.files.folders import list_files as list_folder

        exclude = [self.exclude] if isinstance(self.exclude, str) else self.exclude
        listing = list_folder(self._url, exclude, [self.home] if self.home else [], self.within)
        return listing.entries, [*listing.warnings, *(f"{each.path}: {each.error}" for each in listing.unreadable)]

    def once(self, *, dry_run: bool = False) -> Replication:
        entries, problems = self._list()
        return self._copy(entries, problems, dry_run)

    def watch(self, every: float) -> Iterator[Replication]:
        """A file is copied once two looks in a row find it the same, so one that is being written is left to finish."""
        if not every > 0:
            raise InvalidInputError("The time between two looks must be more than 0 seconds.")
        before: dict[str, Stamp] = {}

        def look() -> Replication:
            nonlocal before
            entries = self._list()[0]
            due = [each for each in entries if before.get(each.path) == each.stamp != self._handled.get(each.path)]
            before = {each.path: each.stamp for each in entries}
            return self._copy(due, [], dry_run=False) if due else Replication((), (), 0, ())

        for done in rounds(look, every, fatal=KglakeError):
            yield Replication((), (), 0, (str(done),)) if isinstance(done, KglakeError) else done

    def _target(self, entry: Entry) -> tuple[str, str]:
        """Its directory or space, and its name there."""
        if self._top.startswith("@"):
            return self._top, "/".join(filter(None, [locations.last_segment(self._url), entry.path]))
        folder, _, name = (entry.path or entry.name).rpartition("/")
        return f"{self._top}/{folder}".rstrip("/"), name

    def _stored(self) -> tuple[set[str], dict[tuple[str, str], File]]:
        """The directories that are there, and each file by its target."""
        is_space, top = self._top.startswith("@"), self._top
        found = () if is_space else gather(lambda cursor, size: self.run(list_directories, top, cursor, size))
        directories = {top} if is_space else {each.path for each in found}
        stored = {}
        for file in (
            gather(lambda at, size: self.run(list_files, directory=top, cursor=at, limit=size))
            if top in directories
            else ()
        ):
            name = file.path.removeprefix(f"{file.directory}/")
            stored[top if is_space else file.directory or "", name] = file
        return directories, stored

    def _copy(self, entries: list[Entry], errors: list[str], dry_run: bool) -> Replication:
        from kglake.sources.files.needs import open_whole

        (directories, stored), added, changed, unchanged = self._stored(), list[str](), list[str](), 0
        actor = self.run(whoami).name
        for entry in entries:
            old = stored.get(target := self._target(entry))
            try:
                with open_whole(entry) as file:
                    if old and old.sha256 == sha256_of(file):
                        unchanged += 1
                    else:
                        file.seek(0)
                        # The folder never held what someone else wrote, so that is kept.
                        mode = "archive" if old and old.uploaded_by != actor else self.mode
                        self._send(entry, Upload(target[1], file), target[0], directories, mode, dry_run)
                        (changed if old else added).append(entry.path or entry.name)
            except (UnavailableError, SignInError):
                raise
            except StoreDownError as error:
                raise UnavailableError(f"Cannot read {entry.source}: {error.strerror}.") from None
            except (KglakeError, OSError) as error:
                errors.append(f"{entry.path or entry.name}: {error}")
            self._handled[entry.path] = entry.stamp
        return Replication(tuple(added), tuple(changed), unchanged, tuple(errors))

    def _send(
        self, entry: Entry, file: Upload, directory: str, directories: set[str], mode: Mode, dry_run: bool
    ) -> None:
        path = Path("/".join(locations.remote_parts(entry.source)[1:]) if entry.is_remote else entry.source)
        metadata = self.metadata(path) if callable(self.metadata) else self.metadata
        if directory not in directories:
            if self.run(whoami).role == "user":
                raise NotFoundError(f"There is no directory {directory}, and only an admin can make one.")
            if not dry_run:
                directories.add(self.run(add_directory, directory).path)
        if not dry_run:
            self.run(upload, [file], [file.name], directory, metadata, mode=mode)
        elif directory in directories:
            self.run(check_upload, {file.name: entry.stamp.size}, directory, metadata, mode=mode)


@operation("POST", "/files/replicate", role="admin")
def replicate_on_server(
    session: Session,
    location: str,
    directory: str | None = None,
    metadata: Metadata | None = None,
    mode: Mode = "overwrite",
    exclude: Sequence[str] = (),
    dry_run: bool = False,
) -> Replication:
    """Have the server copy a folder or a URL. It must lie within one given to `kglake serve --allow-location`."""
    require_allowed(session, location)
    places = session.service.home.path, session.service.readable
    return Replicator(session.run, location, directory, metadata, mode, exclude, *places).once(dry_run=dry_run)
