"""Cuts text into words without case or accents. The index, queries and highlights all use this one way."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from string import ascii_lowercase

# Python's \w leaves out combining marks, which Indic scripts, Thai, Arabic and Hebrew need within a word.
RUN = re.compile(
    r"(?:[^\W_]|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0e3a\u0e47-\u0e4e\u3099\u309a])+"
)
_UNSPACED = re.compile(r"[\u0e01-\u0e4e\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_ACCENTS = re.compile(r"[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_GAPS = re.compile(r"\s+|(?<=\w)[_-]+(?=\w)")
_ENDING = re.compile(r"(?:.?(?:ing|ed)|ie[sd]|e?[sd]|[ey])?")
_LONGEST_WORD, _LONGEST_LABEL = 60, 500

Span = tuple[int, int, str]


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN)
    return unicodedata.normalize("NFC", bare).encode(errors="replace").decode()


@lru_cache(maxsize=1 << 14)
def label(text: str) -> str:
    """A whole name or value as a filter compares it: `Card-Number` equals `card_number`."""
    return _GAPS.sub(" ", fold(text[:_LONGEST_LABEL])).strip()


def word(run: str) -> str:
    return fold(run[:_LONGEST_WORD]).replace(" ", "")


def _is_break(before: str, here: str, after: str) -> bool:
    if unicodedata.category(here)[0] == "M":
        return False
    if before.isdigit() != here.isdigit() or _UNSPACED.match(before) or _UNSPACED.match(here):
        return True
    # The s of `userIDs` starts no word.
    ends_capitals = before.isupper() and after[:1].islower() and after != "s"
    return here.isupper() and (before.islower() or ends_capitals)


@lru_cache(maxsize=1 << 16)
def parts(run: str) -> tuple[Span, ...]:
    """The words of a run of letters and digits, with their offsets in it: `HTTPServer2` has three."""
    is_plain = run.isascii() and (run.isdigit() or (run.isalpha() and (run[1:].islower() or run.isupper())))
    breaks = (
        () if is_plain else (at for at in range(1, len(run)) if _is_break(run[at - 1], run[at], run[at + 1 : at + 3]))
    )
    cuts = pairwise([0, *breaks, len(run)])
    return tuple((start, end, found) for start, end in cuts if (found := word(run[start:end])))


def words_of(text: str) -> list[str]:
    return [part[2] for run in RUN.findall(text) for part in parts(run)]


def spans(text: str) -> Iterator[Span]:
    """Each word with its offsets, and each run of several words as one too."""
    for run in RUN.finditer(text):
        found = parts(run[0])
        yield from ((run.start() + start, run.start() + end, each) for start, end, each in found)
        if len(found) > 1:
            yield run.start(), run.end(), word(run[0])


@lru_cache(maxsize=512)  # a table has each text of its fields too
def indexed(text: str) -> str:
    """Its words with spaces between. Runs of several come last as one, so that `mcdonald` finds `McDonald`."""
    runs = RUN.findall(text)
    cut = list(map(parts, runs))
    wholes = [word(run) for run, found in zip(runs, cut, strict=True) if len(found) > 1]
    return " ".join([part[2] for found in cut for part in found] + wholes)


def differ_in_ending(one: str, other: str) -> bool:
    """Only by that of a plural or a tense. A stemmer joins more, such as `sales` and the non-word `salely`."""
    shared = max(end for end in range(len(one) + 1) if other.startswith(one[:end]))
    return all(_ENDING.fullmatch(each[shared:]) for each in (one, other))


def one_edit_from(text: str) -> set[str]:
    """With a letter more, less or different, or two swapped."""
    letters = set(ascii_lowercase) if text[0].isascii() else set()
    for each in {ord(letter) for letter in text if not letter.isascii()}:  # an alphabet's letters lie together
        letters.update(filter(str.isalpha, map(chr, range(each - 32, each + 33))))
    found = set()
    for at in range(len(text) + 1):
        left, right = text[:at], text[at:]
        found |= {left + right[1:], left + right[1:2] + right[:1] + right[2:]}
        found.update(left + letter + rest for letter in letters for rest in (right, right[1:]))
    return found - {text}
