"""A file as a value, and its resolver. A scan or the uploads' `FileWriter` writes it."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.model.facts import Facts
from kglake.model.refs import Resolver
from kglake.store.declarations import space_path
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, DCT, KGL, RDF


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


def find_file(view: View, ref: str, actor: str, *, ever: bool = False) -> Term:
    """By REF, or by its name in the actor's own space."""
    own = view.subjects(KGL.path, literal(f"{space_path(actor)}/{ref}"))
    exact = [each for each in view.subjects(KGL.path, literal(ref)) if view.has(each, RDF.type, KGL.File)]
    return min(exact or own or [Resolver(view, ever=ever).resolve(ref)])
