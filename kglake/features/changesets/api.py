"""`lake.changesets`."""

from __future__ import annotations

import gzip
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from kglake.errors import InvalidInputError, KglakeError, LimitError, NotFoundError
from kglake.features.changesets import apply, memory
from kglake.features.changesets import diff as comparing
from kglake.features.changesets.apply import ChangesetReport
from kglake.features.changesets.diff import ChangesetDiff
from kglake.features.changesets.files import ChangesetFiles, Given
from kglake.features.changesets.lines import RejectedLine
from kglake.features.changesets.memory import graph_of
from kglake.features.changesets.names import Changeset, Kind, split_name
from kglake.features.changesets.reader import plan, read_change
from kglake.features.history import diff as timeline
from kglake.kernel.calls import Calls, listing
from kglake.kernel.operation import PAGE_SIZE
from kglake.kernel.times import State, spell_state
from kglake.kernel.user_files import PathLike, read_document, write_chunks
from kglake.settings import MEGABYTE
from kglake.store.terms import DEFAULT_GRAPH, Term

_REQUEST_BYTES, _REQUEST_FILES = 16 * MEGABYTE, 1000
_MOST_FILES = 9000  # a server takes 10,000 parts in a form


def _joined(first: ChangesetReport, then: ChangesetReport) -> ChangesetReport:
    lists = {name: value + getattr(then, name) for name, value in vars(first).items() if isinstance(value, tuple)}
    return replace(then, events=first.events + then.events, **lists)


def _append_rejects(path: PathLike | None, lines: Iterable[RejectedLine]) -> None:
    if path is None:
        return
    try:
        with Path(path).expanduser().open("a", encoding="utf-8") as file:
            for each in lines:
                file.write(f"# {' '.join(each.file.splitlines())}, line {each.line}: {each.reason}\n{each.text}\n")
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}.") from None


def _dump_or_state(side: PathLike | State) -> Path | State:
    if isinstance(side, os.PathLike) or (isinstance(side, str) and os.path.exists(os.path.expanduser(side))):
        return Path(side)
    if isinstance(side, str) and re.search(r"/|\.[A-Za-z]\w*$", side):
        raise NotFoundError(f"There is no file {side}.")
    return side


def _write(diff: ChangesetDiff, output: PathLike | BinaryIO) -> None:
    if not isinstance(output, str | os.PathLike):
        write_chunks(output, [comparing.as_patch(diff)])
        return
    path = Path(output).expanduser()
    if split_name(path.name)[1] == "patch" and path.suffix.lower() not in (".bz2", ".zst", ".zstd"):
        patch = comparing.as_patch(diff)
        write_chunks(path, [gzip.compress(patch, mtime=0) if path.suffix.lower() == ".gz" else patch])
        return
    if path.suffix[1:2].isalpha() and not path.is_dir():
        raise InvalidInputError(
            f"{path.name} is no name for a changeset. End it in .rdfp or .rdfp.gz, or name a folder."
        )
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be made: {error.strerror}.") from None
    for name, content in comparing.as_files(diff).items():
        write_chunks(path / name, [content])


