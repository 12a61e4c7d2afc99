"""Path patterns, such as `{source}-{environment}/{zone}/{table}`: what they read from a path, and the reverse.

Only kglake's own formats count as tables here, because what is inferred must not depend on the plug-ins that a machine
has.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from kglake.errors import InvalidInputError

ZONES = ("raw", "curated", "intermediate", "linked", "archive", "export")
READY_MADE = {
    "bucket-per-source": "{source}-{environment}/{zone}/{table}",
    "bucket-per-table": "{source}-{environment}-{zone}-{table}",
}
_NAMES = ("zone", "source", "environment", "table")
_PIECE = re.compile(r"\{([^{}=]*)(?:=([^{}]*))?\}|(\*)|([^{}*]+)|(.)", re.DOTALL)
_ANY_REST = re.compile(r"/(?:…|\.\.\.|\*\*)/?$")
_LONGEST_PATTERN, _LONGEST_NAME, _MOST_OPEN = 500, 255, 2


@dataclass(frozen=True)
class Placement:
    """What a pattern read. Above the tables there is no `table`. `below` leads from the table to the resource."""

    pattern: str
    zone: str
    source: str | None
    environment: str | None
    table: str | None = None
    table_path: str | None = None
    below: tuple[str, ...] = ()


def spelled(pattern: str) -> str:
    """As it is stored. A pattern always takes in what lies below, so it need not say so."""
    return READY_MADE.get(pattern.strip()) or _ANY_REST.sub("", pattern.strip()).strip("/")


def zone_folders(aliases: Iterable[str]) -> dict[str, str]:
    """The zone of each folder name, in lower case. An alias is `FOLDER=ZONE`."""
    pairs = (alias.rpartition("=")[::2] for alias in sorted(aliases))
    return {name.lower(): zone for name, zone in pairs if name and zone in ZONES} | {zone: zone for zone in ZONES}


class Pattern:
    """`names` are the placeholders that stand for text, and `fixed` has those like `{zone=raw}`, which take none."""

    def __init__(self, text: str, folders: Mapping[str, str]) -> None:
        self.text, self._folders = text, folders
        self.names: list[str] = []
        self.fixed: dict[str, str] = {}
        if len(text) > _LONGEST_PATTERN or not text.isprintable():
            raise self._fault(f"it can have at most {_LONGEST_PATTERN} characters, all printable")
        self._segments = [re.compile(self._expression(each), re.DOTALL) for each in text.split("/")]
        if "table" not in self.names:
            raise self._fault(f"it needs {{table}}. The ready-made ones are {' and '.join(READY_MADE)}")
        if "zone" not in (*self.names, *self.fixed):
            raise self._fault("it needs {zone}, or one such as {zone=raw} if no folder names the zone")
        if self.fixed.get("zone", "raw") not in ZONES:
            raise self._fault(f"the zones are {', '.join(ZONES)}")

    def _fault(self, why: str) -> InvalidInputError:
        return InvalidInputError(f"{self.text[:200]!r} is not a path pattern: {why}.")

    def _expression(self, segment: str) -> str:
        pieces, is_apart, still_open = [], True, _MOST_OPEN
        for piece in _PIECE.finditer(segment):
            name, value, (star, plain, stray) = piece[1] or "", piece[2], piece.groups()[2:]
            if stray or (not (star or plain) and (name not in _NAMES or name in (*self.names, *self.fixed))):
                raise self._fault("it can hold {zone}, {source}, {environment} and {table}, each once, and *")
            if plain:
                pieces.append(re.escape(plain))
                is_apart = True
            elif value is not None:
                if name == "table" or not value.strip():
                    raise self._fault("only a zone, source or environment can be fixed, as in {zone=raw}")
                self.fixed[name] = value
            else:
                # Each that takes any text multiplies the ways to split a name.
                still_open -= name not in ("zone", "environment")
                if not is_apart or still_open < 0:
                    raise self._fault(
                        "put text such as - between placeholders, and at most two of {source}, {table} and * in a name"
                    )
                is_apart = False
                self.names += [] if star else [name]
                pieces.append(".*" if star else f"(?P<{name}>{self._value(name, segment)})")
        if not pieces or segment in (".", ".."):
            raise self._fault("each part between slashes must stand for a name")
        return "".join(pieces)

    def _value(self, name: str, segment: str) -> str:
        if name == "zone":
            return f"(?i:{'|'.join(map(re.escape, sorted(self._folders, key=lambda each: (-len(each), each))))})"
        # In `sales-force-dev` the environment is one word, and the source takes the rest.
        return r"[^\W_]+" if name == "environment" and segment != "{environment}" else ".+?"

    @property
    def rank(self) -> tuple[int, int, str]:
        """The pattern with more plain text goes first, and then the deeper one."""
        return -len(re.sub(r"\{[^{}]*\}|[*/]", "", self.text).strip("-_. ")), -len(self._segments), self.text

    def _read(self, segments: list[str]) -> dict[str, str] | None:
        values = dict(self.fixed)
        if "" in segments or (segments[0].startswith("@") and not self.text.startswith("@")):
            return None
        for expression, segment in zip(self._segments, segments, strict=False):
            if len(segment) > _LONGEST_NAME or not (found := expression.fullmatch(segment)):
                return None
            values |= found.groupdict()
        return values if values.get("zone", "raw").lower() in self._folders else None

    def leads_to(self, segments: list[str]) -> bool:
        """Whether something in this folder could fit."""
        return self._read(segments) is not None

    def place(self, segments: list[str], *, is_file: bool) -> Placement | None:
        depth = len(self._segments)
        is_above = len(segments) == depth - 1 and not is_file and self.text.endswith("/{table}")
        if not (is_above or len(segments) >= depth) or (values := self._read(segments)) is None:
            return None
        head = self.text, self._folders[values["zone"].lower()], values.get("source"), values.get("environment")
        if is_above:
            return Placement(*head)
        from kglake.sources.files import formats  # slow to load, and every view of the catalog loads this module

        name, table = segments[depth - 1], values["table"]
        # What is inferred must not depend on which plug-ins are installed.
        reader = None if (found := formats.format_by_name(name).reader) == "plugin" else found
        if name.startswith(("_", ".")) or (is_file and len(segments) == depth and reader in (None, "text")):
            return Placement(*head)
        if reader and name.endswith(table) and (end := table.lower().rfind(f".{formats.extension(name)}")) > 0:
            table = table[:end]
        return Placement(*head, table, "/".join(segments[:depth]), tuple(segments[depth:]))

    def path(self, values: Mapping[str, str]) -> str | None:
        """The folder of the table with these values, if they are just those that the pattern takes."""
        given = {**values, "zone": self._folders[values["zone"].lower()]}
        if "*" in self.text or any(given.get(name, value) != value for name, value in self.fixed.items()):
            return None
        if set(values).difference(self.fixed) != set(self.names):
            return None
        return _PIECE.sub(lambda piece: piece[4] or ("" if piece[2] else values[piece[1]]), self.text)


class Patterns:
    """A catalog's patterns, in the order in which they are tried. One that is not valid is left out."""

    def __init__(self, texts: Iterable[str], aliases: Iterable[str]) -> None:
        self.folders = zone_folders(aliases)
        self.all: list[Pattern] = []
        for text in texts:
            with suppress(InvalidInputError):
                self.all.append(Pattern(text, self.folders))
        self.all.sort(key=lambda pattern: pattern.rank)

    def place(self, path: str, *, is_file: bool) -> Placement | None:
        segments = path.split("/")
        return next((found for each in self.all if (found := each.place(segments, is_file=is_file))), None)


@lru_cache(maxsize=32)
def compiled(texts: frozenset[str], aliases: frozenset[str]) -> Patterns:
    return Patterns(texts, aliases)
