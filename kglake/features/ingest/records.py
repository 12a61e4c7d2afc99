"""Records what a scan found, as one commit."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from kglake.access.sampled import offered_samples
from kglake.errors import ConflictError, InvalidInputError, UnavailableError
from kglake.features.health.scans import watch_scan
from kglake.features.ingest.databases import record_views
from kglake.features.ingest.forget import erase_source
from kglake.features.ingest.listings import join_listings, withdraw_listings
from kglake.features.ingest.locations import note_offer
from kglake.features.ingest.losses import Loss, offer_matches
from kglake.features.ingest.order import ScanOrder
from kglake.features.ingest.reconcile import Move, Reconciliation
from kglake.features.ingest.source_states import digest_of_state, known_state, moment_of
from kglake.features.ingest.tags_file import apply_tags_file
from kglake.features.ingest.tree_cache import FEWEST_NODES, cached_tree
from kglake.features.lineage.openlineage.adoption import adopt
from kglake.kernel.notices import with_notices
from kglake.kernel.operation import Edit, Session, operation
from kglake.model.annotations import Annotation
from kglake.model.fields import FieldChange
from kglake.model.removed import retired_sources, unbury
from kglake.model.sources import SCAN, Source, check_name, check_source_name, source_named, sources
from kglake.model.tree import Node, TreeView, join, lineage_of
from kglake.sources.databases.names import names_in
from kglake.sources.files import locations
from kglake.sources.files.descriptions import FileDescription, Scan
from kglake.sources.files.globs import matches
from kglake.sources.files.options import ReadOptions, options_for
from kglake.store.terms import Term, literal, text_of
from kglake.store.vocabulary import KGL

# A scan that loses at least this many files, and more than this share of them, looks like an unmounted disk.
_MANY_FILES, _LARGE_SHARE = 5, 0.3
# Recording so many files or tables takes longer than making a snapshot to do it on.
_LONG_SCAN = 200


class OvertakenScanError(ConflictError):
    code = "overtaken"


@dataclass(frozen=True)
class IngestReport:
    """`files` and `tables` count the whole source, and `read` the files that were opened. Lists hold paths.

    Given as a later scan's name, `source_iri` finds the source whatever it is called by then, and never makes one.
    `has_changes` says whether it made a commit, or in a dry run would. `lost` is what went and had tags or the like.
    """

    source: str
    source_iri: str
    commit: str | None
    files: int
    tables: int
    read: int
    annotated: int
    added: tuple[str, ...]
    changed: tuple[str, ...]
    moved: tuple[Move, ...]
    removed: tuple[str, ...]
    field_changes: tuple[FieldChange, ...]
    errors: tuple[str, ...]
    warnings: tuple[str, ...]
    has_changes: bool = False
    lost: tuple[Loss, ...] = ()


@operation("POST", "/ingest/record", role="admin")
@with_notices
def record_scan(
    session: Session,
    name: str,
    scan: Scan,
    exclude: Sequence[str] = (),
    options: Sequence[ReadOptions] = (),
    tags: Sequence[Annotation] | None = None,
    force: bool = False,
    dry_run: bool = False,
    start: str | None = None,
) -> IngestReport:
    """Last step of a scan that a client runs itself: record what it found.

    With the `start` of the first step, it is refused if the source has changed since, or a later scan was recorded.
    """
    _check_paths(scan)

    def record(edit: Edit) -> tuple[Source, IngestReport]:
        stored = source_named(edit.draft, check_name(name, "A source's name"), exactly=True)
        old = cached_tree(session, edit.states, edit.draft.base, stored) if stored else []
        order, (place, _, seen) = ScanOrder(session.tenant.home.cache), (start or "").rpartition("-")
        digest, _, moment = seen.partition(".")
        is_same = start is None or (not session.account and moment == moment_of(edit.states, edit.draft.base))
        is_same = is_same or digest == digest_of_state(known_state(edit.draft.base, name, stored, old))

        def refuse_overtaken() -> None:
            names = [name, stored.iri] if stored else [name]
            if not is_same or (start is not None and order.is_overtaken(place, names, is_first=not stored)):
                raise OvertakenScanError(
                    f"Nothing was stored: {name} was scanned or changed while this scan ran. Scan it again."
                )

        refuse_overtaken()
        source = stored or _new_source(edit, name, scan.location)
        source = replace(source, location=scan.location, exclude=tuple(exclude), options=tuple(options))
        work = Reconciliation(edit, source, scan, old, session.tenant.sketches)
        _guard_removals(edit, work, scan, force=force, dry_run=dry_run)
        withdraw_listings(edit, source, [each.path for each in scan.unreadable])
        work.write()
        if joined := join_listings(edit):
            for node in work.planned:
                node.iri = joined.get(node.iri, node.iri)
        adopt(session, edit)
        record_views(edit, work.source, work.planned, work.described)
        newest = {each.path: each.newest for each in scan.partitioned if each.newest}
        tables = (node for node in work.planned if node.kind == "partitioned" and node.source_path in newest)
        watch_scan(edit, TreeView(edit.draft.base, old), {node.iri: newest[node.source_path] for node in tables})
        annotated = 0
        if tags is not None:
            known = {node.source_path: node.iri for node in work.planned}
            if work.planned[0].kind == "file":
                known[locations.last_segment(scan.location)] = work.planned[0].iri
            annotated = apply_tags_file(edit, source.origin("tags"), name, known, tags)
        lost = tuple(offer_matches(edit, source.iri))
        report = _report(work, scan, annotated, edit.warnings)
        added = tuple(path for path in report.added if not edit.draft.base.has(None, KGL.alsoAt, literal(path)))
        report = replace(report, added=added, lost=lost)
        counts = {key: len(getattr(report, key)) for key in ("added", "changed", "moved", "removed")}
        summary = ", ".join(f"{count} {key}" for key, count in counts.items() if count)
        said = len(edit.warnings)
        is_aside = edit.rejoin and not dry_run
        with session.tenant.sketches.made_ahead(offered_samples(edit.draft)) if is_aside else nullcontext():
            edit.take_turn()
            refuse_overtaken()  # by a scan that found no change, and so made no commit
            message = f"Ingest {name}" + (f": {summary}" if summary else "")
            outcome = edit.commit(message, dry_run=dry_run, observed=True)
        if not dry_run:
            order.note_recorded(place, [name, source.iri])
            note_offer(session, source.iri, scan.location)
        inferring = outcome.warnings[said:]
        has_changes = bool(outcome.commit or outcome.added or outcome.removed)
        warnings = *report.warnings, *inferring
        return work.source, replace(report, commit=outcome.commit, warnings=warnings, has_changes=has_changes)

    size = len(scan.files) + len(scan.unchanged) + len(scan.partitioned)
    source, report = session.long_edit(record, is_long=size >= _LONG_SCAN)
    if report.commit and report.files and len(report.added) >= FEWEST_NODES and not session.account:
        if earlier := session.tenant.earlier:
            earlier.catch_up(session.service.stopping, has_followers=False)  # first, since accounts' writes wait for it
        with suppress(UnavailableError), session.long_read() as (states, store):
            cached_tree(session, states, store, source)  # so that the next scan finds the cache filled
    return report


def _check_paths(scan: Scan) -> None:
    files = [*scan.unchanged, *(file.path for file in scan.files)]
    folders = [table.path for table in scan.partitioned]
    folders += [partition.path for table in scan.partitioned for partition in table.partitions]
    for path in files + folders:
        if path and ({"", ".", ".."} & set(path.split("/")) or len(path) > 4096):
            raise InvalidInputError(f"{path[:200]!r} is not a path below the scanned location.")
    if not set(files).issuperset(path for table in scan.partitioned for path in table.files):
        raise InvalidInputError("A partitioned table has a file that the scan does not list.")
    if len(set(files + folders)) < len(files + folders):
        raise InvalidInputError("The scan lists a path twice.")


def _new_source(edit: Edit, name: str, location: str) -> Source:
    """Or one that was withdrawn, so that what people said of its resources holds again."""
    check_source_name(name)
    retired = retired_sources(edit.draft)
    if back := [it for it in retired if it.name == name] or [it for it in retired if it.location == location]:
        unbury(edit.draft, back[0].iri)
        return replace(back[0], name=name)
    in_use = {source.iri for source in (*sources(edit.draft), *retired)}
    term, number = SCAN[name], 1
    while term in in_use:  # by a source that was renamed
        number += 1
        term = Term(f"{SCAN[name][:-1]};{number}>")
    source = Source(term, name, "")
    erase_source(edit, source)  # what is left of one that a person deleted with SPARQL
    return source


def _counted_kind(work: Reconciliation) -> str:
    """Reports and limits are in files, and for a source without any, such as a database, in tables."""
    return "file" if any(node.kind == "file" for node in (*work.old, *work.planned)) else "partitioned"


def _guard_removals(edit: Edit, work: Reconciliation, scan: Scan, *, force: bool, dry_run: bool) -> None:
    """Files that a table's log has dropped are no sign of a fault."""
    excluded, logged = work.source.exclude, {table.path for table in scan.partitioned if table.log}
    kind, chosen = _counted_kind(work), options_for("", work.source.options)
    had = sum(node.kind == kind for node in work.old)
    lost = sum(
        node.kind == kind
        and logged.isdisjoint(lineage_of(node.source_path))
        and not any(matches(pattern, node.source_path) for pattern in excluded)
        and (not node.facts[KGL.qualifiedName] or chosen.has_schema(names_in(node.source_path)[0]))
        for node in work.removed
    )
    is_empty = not any(node.kind == kind for node in work.planned)
    if not force and lost and (is_empty or (lost >= _MANY_FILES and lost > had * _LARGE_SHARE)):
        state = "mounted" if scan.location.startswith("file:") else "there"
        noun = "files" if kind == "file" else "tables"
        message = (
            f"This scan would remove {lost} of the {had} {noun} of {work.source.name}. Check that all of "
            f"{work.source.location} is {state}. If they are really gone, pass --force."
        )
        if not dry_run:
            raise ConflictError(message)
        edit.warnings.append(message)


