"""Shares, permissions on directories, data points and named graphs, and the reasons for a decision."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from kglake.access.graphs import GRAPH_GUARD, graph_guard, graph_named_by, is_owned_graph
from kglake.access.guards import CATALOGED, OWNED_CLASSES, guard_of, read_guard, set_access, set_apart
from kglake.access.holds import placed_above, to_release
from kglake.access.registry import GroupRow, Roll, UserRow
from kglake.access.rule import (
    DEFAULT_ADMIN,
    EVERYONE,
    Account,
    Guard,
    Verdict,
    closed_to,
    decide,
    grant_pairs,
    group_rights,
    named_rights,
    read_rights,
)
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError
from kglake.features.accounts.denials import extend_denial, refuse_known_credentials, regrant
from kglake.features.accounts.roll import find_grantee, find_user, roll_of
from kglake.features.datapoints.hierarchy import as_term, resolve_point
from kglake.kernel.operation import Edit, Session, operation
from kglake.model.files import find_file
from kglake.model.names import require_some
from kglake.model.refs import Resolver, ref_of, resolve
from kglake.model.rights import UNRESTRICTED, require, require_manager, verdict_on
from kglake.store.marks import Asserted
from kglake.store.terms import Term, iri, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, DCT, DIRECTORY, EXTERNAL, FILE, KGL, PIPELINE, RDF, RUN

# Before an IRI that a graph shares with a data point, these say which is meant.
_GRAPH, _POINT = "graph:", "datapoint:"


@dataclass(frozen=True)
class Grant:
    """`user` is an account or a group. `rights` holds any of r, w and d. With none, the account is denied all."""

    user: str
    rights: str


@dataclass(frozen=True)
class InheritedGrant(Grant):
    """One that was made on a data point above, its `source`."""

    source: str


@dataclass(frozen=True)
class Permissions:
    """`guard` is the directory, file, data point or graph whose permissions decide, or None if the resource is open.

    A data point's `grants` add to those that are `inherited`. After a move, what everyone may do holds only for those
    who may read the data points that it is `confined_to`.
    """

    ref: str
    guard: str | None
    owner: str | None
    grants: tuple[Grant, ...]
    kind: str | None = None
    inherited: tuple[InheritedGrant, ...] = ()
    confined_to: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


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


def _thing(view: View, ref: str) -> Term:
    """By REF, a data point by its identifier or title, or a run by its id."""
    with suppress(NotFoundError):
        return Resolver(view).find(ref) or resolve_point(view, ref)
    return RUN[ref] if view.has(RUN[ref], RDF.type, KGL.Run) else resolve(view, ref)


def _graph(view: View, ref: str) -> Term | None:
    """The guard of the named graph with this IRI."""
    with suppress(InvalidInputError):
        graph = as_term(ref) if ref.startswith("_:") else iri(ref.removeprefix("<").removesuffix(">"))
        if graph and is_owned_graph(graph):
            is_there = view.has(g=graph) or view.has(graph, RDF.type, KGL.ReasonedGraph)
            return graph_guard(graph) if is_there or view.has(graph_guard(graph), g=ACCESS_GRAPH) else None
    return None


def _has_own_meaning(view: View, resource: Term) -> bool:
    """As opposed to RDF that only describes the graph of that name."""
    return view.has(resource, KGL.path) or guard_of(view, resource) is not None or _is_point(view, resource)


def _candidates(view: View, ref: str) -> list[Term]:
    """What has this name, and then the graph that has it too."""
    if ref.startswith(_POINT):
        with suppress(NotFoundError):
            return [resolve_point(view, ref.removeprefix(_POINT))]
    if ref.startswith(_GRAPH) and (graph := _graph(view, ref.removeprefix(_GRAPH))):
        return [graph]
    if not (graph := _graph(view, ref)):
        return [_thing(view, ref)]
    thing = graph_named_by(graph)
    return [thing, graph] if view.has(thing) and _has_own_meaning(view, thing) else [graph]


def _name(view: View, resource: Term) -> str:
    if resource not in GRAPH_GUARD:
        return ref_of(view, resource)
    graph = graph_named_by(resource)
    return _GRAPH * (view.has(graph) and _has_own_meaning(view, graph)) + text_of(graph)


def _decide(view: View, account: Account, resource: Term) -> tuple[Verdict, Guard | None]:
    """With the guard that decides."""
    if resource in PIPELINE:
        runs = [each for each in view.subjects(KGL.pipeline, resource) if each in RUN]
        works = runs + view.objects(resource, KGL.followed)
        if works and not any(decide(account, guard_of(view, each)).rights for each in works):
            return Verdict("", f"{account.name} may see none of the pipeline's runs and plans that you see"), None
    guard = guard_of(view, resource)
    return decide(account, guard), guard and (closed_to(account, guard) or guard)


def _grants(guard: Guard) -> tuple[Grant, ...]:
    return tuple(Grant(*each) for each in sorted(guard.grants.items()))


def _inherited(view: View, guard: Guard) -> Iterator[InheritedGrant]:
    """Without those that a denial further down stops."""
    denied = set[str]()
    for lower, level in pairwise((guard, *guard.above)):
        denied.update(name for name, rights in lower.grants.items() if not rights)
        source = ref_of(view, level.iri)
        yield from (
            InheritedGrant(each.user, each.rights, source) for each in _grants(level) if each.user not in denied
        )


def _permissions(view: View, resource: Term) -> Permissions:
    guard, named = guard_of(view, resource), _name(view, resource)
    if guard is None:
        return Permissions(named, None, None, ())
    bounds = sorted({ref_of(view, each.iri) for level in (guard, *guard.above) for each in level.confined_to})
    return Permissions(
        named, _name(view, guard.iri), guard.holder, _grants(guard), guard.kind, (*_inherited(view, guard),), (*bounds,)
    )


@operation("GET", "/access")
def list_permissions(session: Session, ref: str) -> Permissions:
    """Give the owner of a resource or a named graph, and the permissions that decide who else may use it."""
    with session.read() as view:
        return _permissions(view, _candidates(view, ref)[0])


def _is_without_source(session: Session, account: Account, resource: Term) -> bool:
    """Whether it is an external field, or a run that reads one, which only the account's view can tell is hidden."""
    if account == session.account or not (resource in RUN or (resource in EXTERNAL and "#" in resource)):
        return False
    with session.tenant.lease.hold() as repository:
        return session.tenant.view(repository, account).sight.hides(resource)


