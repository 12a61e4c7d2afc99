"""Records a batch as one commit, which replaces only what that system said before."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from kglake.errors import ConflictError
from kglake.features.sync.batches import Batch, Sent
from kglake.features.sync.config import System
from kglake.features.sync.flows import pulled_flows
from kglake.features.sync.recorder import Recorder
from kglake.features.sync.records import pulled_records, with_stored_ids
from kglake.kernel.notices import with_notices
from kglake.kernel.operation import Outcome, Session, operation

_SHOWN = 20


@dataclass(frozen=True)
class ImportReport(Outcome):
    """The counts are of what was read. `matched` ones are in the lake, and `objects` are of other types."""

    files: int = 0
    tables: int = 0
    fields: int = 0
    objects: int = 0
    flows: int = 0
    matched: int = 0
    deleted: int = 0


def is_large_loss(lost: int, had: int) -> bool:
    """As for a scan: it looks like the wrong server, the wrong catalog or lost permissions."""
    return lost >= 5 and lost > had * 0.3


@operation("GET", "/sync/pulled", role="admin")
def list_pulled(session: Session, system: System) -> tuple[str, ...]:
    """For a pull that a client runs itself: the system's ids of the objects and lineage that earlier pulls brought."""
    with session.read() as store:
        return tuple(sorted(pulled_flows(store, system).union(it.key or it.id for it in pulled_records(store, system))))


@operation("POST", "/sync/record", role="admin")
@with_notices
def record_batch(
    session: Session,
    system: System,
    batch: Batch,
    sent: Mapping[str, Sent] | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> ImportReport:
    """Last step of a pull that a client runs itself: record what it fetched. `sent` is what its pushes put there."""
    with session.edit() as edit:
        if not all(each.id for each in batch.objects) or not all(each.id for each in batch.flows):
            edit.warnings.append("What has no id was left out, since a later import could not find it again.")
            objects, flows = tuple(it for it in batch.objects if it.id), tuple(it for it in batch.flows if it.id)
            batch = replace(batch, objects=objects, flows=flows)
        if batch.has_aliases:
            batch, sent = with_stored_ids(edit.draft.base, system, batch, sent)
        recorder, deleted = Recorder(edit, system, sent), set(batch.deleted)
        if batch.is_whole:
            had = {each.id for each in pulled_records(edit.draft.base, system)}
            lost = had.difference(deleted, batch.unread, (each.id for each in batch.objects))
            if is_large_loss(len(lost), len(had)) and not force:
                message = (
                    f"This pull would remove {len(lost):,} of the {len(had):,} objects from {system.title()}. "
                    "Check the config and the account's rights there. If they are really gone, pass --force."
                )
                if not dry_run:
                    raise ConflictError(message)
                edit.warnings.append(message)
            deleted |= lost | pulled_flows(edit.draft, system).difference(batch.unread, (it.id for it in batch.flows))
        recorder.take(batch.objects, deleted, batch.flows)
        for id in sorted(deleted):
            recorder.delete(id)
        recorder.write()
        recorder.nest(batch.broader, is_whole=batch.is_whole)
        for flow in batch.flows:
            if flow.id not in deleted:
                recorder.link(flow)
        recorder.finish()
        problems = list(dict.fromkeys([*batch.warnings, *recorder.problems]))
        edit.warnings += problems[:_SHOWN] + [f"and {len(problems) - _SHOWN:,} more"] * (len(problems) > _SHOWN)
        verb = "Import" if sent is None else "Pull"
        outcome = edit.commit(f"{verb} from {system.title()}", dry_run=dry_run, observed=True)
        counts = (recorder.counts[key] for key in ("file", "table", "field", "object", "flows", "matched", "deleted"))
        return ImportReport(*vars(outcome).values(), *counts)
