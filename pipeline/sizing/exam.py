"""What each design is put through: some corners and draws, and the demands made at them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pipeline.sizing.brief import Brief
from pipeline.sizing.cube import Design
from pipeline.sizing.runs import Runs
from pipeline.sizing.terms import Scale, Term, objective_term
from pipeline.text.statistics import OVER_CORNERS, Statistic, value_of
from pipeline.verification.signoff import as_built

Draws = tuple[tuple[str, float], ...]
NO_ROOM, NO_GOAL = -5.0, -1e3  # for a demand that gave no value
_NO_OBJECTIVE = objective_term(None)


class Setting(NamedTuple):
    corner: int
    draws: Draws = ()


class Gauge(NamedTuple):
    """A sigma or a mean from one more run: `base` times the quantity's nominal value, plus `factor`
    times the size of its change at `draws`."""

    statistic: Statistic
    draws: Draws
    base: float
    factor: float


class Demand(NamedTuple):
    term: Term
    condition: Setting
    basis: tuple[Any, ...] = ()  # what its statistics are taken from


class Exam:
    """Terms with a sigma or a mean are left out until there are `gauges` for them."""

    def __init__(
        self,
        brief: Brief,
        runs: Runs,
        conditions: Sequence[Setting],
        gauges: Sequence[Gauge] = (),
    ) -> None:
        self.brief, self.runs, self.gauges = brief, runs, tuple(gauges)
        self.conditions = list(dict.fromkeys(conditions))
        self._nominal = [condition for condition in self.conditions if not condition.draws]
        self.corners = {condition.corner for condition in self.conditions}
        gauged = [Setting(c.corner, gauge.draws) for c in self._nominal for gauge in gauges]
        self.simulated = list(dict.fromkeys([*self.conditions, *gauged]))
        goals = [*self._demands(brief.objective, self._nominal)]
        goals = goals or [Demand(_NO_OBJECTIVE, self._nominal[0])]
        self.demands = goals + [d for t in brief.terms for d in self._demands(t, self.conditions)]
        self.terms = [demand.term for demand in self.demands]
        self.is_goal = np.arange(len(self.demands)) < len(goals)
        self.is_exact = np.array([brief.computed_names.issuperset(t.names) for t in self.terms])
        self._is_strict = np.array([bool(term.spec and term.spec.strict) for term in self.terms])

    @property
    def cost(self) -> int:
        """The simulations that a design takes."""
        return len(self.simulated) + self.brief.is_built_once

    def covers(self, other: "Exam") -> bool:
        """Whether it has the other's conditions, and takes statistics in the same way."""
        return self.gauges == other.gauges and set(other.conditions) <= set(self.conditions)

    def _demands(self, term: Term, conditions: Sequence[Setting]) -> Iterator[Demand]:
        statistics = term.statistics
        if not self.gauges and any(s.kind not in OVER_CORNERS for s in statistics):
            return
        across = {s.name for s in statistics if s.kind in OVER_CORNERS}
        conditions = self._nominal if statistics else conditions
        if self.brief.computed_names.union(across).issuperset(term.names):
            conditions = self._nominal[:1]
        basis = (*self.gauges, *self._nominal * bool(across)) if statistics else ()
        yield from (Demand(term, condition, basis) for condition in conditions)

    def points(self, design: Design) -> list[dict[str, Any]]:
        built = built_design(self.brief, self.runs, design)
        return [self.brief.point(built, corner) | dict(draws) for corner, draws in self.simulated]

    def sides(self, designs: Sequence[Design]) -> np.ndarray:
        """With the axes (design, demand, side). All are simulated in one batch."""
        if self.brief.is_built_once:
            self.runs.rows([design | self.brief.fixed for design in designs])
        self.runs.rows([point for design in designs for point in self.points(design)])
        found = map(self.values, designs)
        sides = [[d.term.sides(values[d.condition]) for d in self.demands] for values in found]
        return np.array(sides, float).reshape(len(designs), len(self.demands), 2)

    def values(self, design: Design) -> dict[Setting, dict[str, Any]]:
        points = self.points(design)
        found = map(self.brief.values, points, self.runs.rows(points))
        values = dict(zip(self.simulated, found, strict=True))
        nominal = [values[condition] for condition in self._nominal]
        for statistic, draws, base, factor in self.gauges:
            for condition, here in zip(self._nominal, nominal, strict=True):
                plain = value_of(statistic.of, here)
                drawn = value_of(statistic.of, values[Setting(condition.corner, draws)])
                here[statistic.name] = base * plain + factor * abs(drawn - plain)
        for statistic in self.brief.statistics:
            if statistic.kind in OVER_CORNERS:
                extreme = np.min if statistic.kind == "lowest" else np.max
                value = extreme([value_of(statistic.of, here) for here in nominal])
                for here in nominal:
                    here[statistic.name] = value
        return values

    def exact_sides(self, positions: np.ndarray) -> np.ndarray:
        """Of the demands that need no simulation."""
        values = self.brief.computed(positions)
        sides = np.empty((len(positions), self.is_exact.sum(), 2))
        for column, index in enumerate(np.flatnonzero(self.is_exact)):
            sides[:, column, 0], sides[:, column, 1] = self.terms[index].sides(values)
        return sides

    def scale(self, sides: np.ndarray) -> Scale:
        return Scale.fitted(self.terms, sides)

    def passes(self, sides: np.ndarray) -> np.ndarray:
        margins = sides[..., 0] - sides[..., 1]
        holds = np.where(self._is_strict, margins > 0, margins >= 0)
        return np.where(self.is_goal, np.isfinite(margins), holds).all(axis=-1)

    def ranks(self, sides: np.ndarray) -> list[tuple[float, float]]:
        """For each design, lower is better: how far it is from passing, 0 if it does, and then its
        objective."""
        margins = sides[..., 0] - sides[..., 1]
        misses = shortfalls(self.scale(sides).rooms(sides))[:, ~self.is_goal].sum(axis=1)
        costs = np.nan_to_num(-margins[:, self.is_goal], nan=np.inf).max(axis=1)
        distances = np.where(self.passes(sides), 0, misses + 1e-12)
        return list(zip(distances.tolist(), costs.tolist(), strict=True))


def built_design(brief: Brief, runs: Runs, design: Design) -> dict[str, Any]:
    return dict(as_built(runs, design | brief.fixed)) if brief.is_built_once else design


def shortfalls(rooms: np.ndarray) -> np.ndarray:
    return np.maximum(-np.nan_to_num(rooms, nan=NO_ROOM), 0)
