"""Chooses among the titles of a resource, which may be in several languages."""

from __future__ import annotations

from kglake.store.terms import Term, is_literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, RDFS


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
