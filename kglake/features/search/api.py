"""`lake.search`, `lake.complete` and `lake.similar`."""

from __future__ import annotations

from kglake.features.search import operations as searching
from kglake.features.search.results import SearchResult
from kglake.kernel.calls import Calls, forward


class Search(Calls):
    complete = forward(searching.complete)
    similar = forward(searching.similar)

    def search(
        self,
        text: str = "",
        *,
        topic: str | None = None,
        semantic: bool = False,
        limit: int = 20,
        cursor: str | None = None,
    ) -> SearchResult:
        """A page of the tables, files, fields and data points that match words, `prefix*` and `key:value`."""
        return self._run(searching.search, text, semantic, cursor, limit, topic)
