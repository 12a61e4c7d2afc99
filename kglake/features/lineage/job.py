"""`lake.run`: what a Python job declares while it works. It is stored once, when the block ends."""

from __future__ import annotations

import threading
import uuid
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, count
from types import TracebackType
from typing import Any, Self, TypeAlias, TypeVar, cast

from kglake.errors import InvalidInputError, KglakeError, NotFoundError
from kglake.features.lineage import frames
from kglake.features.lineage.declarations import Declared, FieldRef, Policy, Said, check_policy, measures_of
from kglake.features.lineage.recorder import (
    FieldMetadata,
    preview_fields,
    record_run,
    show_input,
)
from kglake.kernel.operation import Outcome, Runner
from kglake.model.labels import check_text, clean_label
from kglake.model.properties import PropertyValue, property_literal
from kglake.store.vocabulary import KGL

Frame = TypeVar("Frame")
Names: TypeAlias = str | Iterable[str]
Fields: TypeAlias = FieldRef | Iterable[FieldRef] | Mapping[str, FieldRef]
Properties: TypeAlias = Mapping[str, PropertyValue]
_MEASURES = KGL.rowsWritten, KGL.warningCount, KGL.errorCount, KGL.qualityScore
# The runs whose `with` blocks are open: all of them, and those of this thread or task.
_OPEN: set[Run] = set()
_OPEN_HERE: ContextVar[tuple[Run, ...]] = ContextVar("open runs", default=())


def open_run(runner: Runner) -> Run | None:
    """The innermost run of this lake around the caller. A thread in none belongs to the lake's only open run."""
    if here := [each for each in _OPEN_HERE.get() if each in _OPEN and each._run == runner]:
        return here[-1]
    anywhere = [each for each in tuple(_OPEN) if each._run == runner]
    return anywhere[0] if len(anywhere) == 1 else None


def _names(given: Names) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if odd := [each for each in names if not isinstance(each, str)]:
        raise InvalidInputError(f"A name, tag or REF must be text, not {type(odd[0]).__name__}.")
    return names


def _labels(given: Names) -> tuple[str, ...]:
    return tuple(clean_label(each, "A tag or key") for each in _names(given))


def _properties(given: Properties | None) -> dict[str, PropertyValue]:
    """The scalars of NumPy, which pandas gives, become Python's."""
    if not isinstance(given, Mapping | None):
        raise InvalidInputError("Give properties as a mapping, such as {'anonymized': True}.")
    plain = {key: it.item() if getattr(it, "shape", None) == () else it for key, it in cast(Any, given or {}).items()}
    for key, value in zip(_labels(plain), plain.values(), strict=True):
        property_literal(key, value)
    return plain


def _fields(given: Fields) -> tuple[FieldRef, ...]:
    several = given.values() if isinstance(given, Mapping) else given
    fields = tuple(several) if isinstance(several, Iterable) else (several,)
    if not all(isinstance(each, FieldRef) for each in fields):
        raise InvalidInputError("Give fields as `read` and `transform` return them, such as fields['email'].")
    return fields


