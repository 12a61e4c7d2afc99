"""A file as a value, and its resolver. `FileWriter` writes it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias, cast, get_args
from urllib.parse import quote

from kglake.errors import InvalidInputError
from kglake.model.facts import Facts
from kglake.model.refs import Resolver, ref_of
from kglake.store.declarations import space_path
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, DCT, FILE, GUARDS_GRAPH, KGL, RDF

Status: TypeAlias = Literal["stored", "archived", "external", "deleted", "scanned"]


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


def find_file(view: View, ref: str, actor: str, *, ever: bool = False) -> Term:
    """By REF, or by its name in the actor's own space."""
    own = view.subjects(KGL.path, literal(f"{space_path(actor)}/{ref}"))
    exact = [each for each in view.subjects(KGL.path, literal(ref)) if view.has(each, RDF.type, KGL.File)]
    return min(exact or own or [Resolver(view, ever=ever).resolve(ref)])


def find_managed_file(view: View, ref: str, actor: str) -> Term:
    file = find_file(view, ref, actor)
    if not (file in FILE and view.has(file, RDF.type, KGL.ManagedFile) and view.has(file, g=GUARDS_GRAPH)):
        raise InvalidInputError(f"{ref_of(view, file)} is not a file that was uploaded to this catalog or registered.")
    return file


def status_of(view: View, file: Term) -> Status:
    """A record that came from another home's dump has no guard, and its content is not here."""
    said = text_of(view.object(file, KGL.status) or Term('"scanned"'))
    is_ours = said in ("scanned", "deleted") or view.has(file, g=GUARDS_GRAPH)
    return cast(Status, said) if is_ours and said in get_args(Status) else "external"


def plain_path(view: View, file: Term) -> str:
    """Its path without its savepoint."""
    savepoint = view.object(file, KGL.savepoint)
    return ref_of(view, file).removesuffix(f"@{text_of(savepoint)}" if savepoint else "")


def is_record(view: View, term: Term) -> bool:
    return term in FILE and view.has(term, KGL.status) and view.has(term, g=GUARDS_GRAPH)


def namesakes(view: View, path: str) -> set[Term]:
    """The records at this path, under any savepoint or none."""
    named = view.subjects(KGL.name, literal(path.rpartition("/")[2]))
    return {each for each in named if each in FILE and plain_path(view, each) == path}


def download_route(file: Term) -> str:
    return f"/api/v1/files/download?ref={quote(text_of(file))}"
