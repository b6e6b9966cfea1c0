"""The best design according to the surrogates."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from pipeline.sizing.knowledge import Knowledge
from pipeline.sizing.yardstick import Yardstick
from pipeline.verification.specs import Spec, fixed_values

LEAST_ROOM = 3e-4  # left to every spec, against rounding and the simulator's tolerances
_STEP = 1e-4
_ITERATIONS = 40


class Plan(NamedTuple):
    position: np.ndarray
    merit: float  # the cost, and the penalty for the misses
    misses: np.ndarray  # of each spec, then of each guard

    @property
    def shortfall(self) -> float:
        return float(np.maximum(self.misses - 1.01 * LEAST_ROOM, 0).sum())


class Planner:
    """Each spec is to hold with `caution` standard deviations to spare.

    Below zero it is hope: the specs and the objective all get the benefit of the doubt.
    """

    def __init__(
        self,
        knowledge: Knowledge,
        yardstick: Yardstick,
        specs: Sequence[Spec],
        caution: float = 0,
        with_objective: bool = True,
    ) -> None:
        self._knowledge, self._yardstick, self._caution = knowledge, yardstick, caution
        self._specs = [spec for spec in specs if not spec.is_fixed] + knowledge.guards
        self._fixed = fixed_values(specs)
        self._with_objective = with_objective and yardstick.goals.objective is not None

    def best(self, starts: Sequence[np.ndarray], low: np.ndarray, high: np.ndarray) -> Plan:
        """The best local optimum within a box, with whole numbers where they belong."""
        space, low, high = self._knowledge.space, low.copy(), high.copy()
        for name, value in self._fixed.items():
            index, coordinate = space.coordinate(name, value)
            low[index] = high[index] = coordinate
        plan = min((self._descend(start, low, high) for start in starts), key=_merit)
        for index in np.flatnonzero(space.is_integer).tolist():
            choices = []
            for whole in space.whole_positions(plan.position, index):
                low[index] = high[index] = whole
                choices.append(self._descend(plan.position, low, high))
            plan = min(choices, key=_merit)
            low[index] = high[index] = plan.position[index]
        return plan

    def promising(self, positions: np.ndarray, count: int) -> list[np.ndarray]:
        plans = map(self._plan, positions, self._figures(positions).T)
        return [plan.position for plan in sorted(plans, key=_merit)[:count]]

    def _figures(self, X: np.ndarray) -> np.ndarray:
        """The cost, then each spec's room; a column a position."""
        values, doubts = self._knowledge.predict(X)
        cost = np.zeros(len(X))
        if self._with_objective:
            cost += self._yardstick.cost(values)
            if self._caution < 0:
                cost += self._caution * _doubt(self._yardstick.cost, values, doubts)
        rooms = []
        for spec in self._specs:
            room = functools.partial(self._yardstick.room, spec)
            uncertain = {name: doubts[name] for name in spec.margin.names if name in doubts}
            spare = self._caution * _doubt(room, values, uncertain) if self._caution else 0
            rooms.append(room(values) - spare - LEAST_ROOM)
        return np.array([cost, *rooms])

    def _slopes(self, position: tuple[float, ...]) -> np.ndarray:
        """Of the figures, a column a variable, by differences towards the cube's centre."""
        steps = np.where(np.array(position) < 0.5, _STEP, -_STEP)
        figures = self._figures(position + np.vstack([np.zeros(len(steps)), np.diag(steps)]))
        return (figures[:, 1:] - figures[:, :1]) / steps

    def _descend(self, start: np.ndarray, low: np.ndarray, high: np.ndarray) -> Plan:
        """SLSQP over the position and a priced slack for each spec, so there is always a way."""
        start, penalty = np.clip(start, low, high), self._yardstick.penalty
        width, slacks = len(start), len(self._specs)
        seen = [self._plan(start, self._figures(start[None])[:, 0])]

        @functools.lru_cache(maxsize=1)
        def figures_at(position: tuple[float, ...]) -> np.ndarray:
            found = self._figures(np.array([position]))[:, 0]
            seen.append(self._plan(np.array(position), found))
            return found

        slopes_at = functools.lru_cache(maxsize=1)(self._slopes)

        def figures(z: np.ndarray) -> np.ndarray:
            return figures_at(tuple(z[:width]))

        def slopes(z: np.ndarray) -> np.ndarray:
            return slopes_at(tuple(z[:width]))

        rooms = {
            "type": "ineq",
            "fun": lambda z: figures(z)[1:] + z[width:],
            "jac": lambda z: np.hstack([slopes(z)[1:], np.eye(slacks)]),
        }
        minimize(
            lambda z: figures(z)[0] + penalty * z[width:].sum(),
            np.append(seen[0].position, seen[0].misses),
            jac=lambda z: np.append(slopes(z)[0], np.full(slacks, penalty)),
            method="SLSQP",
            bounds=[*zip(low, high, strict=True), *[(0, None)] * slacks],
            constraints=[rooms] if slacks else [],
            options={"maxiter": _ITERATIONS, "ftol": 1e-4},
        )
        return min(seen, key=_merit)

    def _plan(self, position: np.ndarray, figures: np.ndarray) -> Plan:
        misses = np.maximum(-figures[1:], 0)
        return Plan(position, figures[0] + self._yardstick.penalty * misses.sum(), misses)


def _merit(plan: Plan) -> float:
    return plan.merit


def _doubt(
    function: Callable[[Mapping[str, Any]], Any],
    values: dict[str, np.ndarray],
    doubts: dict[str, np.ndarray],
) -> Any:
    """The standard deviation of a function of independent, uncertain values."""
    centre = function(values)
    shifts = (function(values | {n: values[n] + doubt}) - centre for n, doubt in doubts.items())
    return np.sqrt(sum(shift**2 for shift in shifts))
