"""Stores the places of new tables without a rebuild, and measures the drift that says when one is due."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np

from kglake.discovery.navigation import Drift, Organization, drift
from kglake.features.topics.build import epoch_of, refuse_purged, some_tables
from kglake.features.topics.features import Features, features_of
from kglake.features.topics.inventory import InventoryTable, with_texts
from kglake.features.topics.outline import Outline, outline_of
from kglake.features.topics.reports import TopicUpdate
from kglake.features.topics.state_triples import States, as_built, organization_in, read_states
from kglake.features.topics.states import dimensions_of, slot_attributes
from kglake.features.topics.topic_triples import place, quads_of, stored_topics
from kglake.features.topics.tree import MOST_CHOICES
from kglake.features.topics.vectors import Vectors
from kglake.kernel.operation import Session
from kglake.store.history import commit_time
from kglake.store.terms import Term
from kglake.store.vocabulary import COMMIT, HISTORY_GRAPH, KGL, RDF

_NEIGHBOURS = 5


def update(session: Session, dry_run: bool) -> TopicUpdate:
    epoch, outline, vectors = epoch_of(session), outline_of(session), Vectors.of(session)
    inventory = some_tables(session)
    features = features_of(inventory, vectors)
    places = _places(outline, inventory.tables, features)
    with session.read() as store:
        scheme = organization_in(store)
        states = read_states(store, scheme) if scheme else States([], {}, {})
        commits = store.subjects(KGL.changed, scheme, HISTORY_GRAPH) if scheme else []
        built = min(commits, key=lambda each: (commit_time(store, each), each), default=None)
    held = slot_attributes(states, features)
    for state, attribute in held:
        states.below[state].append(attribute)
    moved, has_turned_over = None, False
    if scheme and built and states.roots:
        inventory_then, states_then = session.look(COMMIT(built), as_built, scheme)
        moved = _drift(features_of(with_texts(session, inventory_then), vectors), states_then, features, states)
        # Eq. 23 compares only states that are still there, so it misses a lake that was mostly replaced.
        then, now = ({table.iri for table in each.tables} for each in (inventory_then, inventory))
        has_turned_over = len(then ^ now) > len(then) / 2

    with session.edit_whole() as edit:
        refuse_purged(session, epoch)
        draft = edit.draft
        for table, topic in places.items():  # another `organize` or a scan can have come between
            if draft.has(topic, RDF.type) and draft.has(table, RDF.type) and not draft.has(None, KGL.member, table):
                place(draft, table, topic)
        if scheme and draft.has(scheme):
            draft.add([(state, KGL.member, attribute, scheme) for state, attribute in held])
        draft.remove(quads_of(draft, [topic for topic, tables in stored_topics(draft).items() if not tables]))
        commit = edit.commit("Place new tables in topics", dry_run=dry_run).commit
    sizes = Counter({each.iri: len(each.narrower) for each in outline.branches})
    sizes.update(home.iri for table, home in outline.homes.items() if table not in outline.unstored)
    sizes.update(places.values())
    is_due = has_turned_over or max(sizes.values()) > 2 * MOST_CHOICES or bool(moved and moved.rebuild)
    return TopicUpdate(commit, len(places), moved.mean if moved else None, is_due, inventory.warnings)


def _places(outline: Outline, tables: list[InventoryTable], features: Features) -> dict[Term, Term]:
    """Each new table's topic: the one that has most of the tables that are most like it."""
    new = outline.unstored
    old = [row for row, table in enumerate(tables) if table.iri in outline.homes and table.iri not in new]
    known, places = features.subjects[old], {}
    for table, subject in zip(tables, features.subjects, strict=True):
        if table.iri in new:
            cosines, votes = known @ subject, defaultdict[Term, float](float)
            for near in np.argsort(-cosines, kind="stable")[:_NEIGHBOURS].tolist():
                votes[outline.homes[tables[old[near]].iri].iri] += float(cosines[near]) ** 5
            places[table.iri] = max(votes, key=votes.__getitem__, default=KGL.Topics)
    return places


def _drift(before: Features, built: States, after: Features, current: States) -> Drift:
    old, new = dimensions_of(built, before.attributes), dimensions_of(current, after.attributes)
    roots = [root for root in old if root in new]
    if not roots:  # nothing that was organized is left
        return Drift((), 1.0, 1.0)
    then, now = (Organization(tuple(each[root] for root in roots)) for each in (old, new))
    return drift(before.inputs, then, after.inputs, now)
