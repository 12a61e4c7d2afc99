"""`lake.datapoints`."""

from __future__ import annotations

from collections.abc import Mapping

from kglake.errors import InvalidInputError
from kglake.features.datapoints import edits, listings
from kglake.features.datapoints.edits import DataPointOutcome, Metadata
from kglake.features.datapoints.listings import DataPoint
from kglake.features.datapoints.terms import DataPointKind
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.operation import Outcome
from kglake.kernel.times import State, spell_state
from kglake.model.properties import PropertyValue, property_literal


def _check(metadata: Metadata | None, properties: Mapping[str, PropertyValue | None] | None) -> None:
    """Refuses here what JSON would quietly convert."""
    for key, given in (metadata or {}).items():
        is_list = isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)
        if not (given is None or isinstance(given, str) or type(given) is int or is_list):
            raise InvalidInputError(f"The {key} must be text, a list of texts or a whole number, not {given!r}.")
    for key, value in (properties or {}).items():
        if value is not None:
            property_literal(key, value)


class DataPoints(Calls, under="datapoints"):
    """A data point is named by its IRI, its identifier, or a title that no other has."""

    remove = forward(edits.remove_datapoint)
    provenance = forward(listings.datapoint_provenance)
    ls = listing(listings.list_datapoints)

    def add(
        self,
        kind: DataPointKind,
        title: str,
        *,
        parent: str | None = None,
        metadata: Metadata | None = None,
        properties: Mapping[str, PropertyValue] | None = None,
    ) -> DataPointOutcome:
        """Make a data point, with standard `metadata` and custom `properties`. The result has its `iri`."""
        _check(metadata, properties)
        return self._run(edits.add_datapoint, kind, title, parent, metadata, properties)

    def update(
        self,
        name: str,
        *,
        parent: str | None = None,
        metadata: Metadata | None = None,
        properties: Mapping[str, PropertyValue | None] | None = None,
    ) -> Outcome:
        """Replace the values of some keys, or move a data point to another `parent`. None or empty text removes."""
        _check(metadata, properties)
        return self._run(edits.update_datapoint, name, parent, metadata, properties)

    def show(self, name: str, *, at: State | None = None) -> DataPoint:
        """All that is known about a data point: now, or `at` a commit or a time."""
        return self._run(listings.show_datapoint, name, spell_state(at))
