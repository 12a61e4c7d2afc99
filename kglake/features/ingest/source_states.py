"""Tells a scan what the catalog already knows of its source."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from kglake.access.sampled import holders_of_lost_sketches
from kglake.errors import ConflictError
from kglake.features.ingest.order import ScanOrder
from kglake.features.ingest.parts import known_series
from kglake.features.ingest.tree_cache import cached_tree, is_large
from kglake.kernel.operation import Session, operation
from kglake.model.sources import SCAN, Source, check_name, source_named, sources
from kglake.model.tree import Node
from kglake.sources import schemes
from kglake.sources.files import locations
from kglake.sources.files.descriptions import KnownFile, KnownSeries
from kglake.sources.files.formats import extension, was_passed_over
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.problems import is_outdated
from kglake.store.collector import collector_paused
from kglake.store.follower import follow
from kglake.store.states import States
from kglake.store.terms import NO_TERM, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL


class ForgottenSourceError(ConflictError):
    code = "forgotten"


@dataclass(frozen=True)
class SourceState:
    """What a scan needs to know. `location` is None for a source that is new.

    `logs` has the digest of each Delta or Iceberg table, by its path, and `tags` a digest of what the tags file said.
    `start` marks this moment, and goes back with the scan. `tabular` are the extensions of the files with tables.
    """

    name: str
    location: str | None
    exclude: tuple[str, ...]
    options: tuple[ReadOptions, ...]
    files: Mapping[str, KnownFile]
    logs: Mapping[str, str]
    tags: str = ""
    start: str = ""
    tabular: tuple[str, ...] = ()
    series: KnownSeries = field(default_factory=KnownSeries)
    tables: tuple[str, ...] = ()  # those of a database

    def extension_of(self, path: str) -> str:
        """The path is empty if the source is one file."""
        return extension((path or self.location or "").rpartition("/")[2])


@operation("GET", "/ingest/sources", role="admin")
def list_sources(session: Session) -> tuple[Source, ...]:
    """List the sources, with their locations and the options that they remember."""
    with session.read() as store:
        return tuple(sources(store))


@operation("GET", "/ingest/state", role="admin")
def source_state(session: Session, location: str, name: str | None = None) -> SourceState:
    """First step of a scan that a client runs itself: what is known of the source with this name, or at this URL."""
    with session.read() as store:
        if name is None:
            source = next((each for each in sources(store) if schemes.is_same_place(each.location, location)), None)
            name = source.name if source else locations.last_segment(schemes.place_of(location))
        elif Term(f"<{name}>") in SCAN:
            name = next((each.name for each in sources(store) if each.iri == f"<{name}>"), None)
            if name is None:
                raise ForgottenSourceError("The source was forgotten. To catalog it again, run `kglake ingest`.")
        source = source_named(store, check_name(name, "A source's name (--name)"), exactly=True)
    with session.long_read(is_long=is_large(session, source)) as (states, store), collector_paused():
        source = source_named(store, name, exactly=True)
        nodes = cached_tree(session, states, store, source, is_start=True) if source else []
        state = known_state(store, name, source, nodes)
        start = f"{ScanOrder(session.tenant.home.cache).begin()}-{digest_of_state(state)}."
        start += "" if session.account else moment_of(states, store)  # which would tell an account of hidden commits
        # A table whose sketches the cache has lost is read again.
        holders = holders_of_lost_sketches(store, session.tenant.sketches) if nodes else set()
    lost = {node.source_path for node in nodes if node.iri in holders}
    files = {path: file for path, file in state.files.items() if lost.isdisjoint((path, file.table))}
    logs = {path: "" if path in lost else digest for path, digest in state.logs.items()}
    return replace(state, start=start, files=files, logs=logs)


def _digest_of(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


def digest_of_state(state: SourceState) -> str:
    """Its files are spelled here, since their own `repr` takes far longer."""
    files = (
        (path, it.stamp.size, it.stamp.etag, it.stamp.modified.timestamp(), it.table)
        for path, it in state.files.items()
    )
    return _digest_of((replace(state, files={}), *files))


def moment_of(states: States, store: View) -> str:
    """It stays the same until the next commit."""
    return _digest_of(follow(states, store, None).cursor)


def known_state(view: View, name: str, source: Source | None, nodes: list[Node]) -> SourceState:
    if source is None:
        return SourceState(name, None, (), (), {}, {})
    tables = {node.iri: node for node in nodes if node.kind == "partitioned"}
    files = {}
    for node in nodes:
        if node.kind == "file" and (node.checksum or not node.facts[KGL.scanError]) and (stamp := node.stamp()):
            problems = (*node.facts.get(KGL.scanError, ()), *node.facts.get(KGL.scanWarning, ()))
            if problems and any(is_outdated(text_of(each)) for each in problems):
                continue
            table = tables.get(min(node.facts[KGL.dataFileOf], default=NO_TERM))
            if not (table and table.facts[KGL.scanError]):
                files[node.source_path] = KnownFile(stamp, table.source_path if table else None)
    for path in _never_opened(source, nodes):
        files.pop(path, None)
    logs = {
        table.source_path: "" if table.facts[KGL.scanError] else table.text(KGL.logDigest) or ""
        for table in tables.values()
        if table.facts[KGL.tableFormat]
    }
    said = view.match(g=source.origin("tags"))
    tags = _digest_of(sorted(said)) if said else ""
    state = SourceState(
        name, source.location, source.exclude, source.options, files, logs, tags, series=known_series(view, nodes)
    )
    read = [node for node in nodes if node.kind == "file" and (node.facts[KGL.rowCount] or node.facts[KGL.hasField])]
    read += [node.parent for node in nodes if node.kind == "sheet" and node.parent]
    state = replace(state, tables=tuple(it.source_path for it in tables.values() if it.facts[KGL.qualifiedName]))
    return replace(state, tabular=tuple(sorted({state.extension_of(node.source_path) for node in read} - {""})))


def _never_opened(source: Source, nodes: list[Node]) -> list[str]:
    """The files that an older release passed over. They have neither a table nor a word on why not."""
    holders = {node.parent for node in nodes if node.kind == "sheet"}
    signs = KGL.rowCount, KGL.hasField, KGL.scanError, KGL.scanWarning
    return [
        node.source_path
        for node in nodes
        if node.kind == "file" and not node.facts.get(KGL.dataFileOf) and node not in holders
        if not any(node.facts[each] for each in signs)
        if was_passed_over((node.source_path or source.location or "").rpartition("/")[2])
    ]
