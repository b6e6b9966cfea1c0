"""The box of the inputs as a unit cube, and the values of y that are plausible within it."""

from functools import cached_property

import numpy as np

from caffeine.engine.data import Problem
from caffeine.scale import Scale

# Of the points that `spread_out` gives, this share are vertices.
VERTICES = 0.5
SAMPLED_ROWS = 1024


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
        """On the scale: the range of y, and `margin` spans more. More where the box is wider."""
        low, high = self._seen
        reach = (margin + self._overhang) * (high - low or 1.0)
        return low - reach, high + reach

    @cached_property
    def _seen(self) -> tuple[float, float]:
        scaled = self.scale.forward(self.problem.y)
        return float(scaled.min()), float(scaled.max())

    @cached_property
    def _overhang(self) -> float:
        """How far the box reaches beyond the rows, in their spans, for the worst input."""
        X = self.problem.X
        rows = np.abs(self._spaced(X.max(axis=0)) - self._spaced(X.min(axis=0)))
        box = np.abs(self._spaced(self.high) - self._spaced(self.low))
        return float(np.divide(box, rows, out=np.ones_like(box), where=rows > 0).max() - 1)

    def _spaced(self, values: np.ndarray) -> np.ndarray:
        return np.log(np.abs(values), where=self.by_ratios, out=values.copy())
