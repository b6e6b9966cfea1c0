"""Axes with round ticks: linear, logarithmic, or logarithmic on both sides of zero."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pipeline.text.wording import tick_labels

_WIDE = 30  # the ratio of large magnitudes to small ones beyond which a linear axis hides some
_MOST_DECADES = 14  # on each side of zero
_MOST_STEPS = 6


class Axis:
    """Spans the finite values, with a small margin.

    With a `knee` it is linear within that distance of zero, and logarithmic beyond.
    """

    def __init__(self, label: str, values: ArrayLike, log: bool = False, knee: float = 0.0) -> None:
        finite = _finite(values)
        self.label, self.knee, self.log = label, knee, bool(log and finite.min() > 0)
        low, high = map(float, self.warp([finite.min(), finite.max()]))
        flat = high - low <= 1e-9 * abs(high) or high - low < 1e-300
        margin = (0.1 * abs(high) if abs(high) > 1e-300 else 1) if flat else (high - low) / 25
        self.low, self.high = low - margin, high + margin

    @classmethod
    def fitting(cls, label: str, values: ArrayLike, least: float = 0.0) -> Self:
        """On a scale that shows both the small values, down to `least`, and the large ones."""
        finite = _finite(values)
        sizes = np.abs(finite[finite != 0]) if finite.any() else np.ones(1)
        if finite.min() > 0 and finite.min() >= least:
            return cls(label, finite, log=sizes.max() > _WIDE * sizes.min())
        small, usual = np.quantile(sizes, [0.02, 0.25], method="lower")
        if sizes.max() <= _WIDE * max(usual if finite.max() >= 0 else small, least):
            return cls(label, finite)
        smallest = max(small, least, sizes.max() / 10**_MOST_DECADES)
        return cls(label, finite, knee=10.0 ** math.floor(math.log10(smallest)))

    def warp(self, values: ArrayLike) -> np.ndarray:
        """Values on the axis' own scale, on which a decade is 1."""
        numbers = np.asarray(values, dtype=float)
        if self.knee:
            return np.arcsinh(numbers / self.knee) / math.log(10)
        return np.log10(np.maximum(numbers, 1e-300)) if self.log else numbers

    def place(self, values: ArrayLike, start: float, end: float) -> np.ndarray:
        share = (self.warp(values) - self.low) / (self.high - self.low)
        return start + (end - start) * np.clip(np.nan_to_num(share, nan=1), 0, 1)

    def labelled_ticks(self) -> list[tuple[float, str]]:
        ticks = self._ticks()
        return list(zip(ticks, tick_labels(ticks), strict=True))

    def _ticks(self) -> list[float]:
        if not (self.log or self.knee):
            return _round_steps(self.low, self.high)
        if self.log and self.high - self.low < 0.8:
            return _round_steps(10**self.low, 10**self.high)
        stride = math.ceil((self.high - self.low) / _MOST_STEPS)
        if self.knee:
            sizes = [self.knee * 10.0**power for power in range(stride, _MOST_DECADES + 2, stride)]
            values = [*(-size for size in reversed(sizes)), 0.0, *sizes]
        else:
            digits = (1, 2, 5) if self.high - self.low < 2 else (1,)
            powers = range(max(math.floor(self.low), -300), min(math.ceil(self.high), 308), stride)
            values = [digit * 10.0**power for power in powers for digit in digits]
        return [value for value in values if self.low <= self.warp(value) <= self.high]


def _finite(values: ArrayLike) -> np.ndarray:
    numbers = np.asarray(values, dtype=float)
    return numbers[np.isfinite(numbers)] if np.isfinite(numbers).any() else np.ones(1)


def _round_steps(low: float, high: float) -> list[float]:
    least = (high - low) / _MOST_STEPS
    step = next(
        s for k in (1, 2, 5, 10) if (s := k * 10.0 ** math.floor(math.log10(least))) >= least
    )
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
