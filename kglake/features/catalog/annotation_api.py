"""`lake.owners`, `lake.properties`, `lake.links`, `lake.describe` and `lake.annotate`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kglake.features.catalog import descriptions, links, replacements  # noqa: F401  (the last registers its route)
from kglake.features.catalog.annotation_file import read_annotations
from kglake.kernel.calls import Calls, forward
from kglake.kernel.operation import Outcome
from kglake.kernel.user_files import PathLike
from kglake.model.properties import PropertyValue, property_literal
from kglake.sources.files.options import ReadOptions


class Owners(Calls, under="owners"):
    add = forward(descriptions.add_owners)
    remove = forward(descriptions.remove_owners)


class Properties(Calls, under="properties"):
    ls = forward(links.list_keys)
    remove = forward(descriptions.remove_properties)

    def set(self, ref: str, properties: Mapping[str, PropertyValue]) -> Outcome:
        """Give keys their values on a resource. Other keys stay as they are."""
        for key, value in properties.items():
            property_literal(key, value)  # refuses here what JSON would quietly convert
        return self._run(descriptions.set_properties, ref, properties)


class Links(Calls, under="links"):
    add = forward(links.add_link)
    remove = forward(links.remove_link)
    ls = forward(links.list_links)
    relations = forward(links.list_relations)


class Annotations(Calls):
    describe = forward(descriptions.describe)
    describe_fields = forward(descriptions.describe_fields)

    def annotate(
        self, file: PathLike, *, options: ReadOptions | None = None, separator: str | None = None, dry_run: bool = False
    ) -> Outcome:
        """Apply a CSV file or workbook of tags, owners, titles, descriptions and properties."""
        rows, notes = read_annotations(Path(file), options, separator, "--")
        outcome = self._run(descriptions.annotate, rows, dry_run)
        return replace(outcome, warnings=(*notes, *outcome.warnings))
