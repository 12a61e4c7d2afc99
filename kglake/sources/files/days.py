"""Finds the day that a path names, year first, and spells the same path for another day."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date

# Such as 2031-06-30, 20310630, 2031/06/30 and year=2031/month=6/day=30.
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:(\d\d)(\d\d)|[-_./ ](?:\w+=)?(\d\d?)[-_./ ](?:\w+=)?(\d\d?)(?!\d))")


def days_in(path: str, start: int = 0) -> list[date]:
    found = []
    for each in _DAY.finditer(path, start):
        with suppress(ValueError):
            found.append(date(*map(int, filter(None, each.groups()))))
    return found


def on_day(path: str, old: date, new: date) -> set[str]:
    """With `new` wherever it names `old`. A month or a day of two digits does not tell whether others are padded."""

    def spelled(found: re.Match[str], width: int) -> str:
        if days_in(found[0]) != [old]:
            return found[0]
        text, groups = found[0], [at for at in range(1, 6) if found[at]]
        for at, number in reversed(list(zip(groups, (new.year, new.month, new.day), strict=True))):
            start, end = (each - found.start() for each in found.span(at))
            text = f"{text[:start]}{number:0{2 if found[2] or found[at][0] == '0' else width}}{text[end:]}"
        return text

    return {_DAY.sub(lambda found: spelled(found, 2), path), _DAY.sub(lambda found: spelled(found, 1), path)}
