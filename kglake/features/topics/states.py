"""Turns an organization of numbered attributes into states with IRIs and labels, and back."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter

from kglake.discovery.navigation import Dimension, Organization, attribute_of, leaf, tag_of
from kglake.features.topics.features import Features
from kglake.features.topics.inventory import InventoryTable
from kglake.features.topics.state_triples import States, name_state
from kglake.features.topics.words import phrases_in
from kglake.store.terms import Term
from kglake.store.view import breadth_first

_SAMPLE = 60  # of a state's attributes, for its label


def states_of(organization: Organization, features: Features, tables: Sequence[InventoryTable]) -> States:
    """A tag's state has its label, and any other the two commonest tags below it, as in the paper's section 5.6."""
    states, seen = States([], {}, {}), Counter[str]()
    words = [table.tags or phrases_in(table.name)[:6] or (table.name,) for table in tables]
    for dimension in organization.dimensions:
        iris = {}
        for state in reversed(dimension.downward):
            if (attribute := attribute_of(state)) is not None:
                iris[state] = features.attributes[attribute]
                continue
            members = dimension.members[state]
            iri = iris[state] = name_state([features.attributes[row] for row in members.tolist()], seen)
            states.below[iri] = [iris[child] for child in dimension.children[state]]
            owners = sorted(set(features.inputs.table[members[:: 1 + len(members) // _SAMPLE]].tolist()))
            commonest = Counter(word for row in owners for word in words[row]).most_common(2)
            tag = tag_of(state)
            states.labels[iri] = ", ".join(word for word, _ in commonest) if tag is None else features.tags[tag]
        states.roots.append(iris[dimension.root])
    return states


def dimensions_of(states: States, attributes: Sequence[Term]) -> dict[Term, Dimension]:
    """By root, over these attributes. States that hold none of them are left out."""
    leaves = {iri: leaf(row) for row, iri in enumerate(attributes)}
    children: dict[str, list[str]] = {}
    for state in TopologicalSorter(states.below).static_order():
        below = [leaves.get(each, each) for each in states.below.get(state, ()) if each in leaves or each in children]
        if below:
            children[state] = below

    def under(root: str) -> Dimension:
        reached = breadth_first(root, lambda state: filter(children.__contains__, children[state]))
        return Dimension(root, {state: children[state] for state, _ in reached})

    return {root: under(root) for root in states.roots if root in children}


def slot_attributes(states: States, features: Features) -> list[tuple[Term, Term]]:
    """For each attribute that no state holds, the states of the one that is most like it."""
    holders = defaultdict[Term, list[Term]](list)
    for state, below in states.below.items():
        for each in below:
            holders[each].append(state)
    held = [row for row, iri in enumerate(features.attributes) if iri in holders]
    known = features.inputs.queries[held]
    return [
        (state, iri)
        for iri, query in zip(features.attributes, features.inputs.queries, strict=True)
        if held and iri not in holders
        for state in holders[features.attributes[held[(known @ query).argmax()]]]
    ]
