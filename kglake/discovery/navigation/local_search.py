"""The paper's optimiser: Algorithm 1, from the clustering tree, with representatives for a large lake."""

from __future__ import annotations

import numpy as np

from kglake.discovery.navigation.baselines import clustering
from kglake.discovery.navigation.candidates import Candidate
from kglake.discovery.navigation.dimensions import Part, medoids
from kglake.discovery.navigation.inputs import Floats, Ints
from kglake.discovery.navigation.model import discovery, log_miss, table_probabilities
from kglake.discovery.navigation.organization import Dimension

_PLATEAU = 50  # iterations without a significant gain (section 3.3)
_SIGNIFICANT = 1.001
_EXACT = 2_000_000  # Up to this many units x attributes, every attribute is its own query.
_MAX_CELLS = 10_000_000  # units x representatives
_VISITS = 1_000_000  # The budget, in states evaluated.


def local_search(part: Part, random: np.random.Generator) -> Dimension:
    """Eq. 9 accepts nearly every loss, so its walk is followed by a climb from the best organization that it saw."""
    start = clustering(part)
    best = Candidate(part, start, *representatives(part, random))
    best = _search(_search(best, random), None)
    # Representatives can mistake a loss for a gain.
    return max(start, best.dimension(), key=lambda dimension: _effectiveness(part, dimension))


def representatives(part: Part, random: np.random.Generator) -> tuple[Floats, Ints]:
    """Section 4.2: the medoids of a tenth as many groups as there are attributes, and each attribute's group."""
    attributes = np.unique(np.concatenate(list(part.units.values())))
    queries, asked_by = part.inputs.queries[attributes], np.zeros(len(part.inputs), int)
    if len(part.units) * len(attributes) <= _EXACT:
        asked_by[attributes] = np.arange(len(attributes))
        return queries, asked_by
    count = max(1, min(len(attributes) // 10, _MAX_CELLS // len(part.units), 2_000))
    centres, asked_by[attributes] = medoids(queries, count, random, rounds=5)
    return queries[centres], asked_by


def _search(current: Candidate, random: np.random.Generator | None) -> Candidate:
    """Traverses downward, least reachable first, again and again. Without `random`, no loss is accepted."""
    best, mark, idle, visits = current, current.effectiveness, 0, 0
    while True:
        began, levels, level = best.effectiveness, current.levels(), 1
        while level < len(levels):
            for state in sorted(levels[level], key=current.reachability):
                if level >= len(levels) or state not in levels[level]:
                    continue
                tried = (current.add_parent(state, levels[level - 1]), current.delete_parent(state))
                options = [option for option in tried if option]
                if not options:
                    continue
                visits += sum(option.visited + len(option.parents) // 25 for option in options)
                proposed = max(options, key=lambda option: option.effectiveness)
                if proposed.effectiveness > current.effectiveness * (random.random() if random else 1.0):  # Eq. 9
                    current, levels = proposed, proposed.levels()
                if current.effectiveness > best.effectiveness:
                    best = current
                mark, idle = (best.effectiveness, 0) if best.effectiveness > mark * _SIGNIFICANT else (mark, idle + 1)
                if visits > _VISITS or (random and idle >= _PLATEAU):
                    return best
            level += 1
        if best.effectiveness <= began * _SIGNIFICANT:
            return best


def _effectiveness(part: Part, dimension: Dimension) -> float:
    return float(table_probabilities(part.inputs, log_miss(discovery(part.inputs, dimension))).mean())
