"""The publisher's copy of a replica, in SQLite: each triple, and whether the replica is known to agree.

The publisher follows a view's patches, which cover inferences and changes of permission. After a purge or a restore,
only this copy knows what to remove.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kglake.features.sync.notes import Notes, opened
from kglake.store.terms import Quad, Term, Triple

_VERSION = 1
SENT, TO_ADD, TO_REMOVE, LEFT_OUT = range(4)
_TABLES = f"""
CREATE TABLE quads (s TEXT, p TEXT, o TEXT, g TEXT, status INTEGER, PRIMARY KEY (g, s, p, o)) WITHOUT ROWID;
CREATE INDEX pending ON quads (status) WHERE status != {SENT};
"""
_ONE = "s = ? AND p = ? AND o = ? AND g = ?"
_IS_LITERAL = """o >= '"' AND o < '#'"""
_PENDING = f"FROM quads INDEXED BY pending WHERE status != {SENT}"
# What is to be removed may be gone already, so it is sent again.
_WANT = f"ON CONFLICT DO UPDATE SET status = {TO_ADD} WHERE status = {TO_REMOVE}"


class Copy(Notes):
    """A change is written here before it is sent, and marked once it is confirmed. Sending one twice does no harm."""

    @classmethod
    @contextmanager
    def open(cls, path: Path, *, dry_run: bool) -> Iterator[Copy]:
        with opened(path, _TABLES, _VERSION, user="publish", dry_run=dry_run) as database:
            database.execute("PRAGMA secure_delete = ON")  # for what was purged or hidden
            database.execute("PRAGMA cache_size = -65536")
            yield cls(database)

    def change(self, removed: Iterable[Quad], added: Iterable[Quad]) -> None:
        with self._db:
            self._db.executemany(f"UPDATE quads SET status = {TO_REMOVE} WHERE {_ONE}", removed)
            self._db.executemany(f"INSERT INTO quads VALUES (?, ?, ?, ?, {TO_ADD}) {_WANT}", added)

    def become(self, quads: Iterable[Quad]) -> None:
        self._db.execute(
            "CREATE TEMP TABLE wanted (s TEXT, p TEXT, o TEXT, g TEXT, PRIMARY KEY (g, s, p, o)) WITHOUT ROWID"
        )
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO wanted VALUES (?, ?, ?, ?)", quads)
            self._db.execute(
                f"UPDATE quads SET status = {TO_REMOVE} WHERE NOT EXISTS "
                "(SELECT 1 FROM wanted w WHERE (w.g, w.s, w.p, w.o) = (quads.g, quads.s, quads.p, quads.o))"
            )
            self._db.execute(f"INSERT INTO quads SELECT *, {TO_ADD} FROM wanted WHERE true {_WANT}")
        self._db.execute("DROP TABLE wanted")

    def count(self, status: int) -> int:
        return int(self._db.execute(f"SELECT COUNT(*) {_PENDING} AND status = ?", (status,)).fetchone()[0])

    def graphs(self, status: int) -> list[Term]:
        return [row[0] for row in self._db.execute(f"SELECT DISTINCT g {_PENDING} AND status = ?", (status,))]

    def has(self, graph: Term) -> bool:
        return bool(self._db.execute("SELECT 1 FROM quads WHERE g = ? LIMIT 1", (graph,)).fetchone())

    def some(self, graph: Term, status: int, limit: int) -> list[Triple]:
        query = f"SELECT s, p, o {_PENDING} AND status = ? AND g = ? LIMIT ?"
        return self._db.execute(query, (status, graph, limit)).fetchall()

    def mark(self, graph: Term, statuses: Mapping[Triple, int]) -> None:
        with self._db:
            rows = ((status, *triple, graph) for triple, status in statuses.items())
            self._db.executemany(f"UPDATE quads SET status = ? WHERE {_ONE}", rows)

    def doubt_siblings(self, graph: Term, triples: Iterable[Triple]) -> None:
        """A literal is removed with all others of its subject and predicate, which then have to be sent again."""
        with self._db:
            self._db.executemany(
                f"UPDATE quads SET status = {TO_ADD} WHERE g = ? AND s = ? AND p = ? AND {_IS_LITERAL} "
                f"AND status = {SENT}",
                {(graph, s, p) for s, p, o in triples if o[0] == '"'},
            )

    def forget(self, graph: Term, triples: Iterable[Triple]) -> None:
        with self._db:
            self._db.executemany(f"DELETE FROM quads WHERE {_ONE}", ((*triple, graph) for triple in triples))

    def start_over(self, graph: Term) -> None:
        """For a graph that is empty in the replica."""
        with self._db:
            self._db.execute(f"DELETE FROM quads WHERE g = ? AND status = {TO_REMOVE}", (graph,))
            self._db.execute(f"UPDATE quads SET status = {TO_ADD} WHERE g = ?", (graph,))

    def retry_left_out(self) -> None:
        with self._db:
            self._db.execute(f"UPDATE quads SET status = {TO_ADD} WHERE status != {SENT} AND status = {LEFT_OUT}")

    def sizes(self, graph: Term) -> tuple[int, int, int]:
        """Of what was sent: triples, those with no literal, and pairs of subject and predicate with one."""
        sent = f"FROM quads WHERE g = ? AND status = {SENT}"
        total, literals = self._db.execute(f"SELECT COUNT(*), TOTAL({_IS_LITERAL}) {sent}", (graph,)).fetchone()
        pairs = self._db.execute(f"SELECT COUNT(*) FROM (SELECT DISTINCT s, p {sent} AND {_IS_LITERAL})", (graph,))
        return total, total - int(literals), pairs.fetchone()[0]
