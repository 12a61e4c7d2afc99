"""Finds the words of a catalog's metadata that mean nearly what a word of a search does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from tantivy import Query, Searcher

from kglake.features.search.engine import stem
from kglake.features.topics.vectors import NoModelError, Vectors
from kglake.kernel.operation import Session

_VOCABULARY, _MOST_RELATED, _LEAST_COSINE = 6000, 4, 0.65


def related_words(session: Session, searcher: Searcher, words: Sequence[str], notes: list[str]) -> dict[str, list[str]]:
    """Says in `notes` what it found, or why it could not look."""
    try:
        vectors = Vectors.of(session)
    except NoModelError as error:
        notes.append(f"Only the words themselves were searched for. {error}")
        return {}
    words = list(filter(_has_meaning, words))
    known = [each for each, count in searcher.terms_with_prefix("labels", "", Query.all_query()) if count]
    known = list(filter(_has_meaning, known))[:_VOCABULARY]
    if not words or not known:
        return {}
    # What a person typed is not cached. Each word is embedded alone, as the cached ones were.
    cosines = np.vstack([vectors.embed([each]) for each in words]) @ vectors.topics([[each] for each in known]).T
    related = {}
    for word, row in zip(words, cosines, strict=True):
        by_stem = {stem(word): word}
        for at in np.argsort(-row, kind="stable")[: 4 * _MOST_RELATED]:
            if row[at] >= _LEAST_COSINE:
                by_stem.setdefault(stem(known[at]), known[at])
        if near := list(by_stem.values())[1 : _MOST_RELATED + 1]:
            related[word] = near
            notes.append(f"For {word!r}, also searched for {', '.join(near)}.")
    return related


def _has_meaning(word: str) -> bool:
    return word.isalpha() and len(word) > 2
