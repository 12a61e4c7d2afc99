"""`lake.search`, `lake.complete` and `lake.similar`."""

from __future__ import annotations

from kglake.features.search import operations as searching
from kglake.kernel.calls import Calls, forward


class Search(Calls):
    complete = forward(searching.complete)
    similar = forward(searching.similar)
    search = forward(searching.search)
