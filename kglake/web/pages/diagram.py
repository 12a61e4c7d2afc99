"""Lays out boxes and arrows from left to right, in layers (Sugiyama, Tagawa and Toda, 1981)."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

from kglake.web.pages.text_widths import fitted

WIDTH, HEAD, ROW = 210, 46, 22
_SPACE, _LANE, _MARGIN, _SWEEPS = 18, 4, 24, 4
# Between layers an arrow curves, and then runs straight under its label if any arrow has one.
_CURVE, _STRAIGHT = 60, 140
_PADDING, _SMALL, _NORMAL = 10, 11, 13  # the last two are the font sizes in drawing.css
# Beyond this many, long arrows go straight to their ends, and not between the boxes.
_MOST_BENDS = 5000
# Of a name such as model.shop.orders, the last part says most. A file's extension is too short to match.
_QUALIFIED = re.compile(r"(\w+\.){2,}\w{5,}")


@dataclass(frozen=True)
class Text:
    """It is printed as short as its `room` needs."""

    whole: str
    room: int
    size: int
    bold: bool = False

    def __str__(self) -> str:
        return fitted(self.whole, self.room, self.size, bold=self.bold)


@dataclass(frozen=True)
class Line:
    """A row of a box, or a control in its head, whose `hint` says what it does."""

    text: str
    address: str
    key: str = ""
    style: str = ""
    hint: str = ""

    @property
    def shown(self) -> Text:
        return Text(self.text, WIDTH - 2 * _PADDING, _NORMAL, bool(self.style))

    @property
    def width(self) -> int:
        """As a control."""
        return 14 + 8 * len(self.text)


@dataclass
class Box:
    key: str
    title: str
    subtitle: str = ""
    address: str | None = None
    style: str = ""
    rows: Sequence[Line] = ()
    controls: Sequence[Line] = ()
    x: float = 0
    y: float = 0

    @property
    def height(self) -> float:
        return HEAD + ROW * len(self.rows) + 6 * bool(self.rows)

    @property
    def shown_title(self) -> Text:
        return Text(self.title, WIDTH - 2 * _PADDING, _NORMAL, bold=True)

    @property
    def shown_subtitle(self) -> Text:
        return Text(self.subtitle, WIDTH - 2 * _PADDING - sum(each.width + 2 for each in self.controls), _SMALL)

    def port(self, row: str) -> float:
        at = next((at for at, each in enumerate(self.rows) if each.key == row), None)
        return self.y + (HEAD / 2 if at is None else HEAD + 3 + ROW * (at + 0.5))


@dataclass
class Arrow:
    """Each end is a box's key and a row's, or else empty. `names` are for its label. Layout sets `path`."""

    source: tuple[str, str]
    target: tuple[str, str]
    names: Sequence[str] = ()
    style: str = ""
    address: str | None = None
    path: str = ""


@dataclass(frozen=True)
class Label:
    """The names of all the `arrows` that end at one place. It is centred on `x`."""

    x: float
    y: float
    room: int
    arrows: list[Arrow]

    @property
    def names(self) -> list[str]:
        direct_first = sorted(self.arrows, key=lambda arrow: arrow.style == "indirect")
        return list(dict.fromkeys(name for arrow in direct_first for name in arrow.names))

    @property
    def shown(self) -> str:
        first, *others = self.names
        more = f" +{len(others)}" * bool(others)
        room = self.room - 8 * len(more)
        if fitted(first, room, _SMALL) != first and _QUALIFIED.fullmatch(first):
            first = first.rpartition(".")[2]
        return fitted(first, room, _SMALL) + more


@dataclass
class Drawing:
    """`left_out` counts the boxes that there was no room for."""

    boxes: list[Box]
    arrows: list[Arrow]
    left_out: int = 0
    labels: list[Label] = field(init=False)
    width: float = field(init=False)
    height: float = field(init=False)

    def __post_init__(self) -> None:
        by_key = {box.key: box for box in self.boxes}
        pairs = list(dict.fromkeys((it.source[0], it.target[0]) for it in self.arrows if it.source[0] != it.target[0]))
        forward = _without_cycles(list(by_key), pairs)
        layer_of = _layers(list(by_key), forward)
        has_bends = sum(layer_of[end] - layer_of[start] - 1 for start, end in forward) <= _MOST_BENDS
        chains: dict[tuple[str, str], list[Hashable]] = {}
        layers = defaultdict[int, list[Hashable]](list)
        for key, layer in layer_of.items():
            layers[layer].append(key)
        for start, end in forward:
            bends = [(start, end, layer) for layer in range(layer_of[start] + 1, layer_of[end])] * has_bends
            chains[start, end] = [start, *bends, end]
            for bend in bends:
                layers[bend[2]].append(bend)
        heights: dict[Hashable, float] = {key: box.height for key, box in by_key.items()}
        tops = _tops([layers[at] for at in sorted(layers)], list(chains.values()), heights)
        straight = _STRAIGHT * any(it.names for it in self.arrows)
        for key, box in by_key.items():
            box.x, box.y = _MARGIN + layer_of[key] * (WIDTH + _CURVE + straight), round(tops[key])
        for arrow in self.arrows:
            _route(arrow, by_key, chains, tops, straight)
        self.labels = _labels(self.arrows, by_key)
        self.width = max((box.x for box in self.boxes), default=0) + WIDTH + _CURVE
        self.height = max((top + heights.get(key, _LANE) for key, top in tops.items()), default=0) + _MARGIN


def _labels(arrows: list[Arrow], boxes: dict[str, Box]) -> list[Label]:
    """One for each row that arrows end at, on the side that they come from, so that no two can overlap.

    Where all the rows of a box would have the same label, only the first has it.
    """
    sides = defaultdict[tuple[str, bool], dict[str, list[Arrow]]](dict)
    for arrow in (each for each in arrows if each.names):
        key, row = arrow.target
        sides[key, boxes[arrow.source[0]].x < boxes[key].x].setdefault(row, []).append(arrow)
    labels = []
    for (key, is_left), rows in sides.items():
        box = boxes[key]
        x, room = (box.x - _STRAIGHT / 2 - 4, _STRAIGHT - 10) if is_left else (box.x + WIDTH + _CURVE / 2, _CURVE - 10)
        own = sorted((Label(x, box.port(row) - 5, room, ending) for row, ending in rows.items()), key=lambda it: it.y)
        is_repeated = len({frozenset(each.names) for each in own}) == 1
        labels += [Label(x, own[0].y, room, [it for each in own for it in each.arrows])] if is_repeated else own
    return labels


def _without_cycles(keys: list[str], pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each pair the way round that a depth-first search finishes them, which turns only those that close a cycle."""
    onward, targets = defaultdict[str, list[str]](list), {end for _, end in pairs}
    for start, end in pairs:
        onward[start].append(end)
    finished, seen = dict[str, int](), set[str]()
    for root in sorted(keys, key=lambda key: key in targets):
        stack = [(root, iter(onward[root]))] if root not in seen else []
        seen.add(root)
        while stack:
            if (there := next((it for it in stack[-1][1] if it not in seen), None)) is None:
                finished[stack.pop()[0]] = len(finished)
            else:
                seen.add(there)
                stack.append((there, iter(onward[there])))
    return list(
        dict.fromkeys((one, other) if finished[one] > finished[other] else (other, one) for one, other in pairs)
    )


