"""Defines a tag: its meaning, synonyms, labels in other languages, owners and related terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import pyoxigraph as ox

from kglake.errors import ConflictError, InvalidInputError
from kglake.features.tags.terms import known_concept
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.concepts import concept_of, is_term
from kglake.model.labels import Labels, check_text, clean_label, label_of
from kglake.model.names import remove_named
from kglake.model.properties import set_value
from kglake.model.titles import language_of
from kglake.store.declarations import is_declaration
from kglake.store.label_index import LABELS, name_key
from kglake.store.marks import Asserted
from kglake.store.tag_hierarchy import stated_broader
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, is_literal, literal, term_of, text_of
from kglake.store.twins import concepts_named
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, SKOS, TAG

# A term has one value of each of these in a language.
ONE_A_LANGUAGE = (SKOS.definition, SKOS.prefLabel)
_OF_AN_ENTRY = (SKOS.definition, SKOS.altLabel, SKOS.hiddenLabel, SKOS.related, KGL.owner, KGL.followsLineage)


@dataclass(frozen=True)
class Definition:
    """What to say of one term. `definition`, `synonyms` and `label` are in `language`.

    `place` says in messages where it came from, such as a file and line.
    """

    term: str
    definition: str | None = None
    synonyms: tuple[str, ...] = ()
    label: str | None = None
    language: str | None = None
    owners: tuple[str, ...] = ()
    broader: tuple[str, ...] = ()
    narrower: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    follows_lineage: bool | None = None
    place: str | None = None


def in_language(text: str, language: str | None) -> Term:
    plain = literal(text)  # refuses what is not Unicode
    if not (code := (language or "").strip().replace("_", "-")):
        return plain
    try:
        if len(code.partition("-")[0]) <= 3:  # the grammar also allows "German", which is no language's code
            return term_of(ox.Literal(text, language=code))
    except ValueError:
        pass
    raise InvalidInputError(f"{code[:80]!r} is not the code of a language, such as de or pt-BR.")


class Statements:
    """Turns definitions into what is `said` of each term, and makes the tags and owners that they name."""

    def __init__(self, edit: Edit) -> None:
        self._draft, self.labels = edit.draft, Labels(edit.claims)
        self.said = defaultdict[Term, set[Pair]](set)

    def add(self, row: Definition) -> Term:
        labels, tag = self.labels, self.labels.tag(row.term)
        pairs = {(SKOS.inScheme, KGL.Glossary), *((KGL.owner, labels.owner(each)) for each in row.owners)}
        pairs.update((SKOS.broader, labels.tag(each)) for each in row.broader)
        pairs.update((SKOS.related, other) for each in row.related if (other := labels.tag(each)) != tag)
        if row.follows_lineage is not None:
            pairs.add((KGL.followsLineage, literal(row.follows_lineage)))
        if text := (row.definition or "").strip().replace("\r\n", "\n"):
            pairs.add((SKOS.definition, in_language(check_text(text, "A definition"), row.language)))
        if row.label:
            if not row.language:
                raise InvalidInputError("A label is the term's name in another language, so it needs a language.")
            pairs.add((SKOS.prefLabel, in_language(clean_label(row.label, "A label"), row.language)))
        own = name_key(label_of(self._draft, tag))
        synonyms = [clean_label(each, "A synonym") for each in row.synonyms]
        pairs.update((SKOS.altLabel, in_language(it, row.language)) for it in synonyms if name_key(it) != own)
        single = {(p, language_of(o)): o for p, o in pairs if p in (*ONE_A_LANGUAGE, KGL.followsLineage)}
        for p, o in self.said[tag]:
            if (new := single.get((p, language_of(o)), o)) != o:
                raise InvalidInputError(f"{row.term!r} has both {text_of(o)[:80]!r} and {text_of(new)[:80]!r}.")
        self.said[tag] |= pairs
        for each in row.narrower:
            self.said[labels.tag(each)].add((SKOS.broader, tag))
        return tag

    def drop_taken_names(self) -> Iterator[str]:
        """Leave out each synonym or label that is another term's own name, since the two would become one.

        A tag that nobody has defined is no such term: it is merged into the term that takes its name.
        """
        draft = self._draft
        linked = {o for pairs in self.said.values() for p, o in pairs if p in (SKOS.broader, SKOS.related)}

        def owns(other: Term, name: str) -> bool:
            is_kept = other in self.said or other in linked or is_term(draft, other)
            names = {name_key(text_of(each)) for each in draft.objects(other, SKOS.prefLabel)}
            return name_key(name) in names and (is_kept or draft.has(None, SKOS.broader, other))

        for tag, pairs in self.said.items():
            for p, o in sorted(pair for pair in pairs if pair[0] in LABELS):
                others = (terms[0] for terms in concepts_named(draft, text_of(o)) if tag not in terms)
                if any(owns(other, text_of(o)) for other in others):
                    pairs.remove((p, o))
                    yield f"{text_of(o)!r} is a term of its own, so it cannot also name {label_of(draft, tag)!r}."


def cycle_above(view: View, tags: Collection[Term]) -> str | None:
    """Says which tags are under themselves, among these and those above them."""
    above = {each: stated_broader(view, each) for each in reachable(tags, lambda it: stated_broader(view, it))}
    try:
        TopologicalSorter(above).prepare()
    except CycleError as error:
        names = [repr(label_of(view, each)) for each in reversed(error.args[1])]
        return f"The hierarchy goes round in a circle: {' is under '.join(names[:20])}."
    return None


def shared_names(edit: Edit, said: Collection[tuple[Term, Pair]]) -> list[str]:
    """A warning for each of these labels that several terms now have."""
    quads = [(s, p, o, DEFAULT_GRAPH) for s, (p, o) in said if p in LABELS]
    edit.draft.base.labels.learn(quads)
    names = {name_key(text_of(o)): text_of(o) for _, _, o, _ in sorted(quads)}
    return [
        f"Several terms go by {name!r}, so a command that is given that name asks which one is meant."
        for name in names.values()
        if len(edit.draft.base.labels.get(edit.draft.base, name_key(name))) > 1
        and len(concepts_named(edit.draft, name)) > 1
    ]


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


@operation("POST", "/tags/define", role="admin")
def define_tag(
    session: Session,
    tag: str,
    *,
    definition: str | None = None,
    synonyms: Sequence[str] = (),
    label: str | None = None,
    language: str | None = None,
    owners: Sequence[str] = (),
    broader: Sequence[str] = (),
    related: Sequence[str] = (),
    follows_lineage: bool | None = None,
    force: bool = False,
) -> Outcome:
    """Make a tag a term of the glossary. A definition or label replaces that of its language; the lists are added.

    An empty definition removes it. It takes `force` to keep a sensitive tag from following lineage.
    """
    links = _names(owners), _names(broader), (), _names(related)
    row = Definition(tag, definition, _names(synonyms), label, language, *links, follows_lineage)
    with session.edit() as edit:
        edit.may_disarm, statements = force, Statements(edit)
        term, spoken = statements.add(row), language_of(in_language("", language))
        for problem in statements.drop_taken_names():
            raise ConflictError(f"Nothing was stored: {problem} Make the two related, or nest one under the other.")
        pairs = statements.said[term]
        replaced = [p for p, given in zip(ONE_A_LANGUAGE, (definition is not None, label), strict=True) if given]
        old = (quad for p in replaced for quad in Asserted(edit.draft).match(term, p))
        edit.claims.remove([quad for quad in old if language_of(quad[2]) == spoken and quad[1:3] not in pairs])
        if follows_lineage is not None:
            set_value(edit, term, KGL.followsLineage, literal(follows_lineage))
        edit.claims.add([(term, p, o, DEFAULT_GRAPH) for p, o in pairs])
        if broader and (cycle := cycle_above(edit.draft, [term])):
            raise ConflictError(f"Nothing was stored. {cycle}")
        edit.warnings += shared_names(edit, [(term, pair) for pair in pairs])
        return edit.commit(f"Define the tag {label_of(edit.draft, term)}")


@operation("POST", "/tags/undefine", role="admin")
def undefine_tag(
    session: Session,
    tag: str,
    *,
    synonyms: Sequence[str] = (),
    owners: Sequence[str] = (),
    related: Sequence[str] = (),
    language: str | None = None,
    force: bool = False,
) -> Outcome:
    """Remove these synonyms, owners or related terms, or all that is said in a language. With none, the whole entry.

    The tag stays where it is assigned or nested. It takes `force` to remove a name that makes it sensitive.
    """
    with session.edit() as edit:
        edit.may_disarm, draft = force, edit.draft
        term = known_concept(draft, tag).term
        name, said = label_of(draft, term), [quad for quad in Asserted(draft).match(term) if not is_declaration(quad)]
        inward = [quad for quad in Asserted(draft).match(None, SKOS.related, term) if is_term(draft, quad[0])]
        gone = []
        for each in _names(synonyms):
            found = [it for it in said if it[1] in LABELS[1:] and name_key(text_of(it[2])) == name_key(each)]
            edit.warnings += [f"{name!r} has no synonym {each!r}."] * (not found)
            gone += found
        for each in _names(related):
            others = concept_of(draft, known_concept(draft, each).term).terms
            found = [it for it in (*said, *inward) if it[1] == SKOS.related and (it[0] in others or it[2] in others)]
            edit.warnings += [f"{name!r} is not related to {each!r}."] * (not found)
            gone += found
        if language:
            spoken = language_of(in_language("", language))
            gone += [quad for quad in said if is_literal(quad[2]) and language_of(quad[2]) == spoken]
        if not (synonyms or owners or related or language):
            gone = [*inward, *(it for it in said if it[1] in _OF_AN_ENTRY or it[2] == KGL.Glossary)]
            gone += [quad for quad in said if quad[1] == SKOS.prefLabel and term in TAG]
        edit.claims.remove(gone)
        if not draft.has(term, SKOS.prefLabel):
            raise ConflictError(f"Nothing was stored: {name!r} would have no label left.")
        remove_named(edit, term, KGL.owner, _names(owners), "owner")
        return edit.commit(f"Remove from the definition of the tag {name}")
