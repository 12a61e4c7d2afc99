"""Vets a user's SPARQL before it runs: its nesting, its syntax, and that it uses neither `SERVICE` nor `LOAD`.

Those two keywords are found by misspelling them and parsing the result. Oxigraph needs no space around a keyword, so a
separate lexer would miss some uses.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass

import pyoxigraph as ox

from kglake.errors import ParseError, RefusedError
from kglake.settings import Settings
from kglake.store.sparql.lexer import Token, place, tokenize
from kglake.store.sparql.syntax_errors import NEXT_STEP, diagnose, refusal
from kglake.store.vocabulary import PREFIXES

_FETCHING = re.compile("service|load", re.IGNORECASE)


@dataclass(frozen=True)
class Sparql:
    """A query or update as its author wrote it."""

    text: str
    base: str | None = None
    is_update: bool = False

    def vet(self, settings: Settings) -> list[Token]:
        """Refuse what must not run. An update's operations must then each pass `check_part`."""
        tokens = tokenize(self.text)
        depth = 0
        for token in tokens:
            if token.kind == "mark":
                depth += (token.text in "({[") - (token.text in ")}]")
                if depth > settings.query_depth:
                    raise settings.passed("query_depth", self._at(token.start) + ": brackets nest over {} deep")
            elif token.kind == "word" and token.keyword in NEXT_STEP:
                raise RefusedError(f"{self._at(token.start)}: {refusal(token.keyword)}")
        if not self.is_update:
            self.refuse_fetching()
        return tokens

    def refuse_fetching(self) -> None:
        if _FETCHING.search(self.text):
            self.check_part("", 0, len(self.text))

    def check_part(self, prologue: str, start: int, end: int) -> None:
        """Raise unless this part of the text is valid after that prologue, and fetches nothing."""
        if self._complaint(prologue + self.text[start:end]):
            raise self.syntax_error(prologue, start, end)

    def _complaint(self, text: str) -> str | None:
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

    def syntax_error(self, prologue: str = "", start: int = 0, end: int | None = None) -> ParseError:
        text = prologue + self.text[start:end]
        offset, cause = diagnose(text, self._complaint, is_update=self.is_update, has_base=bool(self.base))
        return ParseError(f"{self._at(start + max(offset - len(prologue), 0))}: {cause}")

    def _at(self, offset: int) -> str:
        return place("update" if self.is_update else "query", self.text, offset)
