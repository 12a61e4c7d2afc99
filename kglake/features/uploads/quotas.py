"""Limits on the content that one person, or a whole tenant, may store, and their end when an account is removed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from kglake.access.guards import read_guard
from kglake.access.rule import decide
from kglake.errors import ConflictError, InvalidInputError, LimitError, RefusedError
from kglake.features.accounts.roll import find_user, require_above, roll_of
from kglake.features.accounts.users import User, user_of
from kglake.features.uploads.places import Place
from kglake.kernel.operation import Edit, Session, operation
from kglake.store.marks import Asserted
from kglake.store.store import Store
from kglake.store.terms import Term, literal, term_of, text_of, to_oxigraph
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, CONTENT_GRAPH, DCAT, DCT, DIRECTORY, FILE, GUARDS_GRAPH, KGL

_USAGE = f"""SELECT ?who ?guard (SUM(?size) AS ?sum) {{
    ?file {KGL.chargedTo} ?who; {DCAT.byteSize} ?size
    OPTIONAL {{ GRAPH {GUARDS_GRAPH} {{ ?file {KGL.guardedBy} ?guard FILTER(?guard != ?file) }} }}
}} GROUP BY ?who ?guard"""
_TENANT = CONTENT_GRAPH


@dataclass(frozen=True)
class Quota:
    """In bytes. Content counts against whoever last wrote it, while it is within their reach.

    The tenant's own quota has no `user`.
    """

    user: str | None
    limit: int | None
    used: int


def _payer(session: Session, view: View, who: Term, directory: Term | None) -> Term:
    """What a writer has left in a directory counts against its owner, while that writer has no right there."""
    roll = session.service.roll() if directory and directory in DIRECTORY else None
    if not roll or not directory or not (row := roll.users.get((session.tenant.name, AGENT(who)))):
        return who
    guard = read_guard(view, directory)
    return AGENT[guard.holder] if guard.holder and not decide(roll.account(row), guard).rights else who


def _usage(session: Session, store: Store) -> Counter[Term]:
    used = Counter[Term]()
    for who, guard, size in store.oxigraph.query(_USAGE, default_graph=to_oxigraph(CONTENT_GRAPH)):  # type: ignore[arg-type, union-attr]
        used[_payer(session, store, term_of(who), guard and term_of(guard))] += int(size.value)
    used[_TENANT] = used.total()
    return used


def _limits(store: Store) -> dict[Term, int]:
    return {s: int(text_of(o)) for s, _, o, _ in store.match(p=KGL.quota, g=CONTENT_GRAPH)}


def enforce_quotas(session: Session, edit: Edit) -> None:
    """One who is over a quota can still replace a file by a smaller one."""
    draft = edit.draft
    payers = {o for _, p, o, _ in draft.added if p == KGL.chargedTo} | {AGENT[edit.actor], _TENANT}
    limits = {who: limit for who, limit in _limits(draft.base).items() if who in payers}
    if not limits:
        return
    growth: Counter[Term] = Counter()
    for file in {s for side in (draft.added, draft.removed) for s, _, _, g in side if g == CONTENT_GRAPH}:
        for view, sign in ((draft, 1), (draft.base, -1)):
            facts = view.describe(file, CONTENT_GRAPH)
            directory = Asserted(view).object(file, DCT.isPartOf)
            for who in (*(_payer(session, view, each, directory) for each in facts[KGL.chargedTo]), _TENANT):
                growth[who] += sign * sum(int(text_of(size)) for size in facts[DCAT.byteSize])
    used = _usage(session, draft.base)
    for who, limit in limits.items():
        if growth[who] > 0 and used[who] + growth[who] > limit:
            if who not in (_TENANT, AGENT[edit.actor]):
                raise LimitError(f"Nothing was moved: it would pass the quota of {AGENT(who)}. An admin can raise it.")
            whose, keeper = ("the tenant", "the operator") if who == _TENANT else (edit.actor, "an admin")
            raise LimitError(
                f"Nothing was stored: {growth[who]:,} more bytes would pass the quota of {whose}, with {used[who]:,} "
                f"of {limit:,} bytes used. Delete files, or ask {keeper} to raise it."
            )


def recharge(session: Session, edit: Edit, files: Iterable[Term], place: Place) -> None:
    """Content that moves out of its payer's reach counts against one who can read it there.

    That is the owner of a space, and for a directory the mover or else its owner. To move one's own file from a space
    is to upload it, which needs no right to read.
    """
    draft, roll = edit.draft, session.service.roll()

    def reaches(name: str, file: Term) -> bool:
        if roll is None:
            return place.owner in (None, name)
        row = roll.users.get((session.tenant.name, name))
        guard = read_guard(draft, file if place.owner else place.iri)
        return row is not None and not row.is_removed and "r" in decide(roll.account(row), guard).rights

    for file in files:
        for quad in draft.match(file, KGL.chargedTo, g=CONTENT_GRAPH):
            is_upload = AGENT(quad[2]) == session.actor == read_guard(draft.base, file).holder and not place.owner
            if not is_upload and not reaches(AGENT(quad[2]), file):
                keeper = session.actor if reaches(session.actor, file) else read_guard(draft, place.iri).holder
                draft.remove([quad])
                draft.add([(file, KGL.chargedTo, AGENT[place.owner or keeper or session.actor], CONTENT_GRAPH)])
    enforce_quotas(session, edit)


def _quotas(session: Session, store: Store, payers: Iterable[Term]) -> tuple[Quota, ...]:
    limits, used = _limits(store), _usage(session, store)
    return tuple(Quota(None if who == _TENANT else AGENT(who), limits.get(who), used[who]) for who in payers)


@operation("GET", "/quotas")
def list_quotas(session: Session, *, everyone: bool = False) -> tuple[Quota, ...]:
    """List the quotas that bind you, with what is used of each. An admin gets every quota of the tenant.

    With `everyone`, an admin also gets the use of the whole tenant, and of each account that has no quota.
    """
    is_admin = not session.account or session.account.is_admin
    if everyone and not is_admin:
        raise RefusedError("Only an admin may see what everyone stores.")
    with session.tenant.lease.hold() as repository, repository.read() as store:
        payers = {AGENT[session.actor], *(who for who in _limits(store) if is_admin or who == _TENANT)}
        if everyone:
            rows = roll.users.values() if (roll := session.service.roll()) else ()
            payers.update(AGENT[row.name] for row in rows if row.tenant == session.tenant.name and not row.is_removed)
            payers.update(_usage(session, store))
        return _quotas(session, store, sorted(payers, reverse=True))


@operation("POST", "/quotas/set", role="admin")
def set_quota(session: Session, limit: int | None = None, user: str | None = None) -> Quota:
    """Set a user's quota in bytes, or as the operator the tenant's. Without a limit, remove it."""
    if limit is not None and not 0 <= limit < 1 << 62:
        raise InvalidInputError("A quota is a number of bytes, from 0 to 2^62.")
    if user is None and session.account:
        raise RefusedError("Only the operator may set a tenant's quota. Name a user.")
    if user is not None and (roll := session.service.roll()):
        row = find_user(session, roll, user, removed_too=True)
        require_above(session, row.position, row.role, "set that account's quota")
        user = row.name
    who = _TENANT if user is None else AGENT[user]
    with session.edit_whole() as edit:
        edit.draft.remove(edit.draft.match(who, KGL.quota, g=CONTENT_GRAPH))
        edit.draft.add([] if limit is None else [(who, KGL.quota, literal(limit), CONTENT_GRAPH)])
        edit.commit(f"Set the quota of {user or 'the tenant'}")
        return _quotas(session, edit.draft.base, [who])[0]


@operation("POST", "/users/clear", role="admin")
def clear_user(session: Session, name: str) -> User:
    """End a removed account's quota, and the shares that it gave or was given. Its files stay.

    The answer does not say how many there were, since some may be hidden from you.
    """
    row = find_user(session, roll_of(session), name, removed_too=True)
    require_above(session, row.position, row.role, "clear that account")
    if not row.is_removed:
        raise ConflictError(f"{row.name} is in use. First close it with `kglake user remove`.")
    with session.edit_whole() as edit:
        draft, agent = edit.draft, AGENT[row.name]
        own = draft.subjects(KGL.heldBy, agent, ACCESS_GRAPH)
        shares = draft.match(None, KGL.readableBy, agent, ACCESS_GRAPH)
        shares += [quad for file in own for quad in draft.match(file, KGL.readableBy, g=ACCESS_GRAPH)]
        draft.remove([quad for quad in shares if quad[0] in FILE])
        draft.remove(draft.match(agent, KGL.quota, g=CONTENT_GRAPH))
        edit.commit(f"Clear the quota and shares of {row.name}")
    return user_of(row)
