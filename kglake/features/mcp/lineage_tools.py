"""The tools that follow data and tags: `lineage`, `impact`, `why` and `tagged`. Each tells of its blind spots."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from kglake.errors import NotFoundError
from kglake.features.lineage.blind_spots import BlindSpot, tally
from kglake.features.mcp.answers import Answer, joined, labelled, name, names, quoted
from kglake.features.mcp.catalog_tools import all_fields
from kglake.features.mcp.tools import Ref, tool
from kglake.lake import Lake
from kglake.wording import count, some

if TYPE_CHECKING:
    from kglake import Impacted, Lineage, LineageEdge, Operation, TagHolder

_SOURCES_IN_A_ROW = 5
_TAG_ADVICE = "Call `glossary` without a term to list the tags."


def blind_spot_warnings(spots: Sequence[BlindSpot]) -> list[str]:
    """The count comes first, so that every page has it however many there are."""
    if not spots:
        return []
    each = [f"Blind spot at {name(it.place, 200)}: {quoted(it.reason, 250)}" for it in spots]
    return [f"The answer may be too short, since the catalog has blind spots: {tally(spots)}.", *each]


def _steps(operations: Iterable[Operation]) -> str:
    steps = list(operations)
    said = dict.fromkeys(it.name + f" in {it.pipeline}" * bool(it.pipeline) for it in steps)
    how = [quoted(each, 120) for each in dict.fromkeys(it.description for it in steps) if each]
    return joined(labelled("by", list(said), 3), some(how, 2))


def _edges(found: Lineage) -> Iterator[str]:
    """A row for each target with its sources. Tables and dashboards come before fields, and near ones before far."""
    nodes, into = {each.iri: each for each in found.nodes}, defaultdict(list)

    def end(iri: str) -> str:
        return name(nodes[iri].ref) + " (gone)" * nodes[iri].gone + " (within a run)" * nodes[iri].in_flight

    def place(edge: LineageEdge) -> tuple[bool, int]:
        ends = nodes[edge.source], nodes[edge.target]
        return any("#" in it.ref or it.in_flight for it in ends), max(abs(it.depth) for it in ends)

    for edge in sorted(found.edges, key=place):
        into[edge.target, place(edge)[0]].append(edge)
    for (target, _), edges in into.items():
        for at in range(0, len(edges), _SOURCES_IN_A_ROW):
            part = edges[at : at + _SOURCES_IN_A_ROW]
            values, others = (", ".join(end(it.source) for it in part if it.indirect == flag) for flag in (False, True))
            sources = joined(values, others and f"as a filter, key or order: {others}")
            yield joined(f"{end(target)} <- {sources}", _steps(step for it in part for step in it.operations))


@tool()
def lineage(
    lake: Lake,
    ref: Ref,
    direction: Literal["upstream", "downstream", "both"] = "both",
    depth: Annotated[int, Field(ge=1)] | None = None,
) -> Answer:
    """Say where a table, field or dashboard comes from (upstream) and what is made from it (downstream), as rows of
    `target <- sources` with the step that made it, the nearest first. Give a field for column lineage.
    """
    found = lake.lineage(ref, direction=direction, depth=depth)
    root, rows = found.nodes[0], list(_edges(found))
    spots = list(lake.blind_spots(root.iri)) if direction != "upstream" else []
    if direction != "downstream":  # the upstream survey is for a tag, and all but its suggestions hold for any tag
        spots += (it for it in lake.blind_spots(root.iri, tag="pii") if it.kind != "undecided")
    warnings = [
        "The lineage goes on beyond what is listed. Raise `depth`, or ask about a farther REF."
    ] * found.truncated
    sides = {"upstream": sum(it.depth < 0 for it in found.nodes), "downstream": sum(it.depth > 0 for it in found.nodes)}
    counts = " and ".join(f"{number:,} {side}" for side, number in sides.items() if direction in (side, "both"))
    heading = f"The recorded lineage of {name(root.ref)} has {counts}."
    if not rows:
        heading += " Jobs that the catalog was not told of are unknown. For all that a folder holds, use `impact`."
    return Answer(heading, rows, warnings + blind_spot_warnings(list(dict.fromkeys(spots))))


def _impacted(it: Impacted) -> str:
    return joined(
        name(it.ref),
        count(it.depth, "step"),
        it.indirect and "only through a filter, key or order",
        it.gone and "gone",
        it.broken and "broken: it reads what is gone",
        labelled("owners", it.owners),
    )


def _foreign_keys(lake: Lake, ref: str) -> list[str]:
    try:
        changed = lake.show(ref)
    except NotFoundError:  # `impact` also takes what is gone
        return []
    fields = changed, *all_fields(changed)
    return [f"{name(other)}; a foreign key to {name(it.ref)}" for it in fields for other in it.referenced_by]


@tool()
def impact(lake: Lake, ref: Ref) -> Answer:
    """Say what could break if a field, table or folder were changed or dropped, and whom to tell: all tables,
    dashboards and fields downstream of it, with their owners, and the foreign keys to a table or field.
    """
    found = sorted(lake.impact(ref), key=lambda it: "#" in it.ref)  # tables and dashboards first
    owners = sorted({owner for each in found for owner in each.owners})
    heading = f"{count(len(found), 'thing')} downstream of {name(ref)}, by the recorded lineage."
    heading += f" Their owners: {names(owners, 20)}." * bool(owners)
    if unowned := sum(not each.owners for each in found):
        heading += f" Without an owner: {unowned:,}."
    keys = _foreign_keys(lake, ref)
    heading += f" The last rows are the {count(len(keys), 'foreign key')} to it." * bool(keys)
    return Answer(heading, [*map(_impacted, found), *keys], blind_spot_warnings(lake.blind_spots(ref)))


@tool(advice=_TAG_ADVICE)
def why(lake: Lake, ref: Ref, tag: str) -> Answer:
    """Explain why a field or table has a tag such as pii, with the path that it came by and who assigned it, or why it
    does not have it.
    """
    found = lake.why(ref, tag)
    heading = f"{name(found.ref)} {'has' if found.has_tag else 'does not have'} {name(found.tag)}."
    hops = [
        joined(f"{'then' if number else 'from'} {name(it.ref)}", it.gone and "gone", _steps(it.operations))
        for number, it in enumerate(found.path if len(found.path) > 1 else ())
    ]
    return Answer(heading, [f"reason: {quoted(found.reason, 1000)}", *hops], blind_spot_warnings(found.blind_spots))


def _holder(it: TagHolder) -> str:
    basis = {"contains": "has tagged fields", "possible": "possible, through an untraced step"}.get(it.basis, it.basis)
    source = f" from {name(it.path[0])}" if len(it.path) > 1 else ""
    return joined(f"{name(it.ref)} ({it.kind})", basis + source, labelled("as", it.tags), labelled("owners", it.owners))


@tool(advice=_TAG_ADVICE)
def tagged(lake: Lake, tag: str) -> Answer:
    """List all the dashboards, tables, files and fields that hold a tag such as pii or a narrower one, assigned or
    inherited through lineage, with their owners and what the catalog could not see. Use it for "where is…" questions
    that need a complete answer.
    """
    found = lake.report(tag)
    tables = {each.iri for each in found.tables}
    groups = {
        "dashboard": found.dashboards,
        "table": found.tables,
        "other file": [each for each in found.files if each.iri not in tables],
        "field": found.fields,
        "other thing": found.others,
    }
    rows = [_holder(each) for group in groups.values() for each in group]
    rows += (f"{name(it.ref)} stops the tag: {quoted(it.reason)}" for it in found.blocks)
    counts = ", ".join(count(len(group), noun) for noun, group in groups.items() if group) or "nothing"
    heading = joined(f"The tag {name(found.tag)} is on {counts}", labelled("its narrower tags are", found.narrower))
    return Answer(f"{heading}.", rows, blind_spot_warnings(found.blind_spots))
