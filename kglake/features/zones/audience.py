"""Who may compact a table. Its snapshot supersedes every file, and shows their rows to all who may read its folder."""

from __future__ import annotations

from collections.abc import Iterable

from kglake.access.guards import guard_of
from kglake.access.rule import Account, decide
from kglake.errors import RefusedError
from kglake.features.uploads.places import writable_place
from kglake.features.zones.members import Member, folder_of
from kglake.kernel.operation import Session
from kglake.model.rights import require_manager, verdict_on
from kglake.store.marks import Asserted
from kglake.store.view import reachable
from kglake.store.vocabulary import DCT, GUARDS_GRAPH, KGL


def require_whole_table(session: Session, table: str) -> None:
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


def refuse_wider(session: Session, table: str, inputs: Iterable[Member]) -> None:
    """Raises if an account could read the snapshot, and cannot read one of its inputs. The caller sees them all."""
    roll = session.service.roll()
    if roll is None or table.startswith("@"):  # a new file in a space is shared with nobody
        return
    # The nameless one stands for the accounts that are added later.
    accounts = [Account(""), *(roll.account(it) for it in roll.users.values() if it.tenant == session.tenant.name)]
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
