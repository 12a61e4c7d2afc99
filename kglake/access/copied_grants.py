"""In format 1, a data point's first grant copied all that it inherited. This makes it inherit again."""

from __future__ import annotations

from kglake.access.guards import CATALOGED, guard_of, parents_of, read_guard, set_access
from kglake.access.rule import EVERYONE, Guard, grant_pairs, named_rights, unclaimed
from kglake.store.draft import Draft
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import ACCESS_GRAPH, AGENT, HISTORY_GRAPH, KGL, RDFS

_BY_HAND = ("Grant ", "Revoke the permission of ")


def inherit_copied_grants(draft: Draft) -> None:
    """The copies go, and what was granted or revoked on the point itself stays. Nobody comes to see more."""
    base = draft.base
    points = [each for each in base.subjects(KGL.heldBy, None, ACCESS_GRAPH) if not each.startswith(CATALOGED)]
    # From the top down, since a point is judged by what its parent has once that is mended.
    for point in sorted(points, key=lambda each: (len(reachable([each], lambda it: parents_of(base, it))), each)):
        old, messages = read_guard(base, point), _messages(base, point, KGL.heldBy)
        if old.above or old.confined_to or not any(each.startswith(_BY_HAND) for each in messages):
            continue
        guards = {each: guard_of(draft, each) or unclaimed(each) for each in sorted(parents_of(base, point))}
        # Anyone can list a data point in a catalog of their own, which makes that no parent to inherit from.
        parents = [each for each, it in guards.items() if it.holder in (old.holder, None) and it.iri != point]
        if parents and old.holder:
            grants = _own_grants(old, guards[parents[0]], _messages(base, point, None))
            pairs = [pair for name, rights in grants.items() for pair in grant_pairs(name, rights)]
            pairs += [(KGL.confinedTo, each) for each in parents[1:]]
            set_access(draft, point, [(KGL.heldBy, AGENT[old.holder]), (KGL.inheritsFrom, parents[0]), *pairs])


def _messages(view: View, point: Term, predicate: Term | None) -> set[str]:
    """Of the commits that changed this property of it, or any."""
    changes = [
        each
        for each in view.subjects(KGL.resource, point, HISTORY_GRAPH)
        if view.has(each, KGL.property, predicate, HISTORY_GRAPH)
    ]
    commits = {commit for each in changes for commit in view.objects(each, KGL.inCommit, HISTORY_GRAPH)}
    return {text_of(text) for commit in commits for text in view.objects(commit, RDFS.comment, HISTORY_GRAPH)}


def _own_grants(old: Guard, parent: Guard, messages: set[str]) -> dict[str, str]:
    def is_by_hand(name: str) -> bool:
        return any(f" {word} {name} on " in it for it in messages if it.startswith(_BY_HAND) for word in ("to", "of"))

    grants = {name: rights for name, rights in old.grants.items() if is_by_hand(name) or not rights}
    if not old.grants.get(EVERYONE):
        grants[EVERYONE] = ""
        for name in {name for level in (parent, *parent.above) for name in level.grants} - {*old.grants, EVERYONE}:
            grants.update({name: ""} if named_rights(name, parent) else {})
    return grants
