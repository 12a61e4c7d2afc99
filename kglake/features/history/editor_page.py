"""Without accounts, asks once who is editing. The browser keeps the name, and its edits are recorded under it."""

from __future__ import annotations

from datetime import timedelta
from typing import Any
from urllib.parse import quote

from flask import jsonify, request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, RefusedError
from kglake.kernel.actors import name_actor
from kglake.web.callers import ACTOR_COOKIE, actor_in_cookie
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.frame import done, open_session, page, viewer
from kglake.web.pages.refusals import given

pages = section("editor")

_KEPT = timedelta(days=400)  # the longest that browsers allow
_LONGEST_IN_MENU = 16


def _has_accounts() -> bool:
    return open_session(None).account is not None


@pages.route("/editor", methods=["GET", "POST"])
def editor() -> Response:
    if _has_accounts():
        raise RefusedError("This catalog has accounts, so each change is recorded under the name of its account.")
    if request.method != "POST":
        return page("editor.html", name=viewer().actor, error=None)
    is_script = request.headers.get("Accept") == "application/json"
    try:
        name = name_actor(" ".join(given("name").split()))
    except InvalidInputError:
        error = "Give a name of 1 to 200 characters, without invisible ones."
        return jsonify(error=error) if is_script else page("editor.html", 400, name=given("name"), error=error)
    response = jsonify(error=None) if is_script else done("/history", f"Your changes are now recorded under {name}.")
    response.set_cookie(ACTOR_COOKIE, quote(name), max_age=_KEPT, httponly=True, samesite="Lax")
    return response


def _question() -> dict[str, Any] | None:
    is_known = _has_accounts() or actor_in_cookie() or request.path == "/editor"
    return None if is_known else {"usual_actor": viewer().actor}


def _entry() -> str:
    name = viewer().actor
    return f"Editing as {name if len(name) <= _LONGEST_IN_MENU else name[: _LONGEST_IN_MENU - 1] + '…'}"


CARDS["frame.head"].append(Card(50, "editor_question.html", _question))
LINKS["menu.govern"].append(
    Link(65, "/editor", _entry, lambda: not _has_accounts(), hint="The name that history gives your changes")
)
