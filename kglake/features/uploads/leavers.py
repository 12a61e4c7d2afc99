"""What a removed account leaves behind: its quota and its shares."""

from __future__ import annotations

from kglake.errors import ConflictError
from kglake.features.accounts.roll import find_user, require_above, roll_of
from kglake.features.accounts.users import User, user_of
from kglake.kernel.operation import Session, operation
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, CONTENT_GRAPH, FILE, KGL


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
