"""Axes with round ticks, and the marks drawn on them, as SVG.

A plotting library takes longer to import than this whole report takes to write.
"""

import math
from html import escape

import numpy as np
from markupsafe import Markup

from pipeline.text.wording import tick_labels

WIDTH, HEIGHT = 320, 230
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 308, 10, 190


class Axis:
    """Spans the finite values, with a small margin."""

    def __init__(self, label: str, values: np.ndarray, log: bool = False) -> None:
        values = np.asarray(values, dtype=float)
        values = values[np.isfinite(values)] if np.isfinite(values).any() else np.ones(1)
        self.label, self.log = label, log and values.min() > 0
        low, high = map(float, self._warp(np.array([values.min(), values.max()])))
        flat = high - low <= 1e-9 * abs(high) or high - low < 1e-300
        margin = (0.1 * abs(high) if abs(high) > 1e-300 else 1) if flat else (high - low) / 25
        self.low, self.high = low - margin, high + margin

    def _warp(self, values: np.ndarray) -> np.ndarray:
        return np.log10(np.maximum(values, 1e-300)) if self.log else values

    def place(self, values: np.ndarray, start: float, end: float) -> np.ndarray:
        share = (self._warp(np.asarray(values, dtype=float)) - self.low) / (self.high - self.low)
        return start + (end - start) * np.clip(np.nan_to_num(share, nan=1), 0, 1)

    def labelled_ticks(self) -> list[tuple[float, str]]:
        ticks = self._ticks()
        return list(zip(ticks, tick_labels(ticks), strict=True))

    def _ticks(self) -> list[float]:
        if not self.log:
            return _round_steps(self.low, self.high)
        if self.high - self.low < 0.8:
            return _round_steps(10**self.low, 10**self.high)
        digits = (1, 2, 5) if self.high - self.low < 2 else (1,)
        stride = math.ceil((self.high - self.low) / 6)
        powers = range(math.floor(self.low), min(math.ceil(self.high), 308), stride)
        values = [digit * 10.0**power for power in powers for digit in digits]
        return [value for value in values if value and self.low <= math.log10(value) <= self.high]


def _round_steps(low: float, high: float) -> list[float]:
    least = (high - low) / 6
    step = next(
        s for k in (1, 2, 5, 10) if (s := k * 10.0 ** math.floor(math.log10(least))) >= least
    )
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


class Chart:
    def __init__(self, x: Axis, y: Axis) -> None:
        self.x, self.y = x, y
        self.marks: list[str] = []

    def _points(self, x: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
        across, down = self.x.place(x, _LEFT, _RIGHT), self.y.place(y, _BOTTOM, _TOP)
        return list(zip(across.round(1).tolist(), down.round(1).tolist(), strict=True))

    def line(self, x: np.ndarray, y: np.ndarray, style: str) -> None:
        points = " ".join(f"{a},{b}" for a, b in self._points(x, y))
        self.marks.append(f'<polyline class="{style}" points="{points}"/>')

    def dots(self, x: np.ndarray, y: np.ndarray, style: str) -> None:
        path = "".join(f"M{a} {b}h0" for a, b in self._points(x, y))
        self.marks.append(f'<path class="dots {style}" d="{path}"/>')

    def link(self, x: float, y: float, style: str, anchor: str, title: str) -> None:
        [(a, b)] = self._points(np.array([x]), np.array([y]))
        dot = f'<circle class="{style}" cx="{a}" cy="{b}"><title>{escape(title)}</title></circle>'
        self.marks.append(f'<a href="#{anchor}">{dot}</a>')

    def svg(self) -> Markup:
        x_label, y_label = escape(self.x.label), escape(self.y.label)
        parts = [
            f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{y_label} by {x_label}">'
        ]
        for tick, label in self.x.labelled_ticks():
            at = f"{self.x.place(np.array(tick), _LEFT, _RIGHT):.1f}"
            parts.append(f'<path class="grid" d="M{at} {_TOP}V{_BOTTOM}"/>')
            parts.append(f'<text x="{at}" y="{_BOTTOM + 15}">{label}</text>')
        for tick, label in self.y.labelled_ticks():
            at = f"{self.y.place(np.array(tick), _BOTTOM, _TOP):.1f}"
            parts.append(f'<path class="grid" d="M{_LEFT} {at}H{_RIGHT}"/>')
            parts.append(f'<text class="y" x="{_LEFT - 5}" y="{at}">{label}</text>')
        middle = (_TOP + _BOTTOM) // 2
        parts += [
            f'<path class="frame" d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"/>',
            f'<text x="{(_LEFT + _RIGHT) // 2}" y="{HEIGHT - 7}">{x_label}</text>',
            f'<text transform="translate(12 {middle}) rotate(-90)">{y_label}</text>',
        ]
        return Markup("".join([*parts, *self.marks, "</svg>"]))
