"""Reads a text through the escapes of JSON, YAML, HTML and SQL, nested in any order, and remembers where each was."""

from __future__ import annotations

import html
import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import unquote

Span: TypeAlias = tuple[int, int]
# A record in JSON can hold HTML, which holds JSON, which holds JSON.
_DEEPEST = 5
_NAMED = dict(zip("0abtnvfreN_LP", "\0\a\b\t\n\v\f\r\x1b\x85\xa0\u2028\u2029", strict=True))
_JSON_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s,:\[\]{}"]++', re.DOTALL)


@dataclass(frozen=True)
class Escaping:
    pattern: re.Pattern[str]
    meaning: Callable[[re.Match[str]], str]


def _after_backslash(found: re.Match[str]) -> str:
    if found["pair"]:
        return str(json.loads(f'"{found[0]}"'))
    if found["code"]:
        return chr(code) if (code := int(found["code"][1:], 16)) <= 0x10FFFF else found[0]
    return _NAMED.get(found["sign"], found["sign"]) if found["sign"] else ""


BACKSLASHES = Escaping(
    re.compile(
        r"\\(?:(?P<pair>u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))"
        r"|(?P<code>x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8})|\r?\n[ \t]*|(?P<sign>.))"
    ),
    _after_backslash,
)
PERCENTS = Escaping(
    re.compile(r"(?i:%[c-f][0-9a-f](?:%[89ab][0-9a-f])+|%[0-9a-f]{2})"), lambda found: unquote(found[0])
)
# How a regular expression spells a name, as a policy's does.
REGEX = Escaping(re.compile(r"\\s\+|\\(\W)"), lambda found: found[1] or " ")
_ENTITIES = Escaping(
    re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});|<(?i:br) ?/?>"),
    lambda found: "\n" if found[0][0] == "<" else html.unescape(found[0]),
)
_FOLDS = Escaping(re.compile(r"\r?\n(\n*)[ \t]*"), lambda found: found[1] or " ")
_INDENTS = Escaping(re.compile(r"\n[ \t]+"), lambda _: "\n")


def escapings_of(value: str) -> list[Escaping]:
    """Those that can change how this value is spelled."""
    doubled = [Escaping(re.compile(mark * 2), lambda found: found[0][0]) for mark in "'\"" if mark in value]
    return [
        BACKSLASHES,
        _ENTITIES,
        *doubled,
        *[_FOLDS] * (" " in value or "\n" in value),
        *[_INDENTS] * ("\n" in value),
    ]


@dataclass(frozen=True)
class Reading:
    """The text that is left when an `escaping` is taken out of the `outer` one."""

    text: str
    outer: Reading | None = None
    escaping: Escaping | None = None

    def in_original(self, spans: Sequence[Span]) -> list[Span]:
        if not self.outer or not self.escaping:
            return list(spans)
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for found in self.escaping.pattern.finditer(self.outer.text):
            length = len(self.escaping.meaning(found))
            starts += [*range(done, found.start()), *[found.start()] * length]
            ends += [*range(done + 1, found.start() + 1), *[found.end()] * length]
            done = found.end()
        starts += range(done, len(self.outer.text))
        ends += range(done + 1, len(self.outer.text) + 1)
        return self.outer.in_original([(starts[start], ends[end - 1]) for start, end in spans])


def readings(first: Reading, escapings: Sequence[Escaping]) -> Iterator[Reading]:
    """That one, and each other text that it can stand for."""
    layer, seen = [first], {first.text}
    for _ in range(_DEEPEST):
        yield from layer
        outer, layer = layer, []
        for reading in outer:
            for escaping in escapings:
                if (inner := escaping.pattern.sub(escaping.meaning, reading.text)) not in seen:
                    seen.add(inner)
                    layer.append(Reading(inner, reading, escaping))
    yield from layer


def unbreakable(text: str) -> tuple[list[Span], list[Span]]:
    """Of a JSON object or array, the escapes and the values without quotes. To replace part of one would spoil it."""
    try:
        if not isinstance(json.loads(text), dict | list):
            return [], []
    except (ValueError, RecursionError):
        return [], []
    bare = [found.span() for found in _JSON_SCALAR.finditer(text) if found[0][0] != '"']
    return [found.span() for found in BACKSLASHES.pattern.finditer(text)], bare


def widened(span: Span, *kinds: Sequence[Span]) -> Span:
    """So that it cuts none of these spans. Those of each kind are in order."""
    start, end = span
    for spans in kinds:
        if (before := bisect_left(spans, (start,))) and spans[before - 1][1] > start:
            start = spans[before - 1][0]
        if before := bisect_left(spans, (end,)):
            end = max(end, spans[before - 1][1])
    return start, end
