"""Many annotations at once: a person's bulk edit, or the tags file that goes with a scan."""

from __future__ import annotations

from collections.abc import Sequence

from kglake.errors import InvalidInputError, KglakeError
from kglake.kernel.operation import Outcome, Session, operation
from kglake.model.annotations import Annotation, capped, statements_of
from kglake.model.key_types import KeyTypes
from kglake.model.labels import Labels
from kglake.model.properties import set_value
from kglake.model.refs import Resolver
from kglake.store.terms import DEFAULT_GRAPH


@operation("POST", "/annotate")
def annotate(session: Session, annotations: Sequence[Annotation], dry_run: bool = False) -> Outcome:
    """Add tags and owners, and set titles, descriptions and properties, on many resources in one commit.

    If any row cannot be applied, none is.
    """
    with session.edit() as edit:
        resolver, labels, problems = Resolver(edit.draft.base), Labels(edit.claims), []
        types = KeyTypes(edit.draft.base)
        for number, row in enumerate(annotations, 1):
            try:
                resource = resolver.resolve(row.ref)
                joining, replacing = statements_of(labels, types, resource, row)
            except KglakeError as error:
                problems.append(f"{row.place or f'row {number}'}: {error}")
                continue
            edit.claims.add([(resource, p, o, DEFAULT_GRAPH) for p, o in joining])
            for predicate, value in replacing.items():
                set_value(edit, resource, predicate, value)
        if problems:
            raise InvalidInputError("\n  ".join(["Nothing was stored. Mend or remove these rows:", *capped(problems)]))
        return edit.commit(f"Annotate {len(annotations)} resources", dry_run=dry_run)
