"""`changeset apply`: one commit for each changeset that is new to its target."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from kglake.errors import InvalidInputError, KglakeError, RefusedError
from kglake.features.changesets.endpoint import Endpoint, untyped
from kglake.features.changesets.lines import RejectedLine
from kglake.features.changesets.memory import Memory, graph_of
from kglake.features.changesets.names import Changeset, Kind
from kglake.features.changesets.reader import Change, plan, read_change
from kglake.features.warehouse.events.summary import ChangeEvents
from kglake.features.warehouse.reactions import Reaction
from kglake.features.warehouse.reports import WarehouseReport
from kglake.kernel.operation import Edit, Session, operation
from kglake.store.collector import collector_paused
from kglake.store.delta import fold_in
from kglake.store.documents import Document
from kglake.store.draft import Draft
from kglake.store.marks import Asserted, inferred_graph
from kglake.store.terms import Quad, Term
from kglake.store.view import View


@dataclass(frozen=True)
class AppliedChangeset:
    """`added` and `removed` count the triples that came and went, and `absent` those to remove that were not there.

    `typed` subjects got their types from the endpoint. `commit` is None in a dry run.
    """

    name: str
    commit: str | None
    added: int
    removed: int
    absent: int = 0
    typed: int = 0


@dataclass(frozen=True)
class ChangesetReport:
    """`source` is None for the catalog. `skipped` names the changesets that had been applied before.

    `events` and `warehouses` are of their net effect. A folder that takes several requests has a report for each.
    """

    source: str | None
    applied: tuple[AppliedChangeset, ...] = ()
    skipped: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    rejects: tuple[RejectedLine, ...] = ()
    warnings: tuple[str, ...] = ()
    events: ChangeEvents = field(default_factory=ChangeEvents)
    warehouses: tuple[WarehouseReport, ...] = ()


class Application:
    """One request's changesets. `removed` and `added` are the net effect of those done, even after one has failed."""

    def __init__(
        self, session: Session, source: str | None, endpoint: str | None, *, skip_bad_lines: bool, again: bool
    ) -> None:
        self._session, self._source, self._skips, self._again = session, source, skip_bad_lines, again
        self.graph = graph_of(source)
        self._endpoint = None if endpoint is None else Endpoint(endpoint, self.graph, session.settings)
        self.removed: set[Quad] = set()
        self.added: set[Quad] = set()
        self._applied: list[AppliedChangeset] = []
        self._skipped: list[str] = []
        self._gaps: list[str] = []
        self._rejects: list[RejectedLine] = []
        self._warnings: list[str] = []

    def report(self) -> ChangesetReport:
        lists = tuple(self._applied), tuple(self._skipped), tuple(self._gaps), tuple(self._rejects)
        return ChangesetReport(self._source, *lists, tuple(dict.fromkeys(self._warnings)))

    def commit(self, changesets: Sequence[Changeset], files: Sequence[Document]) -> None:
        for changeset in changesets:
            try:
                self._apply(changeset, files, None)
            except KglakeError as error:
                said = str(error) if changeset.name in str(error) else f"Changeset {changeset.name}: {error}"
                if self._applied:
                    said += (
                        f"\nThe changesets up to {self._applied[-1].name} were applied, and a second run resumes there."
                        " Warehouses follow them then, or at `kglake warehouse sync`."
                    )
                error.args = (said,)
                raise

    def rehearse(self, edit: Edit, changesets: Sequence[Changeset], files: Sequence[Document]) -> None:
        """Put them all in one draft, and judge that. It is left with its inferences, and is never stored."""
        for changeset in changesets:
            self._apply(changeset, files, edit)
        self._warnings += edit.commit("Apply changesets", dry_run=True, trusted=bool(self.graph)).warnings

    @contextmanager
    def _view(self, rehearsal: Edit | None) -> Iterator[View]:
        with nullcontext(rehearsal.draft) if rehearsal else self._session.read() as view:
            yield view

    def _is_skipped(self, view: View, changeset: Changeset, key: str) -> bool:
        if is_known := not self._again and Memory(view, self.graph).has(key, changeset.kinds):
            self._skipped.append(changeset.name)
        return is_known

    def _apply(self, changeset: Changeset, files: Sequence[Document], rehearsal: Edit | None) -> None:
        """Other writers go on while the files are read and the endpoint is asked."""
        key = changeset.key(lambda index: files[index].content)
        with self._view(rehearsal) as view:
            if self._is_skipped(view, changeset, key):
                return
        if changeset.id and changeset.id == changeset.previous:
            raise InvalidInputError(f"The patch {changeset.name} names itself as the previous one. Mend its header.")
        parts = [(kind, files[index]) for kind, index in changeset.files]
        change = read_change(parts, self.graph, self._session.settings, skip=self._skips)
        types: set[Quad] = set()
        if self._endpoint:
            with self._view(rehearsal) as view:
                subjects = untyped(view, change, self.graph)
            change.added |= (types := self._endpoint.types(subjects, change.warnings))
        with nullcontext(rehearsal) if rehearsal else self._session.edit() as edit:
            if self._is_skipped(edit.draft, changeset, key):  # by another writer, meanwhile
                return
            self._remember(edit, changeset, key)
            gone, come, absent = _draft_change(edit, change, self.graph)
            commit = None
            if not rehearsal:
                message = f"Apply changeset {changeset.name}" + (f" to {self._source}" if self._source else "")
                outcome = edit.commit(message, trusted=bool(self.graph))
                commit = outcome.commit
                change.warnings += outcome.warnings
        fold_in(self.removed, self.added, gone, come)
        typed = len({quad[0] for quad in types})
        self._applied.append(AppliedChangeset(changeset.name, commit, len(come), len(gone), absent, typed))
        self._rejects += change.rejects
        self._warnings += change.warnings

    def _remember(self, edit: Edit, changeset: Changeset, key: str) -> None:
        memory, place, name = Memory(edit.draft, self.graph), changeset.place, changeset.name
        latest = memory.latest(place) if place else None
        if changeset.previous:
            if not memory.has_patch(changeset.previous):
                self._gaps.append(f"Missing before {name}: the patch {changeset.previous}.")
        elif place and latest and latest < place and (missing := place.missing_since(latest)):
            self._gaps.append(f"Missing before {name}: {missing}.")
        if not self._again and place and latest and place < latest:
            self._warnings.append(
                f"{name} was applied out of order, after {latest.name()}, and may have undone later changes. "
                "Apply the later ones once more, with --again."
            )
        if not self._again and changeset.id and memory.has_patch(changeset.id):
            self._warnings.append(f"{name} has the id {changeset.id}, as has another patch that was applied before.")
        memory.keep(edit.draft, changeset, key, latest)


