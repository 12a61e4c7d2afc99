"""`ingest`: scan a location where the caller runs, then have the catalog record what was found.

The home is not held during the scan, and a server never has to read the caller's files.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kglake.entry_points import FORMATS, OWN
from kglake.errors import ConflictError, RefusedError
from kglake.features.ingest.locations import is_allowed, own_places
from kglake.features.ingest.records import IngestReport, OvertakenScanError, record_scan
from kglake.features.ingest.source_states import SourceState, source_state
from kglake.kernel.calls import Connection
from kglake.kernel.operation import Runner, Session, operation
from kglake.model.annotations import Annotation
from kglake.settings import Settings
from kglake.sources import schemes
from kglake.sources.files import locations
from kglake.sources.files.caches import JOURNALS, PROFILES, user_cache
from kglake.sources.files.descriptions import KnownFile
from kglake.sources.files.options import ReadOptions, options_for
from kglake.sources.schemes import ScanRequest

_MOST_ATTEMPTS = 5


@dataclass(frozen=True)
class Scanner:
    """Where a scan runs. It never enters `skip`, nor anything outside `within` if that is given."""

    run: Runner
    settings: Settings
    cache: Path
    skip: tuple[Path, ...] = ()
    within: tuple[Path, ...] | None = None
    progress: Callable[[int, int, str], None] | None = None
    scheduler: str | None = None

    @classmethod
    def at_caller(
        cls, connection: Connection, progress: Callable[[int, int, str], None] | None, scheduler: str | None
    ) -> Scanner:
        home = connection.home
        cache, skip = (home / "cache", (home,)) if home else (user_cache(), ())
        return cls(connection.run, connection.settings, cache, skip, None, progress, scheduler)

    @classmethod
    def on_server(cls, session: Session, within: tuple[Path, ...] | None) -> Scanner:
        return cls(session.run, session.settings, session.tenant.home.cache, own_places(session.service), within)

    def ingest(
        self,
        location: str,
        name: str | None,
        tags: Sequence[Annotation] | None = None,
        exclude: Sequence[str] = (),
        options: Sequence[ReadOptions] = (),
        *,
        reset_options: bool = False,
        reread: bool = False,
        force: bool = False,
        dry_run: bool = False,
        may_move: bool = False,
    ) -> IngestReport:
        """A scan that another has overtaken looks again, and reads only what has changed since it last looked.

        With `may_move` the source can get a new location, and unlike with `force` it still cannot lose many files.
        """
        from kglake.sources.files.journal import Journal

        url = schemes.locate(location)
        given = [each for each in options if each != ReadOptions(match=each.match)]
        journal = Journal(self.cache / JOURNALS, url, reread=reread, read_only=dry_run)
        first = self.run(source_state, url, name)
        for attempt in range(_MOST_ATTEMPTS):
            state = self.run(source_state, url, name) if attempt else first
            excluded = tuple(sorted({*(() if reset_options else state.exclude), *exclude}))
            merged = _merged([*(() if reset_options else state.options), *given])
            if attempt:
                _refuse_undoing(first, state, (url, excluded, merged), has_tags=tags is not None)
            has_moved = state.location is not None and not schemes.is_same_place(state.location, url)
            if has_moved and not (force or may_move) and self._may_exist(state.location):
                raise ConflictError(
                    f"The source {state.name} is at {state.location}. Give this location a --name of its own, or pass "
                    "--force if the source has moved."
                )
            known = {} if reread or ((force or may_move) and state.location != url) else dict(state.files)
            known = _read_alike(known, state, force=force)
            if merged != state.options:
                known = {
                    path: file
                    for path, file in known.items()
                    if path and options_for(path, merged) == options_for(path, state.options)
                }
            request = ScanRequest(
                location, url, excluded, merged, self.settings, self.progress, known=known, logs=state.logs,
                cache=self.cache / PROFILES, skip=self.skip, within=self.within, scheduler=self.scheduler,
                journal=journal, series=state.series, tables=state.tables,
            )  # fmt: skip
            with closing(journal):
                found = replace(schemes.scan(request), is_reread=reread)
            with suppress(OvertakenScanError):
                report = self.run(record_scan, state.name, found, excluded, merged, tags, force, dry_run, state.start)
                if not dry_run:
                    journal.discard()
                again = (f"{state.name} was scanned or changed meanwhile, so this scan looked again.",) * bool(attempt)
                return replace(report, warnings=(*again, *report.warnings))
        raise ConflictError(f"Nothing was stored: other scans of {first.name} keep overtaking this one. Try it again.")

    def _may_exist(self, url: str | None) -> bool:
        return url is not None and (self.within is not None or not url.startswith("file:") or locations.exists(url))


def _read_alike(known: dict[str, KnownFile], state: SourceState, *, force: bool) -> dict[str, KnownFile]:
    """Leaves out the files whose format has gained or lost its plug-in since the last scan, so that they are read."""
    lost = {each for each in state.tabular if each not in FORMATS}
    if lost and not force:
        raise ConflictError(
            f"Nothing was stored: {state.name} has tables in .{', .'.join(sorted(lost))} files, and no plug-in here "
            "reads those. Install it, or pass --force to catalog them as plain files, without their fields."
        )
    gained = {each for each in FORMATS.names() if each not in state.tabular and FORMATS.packages(each) != [OWN]}
    changed = lost | gained
    return {path: file for path, file in known.items() if not changed or state.extension_of(path) not in changed}


def _refuse_undoing(first: SourceState, now: SourceState, wanted: tuple[object, ...], *, has_tags: bool) -> None:
    """What was done to the source while this scan ran is the later word, and so it stands."""
    if now.location is None:
        raise ConflictError(
            f"Nothing was stored: the source {first.name} was forgotten or renamed while this scan ran. `kglake ls` "
            "lists the sources."
        )
    before, present = ((each.location, each.exclude, each.options) for each in (first, now))
    if present not in (before, wanted) or (has_tags and now.tags != first.tags):
        raise ConflictError(
            f"Nothing was stored: while this scan ran, another gave {now.name} a location, options or tags of its "
            "own. Run this one again if you still want it."
        )


def _merged(options: Sequence[ReadOptions]) -> tuple[ReadOptions, ...]:
    """One entry for each glob, in the order in which they were last given."""
    merged: dict[str | None, ReadOptions] = {}
    for each in options:
        changes = {key: value for key, value in vars(each).items() if value is not None}
        merged[each.match] = replace(merged.pop(each.match, each), **changes)
    return tuple(merged.values())


def require_allowed(session: Session, location: str) -> None:
    if not is_allowed(session.service, location):
        raise RefusedError(
            "The server may not read that location. Run the command where the files are, or start the server "
            "with --allow-location LOCATION."
        )


@operation("POST", "/ingest", role="admin")
def ingest_on_server(
    session: Session,
    location: str,
    name: str | None = None,
    tags: Sequence[Annotation] | None = None,
    exclude: Sequence[str] = (),
    options: Sequence[ReadOptions] = (),
    reset_options: bool = False,
    reread: bool = False,
    force: bool = False,
    dry_run: bool = False,
) -> IngestReport:
    """Have the server scan a folder or a URL. It must lie within one given to `kglake serve --allow-location`."""
    require_allowed(session, location)
    url = schemes.locate(location)  # which is what was allowed: the rest of a URL could lead a driver elsewhere
    return Scanner.on_server(session, session.service.readable).ingest(
        url, name, tags, exclude, options, reset_options=reset_options, reread=reread, force=force, dry_run=dry_run
    )
