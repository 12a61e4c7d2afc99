"""A file as a value. `find_file` resolves one, and the uploads' `FileWriter` and a scan write it."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.model.facts import Facts
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, DCT, KGL


@dataclass(frozen=True)
class File:
    """Only a managed file has a `status`. A deleted one is in no `directory`."""

    iri: Term
    path: str
    directory: Term | None
    savepoint: str | None
    status: str | None
    locked_by: str | None

    @classmethod
    def read(cls, view: View, iri: Term) -> File:
        facts = Facts(view, iri)
        directory, locker = (min(facts.values[p], default=None) for p in (DCT.isPartOf, KGL.lockedBy))
        path = facts.get(KGL.path) or text_of(iri)
        return cls(iri, path, directory, facts.get(KGL.savepoint), facts.get(KGL.status), locker and AGENT(locker))

    @property
    def plain_path(self) -> str:
        """Its path without its savepoint."""
        return self.path.removesuffix(f"@{self.savepoint}" if self.savepoint else "")
