"""Who changed what, a commit's differences, and its revert."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import ConflictError, KglakeError, NotFoundError
from kglake.features.history.history import history as list_commits
from kglake.features.history.history import show_commit
from kglake.kernel.operation import Outcome
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.refusals import asked

pages = section("history")


@pages.get("/history")
def history() -> Response:
    if commit := asked("commit"):
        return page("commit.html", shown=show_commit(viewer(), commit, asked("cursor")))
    ref, by = asked("ref"), asked("by")
    commits, error, iri = None, None, ref
    try:
        commits = list_commits(viewer(), ref, by, asked("cursor"), 25, changes=bool(ref))
    except KglakeError as refusal:
        if not ref:
            raise
        error = refusal
    if ref and not error:
        with suppress(NotFoundError):  # its IRI finds it in the past, whatever its path was
            iri = lake().show(ref).iri
    return page("history.html", error.status if error else 200, commits=commits, ref=ref, iri=iri, by=by, error=error)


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


def _versions_tab(it: Any) -> dict[str, Any]:
    return {"commits": list_commits(viewer(), it.iri, cursor=request.args.get("cursor"), limit=10)}


LINKS["menu.govern"].append(
    Link(60, "/history", "History", also=("/runs",), hint="Who changed what, and when", commands=("kglake history",))
)
LINKS["resource.tabs"].append(Link(10, "versions", "Versions", lambda _, at: not at))
CARDS["resource.tabs.versions"].append(Card(10, "versions_tab.html", _versions_tab))
CARDS["home.side"].append(Card(10, "recent_changes.html", lambda: {"commits": lake().history(limit=6, changes=False)}))
