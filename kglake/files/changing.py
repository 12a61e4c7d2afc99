"""Deleting, archiving, locking and moving managed files."""

from __future__ import annotations

from dataclasses import replace

from kglake.catalog.refs import Resolver, ref_of
from kglake.catalog.removed import unplace
from kglake.catalog.resources import Facts
from kglake.catalog.rights import require, verdict_on
from kglake.errors import InvalidInputError, RefusedError
from kglake.files.content import ContentStore
from kglake.files.places import managed_file, writable_place
from kglake.files.records import File, as_seen
from kglake.files.writing import FileWriter
from kglake.graph.terms import Term, literal
from kglake.graph.vocabulary import AGENT, DCT, DIRECTORY, FILE, GUARDS_GRAPH, KGL
from kglake.operation import Edit, Session, operation

_PRESENT = ("stored", "archived", "external")


def _find(session: Session, edit: Edit, ref: str, rights: str) -> Term:
    """One who may delete in a directory, and not read there, can name a file by its exact path."""
    with session.read() as view:
        directory = Resolver(view).path(ref.rpartition("/")[0]) if rights == "d" and "/" in ref else None
        if directory and directory in DIRECTORY and "d" in verdict_on(session, view, directory).rights:
            for file in edit.draft.subjects(KGL.path, literal(ref)):
                if file in FILE and edit.draft.has(file, KGL.guardedBy, directory, GUARDS_GRAPH):
                    return file
        file = managed_file(session, view, ref)
        require(session, view, file, rights)
        return file


def _done(session: Session, edit: Edit, writer: FileWriter, file: Term, action: str, message: str) -> File:
    facts = Facts(edit.draft, file)
    if edit.draft:
        writer.log(file, action)
        writer.commit(message, [file])
    return as_seen(session, file, facts.get(KGL.path), facts.get(KGL.status))


@operation("POST", "/files/delete")
def delete(session: Session, ref: str) -> File:
    """Delete a file's content for good, and free its name. Its record stays, under a savepoint."""
    store = ContentStore(session)
    with session.tenant.lease.hold(), store.staging() as staging, session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "d"), FileWriter(edit)
        writer.refuse_fixed(file, *_PRESENT)
        path, (place, name, savepoint) = ref_of(edit.draft, file), writer.whereabouts(file)
        location = writer.location(file)
        staging.note([location] if location else [])
        writer.put(file, place, name, writer.free_savepoint(place, name, savepoint, "deleted"))
        writer.empty(file)
        unplace(edit.draft, [file, *edit.draft.base.subjects(DCT.isPartOf, file)])
        deleted = _done(session, edit, writer, file, "delete", f"Delete {path}")
    if location and not store.owns(location):
        return replace(
            deleted, warnings=("The content stays, since the home that this one was restored from owns it.",)
        )
    return deleted


@operation("POST", "/files/archive")
def archive(session: Session, ref: str) -> File:
    """Set a file aside under a savepoint, and free its name. It keeps its URI, and its content can no longer change."""
    with session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "w"), FileWriter(edit)
        writer.refuse_fixed(file, "stored")
        path, (place, name, savepoint) = ref_of(edit.draft, file), writer.whereabouts(file)
        writer.put(file, place, name, writer.free_savepoint(place, name, savepoint, "archived"))
        writer.say(file, [(KGL.status, literal("archived"))])
        return _done(session, edit, writer, file, "archive", f"Archive {path}")


@operation("POST", "/files/lock")
def lock(session: Session, ref: str) -> File:
    """Stop everyone, yourself too, from replacing, moving or deleting a file. Its metadata can still change."""
    with session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "w"), FileWriter(edit)
        if not edit.draft.has(file, KGL.lockedBy, AGENT[session.actor]):
            writer.refuse_fixed(file, *_PRESENT)
            writer.say(file, [(KGL.lockedBy, AGENT[session.actor])])
        return _done(session, edit, writer, file, "lock", f"Lock {ref_of(edit.draft, file)}")


@operation("POST", "/files/unlock")
def unlock(session: Session, ref: str) -> File:
    """Lift your lock on a file, or as its owner or an admin over it, anyone's."""
    with session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "w"), FileWriter(edit)
        path, locker = ref_of(edit.draft, file), edit.draft.object(file, KGL.lockedBy)
        if locker and locker != AGENT[session.actor] and not verdict_on(session, edit.draft, file).manages:
            raise RefusedError(f"Only {AGENT(locker)}, who locked {path}, or an admin over it may unlock it.")
        writer.say(file, [], [KGL.lockedBy])
        return _done(session, edit, writer, file, "unlock", f"Unlock {path}")


@operation("POST", "/files/move")
def move(session: Session, ref: str, directory: str | None = None, name: str | None = None) -> File:
    """Move a file to a directory or a space (`@` is yours), rename it, or both. It takes on the permissions there."""
    if directory is None and name is None:
        raise InvalidInputError("Give a directory, a new name or both.")
    with session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "rd"), FileWriter(edit)
        writer.refuse_fixed(file, *_PRESENT)
        old_path, (place, old_name, savepoint) = ref_of(edit.draft, file), writer.whereabouts(file)
        with session.read() as view:
            place = writable_place(session, view, place.path if directory is None else directory)
        if name is None:
            name = old_name if place.owner else old_name.rpartition("/")[2]
        writer.put(file, place, name, savepoint)
        return _done(session, edit, writer, file, "move", f"Move {old_path} to {ref_of(edit.draft, file)}")
