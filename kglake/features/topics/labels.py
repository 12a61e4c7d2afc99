"""Picks the labels of one step from the candidates: those among which a reader most surely finds the right one.

The reader chooses by a softmax of the fits. A table's worth is the chance of the right choice, times how far that
choice narrows the search. Labels are added while they raise the sum, and then swapped for better ones.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kglake.discovery.navigation.inputs import Floats, Ints
from kglake.features.topics.meanings import SYNONYMS, Meanings
from kglake.features.topics.subjects import BELOW, BROADEST, SUBJECTS
from kglake.features.topics.words import own_phrases

LEAST_TABLES = 2  # under a label
_SAMPLE, _SWAPS = 1500, 2
_DOUBT = 0.05  # the softmax's temperature
_SURE = 0.6  # a better fit than this is worth no more
_SMALL, _PARTS = 6, 10  # it gains nothing to narrow the search to fewer tables, or to a smaller part of them
_LEAST_GAIN = 0.7
_PHRASE, _TERM = 0.85, 1.3  # the worth of a title's phrase and of a glossary term, against a general subject's
_SPELLED = 1.25  # how much more a label is worth to a table that spells it
_APT = 0.8  # a term is apt with this share of a table's best fit, or if no broad subject fits better
_GENERAL = frozenset(SUBJECTS)
_Marks = NDArray[np.bool_]


class _Choice:
    """Labels are columns, and the first `fixed` of them are already there."""

    def __init__(self, fits: Floats, floors: Floats, merits: Floats, clashes: _Marks, fixed: int) -> None:
        self._pulls = np.exp(fits / _DOUBT)
        self._giving_up = 0.3 * np.exp(floors / _DOUBT)
        self._worths = self._pulls * np.sqrt(fits.clip(0, _SURE)) * merits * (fits >= floors[:, None])
        self._clashes, self.chosen = clashes, list(range(fixed))
        self._claims = np.zeros((0, len(fits)), np.float32)

    def _narrowing(self, sizes: Floats) -> Floats:
        tables = len(self._pulls)
        found: Floats = np.log(1 + tables / np.maximum(sizes, max(_SMALL, tables / _PARTS))) - 0.4
        return found

    def _members(self) -> Floats:
        """A row for each chosen label, with 1 for each table that it has."""
        winners = self._pulls[:, self.chosen].argmax(axis=1) if self.chosen else -1
        is_won = np.arange(len(self.chosen))[:, None] == winners
        members: Floats = (is_won & (self._worths[:, self.chosen].T > 0)).astype(np.float32)
        return members

    def protect(self) -> None:
        """No later label may take half of the tables that one of the present labels has."""
        self._claims = self._members()

    def add(self, among: _Marks) -> bool:
        """Adds the label that gains most, if it gains enough. `among` marks those that may be added."""
        pulls, members = self._pulls, self._members()
        total = self._giving_up + pulls[:, self.chosen].sum(axis=1)
        worths = (members.T * self._worths[:, self.chosen]).sum(axis=1)
        wins = pulls > pulls[:, self.chosen].max(axis=1, initial=0)[:, None]
        taken, shares = wins & (self._worths > 0), 1 / (total[:, None] + pulls)
        before = members @ (worths / total) @ self._narrowing(members.sum(axis=1))
        left = (members @ (~wins * worths[:, None] * shares) * self._narrowing(members @ ~wins)).sum(axis=0)
        gains = left + (taken * self._worths * shares).sum(axis=0) * self._narrowing(taken.sum(axis=0)) - before
        robs = (2 * self._claims @ wins >= self._claims.sum(axis=1, keepdims=True).clip(1)).any(axis=0)
        gains *= among * ~robs * (taken.sum(axis=0) >= LEAST_TABLES) * ~self._clashes[self.chosen].any(axis=0)
        if is_gain := bool(gains.max(initial=0) > _LEAST_GAIN):
            self.chosen.append(int(gains.argmax()))
        return is_gain

    def fill(self, most: int, among: _Marks) -> None:
        settled = len(self.chosen)
        for swap in range(_SWAPS + 1):
            for column in self.chosen[settled:] if swap else ():
                self.chosen.remove(column)
                self.add(among)
            while len(self.chosen) < most and self.add(among):
                pass


def _clashes(meanings: Meanings, labels: list[str], present: Sequence[Sequence[str]]) -> _Marks:
    """For the present topics and the labels, which may not stand beside which.

    Those are synonyms, and a general subject with one that is listed under it. Two glossary terms differ, or there
    would be only one, and so do two of the broadest subjects.
    """
    vectors, keys = meanings.of(labels), [each.casefold() for each in labels]
    is_term, is_broadest = (np.array([key in it for key in keys], bool) for it in (meanings.glossary, BROADEST))
    clashes = (vectors @ vectors.T >= SYNONYMS) & ~np.outer(is_term, is_term) & ~np.outer(is_broadest, is_broadest)
    for column, key in enumerate(keys):
        clashes[column] |= np.isin(labels, BELOW.get(key, ())) & ~is_term
    clashes = np.pad(clashes | clashes.T | np.eye(len(labels), dtype=bool), (len(present), 0))
    for row, names in enumerate(present):
        clashes[row, len(present) :] = (vectors @ meanings.of(names).T >= SYNONYMS).any(axis=1)
    return clashes


def pick_labels(
    meanings: Meanings, rows: Ints, candidates: Sequence[str], present: Sequence[Sequence[str]], most: int
) -> list[str]:
    """Labels for these tables beside the `present` topics, so that there are at `most` so many in all."""
    rows = rows[:: 1 + len(rows) // _SAMPLE]
    fits, floors = meanings.fits(rows, candidates), meanings.floors[rows]
    useful = np.flatnonzero((fits >= floors[:, None]).sum(axis=0) >= LEAST_TABLES)
    labels, fits = [candidates[column] for column in useful.tolist()], fits[:, useful]
    is_term = np.array([each.casefold() in meanings.glossary for each in labels], bool)
    keys, tables = [each.casefold() for each in labels], [meanings.tables[row] for row in rows.tolist()]
    spelled = (own_phrases(table.name, table.tags) for table in tables)
    merits = np.where(is_term, _TERM, [1 if each in _GENERAL else _PHRASE for each in labels])
    merits = merits * np.array([[_SPELLED if key in own else 1 for key in keys] for own in spelled])
    # A glossary term comes first if it is apt for half an even share of the tables. A rarer one can come further down.
    enough = np.minimum(_APT * meanings.best[rows], meanings.best_broad[rows])
    apt = (fits >= np.maximum(floors, enough)[:, None]).sum(axis=0)
    is_first = is_term & (apt >= max(LEAST_TABLES, len(rows) / most / 2))

    fixed, clashes = len(present), _clashes(meanings, labels, present)
    fits = np.hstack([meanings.topic_fits(rows, present), fits])
    choice = _Choice(
        fits, floors, np.pad(merits, ((0, 0), (fixed, 0)), constant_values=1).astype(np.float32), clashes, fixed
    )
    choice.fill(most, np.pad(is_first, (fixed, 0)))
    choice.protect()
    choice.fill(most, np.arange(fixed + len(labels)) >= fixed)
    return [labels[column - fixed] for column in choice.chosen[fixed:]]
