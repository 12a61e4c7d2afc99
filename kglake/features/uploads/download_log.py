"""Records downloads in their files' histories. A server does so in batches, so that none waits for the writer.

Downloads are commits, so usage and a file's history need no second record. A batch is one actor's, and in a home with
accounts also one file's.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from kglake.errors import KglakeError
from kglake.features.uploads.writer import ManagedFiles
from kglake.kernel.operation import Session
from kglake.kernel.service import Service
from kglake.kernel.tenant import Tenant
from kglake.store.terms import Term, text_of
from kglake.store.vocabulary import KGL
from kglake.store.waits import note_long_wait

DOWNLOAD = "download"
# A reader of usage waits this long for the writer to take a batch, and then answers without it.
_PATIENCE_SECONDS = 0.25


class _Download(NamedTuple):
    file: Term
    size: int
    time: datetime


def _commit(session: Session, downloads: list[_Download]) -> None:
    """It has no account or token: the right to read was checked, and a read-only token's download counts too."""
    with suppress(KglakeError), session.edit_whole() as edit:  # a full disk must not stop a reader
        files, paths = ManagedFiles(edit), set()
        for each in downloads:
            # An operation is hidden with its file, so that of a file which is gone without a record would show to all.
            if path := edit.draft.object(each.file, KGL.path):
                files.now = each.time
                files.log(each.file, DOWNLOAD, each.size)
                paths.add(text_of(path))
        edit.commit(f"Download {paths.pop() if len(paths) == 1 else 'files'}")


class _Batch(threading.Thread):
    """A tenant's downloads of a few seconds. It makes one commit for each actor, who is then that commit's author.

    With accounts it makes one for each file too, or a commit would tell those who see one file that there was another.
    """

    def __init__(self, service: Service, tenant: Tenant, batches: list[_Batch]) -> None:
        super().__init__(name="kglake-downloads", daemon=True)
        self._service, self.tenant, self._batches = service, tenant, batches
        self.downloads = defaultdict[tuple[str, Term | None], list[_Download]](list)
        self.is_due, self.is_open = threading.Event(), True

    def run(self) -> None:
        try:
            self.is_due.wait(self._service.settings.download_batch_seconds)
            # It goes on collecting while another write has the turn.
            with self.tenant.lease.hold() as repository, repository.write(), _guard:
                self.is_open = False
            for (actor, _), downloads in self.downloads.items():
                _commit(Session(actor, self._service, self.tenant), downloads)
        finally:
            with _guard:
                self._batches.remove(self)


_guard = threading.Lock()
_batches: dict[Service, list[_Batch]] = {}


def note_download(session: Session, file: Term, size: int) -> None:
    service, tenant, download = session.service, session.tenant, _Download(file, size, datetime.now(UTC))
    key = session.actor, file if service.roll() else None
    with _guard:
        if (batches := _batches.get(service)) is not None:
            if not (batch := next((each for each in batches if each.tenant is tenant and each.is_open), None)):
                batches.append(batch := _Batch(service, tenant, batches))
                batch.start()
            batch.downloads[key].append(download)
            return
    _commit(Session(session.actor, service, tenant), [download])


def record_downloads(session: Session, *, is_patient: bool) -> None:
    """Commit the tenant's batches now, for an answer that counts downloads. Call it outside `read` and `edit`.

    Unless it `is_patient`, it gives up if another write keeps the writer's turn.
    """
    with _guard:
        batches = [each for each in _batches.get(session.service, ()) if each.tenant is session.tenant]
    for batch in batches:
        batch.is_due.set()
        note_long_wait()
        with session.tenant.lease.hold() as repository:
            while batch.is_alive():
                batch.join(_PATIENCE_SECONDS)
                if not is_patient and batch.ident in repository.waiting:
                    return


@contextmanager
def batching_downloads(service: Service, actor: str) -> Iterator[None]:
    with _guard:
        _batches[service] = []
    try:
        yield
    finally:
        with _guard:
            batches = list(_batches.pop(service))
        for batch in batches:
            batch.is_due.set()
        for batch in batches:
            batch.join()
