"""Works out what differs from what was last sent, and has a connector send it."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO

from kglake.errors import ConflictError
from kglake.features.sync.config import RemoteConfig, System
from kglake.features.sync.connector import Change, Connector, Failures
from kglake.features.sync.imports import is_large_loss
from kglake.features.sync.items import End, Item
from kglake.features.sync.reader import Reading, list_candidates
from kglake.features.sync.state import ITEM, Memory, State
from kglake.kernel.operation import Runner


@dataclass(frozen=True)
class PushReport:
    """The counts are of files, tables and fields; `linked` of those whose lineage changed. A failure has its REF."""

    system: str
    created: int
    updated: int
    deleted: int
    linked: int
    requests: int
    failures: tuple[str, ...]
    warnings: tuple[str, ...]


def _body(item: Item) -> Item:
    return replace(item, fields=(), derived_from=(), influenced_by=())


def _edges(item: Item) -> tuple[tuple[End, ...], tuple[End, ...]]:
    return item.derived_from, item.influenced_by


def _with_edges(item: Item, *others: Item) -> Item:
    derived, influenced = ({end.iri: end for each in others for end in _edges(each)[side]} for side in (0, 1))
    return replace(item, fields=(), derived_from=tuple(derived.values()), influenced_by=tuple(influenced.values()))


def _needs_sending(item: Item, memory: Memory | None) -> bool:
    if memory is None:
        return not item.theirs or bool(item.tags or any(_edges(item)))
    if item.theirs and item.theirs == memory.item.theirs:
        return not memory.is_sent or item.tags != memory.item.tags
    return not memory.is_sent or _body(item) != _body(memory.item)


def _needs_linking(item: Item, memory: Memory | None) -> bool:
    if memory is None:
        return any(_edges(item))
    return _edges(item) != _edges(memory.item) or (not memory.is_linked and any(_edges(item)))


class Push:
    """`compare` sends nothing. What `carry_out` confirms is stored batch by batch, and the cursor last."""

    def __init__(self, run: Runner, system: System, config: RemoteConfig, state: State) -> None:
        self._run, self._system, self._config, self._state = run, system, config, state
        self._reading = Reading(run, system, config.send, echoes=False)
        self._gone: dict[str, tuple[str, Memory]] = {}
        self._counts: Counter[str] = Counter()
        self._failures: dict[str, str] = {}
        self._cursor: str | None = None
        self._sight: str | None = None
        self._warnings: list[str] = []

    def go(self, connector: Connector, *, full: bool, force: bool, dry_run: bool) -> PushReport:
        state = self._state
        if full:
            state.doubt_all()
        with tempfile.TemporaryFile() as staged:
            self._compare(staged, full)
            self._guard(force=force, dry_run=dry_run)
            hierarchy = {tag: list(above) for tag, above in self._reading.hierarchy.items()}
            if not dry_run:
                if staged.tell() or self._gone or hierarchy != (state.note("hierarchy") or {}):
                    connector.prepare(self._reading.hierarchy)
                    self._remove(connector)
                    self._send(connector, staged)
                    self._link(connector, staged)
                    state.keep_note("hierarchy", hierarchy)
                position = [self._cursor, self._sight, self._config.send.model_dump_json()]
                if position != state.note("cursor"):
                    state.keep_note("cursor", position)
        counts = (self._counts[key] for key in ("created", "updated", "deleted", "linked"))
        created, updated, deleted, linked = counts
        return PushReport(
            self._system, created, updated, deleted, linked, 0, tuple(self._failures.values()), tuple(self._warnings)
        )

    def _compare(self, staged: IO[bytes], full: bool) -> None:
        """Units that differ go to a file, so that memory does not grow with the catalog."""
        state = self._state
        cursor, sight, selection = state.note("cursor") or (None, None, None)
        is_same = selection == self._config.send.model_dump_json() and not full
        found = self._run(list_candidates, cursor if is_same else None, sight)
        self._cursor, self._sight = found.cursor, found.sight
        unread = state.units(in_doubt=not found.is_whole).union(found.iris)
        moved = set()
        for unit in self._reading.read(sorted(unread)):
            unread.discard(unit.iri)
            memories, is_staged = state.unit(unit.iri), False
            for item in unit.walk():
                memory = memories.pop(item.iri, None)
                if not memory and state.memory(item.iri):  # a field that another table had
                    moved.add(item.iri)
                sends, links = _needs_sending(item, memory), _needs_linking(item, memory)
                self._counts["updated" if memory or item.theirs else "created"] += sends
                self._counts["linked"] += links
                is_staged |= sends or links
            self._gone |= {iri: (unit.iri, memory) for iri, memory in memories.items()}
            if is_staged:
                staged.write(ITEM.dump_json(unit, exclude_defaults=True) + b"\n")
        for iri in sorted(unread):
            self._gone |= {key: (iri, memory) for key, memory in state.unit(iri).items()}
        self._gone = {iri: gone for iri, gone in self._gone.items() if iri not in moved}
        self._counts["deleted"] = sum(not memory.item.theirs for _, memory in self._gone.values())

    def _guard(self, *, force: bool, dry_run: bool) -> None:
        lost = sum(iri == unit and not memory.item.theirs for iri, (unit, memory) in self._gone.items())
        if lost and not force and is_large_loss(lost, had := len(self._state.units())):
            message = (
                f"This push would delete {lost:,} of the {had:,} files and tables that kglake made in "
                f"{self._system.title()}. Check the catalog and the config. If they should go, pass --force."
            )
            if not dry_run:
                raise ConflictError(message)
            self._warnings.append(message)

    def _failed(self, items: Iterable[Item], failures: Failures) -> None:
        self._failures |= {item.iri: f"{item.ref}: {failures[item.iri]}" for item in items if item.iri in failures}

    def _remove(self, connector: Connector) -> None:
        gone, size = sorted(self._gone.values(), key=lambda each: each[1].item.ref, reverse=True), self._config.batch
        for start in range(0, len(gone), size):
            batch = gone[start : start + size]
            self._state.keep((unit, Memory(memory.item, False, False)) for unit, memory in batch)
            ours = [memory.item for _, memory in batch if not memory.item.theirs]
            self._failed(ours, connector.remove(ours) if ours else {})
            self._state.forget([memory.item.iri for _, memory in batch if memory.item.iri not in self._failures])

    def _batches(self, staged: IO[bytes], *, linking: bool) -> Iterator[list[tuple[Change, Memory | None]]]:
        staged.seek(0)
        batch: list[tuple[Change, Memory | None]] = []
        for unit in map(ITEM.validate_json, staged):
            for item in unit.walk():
                memory = self._state.memory(item.iri)
                if item.iri not in self._failures and (_needs_linking if linking else _needs_sending)(item, memory):
                    is_sure = memory is None or (memory.is_linked if linking else memory.is_sent)
                    batch.append((Change(item, unit, memory.item if memory else None, is_sure), memory))
            if len(batch) >= self._config.batch:
                yield batch
                batch = []
        if batch:
            yield batch

    def _send(self, connector: Connector, staged: IO[bytes]) -> None:
        for batch in self._batches(staged, linking=False):
            tried = []
            for change, was in batch:
                item = _with_edges(change.item, *([was.item] if was else []))
                # Lineage can be named after its output.
                is_linked = not was or not any(_edges(item)) or (was.is_linked and was.item.ref == item.ref)
                tried.append((change.unit.iri, Memory(item, False, is_linked)))
            self._state.keep(tried)
            changes = [change for change, _ in batch]
            self._failed((change.item for change in changes), connector.send(changes))
            self._state.keep(
                (unit, replace(it, is_sent=True)) for unit, it in tried if it.item.iri not in self._failures
            )

    def _link(self, connector: Connector, staged: IO[bytes]) -> None:
        for batch in self._batches(staged, linking=True):
            changes = [change for change, _ in batch]
            self._state.keep(
                (it.unit.iri, Memory(_with_edges(it.item, it.before or it.item, it.item), True, False))
                for it in changes
            )
            self._failed((change.item for change in changes), connector.link(changes))
            done = [change for change in changes if change.item.iri not in self._failures]
            self._state.keep((it.unit.iri, Memory(_with_edges(it.item, it.item), True, True)) for it in done)
