"""Keeps an admin who is denied, or held to some rights, from getting more through other accounts."""

from __future__ import annotations

from itertools import product

from kglake.access.guards import read_guard
from kglake.access.registry import Roll, UserRow
from kglake.access.rule import Guard, decide, denied_adder, grant_pairs, grantee, named_rights
from kglake.errors import RefusedError
from kglake.features.accounts.tokens import tokens_of
from kglake.kernel.operation import Session
from kglake.store.draft import Draft
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, FILE, KGL


def _is_provisional(roll: Roll, user: UserRow) -> bool:
    has_first_password = bool(user.password_hash) and user.has_provisional_password
    return user.is_service or has_first_password or any(each.is_provisional for each in tokens_of(roll, user))


def refuse_known_credentials(roll: Roll, user: UserRow, guard: Guard) -> None:
    """Before a grant, which would otherwise be one to the admin who saw the account's first token."""
    if (adder := denied_adder(roll.account(user), guard)) and _is_provisional(roll, user):
        if user.is_service:
            raise RefusedError(f"Nothing was granted: {adder} is denied here, and can make tokens for {user.name}.")
        raise RefusedError(
            f"Nothing was granted: {adder} is denied here, and may know the first token or password of {user.name}. "
            f"Grant again once {user.name} has set a password with `kglake user password`."
        )


def extend_denial(draft: Draft, roll: Roll, denied: UserRow, guard: Guard) -> list[str]:
    """Also denies the accounts whose first credentials the denied admin may know, where a grant would let them in.

    A grant that merely waited for a password would not do, since that admin could set it. Gives the warnings.
    """
    added = [each for each in roll.users.values() if each.tenant == denied.tenant and not each.is_removed]
    added = sorted((each for each in added if denied.name in roll.account(each).adders), key=lambda each: each.name)
    known = [each.name for each in added if _is_provisional(roll, each)]
    heirs = [read_guard(draft, each) for each in draft.subjects(KGL.inheritsFrom, None, ACCESS_GRAPH) if known]
    heirs = [it for it in heirs if guard.iri in {up.iri for up in it.above} and named_rights(denied.name, it) == ""]
    ended = set[str]()
    for each, name in product((guard, *heirs), known):
        if name != each.holder and named_rights(name, each) and (each is guard or name in each.grants):
            regrant(draft, each, name, "")
            ended.add(name)
    inside = {each.name for each in added if each.name == guard.holder or named_rights(each.name, guard)} - ended
    kept_out = ", ".join(each.name for each in added if each.name not in inside)
    knows = f"{denied.name} may know the first token or password of"
    said = {
        f"These accounts go back to {denied.name}, and get in only by a grant by name: {kept_out}.": bool(kept_out),
        f"{knows} {', '.join(sorted(ended))}, so their grants ended. Grant again once each has set a password.": ended,
        f"{knows} the owner, {guard.holder}, who should set a password.": guard.holder in known,
    }
    return [text for text, applies in said.items() if applies]


def regrant(draft: Draft, guard: Guard, name: str, rights: str | None) -> None:
    draft.remove([quad for quad in draft.match(guard.iri, o=grantee(name), g=ACCESS_GRAPH) if quad[1] != KGL.heldBy])
    if rights is not None:
        draft.add([(guard.iri, p, o, ACCESS_GRAPH) for p, o in grant_pairs(name, rights)])


def refuse_way_in(session: Session, roll: Roll, after: Roll, action: str) -> None:
    """An admin may not change accounts so that anyone gains a right that a permission by name keeps from that admin."""
    if not session.account:
        return
    users = [each for each in roll.users.values() if each.tenant == session.tenant.name and not each.is_removed]
    users = [each for each in users if each.role == "admin" or roll.groups_of(each) != after.groups_of(each)]
    accounts = [(roll.account(each), after.account(after.users[each.key])) for each in users]
    names = {session.account.name, *session.account.adders}
    with session.tenant.lease.hold() as repository, repository.read() as whole:
        naming = {s for name in names for s, p, _, _ in whole.match(o=AGENT[name], g=ACCESS_GRAPH) if p != KGL.heldBy}
        heirs = whole.subjects(KGL.inheritsFrom, None, ACCESS_GRAPH) if naming else []
        guards = [read_guard(whole, each) for each in {*naming, *heirs} if each not in FILE]
    for guard in guards:
        own = decide(session.account, guard).rights
        gains = ({*decide(new, guard).rights} - {*decide(old, guard).rights, *own} for old, new in accounts)
        if any(named_rights(name, guard) is not None for name in names) and any(gains):
            raise RefusedError(f"{action} a right that you are denied. Ask the operator or an admin above you.")
