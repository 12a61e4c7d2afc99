"""The one permission rule: what an account may do with the things under a guard, and why.

A guard is a managed directory, a file in a personal space, a data point, a named graph, or a run or plan that names
things under those. What has no guard is open to its tenant.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from kglake.access.graphs import GRAPH_GUARD
from kglake.errors import InvalidInputError
from kglake.store.terms import Pair, Term
from kglake.store.view import reachable
from kglake.store.vocabulary import AGENT, DIRECTORY, FILE, KGL, Namespace

Role = Literal["user", "admin", "operator"]
ROLES: tuple[Role, ...] = ("user", "admin", "operator")
OPERATOR, DEFAULT_ADMIN, EVERYONE = "operator", "admin", "everyone"
ALL_RIGHTS = "rwd"
_PREDICATES = {"r": KGL.readableBy, "w": KGL.writableBy, "d": KGL.deletableBy, "": KGL.deniedTo}
_RIGHTS = {predicate: right for right, predicate in _PREDICATES.items()}
_SCANNED = Namespace("urn:kglake:resource:")
VERBS = {"r": "read", "w": "write to", "d": "delete"}


@dataclass(frozen=True)
class Account:
    """An account of a tenant. `below` are the accounts of that tenant that it is above, as an admin with a position.

    Its `adders` are the admin who added it, the one who added that admin, and so on. `groups` are those that it is in.
    """

    name: str
    is_admin: bool = False
    position: str | None = None
    below: frozenset[str] = frozenset()
    adders: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Guard:
    """`grants` has the rights that accounts and groups were given by name. An empty one denies its account all.

    A run or a plan has none, and `needs` the guards of all that it names.

    A data point adds its grants to those of the guards `above` it, nearest first. What it gives or passes on to
    everyone holds only for those who may read under all that it is `confined_to`.
    """

    iri: Term
    holder: str | None
    grants: Mapping[str, str]
    needs: tuple[Guard, ...] = ()
    above: tuple[Guard, ...] = ()
    confined_to: tuple[Guard, ...] = ()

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
        kinds = ((DIRECTORY, "directory"), (FILE, "file"), (GRAPH_GUARD, "graph"), (_SCANNED, "held table"))
        return next((kind for namespace, kind in kinds if self.iri in namespace), "data point")


def unclaimed(iri: Term) -> Guard:
    """That of a graph which was made before accounts were on, or of such a data point as its members inherit it."""
    return Guard(iri, DEFAULT_ADMIN if iri in GRAPH_GUARD else None, {EVERYONE: "r"})


def assemble(iri: Term, access: Callable[[Term], Iterable[Pair]], guard_of: Callable[[Term], Term | None]) -> Guard:
    """A guard with those that it follows. `access` gives what the access graph says about a term."""

    def follows(guard: Term, link: Term) -> list[Term]:
        return sorted(guard_of(o) or o for p, o in access(guard) if p == link)

    def chain(start: Term) -> list[Guard]:
        levels: dict[Term, Guard] = {}
        onward = [start]
        while onward and (here := onward[0]) not in levels:
            levels[here] = Guard.of(here, access(here)) if guard_of(here) or not levels else unclaimed(here)
            onward = follows(here, KGL.inheritsFrom)
        return list(levels.values())

    def joined(levels: list[Guard]) -> Guard:
        return replace(levels[0], above=tuple(levels[1:]))

    def bounds(guard: Term) -> list[Term]:
        return [each for level in chain(guard) for each in follows(level.iri, KGL.confinedTo)]

    def confined(level: Guard) -> Guard:
        found = sorted(filter(guard_of, reachable(follows(level.iri, KGL.confinedTo), bounds)))
        return replace(level, confined_to=tuple(joined(chain(each)) for each in found))

    if any(p in (KGL.inheritsFrom, KGL.confinedTo) for p, _ in access(iri)):
        return joined([confined(level) for level in chain(iri)])
    return Guard.of(iri, access(iri))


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
    verdict = (_decide_nested if guard.above or guard.confined_to else _decide_one)(account, guard)
    # An admin may know the first token of an account that it added, so that account inherits no more than it has.
    for adder in sorted(account.adders) if verdict.manages and guard.kind != "file" else ():
        if named_rights(adder, guard):
            most = decide(Account(adder), guard).rights + decide(Account(account.name), guard).rights
            if (rights := "".join(each for each in verdict.rights if each in most)) != verdict.rights:
                verdict = Verdict(rights, f"{account.name}'s account goes back to {adder}, who is held to less by name")
    return _with_groups(account, guard, verdict) if account.groups else verdict


def group_rights(account: Account, guard: Guard) -> dict[str, str]:
    """What each of the account's groups gives it. None gets it past a denial, its own or that of an adder."""
    levels = (guard, *guard.above)
    found: dict[str, str] = {}
    for level in levels:
        for group in sorted(account.groups.intersection(level.grants)):
            found[group] = read_rights(found.get(group, "") + level.grants[group])
    if found and (any(level.grants.get(account.name) == "" for level in levels) or denied_adder(account, guard)):
        return {}
    return found


