"""What an exchange target provides for pushes and pulls."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from kglake.features.sync.batches import Batch
from kglake.features.sync.items import Item

if TYPE_CHECKING:
    from kglake.features.sync.config import RemoteConfig
    from kglake.features.sync.state import State
    from kglake.io.http import Client

# Why each item that the server turned down was, by IRI. The next push tries those again.
Failures: TypeAlias = Mapping[str, str]
# Gives the ids of the objects and flows that the catalog has from earlier pulls.
Pulled: TypeAlias = Callable[[], Collection[str]]


@dataclass(frozen=True)
class Change:
    """An item to bring up to date, in its `unit`. `before` is the version last tried, if any, without its fields.

    Unless it `is_sure`, the server may hold that version, an earlier one or none. The edges of `before` are all those
    of ours that may be there.
    """

    item: Item
    unit: Item
    before: Item | None
    is_sure: bool


class Connector(Protocol):
    """A push works out what differs, and calls these in this order, in batches, and only if there is work.

    Any call may be repeated after a crash. An error that it raises ends the push, and the next one resumes.
    """

    def prepare(self, hierarchy: Mapping[str, tuple[str, ...]]) -> None:
        """Once: make types or containers, and bring the tag hierarchy up to date."""

    def remove(self, items: Sequence[Item]) -> Failures:
        """Delete what we made, or tried to, with its lineage. Fields come before their parents. None is `theirs`."""

    def send(self, changes: Sequence[Change]) -> Failures:
        """Make or update these, all but their lineage. Parents come first, and a unit is never split.

        Keep their ids with `State.keep_ids`, and settle their tags with `State.plan_tags`.
        """

    def link(self, changes: Sequence[Change]) -> Failures:
        """Bring the edges into these items up to date. Every `send` is done by now."""

    def fetch(self, pulled: Pulled) -> Iterator[Batch]:
        """What there is to import, our own objects included, and best without our own lineage.

        Each batch is committed before the next is asked for, so offsets can be saved after the `yield`. In a dry run
        the iterator is not resumed after the first.

        A whole batch removes what was `pulled` and is not in it. A paged list can miss an object, so ask the server
        for each of those by its id first.
        """


class Target(Protocol):
    """What an entry point in `kglake.targets` names. A module will do."""

    @property
    def CONFIG(self) -> type[RemoteConfig]:
        """The model of its section in the config file."""

    def connect(self, config: Any, client: Client, state: State) -> Connector:
        """It sends no request yet. `config` is an instance of `CONFIG`."""
