"""Finds the people and the resources whose names hold a text, for the filters of history."""

from __future__ import annotations

import re
import unicodedata

from kglake.errors import InvalidInputError
from kglake.model.refs import ref_of
from kglake.store.label_index import name_key
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, DCT, HISTORY_GRAPH, KGL, PROV, RDF, REMOVED_GRAPH, SKOS

MOST_RESOURCES = 2000
_NAMING = (KGL.name, DCT.title, SKOS.prefLabel)


def _plain(name: str) -> str:
    """Without letter case or accents, so that "lopez" finds López."""
    return "".join(each for each in unicodedata.normalize("NFD", name_key(name)) if not "\u0300" <= each <= "\u036f")


def actors_like(view: View, part: str) -> list[str]:
    wanted, names = _plain(part), map(AGENT, view.subjects(RDF.type, PROV.Agent, HISTORY_GRAPH))
    return sorted(name for name in names if wanted and wanted in _plain(name))


def actors_meant(view: View, text: str) -> list[str]:
    """All that are like it, unless one is called exactly so: "ann" must not mix Joanna's commits with Ann's."""
    return [text] if view.has(AGENT[text], RDF.type, PROV.Agent, HISTORY_GRAPH) else actors_like(view, text)


def _names(store: Store) -> list[tuple[str, Term]]:
    """Each name once, however many columns have it. Those that resources had before a rename are among them."""
    names = {
        o for p in _NAMING for g in (DEFAULT_GRAPH, REMOVED_GRAPH) for _, o in store.pairs(None, p, None, g, None) or ()
    }
    for change in (each for p in _NAMING for each in store.subjects(KGL.property, p, HISTORY_GRAPH)):
        names.update(store.objects(change, KGL.oldValue, HISTORY_GRAPH))
    return [(_plain(text_of(name)), name) for name in sorted(names)]


def _called(view: View, name: Term) -> list[Term]:
    present = [each for p in _NAMING for g in (DEFAULT_GRAPH, REMOVED_GRAPH) for each in view.subjects(p, name, g)]
    changes = view.subjects(KGL.oldValue, name, HISTORY_GRAPH)
    renames = (each for each in changes if view.object(each, KGL.property, HISTORY_GRAPH) in _NAMING)
    return present + [it for each in renames for it in view.objects(each, KGL.resource, HISTORY_GRAPH)]


def resources_like(store: Store, part: str) -> set[Term]:
    """Those with the text in a name or a title, present or former. One with `/` or `#` is part of a REF."""
    wanted = _plain(part).rstrip("/#")
    if not (last := re.split("[/#]", wanted)[-1]):
        raise InvalidInputError("Give some letters of a name.")
    found = set[Term]()
    for plain, name in store.lists.get("names", _NAMING, lambda: _names(store)):
        if wanted in plain:
            found.update(_called(store, name))
        elif last != wanted and plain.startswith(last):
            found.update(each for each in _called(store, name) if wanted in _plain(ref_of(store, each)))
        if len(found) > MOST_RESOURCES:
            raise too_many(part)
    return found


def too_many(part: str) -> InvalidInputError:
    return InvalidInputError(
        f"{part[:80]!r} fits more than {MOST_RESOURCES:,} tables and fields. Give more of the name."
    )
