"""The labels that may divide a topic: glossary terms, general subjects, and phrases of its tables' titles and tags."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kglake.discovery.navigation.inputs import Ints
from kglake.features.topics.meanings import SYNONYMS, Meanings
from kglake.features.topics.subjects import BELOW, BROADEST, OTHER, SUBJECTS
from kglake.features.topics.words import folder_stems, own_phrases, stems

_MOST_PHRASES, _LEAST_TABLES = 40, 3
_ON_ONE_SUBJECT = 0.6  # of the tables that spell a phrase
_LIKE_A_SUBJECT = 0.5  # a phrase's cosine with the nearest general subject. Names and codes are far from all.
# The cosine that a label needs with the one above it. One of the broadest subjects seldom belongs under another.
_RELATED, _CLOSELY_RELATED = 0.3, 0.5
_ADJECTIVE = re.compile(r"(?:[^e]ed|ical|ional|ual|ial|ative|ous|ly|ific|able|ean|ican|ish|ese)$")
_GENERAL = frozenset(map(stems, SUBJECTS))


@dataclass(frozen=True)
class Context:
    """The labels that lead to a topic (`above`), that it stands for (`own`), and of the topics `beside` it."""

    above: tuple[str, ...] = ()
    own: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()


def candidates(meanings: Meanings, rows: Ints, context: Context) -> list[str]:
    terms = [entry.label for entry in meanings.glossary.values() if entry.label.casefold() != OTHER.casefold()]
    general = [each for each in SUBJECTS if each.casefold() not in meanings.glossary]
    labels = [*terms, *general, *(each for each in _phrases(meanings, rows, context) if each not in meanings.glossary)]
    return [label for label, belongs in zip(labels, _belonging(meanings, labels, context), strict=True) if belongs]


def _phrases(meanings: Meanings, rows: Ints, context: Context) -> list[str]:
    """Those that several tables spell and that name a subject: no folder's name, code, adjective or part of a name."""
    different = {meanings.tables[row].name: row for row in rows.tolist()}.values()
    tables, subjects = [meanings.tables[row] for row in different], defaultdict[str, Counter[int]](Counter)
    for row, table in zip(different, tables, strict=True):
        for phrase in own_phrases(table.name, table.tags):
            subjects[phrase][int(meanings.broad_subjects[row])] += 1
    counts = Counter({phrase: own.total() for phrase, own in subjects.items()})
    tags = {tag.casefold() for table in tables for tag in table.tags}
    folders = {each for table in tables for each in folder_stems(table.path)}
    common = sorted((each for each in counts if counts[each] >= _LEAST_TABLES), key=lambda it: (-counts[it], it))
    shortened = ((part, each) for each in common for part in (each.partition(" ")[2], each.rpartition(" ")[0]))
    fragments = {part for part, whole in shortened if counts[whole] > 0.7 * counts[part]}

    def is_usable(phrase: str) -> bool:
        is_code = any(
            not word.isalpha() or (len(word) <= 5 and not meanings.model.knows(word)) for word in phrase.split()
        )
        is_listed = stems(phrase) in _GENERAL or any(stems(phrase) <= each for each in folders)
        # A word such as "north" occurs with any subject. One such as "scores" says too little without a topic above it.
        is_vague = max(subjects[phrase].values()) < _ON_ONE_SUBJECT * counts[phrase]
        is_vague |= " " not in phrase and phrase not in tags and not {*context.above, *context.own} - {OTHER}
        return not (is_code or is_listed or is_vague or phrase in fragments or _ADJECTIVE.search(phrase))

    phrases = list(filter(is_usable, common[: 5 * _MOST_PHRASES]))[:_MOST_PHRASES]
    nearest = (meanings.of(phrases) @ meanings.subjects.T).max(axis=1)
    return [phrase for phrase, cosine in zip(phrases, nearest, strict=True) if cosine >= _LIKE_A_SUBJECT]


def _belonging(meanings: Meanings, labels: Sequence[str], context: Context) -> list[bool]:
    """Whether a reader would look for each label in this topic. Nobody looks for Crime under Health."""
    vectors, own = meanings.of(labels), [each for each in context.own if each != OTHER]

    def nearest(others: Sequence[str]) -> list[float]:
        cosines: list[float] = (vectors @ meanings.of(others).T).max(axis=1, initial=0).tolist()
        return cosines

    def listed_below(others: Sequence[str]) -> set[str]:
        entries = filter(None, (meanings.glossary.get(each.casefold()) for each in others))
        general = {each.casefold() for other in others for each in BELOW.get(meanings.general(other) or "", ())}
        return general.union(*(entry.tags for entry in entries))

    path = [*context.above, *own]
    used = {each.casefold() for each in (*path, *context.beside)}
    on_the_path = set(map(meanings.general, path))
    used.update(each.casefold() for each in (*on_the_path, *map(meanings.general, context.beside)) if each)
    used.update(broad for broad, below in BELOW.items() if not on_the_path.isdisjoint(below))
    parents = own or context.above[-1:]  # "Other" has no subject but that of the topic above it
    ours, theirs = listed_below(parents), listed_below(context.beside)
    is_open = not parents or 0 < len(own) < len(context.own)  # the top, its "Other", or a topic that took one in

    def belongs(key: str, to_parents: float, to_path: float, to_others: float) -> bool:
        if key in used:
            return False
        if key in ours and (own or key not in theirs):
            return True
        if key in theirs or (key not in BROADEST and max(to_path, to_others) >= SYNONYMS):
            return False
        return is_open or to_parents >= max(to_others * bool(own), _CLOSELY_RELATED if key in BROADEST else _RELATED)

    return list(map(belongs, map(str.casefold, labels), nearest(parents), nearest(path), nearest(context.beside)))
