"""Deleting, archiving, restoring, locking and moving managed files."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from kglake.errors import InvalidInputError, RefusedError
from kglake.features.uploads.commits import Order
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.downloads import open_content
from kglake.features.uploads.families import require_file_too, versions_of
from kglake.features.uploads.places import Place, writable_place
from kglake.features.uploads.quotas import recharge
from kglake.features.uploads.records import File, as_seen
from kglake.features.uploads.uploads import store_files
from kglake.features.uploads.writer import STAMP, ManagedFiles
from kglake.kernel.notices import notices_of
from kglake.kernel.operation import Edit, Session, Upload, operation
from kglake.model.facts import Facts
from kglake.model.files import find_managed_file, plain_path, status_of
from kglake.model.refs import Resolver, ref_of
from kglake.model.removed import unplace
from kglake.model.rights import require, verdict_on
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, DCT, DIRECTORY, FILE, GUARDS_GRAPH, KGL, PROV

_PRESENT = ("stored", "archived", "external")


def _find(session: Session, edit: Edit, ref: str, rights: str) -> Term:
    """One who may delete in a directory, and not read there, can name a file by its exact path."""
    with session.read() as view:
        directory = Resolver(view).path(ref.rpartition("/")[0]) if rights == "d" and "/" in ref else None
        if directory and directory in DIRECTORY and "d" in verdict_on(session, view, directory).rights:
            for file in edit.draft.subjects(KGL.path, literal(ref)):
                if file in FILE and edit.draft.has(file, KGL.guardedBy, directory, GUARDS_GRAPH):
                    return file
        file = find_managed_file(view, ref, session.actor)
        require(session, view, file, rights)
        return file


def _done(session: Session, edit: Edit, writer: ManagedFiles, file: Term, action: str, message: str) -> File:
    facts, warnings = Facts(edit.draft, file), tuple[str, ...]()
    if edit.draft:
        writer.log(file, action)
        warnings = writer.commit(message, [file])
    return as_seen(session, file, facts.get(KGL.path), facts.get(KGL.status), warnings)


@operation("POST", "/files/delete")
def delete(session: Session, ref: str) -> File:
    """Delete a file's content for good, and free its name. Its record stays, under a savepoint. Its shares end."""
    store = ContentStore(session)
    with session.tenant.lease.hold(), store.staging() as staging, session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "d"), ManagedFiles(edit)
        writer.refuse_fixed(file, *_PRESENT)
        path, (place, name, savepoint) = ref_of(edit.draft, file), writer.whereabouts(file)
        location = writer.location(file)
        staging.note([location] if location else [])
        writer.put(file, place, name, writer.free_savepoint(place, name, savepoint, "deleted"))
        writer.empty(file)
        unplace(edit.draft, [file, *edit.draft.base.subjects(DCT.isPartOf, file)])
        deleted = _done(session, edit, writer, file, "delete", f"Delete {path}")
    deleted = replace(deleted, warnings=deleted.warnings + notices_of(session, writer.committed))
    if location and not store.owns(location):
        note = "The content stays, since the home that this one was restored from owns it."
        return replace(deleted, warnings=(note, *deleted.warnings))
    return deleted


@operation("POST", "/files/archive")
def archive(session: Session, ref: str) -> File:
    """Set a file aside under a savepoint, and free its name. It keeps its URI, and its content can no longer change."""
    with session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "w"), ManagedFiles(edit)
        writer.refuse_fixed(file, "stored")
        path, (place, name, savepoint) = ref_of(edit.draft, file), writer.whereabouts(file)
        writer.put(file, place, name, writer.free_savepoint(place, name, savepoint, "archived"))
        writer.say(file, [(KGL.status, literal("archived"))])
        return _done(session, edit, writer, file, "archive", f"Archive {path}")


@operation("POST", "/files/lock")
def lock(session: Session, ref: str) -> File:
    """Stop everyone, yourself too, from replacing, moving or deleting a file. Its metadata can still change."""
    with session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "w"), ManagedFiles(edit)
        if not edit.draft.has(file, KGL.lockedBy, AGENT[session.actor]):
            writer.refuse_fixed(file, *_PRESENT)
            writer.say(file, [(KGL.lockedBy, AGENT[session.actor])])
        return _done(session, edit, writer, file, "lock", f"Lock {ref_of(edit.draft, file)}")


