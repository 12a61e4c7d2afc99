"""`history`: who changed what, and when."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from kglake.catalog.labels import label_of
from kglake.catalog.refs import Resolver, former, name_of, ref_of
from kglake.errors import InvalidInputError
from kglake.graph.terms import Term, is_literal, text_of
from kglake.graph.view import View
from kglake.graph.vocabulary import AGENT, COMMIT, DCT, HISTORY_GRAPH, KGL, PROP, PROV, RDFS, SKOS, shorten
from kglake.operation import PAGE_SIZE, Page, Session, check_limit, operation

_NAMES = {
    KGL.tag: "tag", KGL.owner: "owner", KGL.hasField: "field", KGL.dataType: "type", KGL.path: "path", KGL.name: "name",
    DCT.title: "title", DCT.description: "description", SKOS.broader: "broader tag",
}  # fmt: skip


@dataclass(frozen=True)
class Change:
    """The values that one commit took from, and gave to, one property of a resource."""

    ref: str
    property: str
    removed: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(frozen=True)
class Commit:
    """`changes` is filled in the history of one resource, with those to it and its fields."""

    id: str
    time: datetime
    actor: str
    message: str
    changes: tuple[Change, ...] = ()


def _time(view: View, commit: Term) -> datetime:
    stamp = view.object(commit, PROV.endedAtTime, HISTORY_GRAPH)
    if stamp is None:
        raise InvalidInputError(f"{COMMIT(commit)!r} is not a cursor of this history.")
    return datetime.fromisoformat(text_of(stamp))


def _commit(view: View, commit: Term, changes: list[Term]) -> Commit:
    actor = view.objects(commit, PROV.wasAssociatedWith, HISTORY_GRAPH)[0]
    message = view.objects(commit, RDFS.comment, HISTORY_GRAPH)[0]
    described = sorted((_change(view, change) for change in changes), key=lambda each: (each.ref, each.property))
    return Commit(COMMIT(commit), _time(view, commit), AGENT(actor), text_of(message), tuple(described))


def _change(view: View, change: Term) -> Change:
    facts = view.describe(change, HISTORY_GRAPH)
    predicate = facts[KGL.property][0]

    def spelled(role: Term) -> tuple[str, ...]:
        spell = name_of if predicate == KGL.hasField else label_of
        return tuple(sorted(text_of(value) if is_literal(value) else spell(view, value) for value in facts[role]))

    name = f"property:{PROP(predicate)}" if predicate in PROP else _NAMES.get(predicate, shorten(predicate))
    return Change(ref_of(view, facts[KGL.resource][0]), name, spelled(KGL.oldValue), spelled(KGL.newValue))


def _with_fields(view: View, resource: Term) -> list[Term]:
    found, seen = [resource], {resource}
    for here in found:  # grows as it is walked
        fields = {*view.objects(here, KGL.hasField), *former(view, here, fields=True)} - seen
        seen |= fields
        found += fields
    return found


@operation("GET", "/history")
def history(
    session: Session, ref: str | None = None, cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page[Commit]:
    """List commits, newest first: all of them, or those that changed a resource or its fields."""
    check_limit(limit)
    with session.lease.hold() as repository, repository.read() as store:
        before = _time(store, COMMIT[cursor]) if cursor else None
        changes: dict[Term, list[Term]] = defaultdict(list)
        if ref is None:
            commits: list[Term] = []
            commit = (
                store.object(COMMIT[cursor], PROV.wasInformedBy, HISTORY_GRAPH) if cursor else repository.last_commit
            )
            while commit and len(commits) <= limit:
                commits.append(commit)
                commit = store.object(commit, PROV.wasInformedBy, HISTORY_GRAPH)
        else:
            subjects = _with_fields(store, Resolver(store, gone=True).resolve(ref))
            touching = {commit for each in subjects for commit in store.subjects(KGL.changed, each, HISTORY_GRAPH)}
            timed = sorted(((_time(store, commit), commit) for commit in touching), reverse=True)
            commits = [commit for time, commit in timed if before is None or time < before]
            for each in subjects:
                for change in store.subjects(KGL.resource, each, HISTORY_GRAPH):
                    changes[store.objects(change, KGL.inCommit, HISTORY_GRAPH)[0]].append(change)
        page = tuple(_commit(store, commit, changes[commit]) for commit in commits[:limit])
        return Page(page, page[-1].id if len(commits) > limit else None)
