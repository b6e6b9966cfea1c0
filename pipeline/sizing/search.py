"""The loop: optimise on the surrogates, simulate that design, and learn from it."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pipeline.sizing.knowledge import Knowledge
from pipeline.sizing.planner import Plan, Planner
from pipeline.sizing.trials import Trial
from pipeline.sizing.yardstick import Yardstick
from pipeline.verification.specs import Spec, fixed_values

SETTLED = 1e-3  # a gain in cost that is not worth a simulation
WORTH_A_GAMBLE = 0.05  # a gain that is worth one even if only the doubts promise it
CLOSING = 3  # the last simulations, which play safe
MOST_CAUTION = 3.0  # standard deviations
MOST_PENALTY = 2000
SMALLEST_REACH = 0.02  # of each range
_SCATTERED = 300


class Step(NamedTuple):
    trial: Trial
    predicted: dict[str, float]  # before it was simulated


class Search:
    """A trust region about the most promising design, and margins that follow the misses."""

    def __init__(self, knowledge: Knowledge, yardstick: Yardstick, rows: list[Trial]) -> None:
        self._knowledge, self._yardstick, self._space = knowledge, yardstick, knowledge.space
        self._fixed = fixed_values(yardstick.goals.specs)
        self._rng = np.random.default_rng(0)
        self._centre = min(rows, key=yardstick.merit)
        self._best_row = min(rows, key=yardstick.rank)
        self._reach, self._caution = 1.0, 0.0
        self.steps: list[Step] = []
        self.conflict: list[Spec] = []  # once it has ended without meeting the specs

    @property
    def best(self) -> Step:
        return min(self.steps, key=lambda step: self._yardstick.rank(step.trial))

    def run(self, simulate: Callable[[dict[str, float]], Trial], budget: int) -> Iterator[Step]:
        for left in range(budget, 0, -1):
            point = self._next_point(left)
            if point is None:
                break
            values = self._knowledge.predict(self._space.positions([point]))[0]
            step = Step(simulate(point), {name: float(v[0]) for name, v in values.items()})
            self.steps.append(step)
            yield step
            self._knowledge.add(step.trial)
            self._yardstick.add(step.trial)
            self._adapt(step.trial)
        if not self._yardstick.meets(self.best.trial):
            self.conflict = self._least_conflict()

    def _next_point(self, left: int) -> dict[str, float] | None:
        """None once nothing is left to gain. A dataset's row counts only if simulated again."""
        rank, row = self._yardstick.rank, self._design(self._best_row) | self._fixed
        row_leads = not self.steps or rank(self._best_row) < rank(self.best.trial)
        fallback = row if row_leads and self._is_new(row) else None
        is_met = bool(self.steps) and self._yardstick.meets(self.best.trial)
        if left == 1 and fallback and (self.steps or self._yardstick.meets(self._best_row)):
            return fallback
        if is_met and not self._yardstick.goals.objective:
            return None
        caution = self._caution if self._yardstick.goals.objective else 1.0
        for plan, least_gain in self._plans(max(caution, 1.0) if left <= CLOSING else caution):
            point = self._space.point(plan.position) | self._fixed
            if self._is_new(point) and self._is_worth_trying(plan, least_gain):
                return point
        return fallback

    def _plans(self, caution: float) -> Iterator[tuple[Plan, float]]:
        """From the safest to the boldest, each with the gain that would justify it."""
        specs, centre = self._yardstick.goals.specs, self._position(self._centre)
        attitudes = [(caution, self._reach), (0, self._reach), (0, 1), (-1, 1)]
        for spare, reach in dict.fromkeys(attitudes):
            planner = Planner(self._knowledge, self._yardstick, specs, spare)
            low, high = np.maximum(centre - reach, 0), np.minimum(centre + reach, 1)
            others = 4 if reach == 1 else 0
            plan = planner.best([centre, *self._scattered(planner, others)], low, high)
            while self._sells_a_spec(plan, spare, low, high):
                self._yardstick.penalty *= 4
                self._centre = min(self._knowledge.trials, key=self._yardstick.merit)
                plan = planner.best([plan.position], low, high)
            yield plan, SETTLED if spare >= 0 else WORTH_A_GAMBLE

    def _sells_a_spec(self, plan: Plan, spare: float, low: np.ndarray, high: np.ndarray) -> bool:
        """Whether the plan misses by more than it must, because the penalty is too low."""
        specs, objective = self._yardstick.goals
        if not objective or not plan.shortfall or self._yardstick.penalty >= MOST_PENALTY:
            return False
        strict = Planner(self._knowledge, self._yardstick, specs, spare, with_objective=False)
        return strict.best([plan.position], low, high).shortfall < 0.98 * plan.shortfall

    def _scattered(self, planner: Planner, count: int) -> list[np.ndarray]:
        if not count:
            return []
        positions = self._rng.random((_SCATTERED, len(self._space.names)))
        return [*planner.promising(positions, count // 2), *positions[: count - count // 2]]

    def _is_worth_trying(self, plan: Plan, least_gain: float) -> bool:
        if not self.steps:
            return True
        best = self.best.trial
        if self._yardstick.meets(best):
            return plan.merit < self._yardstick.merit(best) - least_gain
        nearer = self._yardstick.shortfall(best) * (1 - least_gain)
        return not self._yardstick.is_complete(best) or plan.shortfall <= nearer

    def _adapt(self, trial: Trial) -> None:
        if self._yardstick.meets(trial):
            self._caution /= 2
        elif len(self.steps) > 1:
            self._caution = min(max(1.5 * self._caution, 0.3), MOST_CAUTION)
        moved = np.abs(self._position(trial) - self._position(self._centre)).max()
        if self._yardstick.merit(trial) < self._yardstick.merit(self._centre):
            self._centre, self._reach = trial, min(max(self._reach, 2 * moved), 1)
        else:
            self._reach = max(0.7 * min(self._reach, moved), SMALLEST_REACH)

    def _least_conflict(self) -> list[Spec]:
        """Specs that the surrogates cannot meet together, but can with any one left out."""
        specs = list(self._yardstick.goals.specs)
        if self._can_meet(specs):
            return []
        for spec in list(specs):
            if not self._can_meet(others := [other for other in specs if other is not spec]):
                specs = others
        return specs

    def _can_meet(self, specs: list[Spec]) -> bool:
        trials = itertools.chain([self._best_row], (step.trial for step in self.steps))
        valid = filter(self._yardstick.is_complete, trials)
        if any(all(spec.holds(trial.values) for spec in specs) for trial in valid):
            return True
        planner = Planner(self._knowledge, self._yardstick, specs, with_objective=False)
        centre = self._position(self._centre)
        starts = [centre, *self._scattered(planner, 2)]
        return not planner.best(starts, np.zeros_like(centre), np.ones_like(centre)).shortfall

    def _design(self, trial: Trial) -> dict[str, float]:
        return {name: trial.values[name] for name in self._space.names}

    def _position(self, trial: Trial) -> np.ndarray:
        return self._space.positions([trial.values])[0]

    def _is_new(self, point: dict[str, float]) -> bool:
        return all(point != self._design(step.trial) for step in self.steps)
