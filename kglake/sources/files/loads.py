"""Tells from a path whether a file belongs to a full snapshot of its table or to an increment, and of what time."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeAlias
from urllib.parse import unquote

LoadKind: TypeAlias = Literal["snapshot", "increment"]

_WORD = r"(?:(?P<full>snapshots?|full(?:[-_]?load)?)|increment(?:s|al)?|deltas?|changes|cdc)"
# Far quicker than the two below, and true of whatever they match.
_MAYBE_WORDED = re.compile("snapshot|full|increment|delta|changes|cdc|%")
_KIND_FOLDER = re.compile(rf"(?:load(?:_?type|_?mode)?=)?{_WORD}", re.IGNORECASE)
_KIND_IN_NAME = re.compile(rf"(?:^|(?<=[-_. ])){_WORD}[-_.= ](?=\d)", re.IGNORECASE)
_DAY = re.compile(r"(?<!\d)((?:19|2\d)\d\d)(?:([-_]?)(\d\d)\2(\d\d)|-(\d\d)(?!\d))")
_CLOCK = re.compile(
    r"(?P<mark>[T_ -]?)(?P<hour>[01]\d|2[0-3])(?:(?P<gap>(?P<colon>:)|[-_]?)(?P<minute>[0-5]\d)"
    r"(?:(?P=gap)(?P<second>[0-5]\d)(?:\.?(?P<fraction>\d{3,9}))?)?)?(?!\d)"
    # After `T093000`, `-0500` may number a part.
    r"(?:Z|(?P<sign>\+|-(?=\d\d:|(?(colon)\d\d(?:00|30|45)|(?!))))(?P<hours>[01]\d)(?::?(?P<minutes>[0-5]\d))?)?"
)
_NUMBER_FOLDER = re.compile(r"(?:\w+=)?(\d{1,4})")
_HOUR_FOLDER = re.compile(r"(?:h|hh|hr|hour)=([01]?\d|2[0-3])", re.IGNORECASE)
# AWS DMS and Qlik Replicate name a file of changes by its time alone.
_REPLICATED = re.compile(r"\d{8}-\d{9,10}\..+")


@dataclass(frozen=True)
class Load:
    """The segments of the path from `first` to `last` say so. `before` and `after` are the rest of their names."""

    kind: LoadKind
    time: datetime
    first: int
    last: int
    before: str = ""
    after: str = ""


def load_of(segments: Sequence[str]) -> Load | None:
    """`segments` lead from a table's folder to a file. A time without an offset is in UTC."""
    if _MAYBE_WORDED.search("/".join(segments).lower()) and (load := _worded(segments)):
        return _narrowed(load, segments) if load.kind == "increment" else load
    day = _DAY.match(segments[-1]) if segments and _REPLICATED.fullmatch(segments[-1]) else None
    if not (day and (timed := _time("increment", day))):
        return None
    last, digits = len(segments) - 1, segments[-1].replace("-", "")
    dated = (at for at in range(max(last - 4, 0), last) if segments[at][:4] == digits[:4])
    first = next((at for at in dated if digits.startswith(re.sub("[-_]", "", "".join(segments[at:last])))), last)
    return Load("increment", timed[0], first, last, "", timed[1])


def _narrowed(load: Load, segments: Sequence[str]) -> Load:
    """A day's folder fills all day. Dated by it alone, what comes after a compaction would count as superseded."""
    hour = _HOUR_FOLDER.fullmatch(segments[load.last + 1]) if load.last < len(segments) - 2 else None
    if hour and not (load.time.hour or load.time.minute):
        load = replace(load, time=load.time.replace(hour=int(hour[1])), last=load.last + 1)
    day = _DAY.search(unquote(segments[-1])) if load.last < len(segments) - 1 else None
    # Read as strictly as a snapshot's time, since the digits of a file in a folder may well number it.
    if day and (timed := _time("snapshot", day)) and timedelta(0) < timed[0] - load.time < timedelta(days=1):
        return replace(load, time=timed[0])
    return load


def _worded(segments: Sequence[str]) -> Load | None:
    for at, segment in enumerate(segments):
        if word := _KIND_FOLDER.fullmatch(segment):
            kind: LoadKind = "snapshot" if word["full"] else "increment"
            if found := _in_folders(segments[at + 1 : -1]):
                return Load(kind, found[0], at, at + found[1])
            name = unquote("".join(segments[at + 1 : at + 2]))
            if (day := _DAY.search(name)) and (timed := _time(kind, day)):
                return Load(kind, timed[0], at, at + 1, name[: day.start()].rpartition("=")[2], timed[1])
        elif word := _KIND_IN_NAME.search(name := unquote(segment)):
            kind = "snapshot" if word["full"] else "increment"
            if (day := _DAY.match(name, word.end())) and (timed := _time(kind, day)):
                return Load(kind, timed[0], at, at, name[: word.start()], timed[1])
    return None


def load_name(kind: LoadKind, time: datetime) -> str:
    """A file's name, without an extension, from which `load_of` reads this kind and time."""
    fraction = f".{time.microsecond:06}" if time.microsecond else ""
    return f"{kind}-{time.astimezone(UTC):%Y%m%dT%H%M%S}{fraction}Z"


def _time(kind: LoadKind, day: re.Match[str]) -> tuple[datetime, str] | None:
    """The time that starts with this day, and the text after it."""
    try:
        time = datetime(int(day[1]), int(day[3] or day[5]), int(day[4] or 1), tzinfo=UTC)
    except ValueError:
        return None
    clock = _CLOCK.match(day.string, day.end())
    # In `full-20240131-0001` the digits may number a part, and a snapshot whose parts differ in time would lose rows.
    is_sure = clock and (clock["mark"] in ("T", "") or clock["colon"] or clock["second"])
    if not (clock and (is_sure or (clock["minute"] and kind == "increment"))):
        rest = day.string[day.end() :]
        return None if rest[:1].isdigit() else (time, rest)
    said = clock.groupdict("0")
    micro = int(said["fraction"][:6].ljust(6, "0"))
    time = time.replace(hour=int(said["hour"]), minute=int(said["minute"]), second=int(said["second"]))
    offset = timedelta(hours=int(said["hours"]), minutes=int(said["minutes"])) * (-1 if said["sign"] == "-" else 1)
    return time.replace(microsecond=micro) - offset, day.string[clock.end() :]


def _in_folders(folders: Sequence[str]) -> tuple[datetime, int] | None:
    """The time in folders such as `2024/01/31` or `year=2024/month=1/day=31/hour=9`, and how many they are."""
    numbers = []
    for folder, unit in zip(folders, ("y", "m", "d", "h"), strict=False):
        if not (found := _NUMBER_FOLDER.fullmatch(folder)) or ("=" in folder and folder[0].lower() != unit):
            break
        numbers.append(int(found[1]))
    if len(numbers) < 2 or not 1900 <= numbers[0] < 3000:
        return None
    year, month, day, hour = (*numbers, *(1, 0)[len(numbers) - 2 :])
    try:
        return datetime(year, month, day, hour, tzinfo=UTC), len(numbers)
    except ValueError:
        return None
