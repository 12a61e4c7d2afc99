"""`lake.schemas` and `lake.validate`."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any, BinaryIO, TypeAlias, overload

from kglake.errors import InvalidInputError
from kglake.features.schemas import breaches, schemas, validation
from kglake.features.schemas.breaches import NonConforming
from kglake.features.schemas.documents import SchemaFormat
from kglake.features.schemas.schemas import Schema
from kglake.features.schemas.validation import ValidationReport
from kglake.io.text import decode
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.operation import Outcome, gather
from kglake.kernel.user_files import PathLike, read_document
from kglake.settings import Settings
from kglake.store.shacl.registry import Mode

SchemaSource: TypeAlias = PathLike | BinaryIO | Mapping[str, Any]


def _spell(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, date | Decimal):
        return str(value)
    raise TypeError(f"{value!r} is not text, a number, a boolean, a date, a list or a mapping")


def _text_and_name(source: SchemaSource, encoding: str | None, warnings: list[str]) -> tuple[str, str]:
    if isinstance(source, Mapping):
        try:
            return json.dumps(source, indent=1, default=_spell), "The schema"
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInputError(f"The mapping is not a schema: {error}.") from None
    if isinstance(source, str) and re.search(r"\n|: |[{<\[]|\s\.\s*$|^$", source) and not os.path.exists(source):
        return source, "The schema"
    document = read_document(source, Settings())
    name = os.path.basename(document.name)
    return decode(document.content, name, encoding, warnings), name


class Validation(Calls):
    def validate(
        self, *shapes: PathLike | BinaryIO, graph: str = "default", encoding: str | None = None
    ) -> ValidationReport:
        """Check the catalog with its inferences, or a named graph, against files of shapes. It installs nothing."""
        return self._run(validation.validate, [read_document(each, self._settings, encoding) for each in shapes], graph)


class Schemas(Calls, under="schemas"):
    remove = forward(schemas.remove_schema)
    show = forward(schemas.show_schema)
    breaches = listing(breaches.list_breaches)

    def set(
        self,
        name: str | None = None,
        source: SchemaSource | None = None,
        *,
        directory: str | None = None,
        format: SchemaFormat | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        """Set a catalog-wide schema by `name`, or the rule of a `directory`.

        `source` is a file, YAML or Turtle text, or a mapping with the form of the YAML.
        """
        if source is None:
            raise InvalidInputError("Give the schema, as in set('name', file) or set(directory=ref, source=file).")
        doubts: list[str] = []
        text, file_name = _text_and_name(source, encoding, doubts)
        outcome = self._run(schemas.set_schema, text, name, directory, format, file_name, dry_run)
        return replace(outcome, warnings=(*doubts, *outcome.warnings))

    def ls(self) -> tuple[Schema, ...]:
        """The catalog-wide schemas by name, then the rules by directory."""
        found = gather(lambda cursor, size: self._run(schemas.list_schemas, cursor, size))
        return tuple(sorted(found, key=lambda schema: (schema.directory or "", schema.name or "")))

    @overload
    def mode(self) -> Mode: ...

    @overload
    def mode(self, mode: Mode, *, dry_run: bool = False) -> Outcome: ...

    def mode(self, mode: Mode | None = None, *, dry_run: bool = False) -> Mode | Outcome:
        """Give the catalog's mode, or set it: free-form, schematic or strict."""
        if mode is None:
            return self._run(schemas.schema_mode)
        return self._run(schemas.set_schema_mode, mode, dry_run)

    def check(self, ref: str | None = None, *, limit: int | None = None) -> tuple[NonConforming, ...]:
        """The resources that do not conform: all, or `ref` and what lies in it."""
        found = gather(lambda cursor, size: self._run(breaches.check_schemas, ref, cursor, size), limit)
        return tuple(sorted(found, key=lambda each: each.ref))