@operation("GET", "/access/why")
def why(session: Session, user: str, ref: str) -> Decision:
    """Say what an account may do with a resource or a named graph that you can see, and why."""
    roll = roll_of(session)
    row = find_user(session, roll, user)
    account = roll.account(row) if row.tenant else None
    with session.read() as view:
        resource = _candidates(view, ref)[0]
        verdict, guard = _decide(view, account, resource) if account else (UNRESTRICTED, guard_of(view, resource))
        named, deciding = _name(view, resource), _name(view, guard.iri) if guard else None
    with session.tenant.lease.hold() as repository, repository.read() as whole:
        is_admin = session.account and session.account.is_admin
        if row.name != session.actor and not is_admin and not verdict_on(session, whole, resource).manages:
            raise RefusedError("Only admins and a resource's owner may ask about another account.")
        if account and guard and guard.kind == "data point" and not guard.needs:
            verdict = decide(account, guard_of(whole, resource))  # it may inherit from one that the caller cannot see
    if account and verdict.rights and _is_without_source(session, account, resource):
        what = "it reads an external field that comes" if resource in RUN else "the field comes"
        verdict = Verdict("", f"{what} only from tables that {row.name} may not read")
    can_read, can_write, can_delete = (right in verdict.rights for right in "rwd")
    return Decision(row.name, named, deciding, can_read, can_write, can_delete, verdict.manages, f"{verdict.reason}.")


def _is_point(view: View, resource: Term) -> bool:
    return not resource.startswith(CATALOGED) and not OWNED_CLASSES.isdisjoint(
        Asserted(view).objects(resource, RDF.type)
    )


def _own_guard(session: Session, edit: Edit, resource: Term) -> Guard:
    """What is first given a permission of its own starts from those that held for it."""
    draft = edit.draft
    if resource in FILE:
        raise InvalidInputError("A file is shared with `kglake file share`, or takes its directory's permissions.")
    if draft.has(resource, KGL.heldBy, g=ACCESS_GRAPH):
        return read_guard(draft, resource)
    if resource in GRAPH_GUARD:
        set_access(draft, resource, [(KGL.heldBy, AGENT[DEFAULT_ADMIN]), *grant_pairs(EVERYONE, "r")])
    elif _is_point(draft, resource):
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
    found = session.look(None, _candidates, ref)
    changeable = [each for each in found if each in GRAPH_GUARD or each in DIRECTORY or _is_point(whole, each)]
    managed = [each for each in changeable if verdict_on(session, whole, each).manages]
    if len(managed) > 1:
        other = _name(whole, managed[0]) if managed[0] in DIRECTORY else _POINT + text_of(managed[0])
        raise InvalidInputError(f"{ref!r} is ambiguous. Say which: {other}, {_GRAPH}{text_of(managed[0])}.")
    resource: Term = (managed or changeable or found)[0]
    if not (verdict := verdict_on(session, whole, resource)).manages:
        raise RefusedError(
            f"{session.actor} may not change the permissions of {session.look(None, _name, resource)}: that is for "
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
        named, name = session.look(None, _name, resource), row.name if row else EVERYONE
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
        found = _permissions(view, resource) if view.has(resource, g=ACCESS_GRAPH) else None
        if person:
            warnings += _kept_through_groups(roll, read_guard(view, guard.iri) if found else guard, person, rights)
    found = found or Permissions(named, named, guard.holder, _grants(guard), guard.kind)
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
        return replace(_permissions(edit.draft, file), warnings=tuple(kept))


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
        return _permissions(view, resource) if view.has(resource) else Permissions(named, None, None, ())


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
