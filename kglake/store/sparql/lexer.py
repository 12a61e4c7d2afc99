"""Splits SPARQL into just enough tokens to find its brackets, keywords and variables. Oxigraph does the parsing."""

from __future__ import annotations

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r'''(?P<string>"""(?:[^"\\]++|\\.|"(?!""))*+"""|\'\'\'(?:[^'\\]++|\\.|'(?!\'\'))*+\'\'\''''
    r"""|"(?:[^"\\\r\n]++|\\.)*+"|'(?:[^'\\\r\n]++|\\.)*+')"""
    r"""|(?P<iri><(?:[^<>"{}|^`\\\x00-\x20]++|\\[uU])*+>)"""
    r"""|(?P<language>(?<=["'])@[a-zA-Z0-9-]++)"""
    r"|(?P<comment>#[^\r\n]*+)"
    r"|(?P<variable>[?$][\w\u00b7\u0300-\u036f\u203f\u2040]++)"
    r"|(?P<word>(?:[\w:%\u00b7-\U000effff-]++|\\.)(?:\.*+(?:[\w:%\u00b7-\U000effff-]++|\\.))*+)"
    r"|(?P<mark>\S)",
    re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind in ("word", "mark") else ""


def tokenize(text: str) -> list[Token]:
    return [
        Token(found.lastgroup or "", found[0], found.start())
        for found in _TOKEN.finditer(text)
        if found.lastgroup != "comment"
    ]


def closing_brace(tokens: list[Token], opening: int) -> int:
    depth = 0
    for index in range(opening, len(tokens)):
        text = tokens[index].text
        depth += (text == "{") - (text == "}")
        if not depth:
            return index
    return len(tokens) - 1


def place(name: str, text: str, offset: int) -> str:
    lines = re.split(r"\r\n?|\n", text[:offset])
    return f"{name}, line {len(lines)}, column {len(lines[-1]) + 1}"
