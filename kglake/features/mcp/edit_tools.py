"""The tools of `--write`. Each makes at most one commit, and one that `revert` can undo."""

from __future__ import annotations

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from kglake.errors import InvalidInputError
from kglake.features.mcp.answers import Answer, quoted
from kglake.features.mcp.tools import Ref, tool
from kglake.kernel.operation import Outcome
from kglake.lake import Lake

Names: TypeAlias = Annotated[list[str], Field(min_length=1)]


def _done(outcome: Outcome) -> Answer:
    heading = (
        f"Stored as commit {outcome.commit}. The tool `revert` undoes it." if outcome.commit else "Nothing changed."
    )
    return Answer(heading, warnings=[quoted(each, 450) for each in outcome.warnings])


@tool(writes=True)
def describe(lake: Lake, ref: Ref, title: str | None = None, description: str | None = None) -> Answer:
    """Set the title, the description or both of a table, field or folder. It replaces the old text. "" removes it."""
    return _done(lake.describe(ref, title=title, description=description))


@tool(writes=True)
def tag(lake: Lake, ref: Ref, tags: Names, remove: bool = False) -> Answer:
    """Add tags to a table, field or folder, or `remove` them. A new name makes a new tag, so look in `glossary` first.
    What is made from a field inherits its tags.
    """
    return _done((lake.tags.remove if remove else lake.tags.add)(ref, *tags))


@tool(writes=True)
def owner(lake: Lake, ref: Ref, owners: Names, remove: bool = False) -> Answer:
    """Name people or teams as owners of a table, field or folder, or `remove` them. An owner gets no permissions."""
    return _done((lake.owners.remove if remove else lake.owners.add)(ref, *owners))


@tool(writes=True, advice="Call `glossary` without a term to list them all.")
def define(
    lake: Lake, term: str, definition: str | None = None, synonyms: tuple[str, ...] = (), broader: tuple[str, ...] = ()
) -> Answer:
    """Add a term to the glossary, or change one. A definition replaces the old one, and the lists are added."""
    return _done(lake.tags.define(term, definition=definition, synonyms=synonyms, broader=broader))


@tool(writes=True)
def status(
    lake: Lake,
    ref: Ref,
    state: Literal["certified", "deprecated", "none"],
    note: str | None = None,
    successor: Ref = "",
) -> Answer:
    """Mark a table as certified, or as deprecated with the `successor` to use, or take its status away."""
    if (successor and state != "deprecated") or (note and state == "none"):
        raise InvalidInputError("Only a deprecated table has a successor, and one without a status has no note.")
    if state == "deprecated":
        return _done(lake.status.deprecate(ref, successor=successor or None, note=note))
    return _done(lake.status.certify(ref, note=note) if state == "certified" else lake.status.clear(ref))


@tool(writes=True, advice="Find the commit's id with the tool `history`.")
def revert(lake: Lake, commit: str) -> Answer:
    """Undo a commit, as a new commit. It is refused if later edits are in the way."""
    return _done(lake.revert(commit))
