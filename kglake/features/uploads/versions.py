"""A file's versions: listing them, and making an archived one current."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from kglake.features.uploads.downloads import open_content
from kglake.features.uploads.families import require_file_too
from kglake.features.uploads.orders import Order
from kglake.features.uploads.records import File, as_seen, file_of
from kglake.features.uploads.uploads import store_files
from kglake.features.uploads.writer import STAMP, ManagedFiles
from kglake.kernel.operation import PAGE_SIZE, Page, Session, Upload, check_limit, operation
from kglake.model.facts import Facts
from kglake.model.files import find_file, find_managed_file, namesakes, plain_path, status_of
from kglake.model.refs import ref_of
from kglake.model.rights import require
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, FILE, GUARDS_GRAPH, KGL, PROV


def _order(view: View, file: Term) -> str:
    modified = Facts(view, file).get(DCT.modified, datetime)
    return f"{modified.timestamp() if modified else 0:020.6f} {text_of(file)}"


@operation("GET", "/files/versions")
def list_versions(session: Session, ref: str, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[File]:
    """List a file's other versions, newest first: those archived from it, and those of its name at any savepoint."""
    check_limit(limit)
    with session.read() as view:
        file = find_file(view, ref, session.actor)
        found = namesakes(view, plain_path(view, file))
        for current in (file, *view.objects(file, PROV.specializationOf)):
            found.update([current], view.subjects(PROV.specializationOf, current))
        keyed = [(_order(view, each), each) for each in found - {file} if each in FILE and view.has(each, KGL.status)]
        rest = sorted((each for each in keyed if cursor is None or each[0] < cursor), reverse=True)
        page = tuple(file_of(view, each) for _, each in rest[:limit])
        return Page(page, rest[limit - 1][0] if len(rest) > limit else None)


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
            writer.commit(f"Restore {old_path}", [file])
    if is_free:
        return as_seen(session, file, path, "stored")
    _, facts, stream = open_content(session, text_of(file))
    order = Order.of([name], place.path, facts.properties(), None, savepoint, "archive", None)
    with stream:
        return store_files(session, replace(order, restores=file), [Upload(name, stream)])[0]