def _may_sync(session: Session) -> bool:
    return not session.account or session.account.is_admin


@operation("POST", "/changesets/follow")
def follow_changesets(session: Session, source: str | None = None) -> ChangesetReport:
    """Sync the warehouses that read a source, as applying does, when all of its changesets were applied before."""
    with session.read() as view:
        reaction = Reaction(view, graph_of(source), (), (), preview=False)
    if _may_sync(session):
        reaction.follow(session)
    behind = tuple(each for each in reaction.reports if each.commits or each.runs)
    return ChangesetReport(source, warnings=tuple(reaction.warnings), warehouses=behind)


@operation("POST", "/changesets/apply")
def apply_changesets(
    session: Session,
    files: Sequence[Document],
    source: str | None = None,
    kinds: Sequence[Kind] = (),
    endpoint: str | None = None,
    skip_bad_lines: bool = False,
    again: bool = False,
    sync: bool = True,
    dry_run: bool = False,
) -> ChangesetReport:
    """Apply the changesets in these files to the catalog or to a source's mirror, each as one commit, and once.

    A file's name, with its folders, says which changeset it is of. Given their `kinds`, the files are one changeset.
    With `sync`, an admin's changesets are followed by the warehouses that read them. Else their impact is only given.
    """
    if source is not None and not _may_sync(session):
        raise RefusedError("Only an admin may apply changesets to a source's mirror, since warehouses read it.")
    application = Application(session, source, endpoint, skip_bad_lines=skip_bad_lines, again=again)
    files = [replace(file, name=file.name.replace("\\", "/")) for file in files]
    changesets = plan([file.name for file in files], kinds, files.__getitem__, session.settings)
    follows = sync and not dry_run and _may_sync(session)
    react = partial(Reaction, graph=application.graph, removed=application.removed, added=application.added)
    if dry_run:
        with session.edit() as edit:
            application.rehearse(edit, changesets, files)
            reaction = react(edit.draft, preview=True)
        reaction.preview(session, is_stored=False)
    else:
        application.commit(changesets, files)
        with session.read() as view, collector_paused():
            reaction = react(view, preview=not follows)
        if follows:
            reaction.follow(session)
        else:
            reaction.preview(session, is_stored=True)
    report = application.report()
    warnings = (*report.warnings, *reaction.warnings)
    return replace(report, warnings=warnings, events=reaction.events, warehouses=tuple(reaction.reports))


def _draft_change(edit: Edit, change: Change, graph: Term) -> tuple[set[Quad], set[Quad], int]:
    """Gives the asserted quads that go, those that come, and how many of the removed ones were not there."""
    draft = edit.draft
    # A mirror has no claims, and no marks of inference unless it was opted in.
    is_plain = bool(graph) and not draft.base.has(g=inferred_graph(graph))
    view: View = draft if is_plain else Asserted(draft)
    cleared = {quad for s, g in change.cleared for quad in view.match(s, g=g)} - change.added
    replaced = {quad for s, p, g in change.replaced for quad in view.match(s, p, g=g)} - change.added
    removed = change.removed - change.added
    held = _held(draft, removed | change.added) if is_plain else {q for q in removed | change.added if view.has(*q)}
    gone, come = cleared | replaced | (removed & held), change.added - held
    if is_plain:
        pending, back = gone & draft.added, come & draft.removed  # from earlier changesets of a dry run
        draft.remove(pending)
        draft.remove_stored(gone - pending)
        draft.removed -= back
        draft.add_new(come - back)
    else:
        edit.claims.remove(removed | replaced)
        edit.claims.remove(cleared, veto=False)
        edit.claims.add(change.added, endorse=False)
    draft.respelled += change.respelled
    return gone, come, len(removed - held)


def _held(draft: Draft, quads: Collection[Quad]) -> set[Quad]:
    return (draft.base.among(quads) - draft.removed) | (draft.added & quads)