def _with_groups(account: Account, guard: Guard, verdict: Verdict) -> Verdict:
    rights, reasons = verdict.rights, []
    for group, given in group_rights(account, guard).items():
        if set(given) - set(verdict.rights):
            how = f"with which {guard.holder} shared" if guard.kind == "file" else f"which was granted {given} on"
            source = " or on one that it inherits from" * (given != guard.grants.get(group))
            reasons.append(f"{account.name} is in the group {group}, {how} the {guard.kind}{source}")
            rights = read_rights(rights + given)
    if not reasons:
        return verdict
    return Verdict(rights, ", and ".join([verdict.reason] * bool(verdict.rights) + reasons), verdict.manages)


def named_rights(name: str, guard: Guard) -> str | None:
    """Those given by name on the guard, or else on the nearest one above it that names the account."""
    return next((level.grants[name] for level in (guard, *guard.above) if name in level.grants), None)


def denied_adder(account: Account, guard: Guard) -> str | None:
    """An admin who is denied under the guard, and who could act as this account since it added it."""
    return min((each for each in account.adders if named_rights(each, guard) == ""), default=None)


def _decide_nested(account: Account, guard: Guard) -> Verdict:
    """The rights of all levels add up, as far as the first that denies the account."""
    name, levels = account.name, (guard, *guard.above)
    is_named, adder = any(name in level.grants for level in levels), denied_adder(account, guard)
    denial = next((at for at, level in enumerate(levels) if level.grants.get(name) == ""), None)
    verdicts, closure = list[Verdict](), None
    for at, level in enumerate(levels if denial is None else levels[: denial + 1]):
        if any("r" not in decide(account, each).rights for each in level.confined_to):
            closure = closure or f"{name} may not read a data point that holds it"
        shared = "" if closure else level.grants.get(EVERYONE, "")
        if name == level.holder or name in level.grants or not (is_named or adder):
            verdict = _decide_one(account, replace(level, grants={**level.grants, EVERYONE: shared}))
        elif shared and denial is None and not adder:
            verdict = Verdict(shared, f"everyone was granted {shared} on the data point")
        else:
            continue
        if verdict.rights or at == denial:
            is_inherited = at and verdict.reason.endswith("the data point")
            verdicts.append(replace(verdict, reason=verdict.reason + " that it inherits from" * bool(is_inherited)))
        if level.grants.get(EVERYONE) == "":
            closure = closure or "it is closed to everyone"
    if not verdicts:
        reason = f"{name} has no permission on the data point{f', and {closure}' if closure else ''}"
        return _kept_out(name, adder, "data point") if adder else Verdict("", reason)
    widest = max(verdicts, key=lambda each: len(each.rights))
    rights = read_rights("".join(each.rights for each in verdicts))
    reasons = [widest.reason] if rights == widest.rights else [each.reason for each in verdicts if each.rights]
    return Verdict(rights, ", and ".join(reasons), any(each.manages for each in verdicts))


def _kept_out(name: str, adder: str, kind: str) -> Verdict:
    return Verdict(
        "", f"{adder} is denied on the {kind}, and {name}, whose account goes back to {adder}, has no grant by name"
    )


def _decide_one(account: Account, guard: Guard) -> Verdict:
    name, grants, kind = account.name, guard.grants, guard.kind
    if name == guard.holder:
        return Verdict(ALL_RIGHTS, f"{name} owns the {kind}", True)
    # A share only ever adds to an admin's rights. A permission on any other guard takes their place.
    if name in grants and kind != "file":
        rights = grants[name]
        reason = f"{name} was {f'granted {rights}' if rights else 'denied every right'} on the {kind}"
        return Verdict(rights, reason, account.is_admin and rights == ALL_RIGHTS)
    if adder := min((each for each in account.adders if grants.get(each) == ""), default=None):
        return _kept_out(name, adder, kind)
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
