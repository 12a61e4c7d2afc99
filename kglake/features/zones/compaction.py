"""`compact`: a table's snapshot and later increments become a new snapshot, with lineage.

The snapshot supersedes every file, and shows their rows to all who may read its folder, so few may make one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from kglake.access.guards import guard_of
from kglake.access.rule import Account, decide
from kglake.errors import ConflictError, InvalidInputError, KglakeError, RefusedError
from kglake.features.uploads.places import writable_place
from kglake.features.uploads.rows import copy_of
from kglake.features.uploads.uploads import check_upload, upload
from kglake.features.zones.members import Member, current, folder_of, in_utc, left_out, members_of, resolve_table
from kglake.features.zones.provenance import fields_of, record_lineage, snapshot_path, unrecorded_inputs
from kglake.features.zones.scanned import ScannedFolder, scanned_folder
from kglake.kernel.operation import Session, Upload, operation
from kglake.model.rights import require_manager, verdict_on
from kglake.settings import MEGABYTE
from kglake.store.marks import Asserted
from kglake.store.scratch import Workplace
from kglake.store.sparql.messages import Call
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, GUARDS_GRAPH, KGL
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.zones.merge import Input

# Merging gets the time of a query, and a second more for each so many bytes.
_BYTES_PER_SECOND = MEGABYTE // 10


def _require_whole_table(session: Session, table: str) -> None:
    """Raises unless nothing of the table can be hidden from the caller.

    That depends on the folders' permissions, and not on the files in them. It is told only to one who could also learn
    of a hidden folder by removing the directory, or by scanning the source.
    """
    if session.account is None:
        return
    with session.read() as view:
        if table.startswith("@"):  # whoever may write to a space sees all of it
            writable_place(session, view, table.partition("/")[0])
            return
        if not session.account.is_admin:
            raise RefusedError(f"Only an admin may compact {table}, since a snapshot supersedes everyone's files.")
        if folder := folder_of(view, table):
            require_manager(session, view, folder, "compact")
    if folder:
        with session.tenant.lease.hold() as repository, repository.read() as whole:
            parts = reachable([folder], lambda each: Asserted(whole).subjects(DCT.isPartOf, each))
            one_of_each = {whole.object(each, KGL.guardedBy, GUARDS_GRAPH): each for each in parts}
            if all("r" in verdict_on(session, whole, each).rights for each in one_of_each.values()):
                return
    raise RefusedError(
        f"To compact {table}, {session.actor} needs the right to read every folder of it. Ask the operator to compact "
        "it, or to grant that."
    )


def _refuse_wider(session: Session, table: str, inputs: Iterable[Member]) -> None:
    """Raises if an account could read the snapshot, and cannot read one of its inputs. The caller sees them all."""
    roll = session.service.roll()
    if roll is None or table.startswith("@"):  # a new file in a space is shared with nobody
        return
    # The nameless ones stand for the accounts that are added later, or that join a group.
    accounts = [Account(""), *(roll.account(it) for it in roll.users.values() if it.tenant == session.tenant.name)]
    accounts += [Account("", groups=frozenset([name])) for tenant, name in roll.groups if tenant == session.tenant.name]
    with session.tenant.lease.hold() as repository, repository.read() as whole:
        guard = guard_of(whole, folder) if (folder := folder_of(whole, table)) else None
        readers = [each for each in accounts if "r" in decide(each, guard).rights]
        for each in {whole.object(it.iri, KGL.guardedBy, GUARDS_GRAPH): it for it in inputs}.values():
            own = guard_of(whole, each.iri)
            if any("r" not in decide(reader, own).rights for reader in readers):
                raise RefusedError(
                    f"Some who may read {table} may not read {each.path}, and a snapshot would show them its rows. "
                    f"First give {each.path.rpartition('/')[0]} the readers of {table}, or take theirs away."
                )


@dataclass(frozen=True)
class Compaction:
    """`snapshot` is the new file, and None if no increment follows the last snapshot. A dry run has no `run`.

    `inserted`, `updated` and `deleted` count rows, against the snapshot that it started from.
    """

    table: str
    snapshot: str | None = None
    merged: tuple[str, ...] = ()
    row_count: int = 0
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    size: int = 0
    run: str | None = None
    warnings: tuple[str, ...] = ()


def _check_files(view: View, members: Sequence[Member], inputs: Sequence[Member], marker: str | None) -> None:
    for each in inputs:
        if each.error:
            raise InvalidInputError(f"{each.path} cannot be merged: {each.error}. Mend it, or take it away.")
    # A misspelled marker would keep the deleted rows without a word.
    if marker is not None and not any(marker in fields_of(view, each.iri) for each in reversed(members)):
        raise InvalidInputError(f"No file of the table has a column {marker[:80]!r}. Correct or drop --delete-column.")


def _mend_lineage(
    session: Session, table: str, inputs: Sequence[Member], members: Sequence[Member], work: Path, *, dry_run: bool
) -> tuple[str | None, tuple[str, ...]]:
    """For a snapshot whose compaction was cut short after the file was written. Gives the run, and warnings."""
    for each in inputs:
        if sources := unrecorded_inputs(session, table, each, members, work):
            if dry_run:
                return None, (f"{each.path} lacks its lineage, which would be recorded.",)
            run, warnings = record_lineage(session, each.path, sources, datetime.now(UTC))
            return run, (f"{each.path} lacked its lineage, which is now recorded.", *warnings)
    return None, ()


def _late_warnings(session: Session, table: str) -> tuple[str, ...]:
    with session.read() as view:
        late = left_out(view, members_of(view, table))
    if not late:
        return ()
    return (
        f"An earlier compaction supersedes {count(len(late), 'file')} that came after it, such as {late[0].path}. "
        f"Those rows are not in the table: see `kglake layout check {table}`.",
    )


def _inputs(session: Session, table: str, members: Sequence[Member], work: Path) -> Iterator[Input]:
    """A snapshot of one partition replaces that partition's rows in the earlier files that hold others too."""
    from kglake.features.zones.merge import Input

    renewed = {each.scope: each.time for each in members if each.kind == "snapshot" and each.scope}
    for number, each in enumerate(members):
        own = dict(each.partitions)
        replaced = tuple(
            scope
            for scope, time in renewed.items()
            if (time > each.time or (time == each.time and each.kind == "increment"))
            and all(own.get(key, value) == value for key, value in scope)
        )
        file, name = copy_of(session, each.iri, copy := work / str(number)), each.path[len(table) + 1 :]
        yield Input(each.path, name, copy, file.path, file.options, each.partitions, each.kind == "increment", replaced)


