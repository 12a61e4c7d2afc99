"""The one permission rule: what an account may do with the things under a guard, and why.

A guard is a managed directory, a file in a personal space, a data point, or a run or plan that names things under
those. What has no guard is open to its tenant.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from kglake.errors import InvalidInputError
from kglake.graph.terms import Pair, Term
from kglake.graph.vocabulary import AGENT, DIRECTORY, FILE, KGL

Role = Literal["user", "admin", "operator"]
ROLES: tuple[Role, ...] = ("user", "admin", "operator")
OPERATOR, DEFAULT_ADMIN, EVERYONE = "operator", "admin", "everyone"
ALL_RIGHTS = "rwd"
_PREDICATES = {"r": KGL.readableBy, "w": KGL.writableBy, "d": KGL.deletableBy, "": KGL.deniedTo}
_RIGHTS = {predicate: right for right, predicate in _PREDICATES.items()}
VERBS = {"r": "read", "w": "write to", "d": "delete"}


@dataclass(frozen=True)
class Account:
    """An account of a tenant. `below` are the accounts of that tenant that it is above, as an admin with a position."""

    name: str
    is_admin: bool = False
    position: str | None = None
    below: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Guard:
    """`grants` has the rights that were given by name. An empty one denies what its account would inherit.

    A run or a plan has none, and `needs` the guards of all that it names.
    """

    iri: Term
    holder: str | None
    grants: Mapping[str, str]
    needs: tuple[Guard, ...] = ()

    @classmethod
    def of(cls, iri: Term, pairs: Iterable[Pair]) -> Guard:
        """From what the access graph says about it."""
        holder, grants = None, dict[str, str]()
        for p, o in pairs:
            if p == KGL.heldBy:
                holder = AGENT(o)
            elif p in _RIGHTS:
                name = EVERYONE if o == KGL.Everyone else AGENT(o)
                grants[name] = read_rights(grants.get(name, "") + _RIGHTS[p])
        return cls(iri, holder, grants)

    @property
    def kind(self) -> str:
        return "directory" if self.iri in DIRECTORY else "file" if self.iri in FILE else "data point"


@dataclass(frozen=True)
class Verdict:
    """An account that `manages` a guard may grant and revoke on it."""

    rights: str
    reason: str
    manages: bool = False


def read_rights(text: str) -> str:
    """Any of r, w and d, in that order. `none` has none of them."""
    letters = set() if text.lower() == "none" else set(text.lower().replace(",", ""))
    if not letters <= set(ALL_RIGHTS):
        raise InvalidInputError(f"Rights are any of the letters r, w and d, or `none`, and not {text[:40]!r}.")
    return "".join(right for right in ALL_RIGHTS if right in letters)


def grant_pairs(name: str, rights: str) -> list[Pair]:
    return [(_PREDICATES[right], grantee(name)) for right in rights or [""]]


def grantee(name: str) -> Term:
    return KGL.Everyone if name == EVERYONE else AGENT[name]


def closed_to(account: Account, guard: Guard) -> Guard | None:
    """The first of the guards that a run or a plan needs under which the account may not read."""
    return next((each for each in guard.needs if "r" not in decide(account, each).rights), None)


def decide(account: Account, guard: Guard | None) -> Verdict:
    if guard is None:
        if account.is_admin:
            return Verdict(ALL_RIGHTS, "it is open to the whole tenant, and admins keep what is open", True)
        return Verdict("rw", "it is open to the whole tenant, to read and to annotate")
    if guard.needs:
        what = f"that the {guard.iri.split(':')[2]} reads and writes"
        if closed := closed_to(account, guard):
            return Verdict("", f"{account.name} may not read all {what}: {decide(account, closed).reason}")
        return Verdict(decide(account, None).rights, f"{account.name} may read all {what}")
    name, grants, kind = account.name, guard.grants, guard.kind
    if name == guard.holder:
        return Verdict(ALL_RIGHTS, f"{name} owns the {kind}", True)
    # A share only ever adds to an admin's rights. A permission on a directory or a data point takes their place.
    if name in grants and kind != "file":
        rights = grants[name]
        reason = f"{name} was {f'granted {rights}' if rights else 'denied every right'} on the {kind}"
        return Verdict(rights, reason, account.is_admin and rights == ALL_RIGHTS)
    if guard.holder in account.below:
        return Verdict(ALL_RIGHTS, f"{name} is an admin above {guard.holder}, who owns the {kind}", True)
    if kind == "file":
        if name in grants:
            return Verdict("r", f"{guard.holder} shared the file with {name}")
        return Verdict("", f"{guard.holder} owns the file and has not shared it with {name}")
    if member := min((each for each, rights in grants.items() if rights and each in account.below), default=None):
        return Verdict(ALL_RIGHTS, f"{name} is an admin above {member}, who has a permission on the {kind}", True)
    if rights := grants.get(EVERYONE, ""):
        if account.is_admin and kind == "data point":
            return Verdict(ALL_RIGHTS, "everyone has a permission on the data point, and admins keep such points", True)
        return Verdict(rights, f"everyone was granted {rights} on the {kind}")
    inherited = ", and none is inherited from another directory" * (kind == "directory")
    return Verdict("", f"{name} has no permission on the {kind}{inherited}")
