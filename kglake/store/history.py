"""History as triples: one `prov:Activity` a commit, what it touched, and records of the changes people ask about."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from kglake.store.claims import ASSIGNER
from kglake.store.draft import Draft
from kglake.store.log import Header
from kglake.store.marks import marked_graph
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term, literal, text_of
from kglake.store.traits import having, stated
from kglake.store.view import View
from kglake.store.vocabulary import (
    ACCESS_GRAPH,
    AGENT,
    COMMIT,
    HISTORY_GRAPH,
    KGL,
    ORIGIN,
    PROP,
    PROV,
    RDF,
    RDFS,
    is_system_graph,
)

_PIECE_ROWS = 2000
_COUNTED = {ACCESS_GRAPH, *having(KGL.InHistory)}
_UNLISTED = having(KGL.Unlisted)
_TRACKED = {predicate: when for predicate, when in stated(KGL.tracking) if when != KGL.Never}
_SUMMARIES = {predicate for predicate, when in stated(KGL.tracking) if when == KGL.Never}


def about_commit(header: Header, previous: Term | None, changed: Iterable[Term]) -> list[Quad]:
    pairs = [
        (RDF.type, PROV.Activity),
        (PROV.endedAtTime, literal(header.time)),
        (PROV.wasAssociatedWith, AGENT[header.actor]),
        (RDFS.comment, literal(header.message)),
        *([(PROV.wasInformedBy, previous)] if previous else []),
    ]
    commit = COMMIT[header.id]
    return [(commit, p, o, HISTORY_GRAPH) for p, o in pairs] + [
        (commit, KGL.changed, s, HISTORY_GRAPH) for s in changed
    ]


def about_change(change: Term, commit: Term, subject: Term, predicate: Term, values: Iterable[Pair]) -> list[Quad]:
    pairs = [(KGL.inCommit, commit), (KGL.resource, subject), (KGL.property, predicate), *values]
    return [(change, p, o, HISTORY_GRAPH) for p, o in pairs]


def about_actor(name: str) -> list[Quad]:
    return [(AGENT[name], RDF.type, PROV.Agent, HISTORY_GRAPH), (AGENT[name], RDFS.label, literal(name), HISTORY_GRAPH)]


def record(draft: Draft, header: Header, previous: Term | None) -> None:
    """Add the history of the draft to the draft."""
    graphs = {quad[3] for side in (draft.added, draft.removed) for quad in side}
    counted = {
        g
        for g in graphs
        if not is_system_graph(g) or g in ORIGIN or g in ASSIGNER or g in _COUNTED or marked_graph(g) is not None
    }
    sides = draft.added, draft.removed
    subjects = {s for side in sides for s, p, _, g in side if g in counted and p not in _SUMMARIES}
    commit, quads = COMMIT[header.id], about_commit(header, previous, subjects)
    if graphs and graphs <= _UNLISTED and not draft.spelled:
        quads.append((commit, KGL.trait, KGL.Unlisted, HISTORY_GRAPH))

    changes: dict[Pair, list[Pair]] = defaultdict(list)
    for side, role in ((draft.removed, KGL.oldValue), (draft.added, KGL.newValue)):
        wanted = {p for p in {quad[1] for quad in side} if p in _TRACKED or p in PROP}
        for s, p, o, g in side:
            if p in wanted and g in (DEFAULT_GRAPH, ACCESS_GRAPH):
                changes[s, p].append((role, o))
    number = 0
    for (subject, predicate), values in changes.items():
        if _TRACKED.get(predicate) == KGL.Edits and not _lasts(draft, subject):
            continue
        number += 1
        quads += about_change(Term(f"{commit[:-1]}/{number}>"), commit, subject, predicate, values)

    draft.add_new(quads)
    start, end = f"{commit} {KGL.changed} ".encode(), f" {HISTORY_GRAPH} .\n".encode()
    while some := draft.spelled_subjects[-_PIECE_ROWS:]:
        del draft.spelled_subjects[-_PIECE_ROWS:]
        draft.spelled.append(start + (end + start).join(some) + end)
    draft.add(about_actor(header.actor))


def commit_time(view: View, commit: Term) -> datetime | None:
    """None if there is no such commit."""
    stamp = view.object(commit, PROV.endedAtTime, HISTORY_GRAPH)
    return datetime.fromisoformat(text_of(stamp)) if stamp else None


def is_unlisted(view: View, commit: Term) -> bool:
    """Whether it changed only kglake's own bookkeeping, which would crowd out what people look for."""
    return view.has(commit, KGL.trait, KGL.Unlisted, HISTORY_GRAPH)


def once_had(view: View, predicate: Term, value: Term) -> list[Term]:
    """The resources that a recorded change took this value from, the latest first."""
    changes = view.subjects(KGL.oldValue, value, HISTORY_GRAPH)
    fitting = [change for change in changes if view.has(change, KGL.property, predicate, HISTORY_GRAPH)]

    def time(change: Term) -> str:
        return max((str(commit_time(view, it)) for it in view.objects(change, KGL.inCommit, HISTORY_GRAPH)), default="")

    fitting.sort(key=time, reverse=True)
    return [resource for change in fitting for resource in view.objects(change, KGL.resource, HISTORY_GRAPH)]


def _lasts(draft: Draft, subject: Term) -> bool:
    """Whether the resource is there both before and after."""
    return any(not quad[3] for quad in draft.stored_about(subject)) and draft.has(subject)
