"""Keeps the profiles of table parts on disk, so that a change to one part costs one read.

An entry is a checksum, a sealed line of JSON and the hashes of its sketches. It holds field names, counts, hashes and
the sampled values of fields that do not look sensitive. Any entry may be missing, stale or damaged: the part is then
read again.

A short number can be found from its hash by trying them all, so a part with sensitive numbers has no entry.
"""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
import time
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from kglake import __version__
from kglake.errors import InvalidInputError
from kglake.sources.files.caches import KEY_FILE, Seal
from kglake.sources.files.dialects.dialect import Dialect
from kglake.sources.files.folders import Entry
from kglake.sources.files.limits import MAX_CACHE_BYTES
from kglake.sources.files.locations import is_remote, local_path
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.part_groups import GROUP_MARK, PartGroup
from kglake.sources.files.profiles.cells import Evidence
from kglake.sources.files.profiles.distinct import Distinct
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile
from kglake.sources.files.profiles.samples import ValueSample, is_secret_name
from kglake.sources.files.profiles.sensitive import Sample, is_sensitive_name

_SUFFIX = ".profile"
_MAX_IDLE_SECONDS = 90 * 86_400


class PartCache:
    """One entry a file, replaced when the file changes. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._seal = folder, Seal(folder or Path())

    def has(self, entry: Entry, options: ReadOptions) -> bool:
        return self._body(entry, options) is not None

    def load(self, entry: Entry, options: ReadOptions) -> TableProfile | None:
        """The part's profile, or None if it had an error. Raises KeyError if there is no current entry."""
        if (body := self._body(entry, options)) is None:
            raise KeyError(entry.path)
        return _decode(body)[0]

    def load_group(self, group: PartGroup) -> tuple[TableProfile, Any] | None:
        """Its merged profile, and the notes that were stored with that."""
        profile, notes = _decode(body) if (body := self._body(group.entry, group.options)) else (None, None)
        return (profile, notes) if profile else None

    def _body(self, entry: Entry, options: ReadOptions) -> bytes | None:
        if self._folder is not None:
            path = self._folder / _file_name(entry.source)
            with suppress(OSError, ValueError):
                data = path.read_bytes()
                if data[:32] == _checksum(entry, options, data[32:]):
                    with suppress(OSError):
                        os.utime(path)
                    sealed, _, hashes = data[32:].partition(b"\n")
                    head = self._seal.open(b64decode(sealed), b"")
                    return head and head + b"\n" + hashes
        return None

    def store(self, entry: Entry, options: ReadOptions, profile: TableProfile | None, notes: Any = None) -> None:
        if self._folder is None:
            return
        if not may_be_kept(profile):
            with suppress(OSError):
                (self._folder / _file_name(entry.source)).unlink()
            return
        head, _, hashes = _encode(profile, notes, with_values=options.samples is not False).partition(b"\n")
        with suppress(OSError):
            body = b64encode(self._seal.close(head, b"")) + b"\n" + hashes
            self._folder.mkdir(parents=True, exist_ok=True)
            descriptor, temporary = tempfile.mkstemp(_SUFFIX, dir=self._folder)
            with open(descriptor, "wb") as file:
                file.write(_checksum(entry, options, body) + body)
            os.replace(temporary, self._folder / _file_name(entry.source))

    def drop(self, urls: Iterable[str]) -> None:
        """Removes the entries of the files at these URLs, and of the groups that they start."""
        for url in urls:
            with suppress(OSError, InvalidInputError):
                source = url if is_remote(url) else str(local_path(url))
                for name in (source, source + GROUP_MARK) if self._folder else ():
                    Path(self._folder or "", _file_name(name)).unlink(missing_ok=True)

    def prune(self, most_bytes: int = MAX_CACHE_BYTES) -> None:
        """Removes the entries that are long unused, and the least recently used beyond `most_bytes`."""
        if self._folder is None:
            return
        found, total, oldest = [], 0, time.time() - _MAX_IDLE_SECONDS
        with suppress(OSError), os.scandir(self._folder) as listed:
            for each in (each for each in listed if each.name.endswith(_SUFFIX)):
                with suppress(OSError):
                    found.append(((status := each.stat()).st_mtime, status.st_size, each.path))
        left = len(found)
        for used, size, path in sorted(found, reverse=True):
            total += size
            if total > most_bytes or used < oldest:
                with suppress(OSError):
                    os.unlink(path)
                    left -= 1
        if not left:
            with suppress(OSError):
                (self._folder / KEY_FILE).unlink()


