"""`lake.tags`, `lake.owners` and `lake.properties`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from kglake.features.catalog import descriptions, links
from kglake.features.catalog.links import Name
from kglake.features.tags import suggestions, tags
from kglake.features.tags.suggestions import Suggestion
from kglake.features.tags.tags import Tag
from kglake.features.topics import suggestions as enriching
from kglake.features.topics.suggestions import MOST_GIVEN, SuggestReport
from kglake.kernel.operation import Outcome, Runner, gather
from kglake.model.names import each_a_name
from kglake.model.properties import PropertyValue, property_literal


class Tagged(Protocol):
    """A `Lake`."""

    @property
    def tags(self) -> Tags: ...


@dataclass(frozen=True)
class Tags:
    _run: Runner

    def add(self, ref: str, *names: str) -> Outcome:
        """Assign tags to a resource. A tag is made when it is first named."""
        return self._run(tags.add_tags, ref, each_a_name(names))

    def remove(self, ref: str, *names: str) -> Outcome:
        """Take tags off a resource, whoever assigned them. A tags file that had them does not put them back."""
        return self._run(tags.remove_tags, ref, each_a_name(names))

    def nest(self, tag: str, broader: str) -> Outcome:
        """Place a tag under a broader one."""
        return self._run(tags.nest_tag, tag, broader)

    def unnest(self, tag: str, broader: str) -> Outcome:
        """Take a tag out from under a broader one."""
        return self._run(tags.unnest_tag, tag, broader)

    def ls(self) -> tuple[Tag, ...]:
        """All tags, by label."""
        return gather(lambda cursor, size: self._run(tags.list_tags, cursor, size))

    def suggestions(self, ref: str = "") -> tuple[Suggestion, ...]:
        """The suggested tags that are neither accepted nor dismissed: all, or those at or under a resource."""
        return gather(lambda cursor, size: self._run(suggestions.list_suggestions, ref, cursor, size))

    def suggest(self, *, source: Tagged | None = None, dry_run: bool = False) -> SuggestReport:
        """Suggest tags for the tables that have none, learned from this lake's tables or from the `source` lake's."""
        examples = None
        if source is not None:
            read = source.tags._run
            examples = gather(lambda cursor, size: read(enriching.list_tag_examples, cursor, size), MOST_GIVEN)
        return self._run(enriching.suggest_tags, examples, dry_run)

    def accept(self, ref: str, *names: str, dry_run: bool = False) -> Outcome:
        """Assign the tags that are suggested at or under a resource: all, or only those named."""
        return self._run(suggestions.accept_suggestions, ref, each_a_name(names), dry_run)

    def dismiss(self, ref: str, *names: str, dry_run: bool = False) -> Outcome:
        """Reject the tags that are suggested at or under a resource. They are not suggested again."""
        return self._run(suggestions.dismiss_suggestions, ref, each_a_name(names), dry_run)


@dataclass(frozen=True)
class Owners:
    _run: Runner

    def add(self, ref: str, *names: str) -> Outcome:
        """Name people or teams as owners of a resource."""
        return self._run(descriptions.add_owners, ref, each_a_name(names))

    def remove(self, ref: str, *names: str) -> Outcome:
        """Remove owners from a resource."""
        return self._run(descriptions.remove_owners, ref, each_a_name(names))


@dataclass(frozen=True)
class Properties:
    _run: Runner

    def set(self, ref: str, properties: Mapping[str, PropertyValue]) -> Outcome:
        """Give keys their values on a resource. Other keys stay as they are."""
        for key, value in properties.items():
            property_literal(key, value)  # refuses here what JSON would quietly convert
        return self._run(descriptions.set_properties, ref, properties)

    def remove(self, ref: str, *keys: str) -> Outcome:
        """Remove keys and their values from a resource."""
        return self._run(descriptions.remove_properties, ref, each_a_name(keys))

    def ls(self) -> tuple[Name, ...]:
        """The keys that are in use."""
        return self._run(links.list_keys)