class Changesets(Calls, under="changesets"):
    ls = listing(memory.list_changesets)

    def apply(
        self,
        *paths: Given,
        source: str | None = None,
        added: PathLike | BinaryIO | None = None,
        removed: PathLike | BinaryIO | None = None,
        modified: PathLike | BinaryIO | None = None,
        endpoint: str | None = None,
        rejects: PathLike | None = None,
        again: bool = False,
        sync: bool = True,
        dry_run: bool = False,
    ) -> ChangesetReport:
        """Apply changesets to the catalog or to a source's mirror, each as one commit, and once.

        In place of `paths`, the files `added`, `removed` and `modified` are one changeset, whatever their names.
        With `rejects`, bad lines are skipped, and appended to that file. Without `sync`, warehouses only report.
        """
        explicit: dict[Kind, PathLike | BinaryIO | None] = {"added": added, "removed": removed, "modified": modified}
        given = {kind: file for kind, file in explicit.items() if file is not None}
        if bool(paths) == bool(given):
            raise InvalidInputError("Name either changeset files and folders, or --added, --removed and --modified.")
        files = ChangesetFiles(self._settings)
        for path in paths:
            files.add(path)
        for file in given.values():
            files.add(file, stream_name="input", folders=False)
        files.hold_pipes()
        changesets = plan(files.names, list(given), files.document, self._settings)
        known = [] if again else self._known(changesets, files, source)
        skipped = set(map(id, known))
        report = ChangesetReport(source, skipped=tuple(each.name for each in known), warnings=tuple(files.warnings))
        _append_rejects(rejects, ())
        if len(known) == len(changesets) and sync and not dry_run:
            return _joined(report, self._run(apply.follow_changesets, source))
        for batch in self._batches([each for each in changesets if id(each) not in skipped], files, whole=dry_run):
            try:
                answer = self._run(
                    apply.apply_changesets,
                    [files.document(index) for each in batch for _, index in each.files],
                    source=source,
                    kinds=list(given),
                    endpoint=endpoint,
                    skip_bad_lines=rejects is not None,
                    again=again,
                    sync=sync,
                    dry_run=dry_run,
                )
            except KglakeError:
                if rejects is not None and not dry_run:
                    self._rescue_rejects(batch, files, source, rejects)
                raise
            _append_rejects(rejects, answer.rejects)
            report = _joined(report, answer)
        return report

    def diff(
        self,
        old: PathLike | State,
        new: PathLike | State | None = None,
        *,
        source: str | None = None,
        output: PathLike | BinaryIO | None = None,
    ) -> ChangesetDiff:
        """The changeset between two RDF files, or between two states of the catalog or of a source's mirror.

        It is written to a stream or a `.rdfp` file as RDF Patch, and to any other `output` as a folder of two files.
        """
        sides = [_dump_or_state(side) for side in (old, new) if side is not None]
        if dumps := [side for side in sides if isinstance(side, Path)]:
            if len(dumps) < 2:
                raise InvalidInputError("Compare two files that exist, or two commits or times.")
            documents = [read_document(dump, self._settings) for dump in dumps]
            found = self._run(comparing.diff_dumps, documents, source)
        else:
            first, *last = (spell_state(side) or "" for side in sides if not isinstance(side, Path))
            whole, graph = self._run(timeline.diff, first, last[0] if last else None), graph_of(source)[1:-1] or None
            added, removed = (
                [
                    (Term(each.subject), Term(each.predicate), Term(each.object), DEFAULT_GRAPH)
                    for each in half
                    if each.graph == graph
                ]
                for half in (whole.added, whole.removed)
            )
            found = comparing.diff_of(added, removed)
        if output is not None:
            _write(found, output)
        return found

    def _known(self, changesets: Sequence[Changeset], files: ChangesetFiles, source: str | None) -> list[Changeset]:
        known = []
        for start in range(0, len(changesets), PAGE_SIZE):
            page = changesets[start : start + PAGE_SIZE]
            keyed = [(each.key(lambda index: files.document(index).content), each) for each in page]
            found = set(self._run(memory.known_changesets, {key: each.kinds for key, each in keyed}, source))
            known += [each for key, each in keyed if key in found]
        return known

    def _batches(self, changesets: list[Changeset], files: ChangesetFiles, *, whole: bool) -> Iterator[list[Changeset]]:
        """A dry run is one request, since each changeset builds on the draft of those before it."""
        limit = self._settings.load_mb * MEGABYTE
        most_bytes, most_files = (limit, _MOST_FILES) if whole else (min(_REQUEST_BYTES, limit / 2), _REQUEST_FILES)
        batch: list[Changeset] = []
        size = count = 0
        for each in changesets:
            own = sum(files.size(index) for _, index in each.files)
            if batch and (size + own > most_bytes or count + len(each.files) > most_files):
                if whole:
                    raise LimitError(
                        f"A dry run takes at most {_MOST_FILES:,} files and {self._settings.load_mb:,g} MB (the "
                        "setting load_mb). Try it on the first changesets only."
                    )
                yield batch
                batch, size, count = [], 0, 0
            batch.append(each)
            size, count = size + own, count + len(each.files)
        if batch:
            yield batch

    def _rescue_rejects(
        self, batch: list[Changeset], files: ChangesetFiles, source: str | None, path: PathLike
    ) -> None:
        """A request that failed gives no report, though the changesets before the failure were applied."""
        with suppress(KglakeError):
            for each in self._known(batch, files, source):
                parts = [(kind, files.document(index)) for kind, index in each.files]
                _append_rejects(path, read_change(parts, graph_of(source), self._settings, skip=True).rejects)
