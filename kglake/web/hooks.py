"""All that a feature can add to the server. It does so from the modules that its `Feature` lists as `pages`.

A slot is a named place on a page. The page fills it with `links(slot, ...)` or `cards(slot, ...)`, and any further
arguments go to the functions that were given for that slot. What has the lower `order` comes first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

from flask import Blueprint, Response, render_template, request
from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from kglake.access.registry import Scope
from kglake.kernel.operation import Session
from kglake.kernel.service import Service

F = TypeVar("F", bound=Callable[..., Any])

# The slots of the menu, each with its heading.
_MENU = {"menu.browse": "Browse", "menu.manage": "Manage", "menu.govern": "Govern", "menu.query": "Query"}

SECTIONS: list[Blueprint] = []
# By path: a view outside /api/v1 that is no page, such as a standard protocol, and its methods.
PROTOCOLS: dict[str, tuple[Callable[..., Response], tuple[str, ...]]] = {}
# By path: a POST whose body another standard fixes, and the types of its request and its answer.
RECEIVERS: dict[str, tuple[Callable[[Session], object], Any, type]] = {}
# By path of a protocol or a receiver: the limited tokens that may POST to it. A read-only one still cannot edit.
SCOPES: dict[str, set[Scope]] = {}
# The pages for those who have not signed in.
PUBLIC_PATHS: set[str] = set()
# By operation: what changes its REST response, given that and the result.
FINISHERS: dict[Callable[..., Any], Callable[[Response, Any], Response]] = {}
# The paths whose bodies are files to keep. They may be as large as `file_mb`, and report their progress.
FILE_PATHS: set[str] = set()
# Each is entered with the service and the default actor before the first request, and left after the last.
WHILE_SERVING: list[Callable[[Service, str], AbstractContextManager[None]]] = []


def section(name: str) -> Blueprint:
    """For the routes of pages. They get `lake()`, the defences of forms, and failures as pages."""
    SECTIONS.append(Blueprint(name, __name__))
    return SECTIONS[-1]


def protocol(path: str, *methods: str) -> Callable[[F], F]:
    def register(view: F) -> F:
        PROTOCOLS[path] = view, methods
        return view

    return register


@dataclass(frozen=True)
class Link:
    """A menu's entry, a tab or a button. A `name` that depends on the viewer is a function.

    The menu shows the `hint` under the name, to tell a newcomer what the page is for. A message that advises one of
    its `commands`, such as `kglake ls`, links to the page instead.
    """

    order: int
    path: str
    name: str | Callable[[], str]
    when: Callable[..., object] | None = None
    also: tuple[str, ...] = ()
    hint: str = ""
    commands: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.name if isinstance(self.name, str) else self.name()

    @property
    def is_current(self) -> bool:
        """Whether the page is under its path, or `also` under one of those."""
        return request.path.startswith((self.path, *self.also))


@dataclass(frozen=True)
class Card:
    """A part of another feature's page. `template` gets that page's values and its own, and is left out for None."""

    order: int
    template: str
    values: Callable[..., Mapping[str, Any] | None] = lambda *_: {}


LINKS, CARDS = defaultdict[str, list[Link]](list), defaultdict[str, list[Card]](list)


def links(slot: str, *arguments: object) -> list[Link]:
    ordered = sorted(LINKS.get(slot, ()), key=lambda each: (each.order, each.path))
    return [each for each in ordered if not each.when or each.when(*arguments)]


def menu() -> dict[str, list[Link]]:
    """The menu's headings with their entries. A heading without any is left out."""
    return {heading: found for slot, heading in _MENU.items() if (found := links(slot))}


@pass_context
def cards(context: Context, slot: str, *arguments: object) -> Markup:
    return Markup().join(
        Markup(render_template(each.template, **{**context.get_all(), **values}))
        for each in sorted(CARDS.get(slot, ()), key=lambda each: (each.order, each.template))
        if (values := each.values(*arguments)) is not None
    )
