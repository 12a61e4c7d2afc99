"""What pushes and pulls remember of one server, in an SQLite file on the caller's side.

A push compares with this copy of what it sent. The feed says only where to look and not what differs there, and a push
that committed its own progress would wake itself.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from kglake.errors import ConflictError
from kglake.features.sync.config import RemoteConfig
from kglake.features.sync.items import Item
from kglake.features.sync.notes import Notes, opened

ITEM = TypeAdapter(Item)
_VERSION = 1
_TABLES = """
CREATE TABLE IF NOT EXISTS ids (key TEXT PRIMARY KEY, id TEXT) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS ids_by_id ON ids (id);
CREATE TABLE IF NOT EXISTS tags (iri TEXT, tag TEXT, PRIMARY KEY (iri, tag)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS items (iri TEXT PRIMARY KEY, unit TEXT, item BLOB, is_sent INTEGER, is_linked INTEGER);
CREATE INDEX IF NOT EXISTS items_by_unit ON items (unit);
CREATE INDEX IF NOT EXISTS items_in_doubt ON items (unit) WHERE NOT (is_sent AND is_linked);
"""


@dataclass(frozen=True)
class Memory:
    """An item, without its fields, as it was last tried. The flags say if the server confirmed it and its edges."""

    item: Item
    is_sent: bool
    is_linked: bool


class State(Notes):
    @classmethod
    @contextmanager
    def open(cls, path: Path, server: str, *, dry_run: bool = False) -> Iterator[State]:
        with opened(path, _TABLES, _VERSION, user="push or pull", dry_run=dry_run) as database:
            state = cls(database)
            if (was := state.note("server")) != server:
                if state.units():
                    raise ConflictError(
                        f"{path} remembers pushes to {was}, and the config now says {server}. Put the url and name "
                        "back, or give the config another `state` folder to start afresh."
                    )
                state.keep_note("server", server)
            yield state

    @classmethod
    def of(cls, folder: Path, system: str, section: RemoteConfig, *, dry_run: bool) -> AbstractContextManager[State]:
        return cls.open(folder / f"{system}.db", f"{section.url} as {section.name}", dry_run=dry_run)

    def id_of(self, key: str) -> str | None:
        row = self._db.execute("SELECT id FROM ids WHERE key = ?", (key,)).fetchone()
        return str(row[0]) if row else None

    def key_of(self, id: str) -> str | None:
        row = self._db.execute("SELECT key FROM ids WHERE id = ?", (id,)).fetchone()
        return str(row[0]) if row else None

    def keep_ids(self, ids: Mapping[str, str | None]) -> None:
        """Remember remote ids, or with None forget them. An item's key must be its IRI, for pulls to know it again."""
        with self._db:
            self._db.executemany("DELETE FROM ids WHERE key = ?", [(key,) for key in ids])
            self._db.executemany("INSERT INTO ids VALUES (?, ?)", [pair for pair in ids.items() if pair[1]])

    def our_tags(self, iri: str) -> set[str]:
        return {row[0] for row in self._db.execute("SELECT tag FROM tags WHERE iri = ?", (iri,))}

    def plan_tags(self, items: Iterable[tuple[Item, Collection[str]]]) -> dict[str, set[str]]:
        """Given items with the tags that they have there now, the tags that each should have, by IRI.

        A tag comes off only if a push put it on. Call it before any write that adds tags, the one that makes an object
        included, so that they are known as ours even after a crash.
        """
        planned = {}
        with self._db:
            for item, present in items:
                planned[item.iri] = set(present).difference(self.our_tags(item.iri)).union(item.tags)
                added = [(item.iri, tag) for tag in item.tags if tag not in present]
                self._db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", added)
        return planned

    def _memories(self, column: str, value: str) -> dict[str, Memory]:
        rows = self._db.execute(
            f"SELECT iri, item, is_sent, is_linked FROM items WHERE {column} = ? ORDER BY rowid", (value,)
        )
        return {
            iri: Memory(ITEM.validate_json(item), bool(is_sent), bool(is_linked))
            for iri, item, is_sent, is_linked in rows
        }

    def memory(self, iri: str) -> Memory | None:
        return self._memories("iri", iri).get(iri)

    def unit(self, iri: str) -> dict[str, Memory]:
        return self._memories("unit", iri)

    def units(self, *, in_doubt: bool = False) -> set[str]:
        condition = " WHERE NOT (is_sent AND is_linked)" * in_doubt
        return {row[0] for row in self._db.execute(f"SELECT DISTINCT unit FROM items{condition}")}

    def items(self) -> Iterator[Item]:
        return (ITEM.validate_json(row[0]) for row in self._db.execute("SELECT item FROM items"))

    def doubt_all(self) -> None:
        """Notes whose keys start with `cache:` go too."""
        with self._db:
            self._db.execute("DELETE FROM notes WHERE key LIKE 'cache:%'")
            self._db.execute("UPDATE items SET is_sent = 0, is_linked = 0")

    def keep(self, memories: Iterable[tuple[str, Memory]]) -> None:
        """Each comes with its unit's IRI. Once an item is confirmed, the tags that it has lost are no longer ours."""
        with self._db:
            for unit, memory in memories:
                item = memory.item
                row = (item.iri, unit, ITEM.dump_json(item, exclude_defaults=True), memory.is_sent, memory.is_linked)
                self._db.execute("REPLACE INTO items VALUES (?, ?, ?, ?, ?)", row)
                lost = self.our_tags(item.iri).difference(item.tags) if memory.is_sent else set()
                self._db.executemany("DELETE FROM tags WHERE iri = ? AND tag = ?", [(item.iri, tag) for tag in lost])

    def forget(self, iris: Collection[str]) -> None:
        with self._db:
            for table, column in (("items", "iri"), ("tags", "iri"), ("ids", "key")):
                self._db.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(iri,) for iri in iris])
