"""An organization under the paper's two operations, evaluated anew only where they reach (sections 3.3 and 4)."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from kglake.discovery.navigation.dimensions import Part
from kglake.discovery.navigation.inputs import Floats, Ints
from kglake.discovery.navigation.model import GAMMA, log_miss, steps, table_probabilities
from kglake.discovery.navigation.organization import Dimension


class Candidate:
    """The states down to the units. An operation returns a new candidate, which shares all that did not change."""

    def __init__(self, part: Part, start: Dimension, queries: Floats, asked_by: Ints) -> None:
        """Attribute `a` is looked for with `queries[asked_by[a]]`: its own vector, or its representative's."""
        self.part, self.root, self.queries, self.asked_by = part, start.root, queries, asked_by
        self.children = {state: tuple(below) for state, below in start.children.items() if state not in part.units}
        self.parents: dict[str, tuple[str, ...]] = {self.root: ()}
        for state, below in self.children.items():
            for child in below:
                self.parents[child] = (*self.parents.get(child, ()), state)
        self.members = {state: start.members[state] for state in self.parents}
        self.attributes = np.concatenate(list(part.units.values()))
        self.popularity = np.bincount(asked_by[self.members[self.root]], minlength=len(queries))
        self.last_step = {
            unit: np.concatenate([shares for _, _, shares in steps(part.inputs, start, unit)])
            for unit in part.units
            if unit in start.children
        }
        self.cosines: dict[str, Floats] = {}  # of a state with each query
        self.shares: dict[str, dict[str, Floats]] = {}  # Eq. 1, by state and child
        self.reach: dict[str, Floats] = {}  # Eq. 4
        self.found: dict[str, Floats] = dict.fromkeys(part.units, np.zeros(0))  # each attribute, through this unit
        self._evaluate(list(self.parents), list(self.children))

    def reachability(self, state: str) -> float:
        """Eq. 10."""
        return float(self.reach[state] @ self.popularity / len(self.members[self.root]))

    def levels(self) -> list[list[str]]:
        """The states by the length of their shortest path from the root."""
        levels, seen = [[self.root]], {self.root}
        while below := dict.fromkeys(
            child for state in levels[-1] for child in self.children.get(state, ()) if child not in seen
        ):
            seen.update(below)
            levels.append(list(below))
        return levels

    def add_parent(self, state: str, level_above: Sequence[str]) -> Candidate | None:
        """Operation I: the most reachable state one level up, of those that can, becomes another parent."""
        barred = {*self.parents[state], *_in_order([state], self.children)}
        options = [other for other in level_above if other in self.children and other not in barred]
        if not options:
            return None
        parent, new = max(options, key=self.reachability), self._copy()
        new.children[parent] += (state,)
        new.parents[state] += (parent,)
        grown = []
        for above in _in_order([parent], self.parents):
            members = np.union1d(self.members[above], self.members[state])
            if len(members) > len(self.members[above]):
                new.members[above] = members
                grown.append(above)
        new._evaluate(grown, [parent, *(above for each in grown for above in new.parents[each])])
        return new

    def delete_parent(self, state: str) -> Candidate | None:
        """Operation II: the least reachable parent and its siblings, but for units, give way to their children."""
        options = [parent for parent in self.parents[state] if parent != self.root]
        if not options:
            return None
        parent, new = min(options, key=self.reachability), self._copy()
        siblings = (child for above in self.parents[parent] for child in self.children[above])
        widened: list[str] = []
        for gone in dict.fromkeys(child for child in siblings if child in self.children):
            uppers, lowers = new.parents.pop(gone), new.children.pop(gone)
            for above in uppers:
                new.children[above] = _replaced(new.children[above], gone, lowers)
            for child in lowers:
                new.parents[child] = _replaced(new.parents[child], gone, uppers)
            del new.members[gone], new.cosines[gone], new.shares[gone], new.reach[gone]
            widened += uppers
        new._evaluate([], [above for above in widened if above in new.children])
        return new

    def dimension(self) -> Dimension:
        return Dimension(self.root, self.children | self.part.tag_states())

    def _copy(self) -> Candidate:
        new = copy.copy(self)
        new.children, new.parents, new.members = self.children.copy(), self.parents.copy(), self.members.copy()
        new.cosines, new.shares = self.cosines.copy(), self.shares.copy()
        new.reach, new.found = self.reach.copy(), self.found.copy()
        return new

    def _evaluate(self, new_topics: list[str], new_choices: list[str]) -> None:
        """Section 4.1: only the states below a changed choice are visited."""
        if new_topics:
            topics = self.part.inputs.topics([self.members[state] for state in new_topics])
            self.cosines.update(zip(new_topics, topics @ self.queries.T, strict=True))
        for state in dict.fromkeys(new_choices):
            below = self.children[state]
            weights = np.exp(np.array([self.cosines[child] for child in below]) * (GAMMA / len(below)))
            self.shares[state] = dict(zip(below, weights / weights.sum(axis=0), strict=True))
        affected = _in_order(new_choices, self.children)
        for state in affected:
            flows = [self.reach[parent] * self.shares[parent][state] for parent in self.parents[state]]
            self.reach[state] = sum(flows[1:], flows[0]) if flows else np.ones(len(self.queries), np.float32)
            if state in self.found:
                arrived = self.reach[state][self.asked_by[self.members[state]]]
                self.found[state] = arrived * self.last_step.get(state, 1.0)
        found = np.bincount(self.attributes, np.concatenate(list(self.found.values())), len(self.part.inputs))
        self.effectiveness = float(table_probabilities(self.part.inputs, log_miss(found)).mean())
        self.visited = len(affected)


def _replaced(states: tuple[str, ...], old: str, new: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(state for state in (*states, *new) if state != old))


def _in_order(starts: Iterable[str], edges: Mapping[str, Sequence[str]]) -> list[str]:
    """All that can be reached from the starts, each before those that it leads to."""
    finished: list[str] = []
    seen: set[str] = set()
    waiting = [(state, False) for state in starts]
    while waiting:
        state, done = waiting.pop()
        if done:
            finished.append(state)
        elif state not in seen:
            seen.add(state)
            waiting.append((state, True))
            waiting.extend((following, False) for following in edges.get(state, ()))
    return finished[::-1]
