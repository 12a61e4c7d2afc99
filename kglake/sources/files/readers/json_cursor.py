"""Steps through JSON text of any length, decoding one value at a time."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from kglake.errors import InvalidInputError, LimitError
from kglake.io.text import TextStream
from kglake.sources.files.limits import MAX_RECORD_CHARS, too_deep

BLOCK = 1 << 20
_NEXT = re.compile(r"[^ \t\r\n\x1e]")
_LONGEST_TOKEN = 32
DECODER = json.JSONDecoder(strict=False)


class RecordTooLongError(LimitError):
    def __init__(self) -> None:
        super().__init__(f"a JSON record is longer than {MAX_RECORD_CHARS:,} characters, which is the limit")


class JsonCursor:
    """`offset` is how many characters lie behind the cursor."""

    def __init__(self, source: TextStream) -> None:
        self._source = source
        self._text = source.read(BLOCK)
        self._position = 0
        self._dropped = 0
        self._line = 1
        self._column = 0

    @property
    def offset(self) -> int:
        return self._dropped + self._position

    def peek(self) -> str:
        """The next character that is not space, or "" at the end."""
        while (match := _NEXT.search(self._text, self._position)) is None:
            self._position = len(self._text)
            if not self._fill(BLOCK):
                return ""
        self._position = match.start()
        return match[0]

    def value(self) -> Any:
        """Decodes the next value. If that is too long, the cursor stays before it."""
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._position)
                # A number near the end of the buffer may go on beyond it.
                if end + _LONGEST_TOKEN < len(self._text) or self._source.at_end:
                    self._position = end
                    return value
            except json.JSONDecodeError as error:
                may_be_cut = error.pos + _LONGEST_TOKEN >= len(self._text) or error.msg.startswith("Unterminated")
                if self._source.at_end or not may_be_cut:
                    raise self.error(error.msg.removesuffix(" at").removesuffix(" starting"), error.pos) from None
            except RecursionError:
                raise too_deep() from None
            held = len(self._text) - self._position
            if held > MAX_RECORD_CHARS:
                raise RecordTooLongError
            self._fill(max(BLOCK, min(held, MAX_RECORD_CHARS - held)))

    def first_members(self, most: int) -> dict[str, Any]:
        """Of the object that comes next and is too long, the members that are at hand. The cursor stays before it."""
        held = io.BytesIO(self._text[self._position :].encode(errors="replace"))
        ahead, members = JsonCursor(TextStream(held, "utf-8")), {}
        with suppress(InvalidInputError, LimitError):  # where the text at hand ends
            for key in islice(ahead.keys(), most):
                members[key] = ahead.value()
        return members

    def items(self) -> Iterator[Any]:
        """The items of the array that comes next."""
        for _ in self._elements("[", "]"):
            yield self.value()

    def keys(self) -> Iterator[str]:
        """The keys of the object that comes next. The caller consumes each key's value."""
        for _ in self._elements("{", "}"):
            if self.peek() != '"':
                raise self.error("Expecting a key in double quotes")
            key = self.value()
            self._take(":")
            yield key

    def error(self, reason: str, position: int | None = None) -> InvalidInputError:
        line, column = self._locate(self._position if position is None else position)
        return InvalidInputError(f"invalid JSON at line {line}, column {column + 1}: {reason[0].lower()}{reason[1:]}")

    def _elements(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() == closing:
            self._take(closing)
            return
        while True:
            yield
            if self._take("," + closing) == closing:
                return
            if self.peek() == closing:
                raise self.error("a comma follows the last item")

    def _take(self, allowed: str) -> str:
        found = self.peek()
        if not found or found not in allowed:
            raise self.error(f"expecting {' or '.join(map(repr, allowed))}" if found else "the file ends too early")
        self._position += 1
        return found

    def _locate(self, position: int) -> tuple[int, int]:
        lines = self._text.count("\n", 0, position)
        column = position - self._text.rfind("\n", 0, position) - 1
        return self._line + lines, column if lines else self._column + column

    def _fill(self, size: int) -> bool:
        more = self._source.read(size)
        self._line, self._column = self._locate(self._position)
        self._dropped += self._position
        self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)
