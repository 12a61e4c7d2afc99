"""Owners: who each one is, what it owns, and the names that stand for the same one."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, offset_of, operation
from kglake.model.agents import find_agent
from kglake.model.contacts import Party, party_of
from kglake.model.labels import Labels, clean_label, label_of
from kglake.model.refs import ref_of
from kglake.store.label_index import name_key
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, literal, text_of
from kglake.store.twins import spelled_like
from kglake.store.vocabulary import AGENT, KGL, RDF, SKOS


@dataclass(frozen=True)
class Owner(Party):
    """`owns` counts what you can see that names it as an owner. `joined` are its other names, in lower case."""

    owns: int = 0
    joined: tuple[str, ...] = ()


@dataclass(frozen=True)
class Owned:
    """All in a folder or a table that names no other owner is owned with it. A glossary's `term` has a label."""

    ref: str
    term: str | None = None


def _joined(view: Store, agent: Term) -> list[str]:
    return sorted(map(text_of, view.objects(agent, KGL.joinedName)))


def _owned(view: Store, name: str) -> set[Term]:
    """A rule, or raw RDF, can still give a name that was joined."""
    agent = find_agent(view, name)
    agents = [agent, *(find_agent(view, each) for each in _joined(view, agent.term))]
    return {owned for each in agents for term in each.terms for owned in view.subjects(KGL.owner, term)}


def _owner(session: Session, view: Store, name: str) -> Owner:
    joined = tuple(_joined(view, find_agent(view, name).term))
    return Owner(**vars(party_of(session, view, name)), owns=len(_owned(view, name)), joined=joined)


@operation("GET", "/owners")
def list_owners(session: Session, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[Owner]:
    """List those who own something that you can see."""
    check_limit(limit)
    with session.read() as view:
        terms = {quad[2] for quad in view.match(p=KGL.owner)}
        names = {party_of(session, view, label_of(view, term)).name for term in terms}
        rest = list(enumerate(sorted(names, key=lambda name: (name_key(name), name)), 1))[offset_of(cursor) :]
        return Page.of(rest, limit, lambda row: _owner(session, view, row[1]), lambda row: str(row[0]))


@operation("GET", "/owners/show")
def show_owner(session: Session, name: str) -> Owner:
    """Say who an owner is, how to reach it, and how much it owns."""
    with session.read() as view:
        owner = _owner(session, view, clean_label(name, "An owner's name"))
    if owner.kind == "name" and not owner.owns and not owner.joined:
        raise NotFoundError(f"There is no owner {name[:200]!r}. `kglake owner ls` lists them.")
    return owner


@operation("GET", "/owners/owned")
def list_owned(session: Session, name: str, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[Owned]:
    """List what names this account, group or plain name as an owner."""
    check_limit(limit)
    with session.read() as view:
        refs = sorted((ref_of(view, each), each) for each in _owned(view, clean_label(name, "An owner's name")))
        return Page.of(
            list(enumerate(refs, 1))[offset_of(cursor) :],
            limit,
            lambda row: Owned(
                row[1][0], label_of(view, it) if view.has(it := row[1][1], RDF.type, SKOS.Concept) else None
            ),
            lambda row: str(row[0]),
        )


@operation("POST", "/owners/join", role="admin")
def join_owner(session: Session, name: str, owner: str) -> Owner:
    """Make a plain name stand for an account or a group: on all that has it as an owner, and in later imports.

    In a home without accounts, it can stand for another plain name.
    """
    name, owner = clean_label(name, "An owner's name"), clean_label(owner, "An owner's name")
    roll = session.service.roll()
    if roll and any(not each.is_removed for each in roll.named(session.tenant.name, name)):
        raise ConflictError(f"{name} is an account or a group. Only a plain name can be joined to another.")
    with session.edit_whole() as edit:
        with session.read() as view:
            party = party_of(session, view, owner)
        if roll and party.kind in ("name", "removed"):
            raise NotFoundError(f"The tenant {session.tenant.name} has no account or group {owner[:200]!r}.")
        if name_key(party.name) == name_key(name):
            raise InvalidInputError(f"{name} and {owner} are one owner already.")
        draft, claims, labels = edit.draft, edit.claims, Labels(edit.claims)
        kept, keys = labels.owner(party.name), {literal(name_key(name))}
        if kept not in AGENT:
            raise InvalidInputError(f"Give {owner} by a name, and not by an IRI.")
        # What an earlier join of this name gave to another owner stays that owner's.
        foreign = [each for each in find_agent(draft, name).terms if each not in AGENT]
        for old in (*spelled_like(draft, AGENT, name), *foreign):
            keys.update(draft.objects(old, KGL.joinedName))
            claims.redirect(old, kept, KGL.owner)
        claims.remove([quad for key in keys for quad in draft.match(None, KGL.joinedName, key)], veto=False)
        claims.add([(kept, KGL.joinedName, key, DEFAULT_GRAPH) for key in keys])
        labels.tidy()
        edit.commit(f"Join the owner {name} to {party.name}")
    return show_owner(session, party.name)
