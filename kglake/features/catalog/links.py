"""Named links between files, or any resources, and the names of relations and metadata keys that are in use."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.errors import InvalidInputError
from kglake.kernel.operation import Outcome, Session, operation
from kglake.model.files import find_file
from kglake.model.labels import Labels, clean_label
from kglake.model.links import Link, links_of
from kglake.model.refs import ref_of
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term
from kglake.store.vocabulary import KGL, PROP, RDF, REL, Namespace


@dataclass(frozen=True)
class Name:
    """A relation or a metadata key, and the number of times that it is used."""

    name: str
    count: int


@operation("POST", "/links/add")
def add_link(session: Session, source: str, relation: str, target: str) -> Outcome:
    """Link a resource that you may write to one that you can see. The link shows to those who see both."""
    with session.edit() as edit:
        draft = edit.draft
        s, o = (find_file(draft, ref, session.actor) for ref in (source, target))
        if s == o:
            raise InvalidInputError("A resource cannot be linked to itself.")
        edit.claims.add([(s, Labels(edit.claims).relation(relation), o, DEFAULT_GRAPH)])
        return edit.commit(f"Link {ref_of(draft, s)} to {ref_of(draft, o)}: {relation}")


@operation("POST", "/links/remove")
def remove_link(session: Session, source: str, relation: str, target: str) -> Outcome:
    """Remove a link."""
    with session.edit() as edit:
        draft = edit.draft
        s, o = (find_file(draft, ref, session.actor) for ref in (source, target))
        link = s, REL[clean_label(relation, "A relation's name")], o, DEFAULT_GRAPH
        ends = f"{ref_of(draft, s)} to {ref_of(draft, o)}"
        if not draft.has(*link):
            edit.warnings.append(f"There is no link {relation!r} from {ends}.")
        edit.claims.remove([link])
        Labels(edit.claims).tidy()
        return edit.commit(f"Unlink {ends}: {relation}")


@operation("GET", "/links")
def list_links(session: Session, ref: str) -> tuple[Link, ...]:
    """List the links from and to a resource."""
    with session.read() as view:
        return links_of(view, find_file(view, ref, session.actor))


def _names(view: Store, kind: Term, space: Namespace) -> tuple[Name, ...]:
    terms = sorted((space(each), each) for each in view.subjects(RDF.type, kind) if each in space)
    counted = (Name(name, len(view.pairs(None, each, None, DEFAULT_GRAPH, None) or ())) for name, each in terms)
    return tuple(each for each in counted if each.count)


@operation("GET", "/links/relations")
def list_relations(session: Session) -> tuple[Name, ...]:
    """List the names of the relations that are in use."""
    with session.read() as view:
        return _names(view, KGL.Relation, REL)


@operation("GET", "/properties")
def list_keys(session: Session) -> tuple[Name, ...]:
    """List the metadata keys that are in use."""
    with session.read() as view:
        return _names(view, KGL.Property, PROP)
