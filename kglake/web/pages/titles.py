"""Shows a data point by its title wherever a text has its IRI. It has no path, so the IRI is its REF."""

from __future__ import annotations

import re
from contextlib import suppress

from flask import g

from kglake.errors import KglakeError
from kglake.model.titles import last_title
from kglake.store.terms import iri
from kglake.web.hooks import section
from kglake.web.pages.frame import viewer

pages = section("titles")

# A mark at its end belongs to the sentence.
_IRI = re.compile(r"""(?<![\w/])(?:urn:(?!kglake:(?!datapoint:))|https?://)[^\s<>"]*[^\s<>".,:;')]""")


def _title(name: str) -> str:
    titles: dict[str, str] = g.setdefault("titles", {})
    if name not in titles:
        titles[name] = name
        with suppress(KglakeError), viewer().read() as view:
            titles[name] = last_title(view, iri(view.iris.stored_name(name))) or name
    return titles[name]


@pages.app_template_filter()
def titled(text: object) -> str:
    """A REF, or a sentence that has some."""
    return _IRI.sub(lambda found: _title(found[0]), str(text))
