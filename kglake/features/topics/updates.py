"""Stores the places of new tables without a rebuild, and measures the drift that says when one is due."""

from __future__ import annotations

from collections import Counter

from kglake.discovery.navigation import Drift, Organization, drift
from kglake.features.topics.build import epoch_of, refuse_purged, some_tables
from kglake.features.topics.features import Features, features_of
from kglake.features.topics.inventory import Inventory, with_texts
from kglake.features.topics.meanings import Meanings
from kglake.features.topics.outline import outline_of
from kglake.features.topics.placement import best_topics
from kglake.features.topics.reports import TopicUpdate
from kglake.features.topics.state_triples import States, as_built, organization_in, read_states
from kglake.features.topics.states import dimensions_of, slot_attributes
from kglake.features.topics.subjects import OTHER
from kglake.features.topics.topic_triples import (
    OTHER_LABEL,
    kept_topics,
    label_quads,
    narrower,
    new_topic,
    place,
    remove_if_empty,
    stored_topics,
    topic_quads,
)
from kglake.features.topics.tree import MOST_CHOICES
from kglake.features.topics.vectors import Vectors
from kglake.kernel.operation import Session
from kglake.store.draft import Draft
from kglake.store.history import commit_time
from kglake.store.terms import Term
from kglake.store.vocabulary import COMMIT, HISTORY_GRAPH, KGL, RDF


def update(session: Session, dry_run: bool) -> TopicUpdate:
    epoch, outline, vectors = epoch_of(session), outline_of(session), Vectors.of(session)
    inventory = some_tables(session)
    features = features_of(inventory, vectors)
    new = [row for row, table in enumerate(inventory.tables) if table.iri in outline.unstored]
    meanings = Meanings(
        Inventory([inventory.tables[it] for it in new], [inventory.fields[it] for it in new]), {}, vectors
    )
    with session.read() as store:
        places = best_topics(store, meanings)
        scheme = organization_in(store)
        states = read_states(store, scheme) if scheme else States([], {}, {})
        commits = store.subjects(KGL.changed, scheme, HISTORY_GRAPH) if scheme else []
        built = min(commits, key=lambda each: (commit_time(store, each), each), default=None)
    held = slot_attributes(states, features)
    for state, attribute in held:
        states.below[state].append(attribute)
    moved, has_turned_over, later = None, False, set(places)
    if scheme and built and states.roots:
        inventory_then, states_then = session.look(COMMIT(built), as_built, scheme)
        moved = _drift(features_of(with_texts(session, inventory_then), vectors), states_then, features, states)
        # Eq. 23 compares only states that are still there, so it misses a lake that was mostly replaced.
        then, now = ({table.iri for table in each.tables} for each in (inventory_then, inventory))
        has_turned_over, later = len(then ^ now) > len(then) / 2, now - then

    with session.edit_whole() as edit:
        refuse_purged(session, epoch)
        draft = edit.draft
        for table, topic in places.items():  # another `organize` or a scan can have come between
            if draft.has(topic, RDF.type) and draft.has(table, RDF.type) and not draft.has(None, KGL.member, table):
                place(draft, table, _other(draft) if topic == KGL.Topics and outline.top.narrower else topic)
        if scheme and draft.has(scheme):
            draft.add([(state, KGL.member, attribute, scheme) for state, attribute in held])
        # A steward's topic stays until a rebuild, in case its tables come back.
        remove_if_empty(draft, stored_topics(draft).keys() - kept_topics(draft))
        commit = edit.commit("Place new tables in topics", dry_run=dry_run).commit
    homes = {table: home.iri for table, home in outline.homes.items()} | places
    sizes, grown = Counter(homes.values()), Counter(homes[each] for each in later if each in homes)
    is_crowded = any(sizes[topic] > 2 * MOST_CHOICES and 2 * count >= sizes[topic] for topic, count in grown.items())
    is_due = has_turned_over or is_crowded or bool(moved and moved.rebuild)
    return TopicUpdate(commit, len(places), moved.mean if moved else None, is_due, inventory.warnings)


def _other(draft: Draft) -> Term:
    """The first choice "Other", which is made if no table has needed it yet."""
    for topic in narrower(draft, KGL.Topics):
        if draft.has(topic, KGL.labelledBy, OTHER_LABEL):
            return topic
    draft.add([*topic_quads(topic := new_topic(), KGL.Topics), *label_quads(draft, topic, OTHER, ())])
    return topic


def _drift(before: Features, built: States, after: Features, current: States) -> Drift:
    old, new = dimensions_of(built, before.attributes), dimensions_of(current, after.attributes)
    roots = [root for root in old if root in new]
    if not roots:  # nothing that was organized is left
        return Drift((), 1.0, 1.0)
    then, now = (Organization(tuple(each[root] for root in roots)) for each in (old, new))
    return drift(before.inputs, then, after.inputs, now)