@operation("POST", "/files/unlock")
def unlock(session: Session, ref: str) -> File:
    """Lift your lock on a file, or as its owner or an admin over it, anyone's."""
    with session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "w"), ManagedFiles(edit)
        path, locker = ref_of(edit.draft, file), edit.draft.object(file, KGL.lockedBy)
        if locker and locker != AGENT[session.actor] and not verdict_on(session, edit.draft, file).manages:
            raise RefusedError(f"Only {AGENT(locker)}, who locked {path}, or an admin over it may unlock it.")
        writer.say(file, [], [KGL.lockedBy])
        return _done(session, edit, writer, file, "unlock", f"Unlock {path}")


def _log_departures(writer: ManagedFiles, whole: View, file: Term, versions: list[Term], to: Place) -> None:
    leaving = defaultdict[Term, list[Term]](list)
    for each in (file, *versions):
        leaving[whole.objects(each, KGL.guardedBy, GUARDS_GRAPH)[0]].append(each)
    for guard, (first, *others) in leaving.items():
        if guard in DIRECTORY and guard != to.iri:
            name = ref_of(whole, first).rpartition("/")[2]
            writer.log_departure(Place(guard, ref_of(whole, guard)), name, len(others))


@operation("POST", "/files/move")
def move(session: Session, ref: str, directory: str | None = None, *, name: str | None = None) -> File:
    """Move a file to a directory or a space (`@` is yours), rename it, or both. It takes on the permissions there.

    Its versions go with it: savepoints, and what was archived or deleted under its name.
    """
    if directory is None and name is None:
        raise InvalidInputError("Give a directory, a new name or both.")
    with session.edit_whole() as edit:
        file, writer = _find(session, edit, ref, "rd"), ManagedFiles(edit)
        writer.refuse_fixed(file, *_PRESENT)
        require_file_too(session, edit.draft, file)
        old_path, (old_place, old_name, savepoint) = ref_of(edit.draft, file), writer.whereabouts(file)
        with session.read() as view:
            place = writable_place(session, view, old_place.path if directory is None else directory)
        if name is None:
            name = old_name if place.owner else old_name.rpartition("/")[2]
        draft, path = edit.draft, place.path_of(name, None)
        versions = [each for each in versions_of(session, draft, file) if plain_path(draft, each) != path]
        _log_departures(writer, draft, file, versions, place)
        if plain_path(draft, file) != path:
            writer.say(file, [], [PROV.specializationOf])  # a version that moves alone becomes a file of its own
        writer.put(file, place, name, savepoint)
        for version in versions:
            writer.refuse_fixed(version, *_PRESENT, "deleted")
            writer.put_version(version, place, name)
            writer.log(version, "move")
        if draft:
            recharge(session, edit, [file, *versions], place)
        return _done(session, edit, writer, file, "move", f"Move {old_path} to {ref_of(edit.draft, file)}")


@operation("POST", "/files/restore")
def restore(session: Session, ref: str) -> File:
    """Make an archived version the current one, and give that.

    If the file that it was archived from, or another of its name, is stored, it is uploaded there with the mode
    `archive`. Otherwise it takes its name back, and keeps its URI.
    """
    with session.edit_whole() as edit:
        with session.read() as view:
            file = find_managed_file(view, ref, session.actor)
            require(session, view, file, "rw")
            origins = [each for each in view.objects(file, PROV.specializationOf) if view.has(each, g=GUARDS_GRAPH)]
            current = min((each for each in origins if each in FILE and status_of(view, each) == "stored"), default="")
        writer, old_path = ManagedFiles(edit), ref_of(edit.draft, file)
        writer.refuse_fixed(file, "archived")
        require_file_too(session, edit.draft, file)
        place, name, savepoint = writer.whereabouts(Term(current or file))
        savepoint = savepoint if current else STAMP.sub("", savepoint or "") or None
        path = place.path_of(name, savepoint)
        if is_free := not edit.draft.has(None, KGL.path, literal(path)):
            writer.put(file, place, name, savepoint)
            writer.say(file, [(KGL.status, literal("stored"))], [PROV.specializationOf])
            writer.log(file, "restore")
            warnings = writer.commit(f"Restore {old_path}", [file])
    if is_free:
        return as_seen(session, file, path, "stored", warnings)
    _, facts, stream = open_content(session, text_of(file))
    order = Order.of([name], place.path, facts.properties(), None, savepoint, "archive", None)
    with stream:
        return store_files(session, replace(order, restores=file), [Upload(name, stream)])[0]
