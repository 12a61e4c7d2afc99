"""How templates spell numbers, times, addresses, owners and people's descriptions."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from flask import request
from markupsafe import Markup

from kglake.io.markdown import as_html, as_plain
from kglake.wording import count, size


def link(path: str, /, **arguments: Any) -> str:
    """The address of a page. Arguments that are None or empty are left out."""
    query = urlencode({key: it for key, it in arguments.items() if it not in (None, "")}, doseq=True, safe="/:@")
    return f"{path}?{query}" if query else path


def here(**changes: Any) -> str:
    """This page's address, with some arguments changed."""
    return link(request.path, **(request.args.to_dict(flat=False) | changes))


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,}"


def when(time: datetime | None) -> str:
    """In UTC, until the page's script puts it in the reader's own zone."""
    if time is None:
        return ""
    time = time.astimezone(UTC)
    return Markup('<time datetime="{}">{}</time>').format(time.isoformat(), f"{time:%Y-%m-%d %H:%M} UTC")


def markdown(text: str | None) -> str:
    return Markup('<div class="markdown">{}</div>').format(Markup(as_html(text))) if text else ""


def summary(text: str | None, length: int = 200) -> str:
    """The start of a description as plain text, for a list or a hint."""
    plain = as_plain((text or "")[: length * 10])
    return plain if len(plain) <= length else plain[:length].rsplit(" ", 1)[0] + "…"


def owner_links(names: str | Iterable[str] | None) -> str:
    """One owner's name or several, each as a link to its page."""
    listed = filter(None, [names] if isinstance(names, str) else names or ())
    return Markup(", ").join(Markup('<a href="{}">{}</a>').format(link("/owners", name=it), it) for it in listed)


GLOBALS = {"link": link, "here": here, "count": count}
FILTERS = {"number": number, "size": size, "when": when}
FILTERS |= {"markdown": markdown, "summary": summary, "owner_links": owner_links}
