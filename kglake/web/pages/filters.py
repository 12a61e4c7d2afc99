"""How templates spell numbers, times and addresses."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from flask import request
from markupsafe import Markup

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


GLOBALS = {"link": link, "here": here, "count": count}
FILTERS = {"number": number, "size": size, "when": when}
