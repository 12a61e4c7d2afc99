"""Judges whether a table or a column that a scan no longer finds is one that it newly finds, under another name.

Only strong evidence counts here. What is merely possible is offered to a person, by `losses.py`. Sensitive columns are
judged without their values. They have no sketch, since values could be guessed from a digest.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import fmean
from typing import TypeVar

from kglake.model.refs import fold

T = TypeVar("T")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_NUMBERS = {"integer", "number"}
# Fewer shared values than this can be chance.
_FEWEST_VALUES = 3
# A column that more of the lost tables have than this does not help to find one.
_MOST_RIVALS = 200


@dataclass(frozen=True)
class Column:
    """`hashes` are those of its sampled values. A sensitive column has none, and neither has a measure."""

    name: str
    data_type: str | None
    native_type: str | None = None
    column_id: str | None = None
    nulls: int | None = None
    distinct: int | None = None
    suggested: frozenset[str] = frozenset()
    comment: str | None = None
    hashes: frozenset[int] = frozenset()
    is_digits: bool = False
    members: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Shape:
    """A table. One that `is_declared` is a database's, and has no files. `text_size` is that of a plain text file."""

    name: str
    rows: int | None
    is_declared: bool
    text_size: int | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)

    @property
    def stem(self) -> str:
        return self.name.partition(".")[0]

    @cached_property
    def ids(self) -> set[str]:
        return {each.column_id for each in self.columns.values() if each.column_id}


@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    return frozenset(map(fold, _WORD.findall(name)))


def _is_respelled(old: str, new: str) -> bool:
    """As `First Name` and `first_name`. Signs such as % and < mean something, and so they count."""
    plain = [re.sub(r"[\s_.-]+", "", fold(each)) for each in (old, new)]
    return bool(plain[0]) and plain[0] == plain[1]


def _is_extended(old: str, new: str) -> bool:
    """Whether one has all the words of the other, as `wage_eur` has those of `wage`. `q1` and `q2` do not."""
    fewer, more = sorted((_words(old), _words(new)), key=len)
    return bool(fewer) and fewer <= more


def shared_words(old: str, new: str) -> int:
    return sum(not word.isdigit() for word in _words(old) & _words(new))


def _tells_rows_apart(column: Column, table: Shape) -> bool:
    """Its values mostly differ from row to row. Categories recur in unrelated columns and files."""
    return 2 * (column.distinct or 0) >= (table.rows or 1)


def _has_other_values(old: Column, new: Column) -> bool:
    return bool(old.hashes and new.hashes) and old.hashes != new.hashes


def _shared_values(old: Column, new: Column) -> float | None:
    """The share of the old values that the new column has, or None if the samples cannot tell.

    A sample holds the lowest hashes, so only those below the end of each that was cut short can be compared.
    """
    if not old.hashes or not new.hashes:
        return None
    end = min((max(it.hashes) for it in (old, new) if (it.distinct or 0) > len(it.hashes)), default=1 << 64)
    comparable = {each for each in old.hashes if each <= end}
    return len(comparable & new.hashes) / len(comparable) if len(comparable) >= _FEWEST_VALUES else None


def _alone(pairs: Iterable[tuple[T, T]]) -> list[tuple[T, T]]:
    """Those whose ends are in no other."""
    pairs = list(pairs)
    olds, news = Counter(old for old, _ in pairs), Counter(new for _, new in pairs)
    return [(old, new) for old, new in pairs if olds[old] == news[new] == 1]


def renamed_columns(
    olds: Sequence[Column], news: Sequence[Column], kept: Mapping[int, int], before: Shape, now: Shape
) -> dict[int, int]:
    """The place of each renamed column among the `news`, with its place among the `olds`.

    `kept` has the others, with -1 for one that was gone and is back.
    """
    lost = sorted(set(range(len(olds))) - set(kept.values()))
    come = [at for at in range(len(news)) if at not in kept]
    if len(lost) * len(come) > _MOST_RIVALS**2:
        return {}
    found = dict(_alone((new, old) for new in come for old in lost if _is_respelled(olds[old].name, news[new].name)))
    # A column that has an id would have kept it.
    pairs = [(new, old) for new in come for old in lost if not (olds[old].column_id and news[new].column_id)]
    in_place = dict(_in_place({**kept, **found}, len(olds), len(news)))
    grown = sum(len(each.name.encode()) for each in news) - sum(len(each.name.encode()) for each in olds)
    # A text file in which only the header changed grows by just what the names do.
    is_unedited = (
        before.rows == now.rows
        and len(olds) == len(news)
        and (before.text_size is None or now.text_size is None or now.text_size - before.text_size == grown)
        and not any(_has_other_values(olds[old], news[new]) for new, old in kept.items() if old >= 0)
    )

    taken = set(found.values())
    pairs = [(new, old) for new, old in pairs if new not in found and old not in taken]
    namesakes = _by_own_words({new: news[new].name for new, _ in pairs}, {old: olds[old].name for _, old in pairs})
    named_news, named_olds = {new for new, _ in namesakes}, {old for _, old in namesakes}

    def is_same(new_at: int, old_at: int) -> bool:
        old, new, is_in_place = olds[old_at], news[new_at], in_place.get(new_at) == old_at
        # Columns that were swapped as well as renamed, as `gross,net` to `net_eur,gross_eur`, are not in place.
        if (new_at, old_at) not in namesakes and (new_at in named_news or old_at in named_olds):
            return False
        kinds = {old.data_type, new.data_type}
        if len(kinds) > 1 and kinds != _NUMBERS:
            return False
        if old.members or new.members:
            return is_in_place and old.members == new.members
        if (share := _shared_values(old, new)) is not None:
            may_recur = old.is_digits or not _tells_rows_apart(old, before)
            return share > 0.5 and (is_in_place or not may_recur or _is_extended(old.name, new.name))
        if not is_in_place:
            return False
        if _is_extended(old.name, new.name) or (old.suggested and old.suggested == new.suggested):
            return True
        if old.comment and old.comment == new.comment:
            return True
        if now.is_declared:  # a database adds a column at the end, so one before a kept column was there
            return old.native_type == new.native_type and any(at > new_at and was > old_at for at, was in kept.items())
        has_figures = bool(old.distinct) and (old.nulls, old.distinct) == (new.nulls, new.distinct)
        return is_unedited and has_figures and len(kinds) == 1 and not _has_other_values(old, new)

    same = [(new, old) for new, old in pairs if is_same(new, old)]
    found |= {new: old for new, old in same if in_place.get(new) == old}
    taken = set(found.values())
    return found | dict(_alone((new, old) for new, old in same if new not in found and old not in taken))


