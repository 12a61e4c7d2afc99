"""The pages of lineage: a drawing of tables and fields, what made each edge, all that is affected, and runs."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError
from kglake.features.lineage.blind_spots import mentions
from kglake.features.lineage.makers import makers_of, show_pipeline
from kglake.features.lineage.names import name_end
from kglake.features.lineage.neighbourhood import MOST_TABLES, Beyond, LineageMap, MapEdge, MapTable, lineage_map
from kglake.features.lineage.runs import list_runs
from kglake.features.lineage.walks import reached_from
from kglake.model.refs import resolve_even_gone
from kglake.sources.addresses import address_of
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.diagram import Arrow, Box, Drawing, Label, Line
from kglake.web.pages.filters import here, link
from kglake.web.pages.frame import lake, page, titled, viewer
from kglake.web.pages.long_lists import part_of
from kglake.web.pages.refusals import asked
from kglake.wording import count

pages = section("lineage")
pages.add_app_template_global(mentions)

_DEPTHS = (1, 2, 3, 5, 10)
# A map with more fields than this starts with its tables closed.
_FEW_FIELDS = 40


def _mark(found: LineageMap, field: str) -> str:
    return f" ({found.health[field]})" if field in found.health and field not in found.gone else ""


def _amount(it: Beyond) -> str:
    amounts = [count(number, noun) for number, noun in ((it.tables, "table"), (it.fields, "field")) if number]
    return "at least " * (not it.is_exact and bool(amounts)) + " and ".join(amounts)


def _edge_address(source: tuple[str, str] | None, target: tuple[str, str]) -> str:
    return link("/lineage/edge", source=source and (source[1] or source[0]), target=target[1] or target[0])


def _label_address(label: Label) -> str:
    """A label stands for several arrows, so it leads to the narrowest ends that hold all of theirs."""

    def shared(ends: set[tuple[str, str]]) -> tuple[str, str] | None:
        tables = {table for table, _ in ends}
        return ends.pop() if len(ends) == 1 else (tables.pop(), "") if len(tables) == 1 else None

    sources, targets = {it.source for it in label.arrows}, {it.target for it in label.arrows}
    return _edge_address(shared(sources), shared(targets) or label.arrows[0].target)


def _folder_and_name(ref: str) -> tuple[str, str]:
    """A box has little room for its name, so a table's database and schema go with its folder."""
    folder, _, name = ref.rpartition("/")
    if (title := titled(ref)) != ref:
        return folder * ref.startswith("exposure:"), title
    address = address_of(ref) if "://" in ref else None
    if address and address.is_dotted and address.steps[1:] and name.endswith("." + address.steps[-1]):
        return ref[: -len(address.steps[-1]) - 1], address.steps[-1]
    return folder, name


def _box(table: MapTable, found: LineageMap, is_open: bool, tag: str) -> Box:
    flipped, anchor = set(request.args.getlist("flip")), {"show": table.ref}
    rows = [
        Line(
            ref.removeprefix(table.ref + "#") + " (gone)" * (ref in found.gone) + _mark(found, ref),
            link("/resource", ref=ref),
            ref,
            "marked" * (tag in tags),
            ", ".join(tags),
        )
        for ref, tags in table.fields.items()
    ]
    controls = []
    if table.more:
        address = here(more=[*request.args.getlist("more"), table.ref], **anchor)
        text = f"{table.more.tables} more" if table.more.tables else "more"
        controls.append(
            Line(text, address, hint=f"Show more lineage of {table.ref}: {_amount(table.more) or 'more edges'}")
        )
    if rows:
        hint = f"{'Hide' if is_open else 'Show'} the fields of {table.ref}"
        controls.append(Line("−" if is_open else "+", here(flip=sorted(flipped ^ {table.ref}), **anchor), hint=hint))
    folder, name = _folder_and_name(table.ref)
    name += " (gone)" * (table.ref in found.gone)
    is_marked = tag in table.tags or any(row.style for row in rows)
    state = found.health.get(table.ref, "")
    style = "root " * (table is found.tables[0]) + "marked " * is_marked + state.replace(" ", "-")
    subtitle = " · ".join(filter(None, (state, folder.removesuffix(":/"))))
    return Box(table.ref, name, subtitle, link("/resource", ref=table.ref), style.strip(), rows * is_open, controls)


