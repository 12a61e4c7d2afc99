"""What rules go by: where a file lies, how it is tagged, and when it was last read."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from kglake.features.tiers.rules import TierRule
from kglake.model.facts import Facts
from kglake.store.label_index import name_key, names_of
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, KGL, OPERATIONS_GRAPH, PROV, RDF

_DAY = 86_400


def days_since(time: datetime) -> float:
    """A time that lies ahead, by another machine's clock, is now."""
    return max((datetime.now(UTC) - (time if time.tzinfo else time.replace(tzinfo=UTC))).total_seconds() / _DAY, 0)


def segments(path: str | None) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", path).split("/")) if path else ()


@dataclass(frozen=True)
class Standing:
    """`places` are its path with and without its savepoint. `unread` is in days, and infinite if it was never read.

    `tags` gives, for each name of a tag, the depth of the highest of the file and its folders that has it.
    """

    places: tuple[tuple[str, ...], ...]
    tags: dict[str, int]
    unread: float

    def is_under(self, path: str | None) -> bool:
        top = segments(path)
        return any(place[: len(top)] == top for place in self.places)

    def is_covered(self, rule: TierRule) -> bool:
        return (rule.tag is None or name_key(rule.tag) in self.tags) and self.is_under(rule.path)

    def levels_above(self, rule: TierRule) -> int:
        """How many of the folders above it this rule covers whole."""
        return len(self.places[0]) - max(len(segments(rule.path)), self.tags[name_key(rule.tag)] if rule.tag else 0)


def _reads(view: View) -> Iterator[tuple[Term, datetime | None]]:
    for step in view.subjects(KGL.action, literal("download"), OPERATIONS_GRAPH):
        facts = Facts(view, step, OPERATIONS_GRAPH)
        yield from ((file, facts.get(PROV.endedAtTime, datetime)) for file in facts.values[PROV.used])
    for run in view.subjects(RDF.type, KGL.Run):
        facts = Facts(view, run)
        time = facts.get(PROV.endedAtTime, datetime) or facts.get(PROV.startedAtTime, datetime)
        yield from ((used, time) for used in facts.values[PROV.used])


class Evidence:
    """`unread` has the days since each resource was last downloaded, or used by a run."""

    def __init__(self, view: View) -> None:
        self._view, self._facts = view, cache(self._describe)
        self._names = cache(lambda tag: names_of(view, tag))
        self.unread: dict[Term, float] = {}
        latest: dict[Term, float] = {}
        for used, time in _reads(view):
            if time:
                latest[used] = min(days_since(time), latest.get(used, float("inf")))
        for used, days in latest.items():
            table = table_of(view, used)
            workbooks = view.objects(table, DCT.isPartOf) if view.has(table, KGL.sheet) else []
            for each in (table, *(book for book in workbooks if view.has(book, RDF.type, KGL.File))):
                self.unread[each] = min(days, self.unread.get(each, days))

    def _tags(self, facts: Facts) -> tuple[str, ...]:
        tags = facts.values[KGL.effectiveTag]
        return tuple(name_key(name) for tag in tags for name in (text_of(tag), *self._names(tag)))

    def _describe(self, term: Term) -> tuple[list[Term], int, tuple[str, ...]]:
        facts = Facts(self._view, term)
        above = facts.values[DCT.isPartOf] + facts.values[KGL.dataFileOf]
        return above, len(segments(facts.get(KGL.path))), self._tags(facts)

    def standing(self, term: Term, facts: Facts) -> Standing:
        """To read or tag a table, a partition or a folder is to read or tag each of its files."""
        path, savepoint = facts.get(KGL.path) or "", facts.get(KGL.savepoint)
        places = segments(path), *([segments(path.removesuffix(f"@{savepoint}"))] if savepoint else [])
        holders = reachable(facts.values[DCT.isPartOf] + facts.values[KGL.dataFileOf], lambda it: self._facts(it)[0])
        tags = dict.fromkeys(self._tags(facts), len(places[0]))
        for _, depth, labels in map(self._facts, holders):
            tags |= {label: min(depth, tags.get(label, depth)) for label in labels}
        return Standing(places, tags, min(self.unread.get(each, float("inf")) for each in (term, *holders)))