@operation("POST", "/compact")
def compact(
    session: Session,
    ref: str,
    key: Sequence[str],
    delete_column: str | None = None,
    delete_value: str | None = None,
    as_of: datetime | None = None,
    dry_run: bool = False,
) -> Compaction:
    """Merge a table's last snapshot and later increments by `key` into a new Parquet snapshot. No file is replaced.

    A row whose `delete_column` is true, or is `delete_value`, deletes its key. Loads after `as_of` are left for later.
    """
    from kglake.features.zones.merge import Merged, merge

    key, started = list(dict.fromkeys(key)), datetime.now(UTC)
    if not key or delete_column in key or (delete_value is not None and delete_column is None):
        raise InvalidInputError("Give at least one --key. A --delete-value needs a --delete-column, which is no key.")
    with session.read() as view:
        table = resolve_table(view, ref)
    _require_whole_table(session, table)
    with session.read() as view:
        members = members_of(view, table)
        inputs = sorted(current(members, as_of and in_utc(as_of)), key=lambda each: each.kind == "increment")
        has_increments = any(each.kind == "increment" for each in inputs)
        folder = scanned_folder(session, view, table)
        _check_files(view, members, inputs, delete_column if has_increments else None)
    if folder:
        folder.refuse_stale()
    with ExitStack() as stack:
        stack.callback((work := Workplace(session.tenant.home, "compactions")).remove)
        run, warnings = _mend_lineage(session, table, inputs, members, work.path, dry_run=dry_run)
        warnings += _late_warnings(session, table)
        if not has_increments:
            return Compaction(table, run=run, warnings=warnings)
        _refuse_wider(session, table, inputs)
        path = snapshot_path(table, max(each.time for each in inputs))
        directory = table.partition("/")[0] if table.startswith("@") else table
        name, output = path[len(directory) + 1 :], work.path / "merged"
        if not folder:
            check_upload(session, {name: 0}, directory)
        parts, memory = list(_inputs(session, table, inputs, work.path)), session.settings.query_memory_mb * MEGABYTE
        seconds = session.settings.query_seconds + sum(each.size for each in inputs) / _BYTES_PER_SECOND
        call = Call(merge, (parts, key, delete_column, delete_value, output, int(memory)), seconds=seconds)
        merged: Merged = session.pool.call_aside(call)
        counts = merged.rows, merged.inserted, merged.updated, merged.deleted, output.stat().st_size
        report = Compaction(table, path, tuple(it.path for it in inputs), *counts, warnings=warnings + merged.warnings)
        if dry_run:
            return report
        if folder:
            _write_and_scan(folder, name, output)
        else:
            upload(session, [Upload(name, stack.enter_context(output.open("rb")))], directory=directory)
    run, warnings = record_lineage(session, path, inputs, started)
    return replace(report, run=run, warnings=report.warnings + warnings)


def _write_and_scan(folder: ScannedFolder, name: str, content: Path) -> None:
    folder.create(name, content)
    try:
        folder.scan(dry_run=False)
    except KglakeError as error:
        raise ConflictError(f"{name} was written to {folder.url}, but is not cataloged: {error}") from None
