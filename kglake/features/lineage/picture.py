"""Draws lineage as an SVG image that stands alone, for a notebook."""

from __future__ import annotations

import re
from html import escape

from kglake.features.lineage.neighbourhood import MOST_TABLES
from kglake.features.lineage.walks import Lineage
from kglake.web.pages.diagram import HEAD, ROW, WIDTH, Arrow, Box, Drawing, Line, Text
from kglake.wording import count

_MOST_ROWS, _MOST_ARROWS = 40, 3000
_GREY, _BLUE = "#66707c", "#1f62c4"
_NOT_XML = re.compile(r"[\x00-\x1f\ufffe\uffff]")


def _text(x: float, y: float, text: Text, style: str = "") -> str:
    whole, shown = (escape(_NOT_XML.sub(" ", each)) for each in (text.whole, str(text)))
    return f'<text x="{x}" y="{y}" font-size="{text.size}" {style}><title>{whole}</title>{shown}</text>'


def _drawing(lineage: Lineage) -> Drawing:
    """A box for each table, with a row for each of its fields."""
    rows, ends = dict[str, list[Line]](), dict[str, tuple[str, str]]()
    for node in sorted(lineage.nodes, key=lambda each: abs(each.depth)):
        table, _, name = node.ref.rpartition("#") if "#" in node.iri and "#" in node.ref else (node.ref, "", "")
        if (table not in rows and len(rows) >= MOST_TABLES) or len(rows.setdefault(table, [])) >= _MOST_ROWS:
            continue
        rows[table] += [Line(name + " (gone)" * node.gone, "", node.iri)] * bool(name)
        ends[node.iri] = table, node.iri if name else ""
    arrows = [
        Arrow(ends[edge.source], ends[edge.target], style="indirect" * edge.indirect)
        for edge in lineage.edges
        if edge.source in ends and edge.target in ends
    ]
    boxes = [Box(table, table.rpartition("/")[2], table.rpartition("/")[0], rows=own) for table, own in rows.items()]
    return Drawing(boxes, arrows[:_MOST_ARROWS])


def as_svg(lineage: Lineage) -> str:
    drawing = _drawing(lineage)
    width, height = drawing.width, round(drawing.height)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" style="max-width: 100%; height: auto" fill="#1b2027">'
        '<rect width="100%" height="100%" fill="white"/>'
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto">'
        f'<path d="M0 0L8 4L0 8z" fill="{_GREY}"/></marker>'
    ]
    for arrow in drawing.arrows:
        dashes = ' stroke-dasharray="4 4"' * bool(arrow.style)
        parts.append(f'<path d="{arrow.path}" fill="none" stroke="{_GREY}" marker-end="url(#tip)"{dashes}/>')
    for box in drawing.boxes:
        edge = _BLUE if box is drawing.boxes[0] else _GREY
        parts += [
            f'<g transform="translate({box.x} {box.y})">',
            f'<rect width="{WIDTH}" height="{box.height}" rx="7" fill="white" stroke="{edge}"/>',
            _text(10, 17, box.shown_subtitle, f'fill="{_GREY}"'),
            _text(10, 36, box.shown_title, 'font-weight="bold"'),
            *(_text(10, HEAD + 18 + ROW * at, row.shown) for at, row in enumerate(box.rows)),
            "</g>",
        ]
    if (missing := len(lineage.edges) - len(drawing.arrows)) or lineage.truncated:
        note = f"{count(missing, 'edge')} left out. " * bool(missing) + "There is more beyond." * lineage.truncated
        parts.append(_text(10, 15, Text(note, round(width), 12)))
    return "".join([*parts, "</svg>"])
