"""Who changed what, a commit's differences, and its revert."""

from __future__ import annotations

from contextlib import suppress
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from flask import render_template, request
from markupsafe import Markup
from werkzeug.wrappers import Response

from kglake.access.sight import PLAIN_MESSAGE
from kglake.errors import ConflictError, InvalidInputError, KglakeError, NotFoundError
from kglake.features.history.history import commit_named, show_commit, summarized
from kglake.features.history.history import history as list_commits
from kglake.features.history.name_parts import actors_like, actors_meant, resources_like
from kglake.kernel.operation import Outcome
from kglake.model.refs import Resolver
from kglake.store.terms import text_of
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.refusals import asked

pages = section("history")


@pages.get("/history")
def history() -> Response:
    if commit := asked("commit"):
        return page("commit.html", shown=show_commit(viewer(), commit, asked("cursor")))
    ref, by = ((asked(each) or "").strip() or None for each in ("ref", "by"))
    days = {"since": _day("after"), "until": _day("before")}
    commits, error, iri, name = None, None, None, None
    try:
        iri, name = _meant(ref) if ref else (None, None)
        commits = list_commits(viewer(), iri and ref, by, asked("cursor"), 25, bool(ref), name, **days)
    except KglakeError as refusal:
        if not ref:
            raise
        error = refusal
    with viewer().read() as view:
        actors, alike = (actors_meant(view, by), actors_like(view, by)) if by else ([], [])
    return page(
        "history.html",
        error.status if error else 200,
        commits=summarized(viewer(), commits) if commits and not ref else commits,
        ref=ref,
        iri=iri,
        by=by,
        actors=actors,
        namesakes=[each for each in alike if each not in actors],
        error=error,
    )


def _meant(text: str) -> tuple[str | None, str | None]:
    """The IRI of the resource that the text names, which finds it in the past too. Or else part of a name."""
    with viewer().read() as view:
        try:
            return text_of(Resolver(view, ever=True).resolve(text)), None
        except NotFoundError:
            if not resources_like(view, text):
                raise
    return None, text


def _day(argument: str) -> datetime | None:
    """When it begins in the browser's time zone, or else in the server's."""
    if not (text := asked(argument)):
        return None
    try:
        day = datetime.combine(date.fromisoformat(text), time.min)
    except ValueError:
        raise InvalidInputError(f"{text[:80]!r} is not a date such as 2025-03-01.") from None
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return day.replace(tzinfo=ZoneInfo(asked("zone") or ""))
    return day


@pages.app_template_global()
def past_state(at: str) -> Markup:
    """For "This is the catalog …": a commit goes by its date and its actor, and not by its id."""
    commit = None
    with suppress(KglakeError):  # it is a time
        commit = commit_named(viewer(), at.removesuffix("^"))
    return Markup(render_template("past_state.html", at=at, commit=commit, is_before=at.endswith("^")))


@pages.get("/history/revert")
def preview() -> Response:
    return _preview(request.args.get("commit", ""))


@pages.post("/history/revert")
def revert() -> Response:
    commit, force = request.args.get("commit", ""), "force" in request.form
    # Force undoes later edits too, and only those that the preview named were agreed to.
    if force and request.form.get("latest") != _latest():
        return _preview(commit, is_stale=True)
    try:
        outcome = lake().revert(commit, force=force)
    except ConflictError:
        return _preview(commit, is_stale=True)
    notice = "The change is reverted." if outcome.commit else "Nothing was left to revert."
    return done(link("/history", commit=outcome.commit or commit), notice, None if force else outcome)


def _latest() -> str:
    return lake().history(limit=1)[0].id


def _tried(commit: str) -> tuple[Outcome, bool]:
    """What a revert would do, and whether it needs force."""
    try:
        return lake().revert(commit, dry_run=True), False
    except ConflictError:
        return lake().revert(commit, force=True, dry_run=True), True


def _preview(commit: str, *, is_stale: bool = False) -> Response:
    shown, latest = show_commit(viewer(), commit, request.args.get("cursor")), _latest()
    outcome, force, error = None, False, None
    try:
        outcome, force = _tried(commit)
    except KglakeError as refusal:
        error = refusal
    status = error.status if error else 409 if is_stale else 200
    values = {"outcome": outcome, "force": force, "error": error, "latest": latest, "is_stale": is_stale}
    return page("revert.html", status, shown=shown, **values)


def _recent_changes() -> dict[str, Any]:
    commits = summarized(viewer(), list_commits(viewer(), limit=6, changes=False), briefly=True)
    return {"commits": commits.items, "plain_message": PLAIN_MESSAGE}


def _versions_tab(it: Any) -> dict[str, Any]:
    return {"commits": list_commits(viewer(), it.iri, cursor=request.args.get("cursor"), limit=10)}


LINKS["menu.govern"].append(
    Link(60, "/history", "History", also=("/runs",), hint="Who changed what, and when", commands=("kglake history",))
)
LINKS["resource.tabs"].append(Link(10, "versions", "Versions", lambda _, at: not at))
CARDS["resource.tabs.versions"].append(Card(10, "versions_tab.html", _versions_tab))
CARDS["home.side"].append(Card(10, "recent_changes.html", _recent_changes))
