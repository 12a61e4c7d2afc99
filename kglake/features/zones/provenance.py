"""The lineage of a compacted snapshot. The file names its inputs too, so a crash after writing it loses none."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from kglake.features.lineage.declarations import Declared, FieldRef, Said
from kglake.features.lineage.recorder import record_run
from kglake.features.uploads.rows import copy_of
from kglake.features.zones.members import Member, folder_of
from kglake.kernel.operation import Session
from kglake.model.facts import Facts
from kglake.model.refs import ref_of
from kglake.sources.files.loads import load_name
from kglake.store.sparql.messages import Call
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL


def snapshot_path(table: str, time: datetime) -> str:
    return f"{table}/{load_name('snapshot', time)}.parquet"


def fields_of(view: View, file: Term) -> dict[str, FieldRef]:
    """By the names that the file has for them. Those of a table's data file are the table's."""
    holder = view.object(file, KGL.dataFileOf) or file
    start, found = len(ref_of(view, holder)) + 1, {}
    for field in view.objects(holder, KGL.hasField):
        facts = Facts(view, field)
        name = facts.get(KGL.sourceName) or facts.get(KGL.name)
        found[name] = FieldRef(ref_of(view, field)[start:], text_of(holder))
    return found


def record_lineage(
    session: Session, path: str, inputs: Sequence[Member], started: datetime
) -> tuple[str | None, tuple[str, ...]]:
    """Gives the run, and warnings. Fields that the new file shares keep their tags, and its own inherit them."""
    with session.read() as view:
        made, sources = folder_of(view, path), defaultdict[str, set[FieldRef]](set)
        if made is None:
            return None, (f"{path} is not in the catalog, so it has no lineage. Scan it, and compact again.",)
        for file in {view.object(each.iri, KGL.dataFileOf) or each.iri for each in inputs}:
            for name, field in fields_of(view, file).items():
                sources[name].add(field)
        steps = [
            Declared("merge", "merge", tuple(sorted(ends, key=str)), (field,), keeps_properties=True)
            for name, field in sorted(fields_of(view, made).items())
            if (ends := sources[name] - {field})
        ]
    said = Said(text_of(made), made=True, sources=tuple(text_of(each.iri) for each in inputs))
    run = str(uuid.uuid4())
    return run, record_run(session, run, "compact", started, max(started, datetime.now(UTC)), steps, [said]).warnings


def unrecorded_inputs(
    session: Session, table: str, file: Member, members: Sequence[Member], work: Path
) -> list[Member]:
    """What a file was merged from, if it is a compacted snapshot without lineage. `work` is a folder for a copy."""
    from kglake.features.zones.merge import inputs_named_in

    if file.is_derived or file.kind != "snapshot" or file.path != snapshot_path(table, file.time):
        return []
    copy_of(session, file.iri, copy := work / "earlier")
    call = Call(inputs_named_in, (copy,), seconds=session.settings.query_seconds)
    named = session.pool.call_aside(call)
    copy.unlink()
    return [each for each in members if each.path[len(table) + 1 :] in named and each is not file]
