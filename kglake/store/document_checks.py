"""Checks an RDF document for what Oxigraph's parsers would miss, choke on or fetch."""

from __future__ import annotations

import json
import re
from typing import Any
from xml.parsers import expat

from kglake.errors import InvalidInputError, LimitError, ParseError, RefusedError
from kglake.io.text import decode
from kglake.settings import MEGABYTE, Settings
from kglake.store.contexts import known_context

_ENTITY_CHARACTERS = MEGABYTE
NO_LANGUAGE = "x-kglake"
DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?(\sencoding\s*=\s*["']([\w.-]+)["'])""")
_CONTEXT_URL = re.compile(rb'("@context"\s*:\s*)("[^"]*")')
_TURTLE_PIECE = re.compile(
    rb'''"""(?:[^"\\]++|\\.|"(?!""))*+"""|\'\'\'(?:[^'\\]++|\\.|'(?!\'\'))*+\'\'\''''
    rb"""|"(?:[^"\\\r\n]++|\\.)*+"|'(?:[^'\\\r\n]++|\\.)*+'|<[^<>\s]*+>|\\.|#[^\r\n]*+|(<<|\{\||~)""",
    re.DOTALL,
)


def place(name: str, data: bytes, offset: int) -> str:
    start = data.rfind(b"\n", 0, offset) + 1
    line, column = data.count(b"\n", 0, start) + 1, len(data[start:offset].decode(errors="replace")) + 1
    return f"{name}, line {line}, column {column}"


def refuse_triple_terms(name: str, data: bytes) -> None:
    """Before parsing, because deeply nested ones would overflow the parser's stack."""
    if b"<<" in data or b"{|" in data or (b"~" in data and re.search(rb"""[\s>"']~""", data)):
        for piece in _TURTLE_PIECE.finditer(data):
            if piece[1]:
                raise ParseError(
                    f"{place(name, data, piece.start())}: {piece[1].decode()} starts an RDF 1.2 triple term or "
                    "annotation, which kglake does not store. Nothing was stored."
                )


def checked_xml(name: str, data: bytes, settings: Settings, *, marked: bool) -> bytes:
    """The document in UTF-8, if it is whole and within limits. Oxigraph alone would accept a truncated one."""
    declared = DECLARED_ENCODING.match(data)
    if declared:
        data = data[: declared.start(1)] + b" " * len(declared[1]) + data[declared.end(1) :]
        data = data if marked else decode(data, name, declared[2].decode()).encode()
    parser = expat.ParserCreate()
    sizes: dict[str, int] = {}
    depth = 0

    def where() -> str:
        return f"{name}, line {parser.CurrentLineNumber}, column {parser.CurrentColumnNumber + 1}"

    def on_entity(entity: str, _parameter: bool, value: str | None, *_: object) -> None:
        if value is None:
            raise RefusedError(f"{where()}: the entity {entity} names an outside file, which kglake does not fetch.")
        sizes[entity] = len(value) + sum(sizes.get(inner, 0) for inner in re.findall(r"&([^;&]+);", value))
        if sum(sizes.values()) > _ENTITY_CHARACTERS:
            raise LimitError(f"{where()}: the XML entities expand to more than {_ENTITY_CHARACTERS} characters.")

    def on_start(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth > settings.load_depth:
            raise settings.passed("load_depth", where() + ": nested over {} deep")

    def on_end(*_: object) -> None:
        nonlocal depth
        depth -= 1

    parser.EntityDeclHandler, parser.StartElementHandler, parser.EndElementHandler = on_entity, on_start, on_end
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        reason = expat.errors.messages[error.code]
        raise ParseError(
            f"{name}, line {error.lineno}, column {error.offset + 1}: {reason}. Nothing was stored."
        ) from None
    # Oxigraph also takes declarations from comments and processing instructions, which expat rightly skips.
    if data.count(b"<!ENTITY") > len(sizes):
        data = re.sub(rb"(?s)<!--.*?-->|<\?.*?\?>", lambda found: found[0].replace(b"<!ENTITY", b"  ENTITY"), data)
    # Valid XML that Oxigraph refuses or misreads: other line ends, entities in single quotes, and an unset language.
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = re.sub(rb"""(<!ENTITY\s+\S+\s+)'([^'"]*)'""", rb'\1"\2"', data) if sizes else data
    return (
        re.sub(rb"""(<[^<>]*\sxml:lang\s*=\s*)(?:""|'')""", rb'\1"%b"' % NO_LANGUAGE.encode(), data)
        if re.search(rb"""lang\s*=\s*(""|'')""", data)
        else data
    )


def checked_json_ld(name: str, data: bytes, settings: Settings) -> bytes:
    """The document, with well-known remote contexts written out."""
    too_deep = settings.passed("load_depth", "The JSON-LD is nested over {} deep")
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise ParseError(
            f"{name}, line {error.lineno}, column {error.colno}: {error.msg}. Nothing was stored."
        ) from None
    except UnicodeDecodeError as error:
        raise ParseError(f"{place(name, data, error.start)}: not valid UTF-8. Nothing was stored.") from None
    except ValueError as error:
        raise InvalidInputError(f"{name} cannot be read: {error}.") from None
    except RecursionError:
        raise too_deep from None
    rewritten = has_meaning = False
    stack: list[tuple[Any, int]] = [(document, 1)]
    while stack:
        node, depth = stack.pop()
        if depth > settings.load_depth:
            raise too_deep
        if isinstance(node, dict):
            has_meaning = has_meaning or any(key in ("@context", "@id", "@graph") or ":" in key for key in node)
            context = node.get("@context")
            if isinstance(context, str):
                node["@context"], rewritten = _context(name, context), True
            elif isinstance(context, list) and any(isinstance(each, str) for each in context):
                node["@context"] = [_context(name, each) if isinstance(each, str) else each for each in context]
                rewritten = True
        children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        stack += [(child, depth + 1) for child in children if isinstance(child, dict | list)]
    if not has_meaning and document not in ([], {}):
        raise InvalidInputError(f"{name} is JSON without a JSON-LD @context, so it holds no RDF. Nothing was stored.")
    if not rewritten:
        return data
    # In place where that is enough, so that errors keep their lines.
    inlined = _CONTEXT_URL.sub(lambda found: found[1] + json.dumps(_context(name, json.loads(found[2]))).encode(), data)
    return inlined if json.loads(inlined) == document else json.dumps(document).encode()


def _context(name: str, url: str) -> dict[str, Any]:
    if context := known_context(url):
        return context
    raise RefusedError(
        f"{name} needs the JSON-LD context {url}, and kglake fetches nothing. Put that context's content in the file."
    )
