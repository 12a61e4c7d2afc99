"""What is imported, in no system's terms."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kglake.model.properties import PropertyValue


def native_text(value: object) -> str:
    """JSON without ASCII escapes, behind which a purge would not find a value."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True).encode(errors="replace").decode()


@dataclass(frozen=True)
class Incoming:
    """One object of another system. `id` is unique there, and `type` is that system's name for its type.

    A field is found by its `name` in its `parent`, which is the id of a table or a field, in this batch or an earlier
    one. Anything else is found by `path`, by its id, or by any of its `urls`, such as a location or
    `hive://cluster/db.table`. If the catalog lacks it, it is made under its `path`, else its first URL.

    `iri` and `path` are those of a kglake that exported it, and are None for the system's own objects. `inherited` tags
    are shown and not assigned, and `stopped` ones are kept from reaching it. `members` has the ids of all its direct
    fields, so that others are deleted.

    What is None stays as it was last imported. With `merges`, so do the properties and URLs that it does not name,
    and an `object` keeps the kind that it had. `labels` are those of its `tags` that some messages leave out.

    Where messages name an object now by its permanent `key` and now by its present `alias`, `id` is whichever this
    batch uses, and the batch says that it `has_aliases`. `aliases` are further ids, by which a reader looks records up.

    `native` is what the system's own writer needs to export it as it came, as JSON by key.
    """

    id: str
    type: str
    kind: Literal["table", "file", "field", "object"]
    name: str | None = None
    urls: tuple[str, ...] = ()
    parent: str | None = None
    iri: str | None = None
    path: str | None = None
    link: str | None = None
    title: str | None = None
    description: str | None = None
    tags: tuple[str, ...] | None = None
    inherited: tuple[str, ...] | None = None
    stopped: tuple[str, ...] | None = None
    owners: tuple[str, ...] | None = None
    properties: Mapping[str, PropertyValue] | None = None
    merges: bool = False
    is_file: bool | None = None
    position: int | None = None
    data_type: str | None = None
    native_type: str | None = None
    row_count: int | None = None
    members: tuple[str, ...] | None = None
    labels: tuple[str, ...] | None = None
    key: str | None = None
    alias: str | None = None
    aliases: tuple[str, ...] | None = None
    native: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Flow:
    """Lineage: each output is derived from all `inputs`, and influenced by all `indirect` ones. Ends are ids.

    It takes the place of the earlier flow with its id. `native` is as for an object.
    """

    id: str
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    indirect: tuple[str, ...] = ()
    kind: str = "process"
    description: str | None = None
    native: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Batch:
    """What is recorded as one commit. Objects with one id are applied in their order, and `deleted` ids last.

    `broader` gives tags their broader tags. If it `is_whole`, all that earlier pulls brought and it lacks is deleted,
    except the `unread` ids: the server has those, and does not let this account read them.
    """

    objects: tuple[Incoming, ...] = ()
    flows: tuple[Flow, ...] = ()
    deleted: tuple[str, ...] = ()
    broader: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    is_whole: bool = False
    warnings: tuple[str, ...] = ()
    has_aliases: bool = False
    unread: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sent:
    """What our pushes put on an object that a pull has brought back, and is therefore not the system's word."""

    iri: str
    is_ours: bool
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
