"""What was done with files: each one's operations, and statistics over all that the caller can see."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from kglake.access.sight import PLAIN_MESSAGE
from kglake.errors import NotFoundError
from kglake.features.uploads.download_log import DOWNLOAD, record_downloads
from kglake.features.uploads.writer import MOVE_OUT
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.facts import Facts
from kglake.model.files import find_file
from kglake.model.refs import Resolver
from kglake.store.history import commit_time
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, NO_TERM, Term, literal, text_of
from kglake.store.vocabulary import (
    AGENT,
    COMMIT,
    DCAT,
    DCT,
    GUARDS_GRAPH,
    HISTORY_GRAPH,
    KGL,
    OPERATION,
    OPERATIONS_GRAPH,
    PROV,
    RDFS,
)


@dataclass(frozen=True)
class FileOperation:
    """`action` is upload, overwrite, append, archive, restore, register, download, lock, unlock, move or delete.

    Any other change of the record, such as a share, a link or new metadata, is an `edit`. A directory has a `move out`
    for each file that left it.
    """

    commit: str
    time: datetime
    actor: str
    action: str
    message: str
    size: int | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class Tally:
    name: str
    count: int
    size: int


@dataclass(frozen=True)
class Statistics:
    """`files`, `size` and all groups but `by_status` count the managed files that have content, largest first.

    `operations` counts each action, with the bytes that it stored or sent.
    """

    files: int
    size: int
    by_status: tuple[Tally, ...]
    by_directory: tuple[Tally, ...]
    by_extension: tuple[Tally, ...]
    by_uploader: tuple[Tally, ...]
    operations: tuple[Tally, ...]


class _Step(NamedTuple):
    time: datetime
    cursor: str
    commit: Term
    subject: Term
    action: str


def _action(view: Store, step: Term) -> str:
    return text_of(view.object(step, KGL.action, OPERATIONS_GRAPH) or Term('"edit"'))


def _subjects(view: Store, ref: str, actor: str) -> list[Term]:
    """A file and its operations. Of one that went where it is hidden, only the directory's record of that."""
    try:
        file = find_file(view, ref, actor, ever=True)
    except NotFoundError:
        path, _, name = ref.strip("/").rpartition("/")
        directory, steps = Resolver(view).path(path), view.subjects(KGL.name, literal(name), OPERATIONS_GRAPH)
        if steps := [each for each in steps if directory and view.has(each, PROV.used, directory, OPERATIONS_GRAPH)]:
            return steps
        raise
    return [file, *view.subjects(PROV.used, file, OPERATIONS_GRAPH)]


@operation("GET", "/files/history")
def file_history(
    session: Session, ref: str, cursor: str | None = None, limit: int = PAGE_SIZE, action: str | None = None
) -> Page[FileOperation]:
    """List the operations on a file or a directory, newest first: all, or those of one `action`.

    A path that is free again stands for what last had it.
    """
    check_limit(limit)
    record_downloads(session, is_patient=False)
    with session.read() as view:
        steps, subjects = dict[str, _Step](), _subjects(view, ref, session.actor)
        for each in subjects:
            for commit in view.subjects(KGL.changed, each, HISTORY_GRAPH):
                if time := commit_time(view, commit):
                    name, kind = COMMIT(commit), _action(view, each)
                    if kind == DOWNLOAD:  # one commit records many, some seconds later
                        name += f".{OPERATION(each)}"
                        time = Facts(view, each, OPERATIONS_GRAPH).get(PROV.endedAtTime, datetime) or time
                    steps[name] = _Step(time, name, commit, each, kind)
        rest = sorted((each for each in steps.values() if action in (None, each.action)), reverse=True)
        if cursor:
            rest = [each for each in rest if cursor in steps and each < steps[cursor]]

        def described(step: _Step) -> FileOperation:
            said, facts = Facts(view, step.commit, HISTORY_GRAPH), Facts(view, step.subject, OPERATIONS_GRAPH)
            actor, message = AGENT(said.values[PROV.wasAssociatedWith][0]), said.get(RDFS.comment)
            message = facts.get(RDFS.comment) or message if message == PLAIN_MESSAGE else message
            measures = facts.get(DCAT.byteSize, int), facts.get(KGL.sha256)
            return FileOperation(COMMIT(step.commit), step.time, actor, step.action, message, *measures)

        return Page.of(rest, limit, described, lambda step: step.cursor)


def _values(view: Store, predicate: Term, graph: Term = DEFAULT_GRAPH) -> dict[Term, Term]:
    return dict(view.pairs(None, predicate, None, graph, None) or ())


def _tallies(named: Iterable[tuple[str, Term]], sizes: Mapping[Term, Term]) -> tuple[Tally, ...]:
    counts, totals = Counter[str](), Counter[str]()
    for name, each in named:
        counts[name] += 1
        totals[name] += int(size) if (size := text_of(sizes.get(each, Term('"0"')))).isdecimal() else 0
    return tuple(Tally(name, counts[name], totals[name]) for name in sorted(counts, key=lambda n: (-totals[n], n)))


@operation("GET", "/files/statistics")
def statistics(session: Session) -> Statistics:
    """Count the managed files that you can see, their bytes, and the operations on them."""
    record_downloads(session, is_patient=False)
    with session.read() as view:
        guarded = _values(view, KGL.guardedBy, GUARDS_GRAPH)
        status = {file: said for file, said in _values(view, KGL.status).items() if file in guarded}
        sizes, paths = _values(view, DCAT.byteSize), _values(view, KGL.path)
        parents, names, uploaders = (_values(view, each) for each in (DCT.isPartOf, KGL.name, KGL.uploadedBy))
        actions, moved = (_values(view, each, OPERATIONS_GRAPH) for each in (KGL.action, DCAT.byteSize))
    actions = {step: action for step, action in actions.items() if text_of(action) != MOVE_OUT}  # it is a move too
    kept = [file for file, said in status.items() if text_of(said) in ("stored", "archived")]

    def extension(file: Term) -> str:
        stem, dot, ending = text_of(names.get(file, EMPTY)).rpartition(".")
        return ending.lower() if stem and dot else ""

    by_directory = _tallies(((text_of(paths.get(parents.get(file, NO_TERM), EMPTY)), file) for file in kept), sizes)
    return Statistics(
        files=len(kept),
        size=sum(each.size for each in by_directory),
        by_status=_tallies(((text_of(said), file) for file, said in status.items()), sizes),
        by_directory=by_directory,
        by_extension=_tallies(((extension(file), file) for file in kept), sizes),
        by_uploader=_tallies(((AGENT(uploaders.get(file, AGENT[""])), file) for file in kept), sizes),
        operations=_tallies(((text_of(action), step) for step, action in actions.items()), moved),
    )
