"""Reads and writes the topics in the default graph, where a topic that outlasts a rebuild keeps its IRI."""

from __future__ import annotations

import secrets
from collections.abc import Collection, Iterable

from kglake.features.topics.subjects import OTHER
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, RDF, SKOS, Namespace

TOPIC = Namespace("urn:kglake:topic:")
# All topics called "Other" share it. It tells of no table, so everyone sees it.
OTHER_LABEL = TOPIC["other"]
OF_TABLES = frozenset({KGL.member, KGL.covers})
OF_LABELS = frozenset({KGL.labelledBy, KGL.standsFor})
OF_STEWARDS = frozenset({KGL.curated, KGL.keeps, KGL.standsFor})
_OURS = frozenset({RDF.type, SKOS.inScheme, SKOS.broader, SKOS.topConceptOf, *OF_TABLES, *OF_LABELS, *OF_STEWARDS})


def new_topic() -> Term:
    return TOPIC[secrets.token_hex(8)]


def stored_topics(view: View) -> dict[Term, set[Term]]:
    """Each topic's tables."""
    topics = (each for each in view.subjects(SKOS.inScheme, KGL.Topics) if each in TOPIC)
    return {topic: set(view.objects(topic, KGL.covers)) for topic in topics}


def narrower(view: View, topic: Term) -> list[Term]:
    below = Asserted(view).subjects(SKOS.topConceptOf if topic == KGL.Topics else SKOS.broader, topic)
    return sorted(each for each in below if each in TOPIC)


def with_broader(view: View, topic: Term) -> set[Term]:
    """It and the topics above it. The top is no topic."""
    above = reachable([topic], lambda each: Asserted(view).objects(each, SKOS.broader))
    return {each for each in above if each in TOPIC}


def kept_topics(view: View) -> set[Term]:
    """Those that a steward changed or placed a table in, and those above them."""
    changed = {quad[0] for p in (KGL.curated, KGL.keeps) for quad in view.match(p=p)}
    return {each for topic in changed for each in with_broader(view, topic)}


def names_of(view: View, topic: Term) -> tuple[str, ...]:
    """The labels that it stands for, as far as the view shows them. Its own comes first."""
    labels = [*view.objects(topic, KGL.labelledBy), *sorted(view.objects(topic, KGL.standsFor))]
    return tuple(text_of(text) for label in labels for text in view.objects(label, KGL.labelText))


def link_above(topic: Term, above: Term) -> Quad:
    return topic, SKOS.topConceptOf if above == KGL.Topics else SKOS.broader, above, DEFAULT_GRAPH


def topic_quads(topic: Term, above: Term) -> list[Quad]:
    said = (RDF.type, SKOS.Concept), (SKOS.inScheme, KGL.Topics)
    return [link_above(topic, above), *((topic, p, o, DEFAULT_GRAPH) for p, o in said)]


def label_quads(view: View, topic: Term, text: str, witnesses: Collection[Term]) -> list[Quad]:
    """An account sees the label if it sees one of the `witnesses`."""
    said: set[Pair] = {(KGL.labelText, literal(text))}
    label = OTHER_LABEL
    if text != OTHER:
        said.update((KGL.shownBy, each) for each in witnesses)
        # A table that has once shown a label does so for good, so other witnesses make another label.
        same = (it for it in view.objects(topic, KGL.labelledBy) if {q[1:3] for q in Asserted(view).match(it)} == said)
        label = next(same, Term(f"{topic[:-1]}/{secrets.token_hex(8)}>"))
    return [(topic, KGL.labelledBy, label, DEFAULT_GRAPH), *((label, p, o, DEFAULT_GRAPH) for p, o in said)]


def quads_of(view: View, topics: Iterable[Term], predicates: Collection[Term] = _OURS) -> set[Quad]:
    """Those that kglake's commands wrote, with the labels. What else people said about a topic is not among them."""
    view = Asserted(view)
    own = {quad for topic in topics for quad in view.match(topic) if quad[1] in predicates}
    return own.union(*(view.match(o) for _, p, o, _ in own if p in OF_LABELS and o in TOPIC))


def remove_topics(draft: Draft, topics: Iterable[Term], predicates: Collection[Term] = _OURS) -> None:
    """Or only some of what is said of them. The labels that are then left without a topic go too."""
    quads = quads_of(draft, topics := set(topics), predicates)
    draft.remove([quad for quad in quads if quad[0] in topics])
    draft.remove([quad for quad in quads if not any(draft.has(None, p, quad[0]) for p in OF_LABELS)])


def remove_if_empty(draft: Draft, topics: Iterable[Term]) -> None:
    empty = [each for each in topics if not draft.has(each, KGL.covers)]
    remove_topics(draft, reachable(empty, lambda each: narrower(draft, each)))


def place(draft: Draft, table: Term, topic: Term) -> None:
    covering = [(each, KGL.covers, table, DEFAULT_GRAPH) for each in with_broader(draft, topic)]
    draft.add([(topic, KGL.member, table, DEFAULT_GRAPH), *covering])
