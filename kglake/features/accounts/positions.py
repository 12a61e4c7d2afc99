"""The positions of organisations, such as `acme/sales/emea`. One tree serves all tenants."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.access.registry import PositionRow, Roll
from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.features.accounts.roll import amend, require_above, roll_of
from kglake.kernel.operation import Session, operation
from kglake.model.sources import check_name
from kglake.model.tree import lineage_of

_DEEPEST = 32


@dataclass(frozen=True)
class Position:
    """`admins` and `users` are those of your tenant."""

    path: str
    admins: tuple[str, ...] = ()
    users: tuple[str, ...] = ()


def known_position(roll: Roll, path: str | None) -> str | None:
    if path and (path.strip("/"),) not in roll.positions:
        raise NotFoundError(f"There is no position {path[:200]!r}. Add it with `kglake position add`.")
    return path.strip("/") if path else None


@operation("POST", "/positions/add", role="admin")
def add_position(session: Session, path: str) -> Position:
    """Add a position, and those above it. An admin can add them under its own, and the operator anywhere."""
    path = path.strip("/")
    if path.count("/") >= _DEEPEST:
        raise InvalidInputError(f"A position can be at most {_DEEPEST} levels deep.")
    for name in path.split("/"):
        check_name(name, "Each level of a position")
    with amend(session, f"Add the position {path}") as amendment:
        require_above(session, path, "admin", "add that position")
        amendment.puts += map(PositionRow, lineage_of(path)[:-1])
    return Position(path)


@operation("POST", "/positions/remove", role="admin")
def remove_position(session: Session, path: str) -> Position:
    """Remove a position that has no account and no position under it."""
    with amend(session, f"Remove the position {path}") as amendment:
        roll, path = amendment.roll, path.strip("/")
        require_above(session, path, "admin", "remove that position")
        known_position(roll, path or "/")
        if any(each.position == path for each in roll.users.values()) or any(
            each.startswith(f"{path}/") for (each,) in roll.positions
        ):
            raise ConflictError(f"{path} still has accounts or positions. Move or remove them first.")
        amendment.drops.append(PositionRow(path))
    return Position(path)


@operation("GET", "/positions", role="admin")
def list_positions(session: Session) -> tuple[Position, ...]:
    """List the positions of the organisations that your tenant's accounts are in, with those accounts."""
    roll = roll_of(session)
    ours = sorted(
        (row.position, row.role, row.name)
        for row in roll.users.values()
        if row.tenant == session.tenant.name and row.position and not row.is_removed
    )
    tops = {position.partition("/")[0] for position, _, _ in ours}

    def members(path: str, role: str) -> tuple[str, ...]:
        return tuple(name for *place, name in ours if place == [path, role])

    paths = [path for (path,) in roll.positions if not session.account or path.partition("/")[0] in tops]
    paths.sort(key=lambda path: path.split("/"))
    return tuple(Position(path, members(path, "admin"), members(path, "user")) for path in paths)
