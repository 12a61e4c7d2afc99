"""The cache of fields' sketches, which no query, search or backup reaches.

It holds those of a whole tenant. The graph says which fields have one, so a reader asks only for those that it sees,
and knows when one is lost. A sketch is not in the graph, because values could be guessed from their digests. It keeps
16 texts and not their vector: embedding takes several times as long as the scan, the model may be absent, and a server
cannot read a client's files again.
"""

from __future__ import annotations

import json
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice

from kglake.sources.files.caches import KEY_FILE, Seal
from kglake.sources.files.profiles.sketch import Sketch, sketch_each
from kglake.store.home import Home
from kglake.store.scratch import remove_folder
from kglake.store.terms import Term

_AT_A_TIME = 900  # fields in one statement or one call of the hash
_MOST_REMEMBERED = 100_000
_HEADER_BYTES = 100  # of an SQLite file, in which it counts its changes


class SketchCache:
    """Only the process that holds the home uses it. A fault of the disk loses sketches, and raises nothing."""

    def __init__(self, home: Home) -> None:
        self._folder = home.cache / "sketches"
        self._file = self._folder / "sketches.sqlite"
        self._remembered: tuple[bytes, dict[Term, Sketch]] = b"", {}
        self._keying, self._ahead = threading.Lock(), threading.local()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._file, timeout=60)) as connection, connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("CREATE TABLE IF NOT EXISTS sketch (field TEXT PRIMARY KEY, sealed BLOB)")
            yield connection

    def get(self, fields: Collection[Term]) -> dict[Term, Sketch]:
        """Those that are there and whole. What was read is remembered until the files change."""
        try:
            with self._file.open("rb") as file:
                stamp = file.read(_HEADER_BYTES) + (self._folder / KEY_FILE).read_bytes()
        except OSError:
            self._remembered = b"", {}
            return {}
        was, known = self._remembered
        known = known if was == stamp else {}
        known = known | self._read([each for each in fields if each not in known])
        self._remembered = stamp, known if len(known) <= _MOST_REMEMBERED else {}
        return {each: known[each] for each in fields if each in known}

    def _read(self, fields: Collection[Term]) -> dict[Term, Sketch]:
        found, seal = {}, Seal(self._folder)
        with suppress(OSError, sqlite3.Error):
            for some in _batches(fields):
                with self._transaction() as connection:
                    query = f"SELECT field, sealed FROM sketch WHERE field IN ({','.join('?' * len(some))})"
                    rows = connection.execute(query, some).fetchall()
                for field, sealed in rows:
                    if isinstance(sealed, bytes) and (content := seal.open(sealed, str(field).encode())):
                        head, _, hashes = content.partition(b"\n")
                        found[field] = Sketch(hashes, *json.loads(head))
        return found

    def put(self, samples: Mapping[Term, Sequence[str]]) -> dict[Term, Sketch]:
        """Gives the sketches, whether or not they could be kept."""
        made = _sketches(samples)
        if made:
            self._store(lambda: self._sealed(made))
        return made

    def _seal(self) -> tuple[Seal, bytes]:
        """With a sign of its key. Two threads must not each make one."""
        with self._keying:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            return (seal := Seal(self._folder)), seal.close(b"", b"")

    def _sealed(self, sketches: Mapping[Term, Sketch]) -> Iterator[tuple[Term, bytes]]:
        seal, _ = self._seal()
        return ((field, seal.close(_encoded(each), field.encode())) for field, each in sketches.items())

    @contextmanager
    def made_ahead(self, samples: Mapping[Term, tuple[str, ...]]) -> Iterator[None]:
        """Seal their sketches now, so that a commit of this thread in the block has only to store those it keeps."""
        with suppress(OSError):
            sign, sealed = self._seal()[1], dict[tuple[Term, int], bytes]()
            for some in _batches(samples):
                rows = self._sealed(_sketches({field: samples[field] for field in some}))
                sealed.update(((field, hash(samples[field])), row) for field, row in rows)
            self._ahead.work = sign, sealed
        try:
            yield
        finally:
            self._ahead.work = None

    def _rows(self, samples: Mapping[Term, tuple[str, ...]]) -> Iterator[tuple[Term, bytes]]:
        sign, sealed = getattr(self._ahead, "work", None) or (b"", {})
        ready: dict[tuple[Term, int], bytes] = sealed if sign == self._seal()[1] else {}
        rest = {}
        for field, values in samples.items():
            if row := ready.get((field, hash(values))):
                yield field, row
            else:
                rest[field] = values
        yield from self._sealed(_sketches(rest))

    def _store(self, rows: Callable[[], Iterator[tuple[Term, bytes]]]) -> None:
        for is_last in (False, True):
            try:
                with self._transaction() as connection:
                    connection.executemany("INSERT OR REPLACE INTO sketch VALUES (?, ?)", rows())
                break
            except (OSError, sqlite3.OperationalError):  # the disk is full, or takes no writes
                break
            except sqlite3.Error:
                if not is_last:
                    self.empty()

    def drop(self, fields: Collection[Term]) -> None:
        """If they cannot be taken out, the whole cache goes."""
        try:
            if fields and self._file.exists():
                with self._transaction() as connection:
                    connection.executemany("DELETE FROM sketch WHERE field = ?", ((each,) for each in fields))
        except (OSError, sqlite3.Error):
            self.empty()

    def empty(self) -> None:
        remove_folder(self._folder)

    @contextmanager
    def replacing(self, gone: Collection[Term], samples: Mapping[Term, tuple[str, ...]]) -> Iterator[None]:
        """Around a commit. The old sketches go first, so a crash leaves some lost and none out of date."""
        self.drop({*gone, *samples})
        yield
        if samples:
            self._store(lambda: self._rows(samples))

    @contextmanager
    def spared(self) -> Iterator[None]:
        """Around what empties the home's cache, while no commit is made."""
        files = {}
        with suppress(OSError):
            files = {path: path.read_bytes() for path in self._folder.iterdir()}
        yield
        with suppress(OSError):
            for path, content in files.items():
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                path.touch(0o600)
                path.write_bytes(content)


def _sketches(samples: Mapping[Term, Sequence[str]]) -> dict[Term, Sketch]:
    made: dict[Term, Sketch] = {}
    for some in _batches(samples):
        made.update(zip(some, sketch_each([samples[field] for field in some]), strict=True))
    return made


def _encoded(sketch: Sketch) -> bytes:
    return json.dumps([sketch.texts, sketch.is_digits]).encode() + b"\n" + sketch.hashes


def _batches(fields: Collection[Term]) -> Iterator[list[Term]]:
    rest = iter(fields)
    while some := list(islice(rest, _AT_A_TIME)):
        yield some
