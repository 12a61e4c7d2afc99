"""Finds the JSON values in a file or a request."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from kglake.errors import InvalidInputError, LimitError
from kglake.io.text import as_utf8, decode
from kglake.settings import Settings
from kglake.store.documents import Document, unpack

# Files that were joined keep their byte-order marks, and RFC 7464 puts a record separator before each value.
_GAP = re.compile(r"[\s\ufeff\x1a\x1e]*")


def unpacked(document: Document, settings: Settings, room: float) -> Document:
    """Decompressed within `room` bytes, and in UTF-8."""
    try:
        content = unpack(document, settings, room).content
    except LimitError:
        raise settings.passed("load_mb", "The events are larger than {} MB") from None
    return Document(document.name, as_utf8(content, document.name))


def parse(content: bytes | str, where: str) -> Any:
    try:
        return from_json(content)
    except ValueError as error:
        raise InvalidInputError(f"{where} is not JSON: {error}. Nothing was stored.") from None


def parse_items(content: bytes, where: str) -> Any:
    """As `parse`, but an item of an array that only `json` can read is given as the error that it causes."""
    try:
        return parse(content, where)
    except InvalidInputError:
        with suppress(ValueError, RecursionError):
            if isinstance(items := json.loads(content), list):
                return [_or_error(json.dumps(each)) for each in items]
        raise


def _or_error(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        return InvalidInputError(f"It is not JSON: {error}.")


def _in_a_row(file: Document) -> Iterator[tuple[str, Any]]:
    """Values one after another, on a line each or indented as `jq` prints them."""
    text = re.sub(r"\r+\n|\r", "\n", decode(file.content, file.name, "utf-8"))
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        where = f"{file.name}, line {line}"
        try:
            _, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"{where}: what starts here is not JSON: {error}. Nothing was stored.") from None
        yield where, parse(text[start:end], where)  # which, unlike `json`, refuses half a surrogate pair


def values_in(file: Document) -> Iterator[tuple[str, Any]]:
    """Each with its place. An array stands for its items."""
    try:
        values = [(file.name, from_json(file.content))]
    except ValueError:
        values = list(_in_a_row(file))
    for where, value in values:
        if isinstance(value, list):
            yield from ((f"{where}, event {number}", each) for number, each in enumerate(value, 1))
        else:
            yield where, value


def listed(value: Any) -> list[Any]:
    """For a key that holds one value or an array of them."""
    return value if isinstance(value, list) else [value]


def texts_in(value: Any) -> list[str]:
    """For a key that should hold an array of strings. Anything else is passed over."""
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def without_nulls(given: Any) -> Any:
    """A validator for pydantic models. Generated clients send what is unset as null."""
    return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given
