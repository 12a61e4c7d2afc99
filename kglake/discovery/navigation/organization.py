"""An organization: for each dimension, a rooted DAG of states whose sinks are attributes (section 2.1)."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from kglake.discovery.navigation.inputs import Ints
from kglake.errors import InvalidInputError

_LEAF = re.compile(r"a(0|[1-9][0-9]{0,17})")
_TAG_STATE = re.compile(r"t(0|[1-9][0-9]{0,18})")


def leaf(attribute: int) -> str:
    return f"a{attribute}"


def tag_state(tag: int) -> str:
    return f"t{tag}"


def attribute_of(state: str) -> int | None:
    """The attribute that a leaf stands for, or None for any other state."""
    return int(state[1:]) if _LEAF.fullmatch(state) else None


def tag_of(state: str) -> int | None:
    """The tag that a tag state stands for, or None for any other state."""
    return int(state[1:]) if _TAG_STATE.fullmatch(state) else None


@dataclass(frozen=True)
class Dimension:
    """`a7` is the leaf of attribute 7, `t3` is the state of tag 3, and any other name is an ordinary state.

    Names are local to a dimension. A leaf or a state may have several parents.
    """

    root: str
    children: Mapping[str, Sequence[str]]  # of every state but the leaves

    @cached_property
    def downward(self) -> tuple[str, ...]:
        """All states and leaves, each before its children. Raises InvalidInputError unless they form a rooted DAG."""
        try:
            order = tuple(TopologicalSorter(self.children).static_order())[::-1]
        except CycleError as error:
            raise InvalidInputError(f"The organization has a cycle: {', '.join(error.args[1][:10])}.") from None
        if self.root not in self.children:
            raise InvalidInputError(f"The root {self.root} has no children.")
        reached = {self.root}
        for state in order:
            below = self.children.get(state, ())
            if state not in reached:
                raise InvalidInputError(f"The state {state} cannot be reached from the root {self.root}.")
            if attribute_of(state) is None and not below:
                raise InvalidInputError(f"The state {state} has no attribute below it. Leave it out.")
            if state in self.children and attribute_of(state) is not None:
                raise InvalidInputError(f"{state} is the name of a leaf, and cannot have children. Rename the state.")
            if len(set(below)) < len(below):
                raise InvalidInputError(f"The state {state} lists a child twice.")
            reached.update(below)
        return order

    @cached_property
    def members(self) -> dict[str, Ints]:
        """The sorted attributes at or below each state and leaf."""
        members: dict[str, Ints] = {}
        for state in reversed(self.downward):
            if state in self.children:
                members[state] = np.unique(np.concatenate([members[child] for child in self.children[state]]))
            else:
                members[state] = np.array([int(state[1:])])
        return members

    @cached_property
    def depth(self) -> int:
        """Edges on the longest path to a leaf."""
        height: dict[str, int] = {}
        for state in reversed(self.downward):
            height[state] = 1 + max((height[child] for child in self.children.get(state, ())), default=-1)
        return height[self.root]


@dataclass(frozen=True)
class Organization:
    """A table is discovered if it is found in any of the dimensions (section 2.5)."""

    dimensions: tuple[Dimension, ...]
