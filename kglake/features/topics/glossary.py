"""The glossary's terms, as candidates for labels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from kglake.access.sensitivity import sensitive_names
from kglake.model.concepts import is_term
from kglake.model.labels import label_of
from kglake.model.titles import first_text
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.twins import concepts_named
from kglake.store.view import breadth_first, reachable
from kglake.store.vocabulary import GUARDS_GRAPH, KGL, SKOS

_MOST_TERMS, _MOST_NARROWER = 2000, 500


@dataclass(frozen=True)
class Entry:
    """`notes` are a term's synonyms and definition. `tags` are its label and its narrower terms', in lower case."""

    label: str
    notes: tuple[str, ...]
    tags: frozenset[str]


def all_entries(view: Store) -> dict[str, Entry]:
    """Of the defined terms, and of a thesaurus's concepts that are in use or above those."""
    used = reachable({quad[2] for quad in view.match(p=KGL.tag)}, lambda each: view.objects(each, SKOS.broader))
    return _entries(view, [*sorted(used), *sorted(view.subjects(SKOS.inScheme, KGL.Glossary))])


def entries_named(view: Store, labels: Iterable[str]) -> dict[str, Entry]:
    return _entries(view, [terms[0] for label in labels for terms in concepts_named(view, label)])


def _entries(view: Store, tags: list[Term]) -> dict[str, Entry]:
    """By label, in lower case.

    A term such as "PII" is left out, since it says how to treat a table and not what the table is about. So is a term
    with permissions of its own, which not all who see a topic would see.
    """
    terms = (each for each in dict.fromkeys(tags) if is_term(view, each) and not view.has(each, g=GUARDS_GRAPH))
    entries = {}
    for term in islice((each for each in terms if not sensitive_names(view, each)), _MOST_TERMS):
        below = islice(breadth_first(term, lambda each: sorted(view.subjects(SKOS.broader, each))), _MOST_NARROWER)
        synonyms = ", ".join(sorted(map(text_of, view.objects(term, SKOS.altLabel))))
        notes, label = tuple(filter(None, (synonyms, first_text(view, term, SKOS.definition)))), label_of(view, term)
        entries[label.casefold()] = Entry(label, notes, frozenset(label_of(view, it).casefold() for it, _ in below))
    return entries
