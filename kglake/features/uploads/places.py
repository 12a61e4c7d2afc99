"""Where managed files lie: in a managed directory, or in a person's space, such as `@ada`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from kglake.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError
from kglake.kernel.operation import Session
from kglake.model.refs import Resolver, ref_of
from kglake.model.rights import require
from kglake.model.sources import check_name
from kglake.store.declarations import space_path
from kglake.store.terms import Term, decode, literal
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, DIRECTORY, KGL, SPACE

_LONGEST_PATH = 1024
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Place:
    """A space has an `owner`."""

    iri: Term
    path: str
    owner: str | None = None

    def path_of(self, name: str, savepoint: str | None) -> str:
        """In a space a name may hold slashes. In a directory those would lead to another one's permissions."""
        check_path(name, "A file's name")
        if "/" in name and not self.owner:
            raise InvalidInputError(
                f"{name[:200]!r} holds a slash. Make a subdirectory with `kglake directory add`, and put it there."
            )
        if savepoint is not None:
            check_name(check_path(savepoint, "A savepoint"), "A savepoint")
        return f"{self.path}/{name}" + (f"@{savepoint}" if savepoint else "")


def check_path(path: str, what: str) -> str:
    literal(path)  # refuses what is not Unicode
    if len(path) > _LONGEST_PATH or _CONTROL.search(path):
        raise InvalidInputError(f"{what} can have at most {_LONGEST_PATH} characters, and no control characters.")
    if {"", ".", ".."} & {segment.strip() for segment in re.split(r"[/\\]", path)}:
        raise InvalidInputError(f"{what} cannot be empty, start with a slash, or hold `.` or `..`: {path[:200]!r}.")
    for segment in path.split("/"):
        check_name(segment, what)
    return path


def space_of(name: str) -> Place:
    return Place(SPACE[name], space_path(name), name)


def managed_directory(view: View, ref: str) -> Term:
    found = Resolver(view).find(ref)
    if found is None:
        raise NotFoundError(f"There is no directory {ref!r}. `kglake directory ls` lists them.")
    if found not in DIRECTORY or not view.has(found, KGL.heldBy, g=ACCESS_GRAPH):
        raise InvalidInputError(f"{ref} is not a managed directory. `kglake directory ls` lists those that are.")
    return found


def writable_place(session: Session, view: View, directory: str | None) -> Place:
    """Without a directory, the caller's own space."""
    if directory is None or directory.strip("/") in ("@", space_path(session.actor)):
        return space_of(session.actor)
    if directory.startswith("@"):
        owner, roll = decode(directory.strip("/")[1:]), session.service.roll()
        if "/" in directory.strip("/"):
            raise InvalidInputError(f"A space has no directories. Put the rest of {directory} in the file's name.")
        if session.account and owner not in session.account.below:
            raise RefusedError(f"Only its owner and the admins above them may write to {directory}.")
        if not owner or (roll and (session.tenant.name, owner) not in roll.users):
            raise NotFoundError(f"There is no account {owner!r}.")
        return space_of(owner)
    found = managed_directory(view, directory)
    require(session, view, found, "w")
    return Place(found, ref_of(view, found))


def refuse_taken(whole: View, path: str, but: Term | None = None) -> None:
    if set(whole.subjects(KGL.path, literal(path))) - {but}:
        raise ConflictError(f"The name {path} is taken. Choose another.")
