"""Who answers for a resource: its own owners, or else those of the nearest field, table or folder that holds it.

This is looked up and not inferred, or giving a folder an owner would write a triple for each of its fields.
"""

from __future__ import annotations

from kglake.model.labels import label_of
from kglake.store.marks import Asserted
from kglake.store.series_tables import series_table_of
from kglake.store.terms import Term, is_literal
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, REMOVED_GRAPH


def holder_of(view: View, resource: Term) -> Term | None:
    """The field, table, file or folder that it lies directly in, or lay in before a scan found it gone."""
    if table := series_table_of(view, resource):
        return table
    holders = (
        view.subjects(KGL.hasField, resource)
        or Asserted(view).objects(resource, DCT.isPartOf)
        or view.objects(resource, KGL.placeholderIn)
        or view.objects(resource, KGL.formerlyIn, REMOVED_GRAPH)
    )
    return min((each for each in holders if not is_literal(each)), default=None)


class Owners:
    """It remembers its answers, so each folder is read once. `queries/owned-by.rq` states the same rule."""

    def __init__(self, view: View) -> None:
        self._view, self._are_any = view, view.has(p=KGL.owner)
        self._named_on: dict[Term, Term | None] = {}

    def named_on(self, resource: Term) -> Term | None:
        """The resource itself if it has owners, or else the nearest holder that has some."""
        trail: list[Term] = []
        here = resource if self._are_any else None
        while here and here not in self._named_on:
            trail.append(here)
            self._named_on[here] = here if self._view.has(here, KGL.owner) else None
            here = self._named_on[here] or holder_of(self._view, here)
        found = self._named_on[here] if here else None
        self._named_on.update(dict.fromkeys(trail, found))
        return found

    def terms(self, resource: Term) -> list[Term]:
        return self._view.objects(holder, KGL.owner) if (holder := self.named_on(resource)) else []

    def names(self, resource: Term) -> tuple[str, ...]:
        return tuple(sorted(label_of(self._view, each) for each in self.terms(resource)))
