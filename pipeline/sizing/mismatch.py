"""Random variation as a few more conditions.

Plain draws at one design show the direction in which each term gets worse soonest. A yield then
becomes a run at some distance along each direction, and a sigma a run at one deviation. As sizes
change the directions turn, but that changes the results only to second order.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from pipeline.sizing.brief import Brief
from pipeline.sizing.cube import Design
from pipeline.sizing.exam import Draws, Gauge, built_design
from pipeline.sizing.runs import Runs
from pipeline.sizing.terms import Term
from pipeline.text.statistics import Statistic, value_of
from pipeline.variation.plain import plain_draws
from pipeline.variation.spread import Spread, spread_of

MOST_ROWS = 150
ALWAYS_WATCHED = 2  # terms, however far from failing
WATCHED, BINDING = 1.5, 0.5  # sigmas beyond the distance that the yield needs
ALIKE = 0.95  # the cosine between two directions that fail together
LINEAR = 0.7  # of sigma: a slope that explains less does not show the way
FARTHEST = 8.0  # sigmas


class Hazard(NamedTuple):
    """A way to fail."""

    distance: float  # in sigmas
    direction: np.ndarray  # one sigma long


def rows_for(draws: int) -> int:
    return min(2 * draws + 16, MOST_ROWS)


class Mismatch:
    """How one design varies, at one corner."""

    def __init__(self, brief: Brief, runs: Runs, design: Design, corner: int, seed: int) -> None:
        self._brief, self.position = brief, brief.cube.position(design)
        self._names = [draw.name for draw in brief.study.draws]
        self._z = plain_draws(rows_for(len(self._names)), len(self._names), seed)
        self._point, self._runs = brief.point(built_design(brief, runs, design), corner), runs
        self._nominal, *self._drawn = self._values([(), *map(self._draws, self._z)])
        terms = [t for t in brief.terms if not t.statistics] if brief.goals.least_yield else []
        hazards = [hazard for term in terms if (hazard := self._hazard(term))]
        self._hazards = _distinct(sorted(hazards, key=lambda hazard: hazard.distance))
        self._gauges = [self._gauge(statistic) for statistic in brief.spreads]

    def gauges(self, allowance: float) -> list[Gauge]:
        """They read high by this factor."""
        return [gauge._replace(factor=allowance * gauge.factor) for gauge in self._gauges]

    def worst_draws(self, failure: float) -> list[Draws]:
        """A design that passes at all of these fails with about this probability."""
        if not self._hazards:
            return []
        distances = np.array([hazard.distance for hazard in self._hazards])

        def excess(needed: float) -> float:
            binds = distances < max(needed, distances[0]) + BINDING
            return float(ndtr(-np.where(binds, needed, distances)).sum() - failure)

        needed = brentq(excess, -FARTHEST, FARTHEST) if excess(FARTHEST) < 0 else FARTHEST
        count = max(ALWAYS_WATCHED, (distances < needed + WATCHED).sum())
        return [self._draws(needed * hazard.direction) for hazard in self._hazards[:count]]

    def _hazard(self, term: Term) -> Hazard | None:
        margins = np.array([np.subtract(*term.sides(values)) for values in self._drawn])
        spread = spread_of(self._z, margins)
        if not spread.sigma > 0:
            return None
        return Hazard(spread.mean / spread.sigma, -self._uphill(spread, margins, -1))

    def _gauge(self, statistic: Statistic) -> Gauge:
        found = np.array([value_of(statistic.of, values) for values in self._drawn])
        spread, nominal = spread_of(self._z, found), value_of(statistic.of, self._nominal)
        draws = self._draws(self._uphill(spread, found, 1)) if spread.sigma > 0 else ()
        change = abs(value_of(statistic.of, self._values([draws])[0]) - nominal)
        is_mean = statistic.kind == "mean"
        wanted = spread.mean - nominal if is_mean else spread.sigma
        return Gauge(statistic, draws, is_mean, wanted / change if change > 0 else 1.0)

    def _uphill(self, spread: Spread, values: np.ndarray, side: int) -> np.ndarray:
        """With no slope, as for a magnitude, it follows the curve to its extreme on `side`."""
        steepness = np.linalg.norm(spread.slope)
        if steepness > LINEAR * spread.sigma:
            return spread.slope / steepness
        extreme = self._z[np.nanargmax(side * values)]
        axis = spread.surface.ridges[0].direction if spread.surface.ridges else extreme
        return side * np.sign(axis @ extreme) * axis / np.linalg.norm(axis)

    def _draws(self, z: np.ndarray) -> Draws:
        return tuple((name, v) for name, v in zip(self._names, z.tolist(), strict=True) if v)

    def _values(self, draws: list[Draws]) -> list[dict[str, Any]]:
        points = [self._point | dict(each) for each in draws]
        return list(map(self._brief.values, points, self._runs.rows(points)))


def _distinct(hazards: list[Hazard]) -> list[Hazard]:
    kept: list[Hazard] = []
    for hazard in hazards:
        if all(hazard.direction @ other.direction < ALIKE for other in kept):
            kept.append(hazard)
    return kept
