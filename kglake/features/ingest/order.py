"""The order in which scans began, so that one which a later scan has overtaken is not recorded.

A scan that finds no change makes no commit, so the home's cache keeps this. Without it, scans under way begin again.
"""

from __future__ import annotations

import hashlib
import json
import secrets
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# One process holds a home, so its threads are all who can get here.
_LOCK = threading.Lock()


def _key(name: str) -> str:
    """A name may be purged, so none is kept."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:24]


class ScanOrder:
    """The caller holds the home. A place in the order is `SERIES-NUMBER`, and a lost file starts a new series.

    The number follows the clock. A count would tell an admin of the scans of sources that are hidden from it.
    """

    def __init__(self, cache: Path) -> None:
        self._file = cache / "scan-order.json"

    def _read(self) -> tuple[str, int, dict[str, int]]:
        with suppress(OSError, ValueError, TypeError):
            series, last, recorded = json.loads(self._file.read_bytes())
            return str(series), int(last), {str(key): int(number) for key, number in dict(recorded).items()}
        return "", 0, {}

    def _write(self, series: str, last: int, recorded: dict[str, int]) -> None:
        with suppress(OSError):  # on a full disk, which the commit then reports
            self._file.parent.mkdir(exist_ok=True)
            (staged := self._file.with_suffix(".partial")).write_text(json.dumps([series, last, recorded]))
            staged.replace(self._file)

    def begin(self) -> str:
        with _LOCK:
            series, last, recorded = self._read()
            self._write(series or secrets.token_hex(8), max(last + 1, time.time_ns() // 1000), recorded)
            return "{}-{}".format(*self._read())

    def is_overtaken(self, place: str, names: Iterable[str], *, is_first: bool) -> bool:
        """`names` are those of its source. A source's first scan may have begun before the home was made."""
        series, _, recorded = self._read()
        number = _number(place, series)
        if number is None and not is_first:
            return True
        return any(recorded.get(_key(name), 0) > (number or 0) for name in names)

    def note_recorded(self, place: str | None, names: Iterable[str]) -> None:
        """One without a place of this series counts as the latest."""
        with _LOCK:
            series, last, recorded = self._read()
            number = _number(place or "", series) or (last := last + 1)
            self._write(series or secrets.token_hex(8), last, recorded | dict.fromkeys(map(_key, names), number))


def _number(place: str, series: str) -> int | None:
    given, _, digits = place.partition("-")
    return int(digits) if given == series and digits.isdecimal() and len(digits) < 20 else None
