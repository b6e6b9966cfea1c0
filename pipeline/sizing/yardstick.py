"""Specs and the objective on one scale, so that volts and hertz can be traded."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pipeline.sizing.goals import Goals
from pipeline.sizing.trials import Trial
from pipeline.text.formula import Formula
from pipeline.verification.specs import Spec, positive

_UNDEFINED = 1e3
_ZERO = Formula("0", [])


class Yardstick:
    """The unit is a quantity's spread over the dataset, after an arcsinh.

    That is a logarithm for a quantity that spans decades, so a tenth of the wanted bandwidth is
    as far from it as ten times, yet it is defined through zero.
    """

    def __init__(self, goals: Goals, margins: Sequence[str], rows: Sequence[Trial]) -> None:
        self.goals, self._rows = goals, list(rows)
        self.penalty = 10.0  # what a unit of shortfall costs, in units of the objective
        self._checks = {name: positive(name) for name in margins}
        self._scales: dict[tuple[str, str], tuple[float, float]] = {}

    def add(self, trial: Trial) -> None:
        """A check's scale is set when it first fails, which may be after the dataset."""
        self._rows.append(trial)

    def cost(self, values: Mapping[str, Any]) -> Any:
        """The objective; lower is better."""
        if not self.goals.objective:
            return 0.0
        formula, sign = self.goals.objective
        return -self._excess(*((_ZERO, formula) if sign > 0 else (formula, _ZERO)), values)

    def room(self, spec: Spec, values: Mapping[str, Any]) -> Any:
        """A spec's margin."""
        excess = self._excess(spec.high, spec.low, values)
        return -abs(excess) if spec.is_fixed else excess

    def shortfall(self, trial: Trial) -> float:
        """The sum of what the specs miss by."""
        return sum(max(-float(self.room(spec, trial.values)), 0) for spec in self.goals.specs)

    def is_complete(self, trial: Trial) -> bool:
        """Whether it is valid, with a number for all that the goals need."""
        measured = all(name in trial.values for name in self.goals.names)
        return measured and not trial.fault and self.cost(trial.values) < _UNDEFINED

    def meets(self, trial: Trial) -> bool:
        return self.is_complete(trial) and all(s.holds(trial.values) for s in self.goals.specs)

    def merit(self, trial: Trial) -> float:
        """Lower is better: the cost, and a price for each spec and check that is missed."""
        broken = [check for name, check in self._checks.items() if trial.values.get(name, 1) <= 0]
        if not all(n in trial.values for n in self.goals.names) or (trial.fault and not broken):
            return math.inf
        invalid = -sum(self.room(check, trial.values) for check in broken)
        return float(self.cost(trial.values) + self.penalty * (self.shortfall(trial) + invalid))

    def rank(self, trial: Trial) -> tuple[bool, bool, float]:
        """Lowest for the best design that meets the specs, or else the nearest valid one."""
        if self.meets(trial):
            return False, False, float(self.cost(trial.values))
        return True, not self.is_complete(trial), self.shortfall(trial)

    def _excess(self, high: Formula, low: Formula, values: Mapping[str, Any]) -> Any:
        """How far one formula is above another; far below, if either has no value."""
        if any(name not in values for name in high.names + low.names):
            return -_UNDEFINED
        if (key := (high.text, low.text)) not in self._scales:
            self._scales[key] = self._measure(high, low)
        knee, spread = self._scales[key]
        excess = _difference(high.over(values), low.over(values), knee) / spread
        return np.where(np.isfinite(excess), excess, -_UNDEFINED)

    def _measure(self, high: Formula, low: Formula) -> tuple[float, float]:
        """The size below which the arcsinh is linear, and the spread after it."""
        columns = {
            name: np.array([row.values.get(name, math.nan) for row in self._rows])
            for name in high.names + low.names
        }
        sides = high.over(columns), low.over(columns)
        sizes = np.abs(np.append(*sides))
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        crosses_zero = any(np.any(side < 0) and np.any(side > 0) for side in sides)
        knee = np.quantile(sizes, 0.5 if crosses_zero else 0.02) if len(sizes) else 1.0
        differences = _difference(*sides, knee)
        differences = differences[np.isfinite(differences)]
        return knee, (float(differences.std()) if len(differences) > 3 else 0) or 1.0


def _difference(high: Any, low: Any, knee: float) -> Any:
    with np.errstate(all="ignore"):
        return np.arcsinh(high / knee) - np.arcsinh(low / knee)
