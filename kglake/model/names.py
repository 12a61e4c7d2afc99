"""Lists of tags, owners or keys that a person names."""

from __future__ import annotations

from collections.abc import Sequence

from kglake.errors import InvalidInputError
from kglake.kernel.operation import Edit
from kglake.model.agents import find_agent
from kglake.model.concepts import find_concept
from kglake.model.labels import Labels, label_of
from kglake.model.refs import ref_of
from kglake.store.label_index import name_key
from kglake.store.terms import DEFAULT_GRAPH, Term
from kglake.store.vocabulary import KGL


def remove_named(edit: Edit, subject: Term, predicate: Term, names: Sequence[str], what: str) -> None:
    """Remove the values of a property that are these tags or owners. One that is not there gets a warning."""
    draft, held = edit.draft, edit.draft.objects(subject, predicate)
    for name in names:
        found = find_agent(draft, name) if predicate == KGL.owner else find_concept(draft, name, held)
        # Raw RDF can give a value that is neither, and that goes by the label which it is shown with.
        values = [it for it in held if it in found.terms]
        values = values or [it for it in held if name_key(label_of(draft, it)) == name_key(name)]
        edit.claims.remove([(subject, predicate, value, DEFAULT_GRAPH) for value in values])
        if not values:
            edit.warnings.append(f"{ref_of(edit.draft, subject)} has no {what} {name!r}.")
    Labels(edit.claims).tidy()


def require_some(names: Sequence[object], what: str) -> None:
    if not names:
        raise InvalidInputError(f"Name at least one {what}.")
