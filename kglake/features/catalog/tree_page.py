"""The pages that list the lake: the first page with its sources, and the directory tree, now or as it was."""

from __future__ import annotations

from dataclasses import dataclass

from flask import redirect, request
from werkzeug.wrappers import Response

from kglake.features.catalog.resources import ls
from kglake.sources.schemes import is_database
from kglake.store.terms import Term, iri, text_of
from kglake.store.view import View
from kglake.store.vocabulary import EXTERNAL, KGL
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import lake, page, viewer
from kglake.web.pages.refusals import ROWS

pages = section("tree")

_MOST_BRANCHES, _MOST_SOURCES = 25, 12


@pages.app_template_global()
def is_external(address: str) -> bool:
    """Whether the resource with this IRI is known only from lineage, and from no scan."""
    return Term(f"<{address}>") in EXTERNAL


def _kind_of_source(view: View, root: Term) -> str:
    locations = (view.object(source, KGL.location) for source in view.subjects(KGL.root, root))
    return "database" if any(each and is_database(text_of(each)) for each in locations) else "files"


@pages.get("/")
def home() -> Response:
    top = ls(viewer(), limit=ROWS)
    sources, systems = ([each for each in top.items if is_external(each.iri) == side] for side in (False, True))
    with viewer().read() as store:
        has_paths = store.has(p=KGL.path)
        kinds = {each.path: _kind_of_source(store, iri(each.iri)) for each in sources[:_MOST_SOURCES]}
    is_empty = not (has_paths or lake().datapoints.ls(limit=1))
    has_more = bool(top.next_cursor or sources[_MOST_SOURCES:] or systems[_MOST_SOURCES:])
    return page("home.html", is_empty=is_empty, sources=kinds, systems=systems[:_MOST_SOURCES], has_more=has_more)


@dataclass(frozen=True)
class Level:
    """The first directories in `parent`, and the one of them that is `open`."""

    parent: str
    paths: tuple[str, ...]
    has_more: bool
    open: str | None


@pages.app_template_global()
def folder_levels(trail: tuple[str, ...], at: str | None) -> list[Level]:
    levels = []
    for parent, opened in zip(("", *trail), (*trail, None), strict=True):
        found = ls(viewer(), parent, limit=_MOST_BRANCHES, at=at, directories=True)
        scanned_first = sorted(found.items, key=lambda each: is_external(each.iri))
        paths = dict.fromkeys([*(each.path for each in scanned_first), *filter(None, [opened])])
        levels.append(Level(parent, tuple(paths), bool(found.next_cursor), opened))
    return levels


@pages.app_template_filter()
def short(ref: str, holder: str) -> str:
    """A REF without that of what holds it."""
    if holder and ref.startswith(holder) and ref[len(holder) :][:1] in "/.#":
        return ref[len(holder) + 1 :].lstrip("/" if holder.endswith(":") else "")
    return ref.rpartition("/")[2] if "://" in holder else ref  # an external table keeps its own spelling of the host


@pages.app_template_filter()
def kind(kinds: tuple[str, ...]) -> str:
    return {"directory": "folder"}.get(kinds[-1], kinds[-1]) if kinds else "resource"


@pages.get("/tree")
def tree() -> Response:
    path, at = request.args.get("path", "").strip("/"), request.args.get("at") or None
    folder = lake().show(path, at=at) if path else None
    if folder and "directory" not in folder.kinds:
        return redirect(link("/resource", ref=folder.ref, at=at))
    entries = ls(viewer(), path, cursor=request.args.get("cursor"), limit=ROWS, at=at)
    return page("tree.html", folder=folder, entries=entries, at=at)


LINKS["menu.browse"].append(
    Link(20, "/tree", "Folders", hint="Tables by where they are stored", commands=("kglake ls",))
)
