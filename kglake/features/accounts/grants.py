"""Changes permissions: grants, shares, and the placing of a source under a directory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from kglake.access.graphs import GRAPH_GUARD
from kglake.access.guards import guard_of, read_guard, set_access, set_apart
from kglake.access.holds import placed_above, to_release
from kglake.access.registry import GroupRow, Roll, UserRow
from kglake.access.rule import (
    DEFAULT_ADMIN,
    EVERYONE,
    Guard,
    grant_pairs,
    group_rights,
    named_rights,
    read_rights,
)
from kglake.errors import ConflictError, InvalidInputError, RefusedError
from kglake.features.accounts.denials import extend_denial, refuse_known_credentials, regrant
from kglake.features.accounts.permissions import (
    AS_GRAPH,
    AS_POINT,
    Permissions,
    grants_of,
    is_point,
    name_of,
    named_by,
    permissions_of,
)
from kglake.features.accounts.roll import find_grantee, roll_of
from kglake.kernel.operation import Edit, Session, operation
from kglake.model.files import find_file
from kglake.model.names import require_some
from kglake.model.refs import ref_of, resolve
from kglake.model.rights import require, require_manager, verdict_on
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, DCT, DIRECTORY, EXTERNAL, FILE, KGL, RDF


def _own_guard(session: Session, edit: Edit, resource: Term) -> Guard:
    """What is first given a permission of its own starts from those that held for it."""
    draft = edit.draft
    if resource in FILE:
        raise InvalidInputError("A file is shared with `kglake file share`, or takes its directory's permissions.")
    if draft.has(resource, KGL.heldBy, g=ACCESS_GRAPH):
        return read_guard(draft, resource)
    if resource in GRAPH_GUARD:
        set_access(draft, resource, [(KGL.heldBy, AGENT[DEFAULT_ADMIN]), *grant_pairs(EVERYONE, "r")])
    elif is_point(draft, resource):
        set_apart(draft, resource, draft, session.actor if session.account else DEFAULT_ADMIN)
    else:
        raise InvalidInputError(
            f"{ref_of(draft, resource)} is not a managed directory or a data point, nor a named graph. Put a scanned "
            "source under a directory's permissions with `kglake access place`."
        )
    return read_guard(draft, resource)


def _require_higher(session: Session, roll: Roll, guard: Guard, target: UserRow | GroupRow | None) -> None:
    """In an organisation, rights on a directory are granted downwards. Its owner may grant from outside one.

    So it is with a graph, whose owner may grant to anyone.
    """
    caller, account = session.user, session.account
    if not caller or not account or guard.kind not in ("directory", "graph"):
        return
    is_owner = guard.holder == caller.name
    if is_owner and guard.kind == "graph":
        return
    keeps_it = is_owner or guard.holder in account.below
    if isinstance(target, GroupRow):
        for member in () if keeps_it else roll.members_of(target):
            _require_higher(session, roll, guard, member)
        return
    if target is None and not keeps_it:
        raise RefusedError(f"Only a {guard.kind}'s owner, and the admins above them, may change what everyone may do.")
    if (
        target
        and target.position
        and not caller.is_above(target.position, target.role)
        and (caller.position or not is_owner)
    ):
        raise RefusedError(f"Only an admin above {target.name} may change its permissions.")


def _to_change(session: Session, whole: View, ref: str) -> Term:
    """Where a graph has the IRI of something else, it is the one whose permissions the caller may change."""
    found = session.look(None, named_by, ref)
    changeable = [each for each in found if each in GRAPH_GUARD or each in DIRECTORY or is_point(whole, each)]
    managed = [each for each in changeable if verdict_on(session, whole, each).manages]
    if len(managed) > 1:
        other = name_of(whole, managed[0]) if managed[0] in DIRECTORY else AS_POINT + text_of(managed[0])
        raise InvalidInputError(f"{ref!r} is ambiguous. Say which: {other}, {AS_GRAPH}{text_of(managed[0])}.")
    resource: Term = (managed or changeable or found)[0]
    if not (verdict := verdict_on(session, whole, resource)).manages:
        raise RefusedError(
            f"{session.actor} may not change the permissions of {session.look(None, name_of, resource)}: that is for "
            f"its owner and for admins with every right on it, and {verdict.reason}."
        )
    return resource


def _kept_through_groups(roll: Roll, guard: Guard, user: UserRow, rights: str | None) -> list[str]:
    """Warnings for whoever has just left the account no more than these rights of its own."""
    return [
        f"{user.name} still has {given} through the group {group}."
        for group, given in group_rights(roll.account(user), guard).items()
        if set(given) - set(rights or "")
    ]


def _change_grant(session: Session, ref: str, user: str, rights: str | None) -> Permissions:
    roll = roll_of(session)
    row = None if user == EVERYONE else find_grantee(session, roll, user, removed_too=rights is None)
    person = row if isinstance(row, UserRow) else None
    if row and not person and rights == "":
        raise InvalidInputError(f"A group cannot be denied. Revoke the permission of {row.name}, or deny its members.")
    with session.edit_whole() as edit:
        draft = edit.draft
        resource = _to_change(session, draft, ref)
        named, name = session.look(None, name_of, resource), row.name if row else EVERYONE
        guard = _own_guard(session, edit, resource)
        if name == guard.holder or (row and not row.tenant):
            raise InvalidInputError(f"{name} has every right on {named}, and keeps them.")
        _require_higher(session, roll, guard, row)
        if person and rights:
            refuse_known_credentials(roll, person, guard)
        if row and rights is None and name not in guard.grants and named_rights(name, guard):
            deny = f", or deny it here with `kglake access grant {named} {name} none`" * bool(person)
            raise ConflictError(f"{name} inherits a permission on {named}. Revoke it on the data point above{deny}.")
        # To take away a grant to everyone is to close the data point, also to what it would inherit.
        regrant(draft, guard, name, "" if not row and rights is None and guard.above else rights)
        if not row:
            draft.remove(draft.match(resource, KGL.confinedTo, g=ACCESS_GRAPH))
        warnings = extend_denial(draft, roll, person, guard) if person and rights == "" else []
        action = "Revoke the permission of" if rights is None else f"Grant {rights or 'no rights'} to"
        edit.commit(f"{action} {name} on {named}")
        guard = read_guard(draft, resource)
    with session.read() as view:  # which no longer has it, if the caller has shut itself out
        found = permissions_of(view, resource) if view.has(resource, g=ACCESS_GRAPH) else None
        if person:
            warnings += _kept_through_groups(roll, read_guard(view, guard.iri) if found else guard, person, rights)
    found = found or Permissions(named, named, guard.holder, grants_of(guard), guard.kind)
    return replace(found, warnings=tuple(warnings))


@operation("POST", "/access/grant")
def grant(session: Session, ref: str, user: str, rights: str) -> Permissions:
    """Set what an account, a group or `everyone` may do with a directory's files, a data point or a named graph.

    The `rights` are any of `rwd`, or `none`.
    """
    if not rights:
        raise InvalidInputError("Give any of the letters r, w and d, or `none`.")
    return _change_grant(session, ref, user, read_rights(rights))


@operation("POST", "/access/revoke")
def revoke(session: Session, ref: str, user: str) -> Permissions:
    """Take away an account's or group's permission on a directory, a data point or a graph. What it inherits stays."""
    return _change_grant(session, ref, user, None)


def _change_share(session: Session, ref: str, users: Sequence[str], rights: str | None) -> Permissions:
    require_some(users, "user")
    roll = roll_of(session)
    rows = [find_grantee(session, roll, user, removed_too=rights is None) for user in users]
    names = [row.name for row in rows]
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
        if rights and edit.draft.has(file, KGL.status, literal("deleted")):
            raise ConflictError(f"{named} was deleted, so it cannot be shared.")
        for name in set(names) - {guard.holder}:
            regrant(edit.draft, guard, name, rights)
        edit.commit(f"{'Share' if rights else 'Stop sharing'} {named} with {', '.join(names)}")
        guard, people = read_guard(edit.draft, file), [row for row in rows if isinstance(row, UserRow)]
        kept = [text for row in people for text in _kept_through_groups(roll, guard, row, rights)]
        return replace(permissions_of(edit.draft, file), warnings=tuple(kept))


@operation("POST", "/files/share")
def share(session: Session, ref: str, *users: str) -> Permissions:
    """Let other accounts or groups of the tenant see and download a file that is in a personal space."""
    return _change_share(session, ref, users, "r")


@operation("POST", "/files/unshare")
def unshare(session: Session, ref: str, *users: str) -> Permissions:
    """Take a share back. The file and its past are hidden from those accounts from their next request on."""
    return _change_share(session, ref, users, None)


def _govern(session: Session, ref: str, directory: str | None) -> Permissions:
    with session.edit_whole() as edit:
        draft, resource = edit.draft, session.look(None, resolve, ref)
        named, parent = ref_of(draft, resource), draft.object(resource, DCT.isPartOf)
        is_external = resource in EXTERNAL and draft.has(resource, KGL.address)
        if not (resource.startswith("<urn:kglake:resource:") or is_external) or not draft.has(resource, KGL.path):
            raise InvalidInputError(f"{named} is not a scanned source, folder, table or file, nor an external one.")
        if directory is not None and parent and not draft.has(parent, RDF.type, KGL.Directory):
            raise InvalidInputError(
                f"{named} is part of a table or workbook, whose figures count it. Place all of that."
            )
        require_manager(session, draft, resource, "change the permissions of")
        if directory is None:
            released = [each for each in to_release(draft, resource) if verdict_on(session, draft, each).manages]
            if not released:
                above = placed_above(draft, resource)
                advice = f" Release {ref_of(draft, above)}, whose permissions it has." if above else ""
                raise ConflictError(f"{named} was not itself placed under a directory.{advice}")
            for each in released:
                set_access(draft, each, [])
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
        return permissions_of(view, resource) if view.has(resource) else Permissions(named, None, None, ())


@operation("POST", "/access/place", role="admin")
def place(session: Session, ref: str, directory: str) -> Permissions:
    """Put a scanned source, a system or a part of one under a managed directory's permissions. Its path stays."""
    return _govern(session, ref, directory)


@operation("POST", "/access/release", role="admin")
def release(session: Session, ref: str) -> Permissions:
    """Take a scanned source, or a part of one, out from under the directory where it was placed.

    A folder that was not placed stands for all in it that stayed restricted after a move.
    """
    return _govern(session, ref, None)
