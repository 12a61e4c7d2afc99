"""`lake.run`: what a Python job declares while it works. It is stored once, when the block ends."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from types import TracebackType
from typing import Any, Self, TypeAlias, TypeVar, cast

from kglake.catalog.descriptions import PropertyValue
from kglake.catalog.resources import show
from kglake.errors import InvalidInputError, KglakeError
from kglake.lineage import frames
from kglake.lineage.recording import Declared, FieldMetadata, FieldRef, Policy, Said, preview_fields, record_run
from kglake.operation import Outcome, Runner

Frame = TypeVar("Frame")
Names: TypeAlias = str | Iterable[str]
Fields: TypeAlias = FieldRef | Iterable[FieldRef]
Properties: TypeAlias = Mapping[str, PropertyValue]


def _names(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _fields(given: Fields) -> tuple[FieldRef, ...]:
    fields = (given,) if isinstance(given, FieldRef) else tuple(given)
    if not all(isinstance(each, FieldRef) for each in fields):
        raise InvalidInputError("Give fields as `read` and `transform` return them, such as fields['email'].")
    return fields


class Run:
    """A run of a pipeline. After the block, `outcome` is its commit."""

    def __init__(self, run: Runner, pipeline: str, policy: Policy, id: str | None) -> None:
        self._run, self.pipeline, self._policy, self.id = run, pipeline, policy, id or str(uuid.uuid4())
        self._started = datetime.now(UTC)
        self._operations: list[Declared] = []
        self._said: list[Said] = []
        self._names: set[str] = set()
        self.outcome: Outcome | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        """An error is recorded by its type alone, since its text may hold data."""
        head = self.id, self.pipeline, self._started, datetime.now(UTC)
        if error is None:
            self.outcome = self._run(record_run, *head, self._operations, self._said, self._policy)
            return
        try:
            self.outcome = self._run(record_run, *head, failure=type(error).__name__)
        except KglakeError as second:
            error.add_note(f"The failed run could not be recorded: {second}")

    def _named(self, kind: str, name: str | None) -> str:
        if name in self._names:
            raise InvalidInputError(f"This run already has an operation called {name!r}.")
        chosen = name or (kind if kind not in self._names else f"{kind}-{len(self._names) + 1}")
        self._names.add(chosen)
        return chosen

    def read(
        self, ref: str, fields: Names | None = None, *, description: str | None = None, stage: str | None = None
    ) -> dict[str, FieldRef]:
        """Read a table's fields, all or some, and give them by name.

        Of a file without fields, such as one that is read line by line, name the in-flight fields that reading makes.
        A URL that is not in the catalog is an external dataset, whose fields must be named.
        """
        name, is_external = self._named("read", None), "://" in ref and fields is not None
        resource = None if is_external else self._run(show, ref)
        if resource and not resource.fields:
            made = {each: FieldRef(each, operation=name) for each in _names(fields or ())}
            ends = (FieldRef(None, ref),), tuple(made.values())
            self._operations.append(Declared(name, "read", *ends, description=description, stage=stage))
            return made
        known = {each.name or "": each.ref[len(resource.ref) + 1 :] for each in resource.fields} if resource else {}
        found = {each: FieldRef(known.get(each, each), ref) for each in _names(known if fields is None else fields)}
        self._operations.append(Declared(name, "read", tuple(found.values()), description=description, stage=stage))
        return found

    def transform(
        self,
        kind: str,
        inputs: Fields,
        outputs: Names,
        *,
        name: str | None = None,
        description: str | None = None,
        stage: str | None = None,
        indirect: Fields = (),
        keeps_properties: bool = False,
        masks: bool = False,
        stop_all: bool = False,
        stop_tags: Names = (),
        stop_keys: Names = (),
        pass_tags: Names = (),
        pass_keys: Names = (),
        tags: Names = (),
        properties: Properties | None = None,
    ) -> dict[str, FieldRef]:
        """Declare an operation, such as a parse, concat, create or drop, and give its in-flight outputs by name.

        Outputs inherit the tags of `inputs`, and with `keeps_properties` their properties; nothing comes from the
        `indirect` fields that only filter, join or sort. To pass some is to stop all others.
        """
        name = self._named(kind, name)
        made = {each: FieldRef(each, operation=name) for each in _names(outputs)}
        ends = _fields(inputs), tuple(made.values()), _fields(indirect)
        flags = keeps_properties or bool(pass_keys), masks, stop_all
        lists = _names(stop_tags), _names(stop_keys), _names(pass_tags), _names(pass_keys), _names(tags)
        self._operations.append(Declared(name, kind, *ends, description, stage, *flags, *lists, dict(properties or {})))
        return made

    def write(
        self,
        ref: str,
        fields: Mapping[str, FieldRef],
        *,
        indirect: Fields = (),
        description: str | None = None,
        stage: str | None = None,
    ) -> None:
        """Write fields, unchanged, under these names. The table is a URL, or is cataloged before the block ends."""
        step = Declared(self._named("write", None), "write", (), (), _fields(indirect), description, stage, True)
        for name, field in fields.items():
            self._operations.append(replace(step, inputs=_fields(field), outputs=(FieldRef(name, ref),)))

    def made(self, ref: str, *, sources: Names = ()) -> None:
        """Say that this run made a file, a partition, or an object such as `model://churn`, from these input files."""
        self._said.append(Said(ref, made=True, sources=_names(sources)))

    def annotate(self, ref: str, *, tags: Names = (), properties: Properties | None = None) -> None:
        """Assign tags and set properties on a resource."""
        self._said.append(Said(ref, _names(tags), dict(properties or {})))

    def measure(
        self,
        ref: str,
        *,
        rows: int | None = None,
        warnings: int | None = None,
        errors: int | None = None,
        quality: float | None = None,
    ) -> None:
        """Set operational metadata on a resource: counts, and a quality score from 0 to 100."""
        self._said.append(Said(ref, rows=rows, warnings=warnings, errors=errors, quality=quality))

    def metadata(self, field: FieldRef) -> FieldMetadata:
        """The effective tags and the properties of any field, in flight or not, given what was declared so far."""
        return self._preview(_fields(field))[0]

    def _preview(self, fields: Sequence[FieldRef]) -> tuple[FieldMetadata, ...]:
        reads = [each for each in self._operations if each.kind != "write"]
        tables = {end.table for each in reads for end in each.inputs}
        said = [each for each in self._said if each.ref.partition("#")[0] in tables]
        return self._run(preview_fields, fields, reads, said)

    def mask(
        self, frame: Frame, fields: Mapping[str, FieldRef], tag: str, *, by: Any = None
    ) -> tuple[Frame, dict[str, FieldRef]]:
        """Replace the values of each column whose field has the tag, in a pandas or Arrow table, by `by` or nulls.

        Gives the new table and the fields as they are now. The masked ones have the property `anonymized`.
        """
        tagged = [
            name
            for name, found in zip(fields, self._preview(_fields(fields.values())), strict=True)
            if tag in found.tags
        ]
        masked, now = frames.replaced(frame, tagged, by), dict(fields)
        for name in tagged:
            now |= self.transform("mask", fields[name], name, masks=True, properties={"anonymized": True})
        return masked, now

    def stamp(self, frame: Frame, source: str, keys: Sequence[str] = ("publisher",), **values: PropertyValue) -> Frame:
        """Add columns to a pandas or Arrow table: `source_file`, and the source's properties under `keys`.

        `values` are further columns, and take the place of properties of the same name.
        """
        file = self._run(show, source)
        known = {**file.properties, **values}
        if missing := [key for key in _names(keys) if key not in known]:
            raise InvalidInputError(f"{file.ref} has no property {missing[0]!r}. Set it, or pass it as an argument.")
        columns = {**{key: known[key] for key in _names(keys)}, **values, "source_file": file.ref}
        return cast(Frame, frames.stamped(frame, columns))
