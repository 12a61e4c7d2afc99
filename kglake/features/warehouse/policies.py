"""Policies: `ON event TO construct THEN actions`. The defaults are Table 1 of "LOD for Data Warehouses"."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from kglake.errors import InvalidInputError

_OF_A_TERM = ("validate", "run", "ignore")
# For each event and construct: what is done by default, and what else can be.
_TABLE: dict[tuple[str, str], tuple[tuple[str, ...], tuple[str, ...]]] = {
    ("add", "concept"): (("extend", "run"), _OF_A_TERM),
    ("add", "role"): (("extend", "run"), _OF_A_TERM),
    ("add", "new-concept"): (("redesign",), ("validate", "ignore")),
    ("modify", "concept"): (("update", "run"), _OF_A_TERM),
    ("modify", "role"): (("update", "run"), _OF_A_TERM),
    ("retype", "role"): (("validate", "update", "run"), _OF_A_TERM),
    ("delete", "concept"): (("validate", "remove", "run"), _OF_A_TERM),
    ("delete", "role"): (("validate", "remove", "run"), _OF_A_TERM),
    **{(event, "instance"): (("run",), _OF_A_TERM) for event in ("add", "modify", "delete")},
    **{(event, "process"): (("run",), _OF_A_TERM) for event in ("add", "modify")},
    ("delete", "process"): (("remove",), ("validate",)),
    ("delete", "last-process"): (("validate", "remove"), ()),
    **{(event, "requirement"): (("update",), ()) for event in ("add", "modify")},
    ("delete", "requirement"): (("remove",), ("validate",)),
}
_ORDER = ("validate", "redesign", "extend", "update", "remove", "run", "ignore")


@dataclass(frozen=True)
class Policy:
    event: str
    construct: str
    actions: tuple[str, ...]

    @property
    def is_default(self) -> bool:
        return self.actions == _TABLE[self.event, self.construct][0]

    def __str__(self) -> str:
        return f"ON {self.event} TO {self.construct} THEN {', '.join(self.actions)}"


def read_policy(text: str) -> Policy:
    found = re.fullmatch(r"on (\S+) to (\S+) then (.+)", " ".join(text[:500].lower().split()))
    if not found:
        raise InvalidInputError(f"{text[:100]!r} is not a policy such as `ON delete TO instance THEN validate, run`.")
    event, construct, actions = found[1], found[2], set(re.findall(r"[^,\s]+", found[3]))
    if (event, construct) not in _TABLE:
        known = "; ".join(f"{each} {what}" for each, what in _TABLE)
        raise InvalidInputError(f"there is no policy on {event} to {construct}. There are: {known}.")
    usual, others = _TABLE[event, construct]
    allowed = [each for each in _ORDER if each in usual + others]
    if not actions or actions - set(allowed) or ("ignore" in actions and len(actions) > 1):
        raise InvalidInputError(f"after {event} to {construct}, the actions can be: {', '.join(allowed)}.")
    if "ignore" not in allowed and usual[-1] not in actions:
        raise InvalidInputError(f"after {event} to {construct}, the actions must include {usual[-1]}.")
    return Policy(event, construct, tuple(each for each in _ORDER if each in actions))


def in_force(overrides: Iterable[str]) -> dict[tuple[str, str], Policy]:
    given = {(each.event, each.construct): each for each in map(read_policy, sorted(overrides))}
    return {key: given.get(key) or Policy(*key, usual) for key, (usual, _) in _TABLE.items()}
