"""Shares, permissions on directories and data points, and the reasons for a decision."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kglake.access.guards import CATALOGED, DATA_POINTS, guard_of, read_guard, set_access
from kglake.access.registry import UserRow
from kglake.access.rule import (
    DEFAULT_ADMIN,
    EVERYONE,
    Account,
    Guard,
    Verdict,
    closed_to,
    decide,
    grant_pairs,
    grantee,
    read_rights,
)
from kglake.accounts.roll import find_user, roll_of
from kglake.catalog.datapoints.finding import resolve_point
from kglake.catalog.refs import Resolver, find_file, ref_of, resolve
from kglake.catalog.rights import UNRESTRICTED, require, require_manager, verdict_on
from kglake.catalog.tags import require_some
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError
from kglake.graph.marks import Asserted
from kglake.graph.terms import Term
from kglake.graph.view import View
from kglake.graph.vocabulary import ACCESS_GRAPH, AGENT, DCT, DIRECTORY, FILE, KGL, PIPELINE, RDF, RUN
from kglake.operation import Edit, Session, operation


@dataclass(frozen=True)
class Grant:
    """`rights` holds any of r, w and d. With none, it denies what an admin would inherit."""

    user: str
    rights: str


@dataclass(frozen=True)
class Permissions:
    """`guard` is the directory, file or data point whose permissions decide, or None if the resource is open."""

    ref: str
    guard: str | None
    owner: str | None
    grants: tuple[Grant, ...]


@dataclass(frozen=True)
class Decision:
    user: str
    ref: str
    guard: str | None
    can_read: bool
    can_write: bool
    can_delete: bool
    can_grant: bool
    reason: str


def _find(view: View, ref: str) -> Term:
    """By REF, a data point by its identifier or title, or a run by its id."""
    with suppress(NotFoundError):
        return Resolver(view).find(ref) or resolve_point(view, ref)
    return RUN[ref] if view.has(RUN[ref], RDF.type, KGL.Run) else resolve(view, ref)


def _decide(view: View, account: Account, resource: Term) -> tuple[Verdict, Guard | None]:
    """With the guard that decides."""
    if resource in PIPELINE:
        runs = [each for each in view.subjects(KGL.pipeline, resource) if each in RUN]
        works = runs + view.objects(resource, KGL.followed)
        if works and not any(decide(account, guard_of(view, each)).rights for each in works):
            return Verdict("", f"{account.name} may see none of the pipeline's runs and plans that you see"), None
    guard = guard_of(view, resource)
    return decide(account, guard), guard and (closed_to(account, guard) or guard)


def _permissions(view: View, resource: Term) -> Permissions:
    guard = guard_of(view, resource)
    if guard is None:
        return Permissions(ref_of(view, resource), None, None, ())
    grants = tuple(Grant(*each) for each in sorted(guard.grants.items()))
    return Permissions(ref_of(view, resource), ref_of(view, guard.iri), guard.holder, grants)


@operation("GET", "/access")
def list_permissions(session: Session, ref: str) -> Permissions:
    """Give the owner of a resource, and the permissions that decide who else may use it."""
    with session.read() as view:
        return _permissions(view, _find(view, ref))


@operation("GET", "/access/why")
def why(session: Session, user: str, ref: str) -> Decision:
    """Say what an account may do with a resource that you can see, and why."""
    roll = roll_of(session)
    row = find_user(session, roll, user)
    with session.read() as view:
        resource = _find(view, ref)
        guard, is_admin = guard_of(view, resource), session.account and session.account.is_admin
        if row.name != session.actor and not is_admin and not verdict_on(session, view, resource).manages:
            raise RefusedError("Only admins and a resource's owner may ask about another account.")
        verdict, guard = _decide(view, roll.account(row), resource) if row.tenant else (UNRESTRICTED, guard)
        rights = [right in verdict.rights for right in "rwd"]
        reason = f"{verdict.reason}."
        named = ref_of(view, guard.iri) if guard else None
        return Decision(
            row.name, ref_of(view, resource), named, rights[0], rights[1], rights[2], verdict.manages, reason
        )


def _regrant(edit: Edit, guard: Guard, name: str, rights: str | None) -> None:
    draft = edit.draft
    draft.remove([quad for quad in draft.match(guard.iri, o=grantee(name), g=ACCESS_GRAPH) if quad[1] != KGL.heldBy])
    if rights is not None:
        draft.add([(guard.iri, p, o, ACCESS_GRAPH) for p, o in grant_pairs(name, rights)])


def _own_guard(session: Session, edit: Edit, resource: Term) -> Guard:
    """A data point that is first given a permission of its own starts from those that held for it."""
    draft = edit.draft
    if resource in FILE:
        raise InvalidInputError("A file is shared with `kglake file share`, or takes its directory's permissions.")
    if draft.has(resource, KGL.heldBy, g=ACCESS_GRAPH):
        return read_guard(draft, resource)
    if resource.startswith(CATALOGED) or DATA_POINTS.isdisjoint(Asserted(draft).objects(resource, RDF.type)):
        raise InvalidInputError(
            f"{ref_of(draft, resource)} is not a managed directory or a data point. Put a scanned source under a "
            "directory's permissions with `kglake access place`."
        )
    above = guard_of(draft, resource) or Guard(resource, None, {EVERYONE: "r"})
    holder = above.holder or (session.actor if session.account else DEFAULT_ADMIN)
    pairs = [pair for name, rights in above.grants.items() for pair in grant_pairs(name, rights)]
    set_access(draft, resource, [(KGL.heldBy, AGENT[holder]), *pairs])
    return read_guard(draft, resource)


def _require_higher(session: Session, guard: Guard, target: UserRow | None) -> None:
    """In an organisation, rights on a directory are granted downwards. Its owner may grant from outside one."""
    caller, account = session.user, session.account
    if not caller or not account or guard.kind != "directory":
        return
    is_owner = guard.holder == caller.name
    if target is None and not is_owner and guard.holder not in account.below:
        raise RefusedError("Only a directory's owner, and the admins above them, may change what everyone may do.")
    if (
        target
        and target.position
        and not caller.is_above(target.position, target.role)
        and (caller.position or not is_owner)
    ):
        raise RefusedError(f"Only an admin above {target.name} may change its permissions.")


def _change_grant(session: Session, ref: str, user: str, rights: str | None) -> Permissions:
    roll = roll_of(session)
    row = None if user == EVERYONE else find_user(session, roll, user, removed_too=rights is None)
    with session.edit_whole() as edit:
        resource = session.look(None, _find, ref)
        require_manager(session, edit.draft, resource, "change the permissions of")
        guard, name = _own_guard(session, edit, resource), row.name if row else EVERYONE
        if name == guard.holder or (row and not row.tenant):
            raise InvalidInputError(f"{name} has every right on {ref_of(edit.draft, resource)}, and keeps them.")
        _require_higher(session, guard, row)
        _regrant(edit, guard, name, rights)
        action = "Revoke the permission of" if rights is None else f"Grant {rights or 'no rights'} to"
        edit.commit(f"{action} {name} on {ref_of(edit.draft, resource)}")
        return _permissions(edit.draft, resource)


@operation("POST", "/access/grant")
def grant(session: Session, ref: str, user: str, rights: str) -> Permissions:
    """Set what an account, or `everyone`, may do with a directory's files or a data point: any of `rwd`, or `none`."""
    if not rights:
        raise InvalidInputError("Give any of the letters r, w and d, or `none`.")
    return _change_grant(session, ref, user, read_rights(rights))


