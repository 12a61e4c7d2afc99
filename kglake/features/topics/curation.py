"""A steward's changes to the topics: rename, merge, move, and placing a table. A rebuild keeps each of them.

They edit the whole catalog, since a topic can hold tables that are hidden from the steward. Names are looked up in the
steward's own view. No commit message has a label, since some who see the commit may not see that.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from kglake.errors import ConflictError, InvalidInputError
from kglake.features.topics import topic_triples as stored
from kglake.features.topics.inventory import tables_in
from kglake.features.topics.outline import Branch, Outline, outline_of
from kglake.features.topics.subjects import OTHER
from kglake.features.topics.witnesses import spread_over_guards
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.labels import clean_label
from kglake.model.refs import fold, resolve
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, RDF, SKOS

LONGEST_LABEL = 80


def _topic(outline: Outline, name: str) -> Branch:
    branch = outline.find(name)
    if branch.iri not in stored.TOPIC:
        raise InvalidInputError(f'"{branch.label}" is not a stored topic, so it cannot be changed or given tables.')
    return branch


@contextmanager
def _edit(session: Session, *topics: Branch) -> Iterator[Edit]:
    with session.edit_whole() as edit:
        for each in topics:
            trail = {above.iri for above in each.trail()} - {KGL.Topics}
            if not edit.draft.has(each.iri, RDF.type) or stored.with_broader(edit.draft, each.iri) != trail:
                raise ConflictError("Nothing was stored, since the topics have just changed. Look at them again.")
        yield edit


def _refuse_twin(parent: Branch, topic: Branch, label: str) -> None:
    if any(each is not topic and fold(each.label) == fold(label) for each in parent.narrower):
        raise ConflictError(f'"{parent.label}" already has a topic called "{label}". Merge the two instead.')


def _refuse_circle(topic: Branch, target: Branch) -> None:
    if topic in target.trail():
        raise InvalidInputError(f'"{topic.label}" cannot go into itself, or into a topic that is under it.')


def _mark(draft: Draft, topic: Term) -> None:
    draft.add([(topic, KGL.curated, literal(True), DEFAULT_GRAPH)])


def _stand_for(draft: Draft, topic: Term, labels: Iterable[Term]) -> None:
    own = draft.objects(topic, KGL.labelledBy)
    draft.add([(topic, KGL.standsFor, each, DEFAULT_GRAPH) for each in labels if each not in own])


def _cover(draft: Draft, tables: list[Term], before: set[Term], after: set[Term]) -> None:
    """For tables that leave the topics `before` and enter those `after`."""
    draft.remove([(topic, KGL.covers, each, DEFAULT_GRAPH) for topic in before - after for each in tables])
    draft.add([(topic, KGL.covers, each, DEFAULT_GRAPH) for topic in after - before for each in tables])


def _hang(draft: Draft, topic: Term, above: Term) -> None:
    draft.remove([quad for p in (SKOS.broader, SKOS.topConceptOf) for quad in Asserted(draft).match(topic, p)])
    draft.add([stored.link_above(topic, above)])


def _absorb(draft: Draft, topic: Term, into: Term) -> None:
    """`into` takes its tables, topics and labels. Two of their topics with the same label become one as well."""
    twins = {tuple(map(fold, stored.names_of(draft, it)[:1])): it for it in stored.narrower(draft, into) if it != topic}
    for child in stored.narrower(draft, topic):
        if twin := twins.get(tuple(map(fold, stored.names_of(draft, child)[:1]))):
            _absorb(draft, child, twin)
        else:
            _hang(draft, child, into)
    taken = (KGL.member, KGL.covers, KGL.keeps, KGL.curated)
    draft.add([(into, p, o, DEFAULT_GRAPH) for p in taken for o in draft.objects(topic, p)])
    _stand_for(draft, into, [label for p in stored.OF_LABELS for label in draft.objects(topic, p)])
    stored.remove_topics(draft, [topic])


@operation("POST", "/topics/rename", role="admin")
def rename_topic(session: Session, topic: str, label: str) -> Outcome:
    """Give a topic another label. It still draws the new tables that its old label fits."""
    branch, label = _topic(outline_of(session), topic), " ".join(clean_label(label, "A label").split())
    if len(label) > LONGEST_LABEL:
        raise InvalidInputError(f"A topic's label can be at most {LONGEST_LABEL} characters long.")
    label = OTHER if fold(label) == fold(OTHER) else label
    _refuse_twin(branch.broader or branch, branch, label)
    with session.read() as view:
        tables = tables_in(view, [each.iri for each in branch.covered])
        is_same = view.has(branch.iri, SKOS.prefLabel, literal(label))
    with _edit(session, branch) as edit:
        draft, former = edit.draft, edit.draft.objects(branch.iri, KGL.labelledBy)
        if not is_same:
            witnesses = [tables[row].iri for row in spread_over_guards(tables, range(len(tables)))]
            draft.remove([(branch.iri, KGL.labelledBy, each, DEFAULT_GRAPH) for each in former])
            draft.add(stored.label_quads(draft, branch.iri, label, witnesses))
            _stand_for(draft, branch.iri, former)
        _mark(draft, branch.iri)
        return edit.commit("Rename a topic")


@operation("POST", "/topics/merge", role="admin")
def merge_topic(session: Session, topic: str, into: str) -> Outcome:
    """Merge a topic into another, which takes its tables and its topics."""
    outline = outline_of(session)
    branch, target = _topic(outline, topic), _topic(outline, into)
    _refuse_circle(branch, target)
    with _edit(session, branch, target) as edit:
        draft = edit.draft
        before = stored.with_broader(draft, branch.iri) - {branch.iri}
        _cover(draft, draft.objects(branch.iri, KGL.covers), before, stored.with_broader(draft, target.iri))
        _absorb(draft, branch.iri, target.iri)
        _mark(draft, target.iri)
        stored.remove_if_empty(draft, before)
        return edit.commit("Merge two topics")


@operation("POST", "/topics/move", role="admin")
def move_topic(session: Session, topic: str, under: str = "") -> Outcome:
    """Move a topic, with all that is in it, under another. Without `under` it becomes one of the first choices."""
    outline = outline_of(session)
    branch = _topic(outline, topic)
    target = outline.top if outline.find(under) is outline.top else _topic(outline, under)
    _refuse_circle(branch, target)
    _refuse_twin(target, branch, branch.label)
    with _edit(session, branch, target) as edit:
        draft = edit.draft
        before = stored.with_broader(draft, branch.iri) - {branch.iri}
        _cover(draft, draft.objects(branch.iri, KGL.covers), before, stored.with_broader(draft, target.iri))
        _hang(draft, branch.iri, target.iri)
        _mark(draft, branch.iri)
        stored.remove_if_empty(draft, before)
        return edit.commit("Move a topic")


@operation("POST", "/topics/place", role="admin")
def place_tables(session: Session, topic: str, *refs: str) -> Outcome:
    """Move tables into a topic."""
    if not refs:
        raise InvalidInputError("Name at least one table to move.")
    outline = outline_of(session)
    target = _topic(outline, topic)
    with session.read() as view:
        tables = {resolve(view, ref): ref for ref in refs}
    with _edit(session, target) as edit:
        draft, left = edit.draft, set[Term]()
        for table, ref in tables.items():
            outline.home_of(table, ref)  # refuses what is not a table
            if not draft.has(table, RDF.type):
                raise ConflictError(f"Nothing was stored, since {ref} has just been removed.")
            draft.remove(
                links := [quad for p in (*stored.OF_TABLES, KGL.keeps) for quad in draft.match(None, p, table)]
            )
            left.update(quad[0] for quad in links if quad[0] in stored.TOPIC)
            stored.place(draft, table, target.iri)
            draft.add([(target.iri, KGL.keeps, table, DEFAULT_GRAPH)])
        stored.remove_if_empty(draft, left)
        return edit.commit("Move tables to a topic")


@operation("POST", "/topics/release", role="admin")
def release_topic(session: Session, topic: str) -> Outcome:
    """Let the next `organize` decide again about a topic that was changed, and about all that is under it."""
    branch = _topic(outline_of(session), topic)
    with _edit(session, branch) as edit:
        draft = edit.draft
        topics = reachable([branch.iri], lambda each: stored.narrower(draft, each))
        stored.remove_topics(draft, topics, stored.OF_STEWARDS)
        return edit.commit("Release a topic")
