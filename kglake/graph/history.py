"""History as triples: one `prov:Activity` a commit, what it touched, and records of the changes people ask about."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime
from functools import cache

from kglake.graph.builtin import ontology
from kglake.graph.draft import Draft
from kglake.graph.log import Header
from kglake.graph.marks import marked_graph
from kglake.graph.terms import Pair, Term, Triple, literal, text_of
from kglake.graph.view import View
from kglake.graph.vocabulary import AGENT, COMMIT, HISTORY_GRAPH, KGL, ORIGIN, PROP, PROV, RDF, RDFS, is_system_graph


@cache
def _tracked() -> dict[Term, Term]:
    return {s: o for s, p, o, _ in ontology() if p == KGL.tracking}


def record(draft: Draft, header: Header, previous: Term | None) -> None:
    """Add the history of the draft to the draft."""
    commit, actor = COMMIT[header.id], AGENT[header.actor]
    triples: list[Triple] = [
        (commit, RDF.type, PROV.Activity),
        (commit, PROV.endedAtTime, literal(header.time)),
        (commit, PROV.wasAssociatedWith, actor),
        (commit, RDFS.comment, literal(header.message)),
    ]
    if previous:
        triples.append((commit, PROV.wasInformedBy, previous))

    counted = {
        g
        for g in {quad[3] for quad in draft.added | draft.removed}
        if not is_system_graph(g) or g in ORIGIN or marked_graph(g) is not None
    }
    subjects = {s for side in (draft.added, draft.removed) for s, _, _, g in side if g in counted}
    triples += [(commit, KGL.changed, subject) for subject in subjects]

    tracked = _tracked()
    changes: dict[Pair, list[Pair]] = defaultdict(list)
    for side, role in ((draft.removed, KGL.oldValue), (draft.added, KGL.newValue)):
        wanted = {p for p in {quad[1] for quad in side} if p in tracked or p in PROP}
        for s, p, o, g in side:
            if p in wanted and not g:
                changes[s, p].append((role, o))
    number = 0
    for (subject, predicate), values in changes.items():
        if tracked.get(predicate) == KGL.Edits and not _lasts(draft, subject):
            continue
        number += 1
        change = f"{commit[:-1]}/{number}>"
        triples += [(change, KGL.inCommit, commit), (change, KGL.resource, subject), (change, KGL.property, predicate)]
        triples += [(change, role, value) for role, value in values]

    draft.add_new([(s, p, o, HISTORY_GRAPH) for s, p, o in triples])
    draft.add([(actor, RDF.type, PROV.Agent, HISTORY_GRAPH), (actor, RDFS.label, literal(header.actor), HISTORY_GRAPH)])


def commit_time(view: View, commit: Term) -> datetime | None:
    """None if there is no such commit."""
    stamp = view.object(commit, PROV.endedAtTime, HISTORY_GRAPH)
    return datetime.fromisoformat(text_of(stamp)) if stamp else None


def once_had(view: View, predicate: Term, value: Term) -> list[Term]:
    """The resources that a recorded change took this value from."""
    changes = view.subjects(KGL.oldValue, value, HISTORY_GRAPH)
    fitting = [change for change in changes if view.has(change, KGL.property, predicate, HISTORY_GRAPH)]
    return [resource for change in fitting for resource in view.objects(change, KGL.resource, HISTORY_GRAPH)]


def _lasts(draft: Draft, subject: Term) -> bool:
    """Whether the resource is there both before and after."""
    return any(not quad[3] for quad in draft.stored_about(subject)) and draft.has(subject)
