"""Chooses labels for sibling groups of tables: the few phrases that draw their own tables, and not the others'."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from kglake.discovery.navigation.inputs import Floats, Ints, normalised
from kglake.features.topics.embedding_model import Model
from kglake.features.topics.headings import HEADINGS, NARROWER
from kglake.features.topics.inventory import InventoryTable
from kglake.features.topics.words import in_title_case, phrases_in, stems

MOST_PHRASES, LONGEST_LABEL = 4, 44
WIDE = 150  # a topic with more tables than this is divided by broad headings too
_CANDIDATES = 24  # from the tables of one group
# Cosines of a phrase with a table: it says nothing about it, it fits, it is very like it, and it names it.
_UNRELATED, _FITTING, _LIKE, _ENOUGH = 0.15, 0.3, 0.42, 0.5
_LEAST_SHARE = 0.1  # of a group's tables, that a phrase must fit
_WORTH_ADDING = 0.1  # of the first phrase's gain
_STRAYING = 0.6  # the cost of drawing another group's table, against the gain of drawing one's own
_MOSTLY_ADJECTIVES = re.compile(r"(?:[^e]ed|ical|ional|ative|ous|ly|ific|able)$")


@dataclass(frozen=True)
class Label:
    """Each phrase has a witness: a table that spells it, or for a general heading one that is about it."""

    phrases: tuple[str, ...]
    witnesses: tuple[int, ...]


@lru_cache(maxsize=1)
def _embedded_headings(model: Model) -> dict[str, Floats]:
    return dict(zip(HEADINGS, model.embed(HEADINGS), strict=True))


class Labeller:
    """Phrases are in lower case until they are `spelled`."""

    def __init__(self, tables: Sequence[InventoryTable], subjects: Floats, model: Model) -> None:
        self._tables, self._subjects, self._model = tables, subjects, model
        self._embedded = dict(_embedded_headings(model))
        self._acronyms: set[str] = set()
        self._own: list[set[str]] = []
        self._folders: list[set[str]] = []
        bearers = defaultdict[str, list[int]](list)
        for row, table in enumerate(tables):
            found = {phrase for text in (table.name, *table.tags) for phrase in phrases_in(text)}
            self._acronyms.update(each.lower() for each in found if each.isupper() and len(each) <= 4)
            self._own.append(set(map(str.lower, found)))
            self._folders.append({each.lower() for name in table.path.split("/")[:-1] for each in phrases_in(name)})
            for phrase in self._own[-1] | self._folders[-1]:
                bearers[phrase].append(row)
        self._bearers = bearers
        self.broad = self._broad_fits()

    def vectors(self, phrases: Sequence[str]) -> Floats:
        new = [phrase for phrase in dict.fromkeys(phrases) if phrase not in self._embedded]
        self._embedded.update(zip(new, self._model.embed(new), strict=True))
        return np.array([self._embedded[phrase] for phrase in phrases], np.float32).reshape(-1, self._model.size)

    def _broad_fits(self) -> Floats:
        """For each table and broad heading. A reader knows that one takes in its narrower headings."""
        columns = []
        for broad, narrower in NARROWER.items():
            vectors = self.vectors([broad, *narrower])
            columns.append((self._subjects @ normalised(vectors + vectors.mean(axis=0)).T).max(axis=1))
        fits = np.transpose(columns)
        # Some headings are a little like everything, and a terse title is better known by the tables like it.
        fits -= fits.mean(axis=0) - fits.mean()
        sample = np.arange(0, len(fits), math.ceil(len(fits) / 4000))
        smoothed = []
        for block in np.array_split(self._subjects, math.ceil(len(fits) / 1000)):
            weights = (block @ self._subjects[sample].T - _FITTING).clip(1e-3) ** 3
            smoothed.append(weights @ fits[sample] / weights.sum(axis=1, keepdims=True))
        mixed: Floats = (fits + np.vstack(smoothed)) / 2
        return mixed

    def fits(self, rows: Ints, phrases: Sequence[str], is_wide: bool) -> Floats:
        """For each table and phrase, their cosine, or enough if the table spells it."""
        fits: Floats = self._subjects[rows] @ self.vectors(phrases).T
        place = {row: at for at, row in enumerate(rows.tolist())}
        for column, phrase in enumerate(phrases):
            if phrase in NARROWER and is_wide:
                fits[:, column] = self.broad[rows, list(NARROWER).index(phrase)]
            # To be very like a word is not to be about it: golf is not baseball.
            fits[:, column] = fits[:, column].clip(max=_ENOUGH if phrase in NARROWER else _LIKE)
            spelling = [place[row] for row in self._bearers.get(phrase, ()) if row in place]
            fits[spelling, column] = _ENOUGH
        return fits

    def label(self, groups: Sequence[Ints], above: Collection[str]) -> list[Label]:
        """No two have a word in common, and none is only a phrase from `above`. One may be left without phrases."""
        rows = np.concatenate(groups)
        owner = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        is_wide = len(rows) > WIDE
        offered = [self._candidates(group, above, is_wide) for group in groups]
        pulls = [(self.fits(rows, phrases, is_wide) - _UNRELATED).clip(0) for phrases in offered]
        merits = [np.array([_merit(phrase, is_wide) for phrase in phrases]) for phrases in offered]
        # What a table's own group may draw it with, until that has a label.
        held = np.zeros(len(rows))
        for number, pull in enumerate(pulls):
            held[owner == number] = 0.7 * pull[owner == number].max(axis=1, initial=0)
        covered, first = np.zeros(len(rows)), np.zeros(len(groups))
        chosen: list[list[str]] = [[] for _ in groups]
        taken: set[str] = set()

        def best(number: int) -> tuple[float, int]:
            mine, pull, phrases = owner == number, pulls[number], offered[number]
            gains = (pull[mine] - covered[mine, None]).clip(0).sum(axis=0) * merits[number]
            gains -= _STRAYING * (pull[~mine] - np.maximum(held, covered)[~mine, None]).clip(0).sum(axis=0)
            room = LONGEST_LABEL - sum(len(each) + 2 for each in chosen[number])
            free = [at for at, each in enumerate(phrases) if len(each) <= room and taken.isdisjoint(stems(each))]
            return max(((float(gains[at]), at) for at in free), default=(0.0, -1))

        for _ in range(MOST_PHRASES):
            for number in sorted(range(len(groups)), key=lambda each: -best(each)[0]):
                gain, at = best(number)
                if at >= 0 and (not chosen[number] or gain > max(first[number] * _WORTH_ADDING, 0.2)):
                    first[number] = first[number] if chosen[number] else gain
                    chosen[number].append(offered[number][at])
                    taken |= stems(offered[number][at])
                    covered = np.where(owner == number, np.maximum(covered, pulls[number][:, at]), covered)
        return [
            Label(tuple(phrases), tuple(self._witness(group, phrase, is_wide) for phrase in phrases))
            for group, phrases in zip(groups, chosen, strict=True)
        ]

    def _candidates(self, group: Ints, above: Collection[str], is_wide: bool) -> list[str]:
        rows = {self._tables[row].name: row for row in group.tolist()}.values()  # a repeated title counts once
        counts = Counter(phrase for row in rows for phrase in self._own[row])
        least = _LEAST_SHARE * len(group)
        # A word of one table can stand for others in a small group. Words in a row must keep each other company.
        longest = (each for each in counts if each.count(" ") == 2)
        starts = ((each.rpartition(" ")[0], counts[each]) for each in longest)
        fragments = {start for start, count in starts if counts[start] == count}
        telling = [
            phrase
            for phrase, count in counts.items()
            if count >= max(_LEAST_SHARE * len(rows) / 2, 1 + (len(rows) > 3))
            and (" " not in phrase or (count > 1 and count * 2 > min(counts[word] for word in phrase.split())))
            and phrase not in fragments
        ]
        own = sorted(telling, key=lambda each: (-counts[each], len(self._bearers[each]), each))[:_CANDIDATES]
        folders = Counter(phrase for row in group.tolist() for phrase in self._folders[row])
        own += sorted(
            each for each, count in folders.items() if count > 0.75 * max(len(self._bearers[each]), len(group) / 2)
        )[:_CANDIDATES]
        phrases = [each for each in dict.fromkeys([*own, *HEADINGS]) if each not in above]
        support = (self.fits(group, phrases, is_wide) >= _FITTING).sum(axis=0)
        fitting = [each for each, count in zip(phrases, support, strict=True) if count >= max(least, 2)]
        words = sorted((each for each in counts if " " not in each), key=lambda each: (-counts[each], each))
        return fitting or [each for each in [*own, *words[:_CANDIDATES]] if each not in above]

    def spelled(self, label: Label) -> str:
        return ", ".join(in_title_case(phrase, self._acronyms) for phrase in label.phrases)

    def _witness(self, group: Ints, phrase: str, is_wide: bool) -> int:
        """One that everyone sees, if there is one."""
        fits: dict[int, float] = dict(
            zip(group.tolist(), self.fits(group, [phrase], is_wide)[:, 0].tolist(), strict=True)
        )
        bearing = [row for row in fits if phrase in self._own[row] or phrase in self._folders[row]]
        bearing += [row for row, fit in fits.items() if fit >= _FITTING and phrase in HEADINGS]
        return max(bearing or fits, key=lambda row: (self._tables[row].guard is None, fits[row]))


def _merit(phrase: str, is_wide: bool) -> float:
    if phrase in HEADINGS:
        return 1.3 if phrase in NARROWER and is_wide else 1.1
    return 0.5 if _MOSTLY_ADJECTIVES.search(phrase) else 1 + 0.05 * phrase.count(" ")
