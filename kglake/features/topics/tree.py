"""Derives the tree that people browse from the optimised graph, whose choices are many, two-way and unlabelled.

At each topic the graph is cut where it has about a dozen parts. The parts then trade tables until each is about one
subject, get labels, and trade again so that a table lies under the label that a reader would look for it under.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kglake.discovery.navigation import Dimension, Inputs, Organization
from kglake.discovery.navigation.inputs import Floats, Ints, normalised
from kglake.features.topics.embedding_model import Model
from kglake.features.topics.features import Features
from kglake.features.topics.inventory import InventoryTable
from kglake.features.topics.labels import WIDE, Label, Labeller
from kglake.features.topics.words import stems

MOST_CHOICES, MOST_STEPS = 12, 6
_TABLES_IN_A_TOPIC = 7
_RELABELLINGS, _FINER = 3, 3
_SHARPNESS, _BROAD, _COMPANY = 25.0, 1.2, 0.6
_CLOSE_FOLDER = 0.45  # the length of the mean of its tables' centred subjects
_SERIES = 0.8  # below this, tables with one name differ too much in their fields
_ALIKE = 0.9  # tables whose subjects are this near their mean differ only in numbers and the like


@dataclass(eq=False)
class Node:
    """A topic. `tables` are those directly in it, by their number in the inventory."""

    label: str = ""
    witnesses: tuple[int, ...] = ()
    tables: list[int] = field(default_factory=list)
    narrower: list[Node] = field(default_factory=list)

    def walk(self) -> list[Node]:
        """Itself, and all below it, each before its own."""
        return [self, *(each for child in self.narrower for each in child.walk())]

    def covered(self) -> list[int]:
        return [table for node in self.walk() for table in node.tables]


class Cutter:
    """Cuts an organization, as far as it holds some tables, into a few groups of those."""

    def __init__(self, inputs: Inputs, organization: Organization) -> None:
        self._inputs, self._dimensions = inputs, organization.dimensions

    def cut(self, rows: Ints, count: int) -> list[Ints]:
        """Opens the largest state until there are `count`. A table goes to the one with most of its attributes."""
        place = np.full(int(self._inputs.table.max()) + 1, -1)
        place[rows] = np.arange(len(rows))

        def held(dimension: Dimension, state: str) -> tuple[Dimension, str, Ints]:
            found = place[self._inputs.table[dimension.members[state]]]
            return dimension, state, found[found >= 0]

        parts = [part for each in self._dimensions if len((part := held(each, each.root))[2])]
        seen = set[tuple[int, str]]()
        while len(parts) < count and (closed := [at for at, part in enumerate(parts) if part[1] in part[0].children]):
            dimension, state, _ = parts.pop(max(closed, key=lambda at: len(parts[at][2])))
            below = [child for child in dimension.children[state] if (id(dimension), child) not in seen]
            seen.update((id(dimension), child) for child in below)
            parts += [part for child in below if len((part := held(dimension, child))[2])]
        parts = sorted(parts, key=lambda part: -len(part[2]))[:count]
        if not parts:
            return [rows]
        # Among equals the smaller state wins, as it says more.
        votes = [np.bincount(found, minlength=len(rows)) * (1 + 1 / (1 + len(found))) for _, _, found in parts]
        return _grouped(rows, np.argmax(votes, axis=0))


def _grouped(rows: Ints, choices: Ints) -> list[Ints]:
    return [rows[choices == each] for each in np.unique(choices)]


def _pooled(tables: Sequence[InventoryTable], subjects: Floats) -> Floats:
    """Tables of one folder whose names have the same words, or none, are a series, and stay together."""
    series = defaultdict[object, list[int]](list)
    for row, table in enumerate(tables):
        series[table.path.rpartition("/")[0], stems(table.name)].append(row)
    pooled = subjects.copy()
    for rows in series.values():
        mean = subjects[rows].mean(axis=0)
        if np.linalg.norm(mean) > _SERIES:
            pooled[rows] = normalised(mean)
    return pooled


class _Builder:
    def __init__(
        self, tables: Sequence[InventoryTable], features: Features, organization: Organization, model: Model
    ) -> None:
        self._tables, self._subjects = tables, _pooled(tables, features.subjects)
        self._cutter, self._labeller = Cutter(features.inputs, organization), Labeller(tables, self._subjects, model)

    def fill(self, node: Node, rows: Ints, above: tuple[str, ...], steps: int) -> None:
        """`steps` are those left to reach a table, the choice of the table included."""
        if len(rows) <= MOST_CHOICES:
            node.tables = rows.tolist()
            return
        is_alike = np.linalg.norm(self._subjects[rows].mean(axis=0)) > _ALIKE
        groups, labels = ([rows], []) if is_alike else self._divide(rows, above)
        if len(groups) == 1 or max(map(len, groups)) > MOST_CHOICES ** max(steps - 1, _needed(len(rows)) - 1):
            self._alphabetical(node, sorted(rows.tolist(), key=self._order))
            return
        for group, label in zip(groups, labels, strict=True):
            if len(group) == 1:
                node.tables += group.tolist()
                continue
            if label.phrases:
                child = Node(self._labeller.spelled(label), label.witnesses)
            else:
                child = Node(f"Like {_clipped(self._tables[group[0]].name)}", (int(group[0]),))
            node.narrower.append(child)
            self.fill(child, group, (*above, *label.phrases[:1]), steps - 1)

    def _divide(self, rows: Ints, above: tuple[str, ...]) -> tuple[list[Ints], list[Label]]:
        different = len({self._subjects[row].tobytes() for row in rows})  # a series counts once
        count = min(MOST_CHOICES, max(2, math.ceil(different / _TABLES_IN_A_TOPIC)))
        is_wide = len(rows) > WIDE
        subjects, broad = self._subjects[rows], np.exp(_SHARPNESS * self._labeller.broad[rows])
        # What all of them share tells none apart. General headings hold together what has no word in common.
        sureness = ((self._labeller.broad[rows].max(axis=1, keepdims=True) - 0.18) / 0.12).clip(0, 1)
        broad *= sureness / broad.sum(axis=1, keepdims=True)
        points = np.hstack(
            [
                normalised(subjects - subjects.mean(axis=0)),
                _BROAD * (1 if is_wide else 0.4) * (broad - broad.mean(axis=0)),
            ]
        )
        folders = self._close_folders(rows, points[:, : subjects.shape[1]]) if is_wide else []
        points = _drawn_together(points, folders)
        # A finer cut is joined up again, since the graph follows values, which tables on any subject can share.
        fine = _settled(points, self._cutter.cut(rows, count * _FINER), rows, count * _FINER)
        groups = _settled(points, _joined(points, fine, rows, count), rows, count)
        labels = self._labeller.label(groups, above)
        for _ in range(_RELABELLINGS):
            whole = self._labeller.vectors([", ".join(label.phrases) for label in labels])
            drawn = np.transpose(
                [self._labeller.fits(rows, label.phrases, is_wide).max(axis=1, initial=0) for label in labels]
            )
            drawn += subjects @ whole.T + _COMPANY * points @ _centres(points, groups, rows).T
            groups = _grouped(rows, _drawn_together(drawn, folders).argmax(axis=1))
            labels = self._labeller.label(groups, above)
        return groups, labels

    def _close_folders(self, rows: Ints, points: Floats) -> list[list[int]]:
        """The places in `rows` of each folder whose tables are much alike, as when they share a language."""
        folders = defaultdict[str, list[int]](list)
        for at, row in enumerate(rows.tolist()):
            folders[self._tables[row].path.rpartition("/")[0]].append(at)
        large = (each for each in folders.values() if len(each) > MOST_CHOICES)
        return [each for each in large if np.linalg.norm(points[each].mean(axis=0)) > _CLOSE_FOLDER]

    def _order(self, row: int) -> tuple[str, str]:
        return self._tables[row].name.casefold(), self._tables[row].path

    def _alphabetical(self, node: Node, rows: list[int]) -> None:
        if len(rows) <= MOST_CHOICES:
            node.tables = rows
            return
        runs = np.array_split(rows, math.ceil(len(rows) / MOST_CHOICES ** (_needed(len(rows)) - 1)))
        names = {row: self._tables[row].name for row in rows}
        if len(set(names.values())) < len(rows):
            names = {row: self._tables[row].path for row in rows}
            rows.sort(key=lambda row: names[row].casefold())
            runs = np.array_split(rows, len(runs))
        for run in runs:
            first, last = int(run[0]), int(run[-1])
            node.narrower.append(child := Node(_span(names[first], names[last]), (first, last)))
            self._alphabetical(child, run.tolist())


def _drawn_together(values: Floats, folders: list[list[int]]) -> Floats:
    values = values.copy()
    for places in folders:
        values[places] = 0.3 * values[places] + 0.7 * values[places].mean(axis=0)
    return values


def _needed(tables: int) -> int:
    """The fewest steps that reach this many."""
    return next(steps for steps in range(1, 20) if MOST_CHOICES**steps >= tables)


def _clipped(name: str) -> str:
    return name if len(name) <= 30 else name[:29] + "…"


def _span(first: str, last: str) -> str:
    """From one name to another, without the words that both start with."""
    shared = next((at for at, pair in enumerate(zip(first, last, strict=False)) if pair[0] != pair[1]), 0)
    start = max(first.rfind(mark, 0, shared) for mark in " /") + 1
    lead = max(first.rfind(mark, 0, max(start - 1, 0)) for mark in " /") + 1
    if not any(map(str.isalpha, first)):  # a date needs its year
        return f"{_clipped(first)} to {_clipped(last[start:])}"
    return f"{_clipped(first[lead if start - lead < 16 else start :])} to {_clipped(last[start:])}"


def _centres(points: Floats, groups: Sequence[Ints], rows: Ints) -> Floats:
    return normalised(np.array([points[np.searchsorted(rows, group)].sum(axis=0) for group in groups]))


def _settled(points: Floats, groups: list[Ints], rows: Ints, count: int) -> list[Ints]:
    """Spherical k-means from these groups. While there are too few, the point that fits worst starts another."""
    centres = _centres(points, groups, rows)
    for _ in range(30 + count):
        fits = points @ centres.T
        moved = _centres(points, groups := _grouped(rows, fits.argmax(axis=1)), rows)
        if len(moved) < count:
            moved = np.vstack([moved, points[fits.max(axis=1).argmin()]])
        if np.array_equal(moved, centres):
            break
        centres = moved
    return groups


def _joined(points: Floats, groups: list[Ints], rows: Ints, count: int) -> list[Ints]:
    """Joins the two groups that lose least by it, until there are `count`."""
    while len(groups) > count:
        sums = np.array([points[np.searchsorted(rows, group)].sum(axis=0) for group in groups])
        products = sums @ sums.T
        squares = np.diag(products)
        apart = np.add.outer(np.sqrt(squares), np.sqrt(squares))
        losses = apart - np.sqrt((np.add.outer(squares, squares) + 2 * products).clip(0))
        np.fill_diagonal(losses, np.inf)
        pair = divmod(int(losses.argmin()), len(groups))
        groups = [*(each for at, each in enumerate(groups) if at not in pair), np.union1d(*(groups[at] for at in pair))]
    return groups


def derive_tree(tables: Sequence[InventoryTable], features: Features, organization: Organization, model: Model) -> Node:
    """Each table is in one topic. The top holds tables itself only in a small lake, or if they are like no others."""
    root = Node()
    _Builder(tables, features, organization, model).fill(root, np.arange(len(tables)), (), MOST_STEPS)
    for node in root.walk():
        node.narrower.sort(key=lambda child: child.label.casefold())
        seen = set()
        for number, child in enumerate(node.narrower, 1):
            child.label += f" ({number})" * (child.label.casefold() in seen)
            seen.add(child.label.casefold())
    return root
