"""The folder of a scanned table, as compaction needs it: up to date in the catalog, and open to one new file."""

from __future__ import annotations

import os
import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from kglake.errors import ConflictError, InvalidInputError, RefusedError
from kglake.features.ingest.locations import is_allowed, require_scanned
from kglake.features.ingest.records import IngestReport
from kglake.features.ingest.scanner import Scanner
from kglake.features.zones.members import folder_of
from kglake.kernel.operation import Session
from kglake.model.sources import Source, source_named
from kglake.settings import MEGABYTE
from kglake.sources.files import locations
from kglake.sources.files.filesystems import file_system, plain_failures
from kglake.store.durable import replace_file, sync_folder
from kglake.store.store import Store
from kglake.store.terms import EMPTY, Term, text_of
from kglake.store.tickets import pass_point_of_no_return
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL

_DEEPEST = 4096


@dataclass(frozen=True)
class ScannedFolder:
    session: Session
    source: Source
    path: str
    url: str

    def scan(self, *, dry_run: bool) -> IngestReport:
        service = self.session.service
        scanner = Scanner.on_server(self.session, service.readable if service.is_serving else None)
        return scanner.ingest(self.source.location, self.source.name, dry_run=dry_run)

    def refuse_stale(self) -> None:
        """A snapshot would hide an increment of an earlier time that the catalog does not know yet."""
        found = self.scan(dry_run=True)
        moved = (path for move in found.moved for path in (move.old_path, move.new_path))
        for path in (*found.added, *found.changed, *found.removed, *moved):
            if path.startswith(f"{self.path}/"):
                raise ConflictError(
                    f"{path} is new, changed or gone since the last scan. Run `kglake ingest {self.source.location}`."
                )

    def create(self, name: str, content: Path) -> None:
        """The file appears whole or not at all, and never in the place of another."""
        url = locations.child_url(self.url, name)
        pass_point_of_no_return()
        try:
            if not locations.is_remote(url):
                _create_local(locations.local_path(url), content)
                return
            system, key = file_system(url)
            with plain_failures():
                is_taken = system.exists(key)
                if not is_taken:
                    system.put_file(str(content), key, mode="create")
            if is_taken:
                raise FileExistsError
        except FileExistsError:
            raise ConflictError(f"{url} is there already, and is left as it is. Scan it, or take it away.") from None
        except OSError as error:
            raise InvalidInputError(f"{url} cannot be written: {error.strerror or error}.") from None


def _create_local(path: Path, content: Path) -> None:
    staged = path.with_name(f".kglake-{secrets.token_hex(8)}")
    with content.open("rb") as stream:
        replace_file(staged, iter(lambda: stream.read(MEGABYTE), b""))
    try:
        os.link(staged, path)
    except FileExistsError:
        raise
    except OSError:  # a file system without links
        path.touch(exist_ok=False)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
    sync_folder(path.parent)


def scanned_folder(session: Session, view: Store, path: str) -> ScannedFolder | None:
    """None if the table is not from a scan. Raises unless the server may reach it."""
    source, folder = source_named(view, path.partition("/")[0], exactly=True), folder_of(view, path)
    if source is None or folder is None:
        return None
    source = replace(source, location=require_scanned(view, source.iri, f"the source {source.name}"))
    url = locations.child_url(source.location, _source_path(view, folder, source))
    if session.service.is_serving and not all(is_allowed(session.service, each) for each in (source.location, url)):
        raise RefusedError(
            f"The server may not read the source {source.name}. Start it with --allow-location for that source's "
            "location, or stop it and compact without it."
        )
    return ScannedFolder(session, source, path, url)


def _source_path(view: View, folder: Term, source: Source) -> str:
    """Where it lies under the source's location, whatever a person has renamed."""
    names: list[str] = []
    here: Term | None = folder
    while here and here != source.root and len(names) < _DEEPEST:
        displaced = view.object(here, KGL.sourcePath)
        names.insert(0, text_of(displaced or view.object(here, KGL.name) or EMPTY))
        here = None if displaced else view.object(here, DCT.isPartOf)
    if {"", ".", ".."} & {segment for name in names for segment in name.split("/")}:
        raise InvalidInputError(f"The catalog puts this table outside {source.location}. Run `kglake ingest` on that.")
    return "/".join(names)
