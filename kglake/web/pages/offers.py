"""Tells templates what the viewer may do, so that no page offers a form that the write path would refuse."""

from __future__ import annotations

from contextlib import suppress
from urllib.parse import urlsplit

from flask import request

from kglake.access.rule import Verdict
from kglake.errors import KglakeError
from kglake.model.refs import resolve
from kglake.model.rights import UNRESTRICTED, verdict_on
from kglake.web.hooks import PUBLIC_PATHS, SCOPES, section
from kglake.web.pages.frame import is_read_only, viewer

pages = section("offers")


@pages.app_template_global()
def may_post(address: str) -> bool:
    """Whether the viewer's token may send a form there. The macro `form` asks, so this holds for every form."""
    path = urlsplit(address).path
    return path in PUBLIC_PATHS or not is_read_only() or "read" in SCOPES.get(path, ())


def _verdict(ref: str) -> Verdict:
    if is_read_only() or request.args.get("at"):
        return Verdict("", "nothing can be changed from here")
    session = viewer()
    if session.account:
        with suppress(KglakeError), session.read() as view:
            return verdict_on(session, view, resolve(view, ref))
    return UNRESTRICTED


@pages.app_template_global()
def may_change(ref: str) -> bool:
    """Whether the viewer may write to this resource. Nobody may in a past state."""
    return "w" in _verdict(ref).rights


@pages.app_template_global()
def may_manage(ref: str) -> bool:
    """Whether the viewer owns it, or is an admin with every right on it."""
    return _verdict(ref).manages
