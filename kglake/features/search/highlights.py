"""Says where in a hit its words were found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from kglake.features.search.engine import Stored, stem
from kglake.features.search.language import Words
from kglake.features.search.results import Highlight
from kglake.features.search.words import fold, spans

_ORDER = (
    "title", "name", "synonym", "field", "tag", "property", "description", "definition", "owner", "path", "meaning",
    "value", "table",
)  # fmt: skip
_MARKDOWN = ("description", "definition", "meaning")
_MOST, _LONGEST, _LEAD = 8, 200, 60


class Highlighter:
    def __init__(self, wanted: Sequence[tuple[Words, Sequence[str]]]) -> None:
        self._stems = [set(map(stem, words)) for _, words in wanted]
        self._prefixes = [(it.whole or "", it.words[-1]) if it.is_prefix else () for it, _ in wanted]
        # What a text must hold to be worth cutting into words. A stem's last letters may be in no form of its word.
        self._signs = [
            {root[: max(3, len(root) - 2)] if len(root) > 3 else root[:1] for root in roots}.union(prefixes)
            for roots, prefixes in zip(self._stems, self._prefixes, strict=True)
        ]

    def of(self, hit: Stored) -> tuple[Highlight, ...]:
        """The title and the name if they match, and then the best place of each word that those lack."""
        found: list[Highlight] = []
        lacking = set(range(len(self._stems)))
        for place, texts, field in sorted(hit.texts, key=lambda each: (_ORDER.index(each[0]), bool(each[2]))):
            is_heading = place in ("title", "name") and not field
            if len(found) == _MOST or not (lacking or is_heading):
                break
            for text in self._promising(texts, place, set(range(len(self._stems))) if is_heading else lacking):
                marks = [(start, end, number) for start, end, word in spans(text) for number in self._clauses(word)]
                if news := [mark for mark in marks if is_heading or mark[2] in lacking]:
                    lacking -= {number for _, _, number in marks}
                    found.append(_cut(place, text, field, [mark[:2] for mark in marks], news[0][0]))
        return tuple(found[:_MOST])

    def _promising(self, texts: str, place: str, numbers: set[int]) -> Iterator[str]:
        def promises(text: str) -> bool:
            folded = fold(text)
            return any(sign in folded for number in numbers for sign in self._signs[number])

        if not promises(texts):
            return
        if place in _MARKDOWN:
            from kglake.io.markdown import as_plain  # slow to load, and most searches have no use for it

            texts = as_plain(texts)
        yield from filter(promises, texts.split("\n")) if place == "value" else [texts]

    def _clauses(self, word: str) -> list[int]:
        root = stem(word)
        return [at for at, roots in enumerate(self._stems) if root in roots or word.startswith(self._prefixes[at])]


def _cut(place: str, text: str, field: str | None, marks: list[tuple[int, int]], first: int) -> Highlight:
    start = 0 if len(text) <= _LONGEST else max(0, min(first - _LEAD, len(text) - _LONGEST))
    if start:
        start = text.find(" ", start, first) + 1 or start
    text = text[start : start + _LONGEST]
    merged: list[tuple[int, int]] = []
    for left, right in sorted((left - start, min(right - start, len(text))) for left, right in marks):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        elif 0 <= left < right:
            merged.append((left, right))
    return Highlight(place, text, tuple(merged), field)
