"""What tables and labels mean, as vectors, and how well a label fits a table.

A fit is a cosine that depends only on that table and that label, so a new table is placed by the same rule as the rest.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from kglake.discovery.navigation.inputs import Floats, Ints, normalised
from kglake.features.topics.embedding_model import Model
from kglake.features.topics.glossary import Entry
from kglake.features.topics.inventory import Inventory
from kglake.features.topics.subjects import BELOW, BROADEST, OTHER, SUBJECTS
from kglake.features.topics.vectors import Vectors
from kglake.features.topics.words import field_words, plain_name

# What each adds to a table's name and tags, which count 1. Values count only if those say nothing.
_DESCRIPTION, _FIELDS, _VALUES = 0.5, 0.45, 0.5
_COMMON = 0.3  # the part of all subjects' mean that is taken from a label, since vague words are near everything
_NARROWER, _NOTES = 0.4, 0.7  # what narrower subjects and a glossary's definition add to a label
_CARRIED = 0.5  # a broad subject's fit rises this far towards that of its best narrower one
_TAGGED = 0.25  # added to the fit of a glossary term that the table is tagged with
_DEFINED_AS = 0.65  # a term whose definition is this near a broad subject fits all that the subject does
SYNONYMS = 0.72  # the cosine of labels that say the same
_WEAK = 0.17  # a fit below this is weak, and so is one that falls well short of what another subject would give:
_OF_THE_BEST, _OF_THE_BROADEST, _BEHIND_THE_BROADEST = 0.55, 0.7, 0.15
_NUMBERS = {subject.casefold(): number for number, subject in enumerate(SUBJECTS)}
_BELOW = {_NUMBERS[broad]: [_NUMBERS[each.casefold()] for each in below] for broad, below in BELOW.items()}


@lru_cache(maxsize=1)
def _general(model: Model) -> tuple[Floats, Floats]:
    """A row for each general subject, and what they have in common."""
    embedded = model.embed(SUBJECTS)
    common = _COMMON * embedded.mean(axis=0)
    plain = normalised(embedded - common)
    rows = plain.copy()
    for broad, below in _BELOW.items():
        rows[broad] += _NARROWER * normalised(plain[below].mean(axis=0))
    return normalised(rows), common


def _table_vectors(inventory: Inventory, vectors: Vectors) -> Floats:
    def embedded(texts: list[str]) -> Floats:
        return normalised(vectors.topics([[each] if each else [] for each in texts]))

    names = [". ".join(filter(None, (plain_name(it.name), plain_name(", ".join(it.tags))))) for it in inventory.tables]
    rows = embedded(names) + _DESCRIPTION * embedded([table.description for table in inventory.tables])
    rows += _FIELDS * embedded([field_words(field.name for field in fields) for fields in inventory.fields])
    for row, fields in enumerate(inventory.fields):
        if not names[row]:
            rows[row] += _VALUES * normalised(vectors.topics([field.texts for field in fields]).sum(axis=0))
    return normalised(rows)


class Meanings:
    """Tables are numbered as in the inventory. Below a table's `floors` a fit is weak.

    `best` is its best fit among the general subjects, and `best_broad` among the broadest, that to `broad_subjects`.
    """

    def __init__(self, inventory: Inventory, glossary: Mapping[str, Entry], vectors: Vectors) -> None:
        self.tables, self.glossary, self.model, self._vectors = inventory.tables, dict(glossary), vectors.model, vectors
        self.subjects, self._common = _general(vectors.model)
        self._known: dict[str, Floats] = {label: self.subjects[number] for label, number in _NUMBERS.items()}
        self._definitions: dict[Entry, tuple[Floats, list[int]]] = {}
        self._points = _table_vectors(inventory, vectors)
        self._general_fits = cosines = self._points @ self.subjects.T
        best_below = {broad: cosines[:, below].max(axis=1) for broad, below in _BELOW.items()}
        for broad, best in best_below.items():
            cosines[:, broad] += _CARRIED * (best - cosines[:, broad]).clip(0)
        self.best: Floats = cosines.max(axis=1)
        broad_fits = cosines[:, [_NUMBERS[each] for each in sorted(BROADEST)]]
        self.best_broad: Floats = broad_fits.max(axis=1)
        self.broad_subjects: Ints = broad_fits.argmax(axis=1)
        shares = _OF_THE_BEST * self.best, _OF_THE_BROADEST * self.best_broad, self.best_broad - _BEHIND_THE_BROADEST
        self.floors: Floats = np.max(shares, axis=0).clip(_WEAK)

    def of(self, labels: Sequence[str]) -> Floats:
        """A row for each label."""
        keys = [label.casefold() for label in labels]
        if new := [key for key in dict.fromkeys(keys) if key not in self._known]:
            rows = normalised(self._vectors.topics([[key] for key in new]) - self._common)
            self._known.update(zip(new, rows, strict=True))
        return np.array([self._known[key] for key in keys], np.float32).reshape(-1, self.model.size)

    def general(self, label: str) -> str | None:
        """The general subject that says the same, such as "customers" for "Client"."""
        cosines = self.subjects @ self.of([label])[0]
        return SUBJECTS[int(cosines.argmax())] if cosines.max() >= SYNONYMS else None

    def fits(self, rows: Ints, labels: Sequence[str]) -> Floats:
        """A row for each of these tables, and a column for each label."""
        points, general = self._points[rows], self._general_fits[rows]
        fits: Floats = points @ self.of(labels).T
        for column, key in enumerate(map(str.casefold, labels)):
            if key in _NUMBERS:
                fits[:, column] = general[:, _NUMBERS[key]]
            elif (same := self.general(key)) in BELOW:
                fits[:, column] = np.maximum(fits[:, column], general[:, _NUMBERS[same]])
            if entry := self.glossary.get(key):
                defined, broad = self._definition(entry)
                # A definition also has words such as "people" and "our", which draw tables on other subjects.
                own = fits[:, column] if key in _NUMBERS else np.maximum(fits[:, column], points @ defined)
                fits[:, column] = np.column_stack([own, general[:, broad]]).max(axis=1)
                tags = (map(str.casefold, self.tables[row].tags) for row in rows.tolist())
                fits[:, column] += [0 if entry.tags.isdisjoint(each) else _TAGGED for each in tags]
        return fits

    def _definition(self, entry: Entry) -> tuple[Floats, list[int]]:
        """The term's vector with its notes, and the broad subjects that it is defined as."""
        if entry not in self._definitions:
            notes = normalised(self._vectors.topics([entry.notes])[0])
            cosines = self.subjects @ (defined := normalised(self.of([entry.label])[0] + _NOTES * notes))
            least = max(_DEFINED_AS, cosines.max() - 0.05)
            self._definitions[entry] = defined, [broad for broad in _BELOW if cosines[broad] >= least]
        return self._definitions[entry]

    def topic_fits(self, rows: Ints, topics: Sequence[Sequence[str]]) -> Floats:
        """A column for each topic, which fits as well as the best of the labels that it stands for."""
        columns = [self.fits(rows, [it for it in names if it != OTHER]).max(axis=1, initial=0) for names in topics]
        return np.array(columns, np.float32).reshape(len(topics), len(rows)).T

    def choices(self, rows: Ints, topics: Sequence[Sequence[str]]) -> Ints:
        """For each table the number of the topic that fits it best, or -1 if that fit is weak."""
        chosen: Ints = np.column_stack([self.floors[rows], self.topic_fits(rows, topics)]).argmax(axis=1) - 1
        return chosen
