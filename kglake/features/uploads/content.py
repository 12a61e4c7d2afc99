"""The content store. Content lies under random keys, so no name that a user gives is ever part of a path.

New content is stored before the commit that names it, and old content is deleted after the one that drops it. Both
are first noted in a journal, so that whatever a crash leaves behind is deleted by the next operation.
"""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from kglake.errors import InvalidInputError, KglakeError, StorageError
from kglake.kernel.operation import Session
from kglake.sources.files.filesystems import file_system, plain_failures
from kglake.sources.files.locations import CONTENT_FOLDER, is_remote, local_path, to_url
from kglake.sources.files.objects import ObjectFile, object_stamp
from kglake.store.durable import replace_file, sync, sync_folder
from kglake.store.room import disk_full, means_full, require_room_for_content
from kglake.store.scratch import Scratch, remove_folder, sweep
from kglake.store.terms import literal
from kglake.store.vocabulary import CONTENT_GRAPH, KGL

KEY = re.compile(r"[0-9a-f]{2}/[0-9a-f]{30}")


def key_of(location: str) -> str:
    return "/".join(location.split("/")[-2:])


def is_of_other_kind(url: str) -> bool:
    """Whether it is neither local nor in a store that can be scanned, so that only fsspec knows what it is."""
    return "://" in url and not is_remote(url) and not url.lower().startswith("file:")


def store_url(setting: str, url: str) -> str:
    """The one spelling of a setting that names a store. It means the same in any working directory."""
    if re.search(r"://[^/]*:[^/]*@", url):
        raise InvalidInputError(f"The setting {setting} holds a password. Give it in fsspec's own configuration.")
    if not url or is_of_other_kind(url):
        return url
    try:
        return to_url(url) if is_remote(url) else os.path.abspath(local_path(url))
    except InvalidInputError as error:
        raise InvalidInputError(f"The setting {setting} cannot be used: {error}.") from None


def _file_system(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    try:
        return cast(tuple[Any, str], url_to_fs(url)) if is_of_other_kind(url) else file_system(url)
    except (ImportError, ValueError, InvalidInputError) as error:
        raise StorageError(
            f"Cannot use the content store: {str(error).rstrip('.')}. Check content_url, warm_url and cold_url."
        ) from None


class ContentStore:
    """A location is a key in the tenant's own `content/`, or else a whole fsspec URL.

    Such a URL holds the id of the home that stored it. A restored copy has another, and so deletes none of those.
    """

    def __init__(self, session: Session) -> None:
        tenant, self._id_file = session.tenant, session.service.home.content / "id"
        self._service, self._tenant, self._folder = session.service, tenant, tenant.home.content
        self._url = store_url("content_url", session.settings.content_url)

    def new_location(self, url: str = "") -> str:
        """Under a tier's `url`, or else where new content goes."""
        key, url = f"{secrets.token_hex(1)}/{secrets.token_hex(15)}", url or self._url
        if url and not self._id_file.exists():
            self._id_file.parent.mkdir(exist_ok=True)
            with self._service.turn_of_all_tenants():
                if not self._id_file.exists():
                    replace_file(self._id_file, [secrets.token_hex(8).encode()])
        return f"{url.rstrip('/')}/{self._own_folder()}/{self._tenant.name}/{key}" if url else key

    def _own_folder(self) -> str | None:
        return CONTENT_FOLDER + self._id_file.read_text().strip() if self._id_file.exists() else None

    def owns(self, location: str) -> bool:
        return bool(KEY.fullmatch(location)) or location.split("/")[-4] == self._own_folder()

    def has_restored(self, location: str) -> bool:
        """Whether a backup brought this content of another store into the home. That copy is then the one read."""
        return not KEY.fullmatch(location) and (self._folder / key_of(location)).is_file()

    def _find(self, location: str) -> tuple[Any, str]:
        return _file_system(str(self._folder / location) if KEY.fullmatch(location) else location)

    def open(self, location: str) -> BinaryIO:
        location = key_of(location) if self.has_restored(location) else location
        system, path = self._find(location)
        if is_remote(location):
            return cast(BinaryIO, ObjectFile(location, object_stamp(location).size))
        return cast(BinaryIO, system.open(path, "rb"))

    def put(self, source: Path, location: str, storage_class: str | None = None) -> None:
        """When this returns the content is durable. `source` may be gone."""
        system, path = self._find(location)
        if is_remote(location):
            with plain_failures():  # no folder is made, since that would make a misspelled bucket too
                system.put_file(str(source), path, **({"StorageClass": storage_class} if storage_class else {}))
            return
        system.makedirs(path.rpartition("/")[0], exist_ok=True)
        if KEY.fullmatch(location):
            source.rename(path)
        else:
            system.put_file(str(source), path)
        if getattr(system, "local_file", False):
            with open(path, "rb") as file:
                sync(file.fileno())
            for folder in Path(path).parents[:3]:
                sync_folder(folder)

    @contextmanager
    def staging(self) -> Iterator[Staging]:
        """A folder to work in. At the end, noted content that the catalog does not name is deleted."""
        try:
            self.sweep()
            scratch = Scratch(self._folder / "staging")
            try:
                yield Staging(scratch.path)
            finally:
                self._clear(scratch.path)
                scratch.release()
        except OSError as error:
            if means_full(error):
                raise disk_full(self._url or self._folder) from error
            raise StorageError(f"Nothing was stored: the content store failed: {error.strerror or error}.") from error

    def sweep(self) -> None:
        sweep(self._folder / "staging", self._clear)

    def _clear(self, folder: Path) -> None:
        """If the store cannot be reached, the journal stays for the next sweep."""
        with suppress(OSError, KglakeError):
            noted = (folder / "journal").read_text().split("\n")[:-1] if (folder / "journal").exists() else []
            if noted:
                with self._tenant.lease.hold() as repository, repository.read() as store:
                    noted = [each for each in noted if not store.has(None, KGL.storedAs, literal(each), CONTENT_GRAPH)]
            for location in [*map(key_of, filter(self.has_restored, noted)), *filter(self.owns, noted)]:
                system, path = self._find(location)
                with suppress(FileNotFoundError), plain_failures():
                    system.rm_file(path)
            remove_folder(folder)


class Staging:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def new_path(self, name: str) -> Path:
        """It ends as the name does, since readers go by extensions."""
        ending = re.search(r"(\.[A-Za-z0-9]{1,12}){0,2}$", name[-30:])
        return self._folder / f"{secrets.token_hex(8)}{ending[0] if ending else ''}"

    def require_room(self, size: int) -> None:
        require_room_for_content(self._folder, size)

    def note(self, locations: list[str]) -> None:
        """Before content is stored, or dropped from the catalog."""
        if locations:
            with (self._folder / "journal").open("a") as journal:
                journal.writelines(f"{location}\n" for location in locations)
                journal.flush()
                sync(journal.fileno())
            for folder in (self._folder, self._folder.parent):
                sync_folder(folder)