class Run:
    """A run of a pipeline. After the block, `outcome` is its commit.

    Arguments are checked as they are given, so that a mistake does not wait for the end of the job.
    """

    def __init__(self, run: Runner, pipeline: str, policy: Policy, id: str | None) -> None:
        check_policy(policy)
        clean_label(_names([pipeline])[0], "A pipeline's name")
        self._run, self.pipeline, self._policy, self.id = run, pipeline, policy, str(id or uuid.uuid4())
        self.id = clean_label(self.id, "A run's id")
        self._started = datetime.now(UTC)
        self._operations: list[Declared] = []
        self._said: list[Said] = []
        self._names: set[str] = set()
        self._read: dict[str, dict[str, FieldRef]] = {}
        self._turn = threading.Lock()
        self.outcome: Outcome | None = None

    def __enter__(self) -> Self:
        _OPEN.add(self)
        _OPEN_HERE.set((*_OPEN_HERE.get(), self))
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        """An error is recorded by its type alone, since its text may hold data."""
        _OPEN.discard(self)
        _OPEN_HERE.set(tuple(each for each in _OPEN_HERE.get() if each is not self))
        head = self.id, self.pipeline, self._started, max(self._started, datetime.now(UTC))
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.outcome = self._run(record_run, *head, self._operations, self._said, self._policy)
            return
        try:
            self.outcome = self._run(record_run, *head, self._operations, self._said, failure=type(error).__name__)
        except KglakeError as second:
            error.add_note(f"The failed run could not be recorded: {second}")

    def _refuse_ended(self) -> None:
        if self.outcome:
            raise InvalidInputError(f"The run {self.id} has ended. Declare inside the `with` block, or start another.")

    def _say(self, said: Said) -> None:
        self._refuse_ended()
        _names([said.ref])
        self._said.append(said)

    def _named(self, kind: str, name: str | None, *texts: str | None) -> str:
        self._refuse_ended()
        _labels([kind, name or kind])
        for text in _names(filter(None, texts)):
            check_text(text, "A description or stage")
        if name in self._names:
            raise InvalidInputError(f"This run already has an operation called {name!r}.")
        numbered = (f"{kind}-{number}" for number in count(len(self._names) + 1))
        chosen = name or next(each for each in chain([kind], numbered) if each not in self._names)
        self._names.add(chosen)
        return chosen

    def read(
        self, ref: str, fields: Names | None = None, *, description: str | None = None, stage: str | None = None
    ) -> dict[str, FieldRef]:
        """Read a table's fields, all or some, and give them by name.

        Of a file without fields, such as one that is read line by line, name the in-flight fields that reading makes.
        A URL that is not in the catalog is an external dataset, whose fields must be named.
        """
        name = self._named("read", None, *_names([ref]), description, stage)
        is_external = "://" in ref and fields is not None
        resource = None if is_external else self._run(show_input, ref)
        if resource and resource.gone and not resource.kinds:
            raise NotFoundError(f"{resource.ref} is gone from its source. Scan that again if it is back.")
        if resource and resource.status and resource.status.state == "deprecated":
            warnings.warn(str(resource.status), FutureWarning, stacklevel=2)  # a job seldom looks at its outcome
        if resource and not resource.fields:
            made = {each: FieldRef(each, operation=name) for each in _names(fields or ())}
            ends = (FieldRef(None, ref),), tuple(made.values())
            self._operations.append(Declared(name, "read", *ends, description=description, stage=stage))
            return made
        present = [each for each in resource.fields if resource.gone or not each.gone] if resource else []
        known = {each.name or "": each.ref[len(resource.ref) + 1 :] for each in present} if resource else {}
        found = {each: FieldRef(known.get(each, each), ref) for each in _names(known if fields is None else fields)}
        self._operations.append(Declared(name, "read", tuple(found.values()), description=description, stage=stage))
        return found

    def _note_read(
        self, ref: str, frame: Frame, names: Mapping[str, str], filters: Iterable[str], tag: str | None
    ) -> Frame:
        """Declare what `lake.read` gave, and mask it.

        The frame's columns and the `filters` that chose its rows are spelled as in a REF. `names` has their own names.
        """
        with self._turn:
            read = self.read(ref, dict.fromkeys([*names, *filters]))
            fields = {step: read[step] for step in names}
            if tag is not None:
                frame, fields = self.mask(frame, fields, tag)
            uses = Counter(names.values())
            self._read[ref] = {name if uses[name] == 1 else step: fields[step] for step, name in names.items()}
        return frame

    def fields(self, ref: str) -> dict[str, FieldRef]:
        """The fields of the columns that `lake.read` last gave for this REF, to pass to `transform` and `write`."""
        if ref not in self._read:
            raise InvalidInputError(
                f"This run has not called `lake.read({ref!r})`. To only declare it, use `run.read`."
            )
        return dict(self._read[ref])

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
        name = self._named(kind, name, description, stage)
        made = {each: FieldRef(each, operation=name) for each in _names(outputs)}
        ends = _fields(inputs), tuple(made.values()), _fields(indirect)
        flags = keeps_properties or bool(pass_keys), masks, stop_all
        lists = _labels(stop_tags), _labels(stop_keys), _labels(pass_tags), _labels(pass_keys), _labels(tags)
        self._operations.append(
            Declared(name, kind, *ends, description, stage, *flags, *lists, _properties(properties))
        )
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
        if not isinstance(fields, Mapping) or not fields:
            raise InvalidInputError("Give the fields to write by name, such as {'email': fields['email']}.")
        label = self._named("write", None, *_names([ref]), description, stage)
        step = Declared(label, "write", (), (), _fields(indirect), description, stage, True)
        for name, field in zip(_names(fields), fields.values(), strict=True):
            self._operations.append(replace(step, inputs=_fields(field), outputs=(FieldRef(name, ref),)))

    def made(self, ref: str, *, sources: Names = ()) -> None:
        """Say that this run made a file, a partition, or an object such as `model://churn`, from these input files."""
        self._say(Said(ref, made=True, sources=_names(sources)))

    def annotate(self, ref: str, *, tags: Names = (), properties: Properties | None = None) -> None:
        """Assign tags and set properties on a resource."""
        self._say(Said(ref, _labels(tags), _properties(properties)))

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
        plain: Any = measures_of(Said(ref, rows=rows, warnings=warnings, errors=errors, quality=quality))
        self._say(Said(ref, (), {}, *map(plain.get, _MEASURES)))

    def metadata(self, field: FieldRef) -> FieldMetadata:
        """The effective tags and the properties of any field, in flight or not, given what was declared so far."""
        return self._preview(_fields(field))[0]

    def _preview(self, fields: Sequence[FieldRef], tag: str | None = None) -> tuple[FieldMetadata, ...]:
        reads = [each for each in self._operations if each.kind != "write"]
        tables = {end.table for each in reads for end in each.inputs}
        said = [each for each in self._said if each.ref.partition("#")[0] in tables]
        return self._run(preview_fields, fields, reads, said, tag)

    def mask(
        self, frame: Frame, fields: Mapping[str, FieldRef], tag: str, *, by: Any = None
    ) -> tuple[Frame, dict[str, FieldRef]]:
        """Replace the values of each column whose field has the tag, in a pandas or Arrow table, by `by` or nulls.

        Gives the new table and the fields as they are now. The masked ones have the property `anonymized`.
        A tag that the catalog does not know is refused.
        """
        if not isinstance(fields, Mapping):
            raise InvalidInputError("Give the fields by the names of their columns, as `read` returns them.")
        (tag,) = _labels([tag])
        tagged = [name for name, it in zip(fields, self._preview(_fields(fields), tag), strict=True) if it.has_tag]
        masked, now = frames.replaced(frame, tagged, by), dict(fields)
        for name in tagged:
            now |= self.transform("mask", fields[name], name, masks=True, properties={"anonymized": True})
            self._operations[-1] = replace(self._operations[-1], masked_for=tag)
        return masked, now

    def stamp(self, frame: Frame, source: str, keys: Sequence[str] = ("publisher",), **values: PropertyValue) -> Frame:
        """Add columns to a pandas or Arrow table: `source_file`, and the source's properties under `keys`.

        `values` are further columns, and take the place of properties of the same name.
        """
        file = self._run(show_input, source, exact=True)
        known = {**file.properties, **values}
        if missing := [key for key in _names(keys) if key not in known]:
            raise InvalidInputError(f"{file.ref} has no property {missing[0]!r}. Set it, or pass it as an argument.")
        columns = {**{key: known[key] for key in _names(keys)}, **values, "source_file": file.ref}
        return cast(Frame, frames.stamped(frame, columns))
