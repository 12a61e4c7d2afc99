"""The section `schemas` of `kglake.yaml`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from kglake.errors import NotFoundError
from kglake.features.schemas.api import Schemas
from kglake.features.schemas.schemas import remove_schema, show_schema
from kglake.kernel.sections import Applied, FileEntry, Section, Text, named_entries
from kglake.model.labels import clean_label

_OF_A_DIRECTORY = "the rule of "


class _Schema(FileEntry):
    directory: Text | None = None
    """Makes it the rule of this directory, and not a catalog-wide schema."""


class SchemaSection(Section, key="schemas"):
    """Metadata schemas and policies by name, each in a file of YAML or Turtle."""

    model = named_entries(_Schema, "file")
    order = 80
    names_resources = True

    def present(self) -> Collection[str]:
        return [each.name or f"{_OF_A_DIRECTORY}{each.directory}" for each in Schemas(self.context.connection).ls()]

    def apply(self, key: str, entry: _Schema) -> Applied:
        name = None if entry.directory else clean_label(key, "A schema's name")
        store = partial(Schemas(self.context.connection).set, name, self.path(entry.file), encoding=entry.encoding)
        thing = name or f"{_OF_A_DIRECTORY}{self._as_cataloged(entry.directory or '')}"
        result = self.replacing(thing, lambda dry_run: store(directory=entry.directory, dry_run=dry_run))
        earlier = {it.thing for it in self.context.held.values() if it.entry == key and entry.directory} - {thing}
        return replace(result, was=min(earlier and earlier.difference(self.present()), default=None))  # it was renamed

    def _as_cataloged(self, directory: str) -> str:
        if not (found := self.run(show_schema, upload=directory).directory):
            raise NotFoundError(f"{directory} is not a directory that can have a rule.")
        return found

    def remove(self, thing: str) -> Applied:
        directory = thing.removeprefix(_OF_A_DIRECTORY) if thing.startswith(_OF_A_DIRECTORY) else None
        return Applied.of(
            self.run(remove_schema, None if directory else thing, directory=directory, dry_run=self.dry_run)
        )
