"""Notes each file as it is read, so that an interrupted scan goes on where it stopped.

A journal is a cache: a line that is missing, torn or stale only means that its file is read again. It holds sampled
values, so its lines are sealed, and it goes as soon as its scan is recorded, and on a purge.
"""

from __future__ import annotations

import hashlib
import os
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kglake import __version__
from kglake.sources.files.batches import Job
from kglake.sources.files.caches import Seal
from kglake.sources.files.descriptions import FileDescription

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_SUFFIX = ".journal"
_MAX_IDLE_SECONDS = 7 * 86_400
_KEY = 32  # A line is a key and sealed JSON.


@cache
def _codec() -> TypeAdapter[FileDescription]:
    from pydantic import TypeAdapter

    return TypeAdapter(FileDescription)


def _key(job: Job) -> bytes:
    return hashlib.sha256(ascii((__version__, job)).encode()).hexdigest()[:_KEY].encode()


class Journal:
    """That of one location. A scan that must `reread` trusts only what another such scan has noted.

    The notes are kept in memory too, since a scan that overtakes this one discards the file.
    """

    def __init__(self, folder: Path, url: str, *, reread: bool = False, read_only: bool = False) -> None:
        name = hashlib.sha256(url.encode()).hexdigest()[:32]
        self._both = folder / f"{name}{_SUFFIX}", folder / f"{name}-reread{_SUFFIX}"
        self._path, self._is_writable = self._both[reread], not read_only
        self._descriptor: int | None = None
        self._seal = Seal(folder.parent)
        self._read: dict[Job, FileDescription] = {}

    @cached_property
    def _lines(self) -> dict[bytes, bytes]:
        with suppress(OSError), self._path.open("rb") as file:
            return {line[:_KEY]: line[_KEY:-1] for line in file}
        return {}

    def recall(self, job: Job) -> FileDescription | None:
        if self._lines and (line := self._lines.pop(key := _key(job), None)):
            with suppress(ValueError):
                if content := self._seal.open(b64decode(line), key):
                    self._read.setdefault(job, _codec().validate_json(content))
        return self._read.get(job)

    def note(self, job: Job, file: FileDescription) -> None:
        """One unbuffered write, which outlives a killed process. After a power cut the seals sort it out."""
        self._read[job] = file
        if not self._is_writable:
            return
        try:
            content = _codec().dump_json(file, exclude_defaults=True)
            if self._descriptor is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
                self._descriptor = os.open(self._path, flags, 0o600)
                os.write(self._descriptor, b"\n")  # ends a torn line
            os.write(self._descriptor, (key := _key(job)) + b64encode(self._seal.close(content, key)) + b"\n")
        except ValueError:
            pass  # text that is not Unicode
        except OSError:
            self._is_writable = False

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def discard(self) -> None:
        """Also removes the journals of scans that nobody took up again."""
        for path in self._path.parent.glob(f"*{_SUFFIX}"):
            with suppress(OSError):
                if path in self._both or path.stat().st_mtime < time.time() - _MAX_IDLE_SECONDS:
                    path.unlink()
