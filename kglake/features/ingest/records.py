"""The catalog's side of a scan: what is known beforehand, and recording what was found as one commit."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace

from kglake.access.sampled import holders_of_lost_sketches, offered_samples
from kglake.errors import ConflictError, InvalidInputError, UnavailableError
from kglake.features.health.scans import watch_scan
from kglake.features.ingest.databases import record_views
from kglake.features.ingest.forget import erase_source
from kglake.features.ingest.listings import join_listings, withdraw_listings
from kglake.features.ingest.locations import note_offer
from kglake.features.ingest.losses import Loss, offer_matches
from kglake.features.ingest.order import ScanOrder
from kglake.features.ingest.parts import known_series
from kglake.features.ingest.reconcile import Move, Reconciliation
from kglake.features.ingest.tags_file import apply_tags_file
from kglake.features.ingest.tree_cache import FEWEST_NODES, cached_tree, is_large
from kglake.features.lineage.openlineage.adoption import adopt
from kglake.kernel.notices import with_notices
from kglake.kernel.operation import Edit, Session, operation
from kglake.model.annotations import Annotation
from kglake.model.fields import FieldChange
from kglake.model.removed import retired_sources, unbury
from kglake.model.sources import SCAN, Source, check_name, check_source_name, source_named, sources
from kglake.model.tree import Node, TreeView, join, lineage_of
from kglake.sources import schemes
from kglake.sources.databases.names import names_in
from kglake.sources.files import locations
from kglake.sources.files.descriptions import FileDescription, KnownFile, KnownSeries, Scan
from kglake.sources.files.formats import extension, was_passed_over
from kglake.sources.files.globs import matches
from kglake.sources.files.options import ReadOptions, options_for
from kglake.sources.files.problems import is_outdated
from kglake.store.collector import collector_paused
from kglake.store.follower import follow
from kglake.store.states import States
from kglake.store.terms import NO_TERM, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL

# A scan that loses at least this many files, and more than this share of them, looks like an unmounted disk.
_MANY_FILES, _LARGE_SHARE = 5, 0.3
# Recording so many files or tables takes longer than making a snapshot to do it on.
_LONG_SCAN = 200


class OvertakenScanError(ConflictError):
    code = "overtaken"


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
        state = _state(store, name, source, nodes)
        start = f"{ScanOrder(session.tenant.home.cache).begin()}-{_digest_of_state(state)}."
        start += "" if session.account else _moment(states, store)  # which would tell an account of hidden commits
        # A table whose sketches the cache has lost is read again.
        holders = holders_of_lost_sketches(store, session.tenant.sketches) if nodes else set()
    lost = {node.source_path for node in nodes if node.iri in holders}
    files = {path: file for path, file in state.files.items() if lost.isdisjoint((path, file.table))}
    logs = {path: "" if path in lost else digest for path, digest in state.logs.items()}
    return replace(state, start=start, files=files, logs=logs)


def _digest_of(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


def _digest_of_state(state: SourceState) -> str:
    """Its files are spelled here, since their own `repr` takes far longer."""
    files = (
        (path, it.stamp.size, it.stamp.etag, it.stamp.modified.timestamp(), it.table)
        for path, it in state.files.items()
    )
    return _digest_of((replace(state, files={}), *files))


def _moment(states: States, store: View) -> str:
    """It stays the same until the next commit."""
    return _digest_of(follow(states, store, None).cursor)


def _state(view: View, name: str, source: Source | None, nodes: list[Node]) -> SourceState:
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
        is_same = start is None or (not session.account and moment == _moment(edit.states, edit.draft.base))
        is_same = is_same or digest == _digest_of_state(_state(edit.draft.base, name, stored, old))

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
