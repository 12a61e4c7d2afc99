"""Managed directories: workspaces whose permissions hold for the files directly in them."""

from __future__ import annotations

import secrets
from dataclasses import dataclass

from kglake.access.guards import read_guard, set_access
from kglake.access.rule import DEFAULT_ADMIN
from kglake.errors import ConflictError, InvalidInputError
from kglake.features.schemas.schemas import remove_rule
from kglake.features.uploads.commits import Metadata
from kglake.features.uploads.places import check_path, managed_directory, refuse_taken
from kglake.features.uploads.writer import ManagedFiles
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.file_writer import placed
from kglake.model.properties import put_properties
from kglake.model.refs import children, ref_of
from kglake.model.rights import require, require_manager, verdict_on
from kglake.model.tree import lineage_of
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, DIRECTORY, KGL, RDF

_DEEPEST = 32


@dataclass(frozen=True)
class Directory:
    """`rights` are your own. `files` counts those directly in it that you can see.

    `sources` are the paths of the scanned sources, folders and tables that were placed under its permissions.
    """

    path: str
    iri: str
    owner: str | None
    rights: str
    files: int
    sources: tuple[str, ...] = ()


def _directory(session: Session, view: View, directory: Term) -> Directory:
    files = sum(each not in DIRECTORY for each in children(view, directory))
    owner, rights = read_guard(view, directory).holder, verdict_on(session, view, directory).rights
    governed = view.subjects(KGL.governedBy, directory, ACCESS_GRAPH)
    sources = sorted(ref_of(view, each) for each in governed if view.has(each, KGL.path))
    return Directory(ref_of(view, directory), text_of(directory), owner, rights, files, tuple(sources))


@operation("POST", "/directories/add", role="admin")
def add_directory(session: Session, path: str, *, metadata: Metadata | None = None) -> Directory:
    """Make a directory that you own, and any that are missing above it. One that is there already is no error."""
    path = check_path(path.strip("/"), "A directory's path")
    if path.startswith("@") or path.count("/") >= _DEEPEST:
        raise InvalidInputError(f"A directory's path cannot start with @, or have more than {_DEEPEST} levels.")
    with session.edit_whole() as edit:
        writer, missing, parent = ManagedFiles(edit), [], None
        with session.read() as view:
            for each in lineage_of(path)[:-1]:
                if view.has(None, KGL.path, literal(each)):
                    parent = managed_directory(view, each)
                    break
                missing.append(each)
            if parent and missing:
                require_manager(session, view, parent, "make a directory in")
        for each in reversed(missing):
            refuse_taken(edit.draft, each)
            made = DIRECTORY[secrets.token_hex(12)]
            pairs = placed(each, each.rpartition("/")[2], parent)
            writer.say(parent := made, [(RDF.type, KGL.Directory), (RDF.type, KGL.ManagedDirectory), *pairs])
            set_access(edit.draft, made, [(KGL.heldBy, AGENT[session.actor if session.account else DEFAULT_ADMIN])])
        assert parent
        if metadata:
            if not missing:
                require(session, edit.draft, parent, "w")
            put_properties(edit, parent, metadata)
        writer.commit(f"Add the directory {path}", [parent])
        with session.read() as view:
            return _directory(session, view, managed_directory(view, path))


@operation("POST", "/directories/remove", role="admin")
def remove_directory(session: Session, path: str) -> Directory:
    """Remove an empty directory, with its rule and its permissions."""
    with session.edit_whole() as edit:
        with session.read() as view:
            directory, draft = managed_directory(view, path), edit.draft
            require_manager(session, view, directory, "remove")
            removed = _directory(session, view, directory)
        governed = draft.subjects(KGL.governedBy, directory, ACCESS_GRAPH)
        if children(draft, directory) or any(map(draft.has, governed)):
            raise ConflictError(
                f"{removed.path} is not empty. First move or delete its files, remove its directories, and release "
                "the sources that were placed under it."
            )
        edit.claims.erase(directory)
        edit.claims.remove(draft.match(o=directory), veto=False)
        remove_rule(edit, directory)
        # Its owner stays, and so still sees its past.
        draft.remove([quad for quad in draft.match(directory, g=ACCESS_GRAPH) if quad[1] != KGL.heldBy])
        ManagedFiles(edit).commit(f"Remove the directory {removed.path}", [])
        return removed


@operation("GET", "/directories")
def list_directories(
    session: Session, path: str = "", cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page[Directory]:
    """List the managed directories on which you have a right, as a tree: all, or a path and those under it."""
    check_limit(limit)
    top = path.strip("/").split("/") if path.strip("/") else []
    with session.read() as view:
        found = [each for each in view.subjects(RDF.type, KGL.ManagedDirectory) if view.has(each, g=ACCESS_GRAPH)]
        keyed = sorted((ref_of(view, each).split("/"), each) for each in found)
        rest = [each for key, each in keyed if key[: len(top)] == top and (cursor is None or key > cursor.split("/"))]
        page = tuple(_directory(session, view, each) for each in rest[:limit])
        return Page(page, page[-1].path if len(rest) > limit else None)
