"""What is sent, in no system's terms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from kglake.features.sync.batches import Incoming
from kglake.model.properties import PropertyValue


@dataclass(frozen=True)
class Theirs:
    """An object that the system had first, by the id and type under which it was imported. Exports get `aliases`."""

    id: str
    type: str
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class End:
    """The far end of a lineage edge. It is an item that is sent too, or is `theirs`. `unit` is its table's IRI."""

    iri: str
    ref: str
    unit: str
    theirs: Theirs | None = None
    is_file: bool = False  # and no table


@dataclass(frozen=True)
class Process:
    """A process that the system had first, all of whose ends are `theirs` and are exported too."""

    theirs: Theirs
    native: Mapping[str, str]
    inputs: tuple[End, ...]
    outputs: tuple[End, ...]


@dataclass(frozen=True)
class Item:
    """A file, a table or a field. A file or table with all its `fields` is a unit.

    `iri` outlasts renames, and `ref` does not. `kinds` is `file`, `table`, both, or `field`. `parent` is the IRI of a
    field's table or enclosing field. `tags` are the effective ones. Those that are `inherited` follow from the lineage
    or the tag hierarchy that is sent along. The `stopped` ones are on its sources and do not reach it.

    For a push, nothing in it came from the system that it is read for. If the object itself did, it is `theirs`: it is
    never made, described or deleted there, and only gains and loses our tags and lineage.

    For an export nothing is held back. What is `theirs` has its `original` and the `processes` that lead into it, and
    has no `kinds` if it is of another type. One of ours has an `original` too, once the system has given it back.
    Whatever has an `original` also has `own`: the item as a push reads it, without its fields.
    """

    iri: str
    ref: str
    kinds: tuple[str, ...]
    name: str
    parent: str | None = None
    theirs: Theirs | None = None
    title: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    inherited: tuple[str, ...] = ()
    stopped: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    properties: Mapping[str, PropertyValue] = field(default_factory=dict)
    location: str | None = None
    media_type: str | None = None
    size: int | None = None
    modified: datetime | None = None
    row_count: int | None = None
    position: int | None = None
    data_type: str | None = None
    native_type: str | None = None
    derived_from: tuple[End, ...] = ()
    influenced_by: tuple[End, ...] = ()
    fields: tuple[Item, ...] = ()
    original: Incoming | None = None
    processes: tuple[Process, ...] = ()
    own: Item | None = None

    def walk(self) -> Iterator[Item]:
        """It and its fields at every depth, parents first."""
        yield self
        for each in self.fields:
            yield from each.walk()
