"""Which tags are sensitive."""

from __future__ import annotations

from kglake.store.known_tags import SENSITIVE_LABELS
from kglake.store.label_index import name_key, names_of
from kglake.store.terms import Term, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, SKOS


def is_sensitive(view: View, tag: Term) -> bool:
    """Whether it, or a tag above it, has one of those labels or is one that a job has masked."""
    return any(sensitive_names(view, each) for each in reachable([tag], lambda it: view.objects(it, SKOS.broader)))


def sensitive_among(view: View, tag: Term) -> set[Term]:
    """The sensitive ones among a tag and those under it."""
    return {each for each in with_narrower(view, tag) if is_sensitive(view, each)}


def with_narrower(view: View, tag: Term) -> set[Term]:
    return reachable([tag], lambda it: view.subjects(SKOS.broader, it))


def sensitive_names(view: View, tag: Term) -> set[str]:
    """Those of its own names that make it sensitive."""
    keys = set(map(name_key, names_of(view, tag)))
    return {key for key in keys if key in SENSITIVE_LABELS or view.has(None, KGL.maskedFor, literal(key))}