def _drawing(found: LineageMap, tag: str, all_open: bool) -> Drawing:
    flipped, tables = set(request.args.getlist("flip")), {table.ref: table for table in found.tables}
    opened = {ref for ref in tables if all_open != (ref in flipped)}

    def carries(edge: MapEdge) -> bool:
        ends = edge.source, edge.target
        return not edge.indirect and all(tag in tables[it].fields.get(field, tables[it].tags) for it, field in ends)

    # An edge between two tables gives way to those of their fields, unless it alone carries the tag.
    by_field = [it for it in found.edges if it.source[1] or it.target[1]]
    told = {(it.source[0], it.target[0], is_marked) for it in by_field for is_marked in (False, carries(it))}
    merged = defaultdict[tuple[tuple[str, str], tuple[str, str]], list[tuple[bool, bool, tuple[str, ...]]]](list)
    for edge in found.edges:
        ends = edge.source, edge.target
        if edge.source[1] or edge.target[1] or (edge.source[0], edge.target[0], carries(edge)) not in told:
            source, target = ((table, field if table in opened else "") for table, field in ends)
            merged[source, target].append((edge.indirect, carries(edge), edge.operations))
    arrows = []
    for (source, target), edges in merged.items():
        style = "indirect" if all(it[0] for it in edges) else "marked" if any(it[1] for it in edges) else ""
        names = list(dict.fromkeys(name for it in sorted(edges) for name in it[2]))
        arrows.append(Arrow(source, target, names, style, _edge_address(source, target)))
    return Drawing([_box(table, found, ref in opened, tag) for ref, table in tables.items()], arrows)


@pages.get("/lineage")
def lineage() -> Response:
    ref, tag = request.args.get("ref", ""), request.args.get("tag", "")
    if not ref:
        return page("lineage.html", found=None)
    depth = min(max(request.args.get("depth", 3, int), 1), _DEPTHS[-1])
    found = lineage_map(viewer(), ref, depth, request.args.getlist("more"))
    is_small = sum(len(table.fields) for table in found.tables) <= _FEW_FIELDS
    all_open = {"open": True, "closed": False}.get(request.args.get("fields", ""), is_small)
    tags = sorted({it for table in found.tables for each in (table.tags, *table.fields.values()) for it in each})
    return page(
        "lineage.html",
        found=found,
        drawing=_drawing(found, tag, all_open),
        why=lake().why(found.root, tag) if tag in tags and "#" in found.root else None,
        options={"depths": sorted({*_DEPTHS, depth}), "depth": depth, "tags": tags, "tag": tag, "all_open": all_open},
        most_tables=MOST_TABLES,
        beyond={"upstream": _amount(found.upstream), "downstream": _amount(found.downstream)},
        label_address=_label_address,
    )


@pages.get("/lineage/edge")
def edge() -> Response:
    found = makers_of(viewer(), asked("source"), _needed("target"))
    return page("edge.html", found=found, edges=part_of(found.edges))


@pages.get("/lineage/pipeline")
def pipeline() -> Response:
    found, operations = show_pipeline(viewer(), _needed("iri"))
    return page("pipeline.html", pipeline=found, operations=part_of(operations))


@pages.get("/lineage/list")
def reached() -> Response:
    upstream = asked("direction") == "upstream"
    with viewer().read() as view:
        root = resolve_even_gone(view, _needed("ref"))
        ref, found = name_end(view, root), reached_from(view, root, upstream=upstream)
        ends = {Term(it.iri if it.iri.startswith("_:") else f"<{it.iri}>") for it in found}
        tables = {table_of(view, each) for each in ends}
    amount = _amount(Beyond(len(tables), len(ends - tables)))
    spots = () if upstream else lake().blind_spots(ref)
    return page(
        "reached.html", ref=ref, upstream=upstream, rows=part_of(found), total=len(found), amount=amount, spots=spots
    )


def _needed(name: str) -> str:
    if not (value := asked(name)):
        raise InvalidInputError(f"This address has no {name}. Open it from a drawing of lineage.")
    return value


@pages.get("/runs")
def runs() -> Response:
    if id := asked("id"):
        run = lake().runs.show(id)
        return page("run.html", run=run, operations=part_of(run.operations))
    ref, pipeline = asked("ref"), asked("pipeline")
    found = list_runs(viewer(), ref, pipeline, cursor=asked("cursor"), limit=25)
    return page("runs.html", runs=found, ref=ref, pipeline=pipeline)


def _runs_tab(it: Any) -> dict[str, Any]:
    return {"runs": list_runs(viewer(), it.iri, cursor=request.args.get("cursor"), limit=25)}


LINKS["resource.buttons"].append(Link(10, "/lineage", "Lineage", lambda it: "directory" not in it.kinds))
LINKS["resource.tabs"].append(Link(20, "runs", "Runs", lambda it, at: "directory" not in it.kinds and not at))
CARDS["resource.tabs.runs"].append(Card(10, "runs_tab.html", _runs_tab))
