"""The page on which a table is certified or deprecated."""

from __future__ import annotations

from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError
from kglake.web.hooks import LINKS, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.form_edits import edited, replacing
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.offers import may_change
from kglake.web.pages.refusals import FieldError, answer, asked

pages = section("status")

_FIELDS = ("state", "on", "successor", "note")


def _values(ref: str) -> dict[str, str]:
    status = lake().show(ref).status
    return {name: str(getattr(status, name, None) or "") for name in _FIELDS}


def _save(ref: str) -> Response:
    changes, status = edited(_FIELDS), lake().status
    with replacing(viewer().edit_whole(), lambda: _values(ref), changes):
        state, on, successor, note = (_values(ref) | changes).values()
        if state == "deprecated":
            outcome = status.deprecate(ref, on=on, successor=successor.strip(), note=note)
        elif state == "certified":
            outcome = status.certify(ref, note=note)
        elif not state:
            outcome = status.clear(ref)
        else:
            raise FieldError("state", "Choose one of the list.")
    return done(link("/resource", ref=ref), "Saved the status." if outcome.commit else "Nothing changed.", outcome)


@pages.route("/status", methods=["GET", "POST"])
def table_status() -> Response:
    if not (ref := asked("ref")):
        raise InvalidInputError("This address names no table. Open one, and press Status.")
    return answer(lambda: page("status.html", it=lake().show(ref), shown=_values(ref)), save=lambda: _save(ref))


LINKS["resource.buttons"].append(
    Link(60, "/status", "Status", lambda it: "table" in it.kinds and not it.gone and may_change(it.iri))
)
