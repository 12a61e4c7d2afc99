"""The tool `history`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kglake.errors import InvalidInputError
from kglake.features.mcp.answers import Answer, joined, name, names, quoted
from kglake.features.mcp.catalog_tools import WITHHELD, WITHHELD_PROPERTIES
from kglake.features.mcp.tools import Ref, Start, tool
from kglake.kernel.operation import PAGE_SIZE
from kglake.lake import Lake
from kglake.sources.files.problems import without_cells
from kglake.store.sparql.cell_values import holds_rows
from kglake.store.terms import Term
from kglake.wording import count, some

if TYPE_CHECKING:
    from kglake import Change, Commit

_COMMITS, _CHANGES_OF_EACH, _RECENT = 10, 3, 50
_PROBLEMS = ("kgl:scanWarning", "kgl:scanError")  # as format 1 stored them, they quote cells


def _change(change: Change, most: int) -> str:
    if change.graph and holds_rows(Term(f"<{change.graph}>")):
        return f"rows of {name(change.graph)}, which assistants do not see"
    if change.property in WITHHELD_PROPERTIES:
        return f"{name(change.ref)} {name(change.property)}: changed; {WITHHELD}"

    def side(verb: str, values: tuple[str, ...]) -> str:
        texts = [name(without_cells(it) if change.property in _PROBLEMS else it, most) for it in values]
        return f" {verb} {some(texts, 5)}" * bool(texts)

    return f"{name(change.ref)} {name(change.property)}:{side('removed', change.removed)}{side('added', change.added)}"


def _changes(commit: Commit, most: int) -> list[str]:
    """What people would call a change comes before what kglake notes under IRIs of its own."""
    changes = sorted(commit.changes, key=lambda each: each.property.startswith("<urn:kglake:"))
    return list(dict.fromkeys(_change(each, most) for each in changes))


def _headline(commit: Commit) -> str:
    return f"{commit.id} at {name(commit.time)} by {name(commit.actor)}: {quoted(commit.message)}"


def _summary(commit: Commit) -> Iterator[str]:
    yield _headline(commit)
    if commit.lost_tags:
        yield f"it took sensitive tags off: {quoted(' '.join(commit.lost_tags))}"
    changes = _changes(commit, 60)
    yield from changes[:_CHANGES_OF_EACH]
    if len(changes) > _CHANGES_OF_EACH or commit.more_changes:
        yield "and more changes"


def _one_commit(lake: Lake, commit: str) -> Answer:
    found = lake.changes(commit, limit=PAGE_SIZE)
    warnings = [f"It took sensitive tags off: {quoted(each, 400)}" for each in found.commit.lost_tags]
    if found.next_cursor or found.refs:
        warnings.insert(0, "The commit is too large to list whole. Call `history` with a ref for the changes to that.")
    heading = f"{_headline(found.commit)}. It touched {count(found.touched, 'resource')}."
    return Answer(heading, _changes(found.commit, 300), warnings)


@tool(advice="Call `history` without `commit` for the commits' ids.")
def history(lake: Lake, ref: Ref = "", by: str = "", commit: str = "", start: Start = 0) -> Answer:
    """Say who changed what and when, newest first: all commits, those that changed `ref` itself or its fields (not what
    a folder holds), or those made `by` a user. With the id of a `commit`, list its changes.
    """
    if commit and (ref or by):
        raise InvalidInputError("Give either `commit`, or `ref` and `by`.")
    if commit:
        return _one_commit(lake, commit)
    commits = lake.history(ref or None, by=by or None, limit=start + _COMMITS + 1)
    has_more = len(commits) > start + _COMMITS
    heading = "Commits" + f" that changed {name(ref)} or its fields (not what a folder holds)" * bool(ref)
    heading += f" by {name(by)}" * bool(by)
    heading += ", newest first. Pass an id as `commit` for its changes." if commits else ": none."
    if by and not commits:
        actors = dict.fromkeys(each.actor for each in lake.history(ref or None, limit=_RECENT))
        heading += f" The latest commits are by: {names(actors)}." * bool(actors)
    rows = [joined(*_summary(each)) for each in commits[start : start + _COMMITS]]
    return Answer(heading, rows, (), start, len(commits), has_more)
