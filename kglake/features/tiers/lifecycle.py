"""An S3 lifecycle configuration for a bucket that is only scanned. It comes from the catalog, and asks no bucket."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.tiers.plan import Evidence, days_since, rules_without_files
from kglake.features.tiers.prefixes import Entry, Group, Schedule, cover, days_of, schedule_of
from kglake.features.tiers.rules import TierRule, rules_of
from kglake.features.tiers.stores import NEEDS_RESTORING, SMALLEST_BILLED, TierStore, tier_stores
from kglake.features.uploads.records import Tier
from kglake.kernel.operation import Session, operation
from kglake.model.facts import Facts
from kglake.model.sources import sources
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import CONTENT_GRAPH, DCAT, DCT, EXTERNAL, KGL, RDF

_MOST_RULES = 1000  # PutBucketLifecycleConfiguration
_IN_USE, _MANAGED = "it is in use, and a lifecycle rule knows only age", "it holds managed content"
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffd-\uffff]")  # with what stands for bytes that are not UTF-8
_REPLACES = "Putting this configuration replaces all the lifecycle rules that the bucket has. Add any that must stay."


@dataclass(frozen=True)
class BucketLifecycle:
    """`configuration` is the JSON that `put-bucket-lifecycle-configuration` takes, or None if there are no `rules`.

    `left_out` names each prefix that a tier rule covers and that got no rule, with the reason. `monthly_saving` is
    for the objects that are old enough today, if all are in the class STANDARD.
    """

    bucket: str
    configuration: str | None
    rules: int
    monthly_saving: float
    left_out: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def _folder(key: str) -> str:
    return f"{key.removesuffix('/')}/" if key else ""


class _Bucket:
    """What the catalog knows of one bucket."""

    def __init__(self, view: View, name: str, stores: Mapping[Tier, TierStore]) -> None:
        self._view, self._stores, self._rules, self.evidence = view, stores, rules_of(view), Evidence(view)
        self._url = re.compile(rf"s3[an]?://{re.escape(name)}(?:/(.*))?", re.DOTALL)
        self.warnings: set[str] = set()
        self.unmatched = set(self._rules)
        self._schedules: dict[tuple[TierRule, ...], Schedule] = {}
        self._scanned = {each: key for each in sources(view) if (key := self._key(each.location, unquote)) is not None}
        # A location is STORE/FOLDER/TENANT/xx/KEY, and its store need not be in the settings any more.
        used = {text_of(quad[2]).rsplit("/", 4)[0] for quad in view.match(p=KGL.storedAs, g=CONTENT_GRAPH)}
        places = [self._key(url, unquote) for url in used | {each.url for each in stores.values()}]
        self._managed = tuple(_folder(key) for key in places if key is not None)
        self._read = {
            key.removesuffix("/"): days
            for term, days in self.evidence.unread.items()
            if term in EXTERNAL and (key := self._key(Facts(view, term).get(KGL.path) or "")) is not None
        }

    def _key(self, url: str, decode: Callable[[str], str] = str) -> str | None:
        found = self._url.fullmatch(url)
        return decode(found[1] or "") if found else None

    def entries(self) -> Iterator[Entry]:
        for kind, predicate in ((KGL.File, DCAT.downloadURL), (KGL.Table, KGL.location)):
            for term, _, url, _ in self._view.match(p=predicate):
                if (key := self._key(text_of(url), unquote)) is not None and self._view.has(term, RDF.type, kind):
                    yield self._entry(term, key if kind == KGL.File else _folder(key))

    def blocked(self) -> list[Entry]:
        return [Entry(key, why=_MANAGED, depth=key.count("/")) for key in self._managed]

    def _entry(self, term: Term, key: str) -> Entry:
        standing = self.evidence.standing(term, facts := Facts(self._view, term))
        covering, names = [rule for rule in self._rules if standing.is_covered(rule)], key.removesuffix("/").split("/")
        self.unmatched.difference_update(covering)
        if not covering or any(rule.tier == "hot" for rule in covering):
            return Entry(key)
        within = {source: top for source, top in self._scanned.items() if key.startswith(_folder(top))}
        # A prefix stays inside the scanned folder, and inside what each of its rules covers.
        depths = [len(names) - standing.levels_above(rule) for rule in covering]
        depth = max(*depths, min((_folder(top).count("/") for top in within.values()), default=len(names)))
        if key.startswith(self._managed):
            return Entry(key, depth=depth, why=_MANAGED)
        above = ("/".join(names[:end]) for end in range(len(names) + 1))
        unread = min(standing.unread, *(self._read.get(each, standing.unread) for each in above))
        quiet = tuple(it for it in covering if unread >= (days_of(it) if it.idle_days is None else it.idle_days))
        if not quiet:
            return Entry(key, depth=depth, why=_IN_USE)
        if quiet not in self._schedules:
            self._schedules[quiet] = schedule_of(quiet, self._stores, self.warnings)
        self.warnings.update(
            f"The source {each.name} excludes some objects. A rule for a folder moves those in it too."
            for each in within
            if each.exclude
        )
        modified = facts.get(DCT.modified, datetime)
        size, age = facts.get(DCAT.byteSize, int) or 0, days_since(modified) if modified else 0
        return Entry(key, self._schedules[quiet], depth, size, age)


def _large(group: Group) -> list[Entry]:
    """Each object once, however many sources hold it."""
    objects = {each.key: each for each in group.entries if not each.key.endswith("/")}
    return [each for each in objects.values() if each.size >= SMALLEST_BILLED]


def _saving(group: Group, stores: Mapping[Tier, TierStore]) -> float:
    saving = 0.0
    for entry in _large(group):
        if reached := [step.tier for step in entry.schedule if entry.age >= step.days]:
            saving += stores["hot"].cost(entry.size) - stores[reached[-1]].cost(entry.size)
    return saving


def _rule(group: Group) -> dict[str, Any]:
    """S3 has no filter for one key, so its size tells an object from any that is later put under a longer name."""
    first = group.entries[0]
    sizes = {"ObjectSizeGreaterThan": (first.size if group.is_object else SMALLEST_BILLED) - 1}
    sizes |= {"ObjectSizeLessThan": first.size + 1} if group.is_object else {}
    return {
        "ID": f"kglake-{hashlib.sha256(group.prefix.encode()).hexdigest()[:16]}",
        "Status": "Enabled",
        "Filter": {"And": {"Prefix": group.prefix, **sizes}} if group.prefix else sizes,
        "Transitions": [{"Days": each.days, "StorageClass": each.storage_class} for each in first.schedule],
    }


@operation("GET", "/tiers/lifecycle", role="operator")
def bucket_lifecycle(session: Session, bucket: str) -> BucketLifecycle:
    """Give the S3 lifecycle configuration that the tier rules make for a scanned bucket. No bucket is changed."""
    named = re.fullmatch(r"(?:s3[an]?://)?([A-Z0-9._-]{1,255})/?", bucket, re.IGNORECASE | re.ASCII)
    if not named:
        raise InvalidInputError("A lifecycle configuration is for a whole bucket. Give its name, or s3://NAME.")
    name, stores = named[1], tier_stores(session.settings)
    with session.read() as view:
        known = _Bucket(view, name, stores)
        entries, unused = list(known.entries()), rules_without_files(view, known.evidence, known.unmatched)
    if not entries:
        raise NotFoundError(f"The catalog has no file in the bucket {name}. Scan it with `kglake ingest s3://{name}`.")
    groups, left_out = cover([*entries, *known.blocked()])
    left_out += [(each.prefix, "XML cannot spell it") for each in groups if _NOT_IN_XML.search(each.prefix)]
    groups = [each for each in groups if not _NOT_IN_XML.search(each.prefix)]
    groups.sort(key=lambda group: (-sum(each.size for each in _large(group)), group.prefix))
    left_out += [(each.prefix, f"S3 takes {_MOST_RULES:,} rules, and those hold more") for each in groups[_MOST_RULES:]]
    groups = sorted(groups[:_MOST_RULES], key=lambda group: group.prefix)
    classes = {step.storage_class for group in groups for step in group.entries[0].schedule}
    warnings = [_REPLACES if groups else "No tier rule can move anything in this bucket, so there is no configuration."]
    warnings += (
        unused
        + sorted(known.warnings)
        + [
            f"Objects in {each} must be restored before anything reads them, and a scan too."
            for each in sorted(classes & NEEDS_RESTORING)
        ]
    )
    return BucketLifecycle(
        name,
        json.dumps({"Rules": list(map(_rule, groups))}, indent=2) + "\n" if groups else None,
        len(groups),
        sum((_saving(each, stores) for each in groups), 0.0),
        tuple(f"s3://{name}/{prefix}: {why}" for prefix, why in sorted(left_out)),
        tuple(warnings),
    )
