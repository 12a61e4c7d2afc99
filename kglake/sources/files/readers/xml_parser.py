"""Parses XML of any length within limits, and fetches nothing that it refers to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import BinaryIO, Protocol
from xml.parsers import expat

from kglake.errors import InvalidInputError, LimitError
from kglake.io.text import TextStream, check_encoding
from kglake.sources.files.limits import MAX_RECORD_CHARS

_BLOCK = 1 << 20
_LONGEST_ENTITY = 100
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)["']""")
RECORD_NAMES = frozenset({"row", "record", "item", "entry"})
_CELL_NAMES = frozenset({"field", "column", "col"})
_OUTSIDE = "the XML uses an entity from another file, which is never fetched; export it without entities"


class Listener(Protocol):
    def start(self, name: str, attributes: dict[str, str]) -> None: ...
    def text(self, text: str) -> None: ...
    def end(self, name: str) -> None: ...


def too_long() -> LimitError:
    return LimitError(f"an XML record is longer than {MAX_RECORD_CHARS:,} characters, which is the limit")


def xml_text(stream: BinaryIO, encoding: str | None) -> TextStream:
    """A declared encoding holds, except Unicode: files that programs or editors saved often misstate that."""
    declared = _DECLARED_ENCODING.match(stream.read(200))
    stream.seek(0)
    if not encoding and declared and not declared[1].lower().startswith((b"utf", b"ucs", b"unicode")):
        check_encoding(encoding := declared[1].decode())
    return TextStream(stream, encoding, lenient=True)


def parse(source: TextStream, listener: Listener) -> Iterator[int]:
    """Tells the listener what it finds. After each block, it gives the number of characters in that."""
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler, parser.EndElementHandler = listener.start, listener.end
    parser.CharacterDataHandler = listener.text
    parser.EntityDeclHandler, parser.SkippedEntityHandler = _check_entity, _refuse_entity
    text = source.read(_BLOCK)
    lines_above, text = text.count("\n", 0, len(text) - len(text.lstrip())), text.lstrip()
    position = unparsed = 0
    try:
        while text:
            parser.Parse(text, False)
            # expat holds a tag or a comment until it ends.
            unparsed = unparsed + len(text) if position == parser.CurrentByteIndex else 0
            position = parser.CurrentByteIndex
            if unparsed > MAX_RECORD_CHARS:
                raise too_long()
            yield len(text)
            text = source.read(_BLOCK)
        parser.Parse("", True)
        yield 0
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code).replace("no element found", "the file ends too early")
        place = f"line {error.lineno + lines_above}, column {error.offset + 1}"
        raise InvalidInputError(f"invalid XML at {place}: {reason}") from None


@lru_cache(maxsize=4096)
def local_name(name: str) -> str:
    """Without its prefix, which each file may choose anew. Microsoft's programs write a space as `_x0020_`."""
    return name.rpartition(":")[2].replace("_x0020_", " ")


def named(parent: str, tag: str, attributes: dict[str, str]) -> str:
    """An element's name. Database exports write `<row><field name="id">`, and that attribute is then taken out."""
    name = local_name(tag)
    if attributes and (name == "table_data" or (name.lower() in _CELL_NAMES and parent.lower() in RECORD_NAMES)):
        return attributes.pop("name", "") or attributes.pop("NAME", "") or attributes.pop("Name", "") or name
    return name


def data_attributes(attributes: dict[str, str]) -> dict[str, str]:
    """Without those that only declare namespaces, schemas and types."""
    return {local_name(name): value for name, value in attributes.items() if not name.startswith(("xmlns", "xsi:"))}


def _check_entity(_name: str, _is_parameter: bool, value: str | None, *_: object) -> None:
    if value is None:
        raise InvalidInputError(_OUTSIDE)
    if len(value) > _LONGEST_ENTITY or "&" in value or "<" in value:
        raise LimitError(
            f"an XML entity is more than plain text of {_LONGEST_ENTITY} characters, which is the limit; "
            "export it without entities"
        )


def _refuse_entity(*_: object) -> None:
    raise InvalidInputError(_OUTSIDE)