def _layers(keys: list[str], pairs: list[tuple[str, str]]) -> dict[str, int]:
    earlier, later = {key: list[str]() for key in keys}, defaultdict[str, list[str]](list)
    for start, end in pairs:
        earlier[end].append(start)
        later[start].append(end)
    layers: dict[str, int] = {}
    for key in (order := list(TopologicalSorter(earlier).static_order())):
        layers[key] = max((layers[it] + 1 for it in earlier[key]), default=0)
    for key in reversed(order):  # a source stands next to what it feeds
        layers[key] = min((layers[it] - 1 for it in later[key]), default=layers[key])
    return layers


def _tops(
    layers: list[list[Hashable]], chains: list[list[Hashable]], heights: dict[Hashable, float]
) -> dict[Hashable, float]:
    """Sweeps to and fro, putting each thing as near to the mean of its neighbours as the others leave room for."""
    sides = [defaultdict[Hashable, list[Hashable]](list) for _ in range(2)]
    for start, end in (pair for chain in chains for pair in pairwise(chain)):
        sides[0][end].append(start)
        sides[1][start].append(end)
    tops = {key: float(at) for layer in layers for at, key in enumerate(layer)}

    def half(key: Hashable) -> float:
        return heights.get(key, _LANE) / 2

    for sweep in range(2 * _SWEEPS + 1):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            near = sides[sweep % 2]
            wanted = {key: fmean(tops[it] + half(it) for it in near[key] or [key]) for key in layer}
            # Each run of touching things is a block: its number, its summed wishes for a top, its height, its members.
            blocks: list[tuple[int, float, float, list[Hashable]]] = []
            for key in sorted(layer, key=wanted.__getitem__):
                blocks.append((1, wanted[key] - half(key), 2 * half(key) + (_SPACE if key in heights else 8), [key]))
                while len(blocks) > 1 and blocks[-2][1] / blocks[-2][0] + blocks[-2][2] > blocks[-1][1] / blocks[-1][0]:
                    (n, wish, height, keys), (m, next_wish, next_height, next_keys) = blocks[-2:]
                    blocks[-2:] = [(n + m, wish + next_wish - m * height, height + next_height, keys + next_keys)]
            for number, wish, _, keys in blocks:
                top = wish / number
                for key in keys:
                    tops[key], top = top, top + 2 * half(key) + (_SPACE if key in heights else 8)
    highest = min(tops.values(), default=0)
    return {key: top - highest + _MARGIN for key, top in tops.items()}


def _route(
    arrow: Arrow,
    boxes: dict[str, Box],
    chains: dict[tuple[str, str], list[Hashable]],
    tops: dict[Hashable, float],
    straight: int,
) -> None:
    source, target = boxes[arrow.source[0]], boxes[arrow.target[0]]
    y1, y2 = source.port(arrow.source[1]), target.port(arrow.target[1])
    if source is target:
        x, spread = source.x + WIDTH, 8 * (y1 == y2)
        arrow.path = f"M{x},{y1 - spread} C{x + 40},{y1 - 2 * spread} {x + 40},{y2 + 2 * spread} {x},{y2 + spread}"
        return
    is_back = source.x > target.x
    chain = chains[target.key, source.key][::-1] if is_back else chains[source.key, target.key]
    way, shift = (-1, 7) if is_back else (1, 0)  # an arrow back lies beside the one that goes there
    points = [(source.x + WIDTH * (not is_back), y1 + shift)]
    for at, bend in enumerate(chain[1:-1], 1):
        left = source.x + way * at * (WIDTH + _CURVE + straight)
        points += [(x, round(tops[bend]) + shift) for x in (left, left + WIDTH)[::way]]
    end = target.x + WIDTH * is_back
    points += [(x, y2 + shift) for x in dict.fromkeys((end - way * straight, end))]
    curves = (f"C{(a + c) / 2:g},{b:g} {(a + c) / 2:g},{d:g} {c:g},{d:g}" for (a, b), (c, d) in pairwise(points))
    arrow.path = f"M{points[0][0]:g},{points[0][1]:g} " + " ".join(curves)
