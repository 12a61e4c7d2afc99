"""Vets a user's SPARQL before it runs: nesting, `SERVICE` and `LOAD`, and syntax errors at their true place."""

from __future__ import annotations

import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass

import pyoxigraph as ox

from kglake.errors import KglakeError, ParseError, RefusedError
from kglake.graph.sparql.lexer import Token, place, tokenize
from kglake.graph.vocabulary import PREFIXES
from kglake.settings import Settings

_FETCHING = re.compile("service|load", re.IGNORECASE)
_NEXT_STEP = {"SERVICE": "Load the remote data into a named graph", "LOAD": "Use `kglake load` or the /store route"}
# Longer than any keyword. See `syntax_error`.
_PADDING = " " * 16
_EXPLANATIONS = re.compile(r"(?:The |A |SELECT \*|Variables? |Blank |Each |Only |Invalid |IRI )[\w *]{12,}")


@dataclass(frozen=True)
class Sparql:
    """A query or update as its author wrote it."""

    text: str
    base: str | None = None
    is_update: bool = False

    def vet(self, settings: Settings) -> list[Token]:
        """Refuse what must not run. An update's syntax is checked too, since it is run in pieces."""
        tokens = tokenize(self.text)
        depth = 0
        for token in tokens:
            if token.kind == "mark":
                depth += (token.text in "({[") - (token.text in ")}]")
                if depth > settings.query_depth:
                    raise settings.passed("query_depth", self._at(token.start) + ": brackets nest over {} deep")
            elif token.kind == "word" and token.keyword in _NEXT_STEP:
                raise self._refusal(token.keyword, token.start)
        if (self.is_update or _FETCHING.search(self.text)) and self._fails(self.text):
            raise self.syntax_error()
        return tokens

    def _fails(self, text: str) -> str | None:
        """Oxigraph's complaint about the text, once `SERVICE` and `LOAD` are misspelled wherever they occur.

        Oxigraph needs no space around a keyword, so no lexer of ours can find every use. A misspelling does no harm
        to a name, an IRI or a string, and breaks the keyword: text that still parses uses neither.
        """
        text = _FETCHING.sub(lambda found: ("z" if found[0][0].islower() else "Z") + found[0][1:], text)
        try:
            with suppress(OSError, RuntimeError):  # failures of running it, on an empty store
                if self.is_update:
                    ox.Store().update(text, base_iri=self.base, prefixes=PREFIXES)
                else:
                    ox.Store().query(text, base_iri=self.base, prefixes=PREFIXES)
        except SyntaxError as error:
            return str(error)
        return None

    def syntax_error(self) -> KglakeError:
        """Oxigraph reports the furthest place that it peeked at, up to a keyword's length past the fault.

        With more space than that after each token, the place falls in the token that is at fault.
        """
        tokens = tokenize(self.text)
        pieces, starts, padded, size = [], [], [], 0
        for index, token in enumerate(tokens):
            before = tokens[index - 1]
            if not index or before.end < token.start or token.text in "{}();," or before.text in "{}();,":
                pieces.append(_PADDING)
                size += len(_PADDING)
                starts.append(size)
                padded.append(token)
            pieces.append(token.text)
            size += len(token.text)
        spaced = "".join(pieces) + _PADDING
        complaint = self._fails(spaced) or ""
        found = re.match(r"error at (\d+):(\d+)", complaint)
        if not found or not tokens:
            return ParseError(f"{self._at(0)}: {self._fails(self.text) or 'not valid SPARQL'}.")
        offset = sum(len(line) + 1 for line in spaced.split("\n")[: int(found[1]) - 1]) + int(found[2]) - 1
        if explained := _EXPLANATIONS.search(complaint):
            return ParseError(f"{self._at(padded[max(bisect_right(starts, offset) - 1, 0)].start)}: {explained[0]}.")
        if offset >= len(spaced):
            return ParseError(f"{self._at(tokens[-1].end)}: the text ends too early.")
        return self._blame(padded[max(bisect_right(starts, offset) - 1, 0)], tokens)

    def _blame(self, token: Token, tokens: list[Token]) -> KglakeError:
        excerpt = self.text[token.start :].split(maxsplit=1)[0][:60]
        declared = {tokens[at + 1].text for at, each in enumerate(tokens[:-1]) if each.keyword == "PREFIX"}
        prefix = re.match(r"([^\W\d_][\w-]*)?:", token.text) if token.kind == "word" else None
        if (keyword := _FETCHING.search(excerpt)) and (token.kind != "string"):
            return self._refusal(keyword[0].upper(), token.start, doubt=f"unexpected {excerpt}. ")
        if not self.is_update and token.keyword in ("INSERT", "DELETE", "CLEAR", "DROP", "WITH"):
            return ParseError(f"{self._at(token.start)}: {token.keyword} belongs in an update. Use `kglake update`.")
        if prefix and prefix[0] not in declared and prefix[1] not in PREFIXES:
            return ParseError(f"{self._at(token.start)}: the prefix {prefix[0]} is not declared. Add a PREFIX line.")
        if token.kind == "iri" and ":" not in token.text and not self.base:
            return ParseError(f"{self._at(token.start)}: {excerpt} is a relative IRI. Write it in full, or add a BASE.")
        return ParseError(f"{self._at(token.start)}: unexpected {excerpt}")

    def _refusal(self, keyword: str, offset: int, doubt: str = "") -> KglakeError:
        message = f"{keyword} is refused, because kglake fetches nothing. {_NEXT_STEP[keyword]} instead."
        return (ParseError if doubt else RefusedError)(f"{self._at(offset)}: {doubt}{message}")

    def _at(self, offset: int) -> str:
        return place("update" if self.is_update else "query", self.text, offset)
