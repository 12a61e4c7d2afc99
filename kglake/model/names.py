"""Lists of tags, owners or keys that a person names."""

from __future__ import annotations

from collections.abc import Sequence

from kglake.errors import InvalidInputError
from kglake.kernel.operation import Edit
from kglake.model.labels import Labels, label_of
from kglake.model.refs import choose, ref_of
from kglake.store.terms import DEFAULT_GRAPH, Term


def remove_named(edit: Edit, subject: Term, predicate: Term, names: Sequence[str], what: str) -> None:
    """Remove the values of a property that go by these names. One that is not there gets a warning."""
    named = [(label_of(edit.draft, value), value) for value in edit.draft.objects(subject, predicate)]
    for name in names:
        exact = [value for label, value in named if label == name.strip()]
        values = exact or list(filter(None, [choose(name.strip(), named, lambda term: label_of(edit.draft, term))]))
        edit.claims.remove([(subject, predicate, value, DEFAULT_GRAPH) for value in values])
        if not values:
            edit.warnings.append(f"{ref_of(edit.draft, subject)} has no {what} {name!r}.")
    Labels(edit.claims).tidy()


def require_some(names: Sequence[object], what: str) -> None:
    if not names:
        raise InvalidInputError(f"Name at least one {what}.")
