"""The first page: what the lake holds, its topics, and what changed last."""

from __future__ import annotations

from contextlib import suppress

from werkzeug.wrappers import Response

from kglake.errors import StorageError, UnavailableError
from kglake.features.catalog.resources import ls
from kglake.features.search.background import progress
from kglake.features.search.results import Facet
from kglake.features.topics.pages import top_topic
from kglake.web.pages.frame import lake, page, section, viewer

pages = section("home")

# Enough for the search index to take in a few edits.
_PATIENCE = 0.5


def _facets() -> tuple[Facet, ...] | None:
    """None while the search index is being made. If that fails, the search page says why."""
    from kglake.features.search.follower import overview

    with suppress(StorageError, UnavailableError):
        return overview(viewer()) if progress(viewer(), _PATIENCE) is None else None
    return None


@pages.get("/")
def home() -> Response:
    facets, sources = _facets(), ls(viewer(), limit=12)
    return page(
        "home.html",
        is_empty=not (facets if facets is not None else sources.items or lake().datapoints.ls(limit=1)),
        is_counted=facets is not None,
        sources=sources,
        kinds={each.value: each.count for each in facets or () if each.key == "kind"},
        tags=[each for each in facets or () if each.key == "tag"],
        top=top_topic(),
        commits=lake().history(limit=6),
    )
