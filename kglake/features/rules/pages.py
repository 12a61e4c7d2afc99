"""The page of rules. Everyone reads it, and admins edit there."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError
from kglake.features.rules.rules import set_rule
from kglake.kernel.operation import Outcome
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.form_edits import replacing
from kglake.web.pages.frame import done, lake, open_session, page
from kglake.web.pages.receipts import repeatable
from kglake.web.pages.refusals import FieldError, answer, asked, given, given_name

pages = section("rules")


def _texts() -> dict[str, str]:
    return {each.name: each.text for each in lake().rules.ls()}


def _replacing(name: str, text: str) -> AbstractContextManager[None]:
    return replacing(open_session("admin").edit_whole(), _texts, {name: text}, text and "text")


def _rules(preview: Outcome | None = None) -> Response:
    chosen = lake().rules.show(name) if (name := asked("name")) else None
    return page("rules.html", rules=lake().rules.ls(), chosen=chosen, shown=_texts(), preview=preview)


def _set() -> Response:
    # Not by `lake.rules.set`, which might take the text for the path of a file.
    name, text, is_preview = given_name("name"), given("text"), bool(given("preview"))
    try:
        with nullcontext() if is_preview else _replacing(name, text):
            outcome = open_session("admin").run(set_rule, name, text, dry_run=is_preview)
    except InvalidInputError as error:
        raise FieldError("text", str(error)) if str(error).startswith("The rule") else error from None
    if is_preview:
        repeatable()
        return _rules(outcome)
    return done(link("/rules", name=name), "Saved the rule.", outcome)


def _remove() -> Response:
    with _replacing(given_name("name"), ""):
        return done("/rules", "Removed the rule.", lake().rules.remove(given_name("name")))


@pages.route("/rules", methods=["GET", "POST"])
def rules() -> Response:
    return answer(_rules, set=_set, remove=_remove)


LINKS["menu.query"].append(
    Link(25, "/rules", "Rules", hint="What the catalog concludes by itself", commands=("kglake rule ls",))
)
