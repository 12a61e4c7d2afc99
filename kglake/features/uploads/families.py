"""Which records are versions of one file: its savepoints, and what was archived or deleted under its name."""

from __future__ import annotations

from datetime import datetime

from kglake.errors import RefusedError
from kglake.kernel.operation import Session
from kglake.model.facts import Facts
from kglake.model.files import is_record, namesakes, plain_path
from kglake.model.refs import name_of, ref_of
from kglake.model.rights import verdict_on
from kglake.store.history import commit_time
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, HISTORY_GRAPH, KGL, OPERATIONS_GRAPH, PROV


def _moves(whole: View, role: Term, term: Term) -> list[tuple[Term, str, datetime]]:
    """The file, the old path and the time of each move whose record of a change has this term in this role."""
    found = []
    for change in whole.subjects(role, term, HISTORY_GRAPH):
        facts = whole.describe(change, HISTORY_GRAPH)
        if facts[KGL.property] == [KGL.path] and facts[KGL.oldValue] and facts[KGL.newValue]:
            old, new = text_of(facts[KGL.oldValue][0]), text_of(facts[KGL.newValue][0])
            time = commit_time(whole, facts[KGL.inCommit][0])
            if time and not new.startswith(f"{old}@"):  # as after an archive or a delete
                found.append((facts[KGL.resource][0], old, time))
    return found


def _settled(whole: View, version: Term) -> datetime:
    """When it was last written or moved."""
    steps = [Facts(whole, step, OPERATIONS_GRAPH) for step in whole.subjects(PROV.used, version, OPERATIONS_GRAPH)]
    moved = [step.get(PROV.endedAtTime, datetime) for step in steps if step.get(KGL.action) == "move"]
    time: datetime = max([Facts(whole, version).get(DCT.modified, datetime), *moved])
    return time


def _left_by(whole: View, version: Term) -> Term | None:
    """The file that moved away without this version, as files did before their versions went with them."""
    if not whole.has(version, KGL.savepoint):
        return None
    path = plain_path(whole, version)
    origins = [each for each in whole.objects(version, PROV.specializationOf) if is_record(whole, each)]
    moves = [move for each in origins for move in _moves(whole, KGL.resource, each)]
    moves += [move for move in _moves(whole, KGL.oldValue, literal(path)) if is_record(whole, move[0])]
    settled = _settled(whole, version) if moves else None
    later = sorted((time, file) for file, _, time in moves if settled and time > settled)
    return next((file for _, file in later if plain_path(whole, file) != path), None)


def versions_of(session: Session, whole: View, file: Term) -> list[Term]:
    """What moves with a file. With a savepoint of it, only what was archived from that savepoint does.

    A version that the file once left behind comes too, if the caller may move it.
    """
    path = plain_path(whole, file)
    near, far = namesakes(whole, path), set(whole.subjects(PROV.specializationOf, file))
    if whole.has(file, KGL.savepoint):
        near &= far
    else:
        far.update(each for _, old, _ in _moves(whole, KGL.resource, file) for each in namesakes(whole, old))
    near = {each for each in near if is_record(whole, each) and _left_by(whole, each) in (None, file)}
    far = {each for each in far - near if is_record(whole, each) and _left_by(whole, each) == file}
    return sorted(each for each in (near | far) - {file} if {"r", "d"} <= set(verdict_on(session, whole, each).rights))


def require_file_too(session: Session, whole: View, version: Term) -> None:
    """A version that was left behind is only for those who may also read its file, wherever that went."""
    if not session.account:
        return
    files = reachable([version], lambda each: filter(None, [_left_by(whole, each)])) - {version}
    if any("r" not in verdict_on(session, whole, each).rights for each in files):
        raise RefusedError(
            f"{ref_of(whole, version)} is a version of {name_of(whole, version)}, which was moved to where "
            f"{session.actor} may not read. It can only be deleted here."
        )
