"""`lake.tags`."""

from __future__ import annotations

from kglake.features.tags import suggestions, tags
from kglake.features.tags.suggestions import Suggestion
from kglake.features.tags.tags import Tag
from kglake.kernel.calls import Calls, forward
from kglake.kernel.operation import Outcome, gather
from kglake.model.names import each_a_name


class Tags(Calls, under="tags"):
    nest = forward(tags.nest_tag)
    unnest = forward(tags.unnest_tag)

    def add(self, ref: str, *names: str) -> Outcome:
        """Assign tags to a resource. A tag is made when it is first named."""
        return self._run(tags.add_tags, ref, each_a_name(names))

    def remove(self, ref: str, *names: str) -> Outcome:
        """Take tags off a resource, whoever assigned them. A tags file that had them does not put them back."""
        return self._run(tags.remove_tags, ref, each_a_name(names))

    def ls(self) -> tuple[Tag, ...]:
        """All tags, by label."""
        return gather(lambda cursor, size: self._run(tags.list_tags, cursor, size))

    def suggestions(self, ref: str = "") -> tuple[Suggestion, ...]:
        """The suggested tags that are neither accepted nor dismissed: all, or those at or under a resource."""
        return gather(lambda cursor, size: self._run(suggestions.list_suggestions, ref, cursor, size))

    def accept(self, ref: str, *names: str, dry_run: bool = False) -> Outcome:
        """Assign the tags that are suggested at or under a resource: all, or only those named."""
        return self._run(suggestions.accept_suggestions, ref, each_a_name(names), dry_run)

    def dismiss(self, ref: str, *names: str, dry_run: bool = False) -> Outcome:
        """Reject the tags that are suggested at or under a resource. They are not suggested again."""
        return self._run(suggestions.dismiss_suggestions, ref, each_a_name(names), dry_run)
