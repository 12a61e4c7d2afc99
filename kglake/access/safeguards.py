"""What the checks of an ordinary account's change have in common: the change itself, and the way to refuse it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from kglake.access.authors import Authors, is_claim
from kglake.access.protection import named
from kglake.access.rule import Account
from kglake.errors import RefusedError
from kglake.store.draft import Draft
from kglake.store.marks import marked_graph
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Triple
from kglake.store.view import View
from kglake.store.vocabulary import VETOED_GRAPH

# What a change is: something that a person states, a record of lineage by our own code, or the undoing of a commit.
Purpose: TypeAlias = Literal["statement", "lineage", "revert"]


@dataclass(frozen=True)
class Proposal:
    """`draft` changes the whole catalog, and is not yet inferred from. Messages name things as they are `seen`."""

    draft: Draft
    purpose: Purpose
    account: Account
    authors: Authors
    seen: View
    warnings: list[str]

    @cached_property
    def added(self) -> list[Triple]:
        """The triples that become asserted in the default graph, whether they were absent or only inferred."""
        endorsed = (quad for quad in self.draft.removed if marked_graph(quad[3]) == DEFAULT_GRAPH)
        return sorted(quad[:3] for quad in (*(each for each in self.draft.added if not each[3]), *endorsed))

    @cached_property
    def removed(self) -> list[Triple]:
        return sorted(quad[:3] for quad in self.draft.removed if not quad[3])

    @cached_property
    def withdrawn(self) -> dict[Triple, list[Quad]]:
        """Each triple that goes or loses a claim, with the quads of it that go."""
        return withdrawn_in(self.draft)

    def refusal(self, what: str, term: Term, why: str) -> RefusedError:
        return RefusedError(f"Nothing was stored: {self.account.name} may not {what} {self.name(term)}, since {why}.")

    def name(self, term: Term) -> str:
        return named(self.seen, term)

    def lift_vetoes(self, triples: Iterable[Triple]) -> None:
        """An account that withdraws what it said does not keep others from saying the same."""
        self.draft.remove([quad for triple in triples if (quad := (*triple, VETOED_GRAPH)) in self.draft.added])


def withdrawn_in(draft: Draft) -> dict[Triple, list[Quad]]:
    found = defaultdict(list)
    for quad in sorted(filter(is_claim, draft.removed)):
        found[quad[:3]].append(quad)
    return found
