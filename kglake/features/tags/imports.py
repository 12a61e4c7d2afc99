"""Stores a glossary from a file or a named graph. What it says replaces what it said before, and nothing else.

A thesaurus in a named graph is copied, and never consulted where it lies. Any account can own a graph, and must not
thereby give a tag a name or a place.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from kglake import wording
from kglake.access.sensitivity import sensitive_names
from kglake.errors import ConflictError, InvalidInputError, KglakeError
from kglake.features.tags.definitions import ONE_A_LANGUAGE, Definition, Statements, cycle_above, shared_names
from kglake.features.tags.thesauri import Thesaurus
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.annotations import capped
from kglake.model.labels import Labels, clean_label, label_of
from kglake.model.titles import language_of
from kglake.store.claims import PEOPLE
from kglake.store.documents import Document, parse_all
from kglake.store.known_tags import SENSITIVE_LABELS
from kglake.store.label_index import LABELS, name_key
from kglake.store.marks import Asserted
from kglake.store.tag_hierarchy import stated_broader
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term, iri, text_of
from kglake.store.twins import is_concept
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, ORIGIN, SKOS, TAG, VETOED_GRAPH, is_system_graph

_ANY_GLOSSARY = ORIGIN["glossary:"][:-1]


class _Replacement:
    """Starts by withdrawing all that this glossary said, so that its old synonyms do not lead its new names astray."""

    def __init__(self, edit: Edit, name: str, force: bool) -> None:
        self._edit, self._claims, self._draft = edit, edit.claims, edit.draft
        self._name, self._origin = name, ORIGIN["glossary:" + clean_label(name, "A glossary's name")]
        edit.may_disarm = force
        self._earlier = {
            term: {pair for pair, origins in self._claims.holders(term).items() if self._origin in origins}
            for term in sorted(self._claims.annotated_by(self._origin))
        }
        for term in self._earlier:
            self._claims.annotate(self._origin, term, [])

    def store(self, said: Mapping[Term, set[Pair]], labels: Labels) -> None:
        overruled = []
        for term, pairs in said.items():
            held = self._claims.holders(term)
            theirs = {(p, language_of(o)) for (p, o), by in held.items() if p in ONE_A_LANGUAGE and PEOPLE in by}
            theirs.update((p, None) for p, _ in held if p == KGL.followsLineage)
            yielding = {(p, o) for p, o in pairs.difference(held) if (p, language_of(o)) in theirs}
            is_removed = any(it[1:3] in pairs for it in self._draft.match(term, g=VETOED_GRAPH))
            overruled += [label_of(self._draft, term)] * (is_removed or bool(yielding))
            self._claims.annotate(self._origin, term, sorted(pairs - yielding))
        if overruled:
            self._edit.warnings.append(
                f"For these, what someone else stated or removed holds: {wording.some(sorted(overruled))}."
            )
        self._keep_used(said)
        if not self._edit.may_disarm:
            self._refuse_unnesting(said)
        self._edit.warnings += capped(shared_names(self._edit, [(s, it) for s in said for it in said[s]]))
        labels.tidy()

    def _refuse_unnesting(self, said: Mapping[Term, set[Pair]]) -> None:
        """An emptied cell or a misspelled heading must not take fields out of what jobs mask."""
        draft, base = self._draft, self._draft.base
        heirs = {name_key(text_of(o)): term for term, pairs in said.items() for p, o in pairs if p in LABELS}
        for term, pairs in self._earlier.items():
            is_moved = any(p == SKOS.broader and not draft.has(term, p, o) for p, o in pairs)
            if is_moved and self._edit.is_value_anywhere(KGL.effectiveTag, term):
                # A term that was renamed is merged into the one that has its name as a synonym.
                heir = heirs.get(name_key(TAG(term)), term) if term in TAG and term not in said else term
                above = reachable([term, heir], partial(stated_broader, draft))
                lost = reachable([term], partial(stated_broader, base)) - above
                if top := min((each for each in lost if sensitive_names(base, each)), default=None):
                    raise ConflictError(
                        f"Nothing was stored: {label_of(base, term)!r} is in use, and would no longer be under the "
                        f"sensitive tag {label_of(base, top)!r}. If that is meant, pass --force."
                    )

    def _keep_used(self, said: Mapping[Term, set[Pair]]) -> None:
        """A term that left the file stays while it is in use, unless its name is now a synonym of another."""
        draft = self._draft
        names = {name_key(text_of(o)) for pairs in said.values() for p, o in pairs if p in LABELS}
        dropped = {it for it in self._earlier.keys() - said.keys() if it not in TAG or name_key(TAG(it)) not in names}
        if not said:  # it is withdrawn, as after it got a new name
            dropped = {it for it in dropped if not any(by.startswith(_ANY_GLOSSARY) for by in self._claims.origins(it))}
        used = [
            term
            for term in dropped
            if any(self._edit.is_value_anywhere(p, term) for p in (KGL.tag, KGL.stops))
            or Asserted(draft).has(None, SKOS.broader, term)
        ]
        kept = reachable(used, lambda it: (o for p, o in self._earlier[it] if p == SKOS.broader and o in dropped))
        for term in kept:
            self._claims.annotate(self._origin, term, sorted(self._earlier[term]))
        for terms, fate in ((kept, "stay as they were, since they are in use"), (dropped - kept, "are withdrawn")):
            if terms:
                listed = wording.some(sorted(label_of(draft.base, each) for each in terms))
                self._edit.warnings.append(f"These are no longer in {self._name}, and {fate}: {listed}.")


@operation("POST", "/import/glossary", role="admin")
def import_glossary(
    session: Session, name: str, terms: Sequence[Definition], force: bool = False, dry_run: bool = False
) -> Outcome:
    """Define many terms in one commit, in place of those imported under this name before. If a row fails, all do."""
    if not terms:
        raise InvalidInputError(f"Nothing was stored: {name} has no terms.")
    with session.edit() as edit:
        replacement, statements, problems = _Replacement(edit, name, force), Statements(edit), []
        for number, row in enumerate(terms, 1):
            try:
                statements.add(row)
            except KglakeError as error:
                problems.append(f"{row.place or f'row {number}'}: {error}")
        if problems:
            raise InvalidInputError("\n  ".join(["Nothing was stored. Mend or remove these rows:", *capped(problems)]))
        edit.warnings += capped([f"{each} That name was left out." for each in statements.drop_taken_names()])
        replacement.store(statements.said, statements.labels)
        above = {o for pairs in statements.said.values() for p, o in pairs if p == SKOS.broader}
        new = sorted(
            label_of(edit.draft, each) for each in above - statements.said.keys() if not edit.draft.base.has(each)
        )
        if new := [repr(each) for each in new if name_key(each) not in SENSITIVE_LABELS]:
            edit.warnings.append(
                f"These broader terms are new and have no row. Check their spelling: {wording.some(new)}."
            )
        if cycle := cycle_above(edit.draft, statements.said):
            raise InvalidInputError(f"Nothing was stored. {cycle}")
        return edit.commit(f"Import the glossary {name}", dry_run=dry_run, observed=True)


@operation("POST", "/import/glossary/withdraw", role="admin")
def withdraw_glossary(session: Session, name: str, force: bool = False, dry_run: bool = False) -> Outcome:
    """Withdraw what was imported under this name. Terms that are in use stay, unless another glossary has them."""
    with session.edit() as edit:
        _Replacement(edit, name, force).store({}, Labels(edit.claims))
        return edit.commit(f"Withdraw the glossary {name}", dry_run=dry_run, observed=True)


def _remove_strangers(edit: Edit, said: Mapping[Term, set[Pair]]) -> None:
    """Any account can describe a concept with a data point. That must not name or place it once it is a tag."""
    draft = edit.draft

    def is_placed_by_hand(link: Quad) -> bool:
        """As when an admin nests a concept that a loaded thesaurus only refers to."""
        return PEOPLE in edit.claims.holders(link[0])[link[1:3]] and not draft.has(link[0], SKOS.prefLabel)

    new = [term for term in said if term not in TAG and draft.base.has(term) and not is_concept(draft.base, term)]
    found = [
        quad
        for term in new
        for quad in Asserted(draft).match(term)
        if quad[1] in (*LABELS, SKOS.broader, SKOS.definition) and quad[1:3] not in said[term]
        if quad[1] != SKOS.broader or not is_placed_by_hand(quad)
    ]
    edit.claims.remove(found)
    if names := sorted({text_of(quad[0]) for quad in found}):
        edit.warnings.append(f"What others had said of these before they were tags is removed: {wording.some(names)}.")


@operation("POST", "/import/thesaurus", role="admin")
def import_thesaurus(
    session: Session,
    name: str,
    files: Sequence[Document] = (),
    graph: str | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Make terms of the SKOS concepts in RDF files or a named graph, in place of those imported under this name."""
    quads = parse_all(list(files), session.settings, None, DEFAULT_GRAPH, None)
    with session.edit() as edit:
        if graph and not is_system_graph(named := iri(graph)):
            quads += Asserted(edit.draft).match(g=named)
        thesaurus, labels = Thesaurus(quads), Labels(edit.claims)
        replacement = _Replacement(edit, name, force)
        if not (said := thesaurus.statements(labels)):
            raise InvalidInputError(f"Nothing was stored: {graph or name} has no SKOS concepts.")
        _remove_strangers(edit, said)
        for term in thesaurus.unnamed:
            if edit.draft.has(term, SKOS.prefLabel):
                said[term] = {pair for pair in said[term] if pair[0] != SKOS.prefLabel}
        replacement.store(said, labels)
        if taken := sorted(text_of(term) for term in said if not is_concept(edit.draft, term)):
            edit.warnings.append(f"These are other resources already, so no name leads to them: {wording.some(taken)}.")
        edit.warnings += [*thesaurus.warnings, *filter(None, [cycle_above(edit.draft, said)])]
        return edit.commit(f"Import the glossary {name}", dry_run=dry_run, observed=True)
