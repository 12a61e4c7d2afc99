"""`lake.tags`."""

from __future__ import annotations

from kglake.features.tags import suggestions, tags
from kglake.kernel.calls import Calls, forward, listing


class Tags(Calls, under="tags"):
    nest = forward(tags.nest_tag)
    unnest = forward(tags.unnest_tag)
    add = forward(tags.add_tags)
    remove = forward(tags.remove_tags)
    accept = forward(suggestions.accept_suggestions)
    dismiss = forward(suggestions.dismiss_suggestions)
    ls = listing(tags.list_tags)
    suggestions = listing(suggestions.list_suggestions)
