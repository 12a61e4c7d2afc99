"""Learns tags from tables that have them (Nargesian et al., sections 3.2 and 5.5). It knows no RDF.

Each tag has a kernel ridge classifier over tables' vectors. Most tags have few examples, so one logistic model, fitted
on leave-one-out scores, weighs that classifier against how like the tag's own name a table is.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from kglake.discovery.navigation.inputs import Floats, Ints
from kglake.features.topics.words import stems

MOST_EXAMPLES, _MOST_TAGS, _FEWEST_EXAMPLES = 4000, 3000, 2
MOST_SUGGESTIONS = 5
_WIDTH, _RIDGE, _CANDIDATES, _LEAST_CHANCE = 3.0, 0.5, 8, 0.2
# The logistic model's weights with no evidence, which a lake of few tables stays near.
_PRIOR = np.array([-3.5, 5.0, 3.0, 1.0, 2.0, 0.0])


@dataclass(frozen=True, eq=False)
class Described:
    """Tables, by their vectors of length 1 and their titles."""

    vectors: Floats
    names: Sequence[str]


class Classifiers:
    def __init__(
        self, examples: Described, tagged: Sequence[Collection[str]], embed: Callable[[Sequence[str]], Floats]
    ) -> None:
        counts = Counter(tag for own in tagged for tag in sorted(own))
        self.tags = [tag for tag, count in counts.most_common(_MOST_TAGS) if count >= _FEWEST_EXAMPLES]
        if not self.tags:
            return
        truth = np.array([[tag in own for tag in self.tags] for own in map(set, tagged)], np.float32)
        self._examples, self._names, self._counts = examples.vectors, embed(self.tags), truth.sum(axis=0)
        inverse = np.linalg.inv(self._kernel(examples.vectors) + _RIDGE * np.eye(len(truth), dtype=np.float32))
        self._weights = inverse @ truth
        spelled = self._spelled(examples.names)
        self._spellings, self._hits = spelled.sum(axis=0), (spelled * truth).sum(axis=0)

        left_out = truth - self._weights / np.diag(inverse)[:, None]
        rows, columns, evidence = self._evidence(examples.vectors, left_out, spelled, truth)
        wanted = truth[rows, columns]
        self._mix = _logistic(evidence, wanted)
        chances = expit(evidence @ self._mix)
        order = np.argsort(-chances, kind="stable")
        f1 = np.cumsum(wanted[order]) / (np.arange(1, len(order) + 1) + counts.total())
        self._threshold = float(np.clip(chances[order[f1.argmax()]], _LEAST_CHANCE, 0.5))

    def suggest(self, tables: Described) -> list[list[str]]:
        """For each table, the likeliest first."""
        found: list[list[str]] = [[] for _ in tables.names]
        for start in range(0, len(found) if self.tags else 0, MOST_EXAMPLES):
            vectors, names = tables.vectors[start:][:MOST_EXAMPLES], tables.names[start:][:MOST_EXAMPLES]
            scores = self._kernel(vectors) @ self._weights
            rows, columns, evidence = self._evidence(vectors, scores, self._spelled(names), np.zeros_like(scores))
            chances = expit(evidence @ self._mix)
            for at in np.argsort(-chances, kind="stable")[: int((chances >= self._threshold).sum())]:
                found[start + rows[at]].append(self.tags[columns[at]])
        return [own[:MOST_SUGGESTIONS] for own in found]

    def _kernel(self, vectors: Floats) -> Floats:
        kernel: Floats = np.exp(_WIDTH * (vectors @ self._examples.T - 1))
        return kernel

    def _spelled(self, names: Sequence[str]) -> Floats:
        """Whether each title has all the words of each tag."""
        having = defaultdict[str, set[int]](set)
        for row, name in enumerate(names):
            for stem in stems(name):
                having[stem].add(row)
        spelled = np.zeros((len(names), len(self.tags)), np.float32)
        for column, tag in enumerate(self.tags):
            if words := stems(tag):
                spelled[list(set.intersection(*(having[each] for each in words))), column] = 1
        return spelled

    def _evidence(self, vectors: Floats, scores: Floats, spelled: Floats, own: Floats) -> tuple[Ints, Ints, Floats]:
        """Likely pairs of a table and a tag, and what speaks for each. A table's `own` tags are no evidence."""
        alike, likely = vectors @ self._names.T, spelled > 0
        for measure in (scores, alike):
            np.put_along_axis(likely, np.argsort(-measure, axis=1, kind="stable")[:, :_CANDIDATES], True, axis=1)
        rows, columns = np.nonzero(likely)
        says, has = spelled[rows, columns], own[rows, columns]
        is_example = own.any()
        reliability = (self._hits[columns] - has * says + 0.5) / (self._spellings[columns] - is_example * says + 1)
        others = np.log(self._counts[columns] - has)
        evidence = [np.ones(len(rows)), scores[rows, columns], alike[rows, columns], says, says * reliability, others]
        return rows, columns, np.transpose(evidence)


def _logistic(evidence: Floats, wanted: Floats) -> Floats:
    """By Newton's method, with steps short enough not to overshoot."""
    weights: Floats = _PRIOR
    for _ in range(40):
        chances = expit(evidence @ weights)
        curvature = (evidence.T * chances * (1 - chances)) @ evidence + np.eye(len(weights))
        step = np.linalg.solve(curvature, evidence.T @ (wanted - chances) + _PRIOR - weights)
        weights = weights + step / max(1.0, float(np.abs(step).max()))
    return weights