def _differs(file: FileDescription, was: Node) -> bool:
    if file.sha256 and (sha256 := was.text(KGL.sha256)):
        return file.sha256 != sha256
    return not file.is_unreachable and file.stamp != was.stamp()


def _report(work: Reconciliation, scan: Scan, annotated: int, warnings: list[str]) -> IngestReport:
    kind = _counted_kind(work)
    files = [(node, work.was(node)) for node in work.planned if node.kind == kind]
    paths = {node.source_path: node.path for node in work.planned}
    read = {file.path: file for file in scan.files}
    altered = {each.table for each in work.field_changes if kind != "file"}

    def at(path: str) -> str:
        return paths.get(path) or join(work.source.name, path)

    found = [f"{at(file.path)}: {warning}" for file in scan.files for warning in file.warnings]
    found += [f"{at(table.path)}: {warning}" for table in scan.partitioned for warning in table.warnings]
    found += [
        f"{at(each.path)}: {each.error}. What was known there is kept."
        for each in scan.unreadable
        if each.path not in read
    ]
    return IngestReport(
        source=work.source.name,
        source_iri=text_of(work.source.iri),
        commit=None,
        files=len(files) if kind == "file" else 0,
        tables=work.table_count,
        read=len(read),
        annotated=annotated,
        added=tuple(node.path for node, was in files if not was),
        changed=tuple(
            node.path
            for node, was in files
            if was and (_differs(read[node.source_path], was) if node.source_path in read else node.path in altered)
        ),
        moved=tuple(Move(was.path, node.path) for node, was in files if was and was.path != node.path),
        removed=tuple(node.path for node in work.removed if node.kind == kind),
        field_changes=tuple(work.field_changes),
        errors=tuple(f"{at(file.path)}: {file.error}" for file in scan.files if file.error),
        warnings=tuple(dict.fromkeys((*scan.warnings, *found, *warnings))),
    )
