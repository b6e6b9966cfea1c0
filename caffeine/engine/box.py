"""The box of the inputs as a unit cube, and the values of y that are plausible within it."""

import math
from functools import cached_property

import numpy as np

from caffeine.engine.data import Problem
from caffeine.scale import Scale

# Of the points that `spread_out` gives, this share are vertices.
VERTICES = 0.5
SAMPLED_ROWS = 1024
# The trend is fitted to y clipped at these quantiles, and each slope loses SURE standard errors.
TAME, SURE = (0.02, 0.98), 2.0
# Inputs that move together to within this share have one slope between them.
PARALLEL = 1e-6


class Box:
    """An input is spaced by ratios if its rows are nearer to that than to even spacing."""

    def __init__(self, problem: Problem, scale: Scale) -> None:
        self.problem, self.scale = problem, scale
        self.low, self.high = problem.bounds.T
        one_sign = np.sign(self.low) * np.sign(self.high) > 0
        middle = np.median(problem.X[:SAMPLED_ROWS], axis=0)
        geometric = np.sign(self.low) * np.sqrt(np.abs(self.low)) * np.sqrt(np.abs(self.high))
        arithmetic = self.low / 2 + self.high / 2
        self.by_ratios = one_sign & (np.abs(middle - geometric) < np.abs(middle - arithmetic))

    def points(self, cube: np.ndarray) -> np.ndarray:
        """A row of inputs for each row of `cube`."""
        spaced = self._spaced(self.low) * (1 - cube) + self._spaced(self.high) * cube
        spaced[:, self.by_ratios] = np.sign(self.low[self.by_ratios]) * np.exp(
            spaced[:, self.by_ratios]
        )
        return np.clip(spaced, self.low, self.high)

    def spread_out(self, count: int) -> np.ndarray:
        """Points of the cube: from inside it, over its faces and edges, to its vertices."""
        cube, luck = np.random.default_rng(0).random((2, count, len(self.low)))
        at_an_end = luck < np.linspace(0, 1 / (1 - VERTICES), count)[:, None]
        return np.where(at_an_end, np.rint(cube), cube)

    def plausible(self, margin: float) -> tuple[float, float]:
        """On the scale: what the rows and their trend reach, and `margin` spans of y more.

        On a side with no long tail, the span is twice that side's distance from the median.
        """
        low, middle, high = np.quantile(self._scaled, [0, 0.5, 1])
        span = high - low or 1.0
        below, above = (min(2 * side, span) or span for side in (middle - low, high - middle))
        least, most = self._trend
        return float(min(low, least) - margin * below), float(max(high, most) + margin * above)

    @cached_property
    def _scaled(self) -> np.ndarray:
        return self.scale.forward(self.problem.y)

    @cached_property
    def _trend(self) -> tuple[float, float]:
        """The extremes over the box of a plane through the rows, with only its sure slopes.

        Where many inputs matter, or the box is wider than the rows, these lie far beyond any row.
        """
        ends = self._spaced(self.low), self._spaced(self.high)
        cube = self._spaced(self.problem.X[:SAMPLED_ROWS]) - ends[0]
        cube = np.divide(cube, ends[1] - ends[0], out=cube, where=ends[0] != ends[1])
        y = np.clip(self._scaled[:SAMPLED_ROWS], *np.quantile(self._scaled, TAME))
        centre, (rows, inputs) = cube.mean(axis=0), cube.shape
        if rows <= inputs + 1:
            return float(y.mean()), float(y.mean())
        inverse = np.linalg.pinv(cube - centre, PARALLEL)
        slopes = inverse @ (y - y.mean())
        noise = math.hypot(*(y - y.mean() - (cube - centre) @ slopes)) / np.sqrt(rows - inputs - 1)
        sure = np.maximum(np.abs(slopes) - SURE * noise * np.linalg.norm(inverse, axis=1), 0)
        rises = np.sign(slopes) * sure * np.array([-centre, 1 - centre])
        return float(y.mean() + rises.min(axis=0).sum()), float(y.mean() + rises.max(axis=0).sum())

    def _spaced(self, values: np.ndarray) -> np.ndarray:
        return np.log(np.abs(values), where=self.by_ratios, out=values.copy())
