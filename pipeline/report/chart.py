"""Marks on a pair of axes, as SVG. A mark's style is a class of `report.css`.

A plotting library takes longer to import than a whole report takes to write.
"""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from pipeline.report.axes import Axis

WIDTH, HEIGHT = 320, 200
_TOP, _BOTTOM = 8, 180
_CHARACTER = 8.0  # the width of one in a tick's label, at most
_REACH = 3.5  # of a link, around its dot


class Link(NamedTuple):
    x: float
    y: float
    style: str
    anchor: str
    title: str


class Chart:
    def __init__(self, x: Axis, y: Axis) -> None:
        self.x, self.y = x, y
        self.marks: list[str] = []
        half = _widest(x) / 2
        self.left, self.right = round(max(_widest(y) + 8, half)), round(WIDTH - max(half, 8))

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[tuple[float, float]]:
        across, down = self.x.place(x, self.left, self.right), self.y.place(y, _BOTTOM, _TOP)
        return list(zip(across.round(1).tolist(), down.round(1).tolist(), strict=True))

    def line(self, x: ArrayLike, y: ArrayLike, style: str) -> None:
        """Broken where y is NaN."""
        known = ~np.isnan(np.asarray(y, float))
        pens = np.where(np.roll(known, 1) & (np.arange(len(known)) > 0), "L", "M")
        moves = zip(pens, self._points(x, y), known, strict=True)
        path = "".join(f"{pen}{a} {b}" for pen, (a, b), is_known in moves if is_known)
        self.marks.append(f'<path class="line {style}" d="{path}"/>')

    def steps(self, x: ArrayLike, y: ArrayLike, style: str) -> None:
        """Each y holds until the next x."""
        self.line(np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1], style)

    def dots(self, x: ArrayLike, y: ArrayLike, style: str) -> None:
        path = "".join(f"M{a} {b}h0" for a, b in self._points(x, y))
        self.marks.append(f'<path class="dots {style}" d="{path}"/>')

    def bars(self, edges: ArrayLike, heights: ArrayLike, style: str) -> None:
        """A bar from 0 between each pair of neighbouring edges."""
        [(_, floor)] = self._points([0], [0])
        ends = np.asarray(edges, float)
        pairs = zip(self._points(ends[:-1], heights), self._points(ends[1:], heights), strict=True)
        path = "".join(f"M{a} {floor}V{top}H{b}V{floor}z" for (a, top), (b, _) in pairs)
        self.marks.append(f'<path class="bars {style}" d="{path}"/>')

    def rule(self, x: float | None = None, y: float | None = None, style: str = "limit") -> None:
        """A line right across the chart, at this x or at this y."""
        [(a, b)] = self._points([x or 0], [y or 0])
        path = f"M{self.left} {b}H{self.right}" if x is None else f"M{a} {_TOP}V{_BOTTOM}"
        self.marks.append(f'<path class="line {style}" d="{path}"/>')

    def links(self, links: Sequence[Link]) -> None:
        """Dots to click. One that would touch an earlier one is left out."""
        drawn: dict[tuple[float, float], Link] = {}
        points = self._points([link.x for link in links], [link.y for link in links])
        for point, link in zip(points, links, strict=True):
            if all(math.dist(point, other) >= 2 * _REACH for other in drawn):
                drawn[point] = link
        for (a, b), link in drawn.items():
            self.marks.append(
                f'<a href="#{link.anchor}"><title>{escape(link.title)}</title>'
                f'<path class="dots {link.style}" d="M{a} {b}h0"/>'
                f'<circle cx="{a}" cy="{b}" r="{_REACH}"/></a>'
            )

    def svg(self) -> Markup:
        """The axes' names are text around the drawing, so that long ones wrap."""
        x_label, y_label = escape(self.x.label), escape(self.y.label)
        parts = [
            f'<div class="chart"><div class="y">{y_label}</div>',
            f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" aria-label="{y_label} by {x_label}">',
        ]
        ticks = self.x.labelled_ticks()
        places = self.x.place([tick for tick, _ in ticks], self.left, self.right)
        stride = math.ceil((_widest(self.x) + 4) / np.diff(places).min(initial=WIDTH))
        for index, (at, (_, label)) in enumerate(zip(places.round(1), ticks, strict=True)):
            parts.append(f'<path class="grid" d="M{at} {_TOP}V{_BOTTOM}"/>')
            parts += [f'<text x="{at}" y="{_BOTTOM + 15}">{label}</text>'] * (index % stride == 0)
        for tick, label in self.y.labelled_ticks():
            at = f"{self.y.place(tick, _BOTTOM, _TOP):.1f}"
            parts.append(f'<path class="grid" d="M{self.left} {at}H{self.right}"/>')
            parts.append(f'<text class="y" x="{self.left - 5}" y="{at}">{label}</text>')
        parts.append(f'<path class="frame" d="M{self.left} {_TOP}V{_BOTTOM}H{self.right}"/>')
        return Markup("".join([*parts, *self.marks, f'</svg><div class="x">{x_label}</div></div>']))


def _widest(axis: Axis) -> float:
    return _CHARACTER * max((len(label) for _, label in axis.labelled_ticks()), default=0)


def histogram(label: str, values: ArrayLike, limits: Sequence[float] = ()) -> Markup:
    """How the finite values spread, with a line at each limit."""
    numbers = np.asarray(values, float)
    numbers = numbers[np.isfinite(numbers)]
    across = Axis(label, [*numbers, *limits])
    bins = int(np.clip(2 * math.sqrt(len(numbers)), 10, 40))
    heights, edges = np.histogram(numbers, bins, (across.low, across.high))
    chart = Chart(across, Axis("samples", [0, max(heights.max(), 5)]))
    chart.bars(edges, heights, "best")
    for limit in limits:
        chart.rule(x=limit)
    return chart.svg()
