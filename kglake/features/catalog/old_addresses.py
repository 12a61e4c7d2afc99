"""Leads from any page's address that has the former REF of a renamed or moved resource to the present one."""

from __future__ import annotations

from contextlib import suppress

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import KglakeError
from kglake.model.refs import Resolver, ref_of
from kglake.store.view import View
from kglake.web.hooks import section
from kglake.web.pages.filters import here
from kglake.web.pages.frame import done, viewer

pages = section("old_addresses")


def _present_ref(view: View, ref: str) -> str | None:
    resolver = Resolver(view)
    found = None if resolver.find(ref) else resolver.renamed(ref)
    return found and ref_of(view, found)


@pages.after_app_request
def follow_renames(response: Response) -> Response:
    """It asks the viewer's own history, so what is hidden stays not found. The old name may be used again later."""
    if response.status_code == 404 and request.method == "GET" and request.blueprint:
        for name in ("ref", "path", "directory"):
            with suppress(KglakeError):
                if (old := request.args.get(name)) and (
                    now := viewer().look(request.args.get("at") or None, _present_ref, old)
                ):
                    return done(here(**{name: now}), f"{old} is now {now}.")
    return response
