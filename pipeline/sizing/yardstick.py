"""Specs and the objective on one scale, so that volts and hertz can be traded."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pipeline.sizing.goals import Goals, Spec, value_of
from pipeline.sizing.trials import Trial
from pipeline.study.formula import Formula

PENALTY = 10.0  # what a unit of shortfall costs, in units of the objective
_UNDEFINED = 50.0


class Yardstick:
    """Scales come from the dataset. The arcsinh tames quantities that span decades."""

    def __init__(self, goals: Goals, margins: Sequence[str], rows: Sequence[Trial]) -> None:
        self.goals, self._margins, self._rows = goals, margins, rows
        self._scales: dict[str, float] = {}
        self._spread = 1.0
        if goals.objective:
            costs = self.cost(self._columns(goals.objective.formula))
            self._spread = float(np.std(costs[costs < _UNDEFINED])) or 1.0

    def cost(self, values: Mapping[str, Any]) -> Any:
        """The objective; lower is better."""
        if not self.goals.objective:
            return 0.0
        formula, sign = self.goals.objective
        return -self._scaled(formula, -sign * formula.over(values)) / self._spread

    def room(self, spec: Spec, values: Mapping[str, Any]) -> Any:
        """A spec's margin."""
        return self._scaled(spec.margin, spec.margin.over(values))

    def shortfall(self, trial: Trial) -> float:
        """The sum of what the specs miss by."""
        missed = [spec for spec in self.goals.specs if not spec.holds(trial.values)]
        return -sum(self._scaled(s.margin, value_of(s.margin, trial.values)) for s in missed)

    def is_complete(self, trial: Trial) -> bool:
        """Whether it is valid, with a number for all that the goals need."""
        objective = self.goals.objective
        defined = not objective or math.isfinite(value_of(objective.formula, trial.values))
        return not trial.fault and defined and all(n in trial.values for n in self.goals.names)

    def meets(self, trial: Trial) -> bool:
        return self.is_complete(trial) and all(s.holds(trial.values) for s in self.goals.specs)

    def merit(self, trial: Trial) -> float:
        """Lower is better: the cost, and a price for each spec and check that is missed."""
        margins = {name: trial.values[name] for name in self._margins if name in trial.values}
        broken = [Formula(name, [name]) for name, margin in margins.items() if margin <= 0]
        if not all(n in trial.values for n in self.goals.names) or (trial.fault and not broken):
            return math.inf
        checks = -sum(self._scaled(margin, margin(margins)) for margin in broken)
        return float(self.cost(trial.values) + PENALTY * (self.shortfall(trial) + checks))

    def rank(self, trial: Trial) -> tuple[bool, bool, float]:
        """Lowest for the best design that meets the specs, or else the nearest valid one."""
        if self.meets(trial):
            return False, False, float(self.cost(trial.values))
        return True, not self.is_complete(trial), self.shortfall(trial)

    def _scaled(self, formula: Formula, value: Any) -> Any:
        if formula.text not in self._scales:
            sizes = np.abs(np.append(formula.over(self._columns(formula)), []))
            sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
            self._scales[formula.text] = float(np.quantile(sizes, 0.25)) if len(sizes) else 1.0
        scaled = np.arcsinh(value / self._scales[formula.text])
        return np.nan_to_num(scaled, nan=-_UNDEFINED, posinf=_UNDEFINED, neginf=-_UNDEFINED)

    def _columns(self, formula: Formula) -> dict[str, np.ndarray]:
        return {
            name: np.array([row.values.get(name, math.nan) for row in self._rows])
            for name in formula.names
        }
