"""A spec set as a general optimiser wants it: a cost and margins on the unit cube."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pipeline.sizing.cube import Cube
from pipeline.sizing.goals import Goals
from pipeline.sizing.terms import spec_terms
from pipeline.text.statistics import value_of
from pipeline.verification.specs import fixed_values

FAILED_COST, FAILED_MARGIN = 3.0, -1.0  # the cost is a logarithm, and 0 at the first design
SPARE = 1e-3  # or a method that nears a spec from outside would never quite meet it


class Finished(Exception):
    """The budget is spent, or the design is good enough."""


def objective_of(goals: Goals, point: Mapping[str, Any], row: Any) -> float | None:
    """None unless the design is valid and meets every spec."""
    assert goals.objective
    values = {name.lower(): value for name, value in {**point, **row.values}.items()}
    if row.failure or not all(spec.holds(values) for spec in goals.specs):
        return None
    return value_of(goals.objective.formula, values)


class Task:
    """`trace` has the objective of each design simulated. None is simulated twice."""

    def __init__(
        self, cube: Cube, goals: Goals, simulate: Callable[..., Any], budget: int, enough: float
    ) -> None:
        assert goals.objective
        self._cube, self._goals, self._simulate = cube, goals, simulate
        self._objective, self._budget, self._enough = goals.objective, budget, enough
        self._terms = [t for spec in goals.specs if not spec.is_fixed for t in spec_terms(spec)]
        self._seen: dict[tuple[float, ...], np.ndarray] = {}
        self._check_scales: dict[str, float] = {}
        self._first = math.nan
        self.spec_count = len(self._terms)
        self.trace: list[float | None] = []

    @property
    def spent(self) -> int:
        return len(self.trace)

    def snapped(self, position: np.ndarray) -> np.ndarray:
        return self._cube.snapped(np.clip(position, 0, 1))

    def cost(self, position: np.ndarray) -> float:
        return float(self.terms(position)[0])

    def margins(self, position: np.ndarray) -> np.ndarray:
        return self.terms(position)[1:]

    def terms(self, position: np.ndarray) -> np.ndarray:
        """The cost, then the margins of the specs and of the checks."""
        design = self._cube.design(np.clip(position, 0, 1))
        if (key := tuple(design.values())) not in self._seen:
            self._seen[key] = self._run(design | fixed_values(self._goals.specs))
        return self._seen[key].copy()

    def _run(self, point: dict[str, float]) -> np.ndarray:
        row = self._simulate(point)
        self.trace.append(found := objective_of(self._goals, point, row))
        is_enough = found is not None and self._objective.sign * (found - self._enough) <= 0
        if is_enough or self.spent >= self._budget:
            raise Finished
        values = point | {name.lower(): value for name, value in row.values.items()}
        if self.spent == 1:
            self._check_scales = {key: max(abs(margin), 1) for key, margin in row.margins.items()}
        specs = [
            (high - low) / _bound(term, values)
            for term in self._terms
            for high, low in [term.sides(values)]
        ]
        checks = [row.margins.get(k, math.nan) / size for k, size in self._check_scales.items()]
        margins = np.nan_to_num(np.arcsinh([*specs, *checks]), nan=FAILED_MARGIN) - SPARE
        return np.append(self._cost(values), margins)

    def _cost(self, values: Mapping[str, float]) -> float:
        value = value_of(self._objective.formula, values)
        if not value > 0:
            return FAILED_COST
        self._first = self._first if self._first > 0 else value
        return self._objective.sign * math.log(value / self._first)


def _bound(term: Any, values: Mapping[str, float]) -> float:
    return abs(value_of(term.low if term.high.names else term.high, values))