@operation("POST", "/access/revoke")
def revoke(session: Session, ref: str, user: str) -> Permissions:
    """Take away an account's permission on a directory or a data point. An admin goes back to what it inherits."""
    return _change_grant(session, ref, user, None)


def _change_share(session: Session, ref: str, users: Sequence[str], rights: str | None) -> Permissions:
    require_some(users, "user")
    roll = roll_of(session)
    names = [find_user(session, roll, user, removed_too=rights is None).name for user in users]
    with session.edit_whole() as edit:
        with session.read() as view:
            file = find_file(view, ref, session.actor)
        guard, named = guard_of(edit.draft, file), ref_of(edit.draft, file)
        if file not in FILE or not guard or not edit.draft.has(file, RDF.type, KGL.ManagedFile):
            raise InvalidInputError(f"{named} is not a managed file.")
        if guard.iri != file:
            raise ConflictError(
                f"{named} is in a directory, so it cannot be shared. Use `kglake access grant` on the directory."
            )
        require_manager(session, edit.draft, file, "share")
        for name in set(names) - {guard.holder}:
            _regrant(edit, guard, name, rights)
        edit.commit(f"{'Share' if rights else 'Stop sharing'} {named} with {', '.join(names)}")
        return _permissions(edit.draft, file)


@operation("POST", "/files/share")
def share(session: Session, ref: str, users: Sequence[str]) -> Permissions:
    """Let other accounts of the tenant see and download a file that is in a personal space."""
    return _change_share(session, ref, users, "r")


@operation("POST", "/files/unshare")
def unshare(session: Session, ref: str, users: Sequence[str]) -> Permissions:
    """Take a share back. The file and its past are hidden from those accounts from their next request on."""
    return _change_share(session, ref, users, None)


def _govern(session: Session, ref: str, directory: str | None) -> Permissions:
    with session.edit_whole() as edit:
        draft, resource = edit.draft, session.look(None, resolve, ref)
        named, parent = ref_of(draft, resource), draft.object(resource, DCT.isPartOf)
        if not resource.startswith("<urn:kglake:resource:") or not draft.has(resource, KGL.path):
            raise InvalidInputError(f"{named} is not a scanned source, folder, table or file.")
        if parent and not draft.has(parent, RDF.type, KGL.Directory):
            raise InvalidInputError(
                f"{named} is part of a table or workbook, whose figures count it. Place all of that."
            )
        require_manager(session, draft, resource, "change the permissions of")
        if directory is None:
            if not draft.has(resource, KGL.governedBy, g=ACCESS_GRAPH):
                raise ConflictError(f"{named} was not itself placed under a directory.")
            set_access(draft, resource, [])
            message = f"Release {named} from a directory's permissions"
        else:
            target = session.look(None, resolve, directory)
            if target not in DIRECTORY or not draft.has(target, KGL.heldBy, g=ACCESS_GRAPH):
                raise InvalidInputError(
                    f"{directory} is not a managed directory. Make one with `kglake directory add`."
                )
            require(session, draft, target, "rw")
            set_access(draft, resource, [(KGL.governedBy, target)])
            message = f"Place {named} under the permissions of {ref_of(draft, target)}"
        edit.commit(message)
    with session.read() as view:
        return _permissions(view, resource) if view.has(resource) else Permissions(named, None, None, ())


@operation("POST", "/access/place", role="admin")
def place(session: Session, ref: str, directory: str) -> Permissions:
    """Put a scanned source, or a part of one, under a managed directory's permissions. Its path stays."""
    return _govern(session, ref, directory)


@operation("POST", "/access/release", role="admin")
def release(session: Session, ref: str) -> Permissions:
    """Take a scanned source, or a part of one, out from under the directory where it was placed."""
    return _govern(session, ref, None)
