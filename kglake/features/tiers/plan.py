"""The plan: which managed content lies in another tier than the rules give it, and what moving it saves.

Rules go by where a file lies, how it is tagged, and when it was last read.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from kglake.features.tiers.rules import TierRule, clean_path, rules_of
from kglake.features.tiers.stores import TIERS, TierStore, tier_stores
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.download_log import DOWNLOAD, record_downloads
from kglake.features.uploads.records import Tier
from kglake.kernel.operation import Session, operation
from kglake.model.facts import Facts
from kglake.store.label_index import name_key, names_of
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import CONTENT_GRAPH, DCAT, DCT, KGL, OPERATIONS_GRAPH, PROV, RDF
from kglake.wording import count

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
    for step in view.subjects(KGL.action, literal(DOWNLOAD), OPERATIONS_GRAPH):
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


@dataclass(frozen=True)
class TierMove:
    """`rule` is None for a file that turns hot because no rule holds it elsewhere. A saving below 0 is a cost."""

    path: str
    uri: str
    size: int
    from_tier: Tier
    to_tier: Tier
    rule: str | None
    monthly_saving: float


@dataclass(frozen=True)
class TierReport:
    """The moves that are planned, or that were made. A file that is in `errors` stayed where it was."""

    moves: tuple[TierMove, ...]
    size: int
    monthly_saving: float
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def summed_up(moves: Sequence[TierMove], errors: Sequence[str], warnings: Sequence[str]) -> TierReport:
    size, saving = sum(each.size for each in moves), sum((each.monthly_saving for each in moves), 0.0)
    return TierReport(tuple(moves), size, saving, tuple(errors), tuple(warnings))


@dataclass(frozen=True)
class Due:
    """A move, and the content that it was planned for."""

    move: TierMove
    location: str
    sha256: str


def _in_force(covering: Sequence[TierRule], standing: Standing, age: float) -> list[TierRule]:
    """The strongest first: a hot rule, and else the coldest."""
    idle = min(age, standing.unread)
    met = [rule for rule in covering if age >= (rule.age_days or 0) and idle >= (rule.idle_days or 0)]
    return sorted(met, key=lambda rule: ("hot", "cold", "warm").index(rule.tier))


def _is_too_small(stores: Mapping[Tier, TierStore], tier: Tier, size: int) -> bool:
    billed = stores[tier].billed(size)
    return billed > stores[tier].cost(size) and billed >= stores["hot"].billed(size)


def rules_without_files(view: View, evidence: Evidence, unmatched: set[TierRule]) -> list[str]:
    """A warning for each of these rules that covers no file at all, whether managed or scanned."""
    for file in view.subjects(RDF.type, KGL.File) if unmatched else ():
        standing = evidence.standing(file, Facts(view, file))
        if not (unmatched := {rule for rule in unmatched if not standing.is_covered(rule)}):
            break
    return sorted(f"The rule {rule.name} covers no file. Check its path and tag." for rule in unmatched)


def find_due(session: Session, path: str | None) -> tuple[list[Due], list[str]]:
    """By path, with warnings."""
    stores, content, path = tier_stores(session.settings), ContentStore(session), clean_path(path)
    due, small, seen = [], 0, 0
    record_downloads(session, is_patient=True)
    with session.read() as view:
        rules, evidence = rules_of(view), Evidence(view)
        unmatched = set(rules)
        for file, _, stored, _ in view.match(p=KGL.storedAs, g=CONTENT_GRAPH):
            standing = evidence.standing(file, facts := Facts(view, file))
            unmatched.difference_update(covering := [rule for rule in rules if standing.is_covered(rule)])
            if not standing.is_under(path):
                continue
            size, location, seen = facts.get(DCAT.byteSize, int), text_of(stored), seen + 1
            in_force = _in_force(covering, standing, days_since(facts.get(DCT.modified, datetime)))
            rule = next((each for each in in_force if not _is_too_small(stores, each.tier, size)), None)
            small += bool(in_force) and rule is None
            recorded: Tier = facts.get(KGL.tier) or "hot"
            wanted, reason = (rule.tier, rule.name) if rule else (TIERS[0], None)
            is_restored = content.has_restored(location)
            if wanted != recorded or is_restored:
                present: Tier = "hot" if is_restored else recorded
                saving = stores[present].billed(size) - stores[wanted].billed(size)
                move = TierMove(facts.get(KGL.path), text_of(file), size, present, wanted, reason, saving)
                due.append(Due(move, location, facts.get(KGL.sha256)))
        warnings = rules_without_files(view, evidence, unmatched)
    if path and not seen:
        warnings.append(f"No managed file lies at or under {path}.")
    if small:
        warnings.append(f"Left hot, since S3 would bill each as 128 KiB and that costs more: {count(small, 'file')}.")
    return sorted(due, key=lambda each: each.move.path), warnings


def obstacles(session: Session, due: Sequence[Due]) -> list[str]:
    wanted = {each.move.to_tier for each in due}
    stores = tier_stores(session.settings).values()
    return [obstacle for store in stores if store.tier in wanted and (obstacle := store.obstacle())]


@operation("GET", "/tiers/plan", role="operator")
def plan_tiers(session: Session, path: str | None = None) -> TierReport:
    """Give the moves that the tier rules ask for now, with their monthly saving: all, or those under a path."""
    due, warnings = find_due(session, path)
    return summed_up([each.move for each in due], (), [*obstacles(session, due), *warnings])