def may_be_kept(profile: TableProfile | None) -> bool:
    return not (profile and profile.root.suggested_tags() - {"email"})


def _file_name(source: str) -> str:
    return hashlib.sha256(os.fsencode(source)).hexdigest()[:32] + _SUFFIX


def _checksum(entry: Entry, options: ReadOptions, body: bytes) -> bytes:
    """Covers what the profile depends on, so one comparison finds both a stale entry and a damaged one."""
    return hashlib.sha256(ascii((__version__, entry.source, entry.stamp.version, options)).encode() + body).digest()


def _encode(profile: TableProfile | None, notes: Any, *, with_values: bool) -> bytes:
    sketches: list[bytes] = []

    def counter(distinct: Distinct) -> list[int]:
        hashes = distinct.hashes()
        sketches.append(hashes.astype("<u8").tobytes())
        return [distinct.capacity, distinct.threshold, len(hashes)]

    def evidence(found: Evidence) -> dict[str, Any]:
        return {
            "readings": sorted(found.readings),
            "value_count": found.value_count,
            "markers": dict(found.markers),
            "numbers": {decimal: counter(numbers) for decimal, numbers in found.numbers.items()},
            "marks": sorted(found.marks),
            "truths": sorted(found.truths),
            "needs_order": found.needs_order,
            "layouts": sorted(found.layouts),
        }

    def node(field: FieldProfile, name: str = "", *, is_shown: bool = with_values) -> dict[str, Any]:
        is_shown = is_shown and not (field.sample.tags(name) or is_secret_name(name) or is_sensitive_name(name))
        return {
            "counts": [field.filled, field.records],
            "known": [field.knows_values, field.knows_nulls, field.field_id],
            "types": [sorted(field.types), sorted(field.native_types)],
            "counters": [counter(field.texts), counter(field.numbers)],
            "evidence": field.evidence and evidence(field.evidence),
            "sample": [field.sample.size, dict(field.sample.fits)],
            "values": field.values.held() if is_shown else [],
            "members": [[*key, node(member, key[0], is_shown=is_shown)] for key, member in field.members.items()],
        }

    head = profile and {"root": node(profile.root), "dialect": profile.dialect and asdict(profile.dialect)}
    return json.dumps(head and head | {"notes": notes}).encode() + b"\n" + b"".join(sketches)


def _decode(body: bytes) -> tuple[TableProfile | None, Any]:
    line, _, rest = body.partition(b"\n")
    hashes = np.frombuffer(rest, "<u8")

    def counter(capacity: int, threshold: int, size: int) -> Distinct:
        nonlocal hashes
        distinct = Distinct(capacity, threshold)
        distinct.add(hashes[:size].astype(np.uint64))
        hashes = hashes[size:]
        return distinct

    def evidence(found: dict[str, Any]) -> Evidence:
        return Evidence(
            readings=set(found["readings"]),
            value_count=found["value_count"],
            markers=Counter(found["markers"]),
            numbers={decimal: counter(*numbers) for decimal, numbers in found["numbers"].items()},
            marks=set(found["marks"]),
            truths=set(found["truths"]),
            needs_order=found["needs_order"],
            layouts=set(found["layouts"]),
            strays=None,
        )

    def node(field: dict[str, Any]) -> FieldProfile:
        (values := ValueSample()).add(field["values"])
        return FieldProfile(
            values=values,
            filled=field["counts"][0],
            records=field["counts"][1],
            knows_values=field["known"][0],
            knows_nulls=field["known"][1],
            field_id=field["known"][2],
            types=set(field["types"][0]),
            native_types=set(field["types"][1]),
            texts=counter(*field["counters"][0]),
            numbers=counter(*field["counters"][1]),
            evidence=field["evidence"] and evidence(field["evidence"]),
            sample=Sample(field["sample"][0], Counter(field["sample"][1])),
            members={(name, repeat): node(member) for name, repeat, member in field["members"]},
        )

    if not (head := json.loads(line)):
        return None, None
    return TableProfile(node(head["root"]), head["dialect"] and Dialect(**head["dialect"])), head.get("notes")
