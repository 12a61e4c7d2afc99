"""Groups of accounts. Whoever changes a group's members hands out all that it was granted, so each has a keeper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kglake.access.registry import GroupRow, MemberRow, Roll, UserRow
from kglake.access.rule import DEFAULT_ADMIN
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError
from kglake.features.accounts.denials import refuse_way_in
from kglake.features.accounts.roll import (
    administers,
    amend,
    find_user,
    group_named,
    is_taken,
    new_name,
    roll_of,
)
from kglake.kernel.operation import Edit, Session, operation
from kglake.model.contacts import clean_contact
from kglake.model.labels import clean_label
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, KGL


@dataclass(frozen=True)
class AccountGroup:
    """With a `claim`, its members are those whom the provider of single sign-on says are in the group of that name.

    Otherwise its `keeper` adds them. One that a sign-in made has no keeper.
    """

    name: str
    members: tuple[str, ...]
    keeper: str | None
    contact: str | None = None
    claim: str | None = None
    is_removed: bool = False


def _group_of(roll: Roll, row: GroupRow) -> AccountGroup:
    members = tuple(each.name for each in roll.members_of(row))
    return AccountGroup(row.name, members, row.keeper, row.contact, row.claim, row.is_removed)


def _find_group(session: Session, roll: Roll, name: str) -> GroupRow:
    if row := group_named(roll, session.tenant.name, name):
        return row
    raise NotFoundError(f"The tenant {session.tenant.name} has no group {name[:200]!r}. `kglake group ls` lists them.")


def objection(session: Session, roll: Roll, group: GroupRow) -> str | None:
    """Why an admin may not change the group.

    One whose keeper has gone, or is no longer an admin, passes to the admins who administer that account.
    """
    caller, keeper = session.user, roll.users.get((group.tenant, group.keeper or ""))
    assert caller
    if keeper and keeper.role == "admin" and not keeper.is_removed:
        if session.account and caller.name != keeper.name and not caller.is_above(keeper.position, keeper.role):
            return f"Only {keeper.name}, the admins above it and the operator may change {group.name}."
    elif not administers(caller, keeper.position if keeper else None, "user"):
        return f"{group.name} is not a group that you administer. Ask the operator."
    return None


def _require_keeper(session: Session, roll: Roll, group: GroupRow) -> None:
    if reason := objection(session, roll, group):
        raise RefusedError(reason)


def _member_rows(session: Session, roll: Roll, group: GroupRow, names: Sequence[str]) -> list[MemberRow]:
    if names and group.claim:
        raise ConflictError(f"The members of {group.name} come from single sign-on. Change them at the provider.")
    users: list[UserRow] = [find_user(session, roll, name) for name in names]
    if any(not each.tenant for each in users):
        raise InvalidInputError("The operator has every right, and is in no group.")
    return [MemberRow(group.tenant, group.name, each.name) for each in users]


def _all_members(roll: Roll, group: GroupRow) -> list[MemberRow]:
    return [each for each in roll.members.values() if (each.tenant, each.group) == group.key]


def _end_permissions(edit: Edit, name: str) -> None:
    edit.draft.remove([quad for quad in edit.draft.match(o=AGENT[name], g=ACCESS_GRAPH) if quad[1] != KGL.heldBy])
    edit.commit(f"End the permissions of the group {name}")


@operation("POST", "/groups/add", role="admin")
def add_group(
    session: Session, name: str, *members: str, contact: str | None = None, claim: str | None = None
) -> AccountGroup:
    """Make a group if there is none of this name, and add members to it. `contact` is an e-mail address or a URL.

    With a `claim`, the members are from then on those whom single sign-on says are in the group of that name.
    """
    name, tenant, claim = new_name(name, "A group"), session.tenant.name, claim and clean_label(claim, "A claim")
    with session.edit_whole() as edit, amend(session, f"Add to the group {name}") as amendment:
        roll = amendment.roll
        old = group_named(roll, tenant, name, removed_too=True)
        if old and not old.is_removed:
            _require_keeper(session, roll, group := old)
        elif not old and is_taken(session, roll, name):
            raise ConflictError(f"The name {name} is taken. Accounts and groups share one set of names.")
        else:
            group = GroupRow(tenant, old.name if old else name, session.actor if session.account else DEFAULT_ADMIN)
        if claim and group.claim not in (None, claim):
            raise ConflictError(f"{group.name} follows the claim {group.claim!r}. Remove it first, or add another.")
        group = replace(group, claim=claim or group.claim)
        group = group if contact is None else replace(group, contact=clean_contact(contact))
        added, dropped = _member_rows(session, roll, group, members), _all_members(roll, group) if claim else []
        kept = {each.key: each for each in (*roll.members.values(), *added) if each not in dropped}
        after = replace(roll, groups=roll.groups | {group.key: group}, members=kept)
        if old and not old.is_removed:
            refuse_way_in(session, roll, after, f"That change to {group.name} would give an account")
        else:  # a crash or a race may have left some of an earlier group's
            _end_permissions(edit, group.name)
        amendment.puts += [group, *added]
        amendment.drops += dropped
        return _group_of(after, group)


@operation("POST", "/groups/remove", role="admin")
def remove_group(session: Session, name: str, *members: str) -> AccountGroup:
    """Take members out of a group, from their next request on. Without any, remove the group and its permissions."""
    with session.edit_whole() as edit:
        with amend(session, f"Remove from the group {name}") as amendment:
            roll = amendment.roll
            _require_keeper(session, roll, group := _find_group(session, roll, name))
            leaving = _member_rows(session, roll, group, members)
            if strangers := [each.user for each in leaving if each.key not in roll.members]:
                raise NotFoundError(f"Nothing was changed: {strangers[0]} is not in the group {group.name}.")
            if not members:
                amendment.puts.append(group := replace(group, is_removed=True, contact=None))
            amendment.drops += leaving or _all_members(roll, group)
        if not members:
            _end_permissions(edit, group.name)
    return _group_of(roll_of(session), group)


@operation("GET", "/groups")
def list_groups(session: Session, name: str | None = None) -> tuple[AccountGroup, ...]:
    """List the tenant's groups with their members, or only the one of this `name`."""
    roll = roll_of(session)
    rows = [row for row in roll.groups.values() if row.tenant == session.tenant.name and not row.is_removed]
    rows = rows if name is None else [_find_group(session, roll, name)]
    return tuple(_group_of(roll, row) for row in sorted(rows, key=lambda row: row.name))
