"""An account's rights to see, in two parts: those that name a view to share, and the few that are its own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from kglake.access.graphs import GRAPH_GUARD, graph_content
from kglake.access.guards import RECORDS
from kglake.access.ledger import Ledger
from kglake.access.rule import Account, Guard, assemble, decide
from kglake.store.terms import Pair, Term
from kglake.store.vocabulary import DIRECTORY, FILE

# Guards, each with "r" if what it holds may be read, or with "w" if only the guard itself shows.
Key: TypeAlias = frozenset[tuple[Term, str]]

# Sizes are estimates, in quads.
QUADS_A_TERM, _QUADS_A_RECORD = 10, 50
# The most that a layer takes of files, and of other things. With more of either, the account needs another view.
_MOST_OF_FILES, _MOST_OF_OTHERS = 20_000, 5_000
# The most that the layers of all who were granted something hold of it. A group counts for this many accounts.
_MOST_IN_ALL_LAYERS, _A_GROUP = 15_000, 50
_ANYONE = Account("")


def size_under(ledger: Ledger, guards: Iterable[Term]) -> int:
    return sum(
        QUADS_A_TERM * len(ledger.members.get(guard, ()))
        + _QUADS_A_RECORD * len(ledger.dependents.get(guard, ()))
        + (ledger.veiled[graph_content(guard)] if guard in GRAPH_GUARD else 0)
        for guard in guards
    )


class Clearance:
    """`key` and `private` together have every guard under which the account has a right, apart from the `RECORDS`.

    Where a guard goes changes only what the account costs, and never what it sees.
    """

    def __init__(self, ledger: Ledger, account: Account) -> None:
        self._ledger, self._account, self._digested = ledger, account, 0
        self._common: Key = frozenset()
        self._own: dict[Term, str] = {}
        self.key: Key = self._common
        self.private: dict[Term, str] = {}

    def follow(self) -> Key:
        """Apply the rule to what is new in the ledger, which must not move meanwhile."""
        ledger, first = self._ledger, self._digested
        if first == len(ledger.digests):
            return self.key
        guards, touched = set(() if first else ledger.guards), set[Term]()
        for digest in ledger.digests[first:] if first else ():
            guards.update(each for each in digest.regranted if not each.startswith(RECORDS))
            touched.update(digest.guards)
        if not all(guard in FILE or guard in DIRECTORY for guard in guards):
            guards |= ledger.heirs
        guards.update(each for each in touched & ledger.guards if each not in FILE)  # they may have grown
        if self._reconsider(guards) or not self._own.keys().isdisjoint(touched):
            self._divide()
        self._digested = len(ledger.digests)
        return self.key

    def use(self, key: Key) -> None:
        """Take an equal key in place of its own, so that many accounts hold one."""
        self._common, self.key = key if self._common is self.key else self._common, key

    def _reconsider(self, guards: set[Term]) -> bool:
        """Says whether anything changed."""
        access, turned, is_changed = self._ledger.access, set[tuple[Term, str]](), False
        of_files: dict[frozenset[Pair], tuple[str, bool]] = {}  # most files have the permissions of many others
        for guard in guards:
            if guard not in FILE or guard in self._ledger.heirs:
                level, is_private = self._judge(guard)
            elif (pairs := frozenset(access[guard])) in of_files:
                level, is_private = of_files[pairs]
            else:
                level, is_private = of_files[pairs] = self._judge(guard)
            is_changed |= self._own.pop(guard, "") != (level if is_private else "")
            if is_private:
                self._own[guard] = level
            turned.update(
                (guard, it) for it in "rw" if ((guard, it) in self._common) != (it == level and not is_private)
            )
        if turned:
            self._common ^= turned
        return is_changed or bool(turned)

    def _judge(self, iri: Term) -> tuple[str, bool]:
        guard = assemble(iri, self._ledger.access.__getitem__, self._ledger.guard_of.get)
        if not (rights := decide(self._account, guard).rights):
            return "", False
        return "r" if "r" in rights else "w", iri in FILE or self._is_private(guard)

    def _is_private(self, guard: Guard) -> bool:
        """What was scanned is not, since the history of a layer would have to be worked out from a whole scan."""
        names = {name for level in (guard, *guard.above) for name in level.grants}
        readers = max(1, len(names) + _A_GROUP * len(names & self._account.groups))
        size = size_under(self._ledger, [guard.iri])
        return (
            size <= min(_MOST_OF_OTHERS, _MOST_IN_ALL_LAYERS // readers)
            and not decide(_ANYONE, guard).rights
            and not any(each.startswith("<urn:kglake:resource:") for each in self._ledger.members.get(guard.iri, ()))
        )

    def _divide(self) -> None:
        files = {guard for guard in self._own if guard in FILE}
        parts = (files, _MOST_OF_FILES), (self._own.keys() - files, _MOST_OF_OTHERS)
        spilled = {guard for guards, most in parts if size_under(self._ledger, guards) > most for guard in guards}
        self.private = {guard: level for guard, level in self._own.items() if guard not in spilled}
        self.key = self._common | {(guard, self._own[guard]) for guard in spilled} if spilled else self._common
