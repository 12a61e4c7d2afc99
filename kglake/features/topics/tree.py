"""Builds the tree that people browse. At each step the labels are picked first, and each table goes to its best fit."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from kglake.discovery.navigation.inputs import Ints
from kglake.features.topics.candidates import Context, candidates
from kglake.features.topics.labels import LEAST_TABLES, pick_labels
from kglake.features.topics.meanings import Meanings
from kglake.features.topics.subjects import BROADEST, OTHER, SUBJECTS
from kglake.features.topics.witnesses import spread_over_guards
from kglake.features.topics.words import in_title_case, own_phrases
from kglake.store.terms import Term

MOST_CHOICES, MOST_STEPS = 12, 6
_PLAINLY = 0.85  # of a table's best fit


@dataclass(eq=False)
class Node:
    """A topic. `tables` are those directly in it, and `witnesses` those that show its label, by inventory number.

    One that is kept for a steward has its `iri`, the labels that it stands for in `names`, and tables that are `held`
    in or under it. Its first `tables` are those that the steward placed there.
    """

    label: str = ""
    witnesses: tuple[int, ...] = ()
    tables: list[int] = field(default_factory=list)
    narrower: list[Node] = field(default_factory=list)
    iri: Term | None = None
    names: tuple[str, ...] = ()
    held: list[int] = field(default_factory=list)

    def walk(self) -> list[Node]:
        """Itself, and all below it, each before its own."""
        return [self, *(each for child in self.narrower for each in child.walk())]

    def covered(self) -> list[int]:
        return [table for node in self.walk() for table in node.tables]


def build_tree(meanings: Meanings, root: Node) -> Node:
    """Fills in the `root`, which has only the kept topics. Each table is then in one topic."""
    _fill(meanings, root, np.arange(len(meanings.tables)), Context(), MOST_STEPS)
    for node in root.walk():
        node.narrower.sort(key=lambda child: (child.label == OTHER, child.label.casefold()))
    return root


def _fill(meanings: Meanings, node: Node, rows: Ints, context: Context, steps: int) -> None:
    """`steps` are those left to reach a table, the choice of the table included."""
    kept, is_top = list(node.narrower), steps == MOST_STEPS
    held = {child: [row for each in child.walk() for row in (*each.held, *each.tables)] for child in kept}
    free = np.setdiff1d(rows, [*node.tables, *(row for own in held.values() for row in own)]).astype(int)
    # A topic also draws the tables of the topics that a steward moved under it.
    names = [[name for each in child.walk() for name in each.names] for child in kept]
    labels: list[str] = []
    if len(rows) > MOST_CHOICES and steps > 1 and len(free):
        offered = candidates(meanings, free, context)
        room = MOST_CHOICES - all(child.label != OTHER for child in kept)
        labels = pick_labels(meanings, free, offered, names, room)
    while True:
        choices = meanings.choices(free, [*names, *([label] for label in labels)])
        sizes = np.bincount(choices + 1, minlength=1 + len(kept) + len(labels))[1 + len(kept) :]
        if sizes.min(initial=LEAST_TABLES) >= LEAST_TABLES:
            break
        del labels[int(sizes.argmin())]
    weak = free[choices < 0]
    # A plain list is better than one choice, or than choices that leave most tables out.
    is_divided = len(labels) + bool(len(weak)) > 1 if is_top else len(labels) > 1 and len(weak) < 0.7 * len(free)
    is_kept_in_use = any(held.values()) or np.isin(choices, range(len(kept))).any()
    if not (is_kept_in_use or (labels and is_divided)):
        node.tables += free.tolist()
        return

    node.narrower += [Node(_spelled(meanings, label), names=(label,)) for label in labels]
    groups = {child: free[choices == number] for number, child in enumerate(node.narrower)}
    other = next((child for child in kept if child.label == OTHER), None)
    if not other and len(weak) and (is_top or (labels and node.label != OTHER)):
        node.narrower.append(other := Node(OTHER, names=(OTHER,)))
    if other:
        groups[other] = np.union1d(groups.get(other, weak), weak)
    else:
        node.tables += weak.tolist()
    above = (*context.above, *(name for name in reversed(context.own) if name != OTHER))
    for child, group in groups.items():
        if not child.iri and child is not other:
            child.witnesses = _witnesses(meanings, group, child.names[0])
        beside = tuple(name for each in groups if each is not child for name in each.names if name != OTHER)
        within = np.union1d(group, held.get(child, [])).astype(int)
        _fill(meanings, child, within, Context(above, child.names, beside), steps - 1)


def _spelled(meanings: Meanings, label: str) -> str:
    if label.casefold() in meanings.glossary:
        return label.capitalize() if label.islower() else label
    if label in SUBJECTS:
        return in_title_case(label)
    acronyms = {
        word.lower(): word for it in meanings.tables for word in it.name.split() if word.isupper() and not word[4:]
    }
    return in_title_case(" ".join(acronyms.get(word, word) for word in label.split()))


def _witnesses(meanings: Meanings, rows: Ints, label: str) -> tuple[int, ...]:
    """Tables that spell the label or are plainly about it, so that it tells nothing new to whoever sees one of them."""
    fits, tables = meanings.fits(rows, [label])[:, 0], meanings.tables
    shows = [label.casefold() in own_phrases(tables[row].name, tables[row].tags) for row in rows.tolist()]
    if label in SUBJECTS or label.casefold() in meanings.glossary:
        best = meanings.best_broad if label.casefold() in BROADEST else meanings.best
        shows = np.logical_or(shows, fits >= _PLAINLY * best[rows]).tolist()
        shows[int(fits.argmax())] |= not any(shows)
    elif not any(shows):  # the phrase is that of tables which went to other topics
        spelling = (row for row, it in enumerate(tables) if label in own_phrases(it.name, it.tags))
        return (next(spelling),)
    return spread_over_guards(tables, (int(rows[at]) for at in np.argsort(-fits, kind="stable") if shows[at]))
