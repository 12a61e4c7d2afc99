"""`tag suggest`: proposes tags for tables that have none, learned from this lake's tables or from another's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kglake.access.sampled import sampled_values
from kglake.errors import ConflictError, LimitError
from kglake.features.tags.suggestions import Suggestion
from kglake.features.topics.inventory import Inventory, InventoryField, InventoryTable, fields_of, tables_in
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.labels import clean_label
from kglake.model.rights import verdict_on
from kglake.sources.files.profiles.sketch import text_values
from kglake.store.terms import DEFAULT_GRAPH, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, ORIGIN

MOST_GIVEN = 20_000
_CLASSIFIERS = ORIGIN["classifiers"]


@dataclass(frozen=True)
class TagExample:
    """A table that has tags, with the name of each field, and some of its values if its source has opted in."""

    path: str
    title: str | None
    tags: tuple[str, ...]
    fields: tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True)
class SuggestReport:
    """`tags` could be learned from the `examples`, and were tried on the `untagged` tables."""

    commit: str | None
    examples: int
    tags: int
    untagged: int
    suggestions: tuple[Suggestion, ...]
    warnings: tuple[str, ...] = ()


@operation("GET", "/tags/examples")
def list_tag_examples(session: Session, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[TagExample]:
    """List the tables that have tags, for another lake to learn from."""
    check_limit(limit)
    with session.read() as store:
        rest = [table for table in tables_in(store) if table.tags and (cursor is None or table.path > cursor)]
        return Page.of(rest, limit, lambda table: _example(store, table), lambda table: table.path)


def _example(view: View, table: InventoryTable) -> TagExample:
    fields = ((it.name, tuple(text_values(sampled_values(view, it.iri)))) for it in fields_of(view, table.iri))
    return TagExample(table.path, table.title, table.tags, tuple(fields))


@operation("POST", "/tags/suggest", role="admin")
def suggest_tags(
    session: Session, examples: Sequence[TagExample] | None = None, dry_run: bool = False
) -> SuggestReport:
    """Suggest tags for the tables that have none, learned from the `examples` or else from this lake's tables.

    They replace the last such suggestions, and are no tags until they are accepted.
    """
    from kglake.features.topics.build import epoch_of, refuse_purged, some_tables

    epoch, inventory = epoch_of(session), some_tables(session)
    teachers = _part(inventory, tagged=True) if examples is None else _given(examples)
    pupils = _part(inventory, tagged=False)
    learned, proposed = _classify(session, teachers, pupils)
    # A tag's name can be a secret, so it goes only where all who can read it there could read it already.
    guards = defaultdict[str, set[Term | None]](set)
    for table in teachers.tables:
        for tag in table.tags:
            guards[tag].add(table.guard)
    wanted = {
        table.iri: [tag for tag in tags if guards[tag] & {None, table.guard}]
        for table, tags in zip(pupils.tables, proposed, strict=True)
    }
    with session.edit() as edit:
        refuse_purged(session, epoch)
        for iri in sorted(edit.claims.annotated_by(_CLASSIFIERS).union(wanted)):
            if edit.draft.has(iri, KGL.path) and "w" in verdict_on(session, edit.draft, iri).rights:
                edit.claims.annotate(_CLASSIFIERS, iri, [(KGL.suggestedTag, literal(it)) for it in wanted.get(iri, ())])
        suggestions = tuple(
            Suggestion(table.path, text_of(table.iri), tag)
            for table in pupils.tables
            for tag in wanted[table.iri]
            if edit.draft.has(table.iri, KGL.suggestedTag, literal(tag), DEFAULT_GRAPH)
        )
        commit = edit.commit("Suggest tags", dry_run=dry_run).commit
    return SuggestReport(commit, len(teachers.tables), learned, len(pupils.tables), suggestions, inventory.warnings)


def _part(inventory: Inventory, *, tagged: bool) -> Inventory:
    rows = [row for row, table in enumerate(inventory.tables) if bool(table.tags) == tagged]
    return Inventory([inventory.tables[row] for row in rows], [inventory.fields[row] for row in rows])


def _given(examples: Sequence[TagExample]) -> Inventory:
    if len(examples) > MOST_GIVEN or any(max(len(each.fields), len(each.tags)) > 1000 for each in examples):
        raise LimitError(f"At most {MOST_GIVEN:,} examples can be given, each with at most 1,000 fields and tags.")
    tables = [
        InventoryTable(Term(""), it.path, it.title, tuple({clean_label(tag, "A tag"): 0 for tag in it.tags}))
        for it in examples
    ]
    fields = [
        [InventoryField(Term(""), name, (), len(values), True, text_values(values)) for name, values in it.fields]
        for it in examples
    ]
    return _part(Inventory(tables, fields), tagged=True)


def _classify(session: Session, teachers: Inventory, pupils: Inventory) -> tuple[int, list[list[str]]]:
    """How many tags were learned, and those of each pupil."""
    from kglake.features.topics.classifiers import MOST_EXAMPLES, Classifiers, Described
    from kglake.features.topics.features import features_of
    from kglake.features.topics.vectors import Vectors

    vectors, step = Vectors.of(session), 1 + (len(teachers.tables) - 1) // MOST_EXAMPLES

    def described(part: Inventory) -> Described:
        return Described(features_of(part, vectors).untagged_subjects, [table.name for table in part.tables])

    if step:
        some = Inventory(teachers.tables[::step], teachers.fields[::step])
        classifiers = Classifiers(described(some), [table.tags for table in some.tables], vectors.embed)
        if classifiers.tags:
            return len(classifiers.tags), classifiers.suggest(described(pupils)) if pupils.tables else []
    raise ConflictError(
        "There is nothing to learn from: no tag is on two tables. Tag some tables, or name another lake (--from)."
    )
