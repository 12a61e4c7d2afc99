"""The section `glossary` of `kglake.yaml`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from kglake.features.tags.api import GlossaryImports
from kglake.features.tags.definitions import Definition
from kglake.features.tags.imports import import_glossary, withdraw_glossary
from kglake.kernel.sections import Applied, Entry, Section, Text, Texts, named_entries


class _Term(Entry):
    definition: Text | None = None
    synonyms: Texts = ()
    owners: Texts = ()
    broader: Texts = ()
    narrower: Texts = ()
    related: Texts = ()
    follows_lineage: bool | None = None


class _Glossary(Entry):
    file: Text | None = None
    """A CSV file, a workbook or a SKOS file."""
    terms: dict[Text, _Term] = Field(default_factory=dict)
    """In place of `file`: the terms themselves."""
    language: Text | None = None
    separator: Text | None = None
    delimiter: Text | None = None
    encoding: Text | None = None

    @model_validator(mode="after")
    def _has_terms(self) -> Self:
        if bool(self.file) == bool(self.terms):
            raise ValueError("it needs either `file` or `terms`")
        return self


class GlossarySection(Section, key="glossary"):
    """Glossaries by name, each in a file or with its terms written out."""

    model = named_entries(_Glossary, "file")
    order = 65  # after the sections that assign tags, since a term that is in use is not withdrawn

    def apply(self, key: str, entry: _Glossary) -> Applied:
        name, force = self._name(key), self.context.force
        if not entry.file:
            terms = [
                Definition(term, language=entry.language, place=term, **dict(said))
                for term, said in entry.terms.items()
            ]
            return Applied.of(self.run(import_glossary, name, terms, force, self.dry_run), holds=(name,))
        options, imports = entry.model_dump(exclude={"file", "terms"}), GlossaryImports(self.context.connection)
        outcome = imports.glossary(self.path(entry.file), name=name, force=force, dry_run=self.dry_run, **options)
        return Applied.of(outcome, holds=(name,))

    def _name(self, key: str) -> str:
        """With the file's, so that it replaces no glossary that a person or another file imported."""
        return f"{key} of {self.context.name}"

    def remove(self, thing: str) -> Applied:
        return Applied.of(self.run(withdraw_glossary, thing, self.context.force, self.dry_run))

    @classmethod
    def draft(cls, folder: Path, files: Sequence[Path]) -> object:
        found = (each for each in files if each.stem.lower() == "glossary" and "target" not in each.parts)
        return {each.as_posix(): each.as_posix() for each in found if each.suffix.lower() in (".csv", ".xlsx", ".ttl")}
