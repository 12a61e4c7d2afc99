"""Tells from files' names which of them make up each changeset, and in which order the changesets go."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, TypeAlias, cast

from kglake.errors import InvalidInputError

Kind: TypeAlias = Literal["clear", "removed", "modified", "added", "reinserted", "patch"]

PATCH_EXTENSIONS = ("rdfp", "rdfpatch")
RDF_EXTENSIONS = ("nt", "nq", "ttl", "trig", "n3", "rdf", "owl", "xml", "jsonld")
_ENDING = re.compile(
    rf"(?:\.({'|'.join((*PATCH_EXTENSIONS, *RDF_EXTENSIONS))}|json|txt))?(?:\.(?:gz|bz2|zstd?))?\Z", re.IGNORECASE
)
_KIND = re.compile(r"(.*)(?<![A-Za-z])((?i:clear|removed|modified|added|reinserted))(?![a-z])(.*)", re.DOTALL)
_LIVE = re.compile(r"(?:.*/)?(\d{4})[-/](\d\d)[-/](\d\d)[-/](\d\d)[-/](\d{6})", re.ASCII | re.DOTALL)
# More digits are a date or a time, in which a jump is no gap.
_NUMBERED = re.compile(r"((?:.*/)?[^/\d]*)(\d{1,6})", re.ASCII | re.DOTALL)


@dataclass(frozen=True, order=True)
class Place:
    """A place in a numbered series. That of DBpedia Live has an `hour`, in which the numbers start again."""

    series: str
    hour: datetime | None
    number: int
    digits: int = field(compare=False)

    @classmethod
    def of(cls, name: str) -> Place | None:
        if live := _LIVE.fullmatch(name):
            try:
                return cls("/live", datetime(int(live[1]), int(live[2]), int(live[3]), int(live[4])), int(live[5]), 6)
            except ValueError:
                pass
        numbered = _NUMBERED.fullmatch(name)
        return cls(numbered[1], None, int(numbered[2]), len(numbered[2])) if numbered else None

    def name(self, number: int | None = None) -> str:
        start = f"{_hour(self.hour)}-" if self.hour else self.series
        return f"{start}{self.number if number is None else number:0{self.digits}}"

    def missing_since(self, earlier: Place) -> str | None:
        """What lies between the two. Whether an hour's last changesets are missing cannot be told."""
        missing, first = [], earlier.number + 1
        if self.hour and earlier.hour and self.hour != earlier.hour:
            first, step = 0, timedelta(hours=1)
            if self.hour - earlier.hour > step:
                missing.append(f"all of {_span(_hour(earlier.hour + step), _hour(self.hour - step))}")
        if first < self.number:
            missing.append(_span(self.name(first), self.name(self.number - 1)))
        return " and ".join(missing) or None


def _hour(hour: datetime) -> str:
    return hour.isoformat("-", "hours")


def _span(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


@dataclass
class Changeset:
    """`files` are positions in the list of names. An RDF Patch may have an `id`, and name the `previous` patch."""

    name: str
    files: list[tuple[Kind, int]]
    id: str | None = None
    previous: str | None = None

    @property
    def place(self) -> Place | None:
        return Place.of(self.name)

    @property
    def kinds(self) -> list[str]:
        return sorted({kind for kind, _ in self.files})

    def key(self, content: Callable[[int], bytes]) -> str:
        """What it is remembered by. Only DBpedia Live's names are never used twice, so other files are read."""
        if self.kinds != ["patch"] and (place := self.place) and place.hour:
            return self.name
        digests = sorted(f"{kind} {hashlib.sha256(content(index)).hexdigest()}" for kind, index in self.files)
        return hashlib.sha256("\n".join([self.id or self.name, *digests]).encode()).hexdigest()


def split_name(name: str) -> tuple[str, Kind | None]:
    """The changeset that a file belongs to, and which of its files it is."""
    ending = _ENDING.search(name)
    assert ending
    folder, slash, stem = name[: ending.start()].rpartition("/")
    kind = "patch" if (ending[1] or "").lower() in PATCH_EXTENSIONS else None
    if not kind and (found := _KIND.fullmatch(stem)):
        kind, stem = found[2].lower(), ".".join(filter(None, (found[1].strip("._- "), found[3].strip("._- "))))
    whole = f"{folder}{slash}{stem}".rstrip("/") or "changeset"
    place = Place.of(whole)
    return place.name() if place and place.hour else whole, cast(Kind | None, kind)


def group(names: Sequence[str], kinds: Sequence[Kind] = ()) -> list[Changeset]:
    """In the order in which they are first named. Files whose `kinds` are given are one changeset."""
    if kinds:
        if len(kinds) != len(names) or "patch" in kinds:
            raise InvalidInputError("Give one kind for each file: clear, removed, modified, added or reinserted.")
        return [Changeset(split_name(names[0])[0], [(kind, index) for index, kind in enumerate(kinds)])]
    found: dict[tuple[str, int | None], Changeset] = {}
    for index, file in enumerate(names):
        name, kind = split_name(file)
        if kind is None:
            raise InvalidInputError(
                f"The name {file} does not say what to do with its triples. Name it like x.added.nt, x.removed.nt, "
                "x.modified.nt or x.rdfp, or give it as --added, --removed or --modified."
            )
        found.setdefault((name, index if kind == "patch" else None), Changeset(name, [])).files.append((kind, index))
    return list(found.values())


def in_order(changesets: Sequence[Changeset]) -> list[Changeset]:
    """As given, but each series by number, and each patch after the one that it names as previous."""
    series: defaultdict[str, list[tuple[int, Place]]] = defaultdict(list)
    for index, each in enumerate(changesets):
        if place := each.place:
            series[place.series].append((index, place))
    ordered = list(changesets)
    for members in series.values():
        for (slot, _), (index, _) in zip(members, sorted(members, key=lambda member: member[1]), strict=True):
            ordered[slot] = changesets[index]
    by_id = {each.id: each for each in reversed(ordered) if each.id}
    seen: set[int] = set()
    chained: list[Changeset] = []
    for last in ordered:
        chain = []
        link: Changeset | None = last
        while link and id(link) not in seen:
            seen.add(id(link))
            chain.append(link)
            link = by_id.get(link.previous or "")
        chained += reversed(chain)
    return chained