def _by_own_words(news: Mapping[int, str], olds: Mapping[int, str]) -> set[tuple[int, int]]:
    """The pairs of places whose names share a word that none of the others has."""

    def holders(names: Mapping[int, str]) -> dict[str, int]:
        counts = Counter(word for name in names.values() for word in _words(name))
        return {word: at for at, name in names.items() for word in _words(name) if counts[word] == 1}

    new_at, old_at = holders(news), holders(olds)
    return {(new_at[word], old_at[word]) for word in new_at.keys() & old_at.keys()}


def _in_place(kept: Mapping[int, int], old_count: int, new_count: int) -> Iterator[tuple[int, int]]:
    """Each new place with the old one that it fills: between the same two kept columns, or after the last."""
    marks, taken = (
        [(-1, -1), *sorted(each for each in kept.items() if each[1] >= 0), (new_count, old_count)],
        set(kept.values()),
    )
    for (new, old), (next_new, next_old) in pairwise(marks):
        news, olds = [at for at in range(new + 1, next_new) if at not in kept], range(old + 1, next_old)
        is_extended = next_new == new_count and len(news) > len(olds)
        if taken.isdisjoint(olds) and (len(news) == len(olds) or is_extended):
            yield from zip(news, olds, strict=False)


def are_alike(old: Iterable[str], new: Iterable[str]) -> bool:
    """By their columns' names: the new table has half of the old one's, and at most as many again."""
    old, new = set(old), set(new)
    return bool(shared := len(old & new)) and 2 * shared >= max(len(old), len(new))


def _shared_rows(old: Shape, new: Shape) -> float | None:
    """By the columns that tell rows apart, or None if those cannot tell.

    Unrelated tables both number their rows from 1, so shared digits need the names or a column of text to agree too.
    """
    compared = [
        (column, share)
        for name, column in old.columns.items()
        if name in new.columns and (share := _shared_values(column, new.columns[name])) is not None
    ]
    telling = [(column, share) for column, share in compared if _tells_rows_apart(column, old)]
    shares = [share for column, share in telling if not column.is_digits] or [share for _, share in telling]
    is_backed = shared_words(old.stem, new.stem) or any(share > 0.5 and not it.is_digits for it, share in compared)
    return fmean(shares) if shares and (is_backed or fmean(shares) <= 0.5) else None


def _is_same_table(old: Shape, new: Shape, share: float | None) -> bool:
    shared = old.columns.keys() & new.columns.keys()
    if (old.ids and new.ids) or len(shared) < 2:
        return False
    if share is not None:
        return share > 0.5
    if 4 * len(shared) < 3 * len(old.columns):
        return False
    types = [{name: it.native_type for name, it in each.columns.items()} for each in (old, new)]
    is_redeclared = old.is_declared and new.is_declared and len(shared) > 2 and types[0].items() <= types[1].items()
    return is_redeclared or _is_extended(old.stem, new.stem)


def renamed_tables(olds: Mapping[T, Shape], news: Mapping[T, Shape]) -> Iterator[tuple[T, T]]:
    """Pairs of a new table and a lost one. Neither has a rival, unless their values or their names rule that out."""
    holders = defaultdict[tuple[str, str], list[T]](list)
    for old, shape in olds.items():
        for key in _keys(shape):
            holders[key].append(old)
    by_id, alike = list[tuple[T, T]](), dict[tuple[T, T], float | None]()
    for new, shape in news.items():
        rare = (found for key in _keys(shape) if len(found := holders.get(key, [])) <= _MOST_RIVALS)
        for old in dict.fromkeys(each for found in rare for each in found):
            if olds[old].ids & shape.ids:
                by_id.append((new, old))
            elif are_alike(olds[old].columns, shape.columns) and (share := _shared_rows(olds[old], shape)) != 0:
                alike[new, old] = share
    taken = set[T]()

    def is_strong(pair: tuple[T, T]) -> bool:
        return _is_same_table(olds[pair[1]], news[pair[0]], alike[pair])

    rounds: list[tuple[Iterable[tuple[T, T]], Callable[[tuple[T, T]], bool]]] = [
        (by_id, lambda _: True),
        ([(new, old) for new, old in alike if news[new].name == olds[old].name], is_strong),
        (alike, is_strong),
    ]
    for pairs, is_enough in rounds:
        for pair in filter(is_enough, _alone(filter(taken.isdisjoint, pairs))):
            taken.update(pair)
            yield pair


def _keys(shape: Shape) -> set[tuple[str, str]]:
    return {("name", shape.name), *(("id", it) for it in shape.ids), *(("column", it) for it in shape.columns)}
