"""The SPARQL function `kgl:matches`. The search index is in the pool's process, so a worker asks there.

It asks while the query runs, because the query may compute the words. A failure in the pool's process can also end the
query, where Oxigraph would only drop a row.
"""

from __future__ import annotations

import signal
from dataclasses import dataclass
from typing import IO, Any

import pyoxigraph as ox

from kglake.store.sparql.messages import receive, send
from kglake.store.terms import Term, term_of, to_oxigraph
from kglake.store.vocabulary import KGL

MOST_SEARCHES = 100
_TRUE, _FALSE = ox.Literal(True), ox.Literal(False)


@dataclass(frozen=True)
class Search:
    """A worker's question. If it has a `refusal`, the pool ends the request with that.

    The worker cannot do so itself: Oxigraph takes an exception in a function for a row that fails the filter.
    """

    words: str
    refusal: str | None = None


@dataclass(frozen=True)
class Found:
    terms: frozenset[Term]
    warnings: tuple[str, ...] = ()


class Matches:
    """Serves one request. `is_outdated` is set once an update has changed the worker's copy."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies
        self._found: dict[str, frozenset[Term]] = {}
        self.warnings: list[str] = []
        self.is_outdated = False

    @property
    def functions(self) -> dict[Any, Any]:
        return {to_oxigraph(KGL.matches): self._matches}

    def _matches(self, *arguments: Any) -> ox.Literal:
        if len(arguments) != 2 or not isinstance(arguments[1], ox.Literal):
            self._ask(Search("", 'kgl:matches takes a resource and a text, as in kgl:matches(?x, "words").'))
        if self.is_outdated:
            advice = "Send the operation that uses it as an update of its own. Nothing was changed."
            self._ask(Search("", f"kgl:matches cannot see what the earlier operations of an update changed. {advice}"))
        if (words := arguments[1].value) not in self._found:
            too_many = f"A request can give kgl:matches at most {MOST_SEARCHES} different texts."
            self._found[words] = self._ask(Search(words, too_many if len(self._found) == MOST_SEARCHES else None))
        return _TRUE if term_of(arguments[0]) in self._found[words] else _FALSE

    def _ask(self, search: Search) -> frozenset[Term]:
        left = signal.alarm(0)  # the index may have to be made first, which is not the query's time
        try:
            send(self._replies, search)
            found: Found = receive(self._requests)
        except (EOFError, OSError):  # the pool is gone
            signal.raise_signal(signal.SIGALRM)
        signal.alarm(left)
        self.warnings += found.warnings
        return found.terms
