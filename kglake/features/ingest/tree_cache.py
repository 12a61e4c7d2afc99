"""Keeps what was read of a large source's tree, so that the next scan reads only what commits have added since.

It is a copy that follows the log. One that is missing, damaged or too far behind is made anew.
"""

from __future__ import annotations

import hashlib
import marshal
import zlib
from contextlib import nullcontext, suppress
from pathlib import Path

from kglake.kernel.operation import Session
from kglake.model.sources import Source
from kglake.model.tree import Node, TreeMemo, stored_tree
from kglake.sources.files.caches import TREES
from kglake.store.collector import collector_paused
from kglake.store.delta import Delta
from kglake.store.follower import follow
from kglake.store.snapshot import Snapshot
from kglake.store.states import States
from kglake.store.view import View
from kglake.store.vocabulary import DCT

# A smaller tree is read from the store as quickly.
FEWEST_NODES = 500
# The file is written anew once the log since has this share of its size.
_STALE_SHARE = 0.02
_started: dict[tuple[Path, str], tuple[TreeMemo, list[Node]]] = {}


def _file(session: Session, source: Source) -> Path:
    return session.tenant.home.cache / TREES / hashlib.sha256(source.iri.encode()).hexdigest()[:32]


def is_large(session: Session, source: Source | None) -> bool:
    return source is not None and _file(session, source).exists()


def cached_tree(session: Session, states: States, store: View, source: Source, *, is_start: bool = False) -> list[Node]:
    """As `stored_tree`. An account's view has no such cache, since what it hides can change without a commit to it.

    The tree of a scan's `is_start` stays in memory, for the next call to take if no commit has come between.
    """
    if session.account:
        return stored_tree(store, source)
    file = _file(session, source)
    key = file, follow(states, store, None).cursor
    started = _started.pop(key, None)
    memo, nodes = started or _read(file, states, store, source)
    _started.clear()
    if is_start and len(nodes) >= FEWEST_NODES:
        _started[key] = memo, nodes
    if isinstance(store, Snapshot):
        for term in memo.facts:
            store.note_read(term, None, None, None)
        for term in memo.below:
            store.note_read(None, DCT.isPartOf, term, None)
    return nodes


@collector_paused()
def _read(file: Path, states: States, store: View, source: Source) -> tuple[TreeMemo, list[Node]]:
    cursor, memo, size = _load(file)
    news = follow(states, store, cursor)
    if not news.is_within(size):
        memo = TreeMemo()
    for record in news.records() if memo.facts else ():
        memo.follow(Delta.of(*record.patch().quads()))
    nodes = stored_tree(store, source, memo)
    if len(nodes) >= FEWEST_NODES and not news.is_within(int(size * _STALE_SHARE)):
        with store.unpurged() if isinstance(store, Snapshot) else nullcontext():
            _save(file, news.cursor, memo)
    return memo, nodes


def _load(file: Path) -> tuple[str | None, TreeMemo, int]:
    with suppress(OSError, ValueError, EOFError, TypeError):
        data = memoryview(file.read_bytes())
        if zlib.crc32(data[4:]) == int.from_bytes(data[:4]):
            cursor, facts, below = marshal.loads(data[4:])
            return cursor, TreeMemo(facts, below), len(data)
    return None, TreeMemo(), 0


def _save(file: Path, cursor: str, memo: TreeMemo) -> None:
    data = marshal.dumps((cursor, memo.facts, memo.below))
    with suppress(OSError):  # a torn file fails its checksum
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        file.write_bytes(zlib.crc32(data).to_bytes(4) + data)
