"""Makes a replica agree with the publisher's copy, from whatever state an interruption or an outsider left it in."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from kglake.errors import ConflictError
from kglake.features.replicas.copy import LEFT_OUT, SENT, TO_ADD, TO_REMOVE, Copy
from kglake.features.replicas.graphs import Graphs, is_sendable
from kglake.io.http import RemoteError
from kglake.store.terms import DEFAULT_GRAPH, Term, Triple
from kglake.store.vocabulary import shorten

# Of a request. One that a store refuses is halved.
_MOST_TRIPLES, _MOST_CHARACTERS = 1000, 256 << 10
_MOST_WARNINGS = 10


class Sender:
    """The copy's notes hold `owner`, the `versions` that the replica may be at, our `graphs`, and those `to_clear`."""

    def __init__(self, copy: Copy, graphs: Graphs, *, force: bool) -> None:
        self._copy, self._graphs, self._force = copy, graphs, force
        self._owner: str = copy.note("owner") or secrets.token_hex(12)
        self.added = self.removed = 0
        self.is_full = False
        self.warnings: list[str] = []

    def _noted(self, key: str) -> set[Term]:
        return set(self._copy.note(key) or ())

    def _keep(self, key: str, values: set[Term]) -> None:
        self._copy.keep_note(key, sorted(values))

    def _refuse_taken(self, graph: Term, why: str = "holds triples that this publisher did not put there") -> None:
        if not self._force:
            raise ConflictError(
                f"The graph {self._graphs.name(graph)} {why}. Choose another --graph, or pass --force to replace it."
            )

    def inspect(self, *, full: bool) -> None:
        """Reads the marker, and notes what must be copied afresh. It writes nothing to the store."""
        marker, ours = self._graphs.marker(), self._noted("graphs")
        if marker is None and not self._graphs.is_empty(DEFAULT_GRAPH):
            self._refuse_taken(DEFAULT_GRAPH)
        if marker and self._owner not in marker.owners:
            self._refuse_taken(DEFAULT_GRAPH, "is another publisher's, or this one has lost its --state")
        is_in_step = marker is not None and bool(marker.versions & self._noted("versions"))
        if is_in_step and not full:
            return
        if self._noted("versions") and not is_in_step:
            self.warnings.append("The replica was emptied or is at another version, so it is copied afresh.")
        ours |= {DEFAULT_GRAPH, *(marker.graphs if marker else ())}
        self._copy.keep_note("owner", self._owner)
        self._keep("graphs", ours)
        self._keep("to_clear", ours)

    def rehearse(self) -> None:
        """Counts what `send` would do. The copy must be a dry run's."""
        for graph in self._noted("to_clear"):
            self._copy.start_over(graph)
            self.is_full = True
        self.added, self.removed = self._copy.count(TO_ADD), self._copy.count(TO_REMOVE)

    def send(self) -> None:
        """Removals go first, so that what is hidden leaves soonest."""
        copy = self._copy
        if not (self._noted("to_clear") or copy.count(TO_REMOVE) or copy.count(TO_ADD) or self._emptied()):
            return
        self._sign()
        self._clear()
        for graph in copy.graphs(TO_REMOVE):
            if graph in self._noted("graphs"):
                self._remove(graph)
            else:
                copy.start_over(graph)  # nothing of it was ever sent
        self._clear()
        for graph in self._emptied():
            self._graphs.release(graph)
            self._keep("graphs", self._noted("graphs") - {graph})
        for graph in copy.graphs(TO_ADD):
            self._claim(graph)
            self._add(graph)
        self._sign()

    def verify(self) -> None:
        """Copies afresh each graph whose counts are wrong."""
        if wrong := self._wrong():
            self.warnings.append("The replica was changed by someone else, so what differs is copied afresh.")
            self._keep("to_clear", wrong)
            self.send()
            if wrong := self._wrong():
                raise RemoteError(
                    f"The graph {self._graphs.name(min(wrong))} does not hold what was just sent to it. Check that "
                    "nothing else writes there, and that the store infers nothing in it and does not cut queries short."
                )

    def _wrong(self) -> set[Term]:
        return {each for each in self._noted("graphs") if not self._graphs.agrees(each, *self._copy.sizes(each))}

    def _emptied(self) -> list[Term]:
        return [graph for graph in self._noted("graphs") if graph and not self._copy.has(graph)]

    def _sign(self) -> None:
        """A new version before and after each change tells this replica from any backup of it."""
        version = Term(secrets.token_hex(12))
        self._keep("versions", self._noted("versions") | {version})
        self._graphs.sign(self._owner, version)
        self._keep("versions", {version})

    def _clear(self) -> None:
        for graph in sorted(left := self._noted("to_clear")):
            self._graphs.clear(graph)
            self._copy.start_over(graph)
            left.remove(graph)
            self._keep("to_clear", left)
            self.is_full = True

    def _batches(self, graph: Term, status: int) -> Iterator[list[Triple]]:
        """The caller gives each triple another status before it asks for more."""
        while triples := self._copy.some(graph, status, _MOST_TRIPLES):
            size = 0
            for count, triple in enumerate(triples):
                if (size := size + sum(map(len, triple))) > _MOST_CHARACTERS and count:
                    del triples[count:]
                    break
            yield triples

    def _refused(self, send: Callable[[Sequence[Triple]], str | None], triples: Sequence[Triple]) -> dict[Triple, str]:
        """Sends them all, and gives those that the store will not take even alone, each with its reason."""
        if not triples or not send(triples):
            return {}
        if len(triples) > 1:
            half = len(triples) // 2
            return self._refused(send, triples[:half]) | self._refused(send, triples[half:])
        self._sign()  # which raises if the store fails whatever it is sent
        return {triples[0]: reason} if (reason := send(triples)) else {}

    def _remove(self, graph: Term) -> None:
        for triples in self._batches(graph, TO_REMOVE):
            self._copy.doubt_siblings(graph, triples)
            if self._refused(partial(self._graphs.remove, graph), list(filter(is_sendable, triples))):
                self._keep("to_clear", self._noted("to_clear") | {graph})
                return
            self._copy.forget(graph, triples)
            self.removed += len(triples)

    def _claim(self, graph: Term) -> None:
        if graph not in self._noted("graphs"):
            if not self._graphs.is_empty(graph):
                self._refuse_taken(graph)
                self._graphs.clear(graph)
            self._keep("graphs", self._noted("graphs") | {graph})
        self._graphs.enlist(graph)

    def _add(self, graph: Term) -> None:
        for triples in self._batches(graph, TO_ADD):
            refused = {each: "stores cannot be relied on to delete it" for each in triples if not is_sendable(each)}
            refused |= self._refused(partial(self._graphs.add, graph), list(filter(is_sendable, triples)))
            self._copy.mark(graph, {each: LEFT_OUT if each in refused else SENT for each in triples})
            self.added += len(triples) - len(refused)
            for triple, reason in list(refused.items())[: max(0, _MOST_WARNINGS - len(self.warnings))]:
                self.warnings.append(f"Left out {' '.join(shorten(term)[:100] for term in triple)}: {reason}.")
