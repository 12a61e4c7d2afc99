"""Chooses among the titles of a resource, which may be in several languages."""

from __future__ import annotations

from kglake.store.history import commit_time
from kglake.store.terms import Term, is_literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, HISTORY_GRAPH, KGL, RDFS


def preferred(texts: list[Term]) -> list[Term]:
    """Text without a language first, then English."""
    return sorted(texts, key=lambda text: (text[-1] != '"', not text.endswith("@en"), text))


def language_of(text: Term) -> str | None:
    suffix = text.rpartition('"')[2] if is_literal(text) else ""
    return suffix[1:] if suffix.startswith("@") else None


def first_text(view: View, subject: Term, *predicates: Term) -> str | None:
    for predicate in predicates:
        if texts := [each for each in view.objects(subject, predicate) if is_literal(each)]:
            return text_of(preferred(texts)[0])
    return None


def title_of(view: View, resource: Term) -> str:
    return first_text(view, resource, DCT.title, RDFS.label, DCT.identifier) or text_of(resource)


def last_title(view: View, resource: Term) -> str | None:
    """The title of a resource that has no path, such as a data point. One that was removed goes by its last title."""
    if view.has(resource, KGL.path):
        return None
    if view.has(resource):
        return first_text(view, resource, DCT.title)
    changes = view.subjects(KGL.resource, resource, HISTORY_GRAPH)
    titled = [each for each in changes if view.has(each, KGL.property, DCT.title, HISTORY_GRAPH)]
    # A change's IRI is that of its commit, and a number.
    timed = [(time, each) for each in titled if (time := commit_time(view, Term(each.rpartition("/")[0] + ">")))]
    titles = view.objects(max(timed)[1], KGL.oldValue, HISTORY_GRAPH) if timed else []
    return text_of(preferred(titles)[0]) if titles else None
