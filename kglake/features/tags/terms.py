"""What the glossary says of a tag, and what has that tag."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from kglake.access.sensitivity import is_sensitive, with_narrower
from kglake.errors import NotFoundError
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.concepts import Concept, find_concept
from kglake.model.facts import Facts
from kglake.model.labels import label_of
from kglake.model.refs import ref_of
from kglake.model.titles import first_text, language_of, preferred
from kglake.reasoning.reasoner import stops_in
from kglake.store.draft import Draft
from kglake.store.remains import gone_test
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, is_literal, text_of
from kglake.store.twins import is_concept
from kglake.store.view import View, breadth_first
from kglake.store.vocabulary import KGL, NEVER_TAGS, PLAN, SKOS


@dataclass(frozen=True)
class TermText:
    text: str
    language: str | None = None


@dataclass(frozen=True)
class TermLink:
    label: str
    iri: str


@dataclass(frozen=True)
class GlossaryTerm:
    """A tag with its meaning. `definition` is the one of `definitions` without a language, or else in English.

    `labels` are its names in other languages. `above` has all its broader terms at any distance, the farthest first.
    `count` is the number of its uses: all that has it or a narrower term, assigned or inherited.
    """

    label: str
    iri: str
    definition: str | None
    definitions: tuple[TermText, ...]
    labels: tuple[TermText, ...]
    synonyms: tuple[TermText, ...]
    notes: tuple[TermText, ...]
    owners: tuple[str, ...]
    above: tuple[TermLink, ...]
    broader: tuple[TermLink, ...]
    narrower: tuple[TermLink, ...]
    related: tuple[TermLink, ...]
    follows_lineage: bool
    is_sensitive: bool
    count: int


@dataclass(frozen=True)
class TagUse:
    """Something that has a tag. `tags` are that tag or the narrower ones by which it does."""

    ref: str
    iri: str
    kinds: tuple[str, ...]
    how: Literal["assigned", "inherited"]
    tags: tuple[str, ...]


def known_concept(view: Store | Draft, name: str) -> Concept:
    concept = find_concept(view, name)
    if not view.has(concept.term) and not view.has(None, SKOS.broader, concept.term):
        labels = [label_of(view, each) for each in view.subjects(SKOS.inScheme, KGL.Tags)[:2000]]
        close = difflib.get_close_matches(name[:200], labels, 1)
        hint = f"Did you mean {close[0]!r}?" if close else "See what is with `kglake tag ls`."
        raise NotFoundError(f"There is no tag {name!r}. {hint}")
    return concept


def _users(view: View, concept: Concept) -> set[Term]:
    is_gone = gone_test(view)
    holders = {each for term in concept.terms for each in view.subjects(KGL.effectiveTag, term)}
    return {each for each in holders if each not in PLAN and not is_gone(each)}


@operation("GET", "/tags/show")
def show_tag(session: Session, tag: str) -> GlossaryTerm:
    """Show a tag's meaning, its other names, and its place in the hierarchy."""
    with session.read() as view:
        concept = known_concept(view, tag)
        term, said = concept.term, view.describe(concept.term)

        def texts(*predicates: Term) -> tuple[TermText, ...]:
            values = preferred([each for p in predicates for each in said[p] if is_literal(each)])
            return tuple(TermText(text_of(each), language_of(each)) for each in values)

        def link(other: Term) -> TermLink:
            return TermLink(label_of(view, other), text_of(other))

        def links(others: Iterable[Term]) -> tuple[TermLink, ...]:
            return tuple(sorted(map(link, set(others) - {term}), key=lambda each: (each.label.casefold(), each.iri)))

        def broader(narrow: Term) -> list[Term]:
            return sorted(
                it for it in view.objects(narrow, SKOS.broader) if it[0] == "<" and not it.startswith(NEVER_TAGS)
            )

        # Any account can point a concept of its own at a tag, so those that no name leads to are left out.
        related = (*said[SKOS.related], *view.subjects(SKOS.related, term))
        return GlossaryTerm(
            label=concept.label,
            iri=text_of(term),
            definition=first_text(view, term, SKOS.definition),
            definitions=texts(SKOS.definition),
            labels=tuple(each for each in texts(SKOS.prefLabel) if each.text != concept.label),
            synonyms=texts(SKOS.altLabel),
            notes=texts(SKOS.scopeNote, SKOS.example),
            owners=Facts(view, term).labels(KGL.owner),
            above=tuple(link(each) for each, _ in breadth_first(term, broader))[:0:-1],
            broader=links(broader(term)),
            narrower=links(each for each in view.subjects(SKOS.broader, term) if is_concept(view, each)),
            related=links(each for each in related if is_concept(view, each)),
            follows_lineage=stops_in(view, DEFAULT_GRAPH).follows(term),
            is_sensitive=is_sensitive(view, term),
            count=len(_users(view, concept)),
        )


@operation("GET", "/tags/uses")
def list_uses(session: Session, tag: str, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[TagUse]:
    """List all that has a tag or a narrower one, assigned or inherited, by REF."""
    check_limit(limit)
    with session.read() as view:
        concept = known_concept(view, tag)
        under = set[Term]().union(*(with_narrower(view, each) for each in concept.terms))

        def use(row: tuple[str, Term]) -> TagUse:
            facts = Facts(view, row[1])
            own, held = under.intersection(facts.values[KGL.tag]), under.intersection(facts.values[KGL.effectiveTag])
            narrowest = own or held.difference(*(view.objects(each, SKOS.broader) for each in held)) or held
            labels = tuple(sorted(label_of(view, each) for each in narrowest))
            return TagUse(row[0], text_of(row[1]), facts.kinds(), "assigned" if own else "inherited", labels)

        rows = sorted((ref_of(view, each), each) for each in _users(view, concept))
        return Page.of([row for row in rows if cursor is None or "\t".join(row) > cursor], limit, use, "\t".join)
