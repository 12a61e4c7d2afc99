"""Shows a data point or a dashboard by its title wherever a text has its REF, which is an IRI or a made-up URL."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from flask import g

from kglake.errors import KglakeError
from kglake.kernel.operation import Session
from kglake.model.refs import resolve
from kglake.model.titles import first_text, last_title
from kglake.store.terms import iri
from kglake.store.vocabulary import DCT

# A mark at its end belongs to the sentence.
_IRI = re.compile(r"""(?<![\w/:])(?:urn:(?!kglake:(?!datapoint:))|(?:https?|exposure)://)[^\s<>"]*[^\s<>".,:;')]""")


def _title(name: str, session: Session) -> str:
    titles: dict[str, str] = g.setdefault("titles", {})
    if name not in titles:
        titles[name] = name
        with suppress(KglakeError), session.read() as view:
            if name.startswith("exposure:"):
                titles[name] = first_text(view, resolve(view, name), DCT.title) or name
            else:
                titles[name] = last_title(view, iri(view.iris.stored_name(name))) or name
    return titles[name]


def titled(text: str, viewer: Callable[[], Session | None]) -> str:
    """For a REF, or a sentence that has some. Those with the same title keep their IRIs, which tell them apart."""
    if not (names := set(_IRI.findall(text))) or not (session := viewer()):
        return text
    uses = Counter(_title(each, session) for each in names)
    return _IRI.sub(lambda found: title if uses[title := _title(found[0], session)] == 1 else found[0], text)
