"""The list of contracts, and the page on which one is read, drafted, set and removed."""

from __future__ import annotations

from typing import Any

from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError
from kglake.features.contracts.contracts import Contract, set_contract
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.form_edits import replacing
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.long_lists import part_of
from kglake.web.pages.refusals import FieldError, answer, asked, given

pages = section("contracts")


def _own(ref: str) -> Contract | None:
    """The one that was set on it."""
    return lake().contracts.show(ref) if any(each.ref == ref for each in lake().contracts.ls(ref)) else None


def _texts(ref: str) -> dict[str, str]:
    return {"text": (found.text or "") if (found := _own(ref)) else ""}


def _contract(ref: str) -> Response:
    found, others = _own(ref), [each for each in lake().contracts.ls(ref) if each.ref != ref]
    text = found.text if found else lake().contracts.draft(ref)
    results = part_of(found.results if found else ())
    return page("contract.html", ref=ref, found=found, others=others, text=text, results=results, shown=_texts(ref))


def _set(ref: str) -> Response:
    # Not by `lake.contracts.set`, which might take the text for the path of a file.
    with replacing(viewer().edit_whole(), lambda: _texts(ref), {"text": given("text")}, "text"):
        try:
            outcome = viewer().run(set_contract, ref, given("text"))
        except InvalidInputError as error:
            raise FieldError("text", str(error)) from None
    return done(link("/contracts", ref=ref), "Saved the contract." if outcome.commit else "Nothing changed.", outcome)


def _remove(ref: str) -> Response:
    with replacing(viewer().edit_whole(), lambda: _texts(ref), {"text": ""}):
        return done("/contracts", "Removed the contract.", lake().contracts.remove(ref))


@pages.route("/contracts", methods=["GET", "POST"])
def contracts() -> Response:
    if not (asked_for := asked("ref")):
        return answer(lambda: page("contracts.html", contracts=part_of(lake().contracts.ls())))
    listed = (each.ref for each in lake().contracts.ls(asked_for))  # which knows of a table that is gone
    ref = asked_for if asked_for in listed else lake().show(asked_for).ref
    return answer(lambda: _contract(ref), set=lambda: _set(ref), remove=lambda: _remove(ref))


def _card(it: Any, at: str | None) -> dict[str, Any] | None:
    found = lake().contracts.ls(it.iri) if "table" in it.kinds and not at else ()
    return {"contracts": found} if found else None


def _worst() -> dict[str, Any] | None:
    found = sorted(lake().contracts.ls(), key=lambda each: each.status not in ("failed", "error"))
    return {"contracts": found[:5]} if found else None


LINKS["menu.govern"].append(Link(58, "/contracts", "Contracts", hint="What tables must hold"))
LINKS["resource.buttons"].append(Link(65, "/contracts", "Contract", lambda it: "table" in it.kinds and not it.gone))
CARDS["home.side"].append(Card(45, "contract_card.html", _worst))
CARDS["resource.side"].append(Card(15, "contract_card.html", _card))
