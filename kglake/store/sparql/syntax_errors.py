"""Turns Oxigraph's complaints about SPARQL into the place and cause of the fault."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable

from kglake.store.sparql.lexer import Token, tokenize
from kglake.store.vocabulary import PREFIXES

_PADDING = " " * 16  # longer than any keyword
_EXPLANATION = re.compile(r"(?:The |A |BIND |SELECT \*|Variables? |Blank |Each |Only |Invalid |IRI )[\w *]{12,}")
_UNGROUPED = "The SELECT contains a variable that is unbound"
_GLUED_KEYWORD = re.compile(r"(?:^|[\d.>)]|true|false)(service|load)(?:silent)?(?![a-z0-9_-])", re.IGNORECASE)

NEXT_STEP = {"SERVICE": "Load the remote data into a named graph", "LOAD": "Use `kglake load` or the /store route"}


def refusal(keyword: str) -> str:
    return f"{keyword} is refused, because kglake fetches nothing. {NEXT_STEP[keyword]} instead."


def diagnose(text: str, complain: Callable[[str], str | None], *, is_update: bool, has_base: bool) -> tuple[int, str]:
    """The offset of the fault, and what it is. `complain` gives Oxigraph's error for a text.

    Oxigraph reports the furthest place that it peeked at, up to a keyword's length past the fault. With more space
    than that after each token, the place falls in the token that is at fault.
    """
    tokens = tokenize(text)
    if not tokens:
        return 0, "there is no query."
    pieces, starts, padded, size = [], [], [], 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        if not before or before.end < token.start or token.text in "{}();," or before.text in "{}();,":
            pieces.append(_PADDING)
            size += len(_PADDING)
            starts.append(size)
            padded.append(token)
        pieces.append(token.text)
        size += len(token.text)
    spaced = "".join(pieces) + _PADDING
    complaint = complain(spaced) or ""
    found = re.match(r"error at (\d+):(\d+)", complaint)
    offset = (
        sum(len(line) + 1 for line in spaced.split("\n")[: int(found[1]) - 1]) + int(found[2]) - 1 if found else size
    )
    token = padded[max(bisect_right(starts, offset) - 1, 0)]
    if quote := next((each for each in tokens if each.text in ("'", '"') and each.start <= token.end), None):
        return quote.start, "this string is not closed on its line."
    if explained := _EXPLANATION.search(complaint) or _EXPLANATION.search(complain(text) or ""):
        if explained[0] == _UNGROUPED:
            select = max(
                (each for each in tokens if each.keyword == "SELECT" and each.start <= token.start),
                key=_start,
                default=token,
            )
            return select.start, "this SELECT names a variable that is neither in its GROUP BY nor aggregated."
        return token.start, f"{explained[0]}."
    if not found:
        return 0, "this is not valid SPARQL."
    if offset >= len(spaced):
        return tokens[-1].end, "the text ends too early."
    return token.start, _blame(text, token, tokens, is_update=is_update, has_base=has_base)


def _start(token: Token) -> int:
    return token.start


def _blame(text: str, token: Token, tokens: list[Token], *, is_update: bool, has_base: bool) -> str:
    excerpt = text[token.start :].split(maxsplit=1)[0][:60]
    declared = {tokens[at + 1].text for at, each in enumerate(tokens[:-1]) if each.keyword == "PREFIX"}
    prefix = re.match(r"([^\W\d_][\w-]*)?:", token.text) if token.kind == "word" else None
    if token.kind != "string" and (keyword := _GLUED_KEYWORD.search(excerpt)):
        return f"unexpected {excerpt}. {refusal(keyword[1].upper())}"
    if not is_update and token.keyword in ("INSERT", "DELETE", "CLEAR", "DROP", "WITH"):
        return f"{token.keyword} belongs in an update. Use `kglake update`."
    if prefix and prefix[0] not in declared and prefix[1] not in PREFIXES:
        return f"the prefix {prefix[0]} is not declared. Add a PREFIX line."
    if token.kind == "iri" and ":" not in token.text and not has_base:
        return f"{excerpt} is a relative IRI. Write it in full, or add a BASE."
    return f"unexpected {excerpt}"
